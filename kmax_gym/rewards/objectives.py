"""The expectation of any formula on a table, and on one row of it."""

import numpy as np

from kmax_gym.arms.base import Arms
from kmax_gym.arms.independent import IndependentArms
from kmax_gym.arms.rows import ReplayArms
from kmax_gym.compiled.arrays import Floats, Indices, Ints, Mask, signed
from kmax_gym.compiled.sorting import sort_arms
from kmax_gym.compiled.struct import Struct, kernel, virtual
from kmax_gym.engine.regret import Memo
from kmax_gym.oracles.objective import Objective

_MEMO_BITS = 14


class Formula(Struct):
    """What outcomes pay, on average over any luck of the reward's own. One use costs as much as `cost` numbers."""

    cost = 4

    @virtual
    def apply(self, outcomes: Floats, size: int) -> float:
        """Return the mean reward of the first `size` outcomes, whose order does not matter. None pay 0."""
        return 0.0


class OnRow(Objective):
    """For arms whose outcomes are fixed for the round."""

    arms: IndependentArms
    formula: Formula
    outcomes: Floats

    def __init__(self, arms: IndependentArms, formula: Formula, k: int) -> None:
        super().__init__(arms.n, 8 * k + formula.cost)
        self.arms, self.formula, self.outcomes = arms, formula, np.zeros(k)

    @kernel
    def measure(self, chosen: Indices, size: int) -> float:
        for place in range(size):
            self.outcomes[place] = self.arms.value[chosen[place]]
        return self.formula.apply(self.outcomes, size)


class Remembered(Objective):
    """An objective that works each set out from the start, which is slow enough to keep the answers."""

    memo: Memo
    rising: Indices
    blank: Mask

    def __init__(self, arms: Arms, cost: int) -> None:
        super().__init__(arms.n, cost)
        self.memo = Memo(arms.n, 2 if arms.changing else _MEMO_BITS)
        self.rising, self.blank = np.zeros(arms.n, np.uint32), np.zeros(arms.n, np.int8)

    @virtual
    def work_out(self, chosen: Indices, size: int) -> float:
        """Return the expected reward of one or more arms, which come by rising index."""
        return 0.0

    @kernel
    def refresh(self) -> None:
        self.memo.epoch += 1 << _MEMO_BITS

    @kernel
    def measure(self, chosen: Indices, size: int) -> float:
        memo, key = self.memo, self.memo.epoch
        for place in range(size):
            key += memo.salt[chosen[place]]
            self.rising[place] = chosen[place]
        home = np.uint64(key & (len(memo.keys) - 1))
        if memo.keys[home] != key:
            sort_arms(self.rising, size, self.blank)
            self.error = 0.0
            memo.expected[home] = self.work_out(self.rising, size) if size else 0.0
            memo.keys[home], memo.slack[home] = key, self.error
        self.error = memo.slack[home]
        return memo.expected[home]


class OnTable(Remembered):
    """Averages the formula over the rows. `cell` walks down each arm's column, past the rows where all pay 0."""

    table: ReplayArms
    formula: Formula
    cell: Ints
    outcomes: Floats

    def __init__(self, table: ReplayArms, formula: Formula, k: int) -> None:
        rows = min(len(table.best), 1 + k * len(table.value) // table.n)
        super().__init__(table, rows * (k + formula.cost))
        self.table, self.formula, self.cell, self.outcomes = table, formula, np.zeros(k, np.int64), np.zeros(k)

    @kernel
    def work_out(self, chosen: Indices, size: int) -> float:
        table, cell, rows = self.table, self.cell, len(self.table.best)
        for place in range(size):
            cell[place] = table.start[chosen[place]]
        row, total, empty = -1, 0.0, rows
        while row < rows:
            following = rows
            for place in range(size):
                stop, self.outcomes[place] = table.start[chosen[place] + 1], 0.0
                if cell[place] < stop and table.row[cell[place]] == row:
                    self.outcomes[place] = table.value[cell[place]]
                    cell[place] += 1
                if cell[place] < stop:
                    following = min(following, signed(table.row[cell[place]]))
            if row >= 0:
                total, empty = total + self.formula.apply(self.outcomes, size), empty - 1
            row = following
        for place in range(size):
            self.outcomes[place] = 0.0
        return (total + empty * self.formula.apply(self.outcomes, size)) / rows
