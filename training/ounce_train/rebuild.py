"""Rebuilds the shipped models from the committed labels."""

import json
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import collect, schema
from .corpus import Variant
from .datasets import Samples, find_datasets, read_functions, read_pass_samples, read_samples
from .ensembles import Ensembles
from .errors import TrainError
from .files import write_atomically
from .fit_passes import PassBoosting, fit_passes, report_passes
from .fit_policy import Boosting, fit_two_stages, report_policy
from .fit_size import fit_size, report_size
from .forest import DOMAIN, Forest, following_llvm
from .manifest import Project, read_manifest
from .model_files import save_model
from .network import Network
from .own_code import Report

# The stack guard reads a size model, and so shapes the functions that the next one learns from.
# With a fixed one there, a rebuild does not depend on the model that the installed plugin embeds.
SEED_SIZE_MODEL = "seed-size.onnx"


@dataclass(frozen=True)
class LabelSet:
    """One folder of `labels/`, and the build that it was measured on."""

    folder: str
    target: str
    lto: str | None = None
    policy: str = "single-use"
    always_inline: str = "keep"
    trains_size: bool = False


@dataclass(frozen=True)
class Recipe:
    folder: Path
    projects: list[Project]
    sets: list[LabelSet]
    thresholds: NDArray[np.int64]
    doubt: int

    @staticmethod
    def load(folder: Path) -> "Recipe":
        path = folder / "recipe.toml"
        try:
            tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            sets = [LabelSet(folder, **table) for folder, table in tables["labels"].items()]
            thresholds, doubt = _thresholds(tables["margins"]), tables["doubt"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise TrainError(
                f"cannot use '{path}': {error}. Name ounce's training folder."
            ) from error
        projects = read_manifest(folder / "projects.toml")
        return Recipe(folder.resolve(), projects, sets, thresholds, doubt)

    def fit_policy(self, samples: Samples, boosting: Boosting | None = None) -> Forest:
        return Forest(fit_two_stages(samples, boosting or Boosting()), self.thresholds, self.doubt)

    def datasets(self, having: str, sets: Sequence[LabelSet] = ()) -> list[Path]:
        """Those that have a file of this name, in `sets` or else in all."""
        found = find_datasets([self.folder / "labels" / one.folder for one in sets or self.sets])
        return [dataset for dataset in found if (dataset / having).exists()]

    def jobs(self, one: LabelSet, options: Sequence[str], having: str = "") -> list[collect.Job]:
        """One for each project of the set whose dataset has a file of this name."""
        output = self.folder / "labels" / one.folder
        projects = [it for it in self.projects if (output / it.name / having).exists()]
        options = [f"--policy={one.policy}", f"--always-inline={one.always_inline}", *options]
        variant = Variant(one.target, one.lto)
        return collect.plan(projects, variant, output, options) if projects else []

    def renew_features(self, sets: Sequence[LabelSet], having: str, *options: str) -> Iterator[str]:
        jobs = [job for one in sets for job in self.jobs(one, ["--trials=0", *options], having)]
        return collect.run_locally(jobs)

    def is_validation(self, projects: NDArray[np.str_]) -> NDArray[np.bool_]:
        return np.isin(projects, [project.name for project in self.projects if project.validation])


def _thresholds(margins: list[dict[str, Any]]) -> NDArray[np.int64]:
    thresholds = following_llvm()
    for margin in margins:
        numbers = ([*map(schema.values(name).index, margin[name].split())] for name in DOMAIN)
        thresholds[np.ix_(*numbers)] = margin["inline"], -margin["keep"]
    return thresholds


def save_shipped(output: Path, name: str, model: Network | Forest | Ensembles) -> None:
    save_model(output / f"{name}.onnx", model.to_onnx())
    tables = json.dumps(model.tables(), separators=(",", ":"))
    write_atomically(output / f"{name}.json", f"{tables}\n".encode())


def rebuild(recipe: Recipe, output: Path, renew: bool, only: str | None, report: Report) -> None:
    """Also reports how models that have not seen the validation projects do on them."""

    def renew_features(sets: Sequence[LabelSet], size_model: Path | None) -> None:
        having = "passes.csv" if only == "passes" else ""
        options = [f"--size-model={size_model}"] if size_model else []
        for summary in recipe.renew_features(sets if renew else [], having, *options):
            report(summary)

    if only != "passes":
        size_sets = [one for one in recipe.sets if one.trains_size]
        renew_features(size_sets, recipe.folder / SEED_SIZE_MODEL)
        _rebuild_size(recipe, size_sets, output, report)
    # The other models read its estimates.
    size = output.resolve() / "size.onnx"
    renew_features(recipe.sets, size if size.exists() else None)
    if only != "passes":
        _rebuild_policy(recipe, output, report)
    if only != "inlining":
        _rebuild_passes(recipe, output, report)


def _rebuild_size(recipe: Recipe, sets: Sequence[LabelSet], output: Path, report: Report) -> None:
    functions = read_functions(recipe.datasets("dataset.json", sets))
    unseen = recipe.is_validation(functions.projects)
    for line in report_size(fit_size(functions.select(~unseen)), functions.select(unseen)):
        report(f"size model on validation projects, {line}")
    save_shipped(output, "size", fit_size(functions))


def _rebuild_policy(recipe: Recipe, output: Path, report: Report) -> None:
    samples = read_samples(recipe.datasets("labels.csv"))
    unseen = recipe.is_validation(samples.projects)
    trial = recipe.fit_policy(samples.select(~unseen))
    for line in report_policy(trial, samples.select(unseen)):
        report(f"policy on validation project {line}")
    save_shipped(output, "policy", recipe.fit_policy(samples))


def _rebuild_passes(recipe: Recipe, output: Path, report: Report) -> None:
    samples = read_pass_samples(recipe.datasets("passes.csv"))
    unseen = recipe.is_validation(samples.projects)
    trial = fit_passes(samples.select(~unseen), PassBoosting())
    for line in report_passes(trial, samples.select(unseen)):
        report(f"pass model on validation projects, {line}")
    save_shipped(output, "passes", fit_passes(samples, PassBoosting()))
