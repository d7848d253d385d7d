"""The best available set under mask after mask, without weighing every arm each time."""

import math

import numpy as np

from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.struct import kernel, virtual
from kmax_gym.oracles.oracle import TOLERANCE, Oracle


class Shortlist(Oracle):
    """Searches only the arms that could be in a best set, by one linear bound that holds under every mask.

    That bound is `base` plus a `score` for each arm, and `priority` lists the arms by falling score. `start` finds
    a good set of the first `few` available arms. A later arm stays in the `queue` only if the bound lets it into a
    better set, and `finish` searches that queue. Each kind of arms has its own way to do both.
    """

    queue: Indices
    few: int
    base: float
    score: Floats

    def __init__(self, queue: Indices, k: int, few: int) -> None:
        super().__init__(len(queue), k)
        self.queue, self.few = queue, few

    def rank_by(self, base: float, score: Floats) -> None:
        """Take the bound that holds under every mask."""
        self.base, self.score, self.priority = base, score, np.argsort(-score, kind="stable").astype(np.uint32)

    @kernel
    def solve(self, available: Mask, out: Indices) -> int:
        queue, self.slack = self.queue, 0.0
        count = self.list_available(available, queue)
        if count <= self.k:
            return self.list_available(available, out)
        listed, last_in, ceiling = min(count, self.few), self.score[queue[self.k - 1]], self.base
        for arm in queue[: self.k]:
            ceiling += self.score[arm]
        best = self.start(available, listed, out)
        if ceiling > best + TOLERANCE:
            while listed < count and last_in - self.score[queue[listed]] < ceiling - best - TOLERANCE:
                listed += 1
            self.slack = self.finish(listed, out, best)
        return self.k

    @virtual
    def start(self, available: Mask, count: int, out: Indices) -> float:
        """Write to `out` a good set of the first `count` arms of the queue, and return its expected reward."""
        return math.nan

    @virtual
    def finish(self, count: int, out: Indices, best: float) -> float:
        """Replace that set, if the first `count` arms of the queue hold a better one, and return the slack."""
        return math.nan
