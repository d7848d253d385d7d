"""The sum reward, where every played arm's outcome is seen."""

from typing import Any

import numpy as np

from kmax_agents.bandits.thompson.candidates import Candidates
from kmax_agents.bandits.thompson.model import Model, fields_of
from kmax_agents.bandits.thompson.optimism import Optimism
from kmax_agents.estimators.divergence import near_kl_upper
from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.oracles.top import Top
from kmax_gym.problem import Problem


class MeanSampling(Model):
    """Raises each arm's mean by a random level, as for a coin with that mean and the arm's own variance.

    `doubt` is 1 over the number of coin flips that the plays are worth. A little imagined variance keeps a few equal
    outcomes from passing for no variance at all. `top` is the oracle over all arms, and `part` the one over a round's
    candidates.
    """

    remembered = ("plays", "mean", "squares", "doubt", *fields_of("candidates", Candidates.fields))

    top: Top
    part: Top
    candidates: Candidates
    optimism: Optimism
    costs: Floats
    plays: Floats
    mean: Floats
    squares: Floats
    doubt: Floats

    def __init__(self, problem: Problem) -> None:
        self.top, self.part = (Top(problem.n, problem.k, problem.at_most) for _ in range(2))
        super().__init__(problem, self.top)
        self.optimism, self.candidates = Optimism(problem.n, problem.k), Candidates(problem)
        self.costs, self.part.priority = problem.cost_array(), self.candidates.arms
        self.plays, self.mean, self.squares, self.doubt = np.zeros((4, problem.n))

    @kernel
    def forget(self) -> None:
        self.candidates.clear(self.priority)
        for arm in range(self.n):
            self.plays[arm] = self.mean[arm] = self.squares[arm] = 0.0
            self.doubt[arm] = 1.0

    @kernel
    def choose(self, available: Mask, out: Indices) -> int:
        key, odds = self.stream.bits(), self.optimism._odds()
        few = self.candidates.gather(key, available)
        top = self.part if few else self.top
        for place, arm in enumerate(top.priority):
            own_odds = 1.0 if few and self.candidates._visits(place) else odds
            level, _ = self.optimism._draw(key, arm, self.plays[arm], self.t, own_odds)
            top.score[arm] = near_kl_upper(self.mean[arm], level * self.doubt[arm]) - self.costs[arm]
        return top.solve(available, out)

    @kernel
    def learn(self, feedback: Feedback) -> None:
        self.candidates.note(feedback)
        for place in range(feedback.size):
            arm, x = feedback.arms[place], feedback.outcomes[place]
            plays = self.plays[arm] = self.plays[arm] + 1.0
            step = x - self.mean[arm]
            mean = self.mean[arm] = self.mean[arm] + step / plays
            self.squares[arm] += step * (x - mean)
            self.doubt[arm] = min((self.squares[arm] + 1.0) / (plays * mean * (1.0 - mean) + 1.0), 1.0) / plays

    @kernel
    def discount(self, arm: int, kept: float) -> None:
        self.plays[arm], self.squares[arm] = kept * self.plays[arm], kept * self.squares[arm]
        self.doubt[arm] = min(self.doubt[arm] / kept, 1.0)

    def estimates(self) -> dict[str, Any]:
        mean = np.where(self.plays > 0, self.mean, np.nan)
        return super().estimates() | {"mean": mean, "plays": self.plays.astype(int)}

    def restore(self, fields: dict[str, np.ndarray]) -> None:
        super().restore(fields)
        self.candidates.resume(self.plays)
