"""Writes LLVM code for the commonest expressions directly, and leaves all others to numba.

numba writes dozens of instructions for an index or a `range`, and both it and LLVM then spend time on each.
"""

import collections
import operator
from typing import Any

from numba import types
from numba.core import cgutils, ir, lowering
from numba.core.ir_utils import get_definition, guard

from kmax_gym.compiled.signatures import is_min_or_max, typing_context

_NUMBER = types.Integer | types.Float | types.Boolean
_DATA, _SHAPE = 4, 5  # where numba keeps them in an array's record
_NO_OVERFLOW = ["nsw"]
_LONG = 300  # instructions, before they are optimised


class DirectLower(lowering.Lower):
    """For code with no bounds checks and no reference counts."""

    def init(self) -> None:
        self._singly_assigned_vars: set[str] = set()  # numba's own search for them, which `values` replaces
        self._blk_local_varmap: dict[str, Any] = {}
        blocks = self.func_ir.blocks.values()
        counts = collections.Counter(each.target.name for block in blocks for each in block.find_insts(ir.Assign))
        self.assigned_once = {name for name, count in counts.items() if count == 1}
        self.values: dict[str, Any] = {}

    def post_lower(self) -> None:
        """Keep a long public kernel out of its callers, where LLVM would optimise it all over again."""
        super().post_lower()
        if not self.fndesc.inline and sum(len(block.instructions) for block in self.function.blocks) > _LONG:
            self.function.attributes.add("noinline")

    def lower_inst(self, instruction: Any) -> None:
        if isinstance(instruction, ir.Assign):
            name = instruction.target.name
            self.storevar(self.lower_assign(self.typeof(name), instruction), name)
        else:
            super().lower_inst(instruction)

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        """Keep a variable that is assigned once out of memory, unless code that reads it there has been written."""
        if name in self.assigned_once and name not in self.varmap:
            self.values[name] = value
        else:
            self.builder.store(value, self.getvar(name))

    def loadvar(self, name: str) -> Any:
        return self.values[name] if name in self.values else self.builder.load(self.getvar(name))

    def lower_binop(self, result: Any, expression: Any, operation: Any) -> Any:
        signature, operands = self.fndesc.calltypes[expression], (expression.lhs, expression.rhs)
        if operation is operator.pow or not all(isinstance(kind, _NUMBER) for kind in signature.args):
            return super().lower_binop(result, expression, operation)
        value = self._operate(operation, signature.args, list(map(self._cast_var, operands, signature.args)))
        return self.context.cast(self.builder, value, signature.return_type, result)

    def _operate(self, operation: Any, kinds: Any, args: list[Any]) -> Any:
        typing = typing_context()
        function = typing.resolve_value_type(operation)
        return self.context.get_function(function, typing.resolve_function_type(function, kinds, {}))(
            self.builder, args
        )

    def lower_call(self, result: Any, call: Any) -> Any:
        function, signature = self.typeof(call.func.name), self.fndesc.calltypes[call]
        if call.kws or not is_min_or_max(function, signature.args):
            return super().lower_call(result, call)
        kind = signature.return_type
        first, second = self.fold_call_args(function, kind(kind, kind), call.args, call.vararg, ())
        beats = self._operate(operator.lt if function.typing_key is min else operator.gt, (kind, kind), [second, first])
        return self.context.cast(self.builder, self.builder.select(beats, second, first), kind, result)

    def lower_getitem(self, result: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        if (entry := self._entry(array, index)) is None:
            return super().lower_getitem(result, expression, array, index, signature)
        kind = self.typeof(array.name).dtype
        return self.context.cast(self.builder, self.context.unpack_value(self.builder, kind, entry), kind, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> None:
        if not isinstance(signature.args[2], _NUMBER) or (entry := self._entry(array, index)) is None:
            return super().lower_setitem(array, index, value, signature)
        kind = self.typeof(array.name).dtype
        number = self.context.cast(self.builder, self._cast_var(value, signature.args[2]), signature.args[2], kind)
        self.context.pack_value(self.builder, kind, number, entry)

    def _entry(self, array: Any, index: Any) -> Any:
        """Return the address of one number of a C-contiguous array, or `None` if `index` means anything else."""
        builder, kind, given = self.builder, self.typeof(array.name), self.typeof(index.name)
        parts = list(given) if isinstance(given, types.BaseTuple) else [given]
        if not isinstance(kind, types.Array) or kind.layout != "C" or not isinstance(kind.dtype, _NUMBER):
            return None
        if len(parts) != kind.ndim or not parts or not all(isinstance(part, types.Integer) for part in parts):
            return None
        record, value, offset = self.loadvar(array.name), self.loadvar(index.name), None
        for axis, part in enumerate(parts):
            place = builder.extract_value(value, axis) if isinstance(given, types.BaseTuple) else value
            place, length = self.context.cast(builder, place, part, types.intp), None
            if part.signed or axis:
                length = builder.extract_value(record, [_SHAPE, axis])
            if part.signed:
                place = builder.select(cgutils.is_neg_int(builder, place), builder.add(place, length), place)
            offset = builder.add(builder.mul(offset, length), place) if axis else place
        return builder.gep(builder.extract_value(record, _DATA), [offset])

    def lower_expr(self, result: Any, expression: Any) -> Any:
        builder, operation = self.builder, expression.op
        if operation in ("pair_first", "pair_second") and isinstance(result, types.Integer | types.Boolean):
            return builder.extract_value(self.loadvar(expression.value.name), int(operation == "pair_second"))
        if operation == "getiter" and self._counts_by_one(expression.value):
            return self._start_range(result, self.loadvar(expression.value.name))
        if operation == "iternext" and isinstance(self.typeof(expression.value.name), types.RangeIteratorType):
            return self._next_in_range(result, self.loadvar(expression.value.name))
        return super().lower_expr(result, expression)

    def _counts_by_one(self, variable: Any) -> bool:
        call = guard(get_definition, self.func_ir, variable)
        if not (isinstance(call, ir.Expr) and call.op == "call" and len(call.args) < 3 and call.vararg is None):
            return False
        return getattr(self.typeof(call.func.name), "typing_key", None) is range

    def _start_range(self, kind: Any, bounds: Any) -> Any:
        """Return numba's record of an iterator: where the next value is, the stop, the step, and where the count is."""
        builder = self.builder
        start, stop = builder.extract_value(bounds, 0), builder.extract_value(bounds, 1)
        coming, left = (cgutils.alloca_once_value(builder, each) for each in (start, builder.sub(stop, start)))
        return self._record(kind, coming, stop, start.type(1), left)

    def _next_in_range(self, kind: Any, iterator: Any) -> Any:
        builder = self.builder
        coming, step, left = (builder.extract_value(iterator, member) for member in (0, 2, 3))
        value, count = builder.load(coming), builder.load(left)
        builder.store(builder.add(value, step, flags=_NO_OVERFLOW), coming)
        builder.store(builder.sub(count, count.type(1), flags=_NO_OVERFLOW), left)
        return self._record(kind, value, builder.icmp_signed(">", count, count.type(0)))

    def _record(self, kind: Any, *members: Any) -> Any:
        record = self.context.get_constant_undef(kind)
        for place, member in enumerate(members):
            record = self.builder.insert_value(record, member, place)
        return record
