"""Arms with many values under the max reward, where the feedback names the winner."""

from typing import Any

import numpy as np

from kmax_agents.bandits.thompson import version1
from kmax_agents.bandits.thompson.candidates import Candidates
from kmax_agents.bandits.thompson.caution import PrizeCaution
from kmax_agents.bandits.thompson.grid import EDGES, GridCounts
from kmax_agents.bandits.thompson.model import Model, fields_of
from kmax_agents.bandits.thompson.optimism import FIRST_VALUE, PRIOR_FAILURES, Optimism, raised_miss
from kmax_agents.bandits.thompson.reading import Reading
from kmax_agents.bandits.thompson.swaps import SwapSearch
from kmax_gym.compiled.arrays import FloatRows, Floats, Indices, Ints, Mask
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.problem import Problem

# The level's weights while an arm is cautious: on a curve whose points all rise together, and above its highest value.
_SEEN_VALUES = 0.75
_FURTHER_VALUE = 0.23  # a binary arm has a further value if the one that it was credited with is not its own


class CurveSampling(Model):
    """Raises each arm's whole survival curve by one random level, and plays a best set for those curves.

    `survival` and `trials` hold an arm's estimated curve as of the grid's version `estimated[arm]`. `last_played` marks
    the latest set, from which the search starts. `listed` holds the arm of each of the search's rows.
    """

    remembered = (
        "last_played",
        *fields_of("grid", GridCounts.fields),
        *fields_of("optimism", Optimism.fields),
        *fields_of("caution", PrizeCaution.fields),
        *fields_of("candidates", Candidates.fields),
    )

    grid: GridCounts
    reading: Reading
    optimism: Optimism
    caution: PrizeCaution
    candidates: Candidates
    search: SwapSearch
    survival: FloatRows
    trials: FloatRows
    estimated: Ints
    last_played: Mask
    listed: Indices
    joint: Floats
    one_value: bool

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        n, k = problem.n, problem.k
        self.grid, self.reading, self.optimism = GridCounts(n), Reading(problem), Optimism(n, k)
        self.candidates, self.search = Candidates(problem), SwapSearch(n, k, EDGES)
        self.caution, self.one_value = PrizeCaution(), problem.outcomes == "binary"
        self.survival, self.trials = np.zeros((2, n, EDGES + 1))
        self.estimated, self.last_played = np.zeros(n, np.int64), np.zeros(n, np.int8)
        self.listed, self.joint = np.zeros(n, np.uint32), np.zeros(EDGES)

    @kernel
    def forget(self) -> None:
        self.grid.clear()
        self.optimism._clear()
        self.caution._clear()
        self.candidates.clear(self.priority)
        for arm in range(self.n):
            self.last_played[arm] = 0

    @kernel
    def choose(self, available: Mask, out: Indices) -> int:
        key, candidates, search, grid = self.stream.bits(), self.candidates, self.search, self.grid
        few = candidates.gather(key, available)
        arms, rows, members = candidates.arms if few else self.priority, 0, 0
        usual_odds = self.optimism._odds() * self.span
        doubt = 1.0 if self.one_value else self.caution._weight(self.optimism)
        for place in range(len(arms)):
            arm = self.listed[rows] = arms[place]
            if available[arm]:
                self._raise(key, arm, self.span if few and candidates._visits(place) else usual_odds, doubt, rows)
                search.taken[rows] = self.last_played[arm] and members < self.k
                if search.taken[rows]:
                    search.members[members] = rows
                    members += 1
                rows += 1
        if rows <= self.k:
            return self.oracle.list_available(available, out)
        for slot in range(members, self.k):
            search.members[slot] = -1
        for cell in range(grid.size - 1):
            search.width[cell] = grid.edges[cell + 1] - max(grid.edges[cell], self.optimism.bottom)
        search.width[grid.size - 1] = self.optimism._ceiling(self.t) - grid.edges[grid.size - 1]
        search.improve(rows, grid.size, (key & 0xFFFFFFFF) % self.k)
        for slot in range(self.k):
            out[slot] = self.listed[search.members[slot]]
        return self.k

    @kernel
    def _raise(self, key: int, arm: int, odds: float, doubt: float, row: int) -> None:
        """Write the arm's sample into a row of the search. `doubt` scales its caution toward higher values."""
        plays, cells = self.grid.plays[arm], self.grid.size
        level, caution = self.optimism._draw(key, arm, plays, self.t, odds)
        survival, trials, below = self.survival[arm, 1:], self.trials[arm, 1:], self.search.below[row]
        failures = PRIOR_FAILURES * caution
        if not plays:
            miss = raised_miss(0.0, level * FIRST_VALUE / failures, caution)
            for cell in range(cells):
                below[cell] = miss
            return
        self.refresh(arm)
        shrink = plays / (plays + failures)
        seen = level * (1.0 - (1.0 - _SEEN_VALUES) * caution * doubt)
        unseen = level * (1.0 - (1.0 - _FURTHER_VALUE) * caution * doubt if survival[0] > 0.0 else FIRST_VALUE)
        for cell in range(cells):
            p = survival[cell] * shrink
            below[cell] = raised_miss(p, (seen if p > 0.0 else unseen) / (trials[cell] + failures), caution)

    @kernel
    def refresh(self, arm: int) -> None:
        if self.estimated[arm] != self.grid.version:
            self.grid.estimate(arm, self.survival[arm], self.trials[arm])
            self.estimated[arm] = self.grid.version

    @kernel
    def learn(self, feedback: Feedback) -> None:
        edge, share = self.note(feedback)
        for place in range(feedback.size):
            x, won, tried = self.reading._of(feedback, place)
            if self.reading.own_outcomes:
                self.optimism._note(x)
                edge, share = self.grid.admit(x)
            self.count(feedback.arms[place], edge, share, 1.0, tried if share == 1.0 or won else 0.5, won)

    @kernel
    def note(self, feedback: Feedback) -> tuple[int, float]:
        """Take in which arms were played and the reward, and return its place on the grid."""
        for arm in self.candidates.regulars:
            self.last_played[arm] = 0
        for arm in range(0 if self.candidates.few else self.n):
            self.last_played[arm] = 0
        for place in range(feedback.size):
            self.last_played[feedback.arms[place]] = 1
        self.candidates.note(feedback)
        self.optimism._note(feedback.value)
        self.caution._note(feedback.value)
        return self.grid.admit(feedback.value)

    @kernel
    def count(self, arm: int, edge: int, share: float, ends: float, tried: float, wins: float) -> None:
        self.grid.add(arm, edge, share, ends, tried, wins)
        self.estimated[arm] = -1

    @kernel
    def expected(self, arms: Indices, size: int) -> float:
        edges, below, total = self.grid.edges, self.joint, 0.0
        for edge in range(self.grid.size):
            below[edge] = 1.0
        for place in range(size):
            self.refresh(arms[place])
            for edge in range(self.grid.size):
                below[edge] *= 1.0 - self.survival[arms[place], edge]
        for edge in range(1, self.grid.size):
            total += (edges[edge] - max(edges[edge - 1], self.optimism.bottom)) * (1.0 - below[edge])
        return total

    @kernel
    def discount(self, arm: int, kept: float) -> None:
        self.grid.discount(arm, kept)
        self.estimated[arm] = -1

    def estimates(self) -> dict[str, Any]:
        return self.grid.table()

    def restore(self, fields: dict[str, np.ndarray]) -> None:
        super().restore(fields)
        self.grid.check()
        self.candidates.resume(self.grid.plays)

    def restore_version_1(self, fields: dict[str, np.ndarray]) -> None:
        version1.fill_grid(self.grid, version1.read_counts(fields, self.n))
        self.optimism.bottom, self.optimism.top = 0.0, self.grid.edges[self.grid.size - 1]
        self.candidates.adopt(self.grid.plays)
