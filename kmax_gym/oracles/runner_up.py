"""The best set of independent binary arms under the second-max reward."""

import numpy as np

from kmax_gym.arms.independent import IndependentArms
from kmax_gym.compiled.arrays import FloatRows, Floats, Indices, Mask, signed
from kmax_gym.compiled.sorting import Sorter
from kmax_gym.compiled.struct import kernel
from kmax_gym.oracles.oracle import TOLERANCE, Oracle


class RunnerUpSearch(Oracle):
    """Branch and bound over the arms by falling value, where the second arm that pays sets the reward.

    The bound lets the rest of the set depend on whether an arm has paid so far. With r arms from place i of the
    `queue` on, `first[i, r]` is the most that the first to pay can bring, and `second[i, r]` the same for the second.
    An arm is never taken after one with no lower chance was passed over, which is then `passed`.

    At each depth, the arms on the `path` have `paid` so much, and `none` or `one` of them paid with these chances.
    """

    arms: IndependentArms
    sorter: Sorter
    max_nodes: int
    count: int
    queue: Indices
    path: Indices
    first: FloatRows
    second: FloatRows
    paid: Floats
    none: Floats
    one: Floats
    passed: Floats

    def __init__(self, arms: IndependentArms, k: int, max_nodes: int) -> None:
        n = arms.n
        super().__init__(n, k)
        self.arms, self.sorter, self.max_nodes = arms, Sorter(n), max_nodes
        self.queue, self.path = np.zeros((2, n + 1), np.uint32)
        self.first, self.second = np.zeros((2, n + 1, k + 1 if k < n else 1))
        self.paid, self.none, self.one, self.passed = np.zeros((4, k + 1))
        self.none[0] = 1

    @kernel
    def restart(self) -> None:
        self.sorter.prefer(self.priority)

    @kernel
    def solve(self, available: Mask, out: Indices) -> int:
        self.count, self.slack = self.list_available(available, out), 0.0
        if self.count <= self.k:
            return self.count
        self.sorter.sort(out, self.count, self.arms.value)
        for place in range(self.count):
            self.queue[place] = out[place]
        self._tabulate()
        self._search(out, self._dive(out))
        return self.k

    @kernel
    def _tabulate(self) -> None:
        first, second = self.first, self.second
        for left in range(self.k + 1):
            first[self.count, left] = second[self.count, left] = 0.0
        for place in range(self.count - 1, -1, -1):
            miss, value, after = self.arms.below[self.queue[place]], self.arms.value[self.queue[place]], place + 1
            for left in range(self.k):
                ends, goes_on = first[after, left], second[after, left]
                first[place, left + 1] = max(first[after, left + 1], (1.0 - miss) * value + miss * ends)
                second[place, left + 1] = max(second[after, left + 1], (1.0 - miss) * ends + miss * goes_on)

    @kernel
    def _bound(self, depth: int, place: int) -> float:
        left = self.k - depth
        return (
            self.paid[depth] + self.none[depth] * self.second[place, left] + self.one[depth] * self.first[place, left]
        )

    @kernel
    def _take(self, depth: int, place: int) -> None:
        miss, value = self.arms.below[self.queue[place]], self.arms.value[self.queue[place]]
        self.path[depth], self.none[depth + 1] = place, self.none[depth] * miss
        self.paid[depth + 1] = self.paid[depth] + self.one[depth] * (1.0 - miss) * value
        self.one[depth + 1] = self.one[depth] * miss + self.none[depth] * (1.0 - miss)

    @kernel
    def _dive(self, out: Indices) -> float:
        """Follow the higher bound at each arm, and return that set's expected reward."""
        depth, place = 0, 0
        while depth < self.k:
            self._take(depth, place)
            out[depth] = self.queue[place]
            place += 1
            depth += self.count - place < self.k - depth or self._bound(depth + 1, place) >= self._bound(depth, place)
        return self.paid[depth]

    @kernel
    def _search(self, out: Indices, best: float) -> None:
        depth, place, self.passed[0] = 0, 0, -1.0
        for _ in range(self.max_nodes):
            if self.count - place < self.k - depth or self._bound(depth, place) <= best + TOLERANCE:
                if depth == 0:
                    return
                depth -= 1
                place = signed(self.path[depth]) + 1
            elif depth == self.k:
                best = self.paid[depth]
                for slot in range(depth):
                    out[slot] = self.queue[self.path[slot]]
            else:
                chance = 1.0 - self.arms.below[self.queue[place]]
                if chance > self.passed[depth]:
                    self._take(depth, place)
                    self.passed[depth + 1], self.passed[depth] = self.passed[depth], chance
                    depth += 1
                place += 1
        self.slack = max(self._bound(0, 0) - best, 0.0)
