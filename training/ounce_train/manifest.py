"""The TOML list of projects to collect labels from."""

import os
import re
import tempfile
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from . import patterns
from .errors import TrainError
from .files import run

MAX_MANIFEST_BYTES = 16 << 20


@dataclass(frozen=True)
class Project:
    name: str
    manifest_folder: Path
    source: str
    root: str = "."
    files: list[str] = field(default_factory=list)
    skip: str = "^$"
    flags: str = ""
    keep: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    portable: bool = False
    targets: list[str] = field(default_factory=list)
    validation: bool = False

    def is_rust_crate(self) -> bool:
        """Whether it is built with the profile for size. Other folders are built as they are."""
        is_package = bool(self.targets) and (self.folder() / "Cargo.toml").exists()
        return not self.files and (self.source.startswith("crate:") or is_package)

    def can_change(self) -> bool:
        return not self.source.startswith(("crate:", "patterns:"))

    def folder(self) -> Path:
        """The folder that `files` are relative to, downloaded or generated if need be."""
        if self.source.startswith("patterns:"):
            return patterns.generate(int(self.source.removeprefix("patterns:")))
        if self.can_change():
            return self.manifest_folder / self.source / self.root
        crate = self.source.removeprefix("crate:")
        unpacked = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo")) / "registry/src"
        pattern = "*/" + crate.replace("@", "-")
        if not any(unpacked.glob(pattern)):
            # Inside a workspace, cargo would look for the crate there first.
            run(["cargo", "info", crate], cwd=Path(tempfile.gettempdir()))
        return min(unpacked.glob(pattern)) / self.root

    def sources(self) -> list[str]:
        folder = self.folder()
        found = {str(path.relative_to(folder)) for glob in self.files for path in folder.glob(glob)}
        sources = sorted(source for source in found if not re.search(self.skip, source))
        if not sources:
            raise TrainError(f"project {self.name}: `files` matches nothing in '{folder}'.")
        return sources


def read_manifest(path: Path) -> list[Project]:
    try:
        if path.stat().st_size > MAX_MANIFEST_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_MANIFEST_BYTES >> 20} MiB")
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if not tables:
            raise ValueError("it lists no project")
        return [Project(name, path.resolve().parent, **table) for name, table in tables.items()]
    except (OSError, ValueError, TypeError) as error:
        raise TrainError(
            f"cannot use the manifest '{path}': {error}. It needs one table for each project, "
            "with `source` and optionally root, files, skip, flags, keep, headers, portable, "
            "targets, validation."
        ) from error
