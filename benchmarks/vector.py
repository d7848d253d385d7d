"""The vector envs against their yardsticks, in CPU time, side by side: python benchmarks/vector.py"""

import time

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from kmax_agents.sb3 import KMaxVecEnv
from kmax_gym import ENV_IDS, wrappers
from kmax_gym.wrappers.naming import wrap, wrapper_specs

REPEATS, STEPS = 7, 303


def restart(env):
    if isinstance(env, VecEnv):
        env.seed(0)
        env.reset()
    else:
        env.reset(seed=0)


def legal_actions(env):
    """Return uniform sets or lists that are legal under the masks that follow `restart`."""
    restart(env)
    key = "list" if env.problem.ordered else "played"
    return [env.step(np.zeros(env.action_space.shape))[4][key].clip(0) for _ in range(STEPS)]


def sampled_actions(space, copies):
    space.seed(0)
    pool = np.array([space.sample() for _ in range(4096)])
    return pool[np.random.default_rng(0).integers(len(pool), size=(STEPS, copies))]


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
    print(f"Gymnasium vector env, {copies:,} copies, legal actions. Targets: plain ids 0.5 of CartPole, Meta ids 1")
    cartpole = gym.make_vec("CartPole-v1", copies, "vector_entry_point")
    pushes = np.random.default_rng(0).integers(2, size=(STEPS, copies))
    for env_id in ENV_IDS:
        env = gym.make_vec(env_id, copies)
        ours, theirs = step_times((env, legal_actions(env)), (cartpole, pushes))
        print(f"  {env_id:<28} {ours * 1e9:5.0f} ns  CartPole {theirs * 1e9:4.0f} ns  ratio {ours / theirs:.2f}")


def wrapped_vector(copies):
    print(f"Wrapped vector env, {copies:,} copies, against legal actions on the bare one. Target: at most 2 times")
    stacks = [[name] for name in wrappers.__all__ if name != "ActionMaskObservation"]
    for env_id in ("KMax-ValueIndex-v0", "KMax-Volatile-ValueIndex-v0"):
        bare = gym.make_vec(env_id, copies)
        legal = legal_actions(bare)
        for stack in [*stacks, ["DiscreteAction", "ActionMaskObservation"]]:
            env = wrap(gym.make_vec(env_id, copies), wrapper_specs(stack))
            encodes = stack[0] in ("DiscreteAction", "TopKAction")
            actions = sampled_actions(env.single_action_space, copies) if encodes else legal
            ours, theirs = step_times((env, actions), (bare, legal))
            print(f"  {env_id:<28} {' + '.join(stack):<40} {ours * 1e9:5.0f} ns  ratio {ours / theirs:.2f}")


def sb3_vec_env(copies=16):
    print(f"SB3 VecEnv, {copies} copies, random actions. Target: at least 5 times as fast as DummyVecEnv")
    for env_id in ENV_IDS:
        dummy = DummyVecEnv([lambda name=env_id: gym.make(name)] * copies)
        actions = sampled_actions(dummy.action_space, copies).astype(np.float32)
        ours, theirs = step_times((KMaxVecEnv(env_id, copies), actions), (dummy, actions))
        print(f"  {env_id:<28} {ours * 1e6:5.2f} us  DummyVecEnv {theirs * 1e6:5.1f} us  {theirs / ours:.1f} times")


if __name__ == "__main__":
    gymnasium_vector()
    wrapped_vector(16)
    wrapped_vector(1024)
    sb3_vec_env()
