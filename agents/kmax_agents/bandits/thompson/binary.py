"""Binary arms under the max reward, where the feedback names the winner."""

from typing import Any

import numpy as np

from kmax_agents.bandits.thompson import version1
from kmax_agents.bandits.thompson.candidates import Candidates
from kmax_agents.bandits.thompson.caution import BinaryCaution
from kmax_agents.bandits.thompson.model import Model, fields_of
from kmax_agents.bandits.thompson.optimism import FIRST_VALUE, PRIOR_FAILURES, Optimism, raised_miss
from kmax_agents.bandits.thompson.reading import Reading
from kmax_agents.estimators.censored import CensoredCounts
from kmax_gym.arms.independent import binary_arms
from kmax_gym.compiled.arrays import Indices, Mask, unsigned
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.oracles.dp import DynamicProgramme
from kmax_gym.problem import Problem


class BinarySampling(Model):
    """Raises each arm's chance to pay by a random level, and plays the exact best set for those chances.

    `whole` is the oracle over all arms, and `part` the one over a round's candidates, of which `present` is the mask.
    """

    remembered = (
        *fields_of("caution", BinaryCaution.fields),
        *fields_of("counts", CensoredCounts.fields),
        *fields_of("optimism", Optimism.fields),
        *fields_of("candidates", Candidates.fields),
    )

    counts: CensoredCounts
    reading: Reading
    optimism: Optimism
    caution: BinaryCaution
    candidates: Candidates
    whole: DynamicProgramme
    part: DynamicProgramme
    present: Mask

    def __init__(self, problem: Problem) -> None:
        n, k = problem.n, problem.k
        self.counts, self.reading = CensoredCounts(n, True), Reading(problem)
        self.optimism, self.caution, self.candidates = Optimism(n, k), BinaryCaution(), Candidates(problem)
        self.present = np.zeros(len(self.candidates.arms) or 1, np.int8)
        self.whole, self.part = (DynamicProgramme(binary_arms(size), k) for size in (n, len(self.present)))
        super().__init__(problem, self.whole)

    @kernel
    def forget(self) -> None:
        self.caution._clear()
        self.counts.clear()
        self.optimism._clear()
        self.candidates.clear(self.priority)

    @kernel
    def choose(self, available: Mask, out: Indices) -> int:
        key, candidates, optimism = self.stream.bits(), self.candidates, self.optimism
        few = candidates.gather(key, available)
        oracle, usual_odds = self.part if few else self.whole, optimism._odds() * self.span
        picture, ceiling = oracle.arms, optimism._ceiling(self.t & -64)  # a new ceiling reorders the oracle's arms
        for slot in range(picture.n):
            arm, odds = unsigned(slot), usual_odds
            if few:
                arm, odds = candidates.arms[slot], self.span if candidates._visits(slot) else odds
                self.present[slot] = available[arm]
            if available[arm]:
                value, picture.below[slot] = self._sample(key, arm, odds, ceiling)
                picture._revalue(slot, value)
        size = oracle.solve(self.present if few else available, out)
        for place in range(size if few else 0):
            out[place] = candidates.arms[out[place]]
        return size

    @kernel
    def _sample(self, key: int, arm: int, odds: float, ceiling: float) -> tuple[float, float]:
        """Return the arm's value and its raised chance to pay nothing. An arm that has never won is worth `ceiling`."""
        counts, plays = self.counts, self.counts.plays[arm]
        level, caution = self.optimism._draw(key, arm, plays, self.t, odds)
        caution *= self.caution.weight
        if counts.size[arm]:
            value, wins, trials = counts.value[arm, 0], counts.wins[arm, 0], counts.trials[arm, 0]
        else:
            bottom = min(self.optimism.bottom, 0.999 * ceiling)
            hidden = (counts.cover[arm] - bottom * plays) / (ceiling - bottom)
            value, wins, trials = ceiling, 0.0, plays - hidden
            trials += caution * self.caution._trials(hidden, self.optimism.top)
            level *= FIRST_VALUE
        doubt = 1.0 / (max(trials, 1e-9) + PRIOR_FAILURES * caution)
        return value, raised_miss(min(wins * doubt, 1.0), level * doubt, caution)

    @kernel
    def learn(self, feedback: Feedback) -> None:
        for place in range(feedback.size):
            x, won, tried = self.reading._of(feedback, place)
            arm = feedback.arms[place]
            self.caution._note(self.counts.plays[arm], x, won, self.optimism.top)
            self.counts._observe(arm, x, won, tried)
            self.optimism._note(x)
        self.candidates.note(feedback)

    @kernel
    def expected(self, arms: Indices, size: int) -> float:
        counts, total = self.counts, 0.0
        for place in range(size):
            value = counts.value[arms[place], 0]
            wins = self._chance(arms[place])
            for other in range(size):
                theirs = counts.value[arms[other], 0]
                if theirs > value or (theirs == value and other < place):
                    wins *= 1.0 - self._chance(arms[other])
            total += wins * value
        return total

    @kernel
    def _chance(self, arm: int) -> float:
        return self.counts.wins[arm, 0] / max(self.counts.trials[arm, 0], 1e-9) if self.counts.size[arm] else 0.0

    @kernel
    def discount(self, arm: int, kept: float) -> None:
        counts = self.counts
        counts.plays[arm], counts.cover[arm] = kept * counts.plays[arm], kept * counts.cover[arm]
        counts.wins[arm, 0], counts.trials[arm, 0] = kept * counts.wins[arm, 0], kept * counts.trials[arm, 0]

    @kernel
    def contradicted(self, feedback: Feedback) -> int:
        return self.counts.second_value(feedback)

    def estimates(self) -> dict[str, Any]:
        return self.counts.table()

    def restore(self, fields: dict[str, np.ndarray]) -> None:
        super().restore(fields)
        self.counts.check()
        self.candidates.resume(self.counts.plays)

    def restore_version_1(self, fields: dict[str, np.ndarray]) -> None:
        counts = version1.read_counts(fields, self.n)
        for name in CensoredCounts.fields:
            getattr(self.counts, name)[...] = getattr(counts, name)
        self.optimism.bottom, self.optimism.top = 0.0, counts.value[counts.size > 0, 0].max(initial=0.0)
        self.caution.lowest = counts.value[counts.size > 0, 0].min(initial=self.optimism.top)
        self.candidates.adopt(counts.plays)
