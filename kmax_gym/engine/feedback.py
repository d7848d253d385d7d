"""One round's feedback in the form that kernels read, and the check on feedback that comes from outside."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kmax_gym import checks
from kmax_gym.compiled.arrays import Floats, Indices
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.problem import Problem

_CLOSE = 1e-6  # a value and its outcomes may have been rounded apart, as by float32
_FAULTS = (
    "",
    "'played' must hold only 0 and 1",
    "'played' has more than k = {k} arms",
    "'value' is {value}, and must be a number from {low:g} to {high:g}",
    "the winner, arm {winner}, was not played",
    "the winner must be -1 exactly when all outcomes are 0, got winner {winner} with value {value}",
    "'outcomes' must lie in [0, 1], and be 0 for arms that were not played",
    "'value' is {value}, which the played arms and their outcomes cannot pay",
    "the winner, arm {winner}, does not have the highest outcome",
)


class Feedback(Struct):
    """The `size` played `arms` by rising index, and the reward `value`.

    `winner` is -1 where the feedback hides it. `outcomes[j]` is that of `arms[j]`, and 0 where it is hidden.
    """

    arms: Indices
    size: int
    value: float
    winner: int
    outcomes: Floats
    shows_winner: bool
    shows_outcomes: bool

    def __init__(self, problem: Problem) -> None:
        self.arms, self.outcomes = np.zeros(problem.n + 1, np.uint32), np.zeros(problem.n)
        self.shows_winner = problem.feedback != "full-bandit"
        self.shows_outcomes = problem.feedback == "semi-bandit"
        self.winner = -1

    @kernel
    def _revealed(self, place: int) -> float:
        """Return the outcome of `arms[place]` if the feedback shows it, and otherwise 0."""
        return self.outcomes[place] if self.shows_outcomes else self.value * (self.arms[place] == self.winner)


class FeedbackReader(Feedback):
    """Feedback that is read from an info mapping, and refused if no round could have given it."""

    played: Floats
    seen: Floats
    costs: Floats
    k: int
    low: float
    high: float
    is_max: bool
    is_sum: bool

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.played, self.seen, self.costs = np.zeros(problem.n), np.zeros(problem.n), problem.cost_array()
        self.k, (self.low, self.high) = problem.k, problem.reward_bounds
        self.is_max, self.is_sum = problem.reward == "max", problem.reward == "sum"
        self.kind = problem.feedback

    def read(self, info: Mapping[str, Any]) -> None:
        """Fill the fields from `info`, or raise `ValueError`."""
        kind = self.kind
        try:
            copy_into(self.played, "'played'", info["played"])
            if kind == "semi-bandit":
                copy_into(self.seen, "'outcomes'", info["outcomes"])
            value, winner = info["value"], -1 if kind == "full-bandit" else info["winner"]
            if isinstance(value, str):
                raise TypeError(f"{value!r} is text")
            if type(winner) is not int or not -1 <= winner < checks.MAX_ARMS:
                winner = checks.whole("'winner'", winner, -1, len(self.played) - 1)
            fault = self.load(value, winner)
        except KeyError as key:
            raise ValueError(f"{kind} feedback needs the key {key}") from None
        except (TypeError, IndexError, OverflowError) as error:
            raise ValueError(f"feedback must be a mapping with a number as its 'value' ({error})") from None
        if fault:
            facts = {"k": self.k, "value": value, "winner": winner, "low": self.low, "high": self.high}
            raise ValueError("impossible feedback: " + _FAULTS[fault].format(**facts))

    @kernel
    def load(self, value: float, winner: int) -> int:
        """Take in `played` and `seen`, and return the number of the first fault, or 0."""
        size, valid = 0, True
        for arm in range(len(self.played)):
            self.arms[size] = arm
            size += self.played[arm] == 1.0
            valid &= (self.played[arm] == 0.0) | (self.played[arm] == 1.0)
        self.size, self.value, self.winner = size, value, winner
        if not valid or size > self.k:
            return 2 if valid else 1
        margin = _CLOSE if self.is_sum else 0.0
        if not self.low - margin <= value <= self.high + margin:
            return 3
        if winner >= len(self.played) or (winner >= 0 and self.played[winner] == 0.0):
            return 4
        if self.shows_winner and self.is_max and (winner < 0) != (value == 0.0):
            return 5
        if size == 0 and value != 0.0:
            return 7
        return self._load_outcomes() if self.shows_outcomes else 0

    @kernel
    def _load_outcomes(self) -> int:
        for arm in range(len(self.seen)):
            if not 0.0 <= self.seen[arm] <= self.played[arm]:
                return 6
        highest, total = 0.0, 0.0
        for place in range(self.size):
            x = self.outcomes[place] = self.seen[self.arms[place]]
            highest, total = max(highest, x), total + x - self.costs[self.arms[place]]
        if (self.is_max and abs(self.value - highest) > _CLOSE) or (
            self.is_sum and abs(self.value - total) > _CLOSE * (self.size + abs(total))
        ):
            return 7
        if self.is_max:
            self.value = highest
        return 8 if highest != (self.seen[self.winner] if self.winner >= 0 else 0.0) else 0


def copy_into(buffer: np.ndarray, name: str, values: Any) -> None:
    """Copy numbers of the buffer's own shape into it. A kernel then checks them."""
    if type(values) is not np.ndarray or values.dtype.kind not in "biuf":
        values = checks.floats(name, checks.unlabelled(name, values))
    if values.shape != buffer.shape:
        raise ValueError(f"{name} must have shape {buffer.shape}, an entry for each arm, got {values.shape}")
    buffer[...] = values
