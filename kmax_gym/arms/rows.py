"""Kernels for arms that replay whole rows of a table."""

import numpy as np

from kmax_gym.arms.base import Arms
from kmax_gym.compiled.arrays import Floats, Indices, Ints, Mask
from kmax_gym.compiled.jit import inline
from kmax_gym.compiled.random import uniform
from kmax_gym.compiled.struct import kernel, virtual
from kmax_gym.round import Round

_ONE, _TWO, _THREE = map(np.uint64, (1, 2, 3))
_BLOCK = 1024


class ReplayArms(Arms):
    """`best` holds each row's maximum over the pushed set, which is the first `size` arms of `held`.

    For `retreat`, a push keeps `expected` as it was `before`, and the maxima that its cells `covered`.
    """

    start: Indices
    row: Indices
    value: Floats
    means: Floats
    best: Floats
    second: Floats
    zeros: Floats
    held: Indices
    size: int
    before: Floats
    covered: Floats

    def __init__(self, start: Ints, row: Indices, value: Floats, rows: int) -> None:
        self.n, self.cost = len(start) - 1, 8 + int(np.diff(start).max())
        self.start, self.row, self.value = start.astype(np.uint32), row, value
        self.best, self.second, self.zeros = np.zeros((3, rows))
        self.held, self.covered = np.zeros(self.n, np.uint32), np.zeros(len(value))
        self.before, self.means = np.zeros((2, self.n))
        self.excesses(self.zeros, self.means)

    def usual_cost(self, k: int) -> int:
        """Return the time of a usual gain in a search for k arms, in cells read. Long columns are read most."""
        return int(np.sort(np.diff(self.start))[-(2 * k + 60) :].mean())

    @kernel
    def draw(self, key: int, played: Round) -> None:
        slots, size, arm_at, out = played.arms, played.size, played.order.arm_at, played.outcomes
        drawn = int(uniform(key, 0) * len(self.best))
        for place in range(size):
            arm = arm_at[slots[place]]
            cell, count = np.int64(self.start[arm]), np.int64(self.start[arm + 1] - self.start[arm])
            while count > 1:
                half = count >> 1
                cell += half * (self.row[cell + half] <= drawn)
                count -= half
            out[place] = self.value[cell] * (self.row[cell] == drawn) if count else 0.0

    @kernel
    def clear(self) -> None:
        self.retreat(0)

    @kernel
    def push(self, arm: int) -> None:
        self.held[self.size], self.before[self.size] = arm, self.expected
        self.size, self.expected = self.size + 1, self.expected + self.gain(arm)
        self.cover(arm)

    @kernel
    def retreat(self, size: int) -> None:
        """Take back all but the first `size` pushes."""
        while self.size > size:
            self.size -= 1
            self.expected = self.before[self.size]
            self.uncover(self.held[self.size])

    @virtual
    def cover(self, arm: int) -> None:
        for cell in range(self.start[arm], self.start[arm + 1]):
            self.covered[cell] = old = self.best[self.row[cell]]
            self.best[self.row[cell]] = max(old, self.value[cell])

    @virtual
    def uncover(self, arm: int) -> None:
        for cell in range(self.start[arm], self.start[arm + 1]):
            self.best[self.row[cell]] = self.covered[cell]

    @kernel
    def gain(self, arm: int) -> float:
        return self.excess(arm, self.best)

    @virtual
    def excess(self, arm: int, floor: Floats) -> float:
        """Return the arm's mean excess over a floor for each row."""
        value, row = self.value[self.start[arm] : self.start[arm + 1]], self.row[self.start[arm] :]
        a = b = c = d = 0.0  # four sums, so that no addition waits for the last
        for cell in range(0, len(value) - 3, 4):
            at = np.uint64(cell)
            a += max(value[at] - floor[row[at]], 0.0)
            b += max(value[at + _ONE] - floor[row[at + _ONE]], 0.0)
            c += max(value[at + _TWO] - floor[row[at + _TWO]], 0.0)
            d += max(value[at + _THREE] - floor[row[at + _THREE]], 0.0)
        for cell in range(len(value) & ~3, len(value)):
            a += max(value[cell] - floor[row[cell]], 0.0)
        return (a + b + c + d) / len(floor)

    @kernel
    def excesses(self, floor: Floats, out: Floats) -> None:
        for arm in range(self.n):
            out[arm] = self.excess(arm, floor)

    @kernel
    def survey(self, priority: Indices, available: Mask, enough: int, listed: Indices, means: Floats) -> int:
        count = 0
        for arm in priority:
            if available[arm]:
                listed[count], means[count] = arm, self.means[arm]
                count += 1
        return count

    @kernel
    def tangent(self, chosen: Indices, size: int, available: Mask, score: Floats) -> float:
        """For any floor u, a row's maximum is at most u plus each arm's excess over u.

        Here u is the row's second highest value in the chosen set, the lowest that is exact for that set.
        """
        self.find_seconds()
        for arm in range(self.n):
            if available[arm]:
                score[arm] = self.excess(arm, self.second)
        return self._mean(self.second)

    @virtual
    def find_seconds(self) -> None:
        """Write each row's second highest value in the pushed set to `second`."""
        second = self.second
        for row in range(len(second)):
            second[row] = 0.0
        for arm in self.held[: self.size]:
            for cell in range(self.start[arm], self.start[arm + 1]):
                second[self.row[cell]] = max(second[self.row[cell]], min(self.value[cell], self.covered[cell]))

    @virtual
    def count_off(self, arm: int, floor: Floats, count: Floats) -> None:
        """Lower by 1 the count of each row where the arm passes the floor."""
        for cell in range(self.start[arm], self.start[arm + 1]):
            count[self.row[cell]] -= self.value[cell] > floor[self.row[cell]]

    @kernel
    def _mean(self, floor: Floats) -> float:
        return mean_excess(floor, self.zeros)


@inline
def mean_excess(values: Floats, floor: Floats) -> float:
    """Return the mean of (value - floor)+. It adds whole multiples of 2^-52, since sums of floats do not vectorise."""
    total = 0.0
    for first in range(0, len(values), _BLOCK):
        ours, theirs, whole = values[first : first + _BLOCK], floor[first:], 0
        for row in range(len(ours)):
            whole += int(max(ours[row] - theirs[row], 0.0) * 2.0**52)
        total += whole
    return total / 2.0**52 / len(values)
