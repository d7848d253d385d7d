"""Quick searches of a table: what the held set pays in each row, so that a further arm costs only its own cells."""

import numpy as np

from kmax_gym.arms.rows import ReplayArms
from kmax_gym.compiled.arrays import Floats, Indices
from kmax_gym.compiled.struct import kernel
from kmax_gym.rewards.objectives import Formula, OnTable

COLDEST = 1 / 600  # below this temperature, exp(1 / temperature) could overflow


class SecondMaxOnTable(OnTable):
    highest: Floats
    second: Floats
    total: float

    def __init__(self, table: ReplayArms, formula: Formula, k: int) -> None:
        super().__init__(table, formula, k)
        self.highest, self.second = np.zeros((2, len(table.best)))
        self.cost = 8 + 2 * len(table.value) // table.n

    @kernel
    def hold(self, chosen: Indices, size: int) -> None:
        table, highest, second, total = self.table, self.highest, self.second, 0.0
        for arm in self.held[: self.size]:
            for cell in range(table.start[arm], table.start[arm + 1]):
                highest[table.row[cell]] = second[table.row[cell]] = 0.0
        for place in range(size):
            arm = self.held[place] = chosen[place]
            for cell in range(table.start[arm], table.start[arm + 1]):
                row, x = table.row[cell], table.value[cell]
                raised = max(second[row], min(x, highest[row]))
                total, second[row], highest[row] = total + (raised - second[row]), raised, max(x, highest[row])
        self.size, self.total = size, total

    @kernel
    def with_arm(self, arm: int) -> float:
        table, gain = self.table, 0.0
        for cell in range(table.start[arm], table.start[arm + 1]):
            row = table.row[cell]
            gain += max(min(table.value[cell], self.highest[row]) - self.second[row], 0.0)
        return (self.total + gain) / len(self.second)


class SoftMaxOnTable(OnTable):
    """`extra` is each cell's weight less that of a 0, which is 1. `idle` is a row's reward if the next arm pays 0."""

    extra: Floats
    weight: Floats
    paid: Floats
    idle: Floats
    total: float

    def __init__(self, table: ReplayArms, formula: Formula, k: int, temperature: float) -> None:
        super().__init__(table, formula, k)
        self.extra, (self.weight, self.paid, self.idle) = (
            np.expm1(table.value / temperature),
            np.zeros((3, len(table.best))),
        )
        self.cost = 8 + (4 * len(table.value) + 4 * k * len(table.best)) // table.n

    @kernel
    def hold(self, chosen: Indices, size: int) -> None:
        table, total = self.table, 0.0
        for row in range(len(self.paid)):
            self.weight[row], self.paid[row] = size + 1.0, 0.0
        for arm in chosen[:size]:
            for cell in range(table.start[arm], table.start[arm + 1]):
                self.weight[table.row[cell]] += self.extra[cell]
                self.paid[table.row[cell]] += table.value[cell] * (self.extra[cell] + 1.0)
        for row in range(len(self.paid)):
            self.idle[row] = self.paid[row] / self.weight[row]
            total += self.idle[row]
        self.total = total

    @kernel
    def with_arm(self, arm: int) -> float:
        table, gain = self.table, 0.0
        for cell in range(table.start[arm], table.start[arm + 1]):
            row, extra = table.row[cell], self.extra[cell]
            gain += (self.paid[row] + table.value[cell] * (extra + 1.0)) / (self.weight[row] + extra) - self.idle[row]
        return (self.total + gain) / len(self.paid)
