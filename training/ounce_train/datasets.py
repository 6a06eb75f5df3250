"""Reads the folders that `ounce collect` writes. All features come from the plugin."""

import csv
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from . import schema
from .errors import TrainError

VERSION = 2
SAMPLE_COLUMNS = ["callee", "module", "modules", "direction", "bytes"]
LOOK_AHEAD_PREFIX = "look_ahead_"
# The larger histograms are too sparse for trees.
MAX_TREE_TENSOR = 100
REMEDY = "Run `ounce collect PROJECT -o DIR --trials 0` on it to renew its features."


def find_datasets(folders: Sequence[Path]) -> list[Path]:
    """The datasets in or below `folders`, in a fixed order."""
    found = []
    for folder in folders:
        descriptions = sorted(folder.rglob("dataset.json"))
        if not descriptions:
            raise TrainError(f"'{folder}' holds no dataset. Make one with `ounce collect`.")
        for description in descriptions:
            try:
                version = json.loads(description.read_text(encoding="utf-8-sig"))["version"]
                if version > VERSION:
                    raise ValueError(
                        f"its format is version {version}; install a newer ounce-train"
                    )
            except (ValueError, KeyError, TypeError) as error:
                raise TrainError(f"cannot use '{description}': {error}.") from error
            found.append(description.parent)
    return found


class Table(ABC):
    @abstractmethod
    def column(self, name: str) -> NDArray[np.int64]:
        """All zeros for a feature that is newer than the dataset."""

    def targets(self) -> NDArray[np.int64]:
        return np.add(*map(self.column, schema.TARGET), dtype=np.int64)


def _named_column(features: NDArray[np.int64], names: list[str], name: str) -> NDArray[np.int64]:
    return features[:, names.index(name)] if name in names else np.zeros(len(features), np.int64)


@dataclass(frozen=True)
class Samples(Table):
    """Call sites with measured outcomes, one row each."""

    names: list[str]
    features: NDArray[np.int64]
    # Bytes that inlining saves over keeping the calls: this module's share of the label.
    gain: NDArray[np.float64]
    # How many modules share the label.
    sharers: NDArray[np.int64]
    # Whether the policy under the measurement inlined.
    base_inlines: NDArray[np.bool_]
    projects: NDArray[np.str_]
    modules: NDArray[np.str_]

    def __len__(self) -> int:
        return len(self.gain)

    def column(self, name: str) -> NDArray[np.int64]:
        return _named_column(self.features, self.names, name)

    def select(self, rows: NDArray[np.bool_]) -> "Samples":
        columns = {name: value[rows] for name, value in vars(self).items() if name != "names"}
        return Samples(self.names, **columns)

    def without_look_ahead(self) -> "Samples":
        """The call sites as a policy first sees them."""
        is_static = [not name.startswith(LOOK_AHEAD_PREFIX) for name in self.names]
        return replace(self, features=self.features * is_static)


def read_samples(datasets: Sequence[Path]) -> Samples:
    names: list[str] = []
    numbers, texts = [], []
    for dataset in datasets:
        path = dataset / "samples.csv"
        try:
            with path.open(newline="", encoding="utf-8-sig") as file:
                header, *rows = filter(None, csv.reader(file))
            found = header[len(SAMPLE_COLUMNS) :]
            if header[: len(SAMPLE_COLUMNS)] != SAMPLE_COLUMNS or found != (names or found):
                raise ValueError("its columns differ from those of the other datasets")
            names = found
            table = np.array([[row[2], *row[4:]] for row in rows], dtype=np.int64)
            numbers.append(table.reshape(len(rows), len(names) + 2))
            texts += [(dataset.name, row[1], row[3]) for row in rows]
        except (OSError, ValueError, IndexError, csv.Error) as error:
            raise TrainError(f"cannot use '{path}': {error}. {REMEDY}") from error
    if not texts:
        raise TrainError("the datasets hold no labels. Run `ounce collect` with more trials.")
    table = np.concatenate(numbers)
    projects, modules, directions = np.array(texts).T
    base_inlines = directions == "keep"
    gain = np.where(base_inlines, table[:, 1], -table[:, 1]) / table[:, 0]
    return Samples(names, table[:, 2:], gain, table[:, 0], base_inlines, projects, modules)


