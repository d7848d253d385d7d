"""Trains the scoring network with PPO on a Meta id."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnvWrapper

from kmax_agents.sb3 import models
from kmax_agents.sb3.callback import RegretCallback
from kmax_agents.sb3.isolation import Isolation
from kmax_agents.sb3.meta.frozen import Cost, Pretrained
from kmax_agents.sb3.meta.policy import ArmPolicy
from kmax_agents.sb3.vec_env import KMaxVecEnv
from kmax_gym import checks

COPIES, ROLLOUT = 256, 25
MAX_ARMS, MAX_DRAWS = 1000, 20_000  # n, and n times k
_FIRST_SEED = 2**62  # far from any seed that results are reported on, so that those instances are held out
_SETTINGS = {
    "policy": ArmPolicy,
    "n_steps": ROLLOUT,
    "batch_size": 800,
    "n_epochs": 2,
    "gamma": 0.8,
    "gae_lambda": 0.3,
    "ent_coef": 0.003,
    "learning_rate": lambda remaining: 0.003 * max(remaining, 0.02),
}


class _Picks(VecEnvWrapper):
    """Takes k arm indices as the action, and pays the reward less its mean over the copies, which is less noisy."""

    def __init__(self, env: KMaxVecEnv, progress: Callable[[int], None] | None) -> None:
        super().__init__(env, action_space=spaces.MultiDiscrete([env.problem.n] * env.problem.k))
        self._n, self._progress, self._rounds = env.problem.n, progress, 0

    def reset(self) -> Any:
        return self.venv.reset()

    def step_async(self, actions: np.ndarray) -> None:
        flags = np.zeros((self.num_envs, self._n))
        np.put_along_axis(flags, actions, 1.0, axis=1)
        self.venv.step_async(flags)

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        self._rounds += self.num_envs
        if self._progress:
            self._progress(self._rounds)
        return observations, rewards - rewards.mean(), dones, infos


def train(
    env_id: str,
    settings: Mapping[str, Any],
    steps: int,
    seed: int = 0,
    origin: str = "",
    progress: Callable[[int], None] | None = None,
) -> Pretrained:
    """Train on rewards alone for `steps` rounds, rounded up to whole rollouts. `settings` are the env's keywords."""
    steps, seed = checks.whole("steps", steps, 1, checks.MAX_HORIZON), checks.seed("seed", seed)
    first_seed = _FIRST_SEED + int(np.random.default_rng(seed).integers(2**61))
    single = KMaxVecEnv(env_id, 1, **settings).vector.simulator
    if not single.meta:
        raise ValueError(f"meta-training needs a KMax-Meta id, whose observation holds the history, not {env_id}")
    if single.problem.reward != "max" or single.problem.n > min(MAX_ARMS, MAX_DRAWS // single.problem.k):
        raise ValueError(f"meta-training needs the max reward, n up to {MAX_ARMS:,} and n * k up to {MAX_DRAWS:,}")
    env = KMaxVecEnv(env_id, COPIES, first_seed, **settings)
    regret, wall, cpu = RegretCallback(checks.MAX_HORIZON), time.perf_counter(), time.process_time()
    with Isolation(seed).active():
        model = models.build(PPO, _Picks(env, progress), _SETTINGS).learn(steps, regret)
    weights = {name: tensor.detach().numpy() for name, tensor in model.policy.actor.items()}
    cost = Cost(model.num_timesteps, regret.total_regret, time.process_time() - cpu, time.perf_counter() - wall)
    return Pretrained(weights, env.problem.feedback, cost, origin)
