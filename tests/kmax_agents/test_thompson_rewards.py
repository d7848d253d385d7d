"""`thompson` under the second-max, the soft-max, a user's own reward and in cascades."""

import copy
import itertools
import math
import pickle

import gymnasium as gym
import numpy as np
import pytest

import kmax_agents
from hand_loop import actions, episode, play
from kmax_agents.bandits.thompson.grid import GridCounts
from kmax_agents.bandits.thompson.likelihoods import CascadeLikelihood, SecondMaxLikelihood
from kmax_agents.bandits.thompson.race import SoftMaxLikelihood
from kmax_gym import Instance, Problem

FEEDBACK = ["value-index", "semi-bandit", "full-bandit"]


def top_two(outcomes):
    return outcomes[:2].sum()


def near_a_half(outcomes):
    return -abs(outcomes.sum() - 0.5)


SETTINGS = [
    *itertools.product(["second-max", "soft-max", top_two], FEEDBACK),
    ("cascade", "value-index"),
    ("cascade", "full-bandit"),
]


def regret(agent, seeds, **keywords):
    env = gym.make("KMax-ValueIndex-v0", **keywords)
    return np.mean([kmax_agents.run(agent, env, seed=seed).regret for seed in range(seeds)])


def chance_of_round(reward, x, value, winner, ties):
    """Return the chance that the outcomes `x` give this value, and this winner unless that is `None`."""
    if reward == "cascade":
        return next((each for each in x if each), 0) == value
    if reward == "soft-max":
        chances = np.exp(x / 0.2) / np.exp(x / 0.2).sum() * (x == value)
    else:
        highest = x == x.max()
        chances = (np.arange(3) == x.argmax() if ties == "index" else highest / highest.sum()) * (sorted(x)[1] == value)
        chances = chances * (winner is None or x.any())
    return chances.sum() if winner is None else chances[winner]


@pytest.mark.parametrize(
    ("reward", "winner", "ties"),
    [
        *itertools.product(["second-max"], [None, 0, 1, 2], ["index", "random"]),
        *itertools.product(["soft-max"], [None, 1], ["index"]),
        ("cascade", None, "index"),
    ],
)
def test_likelihoods_equal_a_sum_over_the_other_arms(reward, winner, ties):
    problem = Problem(3, 3, feedback="full-bandit" if winner is None else "value-index", reward=reward, ties=ties)
    models = {"second-max": SecondMaxLikelihood, "cascade": CascadeLikelihood}
    likelihood = models[reward](problem) if reward in models else SoftMaxLikelihood(problem, 0.2)
    edges, grid, feedback = np.array([0, 0.3, 0.5, 0.9]), GridCounts(3), problem.new_feedback()
    grid.clear()
    for x in edges:
        grid.admit(x)
    mass = likelihood.mass[:, :4] = np.random.default_rng(0).dirichlet(np.ones(4), 3)
    feedback.arms[:3], feedback.size, feedback.winner = range(3), 3, -1 if winner is None else winner
    for paid, place in itertools.product(range(4), range(3)):
        truth, weights = np.zeros((2, 4))
        for joint in itertools.product(range(4), repeat=3):
            others = math.prod(mass[other, edge] for other, edge in enumerate(joint) if other != place)
            truth[joint[place]] += others * chance_of_round(reward, edges[list(joint)], edges[paid], winner, ties)
        likelihood.prepare(feedback, grid, paid)
        likelihood.weigh(feedback, place, paid, weights)
        assert weights / (weights.sum() or 1) == pytest.approx(truth / (truth.sum() or 1), abs=2e-3)


@pytest.mark.parametrize(("reward", "feedback"), SETTINGS)
@pytest.mark.parametrize("keywords", [{}, {"availability": 0.5}, {"instance": "binary(n=40)", "k": 4}])
def test_every_way_to_play_gives_the_same_episode(reward, feedback, keywords, tmp_path):
    env = gym.make("KMax-ValueIndex-v0", reward=reward, feedback=feedback, horizon=200, strict=True, **keywords)
    agent = kmax_agents.make("thompson", env, seed=1)
    log = episode(agent, env, seed=1)
    assert kmax_agents.run("thompson", env, seed=1).regret == log[-1]["total_regret"]
    agent.reset()
    info = play(agent, env, env.reset(seed=1)[1], 100)[-1]
    assert len(agent.estimates()) == agent.problem.n
    pairs = [pickle.loads(pickle.dumps((agent, env)))]
    if isinstance(reward, str):
        agent.save(tmp_path / "agent")
        pairs.append((kmax_agents.load(tmp_path / "agent"), copy.deepcopy(env)))
    for twin, its_env in [*pairs, (agent, env)]:
        assert actions(play(twin, its_env, info, 100)) == actions(log[100:])


