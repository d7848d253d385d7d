"""Expected rewards of independent arms that are integrals over x of a function of which arms pass x."""

import numpy as np

from kmax_gym.arms.independent import IndependentArms
from kmax_gym.compiled.arrays import Flags, Floats, Indices
from kmax_gym.compiled.sorting import Sorter
from kmax_gym.compiled.struct import kernel, virtual
from kmax_gym.oracles.objective import Objective

_STRIDE = 16  # the steps that a search for a level skips at a time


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
    unlisted: Flags
    expected: float
    steps: int
    level: Floats
    height: Floats
    gain: Floats
    area: Floats

    def __init__(self, arms: IndependentArms) -> None:
        super().__init__(arms.n, 2 * arms.cost)
        atoms = len(arms.value)
        self.arms, self.sorter = arms, Sorter(atoms)
        self.is_highest, self.unlisted = np.zeros((2, atoms), np.bool_)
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
        arms, atoms, unlisted, count = self.arms, self.atoms, self.unlisted, 0
        for place, arm in enumerate(chosen[:size]):
            for atom in range(arms.start[arm], arms.stop[arm]):
                unlisted[atom], self.place[atom] = arms.value[atom] > 0.0, place
                self.is_highest[atom] = atom == arms.start[arm]
        for old in atoms[: self.steps]:
            atoms[count], count, unlisted[old] = old, count + unlisted[old], False
        for arm in chosen[:size]:
            for atom in range(arms.start[arm], arms.stop[arm]):
                atoms[count], count, unlisted[atom] = atom, count + unlisted[atom], False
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
                far = step + _STRIDE < self.steps and level[step + _STRIDE] > x
                step = np.uint32(step + (_STRIDE if far else 1))
            total += (above - arms.below[atom]) * (self.area[step + 1] + self.gain[step] * (x - level[step + 1]))
            above = arms.below[atom]
        return total
