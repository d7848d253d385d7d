"""The second-max reward, as in a second-price auction."""

import dataclasses

from kmax_gym.arms.base import Arms
from kmax_gym.arms.independent import IndependentArms
from kmax_gym.arms.rows import ReplayArms
from kmax_gym.compiled.arrays import Floats
from kmax_gym.compiled.jit import inline
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.payoff import CANNOT_PAY, CLOSE, NOT_HIGHEST, WINNER_MISSING, Payoff
from kmax_gym.oracles.objective import Objective
from kmax_gym.oracles.oracle import Oracle
from kmax_gym.oracles.runner_up import RunnerUpSearch
from kmax_gym.rewards.columns import SecondMaxOnTable
from kmax_gym.rewards.formula import FormulaReward
from kmax_gym.rewards.objectives import Formula
from kmax_gym.rewards.sweep import Sweep
from kmax_gym.round import Round
from kmax_gym.rules import Rules

_NEVER = 1e-30  # a chance that is safer taken as 0 than divided by


@dataclasses.dataclass(frozen=True)
class SecondMax(FormulaReward):
    """Pays the second-highest outcome, or 0 with one arm. The winner is the arm with the highest."""

    name = "second-max"
    monotone = under_max = True

    def payoff(self, rules: Rules) -> Payoff:
        return SecondMaxPayoff(rules)

    def formula(self, rules: Rules) -> Formula:
        return SecondHighest()

    def on_independent(self, arms: IndependentArms, rules: Rules) -> Objective:
        return TwoPass(arms)

    def on_table(self, table: ReplayArms, rules: Rules) -> Objective:
        return SecondMaxOnTable(table, self.formula(rules), rules.k)

    def oracle(self, objective: Objective, arms: Arms, rules: Rules, work: int, max_nodes: int | None) -> Oracle:
        if isinstance(objective, TwoPass) and objective.arms.binary:
            return RunnerUpSearch(objective.arms, rules.k, max_nodes or work // 16)
        return super().oracle(objective, arms, rules, work, max_nodes)


@inline
def _second_highest(outcomes: Floats, size: int) -> float:
    highest = second = 0.0
    for place in range(size):
        highest, second = max(highest, outcomes[place]), max(second, min(highest, outcomes[place]))
    return second


class SecondHighest(Formula):
    @kernel
    def apply(self, outcomes: Floats, size: int) -> float:
        return _second_highest(outcomes, size)


class SecondMaxPayoff(Payoff):
    @kernel
    def pay(self, played: Round) -> None:
        self._crown(played)
        played.value = _second_highest(played.outcomes, played.size)

    @kernel
    def check(self, claimed: Round, shows_winner: bool, shows_outcomes: bool) -> int:
        if claimed.value > 0.0 and claimed.size < 2:
            return CANNOT_PAY
        if not shows_outcomes:
            return WINNER_MISSING if shows_winner and claimed.winner < 0 and claimed.value > 0.0 else 0
        second, highest = _second_highest(claimed.outcomes, claimed.size), self._highest(claimed)
        if abs(claimed.value - second) > CLOSE:
            return CANNOT_PAY
        claimed.value = second
        if (claimed.winner < 0) != (highest == 0.0):
            return WINNER_MISSING
        return NOT_HIGHEST if highest != self._winners_outcome(claimed) else 0


class TwoPass(Sweep):
    """The integral over x of the chance that two arms pass x. A further arm helps where exactly one does."""

    @kernel
    def sweep(self, count: int, size: int) -> None:
        """`sure` arms pass x for certain. Of the rest, `none` does, or one with `odds` times that chance."""
        none, odds, sure = 1.0, 0.0, 0
        for step in range(1, count + 1):
            before, after = self._below(step)
            if after > _NEVER:
                none, odds = none * (after / before), odds + (before - after) / (before * after)
            elif before > _NEVER:
                none, sure = none / before, sure + 1
            self.gain[step] = none * odds if sure == 0 else none * (sure == 1)
            self.height[step] = max(1.0 - self.gain[step] - none * (sure == 0), 0.0) * (size > 1)
