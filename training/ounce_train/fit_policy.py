"""Fits the policy's trees.

Each call site is weighted by the bytes at stake. The score is then positive exactly where
inlining is expected to save bytes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import lightgbm
import numpy as np

from .datasets import Samples
from .forest import Forest
from .trees import REPRODUCIBLE, Split, Tree, from_booster

# A score is this many times the log-odds that inlining pays.
SCORE_SCALE = 1000
# They describe the module and not the call, so trees would use them to recognise projects.
MODULE_FEATURES = ("node_count", "edge_count", "callsite_height")
# LLVM lets this count go stale. The group's features hold the current one.
STALE_FEATURES = ("callee_users",)
ESTIMATOR_FEATURES = (
    "callee_bytes",
    "caller_bytes",
    "delta_bytes",
    "simplified_delta_bytes",
    "bytes_per_site",
    "bytes_freed",
    "look_ahead_growth",
    "look_ahead_delta_bytes",
    "look_ahead_surprise",
    "look_ahead_joint_bytes",
)


@dataclass(frozen=True)
class Boosting:
    trees: int = 320
    leaves: int = 32
    learning_rate: float = 0.04
    leaf_samples: int = 40
    feature_share: float = 0.25
    regularisation: float = 20.0
    # Stakes past this many bytes count less and less, so that one freak does not rule a leaf.
    stake_bytes: float = 40.0
    unread: Sequence[str] = MODULE_FEATURES + STALE_FEATURES


def fit_two_stages(samples: Samples, boosting: Boosting) -> list[Tree]:
    """One set of trees for the first look at a call, and another for after the look-ahead."""
    first, second = fit_trees(samples.without_look_ahead(), boosting), fit_trees(samples, boosting)
    return [Split("look_ahead_sites", 0, *pair) for pair in zip_longest(first, second, fillvalue=0)]


def fit_trees(samples: Samples, boosting: Boosting, base: Forest | None = None) -> list[Tree]:
    """Trees that decide `samples` well, alone or when added to those of `base`."""
    names = [name for name in samples.names if name not in boosting.unread]
    features = np.column_stack([samples.column(name) for name in names])
    # Where nothing is at stake, LLVM's advice is right.
    pays = np.where(samples.gain == 0, samples.column("inlining_default"), samples.gain > 0)
    stake = np.maximum(np.abs(samples.gain) * samples.sharers, 1) / boosting.stake_bytes
    weight = np.where(stake > 1, 2 * np.sqrt(stake) - 1, stake) / samples.sharers
    start = base.scores(samples) / SCORE_SCALE if base else np.zeros(len(samples))
    data = lightgbm.Dataset(features, pays, weight=weight / weight.mean(), init_score=start)
    parameters = REPRODUCIBLE | {
        "objective": "binary",
        "num_leaves": boosting.leaves,
        "learning_rate": boosting.learning_rate,
        "min_data_in_leaf": boosting.leaf_samples,
        "feature_fraction": boosting.feature_share,
        "bagging_fraction": 0.8,
        "bagging_freq": 1,
        "lambda_l2": boosting.regularisation,
        "max_delta_step": 4,
        "max_bin": 127,
        "min_data_in_bin": 1,
    }
    return from_booster(lightgbm.train(parameters, data, boosting.trees), names, SCORE_SCALE)


def saved_bytes(forest: Forest, samples: Samples) -> float:
    """What the forest's changes to the measured policy save, if labels simply add up."""
    change = forest.inlines(samples).astype(int) - samples.base_inlines
    return float(change @ samples.gain)


def report_policy(forest: Forest, samples: Samples) -> Iterator[str]:
    for project in np.unique(samples.projects):
        own = samples.select(samples.projects == project)
        possible = np.maximum(np.where(own.base_inlines, -own.gain, own.gain), 0).sum()
        yield (
            f"{project}: saves {saved_bytes(forest, own):.0f} of {possible:.0f} possible bytes "
            f"over the measured policy, on {(1 / own.sharers).sum():.0f} labels"
        )
