"""The max reward under full-bandit feedback, for arms with few values."""

import math
from typing import Any

import numpy as np

from kmax_agents.bandits.thompson import version1
from kmax_agents.bandits.thompson.curves import CurveSampling
from kmax_agents.bandits.thompson.grid import WINS
from kmax_agents.bandits.thompson.linear import LinearSampling
from kmax_agents.bandits.thompson.model import Model, fields_of, inside
from kmax_agents.bandits.thompson.owners import Owners
from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.problem import Problem

_NEW_CLAIM = 0.1  # the wins that an arm is imagined to have at a value that it has no share in yet
_MANY_WINS = 16.0  # an arm with this many wins must sit out long enough to have missed half the logarithm of them


class BlindSampling(Model):
    """Plays `curves` with inferred winners while values identify their arms, and otherwise plays `linear`.

    `curves` learns from every round, and `linear` from those that it plays. A value's wins are shared among its
    suspects by their likelihoods, and taken back from each suspect that is cleared. `wins` is each arm's total.
    """

    remembered = (
        "wins",
        *fields_of("owners", Owners.fields),
        *fields_of("curves", CurveSampling.remembered),
        *fields_of("linear", LinearSampling.remembered),
    )

    owners: Owners
    curves: CurveSampling
    linear: LinearSampling
    wins: Floats
    claim: Floats
    one_value: bool

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.owners, self.linear = Owners(problem.n, problem.k), LinearSampling(problem)
        self.curves = CurveSampling(problem)
        self.share_with(self.linear)
        self.curves.share_with(self.linear)
        self.wins, self.claim, self.one_value = np.zeros(problem.n), np.zeros(problem.k), problem.outcomes == "binary"

    @kernel
    def forget(self) -> None:
        self.owners.clear()
        self.curves.forget()
        self.linear.forget()
        for arm in range(self.n):
            self.wins[arm] = 0.0

    @kernel
    def choose(self, available: Mask, out: Indices) -> int:
        self.curves.t = self.linear.t = self.t
        self.curves.span = self.linear.span = self.span
        if not self.owners.identifies():
            return self.linear.choose(available, out)
        size = self.curves.choose(available, out)
        for place in range(size):
            if self._is_untested(out[place]):
                self.replace_arm(place, size, available, out)
                break
        return size

    @kernel
    def _is_untested(self, arm: int) -> bool:
        """Whether the arm has sat out too seldom to show that its values stop without it, and so are not shared."""
        plays, wins = self.curves.grid.plays[arm], self.wins[arm]
        return wins >= _MANY_WINS and (self.t - plays) * wins < 0.5 * plays * math.log(wins)

    @kernel
    def replace_arm(self, place: int, size: int, available: Mask, out: Indices) -> None:
        """Give the place to the most played of the other available arms, if there is one."""
        plays, most, best = self.curves.grid.plays, -1.0, out[place]
        for arm in self.priority:
            if available[arm] and plays[arm] > most:
                is_free = True
                for other in range(size):
                    is_free &= out[other] != arm
                most, best = (plays[arm], arm) if is_free else (most, best)
        out[place] = best

    @kernel
    def expected(self, arms: Indices, size: int) -> float:
        return self.curves.expected(arms, size) if self.owners.identifies() else self.linear.expected(arms, size)

    @kernel
    def learn(self, feedback: Feedback) -> None:
        if not self.owners.identifies():
            self.linear.learn(feedback)
        edge, share = self.curves.note(feedback)
        for place in range(feedback.size):
            self.curves.count(feedback.arms[place], edge, share, 1.0, 1.0, 0.0)
        if feedback.value <= 0.0:
            return
        owners, row, grid, total = self.owners, self.owners.note(feedback), self.curves.grid, 0.0
        is_tied = True  # if so, the suspects keep their wins, since nobody has a better claim to them
        for arm in owners.suspects[row, : owners.left[row]]:
            is_tied &= not self.curves.last_played[arm]
        for place in range(np.int64(owners.left[row]) - 1, -1, -1):
            arm = owners.suspects[row, place]
            self._credit(arm, edge, share, 0.0 if is_tied else -owners.credit[row, place])
            if not self.curves.last_played[arm]:
                owners._acquit(row, place)
        left = np.int64(owners.left[row])
        arms = owners.suspects[row, :left] if left else feedback.arms[: feedback.size]
        fewest = math.inf
        for arm in arms:
            fewest = min(fewest, grid.plays[arm])
        for place in range(len(arms)):
            arm = arms[place]
            if left:
                claim = ((1.0 + fewest) / (1.0 + grid.plays[arm])) ** owners.count[row]
                claim /= 1.0 + max(self.wins[arm], 0.0) * self.one_value
            else:
                claim = (max(grid.counts[arm, grid.column[edge] + WINS], 0.0) + _NEW_CLAIM) / (1.0 + grid.plays[arm])
            self.claim[place], total = claim, total + claim
        for place in range(len(arms)):
            owners.credit[row, place] = (owners.count[row] if left else 1.0) * self.claim[place] / total
            self._credit(arms[place], edge, share, owners.credit[row, place])

    @kernel
    def _credit(self, arm: int, edge: int, share: float, wins: float) -> None:
        self.curves.count(arm, edge, share, 0.0, 0.0, wins)
        self.wins[arm] += wins

    @kernel
    def is_rough(self) -> bool:
        return not self.owners.identifies()

    @kernel
    def discount(self, arm: int, kept: float) -> None:
        owners = self.owners
        self.curves.discount(arm, kept)
        self.wins[arm] *= kept
        for row in range(len(owners.value)):
            for place in range(owners.left[row] if owners.value[row] else 0):
                if owners.suspects[row, place] == arm:
                    owners.count[row] -= (1.0 - kept) * owners.credit[row, place]
                    owners.credit[row, place] *= kept
        self.linear.discount(arm, kept)

    def estimates(self) -> dict[str, Any]:
        return (self.curves if self.owners.identifies() else self.linear).estimates()

    def restore(self, fields: dict[str, np.ndarray]) -> None:
        super().restore(fields)
        self.owners.check()
        self.curves.restore(inside("curves", fields))

    def restore_version_1(self, fields: dict[str, np.ndarray]) -> None:
        counts = version1.read_counts(fields, self.n)
        self.curves.restore_version_1(fields)
        self.linear.restore(inside("linear", fields) | {"plays": counts.plays})
        version1.fill_owners(self.owners, counts, fields)
        self.wins[...] = self.curves.grid.counts[:, WINS::3].sum(axis=1)
