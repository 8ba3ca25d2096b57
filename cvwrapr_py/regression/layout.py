"""R's layout of coefficient tables, test tables and formulas, on a console 80 characters wide."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from html import escape

import numpy as np
import pandas as pd

from cvwrapr_py.arrays import Floats
from cvwrapr_py.links import EPS
from cvwrapr_py.printing import Printout, format_column, format_numbers

Column = tuple[str, Sequence[str]]
_WIDTH = 80
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
_LEGEND = "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"
_LEGEND = "---\n" + re.sub("'(.*?)'", "\u2018\\1\u2019", _LEGEND)
# Up to and including each operator or comma after which R may break a line.
_PIECE = re.compile(r"""(?:`(?:\\.|[^`\\])*`|"(?:\\.|[^"\\])*"|.)*?(?: (?:[-+*~<>&|]|[<>=!]=) |, |$)""")


class Text:
    """A result whose printout is more than one table, so that notebooks show it as it is."""

    def format(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.format()

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.format())}</pre>"


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def _right(text: str, width: int) -> str:
    return " " * (width - _width(text)) + text


def wrapped(code: str) -> str:
    """R breaks code at the first chance after 60 characters."""
    lines = [""]
    for piece in filter(None, _PIECE.findall(code)):
        if _width(lines[-1]) > 60:
            lines.append("    ")
        lines[-1] += piece
    return "\n".join(lines)


def figure(value: float, digits: int = 7) -> str:
    return format_numbers([value], digits)[0]


def rounded_figure(value: float, digits: int) -> str:
    """Unlike `figure`, it also rounds the digits before the point."""
    return figure(float(f"{value:.{digits}g}"))


def with_gaps(cells: list[str], values: Iterable[float], gap: str) -> list[str]:
    return [gap if math.isnan(value) else cell for cell, value in zip(cells, values, strict=True)]


def named_vector(names: Sequence[str], cells: Sequence[str], gap: int = 1) -> str:
    width = max(map(_width, [*names, *cells]))
    count = max(_WIDTH // (width + gap), 1)
    rows = (texts[i : i + count] for i in range(0, len(names), count) for texts in (names, cells))
    return "\n".join("".join(_right(text, width) + " " * gap for text in row) for row in rows)


def table(rows: Sequence[str], columns: Sequence[Column]) -> str:
    """Columns that do not fit go on below."""
    stub = max(map(_width, rows), default=0)
    blocks: list[list[Column]] = []
    used = _WIDTH
    for name, cells in columns:
        width = 1 + max(map(_width, [name, *cells]))
        if used + width >= _WIDTH:
            blocks.append([])
            used = stub
        blocks[-1].append((name, cells))
        used += width
    lines = []
    for block in blocks:
        body = Printout([], [""] * len(rows), block).text().split("\n")
        lines += [label + " " * (stub - _width(label)) + line for label, line in zip(["", *rows], body, strict=True)]
    return "\n".join(lines)


def p_values(values: Floats, digits: int) -> list[str]:
    """Small and large values each get a format of their own, and those within rounding of 0 a bound."""
    cells = np.full(len(values), "NA", dtype=object)
    tiny, plain = values < EPS, values >= (1e-4 if digits > 1 else 1e-3)
    small = ~tiny & ~plain & ~np.isnan(values)
    for group in (plain, small):
        cells[group] = format_numbers(values[group], digits)
    shown = max(1, digits - 2)
    widest = max(map(len, cells[plain | small]), default=None)
    if widest is not None and shown > 1 and shown + 6 > widest:
        shown = max(1, widest - 7)
    cells[tiny] = "<" + " " * (shown > 1 or (widest or 0) > 6) + figure(EPS, shown)
    return cells.tolist()


def _rounded(values: Floats, decimals: int, digits: int) -> list[str]:
    return format_numbers([round(value, decimals) for value in values.tolist()], digits)


def _with_p_values(
    rows: Sequence[str], columns: list[Column], p: pd.Series, gaps: Floats, gap: str, digits: int
) -> str:
    values = p.to_numpy()
    cells = with_gaps(with_gaps(p_values(values, min(max(digits - 1, 1), 5)), values, "NaN"), gaps, gap)
    columns = [*columns, (str(p.name), cells)]
    if not (values < 0.1).any():
        return table(rows, columns)
    stars = [next((mark for level, mark in _STARS if value <= level), " ") for value in values]
    return table(rows, [*columns, ("", [mark.ljust(max(map(len, stars))) for mark in stars])]) + "\n" + _LEGEND


def coefficient_table(frame: pd.DataFrame, digits: int) -> str:
    """Estimates and standard errors share a format, in which the smallest has `digits` digits."""
    values, n = frame.to_numpy()[:, :3].T.ravel(), len(frame)
    sizes = np.abs(values[: 2 * n])
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    decimals = max(1, digits - 1 - (math.floor(math.log10(sizes.min())) if len(sizes) else 0))
    cells = _rounded(values[: 2 * n], decimals, digits) + _rounded(values[2 * n :], min(max(digits - 1, 1), 5), digits)
    columns: list[Column] = [
        (name, with_gaps(cells[j * n : (j + 1) * n], values[:n], "NA")) for j, name in enumerate(frame.columns[:3])
    ]
    return _with_p_values(list(frame.index), columns, frame.iloc[:, 3], values[:n], "NA", digits)


def anova_table(frame: pd.DataFrame, digits: int) -> str:
    rows, has_p = list(map(str, frame.index)), str(frame.columns[-1]).startswith("Pr(")
    columns: list[Column] = []
    for name in frame.columns[: -1 if has_p else None]:
        values = frame[name].to_numpy(float)
        is_statistic = name in ("F", "F value", "Cp")
        cells = _rounded(values, min(max(digits - 1, 1), 5), digits) if is_statistic else format_column(values, digits)
        columns.append((name, with_gaps(cells, values, "")))
    p = frame.iloc[:, -1]
    return _with_p_values(rows, columns, p, p.to_numpy(), "", digits) if has_p else table(rows, columns)


class AnovaTable(pd.DataFrame):
    """A DataFrame that prints as R prints it, under its `heading`."""

    _metadata = ["heading"]  # noqa: RUF012
    heading = ""

    @classmethod
    def of(cls, heading: str, columns: dict[str, Sequence[object] | Floats], index: Iterable[object]) -> AnovaTable:
        result = cls(columns, index=list(index))
        result.heading = heading
        return result

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self, copy=True)

    def format(self, digits: int | None = None) -> str:
        if "Step" not in self:
            return f"{self.heading}\n{anova_table(self, digits or 5)}"
        numbers = {name: column.tolist() for name, column in self.items() if name != "Step"}
        columns = [(name, with_gaps(format_numbers(v, digits or 7), v, "")) for name, v in numbers.items()]
        return f"{self.heading}\n{table(list(map(str, self.index)), [('Step', self['Step'].tolist()), *columns])}"

    __repr__ = format
    _repr_html_ = Text._repr_html_
