"""Builds an oracle for the max reward from its name."""

from kmax_gym import checks
from kmax_gym.instances.arms import Arms
from kmax_gym.instances.independent import IndependentArms
from kmax_gym.oracles.dp import DynamicProgramme
from kmax_gym.oracles.exact import BranchAndBound
from kmax_gym.oracles.greedy import Greedy
from kmax_gym.oracles.oracle import Oracle

METHODS = ("auto", "greedy", "dp", "exact", "ptas")

# The default work limits, in numbers read: for one search, and for a search in every round.
WORK_ONCE = 300_000_000
WORK_EACH_ROUND = 3_000_000
MAX_NODES = 10**9


def build(
    method: str,
    arms: Arms,
    k: int,
    *,
    binary: bool,
    work: int = WORK_EACH_ROUND,
    max_nodes: int | None = None,
    eps: float | None = None,
) -> Oracle:
    """Return an oracle over `arms`. "auto" is the DP where they are independent and `binary`, else "exact"."""
    checks.choice("oracle", method, METHODS)
    nodes = max(work // arms.cost, 1) if max_nodes is None else checks.whole("max_nodes", max_nodes, 1, MAX_NODES)
    if eps is not None and method != "ptas":
        raise ValueError(f"eps is an option of the 'ptas' oracle, not of {method!r}")
    if method in ("auto", "dp") and binary and isinstance(arms, IndependentArms):
        return DynamicProgramme(arms, k)
    if method == "dp":
        raise ValueError("the 'dp' oracle needs independent binary arms: use 'exact' or 'greedy'")
    return Greedy(arms, k) if method == "greedy" else BranchAndBound(arms, k, nodes)
