"""Runs `ounce collect` over many projects."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from .corpus import Variant, prepare
from .errors import TrainError
from .files import run
from .manifest import Project


@dataclass(frozen=True)
class Job:
    project: Project
    variant: Variant
    folder: Path
    # Settings and `--trials`, as `ounce collect` takes them.
    options: tuple[str, ...]

    def run(self) -> str:
        """Collect into `folder`, and return the command's summary."""
        project = prepare(self.project, self.variant)
        summary = run(["ounce", "collect", "-o", self.folder, *self.options, *project])
        return f"{self.project.name}: {summary.decode().strip()}"


def plan(
    projects: Sequence[Project], variant: Variant, output: Path, options: Sequence[str]
) -> list[Job]:
    suited = [project for project in projects if variant.suits(project)]
    if not suited:
        raise TrainError(
            f"no project builds for {variant.target}. Give one `portable` or `targets`."
        )
    return [Job(project, variant, output / project.name, tuple(options)) for project in suited]


def run_locally(jobs: Sequence[Job]) -> Iterator[str]:
    """Yield each job's summary. A job that fails does not stop the others."""
    failures = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for future in as_completed([pool.submit(job.run) for job in jobs]):
            try:
                yield future.result()
            except TrainError as error:
                failures.append(str(error))
    if failures:
        raise TrainError("\n".join(failures))
