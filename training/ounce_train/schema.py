"""The feature schema of the `ounce` on PATH."""

import functools
import json

from .files import run

# The features whose sum is the number of a name of `values("target")`.
TARGET = ["target", "is_riscv64"]


@functools.cache
def _values() -> dict[str, list[str]]:
    return dict(json.loads(run(["ounce", "model", "features", "policy", "--json"]))["values"])


def values(feature: str) -> list[str]:
    """The names that `target`, `language` or `phase` can take, in the order of their numbers."""
    return _values()[feature]
