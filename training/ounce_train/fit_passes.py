"""Fits the pass model: for each choice, the bytes that it saves and how far that varies."""

from collections.abc import Iterator
from dataclasses import dataclass

import lightgbm
import numpy as np
from numpy.typing import NDArray

from . import schema
from .datasets import PassSamples
from .ensembles import DIVISOR, Ensembles, factor
from .trees import REPRODUCIBLE, Split, Tree, from_booster

# The model's outputs count in hundredths of a byte, as the labels do.
SAVING_SCALE = 100
LEAF_SCALE = SAVING_SCALE * DIVISOR
SPREAD_TREES = 25


@dataclass(frozen=True)
class PassBoosting:
    trees: int = 100
    leaves: int = 12
    learning_rate: float = 0.06
    leaf_samples: int = 50
    feature_share: float = 0.25
    regularisation: float = 10.0
    # A function weighs as its bytes to this power.
    size_power: float = 0.8
    # A label counts only up to this many times the root of the function's bytes.
    most_roots: float = 4.0
    # A choice is taken if it is expected to save more than this share of the bytes.
    margin: float = 0.0002
    # Where choices win little, chance alone could grow a small library. So on these targets a
    # saving counts for this much less, and a loss for this much more.
    caution: float = 0.15
    cautious_targets: tuple[str, ...] = ("thumb", "aarch64")


def fit_passes(samples: PassSamples, boosting: PassBoosting) -> Ensembles:
    outputs: dict[str, list[Tree]] = {}
    is_cautious = np.isin(schema.values("target"), boosting.cautious_targets)
    caution = boosting.caution * is_cautious[samples.targets()]
    for choice, savings in samples.savings.items():
        rows = ~np.isnan(savings)
        size = factor(samples)[rows]
        limit = boosting.most_roots * np.sqrt(size)
        # A result that a guard objects to counts as the worst loss.
        wanted = np.clip(savings[rows] / SAVING_SCALE, -limit, limit) / size
        features = samples.features[rows]
        weight = (size**boosting.size_power).astype(np.float64)
        for name, values, count in [
            (choice, wanted - caution[rows] * np.abs(wanted), boosting.trees),
            (f"{choice}_spread", np.abs(wanted), SPREAD_TREES),
        ]:
            outputs[name] = _fit(features, samples.names, values, weight, count, boosting)
    outputs["margin"] = [round(boosting.margin * LEAF_SCALE)]
    outputs["is_trained"] = [_is_among(set(samples.targets().tolist()))]
    return Ensembles(outputs, samples.tensors)


def _fit(
    features: NDArray[np.int64],
    names: list[str],
    wanted: NDArray[np.float64],
    weight: NDArray[np.float64],
    count: int,
    boosting: PassBoosting,
) -> list[Tree]:
    if len(wanted) < 2 * boosting.leaf_samples:
        return [round(float(np.average(wanted, weights=weight)) * LEAF_SCALE)]
    parameters = REPRODUCIBLE | {
        "objective": "regression",
        "num_leaves": boosting.leaves,
        # Fewer trees take longer steps.
        "learning_rate": min(boosting.learning_rate * boosting.trees / count, 0.2),
        "min_data_in_leaf": boosting.leaf_samples,
        "feature_fraction": boosting.feature_share,
        "lambda_l2": boosting.regularisation,
        "max_bin": 63,
        "feature_pre_filter": False,
    }
    data = lightgbm.Dataset(features, wanted, weight=weight / weight.mean())
    return from_booster(lightgbm.train(parameters, data, count), names, LEAF_SCALE)


def _is_among(targets: set[int]) -> Tree:
    feature, is_last = schema.TARGET
    *others, last = [DIVISOR * (at in targets) for at in range(len(schema.values("target")))]
    tree: Tree = 0
    for value, answer in reversed(list(enumerate(others))):
        tree = Split(feature, value, answer, tree)
    return Split(is_last, 0, tree, last) if last else tree


def report_passes(model: Ensembles, samples: PassSamples) -> Iterator[str]:
    """What the choices save on each target, if labels simply add up, those of rivals too."""
    margin, size = model.predict("margin", samples), samples.column("estimated_bytes")
    predicted, best = np.zeros(len(samples)), np.zeros(len(samples))
    for choice, savings in samples.savings.items():
        known = np.where(np.isfinite(savings), savings, 0) / SAVING_SCALE
        best += np.maximum(known, 0)
        if choice in model.outputs:
            predicted += known * (model.predict(choice, samples) > margin)
    for target in np.unique(samples.targets()):
        rows = samples.targets() == target
        yield (
            f"{schema.values('target')[target]}: saves {predicted[rows].sum():.0f} of "
            f"{best[rows].sum():.0f} possible bytes, in {rows.sum()} functions of about "
            f"{size[rows].sum()} bytes"
        )
