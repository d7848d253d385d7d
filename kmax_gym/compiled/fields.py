"""A struct's fields as Python sees them: each assignment is checked, and mirrored in the header."""

import inspect
import typing
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from kmax_gym.compiled.bounds import FRACTION
from kmax_gym.compiled.lowering import BytesType, StructType

_NUMBERS = {int: types.int64, float: types.float64, bool: types.boolean, None: types.none}


def numba_type(annotation: Any, what: str) -> Any:
    """Return the numba type that an annotation stands for. `what` names the field or argument that has it."""
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return annotation.__metadata__[0]
    if origin is list and hasattr(members[0], "slots"):
        return types.CPointer(StructType(members[0]))
    if origin is tuple:
        return types.BaseTuple.from_types([numba_type(member, what) for member in members])
    if annotation is bytes:
        return BytesType()
    if annotation in _NUMBERS:
        return _NUMBERS[annotation]
    if not hasattr(annotation, "slots"):
        raise TypeError(
            f"{what} is annotated as {inspect.formatannotation(annotation)}, which kernels cannot use. They take int, "
            "float, bool, a struct, or an array type of kmax_gym.compiled.arrays, such as Floats"
        )
    return StructType(annotation)


def checker(kind: Any, what: str = "an argument") -> Callable[[Any], Any]:
    """Return a function that refuses a value of the wrong type, and gives what a kernel takes for it."""

    def struct(value: Any) -> int:
        if not isinstance(value, kind.owner):
            raise TypeError(f"{what}: expected a {kind}, got {value!r}")
        return value.address

    def array(value: Any) -> np.ndarray:
        if not (isinstance(value, np.ndarray) and (value.dtype, value.ndim) == layout and value.flags.c_contiguous):
            got = f"{value.ndim}-D {value.dtype}" if isinstance(value, np.ndarray) else type(value).__name__
            raise TypeError(f"{what}: expected a C-contiguous {kind.ndim}-D array of {kind.dtype}, got {got}")
        return value

    if type(kind) is types.Array:
        layout = np.dtype(kind.dtype.name), kind.ndim
        return array
    return struct if isinstance(kind, StructType) else lambda number: number


class Field:
    """A field that starts at `word` in the header and has the numba type `type`.

    Only numbers are read from the header. The others have no `__get__`, so Python finds them at full speed in
    the struct's `__dict__`; `_memory` keeps them alive for bound kernels, which do not hold the struct.
    """

    def __init__(self, name: str, word: int, annotation: Any, kind: Any) -> None:
        self.name, self.word, self.annotation, self.type = name, word, annotation, kind
        self.check = checker(kind.dtype if isinstance(kind, types.CPointer) else kind, f"the field {name!r}")

    def default(self, value: Any, owner: str) -> Any:
        """Return the value that the class body gives the field, if each struct can start with it."""
        if not (isinstance(self, NumberField) and isinstance(value, int | float | np.number | np.bool_)):
            raise TypeError(f"{owner}.{self.name} is a field: assign it in __init__, or choose another name")
        return value

    def members(self, value: Any) -> list[tuple[str, Any]]:
        """Return the structs in a value of this field, each with its name."""
        return []


class NumberField(Field):
    def __get__(self, struct: Any, owner: type) -> Any:
        if struct is None:
            return self
        return self.annotation((struct._floats if self.annotation is float else struct._words)[self.word])

    def __set__(self, struct: Any, value: Any) -> None:
        if self.annotation is int and isinstance(value, float | np.floating) and value % 1:
            raise TypeError(FRACTION.format(self.name))
        (struct._floats if self.annotation is float else struct._words)[self.word] = self.annotation(value)


class ArrayField(Field):
    def __set__(self, struct: Any, value: Any) -> None:
        if not self.check(value).flags.writeable and struct.is_users:
            value = np.array(value)  # a kernel would write to it regardless
        struct._words[self.word] = value.ctypes.data
        for offset, length in enumerate(value.shape, self.word + 1):
            struct._words[offset] = length
        struct._memory[self.name] = vars(struct)[self.name] = value


class StructField(Field):
    def __set__(self, struct: Any, value: Any) -> None:
        address = self.check(value)
        struct._adopt(value)
        struct._words[self.word] = address
        struct._memory[self.name] = vars(struct)[self.name] = value

    def members(self, value: Any) -> list[tuple[str, Any]]:
        return [] if value is None else [(self.name, value)]


class ListField(Field):
    """The header points at the members' addresses, and their number lies just before those."""

    def __set__(self, struct: Any, value: Any) -> None:
        members = list(value)
        words = np.array([len(members), *map(self.check, members)], np.int64)
        for member in members:
            struct._adopt(member)
        struct._words[self.word], vars(struct)[self.name] = words.ctypes.data + words.itemsize, list(members)
        struct._memory[self.name] = words[1:], members

    def replace(self, struct: Any, index: int, member: Any) -> None:
        (addresses, members), address = struct._memory[self.name], self.check(member)
        struct._adopt(member)
        addresses[index] = address
        members[index] = vars(struct)[self.name][index] = member

    def members(self, value: Any) -> list[tuple[str, Any]]:
        return [(f"{self.name}.{index}", member) for index, member in enumerate(value or ())]


def field(name: str, word: int, annotation: Any, owner: str) -> Field:
    """Return the field that fits an annotation."""
    kind = numba_type(annotation, f"the field {name!r} of {owner}")
    if isinstance(kind, types.BaseTuple | types.NoneType | BytesType):
        raise TypeError(f"the field {name!r} of {owner} cannot be a tuple, bytes or None: use arrays and numbers")
    kinds = {types.Array: ArrayField, StructType: StructField, types.CPointer: ListField}
    return kinds.get(type(kind), NumberField)(name, word, annotation, kind)
