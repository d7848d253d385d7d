"""What the leader's arms are worth. A model errs in proportion to what is at stake."""

import math

import numpy as np

from kmax_agents.bandits.thompson.model import Model
from kmax_gym.compiled.arrays import Floats, Indices
from kmax_gym.compiled.struct import Struct, kernel

_ROUGH_GAIN = 1.4  # where the model's gains are no guide, each is this times the reward's spread, over k
_LEAST_GAIN = 0.1  # as a share of the mean gain


class Stakes(Struct):
    """`gain` is what the model thinks each of the leader's arms adds to the others, and `bar` the least of those.

    Only where the best outcome is paid does an arm's gain bound what it can change, so that a model `errs_by_gain`.
    Such gains are `known` unless the model is rough.
    """

    fields = ("gain", "bar", "known")

    model: Model
    errs_by_gain: bool
    gain: Floats
    bar: float
    known: bool
    rest: Indices

    def __init__(self, model: Model, errs_by_gain: bool) -> None:
        self.model, self.errs_by_gain = model, errs_by_gain
        self.gain, self.rest = np.zeros(model.n), np.zeros(model.k, np.uint32)

    @kernel
    def weigh(self, leader: Indices, noise: float, most: float) -> None:
        """Find the gains, of which none may pass `most`. `noise` is the variance of a reward."""
        model, k, total, least = self.model, len(leader), 0.0, math.inf
        self.known = self.errs_by_gain and not model.is_rough()
        for arm in range(model.n):
            self.gain[arm] = 0.0
        if self.known:
            whole = model.expected(leader, k)
            for place in range(k):
                for other in range(k - 1):
                    self.rest[other] = leader[other + (other >= place)]
                gain = self.gain[leader[place]] = min(abs(whole - model.expected(self.rest, k - 1)), most)
                total, least = total + gain, min(least, gain)
        else:
            least = _ROUGH_GAIN * math.sqrt(noise) / k
        self.bar = max(least, _LEAST_GAIN * total / k, 1e-50)
