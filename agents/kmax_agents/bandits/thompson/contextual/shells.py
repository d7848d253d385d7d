"""Estimates how the arms do near a context, by a Kalman filter that moves from its far neighbours to its near ones."""

import numpy as np

from kmax_agents.bandits.thompson.contextual.neighbours import SHELLS, Neighbours
from kmax_gym.compiled.arrays import FloatRows, Floats, Indices
from kmax_gym.compiled.struct import Struct, kernel

_OWN_STEP, _OWN_DECAY = 0.055, 0.8  # the variance of the innermost step, and its fall from shell to shell
_SHARED_STEP = 0.06
_NOISE = 0.4


class Shells(Struct):
    """An outcome is its arm's mean, plus a `shared` effect of the context, plus the arm's `own`, plus noise.

    Both effects take a Gaussian step from one shell of neighbours to the next. The shared one keeps a hard context
    from counting against the arms that happened to be played in it. `doubt` is the variance of `own`. Variances
    are in units of that of the outcomes. Only the arms that a shell played need work there, and `met` lists `size` of
    them, shell by shell.
    """

    shared: float
    own: Floats
    doubt: Floats
    steps: Floats
    count: Floats
    error: Floats
    met: Indices
    size: int

    def __init__(self, n: int) -> None:
        self.steps = _OWN_STEP * _OWN_DECAY ** np.arange(SHELLS)
        (self.own, self.count, self.error), self.doubt = np.zeros((3, n)), np.full(n, self.steps.sum())
        self.met = np.zeros(SHELLS * n, np.uint32)

    @kernel
    def estimate(self, neighbours: Neighbours, means: Floats, moves: FloatRows) -> None:
        """Run the filter. `moves[i, s]` becomes what shell s adds to arm i's own effect."""
        own, doubt, count, error, prior = self.own, self.doubt, self.count, self.error, self.steps.sum()
        for arm in self.met[: self.size]:
            own[arm], doubt[arm] = 0.0, prior
            for shell in range(SHELLS):
                moves[arm, shell] = 0.0
        self.size, shared, shared_doubt = 0, 0.0, 0.0
        for shell in range(SHELLS - 1, -1, -1):
            first, to_come = self.size, self.steps[:shell].sum()
            self._tally(neighbours, shell)
            noise, precision, pull = _NOISE + to_come + _SHARED_STEP * shell, 0.0, 0.0
            for arm in self.met[first : self.size]:
                weight = 1.0 / ((doubt[arm] - to_come) * count[arm] + noise)
                error[arm] = weight * (error[arm] - count[arm] * (means[arm] + shared + own[arm]))
                count[arm] *= weight
                precision, pull = precision + count[arm], pull + error[arm]
            shared_doubt = 1.0 / (1.0 / (shared_doubt + _SHARED_STEP) + precision)
            shared += shared_doubt * pull
            for arm in self.met[first : self.size]:
                moves[arm, shell] = (doubt[arm] - to_come) * (error[arm] - count[arm] * shared_doubt * pull)
                own[arm] += moves[arm, shell]
                doubt[arm] -= (doubt[arm] - to_come) ** 2 * count[arm]
                count[arm] = error[arm] = 0.0
        self.shared = shared

    @kernel
    def _tally(self, neighbours: Neighbours, shell: int) -> None:
        """Add the shell's arms to `met`. Put their plays there in `count`, and the sum of their outcomes in `error`."""
        first, size = np.int64(neighbours.ends[shell - 1]) if shell else 0, self.size
        for row in neighbours.near[first : min(neighbours.found, neighbours.ends[shell])]:
            for place in range(neighbours.sizes[row]):
                arm = neighbours.arms[row, place]
                if not self.count[arm]:
                    self.met[size], size = arm, size + 1
                self.count[arm] += 1.0
                self.error[arm] += neighbours.outcomes[row, place]
        self.size = size
