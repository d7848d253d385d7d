"""The native vector env: one kernel call steps every copy."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from kmax_gym import checks
from kmax_gym.arms.instance import Instance
from kmax_gym.envs.rendering import RENDER_MODES, render
from kmax_gym.envs.simulator import ResetNeeded, Simulator
from kmax_gym.envs.specs import KeepsSpec
from kmax_gym.problem import Problem

_MODES = {
    "next-step": AutoresetMode.NEXT_STEP,
    "same-step": AutoresetMode.SAME_STEP,
    "disabled": AutoresetMode.DISABLED,
}


class BatchedSpaces:
    """Builds a vector env's spaces on first use: their bounds take more memory than many copies do."""

    @functools.cached_property
    def observation_space(self: Any) -> Any:
        return batch_space(self.single_observation_space, self.num_envs)

    @functools.cached_property
    def action_space(self: Any) -> Any:
        return batch_space(self.single_action_space, self.num_envs)


class KMaxVectorEnv(KeepsSpec, BatchedSpaces, VectorEnv[np.ndarray, np.ndarray, np.ndarray]):  # type: ignore[override]
    """`num_envs` copies of `KMaxEnv`, equal step for step to a `SyncVectorEnv` over them.

    `autoreset_mode` is an `AutoresetMode`, or "next-step", "same-step" or "disabled". Under next-step, the
    step after an episode's end is a reset: its action is ignored and it is not a round.
    """

    metadata = {  # noqa: RUF012
        "render_modes": list(RENDER_MODES),
        "render_fps": 4,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.num_envs = checks.whole("num_envs", num_envs, 1, checks.MAX_COPIES)
        self.render_mode = render_mode and checks.choice("render_mode", render_mode, RENDER_MODES)
        modes = _MODES | {mode.value: mode for mode in AutoresetMode}
        name = autoreset_mode.value if isinstance(autoreset_mode, AutoresetMode) else autoreset_mode
        self.autoreset_mode = modes[checks.choice("autoreset_mode", name, modes)]
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.simulator: Simulator = checks.call("env", Simulator, settings, self.num_envs)
        self._limit = checks.MAX_HORIZON + 1
        if max_episode_steps is not None:
            self._limit = checks.whole("max_episode_steps", max_episode_steps, 1, checks.MAX_HORIZON)
            self.simulator.game.stop = min(self._limit, self.problem.horizon)
        game = self.simulator.game
        self.single_observation_space, self.single_action_space = game.display.layout.space(), game.actions.space()
        self._rngs: list[Any] = [None] * self.num_envs
        self._waiting: list[int] = []
        self._everyone = np.ones(self.num_envs, np.bool_)
        self._nobody = ~self._everyone
        self._keys = [(key, f"_{key}", rows) for key, rows in self.simulator.rows().items()]

    @property
    def problem(self) -> Problem:
        """What an agent may know."""
        return self.simulator.problem

    @property
    def instances(self) -> tuple[Instance, ...]:
        """The arms of each copy's coming round, in the order that actions use. For evaluation only."""
        return tuple(self.simulator.instance(copy) for copy in range(self.num_envs))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._keys = [(key, f"_{key}", rows) for key, rows in self.simulator.rows().items()]

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Reset every copy, or those in `options["reset_mask"]`. One `seed` gives copy i `seed + i`.

        `options["instance"]` is played for one episode. With no seed, a list gives copy i its item i.
        """
        if isinstance(seed, Sequence | np.ndarray):
            seeds = [each if each is None else checks.env_seed(each) for each in seed]
        else:
            seeds = [seed if seed is None else checks.env_seed(seed) + copy for copy in range(self.num_envs)]
        if len(seeds) != self.num_envs:
            raise ValueError(f"got {len(seeds)} seeds for {self.num_envs} envs")
        guest = self.simulator.guest(options)
        wanted = (options or {}).get("reset_mask", self._everyone)
        chosen = checks.mask("reset_mask", wanted, (self.num_envs,)).astype(bool)
        if not self.simulator.episodes and not chosen.all():
            raise ResetNeeded("the first reset must cover every env")
        super().reset(seed=seeds[0])
        drawn = self.np_random_seed if seed is None else None
        for copy in np.flatnonzero(chosen).tolist():
            if seeds[copy] is not None or self._rngs[copy] is None:  # `np_random_seed` repeats an unseeded start
                own = seeds[copy] if drawn is None or drawn < 0 else drawn + copy
                self._rngs[copy] = seeding.np_random(own)[0]
            self.simulator.begin(copy, self._rngs[copy], seeds[copy], guest)
        self._waiting = [copy for copy in self._waiting if not chosen[copy]]
        return self.simulator.game.display.observation.copy(), self._infos(chosen)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        simulator, game = self.simulator, self.simulator.game
        if self._waiting and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(f"env {self._waiting[0]} has ended: call reset() with options={{'reset_mask': ...}}")
        ending = simulator.step(actions)
        if self._waiting:
            simulator.begin_ended(self._rngs, self._waiting)
            self._waiting = []
        rewards = game.display.value.copy()
        if not ending:
            return game.display.observation.copy(), rewards, self._nobody.copy(), self._nobody.copy(), self._infos()
        over = game.t >= self.problem.horizon
        terminated, truncated = over & simulator.meta, (over & (not simulator.meta)) | (game.t >= self._limit)
        ended = game.t >= game.stop
        self._waiting, finals = np.flatnonzero(ended).tolist(), {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            finals = self._finals(ended)
            simulator.begin_ended(self._rngs, self._waiting)
            self._waiting = []
        return game.display.observation.copy(), rewards, terminated, truncated, finals | self._infos()

    def _infos(self, present: np.ndarray | None = None) -> dict[str, Any]:
        infos, flags = {}, self._everyone if present is None else present
        for key, flag, rows in self._keys:
            infos[key], infos[flag] = rows.copy(), flags.copy()
            if present is not None:
                infos[key][~present] = 0
        return infos

    def _finals(self, ended: np.ndarray) -> dict[str, Any]:
        observations = np.full(self.num_envs, None, object)
        for copy, row in zip(self._waiting, self.simulator.game.display.observation[ended], strict=True):
            observations[copy] = row
        infos = self._infos(ended)
        return {
            "final_obs": observations,
            "_final_obs": ended,
            "final_info": infos,
            "_final_info": ended.copy(),
        }

    def action_masks(self) -> np.ndarray:
        """Return each copy's `KMaxEnv.action_masks`."""
        return self.simulator.action_masks()

    def render(self) -> Any:
        return tuple(render(self.simulator, copy, self.render_mode) for copy in range(self.num_envs))
