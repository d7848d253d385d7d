"""The few arms of many that a round looks at."""

import math

import numpy as np

from kmax_agents.bandits.thompson.optimism import LUCKY_PER_SLOT
from kmax_agents.core.live.carrying import own_fields
from kmax_gym.checks import MAX_ARMS
from kmax_gym.compiled.arrays import Indices, Mask
from kmax_gym.compiled.random import derive, uniform
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.problem import Problem

_MOST_CREDIT = 8
_REGULARS_PER_SLOT = 3


class Candidates(Struct):
    """The `regulars`, which are the arms played most of late, and some random visitors.

    Each play earns an arm `credit`. A newcomer takes the place of the first regular to run out of it, as a `hand` goes
    round and takes one from each. Every arm is a candidate where there are not many, and in a round in which fewer
    than the `needed` regulars are available. Under masks there are more regulars, and fewer visitors. A saved agent may
    lack these fields, which `resume` makes up for.
    """

    fields = ("regulars", "credit", "hand")
    dispensable = True

    regulars: Indices
    credit: Indices
    hand: int
    few: bool
    needed: int
    arms: Indices
    is_regular: Mask

    def __init__(self, problem: Problem, most_visitors: int = MAX_ARMS) -> None:
        n, regulars = problem.n, _REGULARS_PER_SLOT * problem.k + 16
        visitors = min(LUCKY_PER_SLOT * problem.k, most_visitors)
        self.needed = math.ceil(0.75 * regulars)
        if problem.volatile:
            regulars, visitors = 2 * regulars, (visitors + 1) // 2
        self.few = 2 * (regulars + visitors) <= n
        self.regulars, self.credit = np.zeros(regulars * self.few, np.uint32), np.zeros(n * self.few, np.uint32)
        self.arms = np.zeros((regulars + visitors) * self.few, np.uint32)
        self.is_regular = np.zeros(n * self.few, np.int8)

    @kernel
    def clear(self, priority: Indices) -> None:
        self.hand = 0
        for arm in range(len(self.credit)):
            self.credit[arm] = self.is_regular[arm] = 0
        for place in range(len(self.regulars)):
            self.regulars[place] = priority[place]
            self.is_regular[priority[place]] = 1

    @kernel
    def note(self, feedback: Feedback) -> None:
        """Make regulars of the played arms."""
        played = feedback.arms[: feedback.size * self.few]
        for arm in played:
            self.credit[arm] = min(self.credit[arm] + 1, _MOST_CREDIT)
        for arm in played:
            while not self.is_regular[arm]:
                self.hand = (self.hand + 1) % len(self.regulars)
                old = self.regulars[self.hand]
                if self.credit[old]:
                    self.credit[old] -= 1
                else:
                    self.regulars[self.hand], self.is_regular[old], self.is_regular[arm] = arm, 0, 1

    @kernel
    def gather(self, key: int, available: Mask) -> bool:
        """Fill `arms`, and return False if all arms must be looked at instead."""
        few = self.few and self.suffice(available)
        if few:
            self.invite(key)
        return few

    @kernel
    def suffice(self, available: Mask) -> bool:
        present = 0
        for arm in self.regulars:
            present += available[arm]
        return present >= self.needed

    @kernel
    def invite(self, key: int) -> None:
        """Fill `arms` with the regulars and then the visitors."""
        size, n = len(self.regulars), len(self.credit)
        for place in range(size):
            self.arms[place] = self.regulars[place]
        key, attempt = derive(key, -1), 0
        while size < len(self.arms):
            attempt += 1
            arm = self.arms[size] = int(uniform(key, attempt) * n)
            size += 1 - self.is_regular[arm]
            self.is_regular[arm] = 1  # for now, so that no visitor comes twice
        for place in range(len(self.regulars), size):
            self.is_regular[self.arms[place]] = 0

    @kernel
    def _visits(self, place: int) -> bool:
        """Whether that place of `arms` is a visitor's."""
        return self.few and place >= len(self.regulars)

    def adopt(self, plays: np.ndarray) -> None:
        """Make regulars of the arms with most `plays`."""
        self.regulars[...] = np.argsort(-plays, kind="stable")[: len(self.regulars)]
        self.check()

    def resume(self, plays: np.ndarray) -> None:
        """Check the fields from a file. If it had none, the arms with most `plays` become the regulars."""
        if plays.any() and not self.credit.any():
            self.adopt(plays)
        self.check()

    def carried(self, old: "Candidates", source: np.ndarray) -> dict[str, object]:
        """Keep the regulars with most credit, and give the other places to new arms first."""
        self.adopt(np.where(source < 0, 0.5, old.credit[source] + 0.4 * old.is_regular[source] if old.few else 0.0))
        if self.few and old.few:
            self.credit[...] = old.credit[source] * (source >= 0)
        return own_fields(self)

    def check(self) -> None:
        """Refuse fields from a file that kernels could not safely read, and rebuild the others."""
        distinct = len(set(self.regulars.tolist()) & set(range(len(self.credit))))
        if distinct != len(self.regulars) or (self.credit > _MOST_CREDIT).any() or not 0 <= self.hand <= distinct:
            raise ValueError("the regular arms do not fit together")
        self.is_regular[...] = 0
        self.is_regular[self.regulars] = 1
