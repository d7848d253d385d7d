"""The max reward of the k-MAX paper."""

import dataclasses

import numpy as np

from kmax_gym import checks
from kmax_gym.arms.base import Arms
from kmax_gym.arms.independent import IndependentArms
from kmax_gym.arms.instance import Instance
from kmax_gym.compiled.arrays import Floats, Indices
from kmax_gym.compiled.jit import inline
from kmax_gym.compiled.sorting import Sorter
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.engine.payoff import CANNOT_PAY, CLOSE, NOT_HIGHEST, WINNER_MISSING, Payoff
from kmax_gym.engine.regret import RegretEvaluator
from kmax_gym.oracles.dp import DynamicProgramme
from kmax_gym.oracles.masked import for_masks
from kmax_gym.oracles.methods import WORK_EACH_ROUND, WORK_ONCE, exact, node_limit
from kmax_gym.oracles.oracle import Oracle
from kmax_gym.oracles.top import Top
from kmax_gym.rewards.base import Reward
from kmax_gym.round import Round
from kmax_gym.rules import Rules


@dataclasses.dataclass(frozen=True)
class Max(Reward):
    """Pays the highest outcome."""

    name = "max"
    monotone = submodular = has_winner = True

    def objection(self, rules: Rules, feedback: type[Feedback]) -> str | None:
        checks.search_size(rules.n, rules.k)
        return super().objection(rules, feedback)

    def payoff(self, rules: Rules) -> Payoff:
        return MaxPayoff(rules)

    def evaluator(self, arms: Arms, instance: Instance, rules: Rules, max_nodes: int | None) -> RegretEvaluator:
        k, volatile = rules.k, rules.volatile
        if isinstance(arms, IndependentArms) and arms.binary:
            if arms.certain:
                return CertainEvaluator(arms, Top(arms.n, k, False), volatile)
            return BinaryEvaluator(arms, DynamicProgramme(arms, k), volatile)
        nodes = node_limit(arms, WORK_EACH_ROUND if arms.changing else WORK_ONCE, max_nodes)
        oracle = exact(arms, k, nodes, fixed_values=arms.keeps_values or not arms.changing)
        if arms.changing:
            return RegretEvaluator(arms, oracle, volatile)
        if isinstance(arms, IndependentArms) and _sorting_pays(arms, k):
            evaluator: RegretEvaluator = AtomEvaluator(arms, oracle, volatile)
        else:
            evaluator = RegretEvaluator(arms, oracle, volatile)
        if volatile and k < rules.n:
            evaluator.find_top()
            evaluator.round_oracle = for_masks(arms, evaluator.top[:k], evaluator.top_slack == 0, max_nodes)
        return evaluator


class MaxPayoff(Payoff):
    @kernel
    def pay(self, played: Round) -> None:
        played.value = self._crown(played)

    @kernel
    def check(self, claimed: Round, shows_winner: bool, shows_outcomes: bool) -> int:
        if shows_winner and (claimed.winner < 0) != (claimed.value == 0.0):
            return WINNER_MISSING
        if not shows_outcomes:
            return 0
        highest = self._highest(claimed)
        if abs(claimed.value - highest) > CLOSE:
            return CANNOT_PAY
        claimed.value = highest
        return NOT_HIGHEST if highest != self._winners_outcome(claimed) else 0


class CertainEvaluator(RegretEvaluator):
    """For arms whose outcomes are fixed for the round, as in a table's row."""

    row: IndependentArms
    highest: Top

    def __init__(self, arms: IndependentArms, oracle: Top, volatile: bool) -> None:
        super().__init__(arms, oracle, volatile)
        self.row, self.highest = arms, oracle

    @kernel
    def refresh(self) -> None:
        for arm in range(self.row.n):
            self.highest.score[arm] = self.row.value[arm]

    @kernel
    def measure(self, chosen: Indices, size: int) -> float:
        highest = 0.0
        for place in range(size):
            highest = max(highest, self.row.value[chosen[place]])
        return highest


class BinaryEvaluator(RegretEvaluator):
    """Equation 3.1 costs a sort, where growing the set arm by arm would cost k squared."""

    binary: IndependentArms
    sorter: Sorter

    def __init__(self, arms: IndependentArms, oracle: Oracle, volatile: bool) -> None:
        super().__init__(arms, oracle, volatile)
        self.binary, self.sorter = arms, Sorter(arms.n)

    @kernel
    def measure(self, chosen: Indices, size: int) -> float:
        return _equation_3_1(self.sorter, chosen, size, self.binary.value, self.binary.below)


class AtomEvaluator(RegretEvaluator):
    """The same for large sets of arms with few values, each a binary arm of its own by equation 4.1."""

    finite: IndependentArms
    sorter: Sorter
    miss: Floats
    atoms: Indices

    def __init__(self, arms: IndependentArms, oracle: Oracle, volatile: bool) -> None:
        super().__init__(arms, oracle, volatile)
        self.finite, self.sorter, self.atoms = arms, Sorter(len(arms.value)), np.zeros(len(arms.value), np.uint32)
        reached = np.roll(arms.below, 1)
        reached[arms.start] = 1
        self.miss = np.divide(arms.below, reached, out=np.ones_like(reached), where=reached > 0)

    @kernel
    def measure(self, chosen: Indices, size: int) -> float:
        count = 0
        for place in range(size):
            for atom in range(self.finite.start[chosen[place]], self.finite.stop[chosen[place]]):
                self.atoms[count] = atom
                count += 1
        return _equation_3_1(self.sorter, self.atoms, count, self.finite.value, self.miss)


@inline
def _equation_3_1(sorter: Sorter, chosen: Indices, size: int, value: Floats, miss: Floats) -> float:
    sorter.sort(chosen, size, value)
    expected = 0.0
    for place in range(size - 1, -1, -1):
        expected = (1.0 - miss[chosen[place]]) * value[chosen[place]] + miss[chosen[place]] * expected
    return expected


def _sorting_pays(arms: IndependentArms, k: int) -> bool:
    """Growing a set merges equal values, so it is the cheaper way where arms are few or share their values."""
    return k >= 24 and len(arms.value) <= 16 * arms.n and len(np.unique(arms.value)) > 64
