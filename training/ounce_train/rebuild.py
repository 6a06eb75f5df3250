"""Rebuilds the shipped models from the committed labels."""

import json
import tomllib
from collections.abc import Callable, Iterator, Sequence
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
from .model_files import embedded_model, load_model, save_model
from .network import Network


@dataclass(frozen=True)
class LabelSet:
    """One folder of `labels/`, and the build that it was measured on."""

    folder: str
    target: str
    lto: str | None = None
    policy: str | None = None
    model: str | None = None
    always_inline: str = "keep"
    trains_size: bool = False


@dataclass(frozen=True)
class Recipe:
    folder: Path
    projects: list[Project]
    sets: list[LabelSet]
    pass_sets: list[LabelSet]
    thresholds: NDArray[np.int64]
    doubt: int

    @staticmethod
    def load(folder: Path) -> "Recipe":
        path = folder / "recipe.toml"
        try:
            tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            sets, pass_sets = (
                [LabelSet(**table) for table in tables[kind]] for kind in ["labels", "pass_labels"]
            )
            thresholds, doubt = _thresholds(tables["margins"]), tables["doubt"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise TrainError(
                f"cannot use '{path}': {error}. Name ounce's training folder."
            ) from error
        projects = read_manifest(folder / "projects.toml")
        return Recipe(folder.resolve(), projects, sets, pass_sets, thresholds, doubt)

    def fit_policy(self, samples: Samples, boosting: Boosting | None = None) -> Forest:
        return Forest(fit_two_stages(samples, boosting or Boosting()), self.thresholds, self.doubt)

    def datasets(self, sets: Sequence[LabelSet]) -> list[Path]:
        return find_datasets([self.folder / "labels" / one.folder for one in sets])

    def jobs(self, one: LabelSet, options: Sequence[str]) -> list[collect.Job]:
        """One for each project that the set has."""
        output = self.folder / "labels" / one.folder
        base = (
            ["--model", str(self.folder / one.model)] if one.model else [f"--policy={one.policy}"]
        )
        projects = [project for project in self.projects if (output / project.name).exists()]
        options = [*base, f"--always-inline={one.always_inline}", *options]
        return collect.plan(projects, Variant(one.target, one.lto), output, options)

    def renew_features(self, sets: Sequence[LabelSet], *options: str) -> Iterator[str]:
        jobs = [job for one in sets for job in self.jobs(one, ["--trials=0", *options])]
        return collect.run_locally(jobs)

    def is_validation(self, projects: NDArray[np.str_]) -> NDArray[np.bool_]:
        return np.isin(projects, [project.name for project in self.projects if project.validation])


def _thresholds(margins: list[dict[str, Any]]) -> NDArray[np.int64]:
    thresholds = following_llvm()
    for margin in margins:
        domain = tuple(schema.values(name).index(margin[name]) for name in DOMAIN)
        thresholds[domain] = margin["inline"], -margin["keep"]
    return thresholds


def save_shipped(output: Path, name: str, model: Network | Forest | Ensembles) -> None:
    save_model(output / f"{name}.onnx", model.to_onnx())
    tables = json.dumps(model.tables(), separators=(",", ":"))
    write_atomically(output / f"{name}.json", f"{tables}\n".encode())


def rebuild(recipe: Recipe, output: Path, renew: bool, report: Callable[[str], None]) -> None:
    """Also reports how models that have not seen the validation projects do on them."""

    def renew_features(sets: Sequence[LabelSet], *options: str) -> None:
        for summary in recipe.renew_features(sets if renew else [], *options):
            report(summary)

    size_sets = [one for one in recipe.sets if one.trains_size]
    renew_features(size_sets)
    functions = read_functions(recipe.datasets(size_sets))
    unseen = recipe.is_validation(functions.projects)
    for line in report_size(fit_size(functions.select(~unseen)), functions.select(unseen)):
        report(f"size model on validation projects, {line}")
    network = fit_size(functions)
    save_shipped(output, "size", network)

    # The policy reads the size model's estimates, so a new size model outdates all features.
    if renew and embedded_model("size") != network.to_onnx():
        renew_features(recipe.sets, f"--size-model={output.resolve() / 'size.onnx'}")
    else:
        renew_features([one for one in recipe.sets if not one.trains_size])
    samples = read_samples(recipe.datasets(recipe.sets))
    unseen = recipe.is_validation(samples.projects)
    trial = recipe.fit_policy(samples.select(~unseen))
    for line in report_policy(trial, samples.select(unseen)):
        report(f"policy on validation project {line}")
    save_shipped(output, "policy", recipe.fit_policy(samples))


def rebuild_passes(
    recipe: Recipe, output: Path, renew: bool, report: Callable[[str], None]
) -> None:
    """The pass model reads the estimates of the size model in `output`, if there is one."""
    size = output.resolve() / "size.onnx"
    is_new = size.exists() and embedded_model("size") != load_model(size)
    options = [f"--size-model={size}"] if is_new else []
    for summary in recipe.renew_features(recipe.pass_sets if renew else [], *options):
        report(summary)
    samples = read_pass_samples(recipe.datasets(recipe.pass_sets))
    unseen = recipe.is_validation(samples.projects)
    trial = fit_passes(samples.select(~unseen), PassBoosting())
    for line in report_passes(trial, samples.select(unseen)):
        report(f"pass model on validation projects, {line}")
    save_shipped(output, "passes", fit_passes(samples, PassBoosting()))
