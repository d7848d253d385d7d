"""Availability processes: which arms can be played in each round.

Per-arm inputs follow the instance's own order; an env's `shuffle_seed` reorders them with the arms.
"""

import abc
import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from kmax_gym import checks
from kmax_gym.engine.masks import ChainMasks, CoinMasks, Masks, ScheduledMasks
from kmax_gym.files import PathLike
from kmax_gym.tables.account import Account
from kmax_gym.tables.options import Column, LayoutOptions
from kmax_gym.tables.readers import read_masks
from kmax_gym.tables.table import plain


class Process(abc.ABC):
    """A rule for the masks."""

    @abc.abstractmethod
    def compile(self, names: Sequence[str], horizon: int) -> Masks | None:
        """Check that the rule fits these arms and rounds, and return its kernel: `None` if no arm ever leaves."""


def _chances(names: Sequence[str], **given: ArrayLike) -> list[np.ndarray]:
    chances = {name: checks.unit(name, checks.unlabelled(name, value)) for name, value in given.items()}
    return [checks.per_arm(name, chance, len(names)) for name, chance in chances.items()]


@dataclasses.dataclass(frozen=True)
class Independent(Process):
    """Each arm is available in each round with `probability`: one number, or one for each arm."""

    probability: ArrayLike

    def compile(self, names: Sequence[str], horizon: int) -> Masks | None:
        (chance,) = _chances(names, availability=self.probability)
        return None if (chance == 1).all() else CoinMasks(chance)


@dataclasses.dataclass(frozen=True)
class Markov(Process):
    """Each round an available arm leaves with probability `leave`, and an absent one returns with `rejoin`.

    Arms start in the stationary state: available with probability rejoin / (leave + rejoin).
    """

    leave: ArrayLike
    rejoin: ArrayLike

    def compile(self, names: Sequence[str], horizon: int) -> Masks:
        leave, rejoin = _chances(names, leave=self.leave, rejoin=self.rejoin)
        first = np.divide(rejoin, leave + rejoin, out=np.ones(len(names)), where=leave + rejoin > 0)
        return ChainMasks(first, rejoin, 1 - leave, rejoin)


@dataclasses.dataclass(frozen=True)
class Mortal(Process):
    """Each round an unborn arm is born with probability `birth`, and a living one dies for good with `death`.

    An arm is alive in the first round with probability `initial`.
    """

    birth: ArrayLike
    death: ArrayLike
    initial: ArrayLike = 0.5

    def compile(self, names: Sequence[str], horizon: int) -> Masks:
        birth, death, initial = _chances(names, birth=self.birth, death=self.death, initial=self.initial)
        return ChainMasks(initial, birth, 1 - death, np.zeros(len(names)))


class Schedule(Process):
    """Fixed masks: a (rounds, n) table of 0 and 1, or its file's path, which starts over if `repeat`.

    With `names`, or a DataFrame's text headers, columns are matched to the arms by name, in any letter case.
    """

    def __init__(self, rows: ArrayLike | PathLike, repeat: bool = False, names: Sequence[str] | None = None) -> None:
        if isinstance(rows, str | os.PathLike):
            rows, found = read_masks(rows)
            names = found if names is None else names
        self.rows = checks.mask("a schedule", rows, None)
        if self.rows.ndim != 2 or not self.rows.size:
            raise ValueError(f"a schedule must have shape (rounds, n), got {self.rows.shape}")
        self.rows.flags.writeable = False
        self.repeat = checks.flag("repeat", repeat)
        headers = list(getattr(rows, "columns", []))
        if names is None and any(isinstance(header, str) for header in headers):
            names = headers
        self.names = None if names is None else checks.names(names, self.rows.shape[1])

    def compile(self, names: Sequence[str], horizon: int) -> Masks:
        rounds, width = self.rows.shape
        if width != len(names):
            raise ValueError(f"the schedule has {width} columns, and there are {len(names)} arms")
        if rounds < horizon and not self.repeat:
            raise ValueError(
                f"the schedule runs out after {rounds:,} of {horizon:,} rounds: "
                "lower the horizon, or use Schedule(rows, repeat=True)"
            )
        numbered = self.names == tuple(map(str, range(width)))  # as pandas names columns that have no names
        if self.names is None or (numbered and set(names) != set(self.names)):
            return ScheduledMasks(self.rows)
        column = {name: place for place, name in enumerate(self.names)}
        spare = {plain(name): column[name] for name in sorted(set(column) - set(names))}
        for name in names:
            if name not in column and plain(name) in spare:
                column[name] = spare.pop(plain(name))
            elif name not in column:
                checks.choice("schedule column for the arm", name, self.names)
        return ScheduledMasks(np.ascontiguousarray(self.rows[:, [column[name] for name in names]]))

    def __repr__(self) -> str:
        return f"<Schedule: {len(self.rows):,} rounds of {self.rows.shape[1]:,} arms, repeat={self.repeat}>"


