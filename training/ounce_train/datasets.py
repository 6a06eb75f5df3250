"""Reads the folders that `ounce collect` writes. All features come from the plugin."""

import csv
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .errors import TrainError

VERSION = 2
SAMPLE_COLUMNS = ["callee", "module", "modules", "direction", "bytes"]
LOOK_AHEAD_PREFIX = "look_ahead_"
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


@dataclass(frozen=True)
class Samples:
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
        return self.features[:, self.names.index(name)]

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
class Functions:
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
        values: NDArray[np.int64] = self.features[:, [self.elements().index((name, 0))]].toarray()
        return values[:, 0]

    def select(self, rows: NDArray[np.bool_]) -> "Functions":
        features, sizes = self.features[rows], self.actual_bytes[rows]
        return Functions(self.tensors, features, sizes, self.projects[rows], self.modules[rows])


def read_functions(datasets: Sequence[Path]) -> Functions:
    tensors: list[tuple[str, list[str]]] = []
    entries, starts, sizes, origins = [], [0], [], []
    for dataset in datasets:
        path = dataset / "functions.json"
        try:
            content = json.loads(path.read_text(encoding="utf-8-sig"))
            found = [(name, elements) for name, elements in content["tensors"]]
            if found != (tensors or found):
                raise ValueError("its features differ from those of the other datasets")
            tensors = found
            for function in content["functions"]:
                entries.append(np.array(function["features"], dtype=np.int64))
                starts.append(starts[-1] + len(entries[-1]))
                sizes.append(function["actual_bytes"])
                origins.append((dataset.name, function["module"]))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise TrainError(f"cannot use '{path}': {error}. {REMEDY}") from error
    if not sizes:
        raise TrainError("the datasets hold no functions. Collect from a build that emits code.")
    columns, values = np.concatenate(entries).T
    width = sum(len(elements) for _, elements in tensors)
    features = sparse.csr_array((values, columns, starts), shape=(len(sizes), width))
    projects, modules = np.array(origins).T
    return Functions(tensors, features, np.array(sizes), projects, modules)
