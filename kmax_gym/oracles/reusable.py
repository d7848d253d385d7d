"""An oracle that a Python agent builds once and asks in every round."""

import numpy as np
from numpy.typing import ArrayLike

from kmax_gym import checks
from kmax_gym.arms.independent import IndependentArms
from kmax_gym.compiled.arrays import FloatRows, Floats, Indices, Mask
from kmax_gym.compiled.random import AGENT, Stream
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.oracles.methods import build
from kmax_gym.oracles.oracle import Oracle


class MaxOracle:
    """Picks the k of n independent arms that have the highest expected maximum, for arms that differ in each call.

    `method` is as in `solve`. Of equal arms it takes the lowest index, or with a `seed` the first in a random
    order. `value` is the expected maximum of the last answer.
    """

    def __init__(self, n: int, k: int, method: str = "auto", seed: int | None = None) -> None:
        self.n = checks.whole("n", n, 1, checks.MAX_ARMS)
        self.k, self.method = checks.whole("k", k, 1, self.n), method
        self.seed = None if seed is None else checks.seed("seed", seed)
        checks.search_size(self.n, self.k)
        self._buffers = _Buffers(self, 1)

    def binary(self, p: ArrayLike, v: ArrayLike, available: ArrayLike | None = None) -> np.ndarray:
        """Return the 0/1 action for arms that pay `v[i]` with probability `p[i]`, under a 0/1 mask."""
        if self._buffers.width != 1:
            self._buffers = _Buffers(self, 1)
        checks.copy_into(self._buffers.probs[:, 0], "p", p)
        checks.copy_into(self._buffers.values[:, 0], "v", v)
        return self._answer(available)

    def categorical(self, values: ArrayLike, probs: ArrayLike, available: ArrayLike | None = None) -> np.ndarray:
        """The same for two tables with a row for each arm. Pad short rows with probabilities of 0."""
        table = probs if isinstance(probs, np.ndarray) else checks.floats("probs", probs)
        if table.ndim != 2 or not 0 < table.size <= checks.MAX_VALUES:
            raise ValueError(f"probs must be a table with a row for each arm, got shape {table.shape}")
        if self._buffers.width != table.shape[1]:
            self._buffers = _Buffers(self, table.shape[1])
        checks.copy_into(self._buffers.probs, "probs", table)
        checks.copy_into(self._buffers.values, "values", values)
        return self._answer(available)

    def _answer(self, available: ArrayLike | None) -> np.ndarray:
        buffers = self._buffers
        if available is None:
            buffers.given[...] = 1
        else:
            checks.copy_into(buffers.given, "available", available)
        if not buffers.answer():
            checks.mask("available", buffers.given, None)
            for name, table in (("the values", buffers.values), ("the probabilities", buffers.probs)):
                checks.unit(name, table[:, 0] if buffers.width == 1 else table)
            raise ValueError(f"the probabilities of arm {buffers.probs.sum(axis=1).argmax()} sum to more than 1")
        return buffers.action.copy()

    @property
    def value(self) -> float:
        """The expected maximum of the last answer."""
        return self._buffers.arms.gather(self._buffers.chosen, self._buffers.size)


class _Buffers(Struct):
    """Buffers for arms of `width` values each, which Python fills."""

    arms: IndependentArms
    oracle: Oracle
    values: FloatRows
    probs: FloatRows
    given: Floats
    available: Mask
    chosen: Indices
    size: int
    action: Mask

    def __init__(self, owner: MaxOracle, width: int) -> None:
        n, self.width = owner.n, width
        start = np.arange(n + 1, dtype=np.uint32) * np.uint32(width)
        self.arms = IndependentArms(start[:-1].copy(), start[1:].copy(), np.zeros(n * width), np.ones(n * width))
        self.oracle = build(owner.method, self.arms, owner.k, binary=width == 1)
        self.values, self.probs, self.given = np.zeros((n, width)), np.zeros((n, width)), np.zeros(n)
        self.available, self.action, self.chosen = np.zeros(n, np.int8), np.zeros(n, np.int8), np.zeros(n, np.uint32)
        if owner.seed is not None:
            Stream(owner.seed, AGENT).permute(self.oracle.priority)
        self.oracle.restart()

    @kernel
    def answer(self) -> bool:
        """Fill `action`, or return False if the input is bad."""
        for arm in range(len(self.given)):
            self.available[arm], self.action[arm] = self.given[arm] == 1.0, 0
            if not (self._load(arm) and (self.given[arm] == 0.0 or self.given[arm] == 1.0)):
                return False
        self.size = self.oracle.solve(self.available, self.chosen)
        for place in range(self.size):
            self.action[self.chosen[place]] = 1
        return True

    @kernel
    def _load(self, arm: int) -> bool:
        """Sort the arm's row by falling value, and make it the arm's atoms."""
        values, probs, left = self.values[arm], self.probs[arm], 1.0
        for end in range(len(values)):
            if not (0.0 <= values[end] <= 1.0 and 0.0 <= probs[end] <= 1.0):
                return False
            while end and values[end - 1] < values[end]:
                values[end - 1], values[end] = values[end], values[end - 1]
                probs[end - 1], probs[end] = probs[end], probs[end - 1]
                end -= 1
        for place in range(len(values)):
            left -= probs[place]
            self.arms._revalue(arm * len(values) + place, values[place])
            self.arms.below[arm * len(values) + place] = max(left, 0.0)
        return left > -1e-9
