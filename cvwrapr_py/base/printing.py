"""R's way of printing numbers and tables, as text and as HTML."""

from __future__ import annotations

import math
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cvwrapr_py.base.arrays import Floats

Column = tuple[str, Sequence[str]]  # a heading and its cells
CONSOLE_WIDTH = 80


def format_numbers(values: Iterable[float], digits: int = 7, missing: str = "NaN") -> list[str]:
    """One format for all values, in which each shows `digits` digits. Fixed, unless that is wider. NaN is `missing`."""
    numbers = [float(value) + 0.0 for value in values]
    finite = list(filter(math.isfinite, numbers))
    spec, decimals, most, long_power = f".{digits - 1}e", 0, 0, False
    for value in finite:
        mantissa, _, power = format(abs(value), spec).partition("e")
        # The digits after the point that are left once trailing zeros have gone.
        count = len(mantissa[2:].rstrip("0"))
        if count > most:
            most = count
        if count - int(power) > decimals:
            decimals = count - int(power)
        long_power |= len(power) > 3
    fixed, scientific = (f".{decimals}f", f".{most}e")
    ends = finite if long_power else (min(finite, default=0.0), max(finite, default=0.0))
    wider = max([len(format(end, fixed)) for end in ends]) > max([len(format(end, scientific)) for end in ends])
    cells = [format(value, scientific if wider else fixed) for value in numbers]
    special = {"inf": "Inf", "-inf": "-Inf", "nan": missing}
    return [special.get(cell, cell) for cell in cells]


def figure(value: float, digits: int = 7, missing: str = "NaN") -> str:
    return format_numbers([value], digits, missing)[0]


@np.errstate(all="ignore")
def rounded(values: ArrayLike, decimals: ArrayLike) -> Floats:
    """R's `round`: the nearer of the two candidates as doubles, and the even one in a tie. NumPy's differs at 0.15."""
    x, unit = np.asarray(values, float), 10.0 ** np.rint(decimals)
    floor = np.floor(x * unit)
    low, high = floor / unit, np.ceil(x * unit) / unit
    nearer = np.where((x - low < high - x) | ((x - low == high - x) & (floor % 2 == 0)), low, high)
    return np.where(np.isfinite(floor), nearer, x)


def format_column(values: Iterable[float], digits: int, missing: str = "NaN") -> list[str]:
    """R's tables of results first round a column to about `digits` digits of its largest value."""
    numbers = [float(value) for value in values]
    largest = max((abs(value) for value in numbers if math.isfinite(value)), default=0) or 1
    decimals = max(0, math.floor(digits + 0.5 - math.log10(largest)))
    return format_numbers(rounded(numbers, decimals), digits, missing)


def paragraph(*sentences: str) -> str:
    return textwrap.fill(" ".join(sentences), 80, break_on_hyphens=False)


class Printout(NamedTuple):
    """Lines of text above a table whose cells are already formatted."""

    heading: Sequence[str]
    rows: Sequence[str]
    columns: Sequence[Column]
    corner: str = ""

    def text(self) -> str:
        stub = [self.corner, *self.rows]
        width = max(map(len, stub))
        lines = [label.ljust(width) for label in stub]
        for name, cells in self.columns:
            width = max(map(len, [name, *cells]))
            lines = [f"{line} {cell.rjust(width)}" for line, cell in zip(lines, [name, *cells], strict=True)]
        return "\n".join([*self.heading, *lines])

    def html(self) -> str:
        def cells(tag: str, texts: Iterable[str]) -> str:
            return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

        rows = zip(self.rows, *(cells for _, cells in self.columns), strict=True)
        body = "".join(f"<tr>{cells('th', row[:1])}{cells('td', row[1:])}</tr>" for row in rows)
        heading = cells("p", (line.strip() for line in self.heading if line))
        head = cells("th", [self.corner, *(name for name, _ in self.columns)])
        return f"{heading}<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def text_width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def _right(text: str, width: int) -> str:
    return text.rjust(width + len(text) - text_width(text))


def _widest(texts: Sequence[str]) -> int:
    return max(map(len if "".join(texts).isascii() else text_width, texts), default=0)


def named_vector(names: Sequence[str], cells: Sequence[str], gap: int = 1) -> str:
    width = _widest([*names, *cells])
    count = max(CONSOLE_WIDTH // (width + gap), 1)
    rows = (texts[i : i + count] for i in range(0, len(names), count) for texts in (names, cells))
    return "\n".join("".join(_right(text, width) + " " * gap for text in row) for row in rows)


def table(rows: Sequence[str], columns: Sequence[Column]) -> str:
    """Columns that do not fit go on below."""
    stub = _widest(rows)
    blocks: list[list[Column]] = []
    used = CONSOLE_WIDTH
    for name, cells in columns:
        width = 1 + _widest([name, *cells])
        if used + width >= CONSOLE_WIDTH:
            blocks.append([])
            used = stub
        blocks[-1].append((name, cells))
        used += width
    lines = []
    for block in blocks:
        body = Printout([], [""] * len(rows), block).text().split("\n")
        lines += [
            label + " " * (stub - text_width(label)) + line for label, line in zip(["", *rows], body, strict=True)
        ]
    return "\n".join(lines)
