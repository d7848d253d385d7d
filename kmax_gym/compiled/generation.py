"""Links a kernel with all that it calls, and generates its machine code."""

import functools
import zlib
from typing import Any, NamedTuple

from llvmlite import binding as llvm
from numba.core import config
from numba.core.codegen import JITCPUCodegen
from numba.core.environment import lookup_environment

from kmax_gym.compiled import bodies
from kmax_gym.compiled.bounds import UNSEEDED

_GLOBAL_GENERATORS = {"numba_get_np_random_state", "numba_get_py_random_state"}


class Code(NamedTuple):
    """An object file, the symbols that it needs, and the Python constants of its functions, its own first.

    Unless it is `portable`, no other process could use it.
    """

    binary: bytes
    needs: list[str]
    constants: list[list[Any]]
    portable: bool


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


def kernel_code(kernel: Any, checked: bool, symbol: str) -> Code:
    """Return the code that other kernels call as `symbol`."""
    body = kernel.body(checked)
    module = _linked(bodies.Unlinked(_optimiser(), symbol), body.libraries)
    if any(function.name in _GLOBAL_GENERATORS for function in module.functions):
        raise bodies.KernelError(f"cannot compile {kernel.method.__qualname__}: {UNSEEDED}")
    return _emitted(module, body.description.llvm_func_name, body.description.env_name, symbol)


def entry_code(kernel: Any, checked: bool, symbol: str, callee: str) -> Code:
    """Return the code through which Python calls the kernel, which is loaded as `callee`."""
    body, library = kernel.body(checked), bodies.Unlinked(_optimiser(), symbol)
    with body.context.push_code_library(library):
        body.context.create_cpython_wrapper(library, body.description, body.environment, None, kernel.nogil)
    module = _linked(library, library._linking_libraries)
    module.get_function(body.description.llvm_func_name).name = callee
    code = _emitted(module, body.description.llvm_cpython_wrapper_name, body.description.env_name, symbol)
    return code._replace(needs=[name for name in code.needs if name != callee])


def _linked(library: Any, others: Any) -> Any:
    for other in dict.fromkeys(others):
        library._final_module.link_in(other._get_module_for_linking(), preserve=True)
    return library._final_module


def _emitted(module: Any, function: str, environment: str, symbol: str) -> Code:
    """Optimise a module, of which only `function` will be called from outside, as `symbol`."""
    for value in [*module.functions, *module.global_variables]:
        if value.name == function:
            value.name, value.linkage = symbol, llvm.Linkage.external
        elif not value.is_declaration and not value.name.startswith(("llvm.", "_ZN08NumbaEnv")):
            value.linkage = llvm.Linkage.internal
    portable = not any(value.name.startswith("numba.dynamic.globals") for value in module.global_variables)
    constants = _rename_environments(module, environment, symbol)
    _optimiser().optimise(module)
    needs = [value.name for value in [*module.functions, *module.global_variables] if value.is_declaration]
    needs = [name for name in needs if not name.startswith("llvm.")]
    return Code(_optimiser()._tm.emit_object(_staggered(module, symbol)), needs, constants, portable)


def _staggered(module: Any, symbol: str) -> Any:
    """Put a gap before the code. Each kernel gets new pages, and code at equal offsets competes for the cache."""
    gap = 64 * (1 + zlib.crc32(symbol.encode()) % 63)
    padded = llvm.parse_assembly(f'define void @"{symbol}.gap"() prefix [{gap} x i8] zeroinitializer {{ ret void }}')
    padded.triple, padded.data_layout = module.triple, module.data_layout
    padded.link_in(module)
    return padded


def _rename_environments(module: Any, own: str, symbol: str) -> list[list[Any]]:
    """Number the variables through which functions reach Python objects: numba's names differ between processes."""
    variables = [value for value in module.global_variables if value.name.startswith("_ZN08NumbaEnv")]
    constants = []
    for number, variable in enumerate(sorted(variables, key=lambda value: value.name != own)):
        constants.append(list(getattr(lookup_environment(variable.name), "consts", [])))
        variable.name = f"{symbol}_environment_{number}"
    return constants
