"""CV-UCB (Abhishek, Teja, Ghalme, Gujar and Narahari, AAMAS 2025), for volatile arms."""

import math
from typing import Any

import numpy as np

from kmax_agents.bandits.cucb_semi import BinarySemi
from kmax_agents.core.policy import Policy
from kmax_agents.core.registry import ANY_REWARD, SEMI_BANDIT, agent
from kmax_gym import checks
from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.oracles.oracle import Oracle
from kmax_gym.oracles.top import Top
from kmax_gym.problem import Problem
from kmax_gym.rewards import UserOracle, ask


class NewArmsFirst(Oracle):
    """The opening rule: if an available arm has no `plays`, play all available arms.

    Where they are more than k, the new ones go first and the `inner` oracle fills the other slots.
    """

    inner: Oracle
    plays: Floats
    old: Mask
    rest: Indices

    def __init__(self, inner: Oracle, plays: Floats) -> None:
        super().__init__(len(plays), inner.k)
        self.inner, self.plays, self.priority = inner, plays, inner.priority
        self.old, self.rest = np.zeros(len(plays), np.int8), np.zeros(len(plays), np.uint32)

    @kernel
    def restart(self) -> None:
        self.inner.restart()

    @kernel
    def solve(self, available: Mask, out: Indices) -> int:
        new, count = 0, 0
        for arm in range(len(available)):
            new += (available[arm] != 0) & (self.plays[arm] == 0.0)
            count += available[arm]
        if not new:
            return self.inner.solve(available, out)
        if count <= self.k:
            return self.list_available(available, out)
        size = 0
        for arm in self.priority:
            out[size], self.old[arm] = arm, (available[arm] != 0) & (self.plays[arm] > 0.0)
            size += available[arm] - self.old[arm]
        if size >= self.k:
            return self.k
        self.inner.k = self.k - size
        more = self.inner.solve(self.old, self.rest)
        self.inner.k = self.k
        for place in range(more):
            out[size + place] = self.rest[place]
        return size + more


class CvUcb(Policy):
    """Equation 3 on each arm's mean outcome: `plays` is N, `total / plays` is mu-hat and `bound` is mu-bar."""

    remembered = ("plays", "total")

    plays: Floats
    total: Floats
    bound: Floats
    costs: Floats
    top: Top

    def __init__(self, problem: Problem) -> None:
        self.plays, self.total, self.bound = (np.zeros(problem.n) for _ in range(3))
        self.costs, self.top = problem.cost_array(), Top(problem.n, problem.k, problem.at_most)
        super().__init__(problem, NewArmsFirst(self.top, self.plays))

    @kernel
    def forget(self) -> None:
        for arm in range(self.n):
            self.plays[arm] = self.total[arm] = 0.0

    @kernel
    def choose(self, available: Mask, out: Indices) -> int:
        log_t = math.log(self.t + 1)
        for arm in range(self.n):
            share = 1.0 / max(self.plays[arm], 1.0)
            self.bound[arm] = self.total[arm] * share + math.sqrt(1.5 * log_t * share)
            self.top.score[arm] = self.bound[arm] - self.costs[arm]
        return self.oracle.solve(available, out)

    @kernel
    def learn(self, feedback: Feedback) -> None:
        for place in range(feedback.size):
            self.plays[feedback.arms[place]] += 1.0
            self.total[feedback.arms[place]] += feedback.outcomes[place]

    def estimates(self) -> dict[str, Any]:
        mean = np.where(self.plays > 0, self.total / np.maximum(self.plays, 1), np.nan)
        return super().estimates() | {"mean": mean, "plays": self.plays.astype(int)}


class _WithUserOracle:
    """Puts a user's oracle in place of the compiled one, once `choose` has computed the bounds."""

    def use(self: Any, oracle: UserOracle, at_most: bool) -> Policy:
        self.user_oracle, self.at_most, self.calls_python = oracle, at_most, True
        return self

    def choose_in_python(self: Any, available: Mask) -> Indices:
        bounds = self.bound if isinstance(self, CvUcb) else 1 - self.arms.below
        offered = self.priority[available[self.priority] != 0]
        new = offered[self.oracle.plays[offered] == 0]
        if len(new) and (len(offered) <= self.k or len(new) >= self.k):
            return offered if len(offered) <= self.k else new[: self.k]
        old = available.copy()
        old[new] = 0
        picked = ask(self.user_oracle, bounds, old, self.k, self.at_most)
        if not len(new):
            return picked
        ranked = offered[np.isin(offered, picked)]
        return np.concatenate([new, ranked[np.argsort(-bounds[ranked], kind="stable")]])[: self.k]


class MeanQualities(_WithUserOracle, CvUcb):
    """CV-UCB for the sum reward, or for a user's."""


class ChanceQualities(_WithUserOracle, BinarySemi):
    """CV-UCB for the max reward: an arm's quality is its p, with the bound clipped to 1."""

    def __init__(self, problem: Problem, oracle: str, eps: float | None) -> None:
        super().__init__(problem, oracle, eps)
        self.trials = np.zeros(problem.n)
        self.oracle = NewArmsFirst(self.oracle, self.trials)


def _objection(problem: Problem) -> str | None:
    if problem.reward == "max" and problem.outcomes != "binary":
        return "learns one quality an arm, which does not fix the max reward of arms that are not binary: use 'sdcb'"
    return None


@agent("cv-ucb", "CV-UCB, for volatile arms", feedback=SEMI_BANDIT, rewards=ANY_REWARD, objection=_objection)
def cv_ucb(problem: Problem, oracle: str | UserOracle = "auto", eps: float | None = None) -> Policy:
    """`oracle` may be a function of (means, available), which is given the upper bounds as its means."""
    policy: MeanQualities | ChanceQualities
    if problem.reward == "max":
        policy = ChanceQualities(problem, "auto" if callable(oracle) else oracle, eps)
    else:
        policy = MeanQualities(problem)
        if not callable(oracle):
            checks.choice(f"oracle for the {problem.reward_kind} reward", oracle, ["auto"])
            oracle = getattr(problem.reward, "oracle", oracle)
    return policy.use(oracle, problem.at_most) if callable(oracle) else policy
