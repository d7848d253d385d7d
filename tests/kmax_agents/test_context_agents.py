"""`thompson` and `lin-ucb` where rounds come with a context."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

import kmax_agents
from kmax_gym import Instance, oracles, preset
from kmax_gym.families import Logistic, Nonlinear

AGENTS = ["thompson", "lin-ucb"]
FEEDBACK = ["semi-bandit", "value-index", "full-bandit"]
RNG = np.random.default_rng(0)
KIND = RNG.integers(6, size=600)
FEATURES = np.eye(6)[KIND] @ RNG.normal(size=(6, 5)) + 0.2 * RNG.normal(size=(600, 5))
FEATURES[RNG.random((600, 5)) < 0.05] = np.nan
ROWS = np.eye(6)[KIND] * RNG.uniform(0.5, 1, (600, 6))  # only the arm of the row's kind pays
TABLE = Instance.replay(ROWS, contexts=FEATURES)


def make(instance=TABLE, feedback="semi-bandit", k=2, **keywords):
    return gym.make("KMax-SemiBandit-v0", instance=instance, feedback=feedback, k=k, **keywords)


def regret(name, env, seeds=3):
    return np.mean([kmax_agents.run(name, env, seed).regret for seed in range(seeds)]) / env.unwrapped.problem.horizon


def fixed_regret(table, k=2):
    return table.expected_reward(range(table.n)) - oracles.solve(table, k).value


def play(agent, env, info, rounds):
    played = []
    for _ in range(rounds):
        info = env.step(agent.act(info["available"], info["context"]))[4]
        agent.update(info)
        played.append(info["played"].tolist())
    return played, info


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.parametrize(
    ("feedback", "keywords"),
    [(feedback, keywords) for feedback in FEEDBACK for keywords in ({}, {"k": 1}, {"k": 3, "availability": 0.8})]
    + [(feedback, {"reward": "sum"}) for feedback in ("semi-bandit", "full-bandit")],
    ids=str,
)
def test_the_context_beats_any_fixed_set(name, feedback, keywords):
    env = make(feedback=feedback, strict=True, **keywords)
    # Every fixed set is about as good as a random one. With the reward alone, one run's share varies by about 0.15.
    share, seeds = (0.75, 40) if feedback == "full-bandit" else (0.5, 3)
    assert regret(name, env, seeds) < share * regret("random", env, seeds)


@pytest.mark.parametrize("name", AGENTS)
def test_the_features_units_change_nothing(name):
    stretched = np.sinh(8 * FEATURES) * [1e-200, 1e-9, 1, 1e9, 1e200]
    results = [kmax_agents.run(name, make(Instance.replay(ROWS, contexts=x)), 0) for x in (FEATURES, stretched)]
    assert results[0].regret == results[1].regret


@pytest.mark.parametrize(
    "contexts",
    [
        np.array(list("abcdef"))[KIND],
        np.column_stack([KIND, np.full(600, np.nan), np.full(600, 7.0)]),
        np.where(np.eye(6)[KIND], np.nan, 1.0),
        np.tile(FEATURES, 60),
    ],
    ids=["categories", "dead features", "only gaps tell", "wide"],
)
def test_thompson_reads_contexts_of_any_kind(contexts):
    assert regret("thompson", make(Instance.replay(ROWS, contexts=contexts))) < 0.3 * fixed_regret(TABLE)


def test_thompson_learns_as_well_from_tiny_outcomes():
    assert regret("thompson", make(Instance.replay(ROWS / 1000, contexts=FEATURES))) < 0.3 * fixed_regret(TABLE) / 1000


@pytest.mark.parametrize("feedback", FEEDBACK)
def test_contexts_of_noise_cost_thompson_little(feedback):
    rng, arms = np.random.default_rng(1), preset("D1")
    rows = (rng.random((2000, 9)) < arms.p) * arms.v
    noisy, plain = (Instance.replay(rows, contexts=x) for x in (rng.normal(size=(2000, 5)), None))
    envs = [make(table, feedback, 3, horizon=2000) for table in (noisy, plain)]
    with_noise, without = (np.median([kmax_agents.run("thompson", env, s).regret for s in range(60)]) for env in envs)
    assert with_noise - 2000 * fixed_regret(plain, 3) < 1.3 * without


def test_thompson_avoids_twins_and_learns_interactions():
    instance = Nonlinear().draw(1)
    env, coin = make(instance, horizon=6000), instance.law.coin
    agent = kmax_agents.make("thompson", env, seed=0)
    assert kmax_agents.run(agent, env, 0).regret / 6000 < 0.7 * regret("kl-cucb", env, 1)
    pairs = [coin[agent.act(None, context) == 1] for context in instance.contexts[:300]]
    assert np.mean([first == second for first, second in pairs]) < 0.05


@pytest.mark.parametrize("name", AGENTS)
def test_regret_a_round_falls_on_the_logistic_family(name):
    early, late = (regret(name, make(Logistic().draw(1), k=3, horizon=rounds), 1) for rounds in (500, 10_000))
    assert late < min(0.5 * early, 0.04)


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.parametrize("feedback", FEEDBACK)
def test_every_way_to_play_gives_the_same_episode(name, feedback, tmp_path):
    env = make(feedback=feedback, availability=0.8)
    agent = kmax_agents.make(name, env, seed=1)
    whole, info = play(agent, env, env.reset(seed=1)[1], 600)
    assert kmax_agents.run(name, env, seed=1).regret == info["total_regret"]
    agent.reset()
    first, info = play(agent, env, env.reset(seed=1)[1], 100)
    agent.predict(np.ones((2, *env.observation_space.shape)))
    agent.save(tmp_path / "agent")
    for twin in (kmax_agents.load(tmp_path / "agent"), pickle.loads(pickle.dumps(agent)), agent):
        assert first + play(twin, copy.deepcopy(env), info, 500)[0] == whole


@pytest.mark.parametrize("name", AGENTS)
def test_predict_reads_the_observations_scaled_context(name):
    env = make()
    agent = kmax_agents.make(name, env, seed=0)
    kmax_agents.run(agent, env, 0)
    observation = env.reset(seed=1)[0]
    for _ in range(200):
        observation, _, _, _, info = env.step(agent.predict(observation)[0])
    assert info["total_regret"] / 200 < 0.15 * fixed_regret(TABLE)


@pytest.mark.parametrize("name", AGENTS)
def test_a_live_agent_learns_from_late_feedback_and_keeps_it_when_arms_change(name):
    agent, names = kmax_agents.make(name, names=list("abcdef"), k=2, context_size=5, seed=0), list("abcdef")
    for batch in np.split(np.arange(600), 60):
        for row, played in [(row, agent.pick(context=FEATURES[row])) for row in batch]:
            outcomes = {arm: ROWS[row, names.index(arm)] for arm in played}
            agent.update({"played": played, "outcomes": outcomes, "played_context": FEATURES[row]})
    agent.remove_arms(["a", "c"])
    agent.add_arms(["g"])
    rows = [row for row in range(200) if KIND[row] not in (0, 2)]
    assert np.mean([names[KIND[row]] in agent.pick(context=FEATURES[row]) for row in rows]) > 0.9
    assert agent.estimates()["arm"].tolist() == list("bdefg")
    with pytest.raises(ValueError, match="context is missing"):
        agent.pick()


@pytest.mark.parametrize("name", AGENTS)
def test_memory_does_not_grow(name):
    sizes = []
    for rounds in (5000, 15_000):
        agent = kmax_agents.make(name, env := make(Logistic().draw(0), horizon=rounds), seed=0)
        kmax_agents.run(agent, env, 0)
        sizes.append(len(pickle.dumps(agent.policy)))
    assert sizes[1] < 1.01 * sizes[0]
