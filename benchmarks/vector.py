"""The vector envs against their yardsticks, in CPU time, side by side: python benchmarks/vector.py"""

import time

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from kmax_agents.sb3 import KMaxVecEnv
from kmax_gym import ENV_IDS

REPEATS, STEPS = 7, 303


def restart(env):
    if isinstance(env, VecEnv):
        env.seed(0)
        env.reset()
    else:
        env.reset(seed=0)


def legal_actions(env):
    """Return uniform sets that are legal under the masks that follow `restart`."""
    restart(env)
    return [env.step(np.zeros(env.action_space.shape))[4]["played"] for _ in range(STEPS)]


def step_times(*contenders):
    """Return the least time of an env-step, autoresets included, for each (env, actions), timed in turns."""
    best = [np.inf] * len(contenders)
    for _ in range(REPEATS):
        for place, (env, batches) in enumerate(contenders):
            restart(env)
            started = time.process_time()
            for batch in batches:
                env.step(batch)
            best[place] = min(best[place], (time.process_time() - started) / len(batches) / env.num_envs)
    return best


def gymnasium_vector(copies=1024):
    print(f"Gymnasium vector env, {copies:,} copies, legal actions. Target: at most 1 native CartPole env-step")
    cartpole = gym.make_vec("CartPole-v1", copies, "vector_entry_point")
    pushes = np.random.default_rng(0).integers(2, size=(STEPS, copies))
    for env_id in ENV_IDS:
        env = gym.make_vec(env_id, copies)
        ours, theirs = step_times((env, legal_actions(env)), (cartpole, pushes))
        print(f"  {env_id:<28} {ours * 1e9:5.0f} ns  CartPole {theirs * 1e9:4.0f} ns  ratio {ours / theirs:.2f}")


def sb3_vec_env(copies=16):
    print(f"SB3 VecEnv, {copies} copies, random actions. Target: at least 5 times as fast as DummyVecEnv")
    actions = np.random.default_rng(0).integers(2, size=(STEPS, copies, 9)).astype(np.float32)
    for env_id in ENV_IDS:
        dummy = DummyVecEnv([lambda name=env_id: gym.make(name)] * copies)
        ours, theirs = step_times((KMaxVecEnv(env_id, copies), actions), (dummy, actions))
        print(f"  {env_id:<28} {ours * 1e6:5.2f} us  DummyVecEnv {theirs * 1e6:5.1f} us  {theirs / ours:.1f} times")


if __name__ == "__main__":
    gymnasium_vector()
    sb3_vec_env()
