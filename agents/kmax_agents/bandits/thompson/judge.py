"""Keeps the audit's evidence, and rules on proposals and rivals."""

import math

import numpy as np

from kmax_agents.bandits.thompson.model import Model, fields_of
from kmax_agents.bandits.thompson.optimism import lag
from kmax_agents.bandits.thompson.plausibility import Plausibility
from kmax_agents.bandits.thompson.residuals import Residuals
from kmax_agents.bandits.thompson.rivals import Rivals
from kmax_agents.bandits.thompson.sets import FEWEST_PLAYS, SetTable
from kmax_agents.bandits.thompson.stakes import Stakes
from kmax_agents.bandits.thompson.trust import Trust
from kmax_agents.core.live.carrying import destinations, moved, own_fields
from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.problem import Problem

# The next fit comes when the rounds have grown by the first share, or the leader's plays by the second. Without that,
# a set that became the leader by luck would hold its place for a fixed share of the run.
_GROWTH = 0.05
_LEADER_GROWTH = 0.6
_MOST_AHEAD = 8.0  # a proposal with this many times the leader's plays yields, or their gap would never be known


class Judge(Struct):
    """Refits the `residuals` in round `due`, and asks `plausibility` about a set unless a simple rule decides."""

    fields = (
        "due",
        "arm_plays",
        "pardoned",
        *fields_of("trust", Trust.fields),
        *fields_of("sets", SetTable.fields),
        *fields_of("residuals", Residuals.fields),
    )

    model: Model
    sets: SetTable
    residuals: Residuals
    rivals: Rivals
    trust: Trust
    due: int
    rows: Indices
    arm_plays: Floats
    pardoned: Mask
    plausibility: Plausibility

    def __init__(self, problem: Problem, model: Model, trusted: bool) -> None:
        shows_all = problem.feedback == "semi-bandit" and problem.reward_kind == "max"
        self.sets = SetTable(model.n, model.k, shows_all and problem.stationary and not trusted)
        self.model, self.rivals, self.trust = model, Rivals(model.n, model.k), Trust(problem, trusted)
        self.arm_plays, self.pardoned = np.zeros(problem.n), np.zeros(problem.n, np.int8)
        self.rows = np.zeros(len(self.sets.key), np.uint32)
        self.residuals = Residuals(
            model, self.sets, self.trust, Stakes(model, problem.reward_kind in ("max", "cascade"))
        )
        self.plausibility = Plausibility(problem, self.residuals, self.rivals, self.arm_plays)

    @kernel
    def clear(self) -> None:
        self.trust.ties = self.trust.value = 0.0
        for arm in range(len(self.arm_plays)):
            self.arm_plays[arm], self.pardoned[arm] = 0.0, 0
        self.sets.clear()
        self.due = 0

    @kernel
    def add(self, feedback: Feedback) -> int:
        """Count a play of a set of k arms, and return its row."""
        sets = self.sets
        row = sets.add(feedback.arms, feedback.value)
        if sets.controls.in_use:
            sets.controls.add(row, sets.plays[row], feedback, feedback.value - sets.mean[row])
        self.trust._note(feedback)
        for arm in sets.members[row]:
            self.arm_plays[arm] += 1.0
            self.pardoned[arm] &= feedback.value > sets.mean[sets.notable[0]]
        if self.model.t >= self.due:
            self.refit()
        return row

    @kernel
    def refit(self) -> None:
        """Rank the sets afresh, since the model's opinions move. At first, the most played set stands as the leader."""
        sets, t, used, leader = self.sets, self.model.t, 0, self.sets.notable[0]
        is_first = sets.floor[leader] == -math.inf
        for row in range(len(sets.key)):
            if sets.key[row]:
                self.rows[used], used, sets.floor[row] = row, used + 1, -math.inf
                leader = row if is_first and sets.plays[row] >= sets.plays[leader] else leader
        wait = _GROWTH * t
        if sets.plays[leader] >= FEWEST_PLAYS:
            self.residuals.fit(self.rows[:used], leader)
            wait = min(wait, _LEADER_GROWTH * sets.plays[sets.notable[0]])
        self.due = t + max(int(wait), used // 4 + self.model.n // 32, 8)

    @kernel
    def pardon(self, arm: int, kept: float) -> None:
        """Let proposals with this arm pass, since it may have changed, until one pays no more than the leader."""
        self.pardoned[arm], self.arm_plays[arm] = 1, kept * self.arm_plays[arm]

    @kernel
    def refutes(self, proposal: Indices, leader: int) -> bool:
        """Whether a set that the model proposes is not worth a play. Only its own rewards can refute a trusted one."""
        row, pardoned = self.sets.find(proposal), False
        for place in range(self.model.k):
            pardoned |= self.pardoned[proposal[place]] != 0
        if row == leader or pardoned:
            return False
        is_ahead = row >= 0 and self.sets.plays[row] > _MOST_AHEAD * self.sets.plays[leader]
        if self.trust.trusted:
            gap, noise = self.sets.compare(row, leader)
            if gap <= 0.0 or (not is_ahead and gap * gap < noise * math.log(lag(1.0 * self.model.t))):
                return False
        return is_ahead or not self.plausibility.holds(proposal, row, leader, True)

    @kernel
    def admits(self, rival: Indices, leader: int) -> bool:
        """Whether a set that the model has not proposed is owed a play. It never gets more than the leader has."""
        row = self.sets.find(rival)
        if row == leader or (row >= 0 and self.sets.plays[row] > self.sets.plays[leader]):
            return False
        return self.plausibility.holds(rival, row, leader, False)

    def carried(self, old: "Judge", source: np.ndarray) -> dict[str, object]:
        self.sets.take_over(old.sets, destinations(source, old.model.n))
        self.arm_plays[...] = moved(old.arm_plays, self.arm_plays, source, old.model.n)
        self.trust.ties = old.trust.ties
        return own_fields(self)