@dataclass(frozen=True)
class Functions(Table):
    """Emitted functions with their measured sizes, one row each."""

    # Each tensor's name, with a name for each of its elements.
    tensors: list[tuple[str, list[str]]]
    # The tensors laid end to end.
    features: sparse.csr_array
    actual_bytes: NDArray[np.int64]
    projects: NDArray[np.str_]
    modules: NDArray[np.str_]

    def elements(self) -> list[tuple[str, int]]:
        """For each column, its tensor and its index there."""
        return [(name, at) for name, elements in self.tensors for at in range(len(elements))]

    def column(self, name: str) -> NDArray[np.int64]:
        found = [at for at, element in enumerate(self.elements()) if element == (name, 0)]
        values: NDArray[np.int64] = self.features[:, found].toarray().sum(axis=1)
        return values

    def select(self, rows: NDArray[np.bool_]) -> "Functions":
        features, sizes = self.features[rows], self.actual_bytes[rows]
        return Functions(self.tensors, features, sizes, self.projects[rows], self.modules[rows])


def read_functions(datasets: Sequence[Path]) -> Functions:
    tensors, features, rows = _read_tensors(datasets, "functions.json", "actual_bytes")
    if not rows:
        raise TrainError("the datasets hold no functions. Collect from a build that emits code.")
    projects, modules, sizes = map(np.array, zip(*rows, strict=True))
    return Functions(tensors, features, sizes, projects, modules)


@dataclass(frozen=True)
class PassSamples(Table):
    """Emitted functions with what each choice of passes saved, one row each."""

    # Each tensor's name, with a name for each of its elements. Those are the columns.
    tensors: dict[str, list[str]]
    names: list[str]
    features: NDArray[np.int64]
    # By output name, in hundredths of a byte: NaN if not measured, -inf if a guard objected.
    savings: dict[str, NDArray[np.float64]]
    projects: NDArray[np.str_]
    modules: NDArray[np.str_]

    def __len__(self) -> int:
        return len(self.features)

    def column(self, name: str) -> NDArray[np.int64]:
        return _named_column(self.features, self.names, name)

    def select(self, rows: NDArray[np.bool_]) -> "PassSamples":
        savings = {name: own[rows] for name, own in self.savings.items()}
        savings = {name: own for name, own in savings.items() if not np.isnan(own).all()}
        features, projects, modules = self.features[rows], self.projects[rows], self.modules[rows]
        return replace(self, features=features, savings=savings, projects=projects, modules=modules)


def read_pass_samples(datasets: Sequence[Path]) -> PassSamples:
    all_tensors, features, rows = _read_tensors(datasets, "passes.json", "savings")
    if not rows:
        raise TrainError("the datasets hold no labels of passes. Run `ounce collect` on them.")
    elements = [(name, name + element) for name, own in all_tensors for element in own]
    lengths = {name: len(own) for name, own in all_tensors}
    kept = [at for at, (name, _) in enumerate(elements) if lengths[name] <= MAX_TREE_TENSOR]
    tensors: dict[str, list[str]] = {}
    for at in kept:
        tensors.setdefault(elements[at][0], []).append(elements[at][1])
    savings: dict[str, NDArray[np.float64]] = {}
    for row, (_, _, measured) in enumerate(rows):
        for choice, saving in measured:
            name = choice.replace("-", "_")
            if name not in savings:
                savings[name] = np.full(len(rows), np.nan)
            savings[name][row] = -np.inf if saving is None else saving
    projects, modules = np.array([row[:2] for row in rows]).T
    names, table = [elements[at][1] for at in kept], features[:, kept].toarray(order="F")
    return PassSamples(tensors, names, table, dict(sorted(savings.items())), projects, modules)


def _read_tensors(
    datasets: Sequence[Path], file: str, field: str
) -> tuple[list[tuple[str, list[str]]], sparse.csr_array, list[tuple[str, str, Any]]]:
    """The tensors' names, their values, and each function's project, module and `field`."""
    tensors: list[tuple[str, list[str]]] = []
    entries, starts, rows = [np.zeros((0, 2), np.int64)], [0], []
    for dataset in datasets:
        path = dataset / file
        try:
            content = json.loads(path.read_text(encoding="utf-8-sig"))
            found = [(name, elements) for name, elements in content["tensors"]]
            if found != (tensors or found):
                raise ValueError("its features differ from those of the other datasets")
            tensors = found
            for function in content["functions"]:
                entries.append(np.array(function["features"], dtype=np.int64))
                starts.append(starts[-1] + len(entries[-1]))
                rows.append((dataset.name, function["module"], function[field]))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise TrainError(f"cannot use '{path}': {error}. {REMEDY}") from error
    columns, values = np.concatenate(entries).T
    width = sum(len(elements) for _, elements in tensors)
    return tensors, sparse.csr_array((values, columns, starts), shape=(len(rows), width)), rows
