"""Arms that change within an episode."""

from kmax_gym.catalog import Catalog
from kmax_gym.change.base import Change
from kmax_gym.change.drifting import Drifting
from kmax_gym.change.rotting import Rotting
from kmax_gym.change.switching import Switching

__all__ = ["CHANGES", "Change", "Drifting", "Rotting", "Switching"]

CHANGES: Catalog[Change] = Catalog(
    "change process", "process", Change, {"switching": Switching, "drifting": Drifting, "rotting": Rotting}
)
