"""R's way of printing numbers and tables, as text and as HTML."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple


def _digits_needed(value: float, digits: int) -> tuple[int, int]:
    """The significant digits left after dropping trailing zeros, and the power of ten."""
    mantissa, power = f"{abs(value):.{digits - 1}e}".split("e")
    return max(len(mantissa.replace(".", "").rstrip("0")), 1), int(power)


def format_numbers(values: Iterable[float], digits: int = 7) -> list[str]:
    """One format for all values, in which each shows `digits` digits. Fixed, unless that is wider."""
    numbers = [float(value) + 0.0 for value in values]
    finite = [value for value in numbers if math.isfinite(value)] or [0.0]
    needs = [_digits_needed(value, digits) for value in finite]
    fixed = f".{max(0, *(count - power - 1 for count, power in needs))}f"
    scientific = f".{max(count for count, _ in needs) - 1}e"
    style = min((fixed, scientific), key=lambda spec: max(len(format(value, spec)) for value in finite))
    special = {"inf": "Inf", "-inf": "-Inf", "nan": "NaN"}
    return [special.get(str(value)) or format(value, style) for value in numbers]


def format_column(values: Iterable[float], digits: int) -> list[str]:
    """R's tables of results first round a column to about `digits` digits of its largest value."""
    numbers = [float(value) for value in values]
    largest = max((abs(value) for value in numbers if math.isfinite(value)), default=0) or 1
    decimals = max(0, math.floor(digits + 0.5 - math.log10(largest)))
    return format_numbers([round(value, decimals) for value in numbers], digits)


class Printout(NamedTuple):
    """Lines of text above a table whose cells are already formatted."""

    heading: Sequence[str]
    rows: Sequence[str]
    columns: Sequence[tuple[str, Sequence[str]]]
    corner: str = ""

    def text(self) -> str:
        stub = [self.corner, *self.rows]
        lines = [label.ljust(max(map(len, stub))) for label in stub]
        for name, cells in self.columns:
            width = max(map(len, [name, *cells]))
            lines = [f"{line} {cell:>{width}}" for line, cell in zip(lines, [name, *cells], strict=True)]
        return "\n".join([*self.heading, *lines])

    def html(self) -> str:
        def cells(tag: str, texts: Iterable[str]) -> str:
            return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

        rows = zip(self.rows, *(cells for _, cells in self.columns), strict=True)
        body = "".join(f"<tr>{cells('th', row[:1])}{cells('td', row[1:])}</tr>" for row in rows)
        heading = cells("p", (line.strip() for line in self.heading if line))
        head = cells("th", [self.corner, *(name for name, _ in self.columns)])
        return f"{heading}<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


class Printable:
    """Gives a result R's printout in a terminal, and the same table in a notebook."""

    def _printout(self, digits: int) -> Printout:
        raise NotImplementedError

    def format(self, digits: int = 4) -> str:
        """The text of R's `print(result, digits = digits)`."""
        return self._printout(digits).text()

    def __repr__(self) -> str:
        return self.format()

    def _repr_html_(self) -> str:
        return self._printout(4).html()
