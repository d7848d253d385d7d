"""Algorithm 3.1 of Wang, Chen and Vojnović (ICLR 2024): CUCB for binary arms with an unknown order of values."""

import math
from typing import Any

import numpy as np

from kmax_agents.core.policy import Policy
from kmax_agents.core.registry import BINARY, VALUE_INDEX, agent
from kmax_agents.estimators.confidence import radius, scale, wins_ties
from kmax_agents.estimators.oracles import agent_oracle
from kmax_gym import checks
from kmax_gym.arms.independent import IndependentArms, binary_arms
from kmax_gym.compiled.arrays import Flags, Floats, Indices, Mask
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.problem import Problem

SUPPORTS: dict[str, Any] = {"feedback": VALUE_INDEX, "uses": "value-index", "outcomes": BINARY}


@agent("cucb", "Algorithm 3.1: CUCB with biased arm replacement", **SUPPORTS)
class Cucb(Policy):
    """Until an arm has won, it is taken for an arm of value 1 that keeps failing.

    `trials` is T^z, `known` is T^v, `mean` is p-hat and `arms.value` is v-hat, which is also v-bar.
    `arms.below` is 1 - p-bar. `width` is 1 / sqrt(T^z); at T^z = 0 the mean of 1 already gives the bound 1.
    """

    remembered = ("trials", "wins", "known", "mean", "width", "arms.value")
    resizable = True

    exploration: float
    random_ties: bool
    arms: IndependentArms
    trials: Floats
    wins: Floats
    known: Flags
    mean: Floats
    width: Floats

    def __init__(
        self, problem: Problem, oracle: str = "auto", eps: float | None = None, exploration: float = 1.0
    ) -> None:
        self.exploration, self.random_ties = scale(exploration), problem.ties != "index"
        self.arms = binary_arms(problem.n)
        super().__init__(problem, agent_oracle(oracle, self.arms, problem.k, True, eps))
        self.trials, self.wins, self.mean, self.width = np.zeros((4, problem.n))
        self.known = np.zeros(problem.n, np.bool_)

    @kernel
    def forget(self) -> None:
        for arm in range(self.n):  # lines 1 and 2
            self.trials[arm] = self.wins[arm] = self.width[arm] = 0.0
            self.mean[arm] = self.arms.value[arm] = 1.0
            self.known[arm] = False

    @kernel
    def choose(self, available: Mask, out: Indices) -> int:
        rho, below = radius(self.exploration, self.t + 1), self.arms.below
        for arm in range(self.n):  # lines 4 and 5
            below[arm] = 1.0 - min(self.mean[arm] + rho * self.width[arm], 1.0)
        return self.oracle.solve(available, out)  # line 6

    @kernel
    def learn(self, feedback: Feedback) -> None:
        for place in range(feedback.size):
            arm = feedback.arms[place]
            if not self.known[arm] and arm == feedback.winner:  # lines 8 and 9
                self.trials[arm] = self.wins[arm] = 0.0
                self._reveal(arm, feedback.value)
            self._count(arm, self._was_tried(arm, feedback), arm == feedback.winner)  # lines 11 to 13

    @kernel
    def _was_tried(self, arm: int, feedback: Feedback) -> bool:
        """Whether the arm would have won had it paid. A placeholder wins any tie."""
        value, winner = self.arms.value[arm], feedback.winner
        if (value == feedback.value) & (arm != winner) & self.known[arm]:
            return wins_ties(arm, winner, self.random_ties, self.t, self.mean[arm])
        return (value >= feedback.value) | ~self.known[arm]

    @kernel
    def _reveal(self, arm: int, value: float) -> None:
        self.known[arm] = True
        self.arms._revalue(arm, value)

    @kernel
    def _count(self, arm: int, tried: bool, won: bool) -> None:
        trials = self.trials[arm] = self.trials[arm] + tried
        wins = self.wins[arm] = self.wins[arm] + won
        if trials > 0.0:
            share = 1.0 / trials
            self.mean[arm] = wins * share
            self.width[arm] = math.sqrt(share)

    @kernel
    def contradicted(self, feedback: Feedback) -> int:
        for place in range(feedback.size):
            arm, x = feedback.arms[place], feedback._revealed(place)
            if x > 0.0 and self.known[arm] and x != self.arms.value[arm]:
                return arm
        return -1

    def estimates(self) -> dict[str, Any]:
        counts = {"trials": self.trials.astype(int), "wins": self.wins.astype(int)}
        return super().estimates() | {"value": self.arms.value, "seen": self.known, "p": self.mean} | counts

    def restore(self, fields: dict[str, np.ndarray]) -> None:
        for name in ("mean", "width", "arms.value"):
            checks.unit(name, fields[name])
        for name in ("trials", "wins"):
            checks.counts(name, fields[name])
        super().restore(fields)
