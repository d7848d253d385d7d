"""Makes a kernel runnable: links it with all that it calls, generates machine code, caches that and loads it."""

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
from numba.core.codegen import JITCPUCodegen
from numba.core.compiler_lock import global_compiler_lock
from numba.core.environment import lookup_environment
from numba.core.registry import cpu_target

from kmax_gym.compiled import bodies, cache
from kmax_gym.compiled.bounds import UNSEEDED
from kmax_gym.compiled.fingerprint import Fingerprint
from kmax_gym.compiled.sources import local_sources
from kmax_gym.compiled.waiting import compiling

_COMPILER = ["machine", "bodies", "bounds", "direct", "fingerprint", "jit", "lowering", "pipelines", "signatures"]
_SETTINGS = ("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "USING_SVML", "DEBUGINFO_DEFAULT")
_GLOBAL_GENERATORS = {"numba_get_np_random_state", "numba_get_py_random_state"}

if hasattr(os, "register_at_fork"):  # a child must not inherit the lock from a thread that it lacks
    _lock = global_compiler_lock._lock
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class Runnable(NamedTuple):
    """The `address` that other kernels call, and the `entry` that Python calls."""

    address: int
    entry: Callable[..., Any]
    environments: list[Any]


class _Code(NamedTuple):
    """An object file, the symbols that it needs, and the Python constants of its functions, its own first."""

    binary: bytes
    needs: list[str]
    constants: list[list[Any]]


_loaded: dict[str, Runnable] = {}


def runnable(kernel: Any, checked: bool) -> Runnable:
    """Load a kernel from the cache, or compile it."""
    with global_compiler_lock:
        fingerprint = Fingerprint(kernel, checked)
        label = re.sub(r"[^\w.]", "", f"{kernel.method.__module__}.{kernel.method.__qualname__}", flags=re.ASCII)
        name, digest = f"{label[-80:]}{'.checked' * checked}-{_platform()}", fingerprint.digest
        if digest not in _loaded:
            if stored := cache.read(name, digest):
                code = pickle.loads(stored)
            else:
                with compiling():
                    bodies.discard_outdated(fingerprint.functions)
                    code, portable = _generate(kernel, checked, f"kernel_{digest}")
                if portable:
                    cache.write(name, digest, serialize.dumps(code))
            _loaded[digest] = _load(code, f"kernel_{digest}", kernel.method)
        return _loaded[digest]


@functools.cache
def _platform() -> str:
    """Hash the processor, the libraries and the modules that turn a kernel into code."""
    modules = [f"{__package__}.{name}" for name in _COMPILER]
    ours = [local_sources(name, name.__ne__).get(name) for name in modules]
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    settings = [repr(getattr(config, name, None)) for name in _SETTINGS]
    facts = [source and source.digest for source in ours], versions, settings, _codegen().magic_tuple()
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]


def _codegen() -> Any:
    return cpu_target.target_context.codegen()


class _Optimiser(JITCPUCodegen):
    """Most loops here run over k arms, where gathers and unrolling save no time, and take long to compile."""

    def optimise(self, module: Any) -> None:
        tuning = llvm.create_pipeline_tuning_options(min(int(config.OPT), 2))
        tuning.loop_vectorization, tuning.slp_vectorization = bool(config.LOOP_VECTORIZE), bool(config.SLP_VECTORIZE)
        tuning.loop_unrolling = tuning.loop_interleaving = False
        builder = llvm.create_pass_builder(self._tm, tuning)
        builder.getModulePassManager().run(module, builder)

    def _customize_tm_features(self) -> str:
        features = super()._customize_tm_features()
        known = "+avx2" in features and llvm.llvm_version_info >= (18,)
        return features + ",+prefer-no-gather,+prefer-no-scatter" * known


@functools.cache
def _optimiser() -> _Optimiser:
    return _Optimiser("kmax_gym")


def _generate(kernel: Any, checked: bool, symbol: str) -> tuple[_Code, bool]:
    """Return the code, and whether another process could use it."""
    body = kernel.body(checked)
    context, description = body.context, body.description
    library = bodies.Unlinked(_optimiser(), symbol)
    with context.push_code_library(library):
        context.create_cpython_wrapper(library, description, body.environment, None, kernel.nogil)
    module = library._final_module
    for linked in dict.fromkeys([*body.libraries, *library._linking_libraries]):
        module.link_in(linked._get_module_for_linking(), preserve=True)
    exported = {description.llvm_func_name: symbol, description.llvm_cpython_wrapper_name: f"{symbol}_entry"}
    for value in [*module.functions, *module.global_variables]:
        if value.name in exported:
            value.name, value.linkage = exported[value.name], llvm.Linkage.external
        elif not value.is_declaration and not value.name.startswith(("llvm.", "_ZN08NumbaEnv")):
            value.linkage = llvm.Linkage.internal
    if any(function.name in _GLOBAL_GENERATORS for function in module.functions):
        raise bodies.KernelError(f"cannot compile {kernel.method.__qualname__}: {UNSEEDED}")
    module.get_function(symbol).add_function_attribute("noinline")  # or the entry would hold a second copy
    portable = not any(value.name.startswith("numba.dynamic.globals") for value in module.global_variables)
    constants = _rename_environments(module, description.env_name, symbol)
    _optimiser().optimise(module)
    needs = [value.name for value in [*module.functions, *module.global_variables] if value.is_declaration]
    needs = [name for name in needs if not name.startswith("llvm.")]
    return _Code(_optimiser()._tm.emit_object(module), needs, constants), portable


def _rename_environments(module: Any, own: str, symbol: str) -> list[list[Any]]:
    """Number the variables through which functions reach Python objects: numba's names differ between processes."""
    variables = [value for value in module.global_variables if value.name.startswith("_ZN08NumbaEnv")]
    constants = []
    for number, variable in enumerate(sorted(variables, key=lambda value: value.name != own)):
        constants.append(list(getattr(lookup_environment(variable.name), "consts", [])))
        variable.name = f"{symbol}_environment_{number}"
    return constants


def _load(code: _Code, symbol: str, method: Callable[..., Any]) -> Runnable:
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
    pointer = engine.get_function_address(f"{symbol}_entry")
    entry = _dynfunc.make_function(sys.modules[__name__], method.__name__, "", pointer, environments[0], ())
    return Runnable(engine.get_function_address(symbol), entry, environments)
