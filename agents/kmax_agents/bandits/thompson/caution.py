"""The cautious priors are guesses about arms in general, so they yield where these arms have shown otherwise."""

from kmax_agents.bandits.thompson.optimism import Optimism
from kmax_gym.compiled.struct import Struct, kernel

_FIRST_PLAYS = 4
_HIDDEN_CREDIT = 0.4  # while an arm is cautious, a play in which another arm hid it is this much of a trial
_MOST_HIDDEN = 4.0  # where all values are equal, no more hidden plays than this count
_PRIZE_FADING = 5.0


class BinaryCaution(Struct):
    """Guesses that binary arms often fail, and that one which stays hidden has a low value.

    The first guess is scaled by `weight`, which is small where arms seldom lost in their first plays. The second
    needs values that differ, so it goes by the `lowest` that has won.
    """

    fields = ("wins", "losses", "weight", "lowest")

    wins: float
    losses: float
    weight: float
    lowest: float

    @kernel
    def _clear(self) -> None:
        self.wins, self.losses, self.weight, self.lowest = 0.0, 1.0, 1.0, 0.0

    @kernel
    def _note(self, plays: float, x: float, won: float, top: float) -> None:
        """Take in a play of an arm that had `plays`, with `top` as the highest value before it."""
        if plays < _FIRST_PLAYS:
            self.wins, self.losses = self.wins + won, self.losses + (1.0 - won) * (x < top or x == 0.0)
            self.weight = min(3.0 * self.losses / (self.losses + self.wins), 1.0) ** 2
        if won and (x < self.lowest or not self.lowest):
            self.lowest = x

    @kernel
    def _trials(self, hidden: float, top: float) -> float:
        """Return the failures that this many `hidden` plays stand for."""
        return _HIDDEN_CREDIT * hidden / (1.0 + hidden * (self.lowest / max(top, 1e-300)) ** 6 / _MOST_HIDDEN)


class PrizeCaution(Struct):
    """Guesses that an arm which has shown its usual values hides no prize, unless the rewards come from rare ones."""

    fields = ("total", "rounds")

    total: float
    rounds: float

    @kernel
    def _clear(self) -> None:
        self.total = self.rounds = 0.0

    @kernel
    def _note(self, reward: float) -> None:
        self.total, self.rounds = self.total + reward, self.rounds + 1.0

    @kernel
    def _weight(self, seen: Optimism) -> float:
        """Return a weight that is near 1 until the mean reward lies in the lowest third of the values `seen`."""
        depth = (seen.top * self.rounds - self.total) / ((self.rounds + 4.0) * max(seen.top - seen.bottom, 1e-300))
        return 1.0 / (1.0 + _PRIZE_FADING * min(depth, 1.0) ** 6)
