"""Teaches numba to read a struct through its pointer: the compiler's half of `struct.py`."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AttributeTemplate, ConcreteTemplate, infer_getattr
from numba.extending import NativeValue, lower_builtin, lower_cast, models, register_model, unbox

from kmax_gym.compiled.bodies import KernelError, call_pointer

_WORD = ir.IntType(64)


class StructType(types.Type):
    """A pointer to the header of a struct of class `owner`, or of a subclass."""

    def __init__(self, owner: Any) -> None:
        self.owner = owner
        super().__init__(f"{owner.__module__}.{owner.__qualname__}")

    @property
    def key(self) -> Any:
        return self.owner

    def can_convert_to(self, typingctx: Any, other: Any) -> Any:
        fits = isinstance(other, StructType) and issubclass(self.owner, other.owner)
        return Conversion.safe if fits else None


register_model(StructType)(models.OpaqueModel)


@unbox(StructType)
def _unbox(kind: StructType, address: Any, c: Any) -> Any:
    pointer = c.pyapi.long_as_voidptr(address)
    return NativeValue(pointer, is_error=c.pyapi.c_api_error())


class BytesType(types.Array):
    """Python's `bytes`, the quickest way to hand a kernel a few small numbers. It sees a read-only array."""

    def __init__(self) -> None:
        super().__init__(types.uint8, 1, "C", readonly=True, name="bytes")


register_model(BytesType)(models.ArrayModel)


@unbox(BytesType)
def _unbox_bytes(kind: BytesType, given: Any, c: Any) -> Any:
    data, length = cgutils.alloca_once(c.builder, cgutils.voidptr_t), cgutils.alloca_once(c.builder, _WORD)
    worked = c.pyapi.bytes_as_string_and_size(given, data, length)
    array = _array(c.context, c.builder, kind, c.builder.load(data), [c.builder.load(length)])
    return NativeValue(array, is_error=c.builder.not_(worked))


@lower_cast(StructType, StructType)
def _upcast(context: Any, builder: Any, source: Any, target: Any, pointer: Any) -> Any:
    return pointer


@infer_getattr
class _Members(AttributeTemplate):
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:
        if name in kind.owner.slots:
            return kind.owner.slots[name].type
        if name in kind.owner.kernels:
            whole = kind.owner.kernels[name].signature
            case = whole.replace(args=whole.args[1:], recvr=whole.args[0])
            template = type(name, (ConcreteTemplate,), {"key": (StructType, name), "cases": [case]})
            return types.BoundFunction(template, case.recvr)
        return None


def _word(builder: Any, pointer: Any, word: int, held: Any) -> Any:
    words = builder.bitcast(pointer, _WORD.as_pointer())
    return builder.bitcast(builder.gep(words, [_WORD(word)], inbounds=True), held.as_pointer())


def _load_fixed(builder: Any, pointer: Any, word: int, held: Any) -> Any:
    """Load a word that only Python changes, which lets LLVM keep it in a register across stores."""
    value = builder.load(_word(builder, pointer, word, held))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_getattr_generic(StructType)
def _get(context: Any, builder: Any, kind: StructType, pointer: Any, name: str) -> Any:
    word, held = kind.owner.slots[name].word, kind.owner.slots[name].type
    if isinstance(held, types.Number | types.Boolean):
        return context.unpack_value(builder, held, _word(builder, pointer, word, context.get_data_type(held)))
    if not isinstance(held, types.Array):
        return _load_fixed(builder, pointer, word, context.get_value_type(held))
    shape = [_load_fixed(builder, pointer, word + 1 + axis, _WORD) for axis in range(held.ndim)]
    data = _load_fixed(builder, pointer, word, context.get_data_type(held.dtype).as_pointer())
    return _array(context, builder, held, data, shape)


def _array(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    """Return numba's record of a C-contiguous array of one or two dimensions."""
    size = _WORD(np.dtype(kind.dtype.name).itemsize)
    strides = [size] if kind.ndim == 1 else [builder.mul(size, shape[1]), size]
    members = {"nitems": functools.reduce(builder.mul, shape), "itemsize": size, "data": data}
    members |= {"shape": cgutils.pack_array(builder, shape), "strides": cgutils.pack_array(builder, strides)}
    array, model = context.get_constant_null(kind), context.data_model_manager[kind]
    for member, value in members.items():
        array = model.set(builder, array, value, member)
    return array


@lower_setattr_generic(StructType)
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    slot = signature.args[0].owner.slots[name]
    word, held = slot.word, slot.type
    if not isinstance(held, types.Number | types.Boolean):
        raise KernelError(
            f"a kernel can assign only to number fields, and {name!r} is not: write `self.{name}[:]`, or loop"
        )
    value = context.cast(builder, args[1], signature.args[1], held)
    context.pack_value(builder, held, value, _word(builder, args[0], word, context.get_data_type(held)))


@functools.cache
def register_method(name: str) -> Callable[..., Any]:
    """Let kernels call the struct methods of this name: directly, or through the header if virtual."""

    @lower_builtin((StructType, name), StructType, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        owner = signature.args[0].owner
        if name not in owner.virtuals:
            return owner.kernels[name].body(bool(context.enable_boundscheck)).call(context, builder, args)
        prototype = context.call_conv.get_function_type(signature.return_type, signature.args)
        target = _load_fixed(builder, args[0], owner.virtuals[name], prototype.as_pointer())
        return call_pointer(context, builder, target, signature, args)

    return call
