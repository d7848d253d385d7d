"""The exact search for a replayed table."""

import numpy as np

from kmax_gym.arms.rows import ReplayArms
from kmax_gym.compiled.arrays import Indices, Mask
from kmax_gym.compiled.struct import kernel
from kmax_gym.oracles.descent import Descent
from kmax_gym.oracles.gain_search import GainSearch
from kmax_gym.oracles.greedy import Greedy
from kmax_gym.oracles.linear import LinearBound
from kmax_gym.oracles.oracle import TOLERANCE, Oracle, slack_between


class TableSearch(Oracle):
    """If a short search does not finish, spends nodes on a better set and a lower bound before it searches again.

    Only the first `count` arms of the `queue` can be in a set that passes `best`, and none passes `ceiling`.
    """

    arms: ReplayArms
    greedy: Greedy
    linear: LinearBound
    tree: GainSearch
    descent: Descent
    max_nodes: int
    nodes_left: int
    queue: Indices
    count: int
    best: float
    ceiling: float

    def __init__(self, arms: ReplayArms, k: int, max_nodes: int) -> None:
        super().__init__(arms.n, k)
        self.arms, self.greedy, self.linear, self.max_nodes = arms, Greedy(arms, k), LinearBound(arms.n), max_nodes
        self.tree, self.descent = GainSearch(arms, self.linear, k, max_nodes), Descent(arms, self.linear, k)
        self.greedy.priority, self.queue = self.priority, np.zeros(arms.n, np.uint32)

    @kernel
    def restart(self) -> None:
        self.tree.sorter.prefer(self.priority)

    @kernel
    def solve(self, available: Mask, out: Indices) -> int:
        size, count, self.slack = self.greedy.solve(available, out), self.list_available(available, self.queue), 0.0
        if count > size:
            best = self.arms.gather(out, size)
            self.linear.base = self.arms.tangent(out, size, available, self.linear.score)
            self.improve(count, out, best, self.max_nodes)
        return size

    @kernel
    def improve(self, count: int, out: Indices, best: float, nodes: int) -> None:
        """Replace the set in `out`, which expects `best`, with the best of the queue's arms. `linear` bounds those."""
        self.best, self.ceiling, self.nodes_left = best, 1.0, nodes
        self.count = self.linear.narrow(self.queue[:count], self.k, best)
        if not self.try_to_prove(out, nodes // 8):
            self._swap(out, self.nodes_left - nodes // 3)
            if self.descent.can_afford(self.queue[: self.count], self.nodes_left // 4):
                self.count = self.descent.descend(self.queue[: self.count], self.best, self.nodes_left // 2)
                self.nodes_left -= self.descent.nodes
            self.try_to_prove(out, self.nodes_left)

    @kernel
    def try_to_prove(self, out: Indices, nodes: int) -> bool:
        """Search the queue, unless so many nodes would not reach one set. Set `slack`, and tell if it is 0."""
        tree, queue = self.tree, self.queue[: self.count]
        bound = self.linear.base + self.linear.highest(queue, self.k)
        if self.count and (self.count - self.k) * self.k <= 2 * nodes:
            tree.search(queue, out, self.best, nodes)
            self.best, bound, self.nodes_left = tree.best, tree.best + tree.slack, self.nodes_left - tree.nodes
        self.ceiling = min(self.ceiling, bound)
        self.slack = slack_between(self.best, self.ceiling)
        return self.slack == 0.0

    @kernel
    def _swap(self, out: Indices, spare: int) -> None:
        """Try the top scorers in each place of the set in turn, until no swap gains or only `spare` nodes are left."""
        arms, k, unchanged = self.arms, self.k, 0
        if self.nodes_left - spare < k * k:
            return
        self.tree.sorter.sort(self.queue, min(self.count, 16 * self.k + 500), self.linear.score)
        offered = self.queue[: min(self.count, (self.nodes_left - spare) // k)]
        while unchanged < k and self.nodes_left > spare:
            for place in range(k - 1):
                out[place], out[place + 1] = out[place + 1], out[place]
            others, unchanged, self.nodes_left = arms.gather(out, k - 1), unchanged + 1, self.nodes_left - 2 * k
            for arm in offered:
                if others + arms.means[arm] > self.best + TOLERANCE:
                    expected, self.nodes_left = others + arms.gain(arm), self.nodes_left - 1
                    if expected > self.best + TOLERANCE:
                        self.best, out[k - 1], unchanged = expected, arm, 1
