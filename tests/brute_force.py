"""Slow, plain truth for the tests, and small instances that are full of ties."""

import itertools
import math

import numpy as np

from kmax_gym import Instance

KINDS = ("binary", "tied", "finite", "replay")


def expected_max(arms):
    """Each arm is a list of (value, probability), with the remaining mass on 0."""
    total, below = 0.0, 0.0
    for x in sorted({0.0} | {value for arm in arms for value, _ in arm}):
        at_most = math.prod(1 - sum(p for value, p in arm if value > x) for arm in arms)
        total, below = total + x * (at_most - below), at_most
    return total


def outcomes_of(arms):
    """Yield each joint outcome of independent arms with its probability."""
    whole = [[*arm, (0.0, 1 - sum(p for _, p in arm))] for arm in arms]
    for atoms in itertools.product(*whole):
        yield [value for value, _ in atoms], math.prod(p for _, p in atoms)


def legal_sets(available, k, at_most=False):
    arms = np.flatnonzero(available).tolist()
    sizes = range(min(k, len(arms)) + 1) if at_most else [min(k, len(arms))]
    return [each for size in sizes for each in itertools.combinations(arms, size)]


def random_case(kind, n, rng):
    """Return an instance, and a function that gives a set's expected maximum from the raw inputs."""
    if kind == "replay":
        rows = rng.choice([0, 0, 0.25, 0.5, 1], (12, n))
        return Instance.replay(rows), lambda chosen: rows[:, list(chosen)].max(axis=1, initial=0).mean()
    if kind == "finite":
        values = [rng.choice([0, 0.1, 0.3, 0.5, 0.6, 1], rng.integers(0, 5)) for _ in range(n)]
        probs = [rng.dirichlet(np.ones(len(row) + rng.integers(0, 2) or 1))[: len(row)] for row in values]
        instance = Instance.categorical(values, probs)
    else:
        p, v = rng.random((2, n)) if kind == "binary" else rng.choice([0, 0.25, 0.5, 1], (2, n))
        instance, values, probs = Instance.binary(p, v), v[:, None], p[:, None]
    arms = [list(zip(*pair, strict=True)) for pair in zip(values, probs, strict=True)]
    return instance, lambda chosen: expected_max([arms[arm] for arm in chosen])


def mask_of(arms, n):
    return np.isin(np.arange(n), list(arms)).astype(np.int8)


def assert_frequencies(counts, chances):
    """Each count lies within 4.5 standard deviations, and nothing impossible was seen."""
    total = sum(counts.values())
    assert set(counts) <= {key for key, p in chances.items() if p > 0}
    for key, p in chances.items():
        assert abs(counts.get(key, 0) - total * p) <= 4.5 * math.sqrt(total * p * max(1 - p, 0)) + 1e-6, key
