"""The passes that numba runs over a kernel, with bounds checks and without."""

from typing import Any

from numba.core import compiler, typed_passes, untyped_passes
from numba.core.compiler_machinery import register_pass

from kmax_gym.compiled.bounds import CheckedLower
from kmax_gym.compiled.direct import DirectLower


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
    """Leaves out the passes that fuse new arrays and free old ones, and that for closures where there is none."""

    def define_pipelines(self) -> list[Any]:
        idle = {typed_passes.NopythonRewrites, typed_passes.IRLegalization}
        if not any(hasattr(constant, "co_code") for constant in self.state.func_id.code.co_consts):
            idle.add(untyped_passes.InlineClosureLikes)
        return [_pipeline(self.state, _DirectLowering, idle)]


def _pipeline(state: Any, lowering: type, idle: set[type]) -> Any:
    pipeline, swap = (
        compiler.DefaultPassBuilder.define_nopython_pipeline(state),
        {typed_passes.NativeLowering: lowering},
    )
    pipeline.passes = [(swap.get(step, step), text) for step, text in pipeline.passes if step not in idle]
    pipeline.finalize()
    return pipeline
