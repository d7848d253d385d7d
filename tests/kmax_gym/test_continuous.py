import itertools
import math

import numpy as np
import pytest
from scipy import integrate, stats

from hand_loop import make_env
from kmax_gym import Instance, oracles


def histogram(counts, edges):
    return stats.rv_histogram((np.array(counts), np.array(edges)), density=False)


HARD = {
    "poles": [stats.beta(0.5, 0.5), stats.beta(0.05, 0.05), stats.beta(3, 0.1), stats.beta(0.1, 3)],
    "peaks": [stats.beta(3e5, 7e5), stats.beta(3.001e7, 7e7), stats.truncnorm(-5, 5, 0.2999, 1e-6), stats.beta(2, 9)],
    "hidden peaks": [stats.truncnorm(-at / 1e-6, (1 - at) / 1e-6, at, 1e-6) for at in (0.25001, 0.375, 0.6251, 0.9)],
    "kinks": [stats.uniform(0.1, 0.33), stats.triang(0.3, 0.05, 0.7), stats.triang(1), stats.uniform(0.4, 1e-5)],
    "histograms": [
        histogram([5, 0, 1, 9], [0, 0.13, 0.5, 0.51, 0.77]),
        histogram(np.arange(60) % 7, np.linspace(0.01, 0.99, 61)),
        histogram([10, 1, 10], [0, 0.2503, 0.250301, 1]),
        histogram([999, 0, 1], [0, 0.01, 0.999, 1]),
    ],
}


def by_quadrature(arms):
    """Integrate piece by piece between the arms' quantiles, so that no peak can be missed."""
    shares = [0, 1e-9, 1e-4, 0.02, 0.2, 0.5, 0.8, 0.98, 1 - 1e-4, 1 - 1e-9, 1]
    cuts = np.unique(np.concatenate([[0, 1], *(getattr(arm, "_hbins", arm.ppf(shares)) for arm in arms)]))
    low, width = cuts[:-1], np.diff(cuts)

    def pieces(share):
        return width @ (1 - math.prod(arm.cdf(low + share * width) for arm in arms))

    return integrate.quad(pieces, 0, 1, epsabs=1e-9, limit=200)[0]


@pytest.mark.parametrize("case", HARD)
def test_expected_rewards_are_right_to_1e_6(case):
    instance = Instance.continuous(HARD[case])
    for arms in [(0,), (1,), (2,), (3,), (0, 1), (1, 2), (0, 2, 3), (0, 1, 2, 3)]:
        assert instance.expected_reward(arms) == pytest.approx(by_quadrature([HARD[case][i] for i in arms]), abs=1e-6)
    for arm, distribution in enumerate(HARD[case]):
        alone = Instance.continuous([distribution])
        assert alone.means[0] == pytest.approx(instance.means[arm], abs=1e-6)


def test_means_of_random_histograms_and_of_peaks_beside_round_numbers():
    rng = np.random.default_rng(0)
    for bins in [3, 10, 60, 500] * 5:
        edges, counts = np.sort(rng.random(bins + 1)), rng.random(bins) ** 4
        mean = counts @ (edges[1:] + edges[:-1]) / 2 / counts.sum()
        assert Instance.continuous([histogram(counts, edges)]).means[0] == pytest.approx(mean, abs=1e-6)
        at, sharpness = rng.integers(1, 16) / 16 + rng.normal() * 1e-4, 10 ** rng.uniform(6, 11)
        peak = stats.beta(at * sharpness, (1 - at) * sharpness)
        assert Instance.continuous([peak]).means[0] == pytest.approx(at, abs=1e-6)


def test_large_sets_against_a_closed_form():
    """The maximum of Beta(a_i, 1) arms is Beta(sum of a_i, 1)."""
    a = np.linspace(0.05, 4, 400)
    instance = Instance.continuous([stats.beta(each, 1) for each in a])
    for k in (1, 3, 30, 150, 400):
        assert instance.expected_reward(range(k)) == pytest.approx(a[:k].sum() / (a[:k].sum() + 1), abs=1e-6)


def test_the_best_set_equals_brute_force():
    arms = [stats.beta(a, b) for a, b in [(50, 40), (45, 38), (60, 50), (0.3, 0.4), (0.2, 0.3), (2, 2)]]
    instance = Instance.continuous(arms)
    best = oracles.solve(instance, 3)
    assert best.proved
    assert best.arms == max(itertools.combinations(range(6), 3), key=instance.expected_reward)
    assert set(best.arms) != set(np.argsort(instance.means)[-3:])


@pytest.mark.parametrize("case", HARD)
def test_draws_follow_each_distribution(case):
    env = make_env("semi-bandit", instance=Instance.continuous(HARD[case]), k=4, horizon=10_000, shuffle_seed=1)
    env.reset(seed=0)
    draws = np.array([env.step(np.ones(4))[4]["outcomes"] for _ in range(10_000)])
    assert 0 <= draws.min() <= draws.max() <= 1
    for column, arm in zip(draws.T, env.unwrapped.order, strict=True):
        points = HARD[case][arm].ppf(np.linspace(0.02, 0.98, 49)).clip(1e-5, 1 - 1e-5)
        assert np.abs((column[:, None] <= points).mean(axis=0) - HARD[case][arm].cdf(points)).max() < 0.02
    assert np.abs(stats.spearmanr(draws).statistic - np.eye(4)).max() < 0.045
