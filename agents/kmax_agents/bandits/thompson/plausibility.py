"""Could a set be better than the leader? Weighs a model's opinion against the rewards."""

import math

from kmax_agents.bandits.thompson.model import Model
from kmax_agents.bandits.thompson.optimism import ceiling, lag
from kmax_agents.bandits.thompson.residuals import Residuals, widened
from kmax_agents.bandits.thompson.rivals import Rivals
from kmax_agents.bandits.thompson.sets import SetTable
from kmax_agents.bandits.thompson.trust import DOUBTED, TRUSTED, Trust
from kmax_gym.compiled.arrays import Floats, Indices
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.problem import Problem

# A set's level grows with the rounds to come times its share. The rivals divide theirs, by how often each is drawn.
PROPOSAL_SHARE = 2.0
RIVAL_SHARE = 75.0
ARM_SHARE = 0.4
NEWCOMER_SHARE = 18.0  # a rival that was never played waits until the past rounds, by this share, have earned it one
FORESIGHT = 20.0  # the rounds to come count for no more than this many times those played
COOLING = 0.22  # the weight of a level's logarithm at first
SET_STARVED = 1000.0  # a set that is this many times behind is owed the whole of it, on its whole variance
LEADER_MISS = 0.1  # where the model is far off for the leader, this share of the squared miss widens other priors
UPSIDE = 0.6  # sets mostly disappoint, as copies do, so only this share of their own variance is reason to try them
ARM_NOISE = 10.0  # one play's variance in an arm's gain, in units of the gain times the reward's spread over k
PATIENCE = 800.0  # a rival has half its room in this round, since a short run gains little by finding the model wrong
# How much an unseen prize counts: in a proposal, a trusted one, under a rough model, and in any other rival.
PRIZE = 0.7
TRUSTED_PRIZE = 2.0
ROUGH_PRIZE = 0.6
RIVAL_PRIZE = 0.015
# The check with no model: its share, and in units of the gain at stake, the gaps that it looks at and looks for.
CHECK_SHARE = 0.25
CHECK_REACH = 0.25
CHECK_MARGIN = 0.25
LOOK_SHARE = 0.1  # the sets one swap away get a look once they number less than this share of the leader's plays
LOOK_PLAYS = 4.0


