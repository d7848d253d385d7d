"""The exact dynamic programme for independent binary arms (Du, Srikant and Chen, ICLR 2024)."""

import math

import numpy as np

from kmax_gym.arms.independent import IndependentArms
from kmax_gym.compiled.arrays import Floats, Indices, Mask, unsigned
from kmax_gym.compiled.sorting import Sorter, keep_largest, make_heap
from kmax_gym.compiled.struct import kernel
from kmax_gym.oracles.oracle import Oracle


class DynamicProgramme(Oracle):
    """Over arms by falling value, F[i][j] = max(F[i+1][j], p_i v_i + (1 - p_i) F[i+1][j-1]).

    The best sets for j and j + 1 slots are nested, so an arm's choices come down to `needs`: the fewest
    free slots at which it is taken. Slots behind an arm that pays for sure go to the next highest values.
    """

    arms: IndependentArms
    sorter: Sorter
    by_value: Indices
    sorted_as: Floats
    needs: Indices
    row: Floats

    def __init__(self, arms: IndependentArms, k: int) -> None:
        super().__init__(arms.n, k)
        self.arms, self.sorter = arms, Sorter(arms.n)
        self.by_value, self.needs = self.priority.copy(), self.priority.copy()
        self.row, self.sorted_as = np.zeros(k + 1), np.zeros(arms.n)

    @kernel
    def restart(self) -> None:
        for place in range(len(self.priority)):
            self.by_value[place] = self.priority[place]
        self.sorter.prefer(self.priority)
        self.arms.reordered = True

    @kernel
    def solve(self, available: Mask, out: Indices) -> int:
        if self.arms.reordered | (self.arms.changes > 0):
            self.reorder()
        count, k = self._shortlist(available, out), self.k
        if count <= k:
            return count
        row, needs = self.row, self.needs
        for slots in range(k + 1):
            row[slots] = 0.0
        for place in range(count - 1, -1, -1):
            miss = self.arms.below[out[place]]
            mean, fewest, before = (1.0 - miss) * self.arms.value[out[place]], k + 1, 0.0
            for slots in range(1, k + 1):
                take, before = mean + miss * before, row[slots]
                fewest = min(fewest, slots if take >= before else k + 1)
                row[slots] = max(take, before)
            needs[place] = min(fewest, count - place)
        size = 0
        for place in range(count):
            out[size] = out[place]
            size += k - size >= needs[place]
        return size

    @kernel
    def reorder(self) -> None:
        """Bring `by_value` up to date. `sorted_as` holds the values that it was sorted by."""
        arms = self.arms
        if arms.reordered:
            for arm in range(arms.n):
                self.sorted_as[arm] = arms.value[arm]
            self.sorter.sort(self.by_value, arms.n, self.sorted_as)
        else:
            for arm in arms.changed[: arms.changes]:
                self.sorter.move(self.by_value, arm, self.sorted_as, arms.value[arm])
        arms.reordered, arms.changes = False, 0

    @kernel
    def _shortlist(self, available: Mask, out: Indices) -> int:
        """List by falling value the arms that may be needed: one is not if k before it have as high a mean."""
        value, below, k, means = self.arms.value, self.arms.below, self.k, self.row
        count, floor, least, sure = 0, -1.0, math.inf, False
        for arm in self.by_value:
            if value[arm] <= floor:
                break
            mean = (1.0 - below[arm]) * value[arm]
            if available[arm] and mean > floor:
                out[unsigned(count)] = arm
                count += 1
                sure |= below[arm] == 0.0
                if sure and count >= k:
                    break
                if count <= k:  # the k highest means become a heap only once one must make way
                    means[unsigned(count - 1)], least = mean, min(least, mean)
                    floor = least if count == k else floor
                    continue
                if count == k + 1:
                    make_heap(means, k)
                keep_largest(means, k, mean)
                floor = means[0]
        return count
