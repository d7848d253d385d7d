"""Rewards that are a formula in the played arms' outcomes: what they share, and their expectation on tables."""

import abc

import numpy as np

from kmax_gym import checks
from kmax_gym.arms.base import Arms
from kmax_gym.arms.independent import IndependentArms
from kmax_gym.arms.instance import Instance
from kmax_gym.arms.rows import ReplayArms
from kmax_gym.compiled.arrays import Indices
from kmax_gym.compiled.sorting import sort_arms
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.engine.regret import RegretEvaluator
from kmax_gym.oracles.dominance import Dominance
from kmax_gym.oracles.methods import WORK_EACH_ROUND, WORK_ONCE, build
from kmax_gym.oracles.objective import Objective
from kmax_gym.oracles.oracle import Oracle
from kmax_gym.oracles.ranking import MOST_MEMBERS, MOST_SETS, Ranking
from kmax_gym.oracles.search import Search
from kmax_gym.oracles.top import Top
from kmax_gym.rewards.base import Reward
from kmax_gym.rewards.objectives import Formula, OnRow, OnTable
from kmax_gym.rules import Rules
from kmax_gym.sets import count_up_to

_RESTARTS = 16
_WORK_ONCE = 4 * WORK_ONCE  # these rewards have weaker bounds than the max


class FormulaReward(Reward):
    """A reward that treats all arms alike. A subclass gives its formula, and its expectation on independent arms.

    Attributes:
        under_max: it never pays more than the highest outcome.
        monotone: neither a further arm nor a higher outcome ever lowers it.
    """

    has_winner, under_max = True, False

    @abc.abstractmethod
    def formula(self, rules: Rules) -> Formula:
        """Return the kernel that gives the mean reward of a round's outcomes."""

    @abc.abstractmethod
    def on_independent(self, arms: IndependentArms, rules: Rules) -> Objective:
        """Return the expected reward of sets of these arms."""

    def on_table(self, table: ReplayArms, rules: Rules) -> Objective:
        """Return the expected reward of sets of a table's columns."""
        return OnTable(table, self.formula(rules), rules.k)

    def objection(self, rules: Rules, feedback: type[Feedback]) -> str | None:
        checks.search_size(rules.n, rules.k)
        return super().objection(rules, feedback)

    def objective(self, arms: Arms, rules: Rules) -> Objective:
        """Return the expected reward of sets of any arms."""
        if isinstance(arms, ReplayArms):
            return self.on_table(arms, rules)
        if not isinstance(arms, IndependentArms):
            raise ValueError(f"the {self.name} reward needs independent or replayed arms")
        return OnRow(arms, self.formula(rules), rules.k) if arms.certain else self.on_independent(arms, rules)

    def oracle(self, objective: Objective, arms: Arms, rules: Rules, work: int, max_nodes: int | None) -> Oracle:
        """Return a search for the best set that reads about `work` numbers, or else tries `max_nodes` sets."""
        if isinstance(objective, OnRow) and self.monotone:
            return HighestOutcomes(objective.arms, rules.k)
        search = Search(objective, arms, rules.k, self._any_size(rules), _nodes(objective, work, max_nodes))
        search.ceiling, search.under_max, search.thorough = self.limits(rules)[1], self.under_max, work == _WORK_ONCE
        search.restarts = _RESTARTS if search.thorough else 1 * arms.changing
        if self.under_max and not arms.changing:
            search.ceiling = _best_max(arms, rules, max_nodes)
        if self.monotone and isinstance(arms, IndependentArms):
            search.dominance = Dominance(arms)
        return search

    def evaluator(self, arms: Arms, instance: Instance, rules: Rules, max_nodes: int | None) -> RegretEvaluator:
        objective = self.objective(arms, rules)
        oracle = self.oracle(objective, arms, rules, WORK_EACH_ROUND if arms.changing else _WORK_ONCE, max_nodes)
        evaluator = ObjectiveEvaluator(arms, objective, oracle, rules.volatile)
        if not rules.volatile or arms.changing:
            return evaluator
        sizes = range(1 if self._any_size(rules) else rules.k, rules.k + 1)
        most = min(_nodes(objective, _WORK_ONCE, max_nodes), MOST_SETS, MOST_MEMBERS // rules.k)
        if isinstance(oracle, Search) and count_up_to(most, arms.n, sizes) <= most:
            evaluator.oracle = evaluator.round_oracle = Ranking(objective, rules.k, oracle.any_size)
            return evaluator
        evaluator.round_oracle = masked = self.oracle(objective, arms, rules, WORK_EACH_ROUND, max_nodes)
        if isinstance(masked, Search):
            evaluator.find_top()
            masked.suggest(evaluator.top, evaluator.top_size)
        return evaluator

    def _any_size(self, rules: Rules) -> bool:
        return rules.at_most and not self.monotone


def _nodes(objective: Objective, work: int, max_nodes: int | None) -> int:
    return max_nodes or max(work // objective.cost, 1)


def _best_max(arms: Arms, rules: Rules, max_nodes: int | None) -> float:
    """Return a bound on the expected maximum of any k arms."""
    binary = isinstance(arms, IndependentArms) and arms.binary
    oracle, out = build("auto", arms, rules.k, binary=binary, max_nodes=max_nodes), np.zeros(arms.n, np.uint32)
    return min(arms.gather(out, oracle.solve(np.ones(arms.n, np.int8), out)) + oracle.slack, 1.0)


class HighestOutcomes(Top):
    """For arms whose outcomes are fixed for the round."""

    def __init__(self, arms: IndependentArms, k: int) -> None:
        super().__init__(arms.n, k, False)
        self.score = arms.value


class ObjectiveEvaluator(RegretEvaluator):
    objective: Objective

    def __init__(self, arms: Arms, objective: Objective, oracle: Oracle, volatile: bool) -> None:
        super().__init__(arms, oracle, volatile)
        self.objective = objective

    @kernel
    def refresh(self) -> None:
        self.objective.refresh()

    @kernel
    def measure(self, chosen: Indices, size: int) -> float:
        sort_arms(chosen, size, self.mask)
        return self.objective.measure(chosen, size)
