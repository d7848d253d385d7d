"""Tightens the linear bound of a replayed table."""

import math

import numpy as np

from kmax_gym.arms.rows import ReplayArms
from kmax_gym.compiled.arrays import Floats, Indices
from kmax_gym.compiled.sorting import keep_largest
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.oracles.linear import LinearBound

_MOMENTUM = 0.6
_FASTER, _SLOWER, _FASTEST = 1.2, 0.5, 1.5  # the pace's factors after a step that helped or did not, and its cap
_SCALE = 256  # the slope's norm is summed in whole multiples of 1 / _SCALE, so that the loop vectorises
_PROGRESS = 0.85  # the descent ends when a run of steps leaves more than this fraction of the gap


class Descent(Struct):
    """For any `floor`, a row's maximum is at most that floor plus each arm's excess over it.

    Subgradient descent moves the floors, by Polyak's step towards the best reward known. The floors start where
    `Arms.tangent` left them. `linear` must hold a bound for the arms at hand, and is replaced by any lower one.
    """

    arms: ReplayArms
    linear: LinearBound
    k: int
    nodes: int
    floor: Floats
    slope: Floats
    score: Floats
    heap: Floats

    def __init__(self, arms: ReplayArms, linear: LinearBound, k: int) -> None:
        self.arms, self.linear, self.k, self.floor = arms, linear, k, arms.second
        self.slope, self.score, self.heap = np.zeros(len(arms.second)), np.zeros(arms.n), np.zeros(k)

    @kernel
    def can_afford(self, queue: Indices, nodes: int) -> bool:
        """Whether a step on these arms is likely to take at most so many nodes."""
        self.linear.highest(queue, self.k)
        for arm in queue:
            nodes -= self.arms.means[arm] > self.linear.last_in
        return nodes >= 0

    @kernel
    def descend(self, queue: Indices, best: float, max_nodes: int) -> int:
        """Lower the bound, narrow `queue` to the arms that it lets pass `best`, and return how many those are."""
        linear, count, self.nodes = self.linear, len(queue), 0
        lowest, last, before = linear.base + linear.highest(queue, self.k) - best, math.inf, math.inf
        step, pace, run = 0, 1.0 / _FASTER, min(max(max_nodes // (8 * count + 1), 6), 50)
        while True:
            base = self.arms._mean(self.floor)
            gap = base + self._highest_scores(queue[:count]) - best
            if gap < lowest:
                lowest, linear.base = gap, base
                for arm in queue[:count]:
                    linear.score[arm] = self.score[arm]
                count = linear.narrow(queue[:count], self.k, best)
            if count <= self.k or self.nodes >= max_nodes or (step % run == 0 and lowest > _PROGRESS * before):
                return count
            before = lowest if step % run == 0 else before
            pace, last = min(pace * (_FASTER if gap < last else _SLOWER), _FASTEST), gap
            self._move(queue[:count], pace * gap, _MOMENTUM if step else 0.0)
            step += 1

    @kernel
    def _highest_scores(self, queue: Indices) -> float:
        """Score these arms, and return the sum of the k highest scores.

        An arm's mean is at least its excess. In a long queue, it stands as the score if it is too low to count.
        """
        heap, score, total = self.heap, self.score, 0.0
        for slot in range(self.k):
            heap[slot] = 0.0
        for arm in queue:
            score[arm] = self.arms.means[arm]
            if score[arm] > heap[0] or len(queue) < 8 * self.k:
                score[arm], self.nodes = self.arms.excess(arm, self.floor), self.nodes + 1
                if score[arm] > heap[0]:
                    keep_largest(heap, self.k, score[arm])
        for highest in heap:
            total += highest
        self.nodes += len(queue) // 16
        return total

    @kernel
    def _move(self, queue: Indices, aim: float, momentum: float) -> None:
        """Step to lower the bound by `aim`. A floor falls if no top scorer passes it, and rises if several do."""
        floor, slope, taken, norm = self.floor, self.slope, 0, 0
        for row in range(len(slope)):
            slope[row] = 1.0 + momentum * slope[row]
        for arm in queue:
            if self.score[arm] >= self.heap[0] and taken < self.k:
                self.arms.count_off(arm, floor, slope)
                taken += 1
        for row in range(len(slope)):
            slope[row] = min(slope[row], 0.0) if floor[row] == 0.0 else slope[row]
            norm += int(_SCALE * slope[row] * slope[row])
        length = aim * len(floor) * _SCALE / max(norm, _SCALE)
        for row in range(len(slope)):
            floor[row] = min(max(floor[row] - length * slope[row], 0.0), 1.0)
        self.nodes += self.k + len(floor) // (2 * self.arms.cost)
