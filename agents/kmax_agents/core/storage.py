"""The saved agent's file: its recipe, problem and seed, and the fields that its policy remembers."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from kmax_agents.core.policy import Policy
from kmax_gym import checks
from kmax_gym.files import PathLike, read_archive, write_archive
from kmax_gym.problem import Problem

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Saved:
    """What it takes to build the agent afresh."""

    name: str
    options: Mapping[str, Any]
    problem: Problem
    seed: int
    names: tuple[str, ...] | None


def write(path: PathLike, saved: Saved, policy: Policy) -> None:
    options = {key: np.asarray(value).tolist() for key, value in saved.options.items()}
    header = vars(saved) | {"options": options, "problem": vars(saved.problem)}
    fields = {name: getattr(*policy.locate(name)) for name in policy.remembered}
    write_archive(path, "agent", FORMAT_VERSION, header, {"clock": [policy.t, policy.stream.position], **fields})


def read(path: PathLike) -> tuple[Saved, dict[str, np.ndarray]]:
    header, fields = read_archive(path, "agent", FORMAT_VERSION)
    problem = Problem(**header["problem"])
    names = None if header["names"] is None else checks.names(header["names"], problem.n)
    return Saved(header["name"], header["options"], problem, header["seed"], names), fields


def restore(policy: Policy, fields: dict[str, np.ndarray]) -> None:
    """Bring a fresh policy to the saved state."""
    t, position = fields["clock"]
    policy.t, policy.stream.position = checks.seed("the round", t), checks.seed("the stream", position)
    policy.restore(fields)
