"""What an arm adds to the maximum of others, and the greedy set by that measure."""

import math
from typing import Any, Self

import numpy as np

from kmax_agents.bandits.thompson.contextual.forecast import Forecast
from kmax_gym.compiled.arrays import FloatRows, Floats, Indices, Mask
from kmax_gym.compiled.jit import inline
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.oracles.top import Top

_MOST_PAIRS = 262_139  # a prime; beyond it, pairs share their records
_COMPANY = 4  # arms of a round that each arm is compared with
_PRIOR_PLAYS, _HOPE = 20.0, 1.1  # an untried pair is taken to differ a little more than the others
_WIDENING, _BONUS = 1.5, 0.7
_SPARE = 48  # places on the shortlist, beside two for each slot
SEEN, INDEPENDENT = 0, 1


@inline
def normal_cdf(z: float) -> float:
    return 0.5 * math.erfc(-z / math.sqrt(2.0))


@inline
def normal_pdf(z: float) -> float:
    return math.exp(-0.5 * z * z) / math.sqrt(2.0 * math.pi)


@inline
def _excess(lead: float, variance: float) -> float:
    """Return E[max(X, 0)] for a Gaussian X whose mean is `lead`."""
    spread = math.sqrt(variance) + 1e-150
    return lead * normal_cdf(lead / spread) + spread * normal_pdf(lead / spread)


@inline
def _bonus(forecast: Forecast, mean: float) -> float:
    """Return the weight of an arm's local doubt, beside a set that expects `mean`."""
    levels = forecast.levels
    return max(_BONUS * (levels.high - mean) * math.sqrt(levels.noise) / (levels.high - levels.low), 0.0)


class Gains(Struct):
    """An arm's gain is the expected excess of one Gaussian over another (Clark, 1961), which grows as they differ.

    For each pair of arms, `pairs` sums the squared differences between their outcomes, and what these would be for
    independent arms. `overall` has the sums for all pairs. So an arm that duplicates another gains nothing beside it.
    Of many arms, only those on a `shortlist` are weighed against the set.
    """

    fields = ("pairs", "overall")

    pairs: FloatRows
    overall: Floats
    apart: Floats
    shortlist: Top

    def __init__(self, n: int, k: int) -> None:
        self.pairs, self.overall, self.apart = np.zeros((min(n * n, _MOST_PAIRS), 2)), np.zeros(2), np.zeros(n)
        self.shortlist = Top(n, 2 * k + _SPARE, False)

    @kernel
    def clear(self) -> None:
        self.pairs[:], self.overall[:] = 0.0, 0.0

    @kernel
    def _pair(self, arm: int, other: int) -> int:
        return (min(arm, other) * len(self.apart) + max(arm, other)) % len(self.pairs)

    @kernel
    def _usual(self, prior: float) -> float:
        """Return how far apart an untried pair is taken to be."""
        return _HOPE * (self.overall[SEEN] + prior) / (self.overall[INDEPENDENT] + prior)

    @kernel
    def _list(self, forecast: Forecast, sampled: Floats, curiosity: float, available: Mask, listed: Indices) -> int:
        """List the best arm and those that would gain most beside it as untried pairs, by a cheap form of `_excess`."""
        count, score = self.shortlist.list_available(available, listed), self.shortlist.score
        if count <= 2 * self.shortlist.k:
            return count
        first = listed[0]
        for arm in listed[:count]:
            first = arm if sampled[arm] > sampled[first] else first
        mean, variance, doubt, local = forecast.mean[first], forecast.variance, forecast.doubt, forecast.shells.doubt
        own, usual = variance[first], self._usual(_PRIOR_PLAYS * forecast.levels.noise)
        bonus = curiosity * _bonus(forecast, mean)
        for each in range(len(score)):
            lead, spread = sampled[each] - mean, usual * (own + variance[each]) + curiosity * _WIDENING * doubt[each]
            score[each] = 0.5 * (lead + math.sqrt(lead * lead + spread * (2.0 / math.pi))) + bonus * local[each]
        score[first] = math.inf
        return self.shortlist.solve(available, listed)

    @kernel
    def pick(
        self, forecast: Forecast, sampled: Floats, curiosity: float, available: Mask, listed: Indices, k: int
    ) -> int:
        """Write the greedy set by the `sampled` means to `listed`, and return its size.

        The first arm is the best. The others also explore: doubt widens their gain, and where the set so far leaves
        much to gain, an arm that is untried near the context gets a bonus.
        """
        apart, mean, variance, prior = self.apart, 0.0, 0.0, _PRIOR_PLAYS * forecast.levels.noise
        usual, count = self._usual(prior), self._list(forecast, sampled, curiosity, available, listed)
        for size in range(min(k, count)):
            best, best_score, bonus = size, -math.inf, _bonus(forecast, mean)
            for place in range(size, count):
                arm = listed[place]
                score = sampled[arm]
                if size:
                    pair = self.pairs[self._pair(arm, listed[size - 1])]
                    ratio = (pair[SEEN] + prior * usual) / (pair[INDEPENDENT] + prior)
                    apart[arm] = ratio if size == 1 else min(apart[arm], ratio)
                    curious = curiosity * min(apart[arm] / usual, 1.0)
                    spread = (
                        apart[arm] * (variance + forecast.variance[arm]) + curious * _WIDENING * forecast.doubt[arm]
                    )
                    score = _excess(score - mean, spread) + 1e-6 * score
                    score += curious * bonus * forecast.shells.doubt[arm]
                if score > best_score:
                    best, best_score = place, score
            arm = listed[best]
            listed[best], listed[size] = listed[size], arm
            if size:
                lead, spread = forecast.mean[arm] - mean, apart[arm] * (variance + forecast.variance[arm])
                ahead, gain = normal_cdf(lead / math.sqrt(spread + 1e-300)), _excess(lead, spread)
                mean, variance = mean + gain, variance + ahead * (forecast.variance[arm] - variance)
            else:
                mean, variance = forecast.mean[arm], forecast.variance[arm]
        return min(k, count)

    @kernel
    def add(self, forecast: Forecast, arms: Indices, outcomes: Floats, size: int, turn: int) -> None:
        """Compare each arm with a few of its company, which change with the `turn`."""
        for place in range(size):
            for step in range(min(size - 1, _COMPANY)):
                beside = (place + 1 + (turn + step) % (size - 1)) % size
                arm, other = arms[place], arms[beside]
                difference, lead = outcomes[place] - outcomes[beside], forecast.mean[arm] - forecast.mean[other]
                for record in (self.pairs[self._pair(arm, other)], self.overall):
                    record[SEEN] += difference**2 / 2
                    record[INDEPENDENT] += (forecast.variance[arm] + forecast.variance[other] + lead**2) / 2

    def carried(self, old: Self, source: np.ndarray) -> dict[str, Any]:
        """Pairs that share their records start anew."""
        n, before, pairs = len(source), len(old.apart), self.pairs.copy()
        if max(n, before) ** 2 <= _MOST_PAIRS:
            kept = np.flatnonzero(source >= 0)
            table = old.pairs.reshape(before, before, 2)[np.ix_(source[kept], source[kept])]
            pairs.reshape(n, n, 2)[np.ix_(kept, kept)] = np.maximum(table, table.swapaxes(0, 1))
        return {"pairs": pairs}
