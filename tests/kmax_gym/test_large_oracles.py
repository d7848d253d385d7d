"""The oracles' short cuts on many arms, and the reusable oracle, against plain versions."""

import numpy as np
import pytest

from kmax_gym import Instance, oracles

LEVELS = np.arange(1, 9) / 8


def plain_greedy(cdf, k, available):
    chosen, product = [], np.ones(cdf.shape[1])
    for _ in range(k):
        gains = (product * (1 - cdf)).sum(axis=1) * available
        gains[chosen] = -1
        chosen.append(int(np.argmax(np.where(available, gains, -1))))
        product = product * cdf[chosen[-1]]
    return tuple(sorted(chosen))


@pytest.mark.parametrize("seed", range(12))
def test_greedy_skips_no_arm_that_a_plain_greedy_takes(seed):
    """Chances are multiples of 1/8, so sums are exact and ties are many."""
    rng, n, k = np.random.default_rng(seed), 300, 2 + seed
    values = [rng.choice(LEVELS[: 8 - seed % 3], 2, replace=False) for _ in range(n)]
    probs = rng.integers(0, 4, (n, 2)) / 8
    if seed % 4 == 3:
        values[200], probs[200] = [1.0, 0.5], [1, 0]
    cdf = 1 - np.array(
        [[p[np.array(v) >= level].sum() for level in LEVELS] for v, p in zip(values, probs, strict=True)]
    )
    available = rng.random(n) < 0.8
    found = oracles.solve(Instance.categorical(values, probs), k, available, "greedy")
    assert found.arms == plain_greedy(cdf, k, available)


def test_the_reusable_oracle_equals_solve_call_after_call():
    rng, oracle = np.random.default_rng(0), oracles.MaxOracle(12, 3)
    for call in range(40):
        available, width = rng.random(12) < 0.6, call // 10 % 3 + 1
        values, probs = rng.random((12, width)), rng.random((12, width)) / width
        if width == 1:
            action = oracle.binary(probs[:, 0], values[:, 0].tolist(), available)
        else:
            action = oracle.categorical(values, probs, available)
        best = oracles.solve(Instance.categorical(values, probs), 3, available)
        assert (tuple(np.flatnonzero(action)), oracle.value) == (best.arms, pytest.approx(best.value))


def test_the_reusable_oracle_settles_ties_by_its_seed():
    answers = {tuple(oracles.MaxOracle(6, 1, seed=seed).binary([0.5] * 6, [1] * 6)) for seed in range(40)}
    assert len(answers) == 6


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda oracle: oracle.binary([0.5, 1.2], [1, 1]), "probabilities must lie"),
        (lambda oracle: oracle.binary([0.5, 0.2], [1, np.nan]), "values must lie"),
        (lambda oracle: oracle.binary([0.5], [1]), "shape"),
        (lambda oracle: oracle.binary([0.5, 0.2], [1, 1], [1, 2]), "only 0 and 1"),
        (lambda oracle: oracle.categorical([[1, 0.5]] * 2, [[0.2, 0.2], [0.6, 0.6]]), "arm 1 sum to more"),
    ],
)
def test_the_reusable_oracle_refuses_bad_input(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(oracles.MaxOracle(2, 1))
