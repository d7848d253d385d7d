"""Runs `kmax-gym` in this process or in a child, and reads what it stored."""

import contextlib
import dataclasses
import io
import os
import signal
import subprocess
import sys
import time
from unittest import mock

import pandas as pd

from kmax_agents.experiments.cli import main

MAIN = "from kmax_agents.experiments.cli import main; main()"


@dataclasses.dataclass
class Outcome:
    status: int
    out: str
    err: str


def kmax_gym(*words):
    """Run the command here. Any exception but an exit would have been a traceback, and fails the test."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    with (
        mock.patch.object(sys, "argv", ["kmax-gym", *map(str, words)]),
        mock.patch.object(sys, "path", list(sys.path)),
        mock.patch.object(sys, "excepthook", sys.excepthook),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            status = stop.code
    if isinstance(status, str):
        return Outcome(1, out.getvalue(), err.getvalue() + status)
    return Outcome(status, out.getvalue(), err.getvalue())


def run(folder, *words):
    """Run an experiment that must succeed, with no figure."""
    outcome = kmax_gym("run", *words, "--out", folder, "--no-figures")
    assert outcome.status == 0, outcome.err
    return outcome


@contextlib.contextmanager
def child(environment, *words, code=MAIN, **options):
    """Start the command in a process group of its own, which is killed at the end."""
    # A shell starts background jobs with Ctrl-C ignored, and their children inherit that.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    arguments = [sys.executable, "-c", listen + code, *map(str, words)]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(arguments, env=environment, start_new_session=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def line_with(process, text):
    """Read a child's messages up to the one that holds `text`."""
    seen = []
    for line in process.stderr:
        if text in line:
            return line
        seen.append(line)
    raise AssertionError(f"it ended with no {text!r}:\n{''.join(seen)}")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def stored(folder):
    """Return the runs as pandas itself reads them, in a fixed order."""
    runs = pd.read_parquet(folder / "runs")
    runs = runs.astype(dict.fromkeys(runs.select_dtypes("category"), str))
    for name in runs.filter(like="_curve"):
        runs[name] = runs[name].map(tuple)
    return runs.sort_values(["setting_key", "agent_key", "seed"]).reset_index(drop=True)


def assert_same_numbers(first, second):
    """Two folders hold the same runs and the same summary to the last digit, wall times apart."""
    runs = (stored(folder).drop(columns="seconds") for folder in (first, second))
    pd.testing.assert_frame_equal(*runs, check_exact=True)
    tables = (pd.read_csv(folder / "summary.csv", dtype=str).drop(columns="seconds_mean") for folder in (first, second))
    pd.testing.assert_frame_equal(*tables)
