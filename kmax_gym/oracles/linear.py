"""A bound on the expected reward that is linear in the set."""

import numpy as np

from kmax_gym.compiled.arrays import Floats, Indices
from kmax_gym.compiled.sorting import keep_largest
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.oracles.oracle import TOLERANCE


class LinearBound(Struct):
    """No set can expect more than `base` plus the `score` of each of its arms. No score is negative.

    `highest` leaves the lowest of the scores that it added in `last_in`, and the next one in `first_out`. If the
    bound for those arms passes the best set known by a `margin`, a better set cannot give up that much score.
    """

    base: float
    score: Floats
    last_in: float
    first_out: float
    heap: Floats

    def __init__(self, n: int) -> None:
        self.score, self.heap = np.zeros(n), np.zeros(n + 2)

    @kernel
    def highest(self, arms: Indices, k: int) -> float:
        """Return the sum of the k highest scores of `arms`."""
        heap, total = self.heap, 0.0
        for slot in range(k + 1):
            heap[slot] = 0.0
        for arm in arms:
            if self.score[arm] > heap[0]:
                keep_largest(heap, k + 1, self.score[arm])
        for slot in range(1, k + 1):
            total += heap[slot]
        self.first_out, self.last_in = heap[0], min(heap[1], heap[min(k, 2)])
        return total

    @kernel
    def _requires(self, arm: int, margin: float) -> bool:
        """Whether every better set holds the arm."""
        return self.score[arm] - self.first_out >= margin

    @kernel
    def _allows(self, arm: int, margin: float) -> bool:
        """Whether a better set may hold the arm."""
        return self.last_in - self.score[arm] < margin

    @kernel
    def narrow(self, arms: Indices, k: int, best: float) -> int:
        """Move to the front the arms that may be in a set of k that passes `best`, and return how many there are."""
        margin, kept = self.base + self.highest(arms, k) - best - TOLERANCE, 0
        if margin > 0.0:
            for arm in arms:
                arms[kept] = arm
                kept += self._allows(arm, margin)
        return kept
