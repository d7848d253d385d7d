"""Builds an oracle for the max reward from its name."""

import math

from kmax_gym import checks
from kmax_gym.arms.base import Arms
from kmax_gym.arms.independent import IndependentArms
from kmax_gym.arms.rows import ReplayArms
from kmax_gym.arms.shared_coins import CoinArms
from kmax_gym.compiled.arrays import Indices
from kmax_gym.oracles.by_coin import ByCoin
from kmax_gym.oracles.dp import DynamicProgramme
from kmax_gym.oracles.exact import BranchAndBound
from kmax_gym.oracles.floors import ByFloors
from kmax_gym.oracles.greedy import Greedy
from kmax_gym.oracles.leaders import Leaders
from kmax_gym.oracles.oracle import Oracle
from kmax_gym.oracles.ptas import Ptas, most_nodes
from kmax_gym.oracles.shares import ByShares
from kmax_gym.oracles.table import TableSearch

METHODS = ("auto", "greedy", "dp", "exact", "ptas")

# The default work limits, in numbers read: for one search, for a search in every round, and for the env's
# search under each mask.
WORK_ONCE = 300_000_000
WORK_EACH_ROUND = 3_000_000
WORK_EACH_MASK = 800_000
MAX_NODES = 10**9
MAX_PTAS_NODES = 20_000_000  # each is held in memory
_OVERHEAD = 80  # what a node costs besides its gain, in numbers read
_LARGE_SET, _LARGE_SEARCH = 6, 2000  # from this k, and this n times k, the relaxation pays even in a single search
_SELDOM_WHOLE = 30  # a mask seldom leaves a larger set whole, so the best sets of all arms are a poor guide
_USUAL_RATE = 0.6


def build(
    method: str,
    arms: Arms,
    k: int,
    *,
    binary: bool,
    work: int = WORK_EACH_ROUND,
    max_nodes: int | None = None,
    eps: float | None = None,
    fixed: bool = False,
) -> Oracle:
    """Return an oracle over `arms`. "auto" is the DP where they are independent and `binary`, else "exact"."""
    checks.choice("oracle", method, METHODS)
    nodes = node_limit(arms, work, max_nodes, MAX_PTAS_NODES if method == "ptas" else MAX_NODES)
    if method == "ptas":
        return _ptas(arms, k, 0.1 if eps is None else eps, nodes if max_nodes else min(nodes, work // (20 * k)), work)
    if eps is not None:
        raise ValueError(f"eps is an option of the 'ptas' oracle, not of {method!r}")
    if method in ("auto", "dp") and binary and isinstance(arms, IndependentArms):
        return DynamicProgramme(arms, k)
    if method == "dp":
        raise ValueError("the 'dp' oracle needs independent binary arms: use 'exact' or 'greedy'")
    return Greedy(arms, k) if method == "greedy" else exact(arms, k, nodes, fixed)


def exact(arms: Arms, k: int, nodes: int, fixed: bool = False) -> Oracle:
    """Return the exact search that suits these arms. With `fixed` values, it may keep what it derives from them."""
    if isinstance(arms, ReplayArms):
        return TableSearch(arms, k, nodes)
    if isinstance(arms, CoinArms) and len(arms.chance) == 1:
        return ByCoin(arms, k)
    large = arms.n * k >= _LARGE_SEARCH and k < arms.n and (k >= _LARGE_SET or arms.changing)
    if isinstance(arms, IndependentArms) and fixed and large:
        return ByShares(arms, k, nodes)
    return BranchAndBound(arms, k, nodes)


def for_masks(arms: Arms, top: Indices, proved: bool, max_nodes: int | None) -> Oracle:
    """Return the oracle for fixed arms under mask after mask. `top` is the best set found of them all."""
    k = len(top)
    if isinstance(arms, IndependentArms):
        nodes = max_nodes or max(WORK_EACH_MASK // (_OVERHEAD // 4 + arms.cost), 1)
        return ByShares(arms, k, nodes, _USUAL_RATE if k > _SELDOM_WHOLE else 1.0)
    if not isinstance(arms, ReplayArms):
        return BranchAndBound(arms, k, node_limit(arms, WORK_EACH_ROUND, max_nodes))
    cost = _OVERHEAD + arms.usual_cost(k)
    nodes, nodes_once = max_nodes or max(WORK_EACH_MASK // cost, 1), WORK_ONCE // cost
    search, many_sets = ByFloors(arms, top, nodes, nodes_once), math.comb(arms.n, min(k, _SELDOM_WHOLE)) > nodes // 4
    return Leaders(search, nodes_once) if proved and many_sets and k <= _SELDOM_WHOLE else search


def node_limit(arms: Arms, work: int, max_nodes: int | None, most: int = MAX_NODES) -> int:
    """Return the user's `max_nodes`, or else the number of nodes that do about `work`."""
    return max(work // arms.cost, 1) if max_nodes is None else checks.whole("max_nodes", max_nodes, 1, most)


def _ptas(arms: Arms, k: int, eps: float, nodes: int, work: int) -> Ptas:
    if not isinstance(arms, IndependentArms):
        raise ValueError("the 'ptas' oracle needs independent arms: use 'exact' for replayed rows")
    if work == WORK_EACH_ROUND and most_nodes(arms.n, k) > nodes:  # refuse now, not in the middle of a run
        raise ValueError(
            f"with {arms.n:,} arms and k = {k}, the 'ptas' oracle could pass its work limit of {nodes:,} sets "
            "a round: use the 'exact' or the 'greedy' oracle"
        )
    return Ptas(arms, k, checks.number("eps", eps, 1e-4, 0.99), nodes)
