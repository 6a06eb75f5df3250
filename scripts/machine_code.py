"""Reads frames and calls from ELF files, to hold ounce's code against stock's.

Frames come from the section that `-fstack-size-section` adds.
"""

import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from common import MAJOR

STACK_GROWTH = 64
STACK_GROWTH_PERCENT = 10
FRAME = re.compile(r"(?m)^ +(\d+) +(\S+)$")
FUNCTION = re.compile(r"[0-9a-f]+ <([^.$].*)>:$")
# A jump to the start of a function, or a relocation that names a function or its section.
CALL = re.compile(
    r"\t(?:callq?|jmp|bl|b|b\.w|jalr?)\t.*<([^+>]+)>$"
    r"|R_\w+(?:CALL|PLT|JUMP2)\w*\t(?:\.text\.)?([^-+\s]+)"
)
TABLE = re.compile(r"R_\w+\t\.(?:rodata|Lswitch\.table|LJTI)")


@dataclass
class Code:
    """Each is by a function's name, without the suffix that LTO adds."""

    frames: dict[str, int] = field(default_factory=dict)
    calls: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    table_readers: set[str] = field(default_factory=set)

    def reaches(self, function: str) -> set[str]:
        reached: set[str] = set()
        pending = [function]
        while pending:
            new = self.calls.get(pending.pop(), set()) - reached
            reached |= new
            pending += new
        return reached


def plain(symbol: str) -> str:
    return re.sub(r"(\.llvm)?\.\d+$", "", symbol)


def tool(name: str, *arguments: str | Path) -> str:
    command = [f"{name}-{MAJOR}", *arguments]
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def read(*files: Path) -> list[Code]:
    # It names the files only if there are several.
    sizes = tool("llvm-readelf", "--stack-sizes", *files).split("\nFile: ")[-len(files) :]
    listings = tool("llvm-objdump", "-dr", "--no-show-raw-insn", *files).split("\tfile format ")[1:]
    return [parse(*texts) for texts in zip(sizes, listings, strict=True)]


def parse(sizes: str, listing: str) -> Code:
    code, function, lines = Code(), "", listing.splitlines()
    for size, symbol in FRAME.findall(sizes):
        code.frames[plain(symbol)] = max(int(size), code.frames.get(plain(symbol), 0))
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if start := FUNCTION.match(line):
            function = plain(start[1])
        elif TABLE.search(line):
            code.table_readers.add(function)
        # The target that is shown for a call with a relocation is not the real one.
        elif (call := CALL.search(line)) and (call[2] or " R_" not in following):
            is_loop = call[1] == function and not re.search(r"\t(call|bl|jal)", line)
            code.calls[function].update([] if is_loop else [plain(call[1] or call[2])])
    return code


def frames_past_limit(stock: Code, ours: Code) -> Iterable[str]:
    """Describes each. A function that stock's code shows to be recursive may not grow at all."""
    for function, before in stock.frames.items():
        after = ours.frames.get(function, 0)
        if after > before + max(STACK_GROWTH, before * STACK_GROWTH_PERCENT // 100):
            yield f"{function}: {before} to {after} bytes"
        elif after > before and function in stock.reaches(function):
            yield f"{function}, which is recursive: {before} to {after} bytes"
