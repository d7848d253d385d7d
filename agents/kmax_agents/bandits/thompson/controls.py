"""Control variates: the outcomes that semi-bandit feedback shows take much of the noise out of a set's mean reward."""

import numpy as np

from kmax_gym.compiled.arrays import Floats, Indices
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.engine.feedback import Feedback


class Controls(Struct):
    """Corrects a set's mean reward by how far its arms' outcomes were above their usual sum in those plays.

    However the arms are correlated, an arm's mean outcome is the same in every set, so `usual` pools all its `plays`.
    For each row of the table of sets, `total` is the mean sum of the outcomes, `squares` the sum of squares about it,
    and `products` the sum of products with the reward. The `slope` of the reward on that sum is pooled over all sets.
    """

    fields = ("plays", "usual", "spread", "total", "squares", "products", "all_squares", "all_products")

    in_use: bool
    plays: Floats
    usual: Floats
    spread: Floats
    total: Floats
    squares: Floats
    products: Floats
    all_squares: float
    all_products: float

    def __init__(self, n: int, rows: int, in_use: bool) -> None:
        self.in_use = in_use
        self.plays, self.usual, self.spread = np.zeros((3, n * in_use))
        self.total, self.squares, self.products = np.zeros((3, rows * in_use))

    @kernel
    def clear(self) -> None:
        self.all_squares = self.all_products = 0.0
        for arm in range(len(self.plays)):
            self.plays[arm] = self.usual[arm] = self.spread[arm] = 0.0

    @kernel
    def add(self, row: int, plays: float, feedback: Feedback, deviation: float) -> None:
        """Take in a set's play of number `plays`, whose reward is `deviation` above its new mean."""
        total = 0.0
        for place in range(feedback.size):
            arm, x = feedback.arms[place], feedback.outcomes[place]
            self.plays[arm] += 1.0
            step, total = x - self.usual[arm], total + x
            self.usual[arm] += step / self.plays[arm]
            self.spread[arm] += step * (x - self.usual[arm])
        if plays == 1.0:
            self.total[row], self.squares[row], self.products[row] = total, 0.0, 0.0
        step = total - self.total[row]
        self.total[row] += step / plays
        square, product = step * (total - self.total[row]), step * deviation
        self.squares[row], self.products[row] = self.squares[row] + square, self.products[row] + product
        self.all_squares, self.all_products = self.all_squares + square, self.all_products + product

    @kernel
    def correct(self, row: int, arms: Indices, plays: float) -> tuple[float, float, float]:
        """Return what to add to the set's mean reward, to its sum of squares, and to the variance of that mean.

        A set gets no correction where the pooled slope would add more noise than it takes away.
        """
        if not self.all_squares > 0.0:
            return 0.0, 0.0, 0.0
        slope, excess, doubt = self.all_products / self.all_squares, self.total[row], 0.0
        for arm in arms:
            excess -= self.usual[arm]
            doubt += self.spread[arm] / self.plays[arm] ** 2
        squares, doubt = slope * (slope * self.squares[row] - 2.0 * self.products[row]), slope * slope * doubt
        return (-slope * excess, squares, doubt) if squares + doubt * plays**2 < 0.0 else (0.0, 0.0, 0.0)

    def take_over(self, old: "Controls", places: np.ndarray, before: np.ndarray, rows: list[int]) -> None:
        """Take over the arms that have a new index in `places`, and the old rows `before` as `rows`."""
        if self.in_use:
            for name in ("plays", "usual", "spread"):
                getattr(self, name)[places[places >= 0]] = getattr(old, name)[places >= 0]
            for name in ("total", "squares", "products"):
                getattr(self, name)[rows] = getattr(old, name)[before]
            self.all_squares, self.all_products = old.all_squares, old.all_products
