"""A results folder: a versioned manifest, the finished runs, and a lock for its one writer."""

import contextlib
import importlib.metadata
import json
import platform
import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import filelock
import numpy as np

import kmax_gym
from kmax_agents.experiments import records
from kmax_agents.experiments.catalog import Catalog
from kmax_agents.experiments.parts import FOLDERS, Parts
from kmax_agents.experiments.plan.experiment import Cell, Experiment
from kmax_agents.experiments.plan.identity import digest
from kmax_agents.experiments.play.dispatch import Job
from kmax_agents.experiments.play.player import Batch
from kmax_agents.experiments.results import Results
from kmax_agents.experiments.screen import say
from kmax_gym.files import PathLike, atomic_write, check_version

FORMAT, FORMAT_VERSION = "kmax-gym results", 1
MANIFEST = "manifest.json"
_OUTPUTS = (
    *FOLDERS,
    "figures",
    "tables",
    "report.html",
    "summary.csv",
    "failures.csv",
    "leaderboard.csv",
    "leaderboard.md",
)
_LIBRARIES = ("gymnasium", "numba", "numpy", "scipy", "stable-baselines3", "sb3-contrib", "torch")
_FLUSH_SECONDS = 1.0


def load_results(folder: PathLike) -> Results:
    """Open all that a folder holds, even while an experiment is writing to it. A damaged file gives a warning."""
    catalog, parts = _read_manifest(Path(folder)), Parts(Path(folder))
    for name in parts.damaged:
        warnings.warn(f"{_damage(parts, name)}: its runs are left out until the experiment is run again", stacklevel=2)
    return Results(catalog, *parts.datasets())


class Writer:
    """Adds an experiment's runs to a folder whose lock is held."""

    def __init__(self, folder: Path, experiment: Experiment) -> None:
        self.experiment = experiment
        self.catalog = _read_manifest(folder) if (folder / MANIFEST).exists() else Catalog()
        for label in self.catalog.merge(experiment.catalog):
            say(f"{folder} holds results of other code or contents under the same name, so these go by {label!r}")
        if (versions := _versions()) not in self.catalog.libraries:
            self.catalog.libraries.append(versions)
        header = {"format": FORMAT, "version": FORMAT_VERSION, "checksum": digest(vars(self.catalog))}
        with atomic_write(folder / MANIFEST) as file:
            file.write(json.dumps(header | vars(self.catalog)).encode())
        for name in FOLDERS:
            (folder / name).mkdir(exist_ok=True)
        self._parts = Parts(folder)
        for name in self._parts.damaged:
            say(f"{_damage(self._parts, name)}: moving it to {folder / 'damaged'}, and playing its runs again")
        self._parts.tidy()
        self._held: list[tuple[Cell, Batch]] = []
        self._flushed = time.monotonic()

    def missing(self) -> list[Job]:
        """Return the seeds that each cell lacks."""
        stored = self._parts.datasets()[0].to_table([*records.KEYS, "seed"]).to_pandas()
        rows, have = stored.groupby(records.KEYS, observed=True).indices, stored.seed.to_numpy()
        seeds = np.array(self.experiment.seeds)
        return [
            Job(cell, seeds[~np.isin(seeds, have[rows[key]])].tolist() if key in rows else self.experiment.seeds)
            for key, cell in self.experiment.cells.items()
        ]

    def add(self, finished: Sequence[tuple[Cell, Batch]]) -> None:
        """Take finished batches, and write those held once a second."""
        self._held += finished
        if time.monotonic() > self._flushed + _FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        held, self._held, self._flushed = self._held, [], time.monotonic()
        if held:
            self._parts.write(*records.tables(held, self.catalog))

    def results(self) -> Results:
        """Return all that the folder holds."""
        self._parts.merge_small()
        return Results(self.catalog, *self._parts.datasets())


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the folder's one writer. The system frees the lock however the process ends."""
    if not (folder / MANIFEST).exists() and not all((folder / name).is_dir() for name in FOLDERS):
        for name in _OUTPUTS:
            if (folder / name).exists():
                raise ValueError(f"{folder} is not a results folder, and its {name} would be overwritten: use another")
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(f"another experiment is writing to {folder}: wait for it, or use another folder") from None
    try:
        yield
    finally:
        lock.release()


def _read_manifest(folder: Path) -> Catalog:
    path = folder / MANIFEST
    if not path.exists():
        raise FileNotFoundError(f"{folder} is not a results folder: it has no {MANIFEST}")
    advice = "Move it away and run the experiment again: the stored runs will be kept"
    try:
        fields = json.loads(path.read_bytes())
        if fields.pop("format") != FORMAT:
            raise ValueError("it has another format")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is damaged, or not a manifest of kmax-gym's ({error!r}). {advice}") from None
    check_version(path, "results", fields.pop("version", None), FORMAT_VERSION)
    if fields.pop("checksum", None) != digest(fields):
        raise ValueError(f"{path} is damaged: it does not match its checksum. {advice}")
    return Catalog(**fields)


def _damage(parts: Parts, name: str) -> str:
    return f"{parts.folder / 'runs' / name} or its twin in plays/ is damaged"


def _versions() -> dict[str, str]:
    versions = {"kmax-gym": kmax_gym.__version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions
