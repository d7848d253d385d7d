"""The stated limits, and the checks that turn bad input into a `ValueError` that names its cause."""

import difflib
import functools
import inspect
import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy import ndarray  # `np.ndarray` is slow to look up
from numpy.typing import NDArray

FLAG = np.dtype(np.int8)
MAX_ARMS = 1_000_000
MAX_VALUES = 100_000_000  # stored outcomes in one instance: support points, table cells or grid points
MAX_SEARCH = 10**9  # n times k, which is what picking a set for the max reward costs
MAX_FEATURES = 100_000
MAX_COPIES = 2**17
MAX_VECTOR_BYTES = 8 * 10**9
MAX_HORIZON = 10**12
MAX_SEED = 2**63 - 1
MAX_ENV_SEED = 2**128 + MAX_COPIES  # Gymnasium draws seeds of 128 bits, and a vector env adds each copy's number


class UnknownOption(TypeError, ValueError):
    """A keyword that is not taken. Libraries that probe for keywords expect Python's own error and wording."""


def whole(name: str, value: Any, low: int, high: int) -> int:
    """Return `value` as an int from `low` to `high`."""
    is_whole = isinstance(value, numbers.Integral) or (isinstance(value, float | np.floating) and value.is_integer())
    if isinstance(value, bool) or not is_whole or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, got {value!r}")
    return int(value)


def search_size(n: int, k: int) -> None:
    """Refuse a max reward whose oracles would run for minutes. With k = n there is nothing to pick."""
    if k < n and n * k > MAX_SEARCH:
        raise ValueError(
            f"picking {k:,} of {n:,} arms for the max reward passes the limit of {MAX_SEARCH:,} on n times k"
        )


def memory(copies: int, each: int) -> None:
    """Refuse a vector env whose copies, of `each` bytes, would not fit in the stated memory."""
    if copies * each > MAX_VECTOR_BYTES:
        raise ValueError(
            f"{copies:,} copies of this env need about {copies * each / 1e9:.1f} GB, past the limit of "
            f"{MAX_VECTOR_BYTES / 1e9:g} GB: make at most {MAX_VECTOR_BYTES // each:,}"
        )


def seed(name: str, value: Any) -> int:
    """Return `value` as a seed."""
    return whole(name, value, 0, MAX_SEED)


def env_seed(value: Any) -> int:
    """Return `value` as the seed of an env's `reset`."""
    return whole("seed", value, 0, MAX_ENV_SEED)


def number(name: str, value: Any, low: float, high: float) -> float:
    """Return `value` as a float from `low` to `high`."""
    plain: Any = value.item() if isinstance(value, np.generic) else value
    is_real = isinstance(value, numbers.Real) and not isinstance(value, bool | np.timedelta64)
    if not is_real or not low <= plain <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, got {value!r}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """Return `value` as a bool. Text is refused, since "false" would count as true."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def choice(name: str, value: Any, known: Iterable[str]) -> str:
    """Return `value` if it is one of `known`, and otherwise suggest the nearest."""
    known = list(known)
    if isinstance(value, str) and value in known:
        return value
    by_lower = {each.lower(): each for each in known}
    near = difflib.get_close_matches(str(value).lower(), by_lower, n=1)
    hint = f" Did you mean {by_lower[near[0]]!r}?" if near else ""
    listed = ", ".join(known[:40]) + (", ..." if len(known) > 40 else "")
    raise ValueError(f"unknown {name} {value!r}.{hint} Known: {listed or 'none'}")


def floats(name: str, values: Any) -> NDArray[np.float64]:
    """Return `values` as a new array of floats."""
    try:
        array = np.asarray(values)
        if array.size > MAX_VALUES:
            raise ValueError(f"{array.size:,} of them pass the limit of {MAX_VALUES:,}")
        if array.dtype.kind == "c":
            raise TypeError("they are complex")
        if array.dtype.kind in "US" or (array.dtype == object and any(isinstance(x, str) for x in array.flat)):
            raise TypeError("they are text")
        return np.array(array, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must hold real numbers in a regular shape: {error}") from None


def unit(name: str, values: Any) -> NDArray[np.float64]:
    """Return `values` as a new array of floats in [0, 1]."""
    array = floats(name, values)
    bad = ~((array >= 0) & (array <= 1))
    if bad.any():
        place = f" at index {', '.join(map(str, np.argwhere(bad)[0]))}" if array.ndim else ""
        raise ValueError(f"{name} must lie in [0, 1], got {array[bad][0]}{place}")
    return array


def counts(name: str, values: NDArray[np.float64]) -> None:
    """Check that stored counts or totals are finite and not negative."""
    if not ((values >= 0) & (values <= np.float64(MAX_SEED))).all():
        raise ValueError(f"{name} must be finite and not negative")


def unlabelled(name: str, values: Any) -> Any:
    """Return `values`, unless they carry names, as a Series may: reading those by position would mix up the arms."""
    if hasattr(values, "keys") and any(isinstance(key, str) for key in values.keys()):  # noqa: SIM118
        raise ValueError(f"{name} is read by position, so it cannot have labels: pass an array in the arms' order")
    return values


def per_arm(name: str, values: NDArray[np.float64], n: int) -> NDArray[np.float64]:
    """Spread one number over `n` arms, or check that there is one for each."""
    if values.shape not in ((), (n,)):
        raise ValueError(f"{name} must be one number or one for each of the {n} arms, got shape {values.shape}")
    return np.broadcast_to(values, n).copy()


def mask(name: str, values: Any, shape: tuple[int, ...] | None) -> NDArray[np.int8]:
    """Return `values` as a new 0/1 array, of the given shape if there is one."""
    small = isinstance(values, np.ndarray) and values.dtype.kind in "biu" and values.size <= MAX_VALUES
    array = values if small else floats(name, values if shape is None else unlabelled(name, values))
    if shape is not None and array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, with a 0 or 1 for each arm, got shape {array.shape}")
    if np.count_nonzero(array) != np.count_nonzero(array == 1):
        raise ValueError(f"{name} must hold only 0 and 1, got {array[(array != 0) & (array != 1)][0]}")
    return array.astype(np.int8, order="C")


def copy_into(buffer: np.ndarray, name: str, values: Any, each: str = "arm") -> None:
    """Copy numbers of the buffer's own shape into it. A kernel then checks them."""
    if type(values) is not ndarray or values.dtype.kind not in "biuf":
        values = floats(name, unlabelled(name, values))
    if values.shape != buffer.shape:
        raise ValueError(f"{name} must have shape {buffer.shape}, an entry for each {each}, got {values.shape}")
    buffer[...] = values


