"""What drifting and rotting share: arms whose chances to pay move, while their values stay."""

import dataclasses
from typing import Any

import numpy as np

from kmax_gym import checks
from kmax_gym.arms.dynamics import Dynamics
from kmax_gym.arms.finite import Finite
from kmax_gym.arms.independent import IndependentArms
from kmax_gym.arms.instance import Instance
from kmax_gym.arms.law import owners
from kmax_gym.change.base import Change
from kmax_gym.compiled.arrays import Floats
from kmax_gym.compiled.random import CHANGE, derive
from kmax_gym.compiled.struct import kernel


@dataclasses.dataclass(frozen=True)
class AtRate(Change):
    """A change whose only setting is its `rate`."""

    rate: float = 0.001

    def __post_init__(self) -> None:
        vars(self)["rate"] = checks.number("rate", self.rate, 0, 1)


class Chances(Dynamics):
    """Each arm's `chance` to pay, which starts at `first`. Its values keep their shares of that chance.

    Given that the arm pays, `reached[atom]` is the chance that it pays at least that atom's value.
    """

    moves = True
    arms: IndependentArms
    rate: float
    key: int
    first: Floats
    chance: Floats
    reached: Floats

    def __init__(self, instance: Instance, rate: float) -> None:
        law = instance.law
        if not isinstance(law, Finite):
            advice = ": pass its independent()" if instance.rows and not instance.traits.one_pass else ""
            raise ValueError(
                f"drifting and rotting move each arm's own chance to pay, so they need independent binary or "
                f"finite arms, not {instance}{advice}"
            )
        self.arms, self.rate = law.compile(), rate
        self.arms.keeps_values = True
        super().__init__(self.arms)
        self.first = np.minimum(np.add.reduceat(law.prob, law.start[:-1]), 1)
        total = self.first[owners(law.start)]
        self.shares = np.divide(law.prob, total, out=np.ones_like(total), where=total > 0)
        self.chance, self.reached = self.first.copy(), 1 - dataclasses.replace(law, prob=self.shares).compile().below

    def current(self, law: Any) -> Any:
        return dataclasses.replace(law, prob=self.shares * self.chance[owners(law.start)])

    @kernel
    def begin(self, key: int) -> None:
        self.key = derive(key, CHANGE)
        for arm in range(len(self.chance)):
            self._set(arm, self.first[arm])

    @kernel
    def _set(self, arm: int, chance: float) -> None:
        self.chance[arm] = chance
        for atom in range(self.arms.start[arm], self.arms.stop[arm]):
            self.arms.below[atom] = 1.0 - chance * self.reached[atom]
