"""Which arm paid? Under full-bandit feedback, a value that only one arm has gives it away."""

import numpy as np

from kmax_gym.compiled.arrays import Floats, Indices, Ints
from kmax_gym.compiled.random import derive
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.engine.feedback import Feedback

_VALUES_PER_ARM = 4
_REPEATS = 8


class Owners(Struct):
    """A fixed-size table of the values seen, each with its `count` and the `suspects` played every time.

    Suspects are a 64-bit filter, exact for up to 64 arms. A value with none left is tied between arms.
    `paid` counts the rounds with a reward, `tied` those whose value was tied, and `novel` those with a new one.
    """

    fields = ("value", "count", "suspects", "paid", "tied", "novel")

    value: Floats
    count: Floats
    suspects: Ints
    paid: int
    tied: int
    novel: int
    bit: Ints

    def __init__(self, n: int) -> None:
        size = 1 << max(8, (4 * _VALUES_PER_ARM * n).bit_length())
        self.value, self.count = np.zeros((2, size))
        self.suspects, self.bit = np.zeros(size, np.int64), np.zeros(n, np.int64)

    @kernel
    def clear(self, priority: Indices) -> None:
        self.paid = self.tied = self.novel = 0
        for place in range(len(self.value)):
            self.value[place] = 0.0
        for place in range(len(priority)):
            self.bit[priority[place]] = 1 << (place & 63)

    @kernel
    def _home(self, x: float) -> int:
        """Return the place of `x`, or else one for it. A crowded stretch forgets a value."""
        place = derive(int(x * 2.0**62), 1)
        for _ in range(8):
            place = (place + 1) & (len(self.value) - 1)
            if self.value[place] == x or self.value[place] == 0.0:
                break
        return place

    @kernel
    def note(self, feedback: Feedback) -> int:
        """Take in a round with a reward, and return its value's place."""
        place, played = self._home(feedback.value), 0
        for slot in range(feedback.size):
            played |= self.bit[feedback.arms[slot]]
        if self.value[place] != feedback.value:
            self.value[place], self.count[place], self.suspects[place] = feedback.value, 0.0, played
            self.novel += 1
        suspects, self.suspects[place] = self.suspects[place], self.suspects[place] & played
        self.count[place] += 1.0
        self.paid += 1
        if not self.suspects[place]:
            self.tied += int(self.count[place]) if suspects else 1
        return place

    @kernel
    def cleared(self, arm: int, x: float) -> bool:
        """Whether `x` belongs to some other arm."""
        place = self._home(x)
        return (self.value[place] == x) & (self.suspects[place] != 0) & (self.suspects[place] & self.bit[arm] == 0)

    @kernel
    def identifies(self) -> bool:
        """Whether values mostly name their arms, rather than being tied or hardly ever repeated.

        Not before values have repeated: an arm that is trusted too early is always played, and so is never cleared.
        """
        unexplained = self.tied + max(self.novel - _VALUES_PER_ARM * len(self.bit), 0)
        return self.paid - self.novel >= _REPEATS and 3 * unexplained <= self.paid