def packed(buffer: np.ndarray, name: str, values: Any, each: str = "arm") -> bytes:
    """Like `copy_into`, but int8 numbers, as in an env's own flags, are returned as bytes: that is twice as quick."""
    if type(values) is ndarray and values.dtype is FLAG and values.shape == buffer.shape:
        return values.tobytes()
    copy_into(buffer, name, values, each)
    return b""


def context(name: str, values: Any, size: int) -> NDArray[Any]:
    """Return `values` as an array of `size` features. NaN is a gap."""
    if type(values) is not np.ndarray or values.dtype.kind not in "biuf":
        values = floats(name, values)
    if values.shape != (size,):
        hint = "" if size else ": give the agent its context_size"
        raise ValueError(f"{name} must have shape ({size},), a number for each feature, got {values.shape}{hint}")
    if np.count_nonzero(np.isinf(values)):
        raise ValueError(f"feature {np.isinf(values).argmax()} of {name} is infinite: use NaN for a gap")
    return values


def arm_set(name: str, arms: Any, n: int) -> NDArray[np.uint32]:
    """Return distinct arm indices in rising order."""
    array = arms if type(arms) is np.ndarray else np.asarray(list(arms) if np.iterable(arms) else None)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise ValueError(f"{name} must be a list of arm indices, got {arms!r}")
    rising = np.sort(array)
    if array.size and not 0 <= rising[0] <= rising[-1] < n:
        raise ValueError(f"{name} must be indices from 0 to {n - 1}, got {array.tolist()}")
    if np.count_nonzero(rising[1:] == rising[:-1]):
        raise ValueError(f"{name} must be distinct arm indices, not a 0/1 mask, got {array.tolist()}")
    return rising.astype(np.uint32)


def names(values: Any, n: int | None = None, what: str = "arm") -> tuple[str, ...]:
    """Return distinct names, `n` of them if it is given."""
    if isinstance(values, str | set | frozenset) or not np.iterable(values):
        raise ValueError(f"names must be a list with a name for each {what}, got {values!r}")
    texts = tuple(map(str, values))
    if n is not None and len(texts) != n:
        raise ValueError(f"got {len(texts)} names for {n} {what}s")
    if len(set(texts)) < len(texts):
        seen: set[str] = set()
        repeated = next(text for text in texts if text in seen or seen.add(text))  # type: ignore[func-returns-value]
        raise ValueError(f"{what} names must be distinct, and {repeated!r} is repeated")
    return texts


def call(name: str, function: Callable[..., Any], options: Mapping[str, Any], *args: Any) -> Any:
    """Call `function` with a user's options, refusing those that are unknown or missing."""
    parameters = list(parameters_of(function).values())[len(args) :]
    if not any(each.kind is each.VAR_KEYWORD for each in parameters):
        for key in options:
            try:
                choice(f"{name} option", key, [each.name for each in parameters])
            except ValueError as error:
                raise UnknownOption(f"{name} got an unexpected keyword argument {key!r}: {error}") from None
    for each in parameters:
        variable = each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        if each.default is each.empty and each.name not in options and not variable:
            raise ValueError(f"{name} needs the option {each.name!r}")
    return function(*args, **options)


@functools.lru_cache(maxsize=128)
def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Return a function's parameters, which `inspect` is slow to find."""
    return inspect.signature(function).parameters
