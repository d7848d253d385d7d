"""The expected soft-max of sets of independent arms, at any temperature."""

import numpy as np

from kmax_gym import checks
from kmax_gym.arms.continuous import ContinuousArms
from kmax_gym.arms.independent import IndependentArms
from kmax_gym.compiled.arrays import FloatRows, Floats, Indices, Mask
from kmax_gym.compiled.sorting import Sorter
from kmax_gym.compiled.struct import kernel
from kmax_gym.oracles.objective import Objective
from kmax_gym.rewards.bids import ABOVE, Bids, Race, node_count
from kmax_gym.rewards.objectives import Remembered

_MOST_NODES, _MOST_CELLS = 4096, 4_000_000  # of a table with a row for each arm


def gumbel_race(arms: IndependentArms, k: int, temperature: float) -> Objective:
    """Return the objective: from a table if one is small, and otherwise set by set."""
    atoms = _at_knots(arms) if isinstance(arms, ContinuousArms) else arms
    if node_count(min(1 / temperature, _MOST_NODES), k) <= min(_MOST_NODES, _MOST_CELLS // arms.n):
        return TabulatedRace(atoms, k, temperature)
    return ColdRace(atoms, k, temperature)


def _at_knots(arms: ContinuousArms) -> IndependentArms:
    """Return finite arms that have half of the mass between two knots on each."""
    cdf, knots = arms.knot_cdf, len(arms.knot) - 1
    start, below = np.arange(arms.n + 1, dtype=np.uint32) * np.uint32(knots), (cdf[:, 1:] + cdf[:, :-1]) / 2
    return IndependentArms(start[:-1], start[1:], np.tile(arms.knot[:0:-1], arms.n), below[:, ::-1].flatten())


class TabulatedRace(Objective):
    """An arm's two curves (see `Bids.fill`) are linear in its `chance` to pay, which is all that drifts.

    So `idle` has the curves of an arm that pays 0, and `curves` those of `sure`: the same arms, given that they pay.
    An arm's two rows there are worked out when it is next used, and are then `current`. `with_idle` is the expected
    reward of the held set and an arm that pays 0.
    """

    bids: Bids
    race: Race
    temperature: float
    arms: IndependentArms
    sure: IndependentArms
    chance: Floats
    curves: FloatRows
    current: Mask
    idle: FloatRows
    mixed: FloatRows
    with_idle: float

    def __init__(self, arms: IndependentArms, k: int, temperature: float) -> None:
        self.arms, self.temperature, atoms = arms, temperature, len(arms.value)
        self.sure = IndependentArms(arms.start, arms.stop, np.zeros(atoms), np.ones(atoms))
        self.bids = Bids(self.sure, k, 1 / temperature)
        self.bids.lay(1 / temperature)
        nodes = self.bids.count
        super().__init__(arms.n, nodes)
        self.chance, self.current = np.zeros(arms.n), np.zeros(arms.n, np.int8)
        self.race, self.curves = Race(nodes), np.zeros((2 * arms.n, nodes))
        self.idle, self.mixed = np.zeros((2, 2, nodes))
        self.bids.fill(0, *self.idle)
        self.sure.value[:] = -1

    @kernel
    def refresh(self) -> None:
        for arm in range(self.n):
            self.current[arm] = 0

    @kernel
    def update(self, arm: int) -> None:
        arms, sure, changed = self.arms, self.sure, False
        chance = self.chance[arm] = 1.0 - arms.below[arms.stop[arm] - 1]
        for atom in range(arms.start[arm], arms.stop[arm]):
            below = 1.0 - (1.0 - arms.below[atom]) / chance if chance > 0.0 else 0.0
            if sure.value[atom] != arms.value[atom] or abs(sure.below[atom] - below) > 1e-14:
                sure.value[atom], sure.below[atom], changed = arms.value[atom], below, True
                self.bids.centre[atom] = arms.value[atom] / self.temperature
        if changed:
            self.bids.fill(arm, self.curves[2 * arm], self.curves[2 * arm + 1])
        self.current[arm] = 1

    @kernel
    def measure(self, chosen: Indices, size: int) -> float:
        if not size:
            return 0.0
        self.hold(chosen, size - 1)
        return self.with_arm(chosen[size - 1])

    @kernel
    def hold(self, chosen: Indices, size: int) -> None:
        race, nodes = self.race, self.bids.count
        race._clear(nodes)
        for arm in chosen[:size]:
            if not self.current[arm]:
                self.update(arm)
            for row in range(2):
                chance, mixed, idle, own = self.chance[arm], self.mixed[row], self.idle[row], self.curves[2 * arm + row]
                for place in range(nodes):
                    mixed[place] = (1.0 - chance) * idle[place] + chance * own[place]
            race._enter(self.mixed[0], self.mixed[1], nodes)
        self.with_idle = race._expected_with(self.idle[0], self.idle[1], nodes)

    @kernel
    def with_arm(self, arm: int) -> float:
        if not self.current[arm]:
            self.update(arm)
        paying = self.race._expected_with(self.curves[2 * arm], self.curves[2 * arm + 1], self.bids.count)
        return (1.0 - self.chance[arm]) * self.with_idle + self.chance[arm] * paying


class ColdRace(Remembered):
    """At low temperatures, bids lie far apart. Gaps that no bid can cross are narrowed, which changes no winner."""

    bids: Bids
    race: Race
    temperature: float
    sorter: Sorter
    atoms: Indices
    lower: Floats
    paid: Floats

    def __init__(self, arms: IndependentArms, k: int, temperature: float) -> None:
        atoms = int(np.sort(arms.stop - arms.start)[-k:].sum())
        span = min(1 / temperature, ABOVE * (atoms if arms.changing else min(atoms, len(np.unique(arms.value)))))
        nodes = checks.whole("the number of nodes for this soft-max", node_count(span, k), 1, checks.MAX_VALUES)
        super().__init__(arms, 4 * k * nodes + 1000 * atoms)
        self.bids, self.race, self.temperature = Bids(arms, k, span), Race(nodes), temperature
        self.sorter, self.atoms = Sorter(len(arms.value)), np.zeros(atoms, np.uint32)
        self.lower, self.paid = np.zeros((2, nodes))

    @kernel
    def work_out(self, chosen: Indices, size: int) -> float:
        bids, arms, count = self.bids, self.bids.arms, 0
        for arm in chosen[:size]:
            for atom in range(arms.start[arm], arms.stop[arm]):
                self.atoms[count] = atom
                count += 1
        self.sorter.sort(self.atoms, count, arms.value)
        centre, value, near = 0.0, 0.0, False
        for place in range(count - 1, -1, -1):
            atom = self.atoms[place]
            gap = (arms.value[atom] - value) / self.temperature
            centre, near = centre + min(gap, ABOVE), near or 0.0 < gap < ABOVE
            bids.centre[atom], value = centre, arms.value[atom]
        if not near:
            return arms.gather(chosen, size)  # the highest outcome always wins
        bids.lay(centre)
        self.race._clear(bids.count)
        for place in range(size):
            bids.fill(chosen[place], self.lower, self.paid)
            if place + 1 < size:
                self.race._enter(self.lower, self.paid, bids.count)
        return self.race._expected_with(self.lower, self.paid, bids.count)
