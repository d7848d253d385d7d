"""The soft-max reward: a better outcome is only more likely to win, as in the logit model of choice."""

import dataclasses
import sys
from typing import Any

import numpy as np

from kmax_gym import checks
from kmax_gym.arms.base import Arms
from kmax_gym.arms.independent import IndependentArms
from kmax_gym.arms.rows import ReplayArms
from kmax_gym.compiled.arrays import Floats
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.payoff import CANNOT_PAY, CLOSE, WINNER_NEEDED, Payoff
from kmax_gym.oracles.objective import Objective
from kmax_gym.oracles.oracle import Oracle
from kmax_gym.rewards.columns import COLDEST, SoftMaxOnTable
from kmax_gym.rewards.formula import FormulaReward
from kmax_gym.rewards.gumbel import gumbel_race
from kmax_gym.rewards.objectives import Formula, OnRow
from kmax_gym.rewards.ratio import BestRatio, soft_max_weight
from kmax_gym.round import Round
from kmax_gym.rules import Rules


@dataclasses.dataclass(frozen=True)
class SoftMax(FormulaReward):
    """Draws the winner among the played arms with weight exp(outcome / temperature), and pays its outcome."""

    temperature: float = 0.1
    name = "soft-max"
    under_max = True

    def __post_init__(self) -> None:
        vars(self)["temperature"] = checks.number("temperature", self.temperature, 0, sys.float_info.max)
        if not self.temperature:
            raise ValueError("temperature must be above 0: for its limit at 0, use reward='max' and ties='random'")

    def payoff(self, rules: Rules) -> Payoff:
        return SoftMaxPayoff(rules, self.temperature)

    def formula(self, rules: Rules) -> Formula:
        return WeightedMean(self.temperature)

    def on_independent(self, arms: IndependentArms, rules: Rules) -> Objective:
        return gumbel_race(arms, rules.k, self.temperature)

    def on_table(self, table: ReplayArms, rules: Rules) -> Objective:
        if self.temperature < COLDEST:
            return super().on_table(table, rules)
        return SoftMaxOnTable(table, self.formula(rules), rules.k, self.temperature)

    def oracle(self, objective: Objective, arms: Arms, rules: Rules, work: int, max_nodes: int | None) -> Oracle:
        if isinstance(objective, OnRow):
            return BestRatio(objective, 1 if rules.at_most else rules.k, self.temperature)
        return super().oracle(objective, arms, rules, work, max_nodes)

    def implied(self, rules: Rules, played: np.ndarray, outcomes: Floats, winner: Any = None) -> dict[str, Any]:
        if isinstance(winner, int | np.integer) and 0 <= winner < rules.n:
            return {"value": float(outcomes[winner])}
        return {} if np.any(played) else {"winner": -1, "value": 0.0}


class WeightedMean(Formula):
    cost = 32
    temperature: float

    def __init__(self, temperature: float) -> None:
        self.temperature = temperature

    @kernel
    def apply(self, outcomes: Floats, size: int) -> float:
        highest = total = paid = 0.0
        for place in range(size):
            highest = max(highest, outcomes[place])
        for place in range(size):
            weight = soft_max_weight(outcomes[place], highest, self.temperature)
            total, paid = total + weight, paid + weight * outcomes[place]
        return paid / total if size else 0.0


class SoftMaxPayoff(Payoff):
    temperature: float
    running: Floats

    def __init__(self, rules: Rules, temperature: float) -> None:
        super().__init__(rules)
        self.temperature, self.running = temperature, np.zeros(rules.k)

    @kernel
    def pay(self, played: Round) -> None:
        played.value, played.winner = 0.0, -1
        if played.size:
            highest, total, place = self._highest(played), 0.0, 0
            for each in range(played.size):
                total = self.running[each] = total + soft_max_weight(played.outcomes[each], highest, self.temperature)
            drawn = self._chance(played) * total
            for each in range(played.size - 1):
                place += self.running[each] <= drawn
            played.value, played.winner = played.outcomes[place], played.arms[place]

    @kernel
    def check(self, claimed: Round, shows_winner: bool, shows_outcomes: bool) -> int:
        if shows_winner and claimed.size and claimed.winner < 0:
            return WINNER_NEEDED
        if shows_outcomes:
            if abs(claimed.value - self._winners_outcome(claimed)) > CLOSE:
                return CANNOT_PAY
            claimed.value = self._winners_outcome(claimed)
        return 0
