"""Agents with no env: names, logs and files."""

import numpy as np
import pandas as pd
import pytest

import kmax_agents
from archives import SAMPLES, edited

NAMES = ["a", "b", "c", "d"]
LOG = [{"outcomes": {NAMES[t % 4]: (t % 3 > 0) * 0.5, NAMES[(t + 1) % 4]: (t % 5 > 2) * 0.5}} for t in range(60)]
STORED = {
    "cucb": {"oracle": "greedy"},
    "cucb-discrete": {},
    "sdcb": {"grid": 4},
    "cv-ucb": {"reward": "sum", "costs": [0, 0.1, 0.2, 0.3]},
    "set-ucb": {},
    "dart": {"planned_horizon": 10**5},
    "random": {},
    "kl-cucb": {},
    "thompson": {},
    "thompson+blind": {"feedback": "full-bandit"},
    "thompson+means": {"reward": "sum"},
    "thompson+linear": {"reward": "sum", "feedback": "full-bandit"},
}


def live(name="cucb", feedback="semi-bandit", **options):
    return kmax_agents.make(name, names=NAMES, k=2, feedback=feedback, seed=0, **options)


def same(first, second):
    return first.rounds == second.rounds and first.estimates().equals(second.estimates())


def test_an_agent_learns_from_live_feedback_by_name():
    agent, rng = live(feedback="value-index"), np.random.default_rng(0)
    arms = {"a": (0.2, 0.3), "b": (0.7, 0.9), "c": (0.1, 0.2), "d": (0.8, 0.6)}
    for _ in range(500):
        seen = {name: arms[name][1] * (rng.random() < arms[name][0]) for name in agent.pick()}
        winner = max(seen, key=seen.get)
        agent.update({"played": list(seen), "winner": winner if seen[winner] else None, "value": seen[winner]})
    assert agent.pick() == ["b", "d"]
    assert (agent.pick(["c"]), agent.pick([])) == (["c"], [])
    assert agent.estimates().set_index("arm").loc["b", ["p", "value"]].tolist() == pytest.approx([0.7, 0.9], abs=0.06)


@pytest.mark.parametrize(
    "info",
    [
        {"outcomes": {"d": 0.0, "b": 0.5}},
        {"outcomes": pd.Series({"d": 0.0, "b": 0.5})},
        {"played": {"b", "d"}, "outcomes": [0, 0.5, 0, 0]},
        {"played": np.array(["d", "b"]), "outcomes": {"d": 0, "b": np.float32(0.5)}, "winner": "b"},
        {"played": [False, True, False, True], "outcomes": (0, 0.5, 0, 0), "winner": np.int8(1), "value": 0.5},
        {"played": ["b", "d"], "outcomes": pd.Series({"d": 0, "c": 0, "b": 0.5, "a": 0}), "winner": 1.0, "value": 0.5},
    ],
)
def test_each_way_to_write_a_round_means_the_same(info):
    plain = {"played": np.array([0, 1, 0, 1]), "outcomes": np.array([0, 0.5, 0, 0]), "winner": 1, "value": 0.5}
    assert same(live().warm_start([info]), live().warm_start([plain]))


def test_names_that_look_like_a_mask_stay_names():
    agent = kmax_agents.make("cucb", n=2, k=2)
    agent.update({"played": np.array(["1", "0"], object), "winner": None, "value": 0})
    agent.update({"played": iter(["1"]), "winner": None, "value": 0})
    assert agent.estimates()["trials"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("feedback", "change", "cause"),
    [
        ("value-index", {"winner": "c"}, "'c', was not played"),
        ("value-index", {"winner": 2}, "was not played"),
        ("value-index", {"winner": "e"}, "unknown arm"),
        ("value-index", {"winner": None}, "exactly when"),
        ("value-index", {"winner": True}, "whole number"),
        ("value-index", {"value": 0}, "exactly when"),
        ("value-index", {"value": 1.5}, "from 0 to 1"),
        ("value-index", {"value": "0.5"}, "number"),
        ("value-index", {"value": None}, "number"),
        ("value-index", {"value": 10**400}, "number"),
        ("value-index", {"value": 0.7}, "second non-zero value"),
        ("value-index", {"played": ["a", "b", "c"]}, "more than k"),
        ("value-index", {"played": ["a", "a"]}, "twice"),
        ("value-index", {"played": "ab"}, "list of names"),
        ("value-index", {"played": {"a": 1, "b": 0}}, "list of names"),
        ("value-index", {"played": [0, 1]}, "shape"),
        ("semi-bandit", {}, "needs the key 'outcomes'"),
        ("semi-bandit", {"outcomes": {"a": 0.5}}, "lacks the played arm 'b'"),
        ("semi-bandit", {"outcomes": {"a": 0.5, "b": 0, "c": 0.5}}, "not played"),
        ("semi-bandit", {"outcomes": {"a": 0.5, "b": 0.9}}, "cannot pay"),
        ("semi-bandit", {"outcomes": {"a": 0, "b": 0.5}}, "best outcome"),
        ("semi-bandit", {"outcomes": {"a": 0.5, "b": -1}}, "from 0 to 1"),
    ],
)
def test_impossible_feedback_is_refused_and_changes_nothing(feedback, change, cause):
    agent = live(feedback=feedback).warm_start(LOG)
    with pytest.raises(ValueError, match=cause):
        agent.update({"played": ["a", "b"], "winner": "a", "value": 0.5} | change)
    assert same(agent, live(feedback=feedback).warm_start(LOG))


