"""The compiled interaction loop, one for all agents."""

import time
from collections.abc import Callable

import numpy as np

from kmax_agents.core.policy import Policy
from kmax_gym.compiled.sorting import sort_arms
from kmax_gym.compiled.struct import Struct, kernel, slow_kernel
from kmax_gym.engine.game import Game

# The loop returns to Python between chunks, which is where progress shows and Ctrl-C lands.
_CHUNK_SECONDS = 0.02
LONGEST_CHUNK = 4096


def timed_chunk(advance: Callable[[int], int], rounds: int, longest: int = LONGEST_CHUNK) -> tuple[int, int]:
    """Advance by up to `rounds`. Return how many were played, and how many to ask for next."""
    started = time.perf_counter()
    done = advance(rounds)
    pace = done * _CHUNK_SECONDS / max(time.perf_counter() - started, 1e-9)
    return done, max(1, min(int(pace), 16 * rounds, longest))


class Loop(Struct):
    """Plays a policy in a game of one copy. The policy sees the mask and the game's `Feedback` alone."""

    game: Game
    policy: Policy

    def __init__(self, game: Game, policy: Policy) -> None:
        self.game, self.policy, self.chunk = game, policy, 8

    def play(self, rounds: int, progress: Callable[[int], None] | None) -> None:
        """Play `rounds` rounds of the running episode, telling `progress` of each batch."""
        advance, chunk = self.advance, self.chunk
        while rounds:
            done, chunk = timed_chunk(advance, min(chunk, rounds))
            rounds -= done
            if self.policy.needs_room:
                self.policy.make_room()
            if progress:
                progress(done)
        self.chunk = chunk
        self.game.publish(0)

    @slow_kernel
    def advance(self, rounds: int) -> int:
        """Play up to `rounds` rounds, and return how many."""
        game, policy, feedback = self.game, self.policy, self.game.feedback
        for done in range(rounds):
            self._admit(policy.choose(game.available[0], feedback.arms))
            game._play(0)
            policy.t += 1
            policy.learn(feedback)
            if policy.needs_room:
                return done + 1
        return rounds

    @kernel
    def _admit(self, size: int) -> None:
        """Select the chosen arms. Any but k distinct available ones go through the env's own repair."""
        game, arms = self.game, self.game.feedback.arms
        legal = size == game.k
        for place in range(min(size, game.n)):
            if arms[place] >= game.n:
                raise ValueError("the policy chose an arm that does not exist")
            legal &= (game.available[0, arms[place]] != 0) & (game.blank[arms[place]] == 0)
            game.blank[arms[place]] = 1
        if not legal:
            for arm in range(game.n):
                game.action[0, arm] = game.blank[arm]
        for place in range(min(size, game.n)):
            game.blank[arms[place]] = 0
        if legal:
            sort_arms(arms, size, game.blank)
            game.feedback.size, game.repaired[0] = size, np.bool_(False)
            return
        game.select(0)
        if game.strict and game.repaired[0]:
            raise ValueError("illegal action under strict=True")
