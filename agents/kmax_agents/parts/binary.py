"""What agents for binary arms have in common."""

from kmax_gym.compiled.arrays import Flags, Floats
from kmax_gym.compiled.jit import inline
from kmax_gym.engine.feedback import Feedback


@inline
def second_value(feedback: Feedback, known: Flags, value: Floats) -> int:
    """Return an arm whose revealed outcome is neither 0 nor its known value, or -1."""
    for place in range(feedback.size):
        arm = feedback.arms[place]
        seen = feedback.outcomes[place] if feedback.shows_outcomes else feedback.value * (arm == feedback.winner)
        if seen > 0.0 and known[arm] and seen != value[arm]:
            return arm
    return -1
