"""Arms that come and go."""

import pickle

import numpy as np
import pytest

import kmax_agents

PROMISED = {"independent": True, "stationary": True, "ties": "index"}
SEMI = {"feedback": "semi-bandit"}
SETTINGS = [
    ("thompson", {}),
    ("thompson", PROMISED | {"outcomes": "binary"}),
    ("thompson", {"feedback": "full-bandit"}),
    ("thompson", SEMI | {"reward": "sum"}),
    ("thompson", {"feedback": "full-bandit", "reward": "sum"}),
    ("cucb", {}),
    ("cucb-discrete", {}),
    ("cucb-restart", {}),
    ("cts", {}),
    ("kl-cucb", {}),
    ("sdcb", SEMI),
    ("cv-ucb", SEMI | {"reward": "sum"}),
    ("cascade-ucb1", {"reward": "cascade"}),
]


def play(agent, rounds, rng):
    """Arm x pays x / 1000, four times in five. Return the last picks."""
    picks = []
    for _ in range(rounds):
        picks.append(agent.pick())
        seen = {name: name / 1000 * (rng.random() < 0.8) for name in picks[-1]}
        winner = max(seen, key=({name: x > 0 for name, x in seen.items()} if agent.problem.ordered else seen).get)
        value = sum(seen.values()) if agent.problem.reward == "sum" else seen[winner]
        shown = {"outcomes": seen} if agent.problem.feedback == "semi-bandit" else {}
        agent.update({"played": picks[-1], "winner": winner if value else None, "value": value} | shown)
    return picks


@pytest.mark.parametrize(("name", "options"), SETTINGS)
def test_what_was_learnt_stays_and_a_better_newcomer_takes_over(name, options, tmp_path):
    agent, rng = kmax_agents.make(name, names=[100, 400, 50, 300], k=2, seed=0, **options), np.random.default_rng(0)
    play(agent, 500, rng)
    before = agent.estimates().set_index("arm")
    agent.remove_arms([100])
    agent.add_arms([900, 20])
    assert (agent.names, agent.rounds) == ((400, 50, 300, 900, 20), 500)
    after = agent.estimates().set_index("arm")
    np.testing.assert_allclose(after.loc[[400, 50, 300]].astype(float), before.loc[[400, 50, 300]].astype(float))
    agent.save(tmp_path / "agent")
    loaded = kmax_agents.load(tmp_path / "agent")
    picks = play(agent, 600, np.random.default_rng(1))
    assert picks[:50] == play(loaded, 50, np.random.default_rng(1))
    assert sum(900 in pick for pick in picks[-200:]) > 170
    assert 900 in agent.recommend().arms


@pytest.mark.parametrize("options", [{}, PROMISED | {"outcomes": "binary"}, {"feedback": "full-bandit"}])
def test_thompson_grows_to_many_arms_and_shrinks_again(options):
    means = []
    for seed in range(5):
        agent = kmax_agents.make("thompson", names=[800, 700, 1], k=2, seed=seed, **options)
        rng = np.random.default_rng(seed)
        play(agent, 300, rng)
        for first in (2, 60, 118):
            agent.add_arms(range(first, first + 58))
            play(agent, 100, rng)
        agent.remove_arms(range(1, 174))
        means.append(agent.estimates()["mean"][:2].tolist())
        assert sum(pick == [800, 700] for pick in play(agent, 600, rng)[-200:]) > 170
    assert np.median(means, axis=0) == pytest.approx([0.64, 0.56], abs=0.06)


@pytest.mark.parametrize("name", ["dart", "set-ucb", "cucb-window"])
def test_an_agent_that_cannot_change_its_arms_says_so_and_stays_as_it_was(name):
    agent = kmax_agents.make(name, names=list("abc"), k=2)
    with pytest.raises(ValueError, match="cannot take other arms"):
        agent.add_arms(["d"])
    assert agent.names == tuple("abc")


@pytest.mark.parametrize(
    ("method", "names", "cause"),
    [
        ("add_arms", [2], "already an arm named 2"),
        ("add_arms", [4, 4], "repeated"),
        ("add_arms", ["x"], "whole numbers"),
        ("add_arms", "45", "must be a list"),
        ("remove_arms", [4], "unknown arm 4"),
        ("remove_arms", [1, 2], "fewer than k"),
    ],
)
def test_a_bad_change_is_refused(method, names, cause):
    agent = kmax_agents.make("cucb", names=[1, 2, 3], k=2)
    with pytest.raises(ValueError, match=cause):
        getattr(agent, method)(names)
    assert agent.names == (1, 2, 3)


def test_late_feedback_about_a_removed_arm_is_harmless_even_after_a_restart(tmp_path):
    agent = kmax_agents.make("cucb", names=list("abc"), k=2)
    agent.remove_arms(["a"])
    agent.save(tmp_path / "agent")
    agent = kmax_agents.load(tmp_path / "agent")
    for winner in "ab":
        agent.update({"played": ["a", "b"], "winner": winner, "value": 0.5})
    assert (agent.rounds, agent.pick(available=["a", "c"])) == (0, ["c"])
    seeing = kmax_agents.make("sdcb", names=list("abc"), k=2)
    seeing.remove_arms(["a"])
    seeing.update({"outcomes": {"a": 0.9, "b": 0.5}, "winner": "a", "value": 0.9})
    assert seeing.estimates()["mean"][0] == 0.5


def test_new_arms_bring_their_costs():
    agent = kmax_agents.make("cv-ucb", names=list("ab"), k=1, reward="sum", costs=[1, 2], range=(0, 10), **SEMI)
    with pytest.raises(ValueError, match="costs="):
        agent.add_arms(["c"])
    agent.add_arms(["c"], costs=[3])
    agent.remove_arms(["a"])
    assert agent.problem.costs == (0.2, 0.3)


def test_memory_stays_level_as_arms_come_and_go(monkeypatch):
    monkeypatch.setattr("kmax_agents.core.live.roster.REMOVALS_KEPT", 10)
    agent, rng, sizes = kmax_agents.make("thompson", names=range(300, 305), k=2), np.random.default_rng(0), []
    for new in range(305, 365):
        agent.add_arms([new])
        agent.remove_arms([new - 5])
        play(agent, 10, rng)
        sizes.append(len(pickle.dumps(agent)))
    assert sizes[-1] < sizes[15] + 100
