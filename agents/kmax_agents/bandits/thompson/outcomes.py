"""Any reward that is a formula in the outcomes: learns each arm's distribution, and asks the reward for a best set."""

from typing import Any

import numpy as np

from kmax_agents.bandits.thompson.grid import EDGES, GridCounts
from kmax_agents.bandits.thompson.hidden import HiddenCounts
from kmax_agents.bandits.thompson.likelihoods import Likelihood
from kmax_agents.bandits.thompson.model import Model, fields_of
from kmax_agents.bandits.thompson.optimism import PRIOR_FAILURES, Optimism, raised_miss
from kmax_agents.bandits.thompson.picture import Picture
from kmax_agents.bandits.thompson.sets import all_available
from kmax_gym import checks
from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.random import derive, uniform
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.oracles.objective import Objective
from kmax_gym.oracles.search import Search
from kmax_gym.problem import Problem

_FURTHER_VALUE = 0.5  # the level's weight on values above all that an arm has paid
_MORE_PLAYS, _MORE_ROUNDS = 1.12, 1.06  # the growth of either that calls for a new sample


class OutcomeSampling(Model):
    """Raises each arm's survival curve by a random level, and plays a best set for that `picture`.

    A search is slow, so an arm keeps its sample until its plays reach `due[arm]` or the round reaches `all_due`.
    `plan` is the best set of all arms, unless it is `stale`. Where a higher outcome may lower
    the reward, the curve is `two_sided`: as often lowered as raised. `paying` is each sample's mean non-zero outcome.
    """

    remembered = (
        *("plays", "due", "all_due", "paying", "search.hint"),
        *fields_of("counts.grid", GridCounts.fields),
        *fields_of("optimism", Optimism.fields),
        *fields_of("picture", Picture.fields),
    )

    counts: HiddenCounts
    optimism: Optimism
    picture: Picture
    objective: Objective
    search: Search
    masked: Search
    two_sided: bool
    zoom: float
    plays: Floats
    due: Floats
    all_due: float
    paying: Floats
    plan: Indices
    plan_size: int
    stale: bool
    everyone: Mask
    survival: Floats
    trials: Floats

    def __init__(self, problem: Problem, likelihood: Likelihood, picture: Picture, objective: Objective) -> None:
        n, k = problem.n, problem.k
        any_size = problem.at_most and not problem.reward_model.monotone
        self.search = Search(objective, picture.arms, k, any_size, 12 * k * (3 * k + 8))
        self.masked = Search(objective, picture.arms, k, any_size, 4 * k * (3 * k + 8))
        super().__init__(problem, self.search)
        self.masked.priority, self.masked.hint, self.search.restarts = self.priority, self.search.hint, 1
        self.counts, self.optimism = HiddenCounts(problem, likelihood), Optimism(n, k)
        self.picture, self.objective, self.zoom = picture, objective, 1.0
        self.plan, self.everyone = np.zeros(n + 1, np.uint32), np.ones(n, np.int8)
        (self.plays, self.due, self.paying), (self.survival, self.trials) = np.zeros((3, n)), np.zeros((2, EDGES + 1))

    @kernel
    def forget(self) -> None:
        self.clear()

    @kernel
    def clear(self) -> None:
        self.counts.grid.clear()
        self.optimism._clear()
        self.all_due, key = 0.0, self.stream.bits()
        for arm in range(self.n):
            self.plays[arm] = self.search.hint[arm] = 0
            self.sample(key, arm, self.optimism._odds())

    @kernel
    def discount(self, arm: int, kept: float) -> None:
        self.counts.grid.discount(arm, kept)
        self.plays[arm] *= kept
        self.sample(self.stream.bits(), arm, self.optimism._odds())

    @kernel
    def choose(self, available: Mask, out: Indices) -> int:
        self.make_plan()
        if not all_available(self.plan[: self.plan_size], available):
            return self.masked.solve(available, out)
        for place in range(self.plan_size):
            out[place] = self.plan[place]
        return self.plan_size

    @kernel
    def make_plan(self) -> None:
        if self.stale:
            self.objective.refresh()
            self.search.key = int(self.all_due)
            self.plan_size, self.stale = self.search.solve(self.everyone, self.plan), False

    @kernel
    def learn(self, feedback: Feedback) -> None:
        key = self.stream.bits()
        self.make_plan()
        self.take_in(feedback, key)
        for arm in range(self.n if self.expire() else 0):
            self.sample(key, arm, self.optimism._odds())
        if self.stale:
            self.search.suggest(self.plan, self.plan_size)

    @kernel
    def take_in(self, feedback: Feedback, key: int) -> None:
        grid = self.counts.grid
        self.counts.observe(feedback, derive(key, -1))
        self.optimism._note(grid.edges[grid.size - 1])
        for place in range(feedback.size):
            arm = feedback.arms[place]
            self.optimism._note(feedback.outcomes[place] if feedback.shows_outcomes else feedback.value)
            self.plays[arm] += 1.0
            if self.plays[arm] >= self.due[arm]:
                self.sample(key, arm, self.optimism._odds())

    @kernel
    def expire(self) -> bool:
        """Return whether all samples have expired, and if so set the next time that they do."""
        expired = self.t >= self.all_due
        self.all_due = self.t * _MORE_ROUNDS + 4.0 if expired else self.all_due
        return expired

    @kernel
    def sample(self, key: int, arm: int, odds: float) -> None:
        """Draw the arm's part of the picture. An untried arm's curve is flat, so its highest point is enough."""
        grid, picture, survival = self.counts.grid, self.picture, self.survival
        if grid.plays[arm]:
            grid.estimate(arm, survival, self.trials)
        else:
            survival[1] = survival[grid.size] = self.trials[grid.size] = 0.0
        level, caution = self.optimism._draw(key, arm, self.plays[arm], self.t, odds)
        lowered = self.two_sided and uniform(derive(key, -2), arm) < 0.5
        ceiling, above, mean = self.optimism._ceiling(self.t), 0.0, 0.0
        for edge in range(grid.size, 0 if grid.plays[arm] else grid.size - 1, -1):
            p, own = survival[edge], level / (max(self.trials[edge], 0.0) + PRIOR_FAILURES * caution)
            if lowered:
                reach = raised_miss(1.0 - p, own, caution)
            else:
                reach = 1.0 - raised_miss(p, own * _FURTHER_VALUE if p < 1e-3 * survival[1] else own, caution)
            value = ceiling if edge == grid.size else grid.edges[edge]
            picture._add(value, reach - above)
            mean += value * max(reach - above, 0.0)
            above = max(above, reach)
        picture.assign(arm, min(self.zoom, 1.0 / ceiling))
        self.paying[arm] = mean / above if above > 0.0 else 1.0
        self.due[arm], self.stale = self.plays[arm] * _MORE_PLAYS, True

    @kernel
    def expected(self, arms: Indices, size: int) -> float:
        self.make_plan()
        return self.objective.measure(arms, size)

    def estimates(self) -> dict[str, Any]:
        table = self.counts.grid.table()
        return table | {"plays": self.plays[table["arm"]].round().astype(int)}

    def restore(self, fields: dict[str, np.ndarray]) -> None:
        super().restore(fields)
        self.counts.grid.check()
        checks.unit("the picture", [self.picture.arms.value, self.picture.arms.below])
        checks.counts("plays", self.plays)
        self.stale = True
