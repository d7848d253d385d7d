"""The single environment behind every id."""

import contextlib
from collections.abc import Iterator
from threading import get_ident
from types import MethodType
from typing import Any

import gymnasium
import numpy as np
from numpy import ndarray  # `np.ndarray` is slow to look up in `step`

from kmax_gym import checks
from kmax_gym.arms.instance import Instance
from kmax_gym.checks import FLAG, copy_into
from kmax_gym.engine.game import NOT_RUNNING
from kmax_gym.envs.rendering import RENDER_MODES, render
from kmax_gym.envs.simulator import EnvBusy, Simulator
from kmax_gym.envs.specs import KeepsSpec
from kmax_gym.problem import Problem


class KMaxEnv(KeepsSpec, gymnasium.Env[np.ndarray, np.ndarray]):
    """Pick k of n arms and earn the best outcome among them.

    ## Actions
    `MultiBinary(n)`. An illegal action is repaired: unavailable arms are dropped, a uniform k of too many
    stay, and too few are filled up uniformly (not with `at_most`). In a cascade, a list of k arms:
    `MultiDiscrete([n] * k)`.

    ## Observations
    A float32 `Box` of 3n + 1: available now, played last round, outcomes revealed last round, last reward.
    With `meta`, five statistics for each arm and the time follow. Any context comes last.

    ## Rewards
    The highest outcome of the played arms; or what `reward` says.

    ## Episode end
    `truncated` after `horizon` rounds, or with `meta`, which observes the time, `terminated`.

    ## Info
    `available`, `played`, `value` and `repaired`; `winner` unless the feedback is full-bandit; `outcomes`
    if it is semi-bandit; `list` in a cascade; `context` and `played_context` where there are contexts. For
    evaluation only: `regret`, `total_regret` and `regret_slack`.

    ## Arguments
    `feedback`, `instance`, `k`, `horizon`, `availability`, `reward`, `costs`, `ties`, `change`,
    `shuffle_seed`, `at_most`, `strict`, `meta`, `max_nodes` and `render_mode`: see docs/environments.md.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 4}  # noqa: RUF012
    _hot: tuple[Any, ...] | None = None  # what `step` needs, unless it is still to be looked up or a run has the env
    _run: tuple[int, tuple[Any, ...] | None] | None = None  # the thread of that run, and what its steps need

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        self.render_mode = render_mode and checks.choice("render_mode", render_mode, RENDER_MODES)
        self.simulator: Simulator = checks.call("env", Simulator, settings, 1)
        game = self.simulator.game
        self.observation_space, self.action_space = game.display.layout.space(), game.actions.space()

    @property
    def problem(self) -> Problem:
        """What an agent may know."""
        return self.simulator.problem

    @property
    def instance(self) -> Instance:
        """The arms of the coming round, in the order that actions use. For evaluation only."""
        return self.simulator.instance()

    @property
    def order(self) -> np.ndarray:
        """The original index of each arm, under `shuffle_seed`."""
        return self.simulator.arm_at.astype(np.int64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start an episode. `options={"instance": ...}` plays those arms in it."""
        seed, guest = None if seed is None else checks.env_seed(seed), self.simulator.guest(options)
        with self._unless_busy():
            super().reset(seed=seed)
            self.simulator.begin(0, self.np_random, seed, guest)
            info = {
                key: rows[0].copy() if rows.ndim > 1 else rows.item() for key, rows in self.simulator.rows().items()
            }
            return self.simulator.game.display.observation[0].copy(), info

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        step, buffer, shape, observation, available, played, shows_winner, extras = self._hot or self._bind()
        if type(action) is ndarray and action.dtype is FLAG and action.shape == shape:
            given = action.tobytes()  # as `checks.packed` does
        else:
            given = b""
            copy_into(buffer, "an action", action, self.simulator.entry)
        status, value, winner, repaired, regret, total_regret, regret_slack = step(given)
        ended = status and self.simulator.settle(status)
        info = {
            "available": available.copy(),
            "played": played.copy(),
            "value": value,
            "repaired": repaired,
            "regret": regret,
            "total_regret": total_regret,
            "regret_slack": regret_slack,
        }
        if shows_winner:
            info["winner"] = winner
        if extras:
            for key, row in extras:
                info[key] = row.copy()
        if ended:
            return observation.copy(), value, self.simulator.meta, not self.simulator.meta, info
        return observation.copy(), value, False, False, info

    def _bind(self) -> tuple[Any, ...]:
        """Look up once what `step` needs."""
        if (run := self._run) and run[0] == get_ident() and run[1]:
            return run[1]
        with self._unless_busy():
            game, rows = self.simulator.game, self.simulator.rows()
            buffer = game.actions.numbers = np.zeros_like(game.actions.numbers)  # out of an earlier step's reach
            step = self._step_with_hooks if self.simulator.hooks else MethodType(game.step_first, game.turn)
            arrays = {key: each[0] for key, each in rows.items() if each.ndim > 1}
            shown = game.display.observation[0], arrays.pop("available"), arrays.pop("played")
            hot = step, buffer, buffer.shape, *shown, "winner" in rows, tuple(arrays.items())
            self._hot, self._run = (None, (get_ident(), hot)) if self._run else (hot, None)
            return hot

    def _step_with_hooks(self, given: bytes) -> tuple[Any, ...]:
        game, hooks = self.simulator.game, self.simulator.hooks
        assert hooks
        with self._unless_busy():
            return game.report_first(hooks.step(given) if game.t[0] < game.stop else NOT_RUNNING)

    @contextlib.contextmanager
    def reserved(self) -> Iterator[None]:
        """Keep the env for this thread. Another's `reserved` waits, and its `step` and `reset` are refused."""
        with self.simulator.lock:
            if self._run:
                raise EnvBusy("this env is in the middle of a run, which another cannot start inside")
            self._run, self._hot = (get_ident(), None), None
            self.simulator.game.turn += 1
            try:
                yield
            finally:
                self._run = None

    @contextlib.contextmanager
    def _unless_busy(self) -> Iterator[None]:
        if not self.simulator.lock.acquire(blocking=False):
            raise EnvBusy
        try:
            yield
        finally:
            self.simulator.lock.release()

    def __getstate__(self) -> dict[str, Any]:
        with self._unless_busy():
            return {name: value for name, value in vars(self).items() if name not in ("_hot", "_run")}

    def action_masks(self) -> np.ndarray:
        """Return the 2n flags that MaskablePPO reads: arm 0 may be off, arm 0 may be on, and so on.

        In a cascade they are the n available flags, once for each place in the list.
        """
        return self.simulator.action_masks()[0]

    def render(self) -> Any:
        return render(self.simulator, 0, self.render_mode)