def read_schedule(
    source: Any,
    columns: Iterable[Column] | None = None,
    *,
    exclude: Iterable[Column] | None = None,
    repeat: bool = False,
    report: Callable[[Account], object] | None = None,
    **layout: Unpack[LayoutOptions],
) -> Schedule:
    """Read a table of 0 and 1, with a row for each round and a column for each arm.

    Columns are matched to the arms by name or, with `header=False`, in order. Options are as in `read_table`.
    """
    rows, names = read_masks(source, columns, exclude, report, **layout)
    return Schedule(rows, repeat, names)


@dataclasses.dataclass
class History:
    """The episode so far, as a callback sees it. Arms are in the instance's own order.

    `available`, `played` and `values` gain an entry each round, and `plays` counts each arm's rounds. `rng`
    is seeded by the episode, apart from the outcomes.
    """

    n: int
    rng: np.random.Generator
    plays: np.ndarray
    available: list[np.ndarray] = dataclasses.field(default_factory=list)
    played: list[np.ndarray] = dataclasses.field(default_factory=list)
    values: list[float] = dataclasses.field(default_factory=list)

    @property
    def round(self) -> int:
        """The round whose mask is wanted, counting from 0."""
        return len(self.values)


@dataclasses.dataclass(frozen=True)
class Callback(Process):
    """`function(history)` returns each round's 0/1 mask, and so can react to the agent."""

    function: Callable[[History], ArrayLike]

    def compile(self, names: Sequence[str], horizon: int) -> Masks:
        if not callable(self.function):
            raise ValueError(f"a Callback needs a function of the history, got {self.function!r}")
        return Masks()


PROCESSES: dict[str, Callable[..., Process]] = {
    "independent": Independent,
    "markov": Markov,
    "mortal": Mortal,
    "schedule": Schedule,
}


def resolve(availability: Any) -> Process:
    """Return the process that `availability=` stands for.

    That is `None`, a probability or one an arm, a schedule or its file's path, a function of the history, a
    `Process`, or a mapping such as `{"process": "markov", "leave": 0.1, "rejoin": 0.3}`.
    """
    if availability is None or isinstance(availability, Process):
        return availability or Independent(1.0)
    if isinstance(availability, Mapping):
        options = dict(availability)
        name = checks.choice("availability process", options.pop("process", None), PROCESSES)
        return checks.call(name, PROCESSES[name], options)
    if isinstance(availability, str | os.PathLike):
        if isinstance(availability, str) and availability.replace(".", "").isdecimal():
            raise ValueError(f"availability is the text {availability!r}: pass a number, or a schedule file's path")
        return Schedule(availability)
    if isinstance(availability, bool | np.bool_):
        raise ValueError(f"availability is {availability}: pass a probability, or None if arms are always available")
    if isinstance(availability, type):
        raise ValueError(f"availability is the class {availability.__name__}: pass an instance of it")
    if callable(availability):
        return Callback(availability)
    table = availability if hasattr(availability, "ndim") else checks.floats("availability", availability)
    return Schedule(table) if table.ndim >= 2 else Independent(table)
