"""Checks a model's proposals against the rewards that sets really paid."""

import math
from typing import Any

import numpy as np

from kmax_agents.bandits.thompson.judge import Judge
from kmax_agents.bandits.thompson.model import Layer, Model, fields_of
from kmax_agents.bandits.thompson.sets import all_available
from kmax_gym.compiled.arrays import Indices, Mask
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.problem import Problem

_LONGEST_SPAN = 16
_PLAYS_PER_SPAN = 32


class Audit(Layer):
    """Plays a rival that is owed a play, else the model's proposal, unless the rewards refute it; else the leader.

    The leader is the available set with the highest floor. A model is `trusted` where the
    problem promises all that it assumes. `last` is the row of the set played last, or -1. A leader that has just been
    played is repeated to the end of a span of rounds, in which little could be learnt, and that saves time.
    """

    judge: Judge
    last: int
    repeats: bool

    def __init__(self, problem: Problem, model: Model, trusted: bool) -> None:
        super().__init__(problem, model)
        self.judge, self.repeats = Judge(problem, model, trusted), not problem.volatile
        own = ("last", "model.t", *fields_of("judge", Judge.fields))
        vars(self)["remembered"] = (*own, *fields_of("model", model.remembered))

    @kernel
    def forget(self) -> None:
        self.last, self.model.t = -1, 0
        self.judge.clear()
        self.model.forget()

    @kernel
    def choose(self, available: Mask, out: Indices) -> int:
        sets, rivals = self.judge.sets, self.judge.rivals
        leader, span, self.model.span = sets.leader(available), 1, 1.0
        if leader >= 0:
            if self.repeats and self.last == leader == sets.notable[0]:
                while span < _LONGEST_SPAN and 2 * span * _PLAYS_PER_SPAN <= sets.plays[leader]:
                    span *= 2
                if self.t & (span - 1):
                    return self._play(sets.members[leader], out)
            self.model.span = span
            notable = np.int64(sets.notable[int(self.stream.uniform() ** 3 * len(sets.notable))])
            for row in (self.last, notable):
                known = row >= 0 and row != leader and (row == self.last or sets.floor[row] > -math.inf)
                if known and self.is_owed(sets.members[row], leader, available):
                    return self._play(sets.members[row], out)
            for _ in range(1 + span // 4):
                drawn = rivals.draw(self.stream.bits(), sets.members[leader], sets.members[notable])
                if drawn and self.is_owed(rivals.arms, leader, available):
                    return self._play(rivals.arms, out)
        size = self.model.choose(available, out)
        if leader >= 0 and size == self.k and self.judge.refutes(out, leader):
            return self._play(sets.members[leader], out)
        return size

    @kernel
    def is_owed(self, arms: Indices, leader: int, available: Mask) -> bool:
        return all_available(arms, available) and self.judge.admits(arms, leader)

    @kernel
    def _play(self, arms: Indices, out: Indices) -> int:
        for place in range(self.k):
            out[place] = arms[place]
        return self.k

    @kernel
    def learn(self, feedback: Feedback) -> None:
        self.model.t += 1
        self.model.learn(feedback)
        self.last = self.judge.add(feedback) if feedback.size == self.k else -1

    @kernel
    def discount(self, arm: int, kept: float) -> None:
        self.model.discount(arm, kept)
        self.judge.pardon(arm, kept)

    def carried(self, old: "Audit", source: np.ndarray) -> dict[str, Any]:
        return {"last": -1}

    def restore(self, fields: dict[str, np.ndarray]) -> None:
        super().restore(fields)
        self.judge.sets.check(self.n, self.last)

    def restore_version_1(self, fields: dict[str, np.ndarray]) -> None:
        self.model.t = self.t
        self.model.restore_version_1(fields)
