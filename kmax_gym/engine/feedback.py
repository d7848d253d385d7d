"""What a round shows, in the form that kernels read."""

from typing import ClassVar

import numpy as np

from kmax_gym.compiled.arrays import Floats, Indices
from kmax_gym.compiled.struct import Struct, kernel, virtual
from kmax_gym.round import Round


class Feedback(Struct):
    """The `size` played `arms`, by rising index or in a cascade as listed, and the reward `value`.

    `winner` is -1 where there is none or it is hidden. `outcomes[place]` is that of `arms[place]`, and the array
    is empty where outcomes are hidden. A feedback model is a subclass: `keys` are the info's keys that it adds.
    """

    keys: ClassVar[tuple[str, ...]] = ()

    arms: Indices
    size: int
    value: float
    winner: int
    outcomes: Floats
    shows_winner: bool
    shows_outcomes: bool

    def __init__(self, n: int) -> None:
        self.shows_winner, self.shows_outcomes = "winner" in self.keys, "outcomes" in self.keys
        self.arms, self.outcomes = np.zeros(n + 1, np.uint32), np.zeros(n * self.shows_outcomes)
        self.winner = -1

    @virtual
    def fill(self, played: Round) -> None:
        """Copy what this model shows of a round."""

    @kernel
    def _fill_reward(self, played: Round) -> None:
        self.size, self.value = played.size, played.value
        for place in range(played.size):
            self.arms[place] = played.arms[place]

    @kernel
    def _revealed(self, place: int) -> float:
        """Return the outcome of `arms[place]` if it is shown; else the reward for the winner, and 0 for the rest."""
        return self.outcomes[place] if self.shows_outcomes else self.value * (self.arms[place] == self.winner)
