"""The random draw behind each arm's sample."""

import math

from kmax_gym.compiled.jit import inline
from kmax_gym.compiled.random import uniform

_DRAWN_PER_SLOT = 3.0  # of many arms, about this many times k get a random level in a round


@inline
def draw_level(key: int, arm: int, plays: float, t: int, share: float) -> float:
    """Return how many nats of evidence the arm's sample may overrule. `share` is k / n.

    A posterior's tail falls as exp(-evidence), so a posterior draw has an exponential level. Half of this
    level is such a draw. The other half is the log of how far the arm is behind its fair share of plays,
    which brings back an arm that started unluckily.
    """
    behind = 1.0 + t * share / (plays + 1.0)
    luck = min(_DRAWN_PER_SLOT * share, 1.0) / (1.0 - uniform(key, arm))
    return 0.5 * math.log(behind * max(luck, 1.0))
