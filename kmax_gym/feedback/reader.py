"""The check on feedback that comes from outside an env."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kmax_gym import checks
from kmax_gym.compiled.arrays import Floats
from kmax_gym.compiled.packing import unpack
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.engine.payoff import CANNOT_PAY, NOT_HIGHEST, WINNER_MISSING, WINNER_NEEDED, Payoff
from kmax_gym.round import Order, Round
from kmax_gym.rules import Rules

_NOT_A_MASK, _TOO_MANY, OUT_OF_RANGE, _WINNER_IDLE, _BAD_OUTCOMES, _BAD_LIST = range(-6, 0)
_FAULTS = {
    _NOT_A_MASK: "'played' must hold only 0 and 1",
    _TOO_MANY: "'played' has more than k = {k} arms",
    OUT_OF_RANGE: "'value' is {value}, and must be a number from {low:g} to {high:g}",
    _WINNER_IDLE: "the winner, {winner}, was not played",
    _BAD_OUTCOMES: "'outcomes' must lie in [0, 1], and be 0 for arms that were not played",
    _BAD_LIST: "'list' must hold each played arm once, and then -1 up to its length of k = {k}",
    WINNER_MISSING: "there is no winner exactly when all outcomes are {worst:g}, got {winner} with value {value}",
    WINNER_NEEDED: "under this reward one of the played arms always wins, even with outcome {worst:g}, got none",
    CANNOT_PAY: "'value' is {value}, which the played arms and their outcomes cannot pay",
    NOT_HIGHEST: "the winner, {winner}, does not have the best outcome",
}


class FeedbackReader(Struct):
    """Fills `feedback` from an info mapping, and refuses what no round could have given."""

    feedback: Feedback
    payoff: Payoff
    claimed: Round
    played: Floats
    seen: Floats
    listed: Floats
    k: int
    low: float
    high: float

    def __init__(
        self, rules: Rules, feedback: Feedback, payoff: Payoff, bounds: tuple[float, float], ordered: bool
    ) -> None:
        self.feedback, self.payoff, self.claimed = feedback, payoff, Round(Order(rules.n))
        self.played, self.seen, self.listed = np.zeros(rules.n), np.zeros(rules.n), np.zeros(rules.k * ordered)
        self.k, (self.low, self.high), self.kind, self.keys = rules.k, bounds, rules.feedback, feedback.keys
        self.ordered = ordered

    def read(self, info: Mapping[str, Any]) -> None:
        """Fill `feedback` from `info`, or raise `ValueError`."""
        try:
            played = checks.packed(self.played, "'played'", info["played"])
            if "outcomes" in self.keys:
                checks.copy_into(self.seen, "'outcomes'", info["outcomes"])
            if self.ordered:
                checks.copy_into(self.listed, "'list'", info["list"], "place in the list")
            value, winner = info["value"], info["winner"] if "winner" in self.keys else -1
            if isinstance(value, str):
                raise TypeError(f"{value!r} is text")
            if type(winner) is not int or not -1 <= winner < checks.MAX_ARMS:
                winner = checks.whole("'winner'", winner, -1, len(self.played) - 1)
            fault = self.load(played, value, winner)
        except KeyError as key:
            raise ValueError(f"{self.kind} feedback needs the key {key}") from None
        except (TypeError, IndexError, OverflowError) as error:
            raise ValueError(f"feedback must be a mapping with a number as its 'value' ({error})") from None
        if fault:
            raise ValueError(self.explain(fault, value, f"arm {winner}" if winner >= 0 else "-1"))

    def explain(self, fault: int, value: Any, winner: str, worst: float = 0.0, span: float = 1.0) -> str:
        """Put a fault of `load` into words, for units in which the outcomes 0 and 1 are `worst` and `worst + span`."""
        low, high = sorted((worst + span * self.low, worst + span * self.high))
        facts = {"k": self.k, "value": value, "winner": winner, "low": low, "high": high, "worst": worst}
        return "impossible feedback: " + _FAULTS[fault].format(**facts)

    def place(self, arms: list[int], outcomes: Mapping[int, float] | None) -> None:
        """Fill the buffers for `load` from the played arms, in a cascade's order, and any outcomes."""
        self.played.fill(0.0)
        for arm in arms:
            self.played[arm] = 1.0
        if outcomes is not None:
            self.seen.fill(0.0)
            for arm, outcome in outcomes.items():
                self.seen[arm] = outcome
        if self.ordered:
            self.listed[...] = [*arms, *[-1] * self.k][: self.k]

    def pay(self, arms: list[int], outcomes: Mapping[int, float]) -> dict[str, Any]:
        """Return the `winner` and the `value` that the reward gives for these outcomes."""
        claimed = self.claimed
        for place, arm in enumerate(arms if self.ordered else sorted(arms)):
            claimed.arms[place], claimed.outcomes[place] = arm, outcomes[arm]
        claimed.size = len(arms)
        self.payoff.pay(claimed)
        return {"winner": claimed.winner, "value": claimed.value}

    @kernel
    def load(self, played: bytes, value: float, winner: int) -> int:
        """Take in the buffers, and return the first fault, or 0."""
        claimed, size, valid = self.claimed, 0, True
        unpack(played, self.played)
        for arm in range(len(self.played)):
            claimed.arms[size] = arm
            size += self.played[arm] == 1.0
            valid &= (self.played[arm] == 0.0) | (self.played[arm] == 1.0)
        claimed.size, claimed.value, claimed.winner = size, value, winner
        if not valid or size > self.k:
            return _TOO_MANY if valid else _NOT_A_MASK
        if not self.low - self.payoff.rounding <= value <= self.high + self.payoff.rounding:
            return OUT_OF_RANGE
        if winner >= len(self.played) or (winner >= 0 and self.played[winner] == 0.0):
            return _WINNER_IDLE
        if len(self.listed) and not self._load_list():
            return _BAD_LIST
        if self.feedback.shows_outcomes and not self._load_outcomes():
            return _BAD_OUTCOMES
        fault = self.payoff.check(claimed, self.feedback.shows_winner, self.feedback.shows_outcomes)
        if fault or (size == 0 and value != 0.0):
            return fault if fault else CANNOT_PAY
        self.feedback.fill(claimed)
        return 0

    @kernel
    def _load_list(self) -> bool:
        size, valid = 0, True
        for place in range(len(self.listed)):
            arm = self.listed[place]
            if size == place and 0 <= arm < len(self.played) and arm == int(arm) and self.played[int(arm)] == 1.0:
                self.claimed.arms[size], self.played[int(arm)] = int(arm), 2.0  # so that a repeat is refused
                size += 1
            else:
                valid &= arm == -1.0
        for place in range(size):
            self.played[self.claimed.arms[place]] = 1.0
        return valid and size == self.claimed.size

    @kernel
    def _load_outcomes(self) -> bool:
        for arm in range(len(self.seen)):
            if not 0.0 <= self.seen[arm] <= self.played[arm]:
                return False
        for place in range(self.claimed.size):
            self.claimed.outcomes[place] = self.seen[self.claimed.arms[place]]
        return True
