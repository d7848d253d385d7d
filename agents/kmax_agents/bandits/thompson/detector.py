"""Notices that the arms have changed, whatever their model."""

import math
from typing import Any

import numpy as np

from kmax_agents.core.live.carrying import own_fields
from kmax_gym.compiled.arrays import FloatRows, Floats, Ints
from kmax_gym.compiled.random import derive
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.engine.feedback import Feedback

_SETS = 1024
_WINDOWS = 5  # of 8, 32, 128, 512 and 2,048 rounds
_MARGIN = 2.0  # an alarm takes this many nats more than the logarithm of the rounds since the last
_COUNT, _SQUARES, _LARGEST, _AVERAGES = range(4)


class Detector(Struct):
    """Compares each round with the earlier plays of the same set, which are its equals however the arms are correlated.

    A set keeps its `plays`, and its `means` of what each arm was seen to pay and of the reward. The residuals make one
    of the `series` for each arm, and the first of `rewards`. Its second compares the reward with that of all `rounds`,
    and serves where sets seldom repeat; it counts falls alone, since learning raises it. A series raises the alarm
    when one of its moving averages is too far from 0 for Bernstein's inequality. A set with at most `young` plays
    is left out of the first of `rewards`.
    """

    fields = ("key", "plays", "means", "series", "rewards", "rounds", "mean")

    key: Ints
    plays: Floats
    means: FloatRows
    series: FloatRows
    rewards: FloatRows
    rounds: float
    mean: float
    young: float

    def __init__(self, n: int, k: int, young: float) -> None:
        self.young = young
        self.key, self.plays, self.means = np.zeros(_SETS, np.int64), np.zeros(_SETS), np.zeros((_SETS, k + 1))
        self.series, self.rewards = np.zeros((n, _AVERAGES + _WINDOWS)), np.zeros((2, _AVERAGES + _WINDOWS))

    @kernel
    def clear(self) -> None:
        self.rounds = self.mean = 0.0
        for row in range(_SETS):
            self.plays[row] = 0.0
        for series in (self.series, self.rewards):
            for row in range(len(series)):
                for column in range(_AVERAGES + _WINDOWS):
                    series[row, column] = 0.0

    @kernel
    def alarms(self, feedback: Feedback) -> bool:
        """Take in a round, and return whether the arms seem to have changed."""
        self.rounds += 1.0
        step = feedback.value - self.mean
        self.mean += step / self.rounds
        nats = -self.extend(self.rewards[1], step) if self.rounds > 1.0 else 0.0
        row = self._row(feedback)
        plays = self.plays[row] = self.plays[row] + 1.0
        means, weight = self.means[row], math.sqrt(1.0 - 1.0 / plays)
        for place in range(-1, feedback.size if feedback.shows_winner or feedback.shows_outcomes else 0):
            x = feedback._revealed(place) if place >= 0 else feedback.value
            step = x - means[place + 1]
            means[place + 1] = means[place + 1] + step / plays if plays > 1.0 else x
            if plays > (1.0 if place >= 0 else self.young):
                series = self.series[feedback.arms[place]] if place >= 0 else self.rewards[0]
                nats = max(nats, abs(self.extend(series, step * weight)))
        return nats > _MARGIN + 4.0 and nats > _MARGIN + math.log(self.rounds)

    @kernel
    def _row(self, feedback: Feedback) -> int:
        """Return the played set's row. A new set takes the less played of its two possible rows."""
        key = feedback.size
        for place in range(feedback.size):
            key = derive(key, feedback.arms[place])
        first, second = key & (_SETS - 1), (key >> 32) & (_SETS - 1)
        if self.key[first] == key or self.key[second] == key:
            return first if self.key[first] == key else second
        row = first if self.plays[first] <= self.plays[second] else second
        self.key[row], self.plays[row] = key, 0.0
        return row

    @kernel
    def extend(self, series: Floats, residual: float) -> float:
        """Add a residual. Return the most nats of evidence in any window, with the sign of that window's average."""
        series[_COUNT] += 1.0
        series[_SQUARES] += residual * residual
        series[_LARGEST] = max(series[_LARGEST], abs(residual))
        variance, rate, most = series[_SQUARES] / series[_COUNT], 0.125, 0.0
        for window in range(_AVERAGES, _AVERAGES + _WINDOWS):
            average = series[window] = series[window] + rate * (residual - series[window])
            nats = average * abs(average) / (rate * (variance + 0.5 * series[_LARGEST] * abs(average)) + 1e-20)
            most, rate = nats if abs(nats) > abs(most) else most, 0.25 * rate
        return most

    def carried(self, old: "Detector", source: np.ndarray) -> dict[str, Any]:
        """Start afresh when arms come or go, since that changes the rewards and renumbers the sets."""
        return own_fields(self)
