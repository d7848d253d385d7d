"""The variant that section 3.3 of the k-MAX paper rejects."""

from kmax_agents.bandits.cucb import SUPPORTS, Cucb
from kmax_agents.core.registry import agent
from kmax_gym.compiled.struct import kernel
from kmax_gym.engine.feedback import Feedback


@agent("cucb-conservative", "CUCB that counts an arm's trials only once its value is seen", **SUPPORTS)
class CucbConservative(Cucb):
    """An arm keeps both bounds at 1 until it wins, so an arm that seldom wins is played again and again."""

    @kernel
    def learn(self, feedback: Feedback) -> None:
        winner = feedback.winner
        if winner >= 0 and not self.known[winner]:
            self._reveal(winner, feedback.value)
        for place in range(feedback.size):
            arm = feedback.arms[place]
            self._count(arm, self.known[arm] & self._was_tried(arm, feedback), arm == winner)
