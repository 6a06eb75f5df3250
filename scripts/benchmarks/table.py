"""What a table of the results is, and how its cells are written."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from .projects import Figures

# A table's figures, by the name of each group of rows.
Groups = Mapping[str, Figures]
TARGET_NAMES = {
    "x86-64": "x86-64",
    "thumb": "Thumb",
    "riscv32": "RISC-V 32",
    "aarch64": "AArch64",
    "wasm32": "wasm32",
}


@dataclass(frozen=True)
class Table:
    name: str
    summary: str
    # Each group is measured, and saved, as a whole.
    groups: Mapping[str, Callable[[], Figures]]
    render: Callable[[Groups], str]


def change(ratio: float, digits: int = 2) -> str:
    return f"{ratio - 1:+z.{digits}%}"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---|" + "--:|" * (len(header) - 1), *lines[1:]])
