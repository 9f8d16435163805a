"""Running a benchmark's jobs in parallel, each stored as it ends so that a run can resume."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from joblib import Parallel, delayed

from sim2real_inverse.files import write_atomically


class Job(Protocol):
    """A dataclass, whose `repr` holds all its settings, and a digest of its inputs."""

    @property
    def name(self) -> str:
        """Begins the name of its result's file."""

    def run(self) -> dict[str, Any]:
        """Its result, as JSON."""


def run_jobs(
    jobs: Sequence[Job], folder: Path, workers: int, on_done: Callable[[], None] = lambda: None
) -> list[dict[str, Any]]:
    """Each job's result. Those that `folder` holds already are not run again."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [_result_path(folder, job) for job in jobs]
    waiting = [(job, path) for job, path in zip(jobs, paths, strict=True) if not path.exists()]
    for _ in range(len(jobs) - len(waiting)):
        on_done()
    parallel = Parallel(workers, return_as="generator_unordered", batch_size=1)
    # Stored from here, since a cluster's workers may not see this disk.
    for path, result in parallel(delayed(_run)(job, path) for job, path in waiting):
        write_atomically(path, result.encode())
        on_done()
    return [json.loads(path.read_bytes()) for path in paths]


def count_stored(jobs: Sequence[Job], folder: Path) -> int:
    """How many of the jobs need not be run."""
    return sum(_result_path(folder, job).exists() for job in jobs)


def _result_path(folder: Path, job: Job) -> Path:
    settings = hashlib.sha256(repr(job).encode()).hexdigest()[:16]
    return folder / f"{re.sub(r'[^A-Za-z0-9.=-]+', '_', job.name)[-150:]}_{settings}.json"


def _run(job: Job, path: Path) -> tuple[Path, str]:
    return path, json.dumps(job.run())
