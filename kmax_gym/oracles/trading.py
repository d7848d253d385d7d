"""Finds the shares at which the relaxation is highest, and so its tangent is lowest."""

import math

import numpy as np

from kmax_gym.compiled.arrays import Floats, Indices
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.oracles.oracle import TOLERANCE
from kmax_gym.oracles.relaxation import Relaxation

_CLOSE = 0.02  # the fit ends after a trade of less than this share, between scores that differ by less than this part
_HALVINGS = 7


class Trading(Struct):
    """Moves shares from one arm, the giver, to another, the taker.

    Their values cut [0, 1] into stretches. On each, the taker's a_i passes the giver's by one `lead`, and `weight` is
    the integral of the held maximum's CDF.
    """

    relaxation: Relaxation
    lead: Floats
    weight: Floats

    def __init__(self, relaxation: Relaxation) -> None:
        self.relaxation = relaxation
        self.lead, self.weight = np.zeros((2, len(relaxation.points)))

    @kernel
    def fit(self, pool: Indices, k: int) -> None:
        """Trade the pool's shares, which sum to k, from the lowest score to the highest while that pays."""
        relaxation, share = self.relaxation, self.relaxation.share
        for _ in range(k + 8):
            relaxation.hold(pool, False)
            taker, giver, highest, lowest = pool[0], pool[0], 0.0, math.inf
            for arm in pool:
                score = relaxation._score(arm)
                if (share[arm] < 1.0) & (score > highest):
                    taker, highest = arm, score
                if (share[arm] > 0.0) & (score < lowest):
                    giver, lowest = arm, score
            if highest - lowest <= TOLERANCE / k:
                break
            amount = self._best_trade(taker, giver, min(1.0 - share[taker], share[giver]))
            share[taker] += amount
            share[giver] -= amount
            if amount < _CLOSE and highest - lowest < _CLOSE * lowest:
                break

    @kernel
    def _best_trade(self, taker: int, giver: int, most: float) -> float:
        """Return the share, up to `most`, that raises the reward most. Bisection finds where its slope is 0."""
        relaxation, jump = self.relaxation, self.relaxation.jump
        weight, lead, count, total = self.weight, self.lead, 0, 0.0
        relaxation._spread(taker, 1.0)
        relaxation._spread(giver, -1.0)
        for point in relaxation.points[: relaxation.steps]:
            if jump[point] != 0.0:
                total, jump[point] = total + jump[point], 0.0
                lead[count], weight[count] = total, relaxation.excess[point]
                count += point > relaxation.lowest
        for stretch in range(count - 1):
            weight[stretch] -= weight[stretch + 1]
        low, high, amount = 0.0, most, most
        for _ in range(_HALVINGS):
            slope = 0.0
            for stretch in range(count):
                slope += weight[stretch] * lead[stretch] * math.exp(-amount * lead[stretch])
            low, high = (amount, high) if slope >= 0.0 else (low, amount)
            amount = (low + high) / 2
            if low == most:
                break
        return amount
