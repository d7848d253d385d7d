"""Regret under masks, on arms that need a search in each round, against all sets listed one by one."""

import itertools

import gymnasium as gym
import numpy as np
import pytest

from kmax_gym import Instance, families, oracles
from kmax_gym.arms.coins import Coins


def independent(rng, n, style):
    """Return an instance, and a function that gives the expected maximum of each row of a table of sets."""
    values, probs = rng.random((n, 3)), rng.dirichlet([1, 1, 1], n) * rng.random((n, 1))
    if style == "tied":
        values, probs = rng.integers(0, 5, (n, 3)) / 4, rng.integers(0, 3, (n, 3)) / 8
    elif style == "sure":
        probs[::2] /= probs[::2].sum(axis=1, keepdims=True)
        values[::2] *= 0.6
    elif style == "alike":
        values, probs = values[0] * (1 - values / 20), probs[0] * (1 - probs / 5)
    grid = np.unique(np.append(values, 0))
    cdf = 1 - (probs[..., None] * (values[..., None] > grid[:-1])).sum(axis=1)
    return Instance.categorical(values, probs), lambda sets: (1 - cdf[sets].prod(axis=1)) @ np.diff(grid)


def replayed(rng, n, style):
    rows = rng.random((40, n))
    if style == "stars":
        rows = np.ceil(3 * rows) / 3 * (rng.random((40, n)) < 0.4)
    elif style == "sparse":
        rows *= rng.random((40, n)) < 0.15
    elif style == "correlated":
        rows = (rng.dirichlet([1, 1, 1], 40) @ rng.random((3, n)) * 9 + rows) / 10
    return Instance.replay(rows), lambda sets: rows.T[sets].max(axis=1).mean(axis=1)


STYLES = dict.fromkeys(("plain", "tied", "sure", "alike"), independent)
STYLES |= dict.fromkeys(("dense", "stars", "sparse", "correlated"), replayed)


def slacks(style, seed, max_nodes):
    """Check eight rounds on a random instance, and yield the slack of each."""
    rng = np.random.default_rng(seed)
    k = int(rng.integers(1, 8))
    n = int(rng.integers(k + 1, 40 if k < 4 else 17))
    instance, worth = STYLES[style](rng, n, style)
    masks = rng.random((8, n)) < rng.uniform(0.3, 1, (8, 1))
    masks[:, 0] = True
    schedule = {"process": "schedule", "rows": masks, "repeat": True}
    env = gym.make("KMax-ValueIndex-v0", instance=instance, k=k, availability=schedule, max_nodes=max_nodes)
    env.reset(seed=0)
    for mask in masks:
        info = env.step(np.zeros(n))[4]
        sets = np.array(list(itertools.combinations(np.flatnonzero(mask), min(k, mask.sum()))))
        truth = worth(sets).max() - worth(np.flatnonzero(info["played"])[None])[0]
        assert info["regret"] - 1e-11 <= truth <= info["regret"] + info["regret_slack"] + 1e-11
        yield info["regret_slack"]


@pytest.mark.parametrize("style", STYLES)
def test_regret_is_exact_on_small_instances(style):
    assert not any(slack for seed in range(25) for slack in slacks(style, seed, 10**6))


@pytest.mark.parametrize("kind", [independent, replayed])
def test_where_the_work_limit_stops_a_search_the_true_regret_lies_within_the_slack(kind):
    cases = itertools.product([style for style in STYLES if STYLES[style] is kind], range(15))
    found = [slack for style, seed in cases for slack in slacks(style, seed, [1, 10, 40, 150, 500][seed % 5])]
    assert 0 < np.mean(found) < 0.02


@pytest.mark.parametrize("style", ["dense", "stars", "correlated"])
def test_a_table_with_more_sets_than_the_env_lists_has_exact_regret_at_any_rate(style):
    rng = np.random.default_rng(0)
    (instance, worth), sets = replayed(rng, 24, style), np.array(list(itertools.combinations(range(24), 5)))
    values, masks = worth(sets), rng.random((150, 24)) < rng.uniform(0.15, 0.9, (150, 1))
    masks = masks[masks.sum(axis=1) > 5]
    env = gym.make(
        "KMax-ValueIndex-v0",
        instance=instance,
        k=5,
        availability={"process": "schedule", "rows": masks, "repeat": True},
    )
    env.reset(seed=0)
    for mask in masks:
        info = env.step(np.zeros(24))[4]
        truth = values[mask[sets].all(axis=1)].max() - instance.expected_reward(np.flatnonzero(info["played"]))
        assert (info["regret"], info["regret_slack"]) == (pytest.approx(truth, abs=1e-11), 0)


