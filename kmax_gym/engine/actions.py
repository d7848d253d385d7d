"""Turns an action into the arms that play, repaired if it is not legal."""

import numpy as np
from gymnasium import spaces

from kmax_gym.compiled.arrays import Floats, Indices, Mask, unsigned
from kmax_gym.compiled.random import REPAIR, derive, sample_front
from kmax_gym.compiled.struct import Struct, kernel, virtual
from kmax_gym.engine.stage import Stage
from kmax_gym.round import Round
from kmax_gym.rules import Rules


class Actions(Struct):
    """An action for each copy, which Python hands over by `checks.packed`: as bytes, or else in `numbers`.

    `blank` is scratch space with a 0 for each arm.
    """

    k: int
    at_most: bool
    strict: bool
    small_set: int = -1  # k, if actions are sets and sorting by counting is quickest
    numbers: Floats
    rank: Indices
    ranked: bool
    spares: Indices
    blank: Mask

    def __init__(self, rules: Rules, shape: tuple[int, int], strict: bool) -> None:
        self.k, self.at_most, self.strict = rules.k, rules.at_most, strict
        self.shape, self.numbers = shape, np.zeros(shape[0] * shape[1])
        self.rank = np.zeros(rules.k, np.uint32)
        self.spares, self.blank = np.zeros(rules.n + 1, np.uint32), np.zeros(rules.n, np.int8)

    def space(self) -> spaces.Space[np.ndarray]:
        """Return one copy's action space."""
        raise NotImplementedError

    def complaint(self) -> str:
        """Say why an action is not well formed."""
        raise NotImplementedError

    @virtual
    def take(self, given: bytes) -> None:
        """Take in the actions."""

    @virtual
    def well_formed(self, first: int, last: int) -> bool:
        """Whether the actions of these copies lie in the action space."""
        return False

    @virtual
    def select(self, copy: int, stage: Stage, out: Round) -> None:
        """Make the copy's action the round's arms."""

    @virtual
    def admit(self, stage: Stage, out: Round) -> None:
        """Make legal the arms that a compiled policy chose for the first copy, which may hold repeats."""

    @kernel
    def _admit_as_it_is(self, chosen: Indices, size: int, stage: Stage, out: Round) -> bool:
        """The usual case of `admit`: sort a small legal set into the round's arms, or return False."""
        if size != self.small_set:
            return False
        legal = self.ranked & (out.size == size)
        for place in range(size):  # most choices are the last round's again
            legal &= out.arms[self.rank[place]] == chosen[place]
        if not legal:
            legal = self.ranked = self._rank(chosen, size, out)
        for place in range(size * (legal & stage.volatile)):
            legal &= stage.available[0, chosen[place]] != 0
        out.size, out.repaired = size, False
        return legal

    @kernel
    def _rank(self, chosen: Indices, size: int, out: Round) -> bool:
        """Put each chosen arm at its `rank` in the round's arms, and return whether all exist and differ."""
        total = 0
        for place in range(size):
            arm, rank = chosen[place], 0
            if arm >= len(self.blank):
                return False
            for other in range(size):
                rank += chosen[other] < arm
            out.arms[unsigned(rank)], self.rank[place] = arm, rank
            total += rank
        return 2 * total == size * (size - 1)

    @kernel
    def _draw_spares(self, wanted: int, copy: int, stage: Stage, out: Round) -> int:
        """Put in `spares` up to `wanted` uniform available arms that `blank` does not mark, and return how many."""
        count = 0
        for slot in range(len(self.blank)):
            self.spares[count] = slot
            count += (self.blank[slot] == 0) & (stage.available[copy, slot] != 0)
        sample_front(derive(derive(out.key, REPAIR), out.t), self.spares, count, min(wanted, count))
        return min(wanted, count)
