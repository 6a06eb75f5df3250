"""Builds programs as stock and under several settings, runs them, and compares what they print."""

import functools
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import SAME, SKIPPED
from .tools import RANDOM_SEEDS, SECONDS, UNOPTIMISED, Toolchain, run

PICOLIBC = "/usr/lib/picolibc/riscv64-unknown-elf"
RUNTIME = Path(__file__).with_name("bare_metal.c")


@dataclass(frozen=True)
class Target:
    flags: str = ""
    runner: str = ""
    # For bare metal: the GCC whose support library serves, and the C library.
    gcc: str = ""
    libc: str = ""


TARGETS = {
    "native": Target(),
    "aarch64": Target("--target=aarch64-linux-gnu -static", "qemu-aarch64"),
    "thumb": Target(
        "--target=thumbv7em-none-eabi -mfloat-abi=soft -isystem /usr/include/newlib",
        "qemu-arm",
        "arm-none-eabi-gcc -mthumb -march=armv7e-m",
        "-L/usr/lib/arm-none-eabi/newlib/thumb/v7e-m/nofp -lc -lm -lnosys",
    ),
    "riscv32": Target(
        f"--target=riscv32-unknown-elf -march=rv32imac -isystem {PICOLIBC}/include",
        "qemu-riscv32",
        "riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32",
        f"-L{PICOLIBC}/lib/rv32imac/ilp32 -lc",
    ),
}


@functools.cache
def libraries(target: Target) -> list[str]:
    if not target.gcc:
        return []
    libgcc = run([*target.gcc.split(), "-print-libgcc-file-name"], Path.cwd()).decode().strip()
    return ["-nostdlib", *target.libc.split(), libgcc]


def settings_for(seed: int, weigh: bool) -> list[str]:
    """Each inlining policy meets one way of choosing passes, since every pair would take long."""
    random, other = (f"random:{(seed + step) % RANDOM_SEEDS}" for step in (0, 1))
    each = [
        "--passes=predict",
        "--passes=measure",
        f"--policy={random} --passes={random}",
        f"--policy=always --passes={other}",
        "--policy=never --passes=predict",
    ]
    return [f"{settings} --always-inline=weigh" if weigh else settings for settings in each]


@dataclass(frozen=True)
class Build:
    """One executable, which holds one or more programs."""

    toolchain: Toolchain
    folder: Path
    sources: Sequence[str]
    flags: Sequence[str]
    target: str
    settings: Sequence[str]
    # Each program's name, and the arguments that run it.
    programs: dict[str, Sequence[str]]
    stock_seconds: float = SECONDS

    def check(self, scratch: Path) -> list[str]:
        target = TARGETS[self.target]
        clang = [self.toolchain.tool("clang"), "-Oz", "-w", *target.flags.split()]
        parts = [scratch / f"{number}.bc" for number in range(len(self.sources))]
        for source, part in zip(self.sources, parts, strict=True):
            run([*clang, *self.flags, "-c", *UNOPTIMISED, source, "-o", part], self.folder)
        run([self.toolchain.tool("llvm-link"), *parts, "-o", "all.bc"], scratch)
        link = [*clang, "-fuse-ld=lld", "all.o", "-o", "program", *libraries(target)]
        if target.gcc:
            run([*clang, "-c", RUNTIME, "-o", "runtime.o"], scratch)
            link.insert(1, "runtime.o")

        def outputs(names: Sequence[str], seconds: float, *flags: str) -> list[bytes | None]:
            run([*clang, *flags, "-c", "all.bc"], scratch)
            run(link, scratch)
            program = [*target.runner.split(), "./program"]
            return [output([*program, *self.programs[name]], scratch, seconds) for name in names]

        stock = zip(self.programs, outputs([*self.programs], self.stock_seconds), strict=True)
        expected = {name: text for name, text in stock if text is not None}
        results = {name: SAME if name in expected else SKIPPED for name in self.programs}
        for settings in self.settings:
            found = outputs([*expected], SECONDS, self.toolchain.load(settings))
            for name, text in zip(expected, found, strict=True):
                if text != expected[name]:
                    results[name] = f"{name} ({self.target}) differs from stock under {settings}"
        return list(results.values())


def output(command: Sequence[str], cwd: Path, seconds: float) -> bytes | None:
    """What a program prints, or None if it fails or does not end."""
    try:
        return run(command, cwd, seconds)
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired):
        return None
