"""Chooses the oracle that finds the best available set for the env in each round."""

import math

from kmax_gym.arms.base import Arms
from kmax_gym.arms.independent import IndependentArms
from kmax_gym.arms.rows import ReplayArms
from kmax_gym.compiled.arrays import Indices
from kmax_gym.oracles.best_sets import BestSets
from kmax_gym.oracles.exact import BranchAndBound
from kmax_gym.oracles.masked_table import MaskedTableSearch
from kmax_gym.oracles.methods import WORK_EACH_ROUND, WORK_ONCE, node_limit
from kmax_gym.oracles.oracle import Oracle
from kmax_gym.oracles.relaxed_search import RelaxedSearch

_WORK_EACH_MASK = 800_000  # the default work limit, in numbers read
_INDEPENDENT_OVERHEAD, _TABLE_OVERHEAD = 20, 80  # what a node costs besides its gain, in numbers read
_SELDOM_WHOLE = 30  # a mask seldom leaves a larger set whole, so the best sets of all arms are a poor guide
_USUAL_RATE = 0.6  # the share of the arms that a mask is then assumed to leave


def for_masks(arms: Arms, top: Indices, proved: bool, max_nodes: int | None) -> Oracle:
    """Return the oracle for arms that do not change. `top` is the best set found of them all, and may be `proved`."""
    k = len(top)
    if isinstance(arms, IndependentArms):
        nodes = max_nodes or max(_WORK_EACH_MASK // (_INDEPENDENT_OVERHEAD + arms.cost), 1)
        return RelaxedSearch(arms, k, nodes, _USUAL_RATE if k > _SELDOM_WHOLE else 1.0)
    if not isinstance(arms, ReplayArms):
        return BranchAndBound(arms, k, node_limit(arms, WORK_EACH_ROUND, max_nodes))
    cost = _TABLE_OVERHEAD + arms.usual_cost(k)
    nodes, nodes_once = max_nodes or max(_WORK_EACH_MASK // cost, 1), WORK_ONCE // cost
    search = MaskedTableSearch(arms, top, nodes, nodes_once)
    listing_pays = proved and k <= _SELDOM_WHOLE and math.comb(arms.n, k) > nodes // 4
    return BestSets(search, nodes_once) if listing_pays else search
