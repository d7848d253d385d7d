"""Which arm paid? Under full-bandit feedback, a value that only one arm has gives it away."""

import numpy as np

from kmax_agents.core.live.carrying import destinations, own_fields
from kmax_gym.compiled.arrays import FloatRows, Floats, IndexRows, Indices
from kmax_gym.compiled.random import derive
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.engine.feedback import Feedback

_VALUES_PER_ARM = 4
_MOST_VALUES_PER_ARM = 12  # with more, and over two suspects for each, too few values are ever traced to one arm
_REPEATS = 7
_MOST_SUSPECTS = 2**20


class Owners(Struct):
    """A fixed-size table of the values seen, each with its `count` and the `suspects` that were played every time.

    A value has `left` suspects, and each has been given `credit` for some of its wins. A value with none left is tied
    between arms. `paid` counts the rounds with a reward, `tied` those whose value was tied, and `novel` those with a
    new one.
    """

    fields = ("value", "count", "left", "suspects", "credit", "paid", "tied", "novel")

    n: int
    value: Floats
    count: Floats
    left: Indices
    suspects: IndexRows
    credit: FloatRows
    paid: int
    tied: int
    novel: int

    def __init__(self, n: int, k: int) -> None:
        size = 1 << max(8, min(4 * _VALUES_PER_ARM * n, _MOST_SUSPECTS // k).bit_length())
        self.n, self.left, (self.value, self.count) = n, np.zeros(size, np.uint32), np.zeros((2, size))
        self.suspects, self.credit = np.zeros((size, k), np.uint32), np.zeros((size, k))

    @kernel
    def clear(self) -> None:
        self.paid = self.tied = self.novel = 0
        for row in range(len(self.value)):
            self.value[row] = 0.0

    @kernel
    def row_of(self, x: float) -> int:
        """Return the row of `x`, or else one for it. A crowded stretch of the table forgets a value."""
        row = derive(int(x * 2.0**62), 1)
        for _ in range(8):
            row = (row + 1) & (len(self.value) - 1)
            if self.value[row] == x or self.value[row] == 0.0:
                break
        return row

    @kernel
    def note(self, feedback: Feedback) -> int:
        """Count a round with a reward, and return its value's row."""
        x, row = feedback.value, self.row_of(feedback.value)
        if self.value[row] != x:
            self.value[row], self.count[row], self.left[row] = x, 0.0, feedback.size
            for place in range(feedback.size):
                self.suspects[row, place], self.credit[row, place] = feedback.arms[place], 0.0
            self.novel += 1
        self.count[row] += 1.0
        self.paid += 1
        self.tied += not self.left[row]
        return row

    @kernel
    def _acquit(self, row: int, place: int) -> None:
        """Strike off a suspect."""
        last = self.left[row] = self.left[row] - 1
        self.suspects[row, place], self.credit[row, place] = self.suspects[row, last], self.credit[row, last]
        self.tied += 0 if last else int(self.count[row])

    @kernel
    def identifies(self) -> bool:
        """Whether values mostly name their arms, rather than being tied or hardly ever repeated.

        Not before values have repeated: an arm that is trusted too early is always played, and so is never cleared.
        """
        unexplained = self.tied + max(self.novel - _VALUES_PER_ARM * self.n, 0)
        is_crowded = self.suspects.shape[1] > 2 and self.novel > _MOST_VALUES_PER_ARM * self.n
        return not is_crowded and self.paid - self.novel >= _REPEATS and 3 * unexplained <= self.paid

    def carried(self, old: "Owners", source: np.ndarray) -> dict[str, object]:
        """Keep the values that no removed arm is suspected of."""
        suspects = destinations(source, old.n)[old.suspects]
        lost = (old.value > 0) & ((suspects < 0) & (np.arange(suspects.shape[1]) < old.left[:, None])).any(axis=1)
        for before in np.flatnonzero((old.value > 0) & ~lost):
            row = self.row_of(old.value[before])
            self.value[row], self.count[row], self.left[row] = old.value[before], old.count[before], old.left[before]
            self.suspects[row], self.credit[row] = suspects[before].clip(0), old.credit[before]
        self.paid, self.novel = max(old.paid - round(old.count[lost].sum()), 0), old.novel - int(lost.sum())
        self.tied = old.tied
        return own_fields(self)

    def check(self) -> None:
        """Refuse a table from a file that kernels could not safely read."""
        if (self.left > self.suspects.shape[1]).any() or (self.suspects >= self.n).any():
            raise ValueError("the values' suspects do not fit together")
