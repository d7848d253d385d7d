"""Cascades: binary arms in a list, where every arm up to the winner is seen."""

from typing import Any

import numpy as np

from kmax_agents.bandits.thompson.candidates import Candidates
from kmax_agents.bandits.thompson.model import Model, fields_of
from kmax_agents.bandits.thompson.optimism import PRIOR_FAILURES, Optimism, raised_miss
from kmax_gym import checks
from kmax_gym.arms.independent import binary_arms
from kmax_gym.compiled.arrays import Floats, Indices, Mask, unsigned
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.oracles.dp import DynamicProgramme
from kmax_gym.problem import Problem

_CAUTIOUS_LEVEL = 0.84  # the share of its level that a cautious arm gets


class CascadeSampling(Model):
    """Raises each arm's chance to pay by a random level, and picks the best set for those chances.

    `value` is 1 until the arm has won, so such an arm is listed first, and nothing hides it. `whole` is the oracle
    over all arms, and `part` the one over a round's candidates, of which `present` is the mask.
    """

    remembered = (
        *("wins", "trials", "value"),
        *fields_of("optimism", Optimism.fields),
        *fields_of("candidates", Candidates.fields),
    )

    wins: Floats
    trials: Floats
    value: Floats
    optimism: Optimism
    candidates: Candidates
    whole: DynamicProgramme
    part: DynamicProgramme
    present: Mask

    def __init__(self, problem: Problem) -> None:
        n, k = problem.n, problem.k
        self.optimism, self.candidates = Optimism(n, k), Candidates(problem)
        self.present = np.zeros(len(self.candidates.arms) or 1, np.int8)
        self.whole, self.part = (DynamicProgramme(binary_arms(size), k) for size in (n, len(self.present)))
        super().__init__(problem, self.whole)
        self.wins, self.trials, self.value = np.zeros((3, n))

    @kernel
    def forget(self) -> None:
        self.optimism._clear()
        self.candidates.clear(self.priority)
        for arm in range(self.n):
            self.wins[arm], self.trials[arm], self.value[arm] = 0.0, 0.0, 1.0

    @kernel
    def discount(self, arm: int, kept: float) -> None:
        self.wins[arm] *= kept
        self.trials[arm] *= kept

    @kernel
    def choose(self, available: Mask, out: Indices) -> int:
        key, candidates, optimism = self.stream.bits(), self.candidates, self.optimism
        few = candidates.gather(key, available)
        oracle, usual_odds = self.part if few else self.whole, optimism._odds() * self.span
        picture, ceiling = oracle.arms, optimism._ceiling(self.t & -64)
        for slot in range(picture.n):
            arm, odds = unsigned(slot), usual_odds
            if few:
                arm, odds = candidates.arms[slot], self.span if candidates._visits(slot) else odds
                self.present[slot] = available[arm]
            if available[arm]:
                level, caution = optimism._draw(key, arm, self.trials[arm], self.t, odds)
                level *= 1.0 - (1.0 - _CAUTIOUS_LEVEL) * caution
                doubt = 1.0 / (self.trials[arm] + PRIOR_FAILURES * caution)
                picture.below[slot] = raised_miss(self.wins[arm] * doubt, level * doubt, caution)
                picture._revalue(slot, self.value[arm] if self.wins[arm] else ceiling)
        size = oracle.solve(self.present if few else available, out)
        for place in range(size if few else 0):
            out[place] = candidates.arms[out[place]]
        return size

    @kernel
    def learn(self, feedback: Feedback) -> None:
        self.optimism._note(feedback.value)
        self.candidates.note(feedback)
        for arm in feedback.arms[: feedback.size]:
            self.trials[arm] += 1.0
            if arm == feedback.winner:
                self.wins[arm] += 1.0
                self.value[arm] = feedback.value
                return

    @kernel
    def expected(self, arms: Indices, size: int) -> float:
        total = 0.0
        for place in range(size):
            value, first = self.value[arms[place]], self._chance(arms[place])
            for other in range(size):
                theirs = self.value[arms[other]]
                if theirs > value or (theirs == value and other < place):
                    first *= 1.0 - self._chance(arms[other])
            total += first * value
        return total

    @kernel
    def _chance(self, arm: int) -> float:
        return self.wins[arm] / self.trials[arm] if self.wins[arm] else 0.0

    @kernel
    def contradicted(self, feedback: Feedback) -> int:
        winner = feedback.winner
        return winner if winner >= 0 and self.wins[winner] and self.value[winner] != feedback.value else -1

    def estimates(self) -> dict[str, Any]:
        p = np.where(self.trials > 0, self.wins / np.maximum(self.trials, 1e-9), np.nan)
        value = np.where(self.wins > 0, self.value, np.nan)
        return super().estimates() | {"value": value, "p": p, "wins": self.wins, "trials": self.trials}

    def restore(self, fields: dict[str, np.ndarray]) -> None:
        super().restore(fields)
        checks.unit("the values", self.value)
        checks.counts("wins", self.wins)
        checks.counts("failures", self.trials - self.wins)
        self.candidates.resume(self.trials)
