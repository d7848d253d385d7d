"""The sets that may challenge the leader."""

import numpy as np

from kmax_gym.compiled.arrays import Floats, Indices
from kmax_gym.compiled.random import uniform
from kmax_gym.compiled.struct import Struct, kernel

_ONE_MORE_SWAP = 0.25


class Rivals(Struct):
    """Draws `arms` from a leader by a geometric number of swaps, so every set can come up, and near ones most often.

    `weight[d]` is about the chance of one given set that is d swaps away.
    """

    weight: Floats
    arms: Indices
    n: int

    def __init__(self, n: int, k: int) -> None:
        swaps = np.arange(1, min(k, n - k) + 1)
        steps = _ONE_MORE_SWAP * swaps**2 / ((k + 1 - swaps) * (n - k + 1 - swaps))
        self.weight = np.append(0.0, np.cumprod(steps) / _ONE_MORE_SWAP)
        self.arms, self.n = np.zeros(k, np.uint32), n

    @kernel
    def draw(self, key: int, leader: Indices, donor: Indices) -> bool:
        """Draw `arms`, and return whether they are distinct. Half of the new ones come from the set `donor`."""
        arms, swaps = self.arms, 1
        for place in range(len(arms)):
            arms[place] = leader[place]
        while uniform(key, -swaps) < _ONE_MORE_SWAP:
            swaps += 1
        for swap in range(swaps):
            u = 2.0 * uniform(key, 2 * swap)
            new = int(u * self.n) if u < 1.0 else np.int64(donor[int((u - 1.0) * len(donor))])
            for arm in arms:
                if arm == new:
                    return False
            arms[int(uniform(key, 2 * swap + 1) * len(arms))] = new
        return True
