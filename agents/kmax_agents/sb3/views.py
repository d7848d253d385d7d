"""What a learner observes, made from the feedback that it is handed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from kmax_gym import checks
from kmax_gym.engine.feedback import FeedbackReader
from kmax_gym.problem import Problem
from kmax_gym.wrappers.history import History

VIEWS = ("mask", "last-round", "history")


class View:
    """The availability mask; the env's own observation ("last-round"); or the Meta ids' ("history")."""

    def __init__(self, problem: Problem, kind: str) -> None:
        self.n, self.kind = problem.n, checks.choice("observation", kind, VIEWS)
        self._reader = FeedbackReader(problem)
        self._last_round = np.zeros(0 if kind == "mask" else 2 * self.n + 1, np.float32)
        self._history = History(problem) if kind == "history" else None
        low, high = np.outer([0, 1], np.ones(len(self.observe(np.ones(self.n))))).astype(np.float32)
        if kind != "mask":
            low[3 * self.n], high[3 * self.n] = problem.reward_bounds
        self.space = spaces.Box(low, high)

    def add(self, info: Mapping[str, Any]) -> float:
        """Take in a round and return its reward. Impossible feedback raises `ValueError` and changes nothing."""
        round_ = self._reader
        round_.read(info)
        if self.kind != "mask":
            won = round_.value * (np.arange(self.n) == round_.winner)
            self._last_round[:] = np.hstack(
                [round_.played, round_.seen if round_.shows_outcomes else won, round_.value]
            )
        if self._history:
            self._history.add(info)
        return round_.value

    def observe(self, available: np.ndarray) -> np.ndarray:
        history = [self._history.row] if self._history else []
        return np.concatenate([available, self._last_round, *history], dtype=np.float32)


def checked_mask(available: Any, n: int) -> np.ndarray:
    """Return the argument of `act` as a 0/1 array. With none, all arms are available."""
    return np.ones(n, np.int8) if available is None else checks.mask("available", available, (n,))
