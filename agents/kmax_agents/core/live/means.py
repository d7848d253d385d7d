"""Running means of numbers in [0, 1], each with a confidence interval that holds at every time at once."""

import math

import numpy as np

from kmax_gym.compiled.arrays import Floats
from kmax_gym.compiled.struct import Struct, kernel

_BETS = 0.9 * 0.6 ** np.arange(16)
_FIRST_FEW = 64


def union_level(items: int, chance: float) -> float:
    """Return ln(1 / share), for a share of `chance` that each of the first `items` of an endless list can have.

    Item j gets m / ((j + m - 1) (j + m)) of it, and these add up to 1.
    """
    return math.log((items + _FIRST_FEW) ** 2 / _FIRST_FEW / chance)


class Means(Struct):
    """Each row's `count` and `total`, and its `squares` about the mean so far. A row starts from the `usual` number."""

    fields = ("count", "total", "squares", "usual")

    count: Floats
    total: Floats
    squares: Floats
    usual: float

    def __init__(self, rows: int) -> None:
        self.count, self.total, self.squares = np.zeros((3, rows))

    @kernel
    def add(self, row: int, x: float) -> None:
        guess = self.total[row] / self.count[row] if self.count[row] > 0.0 else self.usual
        self.count[row] += 1.0
        self.total[row] += x
        self.squares[row] += (x - guess) ** 2
        self.usual += 0.1 * (x - self.usual)

    @kernel
    def fade(self, kept: float) -> None:
        for row in range(len(self.count)):
            share = kept if self.count[row] > 1e-9 else 0.0
            self.count[row] *= share
            self.total[row] *= share
            self.squares[row] *= share

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's bounds, which may pass 0 and 1. The chance that a row's ever fail is exp(-`level`).

        For a bet b, exp(b (x - mean) + (ln(1 - b) + b) (x - guess)^2) has an expectation of at most 1 (Fan, Grama and
        Liu, 2015), so Ville's inequality bounds its running product. The level is shared among the bets and two sides.
        """
        count = np.maximum(self.count, 1e-9)
        penalty = np.outer(-np.log1p(-_BETS) - _BETS, self.squares)
        radius = ((level + math.log(2 * len(_BETS)) + penalty) / _BETS[:, None]).min(axis=0) / count
        return self.total / count - radius, self.total / count + radius
