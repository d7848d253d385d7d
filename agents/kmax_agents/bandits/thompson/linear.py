"""Full-bandit feedback, where a reward cannot be traced to one arm."""

import math
from typing import Any

import numpy as np

from kmax_agents.bandits.thompson.model import Model, fields_of
from kmax_agents.bandits.thompson.optimism import STARVED
from kmax_agents.bandits.thompson.regression import LinearPosterior
from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.oracles.top import Top
from kmax_gym.problem import Problem

# For the max reward: the prior spread of a set's summed effects in units of the noise, and how much draws are cooled.
_EFFECT_SPREAD = 0.12
_TEMPERATURE = 0.62
_OUTCOME_SPREAD = 0.3  # a guess at the standard deviation of a number in [0, 1]


class LinearSampling(Model):
    """Gaussian Thompson sampling on additive arm effects: exact for the sum reward, a local fit for the max.

    An arm that is starved of `plays` also gets a confidence bonus, so that neither the prior nor cooling keeps it out.
    """

    remembered = ("plays", *fields_of("posterior", LinearPosterior.fields))

    posterior: LinearPosterior
    top: Top
    costs: Floats
    plays: Floats
    temperature: float

    def __init__(self, problem: Problem) -> None:
        n, k, is_sum = problem.n, problem.k, problem.reward == "sum"
        self.top, self.costs = Top(n, k, problem.at_most and is_sum), problem.cost_array()
        super().__init__(problem, self.top)
        if is_sum:
            self.posterior = LinearPosterior(n, 0.5, 1 / math.sqrt(k), 0.0, _OUTCOME_SPREAD * math.sqrt(k))
        else:
            self.posterior = LinearPosterior(n, 0.0, _EFFECT_SPREAD / math.sqrt(k), 10.0, _OUTCOME_SPREAD)
        self.plays = np.zeros(n)
        self.temperature = 1.0 if is_sum else _TEMPERATURE

    @kernel
    def forget(self) -> None:
        self.posterior.clear(self.priority)
        for arm in range(self.n):
            self.plays[arm] = 0.0

    @kernel
    def choose(self, available: Mask, out: Indices) -> int:
        self.posterior.sample(self.stream.bits(), self.temperature, self.priority, self.top.score)
        noise, starved_below = self.posterior.squares / self.posterior.rounds, self.t * self.k / (self.n * STARVED)
        for arm in range(self.n):
            self.top.score[arm] -= self.costs[arm]
            if self.plays[arm] + 1.0 < starved_below:
                plays = self.plays[arm] + 1.0
                self.top.score[arm] += math.sqrt(2.0 * noise * math.log(starved_below / plays) / plays)
        return self.oracle.solve(available, out)

    @kernel
    def learn(self, feedback: Feedback) -> None:
        gross = feedback.value
        for place in range(feedback.size):
            gross += self.costs[feedback.arms[place]]
            self.plays[feedback.arms[place]] += 1.0
        self.posterior.add(feedback.arms, feedback.size, gross)

    @kernel
    def expected(self, arms: Indices, size: int) -> float:
        total = 0.0
        for place in range(size):
            total += self.posterior.mean[1 + self.posterior.rank[arms[place]]] - self.costs[arms[place]]
        return total

    @kernel
    def is_rough(self) -> bool:
        return True

    @kernel
    def discount(self, arm: int, kept: float) -> None:
        self.plays[arm] *= kept
        self.posterior.widen(arm, 1.0 / kept)

    def restore_version_1(self, fields: dict[str, np.ndarray]) -> None:
        """Version 1 kept no count of plays, so each arm gets an even share."""
        self.restore(fields | {"plays": np.full(self.n, self.t * self.k / self.n)})

    def estimates(self) -> dict[str, Any]:
        posterior, weights = self.posterior, 1 + self.posterior.rank
        spread = np.linalg.norm(posterior.root[weights], axis=1) * math.sqrt(posterior.squares / posterior.rounds)
        return super().estimates() | {"effect": posterior.mean[weights], "spread": spread}
