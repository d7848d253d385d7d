"""Builds an oracle for the max reward from its name."""

from kmax_gym import checks
from kmax_gym.arms.base import Arms
from kmax_gym.arms.independent import IndependentArms
from kmax_gym.arms.rows import ReplayArms
from kmax_gym.arms.shared_coins import CoinArms
from kmax_gym.oracles.dp import DynamicProgramme
from kmax_gym.oracles.exact import BranchAndBound
from kmax_gym.oracles.greedy import Greedy
from kmax_gym.oracles.oracle import Oracle
from kmax_gym.oracles.ptas import Ptas, most_nodes
from kmax_gym.oracles.relaxed_search import RelaxedSearch
from kmax_gym.oracles.shared_coins import SharedCoinOracle
from kmax_gym.oracles.table import TableSearch

METHODS = ("auto", "greedy", "dp", "exact", "ptas")

# The default work limits, in numbers read: for one search, and for a search in every round.
WORK_ONCE = 300_000_000
WORK_EACH_ROUND = 3_000_000
MAX_NODES = 10**9
MAX_PTAS_NODES = 20_000_000  # each is held in memory
_LARGE_SET, _LARGE_SEARCH = 6, 2000  # from this k, and this n times k, the relaxation pays even in a single search


def build(
    method: str,
    arms: Arms,
    k: int,
    *,
    binary: bool,
    work: int = WORK_EACH_ROUND,
    max_nodes: int | None = None,
    eps: float | None = None,
    fixed_values: bool = False,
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
    return Greedy(arms, k) if method == "greedy" else exact(arms, k, nodes, fixed_values)


def exact(arms: Arms, k: int, nodes: int, fixed_values: bool = False) -> Oracle:
    """Return the exact search that suits these arms. With `fixed_values`, only their chances may change."""
    if isinstance(arms, ReplayArms):
        return TableSearch(arms, k, nodes)
    if isinstance(arms, CoinArms) and len(arms.chance) == 1:
        return SharedCoinOracle(arms, k)
    large = arms.n * k >= _LARGE_SEARCH and k < arms.n and (k >= _LARGE_SET or arms.changing)
    if isinstance(arms, IndependentArms) and fixed_values and large:
        return RelaxedSearch(arms, k, nodes)
    return BranchAndBound(arms, k, nodes)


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
