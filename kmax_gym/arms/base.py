"""What the environment and the oracles ask of any kind of arms."""

import math

from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.struct import Struct, kernel, virtual
from kmax_gym.round import Round


class Arms(Struct):
    """Arms to draw from, and a set of them that grows one arm at a time.

    `expected` is the expected maximum of the arms pushed since `clear`. `cost` is about how many numbers
    `gain` reads, which turns a work limit into a count of nodes. `changing` arms are rewritten by their
    `Dynamics`, in their chances alone if it `keeps_values`, and `certain` ones pay for sure what they then hold.
    """

    changing = keeps_values = certain = False

    n: int
    cost: int
    expected: float

    @virtual
    def draw(self, key: int, played: Round) -> None:
        """Draw the outcomes of the played arms, each as a function of the round's key and the slot."""

    @virtual
    def clear(self) -> None:
        """Empty the set."""

    @virtual
    def push(self, arm: int) -> None:
        """Add an arm to the set."""

    @virtual
    def gain(self, arm: int) -> float:
        """Return what pushing `arm` would add to `expected`."""
        return math.nan

    @virtual
    def survey(self, priority: Indices, available: Mask, enough: int, listed: Indices, means: Floats) -> int:
        """List the available arms by priority, with their means, and return how many. The set must be empty.

        It may stop with more than `enough`, once it has met an arm that always pays 1.
        """
        count = 0
        for arm in priority:
            if available[arm]:
                listed[count], means[count] = arm, self.gain(arm)
                count += 1
        return count

    @virtual
    def headroom(self) -> float:
        """Return a number, 1 for the empty set, over which no surveyed arm's gain rises as the set grows."""
        return 1.0

    @virtual
    def tangent(self, chosen: Indices, size: int, available: Mask, score: Floats) -> float:
        """Return `base` and fill `score` so that no available set can expect more than `base` plus its scores.

        The bound should be close for sets like `chosen`, which is the set now pushed.
        """
        return math.nan

    @kernel
    def gather(self, chosen: Indices, size: int) -> float:
        """Make `chosen` the set, and return its expected maximum."""
        self.clear()
        for place in range(size):
            self.push(chosen[place])
        return self.expected
