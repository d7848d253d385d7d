"""The grids that chose the learners' settings: python benchmarks/tune_learners.py [AGENT ...]

They use random instances and seeds from 1,000 on. Reported results use the presets and seeds from 0 on.
"""

import itertools
import sys

import gymnasium as gym
import numpy as np

import kmax_agents

INSTANCES = {"binary": {"family": "binary"}, "low p": {"family": "binary", "p": [0.15, 0.6]}}
SEEDS = range(1000, 1006)
GRIDS = {
    "dqn": {"learning_rate": [0.001, 0.003, 0.01], "exploration_fraction": [0.05, 0.1]},
    "ppo": {"actions": ["top-k", "multi-binary"], "learning_rate": [0.005, 0.01, 0.025, 0.05]},
    "a2c": {"actions": ["top-k", "multi-binary"], "learning_rate": [0.0025, 0.005, 0.01, 0.02]},
    "maskable-ppo": {"learning_rate": [0.007, 0.015, 0.025, 0.05]},
}


def main():
    for name in sys.argv[1:] or GRIDS:
        for values in itertools.product(*GRIDS[name].values()):
            settings = dict(zip(GRIDS[name], values, strict=True))
            means = {}
            for label, instance in INSTANCES.items():
                env = gym.make("KMax-ValueIndex-v0", instance=instance)
                means[label] = round(np.mean([kmax_agents.run(name, env, seed, **settings).regret for seed in SEEDS]))
            print(name, settings, means, flush=True)


if __name__ == "__main__":
    main()
