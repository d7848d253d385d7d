"""Direct evidence: the rewards of the sets that were played, which need no model."""

import math

import numpy as np

from kmax_agents.bandits.thompson.controls import Controls
from kmax_agents.bandits.thompson.model import fields_of
from kmax_gym.compiled.arrays import Floats, IndexRows, Indices, Ints, Mask
from kmax_gym.compiled.jit import inline
from kmax_gym.compiled.random import derive
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.sets import count_up_to

_MOST_ROWS = 2**13
_MOST_MEMBERS = 2**18
_WINDOW = 16
_NOTABLE = 64
_GUESSED_PLAYS = 4.0
FEWEST_PLAYS = 4.0  # of a leader


class SetTable(Struct):
    """A hash table of sets, each with its `plays`, `mean` reward and sum of `squares` about that mean.

    A full window of the table drops its least played set. `floor` is a cautious estimate of a set's reward, which
    `Residuals` sets, and `notable` lists the rows with the highest floors.
    `bottom` and `top` are the extremes of all rewards.
    """

    fields = (
        "key",
        "members",
        "plays",
        "mean",
        "squares",
        "floor",
        "notable",
        "bottom",
        "top",
        *fields_of("controls", Controls.fields),
    )

    key: Ints
    members: IndexRows
    plays: Floats
    mean: Floats
    squares: Floats
    floor: Floats
    notable: Indices
    bottom: float
    top: float
    controls: Controls

    def __init__(self, n: int, k: int, controlled: bool) -> None:
        wanted = min(2 * count_up_to(_MOST_ROWS, n, [k]), _MOST_ROWS - 1, _MOST_MEMBERS // k)
        rows = max(1 << wanted.bit_length(), _WINDOW)
        self.key, self.members = np.zeros(rows, np.int64), np.zeros((rows, k), np.uint32)
        self.plays, self.mean, self.squares, self.floor = np.zeros((4, rows))
        self.controls = Controls(n, rows, controlled)
        self.notable = np.zeros(min(_NOTABLE, rows), np.uint32)

    @kernel
    def clear(self) -> None:
        self.bottom, self.top = math.inf, -math.inf
        self.controls.clear()
        for row in range(len(self.key)):
            for place in range(self.members.shape[1] if self.key[row] else 0):
                self.members[row, place] = 0  # rivals borrow arms from notable rows, which may be unused
            self.key[row], self.plays[row], self.floor[row] = 0, 0.0, -math.inf
        for place in range(len(self.notable)):
            self.notable[place] = place

    @kernel
    def find(self, arms: Indices) -> int:
        """Return the row of the set in the first k of `arms`, or else -1 minus the row that it would take."""
        key = self._key(arms)
        spare = key & (len(self.key) - 1)
        for step in range(_WINDOW):
            row = (key + step) & (len(self.key) - 1)
            if self.key[row] == key:
                return row
            if self.key[row] == 0:
                return -1 - row
            spare = row if self.plays[row] < self.plays[spare] else spare
        return -1 - spare

    @kernel
    def _key(self, arms: Indices) -> int:
        key = 0
        for place in range(self.members.shape[1]):
            key ^= derive(1, arms[place])
        return key

    @kernel
    def add(self, arms: Indices, reward: float) -> int:
        """Count a play of a set of k arms, and return its row."""
        row = self.find(arms)
        if row < 0:
            row = -1 - row
            self.key[row], self.plays[row], self.mean[row], self.squares[row] = self._key(arms), 0.0, 0.0, 0.0
            for place in range(self.members.shape[1]):
                self.members[row, place] = arms[place]
            if self.floor[row] > -math.inf:
                self.set_floor(row, -math.inf)
        self.bottom, self.top = min(self.bottom, reward), max(self.top, reward)
        plays, step = self.plays[row] + 1.0, reward - self.mean[row]
        mean = self.mean[row] + step / plays
        self.plays[row], self.mean[row] = plays, mean
        self.squares[row] += step * (reward - mean)
        return row

    @kernel
    def set_floor(self, row: int, value: float) -> None:
        """Give the row a floor, if it has the plays, and move it to its place in `notable`, where the floors fall."""
        notable, floor, place = self.notable, self.floor, 0
        if value > -math.inf and self.plays[row] < FEWEST_PLAYS:
            return
        floor[row] = value
        while place < len(notable) - 1 and notable[place] != row:
            place += 1
        if notable[place] != row and floor[row] <= floor[notable[place]]:
            return
        while place and floor[notable[place - 1]] <= floor[row] > -math.inf:
            notable[place] = notable[place - 1]
            place -= 1
        while place < len(notable) - 1 and floor[notable[place + 1]] > floor[row]:
            notable[place] = notable[place + 1]
            place += 1
        notable[place] = row

    @kernel
    def leader(self, available: Mask) -> int:
        """Return the row of the available set with the highest floor, or -1."""
        for row in self.notable:
            if self.floor[row] == -math.inf:
                break
            if all_available(self.members[row], available):
                return row
        return -1

    @kernel
    def estimate(self, row: int, guess: float) -> tuple[float, float]:
        """Return the set's mean reward and that mean's variance, given a `guess` at the variance of one reward."""
        shift, squares, variance = self.controls.correct(row, self.members[row], self.plays[row])
        plays, squares = self.plays[row], max(self.squares[row] + squares, 0.0) + _GUESSED_PLAYS * guess
        return self.mean[row] + shift, variance + squares / (plays * (plays + _GUESSED_PLAYS - 1.0))

    @kernel
    def compare(self, row: int, other: int) -> tuple[float, float]:
        """Return how much less `row` has paid than `other`, and the variance of that gap. A new row's is boundless.

        The variance is padded as in Bernstein's inequality, since a set may hide a rare extreme reward. It is no more
        than the range of the rewards would allow if the two sets were equal.
        """
        if row < 0:
            return 0.0, 1e100
        (mean, variance), (others, their_variance) = self.estimate(row, 0.0), self.estimate(other, 0.0)
        gap, plays = others - mean, self.plays
        low, high = (row, other) if gap > 0.0 else (other, row)
        reach = (self.top - self.mean[low]) / plays[low] + (self.mean[high] - self.bottom) / plays[high]
        one_play = (self.top - self.bottom) / min(plays[low], plays[high])
        padded = variance + their_variance + 0.5 * reach * (abs(gap) + 0.5 * one_play)
        between = min(max(max(mean, others) - abs(gap) / 3.0, self.bottom), self.top)
        most = (self.top - between) * (between - self.bottom) * (1.0 / plays[low] + 1.0 / plays[high])
        return gap, min(padded, most + 0.25 * one_play**2) + 1e-200

    def take_over(self, old: "SetTable", places: np.ndarray) -> None:
        """Take over the sets whose arms all have a new index in `places`. They have no floors until the next fit."""
        before = np.flatnonzero((old.plays > 0) & (places[old.members] >= 0).all(axis=1))
        before = before[np.argsort(old.plays[before], kind="stable")]  # a full window then keeps the most played
        rows = []
        for each in before:
            rows.append(row := self.add(places[old.members[each]].astype(np.uint32), old.mean[each]))
            self.plays[row], self.squares[row] = old.plays[each], old.squares[each]
        self.bottom, self.top = old.bottom, old.top
        self.controls.take_over(old.controls, places, before, rows)

    def check(self, n: int, last: int) -> None:
        """Refuse a table from a file that kernels could not safely read. `last` is a row that is in use, or -1."""
        rows = len(self.key)
        used = (self.key != 0) | (self.floor > -math.inf) | (np.arange(rows) == last)
        distinct = (np.diff(np.sort(self.members[used])) > 0).all()
        if (self.members >= n).any() or not distinct or (self.notable >= rows).any() or not -1 <= last < rows:
            raise ValueError("the table of sets does not fit together")


@inline
def all_available(arms: Indices, available: Mask) -> bool:
    whole = True
    for arm in arms:
        whole &= available[arm] != 0
    return whole
