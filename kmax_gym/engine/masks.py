"""The kernels of the availability processes."""

import numpy as np

from kmax_gym.compiled.arrays import FloatRows, Floats, Indices, Ints, Mask, MaskRows
from kmax_gym.compiled.random import TICKETS, ticket, uniform
from kmax_gym.compiled.struct import Struct, kernel, virtual


class Masks(Struct):
    """Leaves the mask as it is."""

    @virtual
    def advance(self, key: int, t: int, arm_at: Indices, memory: Mask, mask: Mask) -> None:
        """Overwrite `mask` with that of round `t`, counting from 0. Entry `slot` is arm `arm_at[slot]`.

        `key` is this round's source of luck. `memory` is the process's own, and all 0 in the first round.
        """


class ChainMasks(Masks):
    """Each arm is a Markov chain, and `chance[arm, state]` is its probability of being available next.

    The states are: 0, before the first round; 1, never yet available; 2, available; 3, gone.
    """

    chance: FloatRows

    def __init__(self, first: Floats, arrive: Floats, stay: Floats, rejoin: Floats) -> None:
        self.chance = np.column_stack([first, arrive, stay, rejoin])

    @kernel
    def advance(self, key: int, t: int, arm_at: Indices, memory: Mask, mask: Mask) -> None:
        for slot in range(len(mask)):
            state = np.uint8(memory[slot])
            here = uniform(key, slot) < self.chance[arm_at[slot], state]
            mask[slot] = here
            memory[slot] = 2 * here + (1 - here) * (1 | (state & 2))


class CoinMasks(Masks):
    """Each arm is available with its own chance, whatever came before: that is, on its first `winning` tickets."""

    winning: Ints

    def __init__(self, chance: Floats) -> None:
        self.winning = np.ceil(chance * TICKETS).astype(np.int64)

    @kernel
    def advance(self, key: int, t: int, arm_at: Indices, memory: Mask, mask: Mask) -> None:
        for slot in range(len(mask)):
            mask[slot] = ticket(key, slot) < self.winning[arm_at[slot]]


class ScheduledMasks(Masks):
    """Reads the rows of a table in a cycle."""

    rows: MaskRows

    def __init__(self, rows: MaskRows) -> None:
        self.rows = rows

    @kernel
    def advance(self, key: int, t: int, arm_at: Indices, memory: Mask, mask: Mask) -> None:
        row = self.rows[t % len(self.rows)]
        for slot in range(len(mask)):
            mask[slot] = row[arm_at[slot]]
