"""The check that the `rl` extra is installed."""

import importlib


def require(user: str) -> None:
    """Load Stable-Baselines3 and sb3-contrib, or say how to install them."""
    try:
        importlib.import_module("stable_baselines3")
        importlib.import_module("sb3_contrib")
    except ImportError as error:
        raise ValueError(
            f'{user} needs the rl extra ({error}). Install it with pip install ".[rl]" in a clone of kmax-gym'
        ) from None
