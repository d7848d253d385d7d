"""The reward of cascading bandits (Kveton, Szepesvári, Wen and Ashkan, ICML 2015), with a value for each arm."""

import dataclasses

import numpy as np

from kmax_gym.arms.base import Arms
from kmax_gym.arms.independent import IndependentArms
from kmax_gym.arms.instance import Instance
from kmax_gym.arms.rows import ReplayArms
from kmax_gym.compiled.arrays import Flags, Floats, Indices, Mask
from kmax_gym.compiled.sorting import Sorter
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.engine.payoff import Payoff
from kmax_gym.engine.regret import RegretEvaluator
from kmax_gym.oracles.dp import DynamicProgramme
from kmax_gym.oracles.oracle import Oracle
from kmax_gym.rewards.maximum import Max, MaxPayoff
from kmax_gym.round import Round
from kmax_gym.rules import Rules


@dataclasses.dataclass(frozen=True)
class Cascade(Max):
    """Pays the first non-zero outcome in a list. Listed by falling value, binary arms pay their maximum."""

    name = "cascade"
    ordered = True

    def objection(self, rules: Rules, feedback: type[Feedback]) -> str | None:
        if "outcomes" in feedback.keys:
            return f"a cascade leaves the arms past the winner unseen, so it has no {rules.feedback} feedback"
        if rules.at_most:
            return "a cascade's action is a list of k arms, so at_most has no meaning there"
        if rules.ties == "random":
            return "a cascade has no ties to draw, since the first arm in the list that pays wins"
        return super().objection(rules, feedback)

    def payoff(self, rules: Rules) -> Payoff:
        return CascadePayoff(rules)

    def evaluator(self, arms: Arms, instance: Instance, rules: Rules, max_nodes: int | None) -> RegretEvaluator:
        if instance.outcomes != "binary":
            raise ValueError(f"a cascade needs binary arms, and these are {instance.outcomes}")
        if isinstance(arms, IndependentArms):
            return ListEvaluator(arms, rules)
        if isinstance(arms, ReplayArms):
            return ReplayListEvaluator(arms, super().evaluator(arms, instance, rules, max_nodes), instance.v, rules)
        raise ValueError("a cascade needs independent or replayed arms")


class CascadePayoff(MaxPayoff):
    @kernel
    def pay(self, played: Round) -> None:
        played.value, played.winner = 0.0, -1
        for place in range(played.size - 1, -1, -1):
            if played.outcomes[place] > 0.0:
                played.value, played.winner = played.outcomes[place], played.arms[place]


class ListEvaluator(RegretEvaluator):
    """Equation 3.1 in the list's own order."""

    binary: IndependentArms

    def __init__(self, arms: IndependentArms, rules: Rules) -> None:
        super().__init__(arms, DynamicProgramme(arms, rules.k), rules.volatile)  # which answers by falling value
        self.binary, self.ordered = arms, True

    @kernel
    def measure(self, chosen: Indices, size: int) -> float:
        expected = 0.0
        for place in range(size - 1, -1, -1):
            miss = self.binary.below[chosen[place]]
            expected = (1.0 - miss) * self.binary.value[chosen[place]] + miss * expected
        return expected


class ByFallingValue(Oracle):
    """Lists another oracle's set by falling value."""

    inner: Oracle
    value: Floats
    sorter: Sorter

    def __init__(self, inner: Oracle, value: Floats) -> None:
        super().__init__(len(value), inner.k)
        self.inner, self.value, self.sorter = inner, value.copy(), Sorter(len(value))

    @kernel
    def solve(self, available: Mask, out: Indices) -> int:
        size = self.inner.solve(available, out)
        self.sorter.sort(out, size, self.value)
        self.slack = self.inner.slack
        return size


class ReplayListEvaluator(RegretEvaluator):
    """Each row pays the first listed arm that has a cell in it."""

    table: ReplayArms
    paid: Flags

    def __init__(self, arms: ReplayArms, of_max: RegretEvaluator, value: Floats, rules: Rules) -> None:
        super().__init__(arms, ByFallingValue(of_max.oracle, value), rules.volatile)
        self.round_oracle = ByFallingValue(of_max.round_oracle, value)
        self.table, self.paid, self.ordered = arms, np.zeros(len(arms.best), np.bool_), True

    @kernel
    def measure(self, chosen: Indices, size: int) -> float:
        table, total = self.table, 0.0
        for arm in chosen[:size]:
            for cell in range(table.start[arm], table.start[arm + 1]):
                total += table.value[cell] * (not self.paid[table.row[cell]])
                self.paid[table.row[cell]] = True
        for arm in chosen[:size]:
            for cell in range(table.start[arm], table.start[arm + 1]):
                self.paid[table.row[cell]] = False
        return total / len(self.paid)
