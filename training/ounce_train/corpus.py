"""Turns a project's sources into a build that `ounce collect` can read.

The front end's output is cached as bitcode, since every round of labels compiles it again.
"""

import hashlib
import json
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from .files import run, write_atomically
from .manifest import Project

CLANG = "clang-22"
COMMON_FLAGS = "-Oz -w -DNDEBUG -fno-pic -ffunction-sections -fdata-sections"
NEWLIB_CXX = "/usr/include/newlib/c++/12.2.1"
NEWLIB = (
    f"-stdlib++-isystem {NEWLIB_CXX} -stdlib++-isystem {NEWLIB_CXX}/arm-none-eabi"
    " -idirafter /usr/include/newlib"
)
TARGET_FLAGS = {
    "x86-64": "--target=x86_64-linux-gnu",
    "aarch64": "--target=aarch64-linux-gnu",
    "thumb": f"--target=thumbv7em-none-eabi {NEWLIB}",
    "riscv32": f"--target=riscv32-unknown-elf -march=rv32imac {NEWLIB}",
    "wasm32": "--target=wasm32-wasi -D_WASI_EMULATED_SIGNAL -mllvm -wasm-enable-sjlj",
}
HOSTED_TARGETS = {"x86-64", "aarch64"}
SIZE_PROFILE = ["opt-level='z'", "lto='fat'", "codegen-units=1", "panic='abort'"]


@dataclass(frozen=True)
class Variant:
    """One way to build a project."""

    target: str = "x86-64"
    lto: str | None = None

    def suits(self, project: Project) -> bool:
        if project.is_rust_crate():
            return self == Variant()
        return project.portable or self.target in HOSTED_TARGETS or not project.files

    def flags(self) -> list[str]:
        lto = f"-flto={self.lto}" if self.lto else ""
        return shlex.split(f"{TARGET_FLAGS[self.target]} {COMMON_FLAGS} {lto}")


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "ounce-train"


def prepare(project: Project, variant: Variant) -> list[str]:
    """The arguments that name the project to `ounce`. Without `files`, its source is a PROJECT."""
    if project.files:
        return [str(_write_database(project, variant)), f"--keep={project.keep}"]
    profile = SIZE_PROFILE if project.is_rust_crate() else []
    flags = [f"--config=profile.release.{setting}" for setting in profile]
    flags += shlex.split(project.flags)
    return [str(project.folder()), *(["--", *flags] if flags else [])]


def _write_database(project: Project, variant: Variant) -> Path:
    folder = project.folder()
    sources = project.sources()
    flags = variant.flags() + shlex.split(project.flags)
    recipe = json.dumps([str(folder), flags, project.headers]).encode()
    build = cache_folder() / f"{project.name}-{hashlib.sha256(recipe).hexdigest()[:12]}"
    for name, text in project.headers.items():
        write_atomically(build / "include" / name, text.encode())
    # __FILE__ must not hold the path of this machine's copy.
    command = [CLANG, *flags, f"-I{build / 'include'}", f"-ffile-prefix-map={folder}=.", "-c"]
    entries = []
    for source in sources:
        file = source
        # Local sources and their headers can change, so their bitcode is not kept.
        if project.source.startswith("crate:"):
            bitcode = build / f"{source}.bc"
            if not bitcode.exists():
                unoptimised = ["-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", "-"]
                write_atomically(bitcode, run([*command, source, *unoptimised], cwd=folder))
            file = str(bitcode)
        entries.append({"directory": str(folder), "file": file, "arguments": [*command, file]})
    database = build / "compile_commands.json"
    write_atomically(database, json.dumps(entries, indent=1).encode())
    return database
