"""What all our wrappers share."""

from typing import Any

import gymnasium
import numpy as np

from kmax_gym.envs.env import KMaxEnv


class KMaxWrapper(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Wraps one k-MAX env, and passes on `action_masks`, which Gymnasium's wrappers would hide."""

    def __init__(self, env: gymnasium.Env[Any, Any], **options: Any) -> None:
        base = getattr(env, "unwrapped", None)
        if not isinstance(base, KMaxEnv):
            raise ValueError(f"{type(self).__name__} wraps one env from gym.make('KMax-...'), got {env!r}")
        gymnasium.utils.RecordConstructorArgs.__init__(self, **options)
        gymnasium.Wrapper.__init__(self, env)
        self.simulator = base.simulator

    def action_masks(self) -> np.ndarray:
        """Return the flags that MaskablePPO reads, for this env's action space."""
        return self.env.get_wrapper_attr("action_masks")()
