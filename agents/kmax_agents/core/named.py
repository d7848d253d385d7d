"""Translates live feedback, which may name its arms, into the env's own form."""

import functools
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from kmax_gym import checks
from kmax_gym.problem import Problem


class _Index:
    """Arm names, hashed by identity so that a lookup need not read them all."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names

    def __hash__(self) -> int:
        return id(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Index) and other.names is self.names


@functools.lru_cache(maxsize=8)
def _places(index: _Index) -> dict[str, int]:
    return {name: arm for arm, name in enumerate(index.names)}


def _arm(name: Any, names: tuple[str, ...]) -> int:
    places = _places(_Index(names))
    return places[name if isinstance(name, str) and name in places else checks.choice("arm", name, names)]


def mask(chosen: Iterable[str], names: tuple[str, ...]) -> np.ndarray:
    """Return the 0/1 mask of distinct named arms."""
    if isinstance(chosen, str) or not isinstance(chosen, Iterable):
        raise ValueError(f"arms must be a list of names, got {chosen!r}")
    flags = np.zeros(len(names), np.int8)
    for name in chosen:
        if flags[arm := _arm(name, names)]:
            raise ValueError(f"the arm {name!r} is listed twice")
        flags[arm] = 1
    return flags


def feedback(info: Any, names: tuple[str, ...], problem: Problem) -> dict[str, Any]:
    """Return `info` with masks and indices in place of names, and with what its outcomes imply filled in."""
    if not hasattr(info, "keys"):
        raise ValueError(f"feedback must be a mapping with the keys 'played' and 'value', got {info!r}")
    plain = dict(info)
    outcomes = plain.get("outcomes")
    if isinstance(outcomes, Mapping):
        plain.setdefault("played", list(outcomes))
        plain["outcomes"] = np.zeros(len(names))
        for name, outcome in outcomes.items():
            plain["outcomes"][_arm(name, names)] = checks.number(f"the outcome of {name!r}", outcome, 0, 1)
    played = plain.get("played")
    if isinstance(played, Iterable) and all(isinstance(each, str) for each in played):
        plain["played"] = mask(played, names)
        if isinstance(outcomes, Mapping) and (missing := set(played) - set(outcomes)):
            raise ValueError(f"'outcomes' lacks the played arm {min(missing)!r}")
    winner = plain.get("winner", -1)
    if isinstance(winner, str):
        plain["winner"] = _arm(winner, names)
        if "played" in plain and not checks.mask("'played'", plain["played"], (len(names),))[plain["winner"]]:
            raise ValueError(f"impossible feedback: the winner, {winner!r}, was not played")
    elif winner is None or (isinstance(winner, float) and math.isnan(winner)):
        plain["winner"] = -1
    if outcomes is not None and "played" in plain:
        _imply(plain, problem)
    return plain


def _imply(plain: dict[str, Any], problem: Problem) -> None:
    seen = checks.unit("'outcomes'", plain["outcomes"])
    if seen.shape != (problem.n,):
        raise ValueError(f"'outcomes' must have shape ({problem.n},), an entry for each arm, got {seen.shape}")
    plain.setdefault("winner", int(seen.argmax()) if seen.any() else -1)
    if problem.reward == "max":
        plain.setdefault("value", seen.max())
    elif problem.reward == "sum" and "value" not in plain:
        plain["value"] = seen.sum() - problem.cost_array() @ checks.mask("'played'", plain["played"], seen.shape)
