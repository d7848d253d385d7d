"""Where a model is wrong: a regression of the sets' rewards on what it expects of them."""

import math

import numpy as np

from kmax_agents.bandits.thompson.model import Model, fields_of
from kmax_agents.bandits.thompson.sets import SetTable
from kmax_agents.bandits.thompson.stakes import Stakes
from kmax_agents.bandits.thompson.trust import Trust
from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.jit import inline
from kmax_gym.compiled.struct import Struct, kernel

# Prior spreads, in units of the model's error times a gain: of a set's own effect, and of any arm's, by the bar.
SET_SPREAD = 0.67
ARM_SPREAD = 0.17
_ROUGH_ARM_SPREAD = 0.5
LEADER_SPREAD = 0.22  # more for each of the leader's arms, by its own gain, which every set without it gives up
_CAUTION = 0.33  # the standard errors taken off a set's estimate, to give its floor
_SWEEPS = 7


class Residuals(Struct):
    """A set's reward is what the model expects, plus a constant, an `effect` for each arm, and one of its `own`.

    `precision` is that of an arm's effect, and `noise` the variance of a reward.
    """

    fields = ("effect", "precision", "own", "noise", *fields_of("stakes", Stakes.fields))

    model: Model
    sets: SetTable
    trust: Trust
    stakes: Stakes
    effect: Floats
    precision: Floats
    own: Floats
    noise: float
    # Scratch. For each row in use: the model's opinion, its reward less that, and the variance of this miss from the
    # rewards' `error` alone and in all. `dual` is the row's dual variable.
    stake: Floats
    opinion: Floats
    miss: Floats
    error: Floats
    variance: Floats
    dual: Floats
    side: Mask

    def __init__(self, model: Model, sets: SetTable, trust: Trust, stakes: Stakes) -> None:
        self.model, self.sets, self.trust, self.stakes = model, sets, trust, stakes
        (self.effect, self.precision), self.side = np.zeros((2, model.n)), np.zeros(model.n, np.int8)
        self.own, self.stake, self.opinion, self.miss, self.error, self.variance, self.dual = np.zeros(
            (7, len(sets.key))
        )

    @kernel
    def fit(self, rows: Indices, leader: int) -> None:
        """Fit the effects to the rows, and give each row its floor."""
        sets, model, squares, rounds = self.sets, self.model, 0.0, 1.0
        for row in rows:
            squares, rounds = squares + sets.squares[row], rounds + sets.plays[row] - 1.0
        self.noise = (squares + 0.25 * (sets.top - sets.bottom) ** 2) / rounds + 1e-100
        self.stakes.weigh(sets.members[leader], self.noise, 0.5 * (sets.top - sets.bottom))
        self.reset_effects()
        best = model.expected(sets.members[leader], model.k)
        for row in rows:
            reward, self.error[row] = sets.estimate(row, self.noise)
            self.opinion[row] = best - model.expected(sets.members[row], model.k)
            self.miss[row], self.dual[row] = reward + self.opinion[row], 0.0
            self.stake[row] = self.contrast(sets.members[row], leader)[0]
        level = self.solve(rows, self.miss[leader])
        for row in rows:
            miss, heard = self._unexplained(row, level), 1.0 - self.error[row] / self.variance[row]
            self.own[row] = heard * miss
            caution = _CAUTION + heard * self._say(self.opinion[row], self.stake[row])
            estimate = self.miss[row] - self.opinion[row] - miss + self.own[row]
            sets.set_floor(row, estimate - caution * math.sqrt(self.error[row]))
            for arm in sets.members[row]:
                self.precision[arm] += 1.0 / self.variance[row]

    @kernel
    def reset_effects(self) -> None:
        """Put the arms' effects back to their prior."""
        error, spread = self.trust._error(self.model), _ROUGH_ARM_SPREAD if self.model.is_rough() else ARM_SPREAD
        variance = (spread * self.trust._arm_error(self.model) * self.stakes.bar) ** 2
        for arm in range(self.model.n):
            self.effect[arm] = 0.0
            self.precision[arm] = 1.0 / (variance + (LEADER_SPREAD * error * self.stakes.gain[arm]) ** 2)

    @kernel
    def solve(self, rows: Indices, level: float) -> float:
        """Find the arms' effects by dual coordinate ascent, with the sets' own integrated out. Return the constant."""
        for _ in range(_SWEEPS):
            weights = shift = 0.0
            for row in rows:
                miss, error = self._unexplained(row, level), self.error[row]
                variance = self.variance[row] = widened(self.set_variance(self.stake[row]), miss, error) + error
                weights, shift = weights + 1.0 / variance, shift + miss / variance
            level += shift / weights
            for row in rows:
                variance = self.variance[row]
                step = self._unexplained(row, level) - self.dual[row] * variance
                for arm in self.sets.members[row]:
                    variance += 1.0 / self.precision[arm]
                self.dual[row] += step / variance
                for arm in self.sets.members[row]:
                    self.effect[arm] += step / (variance * self.precision[arm])
        return level

    @kernel
    def _unexplained(self, row: int, level: float) -> float:
        miss = self.miss[row] - level
        for arm in self.sets.members[row]:
            miss -= self.effect[arm]
        return miss

    @kernel
    def contrast(self, arms: Indices, leader: int) -> tuple[float, float, float, int]:
        """Compare `arms` with the leader.

        Return the greatest gain that they give up, the gap between the two sets' effects, its variance, and the swaps.
        """
        members, side, stake, gap, variance, swaps = self.sets.members[leader], self.side, self.stakes.bar, 0.0, 0.0, 0
        for place in range(len(members)):
            side[members[place]] += 1
            side[arms[place]] -= 1
        for place in range(2 * len(members)):
            arm = arms[place >> 1] if place & 1 else members[place >> 1]
            if side[arm]:
                stake, swaps = max(stake, side[arm] * self.stakes.gain[arm]), swaps + (side[arm] > 0)
                gap, variance = gap + side[arm] * self.effect[arm], variance + 1.0 / self.precision[arm]
                side[arm] = 0
        return stake, gap, variance, swaps

    @kernel
    def _say(self, opinion: float, stake: float) -> float:
        """Return the standard errors to hold against a set that the model puts `opinion` below the leader."""
        return self.stakes.known * self.trust._say(self.model) * min(max(opinion / stake, -1.0), 1.0)

    @kernel
    def set_variance(self, stake: float) -> float:
        """Return the prior variance of the own effect of a set that gives up this gain."""
        return (SET_SPREAD * self.trust._error(self.model) * stake) ** 2


@inline
def widened(variance: float, miss: float, noise: float) -> float:
    """Give a prior a heavy tail: add to its variance as much of a squared miss as neither it nor the noise explains."""
    return variance + max(miss * miss - 4.5 * noise - 7.0 * variance, 0.0)
