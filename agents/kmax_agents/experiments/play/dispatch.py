"""Hands seeds to workers and gathers their batches. A run depends on its seed alone, so the split is free."""

import collections
import dataclasses
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TYPE_CHECKING

from kmax_agents.experiments.plan.experiment import Cell
from kmax_agents.experiments.play.player import Batch, Failure
from kmax_agents.experiments.play.pools import BATCH_SECONDS, Pool, Processes, Threads, WorkerDied
from kmax_gym import checks

if TYPE_CHECKING:
    from kmax_agents.experiments.play.cluster import Cluster

MAX_WORKERS = 1024
_LARGEST_BATCH = 4096
_WORTH_PROCESSES = 5.0  # seconds of Python that repay starting them


@dataclasses.dataclass(frozen=True)
class Job:
    """Seeds that a cell lacks.

    A job that was playing when a process died goes on alone, seed by seed, for `suspect` seconds: as far as its
    batch can have come. So a crash is laid to the one run that caused it.
    """

    cell: Cell
    seeds: Sequence[int]
    suspect: float = 0.0


def worker_count(workers: int | None) -> int:
    """Return `workers`, or by default all the cores that this process may use."""
    if workers is None:
        import joblib

        return joblib.cpu_count()
    return checks.whole("workers", workers, 1, MAX_WORKERS)


class Dispatcher:
    """Plays jobs on `workers` local cores, or on a cluster.

    With `isolate`, cells that are not compiled always play in other processes, where a crash costs one run.
    """

    def __init__(self, workers: int, isolate: bool = False, cluster: "Cluster | None" = None) -> None:
        self.failures: list[Failure] = []
        self._workers, self._isolate, self._cluster = workers, isolate, cluster
        self._threads, self._processes = Threads(), Processes(workers)
        self._waiting: collections.deque[Job] = collections.deque()
        self._playing: dict[Future[Batch], tuple[Job, Pool]] = {}
        self._python_began: tuple[float, float] | None = None
        self._settled, self._total, self._spread = 0, 0, False

    def play(
        self, jobs: Iterable[Job], progress: Callable[[float], None]
    ) -> Generator[list[tuple[Cell, Batch]], None, None]:
        """Yield the batches that have finished, several times a second even if there are none."""
        self._waiting.extend(sorted((job for job in jobs if job.seeds), key=lambda job: not job.cell.threadable))
        self._total = sum(len(job.seeds) for job in self._waiting)
        try:
            self._fill()
            while self._playing:
                done = wait(self._playing, 0.1, FIRST_COMPLETED).done
                finished = [each for future in done if (each := self._settle(future))]
                self._fill()
                progress(self._settled + self._threads.under_way())
                yield finished
        finally:
            self._threads.close()
            self._processes.close()

    def _fill(self) -> None:
        slots, waiting = self._cluster.slots() if self._cluster else self._workers, self._waiting
        while waiting and len(self._playing) < slots:
            job = waiting[0]
            alone = job.suspect or any(other.suspect for other, _ in self._playing.values())
            pool = None if alone and self._playing else self._pool(job.cell)
            if pool is None:
                return
            share = len(job.seeds) if len(waiting) > slots else -(-len(job.seeds) // slots)
            size = len(job.seeds) if job.suspect else min(share, _LARGEST_BATCH)
            waiting.popleft()
            self._put_back(job.cell, job.seeds[size:])
            taken = dataclasses.replace(job, seeds=job.seeds[:size])
            self._playing[pool.submit(job.cell, taken.seeds[: 1 if job.suspect else None])] = taken, pool

    def _pool(self, cell: Cell) -> Pool | None:
        """Return where a cell should play, or `None` if it should wait."""
        if self._cluster:
            return self._cluster
        if self._isolate and not cell.compiled:
            return self._processes
        if cell.threadable or self._workers == 1:
            return self._threads
        self._spread = self._spread or self._seconds_of_python_left() > _WORTH_PROCESSES
        if self._spread:
            return self._processes
        return self._threads if all(job.cell.threadable for job, _ in self._playing.values()) else None

    def _seconds_of_python_left(self) -> float:
        """Guess from the pace so far. Cells that need Python come last, so all that wait are such."""
        now, played = time.monotonic(), self._settled + self._threads.under_way()
        self._python_began = began, before = self._python_began or (now, played)
        left = self._total - played
        return (now - began) * left / max(played - before, 1e-9) if now - began > 1 else 0.0

    def _settle(self, future: "Future[Batch]") -> tuple[Cell, Batch] | None:
        job, pool = self._playing.pop(future)
        try:
            batch = pool.result(future)
        except WorkerDied as error:
            if job.suspect:
                self._fail(Failure(*job.cell.key, job.seeds[0], f"its process died: {error}"))
            self._put_back(job.cell, job.seeds[bool(job.suspect) :], 2 * BATCH_SECONDS)
            return None
        if batch.failure:
            self._fail(batch.failure)
        self._put_back(
            job.cell, job.seeds[len(batch.seeds) + bool(batch.failure) :], max(job.suspect - batch.seconds, 0)
        )
        self._settled += len(batch.seeds)
        return (job.cell, batch) if batch.seeds else None

    def _fail(self, failure: Failure) -> None:
        self.failures.append(failure)
        self._settled += 1

    def _put_back(self, cell: Cell, seeds: Sequence[int], suspect: float = 0.0) -> None:
        if seeds:
            self._waiting.appendleft(Job(cell, seeds, suspect))
