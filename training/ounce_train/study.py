"""Fits policies that lack one thing each, to show what the shipped one owes to it.

None of them sees the validation projects, on which `scripts/benchmark try` can then measure them.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from .datasets import Samples, read_samples
from .fit_policy import ESTIMATOR_FEATURES, Boosting, fit_trees, saved_bytes
from .forest import Forest
from .model_files import save_model
from .rebuild import Recipe

LABEL_SHARES = [64, 16, 4]


def _policies(recipe: Recipe, samples: Samples) -> Iterator[tuple[str, Forest]]:
    yield "whole", recipe.fit_policy(samples)
    static = fit_trees(samples.without_look_ahead(), Boosting())
    yield "no-look-ahead", Forest(static, recipe.thresholds)
    unread = [*Boosting().unread, *ESTIMATOR_FEATURES]
    yield "no-estimator", recipe.fit_policy(samples, replace(Boosting(), unread=unread))
    chance = np.random.default_rng(0).random(len(samples))
    for share in LABEL_SHARES:
        yield f"one-label-in-{share}", recipe.fit_policy(samples.select(chance < 1 / share))


def study(recipe: Recipe, output: Path, report: Callable[[str], None]) -> None:
    """Reads the features of the last `rebuild`."""
    samples = read_samples(recipe.datasets("labels.csv"))
    is_unseen = recipe.is_validation(samples.projects)
    seen, unseen = samples.select(~is_unseen), samples.select(is_unseen)
    report(f"{(1 / seen.sharers).sum():.0f} labels to train on")
    for name, policy in _policies(recipe, seen):
        save_model(output / f"{name}.onnx", policy.to_onnx())
        report(f"{name}: saves {saved_bytes(policy, unseen):.0f} bytes by the validation labels")
