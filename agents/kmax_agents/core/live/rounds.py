"""Reads a round as a user writes it: arms by name, and values in the user's units."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kmax_agents.core.live.keys import KeyCheck
from kmax_agents.core.live.naming import is_gap, listed_arms, played_arms, winning_arm
from kmax_agents.core.live.roster import REMOVED, Roster, is_mask
from kmax_agents.core.live.units import Units
from kmax_gym import checks
from kmax_gym.engine.payoff import WINNER_MISSING
from kmax_gym.feedback.reader import OUT_OF_RANGE, FeedbackReader
from kmax_gym.problem import EVALUATION_KEYS, Problem

_ARRAY, _INT8, _ARRAY_OR_NONE = np.ndarray, np.dtype(np.int8), (np.ndarray, type(None))


class RoundReader:
    """Fills the buffers of a `FeedbackReader`, which then checks that a round could have given them."""

    def __init__(self, problem: Problem, roster: Roster, units: Units, reader: FeedbackReader) -> None:
        self.roster, self.units, self.reader, self._keys = roster, units, reader, KeyCheck(problem)
        self._shows_winner, self._shows_outcomes = "winner" in reader.keys, "outcomes" in reader.keys
        self._sums, self._costs = problem.reward_kind == "sum", problem.costs
        self._problem, self._quick = problem, problem.reward_kind in ("max", "sum")
        self._env_keys = len(problem.feedback_keys + EVALUATION_KEYS)

    def read(self, info: Mapping[str, Any]) -> bool:
        """Fill the feedback, or raise `ValueError`. Return False for a round that teaches nothing of today's arms."""
        if type(info) is not dict or len(info) != self._env_keys or "regret_slack" not in info:
            info = self._keys.checked(info)  # an env's own info needs no search for misspelt keys
        played = info.get("played")
        masked = (type(played) is _ARRAY and played.dtype is _INT8) or is_mask(played)
        if masked and not self.units.given and ("outcomes" not in info or type(info["outcomes"]) in _ARRAY_OR_NONE):
            try:
                self.reader.read(info)
                return True
            except ValueError:  # not quite an env's own form, or else to be refused by name
                pass
        arms, by_name = self._played(info, masked)
        outcomes = self._outcomes(info["outcomes"], arms, by_name) if info.get("outcomes") is not None else None
        if REMOVED in arms:
            # A value or a winner says nothing of the other arms alone. To keep only their wins would flatter them.
            arms = [arm for arm in arms if arm != REMOVED]
            if not (arms and self._shows_outcomes and outcomes is not None and self._quick):
                return False
            info = {}
        self._load(info, arms, outcomes, masked)
        return True

    def _played(self, info: Mapping[str, Any], masked: bool) -> tuple[list[int], bool]:
        """Return the played arms, and whether they were given by name."""
        played, listed = info.get("played"), info.get("list") if self.reader.ordered else None
        if played is None and listed is None and not hasattr(info.get("outcomes"), "keys"):
            raise self._lacks("played")
        if played is None:
            return self.roster.arms("'played'", list(info["outcomes"].keys()) if listed is None else listed), True
        arms, flags = played_arms(played, self.roster)
        if listed is None and flags and self.reader.ordered:
            raise self._lacks("list")
        if listed is None:
            return arms, not flags
        return listed_arms(listed, arms, self.roster, masked or (flags and not self.roster.numbered)), not flags

    def _outcomes(self, given: Any, arms: list[int], by_name: bool) -> dict[int, float]:
        roster, units = self.roster, self.units
        if hasattr(given, "keys") and (roster.numbered or list(given.keys()) != [*range(len(given))] or not len(given)):
            raw = dict(zip(roster.arms("'outcomes'", list(given.keys())), dict(given).values(), strict=True))
        else:
            row = checks.floats("'outcomes'", list(dict(given).values()) if hasattr(given, "keys") else given)
            if by_name and row.shape == (len(arms),) and arms != [*range(roster.n)]:
                raise ValueError(
                    f"a list of 'outcomes' has an entry for each of the {roster.n} arms, in the order of the agent's "
                    "names. For values in the order of 'played', pass dict(zip(played, values))"
                )
            if row.shape != (roster.n,):
                raise ValueError(f"'outcomes' must have shape ({roster.n},), an entry for each arm, got {row.shape}")
            raw = {arm: row[arm] for arm in (*arms, *np.flatnonzero(np.nan_to_num(row)).tolist())}
        raw.pop(REMOVED, None)
        for arm, value in raw.items():
            if arm not in arms and not (is_gap(value) or value in (0, units.worst)):
                raise ValueError(f"impossible feedback: {roster.names[arm]!r} has an outcome, and was not played")
        for arm in arms:
            if arm not in raw and arm != REMOVED:
                raise ValueError(f"'outcomes' lacks the played arm {roster.names[arm]!r}")
        return {arm: units.outcome(f"the outcome of {roster.names[arm]!r}", raw[arm]) for arm in arms if arm != REMOVED}

    def _load(self, info: Mapping[str, Any], arms: list[int], outcomes: dict[int, float] | None, masked: bool) -> None:
        reader, implied = self.reader, {}
        reader.place(arms, outcomes)
        if outcomes is None and self._shows_outcomes:
            raise self._lacks("outcomes")
        winner = winning_arm(info["winner"], self.roster, masked) if self._shows_winner and "winner" in info else None
        if outcomes is not None and (winner is None or "value" not in info):
            implied = reader.pay(arms, outcomes) if self._quick else self._implied(winner)
        if winner is None and (winner := implied.get("winner") if self._shows_winner else -1) is None:
            raise self._lacks("winner")
        given = info.get("value")
        if self._shows_winner and winner < 0 and self.units.given and outcomes is None and is_gap(given):
            value = 0.0
        elif "value" in info:
            value = self._value(given, len(arms), winner)
        elif "value" in implied:
            value = implied["value"]
        else:
            raise self._lacks("value")
        fault = reader.load(b"", value, winner)
        if fault == WINNER_MISSING and value == 0.0 and self.units.given:  # as when the one answer came at the timeout
            fault = reader.load(b"", value, -1)
        if fault:
            raise self._impossible(fault, given if "value" in info else value, winner)

    def _implied(self, winner: int | None) -> dict[str, Any]:
        return self._problem.reward_model.implied(self._problem, self.reader.played, self.reader.seen, winner)

    def _value(self, given: Any, size: int, winner: int) -> float:
        if self.units.given and self._costs is None:
            if given is None and winner >= 0:
                raise ValueError(f"impossible feedback: the winner, {self.roster.names[winner]!r}, has no 'value'")
            return self.units.outcome("'value'", given, size if self._sums else 1)
        if type(given) is not float:
            plain = given.item() if isinstance(given, np.ndarray | np.generic) and not given.ndim else given
            given = checks.number("'value'", int(plain) if isinstance(plain, bool) else plain, -1e300, 1e300)
        return given / self.units.span

    def _impossible(self, fault: int, value: Any, winner: int) -> ValueError:
        units, name = self.units, self.roster.names[winner] if winner >= 0 else None
        message = self.reader.explain(fault, value, repr(name), units.worst, units.span)
        return ValueError(f"{message}. {units.advice()}" if fault == OUT_OF_RANGE and not units.given else message)

    def _lacks(self, key: str) -> ValueError:
        return ValueError(f"{self.reader.kind} feedback needs the key {key!r}")
