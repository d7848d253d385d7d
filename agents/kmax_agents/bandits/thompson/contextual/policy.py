"""Plays by the context once that has proved to tell something, and until then as `thompson` does without it."""

import math
from typing import Any

import numpy as np

from kmax_agents.bandits.thompson.contextual.evidence import Evidence
from kmax_agents.bandits.thompson.contextual.forecast import Forecast
from kmax_agents.bandits.thompson.contextual.gains import Gains
from kmax_agents.bandits.thompson.contextual.shares import share_maximum, share_sum
from kmax_agents.bandits.thompson.model import fields_of, inside
from kmax_agents.bandits.thompson.regression import near_normal
from kmax_agents.core.policy import Policy
from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.oracles.top import Top
from kmax_gym.problem import Problem

_SAMPLED = 0.05  # the spread of a sampled mean, in units of its own
_OPTIMISM_ALONE = 0.8  # in the same units, where no arm can cover for another
_LOSS = 0.7  # what a loser's outcome is docked, in standard deviations of an outcome
_YOUTH = 100.0  # rounds for each arm, after which exploring and docking fade as 1 / sqrt(t)


class ContextSampling(Policy):
    """`plain` is the policy that ignores the context. Both learn from every round, whichever chose it."""

    reads_context = resizable = True

    plain: Policy
    forecast: Forecast
    gains: Gains
    evidence: Evidence
    top: Top
    sums: bool
    costs: Floats
    outcomes: Floats

    def __init__(self, problem: Problem, plain: Policy) -> None:
        super().__init__(problem, plain.oracle)
        n, k = problem.n, problem.k
        self.plain, self.stream, self.sums = plain, plain.stream, problem.reward_kind == "sum"
        self.forecast, self.gains, self.evidence = Forecast(n, k, problem.context_size), Gains(n, k), Evidence(n)
        self.top, self.costs = Top(n, k, problem.at_most and self.sums), problem.cost_array()
        self.outcomes = np.zeros(k)
        self.top.priority = self.gains.shortlist.priority = self.priority
        vars(self)["remembered"] = (
            *fields_of("plain", ("t", *plain.remembered)),
            *fields_of("forecast", Forecast.fields),
            *fields_of("gains", Gains.fields),
            *fields_of("evidence", Evidence.fields),
        )

    @kernel
    def forget(self) -> None:
        self.plain.t = 0
        self.plain.forget()
        self.forecast.clear()
        self.gains.clear()
        self.evidence.clear()

    @kernel
    def choose(self, available: Mask, out: Indices) -> int:
        if not self.evidence.suffices(self.t):
            return self.plain.choose(available, out)
        forecast, sampled, key, alone = self.forecast, self.top.score, self.stream.bits(), self.sums or self.k == 1
        forecast.look(self.context)
        for arm in range(self.n):
            draw = _OPTIMISM_ALONE * alone + _SAMPLED * near_normal(key, arm)
            sampled[arm] = forecast.mean[arm] + draw * math.sqrt(forecast.doubt[arm]) - self.costs[arm]
        if alone:
            return self.top.solve(available, out)
        return self.gains.pick(forecast, sampled, self._youth(), available, out, self.k)

    @kernel
    def _youth(self) -> float:
        return 1.0 / math.sqrt(1.0 + self.t / (_YOUTH * self.n))

    @kernel
    def learn(self, feedback: Feedback) -> None:
        self.plain.t += 1
        self.plain.learn(feedback)
        self.forecast.look(self.context)
        self._read(feedback)
        self.evidence.add(self.forecast, feedback, self.t)
        self.gains.add(self.forecast, feedback.arms, self.outcomes, feedback.size, self.t)
        self.forecast.add(feedback.arms, self.outcomes, feedback.size)

    @kernel
    def _read(self, feedback: Feedback) -> None:
        """Fill `outcomes`. Losers are docked, since who won says much about arms even where all paid nearly alike."""
        outcomes, loss = self.outcomes, _LOSS * self._youth() * math.sqrt(self.forecast.levels.noise)
        if feedback.shows_outcomes:
            for place in range(feedback.size):
                outcomes[place] = feedback.outcomes[place]
        elif self.sums:
            share_sum(feedback, self.forecast, self.costs, outcomes)
        else:
            share_maximum(feedback, self.forecast, outcomes)
            loss /= 2  # a guessed outcome is low already
        for place in range(feedback.size * (feedback.shows_winner and not self.sums)):
            if outcomes[place] < feedback.value:
                outcomes[place] = max(outcomes[place] - loss, 0.0)

    @kernel
    def contradicted(self, feedback: Feedback) -> int:
        return self.plain.contradicted(feedback)

    def unscaled(self, scaled: np.ndarray) -> np.ndarray:
        return self.forecast.ridges.ranks.unscaled(scaled)

    def estimates(self) -> dict[str, Any]:
        return self.plain.estimates()

    def restore(self, fields: dict[str, np.ndarray]) -> None:
        super().restore(fields)
        self.plain.restore(inside("plain", fields))
        self.forecast.check()
