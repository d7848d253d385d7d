"""MaskablePPO's policy, with all arms' on/off choices in one tensor.

sb3-contrib builds a torch distribution for each arm in each step. This is the same law, at the cost of one.
"""

from typing import Any, Self

import torch
from sb3_contrib.common.maskable.distributions import MaskableCategorical, MaskableCategoricalDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy


class MaskedCoins(MaskableCategoricalDistribution):
    """An independent choice between off and on for each arm."""

    def proba_distribution(self, action_logits: torch.Tensor) -> Self:
        self.distribution = MaskableCategorical(logits=action_logits.view(-1, self.action_dim // 2, 2))
        return self

    def log_prob(self, actions: torch.Tensor) -> torch.Tensor:
        return super().log_prob(actions).sum(dim=1)

    def entropy(self) -> torch.Tensor:
        return super().entropy().sum(dim=1)

    def mode(self) -> torch.Tensor:
        return self.distribution.probs.argmax(dim=2)


class MaskedCoinsPolicy(MaskableActorCriticPolicy):
    """For a `MultiBinary` action."""

    def _build(self, lr_schedule: Any) -> None:
        self.action_dist = MaskedCoins(2 * self.action_space.shape[0])  # type: ignore[index]
        super()._build(lr_schedule)
