"""The compiled part of an agent."""

from typing import Any, ClassVar

import numpy as np

from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.mistakes import assigned_fields, is_replaced, unused_methods
from kmax_gym.compiled.random import AGENT, Stream
from kmax_gym.compiled.struct import Struct, kernel, virtual
from kmax_gym.compiled.transaction import all_or_nothing
from kmax_gym.engine.feedback import Feedback
from kmax_gym.envs.simulator import Simulator
from kmax_gym.oracles.oracle import Oracle
from kmax_gym.problem import Problem

# What agents' methods are called elsewhere, and the kernel that each stands for.
_OTHER_NAMES = {
    "choose": ("act", "select", "select_action", "pick"),
    "learn": ("update", "observe"),
    "forget": ("reset", "clear"),
}


class Policy(Struct):
    """An algorithm as three kernels: `forget`, `choose` and `learn`.

    `t` counts the rounds learnt from. `priority` is the seed's random order of the arms, which settles
    equal scores. `choose` may use `stream`, and must change nothing else that a later choice depends on.
    If it `reads_context`, `context` holds the features of the round that it chooses for or learns from.
    `remembered` names the fields that hold what was learnt, which is what a saved agent of ours stores.
    A user's agent stores all its fields. If it is `resizable`, `live/carrying.py` can add and remove its arms.
    """

    remembered: ClassVar[tuple[str, ...]] = ()
    reads_context: ClassVar[bool] = False
    resizable: ClassVar[bool] = False

    n: int
    k: int
    t: int
    needs_room: bool
    stream: Stream
    priority: Indices
    oracle: Oracle
    context: Floats

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "make_room" in vars(cls):
            cls.make_room = all_or_nothing(cls.make_room)  # type: ignore[method-assign]

    def __init__(self, problem: Problem, oracle: Oracle | None = None) -> None:
        if self.is_users:
            _check_kernels(type(self))
        self.n, self.k, self.stream = problem.n, problem.k, Stream()
        self.oracle = oracle or Oracle(problem.n, problem.k)
        self.priority, self.context = self.oracle.priority, np.zeros(problem.context_size)
        self.calls_python = False

    @kernel
    def start(self, seed: int) -> None:
        self.t = 0
        self.stream.start(seed, AGENT)
        self.stream.permute(self.priority)
        self.oracle.restart()
        self.forget()

    @virtual
    def forget(self) -> None:
        """Return to the state before the first round."""

    @virtual
    def choose(self, available: Mask, out: Indices) -> int:
        """Write the arms to play to `out`, which has room for n + 1, and return how many there are."""
        return 0

    @virtual
    def learn(self, feedback: Feedback) -> None:
        """Take in round `t`. Set `needs_room` if `make_room` must run before the next."""

    @virtual
    def contradicted(self, feedback: Feedback) -> int:
        """Return an arm that was declared binary and now shows a second value, or -1."""
        return -1

    def make_room(self) -> None:
        """Grow the arrays that are full, and clear `needs_room`. Ctrl-C waits for this, and an error undoes it."""

    def choose_in_python(self, available: Mask) -> Indices:
        """Stand in for `choose` where `calls_python` is set."""
        raise NotImplementedError

    def tell(self, simulator: Simulator) -> None:
        """Look at the episode that has begun. Only agents declared as `told` are called."""

    def unscaled(self, scaled: np.ndarray) -> np.ndarray:
        """Return the features that an observation's scaled context stands for."""
        raise ValueError("an observation holds only a scaled context: call act(info['available'], info['context'])")

    def estimates(self) -> dict[str, Any]:
        """Return a table's columns. `arm` holds arm indices."""
        return {"arm": np.arange(self.n)}

    def restore(self, fields: dict[str, np.ndarray]) -> None:
        """Take back the `remembered` fields from a file, or raise `ValueError` if they do not fit."""
        for path in self.remembered:
            holder, name = self.locate(path)
            if getattr(holder, "dispensable", False) and not np.size(fields.get(path, ())):
                continue  # the file has no such field, and its holder can do without
            fresh, stored = getattr(holder, name), fields[path]
            if stored.shape != np.shape(fresh) or stored.dtype != np.asarray(fresh).dtype:
                raise ValueError(f"{path} has the wrong shape or type")
            if stored.dtype.kind == "f" and np.isnan(stored).any():
                raise ValueError(f"{path} holds NaN")
            if stored.ndim:
                fresh[...] = stored
            else:
                setattr(holder, name, stored.item())
        self.oracle.restart()

    def restore_version_1(self, fields: dict[str, np.ndarray]) -> None:
        """Like `restore`, from a file of format 1. A policy whose `remembered` fields have changed converts them."""
        self.restore(fields)

    def locate(self, path: str) -> tuple[Any, str]:
        """Return the struct and the field that a dotted name stands for."""
        holder, *names = self, *path.split(".")
        for name in names[:-1]:
            holder = holder[int(name)] if isinstance(holder, list) else getattr(holder, name)
        return holder, names[-1]


def _check_kernels(cls: type[Policy]) -> None:
    """Refuse a user's policy that would play on in silence with a kernel missing, or count its rounds twice."""
    unused = unused_methods(cls)
    for name, others in _OTHER_NAMES.items():
        for other in others:
            if other in unused and not is_replaced(cls, name):
                raise TypeError(f"nothing would call {cls.__name__}.{other}: it must be a @kernel named {name!r}")
    if not is_replaced(cls, "choose") and cls.choose_in_python is Policy.choose_in_python:
        raise TypeError(f"{cls.__name__} needs the kernel `choose(self, available: Mask, out: Indices) -> int`")
    for name in ("choose", "learn"):
        if "t" in assigned_fields(getattr(cls, name)):
            raise TypeError(f"{cls.__name__}.{name} assigns `self.t`, which already counts the rounds: delete the line")
    learns = cls.learn.method.__code__.co_names  # type: ignore[attr-defined]
    if learns and not is_replaced(cls, "forget"):
        raise TypeError(
            f"{cls.__name__} needs the kernel `forget(self) -> None`, or a seed would inherit what the last learnt"
        )
