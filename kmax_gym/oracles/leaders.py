"""The best few thousand sets, listed once. Under a mask, the first that is available is the best available set."""

import numpy as np

from kmax_gym.arms.rows import ReplayArms
from kmax_gym.compiled.arrays import Floats, IndexRows, Indices, Mask
from kmax_gym.compiled.sorting import Sorter
from kmax_gym.compiled.struct import kernel
from kmax_gym.oracles.by_gain import ByGain
from kmax_gym.oracles.floors import ByFloors
from kmax_gym.oracles.linear import LinearBound
from kmax_gym.oracles.oracle import TOLERANCE, Oracle

_KEPT = 4096


class Leaders(Oracle):
    """`sets` lists, best first, every set that is worth more than `cutoff`. If none is available, it asks `others`."""

    others: ByFloors
    sets: IndexRows
    cutoff: float

    def __init__(self, others: ByFloors, max_nodes: int) -> None:
        super().__init__(len(others.priority), others.k)
        search = Collector(others.arms, others.k, max_nodes)
        search.linear.base, search.linear.score = others.base, others.score
        search.search(others.priority, search.path, -1.0, max_nodes)
        search.sort_sets()
        self.others, self.cutoff, rows = others, search.best + search.slack, search.rows[: search.count]
        self.sets = search.sets[rows[search.worth[rows] > self.cutoff]]

    @kernel
    def solve(self, available: Mask, out: Indices) -> int:
        for row in range(len(self.sets)):
            size = 0
            while size < self.k and available[self.sets[row, size]]:
                out[size] = self.sets[row, size]
                size += 1
            if size == self.k:
                self.slack = 0.0
                return size
        size = self.others.solve(available, out)
        self.slack = self.others.slack
        if self.slack > 0.0:
            gap = self.cutoff - self.others.arms.gather(out, size)
            self.slack = min(self.slack, gap) if gap > TOLERANCE else 0.0
        return size


class Collector(ByGain):
    """Keeps each set that passes `best`, in the first `count` of `rows`. To make room it drops the worse half."""

    sets: IndexRows
    worth: Floats
    rows: Indices
    count: int
    by_worth: Sorter

    def __init__(self, arms: ReplayArms, k: int, max_nodes: int) -> None:
        super().__init__(arms, LinearBound(arms.n), k, max_nodes)
        self.sets, self.worth = np.zeros((2 * _KEPT, k), np.uint32), np.zeros(2 * _KEPT)
        self.rows, self.by_worth = np.arange(2 * _KEPT, dtype=np.uint32), Sorter(2 * _KEPT)

    @kernel
    def keep(self, expected: float, out: Indices) -> None:
        row = self.rows[self.count]
        self.worth[row], self.count = expected, self.count + 1
        for place in range(self.k):
            self.sets[row, place] = self.path[place]
        if self.count == len(self.rows):
            self.sort_sets()
            self.count, self.best = _KEPT, self.worth[self.rows[_KEPT]]

    @kernel
    def sort_sets(self) -> None:
        self.by_worth.sort(self.rows, self.count, self.worth)
