"""How far off a model may be, given what the problem promises."""

from kmax_agents.bandits.thompson.model import Model
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.problem import Problem

# A model's error, which scales the priors of `Residuals`.
TRUSTED = 0.01
ROUGH = 0.2  # a model that is only an approximation, of arms that are promised to be independent
DOUBTED = 0.4
_TIED = 30.0  # added if every round showed a tie


class Trust(Struct):
    """A model is doubted unless it is `trusted`, and more so while unknown ties mislead it.

    `ties` counts the rounds that repeated the last `value` with another `winner`, where any arm may win a tie.
    `misfit` is further error, for a reward under which correlation misleads a model more than under the max.
    Only where the best outcome is paid does an arm's gain bound what it can change, so that the model `errs_by_gain`.
    """

    fields = ("ties", "value", "winner")

    trusted: bool
    misfit: float
    errs_by_gain: bool
    counts_ties: bool
    ties: float
    value: float
    winner: int

    def __init__(self, problem: Problem, trusted: bool) -> None:
        self.trusted, self.counts_ties = trusted, problem.ties == "any" and not trusted
        self.errs_by_gain = problem.reward_kind in ("max", "cascade")

    @kernel
    def _note(self, feedback: Feedback) -> None:
        self.ties += self.counts_ties and feedback.value == self.value > 0.0 and feedback.winner != self.winner
        self.value, self.winner = feedback.value, feedback.winner

    @kernel
    def _error(self, model: Model) -> float:
        error = DOUBTED if not self.trusted else ROUGH if model.is_rough() else TRUSTED
        return error + self.misfit + _TIED * self.ties / (model.t + 1.0)
