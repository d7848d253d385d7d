"""Weighted sums of the highest outcome, the second highest and so on, on independent arms.

Such a reward is an integral over x of a function of how many arms pass x, so it needs no joint outcomes.
"""

import numpy as np

from kmax_gym.arms.independent import IndependentArms
from kmax_gym.compiled.arrays import Floats
from kmax_gym.compiled.struct import kernel
from kmax_gym.rewards.objectives import Formula
from kmax_gym.rewards.sweep import Sweep


class RankSum(Sweep):
    """For any `weights`, the highest outcome's first. `exactly[j]` is the chance that j arms pass x."""

    weights: Floats
    exactly: Floats
    miss: Floats

    def __init__(self, arms: IndependentArms, weights: Floats) -> None:
        super().__init__(arms)
        self.weights = weights[: max(len(np.trim_zeros(weights, "b")), 1)].copy()
        self.exactly, self.miss, self.gain[0] = np.zeros(len(self.weights)), np.ones(arms.n), weights[0]

    @kernel
    def sweep(self, count: int, size: int) -> None:
        for place in range(size):
            self.miss[place] = 1.0
        self._recount(0)
        for step in range(1, count + 1):
            before, after = self._below(step)
            self.miss[self.place[self.atoms[step - 1]]] = after
            if before == 1.0:
                self._include(after)
            elif len(self.exactly) == 1:
                self.exactly[0] *= after / before if before > 0.0 else 0.0
            else:
                self._recount(size)
            height, gain, more = 0.0, 0.0, 1.0
            for rank in range(len(self.weights)):
                more -= self.exactly[rank]
                height, gain = height + self.weights[rank] * more, gain + self.weights[rank] * self.exactly[rank]
            self.height[step], self.gain[step] = height, gain

    @kernel
    def _recount(self, size: int) -> None:
        for rank in range(len(self.exactly)):
            self.exactly[rank] = rank == 0
        for place in range(size):
            if self.miss[place] < 1.0:
                self._include(self.miss[place])

    @kernel
    def _include(self, miss: float) -> None:
        fewer = 0.0
        for rank in range(len(self.exactly)):
            self.exactly[rank], fewer = self.exactly[rank] * miss + fewer * (1.0 - miss), self.exactly[rank]


def rank_weights(formula: Formula, k: int) -> Floats:
    """Return the weights that agree with the formula on k outcomes of 0 and 1, but for a constant."""
    return np.diff([formula.apply((np.arange(k) < ones).astype(float), k) for ones in range(k + 1)])


def is_rank_sum(formula: Formula, k: int, any_size: bool, values: Floats, rounds: int) -> bool:
    """Whether the formula equals that weighted sum on random rounds of these values, of zeros and of other numbers."""
    rng, weights = np.random.default_rng(0), rank_weights(formula, k)
    table = np.where(rng.random((rounds, 1)) < 0.5, rng.choice(values, (rounds, k)), rng.random((rounds, k)))
    table *= rng.random((rounds, k)) < 1.5 * rng.random((rounds, 1))
    sizes = rng.integers(1 if any_size else k, k + 1, rounds)
    table = -np.sort(-table * (np.arange(k) < sizes[:, None]))
    close = 1e-12 * k * np.abs(weights).max()
    rows = zip(table, sizes.tolist(), (table @ weights).tolist(), strict=True)
    return all(abs(formula.apply(row, size) - paid) <= close for row, size, paid in rows)
