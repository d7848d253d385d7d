"""The exact search for many independent arms whose values stay as they are."""

import numpy as np

from kmax_gym.arms.independent import IndependentArms
from kmax_gym.compiled.arrays import Indices, Mask
from kmax_gym.compiled.struct import kernel
from kmax_gym.oracles.exact import BranchAndBound
from kmax_gym.oracles.greedy import Greedy
from kmax_gym.oracles.oracle import TOLERANCE, slack_between
from kmax_gym.oracles.relaxation import Relaxation
from kmax_gym.oracles.shortlist import Shortlist
from kmax_gym.oracles.trading import Trading

_REFITS = 3


class RelaxedSearch(Shortlist):
    """The relaxation's tangent settles nearly every arm, in or out, and the search has only to settle the rest.

    It does so on `rest`, where each value x has become E[(x - M)+], for the maximum M of the arms that are in.
    What a set can expect there is what it adds to those arms. The first `pooled` arms of the queue are the pool.
    """

    relaxation: Relaxation
    trading: Trading
    rest: IndependentArms
    search: BranchAndBound
    max_nodes: int
    unsettled: Mask
    pooled: int
    changing: bool
    chosen: Indices

    def __init__(self, arms: IndependentArms, k: int, max_nodes: int, rate: float = 1.0) -> None:
        """The bound for every mask is the tangent at the greedy set of a sample of the arms, drawn at this `rate`."""
        self.relaxation, self.chosen = Relaxation(arms), np.zeros(arms.n, np.uint32)
        self.trading = Trading(self.relaxation)
        self.rest = IndependentArms(arms.start, arms.stop, np.zeros(len(arms.value)), arms.below)
        self.search, self.max_nodes = BranchAndBound(self.rest, k, max_nodes), max_nodes
        self.unsettled, self.changing = np.zeros(arms.n, np.int8), arms.changing
        super().__init__(self.search.queue, k, 3 * k // 2 + 6)
        sample, score = (np.random.default_rng(0).random(arms.n) < rate).astype(np.int8), np.zeros(arms.n)
        size = Greedy(arms, k).solve(sample, self.chosen)
        arms.gather(self.chosen, size)
        base = arms.tangent(self.chosen, size, np.ones(arms.n, np.int8), score)
        self.rank_by(np.inf if arms.changing else base, score)  # once chances change, it is only a first guess

    @kernel
    def start(self, available: Mask, count: int, out: Indices) -> float:
        if self.changing:
            self.relaxation.refresh()
        for place in range(count):
            self.relaxation.share[self.queue[place]] = 1.0 if place < self.k else 0.0
        return self.fit(count, out, -1.0)

    @kernel
    def fit(self, count: int, out: Indices, best: float) -> float:
        """Fit a new pool's shares. Its k largest become the set if they pass `best`. Return the new best."""
        relaxation, pool, self.pooled = self.relaxation, self.queue[:count], count
        relaxation.lay_out(pool)
        self.trading.fit(pool, self.k)
        self.search.sorter.sort(pool, count, relaxation.share)
        relaxation.hold(pool[: self.k], True)
        for place in range(self.k):
            self.chosen[place] = pool[place]
        return self._keep(relaxation.expected, out, best)

    @kernel
    def finish(self, count: int, out: Indices, best: float) -> float:
        for _ in range(_REFITS):
            if self.score_all(count):
                break
            self._renew_pool(count)
            best = self.fit(self.pooled, out, best)
        else:
            self.score_all(count)
        count = self.search.linear.narrow(self.queue[:count], self.k, best)
        return self._search_the_rest(count, out, best) if count else 0.0

    @kernel
    def _renew_pool(self, count: int) -> None:
        """Give the places of the arms that have no share to the highest scorers."""
        share, linear, queue, filled = self.relaxation.share, self.search.linear, self.queue, 0
        while filled < self.pooled - 1 and share[queue[filled]] > 0.0:
            filled += 1
        linear.highest(queue[filled:count], self.pooled - filled)
        for place in range(filled, count):
            if linear.score[queue[place]] >= linear.last_in and filled < self.pooled:
                queue[filled], queue[place] = queue[place], queue[filled]
                share[queue[filled]] = 0.0
                filled += 1

    @kernel
    def score_all(self, count: int) -> bool:
        """Make the linear bound the tangent at the pool's shares. Tell if the k highest scores are the pool's."""
        relaxation, linear, queue = self.relaxation, self.search.linear, self.queue
        linear.base, highest = relaxation.hold(queue[: self.pooled], False), 0.0
        if count > self.pooled:
            relaxation.interpolate()
        for arm in queue[:count]:
            linear.score[arm] = relaxation._score(arm)
        for arm in queue[self.pooled : count]:
            highest = max(highest, linear.score[arm])
        linear.highest(queue[: self.pooled], self.k)
        return highest <= linear.last_in

    @kernel
    def _search_the_rest(self, count: int, out: Indices, best: float) -> float:
        """Take the arms that the linear bound requires, search the others, and return the slack."""
        relaxation, search, linear, queue = self.relaxation, self.search, self.search.linear, self.queue
        margin, settled, left = linear.base + linear.highest(queue[:count], self.k) - best - TOLERANCE, 0, 0
        for arm in queue[:count]:
            if linear._requires(arm, margin) and settled < self.k - 1:
                self.chosen[settled], settled = arm, settled + 1
                linear.base += linear.score[arm]
            else:
                queue[left], left = arm, left + 1
        relaxation.lay_out(self.chosen[:settled])
        relaxation.hold(self.chosen[:settled], True)
        relaxation.interpolate()
        for arm in queue[:left]:
            for atom in range(self.rest.start[arm], self.rest.stop[arm]):
                self.rest.value[atom] = relaxation._excess(atom)
        search.k, linear.base = self.k - settled, linear.base - relaxation.expected
        return self._search(left, out, best - relaxation.expected)

    @kernel
    def _search(self, count: int, out: Indices, best: float) -> float:
        """Search with the relaxation's bound, and failing that with the search's own, which suits sure arms."""
        search, picked = self.search, self.chosen[self.k - self.search.k :]
        search.max_nodes = 3 * self.max_nodes // (search.k + 8)  # it pushes up to k arms between gains
        for arm in self.queue[:count]:
            self.unsettled[arm] = 1
        search.improve(count, picked, best)
        best, ceiling = self._keep(search.best, out, best), search.best + search.slack
        if search.slack > TOLERANCE:
            search.max_nodes *= 3
            expected = self.rest.gather(picked, search.solve(self.unsettled, picked))
            best, ceiling = self._keep(expected, out, best), min(ceiling, expected + search.slack)
        for arm in range(len(self.unsettled)):
            self.unsettled[arm] = 0
        return slack_between(best, ceiling)

    @kernel
    def _keep(self, expected: float, out: Indices, best: float) -> float:
        """Make `chosen` the set if it passes `best`, and return the higher of the two expected rewards."""
        if expected > best:
            for place in range(self.k):
                out[place] = self.chosen[place]
        return max(best, expected)
