"""A Gaussian posterior over additive arm effects, for rewards that no single arm can be credited with."""

import math

import numpy as np

from kmax_agents.core.live.carrying import own_fields
from kmax_gym.compiled.arrays import FloatRows, Floats, Indices
from kmax_gym.compiled.jit import inline
from kmax_gym.compiled.random import derive
from kmax_gym.compiled.struct import Struct, kernel

BLOCK = 64  # correlations are kept within blocks of this many weights, so that cost is linear in n


@inline
def near_normal(key: int, position: int) -> float:
    """Return a standardised sum of four uniform numbers."""
    bits = derive(key, position)
    total = (bits & 0xFFFF) + ((bits >> 16) & 0xFFFF) + ((bits >> 32) & 0xFFFF) + ((bits >> 48) & 0xFFFF)
    return (total - 131070) * (math.sqrt(3.0) / 65536)


class LinearPosterior(Struct):
    """Bayesian regression of a round's reward on its arms, by Potter's square-root filter.

    Weight 0 is the intercept, and arm i has weight `1 + rank[i]`. Row w of `root` is that of a square root
    of its block's covariance, in units of the noise. `squares / rounds` estimates the noise's variance.
    """

    fields = ("mean", "root", "squares", "rounds")

    rank: Indices
    mean: Floats
    root: FloatRows
    squares: float
    rounds: float
    prior_mean: float
    prior_spread: float
    intercept_spread: float
    prior_noise: float
    image: FloatRows
    touched: Indices
    draws: Floats

    def __init__(self, n: int, mean: float, spread: float, intercept_spread: float, noise: float) -> None:
        self.prior_mean, self.prior_spread, self.intercept_spread, self.prior_noise = (
            mean,
            spread,
            intercept_spread,
            noise,
        )
        width, blocks = min(n + 1, BLOCK), n // BLOCK + 1
        self.rank, self.touched = np.zeros(n, np.uint32), np.zeros(blocks, np.uint32)
        self.mean, self.root = np.zeros(blocks * width), np.zeros((blocks * width, width))
        self.image, self.draws = np.zeros((blocks, width)), np.zeros(width)

    @kernel
    def clear(self, priority: Indices) -> None:
        width = len(self.draws)
        for place in range(len(priority)):
            self.rank[priority[place]] = place
        for weight in range(len(self.mean)):
            for column in range(width):
                self.root[weight, column] = 0.0
            self.mean[weight], self.root[weight, weight % width] = self.prior_mean, self.prior_spread
        self.mean[0], self.root[0, 0] = 0.0, self.intercept_spread
        self.squares, self.rounds = self.prior_noise**2, 1.0

    @kernel
    def add(self, arms: Indices, size: int, reward: float) -> None:
        root, image, error, variance = self.root, self.image, reward, 1.0
        for place in range(-1, size):
            weight = np.uint32(1 + self.rank[arms[place]] if place >= 0 else 0)
            error -= self.mean[weight]
            self.touched[weight // BLOCK] = 1
            _add_scaled(image[weight // BLOCK], root[weight], 1.0)
        for block in range(len(image)):
            if self.touched[block]:
                variance += _dot(image[block], image[block])
        self.squares, self.rounds = self.squares + error * error / variance, self.rounds + 1.0
        for block in range(len(image)):
            if self.touched[block]:
                self._update(block, error, variance)

    @kernel
    def _update(self, block: int, error: float, variance: float) -> None:
        """To one block, the other blocks' uncertainty is noise."""
        image, width = self.image[block], len(self.draws)
        shrink = 1.0 / (variance + math.sqrt(variance * max(variance - _dot(image, image), 1.0)))
        for weight in range(block * width, (block + 1) * width):
            gain = _dot(self.root[weight], image)
            self.mean[weight] += gain * error / variance
            _add_scaled(self.root[weight], image, -gain * shrink)
        for column in range(width):
            image[column] = 0.0
        self.touched[block] = 0

    @kernel
    def widen(self, arm: int, factor: float) -> None:
        """Multiply the variance of the arm's effect by `factor`, up to that of the noise."""
        row = self.root[1 + self.rank[arm]]
        _add_scaled(row, row, math.sqrt(max(min(factor, 1.0 / _dot(row, row)), 1.0)) - 1.0)

    @kernel
    def sample(self, key: int, temperature: float, priority: Indices, out: Floats) -> None:
        """Write each arm's effect: a posterior draw in one random block, and the mean in the others."""
        width, scale = len(self.draws), temperature * math.sqrt(self.squares / self.rounds)
        for place in range(len(priority)):
            out[priority[place]] = self.mean[1 + place]
        for column in range(width):
            self.draws[column] = scale * near_normal(key, column)
        first = width * ((derive(key, -1) >> 1 & 0xFFFFFFFF) % len(self.image))
        for weight in range(max(first, 1), min(first + width, len(priority) + 1)):
            out[priority[weight - 1]] += _dot(self.root[weight], self.draws)

    def carried(self, old: "LinearPosterior", source: np.ndarray) -> dict[str, object]:
        """Keep the posterior of the arms that stay, with the correlations of those that share a block again."""
        width, was = len(self.draws), np.full(len(self.mean), -1)
        was[0], was[1 + self.rank[source >= 0]] = 0, 1 + old.rank[source[source >= 0]]
        self.mean[was >= 0], self.squares, self.rounds = old.mean[was[was >= 0]], old.squares, old.rounds
        for start in range(0, len(was), width):
            kept = np.flatnonzero(was[start : start + width] >= 0)
            rows, block = old.root[was[start + kept]], was[start + kept] // BLOCK
            variances, axes = np.linalg.eigh(rows @ rows.T * (block[:, None] == block))
            self.root[np.ix_(start + kept, kept)] = axes * np.sqrt(variances.clip(0))
        return own_fields(self)


@inline
def _dot(a: Floats, b: Floats) -> float:
    even, odd = 0.0, 0.0
    for pair in range(len(a) >> 1):
        even += a[2 * pair] * b[2 * pair]
        odd += a[2 * pair + 1] * b[2 * pair + 1]
    return even + odd + (a[len(a) - 1] * b[len(a) - 1] if len(a) & 1 else 0.0)


@inline
def _add_scaled(target: Floats, source: Floats, scale: float) -> None:
    for place in range(len(target)):
        target[place] += scale * source[place]
