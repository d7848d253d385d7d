import itertools

import gymnasium as gym
import numpy as np
import pytest

import kmax_agents
from kmax_gym import Instance, families, oracles
from kmax_gym.oracles.methods import WORK_ONCE, build


def best_by_brute_force(instance, k, arms=None):
    sets = itertools.combinations(range(instance.n) if arms is None else arms, k)
    return max(instance.expected_reward(chosen) for chosen in sets)


def test_beats_greedy_where_greedy_is_trapped():
    # Greedy takes the sure 0.52 for its mean; the long shot with the likely arm is worth more.
    trap = Instance.categorical([[0.52], [0.3, 1.0], [0.3, 1.0]], [[1.0], [0.5, 0.36], [0.5, 0.36]])
    best = best_by_brute_force(trap, 2)
    assert oracles.solve(trap, 2, method="greedy").value < 0.99 * best
    assert oracles.solve(trap, 2, method="ptas", eps=0.01).arms == (1, 2)


@pytest.mark.parametrize("eps", [0.9, 0.3, 0.02])
def test_reaches_its_share_of_the_optimum(eps):
    rng = np.random.default_rng(1)
    for _ in range(40):
        values = rng.random((8, 3)) ** rng.choice([1, 8])
        probs = rng.dirichlet(np.ones(4), 8)[:, :3] * np.where(values > 0.5, rng.choice([1, 0.01]), 1)
        instance, k, mask = Instance.categorical(values, probs), int(rng.integers(1, 5)), rng.permutation(8) < 7
        best = best_by_brute_force(instance, k, np.flatnonzero(mask))
        found = oracles.solve(instance, k, mask, "ptas", eps=eps)
        assert len(found.arms) == k
        assert mask[list(found.arms)].all()
        assert (1 - eps) * best <= found.value <= best + 1e-12 <= found.upper_bound + 2e-12


def test_near_copies_share_a_signature():
    rng = np.random.default_rng(2)
    p, v = np.repeat([[0.1003, 0.3003, 0.6003], [0.91, 0.61, 0.31]], 40, axis=1) + 1e-7 * rng.random((2, 120))
    instance = Instance.binary(p, v)
    oracle = build("ptas", instance.law.compile(), 8, binary=True, work=WORK_ONCE, eps=0.5)
    out = np.zeros(120, np.uint32)
    assert oracle.solve(np.ones(120, np.int8), out) == 8
    assert oracle.nodes < 1000  # of about 10^12 sets
    assert instance.expected_reward(out[:8]) == pytest.approx(oracles.solve(instance, 8).value, abs=1e-5)


def test_rare_large_values_count_though_they_lie_above_every_level():
    instance = Instance.binary([1e-6] * 4, [0.5, 1.0, 0.6, 0.9])
    assert oracles.solve(instance, 2, method="ptas", eps=0.5).arms == (1, 3)


def test_refusals():
    with pytest.raises(ValueError, match="work limit"):
        oracles.solve(families.RandomCategorical(200).draw(0), 20, method="ptas", eps=0.01)
    with pytest.raises(ValueError, match="work limit"):
        kmax_agents.make("cucb-discrete", n=200, k=20, oracle="ptas")
    with pytest.raises(ValueError, match="independent"):
        oracles.solve(Instance.replay(np.eye(3)), 2, method="ptas")
    with pytest.raises(ValueError, match="eps"):
        oracles.solve("D1", 2, method="ptas", eps=0)


def test_algorithm_4_1_learns_with_it():
    env = gym.make("KMax-ValueIndex-v0", instance="D1-categorical")
    assert kmax_agents.run("cucb-discrete", env, seed=0, oracle="ptas", eps=0.2).regret < 250  # uniform play: 1,300
