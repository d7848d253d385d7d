"""Arms whose chances to pay follow random walks."""

import math

import numpy as np

from kmax_gym.arms.dynamics import Dynamics
from kmax_gym.arms.instance import Instance
from kmax_gym.change.chances import AtRate, Chances
from kmax_gym.compiled.arrays import Floats
from kmax_gym.compiled.random import derive, uniform
from kmax_gym.compiled.struct import kernel

_PAIRS = 256  # of arms that take their steps in one batch


class Drifting(AtRate):
    """Each arm's chance to pay takes a Gaussian step of spread `rate` in each round, reflected into [0, 1]."""

    def dynamics(self, instance: Instance) -> Dynamics:
        return Drift(instance, self.rate)


class Drift(Chances):
    """Marsaglia's polar method turns a point of the unit disc, at `x` and `y`, into the Gaussian steps of two arms.

    `scale` holds the point's squared radius, and then the factor that makes steps of it. Each stage is a loop of
    its own, so that it vectorises.
    """

    x: Floats
    y: Floats
    scale: Floats

    def __init__(self, instance: Instance, rate: float) -> None:
        super().__init__(instance, rate)
        self.x, self.y, self.scale = np.zeros((3, min((instance.n + 1) // 2, _PAIRS)))

    @kernel
    def advance(self, t: int) -> None:
        key, position, n = derive(self.key, t), 0, len(self.chance)
        for first in range(0, n if t else 0, 2 * _PAIRS):
            chances = self.chance[first : first + 2 * _PAIRS]
            position = self._draw_points(key, position, (len(chances) + 1) // 2)
            self._step(chances)
        if len(self.reached) == n:  # binary arms: what `_set` does, in a loop that vectorises
            below, chance, reached = self.arms.below, self.chance, self.reached
            for arm in range(n):
                below[arm] = 1.0 - chance[arm] * reached[arm]
        else:
            for arm in range(n):
                self._set(arm, self.chance[arm])

    @kernel
    def _draw_points(self, key: int, position: int, count: int) -> int:
        """Draw points of the square from `position` on, until `count` lie in the disc. Return the next position."""
        x, y, kept = self.x, self.y, np.uint64(0)
        while kept < count:
            new_x, new_y = x[kept:count], y[kept:count]
            for place in range(len(new_x)):
                new_x[place] = 2.0 * uniform(key, position + 2 * place) - 1.0
                new_y[place] = 2.0 * uniform(key, position + 2 * place + 1) - 1.0
            position += 2 * len(new_x)
            for place in range(len(new_x)):
                square = new_x[place] * new_x[place] + new_y[place] * new_y[place]
                x[kept], y[kept], self.scale[kept] = new_x[place], new_y[place], square
                kept += np.uint64((square > 0.0) & (square < 1.0))
        return position

    @kernel
    def _step(self, chances: Floats) -> None:
        """Move these chances by the points, and reflect them into [0, 1]."""
        x, y, scale, rate, pairs = self.x, self.y, self.scale, self.rate, (len(chances) + 1) // 2
        for pair in range(pairs):
            scale[pair] = math.log(scale[pair])
        for pair in range(pairs):
            scale[pair] = rate * math.sqrt(-2.0 * scale[pair] / (x[pair] * x[pair] + y[pair] * y[pair]))
        for pair in range(len(chances) // 2):
            chances[2 * pair] += scale[pair] * x[pair]
            chances[2 * pair + 1] += scale[pair] * y[pair]
        if len(chances) % 2:
            chances[-1] += scale[pairs - 1] * x[pairs - 1]
        outside = 1
        while outside:
            outside = 0
            for arm in range(len(chances)):
                chances[arm] = min(abs(chances[arm]), abs(2.0 - abs(chances[arm])))
                outside += chances[arm] > 1.0
