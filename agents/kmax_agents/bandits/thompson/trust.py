"""How far off a model may be, given what the problem promises."""

from kmax_agents.bandits.thompson.model import Model
from kmax_gym.compiled.struct import Struct, kernel
from kmax_gym.engine.feedback import Feedback
from kmax_gym.problem import Problem

# A model's error, which scales the priors of `Residuals`.
TRUSTED = 0.01
ROUGH = 0.24  # a model that is only an approximation, of arms that are promised to be independent
DOUBTED = 0.4
# The error that is added if every round shows a tie. Even a known order misleads, where the arms are correlated.
_UNKNOWN_TIES = 20.0
_KNOWN_TIES = 0.5
_TIE_BIAS = 8.0  # ties favour arms and not sets, so they add this many times more to the error in an arm's effect
_SAY = 1.1
_FEW_TIES = 0.025  # ties in this share of the rounds halve the model's say


class Trust(Struct):
    """A model is doubted unless it is `trusted`, and more so while ties mislead it.

    `ties` counts the rounds that repeated the last `value` with another `winner`, and `tie_error` is what it costs if
    all do. `misfit` is further error, for a reward under which correlation misleads a model more than under the max.
    """

    fields = ("ties", "value", "winner")

    trusted: bool
    misfit: float
    tie_error: float
    ties: float
    value: float
    winner: int

    def __init__(self, problem: Problem, trusted: bool) -> None:
        self.trusted = trusted
        self.tie_error = 0.0 if trusted else _UNKNOWN_TIES if problem.ties == "any" else _KNOWN_TIES

    @kernel
    def _note(self, feedback: Feedback) -> None:
        self.ties += feedback.value == self.value > 0.0 and feedback.winner != self.winner
        self.value, self.winner = feedback.value, feedback.winner

    @kernel
    def _error(self, model: Model) -> float:
        error = DOUBTED if not self.trusted else ROUGH if model.is_rough() else TRUSTED
        return error + self.misfit + self.tie_error * self._tied(model)

    @kernel
    def _arm_error(self, model: Model) -> float:
        return self._error(model) + _TIE_BIAS * self.tie_error * self._tied(model)

    @kernel
    def _say(self, model: Model) -> float:
        """Return the standard errors that the model's opinion is worth, if it puts two sets a whole gain apart.

        A model that has the size of a gap wrong, as between near copies, mostly still has its sign right. That is lost
        where arms win by the order of ties.
        """
        return _SAY / (1.0 + self._tied(model) / _FEW_TIES)

    @kernel
    def _tied(self, model: Model) -> float:
        return self.ties / (model.t + 1.0)
