"""The index checks of a checked kernel, whose messages name the line and the likely mistake."""

import linecache
import os
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils, ir, lowering
from numba.core.ir_utils import get_definition, guard

from kmax_gym.compiled.sources import in_project

NEGATIVE = "an index is negative (a winner of -1 means that no arm won or that the feedback hides it: test it first)"
HIDDEN = "the feedback hides the outcomes, which only semi-bandit feedback shows"
UNSEEDED = (
    "`np.random` and `random` ignore the seed in a kernel: "
    "use `self.stream.uniform()` in an agent, and `uniform(key, position)` elsewhere"
)
FRACTION = "the field {!r} is an int, which cannot hold a fraction: declare it as a float, or round with int()"
_MEASURES = ("size", "shape", "ndim")


def place(function: Callable[..., Any], line: int) -> str:
    """Name a line of a function."""
    path = function.__code__.co_filename
    text = linecache.getline(path, line).strip()
    return f"{function.__qualname__} ({os.path.basename(path)}, line {line}{text and f': `{text}`'})"


class CheckedLower(lowering.Lower):
    """Emits a test before each instruction that could reach outside an array or through an unassigned field.

    Users' code is held to three more rules. Only a constant index may count from the end, an int field takes no
    fraction, and the `outcomes` of a feedback that hides them may be measured but not read.
    """

    def lower_inst(self, inst: Any) -> None:
        self.strict, self.line = not in_project(self.func_ir.func_id.func.__module__), inst.loc.line
        value = inst.value if isinstance(inst, ir.Assign) else None
        operation = value.op if isinstance(value, ir.Expr) else None
        if self.strict and operation:
            self._check_outcomes(value)
        if self.strict and isinstance(inst, ir.SetAttr):
            self._check_field(inst)
        if isinstance(inst, ir.SetItem):
            self._check_index(inst.target, inst.index)
        elif isinstance(inst, ir.StaticSetItem):
            self._check_index(inst.target, inst.index_var)
        elif value is not None and operation in ("getitem", "static_getitem"):
            self._check_index(value.value, value.index if operation == "getitem" else value.index_var)
        elif value is not None and operation == "getattr":
            self._check_assigned(value.value, value.attr)
        super().lower_inst(inst)

    def _refuse(self, condition: Any, error: type[Exception], reason: str) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            message = f"{place(self.func_ir.func_id.func, self.line)}: {reason}"
            self.call_conv.return_user_exc(self.builder, error, (message,))

    def _lengths(self, holder: Any) -> list[Any]:
        kind = self.typeof(holder.name)
        if isinstance(kind, types.Array):
            array = self.context.make_array(kind)(self.context, self.builder, self.loadvar(holder.name))
            return cgutils.unpack_tuple(self.builder, array.shape, kind.ndim)
        if isinstance(kind, types.CPointer):  # a list of structs, whose length lies before its first member
            words = self.builder.bitcast(self.loadvar(holder.name), cgutils.intp_t.as_pointer())
            return [self.builder.load(self.builder.gep(words, [cgutils.intp_t(-1)]))]
        return []

    def _check_index(self, holder: Any, index: Any) -> None:
        if index is None or not (lengths := self._lengths(holder)):
            return
        builder, kind, value = self.builder, self.typeof(index.name), self.loadvar(index.name)
        parts = [(kind, value, index)]
        if isinstance(kind, types.BaseTuple):
            whole = self._definition(index)
            names = whole.items if isinstance(whole, ir.Expr) and whole.op == "build_tuple" else [index] * len(kind)
            parts = list(zip(kind, cgutils.unpack_tuple(builder, value, len(kind)), names, strict=True))
        for (kind, value, name), length in zip(parts, lengths, strict=False):
            if isinstance(kind, types.SliceType):
                continue
            if not isinstance(kind, types.Integer):
                return  # numba's own checks cover the rarer kinds of index
            value = self.context.cast(builder, value, kind, types.intp)
            negative = builder.icmp_signed("<", value, value.type(0))
            constant = isinstance(self._definition(name), ir.Const | ir.Global | ir.FreeVar)
            if isinstance(self.typeof(holder.name), types.Array) and kind.signed and (constant or not self.strict):
                value = builder.select(negative, builder.add(value, length), value)
            else:
                self._refuse(negative, IndexError, NEGATIVE)
            self._refuse(builder.icmp_unsigned(">=", value, length), IndexError, "an index is out of range")

    def _check_assigned(self, holder: Any, name: str) -> None:
        owner = getattr(self.typeof(holder.name), "owner", None)
        if owner and name in owner.slots and not isinstance(owner.slots[name].type, types.Number | types.Boolean):
            words = self.builder.bitcast(self.loadvar(holder.name), cgutils.intp_t.as_pointer())
            address = self.builder.load(self.builder.gep(words, [cgutils.intp_t(owner.slots[name].word)]))
            reason = f"{owner.__name__}.__init__ must assign the field {name!r}"
            self._refuse(cgutils.is_null(self.builder, address), ValueError, reason)

    def _check_field(self, assignment: Any) -> None:
        name, owner = assignment.attr, getattr(self.typeof(assignment.target.name), "owner", None)
        kind = owner.slots[name].type if owner else None
        if isinstance(kind, types.Integer) and isinstance(self.typeof(assignment.value.name), types.Float):
            value = self.loadvar(assignment.value.name)
            whole = self.builder.sitofp(self.builder.fptosi(value, cgutils.intp_t), value.type)
            self._refuse(self.builder.fcmp_unordered("!=", value, whole), TypeError, FRACTION.format(name))

    def _check_outcomes(self, expression: Any) -> None:
        if expression.op == "getattr" and expression.attr in _MEASURES:
            return
        if expression.op == "call" and getattr(self._definition(expression.func), "value", None) is len:
            return
        for variable in expression.list_vars():
            source = self._definition(variable)
            if isinstance(source, ir.Expr) and source.op == "getattr" and source.attr == "outcomes":
                owner = getattr(self.typeof(source.value.name), "owner", None)
                if owner and in_project(owner.__module__) and (lengths := self._lengths(variable)):
                    self._refuse(cgutils.is_null(self.builder, lengths[0]), IndexError, HIDDEN)

    def _definition(self, variable: Any) -> Any:
        return guard(get_definition, self.func_ir, variable)
