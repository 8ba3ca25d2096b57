"""R's layout of coefficient tables, test tables and formulas."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Iterable, Sequence

import pandas as pd

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.printing import Column, figure, format_column, format_numbers, rounded, table, text_width
from cvwrapr_py.base.result import Result
from cvwrapr_py.families.links import EPS

_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
_LEGEND = "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"
_LEGEND = "---\n" + re.sub("'(.*?)'", "\u2018\\1\u2019", _LEGEND)
# Up to and including each operator or comma after which R may break a line.
_PIECE = re.compile(r"""(?:`(?:\\.|[^`\\])*`|"(?:\\.|[^"\\])*"|.)*?(?: (?:[-+*~<>&|]|[<>=!]=) |, |$)""")


@functools.lru_cache(maxsize=64)
def wrapped(code: str) -> str:
    """R breaks code at the first chance after 60 characters."""
    lines = [""]
    for piece in filter(None, _PIECE.findall(code)):
        if text_width(lines[-1]) > 60:
            lines.append("    ")
        lines[-1] += piece
    return "\n".join(lines)


def rounded_figure(value: float, digits: int, missing: str = "NaN") -> str:
    """Unlike `figure`, it also rounds the digits before the point."""
    return figure(float(f"{value:.{digits}g}"), missing=missing)


def _with_gaps(cells: list[str], values: Iterable[float], gap: str) -> list[str]:
    return [gap if math.isnan(value) else cell for cell, value in zip(cells, values, strict=True)]


def p_values(values: Sequence[float], digits: int) -> list[str]:
    """Small and large values each get a format of their own, and those within rounding of 0 a bound."""
    limit = 1e-4 if digits > 1 else 1e-3
    cells: dict[float, str] = {}
    for group in ([value for value in values if value >= limit], [value for value in values if EPS <= value < limit]):
        if group:
            cells.update(zip(group, format_numbers(group, digits), strict=True))
    shown = max(1, digits - 2)
    widest = max(map(len, cells.values()), default=None)
    if widest is not None and shown > 1 and shown + 6 > widest:
        shown = max(1, widest - 7)
    bound = f"<{' ' * (shown > 1 or (widest or 0) > 6)}{EPS:.{shown - 1}e}"
    return [bound if value < EPS else cells.get(value, "NA") for value in values]


def _test_digits(digits: int) -> int:
    """R shows statistics and p-values with fewer digits than the rest of a table."""
    return min(max(digits - 1, 1), 5)


def _with_p_values(
    rows: Sequence[str],
    columns: list[Column],
    name: str,
    p: list[float],
    gaps: list[float],
    gap: str,
    digits: int,
    stars: bool = True,
) -> str:
    cells = _with_gaps(_with_gaps(p_values(p, _test_digits(digits)), p, "NaN"), gaps, gap)
    columns = [*columns, (name, cells)]
    if not (stars and any(value < 0.1 for value in p)):
        return table(rows, columns)
    marks = [next((mark for level, mark in _STARS if value <= level), " ") for value in p]
    width = max(map(len, marks))
    return table(rows, [*columns, ("", [mark.ljust(width) for mark in marks])]) + "\n" + _LEGEND


def coefficient_table(
    rows: Sequence[str], names: Sequence[str], values: Floats, digits: int, stars: bool = True
) -> str:
    """`values` has the columns. All but the statistics and p-values share a format and a width.

    In that format the smallest of them has `digits` digits.
    """
    *sizes, ratios, p = values.tolist()
    estimates, shared, n = sizes[0], [value for column in sizes for value in column], len(rows)
    smallest = min((abs(value) for value in shared if 0 < abs(value) < math.inf), default=1)
    cells = format_numbers(rounded(shared, max(1, digits - 1 - math.floor(math.log10(smallest)))), digits)
    width = max(map(len, cells))
    cells = [cell.rjust(width) for cell in cells] + format_numbers(rounded(ratios, _test_digits(digits)), digits)
    columns: list[Column] = []
    for j, column in enumerate([*sizes, ratios]):
        aliased = [value if math.isnan(estimate) else 0 for value, estimate in zip(column, estimates, strict=True)]
        columns.append((names[j], _with_gaps(cells[j * n : (j + 1) * n], aliased, "NA")))
    return _with_p_values(rows, columns, names[-1], p, estimates, "NA", digits, stars)


def anova_table(frame: pd.DataFrame, digits: int) -> str:
    rows, has_p = list(map(str, frame.index)), str(frame.columns[-1]).startswith("Pr(")
    columns: list[Column] = []
    for name in frame.columns[: -1 if has_p else None]:
        values = frame[name].to_numpy(float).tolist()
        if name in ("F", "F value", "F values", "Cp", "Chisq"):
            columns.append((name, format_numbers(rounded(values, _test_digits(digits)), digits, "")))
        else:
            columns.append((name, format_column(values, digits, "")))
    if not has_p:
        return table(rows, columns)
    p = frame[frame.columns[-1]].tolist()
    return _with_p_values(rows, columns, frame.columns[-1], p, p, "", digits)


class AnovaTable(pd.DataFrame, Result):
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

    @property
    def digits(self) -> int:  # type: ignore[override]
        return 7 if "Step" in self else 5

    def _printout(self, digits: int) -> list[str]:
        if "Step" not in self:
            return [self.heading, anova_table(self, digits)]
        numbers = {name: column.tolist() for name, column in self.items() if name != "Step"}
        columns = [(name, format_numbers(v, digits, "")) for name, v in numbers.items()]
        return [self.heading, table(list(map(str, self.index)), [("Step", self["Step"].tolist()), *columns])]

    __repr__ = Result.__repr__
    _repr_html_ = Result._repr_html_
