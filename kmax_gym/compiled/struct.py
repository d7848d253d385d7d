"""Classes whose state and methods are shared by Python and compiled code.

A `Struct` declares its fields by annotation and marks methods with `@kernel`. Kernels reach it through one
pointer, so a call costs the same however much state there is. A `@virtual` method is found through the
struct at run time: the run loop is compiled once for all agents, and each agent only when it is first used.

numba's own containers do not fit: a jitclass cannot be cached, a structref counts references on each field
access, and a named tuple of arrays takes microseconds to pass from Python.
"""

import functools
import inspect
import typing
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numba import types

from kmax_gym.compiled.fields import Field, ListField, NumberField, checker, field, numba_type
from kmax_gym.compiled.jit import Function, compile_cached, dispatcher
from kmax_gym.compiled.lowering import StructType, register_method

_INTERNAL = ("address", "_memory", "_words", "_floats")


def kernel(method: Function) -> Function:
    """Compile a method of a struct. Its annotations give the types, and it may not allocate."""
    private = method.__name__.startswith("_")
    return typing.cast(Function, _Kernel(method, no_cpython_wrapper=private, forceinline=private))


def slow_kernel(method: Function) -> Function:
    """Like `kernel`, for a method that runs long enough to be worth releasing the GIL."""
    return typing.cast(Function, _Kernel(method, nogil=True))


def virtual(method: Function) -> Function:
    """Like `kernel`, for a method that subclasses replace with a `kernel` of the same signature."""
    marked = _Kernel(method)
    marked.is_virtual = True
    return typing.cast(Function, marked)


class _Kernel:
    """A method that is compiled on first use."""

    is_virtual = False

    def __init__(self, method: Callable[..., Any], **options: bool) -> None:
        self.method = method
        self.dispatcher = dispatcher(method, **options)
        self.__doc__ = method.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self.owner, self.name = owner, name
        register_method(name)

    @functools.cached_property
    def signature(self) -> Any:
        hints = inspect.get_annotations(self.method, eval_str=True)
        result = numba_type(hints.pop("return"))
        return result(StructType(self.owner), *map(numba_type, hints.values()))

    @functools.cached_property
    def compiled(self) -> Any:
        return compile_cached(self.dispatcher, self.signature)

    @functools.cached_property
    def address(self) -> int:
        return self.compiled.library.get_pointer_to_function(self.compiled.fndesc.llvm_func_name)

    @functools.cached_property
    def entry(self) -> Callable[..., Any]:
        """The way in from Python. numba's own type checks are skipped, so arrays and structs get ours."""
        entry, kinds = self.compiled.entry_point, self.signature.args[1:]
        if not any(isinstance(kind, types.Array | StructType) for kind in kinds):
            return entry
        checks = [checker(kind) for kind in kinds]
        return lambda address, *args: entry(address, *[f(arg) for f, arg in zip(checks, args, strict=True)])

    def __get__(self, struct: "Struct | None", owner: type) -> Any:
        if struct is None:
            return self
        bound = functools.partial(self.entry, struct.address)
        bound.keeps_alive = struct._memory  # type: ignore[attr-defined]
        vars(struct)[self.name] = bound
        return bound


class Struct:
    """State that kernels read and write in place. It pickles and copies like any object.

    A field is an `int`, `float` or `bool` (zero until set), an array type from `arrays.py`, a struct, or a
    list of structs. `__init__` must assign every field that is not a number. Other attributes are Python's alone.
    """

    slots: ClassVar[dict[str, Field]] = {}
    virtuals: ClassVar[dict[str, int]] = {}
    kernels: ClassVar[dict[str, _Kernel]] = {}
    header_words: ClassVar[int] = 0

    address: int
    _memory: dict[Any, Any]
    _words: memoryview

    def __init_subclass__(cls) -> None:
        cls.slots, cls.virtuals, cls.kernels = dict(cls.slots), dict(cls.virtuals), dict(cls.kernels)
        for name, annotation in inspect.get_annotations(cls, eval_str=True).items():
            if typing.get_origin(annotation) is ClassVar:
                continue
            slot = cls.slots[name] = field(name, cls.header_words, annotation)
            setattr(cls, name, slot)
            cls.header_words += 1 + getattr(slot.type, "ndim", 0)
        for name, member in list(vars(cls).items()):
            if not isinstance(member, _Kernel):
                continue
            if name in cls.virtuals:
                ours, theirs = member.signature, cls.kernels[name].signature
                if (ours.args[1:], ours.return_type) != (theirs.args[1:], theirs.return_type):
                    raise TypeError(f"{cls.__name__}.{name} must keep the annotations of the method it replaces")
                continue
            cls.kernels[name] = member
            if member.is_virtual:
                cls.virtuals[name] = cls.header_words
                cls.header_words += 1

    def __new__(cls, *args: Any, **kwargs: Any) -> typing.Self:
        self = super().__new__(cls)
        header = np.zeros(cls.header_words + 1, np.int64)
        raw = header.data.cast("B")
        words, floats = raw.cast("q"), raw.cast("d")
        vars(self).update(address=header.ctypes.data, _words=words, _floats=floats, _memory={None: header})
        for name, word in cls.virtuals.items():
            words[word] = getattr(cls, name).address
        return self

    def replace(self, name: str, index: int, member: "Struct") -> None:
        """Put `member` at `index` in the list of structs called `name`."""
        typing.cast(ListField, self.slots[name]).replace(self, index, member)

    def check_assigned(self) -> None:
        """Refuse a field of this struct, or of one it holds, that was never set: a kernel would read address 0."""
        seen, waiting = set(), [self]
        while waiting:
            struct = waiting.pop()
            if id(struct) in seen:
                continue
            seen.add(id(struct))
            for name, slot in struct.slots.items():
                held = vars(struct).get(name)
                if held is None and type(slot) is not NumberField:
                    raise ValueError(f"{type(struct).__name__}.__init__ must assign the field {name!r}")
                waiting += [held] if isinstance(held, Struct) else held if type(held) is list else []

    def __reduce__(self) -> tuple[Any, ...]:
        numbers = {name: getattr(self, name) for name, slot in self.slots.items() if type(slot) is NumberField}
        others = {name: value for name, value in vars(self).items() if name not in (*self.kernels, *_INTERNAL)}
        return Struct.__new__, (type(self),), numbers | others

    def __setstate__(self, fields: dict[str, Any]) -> None:
        for name, value in fields.items():
            mapped = isinstance(value, np.ndarray) and not value.flags.writeable  # as joblib hands over
            setattr(self, name, value.copy() if mapped else value)
