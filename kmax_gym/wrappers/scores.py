"""Turns a score for each arm into a legal set."""

import math

import numpy as np

from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.random import Stream
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.oracles.top import Top
from kmax_gym.problem import Problem

_LOWEST = -1e300


class ScoreDecoder(Struct):
    """Python fills `scores` and `available`, and `decode` fills `action`."""

    top: Top
    stream: Stream
    scores: Floats
    available: Mask
    chosen: Indices
    action: Mask

    def __init__(self, problem: Problem) -> None:
        self.top, self.stream = Top(problem.n, problem.k, problem.at_most), Stream()
        self.scores, self.chosen = np.zeros(problem.n), np.zeros(problem.n, np.uint32)
        self.available, self.action = np.zeros((2, problem.n), np.int8)

    @kernel
    def decode(self) -> bool:
        """Return False if a score is NaN."""
        score, valid = self.top.score, True
        for arm in range(len(score)):
            valid &= not math.isnan(self.scores[arm])
            score[arm], self.action[arm] = max(self.scores[arm], _LOWEST), 0
        if not valid:
            return False
        size, lowest, rivals = self.top.solve(self.available, self.chosen), math.inf, 0
        for place in range(size):
            lowest = min(lowest, score[self.chosen[place]])
        for arm in range(len(score)):
            rivals += (self.available[arm] != 0) & (score[arm] >= lowest)
        if rivals > size:  # clipping to a Box makes ties at the cut common, so a fresh random order settles them
            self.stream.permute(self.top.priority)
            self.top.solve(self.available, self.chosen)
        for place in range(size):
            self.action[self.chosen[place]] = 1
        return True
