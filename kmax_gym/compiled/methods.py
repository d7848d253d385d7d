"""A struct's compiled method, as Python sees it."""

import functools
import inspect
from collections.abc import Callable
from types import MethodType
from typing import Any

from numba import types
from numba.core import config

from kmax_gym.compiled import machine
from kmax_gym.compiled.bodies import Body, translate
from kmax_gym.compiled.fields import checker, numba_type
from kmax_gym.compiled.interpreter import converted, interpreted
from kmax_gym.compiled.lowering import StructType, register_method


class _Address(int):
    """Where a struct lies. A bound kernel holds this and not the struct, which holds the bound kernel."""

    keeps_alive: Any


class Kernel:
    """A method that is compiled on first use, with bounds checks or without as each caller needs."""

    def __init__(self, method: Callable[..., Any], is_virtual: bool = False, nogil: bool = False) -> None:
        self.method, self.is_virtual, self.nogil = method, is_virtual, nogil
        self.__doc__ = method.__doc__
        self._runnable: dict[bool, machine.Runnable] = {}
        self._entries: dict[bool, Callable[..., Any]] = {}

    def __set_name__(self, owner: type, name: str) -> None:
        self.owner, self.name = owner, name
        register_method(name)

    @functools.cached_property
    def signature(self) -> Any:
        """The numba types that the annotations stand for."""
        hints, label = inspect.get_annotations(self.method, eval_str=True), self.method.__qualname__
        kinds = []
        for name in ["return", *list(inspect.signature(self.method).parameters)[1:]]:
            what = f"the result of {label}" if name == "return" else f"the argument {name!r} of {label}"
            if name not in hints:
                raise TypeError(f"{what} needs an annotation, such as `int`, `Floats` or `None`")
            kinds.append(numba_type(hints[name], what))
        return kinds[0](StructType(self.owner), *kinds[1:])

    def body(self, checked: bool) -> Body:
        """Return the code that callers link. A private kernel becomes part of each of them."""
        return translate(self.method, self.signature.args, self.signature.return_type, checked, self.name[0] == "_")

    def runnable(self, checked: bool) -> machine.Runnable:
        """Return the loaded machine code."""
        if checked not in self._runnable:
            self._runnable[checked] = machine.Runnable(self, checked)
        return self._runnable[checked]

    def _entry(self, checked: bool) -> Callable[..., Any]:
        """Return the way in from Python. numba's own type checks are skipped, so arrays and structs get ours."""
        entry, kinds = self.runnable(checked).entry(), self.signature.args[1:]
        if not any(type(kind) in (types.Array, StructType) for kind in kinds):
            return entry
        checks = [checker(kind) for kind in kinds]
        return lambda address, *args: entry(address, *[f(arg) for f, arg in zip(checks, args, strict=True)])

    def _interpret(self, struct: Any, *args: Any) -> Any:
        kinds = self.signature.args[1:]
        for kind, arg in zip(kinds, args, strict=True):
            checker(kind)(arg)
        return converted(self.signature.return_type, interpreted(self.method)(struct, *map(converted, kinds, args)))

    def __get__(self, struct: Any, owner: type) -> Any:
        if struct is None:
            return self
        if config.DISABLE_JIT:
            return functools.partial(self._interpret, struct)
        if (checked := struct._checks_bounds) not in self._entries:
            self._entries[checked] = self._entry(checked)
        address = _Address(struct.address)
        address.keeps_alive, bound = struct._memory, MethodType(self._entries[checked], address)
        if getattr(type(struct), self.name) is self:  # and not reached through `super()`
            vars(struct)[self.name] = bound
        return bound
