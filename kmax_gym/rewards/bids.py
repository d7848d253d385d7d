"""The soft-max of independent arms as one integral, and the nodes to work it out on.

Give each arm the bid outcome / temperature + G, with G standard Gumbel. The highest bid then wins with the
soft-max's chances. So the reward is the integral over y of each arm's outcome times the density of its bid at y,
times the chance that all other bids are lower. The integrand is smooth, so evenly spaced nodes are right to 1e-12.
"""

import math

import numpy as np

from kmax_gym.arms.independent import IndependentArms
from kmax_gym.compiled.arrays import Floats
from kmax_gym.compiled.struct import Struct, kernel

_STEP = 0.3
_TINY = 1e-200  # less is taken as 0, since subnormal numbers are slow
_BELOW, ABOVE = 3.6, 36.0  # G falls outside these distances from 0 with a negligible chance


def node_count(span: float, k: int) -> int:
    """Return how many nodes serve `k` arms whose bids are centred from 0 to `span`."""
    return 4 * math.ceil((span + math.log(k) + 2 * _BELOW) / _STEP / 4)


class Bids(Struct):
    """Nodes for bids of the atoms, each of which is centred at its `centre`, from 0 to `span`.

    Past the highest centre the nodes spread out exponentially, which covers the long tail with few of them.
    `fall` is the ratio of exp(-node) to that at the node before.
    """

    arms: IndependentArms
    centre: Floats
    log_k: float
    count: int
    node: Floats
    width: Floats
    fall: Floats
    passed: Floats

    def __init__(self, arms: IndependentArms, k: int, span: float) -> None:
        self.arms, self.centre, self.log_k = arms, np.zeros(len(arms.value)), math.log(k)
        self.node, self.width, self.fall, self.passed = np.zeros((4, node_count(span, k) + 1))

    @kernel
    def lay(self, span: float) -> None:
        self.count = min(4 * math.ceil((span + self.log_k + 2 * _BELOW) / _STEP / 4), len(self.node) - 1)
        for place in range(self.count):
            spread = math.exp(place * _STEP - _BELOW - span - self.log_k + _STEP)
            self.node[place], self.width[place] = place * _STEP - _BELOW + spread, _STEP * (1.0 + spread)
            self.fall[place] = math.exp(self.node[max(place - 1, 0)] - self.node[place])

    @kernel
    def fill(self, arm: int, lower: Floats, paid: Floats) -> None:
        """Write the chance that the arm bids below each node, and its outcome times its bid's mass there."""
        arms, above = self.arms, 1.0
        for place in range(self.count):
            lower[place] = paid[place] = self.passed[place] = 0.0
        for atom in range(arms.start[arm], arms.stop[arm]):
            self._add(self.centre[atom], arms.value[atom], above - arms.below[atom], lower, paid)
            above = arms.below[atom]
        self._add(0.0, 0.0, above, lower, paid)
        total = 0.0
        for place in range(self.count):
            total += self.passed[place]
            lower[place] += total

    @kernel
    def _add(self, centre: float, outcome: float, chance: float, lower: Floats, paid: Floats) -> None:
        place = max(int(centre / _STEP) - 1, 0)
        rate = math.exp(centre - self.node[place]) if chance else 0.0
        while chance and place < self.count and self.node[place] < centre + ABOVE:
            share = chance * math.exp(-rate)
            lower[place] += share
            paid[place] += share * rate * outcome * self.width[place]
            place += 1
            rate *= self.fall[place]
        self.passed[place] += chance


class Race(Struct):
    """The two curves of `Bids.fill` for the highest bid of a set."""

    lower: Floats
    paid: Floats

    def __init__(self, nodes: int) -> None:
        self.lower, self.paid = np.zeros((2, nodes))

    @kernel
    def _clear(self, count: int) -> None:
        for place in range(count):
            self.lower[place], self.paid[place] = 1.0, 0.0

    @kernel
    def _enter(self, lower: Floats, paid: Floats, count: int) -> None:
        for place in range(count):
            total = self.paid[place] * lower[place] + self.lower[place] * paid[place]
            self.paid[place] = total if total > _TINY else 0.0
        for place in range(count):
            product = self.lower[place] * lower[place]
            self.lower[place] = product if product > _TINY else 0.0

    @kernel
    def _expected_with(self, lower: Floats, paid: Floats, count: int) -> float:
        """Four sums side by side, since one would wait for each addition in turn."""
        ours, theirs, a, b, c, d = self.paid, self.lower, 0.0, 0.0, 0.0, 0.0
        for block in range(count >> 2):
            at = np.uint64(4 * block)
            a += ours[at] * lower[at] + theirs[at] * paid[at]
            at += np.uint64(1)
            b += ours[at] * lower[at] + theirs[at] * paid[at]
            at += np.uint64(1)
            c += ours[at] * lower[at] + theirs[at] * paid[at]
            at += np.uint64(1)
            d += ours[at] * lower[at] + theirs[at] * paid[at]
        return (a + b) + (c + d)
