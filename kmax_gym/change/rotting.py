"""Arms that wear out as they are played."""

from kmax_gym.arms.dynamics import Dynamics
from kmax_gym.arms.instance import Instance
from kmax_gym.change.chances import AtRate, Chances
from kmax_gym.compiled.struct import kernel
from kmax_gym.round import Round


class Rotting(AtRate):
    """Each play multiplies the arm's chance to pay by 1 - `rate`."""

    reacts = True

    def dynamics(self, instance: Instance) -> Dynamics:
        return Rot(instance, self.rate)


class Rot(Chances):
    @kernel
    def respond(self, played: Round) -> None:
        for place in range(played.size):
            arm = played.order.arm_at[played.arms[place]]
            self._set(arm, self.chance[arm] * (1.0 - self.rate))