@pytest.mark.parametrize(("reward", "feedback"), SETTINGS[:9])
def test_it_has_under_a_quarter_of_set_ucbs_regret(reward, feedback):
    for instance in ("D1", "D2", "D3"):
        setting = {"reward": reward, "feedback": feedback, "instance": instance}
        assert regret("thompson", 3, **setting) < 0.25 * regret("set-ucb", 1, **setting)


def test_in_a_cascade_it_is_far_ahead_of_kl_ucb():
    setting = {"reward": "cascade", "instance": Instance.binary([0.2] * 4 + [0.05] * 12, [1] * 16), "k": 4}
    assert regret("thompson", 5, horizon=20_000, **setting) < 0.4 * regret(
        "cascade-kl-ucb", 3, horizon=20_000, **setting
    )


@pytest.mark.parametrize(("reward", "feedback"), SETTINGS[3:])
def test_it_sees_through_copies_of_an_arm(reward, feedback):
    """Arms 0 and 1 pay together, and never with arm 2. Were they independent, they would be the best pair."""
    instance = Instance.replay([[1, 1, 0, 0], [0, 0, 0.4, 0]])
    setting = {"reward": reward, "feedback": feedback, "instance": instance, "k": 2}
    assert regret("thompson", 40, **setting) < 0.1 * regret("random", 1, **setting)


@pytest.mark.parametrize(("reward", "feedback"), [*SETTINGS[:3], (min, "semi-bandit"), (min, "full-bandit")])
def test_it_finds_two_copies_that_are_best_together(reward, feedback):
    """As independent arms, 2 and 3 would be far the best pair. Playing them throughout would lose 2,000."""
    instance = Instance.replay([[0.9, 0.9, 0, 0], [0, 0, 0.7, 0], [0, 0, 0.7, 0.7], [0, 0, 0, 0.7]])
    assert regret("thompson", 4, reward=reward, feedback=feedback, instance=instance, k=2, horizon=40_000) < 400


@pytest.mark.parametrize(("reward", "feedback"), [SETTINGS[0], SETTINGS[3], SETTINGS[7], SETTINGS[9]])
def test_it_follows_arms_that_switch(reward, feedback):
    setting = {"reward": reward, "feedback": feedback, "change": "switching(every=4000)", "horizon": 20_000}
    setting["instance"] = Instance.binary(np.linspace(0.05, 0.9, 9), np.linspace(0.6, 1, 9))
    assert regret("thompson", 2, **setting) < 0.25 * regret("random", 1, **setting)


def test_it_learns_a_reward_that_higher_outcomes_can_lower():
    setting = {"reward": near_a_half, "feedback": "semi-bandit", "instance": "D2"}
    assert regret("thompson", 3, **setting) < 0.15 * regret("random", 1, **setting)


def test_it_plays_fewer_arms_where_more_would_lower_the_soft_max():
    setting = {"instance": {"p": [1, 1, 1, 1], "v": [0.9, 0.6, 0.5, 0.4]}, "reward": "soft-max(temperature=1)"}
    assert regret("thompson", 3, at_most=True, **setting) < 50  # the best three would lose 1,000


@pytest.mark.parametrize("reward", ["second-max", "soft-max", "cascade"])
def test_a_live_agent_takes_up_a_new_arm(reward):
    pays = {"a": 0.2, "b": 0.3, "c": 0.4, "d": 0.9}
    feedback = "value-index" if reward == "cascade" else "semi-bandit"
    agent = kmax_agents.make("thompson", names=list("abc"), k=2, reward=reward, feedback=feedback, seed=0)
    picks = []
    for t in range(600):
        if t == 300:
            agent.add_arms(["d"])
        picks.append(played := agent.pick())
        if reward == "cascade":
            agent.update({"played": played, "winner": played[0], "value": pays[played[0]]})
        else:
            winner = {"winner": max(played, key=pays.get)} if reward == "soft-max" else {}
            agent.update({"played": played, "outcomes": {arm: pays[arm] for arm in played}} | winner)
    assert sum("d" in each for each in picks[-100:]) > 80
