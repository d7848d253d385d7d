"""What the index agents share: the confidence radius, its `exploration` scale, and the rule for tied values."""

import math

import numpy as np

from kmax_gym import checks
from kmax_gym.compiled.arrays import unsigned
from kmax_gym.compiled.jit import inline
from kmax_gym.compiled.random import derive, uniform

MAX_EXPLORATION = 1000.0


def scale(exploration: float) -> float:
    """Check the `exploration` option, which multiplies an agent's radius."""
    return checks.number("exploration", exploration, 0, MAX_EXPLORATION)


@inline
def _unscaled(t: int) -> float:
    return math.sqrt(1.5 * math.log(t))


# Every seed needs the same radii, and working one out takes a tenth of a round.
_EARLY = np.fromiter(map(_unscaled.helper, range(1, 10_001)), np.float64)  # type: ignore[attr-defined]


@inline
def radius(exploration: float, t: int) -> float:
    """Return the radius after one trial in round `t`. After T trials it is this over sqrt(T)."""
    return exploration * (_EARLY[unsigned(t - 1)] if 0 < t <= len(_EARLY) else _unscaled(t))


@inline
def wins_ties(arm: int, winner: int, random_ties: bool, t: int, p: float) -> bool:
    """Whether `arm` is taken to have been ahead of the `winner` of round `t` among equal values.

    The lower index is ahead. Where no such order is promised, a coin stands in for a random one. An arm with
    chance `p` that lost to one other was then ahead, and failed, with chance (1 - p) / (2 - p).
    """
    return uniform(derive(t, 0), arm) * (2.0 - p) < 1.0 - p if random_ties else arm < winner
