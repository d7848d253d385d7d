"""The env that an online learner trains in: one episode's rounds, in order, as its `Learner` is told of them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from kmax_gym.wrappers.encodings import Encoding


class Turn(NamedTuple):
    """The rewards of the last actions, and what is known of the coming round."""

    rewards: list[float]
    observation: np.ndarray
    available: np.ndarray


class Timeline(VecEnv):
    """Hands each step's actions to `ask`, which answers with the next `Turn`.

    Its "copies" are consecutive rounds, so there may be several only where all rounds look alike.
    """

    render_mode = None
    turn: Turn

    def __init__(self, rounds: int, space: spaces.Box, encoding: Encoding, ask: Callable[[np.ndarray], Turn]) -> None:
        super().__init__(rounds, space, encoding.space)
        self._encoding, self._ask = encoding, ask

    def reset(self) -> np.ndarray:
        return np.tile(self.turn.observation, (self.num_envs, 1))

    def step_async(self, actions: np.ndarray) -> None:
        self.turn = self._ask(actions)

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        rewards = np.array(self.turn.rewards, np.float32)
        return self.reset(), rewards, np.zeros(self.num_envs, np.bool_), [{} for _ in rewards]

    def action_masks(self) -> np.ndarray:
        return self._encoding.masks(self.turn.available)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        return [getattr(self, method_name)(*args, **kwargs)] * len(list(self._get_indices(indices)))

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""
