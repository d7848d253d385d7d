"""The best few thousand sets, listed once. Under a mask, the first that is available is the best available set."""

import numpy as np

from kmax_gym.arms.rows import ReplayArms
from kmax_gym.compiled.arrays import Floats, IndexRows, Indices, Mask
from kmax_gym.compiled.sorting import Sorter
from kmax_gym.compiled.struct import kernel
from kmax_gym.oracles.gain_search import GainSearch
from kmax_gym.oracles.linear import LinearBound
from kmax_gym.oracles.masked_table import MaskedTableSearch
from kmax_gym.oracles.oracle import Oracle, slack_between

_KEPT = 4096


class BestSets(Oracle):
    """`sets` lists, best first, every set that passes `cutoff`. If none of them is available, it asks `fallback`."""

    fallback: MaskedTableSearch
    sets: IndexRows
    cutoff: float

    def __init__(self, fallback: MaskedTableSearch, max_nodes: int) -> None:
        super().__init__(len(fallback.priority), fallback.k)
        search = Collector(fallback.arms, fallback.k, max_nodes)
        search.linear.base, search.linear.score = fallback.base, fallback.score
        search.search(fallback.priority, search.path, -1.0, max_nodes)
        search.sort_sets()
        self.fallback, self.cutoff, rows = fallback, search.best + search.slack, search.rows[: search.count]
        self.sets = search.sets[rows[search.rewards[rows] > self.cutoff]]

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
        size = self.fallback.solve(available, out)
        self.slack = self.fallback.slack
        if self.slack > 0.0:
            self.slack = min(self.slack, slack_between(self.fallback.arms.gather(out, size), self.cutoff))
        return size


class Collector(GainSearch):
    """Keeps each set that passes `best` in a row of `sets`, with its expected reward in `rewards`.

    The first `count` of `rows` are in use. When all are, it drops the worse half and raises `best` to match.
    """

    sets: IndexRows
    rewards: Floats
    rows: Indices
    count: int
    by_reward: Sorter

    def __init__(self, arms: ReplayArms, k: int, max_nodes: int) -> None:
        super().__init__(arms, LinearBound(arms.n), k, max_nodes)
        self.sets, self.rewards = np.zeros((2 * _KEPT, k), np.uint32), np.zeros(2 * _KEPT)
        self.rows, self.by_reward = np.arange(2 * _KEPT, dtype=np.uint32), Sorter(2 * _KEPT)

    @kernel
    def keep(self, expected: float, out: Indices) -> None:
        row = self.rows[self.count]
        self.rewards[row], self.count = expected, self.count + 1
        for place in range(self.k):
            self.sets[row, place] = self.path[place]
        if self.count == len(self.rows):
            self.sort_sets()
            self.count, self.best = _KEPT, self.rewards[self.rows[_KEPT]]

    @kernel
    def sort_sets(self) -> None:
        self.by_reward.sort(self.rows, self.count, self.rewards)
