"""Quicker kernels for a replayed table with few zeros."""

import numpy as np

from kmax_gym.arms.law import owners
from kmax_gym.arms.rows import ReplayArms, mean_excess
from kmax_gym.compiled.arrays import FloatRows, Floats, Indices, Ints
from kmax_gym.compiled.struct import kernel

_FEWEST_ROWS, _MOST_FILLED = 32, 1 << 24
_SPEED = 7  # how many cells of a filled column take as long to read as one of a sparse column


def is_dense(n: int, rows: int, cells: int) -> bool:
    """Whether a table is worth filling with its zeros: at least a fifth of it is not zero, and memory allows."""
    return rows >= _FEWEST_ROWS and n * rows <= max(cells, min(5 * cells, _MOST_FILLED))


class DenseArms(ReplayArms):
    """Also holds each arm's column `filled` with its zeros, for loops that vectorise.

    `under` takes the place of `covered`: for each pushed arm, the rows' maxima before its push.
    """

    filled: FloatRows
    under: FloatRows

    def __init__(self, start: Ints, row: Indices, value: Floats, rows: int) -> None:
        self.filled, self.under = np.zeros((len(start) - 1, rows)), np.zeros((len(start) - 1, rows))
        if len(value) == self.filled.size:
            self.filled = value.reshape(-1, rows)
        else:
            self.filled[owners(start), row] = value
        super().__init__(start, row, value, rows)
        self.covered = np.zeros(0)

    def usual_cost(self, k: int) -> int:
        return len(self.best) // _SPEED

    @kernel
    def cover(self, arm: int) -> None:
        column, under, best = self.filled[arm], self.under[arm], self.best
        for row in range(len(best)):
            under[row], best[row] = best[row], max(best[row], column[row])

    @kernel
    def uncover(self, arm: int) -> None:
        under, best = self.under[arm], self.best
        for row in range(len(best)):
            best[row] = under[row]

    @kernel
    def excess(self, arm: int, floor: Floats) -> float:
        return mean_excess(self.filled[arm], floor)

    @kernel
    def find_seconds(self) -> None:
        second = self.second
        for row in range(len(second)):
            second[row] = 0.0
        for arm in self.held[: self.size]:
            column, under = self.filled[arm], self.under[arm]
            for row in range(len(second)):
                second[row] = max(second[row], min(column[row], under[row]))

    @kernel
    def count_off(self, arm: int, floor: Floats, count: Floats) -> None:
        column = self.filled[arm]
        for row in range(len(floor)):
            count[row] -= column[row] > floor[row]
