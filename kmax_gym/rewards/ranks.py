"""Weighted sums of the highest outcome, the second highest and so on, on independent arms.

Such a reward is an integral over x of a function of how many arms pass x, so it needs no joint outcomes.
"""

import numpy as np

from kmax_gym.arms.independent import IndependentArms
from kmax_gym.compiled.arrays import Flags, Floats, Indices
from kmax_gym.compiled.sorting import Sorter
from kmax_gym.compiled.struct import kernel, virtual
from kmax_gym.oracles.objective import Objective
from kmax_gym.rewards.objectives import Formula


class Sweep(Objective):
    """Lowers x past the held arms' `atoms`, of which step j passes the one at `level[j]`.

    Just below that level the integrand is `height[j]`, and a further arm that passes x adds `gain[j]` to it.
    `area[j]` is the integral of the gain from 0 to that level. `place` says which held arm an atom belongs to.
    """

    arms: IndependentArms
    sorter: Sorter
    atoms: Indices
    place: Indices
    is_highest: Flags
    wanted: Flags
    expected: float
    steps: int
    level: Floats
    height: Floats
    gain: Floats
    area: Floats

    def __init__(self, arms: IndependentArms) -> None:
        super().__init__(arms.n, 2 * arms.cost)
        atoms = len(arms.value)
        self.arms, self.sorter, (self.is_highest, self.wanted) = arms, Sorter(atoms), np.zeros((2, atoms), np.bool_)
        self.atoms, self.place = np.zeros((2, atoms + 1), np.uint32)
        self.level, self.height, self.gain, self.area = np.zeros((4, atoms + 2))
        self.level[0] = 2

    @virtual
    def sweep(self, count: int, size: int) -> None:
        """Fill `height` and `gain` for the steps 1 to `count`, which belong to `size` arms."""

    @kernel
    def _below(self, step: int) -> tuple[float, float]:
        """Return the chance that the step's arm does not pass x, before the step and after it."""
        atom = self.atoms[step - 1]
        return 1.0 if self.is_highest[atom] else self.arms.below[atom - 1], self.arms.below[atom]

    @kernel
    def measure(self, chosen: Indices, size: int) -> float:
        self.hold(chosen, size)
        return self.expected

    @kernel
    def hold(self, chosen: Indices, size: int) -> None:
        arms, level, count = self.arms, self.level, self._list_atoms(chosen, size)
        self.sweep(count, size)
        level[count + 1] = self.area[count + 1] = expected = 0.0
        for step in range(count, -1, -1):
            level[step] = arms.value[self.atoms[step - 1]] if step else level[0]
            self.area[step] = self.area[step + 1] + self.gain[step] * (level[step] - level[step + 1])
            expected += self.height[step] * (level[step] - level[step + 1])
        self.expected, self.steps = expected, count

    @kernel
    def _list_atoms(self, chosen: Indices, size: int) -> int:
        """List the atoms above 0 by falling value. Those of the last set keep their order, which speeds the sort."""
        arms, atoms, wanted, count = self.arms, self.atoms, self.wanted, 0
        for place, arm in enumerate(chosen[:size]):
            for atom in range(arms.start[arm], arms.stop[arm]):
                wanted[atom], self.place[atom] = arms.value[atom] > 0.0, place
                self.is_highest[atom] = atom == arms.start[arm]
        for old in atoms[: self.steps]:
            atoms[count], count, wanted[old] = old, count + wanted[old], False
        for arm in chosen[:size]:
            for atom in range(arms.start[arm], arms.stop[arm]):
                atoms[count], count, wanted[atom] = atom, count + wanted[atom], False
        self.sorter.sort(atoms, count, arms.value)
        return count

    @kernel
    def with_arm(self, arm: int) -> float:
        arms, level, total, above, step = self.arms, self.level, self.expected, 1.0, np.uint32(0)
        for atom in range(arms.start[arm], arms.stop[arm]):
            x = arms.value[atom]
            if x <= 0.0:
                break
            while level[step + 1] > x:
                step = np.uint32(step + (16 if step + 16 < self.steps and level[step + 16] > x else 1))
            total += (above - arms.below[atom]) * (self.area[step + 1] + self.gain[step] * (x - level[step + 1]))
            above = arms.below[atom]
        return total


class RankSum(Sweep):
    """For any `weights`, the highest outcome's first. `exactly[j]` is the chance that j arms pass x."""

    weights: Floats
    exactly: Floats
    miss: Floats

    def __init__(self, arms: IndependentArms, weights: Floats) -> None:
        super().__init__(arms)
        self.weights = weights[: max(len(np.trim_zeros(weights, "b")), 1)].copy()
        self.exactly, self.miss, self.gain[0] = np.zeros(len(self.weights)), np.ones(arms.n), weights[0]

    @kernel
    def sweep(self, count: int, size: int) -> None:
        for place in range(size):
            self.miss[place] = 1.0
        self._recount(0)
        for step in range(1, count + 1):
            before, after = self._below(step)
            self.miss[self.place[self.atoms[step - 1]]] = after
            if before == 1.0:
                self._include(after)
            elif len(self.exactly) == 1:
                self.exactly[0] *= after / before if before > 0.0 else 0.0
            else:
                self._recount(size)
            height, gain, more = 0.0, 0.0, 1.0
            for rank in range(len(self.weights)):
                more -= self.exactly[rank]
                height, gain = height + self.weights[rank] * more, gain + self.weights[rank] * self.exactly[rank]
            self.height[step], self.gain[step] = height, gain

    @kernel
    def _recount(self, size: int) -> None:
        for rank in range(len(self.exactly)):
            self.exactly[rank] = rank == 0
        for place in range(size):
            if self.miss[place] < 1.0:
                self._include(self.miss[place])

    @kernel
    def _include(self, miss: float) -> None:
        fewer = 0.0
        for rank in range(len(self.exactly)):
            self.exactly[rank], fewer = self.exactly[rank] * miss + fewer * (1.0 - miss), self.exactly[rank]


def rank_weights(formula: Formula, k: int) -> Floats:
    """Return the weights that agree with the formula on k outcomes of 0 and 1, but for a constant."""
    return np.diff([formula.apply((np.arange(k) < ones).astype(float), k) for ones in range(k + 1)])


def is_rank_sum(formula: Formula, k: int, any_size: bool, values: Floats, rounds: int) -> bool:
    """Whether the formula equals that weighted sum on random rounds of these values, of zeros and of other numbers."""
    rng, weights = np.random.default_rng(0), rank_weights(formula, k)
    table = np.where(rng.random((rounds, 1)) < 0.5, rng.choice(values, (rounds, k)), rng.random((rounds, k)))
    table *= rng.random((rounds, k)) < 1.5 * rng.random((rounds, 1))
    sizes = rng.integers(1 if any_size else k, k + 1, rounds)
    table = -np.sort(-table * (np.arange(k) < sizes[:, None]))
    close = 1e-12 * k * np.abs(weights).max()
    rows = zip(table, sizes.tolist(), (table @ weights).tolist(), strict=True)
    return all(abs(formula.apply(row, size) - paid) <= close for row, size, paid in rows)
