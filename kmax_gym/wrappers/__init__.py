"""Other action and observation spaces, for learners that cannot use the env's own. All keep `action_masks()`."""

from kmax_gym.wrappers.actions import DiscreteAction, MultiDiscreteAction, TopKAction
from kmax_gym.wrappers.observations import DictObservation, HistoryObservation, MaskObservation

__all__ = [
    "DictObservation",
    "DiscreteAction",
    "HistoryObservation",
    "MaskObservation",
    "MultiDiscreteAction",
    "TopKAction",
]
