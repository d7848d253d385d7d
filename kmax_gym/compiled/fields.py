"""A struct's fields as Python sees them: each assignment is checked, and mirrored in the header."""

import typing
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from kmax_gym.compiled.lowering import StructType

_NUMBERS = {int: types.int64, float: types.float64, bool: types.boolean, None: types.none}


def numba_type(annotation: Any) -> Any:
    """Return the numba type that a field's or an argument's annotation stands for."""
    if typing.get_origin(annotation) is typing.Annotated:
        return annotation.__metadata__[0]
    members = [numba_type(member) for member in typing.get_args(annotation)]
    if typing.get_origin(annotation) is list:
        return types.CPointer(members[0])
    if typing.get_origin(annotation) is tuple:
        return types.BaseTuple.from_types(members)
    return _NUMBERS[annotation] if annotation in _NUMBERS else StructType(annotation)


def checker(kind: Any) -> Callable[[Any], Any]:
    """Return a function that refuses a value of the wrong type, and gives what a kernel takes for it."""

    def struct(value: Any) -> int:
        if not isinstance(value, kind.owner):
            raise TypeError(f"expected a {kind}, got {value!r}")
        return value.address

    def array(value: Any) -> np.ndarray:
        if not (isinstance(value, np.ndarray) and (value.dtype, value.ndim) == layout and value.flags.c_contiguous):
            raise TypeError(f"expected an {kind}, got {value!r}")
        return value

    if isinstance(kind, types.Array):
        layout = np.dtype(kind.dtype.name), kind.ndim
        return array
    return struct if isinstance(kind, StructType) else lambda number: number


class Field:
    """A field that starts at `word` in the header and has the numba type `type`.

    Only numbers are read from the header. The others have no `__get__`, so Python finds them at full speed in
    the struct's `__dict__`; `_memory` keeps them alive for bound kernels, which do not hold the struct.
    """

    def __init__(self, name: str, word: int, annotation: Any) -> None:
        self.name, self.word, self.annotation, self.type = name, word, annotation, numba_type(annotation)
        self.check = checker(self.type.dtype if isinstance(self.type, types.CPointer) else self.type)


class NumberField(Field):
    def __get__(self, struct: Any, owner: type) -> Any:
        if struct is None:
            return self
        return self.annotation((struct._floats if self.annotation is float else struct._words)[self.word])

    def __set__(self, struct: Any, value: Any) -> None:
        (struct._floats if self.annotation is float else struct._words)[self.word] = self.annotation(value)


class ArrayField(Field):
    def __set__(self, struct: Any, value: Any) -> None:
        struct._words[self.word] = self.check(value).ctypes.data
        for offset, length in enumerate(value.shape, self.word + 1):
            struct._words[offset] = length
        struct._memory[self.name] = vars(struct)[self.name] = value


class StructField(Field):
    def __set__(self, struct: Any, value: Any) -> None:
        struct._words[self.word] = self.check(value)
        struct._memory[self.name] = vars(struct)[self.name] = value


class ListField(Field):
    def __set__(self, struct: Any, value: Any) -> None:
        addresses = np.array([self.check(member) for member in value], np.int64)
        struct._words[self.word], vars(struct)[self.name] = addresses.ctypes.data, list(value)
        struct._memory[self.name] = addresses, list(value)

    def replace(self, struct: Any, index: int, member: Any) -> None:
        addresses, members = struct._memory[self.name]
        addresses[index] = self.check(member)
        members[index] = vars(struct)[self.name][index] = member


def field(name: str, word: int, annotation: Any) -> Field:
    """Return the field that fits an annotation."""
    kinds = {types.Array: ArrayField, StructType: StructField, types.CPointer: ListField}
    return kinds.get(type(numba_type(annotation)), NumberField)(name, word, annotation)
