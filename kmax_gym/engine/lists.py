"""Actions that are ordered lists of arms."""

import numpy as np
from gymnasium import spaces

from kmax_gym.compiled.packing import unpack
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.actions import Actions
from kmax_gym.engine.stage import Stage
from kmax_gym.round import Round
from kmax_gym.rules import Rules


class ListActions(Actions):
    """An arm for each of k places. A repeat or an unavailable arm gives its place to a uniform unlisted one.

    Where no available arm is left for a place, the list closes up, and that is no repair.
    """

    def __init__(self, rules: Rules, copies: int, strict: bool) -> None:
        super().__init__(rules, (copies, rules.k), strict)

    def space(self) -> spaces.Space[np.ndarray]:
        return spaces.MultiDiscrete([len(self.blank)] * self.k)

    def complaint(self) -> str:
        wrong = self.numbers[~np.isin(self.numbers, np.arange(len(self.blank)))][0]
        return f"a list must hold only arms from 0 to {len(self.blank) - 1}, got {wrong:g}"

    @kernel
    def take(self, given: bytes) -> None:
        unpack(given, self.numbers)

    @kernel
    def well_formed(self, first: int, last: int) -> bool:
        for entry in self.numbers[first * self.k : last * self.k]:
            if not (0 <= entry < len(self.blank) and entry == int(entry)):
                return False
        return True

    @kernel
    def select(self, copy: int, stage: Stage, out: Round) -> None:
        for place in range(self.k):
            out.arms[place] = int(self.numbers[copy * self.k + place])
        self.complete(self.k, copy, stage, out)

    @kernel
    def admit(self, stage: Stage, out: Round) -> None:
        self.complete(min(out.size, self.k), 0, stage, out)

    @kernel
    def complete(self, asked: int, copy: int, stage: Stage, out: Round) -> None:
        arms, vacant, gaps = out.arms, len(self.blank), 0
        for place in range(self.k):
            if place < asked and stage.available[copy, arms[place]] and not self.blank[arms[place]]:
                self.blank[arms[place]] = 1
            else:
                arms[place] = vacant
                gaps += 1
        spares = self._draw_spares(gaps, copy, stage, out) if gaps else 0
        size, used = 0, 0
        for place in range(self.k):
            if arms[place] == vacant and used < spares:
                arms[place] = self.spares[used]
                used += 1
            if arms[place] != vacant:
                arms[size], self.blank[arms[place]] = arms[place], 0
                size += 1
        out.size, out.repaired = size, spares > 0
