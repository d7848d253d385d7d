"""The passes that numba runs over a kernel, with bounds checks and without."""

from typing import Any

from numba.core import compiler, typed_passes, untyped_passes
from numba.core.compiler_machinery import register_pass

from kmax_gym.compiled.bounds import CheckedLower
from kmax_gym.compiled.direct import DirectLower
from kmax_gym.compiled.sources import in_project

_FOR_ALLOCATION = {typed_passes.NopythonRewrites, typed_passes.IRLegalization}
# A user's kernel may have these, and ours have none.
_FOR_RARE_FEATURES = {
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    untyped_passes.DeadBranchPrune,
    typed_passes.InlineOverloads,
    typed_passes.NoPythonSupportedFeatureValidation,
    typed_passes.DumpParforDiagnostics,
}


@register_pass(mutates_CFG=True, analysis_only=False)
class _CheckedLowering(typed_passes.NativeLowering):
    _name = "kmax_gym_checked_lowering"
    lowering_class = CheckedLower


@register_pass(mutates_CFG=True, analysis_only=False)
class _DirectLowering(typed_passes.NativeLowering):
    _name = "kmax_gym_direct_lowering"
    lowering_class = DirectLower


class CheckedCompiler(compiler.CompilerBase):
    """numba's own passes, with the checks added as the code is emitted."""

    def define_pipelines(self) -> list[Any]:
        return [_pipeline(self.state, _CheckedLowering, set())]


class DirectCompiler(compiler.CompilerBase):
    """Leaves out the passes that would find nothing to do."""

    def define_pipelines(self) -> list[Any]:
        function = self.state.func_id
        has_closures = any(hasattr(constant, "co_code") for constant in function.code.co_consts)
        plain = in_project(function.func.__module__) and not has_closures
        return [_pipeline(self.state, _DirectLowering, _FOR_ALLOCATION | (_FOR_RARE_FEATURES if plain else set()))]


def _pipeline(state: Any, lowering: type, idle: set[type]) -> Any:
    pipeline, swap = (
        compiler.DefaultPassBuilder.define_nopython_pipeline(state),
        {typed_passes.NativeLowering: lowering},
    )
    pipeline.passes = [(swap.get(step, step), text) for step, text in pipeline.passes if step not in idle]
    pipeline.finalize()
    return pipeline
