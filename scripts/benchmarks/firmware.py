"""Real firmware, built by its own build system, at each step from stock to `ounce fit`."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from common import CLANG
from ounce_train.files import cache_folder

from . import cache
from .cache import Row
from .projects import Figures
from .shell import output, timed
from .table import Groups, Table, change, markdown
from .ways import TWO_FLAGS

STEPS = ("fixed", "flag", "measure", "tune", "fit")
TUNE_BUDGET, FIT_BUDGET = "3m", "15m"
GCC_ONLY = r"-Wa,[^ \n]+|-mapcs-frame|-mthumb-interwork|-mno-sched-prolog|-fno-hosted|-mfix-[\w-]+"


@dataclass(frozen=True)
class Firmware:
    folder: Path
    version: str
    # For the shell. It compiles everything again, with clang at -Oz, and links one image.
    command: str

    def record(self, recording: Path, **variables: str) -> Path:
        command = ["ounce", "record", f"--output={recording}", "--", "bash", "-ec", self.command]
        timed(command, self.folder, **variables)
        return recording


def checkout(folder: Path, command: str) -> Firmware:
    return Firmware(folder, output("git", "rev-parse", "--short=10", "HEAD", cwd=folder), command)


def ubertooth() -> Firmware:
    """From Debian's packages, with its Makefile changed just enough for clang and lld."""
    root = cache_folder() / "ubertooth"
    root.mkdir(parents=True, exist_ok=True)
    packages = ["ubertooth-firmware-source", "libubertooth-dev"]
    output(
        "apt-get",
        "download",
        "-o",
        f"APT::Sandbox::User={output('id', '-un')}",
        *packages,
        cwd=root,
    )
    for package in root.glob("*.deb"):
        output("dpkg-deb", "-x", package, root)
    output("tar", "-xzf", "usr/src/ubertooth-firmware-source.tar.gz", cwd=root)
    rules = root / "ubertooth-firmware-source/common.mk"
    # The objects go first, or lld would take libc's `wait` for the firmware's own.
    text = re.sub(r"(?m)^\t\$\(LD\) (.*) \$\^$", r"\t$(LD) $^ -Wl,-T,\1", rules.read_text())
    rules.write_text(re.sub(GCC_ONLY, "", text))

    clang = f"{CLANG} --target=thumbv7m-none-eabi -w -Qunused-arguments -fcommon -fshort-enums"
    clang += f" -idirafter /usr/include/newlib -idirafter {root}/usr/include/ubertooth -nostdlib"
    for library in ("libc.a", "libgcc.a"):
        path = output(
            "arm-none-eabi-gcc", "-mcpu=cortex-m3", "-mthumb", f"-print-file-name={library}"
        )
        clang += f" -L{Path(path).parent}"
    stamps = "COMPILE_BY,COMPILE_HOST,TIMESTAMP"
    command = f"make -sB elf OPT=z CC='{clang}' LD='{clang} -fuse-ld=lld -l:crti.o -l:crtn.o'"
    command += rf""" {{{stamps}}}= GIT_REVISION='-D{{GIT_REVISION,{stamps}}}=\"\"' SHELL=bash"""
    version = output("dpkg-deb", "--field", max(root.glob("ubertooth*.deb")), "Version")
    return Firmware(rules.with_name("bluetooth_rxtx"), version.partition("-")[0], command)


def totals(*arguments: str | Path) -> Row:
    """Of an ounce command. A hazard is an error."""
    done = subprocess.run(["ounce", *arguments, "--json"], stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(f"`ounce {arguments[0]}` ended with status {done.returncode}")
    report = json.loads(done.stdout)
    sides = {side: report[f"{side}_bytes"] for side in ("stock", "ounce")}
    return sides | {"options": report.get("options_bytes", sides["stock"])}


def measure(firmware: Firmware) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        added = "# " + " ".join(f"+-mllvm +{flag}" for flag in TWO_FLAGS) + " +-Qunused-arguments"
        with_two_flags = firmware.record(scratch / "two-flags", CCC_OVERRIDE_OPTIONS=added)
        fixed = totals("compare", with_two_flags, "--passes=stock")["ounce"]
        project, tuned = firmware.record(scratch / "stock"), scratch / "tuned"

        def tune() -> Row:
            output("ounce", "tune", project, f"--output={tuned}", f"--budget={TUNE_BUDGET}")
            return totals("compare", project, f"--decisions={tuned}")

        fit = ["fit", str(project), f"--output={scratch / 'fitted'}", f"--budget={FIT_BUDGET}"]
        steps: dict[str, Callable[[], Row]] = {
            "flag": partial(totals, "compare", project),
            "measure": partial(totals, "compare", project, "--passes=measure"),
            "tune": tune,
            "fit": partial(totals, *fit),
        }
        found = {name: cache.remembered((firmware, name), step) for name, step in steps.items()}
    row = {"stock": found["flag"]["stock"], "fixed": fixed, "options": found["fit"]["options"]}
    return {firmware.version: row | {name: step["ounce"] for name, step in found.items()}}


def render(groups: Groups) -> str:
    rows = (
        [
            f"{name} {version}",
            f"{row['stock']:,}",
            *(change(row[step] / row["stock"]) for step in [*STEPS, "options"]),
        ]
        for name, figures in groups.items()
        for version, row in figures.items()
    )
    return markdown(["Firmware", "Stock bytes", *STEPS, "fit's stock options alone"], rows)


def table(checkouts: Sequence[Sequence[str]]) -> Table:
    """Each checkout is a name, a folder and a command."""
    groups = {"Ubertooth": lambda: measure(ubertooth())}
    for name, folder, command in checkouts:
        groups[name] = partial(measure, checkout(Path(folder).resolve(), command))
    return Table("firmware", "real firmware, up to `ounce tune` and `ounce fit`", groups, render)
