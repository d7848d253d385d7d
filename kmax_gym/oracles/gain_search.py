"""Branch and bound for a replayed table, where computing a gain is slow and taking back the last arm is quick."""

import math

import numpy as np

from kmax_gym.arms.rows import ReplayArms
from kmax_gym.compiled.arrays import Floats, Indices, Ints
from kmax_gym.compiled.sorting import Sorter, keep_largest
from kmax_gym.compiled.struct import Struct, kernel, virtual
from kmax_gym.oracles.linear import LinearBound
from kmax_gym.oracles.oracle import TOLERANCE

_SCORES_PER_NODE = 8


class GainSearch(Struct):
    """Prunes by the two bounds of `BranchAndBound`, but orders the arms anew at each level, to need fewer gains.

    A node is one gain computed, or about as much other work.

    Each level of the search has taken the first `size` arms of `path`, which are worth `expected` and have the
    linear bound `scored`. It has yet to try the places `first` to `end` of the `queue`, by falling `gain`.
    """

    arms: ReplayArms
    linear: LinearBound
    sorter: Sorter
    k: int
    slack: float
    nodes: int
    best: float
    queue: Indices
    gain: Floats
    path: Indices
    size: Ints
    expected: Floats
    scored: Floats
    first: Ints
    end: Ints
    gain_of: Floats
    heap: Floats

    def __init__(self, arms: ReplayArms, linear: LinearBound, k: int, max_nodes: int) -> None:
        n, self.arms, self.linear, self.sorter, self.k = arms.n, arms, linear, Sorter(arms.n), k
        room = min(n * k, max_nodes + n) if k < n else n
        self.queue, self.gain, self.gain_of = np.zeros(room, np.uint32), np.zeros(room), np.zeros(n)
        self.path = np.zeros(k, np.uint32)
        self.size, self.first, self.end = np.zeros((3, k), np.int64)
        self.expected, self.scored, self.heap = np.zeros((3, k))

    @kernel
    def search(self, arms: Indices, out: Indices, best: float, max_nodes: int) -> None:
        """Keep each set of `arms` that passes `best`. After `max_nodes` it stops, and `slack` covers what is left."""
        self.best, self.slack, self.nodes, level = best, 0.0, 0, 0
        self.size[0], self.scored[0] = 0, self.linear.base
        for place in range(len(arms)):
            self.queue[place], self.gain[place] = arms[place], math.inf
        self._open(0, 0, len(arms), out)
        while level >= 0:
            bound = self._bound(level)
            if bound <= self.best + TOLERANCE:
                level -= 1
            elif self.nodes >= max_nodes:
                untried = self.queue[self.first[level] : self.end[level]]
                bound = min(bound, self.scored[level] + self.linear.highest(untried, self.k - self.size[level]))
                self.slack, level = max(self.slack, bound - self.best), level - 1
            else:
                self.size[level + 1], self.scored[level + 1] = self.size[level], self.scored[level]
                self._take(level + 1, self.queue[self.first[level]])
                self.first[level] += 1
                self._open(level + 1, self.first[level], self.end[level], out)
                level += 1

    @kernel
    def _bound(self, level: int) -> float:
        """Return a bound on the sets that the level has yet to try."""
        first, end, free, bound = self.first[level], self.end[level], self.k - self.size[level], self.expected[level]
        if end - first < max(free, 1):
            return -math.inf
        for gain in self.gain[first : first + free]:
            bound += gain
        return bound

    @kernel
    def _take(self, level: int, arm: int) -> None:
        self.path[self.size[level]] = arm
        self.size[level] += 1
        self.scored[level] += self.linear.score[arm]

    @kernel
    def _open(self, level: int, first: int, end: int, out: Indices) -> None:
        """Start a level from these places. Take the arms that the linear bound requires; queue those it allows."""
        linear, kept = self.linear, self.end[level - 1] if level else 0
        self.first[level] = self.end[level] = kept
        reach = self.scored[level] + linear.highest(self.queue[first:end], self.k - self.size[level])
        margin = reach - self.best - TOLERANCE
        self.nodes += 1 + (end - first) // _SCORES_PER_NODE
        if margin <= 0.0:
            return
        for place in range(first, end):
            arm = self.queue[kept] = self.queue[place]
            if linear._requires(arm, margin):
                self._take(level, arm)
            elif linear._allows(arm, margin):
                self.gain[kept] = self.gain[place]
                kept += 1
        shared = self.size[level - 1] if level else 0
        self.arms.retreat(shared)
        for arm in self.path[shared : self.size[level]]:
            self.arms.push(arm)
        self.nodes += self.size[level] - shared + 1
        self.expected[level] = self.arms.expected
        if self.size[level] < self.k:
            self._renew_gains(level, self.first[level], kept, out)
        elif self.arms.expected > self.best + TOLERANCE:
            self.keep(self.arms.expected, out)

    @kernel
    def _renew_gains(self, level: int, first: int, end: int, out: Indices) -> None:
        """Compute the gains at these places, until the old ones, which can only be higher, rule out the other arms."""
        more, heap, expected, rest = self.k - self.size[level] - 1, self.heap, self.expected[level], 0.0
        for slot in range(more):
            heap[slot] = 0.0
        place = kept = first
        while place < end:
            arm, old = self.queue[place], self.gain[place]
            if expected + rest + old <= self.best + TOLERANCE and (more == 0 or old <= heap[0]):
                break
            gain = self.gain_of[arm] = self.arms.excess(arm, self.arms.best)
            place += 1
            if more and gain > heap[0]:
                rest += gain - heap[0]
                keep_largest(heap, more, gain)
            elif not more and expected + gain > self.best + TOLERANCE:
                self.path[self.k - 1] = arm
                self.keep(expected + gain, out)
        self.nodes += place - first
        for arm in self.queue[first : place if more else first]:
            self.queue[kept] = arm
            kept += expected + rest + self.gain_of[arm] > self.best + TOLERANCE
        self.sorter.sort(self.queue[first:], kept - first, self.gain_of)
        for place in range(first, kept):
            self.gain[place] = self.gain_of[self.queue[place]]
        self.end[level] = kept

    @virtual
    def keep(self, expected: float, out: Indices) -> None:
        """Take note of the set in `path`, which passes `best`."""
        self.best = expected
        for place in range(self.k):
            out[place] = self.path[place]
