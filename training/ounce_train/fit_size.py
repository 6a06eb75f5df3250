"""Fits the size model."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from . import schema
from .datasets import Functions
from .network import Network

# `size_cost` would cost the plugin a second walk over each function.
UNREAD = {*schema.TARGET, "size_cost"}
# Few projects have long assembly, so its cost is given: a typical instruction of each target.
ASSEMBLY = "asm_statements"
ASSEMBLY_BYTES = {"aarch64": 4, "wasm32": 2, "other": 4}
USUAL_ASSEMBLY_BYTES = 3
VOCABULARY = 999
HIDDEN_UNITS = 63
STEPS = 20000
BATCH = 256
# Functions are drawn in proportion to this power of their length. A higher one fits the few
# long functions by heart.
LENGTH_POWER = 0.2
# Keeps the scaling of a rare feature from magnifying it.
LEAST_SPREAD = 0.05
LEARNING_RATE = 0.002
WEIGHT_DECAY = 1.0
HIDDEN_SCALE, HEAD_SCALE = 4096, 1024
FACTOR_SCALE = 2**16

Floats = NDArray[np.float32]


def mine_vocabulary(functions: Functions) -> list[int]:
    """The columns that the most functions have."""
    spread = np.bincount(functions.features.indices, minlength=functions.features.shape[1])
    spread[[name in {*UNREAD, ASSEMBLY} for name, _ in functions.elements()]] = 0
    commonest = np.argsort(-spread, kind="stable")[:VOCABULARY]
    return sorted(int(column) for column in commonest if spread[column])


def fit_size(functions: Functions) -> Network:
    vocabulary = mine_vocabulary(functions)
    target = functions.targets()
    # Without its bias the network is homogeneous, so it can learn on bytes per instruction.
    length = (functions.column("instructions") + 4).astype(np.float32)
    counts = functions.features[:, vocabulary].astype(np.float32).toarray()
    inputs: Floats = np.column_stack([counts, np.ones_like(length)])
    inputs /= length[:, None]
    spread = np.sqrt(np.mean(inputs**2, axis=0)) + np.float32(LEAST_SPREAD)

    inputs /= spread
    assembly_bytes = np.array(
        [ASSEMBLY_BYTES.get(name, USUAL_ASSEMBLY_BYTES) for name in schema.values("target")]
    )
    compiled_bytes = functions.actual_bytes - assembly_bytes[target] * functions.column(ASSEMBLY)
    wanted = (np.maximum(compiled_bytes, 0) / length).astype(np.float32)

    # The last bits of a power differ between CPUs.
    importance = np.round(length.astype(np.float64) ** LENGTH_POWER, 3).astype(np.float32)
    hidden, heads = _descend(inputs, wanted, target, importance)
    present = np.unique(target)
    heads[np.setdiff1d(np.arange(len(heads)), present)] = heads[present[0]]
    weights = np.rint(hidden / spread[:, None] * HIDDEN_SCALE).astype(np.int64)
    elements, divisor = functions.elements(), HIDDEN_SCALE * HEAD_SCALE
    # The assembly gets one more input, with a hidden unit of its own.
    hidden_weights = np.pad(weights[:-1], (0, 1))
    hidden_weights[-1, -1] = HIDDEN_SCALE
    return Network(
        tensors=functions.tensors,
        columns=[*(elements[column] for column in vocabulary), (ASSEMBLY, 0)],
        hidden_weights=hidden_weights,
        hidden_bias=np.append(weights[-1], 0),
        head_weights=np.rint(np.column_stack([heads, assembly_bytes]) * HEAD_SCALE).astype(
            np.int64
        ),
        # Half the divisor makes the division round to the nearest byte.
        head_bias=np.full(len(heads), divisor // 2),
        divisor=divisor,
    )


def exact_product(left: Floats, right: Floats) -> Floats:
    """Rounds both matrices so that every sum is exact, since each CPU adds in its own order."""
    left_whole, right_whole = (np.rint(it * FACTOR_SCALE).astype(float) for it in (left, right))
    product: Floats = (left_whole @ right_whole / FACTOR_SCALE**2).astype(np.float32)
    return product


def _descend(
    inputs: Floats, wanted: Floats, target: NDArray[np.int64], importance: Floats
) -> tuple[Floats, Floats]:
    """Adam on the absolute error. Long functions and rare targets are drawn more often."""
    random = np.random.default_rng(0)
    hidden = random.normal(0.004, 0.02, (inputs.shape[1], HIDDEN_UNITS)).astype(np.float32)
    targets = len(schema.values("target"))
    heads = np.tile(random.normal(0.1, 0.15, HIDDEN_UNITS), (targets, 1)).astype(np.float32)
    chance = importance / np.sqrt(np.bincount(target, importance))[target]
    batches = random.choice(len(wanted), (STEPS, BATCH), p=chance / chance.sum())
    moments = [(np.zeros_like(weights), np.zeros_like(weights)) for weights in (hidden, heads)]
    one_hot = np.eye(targets, dtype=np.float32)
    for step, rows in enumerate(batches):
        batch, head = inputs[rows], heads[target[rows]]
        active = np.maximum(exact_product(batch, hidden), 0)
        slope = np.sign((active * head).sum(axis=1) - wanted[rows])[:, None]
        gradients = (
            exact_product(batch.T, slope * head * (active > 0)) / BATCH,
            exact_product(one_hot[target[rows]].T, slope * active) / BATCH,
        )
        rate = LEARNING_RATE * min(step / 200, 1 - step / STEPS)
        for weights, gradient, (mean, square) in zip(
            (hidden, heads), gradients, moments, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            weights -= rate * (mean / (np.sqrt(square) + 1e-4) + WEIGHT_DECAY * weights)
    return hidden, heads


def report_size(network: Network, functions: Functions) -> Iterator[str]:
    """For each target, the byte-weighted error of each project."""
    error = np.abs(network.estimate(functions) - functions.actual_bytes)
    targets = functions.targets()
    for target in np.unique(targets):
        errors = {}
        for project in np.unique(functions.projects[targets == target]):
            rows = (targets == target) & (functions.projects == project)
            errors[project] = error[rows].sum() / functions.actual_bytes[rows].sum()
        each = ", ".join(f"{project} {value:.1%}" for project, value in errors.items())
        mean = np.mean([*errors.values()])
        yield f"{schema.values('target')[target]}: mean byte-weighted error {mean:.1%} ({each})"
