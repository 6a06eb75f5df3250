"""Keeps measurements on disk, so that tables share builds and a stopped run resumes."""

import functools
import hashlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path

from ounce_train.files import cache_folder, write_atomically

Row = dict[str, float]


def _path(key: object) -> Path:
    return cache_folder() / "benchmarks" / hashlib.sha256(repr(key).encode()).hexdigest()


def load(key: object) -> Row | None:
    return json.loads(_path(key).read_text()) if _path(key).exists() else None


def store(key: object, row: Row) -> None:
    write_atomically(_path(key), json.dumps(row).encode())


def remembered(key: object, measure: Callable[[], Row]) -> Row:
    """For a measurement of the installed ounce."""
    key = (key, ounce_digest())
    row = load(key) or measure()
    store(key, row)
    return row


@functools.cache
def ounce_digest() -> str:
    return hashlib.sha256(Path(shutil.which("ounce") or "ounce").read_bytes()).hexdigest()
