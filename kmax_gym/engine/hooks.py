"""Rounds in which a user's Python takes part."""

from collections.abc import Sequence

import numpy as np

from kmax_gym.compiled.arrays import Floats
from kmax_gym.engine.game import NOT_RUNNING, Game


class Hook:
    """A Python function's place in a copy's episode. Arms are in the instance's own order."""

    def __init__(self, game: Game) -> None:
        self.game = game

    def begin(self, copy: int) -> None:
        """An episode has begun."""

    def meet(self, copy: int, means: Floats) -> None:
        """The arms are new, and have these means."""

    def prepare(self, copy: int) -> None:
        """Another round is to come."""

    def before_play(self, copy: int, arms: np.ndarray) -> None:
        """These arms are about to play."""

    def after_play(self, copy: int, arms: np.ndarray) -> None:
        """These arms have played."""


class HookedSteps:
    """Calls the game's own kernels one at a time, with the hooks in between."""

    def __init__(self, game: Game, hooks: Sequence[Hook]) -> None:
        self.game, self.hooks = game, hooks
        self._unready: set[int] = set()  # copies whose coming round a user's function failed to set up

    def meet(self, copy: int, means: Floats) -> None:
        """Follow the start of an episode, or a switch of its arms."""
        for hook in self.hooks:
            if self.game.t[copy] == 0:
                hook.begin(copy)
            hook.meet(copy, means)
        self._prepare(copy)

    def step(self, given: bytes) -> int:
        """Stand in for `Game.step`."""
        game, played, due = self.game, self.game.round, 0
        if fault := NOT_RUNNING if self._unready else game.check(given):
            return fault
        for copy in np.flatnonzero(game.t < game.stop).tolist():
            game.select(copy)
            arms = played.order.arm_at.take(played.arms[: played.size]).astype(np.int64)
            arms.sort()
            for hook in self.hooks:
                hook.before_play(copy, arms)
            game.play(copy)
            for hook in self.hooks:
                hook.after_play(copy, arms)
            if game.t[copy] < game.due[copy]:
                self._prepare(copy)
            else:
                due += 1
        return due

    def _prepare(self, copy: int) -> None:
        """Set up the coming round. If that fails, the episode is over."""
        self._unready.add(copy)
        for hook in self.hooks:
            hook.prepare(copy)
        self.game.resume(copy)
        self._unready.remove(copy)
