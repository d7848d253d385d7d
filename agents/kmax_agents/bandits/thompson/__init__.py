"""`thompson`: posterior sampling on whatever the feedback shows, with one set of defaults. See docs/thompson.md."""

from kmax_agents.bandits.thompson.blind import BlindSampling
from kmax_agents.bandits.thompson.curves import CurveSampling
from kmax_agents.bandits.thompson.linear import LinearSampling
from kmax_agents.bandits.thompson.means import MeanSampling
from kmax_agents.core.policy import Policy
from kmax_agents.core.registry import agent
from kmax_gym.problem import Problem


@agent("thompson", "Posterior sampling on censored outcomes: the recommended agent", rewards=("max", "sum"))
def thompson(problem: Problem) -> Policy:
    """Pick the model that the reward and the feedback call for."""
    if problem.feedback != "full-bandit":
        return CurveSampling(problem) if problem.reward == "max" else MeanSampling(problem)
    if problem.reward == "max" and problem.outcomes != "continuous":
        return BlindSampling(problem)
    return LinearSampling(problem)
