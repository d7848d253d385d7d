"""Where a model is wrong: a regression of the sets' rewards on what it expects of them."""

import math

import numpy as np

from kmax_agents.bandits.thompson.model import Model
from kmax_agents.bandits.thompson.sets import SetTable
from kmax_agents.bandits.thompson.trust import Trust
from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.jit import inline
from kmax_gym.compiled.struct import Struct, kernel

# The prior spreads of a set's and an arm's effect, in units of the model's error times a gain.
SET_SPREAD = 0.6
ARM_SPREAD = 0.18
_ROUGH_ARM_SPREAD = 0.5
_ROUGH_GAIN = 1.5  # where the model's gains are no guide, each is this times the reward's spread, over k
_LEAST_GAIN = 0.1  # as a share of the mean gain
_FEWEST_PLAYS = 4.0  # of a leader
_CAUTION = 0.25  # the standard errors taken off a set's estimate, to give its floor
_GROWTH = 0.05
_SWEEPS = 5


class Residuals(Struct):
    """A set's reward is what the model expects, plus a constant, an `effect` for each arm, and one of its `own`.

    The model errs in proportion to what is at stake. `gain` is what it thinks each of the leader's arms adds to the
    others, and `bar` the least of those, which any arm must pass to enter. `precision` is that of an arm's effect, and
    `noise` the variance of a reward. The fit is made afresh in round `due`, since the model's opinions move.
    """

    fields = ("effect", "precision", "own", "gain", "bar", "noise", "due")

    model: Model
    sets: SetTable
    trust: Trust
    effect: Floats
    precision: Floats
    own: Floats
    gain: Floats
    bar: float
    noise: float
    due: int
    # Scratch. For each row in use: its reward less the model's, that number's variances, and its dual variable.
    rows: Indices
    miss: Floats
    error: Floats
    prior: Floats
    variance: Floats
    dual: Floats
    rest: Indices
    side: Mask

    def __init__(self, model: Model, sets: SetTable, trust: Trust) -> None:
        self.model, self.sets, self.trust = model, sets, trust
        self.effect, self.precision, self.gain = np.zeros((3, model.n))
        self.own, self.miss, self.error, self.prior, self.variance, self.dual = np.zeros((6, len(sets.key)))
        self.rows, self.rest = np.zeros(len(sets.key), np.uint32), np.zeros(model.k, np.uint32)
        self.side = np.zeros(model.n, np.int8)

    @kernel
    def fit(self) -> None:
        """Fit the effects, and rank the sets by them."""
        sets, model, used, squares, rounds = self.sets, self.model, 0, 0.0, 1.0
        leader = sets.notable[0]
        is_first = sets.floor[leader] == -math.inf
        for row in range(len(sets.key)):
            if sets.key[row]:
                self.rows[used], used, sets.floor[row] = row, used + 1, -math.inf
                squares, rounds = squares + sets.squares[row], rounds + sets.plays[row] - 1.0
                leader = row if is_first and sets.plays[row] >= sets.plays[leader] else leader
        self.due = model.t + max(int(_GROWTH * model.t), used // 4 + model.n // 32, 8)
        if sets.plays[leader] < _FEWEST_PLAYS:
            return
        self.noise = (squares + 0.25 * (sets.top - sets.bottom) ** 2) / rounds + 1e-100
        self.weigh(sets.members[leader])
        rows, expected = self.rows[:used], self.own
        for row in rows:
            reward, self.error[row] = sets.estimate(row, self.noise)
            expected[row] = model.expected(sets.members[row], model.k)
            self.miss[row], self.dual[row] = reward - expected[row], 0.0
            self.prior[row] = self.set_variance(self.contrast(sets.members[row], leader)[0])
        level = self.solve(rows, self.miss[leader])
        for row in rows:
            miss = self._unexplained(row, level)
            own = miss * (1.0 - self.error[row] / self.variance[row])
            if sets.plays[row] >= _FEWEST_PLAYS:
                sets.floor[row] = expected[row] + self.miss[row] - miss + own - _CAUTION * math.sqrt(self.error[row])
                sets.rank(row)
            self.own[row] = own
            for arm in sets.members[row]:
                self.precision[arm] += 1.0 / self.variance[row]

    @kernel
    def weigh(self, leader: Indices) -> None:
        """Find the gains and the bar, and put the arms' effects back to their prior."""
        model, k, total, least = self.model, len(leader), 0.0, math.inf
        for arm in range(model.n):
            self.gain[arm] = self.effect[arm] = 0.0
        if model.is_rough() or not self.trust.errs_by_gain:
            least = _ROUGH_GAIN * math.sqrt(self.noise) / k
        else:
            whole, most = model.expected(leader, k), 0.5 * (self.sets.top - self.sets.bottom)
            for place in range(k):
                for other in range(k - 1):
                    self.rest[other] = leader[other + (other >= place)]
                gain = self.gain[leader[place]] = min(abs(whole - model.expected(self.rest, k - 1)), most)
                total, least = total + gain, min(least, gain)
        self.bar = max(least, _LEAST_GAIN * total / k, 1e-50)
        spread = _ROUGH_ARM_SPREAD if model.is_rough() else ARM_SPREAD
        precision = 1.0 / (spread * self.trust._error(model) * self.bar) ** 2
        for arm in range(model.n):
            self.precision[arm] = precision

    @kernel
    def solve(self, rows: Indices, level: float) -> float:
        """Find the arms' effects by dual coordinate ascent, with the sets' own integrated out. Return the constant."""
        arm_variance = 1.0 / self.precision[0]
        for _ in range(_SWEEPS):
            weights = shift = 0.0
            for row in rows:
                miss, error = self._unexplained(row, level), self.error[row]
                variance = self.variance[row] = widened(self.prior[row], miss, error) + error
                weights, shift = weights + 1.0 / variance, shift + miss / variance
            level += shift / weights
            for row in rows:
                step = self._unexplained(row, level) - self.dual[row] * self.variance[row]
                step /= self.variance[row] + self.model.k * arm_variance
                self.dual[row] += step
                for arm in self.sets.members[row]:
                    self.effect[arm] += step * arm_variance
        return level

    @kernel
    def _unexplained(self, row: int, level: float) -> float:
        miss = self.miss[row] - level
        for arm in self.sets.members[row]:
            miss -= self.effect[arm]
        return miss

    @kernel
    def contrast(self, arms: Indices, leader: int) -> tuple[float, float, float]:
        """Return the greatest gain that `arms` give up, their effects' gap to the leader's, and that gap's variance."""
        members, side, stake, gap, variance = self.sets.members[leader], self.side, self.bar, 0.0, 0.0
        for place in range(len(members)):
            side[members[place]] += 1
            side[arms[place]] -= 1
        for place in range(2 * len(members)):
            arm = arms[place >> 1] if place & 1 else members[place >> 1]
            if side[arm]:
                stake = max(stake, side[arm] * self.gain[arm])
                gap, variance = gap + side[arm] * self.effect[arm], variance + 1.0 / self.precision[arm]
                side[arm] = 0
        return stake, gap, variance

    @kernel
    def set_variance(self, stake: float) -> float:
        """Return the prior variance of the own effect of a set that gives up this gain."""
        return (SET_SPREAD * self.trust._error(self.model) * stake) ** 2


@inline
def widened(variance: float, miss: float, noise: float) -> float:
    """Give a prior a heavy tail: add to its variance as much of a squared miss as neither it nor the noise explains."""
    return variance + max(miss * miss - 5.0 * noise - 7.0 * variance, 0.0)
