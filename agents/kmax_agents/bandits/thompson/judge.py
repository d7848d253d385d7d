"""Could a set be better than the leader? Weighs a model's opinion against the rewards."""

import math

import numpy as np

from kmax_agents.bandits.thompson.model import Model, fields_of
from kmax_agents.bandits.thompson.optimism import ceiling, lag
from kmax_agents.bandits.thompson.residuals import Residuals, widened
from kmax_agents.bandits.thompson.rivals import Rivals
from kmax_agents.bandits.thompson.sets import SetTable
from kmax_agents.bandits.thompson.trust import DOUBTED, TRUSTED, Trust
from kmax_agents.core.live.carrying import destinations, moved, own_fields
from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.problem import Problem

# A set's level grows with the rounds times its share. The rivals divide theirs, by how often each is drawn.
PROPOSAL_SHARE = 4.0
RIVAL_SHARE = 150.0
COOLING = 0.19  # the weight of a level's logarithm at first
STARVED = 1000.0  # a set that is this many times behind is owed the whole of it, on its whole variance
UPSIDE = 0.7  # sets mostly disappoint, as copies do, so only this share of their own variance is reason to try them
ARM_NOISE = 12.0  # one play's variance in an arm's gain, in units of the gain times the reward's spread over k
PATIENCE = 2500.0  # a rival has half its room in this round, since a short run gains little by finding the model wrong
PRIZE = 0.033  # how much an unseen prize counts for a rival, where the model itself looks for such prizes
# The check with no model: its share, and in units of the gain at stake, the gaps that it looks at and looks for.
CHECK_SHARE = 1.0
CHECK_REACH = 0.3
CHECK_MARGIN = 0.25
_MOST_AHEAD = 8.0  # a proposal with this many times the leader's plays yields, or their gap would never be known


