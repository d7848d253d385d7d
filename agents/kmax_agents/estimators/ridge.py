"""A ridge regression for each arm, on features that it scales itself."""

import math
from typing import Any, Self

import numpy as np

from kmax_agents.core.live.carrying import moved
from kmax_agents.estimators.past import carried_rounds, check_rounds
from kmax_agents.estimators.ranks import Ranks
from kmax_gym.compiled.arrays import FloatRows, Floats, IndexRows, Indices, Mask
from kmax_gym.compiled.jit import inline
from kmax_gym.compiled.random import derive
from kmax_gym.compiled.struct import Struct, kernel

_MOST_FEATURES = 128
_MOST_NUMBERS = 2**23  # in all arms' matrices
_SETTLED = 128  # rounds after which the scale moves too little to be worth a refit


class Ridges(Struct):
    """Recursive least squares: `weights[i]` is arm i's, and its block of `inverse` is that of X'X plus the penalty.

    `x` is the current context: a constant, then the `scaled` features with a mean square length of 1, where each
    weight has the given `penalty`. Too many features are summed in groups, with random signs. The first rounds are
    kept in `arms` and `targets`, and fitted again whenever the scale changes. An arm's block is 0 until it is `in_use`.
    """

    fields = ("weights", "inverse", "norm", "arms", "sizes", "targets", *(f"ranks.{name}" for name in Ranks.fields))

    ranks: Ranks
    penalty: float
    weights: FloatRows
    inverse: FloatRows
    in_use: Mask
    norm: float
    arms: IndexRows
    sizes: Indices
    targets: FloatRows
    scaled: Floats
    x: Floats
    image: Floats

    def __init__(self, n: int, k: int, features: int, penalty: float) -> None:
        width = 1 + min(features, _MOST_FEATURES, math.isqrt(_MOST_NUMBERS // n))
        self.ranks, self.penalty, self.scaled = Ranks(features), penalty, np.zeros(features)
        self.weights, self.inverse = np.zeros((n, width)), np.zeros((n * width, width))
        self.in_use = np.zeros(n, np.int8)
        self.arms, self.targets = np.zeros((_SETTLED, k), np.uint32), np.zeros((_SETTLED, k))
        self.sizes, (self.x, self.image) = np.zeros(_SETTLED, np.uint32), np.zeros((2, width))

    @kernel
    def clear(self) -> None:
        self.ranks.clear()
        self.norm = 1.0
        self._unfit()

    @kernel
    def _unfit(self) -> None:
        width = len(self.x)
        for arm in range(len(self.weights)):
            for place in range(width if self.in_use[arm] else 0):
                self.weights[arm, place], self.inverse[arm * width + place, :] = 0.0, 0.0
            self.in_use[arm] = 0

    @kernel
    def look(self, context: Floats) -> None:
        """Make `context` the current one."""
        x, groups = self.x, len(self.x) - 1
        self.ranks.scale(context, self.scaled)
        x[0] = 1.0
        for feature in range(groups):
            x[1 + feature] = self.scaled[feature] * self.norm
        for feature in range(groups, len(self.scaled)):
            bits = derive(0, feature)
            x[1 + (bits >> 1) % groups] += self.scaled[feature] * self.norm * (2 * (bits & 1) - 1)

    @kernel
    def predict(self, arm: int) -> float:
        return dot(self.weights[arm], self.x) if self.in_use[arm] else 0.0

    @kernel
    def leverage(self, arm: int) -> float:
        """Return x' A^-1 x, and leave A^-1 x in `image`."""
        x, image, width = self.x, self.image, len(self.x)
        for place in range(0 if self.in_use[arm] else width):
            self.inverse[arm * width + place, place] = 1.0 / self.penalty if place else 1.0
        self.in_use[arm] = 1
        for column in range(width):
            image[column] = 0.0
        for place in range(width):
            _add_scaled(image, self.inverse[arm * width + place], x[place])
        return max(dot(image, x), 0.0)

    @kernel
    def add(self, context: Floats, arms: Indices, targets: Floats, size: int) -> bool:
        """Learn from a round in the current context. Return whether the scale has changed: then none is current."""
        row = self.ranks.rounds
        self._fit(arms, targets, size)
        if row < _SETTLED:
            self.sizes[row] = size
            for place in range(size):
                self.arms[row, place], self.targets[row, place] = arms[place], targets[place]
        rescaled = self.ranks.add(context)
        if rescaled and row < _SETTLED:
            self._refit(row + 1)
        return rescaled

    @kernel
    def _fit(self, arms: Indices, targets: Floats, size: int) -> None:
        width = len(self.x)
        for place in range(size):
            arm = arms[place]
            share = 1.0 / (1.0 + self.leverage(arm))
            _add_scaled(self.weights[arm], self.image, share * (targets[place] - self.predict(arm)))
            for row in range(width):
                _add_scaled(self.inverse[arm * width + row], self.image, -share * self.image[row])

    @kernel
    def _refit(self, rounds: int) -> None:
        squares = 0.0
        for row in range(rounds):
            self.ranks.scale(self.ranks.recent[row], self.scaled)
            squares += dot(self.scaled, self.scaled)
        self.norm = 1.0 / math.sqrt(max(squares / rounds, 0.25))
        self._unfit()
        for row in range(rounds):
            self.look(self.ranks.recent[row])
            self._fit(self.arms[row], self.targets[row], self.sizes[row])

    def check(self) -> None:
        """Refuse restored fields that would make a kernel read outside its arrays, and rebuild `in_use`."""
        self.in_use[:] = self.inverse[:: len(self.x), 0] != 0
        self.ranks.check()
        check_rounds(self.arms, self.sizes, len(self.weights))

    def carried(self, old: Self, source: np.ndarray) -> dict[str, Any]:
        """With very many arms, their number decides how features are grouped. If that changes, the fits start anew."""
        n, fits = len(old.weights), {"weights": self.weights, "inverse": self.inverse}
        if len(self.x) == len(old.x):
            fits = {name: moved(getattr(old, name), fresh, source, n) for name, fresh in fits.items()}
        rounds = carried_rounds(old.arms, old.sizes, old.targets, source, n)
        return fits | dict(zip(("arms", "sizes", "targets"), rounds, strict=True))


@inline
def dot(a: Floats, b: Floats) -> float:
    first = second = third = fourth = 0.0
    for place in range(0, len(a) & ~3, 4):
        first, second = first + a[place] * b[place], second + a[place + 1] * b[place + 1]
        third, fourth = third + a[place + 2] * b[place + 2], fourth + a[place + 3] * b[place + 3]
    for place in range(len(a) & ~3, len(a)):
        first += a[place] * b[place]
    return first + second + third + fourth


@inline
def _add_scaled(target: Floats, source: Floats, scale: float) -> None:
    for place in range(len(target)):
        target[place] += scale * source[place]
