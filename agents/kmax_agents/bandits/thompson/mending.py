"""A good set under any reward, by a few swaps from one that was good last round."""

import math

import numpy as np

from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.sorting import Sorter
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.oracles.objective import Objective
from kmax_gym.oracles.swaps import Swaps

_WORK, _FEWEST_SWAPS = 100, 3  # a round goes over 100 / k slots, and at least this many
_MOST_EXTRA = 8  # and two more for each slot that was empty, up to this many
_PROMISING = 16  # the outsiders that may take one of those slots


class Mending(Struct):
    """Offers the slots of the weakest members to the best outsiders. It works out only a few whole sets, for any k.

    An arm's `worth` is the reward of the old set with a copy of that arm in its last slot.
    """

    objective: Objective
    swaps: Swaps
    sorter: Sorter
    worth: Floats
    listed: Indices
    member: Mask

    def __init__(self, objective: Objective, k: int, any_size: bool) -> None:
        n = objective.n
        self.objective, self.swaps, self.sorter = objective, Swaps(objective, k, any_size), Sorter(n)
        self.worth, self.listed, self.member = np.zeros(n), np.zeros(n, np.uint32), np.zeros(n, np.int8)

    @kernel
    def mend(self, out: Indices, size: int, arms: Indices, available: Mask) -> int:
        """Fill and improve the set in `out` with the available `arms`, which include it, and return its size."""
        swaps, listed, k = self.swaps, self.listed, self.swaps.k
        least = self.objective.measure(out, size) if swaps.any_size else -math.inf
        slots = max(_WORK // k, _FEWEST_SWAPS) + min(2 * (k - size), _MOST_EXTRA)
        count = self._rank(out, min(size, k - 1), arms, available)
        for arm in out[:size]:
            self.member[arm] = 1
        size = outsiders = 0
        for arm in listed[:count]:
            out[size] = listed[outsiders] = arm
            size, outsiders, self.member[arm] = size + self.member[arm], outsiders + 1 - self.member[arm], 0
        rest = listed[:outsiders]
        while size < k and len(rest) and self.worth[rest[0]] > least:
            out[size], size, rest = rest[0], size + 1, rest[1:]
        for place in range(size >> 1):  # the weakest go first
            out[place], out[size - 1 - place] = out[size - 1 - place], out[place]
        if not len(rest) and not swaps.any_size:
            return size
        self._swap_many(out, size, rest)
        promising = min(len(rest), _PROMISING)
        swaps.nodes = slots * max(promising, 1)
        return swaps.climb(out, size, rest, promising)

    @kernel
    def _rank(self, held: Indices, size: int, arms: Indices, available: Mask) -> int:
        """List the available `arms` by falling `worth`, and return how many there are."""
        self.objective.hold(held, size)
        count = 0
        for arm in arms:
            if available[arm]:
                self.listed[count], self.sorter.rank[arm], self.worth[arm] = arm, count, self.objective.with_arm(arm)
                count += 1
        self.sorter.sort(self.listed, count, self.worth)
        return count

    @kernel
    def _swap_many(self, members: Indices, size: int, outsiders: Indices) -> None:
        """Swap the first third of the members at once if that gains, or else the first ninth, and so on."""
        many = min(len(outsiders), size // 3)
        before = self.objective.measure(members, size) if many >= _FEWEST_SWAPS else 0.0
        while many >= _FEWEST_SWAPS:
            self._exchange(members, outsiders, many)
            if self.objective.measure(members, size) > before:
                return
            self._exchange(members, outsiders, many)
            many //= 3

    @kernel
    def _exchange(self, members: Indices, outsiders: Indices, many: int) -> None:
        for place in range(many):
            members[place], outsiders[place] = outsiders[place], members[place]
