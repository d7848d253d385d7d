"""Kinds of instance on which a posterior sampler with a wrong model, or a cap, has linear regret."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from kmax_agents.core.runner import Runner
from kmax_gym import Instance

COPIES = Instance.replay([[1, 1, 0]] * 7 + [[0, 0, 1]] * 3)
SAFE = Instance.categorical([[0.5]] * 3 + [[0.45, 1]], [[1]] * 3 + [[0.8, 0.2]])
SPECIALISTS = Instance.replay(
    [[0.85] * 8 + list(row) for row in np.eye(4)]
)  # the last four are best, but only together
FAR_PRIZE = Instance.categorical([[0.02]] * 4 + [[0.01, 1]], [[1]] * 4 + [[0.98, 0.02]])
# The instance, k, the feedback, the rounds, and the most mean regret.
CASES = {
    "two near 1": (Instance.binary([0.99, 0.95], [1, 1]), 1, "ValueIndex", 10**5, 20),
    "many near 1": (Instance.binary([0.99] + [0.9] * 49, [1] * 50), 1, "ValueIndex", 30_000, 300),
    "hidden near 1": (Instance.binary([0.999] * 2 + [0.92] * 8, [1] * 10), 2, "ValueIndex", 30_000, 7),
    "narrow": (Instance.continuous([stats.uniform(0.9 + 0.01 * i, 0.02) for i in range(8)]), 1, "ValueIndex", 10**4, 8),
    "rare prize": (Instance.categorical([[0.5], [0.4, 1]], [[1], [0.75, 0.25]]), 1, "ValueIndex", 10**5, 10),
    "copies": (COPIES, 2, "ValueIndex", 50_000, 40),
    "copies, all seen": (COPIES, 2, "SemiBandit", 20_000, 40),
    "copies, blind": (COPIES, 2, "FullBandit", 20_000, 40),
    "specialists": (SPECIALISTS, 4, "ValueIndex", 30_000, 200),
    "specialists, all seen": (SPECIALISTS, 4, "SemiBandit", 30_000, 200),
    "far prize": (FAR_PRIZE, 1, "ValueIndex", 300_000, 700),
    "far prize, blind": (FAR_PRIZE, 1, "FullBandit", 300_000, 700),
    "safe arms, blind": (SAFE, 1, "FullBandit", 10**5, 100),
    "all but one, blind": (Instance.binary([0.2] * 8 + [0.1], [1] * 9), 8, "FullBandit", 10**5, 700),
}


@pytest.mark.parametrize("case", CASES)
def test_regret_stays_small(case):
    instance, k, feedback, rounds, most = CASES[case]
    runner = Runner("thompson", gym.make(f"KMax-{feedback}-v0", instance=instance, k=k, horizon=rounds))
    regret = np.mean([runner.play(seed, shuffle=True).regret for seed in range(20)])
    assert regret <= most
