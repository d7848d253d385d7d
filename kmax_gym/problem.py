"""What an agent may know of the problem before it plays."""

import dataclasses
from typing import Any, Self

from kmax_gym import checks, rewards
from kmax_gym.engine.feedback import Feedback
from kmax_gym.engine.layout import Layout
from kmax_gym.feedback import FEEDBACK_MODELS, FeedbackReader
from kmax_gym.rules import Rules

EVALUATION_KEYS = ("regret", "total_regret", "regret_slack")


@dataclasses.dataclass(frozen=True)
class Problem(Rules):
    """The rules of the game, with nothing about the arms' distributions but their kind.

    Attributes:
        reward: a reward's name, or the reward itself if it has options or is your own.
        costs: one number for each arm, which the sum reward takes off.
        at_most: fewer than `k` arms may be played.
        volatile: arms may be unavailable.
        independent: a promise that the arms' outcomes are independent of each other.
        stationary: a promise that the arms' distributions never change.
        ties: who wins among equal outcomes: the lowest "index", a "random" arm, or with no promise, "any".
        context_size: how many features come with each round.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        model = FEEDBACK_MODELS[checks.choice("feedback", self.feedback, FEEDBACK_MODELS)]
        reward = rewards.resolve(self.reward)
        plain = type(reward) in rewards.REWARDS.values() and not vars(reward)
        vars(self)["reward"] = reward.name if plain else reward
        if reason := reward.objection(self, model):
            raise ValueError(reason)

    @property
    def reward_model(self) -> rewards.Reward:
        """The reward as an object."""
        return rewards.resolve(self.reward)

    @property
    def reward_kind(self) -> str:
        """The reward's name, which is "custom" for a `CustomReward` and "own" for any other of a user's."""
        return self.reward_model.name

    @property
    def reward_bounds(self) -> tuple[float, float]:
        """The least and the most that a round can pay."""
        return self.reward_model.limits(self)

    @property
    def ordered(self) -> bool:
        """Whether an action is an ordered list of arms, not a set."""
        return self.reward_model.ordered

    @property
    def feedback_model(self) -> type[Feedback]:
        """The kind of `Feedback` that a round gives."""
        return FEEDBACK_MODELS[self.feedback]

    @property
    def feedback_keys(self) -> tuple[str, ...]:
        """The keys of an env's info that an agent may read."""
        listed, contexts = ("list",) * self.ordered, ("context", "played_context") * bool(self.context_size)
        return ("available", "played", "value", *self.feedback_model.keys, "repaired", *listed, *contexts)

    def layout(self, history: bool = False) -> Layout:
        """Return where each part of the env's observation lies, with or without the Meta ids' statistics."""
        return Layout(self, self.reward_bounds, history)

    def new_feedback(self) -> Feedback:
        """Return empty buffers for one round's feedback."""
        return self.feedback_model(self.n)

    def new_reader(self) -> FeedbackReader:
        """Return a reader of the feedback that users hand in."""
        payoff = self.reward_model.payoff(self)
        return FeedbackReader(self, self.new_feedback(), payoff, self.reward_bounds, self.ordered)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields in a form that JSON can hold. A reward of the user's own has none."""
        if self.reward_kind not in rewards.REWARDS:
            raise ValueError("a reward of your own is Python code, which no file holds")
        plain = self.reward if isinstance(self.reward, str) else rewards.REWARDS.describe(self.reward)
        return vars(self) | {"reward": plain}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        """Undo `to_dict`. Only our own rewards can be named, so a stored file imports nothing."""
        reward = fields.get("reward", "max")
        checks.choice("reward", reward.get("reward") if isinstance(reward, dict) else reward, rewards.REWARDS)
        return cls(**fields)
