"""The max reward of independent arms, where a set may hold a share of an arm."""

import math

import numpy as np

from kmax_gym.arms.independent import IndependentArms
from kmax_gym.compiled.arrays import Floats, Indices, Mask, signed
from kmax_gym.compiled.sorting import Sorter
from kmax_gym.compiled.struct import Struct, kernel

_DEEPEST = 32.0  # a chance under exp(-32) counts as 0, which errs by far less than the tolerance


class Relaxation(Struct):
    """With a `share` y_i of each arm, E[max] is the integral of 1 - exp(-sum of y_i a_i), where a_i = -ln F_i.

    That is concave in the shares, so each tangent bounds every set, and the tangent at the best shares is the
    lowest. Going down, a_i grows by an atom's `rise` at its value, which is `grid[point[atom]]`.

    Only the arms of a pool have shares. Their `steps` values are at `points`, by falling value. For the maximum M
    of the held shares, `excess` is E[(x - M)+] at each of those points x, and `cdf` is P(M < x) at each step.
    Both are 0, and are not kept up, from the step `live` on, whose point is `lowest`. `weight` is each step's
    part of the excess. `jump` is 0 between calls, and in them holds the rise of the summed a_i at each point.
    """

    arms: IndependentArms
    rise: Floats
    grid: Floats
    point: Indices
    share: Floats
    steps: int
    points: Indices
    live: int
    lowest: int
    expected: float
    cdf: Floats
    excess: Floats
    jump: Floats
    weight: Floats
    seen: Mask
    sorter: Sorter

    def __init__(self, arms: IndependentArms) -> None:
        self.arms, self.rise, self.share = arms, np.zeros(len(arms.value)), np.zeros(arms.n)
        self.grid, point = np.unique(np.append(arms.value, 0), return_inverse=True)
        self.point, size = point.astype(np.uint32), len(self.grid) + 1
        self.points, self.seen, self.sorter = np.zeros(size, np.uint32), np.zeros(size, np.int8), Sorter(size)
        self.cdf, self.excess, self.jump, self.weight = np.zeros((4, size))
        self.refresh()

    @kernel
    def refresh(self) -> None:
        """Read the arms' chances. Their values must never change."""
        for arm in range(self.arms.n):
            above = 0.0
            for atom in range(self.arms.start[arm], self.arms.stop[arm]):
                depth = min(-math.log(max(self.arms.below[atom], 0.0)), _DEEPEST)
                self.rise[atom], above = depth - above, depth

    @kernel
    def lay_out(self, pool: Indices) -> None:
        """Make these arms the pool. The point of the value 0 follows the last step."""
        steps, self.seen[0] = 0, 1
        for arm in pool:
            for point in self.point[self.arms.start[arm] : self.arms.stop[arm]]:
                self.points[steps] = point
                steps += 1 - self.seen[point]
                self.seen[point] = 1
        self.sorter.sort(self.points, steps, self.grid)
        self.points[steps], self.steps = 0, steps
        for point in self.points[:steps]:
            self.seen[point] = 0

    @kernel
    def hold(self, arms: Indices, whole: bool) -> float:
        """Hold these arms of the pool, `whole` or at their shares, and return the base of the tangent there."""
        points, grid, depth, total, lost = self.points, self.grid, 0.0, 0.0, 0.0
        for arm in arms:
            if whole or self.share[arm] > 0.0:
                self._spread(arm, 1.0 if whole else self.share[arm])
        for step in range(self.steps + 1):
            depth += self.jump[points[step]]
            if depth >= _DEEPEST or step == self.steps:
                self.live, self.lowest, self.excess[points[step]] = step, points[step], 0.0
                break
            self.cdf[step] = math.exp(-depth)
            self.weight[step] = (grid[points[step]] - grid[points[step + 1]]) * self.cdf[step]
            lost += self.weight[step] * depth
        for point in points[: self.steps]:
            self.jump[point] = 0.0
        for step in range(self.live - 1, -1, -1):
            self.excess[points[step]] = total = total + self.weight[step]
        self.expected = grid[points[0]] - total
        return self.expected - lost

    @kernel
    def interpolate(self) -> None:
        """Work out `excess` at the points of the arms outside the pool as well."""
        end, slope = len(self.grid), 1.0
        for step in range(self.live + 1):
            first = signed(self.points[step])
            values, excess = self.grid[first:end], self.excess[first:]
            lowest, least = values[0], excess[0]
            for place in range(len(values)):
                excess[place] = least + slope * (values[place] - lowest)
            end, slope = first, self.cdf[step]

    @kernel
    def _score(self, arm: int) -> float:
        """Return the arm's score in the tangent."""
        total = 0.0
        for atom in range(self.arms.start[arm], self.arms.stop[arm]):
            if self.point[atom] <= self.lowest:
                break
            total += self.rise[atom] * self.excess[self.point[atom]]
        return total

    @kernel
    def _excess(self, atom: int) -> float:
        return self.excess[self.point[atom]] if self.point[atom] > self.lowest else 0.0

    @kernel
    def _spread(self, arm: int, share: float) -> None:
        for atom in range(self.arms.start[arm], self.arms.stop[arm]):
            self.jump[self.point[atom]] += share * self.rise[atom]
