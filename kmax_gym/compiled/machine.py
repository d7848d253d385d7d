"""Makes a kernel runnable: finds its machine code in the cache or has it generated, and loads it."""

import ctypes
import functools
import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import llvmlite
import numba
import numpy as np
from llvmlite import binding as llvm
from numba import _dynfunc
from numba.core import config, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from kmax_gym.compiled import bodies, cache, generation
from kmax_gym.compiled.fingerprint import Fingerprint
from kmax_gym.compiled.generation import Code
from kmax_gym.compiled.sources import local_sources
from kmax_gym.compiled.waiting import compiling

_COMPILER = "machine bodies bounds direct fingerprint generation jit lowering pipelines signatures"
_SETTINGS = ("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "USING_SVML", "DEBUGINFO_DEFAULT")

if hasattr(os, "register_at_fork"):  # a child must not inherit the lock from a thread that it lacks
    _lock = global_compiler_lock._lock
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class _Loaded(NamedTuple):
    address: int
    environments: list[Any]


_loaded: dict[str, _Loaded] = {}


class Runnable:
    """A kernel's machine code, from the cache or newly compiled. Other kernels call it at `address`."""

    def __init__(self, kernel: Any, checked: bool) -> None:
        self.kernel, self.checked = kernel, checked
        label = re.sub(r"[^\w.]", "", f"{kernel.method.__module__}.{kernel.method.__qualname__}", flags=re.ASCII)
        with global_compiler_lock:
            self.name, self.digest = f"{label[-80:]}{'.checked' * checked}", Fingerprint(kernel, checked).digest
            self.symbol = f"kernel_{self.digest}"
            self.address = self._part("", generation.kernel_code).address

    def entry(self) -> Callable[..., Any]:
        """Return the function that Python calls. It is compiled apart, since most virtual kernels need none."""
        with global_compiler_lock:
            pointer, environments = self._part(".entry", functools.partial(generation.entry_code, callee=self.symbol))
        name = self.kernel.method.__name__
        return _dynfunc.make_function(sys.modules[__name__], name, "", pointer, environments[0], ())

    def _part(self, suffix: str, generate: Callable[[Any, bool, str], Code]) -> _Loaded:
        name, symbol = f"{self.name}{suffix}-{_platform()}", self.symbol + suffix
        if symbol not in _loaded:
            if stored := cache.read(name, self.digest):
                code = pickle.loads(stored)
            else:
                with compiling():
                    bodies.discard_outdated(Fingerprint(self.kernel, self.checked).functions)
                    code = generate(self.kernel, self.checked, symbol)
                if code.portable:
                    cache.write(name, self.digest, serialize.dumps(code))
            _loaded[symbol] = _load(code, symbol)
        return _loaded[symbol]


@functools.cache
def _platform() -> str:
    """Hash the processor, the libraries and the modules that turn a kernel into code."""
    modules = [f"{__package__}.{name}" for name in _COMPILER.split()]
    ours = [local_sources(name, name.__ne__).get(name) for name in modules]
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    settings = [repr(getattr(config, name, None)) for name in _SETTINGS]
    facts = [source and source.digest for source in ours], versions, settings, _codegen().magic_tuple()
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]


def _codegen() -> Any:
    return cpu_target.target_context.codegen()


def _load(code: Code, symbol: str) -> _Loaded:
    engine = _codegen()._engine._ee
    if not all(map(llvm.address_of_symbol, code.needs)):
        cpu_target.target_context.refresh()  # starts numba's runtime, which is slow and seldom needed
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.binary))
    engine.finalize_object()
    environments = [_dynfunc.Environment(globals()) for _ in code.constants]
    for number, (environment, constants) in enumerate(zip(environments, code.constants, strict=True)):
        environment.consts.extend(constants)
        variable = engine.get_global_value_address(f"{symbol}_environment_{number}")
        ctypes.c_void_p.from_address(variable).value = id(environment)
    return _Loaded(engine.get_function_address(symbol), environments)
