"""Builds a Stable-Baselines3 model from settings that a TOML file can hold."""

import inspect
import pkgutil
from collections.abc import Mapping
from typing import Any

from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from kmax_gym import checks


def _imported(value: Any) -> Any:
    if not isinstance(value, str) or ":" not in value:
        return value
    try:
        return pkgutil.resolve_name(value)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"cannot import {value!r}: {error}") from None


def algorithm_class(algorithm: Any) -> type[BaseAlgorithm]:
    """Return the class itself, or the one at "module:Class"."""
    found = _imported(algorithm)
    if not (isinstance(found, type) and issubclass(found, BaseAlgorithm)):
        raise ValueError(
            f"algorithm must be a Stable-Baselines3 class or its path, such as 'sb3_contrib:TRPO', got {algorithm!r}"
        )
    return found


def usual_actions(algorithm: type[BaseAlgorithm]) -> str:
    """Return the encoding that the algorithm can emit."""
    if issubclass(algorithm, OffPolicyAlgorithm):
        is_q_learning = "exploration_fraction" in inspect.signature(algorithm).parameters or issubclass(algorithm, DQN)
        return "discrete" if is_q_learning else "top-k"
    return "multi-discrete" if issubclass(algorithm, RecurrentPPO) else "multi-binary"


def _resolved(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy, as SB3 edits its settings, with the classes that are named by path."""
    resolved = dict(settings)
    for key, value in settings.items():
        if isinstance(value, Mapping):
            resolved[key] = _resolved(value)
        elif key == "policy" or key.endswith(("_class", "_fn")):
            resolved[key] = _imported(value)
        elif key == "train_freq" and isinstance(value, list):
            resolved[key] = tuple(value)
    return resolved


def build(algorithm: type[BaseAlgorithm], env: VecEnv, settings: Mapping[str, Any]) -> Any:
    """Return the model, unseeded: its luck is that of the global generators, which `Isolation` sets."""
    if fixed := {"env", "device"} & set(settings):
        raise ValueError(f"{min(fixed)!r} cannot be set: a learner plays the run's own episode, on the CPU")
    usual = "MlpLstmPolicy" if issubclass(algorithm, RecurrentPPO) else "MlpPolicy"
    given = {"policy": usual, "env": env, "device": "cpu", **_resolved(settings)}
    try:
        model = checks.call(algorithm.__name__, algorithm, given)
    except (AssertionError, TypeError, RuntimeError) as error:
        raise ValueError(f"{algorithm.__name__} refuses these settings: {error}") from error
    if not (model.verbose or model.tensorboard_log):
        model.set_logger(Logger(None, []))  # the default makes an empty folder for each run
    return model
