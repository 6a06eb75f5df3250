"""Turns a project's sources into a build that `ounce collect` can read.

The front end's output is cached as bitcode, since every round of labels compiles it again.
"""

import hashlib
import json
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from .files import cache_folder, run, write_atomically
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
    "x86-64-pie": "--target=x86_64-linux-gnu",
    "aarch64": "--target=aarch64-linux-gnu",
    "thumb": f"--target=thumbv7em-none-eabi {NEWLIB}",
    "thumb-v6m": f"--target=thumbv6m-none-eabi {NEWLIB}",
    "riscv32": f"--target=riscv32-unknown-elf -march=rv32imac {NEWLIB}",
    "riscv64": f"--target=riscv64-unknown-elf -march=rv64imac {NEWLIB}",
    "wasm32": "--target=wasm32-wasi -D_WASI_EMULATED_SIGNAL -mllvm -wasm-enable-sjlj",
}
HOSTED_TARGETS = {"x86-64", "x86-64-pie", "aarch64"}
RUST_TRIPLES = {
    "x86-64": "x86_64-unknown-linux-gnu",
    "thumb": "thumbv7em-none-eabi",
    "wasm32": "wasm32-unknown-unknown",
}
SIZE_PROFILE = ["opt-level='z'", "lto='fat'", "codegen-units=1", "panic='abort'"]


class Entry(TypedDict):
    """Of a compile_commands.json."""

    directory: str
    file: str
    arguments: list[str]


@dataclass(frozen=True)
class Variant:
    """One way to build a project."""

    target: str = "x86-64"
    lto: str | None = None

    def suits(self, project: Project) -> bool:
        if project.is_rust_crate():
            return not self.lto and self.target in (project.targets or ["x86-64"])
        if project.targets:
            return self.target in project.targets
        return project.portable or self.target in HOSTED_TARGETS or not project.files

    def flags(self) -> list[str]:
        lto = f"-flto={self.lto}" if self.lto else ""
        pie = "-fpie" if self.target.endswith("-pie") else ""
        return shlex.split(f"{TARGET_FLAGS[self.target]} {COMMON_FLAGS} {pie} {lto}")


def prepare(project: Project, variant: Variant) -> list[str]:
    """The arguments that name the project to `ounce`. Without `files`, its source is a PROJECT."""
    if project.files:
        return [str(_write_database(project, variant)), f"--keep={project.keep}"]
    flags = cargo_flags(project, variant) if project.is_rust_crate() else shlex.split(project.flags)
    return [str(project.folder()), *(["--", *flags] if flags else [])]


def cargo_flags(project: Project, variant: Variant) -> list[str]:
    profile = [f"--config=profile.release.{setting}" for setting in SIZE_PROFILE]
    return [*profile, f"--target={RUST_TRIPLES[variant.target]}", *shlex.split(project.flags)]


def _write_database(project: Project, variant: Variant) -> Path:
    # Local sources and their headers can change, so their bitcode is not kept.
    entries = compile_commands(project, variant, from_bitcode=not project.can_change())
    database = _build_folder(project, variant) / "compile_commands.json"
    write_atomically(database, json.dumps(entries, indent=1).encode())
    return database


def _flags(project: Project, variant: Variant) -> list[str]:
    return variant.flags() + shlex.split(project.flags)


def _build_folder(project: Project, variant: Variant) -> Path:
    recipe = json.dumps([str(project.folder()), _flags(project, variant), project.headers])
    return cache_folder() / f"{project.name}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"


def compile_commands(project: Project, variant: Variant, from_bitcode: bool) -> list[Entry]:
    folder, build = project.folder(), _build_folder(project, variant)
    for name, text in project.headers.items():
        write_atomically(build / "include" / name, text.encode())
    # __FILE__ must not hold the path of this machine's copy.
    paths = [f"-I{build / 'include'}", f"-ffile-prefix-map={folder}=."]
    command = [CLANG, *_flags(project, variant), *paths, "-c"]

    def entry(source: str) -> Entry:
        file = build / f"{source}.bc" if from_bitcode else Path(source)
        if from_bitcode and not file.exists():
            unoptimised = ["-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", "-"]
            write_atomically(file, run([*command, source, *unoptimised], cwd=folder))
        return {"directory": str(folder), "file": str(file), "arguments": [*command, str(file)]}

    return [entry(source) for source in project.sources()]
