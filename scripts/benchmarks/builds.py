"""Builds one project in several ways, and measures the linked images."""

import json
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import machine_code
from common import MAJOR
from machine_code import Code
from ounce_train.corpus import (
    COMMON_FLAGS,
    RUST_TRIPLES,
    Entry,
    Variant,
    cargo_flags,
    compile_commands,
)
from ounce_train.manifest import Project

from .shell import Cost, output, timed
from .ways import Way

ELF_LINK = f"ld.lld-{MAJOR} -static -e0 --gc-sections -z norelro --unresolved-symbols=ignore-all"
WASM_LINK = f"wasm-ld-{MAJOR} --no-entry --allow-undefined --strip-all"
# For the processors and ABIs that clang takes from the training's triples.
GCC = {
    "thumb": "arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=soft -fno-short-enums",
    "riscv32": "riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32 -idirafter /usr/include/newlib",
}


@dataclass(frozen=True)
class Build:
    bytes: int
    cost: Cost
    # Of each object, or of the image under LTO, if frames are read.
    codes: list[Code]


def linked_bytes(image: Path) -> int:
    if image.suffix == ".wasm":
        stripped = image.with_name(f".{image.name}")
        output(f"llvm-strip-{MAJOR}", "--strip-all", image, "-o", stripped)
        return stripped.stat().st_size
    return sum(map(int, output(f"llvm-size-{MAJOR}", image).splitlines()[1].split()[:2]))


@dataclass(frozen=True)
class Subject:
    project: Project
    variant: Variant
    llvm: int = MAJOR
    from_bitcode: bool = False
    reads_frames: bool = False
    has_rust_lto: bool = True

    def compiler(self) -> str:
        return "rustc" if self.project.is_rust_crate() else f"clang-{self.llvm}"

    def build(self, ways: Sequence[Way], scratch: Path) -> list[Build]:
        ways = [self._tuned(way, scratch) if way.tuning_budget else way for way in ways]
        folders = [scratch / str(number) for number in range(len(ways))]
        for folder in folders:
            folder.mkdir()
        if self.project.is_rust_crate():
            return list(map(self._build_with_cargo, ways, folders))
        return self._build_with_clang(ways, folders)

    def _entries(self) -> list[Entry]:
        return compile_commands(self.project, self.variant, self.from_bitcode)

    def _cargo_arguments(self) -> list[str]:
        lto = [] if self.has_rust_lto else ["--config=profile.release.lto=false"]
        return ["--release", "--locked", *cargo_flags(self.project, self.variant), *lto]

    def _read(self, files: Sequence[Path]) -> list[Code]:
        return machine_code.read(*files) if self.reads_frames else []

    def _tuned(self, way: Way, scratch: Path) -> Way:
        decisions = scratch / f"{id(way)}.decisions"
        project = [str(self.project.folder()), "--", *self._cargo_arguments()]
        if self.project.files:
            (scratch / "compile_commands.json").write_text(json.dumps(self._entries()))
            project = [str(scratch), f"--keep={self.project.keep}"]
        limit, settings = f"--budget={way.tuning_budget}", way.settings or ()
        output("ounce", "tune", limit, *settings, f"--output={decisions}", *project)
        return replace(way, settings=(*settings, f"--decisions={decisions}"))

    def _plugin(self, way: Way) -> str | None:
        if way.settings is None:
            return None
        return output("ounce", "plugin", self.compiler(), *way.settings)

    def _compile_command(self, entry: Entry, way: Way, plugin: str | None) -> list[str]:
        if way.uses_gcc:
            own = entry["arguments"][1 + len(self.variant.flags()) :]
            gcc = f"{GCC[self.variant.target]} {COMMON_FLAGS.replace('-Oz', '-Os')}"
            return [*gcc.split(), *own, *way.compiler_flags]
        flags = [*way.compiler_flags, *way.mllvm(), *["-fstack-size-section"] * self.reads_frames]
        flags += [f"-fpass-plugin={plugin}"] if plugin else []
        return [self.compiler(), *entry["arguments"][1:], *flags]

    def _build_with_clang(self, ways: Sequence[Way], folders: Sequence[Path]) -> list[Build]:
        entries, plugins = self._entries(), list(map(self._plugin, ways))
        objects = [[folder / f"{n}.o" for n in range(len(entries))] for folder in folders]

        # The builds of one file follow each other, so that a change in load meets them alike.
        def compile_file(job: tuple[int, int]) -> Cost:
            file, side = job
            command = self._compile_command(entries[file], ways[side], plugins[side])
            return timed([*command, "-o", objects[side][file]], self.project.folder())

        jobs = [(file, side) for file in range(len(entries)) for side in range(len(ways))]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            costs = list(pool.map(compile_file, jobs))
            builds = list(pool.map(self._link, ways, plugins, objects))
        return [
            replace(build, cost=sum(costs[side :: len(ways)], build.cost))
            for side, build in enumerate(builds)
        ]

    def _link(self, way: Way, plugin: str | None, objects: Sequence[Path]) -> Build:
        listing = output(f"llvm-nm-{MAJOR}", "--extern-only", "--defined-only", "--quiet", *objects)
        strong = re.findall(r"(?m) [TDBRGS] (\S+)$", listing)
        roots = [name for name in strong if re.search(self.project.keep, name)]
        is_wasm = self.variant.target == "wasm32"
        link = [*(WASM_LINK if is_wasm else ELF_LINK).split(), "--noinhibit-exec"]
        link += [f"--{'export' if is_wasm else 'undefined'}={name}" for name in roots]
        if self.variant.lto:
            link += [f"--load-pass-plugin={plugin}"] if plugin else []
            link += way.mllvm() + ["-mllvm", "-stack-size-section"] * self.reads_frames
        image = objects[0].with_name("image.wasm" if is_wasm else "image")
        cost = timed([*link, *objects, "-o", image], image.parent)
        return Build(
            linked_bytes(image), cost, self._read([image] if self.variant.lto else objects)
        )

    def _build_with_cargo(self, way: Way, folder: Path) -> Build:
        variables = {"RUSTFLAGS": " ".join(f"-Cllvm-args={it}" for it in way.llvm_options)}
        if self.reads_frames:
            # The plugin needs v0 names, and frames are matched by name.
            variables["RUSTFLAGS"] += (
                " -Zemit-stack-sizes -Cstrip=none -Csymbol-mangling-version=v0"
            )
            variables["RUSTC_BOOTSTRAP"] = "1"
        cargo = ["cargo"] if way.settings is None else ["ounce", "cargo", *way.settings]
        command = [*cargo, "build", *self._cargo_arguments(), f"--target-dir={folder}"]
        cost = timed(command, self.project.folder(), **variables)
        built = (folder / RUST_TRIPLES[self.variant.target] / "release").iterdir()
        images = [it for it in built if it.is_file() and it.suffix in ("", ".wasm")]
        images = sorted(it for it in images if not it.name.startswith("."))
        return Build(sum(map(linked_bytes, images)), cost, self._read(images))
