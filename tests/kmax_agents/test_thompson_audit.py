"""The audit's estimates, against direct computation, and the tables that mislead a model of independent arms."""

import itertools

import gymnasium as gym
import numpy as np
import pytest

import kmax_agents
from kmax_agents.bandits.thompson import residuals
from kmax_agents.bandits.thompson.trust import DOUBTED
from kmax_agents.core.runner import Runner
from kmax_gym import Instance


def hard_and_easy_rows(seed, n=5, rows=300):
    rng = np.random.default_rng(seed)
    return (0.7 * rng.random((rows, 1)) + 0.3 * rng.random((rows, n)) * np.linspace(0.6, 1, n)).round(3)


def taught(table, feedback, rounds, seed):
    """Return an agent that was shown random pairs on random rows, with those pairs and their outcomes."""
    rng, n = np.random.default_rng(seed), table.shape[1]
    agent = kmax_agents.make("thompson", n=n, k=2, feedback=feedback, stationary=True, ties="index", seed=0)
    pairs = np.array(list(itertools.combinations(range(n), 2)))
    played = pairs[rng.integers(len(pairs), size=rounds)]
    outcomes = np.take_along_axis(table[rng.integers(len(table), size=rounds)], played, axis=1)
    for pair, paid in zip(played, outcomes, strict=True):
        info = {
            "played": np.eye(n, dtype=int)[pair].sum(axis=0),
            "winner": int(pair[paid.argmax()]),
            "value": paid.max(),
        }
        agent.update(info | {"outcomes": paid @ np.eye(n)[pair]} if "semi" in feedback else info)
    return agent, played, outcomes


def mean_regret(table, k, feedback, rounds, seeds):
    runner = Runner("thompson", gym.make(f"KMax-{feedback}-v0", instance=Instance.replay(table), k=k, horizon=rounds))
    return np.mean([runner.play(seed, shuffle=True).regret for seed in range(seeds)])


def test_the_effects_are_those_of_generalised_least_squares():
    policy = taught(hard_and_easy_rows(0) + np.arange(5) / 1e5, "value-index", 3000, 0)[0].policy
    sets, fit = policy.judge.sets, policy.judge.residuals
    policy.judge.refit()
    rows = np.flatnonzero(sets.plays)
    misses = sets.mean[rows] - [policy.model.expected(sets.members[row].copy(), 2) for row in rows]
    features = np.column_stack([np.ones(len(rows)), np.eye(5)[sets.members[rows]].sum(axis=1)])
    weighted = features.T / fit.variance[rows]
    assert policy.judge.trust.ties == 0
    prior = np.hypot(residuals.ARM_SPREAD * fit.stakes.bar, residuals.LEADER_SPREAD * fit.stakes.gain) * DOUBTED
    precision = weighted @ features + np.diag([0, *prior**-2])
    effects = np.linalg.solve(precision, weighted @ misses)[1:]
    assert fit.effect == pytest.approx(effects, abs=0.05 * abs(effects).max())
    assert fit.precision == pytest.approx(precision.diagonal()[1:])


def test_controls_equal_a_regression_on_the_sum_of_the_outcomes():
    agent, played, outcomes = taught(hard_and_easy_rows(1), "semi-bandit", 1000, 1)
    sets, which = agent.policy.judge.sets, np.unique(played, axis=0, return_inverse=True)[1].ravel()
    features = np.column_stack([np.eye(10)[which], outcomes.sum(axis=1)])
    *intercepts, slope = np.linalg.lstsq(features, outcomes.max(axis=1), rcond=None)[0]
    usual = np.array([outcomes[played == arm].mean() for arm in range(5)])
    for pair, intercept in zip(np.unique(played, axis=0), intercepts, strict=True):
        estimate, _ = sets.estimate(sets.find(pair.astype(np.uint32)), 0.0)
        assert estimate == pytest.approx(intercept + slope * usual[pair].sum())


def test_seeing_every_outcome_helps_on_correlated_arms():
    tables = [hard_and_easy_rows(seed, n=12) for seed in range(4)]
    semi, winner = (
        sum(mean_regret(each, 2, kind, 20_000, 8) for each in tables) for kind in ("SemiBandit", "ValueIndex")
    )
    assert semi <= 0.85 * winner


def test_an_arm_that_hides_behind_its_near_copy_is_found():
    """Arm 2 mostly pays with arm 1, and takes the ties when it comes first. The pair of 0 and 1 is best by 0.075."""
    kinds = [[0, 0, 0], [0, 1, 0], [0, 1, 1], [1, 0, 0], [1, 0, 1], [1, 1, 0], [1, 1, 1]]
    assert mean_regret(np.repeat(kinds, [24, 3, 5, 3, 2, 1, 2], axis=0), 2, "ValueIndex", 30_000, 60) <= 300


def test_sets_that_differ_by_far_less_than_the_noise_are_not_tested():
    """With all but one arm played, leaving out any arm that never wins is best, and the rewards show no difference."""
    table = hard_and_easy_rows(2, n=8)
    table[:, :2] *= 0.5
    uniform = table.max(axis=1).mean() - np.mean([np.delete(table, arm, 1).max(axis=1).mean() for arm in range(8)])
    assert mean_regret(table, 7, "ValueIndex", 30_000, 10) <= 0.02 * 30_000 * uniform


def test_an_arm_that_never_won_is_worth_the_lowest_reward_seen():
    """Its curve is unknown below the rewards, and a guess of 0 there would dwarf every gap among values near 1."""
    table = 0.99 + hard_and_easy_rows(3) / 100
    table[:, :2] = 0.99
    model = taught(table, "value-index", 500, 3)[0].policy.model
    worth = [model.expected(np.array([arm], np.uint32), 1) for arm in range(5)]
    assert 0 < max(worth) - min(worth) <= 0.01


def live_regret(table, rounds, seed, **promises):
    env = gym.make("KMax-ValueIndex-v0", instance=Instance.replay(table), k=2, horizon=rounds)
    return kmax_agents.run(kmax_agents.make("thompson", n=table.shape[1], k=2, seed=seed, **promises), env, seed).regret


def test_the_horizon_counts_only_for_stationary_arms():
    table = hard_and_easy_rows(4, n=12)
    changing, stationary = (
        {live_regret(table, 3000, 0, stationary=promise, horizon=horizon) for horizon in (3000, 10**6)}
        for promise in (False, True)
    )
    assert (len(changing), len(stationary)) == (1, 2)


def test_the_audit_goes_on_past_the_horizon():
    """Arms 0 and 1 are copies, and playing both would lose 6,000."""
    table = np.array([[1, 1, 0]] * 7 + [[0, 0, 1]] * 3)
    assert np.mean([live_regret(table, 20_000, seed, stationary=True, horizon=5) for seed in range(10)]) <= 40
