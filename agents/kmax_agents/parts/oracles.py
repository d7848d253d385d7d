"""The `oracle=` option of the agents."""

from kmax_gym.instances.independent import IndependentArms
from kmax_gym.oracles.methods import build
from kmax_gym.oracles.oracle import Oracle


def agent_oracle(name: str, arms: IndependentArms, k: int, binary: bool, eps: float | None = None) -> Oracle:
    """Return the named oracle over an agent's picture of the arms. "auto" is the DP if it fits, else greedy."""
    return build("greedy" if name == "auto" and not binary else name, arms, k, binary=binary, eps=eps)
