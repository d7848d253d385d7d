"""The exact oracle for the sum reward."""

import math

import numpy as np

from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.sorting import keep_largest
from kmax_gym.compiled.struct import kernel
from kmax_gym.oracles.oracle import Oracle


class Top(Oracle):
    """Picks the k highest `score`s; with `at_most`, only those above 0."""

    score: Floats
    at_most: bool
    heap: Floats

    def __init__(self, n: int, k: int, at_most: bool) -> None:
        super().__init__(n, k)
        self.score, self.at_most, self.heap = np.zeros(n), at_most, np.zeros(k)

    @kernel
    def solve(self, available: Mask, out: Indices) -> int:
        score, heap, k = self.score, self.heap, self.k
        least = 0.0 if self.at_most else -math.inf
        for slot in range(k):
            heap[slot] = least
        count = 0
        for arm in self.priority:
            if (available[arm] != 0) & (score[arm] > heap[0]):
                out[count] = arm
                count += 1
                if k < len(score):
                    keep_largest(heap, k, score[arm])
        if count <= k:
            return count
        size, ties = 0, 0
        for slot in range(k):
            ties += heap[slot] == heap[0]
        for place in range(count):
            arm = out[size] = out[place]
            tied = score[arm] == heap[0]
            size += (score[arm] > heap[0]) | (tied & (ties > 0))
            ties -= tied
        return size