class Plausibility(Struct):
    """The `claim` is the model's gap from a set to the leader, corrected by the `residuals`. It is the mean of a prior.

    The two sets' own rewards are the data, and `kept` is the weight that they leave to the prior. The `stake` is the
    greatest gain among the leader's arms that the set gives up. `most` is the highest possible reward.
    `horizon` is 0 where arms may change, since what a test finds may not last until then.
    """

    residuals: Residuals
    model: Model
    sets: SetTable
    trust: Trust
    rivals: Rivals
    arm_plays: Floats
    most: float
    horizon: int

    def __init__(self, problem: Problem, residuals: Residuals, rivals: Rivals, arm_plays: Floats) -> None:
        self.residuals, self.model, self.sets, self.trust = residuals, residuals.model, residuals.sets, residuals.trust
        self.rivals, self.arm_plays = rivals, arm_plays
        self.most, self.horizon = problem.reward_bounds[1], problem.horizon * problem.stationary

    @kernel
    def holds(self, arms: Indices, row: int, leader: int, proposed: bool) -> bool:
        """Whether the set's posterior gap is within what its own effect and its least played arm leave room for."""
        sets, model, residuals = self.sets, self.model, self.residuals
        stake, claim, arms_variance, swaps = residuals.contrast(arms, leader)
        share, error = self.rivals.weight[swaps] / model.k, self.trust._error(model)
        if row < 0 and not proposed and NEWCOMER_SHARE * error * self.rivals.weight[swaps] * model.t < 1.0:
            return False
        opinion = model.expected(sets.members[leader], model.k) - model.expected(arms, model.k)
        claim += residuals.own[leader] + (min(opinion, 0.0) if proposed and model.is_rough() else opinion)
        gap, noise = sets.compare(row, leader)
        if swaps == 1 and gap <= 0.0 and self._gets_a_look(row, leader):
            return True
        level = self._check_level(row, share * error, stake, claim)
        if level > 0.0 and gap + CHECK_MARGIN * stake < math.sqrt(2.0 * noise * level):
            return True
        if not proposed and error == TRUSTED:  # its own proposals explore enough
            return False
        variance = widened(residuals.set_variance(stake) + LEADER_MISS * residuals.own[leader] ** 2, gap - claim, noise)
        kept = noise / (variance + noise)
        arm_room, prize = self._arm_room(arms, leader, stake, claim, proposed)
        gap += kept * (claim - gap) - prize
        gap += (1.0 - kept) * residuals._say(opinion, stake) * math.sqrt(kept * variance)
        variance = UPSIDE * kept * variance + kept * kept * arms_variance
        behind = (PROPOSAL_SHARE if proposed else RIVAL_SHARE * share) * self._to_come() * variance / residuals.noise
        level = COOLING * math.log1p(behind) + (1.0 / UPSIDE - COOLING) * math.log1p(behind / SET_STARVED)
        room = 2.0 * level * variance + kept * kept * arm_room
        return gap <= 0.0 or gap * gap < room / (1.0 if proposed else 1.0 + PATIENCE / model.t)

    @kernel
    def _to_come(self) -> float:
        """Return the rounds in which a better set would pay off. Past the horizon, or with none, twice those played."""
        t = self.model.t
        return min(1.0 * (self.horizon - t), FORESIGHT * t) if t < self.horizon else 2.0 * t

    @kernel
    def _gets_a_look(self, row: int, leader: int) -> bool:
        """However sure a doubted model is, a set one swap away is played for a while if it pays as much as the leader.

        An arm that pays just when the others fail can look worthless everywhere else.
        """
        is_young = row < 0 or self.sets.plays[row] < LOOK_PLAYS
        is_settled = LOOK_SHARE * self.rivals.weight[1] * self.sets.plays[leader] > 1.0
        return is_young and is_settled and not self.trust.trusted

    @kernel
    def _check_level(self, row: int, share: float, stake: float, claim: float) -> float:
        """Return the level at which a set is judged by its rewards alone, in case the model is wrong by a whole gain.

        The plays that it takes to see such an error count as spent already, so no test starts that cannot end.
        """
        plays = (self.sets.plays[row] if row >= 0 else 0.0) + 1.0 + 5.0 * self.residuals.noise / stake**2
        far = max(claim, 0.0) / (CHECK_REACH * stake) if self.residuals.stakes.errs_by_gain else 0.0
        return math.log(CHECK_SHARE * share * self._to_come() / ((1.0 + far * far) * plays))

    @kernel
    def _arm_room(self, arms: Indices, leader: int, stake: float, claim: float, proposed: bool) -> tuple[float, float]:
        """Return the square of how far the model may underrate the least played arm, and the prize it may hide."""
        sets, model, plays = self.sets, self.model, math.inf
        for place in range(model.k):
            plays = min(plays, self.arm_plays[arms[place]] + 1.0)
        share = model.k / model.n
        doubt = 1.0 if proposed else min(self.trust._error(model) / DOUBTED, 1.0)
        level = doubt * math.log(lag(doubt * ARM_SHARE * share * self._to_come() / plays))
        prize = ceiling(sets.bottom, sets.top, share * max(model.t, self._to_come()), self.most) - sets.mean[leader]
        if proposed and self.trust.trusted:
            prize *= TRUSTED_PRIZE
        else:
            prize *= ROUGH_PRIZE if model.is_rough() else PRIZE if proposed else RIVAL_PRIZE
        gain = stake - min(max(claim, 0.0), stake) * 2 / 3  # a third of the way from its estimate to what it needs
        variance = ARM_NOISE * gain * math.sqrt(self.residuals.noise) / model.k / plays
        return level * variance, level * prize / plays
