"""Sorting and selection without allocation."""

import numpy as np

from kmax_gym.compiled.arrays import Floats, Indices, Mask, unsigned
from kmax_gym.compiled.jit import inline
from kmax_gym.compiled.struct import Struct, kernel

_TINY, _SHORT = 6, 16


@inline
def keep_largest(heap: Floats, size: int, x: float) -> None:
    """Replace the least member of a min-heap, `heap[0]`, with the larger `x`."""
    _sink(heap, size, 0, x)


@inline
def make_heap(heap: Floats, size: int) -> None:
    """Arrange the first `size` numbers as a min-heap."""
    for place in range(size // 2 - 1, -1, -1):
        _sink(heap, size, place, heap[place])


@inline
def _sink(heap: Floats, size: int, place: int, x: float) -> None:
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            child += heap[unsigned(child + 1)] < heap[unsigned(child)]
        if heap[unsigned(child)] >= x:
            break
        heap[unsigned(place)] = heap[unsigned(child)]
        place = child
    heap[unsigned(place)] = x


@inline
def sort_arms(arms: Indices, size: int, blank: Mask) -> None:
    """Sort distinct arms in place. `blank` has a zero for each arm, and is left so."""
    if size * size <= 16 * len(blank):
        for end in range(1, size):
            arm, place = arms[end], end
            while place > 0 and arms[place - 1] > arm:
                arms[place] = arms[place - 1]
                place -= 1
            arms[place] = arm
        return
    for place in range(size):
        blank[arms[place]] = 1
    place = 0
    for index in range(len(blank)):
        if blank[index]:
            arms[place], blank[index] = index, 0
            place += 1


class Sorter(Struct):
    """Sorts arms by falling key, then by rising `rank`, in time linear for a nearly sorted list."""

    rank: Indices
    spare: Indices

    def __init__(self, n: int) -> None:
        self.rank = np.arange(n, dtype=np.uint32)
        self.spare = np.zeros(n, np.uint32)

    @kernel
    def prefer(self, priority: Indices) -> None:
        """Of arms with equal keys, put first the one that comes first in `priority`."""
        for place in range(len(priority)):
            self.rank[priority[place]] = place

    @kernel
    def sort(self, arms: Indices, size: int, key: Floats) -> None:
        if size > _TINY or not self._sort_by_counting(arms, size, key):
            self.sort_by_merging(arms, size, key)

    @kernel
    def sort_by_merging(self, arms: Indices, size: int, key: Floats) -> None:
        for end in range(size):
            arm, place = arms[end], end
            while place % _SHORT and _precedes(arm, arms[place - 1], key, self.rank):
                arms[place] = arms[place - 1]
                place -= 1
            arms[place] = arm
        width = _SHORT
        while width < size:
            for middle in range(width, size, 2 * width):
                if _precedes(arms[middle], arms[middle - 1], key, self.rank):
                    self._merge(arms, middle - width, middle, min(middle + width, size), key)
            width *= 2

    @kernel
    def _sort_by_counting(self, arms: Indices, size: int, key: Floats) -> bool:
        """More comparisons than insertion makes, but no branch to guess wrong. It gives up if two keys are equal."""
        pairs = 0
        for place in range(size):
            own, before = key[arms[place]], 0
            for other in range(size):
                before += key[arms[other]] > own
            self.spare[unsigned(before)] = arms[place]
            pairs += before
        if 2 * pairs != size * (size - 1):
            return False
        for place in range(size):
            arms[place] = self.spare[place]
        return True

    @kernel
    def move(self, arms: Indices, arm: int, key: Floats, new_key: float) -> None:
        """Give one arm of a sorted list a new key, and move it to its place."""
        old, new = self._count_before(arms, arm, key, key[arm]), self._count_before(arms, arm, key, new_key)
        new -= new > old
        stretch = arms[min(old, new) : max(old, new) + 1]
        if new > old:
            for place in range(len(stretch) - 1):
                stretch[place] = stretch[place + 1]
        else:
            for place in range(len(stretch) - 1, 0, -1):
                stretch[place] = stretch[place - 1]
        arms[new], key[arm] = arm, new_key

    @kernel
    def _count_before(self, arms: Indices, arm: int, key: Floats, own_key: float) -> int:
        low, high = 0, len(arms)
        while low < high:
            middle = (low + high) >> 1
            other = arms[middle]
            before = key[other] > own_key or (key[other] == own_key and self.rank[other] < self.rank[arm])
            low, high = (middle + 1, high) if before else (low, middle)
        return low

    @kernel
    def _merge(self, arms: Indices, low: int, middle: int, high: int, key: Floats) -> None:
        spare = self.spare
        for place in range(low, middle):
            spare[place] = arms[place]
        left, right, place = low, middle, low
        while left < middle:
            if right < high and _precedes(arms[right], spare[left], key, self.rank):
                arms[place] = arms[right]
                right += 1
            else:
                arms[place] = spare[left]
                left += 1
            place += 1


@inline
def _precedes(a: int, b: int, key: Floats, rank: Indices) -> bool:
    return (key[a] > key[b]) | (key[a] == key[b]) & (rank[a] < rank[b])
