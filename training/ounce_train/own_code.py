"""Fits models to a user's own datasets, and reports on modules that the fit did not see."""

import zlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .datasets import LOOK_AHEAD_PREFIX, Functions, PassSamples, Samples
from .ensembles import Ensembles
from .fit_passes import PassBoosting, fit_passes, report_passes
from .fit_policy import Boosting, fit_trees, report_policy
from .fit_size import fit_size, report_size
from .forest import UNREACHABLE, Forest, domains, following_llvm
from .network import Network

HELD_OUT_SHARE = 5
# The model is for this code, so its trees may follow single labels closely.
CLOSE_FIT = Boosting(trees=250, learning_rate=0.1, leaf_samples=3, regularisation=2.0)
CLOSE_PASS_FIT = PassBoosting(learning_rate=0.1, leaf_samples=2, regularisation=1.0, most_roots=8)
# An answer changes only on this much evidence, since unmeasured calls get answers too.
MARGIN = 400

Report = Callable[[str], None]


def held_out(projects: NDArray[np.str_], modules: NDArray[np.str_]) -> NDArray[np.bool_]:
    """The rows of one module in five, or of none if there is only one."""
    names, index = np.unique(np.char.add(projects, modules), return_inverse=True)
    order = np.argsort([zlib.crc32(name.encode()) for name in names], kind="stable")
    return np.isin(index, order[1::HELD_OUT_SHARE])


def _continue_from(base: Forest | None, samples: Samples) -> Forest:
    thresholds = base.thresholds.copy() if base else following_llvm()
    for domain in set(zip(*domains(samples), strict=True)):
        if thresholds[domain][0] == UNREACHABLE:
            thresholds[domain] = MARGIN, -MARGIN
    look_ahead = [name for name in samples.names if name.startswith(LOOK_AHEAD_PREFIX)]
    # These trees settle the calls that were measured, so they need no look-ahead.
    trees = fit_trees(samples, replace(CLOSE_FIT, unread=[*CLOSE_FIT.unread, *look_ahead]), base)
    return Forest([*(base.trees if base else []), *trees], thresholds, base.doubt if base else 0)


def own_policy(samples: Samples, base: Forest | None, report: Report) -> Forest:
    """`base` with further trees. It acts wherever `base` does, and wherever there are labels."""
    unseen = held_out(samples.projects, samples.modules)
    if unseen.any():
        trial = _continue_from(base, samples.select(~unseen))
        for line in report_policy(trial, samples.select(unseen)):
            report(f"held-out modules of {line}")
    else:
        report("no held-out result: the labels come from one module")
    forest = _continue_from(base, samples)
    for line in report_policy(forest, samples):
        report(f"all modules, as trained on, of {line}")
    return forest


def own_size_model(functions: Functions, report: Report) -> Network:
    unseen = held_out(functions.projects, functions.modules)
    if unseen.any():
        for line in report_size(fit_size(functions.select(~unseen)), functions.select(unseen)):
            report(f"held-out modules, {line}")
    else:
        report("no held-out result: the functions come from one module")
    return fit_size(functions)


def own_pass_model(samples: PassSamples, report: Report) -> Ensembles:
    """It acts on the targets that have labels."""
    unseen = held_out(samples.projects, samples.modules)
    if unseen.any():
        trial = fit_passes(samples.select(~unseen), CLOSE_PASS_FIT)
        for line in report_passes(trial, samples.select(unseen)):
            report(f"held-out modules, {line}")
    else:
        report("no held-out result: the labels come from one module")
    model = fit_passes(samples, CLOSE_PASS_FIT)
    for line in report_passes(model, samples):
        report(f"all modules, as trained on, {line}")
    return model
