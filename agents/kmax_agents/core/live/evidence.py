"""The agent's own record of its rounds, whatever its policy keeps. Recommendations and their bounds rest on it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kmax_agents.core.live.bands import Bands
from kmax_agents.core.live.carrying import destinations, moved
from kmax_agents.core.live.means import Means
from kmax_agents.core.live.played_sets import PlayedSets, rival_sizes
from kmax_agents.core.port import Witness
from kmax_gym import checks
from kmax_gym.compiled.arrays import Floats
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.problem import Problem

_MOST_BANDED_ARMS, _MOST_BANDED_SLOTS = 20_000, 64
_MOST_BANDED_PLAYS = 2.0**32 - 1
_FADE_EVERY, _KEPT = 64, 0.8  # where arms may change, a round's weight halves in 200 more
_KEPT_SHOWN = 0.957  # and in 1,000 for the means that only people read
_PREFIX = "evidence."


class Evidence(Witness):
    """Each arm's `plays`, and the means of `sets` and of `arms`, with rewards scaled to [0, 1].

    An arm's mean is that of its own outcomes where they `add_up` to the reward, and otherwise that of its rounds'
    rewards. There are `bands` only where the problem's promises give them a meaning. `ever` counts removed arms too.
    Where arms that may be correlated show their outcomes, `shown` has the means of these, and `paid` of their being
    above 0, since a policy may then learn from wins alone.
    """

    fields = ("plays", "rounds", "ever")

    plays: Floats
    rounds: int
    ever: int
    arms: Means
    shown: Means
    paid: Means
    sets: PlayedSets
    bands: Bands
    add_up: bool
    fades: bool
    fewest: int
    low: float
    span: float

    def __init__(self, problem: Problem) -> None:
        self.problem, self.fewest, self.fades = problem, rival_sizes(problem)[0], not problem.stationary
        self.add_up = problem.reward_kind == "sum" and "outcomes" in problem.feedback_keys
        low, high = problem.reward_bounds
        self.low, self.span = low, high - low or 1.0
        self.clear()

    def clear(self) -> None:
        """Forget every round."""
        problem = self.problem
        promised = problem.independent and problem.stationary and "winner" in problem.feedback_keys
        small = problem.n <= _MOST_BANDED_ARMS and problem.k <= _MOST_BANDED_SLOTS
        self.plays = np.zeros(problem.n)
        self.rounds, self.ever, self.arms, self.sets = 0, problem.n, Means(problem.n), PlayedSets(problem)
        shows = "outcomes" in problem.feedback_keys and not (problem.independent or self.add_up)
        self.shown, self.paid = Means(problem.n * shows), Means(problem.n * shows)
        self.bands = Bands(problem.n * (promised and small and problem.reward_kind == "max"))

    @kernel
    def note(self, feedback: Feedback) -> None:
        reward = min(max((feedback.value - self.low) / self.span, 0.0), 1.0)
        for place in range(feedback.size):
            arm, x = feedback.arms[place], feedback.value
            won = arm == feedback.winner
            self.plays[arm] += 1.0
            if feedback.shows_outcomes:
                x, won = feedback.outcomes[place], feedback.outcomes[place] > 0.0
            self.arms.add(arm, x if self.add_up else reward)
            if len(self.shown.count):
                self.shown.add(arm, x)
                self.paid.add(arm, 1.0 * won)
            if len(self.bands.won) and self.plays[arm] < _MOST_BANDED_PLAYS:
                self.bands.add(arm, x, won)
        if feedback.size >= self.fewest:
            self.sets.means.add(self.sets.row_of(feedback.arms, feedback.size), reward)
        self.rounds += 1
        if self.fades and self.rounds % _FADE_EVERY == 0:
            self.arms.fade(_KEPT)
            self.shown.fade(_KEPT_SHOWN)
            self.paid.fade(_KEPT_SHOWN)
            self.sets.means.fade(_KEPT)

    def take_over(self, old: "Evidence", source: np.ndarray) -> None:
        """Copy what `old` holds of the arms that stay. Arm i was `source[i]` there, or is new at -1."""
        n, places = old.problem.n, destinations(source, old.problem.n)
        for (path, holder, name), (_, before, _) in zip(self._fields(), old._fields(), strict=True):
            fresh, value = np.asarray(getattr(holder, name)), np.asarray(getattr(before, name))
            if not path.startswith("sets.") and fresh.size and value.size:
                setattr(holder, name, moved(value, fresh, source, n))
        self.ever = old.ever + int(np.count_nonzero(source < 0))
        if (self.low, self.span) == (old.low, old.span):  # which a new arm's cost can change
            self.sets.take_over(old.sets, places)
        self.sets.opened = old.sets.opened

    def _fields(self) -> Iterator[tuple[str, Struct, str]]:
        for prefix, struct in self.structs():
            for name in struct.fields:  # type: ignore[attr-defined]
                yield prefix + name, struct, name

    def to_fields(self) -> dict[str, Any]:
        """Return what a file must hold."""
        return {_PREFIX + path: getattr(holder, name) for path, holder, name in self._fields()}

    def restore(self, fields: dict[str, np.ndarray]) -> None:
        """Take back what `to_fields` gave, if the file has it, or raise `ValueError`."""
        for path, holder, name in self._fields() if _PREFIX + "plays" in fields else ():
            fresh, stored = np.asarray(getattr(holder, name)), fields[_PREFIX + path]
            if stored.shape != fresh.shape or stored.dtype != fresh.dtype:
                raise ValueError(f"{_PREFIX}{path} has the wrong shape or type")
            if name != "key":
                checks.counts(_PREFIX + path, stored)
            setattr(holder, name, np.array(stored, order="C"))
        if self.sets.members.max() >= self.problem.n or self.sets.size.max() > self.problem.k:
            raise ValueError("the played sets hold arms that do not exist")
