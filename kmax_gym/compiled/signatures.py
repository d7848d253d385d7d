"""Spares numba from working out the same call's types over and over."""

import copy
import functools
from collections.abc import Sequence
from typing import Any

from numba import types
from numba.core.registry import cpu_target


def is_min_or_max(function: Any, args: Sequence[Any]) -> bool:
    """Whether a call is `min` or `max` of two numbers, for which numba would compile a function."""
    numbers = len(args) == 2 and all(isinstance(kind, types.Integer | types.Float) for kind in args)
    return numbers and getattr(function, "typing_key", None) in (min, max)


@functools.cache
def typing_context() -> Any:
    """Return a view of numba's typing context that remembers the signatures of operators, `len` and `range`."""
    context, known = copy.copy(cpu_target.typing_context), {}

    def resolve(function: Any, args: Any, keywords: Any) -> Any:
        plain = getattr(function, "typing_key", function)
        if not keywords and is_min_or_max(function, args):
            kind = context.unify_types(*map(types.unliteral, args))
            return kind(kind, kind)
        if keywords or not (plain in (len, range) or getattr(plain, "__module__", None) == "_operator"):
            return cpu_target.typing_context.resolve_function_type(function, args, keywords)
        if (key := (function, *args)) not in known:
            known[key] = cpu_target.typing_context.resolve_function_type(function, args, keywords)
        return known[key]

    context.resolve_function_type = resolve
    return context
