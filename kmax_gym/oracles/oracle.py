"""What every compiled oracle offers."""

import numpy as np

from kmax_gym.compiled.arrays import Indices, Mask
from kmax_gym.compiled.jit import inline
from kmax_gym.compiled.struct import Struct, kernel, virtual

TOLERANCE = 1e-12  # expected rewards this close count as equal


@inline
def slack_between(best: float, ceiling: float) -> float:
    """Return how far a bound on all sets lies above the best one found, or 0 if they count as equal."""
    return ceiling - best if ceiling > best + TOLERANCE else 0.0


class Oracle(Struct):
    """Picks up to `k` available arms. Of equal arms it takes the one that comes first in `priority`.

    After `solve`, no available set is worth more than the picked one plus `slack`. `solve` is a function of
    the arms, the mask and the priority alone, so that results reproduce. One that `stops_at_a_sure_one` needs
    nothing of the arms that come, in priority, after an available one that always pays 1.
    """

    k: int
    priority: Indices
    slack: float
    stops_at_a_sure_one: bool

    def __init__(self, n: int, k: int) -> None:
        self.k = k
        self.priority = np.arange(n, dtype=np.uint32)

    @virtual
    def solve(self, available: Mask, out: Indices) -> int:
        """Write the picked arms to `out`, which has room for n, and return how many there are."""
        return 0

    @virtual
    def restart(self) -> None:
        """Take note of a new `priority`."""

    @kernel
    def list_available(self, available: Mask, out: Indices) -> int:
        """Write the available arms to `out` by priority, and return how many there are."""
        count = 0
        for arm in self.priority:
            out[count] = arm
            count += available[arm]
        return count
