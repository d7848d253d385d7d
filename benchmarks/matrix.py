"""Time every agent, feedback, kind of arms, reward, process, oracle and wrapper through each interface.

    python benchmarks/matrix.py [--only REGEX] [--interfaces env,run] [--sizes 9,100] [--budget 0.1] [--csv FILE]

Each cell is measured in a forked process of its own, on a fresh random instance (Linux only, for the memory).
An agent plays as many rounds as fit the budget, so a slow cell shows the set-up and the first rounds.
A deep RL agent plays at least 256.
"""

import argparse
import contextlib
import gc
import multiprocessing
import re
import sys
import time
from typing import Any

import pandas as pd
import timing
from cases import Case, cases, instance_of
from cells import measure

from kmax_gym.compiled import waiting

KS = {9: (3,), 100: (10,), 1000: (10, 100), 10_000: (3, 100)}
PATIENCE = 60  # seconds to wait for one figure, which leaves time to compile
LEGEND = {
    "make": "gym.make and reset, in milliseconds",
    "env": "env.step, in CartPole steps",
    "vector": "one env-step of the native vector env, in CartPole steps",
    "rounds": "the rounds that an agent played",
    "run": "a round through kmax_agents.run, in CartPole steps",
    "loop": "act, step and update, in CartPole steps",
    "cli": "a round through kmax-gym run, set-up and files included, in CartPole steps",
    "memory": "peak memory above the process's own, in MB",
    "time x10": "time a round at ten times the horizon, over that at one",
    "memory x10": "further peak memory at ten times the horizon, in MB",
    "seconds": "how long the cell took to measure",
}


def _send_figures(pipe: Any, *arguments: Any) -> None:
    waiting.ONCE.append(lambda: pipe.send(("compiled", 1)))
    for figure in measure(*arguments):
        pipe.send(figure)


def in_child(case: Case, n: int, k: int, interfaces: list[str], budget: float) -> tuple[dict[str, float], bool]:
    """Return a cell's figures, and whether it ended well. A child that crashes prints its own traceback."""
    context, started, figures = multiprocessing.get_context("fork"), time.perf_counter(), {}
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=_send_figures, args=(theirs, case, n, k, interfaces, budget))
    gc.freeze()  # or a collection in the child would copy all of the parent's pages
    child.start()
    theirs.close()
    with contextlib.suppress(EOFError):
        while ours.poll(PATIENCE):
            figures.update([ours.recv()])
        child.kill()
    child.join()
    return figures | {"seconds": time.perf_counter() - started}, child.exitcode == 0


def show(cells: pd.DataFrame) -> None:
    for name, meaning in LEGEND.items():
        table = cells[cells["measure"] == name].pivot_table("value", "case", ["n", "k"], sort=False).sort_index(axis=1)
        if name in ("env", "vector", "run", "loop", "memory") and {(1000, 100), (10_000, 100)} <= set(table):
            table["growth", "n x10"] = table[10_000, 100] / table[1000, 100]
        if len(table):
            print(f"\n{name}: {meaning}")
            print(table.to_string(float_format=lambda x: format(float(f"{x:.3g}"), "g"), na_rep="-"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", help="a regular expression for the rows")
    parser.add_argument("--interfaces", default="env,vector,loop,run,cli")
    parser.add_argument("--sizes", default="9,100,1000,10000")
    parser.add_argument("--budget", type=float, default=0.1, help="the seconds that one timing should take at most")
    parser.add_argument("--csv", help="where to write every cell")
    args = parser.parse_args()
    interfaces, unit, rows, failed = args.interfaces.split(","), timing.cartpole_step(), [], []
    scale = dict.fromkeys(("env", "vector", "loop", "run", "cli"), 1 / unit) | {"make": 1e3}
    chosen = [case for case in cases() if re.search(args.only, str(case)) and case.interfaces & set(interfaces)]
    if not chosen:
        parser.error("no row matches --only and --interfaces")
    for number, case in enumerate(chosen, 1):
        print(f"{number}/{len(chosen)} {case}", file=sys.stderr, flush=True)
        with contextlib.suppress(Exception):  # loads the kernels that the children inherit; they report any fault
            list(measure(case, 9, 3, interfaces, 0.001))
        for n in map(int, args.sizes.split(",")):
            instance_of(case.kind, n)
            for k in KS[n]:
                figures, ended_well = in_child(case, n, k, interfaces, args.budget)
                if "compiled" in figures:  # which spoils the timings, and has now filled the cache
                    figures, ended_well = in_child(case, n, k, interfaces, args.budget)
                rows += [(str(case), n, k, name, value * scale.get(name, 1)) for name, value in figures.items()]
                failed += [] if ended_well else [f"{case}, n = {n}, k = {k}"]
        cells = pd.DataFrame(rows, columns=["case", "n", "k", "measure", "value"])
        if args.csv:
            cells.to_csv(args.csv, index=False)
    print(f"One CartPole step is {unit * 1e6:.2f} us. A dash: refused as too large, or too slow to repeat.")
    show(cells)
    if failed:
        sys.exit("\n".join([f"These cells crashed, or gave no figure for {PATIENCE} s:", *failed]))


if __name__ == "__main__":
    main()
