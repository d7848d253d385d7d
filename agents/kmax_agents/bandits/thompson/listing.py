"""Puts a model's set in the best order for a cascade."""

import numpy as np

from kmax_agents.bandits.thompson.model import Layer, Model, fields_of
from kmax_agents.bandits.thompson.valuing import Valuation
from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.sorting import Sorter
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.problem import Problem


class Listing(Layer):
    """Lists a model's set by falling `value`. Among equal values the order is free, so the least `known` go first."""

    value: Floats
    known: Floats
    sorter: Sorter

    def __init__(self, problem: Problem, model: Model, value: Floats, known: Floats) -> None:
        super().__init__(problem, model)
        self.value, self.known, self.sorter = value, known, Sorter(problem.n)
        vars(self)["remembered"] = ("model.t", *fields_of("model", model.remembered))

    @kernel
    def forget(self) -> None:
        self.model.t = 0
        self.model.forget()

    @kernel
    def choose(self, available: Mask, out: Indices) -> int:
        size = self.model.choose(available, out)
        for place in range(size):  # a rank has 32 bits, and no two may be equal
            self.sorter.rank[out[place]] = min(int(self.known[out[place]]), (1 << 31) // size) * size + place
        self.sorter.sort(out, size, self.value)
        return size

    @kernel
    def learn(self, feedback: Feedback) -> None:
        self.model.t += 1
        self.model.learn(feedback)

    @kernel
    def discount(self, arm: int, kept: float) -> None:
        self.model.discount(arm, kept)


class BlindListing(Listing):
    """Lists a set by the values of a `Valuation`, where no winner is shown."""

    valuation: Valuation

    def __init__(self, problem: Problem, model: Model, known: Floats) -> None:
        self.valuation = Valuation(problem.n, problem.k)
        super().__init__(problem, model, self.valuation.value, known)
        vars(self)["remembered"] += fields_of("valuation", Valuation.fields)

    @kernel
    def forget(self) -> None:
        self.model.t = 0
        self.model.forget()
        self.valuation.clear()

    @kernel
    def learn(self, feedback: Feedback) -> None:
        self.model.t += 1
        self.model.learn(feedback)
        self.valuation.observe(feedback, self.model.t, self.stream.bits())

    def restore(self, fields: dict[str, np.ndarray]) -> None:
        super().restore(fields)
        self.valuation.check()
