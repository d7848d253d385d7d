"""The max reward under full-bandit feedback, for arms with few values."""

from typing import Any

import numpy as np

from kmax_agents.bandits.thompson.curves import CurveSampling
from kmax_agents.bandits.thompson.linear import LinearSampling
from kmax_agents.bandits.thompson.owners import Owners
from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.problem import Problem

_NEW_CLAIM = 0.1  # the wins that an arm is imagined to have at a value that it has no share in yet


class BlindSampling(CurveSampling):
    """Infers the winner from the value while values identify their arms, and otherwise plays `linear`.

    Both models learn from every round. A win is shared among the value's suspects by their hazards there,
    and once one suspect is left, it gets all the value's wins.
    """

    remembered = (
        *CurveSampling.remembered,
        *(f"owners.{name}" for name in Owners.fields),
        *(f"linear.{name}" for name in LinearSampling.remembered),
    )

    owners: Owners
    linear: LinearSampling
    claim: Floats
    one_value: bool

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.owners, self.linear, self.claim = Owners(problem.n), LinearSampling(problem), np.zeros(problem.k)
        self.linear.stream = self.stream
        self.linear.priority = self.linear.top.priority = self.priority
        self.one_value = problem.outcomes == "binary"

    @kernel
    def forget(self) -> None:
        self.counts.clear()
        self.refresh_all()
        self.owners.clear(self.priority)
        self.linear.forget()

    @kernel
    def choose(self, available: Mask, out: Indices) -> int:
        return self.sample(available, out) if self.owners.identifies() else self.linear.choose(available, out)

    @kernel
    def learn(self, feedback: Feedback) -> None:
        self.linear.learn(feedback)
        x, counts, total = feedback.value, self.counts, 0.0
        home = self.owners.note(feedback) if x > 0.0 else 0
        for place in range(feedback.size):
            self.claim[place] = self._claim(feedback.arms[place], x)
            total += self.claim[place]
        for place in range(feedback.size):
            arm = feedback.arms[place]
            won = self.claim[place] / total if total > 0.0 else 0.0
            counts._observe(arm, x, won, True)
            if won == 1.0 and self.owners.suspects[home] == self.owners.bit[arm]:
                atom = counts._find(arm, x)
                if atom >= 0:
                    counts.wins[arm, atom] = min(self.owners.count[home], counts.trials[arm, atom])
            self.refresh(arm)

    @kernel
    def _claim(self, arm: int, x: float) -> float:
        """Drop the arm's shares in values that proved to be others', and return its chance to have paid `x`."""
        counts, other_wins = self.counts, 0.0
        for atom in range(np.int64(counts.size[arm]) - 1, -1, -1):
            if self.owners.cleared(arm, counts.value[arm, atom]):
                counts._remove(arm, atom)
            else:
                other_wins += counts.wins[arm, atom]
        if x <= 0.0 or self.owners.cleared(arm, x):
            return 0.0
        atom = counts._find(arm, x)
        if atom >= 0:
            return counts.wins[arm, atom] / counts.trials[arm, atom]
        return _NEW_CLAIM / (1.0 + counts.plays[arm]) / (1.0 + other_wins * self.one_value)

    def estimates(self) -> dict[str, Any]:
        return super().estimates() if self.owners.identifies() else self.linear.estimates()
