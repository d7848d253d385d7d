"""What every reward offers."""

import abc
from typing import Any, ClassVar

import numpy as np

from kmax_gym.arms.base import Arms
from kmax_gym.arms.instance import Instance
from kmax_gym.compiled.arrays import Floats, Indices
from kmax_gym.engine.feedback import Feedback
from kmax_gym.engine.game import Game
from kmax_gym.engine.hooks import Hook
from kmax_gym.engine.payoff import Payoff
from kmax_gym.engine.regret import RegretEvaluator
from kmax_gym.round import Order, Round
from kmax_gym.rules import Rules


class Reward(abc.ABC):
    """What the outcomes of the played arms pay.

    Attributes:
        name: its key in `REWARDS`. A subclass that gives none is a user's "own".
        monotone: a further arm never lowers the expected reward.
        submodular: an arm adds less to a larger set.
        has_winner: value-index feedback has an arm to report.
        ordered: an action is a list, whose order matters.
        takes_costs: `costs` are taken off.
        in_python: it is worked out by a `hook`.
    """

    name: ClassVar[str] = "own"
    monotone = submodular = has_winner = ordered = takes_costs = in_python = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.name = vars(cls).get("name", "own")

    def objection(self, rules: Rules, feedback: type[Feedback]) -> str | None:
        """Return any reason why the reward has no meaning under these rules and this feedback model."""
        if rules.costs is not None and not self.takes_costs:
            return "costs need reward='sum'"
        if feedback.keys == ("winner",) and not self.has_winner:
            return f"reward={self.name!r} has no winner to report: use semi-bandit or full-bandit feedback"
        return None

    def limits(self, rules: Rules) -> tuple[float, float]:
        """Return the least and the most that a round can pay."""
        return 0.0, 1.0

    @abc.abstractmethod
    def payoff(self, rules: Rules) -> Payoff:
        """Return the kernel that pays a round."""

    @abc.abstractmethod
    def evaluator(self, arms: Arms, instance: Instance, rules: Rules, max_nodes: int | None) -> RegretEvaluator:
        """Return the kernel that finds expected rewards and best sets on `arms`, which start as `instance`.

        It raises `ValueError` for arms on which the reward has no meaning.
        """

    def implied(self, rules: Rules, played: np.ndarray, outcomes: Floats, winner: Any = None) -> dict[str, Any]:
        """Return the `winner` and the `value` where they follow from a 0/1 mask, each arm's outcome and any winner."""
        round_ = Round(Order(rules.n))
        arms = round_.arms[: np.count_nonzero(played)] = np.flatnonzero(played)
        round_.size, round_.outcomes[: len(arms)] = len(arms), outcomes[arms]
        self.payoff(rules).pay(round_)
        return {"winner": round_.winner} if self.in_python else {"winner": round_.winner, "value": round_.value}

    def reordered(self, order: Indices) -> "Reward":
        """Return this reward for callers whose arm i is arm `order[i]`."""
        return self

    def hook(self, game: Game) -> Hook:
        """Return the Python that works the reward out."""
        raise NotImplementedError
