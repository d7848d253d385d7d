"""The checked way from Python into a policy's kernels."""

import numpy as np

from kmax_agents.core.policy import Policy
from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.engine.feedback import FeedbackReader
from kmax_gym.problem import Problem

NEEDS_ROOM = -2


class Port(Struct):
    """Python fills `given` or `feedback`, and one call with no arguments does the rest."""

    policy: Policy
    feedback: FeedbackReader
    given: Floats
    available: Mask
    chosen: Indices
    action: Mask

    def __init__(self, policy: Policy, problem: Problem) -> None:
        self.policy, self.feedback = policy, FeedbackReader(problem)
        self.given, self.chosen = np.zeros(problem.n), np.zeros(problem.n + 1, np.uint32)
        self.available, self.action = np.zeros((2, problem.n), np.int8)

    @kernel
    def act(self) -> bool:
        """Fill `action` for the mask in `given`, or return False if that is not all 0 and 1."""
        valid = True
        for arm in range(len(self.given)):
            self.available[arm], self.action[arm] = self.given[arm] == 1.0, 0
            valid &= (self.given[arm] == 0.0) | (self.given[arm] == 1.0)
        if valid:
            for place in range(min(self.policy.choose(self.available, self.chosen), len(self.action))):
                if self.chosen[place] >= len(self.action):
                    raise ValueError("the policy chose an arm that does not exist")
                self.action[self.chosen[place]] = 1
        return valid

    @kernel
    def update(self) -> int:
        """Learn from `feedback`. Return -1, `NEEDS_ROOM`, or the arm that contradicts it, with nothing learnt."""
        arm = self.policy.contradicted(self.feedback)
        if arm >= 0:
            return arm
        self.policy.t += 1
        self.policy.learn(self.feedback)
        return NEEDS_ROOM if self.policy.needs_room else -1
