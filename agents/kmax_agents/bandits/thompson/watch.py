"""Keeps a model up to date with arms that may change."""

import math

import numpy as np

from kmax_agents.bandits.thompson.detector import Detector
from kmax_agents.bandits.thompson.model import Layer, Model, fields_of
from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.problem import Problem

AGEING = 0.25
_LUCKY_PLAYS = 100.0  # the audit replays a young set because it was lucky, so its rewards fall though nothing changes


class Watch(Layer):
    """Restarts the model when the detector sees a change, and ages its evidence so that unplayed arms get another look.

    The arms take turns to lose one of their `plays`, at sqrt(n (1 + restarts) / t) / 4 turns a round. An arm's `loss`
    grows at each turn until it is played again, and then it stays in the set if it has improved. On arms that never
    change, that costs regret of order sqrt(n t). `due` is the part of a turn that has built up.
    """

    detector: Detector
    plays: Floats
    loss: Floats
    restarts: float
    turn: int
    due: float

    def __init__(self, problem: Problem, model: Model) -> None:
        super().__init__(problem, model)
        self.detector = Detector(problem.n, problem.k, 1.0 if problem.independent else _LUCKY_PLAYS)
        self.plays, self.loss = np.zeros((2, problem.n))
        own = ("plays", "loss", "restarts", "turn", "due", "model.t", *fields_of("detector", Detector.fields))
        vars(self)["remembered"] = (*own, *fields_of("model", model.remembered))

    @kernel
    def forget(self) -> None:
        self.restarts, self.turn, self.due = 0.0, 0, 0.0
        self.restart()

    @kernel
    def restart(self) -> None:
        self.model.t = 0
        self.model.forget()
        self.detector.clear()
        for arm in range(self.n):
            self.plays[arm], self.loss[arm] = 0.0, 1.0

    @kernel
    def choose(self, available: Mask, out: Indices) -> int:
        return self.model.choose(available, out)

    @kernel
    def learn(self, feedback: Feedback) -> None:
        if self.detector.alarms(feedback):
            self.restarts += 1.0
            self.restart()
        self.model.t += 1
        self.model.learn(feedback)
        for place in range(feedback.size):
            self.plays[feedback.arms[place]] += 1.0
            self.loss[feedback.arms[place]] = 1.0
        self.due += AGEING * math.sqrt(self.n * (1.0 + self.restarts) / self.t) if self.model.t > 10 * self.n else 0.0
        if self.due >= 1.0:
            self.due, self.turn = min(self.due - 1.0, 1.0), (self.turn + 1) % self.n
            arm = self.priority[self.turn]
            kept = 1.0 - self.loss[arm] / max(self.plays[arm], 2.0 * self.loss[arm], 1.0)
            self.plays[arm], self.loss[arm] = kept * self.plays[arm], min(4.0 * self.loss[arm], self.plays[arm])
            self.model.discount(arm, kept)
