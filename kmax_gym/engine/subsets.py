"""Actions that are sets of arms."""

import numpy as np
from gymnasium import spaces

from kmax_gym.compiled.arrays import Mask, unsigned
from kmax_gym.compiled.random import REPAIR, derive, sample_front
from kmax_gym.compiled.sorting import sort_arms
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.actions import Actions
from kmax_gym.engine.stage import Stage
from kmax_gym.round import Round
from kmax_gym.rules import Rules


class SetActions(Actions):
    """A 0/1 flag for each arm. In `flags`, any number but 0 and 1 that was not `packed` is -1."""

    flags: Mask
    packed: bool

    def __init__(self, rules: Rules, copies: int, strict: bool) -> None:
        super().__init__(rules, (copies, rules.n), strict)
        self.flags = np.zeros(copies * rules.n, np.int8)
        self.small_set = rules.k if rules.k <= 16 else -1

    def space(self) -> spaces.Space[np.ndarray]:
        return spaces.MultiBinary(len(self.blank))

    def complaint(self) -> str:
        wrong = (self.flags if self.packed else self.numbers)[(self.flags != 0) & (self.flags != 1)][0]
        return f"an action must hold only 0 and 1, got {wrong}"

    @kernel
    def take(self, given: bytes) -> None:
        flags, self.packed = self.flags, len(given) == len(self.flags)
        if self.packed:
            for place in range(len(flags)):
                flags[place] = given[place]
        else:
            for place in range(len(flags)):
                number = self.numbers[place]
                flags[place] = 1 if number == 1.0 else 0 if number == 0.0 else -1

    @kernel
    def well_formed(self, first: int, last: int) -> bool:
        n, seen = len(self.blank), np.int8(0)
        for place in range(np.uint64(first * n), np.uint64(last * n)):
            seen = np.int8(seen | self.flags[place])
        return bool(0 <= seen <= 1)

    @kernel
    def select(self, copy: int, stage: Stage, out: Round) -> None:
        n, asked = len(self.blank), np.uint64(0)
        for slot in range(n):
            out.arms[asked] = slot
            asked += np.uint64(self.flags[np.uint64(copy * n + slot)])
        self._complete(int(asked), unsigned(copy), stage, out)

    @kernel
    def admit(self, stage: Stage, out: Round) -> None:
        arms, asked = out.arms, 0
        for place in range(out.size):
            slot = arms[unsigned(asked)] = arms[place]
            asked += self.blank[slot] == 0
            self.blank[slot] = 1
        for place in range(asked):
            self.blank[arms[place]] = 0
        sort_arms(arms, asked, self.blank)
        self._complete(asked, 0, stage, out)

    @kernel
    def _complete(self, asked: int, copy: int, stage: Stage, out: Round) -> None:
        """Drop the unavailable ones of the `asked` arms, and repair a set of the wrong size."""
        size = asked
        for place in range(asked * stage.volatile):
            size -= stage.available[copy, out.arms[place]] == 0
        if size < asked:
            size = 0
            for place in range(asked):
                slot = out.arms[unsigned(size)] = out.arms[place]
                size += stage.available[copy, slot] != 0
        out.size, out.repaired = size, asked != size
        if size > self.k or (size < self.k and not self.at_most):
            self.repair(copy, stage, out)

    @kernel
    def repair(self, copy: int, stage: Stage, out: Round) -> None:
        """Keep a uniform k of too many arms, or fill up too few uniformly from the available ones."""
        arms, size = out.arms, out.size
        if size > self.k:
            sample_front(derive(derive(out.key, REPAIR), out.t), arms, size, self.k)
            out.size = self.k
        else:
            for place in range(size):
                self.blank[arms[place]] = 1
            out.size += self._draw_spares(self.k - size, copy, stage, out)
            for place in range(out.size):
                arms[place] = arms[place] if place < size else self.spares[place - size]
                self.blank[arms[place]] = 0
        out.repaired |= out.size != size
        sort_arms(arms, out.size, self.blank)
