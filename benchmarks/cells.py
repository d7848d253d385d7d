"""One cell of the speed matrix: a row at one size, through each interface that it has."""

import contextlib
import ctypes
import io
import re
import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import timing
from cases import DEEP, Case

from kmax_agents.experiments.cli import app

Figures = Iterator[tuple[str, float]]
MOST_ROUNDS = {9: 5000, 100: 2000, 1000: 1000, 10_000: 200}


def _megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _seconds_with_workers() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(case: Case, n: int, k: int, interfaces: list[str], budget: float) -> Figures:
    """Yield seconds for each interface, and megabytes. Each timing aims to take `budget` seconds at most."""
    keywords = case.keywords(n, k, np.random.default_rng())
    ctypes.CDLL(None).malloc_trim(0)  # or freed pages of the parent's would hide what is allocated here
    Path("/proc/self/clear_refs").write_text("5")
    figures = _with_agent if case.agent else _without_agent
    try:
        yield from figures(case, n, keywords, interfaces, budget, _megabytes("VmRSS"))
    except ValueError as error:
        if not re.search("limit|too many|at most", str(error)):
            raise


def _without_agent(
    case: Case, n: int, keywords: dict[str, Any], interfaces: list[str], budget: float, memory: float
) -> Figures:
    started = time.process_time()
    env = case.wrap(gym.make(case.env, **keywords))
    env.reset(seed=0)
    yield "make", time.process_time() - started
    yield "memory", _megabytes("VmHWM") - memory
    if "env" in interfaces:
        yield "env", (step := timing.env_step(env, budget / 2))
    if "vector" in interfaces:
        affordable = budget / (8 * step) if "env" in interfaces else 1024
        copies = int(np.clip(min(affordable, 20_000 / n), 2, 1024))
        yield "vector", timing.vector_step(case.wrap(gym.make_vec(case.env, copies, **keywords)), budget / 2)


def _with_agent(
    case: Case, n: int, keywords: dict[str, Any], interfaces: list[str], budget: float, memory: float
) -> Figures:
    def through_run(rounds: int) -> tuple[Any, float]:
        env = gym.make(case.env, **keywords, horizon=rounds)
        return env, timing.run_round(case.agent, env, case.options)

    started, most, rounds = time.process_time(), MOST_ROUNDS[n], 256 if case.agent in DEEP else 20
    env, each = through_run(rounds)
    first_run = time.process_time() - started
    if case.agent not in DEEP and budget / 10 < each * rounds < 3 * budget:  # it may have been loading kernels
        del env
        env, each = through_run(rounds)
    while rounds < most and (longer := min(most, 10 * rounds, int(budget / each))) >= min(2 * rounds, most):
        del env
        rounds, (env, each) = longer, through_run(longer)
    yield "rounds", rounds
    yield "memory", _megabytes("VmHWM") - memory
    if "run" in interfaces:
        yield "run", each
    if "loop" in interfaces:
        yield "loop", timing.loop_round(case.agent, env, case.options)
    if "run" in interfaces and max(first_run, 10 * rounds * each) < budget:
        del env
        peak = _megabytes("VmHWM")
        yield "time x10", through_run(10 * rounds)[1] / each
        yield "memory x10", _megabytes("VmHWM") - peak
    quick = case.agent not in DEEP and first_run < 10 * budget  # a worker takes seconds to import torch
    if "cli" in interfaces and case.has_flags and (quick or n == 9):
        yield "cli", _through_cli(case, keywords, rounds)


def _through_cli(case: Case, keywords: dict[str, Any], rounds: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        agent = f"{case.agent}(oracle={case.oracle})" if case.oracle else case.agent
        flags = keywords | {"env": case.env, "agents": agent, "horizon": rounds, "seeds": 1, "out": f"{folder}/out"}
        if not isinstance(flags["instance"], str):
            flags["instance"].save(f"{folder}/arms.npz")
            flags["instance"] = f"{folder}/arms.npz"
        if "costs" in flags:
            flags["costs"] = ",".join(map(str, flags["costs"]))
        words = [f"--{name.replace('_', '-')}" + f"={value}" * (value is not True) for name, value in flags.items()]
        started = _seconds_with_workers()
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(errors := io.StringIO()):
            status = app(["run", *words, "--workers=1", "--no-figures"], standalone_mode=False)
        if status:
            raise ValueError(errors.getvalue())
        return (_seconds_with_workers() - started) / rounds
