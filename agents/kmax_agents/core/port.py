"""A policy's own buffers, into which the mask and the feedback are copied."""

import numpy as np

from kmax_agents.core.policy import Policy
from kmax_gym.compiled.arrays import Floats, Indices, Mask
from kmax_gym.compiled.packing import unpack
from kmax_gym.compiled.struct import Struct, kernel, virtual
from kmax_gym.engine.feedback import Feedback
from kmax_gym.problem import Problem

LEARNT, NEEDS_ROOM, NO_ROOM_YET = -1, -2, -3


class Witness(Struct):
    """Hears of each round that a careful port learns from."""

    @virtual
    def note(self, feedback: Feedback) -> None:
        """Take in a round."""


class Port(Struct):
    """Nothing that a policy does to these arrays can reach an env."""

    policy: Policy
    available: Mask
    chosen: Indices
    feedback: Feedback
    witness: Witness

    def __init__(self, policy: Policy, problem: Problem, feedback: Feedback, witness: Witness | None = None) -> None:
        self.policy, self.feedback, self.witness = policy, feedback, witness or Witness()
        self.available, self.chosen = np.ones(problem.n, np.int8), np.zeros(problem.n + 1, np.uint32)

    @kernel
    def _checked(self, size: int) -> int:
        """Return how many arms `chosen` holds, given the `size` that the policy returned."""
        n = len(self.available)
        size = max(min(size, n), 0)
        for place in range(size):
            if self.chosen[place] >= n:
                raise ValueError("the policy chose an arm that does not exist")
        return size

    @kernel
    def _learn(self, careful: bool) -> int:
        """Learn from `feedback`. If `careful`, return any arm that contradicts it, with nothing learnt."""
        arm = self.policy.contradicted(self.feedback) if careful else -1
        if arm >= 0:
            return arm
        if careful:
            self.witness.note(self.feedback)
        self.policy.t += 1
        self.policy.learn(self.feedback)
        return NEEDS_ROOM if self.policy.needs_room else LEARNT


class CheckedPort(Port):
    """The way in from Python, which fills `given` or has `reader` fill `feedback`. One call does the rest."""

    given: Floats
    action: Mask

    def __init__(self, policy: Policy, problem: Problem, witness: Witness) -> None:
        self.reader = problem.new_reader()
        super().__init__(policy, problem, self.reader.feedback, witness)
        self.given, self.action = np.zeros(problem.n), np.zeros(problem.n, np.int8)
        self.all_available = b"\1" * problem.n

    @kernel
    def act(self, packed: bytes) -> int:
        """Fill `chosen` and `action`, and return the number of arms, or -1 if `given` is not all 0 and 1."""
        valid = True
        unpack(packed, self.given)
        for arm in range(len(self.given)):
            self.available[arm], self.action[arm] = self.given[arm] == 1.0, 0
            valid &= (self.given[arm] == 0.0) | (self.given[arm] == 1.0)
        if not valid:
            return -1
        size = self._checked(self.policy.choose(self.available, self.chosen))
        for place in range(size):
            self.action[self.chosen[place]] = 1
        return size

    @kernel
    def update(self) -> int:
        """Like `_learn`, but return `NO_ROOM_YET`, with nothing learnt, if Ctrl-C kept the policy from growing."""
        return NO_ROOM_YET if self.policy.needs_room else self._learn(True)
