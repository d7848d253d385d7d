import math

import gymnasium as gym
import numpy as np
import pytest

from brute_force import KINDS, legal_sets, random_case
from kmax_gym import Instance, preset
from kmax_gym.families import RandomBinary, RandomCategorical
from kmax_gym.oracles import solve
from kmax_gym.oracles.top import Top


def cases(kind, count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        n = int(rng.integers(1, 9))
        instance, worth = random_case(kind, n, rng)
        k, mask = int(rng.integers(1, min(n, 5) + 1)), rng.random(n) < rng.choice([0.3, 0.8, 1, 1])
        yield instance, worth, k, mask, max(map(worth, legal_sets(mask, k)))


@pytest.mark.parametrize("kind", KINDS)
def test_oracles_against_brute_force(kind):
    for instance, worth, k, mask, best in cases(kind, 200):
        for method in ["auto", "exact", "greedy"] + ["dp"] * (kind in ("binary", "tied")):
            found = solve(instance, k, mask, method)
            assert found.arms in legal_sets(mask, k)
            assert found.value == pytest.approx(worth(found.arms), abs=1e-12)
            assert found.upper_bound >= best - 1e-11
            if method == "greedy":
                assert found.value >= (1 - 1 / math.e) * best
            else:
                assert found.proved
                assert found.value == pytest.approx(best, abs=1e-11)


def test_greedy_falls_short_where_the_exact_search_does_not():
    instance = Instance.replay([[1, 1, 0], [1, 0, 1], [0, 0.9, 0], [0, 0, 0.9]])
    greedy, exact = solve(instance, 2, method="greedy"), solve(instance, 2)
    assert (greedy.value, greedy.proved) == (pytest.approx(0.725), False)
    assert (exact.arms, exact.value) == ((1, 2), pytest.approx(0.95))


def test_a_stopped_search_keeps_a_true_bound():
    rng, stopped, improved = np.random.default_rng(0), 0, 0
    for _ in range(25):
        rows = rng.random((30, 13)) * (rng.random((30, 13)) < 0.3)
        best = max(rows[:, arms].max(axis=1).mean() for arms in legal_sets([1] * 13, 4))
        found = [solve(Instance.replay(rows), 4, max_nodes=nodes) for nodes in (1, 15, 40, 100, 300, 10**6)]
        assert all(each.value - 1e-11 <= best <= each.upper_bound + 1e-11 for each in found)
        assert [each.value for each in found] == sorted(each.value for each in found)
        assert found[-1].proved
        stopped += not found[2].proved
        improved += found[-1].value > found[0].value
    assert stopped > 5
    assert improved > 2


def test_the_dp_equals_its_recurrence_on_many_arms():
    for seed, k in enumerate([1, 2, 7, 30, 299]):
        instance = RandomBinary(300, p=(0, 0.2)).draw(seed)
        row = np.zeros(k + 1)
        for v, p in sorted(zip(instance.v, instance.p, strict=True)):
            row[1:] = np.maximum(row[1:], p * v + (1 - p) * row[:-1])
        found = solve(instance, k, method="dp")
        assert (len(found.arms), found.value) == (k, pytest.approx(row[k], abs=1e-12))


def test_behind_a_sure_arm_the_dp_takes_the_next_highest_values():
    assert solve({"p": [0.9, 0.1, 1, 0.01, 0.9], "v": [0.1, 0.5, 0.9, 0.6, 0.2]}, 3, method="dp").arms == (1, 2, 3)


@pytest.mark.parametrize("at_most", [False, True])
def test_the_sum_oracle_takes_the_top_scores_and_settles_ties_by_priority(at_most):
    rng = np.random.default_rng(0)
    for _ in range(300):
        k, mask, out = int(rng.integers(1, 9)), (rng.random(8) < 0.8).astype(np.int8), np.zeros(8, np.uint32)
        oracle = Top(8, k, at_most)
        oracle.score[:], oracle.priority[:] = rng.integers(-2, 3, 8), rng.permutation(8)
        offered = [arm for arm in oracle.priority if mask[arm] and (oracle.score[arm] > 0 or not at_most)]
        assert sorted(out[: oracle.solve(mask, out)]) == sorted(sorted(offered, key=lambda i: -oracle.score[i])[:k])


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"k": 0}, "k must"),
        ({"k": 10}, "k must"),
        ({"available": [1] * 8}, "shape"),
        ({"available": [2] * 9}, "only 0 and 1"),
        ({"method": "gredy"}, "Did you mean 'greedy'"),
        ({"method": "dp", "instance": "D1-categorical"}, "binary"),
        ({"eps": 0.1}, "ptas"),
        ({"max_nodes": 0}, "max_nodes"),
        ({"instance": RandomBinary()}, "family"),
    ],
)
def test_bad_input_names_its_cause(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        solve(**{"instance": preset("D1"), "k": 3} | keywords)


@pytest.mark.parametrize("k", [1, 2, 4])
@pytest.mark.parametrize("kind", ["categorical", "replay"])
def test_the_envs_shortlist_never_drops_a_best_arm(kind, k):
    rng = np.random.default_rng(k)
    table = rng.random((30, 60)) * (rng.random((30, 60)) < 0.4)
    instance = Instance.replay(table) if kind == "replay" else RandomCategorical(60, 3).draw(k)
    env = gym.make("KMax-ValueIndex-v0", instance=instance, k=k, availability=0.5)
    available = env.reset(seed=0)[1]["available"]
    for _ in range(100):
        best, info = solve(instance, k, available), env.step(np.zeros(60))[4]
        assert info["regret"] + instance.expected_reward(np.flatnonzero(info["played"])) == pytest.approx(
            best.value, abs=1e-10
        )
        available = info["available"]


def test_large_sets_of_many_valued_arms_get_their_exact_regret():
    rng = np.random.default_rng(0)
    values, probs = rng.integers(1, 200, (40, 3)) / 200, rng.dirichlet([1, 1, 1], 40) * 0.1
    values[0], probs[0] = [0.1, 0.2, 0.3], [0, 0.5, 0.5]
    env = gym.make("KMax-ValueIndex-v0", instance=Instance.categorical(values, probs), k=25, availability=0.8)
    grid = np.arange(200) / 200
    cdf = 1 - (probs[..., None] * (values[..., None] > grid)).sum(axis=1)
    available = env.reset(seed=0)[1]["available"]
    for _ in range(20):
        best, info = solve(env.instance, 25, available), env.step(np.zeros(40))[4]
        played = 1 - cdf[info["played"] == 1].prod(axis=0).mean()
        assert info["regret"] == pytest.approx(best.value - played, abs=1e-10)
        available = info["available"]
