"""Times the import of a large ratings log against `pandas.read_csv`, and an exact solve on real ratings.

    python benchmarks/tables.py [--ratings 10000000] [--movietweetings ratings.dat] [--cpu]

An import is the whole `kmax-gym import` command in a new process, from start-up to the saved file. Its target is
1.5 times pandas' time plus 5 s. For `::`, where pandas needs its slow parser, the target is that of the comma file.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kmax_gym import oracles, read_ratings

USERS, ITEMS = 300_000, 40_000


def write_log(path: Path, count: int, text_ids: bool) -> None:
    """Write distinct pairs in random order, with a long tail of items and a timestamp that is no use."""
    rng = np.random.default_rng(0)
    drawn = count + count // 10
    pairs = pd.unique(rng.integers(USERS, size=drawn) * ITEMS + (ITEMS * rng.random(drawn) ** 2).astype(int))[:count]
    user, item = map(pa.array, np.divmod(pairs, ITEMS))
    if text_ids:
        user = pc.take([f"A{each:012X}" for each in rng.integers(16**12, size=USERS)], user)
        item = pc.take([f"B{each:09X}" for each in rng.choice(16**9, ITEMS, replace=False)], item)
    rating, stamp = rng.integers(1, 11, count) / 2, rng.integers(10**9, 2 * 10**9, count)
    table = pa.table({"user": user, "item": item, "rating": rating, "timestamp": stamp})
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))


def cpu_time() -> float:
    return time.process_time() + os.times().children_user + os.times().children_system


def timed(clock: Callable[[], float], function: Callable[..., object], *args: object) -> float:
    start = clock()
    function(*args)
    return clock() - start


def run_import(path: Path) -> None:
    command = [sys.executable, "-c", "from kmax_agents.experiments.cli import main; main()", "import", "--ratings"]
    subprocess.run([*command, path], check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=int, default=10_000_000)
    parser.add_argument("--movietweetings", type=Path, help="ratings.dat of the 100K snapshot")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    args = parser.parse_args()
    clock = cpu_time if args.cpu else time.perf_counter

    print(f"{args.ratings:,} ratings\n{'file':<20}{'pandas':>9}{'import':>9}{'target':>9}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        for ids in ("integer", "text"):
            write_log(path, args.ratings, ids == "text")
            baseline = timed(clock, pd.read_csv, path)
            for sep in (",", "::"):
                path.write_bytes(path.read_bytes().replace(b",", sep.encode()))
                ours, target = timed(clock, run_import, path), 1.5 * baseline + 5
                verdict = "met" if ours <= target else "MISSED"
                print(f"{f'{ids} ids, {sep}':<20}{baseline:>8.2f}s{ours:>8.2f}s{target:>8.2f}s  {verdict}", flush=True)

    if args.movietweetings is None:
        print("solve: not timed; pass --movietweetings")
        return
    replayed = read_ratings(args.movietweetings, header=False, top=200)
    for model, instance in (("replayed", replayed), ("independent", replayed.independent())):
        proved = oracles.solve(instance, 5, method="exact").proved  # also loads the compiled kernels
        seconds = timed(clock, oracles.solve, instance, 5, None, "exact")
        print(f"exact solve, 200 films, k = 5, {model}: {seconds:.3f}s (target: about 1 s), proved: {proved}")


if __name__ == "__main__":
    main()
