"""Holds the plugin's object against stock's: its symbols, its frames and its drivers' calls."""

import shlex
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import machine_code
from machine_code import Code

from . import SAME, SKIPPED
from .call_graphs import DRIVER
from .generator import PREFIX, generate
from .tools import RANDOM_SEEDS, UNOPTIMISED, Toolchain, run

TARGETS = [
    "--target=thumbv6m-none-eabi",
    "--target=thumbv7em-none-eabihf -mcpu=cortex-m4",
    "--target=riscv32-unknown-elf -march=rv32imac",
]
# A seed picks one of these. Without `-ffreestanding`, LLVM also folds calls to the C library.
# The machine outliner makes calls of its own, as it does in stock's code.
COMMON = "-Oz -w -ffunction-sections -fstack-size-section -mno-outline"
FLAGS = [f"{COMMON} {target}{mode}" for mode in ("", " -ffreestanding") for target in TARGETS]
BATCH = 25
CHANGE_DRIVERS = "--driver-code=change"


def batches(seeds: range) -> Iterator[range]:
    """Each has seeds that are built alike."""
    for offset in range(len(FLAGS)):
        alike = seeds[offset :: len(FLAGS)]
        yield from (alike[start : start + BATCH] for start in range(0, len(alike), BATCH))


def settings_for(seed: int) -> list[str]:
    random = f"random:{seed % len(FLAGS) % RANDOM_SEEDS}"
    weighed = f"--policy={random} --passes={random} --always-inline=weigh"
    fixed = ["--policy=always", "--policy=never"]
    # Most of the code touches hardware, so the other guards have work only without that one.
    return ["", *fixed, *(f"{policy} {CHANGE_DRIVERS}" for policy in [*fixed, weighed])]


def changed_drivers(stock: Code, ours: Code) -> Iterator[str]:
    for name in (name for name in stock.frames if DRIVER in name):
        if gained := ours.calls[name] - stock.calls[name]:
            yield f"{name} gains a call to {' '.join(sorted(gained))}"
        if name in ours.table_readers - stock.table_readers:
            yield f"{name} gains a table"


def compile_each(clang: Sequence[str], inputs: Sequence[str], folder: Path) -> None:
    """Compile in one process, since starting clang takes longer than these programs do."""
    driver = [*clang, "-###", "-c", inputs[0], "-o", "output"]
    said = subprocess.run(driver, cwd=folder, capture_output=True, check=True).stderr.decode()
    command = shlex.split(said.splitlines()[-1])
    at = command.index("-o")
    run([*command[:at], *command[at + 2 :], *inputs[1:]], folder)


def check(toolchain: Toolchain, seeds: range, failures: Path) -> list[str]:
    clang = [toolchain.tool("clang"), *FLAGS[seeds[0] % len(FLAGS)].split()]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)

        def named(suffix: str) -> list[str]:
            return [f"{seed}{suffix}" for seed in seeds]

        def needed(*flags: str) -> defaultdict[int, set[str]]:
            compile_each([*clang, *flags], named(".bc"), scratch)
            symbols = defaultdict(set)
            listing = run([toolchain.tool("llvm-nm"), "-uA", "--quiet", *named(".o")], scratch)
            for file, *_, name in map(str.split, listing.decode().splitlines()):
                symbols[int(file.removesuffix(".o:"))].add(name)
            return symbols

        def codes() -> list[Code]:
            return machine_code.read(*(scratch / name for name in named(".o")))

        for seed in seeds:
            (scratch / f"{seed}.c").write_text(generate(seed))
        compile_each([*clang, *UNOPTIMISED], named(".c"), scratch)
        stock = needed()
        faults: defaultdict[int, list[str]] = defaultdict(list)
        stock_codes = codes()
        for settings in settings_for(seeds[0]):
            symbols = needed(toolchain.load(settings))
            for seed, before, after in zip(seeds, stock_codes, codes(), strict=True):
                found = [f"needs {name}" for name in sorted(symbols[seed] - stock[seed])]
                found += machine_code.frames_past_limit(before, after)
                found += changed_drivers(before, after) if CHANGE_DRIVERS not in settings else []
                faults[seed] += [f"\n  {settings or 'the default'}: {fault}" for fault in found]
        # Where stock keeps a call to a C99 `inline` helper, it does not link either.
        links = {seed: not any(name.startswith(PREFIX) for name in stock[seed]) for seed in seeds}
        results = {seed: SAME if links[seed] else SKIPPED for seed in seeds}
        for seed in (seed for seed in seeds if links[seed] and faults[seed]):
            failures.mkdir(parents=True, exist_ok=True)
            kept = shutil.copy(scratch / f"{seed}.c", failures / f"freestanding-{seed}.c")
            results[seed] = (
                f"freestanding seed {seed}: {shlex.join(clang)} -c {kept}{''.join(faults[seed])}"
            )
        return list(results.values())
