"""The best available set of a replayed table, under mask after mask."""

import numpy as np

from kmax_gym.arms.rows import ReplayArms
from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.struct import kernel
from kmax_gym.oracles.shortlist import Shortlist
from kmax_gym.oracles.table import TableSearch

_SMALL_SET = 3  # up to this size, the greedy set is built from nothing, so that ties go to the lowest index


class MaskedTableSearch(Shortlist):
    """One long descent on all arms gives the `fitted` floors, whose linear bound holds under every mask.

    `top` is the best set of all arms. A round keeps its available members, and fills the other slots greedily. It
    then searches with the tangent at that set, or with the fitted bound if that is lower.
    """

    arms: ReplayArms
    search: TableSearch
    top: Indices
    fitted: Floats
    listed: Mask

    def __init__(self, arms: ReplayArms, top: Indices, max_nodes: int, nodes_once: int) -> None:
        search, k, score = TableSearch(arms, len(top), max_nodes), len(top), np.zeros(arms.n)
        super().__init__(search.queue, k, 2 * k + 4)
        self.arms, self.search, self.listed = arms, search, np.zeros(arms.n, np.int8)
        self.top = top[: k if k > _SMALL_SET else 0].copy()
        best = arms.gather(top, k)
        search.linear.base = arms.tangent(top, k, np.ones(arms.n, np.int8), search.linear.score)
        search.descent.descend(np.argsort(-arms.means, kind="stable").astype(np.uint32), best, nodes_once)
        self.fitted = search.descent.floor.copy()
        arms.excesses(self.fitted, score)
        self.rank_by(self.fitted.mean(), score)

    @kernel
    def start(self, available: Mask, count: int, out: Indices) -> float:
        kept = 0
        for arm in self.queue[:count]:
            self.listed[arm] = 1
        for arm in self.top:
            out[kept], self.listed[arm] = arm, 0
            kept += available[arm]
        self.search.greedy.extend(self.listed, out, kept)
        for arm in self.queue[:count]:
            self.listed[arm] = 0
        return self.arms.gather(out, self.k)

    @kernel
    def finish(self, count: int, out: Indices, best: float) -> float:
        search, linear, descent, nodes = self.search, self.search.linear, self.search.descent, self.search.max_nodes
        linear.base = self.base
        for arm in self.queue[:count]:
            linear.score[arm] = self.score[arm]
        if descent.can_afford(self.queue[:count], nodes // 4):
            self.arms.find_seconds()
            count = descent.descend(self.queue[:count], best, 0)
            nodes -= descent.nodes
        if linear.base == self.base:  # the fitted bound is still the lowest, so a descent starts from its floors
            for row in range(len(self.fitted)):
                descent.floor[row] = self.fitted[row]
        search.improve(count, out, best, nodes)
        return search.slack
