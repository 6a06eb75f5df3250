"""Draws each project's saving as an SVG bar chart."""

from collections.abc import Mapping, Sequence
from html import escape

COLOURS = ["#b0b7c0", "#1f6feb", "#f0883e"]
WIDTH, LABELS, TOP, BAR, GAP = 720, 130, 56, 11, 9


def _text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def _bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{BAR - 1}" fill="{colour}"/>'


def draw(title: str, columns: Sequence[str], rows: Mapping[str, Sequence[float]]) -> str:
    """Each row has a saving in percent for each column."""
    values = [value for row in rows.values() for value in row]
    scale = (WIDTH - LABELS - 60) / (max(values) - min(0, *values))
    zero, pitch = LABELS - min(0, *values) * scale, BAR * len(columns) + GAP
    height = TOP + pitch * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        _text(10, 20, title, 'font-weight="bold"'),
    ]
    for at, (name, colour) in enumerate(zip(columns, COLOURS, strict=True)):
        parts += [_bar(zero + 90 * at, 31, 14, colour), _text(zero + 90 * at + 19, 41, name)]
    for at, (name, savings) in enumerate(rows.items()):
        top = TOP + pitch * at
        parts.append(_text(LABELS - 8, top + pitch / 2, name, 'text-anchor="end"'))
        for line, (saving, colour) in enumerate(zip(savings, COLOURS, strict=True)):
            y, length = top + BAR * line, saving * scale
            parts.append(_bar(zero + min(0, length), y, max(abs(length), 1), colour))
            label = f"{round(saving, 1) + 0:.1f}%"
            parts.append(_text(zero + max(0, length) + 4, y + 9, label, 'font-size="10"'))
    return "\n".join([*parts, "</svg>\n"])
