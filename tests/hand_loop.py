"""The loop that users write, and rewards of their own."""

import gymnasium as gym
import numpy as np

import kmax_gym

IDS = {"value-index": "KMax-ValueIndex-v0", "semi-bandit": "KMax-SemiBandit-v0", "full-bandit": "KMax-FullBandit-v0"}
WEIGHTS = np.array([1.0, 0.2, 0.9, 0.5, 0.1, 0.7])


def make_env(feedback="value-index", **keywords):
    return gym.make(IDS[feedback], **keywords)


def play(agent, env, info, rounds):
    """Play on from `info`, handing the agent the feedback keys alone. Return each action with its info."""
    log = []
    for _ in range(rounds):
        action = agent.act(info["available"])
        info = env.step(action)[4]
        agent.update({key: value for key, value in info.items() if "regret" not in key})
        log.append(info | {"action": action.tolist()})
    return log


def episode(agent, env, seed=0):
    return play(agent, env, env.reset(seed=seed)[1], env.unwrapped.problem.horizon)


def actions(log):
    return [info["action"] for info in log]


def weighted(arms, means):
    """A reward of six arms that is wrong if they come in another order."""
    return float(np.minimum(means, 1)[arms] @ WEIGHTS[arms])


def best_two_weighted(means, available):
    arms = np.flatnonzero(available)
    return arms[np.argsort(-(means * WEIGHTS)[arms], kind="stable")[:2]]


WEIGHTED = kmax_gym.CustomReward(weighted, best_two_weighted, (0, 2))