@pytest.mark.parametrize(("n", "k", "rate"), [(80, 30, 0.7), (600, 12, 0.2), (2000, 60, 0.5)])
def test_large_sets_of_independent_arms_have_the_regret_that_a_full_search_gives(n, k, rate):
    instance = families.RandomCategorical(n).draw(0)
    env = gym.make("KMax-ValueIndex-v0", instance=instance, k=k, availability=rate)
    info = env.reset(seed=0)[1]
    for _ in range(10):
        best = oracles.solve(instance, k, info["available"])
        info = env.step(np.zeros(n))[4]
        assert (best.proved, info["regret_slack"]) == (True, 0)
        played = instance.expected_reward(np.flatnonzero(info["played"]))
        assert info["regret"] == pytest.approx(best.value - played, abs=1e-11)


@pytest.mark.parametrize("availability", [None, 0.6])
@pytest.mark.parametrize("change", ["drifting(rate=0.1)", "drifting(rate=0.9)"])
def test_many_arms_that_drift_have_the_regret_that_a_new_search_gives(change, availability):
    instance = families.RandomCategorical(300, 3).draw(1)
    env = gym.make("KMax-ValueIndex-v0", instance=instance, k=8, change=change, availability=availability)
    info = env.reset(seed=0)[1]
    for _ in range(25):
        arms = env.unwrapped.instance
        best, info = oracles.solve(arms, 8, info["available"]), env.step(np.zeros(300))[4]
        played = arms.expected_reward(np.flatnonzero(info["played"]))
        assert (info["regret"], info["regret_slack"]) == (pytest.approx(best.value - played, abs=1e-11), 0)


@pytest.mark.parametrize("kind", [independent, replayed])
def test_a_masks_best_set_does_not_depend_on_the_rounds_before(kind):
    rng = np.random.default_rng(0)
    instance, masks, best = kind(rng, 120, "")[0], rng.random((30, 120)) < 0.6, []
    for rows in (masks, masks[::-1]):
        schedule = {"process": "schedule", "rows": rows, "repeat": True}
        env = gym.make("KMax-ValueIndex-v0", instance=instance, k=8, availability=schedule, max_nodes=1500)
        env.reset(seed=0)
        infos = [env.step(row & (row.cumsum() <= 8))[4] for row in rows]
        best.append([(info["regret"], info["regret_slack"]) for info in infos])
    assert best[0] == best[1][::-1]


def test_a_tall_dense_table_is_summed_exactly():
    rows = np.random.default_rng(0).random((5003, 4)) ** 0.01
    rows[::3, 1] = 0
    assert Instance.replay(rows).expected_reward([1, 3]) == pytest.approx(rows[:, [1, 3]].max(axis=1).mean(), abs=1e-15)


@pytest.mark.parametrize("k", [1, 3, 6])
def test_arms_that_share_coins_have_exact_regret_given_the_context(k):
    rng = np.random.default_rng(k)
    chance, coin, value = rng.random((5, 4)), rng.integers(4, size=10).astype(np.uint32), rng.random(10)
    contexts = np.linspace(-1, 1, 5)[:, None].copy()
    env = gym.make("KMax-ValueIndex-v0", instance=Instance(Coins(contexts, chance, coin, value)), k=k, availability=0.6)
    tosses, info = np.array(list(itertools.product([0, 1], repeat=4))), env.reset(seed=0)[1]
    for _ in range(60):
        row, free = chance[round(2 * info["context"][0] + 2)], np.flatnonzero(info["available"])
        weight, paid = np.where(tosses, row, 1 - row).prod(axis=1), tosses[:, coin] * value
        info = env.step(np.zeros(10))[4]
        sets = [*itertools.combinations(free, min(k, len(free))), np.flatnonzero(info["played"])]
        worth = [weight @ paid[:, list(arms)].max(axis=1, initial=0) for arms in sets]
        assert (info["regret"], info["regret_slack"]) == (pytest.approx(max(worth) - worth[-1], abs=1e-12), 0)
