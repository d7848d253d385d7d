"""The best set of an instance, for callers in Python."""

import dataclasses

import numpy as np
from numpy.typing import ArrayLike

from kmax_gym import checks
from kmax_gym.oracles.methods import WORK_ONCE, build
from kmax_gym.oracles.oracle import TOLERANCE
from kmax_gym.sources import Source, fixed


@dataclasses.dataclass(frozen=True)
class Solution:
    """Arms by rising index, their expected reward, and a bound that no available set exceeds."""

    arms: tuple[int, ...]
    value: float
    upper_bound: float

    @property
    def proved(self) -> bool:
        """Whether the set is known to be a best one."""
        return self.upper_bound <= self.value + TOLERANCE


def solve(
    instance: Source,
    k: int,
    available: ArrayLike | None = None,
    method: str = "auto",
    *,
    eps: float | None = None,
    max_nodes: int | None = None,
) -> Solution:
    """Find the `k` arms with the highest expected maximum, among those that the 0/1 mask `available` allows.

    `method` is "dp" (exact, independent binary arms), "exact" (branch and bound, stopped after `max_nodes`),
    "auto" (the first of those that fits), "greedy", or "ptas" (at least 1 - `eps` of the best).
    """
    instance = fixed(instance)
    n = instance.n
    k = checks.whole("k", k, 1, n)
    checks.search_size(n, k)
    mask = np.ones(n, np.int8) if available is None else checks.mask("available", available, (n,))
    arms, out = instance.law.compile(), np.zeros(n, np.uint32)
    binary = instance.outcomes == "binary"
    oracle = build(method, arms, k, binary=binary, work=WORK_ONCE, max_nodes=max_nodes, eps=eps, fixed_values=True)
    chosen = np.sort(out[: oracle.solve(mask, out)])
    value = arms.gather(chosen, len(chosen))
    bound = value + oracle.slack
    if method in ("greedy", "ptas") and k < mask.sum():
        score = np.zeros(n)
        tangent = arms.tangent(chosen, k, mask, score) + np.sort(score)[-k:].sum()
        greedy_share = 1 - (1 - 1 / k) ** k
        bound = max(value, min(tangent, value / greedy_share if method == "greedy" else bound))
    return Solution(tuple(chosen.tolist()), value, float(min(bound, max(value, 1.0))))
