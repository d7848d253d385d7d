"""The exact oracle for binary arms that share coins, given the context."""

import numpy as np

from kmax_gym.arms.independent import IndependentArms, binary_arms
from kmax_gym.arms.shared_coins import CoinArms
from kmax_gym.compiled.arrays import Indices, Mask
from kmax_gym.compiled.struct import kernel
from kmax_gym.oracles.dp import DynamicProgramme
from kmax_gym.oracles.oracle import Oracle


class SharedCoinOracle(Oracle):
    """Of the available arms on one coin, only that of the highest value matters. Those `leading` arms are independent.

    `arms` must have one row of chances.
    """

    arms: CoinArms
    independent: IndependentArms
    programme: DynamicProgramme
    by_value: Indices
    leading: Mask
    has_leader: Mask

    def __init__(self, arms: CoinArms, k: int) -> None:
        super().__init__(arms.n, k)
        self.arms, self.independent = arms, binary_arms(arms.n)
        self.independent.value[:] = arms.value
        self.programme = DynamicProgramme(self.independent, k)
        self.by_value = np.argsort(-arms.value, kind="stable").astype(np.uint32)
        self.leading, self.has_leader = np.zeros(arms.n, np.int8), np.zeros(arms.chance.shape[1], np.int8)

    @kernel
    def solve(self, available: Mask, out: Indices) -> int:
        for coin in range(len(self.has_leader)):
            self.has_leader[coin] = 0
        for arm in self.by_value:
            coin = self.arms.coin[arm]
            self.independent.below[arm] = 1.0 - self.arms.chance[0, coin]
            self.leading[arm] = available[arm] > self.has_leader[coin]
            self.has_leader[coin] |= available[arm]
        size = self.programme.solve(self.leading, out)
        for arm in self.by_value:
            if size == self.k:
                break
            out[size] = arm
            size += available[arm] > self.leading[arm]
        return size
