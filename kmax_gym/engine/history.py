"""Per-arm statistics of an episode, made from the feedback alone, for policies with no memory."""

import math

import numpy as np

from kmax_gym.compiled.arrays import Float32Rows, FloatRows, unsigned
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.engine.layout import HISTORY_FEATURES, Layout
from kmax_gym.rules import Rules

_DOUBT = 1.0 / np.sqrt(1.0 + np.arange(512))  # a root and a division take a tenth of a step


class HistoryFeatures(Struct):
    """Writes n numbers for each of `HISTORY_FEATURES`, then the share of the horizon used, from column `offset` on.

    All lie in [0, 1]. Over the rounds in which the arm was played: `doubt` is 1 / sqrt(1 + rounds);
    `mean_reward` is scaled by the reward's bounds; `highest`, `hit_rate` and `mean_outcome` are the maximum,
    the non-zero share and the mean of its revealed outcomes. Full-bandit feedback reveals none, so there
    the reward stands in for the outcome.
    """

    n: int
    horizon: int
    offset: int
    low: float
    high: float
    sums: FloatRows  # a row for each arm of each copy

    def __init__(self, rules: Rules, layout: Layout, copies: int) -> None:
        self.n, self.horizon, self.offset = rules.n, rules.horizon, layout.start(HISTORY_FEATURES[0])
        self.low, self.high = layout.bounds["reward"]
        self.sums = np.zeros((copies * rules.n * layout.history, 4))

    @kernel
    def _clear(self, copy: int, out: Float32Rows) -> None:
        for arm in range(copy * self.n, (copy + 1) * self.n):
            for place in range(4):
                self.sums[arm, place] = 0.0
        for place in range(5 * self.n + 1):
            out[copy, self.offset + place] = place < self.n

    @kernel
    def _add(self, copy: int, t: int, feedback: Feedback, out: Float32Rows) -> None:
        """Take in the feedback of round `t`, counting from 1."""
        n, sums, row = np.uint64(self.n), self.sums, out[copy, self.offset :]
        reward = min(max((feedback.value - self.low) / (self.high - self.low), 0.0), 1.0)
        for place in range(feedback.size):
            arm = feedback.arms[place]
            seen = min(max(feedback._revealed(place), 0.0), 1.0) if feedback.shows_winner else reward
            own = sums[np.uint64(copy * self.n + arm)]
            rounds, rewards, hits, total = own[0] + 1.0, own[1] + reward, own[2] + (seen > 0.0), own[3] + seen
            own[0], own[1], own[2], own[3], share = rounds, rewards, hits, total, 1.0 / rounds
            row[arm] = _DOUBT[unsigned(rounds)] if rounds < len(_DOUBT) else 1.0 / math.sqrt(1.0 + rounds)
            row[n + arm] = rewards * share
            row[n + n + arm] = max(row[n + n + arm], seen)
            row[n + n + n + arm] = hits * share
            row[n + n + n + n + arm] = total * share
        row[5 * self.n] = min(t / self.horizon, 1.0)