class Judge(Struct):
    """The model's gap from a set to the leader, corrected by the `residuals`, is a prior, and the rewards are the data.

    `most` is the highest possible reward.
    """

    fields = (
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
    arm_plays: Floats
    pardoned: Mask
    most: float

    def __init__(self, problem: Problem, model: Model, trusted: bool) -> None:
        shows_all = problem.feedback == "semi-bandit" and problem.reward_kind == "max"
        self.sets = SetTable(model.n, model.k, shows_all and problem.stationary and not trusted)
        self.model, self.rivals, self.trust = model, Rivals(model.n, model.k), Trust(problem, trusted)
        self.residuals, self.most = Residuals(model, self.sets, self.trust), problem.reward_bounds[1]
        self.arm_plays, self.pardoned = np.zeros(problem.n), np.zeros(problem.n, np.int8)

    @kernel
    def clear(self) -> None:
        self.trust.ties = self.trust.value = 0.0
        for arm in range(len(self.arm_plays)):
            self.arm_plays[arm], self.pardoned[arm] = 0.0, 0
        self.sets.clear()
        self.residuals.due = 0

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
        if self.model.t >= self.residuals.due:
            self.residuals.fit()
        return row

    @kernel
    def pardon(self, arm: int) -> None:
        """Let proposals with this arm pass, since it may have changed, until one pays no more than the leader."""
        self.pardoned[arm] = 1

    @kernel
    def refutes(self, proposal: Indices, leader: int) -> bool:
        """Whether a set that the model proposes is not worth a play. Only its own rewards can refute a trusted one."""
        row, pardoned = self.sets.find(proposal), False
        for place in range(self.model.k):
            pardoned |= self.pardoned[proposal[place]] != 0
        if row == leader or pardoned:
            return False
        if self.trust.trusted:
            gap, noise = self.sets.compare(row, leader)
            if gap <= 0.0 or gap * gap < noise * math.log(lag(1.0 * self.model.t)):
                return False
        elif row >= 0 and self.sets.plays[row] > _MOST_AHEAD * self.sets.plays[leader]:
            return True
        return not self.is_plausible(proposal, row, leader, True)

    @kernel
    def admits(self, rival: Indices, leader: int) -> bool:
        """Whether a set that the model has not proposed is owed a play. A new one must wait for its turn."""
        sets, model, row = self.sets, self.model, self.sets.find(rival)
        if row >= 0:
            waits = row == leader or sets.plays[row] > sets.plays[leader]
        else:
            waits = 8.0 * self.trust._error(model) * self.rivals.weight_of(rival, sets.members[leader]) * model.t < 1.0
        return not waits and self.is_plausible(rival, row, leader, False)

    @kernel
    def is_plausible(self, arms: Indices, row: int, leader: int, proposed: bool) -> bool:
        """Whether the set's posterior gap is within what its own effect and its least played arm leave room for."""
        sets, model, residuals = self.sets, self.model, self.residuals
        share = self.rivals.weight_of(arms, sets.members[leader]) / model.k
        stake, claim, arms_variance = residuals.contrast(arms, leader)
        opinion = model.expected(sets.members[leader], model.k) - model.expected(arms, model.k)
        claim += residuals.own[leader] + (min(opinion, 0.0) if proposed and model.is_rough() else opinion)
        gap, noise = sets.compare(row, leader)
        level = self._check_level(row, share, stake, claim)
        if level > 0.0 and gap + CHECK_MARGIN * stake < math.sqrt(2.0 * noise * level):
            return True
        if not proposed and self.trust._error(model) == TRUSTED:  # its own proposals explore enough
            return False
        variance = widened(residuals.set_variance(stake), gap - claim, noise)
        kept = noise / (variance + noise)
        arm_room, prize = self._arm_room(arms, leader, stake - min(max(claim, 0.0), stake) * 2 / 3, proposed)
        gap += kept * (claim - gap) - prize
        variance = UPSIDE * kept * variance + kept * kept * arms_variance
        behind = (PROPOSAL_SHARE if proposed else RIVAL_SHARE * share) * model.t * variance / residuals.noise
        level = COOLING * math.log1p(behind) + (1.0 / UPSIDE - COOLING) * math.log1p(behind / STARVED)
        room = 2.0 * level * variance + kept * kept * arm_room
        return gap <= 0.0 or gap * gap < room / (1.0 if proposed else 1.0 + PATIENCE / model.t)

    @kernel
    def _check_level(self, row: int, share: float, stake: float, claim: float) -> float:
        """Return the level at which a set is judged by its rewards alone, in case the model is wrong by a whole gain.

        The plays that it takes to see such an error count as spent already, so no test starts that cannot end.
        """
        plays = (self.sets.plays[row] if row >= 0 else 0.0) + 1.0 + 5.0 * self.residuals.noise / stake**2
        far = max(claim, 0.0) / (CHECK_REACH * stake) if self.trust.errs_by_gain else 0.0
        share *= CHECK_SHARE * self.trust._error(self.model) / (1.0 + far * far)
        return math.log(share * self.model.t / plays)

    @kernel
    def _arm_room(self, arms: Indices, leader: int, gain: float, proposed: bool) -> tuple[float, float]:
        """Return the square of how far the model may underrate the least played arm, and the prize it may hide."""
        sets, model, plays = self.sets, self.model, math.inf
        for place in range(model.k):
            plays = min(plays, self.arm_plays[arms[place]] + 1.0)
        fair_plays = model.t * model.k / model.n
        doubt = 1.0 if proposed else min(self.trust._error(model) / DOUBTED, 1.0)
        level = doubt * math.log(lag(doubt * fair_plays / plays))
        prize = ceiling(sets.bottom, sets.top, fair_plays, self.most) - sets.mean[leader]
        prize *= 0.5 if proposed or model.is_rough() else PRIZE
        variance = ARM_NOISE * gain * math.sqrt(self.residuals.noise) / model.k / plays
        return level * variance, level * prize / plays

    def carried(self, old: "Judge", source: np.ndarray) -> dict[str, object]:
        self.sets.take_over(old.sets, destinations(source, old.model.n))
        self.arm_plays = moved(old.arm_plays, self.arm_plays, source, old.model.n)
        self.trust.ties = old.trust.ties
        return own_fields(self)
