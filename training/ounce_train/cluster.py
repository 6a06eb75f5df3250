"""Spreads collection over a Dask cluster.

Each worker needs `ounce`, `ounce-train`, the compiler and the sources. The output folder need
not be shared: a dataset travels to its worker and back.
"""

import dataclasses
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from distributed import Client, KilledWorker, as_completed

from .collect import Job
from .errors import TrainError
from .files import write_atomically

CONNECT_SECONDS = 20
# What a worker resumes from. It computes the other files of a dataset from these.
MEASURED_FILES = ["dataset.json", "labels.csv", "passes.csv"]
Files = dict[str, bytes]


def _read(folder: Path, names: Sequence[str]) -> Files:
    return {name: (folder / name).read_bytes() for name in names if (folder / name).exists()}


def _collect_on_worker(job: Job, earlier: Files) -> tuple[str, Files]:
    """Starts from the client's copy each time, so a repeat after a lost worker gives the same."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / job.folder.name
        for name, content in earlier.items():
            write_atomically(folder / name, content)
        summary = dataclasses.replace(job, folder=folder).run()
        files = _read(folder, sorted(path.name for path in folder.iterdir()))
        return summary.replace(str(folder), str(job.folder)), files


def run_on_cluster(jobs: Sequence[Job], scheduler: str) -> Iterator[str]:
    """Yield each job's summary. Dask gives a lost worker's jobs to the others."""
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise TrainError(
            f"cannot reach a Dask scheduler at '{scheduler}': {error}. "
            "Start one with `dask scheduler`, or leave out --scheduler."
        ) from error
    failures = []
    with client:
        futures = {}
        for job in jobs:
            earlier = _read(job.folder, MEASURED_FILES)
            futures[client.submit(_collect_on_worker, job, earlier, pure=False)] = job
        for future in as_completed(futures):
            try:
                summary, files = future.result()
            except (TrainError, KilledWorker) as error:
                failures.append(f"{futures[future].project.name}: {error}")
                continue
            for name, content in files.items():
                write_atomically(futures[future].folder / name, content)
            yield summary
    if failures:
        raise TrainError("\n".join(failures))
