"""A reward that is a formula in the outcomes, on so many arms that a search from the start would be slow."""

import numpy as np

from kmax_agents.bandits.thompson.candidates import Candidates
from kmax_agents.bandits.thompson.likelihoods import Likelihood
from kmax_agents.bandits.thompson.mending import Mending
from kmax_agents.bandits.thompson.model import fields_of
from kmax_agents.bandits.thompson.outcomes import OutcomeSampling
from kmax_agents.bandits.thompson.picture import Picture
from kmax_gym.compiled.arrays import Indices, Mask
from kmax_gym.compiled.random import derive
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.oracles.objective import Objective
from kmax_gym.problem import Problem

_MOST_VISITORS = 24
_SEARCHES = 3.0  # over k squared, the share of the rounds that have a full search
_LUCKY_SIZE = 2.5  # in larger sets a better arm gains less, so fewer visitors get luck; in a blind cascade, none


class ManyOutcomeSampling(OutcomeSampling):
    """Mends the set that was played last, which is the search's `hint`, with the round's `candidates`.

    An arm whose sample has expired, as a `due` of -1 marks, gets a new one only when it is a candidate. Swaps cannot
    find arms that only pay together, so a full search runs now and then: the less often, the more it costs. Where
    too few regulars are available, `masked` looks at all arms. `luck` is a visitor's chance of a random level.
    """

    remembered = (*OutcomeSampling.remembered, *fields_of("candidates", Candidates.fields))

    candidates: Candidates
    mending: Mending
    luck: float

    def __init__(self, problem: Problem, likelihood: Likelihood, picture: Picture, objective: Objective) -> None:
        super().__init__(problem, likelihood, picture, objective)
        self.candidates = Candidates(problem, _MOST_VISITORS)
        self.mending = Mending(objective, problem.k, self.search.any_size)
        self.search.priority = self.candidates.arms if self.candidates.few else self.priority
        self.search.greedy.priority, self.masked.greedy.priority = self.search.priority, self.priority
        self.luck = 0.0 if problem.reward_kind == "cascade" else min((_LUCKY_SIZE / problem.k) ** 3, 1.0)

    @kernel
    def forget(self) -> None:
        self.clear()
        self.candidates.clear(self.priority)
        self.invite()

    @kernel
    def choose(self, available: Mask, out: Indices) -> int:
        self.refresh()
        candidates, size = self.candidates, 0
        search = self.masked if candidates.few and not candidates.suffice(available) else self.search
        if self.stream.uniform() * self.k**2 < _SEARCHES * self.span:
            search.key = self.stream.bits()
            return search.solve(available, out)
        for arm in search.priority:
            out[size] = arm
            size += search.hint[arm] != 0 and available[arm] != 0 and size < self.k
        if not size or (2 * size <= self.k and not search.any_size):
            size = search.greedy.solve(available, out)
        return self.mending.mend(out, size, search.priority, available)

    @kernel
    def learn(self, feedback: Feedback) -> None:
        key, odds = self.stream.bits(), self.optimism._odds()
        self.take_in(feedback, key)
        self.search.suggest(feedback.arms, feedback.size)
        if self.expire():
            self.due[:] = -1.0
        self.candidates.note(feedback)
        self.invite()
        for place, arm in enumerate(self.search.priority):
            if self.due[arm] < 0.0:
                self.sample(key, arm, max(odds, self.luck) if self.candidates._visits(place) else odds)

    @kernel
    def invite(self) -> None:
        """Draw the coming round's visitors, from a key that a saved agent can work out again."""
        self.candidates.invite(derive(derive(self.t, self.priority[0]), self.priority[1]))

    @kernel
    def expected(self, arms: Indices, size: int) -> float:
        self.refresh()
        return self.objective.measure(arms, size)

    @kernel
    def refresh(self) -> None:
        if self.stale:
            self.objective.refresh()
        self.stale = False

    def restore(self, fields: dict[str, np.ndarray]) -> None:
        super().restore(fields)
        self.candidates.resume(self.plays)
        self.invite()
