"""Exact branch and bound, for any arms."""

import numpy as np

from kmax_gym.arms.base import Arms
from kmax_gym.compiled.arrays import Floats, Indices, Ints, Mask
from kmax_gym.compiled.sorting import Sorter, keep_largest
from kmax_gym.compiled.struct import kernel
from kmax_gym.oracles.greedy import Greedy
from kmax_gym.oracles.linear import LinearBound
from kmax_gym.oracles.oracle import TOLERANCE, Oracle


class BranchAndBound(Oracle):
    """Starts from the greedy set, then proves it best or finds a better one.

    Two bounds prune. The linear one is `Arms.tangent` at the greedy set, and also orders the `queue` of
    arms. The other holds as the reward is submodular: r more arms add at most the r highest gains.
    A node is one gain computed. After `max_nodes` the search stops, and `slack` covers what is left.

    At each depth of the search, the places `next` to `end` of the queue are still to be tried; the bound
    for place j is `bounds[offset + j]`, and `scored` is the linear bound's value for the `path` so far.
    """

    arms: Arms
    greedy: Greedy
    linear: LinearBound
    sorter: Sorter
    max_nodes: int
    nodes: int
    best: float
    count: int
    score: Floats
    queue: Indices
    running: Floats
    path: Indices
    next: Ints
    end: Ints
    offset: Ints
    scored: Floats
    bounds: Floats
    heap: Floats

    def __init__(self, arms: Arms, k: int, max_nodes: int) -> None:
        n = arms.n
        super().__init__(n, k)
        self.arms, self.greedy, self.sorter, self.max_nodes = arms, Greedy(arms, k), Sorter(n), max_nodes
        self.greedy.priority = self.priority
        self.linear, self.running = LinearBound(n), np.zeros(n + 1)
        self.score = self.linear.score
        self.queue, self.path = np.zeros((2, n), np.uint32)
        self.next, self.end, self.offset = np.zeros((3, k), np.int64)
        self.scored, self.heap = np.zeros((2, k))
        self.bounds = np.zeros(min(n * k, max_nodes + n) if k < n else 1)

    @kernel
    def restart(self) -> None:
        self.sorter.prefer(self.priority)

    @kernel
    def solve(self, available: Mask, out: Indices) -> int:
        self.greedy.k, self.slack, self.nodes = self.k, 0.0, 0
        size, count = self.greedy.solve(available, out), self.list_available(available, self.queue)
        if count > size:
            best = self.arms.gather(out, size)
            self.linear.base = self.arms.tangent(out, size, available, self.score)
            self.improve(count, out, best)
        return size

    @kernel
    def improve(self, count: int, out: Indices, best: float) -> None:
        """Write the best set of the queue's first `count` arms to `out`, if it passes `best`. `linear` bounds those."""
        self.best, self.scored[0], self.slack, self.nodes = best, self.linear.base, 0.0, 0
        self.count = self.linear.narrow(self.queue[:count], self.k, best)
        if self.count:
            self.sorter.sort(self.queue, self.count, self.score)
            for place in range(self.count):
                self.running[place + 1] = self.running[place] + self.score[self.queue[place]]
            self._search(out)

    @kernel
    def _search(self, out: Indices) -> None:
        self.arms.clear()
        depth, pushed, first = 0, 0, 0
        while True:
            self.expand(depth, first, out)
            while depth >= 0 and not self._has_child(depth):
                depth -= 1
            if depth < 0 or self.nodes >= self.max_nodes:
                break
            first = self.next[depth] = self.next[depth] + 1
            arm = self.path[depth] = self.queue[first - 1]
            if pushed != depth:
                self.arms.gather(self.path, depth)
            self.arms.push(arm)
            depth = pushed = depth + 1
            self.scored[depth] = self.scored[depth - 1] + self.score[arm]
        for level in range(depth + 1):
            for place in range(self.next[level], self.end[level]):
                self.slack = max(self.slack, self.bounds[self.offset[level] + place] - self.best)

    @kernel
    def _has_child(self, depth: int) -> bool:
        while self.next[depth] < self.end[depth]:
            if self.bounds[self.offset[depth] + self.next[depth]] > self.best + TOLERANCE:
                return True
            self.next[depth] += 1
        return False

    @kernel
    def _is_forced(self, depth: int, first: int, end: int) -> bool:
        """Whether the linear bound rules out every set that skips the arm at `first`, so that no gain is needed."""
        last = first + self.k - depth
        return (
            last == end
            or self.scored[depth] + self.running[last + 1] - self.running[first + 1] <= self.best + TOLERANCE
        )

    @kernel
    def expand(self, depth: int, first: int, out: Indices) -> None:
        """Bound each way to extend the pushed path by an arm at or after place `first`."""
        more, running, heap = self.k - depth - 1, self.running, self.heap
        needed = self.best + TOLERANCE - self.scored[depth] - (running[first + more] - running[first])
        end = first + more
        while end < self.count and self.score[self.queue[end]] > needed:
            end += 1
        offset = (self.offset[depth - 1] + self.end[depth - 1] if depth else 0) - first
        self.offset[depth], self.next[depth], self.end[depth] = offset, first, end - more if more else first
        if more and end > first + more and self._is_forced(depth, first, end):
            self.end[depth], self.nodes = first + 1, self.nodes + 1
            self.bounds[offset + first] = self.scored[depth] + running[first + more + 1] - running[first]
            return
        self.nodes += end - first
        rest = 0.0
        for slot in range(more):
            heap[slot] = 0.0
        for place in range(end - 1, first - 1, -1):
            gain = self.arms.gain(self.queue[place])
            expected = self.arms.expected + gain
            if not more and expected > self.best + TOLERANCE:
                self.best, out[depth] = expected, self.queue[place]
                for slot in range(depth):
                    out[slot] = self.path[slot]
            if more and place < end - more:
                linear = self.scored[depth] + running[place + more + 1] - running[place]
                self.bounds[offset + place] = min(expected + rest, linear)
            if more and gain > heap[0]:
                rest += gain - heap[0]
                keep_largest(heap, more, gain)
