"""The result of a comparison with R."""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

from cvwrapr_py.base.printing import Printout
from cvwrapr_py.base.result import Result
from cvwrapr_py.comparison.differences import Difference


class Cause(NamedTuple):
    """`fields` are the differing fields that it accounts for. `on_purpose` marks a case in which R is wrong."""

    name: str
    explanation: str
    fields: tuple[str, ...] = ()
    on_purpose: bool = False


def _figure(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.1e}" if value else "0"


@dataclass(frozen=True, eq=False, repr=False)
class Report(Result):
    """The result of `compare` and `cross_check`. It is true if `ok`.

    `versions` has those of "Python" and of "R", by package. `not_compared` lists the fields that only one side has.
    `witness` is the report on a second run that `cross_check` made to test a cause, if it made one.
    """

    differences: tuple[Difference, ...]
    causes: tuple[Cause, ...]
    rtol: float
    ours: Any
    theirs: Any
    versions: dict[str, dict[str, str]]
    not_compared: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    witness: Report | None = None

    @property
    def ok(self) -> bool:
        return bool(self.differences) and all(row.ok for row in self.differences)

    def __bool__(self) -> bool:
        return self.ok

    @property
    def verdict(self) -> str:
        count, failing = len(self.differences), sum(not row.ok for row in self.differences)
        if self.ok:
            return f"SAME AS R: {count} of {count} fields agree to a relative {self.rtol:g}."
        purpose = " ON PURPOSE" if self.causes and all(cause.on_purpose for cause in self.causes) else ""
        return f"DIFFERS FROM R{purpose}: {failing} of {count} fields differ by more than a relative {self.rtol:g}."

    def to_frame(self) -> Any:
        """A row for each field, with its largest differences and their likely cause."""
        import pandas as pd

        frame = pd.DataFrame(self.differences).set_index("field")
        return frame.assign(cause=["; ".join(c.name for c in self.causes if name in c.fields) for name in frame.index])

    def _printout(self, digits: int) -> Printout:
        rows = self.differences
        columns = [
            (title, [_figure(getattr(row, title.lower())) for row in rows]) for title in ("Absolute", "Relative")
        ]
        columns.append(("Agrees", ["yes" if row.ok else "NO" for row in rows]))
        return Printout([self.verdict, ""], [row.field for row in rows], columns, "Largest difference")

    def _paragraphs(self) -> list[str]:
        lines = [f"{'On purpose' if c.on_purpose else 'Cause'}: {c.name}. {c.explanation}" for c in self.causes]
        lines += [f"{row.field}: {row.detail}." for row in self.differences if not row.ok][:6]
        lines += [f"Note: {note}" for note in self.notes]
        if self.not_compared:
            lines.append(f"Not compared, since only one side has them: {', '.join(self.not_compared)}.")
        for side, versions in self.versions.items():
            lines.append(f"In {side}: " + ", ".join(f"{name} {version}" for name, version in versions.items()))
        return lines

    def format(self, digits: int | None = None) -> str:
        """The report as text."""
        wrapped = (textwrap.fill(line, 100, subsequent_indent="  ") for line in self._paragraphs())
        return "\n".join([super().format(digits), "", *wrapped])

    def _repr_html_(self) -> str:
        return super()._repr_html_() + "".join(f"<p>{escape(line)}</p>" for line in self._paragraphs())
