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

# A set's level grows with the rounds times its share. The rivals divide theirs, by how often each is drawn.
PROPOSAL_SHARE = 4.0
RIVAL_SHARE = 150.0
COOLING = 0.19  # the weight of a level's logarithm at first
STARVED = 1000.0  # a set that is this many times behind is owed the whole of it, on its whole variance
UPSIDE = 0.7  # sets mostly disappoint, as copies do, so only this share of their own variance is reason to try them
ARM_NOISE = 12.0  # one play's variance in an arm's gain, in units of the gain times the reward's spread over k
PATIENCE = 2500.0  # a rival has half its room in this round, since a short run gains little by finding the model wrong
# How much an unseen prize counts: as a rule, for a trusted model's proposal, and where the model itself looks for one.
PRIZE = 0.5
TRUSTED_PRIZE = 2.0
RIVAL_PRIZE = 0.033
# The check with no model: its share, and in units of the gain at stake, the gaps that it looks at and looks for.
CHECK_SHARE = 1.0
CHECK_REACH = 0.3
CHECK_MARGIN = 0.25


class Plausibility(Struct):
    """The `claim` is the model's gap from a set to the leader, corrected by the `residuals`. It is the mean of a prior.

    The two sets' own rewards are the data, and `kept` is the weight that they leave to the prior. The `stake` is the
    greatest gain among the leader's arms that the set gives up. `most` is the highest possible reward.
    """

    residuals: Residuals
    model: Model
    sets: SetTable
    trust: Trust
    rivals: Rivals
    arm_plays: Floats
    most: float

    def __init__(self, residuals: Residuals, rivals: Rivals, arm_plays: Floats, most: float) -> None:
        self.residuals, self.model, self.sets, self.trust = residuals, residuals.model, residuals.sets, residuals.trust
        self.rivals, self.arm_plays, self.most = rivals, arm_plays, most

    @kernel
    def holds(self, arms: Indices, row: int, leader: int, proposed: bool) -> bool:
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
        arm_room, prize = self._arm_room(arms, leader, stake, claim, proposed)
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
    def _arm_room(self, arms: Indices, leader: int, stake: float, claim: float, proposed: bool) -> tuple[float, float]:
        """Return the square of how far the model may underrate the least played arm, and the prize it may hide."""
        sets, model, plays = self.sets, self.model, math.inf
        for place in range(model.k):
            plays = min(plays, self.arm_plays[arms[place]] + 1.0)
        fair_plays = model.t * model.k / model.n
        doubt = 1.0 if proposed else min(self.trust._error(model) / DOUBTED, 1.0)
        level = doubt * math.log(lag(doubt * fair_plays / plays))
        prize = ceiling(sets.bottom, sets.top, fair_plays, self.most) - sets.mean[leader]
        if proposed and self.trust.trusted:
            prize *= TRUSTED_PRIZE
        else:
            prize *= PRIZE if proposed or model.is_rough() else RIVAL_PRIZE
        gain = stake - min(max(claim, 0.0), stake) * 2 / 3  # a third of the way from its estimate to what it needs
        variance = ARM_NOISE * gain * math.sqrt(self.residuals.noise) / model.k / plays
        return level * variance, level * prize / plays