@pytest.mark.parametrize("info", [None, 3, [1, 0], np.zeros(4), "played"])
def test_feedback_must_be_a_mapping(info):
    with pytest.raises(ValueError, match="mapping"):
        live().update(info)
    with pytest.raises(ValueError, match="round 0 of the log"):
        live().warm_start(pd.Series([info]))
    with pytest.raises(ValueError, match="observation"):
        live().predict({"other": info})


def test_a_log_counts_whole_or_not_at_all(tmp_path):
    log = pd.DataFrame({"played": [["a", "b"], ["c", "a"]], "winner": ["a", None], "value": [0.5, 0]})
    log.to_parquet(tmp_path / "log")
    agent = live(feedback="value-index").warm_start(pd.read_parquet(tmp_path / "log"))
    assert agent.estimates()["trials"].tolist() == [2, 1, 1, 0]
    with pytest.raises(ValueError, match="round 1 of the log"):
        agent.warm_start(log.assign(winner=["a", "d"]))
    assert same(agent, live(feedback="value-index").warm_start(log))


@pytest.mark.parametrize("name", ["cucb-discrete", "sdcb"])
def test_supports_have_no_cap_and_survive_a_file(name, tmp_path):
    values = np.random.default_rng(0).random(600)
    agent = live(name).warm_start({"outcomes": {"d": x, "a": 0}} for x in values)
    agent.save(tmp_path / "agent")
    assert same(agent, kmax_agents.load(tmp_path / "agent"))
    assert agent.estimates(detail=True).query("seen")["value"].tolist() == sorted(values, reverse=True)


@pytest.mark.parametrize("name", ["cucb-discrete", "sdcb", "cucb-semi"])
def test_continuous_outcomes_go_on_a_grid_of_bounded_size(name):
    values = np.random.default_rng(0).random(2000)
    agent = live(name, outcomes="continuous", horizon=100).warm_start({"outcomes": {"d": x}} for x in values)
    cells = 10 if name == "sdcb" else 5
    assert agent.estimates(detail=True).query("seen")["value"].tolist() == pytest.approx(
        np.arange(cells, 0, -1) / cells
    )


@pytest.mark.parametrize("name", STORED)
def test_version_1_samples_go_on_like_the_agent_that_wrote_them(name, monkeypatch):
    monkeypatch.setattr("kmax_agents.bandits.thompson.linear._EFFECT_SPREAD", 0.07 * 2**0.5)  # 0.1.0's prior at k = 2
    stored = kmax_agents.load(SAMPLES / f"agent-v1-{name}.npz")
    promises = {"ties": "index", "independent": True, "stationary": True}
    fresh = live(name.partition("+")[0], **promises, **STORED[name]).warm_start(LOG)
    for info in LOG[:10]:
        assert same(stored, fresh)
        assert name in ("thompson", "thompson+blind") or stored.pick() == fresh.pick()  # these gained new fields
        stored.update(info)
        fresh.update(info)


def test_predictions_go_on_from_a_file_too(tmp_path):
    agent, observations = live("random"), np.ones((10, 4))
    agent.predict(observations)
    agent.save(tmp_path / "agent")
    assert (kmax_agents.load(tmp_path / "agent").predict(observations)[0] == agent.predict(observations)[0]).all()


@pytest.mark.parametrize(
    ("header", "arrays", "cause"),
    [
        ({"version": 99}, {}, "upgrade kmax-gym"),
        ({"format": "kmax-gym instance"}, {}, "not a kmax-gym agent"),
        ({"name": "os:getcwd"}, {}, "unknown agent"),
        ({"name": "dart"}, {}, "damaged"),
        ({"name": "optimal", "options": {}}, {}, "needs an env"),
        ({"seed": None}, {}, "seed"),
        ({"options": 3}, {}, "damaged"),
        ({"names": ["a"]}, {}, "1 names"),
        ({"names": None, "problem": {"n": 5, "k": 2, "outcomes": "binary"}}, {}, "wrong shape"),
        ({}, {"arms.value": -np.ones(4)}, "must lie"),
        ({}, {"trials": None}, "damaged"),
        ({}, {"clock": np.array([-1, 0, 0])}, "clock"),
    ],
)
def test_an_edited_file_is_refused(header, arrays, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        kmax_agents.load(edited(SAMPLES / "agent-v1-cucb.npz", tmp_path / "edited.npz", header, **arrays))
