"""R's way of printing numbers and tables, as text and as HTML."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

_SPECIAL = {"inf": "Inf", "-inf": "-Inf", "nan": "NaN"}


def format_numbers(values: Iterable[float], digits: int = 7) -> list[str]:
    """One format for all values, in which each shows `digits` digits. Fixed, unless that is wider."""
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
    ends = finite if long_power else (min(finite), max(finite)) if finite else (0.0,)
    wider = max([len(format(end, fixed)) for end in ends]) > max([len(format(end, scientific)) for end in ends])
    cells = [format(value, scientific if wider else fixed) for value in numbers]
    return cells if len(finite) == len(numbers) else [_SPECIAL.get(cell, cell) for cell in cells]


def _rounded(value: float, decimals: int) -> float:
    """As R's `round`: the nearer of the two neighbouring doubles, and the even one if their distances are equal."""
    if decimals > 300 or not abs(value) * 10.0**decimals < 1e15:
        return value
    low = math.floor(value * 10.0**decimals)
    return min((low + low % 2, low + 1 - low % 2), key=lambda k: abs(k / 10.0**decimals - value)) / 10.0**decimals


def format_column(values: Iterable[float], digits: int) -> list[str]:
    """R's tables of results first round a column to about `digits` digits of its largest value."""
    numbers = [float(value) for value in values]
    largest = max((abs(value) for value in numbers if math.isfinite(value)), default=0) or 1
    decimals = max(0, math.floor(digits + 0.5 - math.log10(largest)))
    return format_numbers([_rounded(value, decimals) for value in numbers], digits)


class Printout(NamedTuple):
    """Lines of text above a table whose cells are already formatted."""

    heading: Sequence[str]
    rows: Sequence[str]
    columns: Sequence[tuple[str, Sequence[str]]]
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
