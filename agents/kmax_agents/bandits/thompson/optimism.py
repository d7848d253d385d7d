"""The random draw behind each arm's sample."""

import math

from kmax_agents.estimators.divergence import near_kl_upper
from kmax_gym.compiled.jit import inline
from kmax_gym.compiled.random import uniform
from kmax_gym.compiled.struct import Struct, kernel

LUCKY_PER_SLOT = 3  # of many arms, about this many times k get a random level in a round
STARVED = 300.0  # an arm that is this many times behind its share of plays is owed the full level of KL-UCB+
COOLED = 0.085  # among many arms, caution takes this off the weight of a level's logarithm, which is a half
PRIOR_FAILURES = 2.0
FIRST_VALUE = 1.2  # the level's weight on unseen values, for an arm that has shown none
DOUBT_KEPT = 0.07  # a cautious sample stops short of certainty by this share of the way, so the other slots matter
# The ceiling lies this many ranges of the seen values above them, and more for each root of an arm's fair plays.
CEILING_START = 3.4
CEILING_GROWTH = 0.04
CEILING_LIFTED = 8000.0  # after about this many fair plays it rises fast, so that no prize is too far above the rest


class Optimism(Struct):
    """How far a sample may depart from an arm's estimate. `bottom` and `top` are the extremes of the values seen."""

    fields = ("bottom", "top")

    share: float
    fading: float
    bottom: float
    top: float

    def __init__(self, n: int, k: int) -> None:
        # Caution is halved for a starved arm, and far sooner where there are so few arms that all are cheap to try.
        self.share, self.fading = k / n, 1.0 / min(0.5 * n**3, STARVED)

    @kernel
    def _clear(self) -> None:
        self.bottom, self.top = 1.0, 0.0

    @kernel
    def _note(self, x: float) -> None:
        self.bottom, self.top = min(self.bottom, x), max(self.top, x)

    @kernel
    def _ceiling(self, t: int) -> float:
        return ceiling(self.bottom, self.top, t * self.share, 1.0)

    @kernel
    def _odds(self) -> float:
        """Return an arm's chance to be lucky in a round. Among a thousand draws, some bad arm always looks best."""
        return min(LUCKY_PER_SLOT * self.share, 1.0)

    @kernel
    def _draw(self, key: int, arm: int, plays: float, t: int, odds: float) -> tuple[float, float]:
        """Return the arm's level, which is how many nats of evidence its sample may overrule, and its caution.

        A posterior's tail falls as exp(-evidence), so a posterior draw has an exponential level. Half of this level is
        such a draw. The rest grows with how far the arm is behind its share of plays. Caution scales each prior that
        holds an arm back, and fades from 1 to 0 as the arm falls behind, so no prior can keep it out for ever.
        """
        behind = t * self.share / (plays + 1.0)
        luck = max(odds / (1.0 - uniform(key, arm)), 1.0)
        caution = 1.0 / (1.0 + (behind * self.fading) ** 2)
        return (0.5 - COOLED * caution * (1.0 - self._odds())) * math.log(lag(behind) * luck), caution


@inline
def ceiling(bottom: float, top: float, fair_plays: float, most: float) -> float:
    """Return the value that stands for those not yet seen: on the scale of the seen ones at first, and later `most`."""
    if top <= bottom:
        return most
    ranges = CEILING_START + CEILING_GROWTH * math.sqrt(fair_plays) + (fair_plays / CEILING_LIFTED) ** 2
    return min(top + (top - bottom) * ranges, most)


@inline
def lag(behind: float) -> float:
    """Return a number whose logarithm is that of `behind` at first, and twice that for the starved."""
    return 1.0 + behind * (1.0 + behind * (1.0 / STARVED))


@inline
def raised_miss(p: float, level: float, caution: float) -> float:
    """Return 1 - q, for the chance q above `p` whose divergence from it is `level`."""
    return max(1.0 - near_kl_upper(p, level), DOUBT_KEPT * caution * (1.0 - p))
