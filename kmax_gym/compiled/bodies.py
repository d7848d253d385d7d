"""Translates a Python function to LLVM code, which is neither optimised nor runnable until it is linked.

Left to itself, numba would optimise each function and generate its machine code again in every caller.
"""

import dataclasses
import re
from collections.abc import Callable
from typing import Any

from llvmlite import binding as llvm
from numba import types
from numba.core import cgutils, compiler, errors
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target

from kmax_gym.compiled.bounds import place
from kmax_gym.compiled.pipelines import CheckedCompiler, DirectCompiler
from kmax_gym.compiled.signatures import typing_context

# Kernels never allocate, so they run without numba's reference counting, which would cost more than a round.
_OPTIONS = {"nopython": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_NO_ALLOCATION = (
    "a kernel may not make a new array, list or string, nor raise a computed value; keep scratch arrays as fields"
)


class KernelError(TypeError):
    """A kernel cannot be compiled."""


class Unlinked(JITCodeLibrary):
    """LLVM code as numba first emits it."""

    def _optimize_functions(self, module: Any) -> None:
        """Leave it to the pass over the linked code."""

    def finalize(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = llvm.Linkage.weak_odr  # so that the order of linking does not matter
        self._finalized = True


@dataclasses.dataclass(frozen=True)
class Body:
    """What callers need of numba's record of a function. `libraries` hold its code, and that of all that it calls."""

    signature: Any
    description: Any
    context: Any
    environment: Any
    libraries: tuple[Any, ...]

    def call(self, context: Any, builder: Any, args: Any) -> Any:
        """Emit a call to the function."""
        context.add_linking_libs(self.libraries)
        callee = context.declare_function(builder.module, self.description)
        return call_pointer(context, builder, callee, self.signature, args)


def call_pointer(context: Any, builder: Any, callee: Any, signature: Any, args: Any) -> Any:
    """Emit a call that passes on any exception."""
    if hasattr(builder, "_in_try_block") or isinstance(signature.return_type, types.Optional):
        status, value = context.call_conv.call_function(builder, callee, signature.return_type, signature.args, args)
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return value
    # The usual case is shorter than numba's: the callee writes any exception straight to our own caller's slot.
    with builder.goto_entry_block():
        result = builder.alloca(callee.type.pointee.args[0].pointee)
    packed = context.get_arg_packer(signature.args).as_arguments(builder, args)
    code = builder.call(callee, [result, builder.function.args[1], *packed])
    with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, code)):
        builder.ret(code)
    return context.get_returned_value(builder, signature.return_type, builder.load(result))


_bodies: dict[Any, Body | None] = {}
_descriptions: dict[Callable[..., Any], str] = {}


def discard_outdated(descriptions: dict[Callable[..., Any], str]) -> None:
    """Forget the translations if a constant that one of these functions reads has changed since."""
    if any(_descriptions.get(function, text) != text for function, text in descriptions.items()):
        _bodies.clear()
    _descriptions.update(descriptions)


def translate(function: Callable[..., Any], args: tuple[Any, ...], result: Any, checked: bool, inlined: bool) -> Body:
    """Return the body of `function` for these argument types. With no `result` type, numba infers it."""
    key = function, args, checked
    if key not in _bodies:
        _bodies[key] = None
        try:
            _bodies[key] = _translate(function, args, result, checked, inlined)
        except BaseException:
            del _bodies[key]
            raise
    if (body := _bodies[key]) is None:
        raise KernelError(f"{function.__qualname__} calls itself, which compiled code may not: use a loop")
    return body


def _translate(function: Callable[..., Any], args: tuple[Any, ...], result: Any, checked: bool, inlined: bool) -> Body:
    options = _OPTIONS | {"no_cpython_wrapper": True, "boundscheck": checked, "forceinline": inlined}
    flags = cpu_target.options.parse_as_flags(compiler.Flags(), options)
    flags.no_compile = True
    contexts = cpu_target.typing_context if checked else typing_context(), cpu_target.target_context
    library = Unlinked(contexts[1].codegen(), function.__qualname__)
    pipeline = CheckedCompiler if checked else DirectCompiler
    try:
        record = compiler.compile_extra(*contexts, function, args, result, flags, {}, library, pipeline)
    except (errors.NumbaError, errors.UnsupportedBytecodeError) as error:
        raise KernelError(_explain(function, error)) from None
    library.finalize()
    record.fndesc.typemap = record.fndesc.calltypes = None  # these would keep the whole compilation in memory
    libraries = tuple(dict.fromkeys([library, *library._linking_libraries]))
    return Body(record.signature, record.fndesc, record.target_context, record.environment, libraries)


def _explain(function: Callable[..., Any], error: Exception) -> str:
    """Cut numba's report down to its cause and the line."""
    report = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    lines = [line.strip() for line in report.splitlines() if line.strip() and not line.startswith("Failed in ")]
    cause = " ".join(lines[:2] if lines[0].startswith("No implementation") else lines[:1])
    if "NRT required" in report or "returning of array" in report:
        cause = _NO_ALLOCATION
    elif "Unknown attribute" in cause or "resolve setattr" in cause:
        cause += "; a kernel sees only the fields that are declared by annotation, and other kernels"
    elif cause.startswith("No conversion from") and "return_value" in cause:
        cause = "every path must return a value of the type that the result is annotated with"
    elif "Untyped global name" in cause:
        cause += "; a kernel can use constants, `math`, other kernels, and functions marked with @inline"
    code = function.__code__
    numbers = re.findall(rf'{re.escape(code.co_filename)} \((\d+)\)|File ".*", line (\d+)', report)
    line = int("".join(numbers[-1])) if numbers else code.co_firstlineno
    return f"cannot compile {place(function, line)}: {cause}"
