"""What encoded columns mean, so that a fit can refuse new rows that were encoded in another way.

`model_matrix` leaves its marks in the frame's `attrs`, and a fit keeps them. They are JSON text, since pandas
copies `attrs` at every step and writes them to Parquet files.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Bools
from cvwrapr_py.data.columns import read_column
from cvwrapr_py.data.tables import column_at, column_names, is_pandas, is_sparse
from cvwrapr_py.errors import InputError

_REMEDY = (
    " Fit with the formula and the data, and predict from raw rows. Or encode all rows at once, and then split them."
)


class Mark(NamedTuple):
    """One variable, and the `columns` that it has a part in.

    `learnt` holds the numbers and labels that their values depend on, such as a basis or contrasts.
    """

    term: str
    columns: Sequence[str]
    levels: Sequence[str] = ()
    learnt: Sequence[float | str] = ()


def marks_text(marks: Iterable[Mark]) -> str | None:
    marks = list(marks)
    return json.dumps(marks) if marks else None


def _parsed(text: str | None) -> list[Mark]:
    return [Mark(*fields) for fields in json.loads(text or "[]")]


def attached_marks(table: Any) -> str | None:
    text = table.attrs.get("model_matrix") if is_pandas(table) else None
    return text if isinstance(text, str) else None


def attach_marks(frame: Any, text: str | None) -> None:
    if text:
        frame.attrs["model_matrix"] = text


def _ones(table: Any, position: int) -> Bools | None:
    """Where an indicator is on, or None for any other column."""
    column = read_column(column_at(table, position), "A column")
    if column.kind not in ("logical", "integer", "double"):
        return None
    numbers = column.floats()
    ones = numbers == 1
    return ones if (ones | (numbers == 0)).all() else None


def _are_exclusive(table: Any, positions: Iterable[int]) -> bool:
    """Whether these columns are indicators, of which no row has two."""
    taken: Any = False
    for position in positions:
        if (ones := _ones(table, position)) is None or (ones & taken).any():
            return False
        taken = taken | ones
    return True


def _frame_columns(table: Any) -> dict[str, int]:
    return {} if is_sparse(table) else {name: j for j, name in enumerate(column_names(table) or ())}


def _dummy_marks(table: Any) -> Iterable[Mark]:
    """Indicators as `get_dummies` makes them: g_a, g_b, and so on."""
    groups: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for name, position in _frame_columns(table).items():
        if "_" in name:
            groups[name[: name.rindex("_") + 1]][name] = position
    for prefix, columns in groups.items():
        if len(columns) > 1 and _are_exclusive(table, columns.values()):
            yield Mark(prefix, list(columns), [name.removeprefix(prefix) for name in columns])


def marks_of(table: Any) -> str | None:
    """What a fit to this table should keep."""
    return attached_marks(table) or marks_text(_dummy_marks(table))


def _same(ours: Sequence[float | str], theirs: Sequence[float | str]) -> bool:
    """The same rows in another order learn the same but for rounding."""
    if [x for x in ours if isinstance(x, str)] != [x for x in theirs if isinstance(x, str)] or len(ours) != len(theirs):
        return False
    first, second = ([x for x in side if not isinstance(x, str)] for side in (ours, theirs))
    return np.allclose(first, second, rtol=1e-10, atol=1e-14, equal_nan=True)


def check_marks(fitted: str | None, new: str | None, used: Collection[str], name: str) -> None:
    """Refuse new rows whose marks differ from the fit's in any of the `used` columns."""
    if fitted == new:
        return
    theirs, used = {mark.term: mark for mark in _parsed(new)}, set(used)
    for ours in _parsed(fitted):
        other = theirs.get(ours.term)
        if other is None or used.isdisjoint(ours.columns):
            continue
        known = set(ours.levels)
        unseen = [level for level in other.levels if level not in known]
        if unseen:
            raise InputError(f"{name} has the level {unseen[0]!r} of {ours.term}, which the fit lacks.{_REMEDY}")
        if not _same(ours.learnt, other.learnt):
            raise InputError(
                f"{name}'s columns for {ours.term} were learnt from other rows than the fit's, so they mean "
                f"something else.{_REMEDY}"
            )


def check_encoding(fitted: str | None, table: Any, used: Collection[str], name: str) -> None:
    """As `check_marks`. Where the new table has no marks, an unseen level still shows as a further indicator."""
    if fitted is None:
        return
    if (new := attached_marks(table)) is not None:
        check_marks(fitted, new, used, name)
        return
    marks, position, used = _parsed(fitted), _frame_columns(table), set(used)
    further = set(position).difference(used, *(mark.columns for mark in marks))
    for mark in marks:
        if not mark.levels or used.isdisjoint(mark.columns):
            continue
        siblings = {mark.term + level for level in mark.levels}
        for column in sorted(column for column in further - siblings if column.startswith(mark.term)):
            ones = _ones(table, position[column])
            group = [position[other] for other in (column, *siblings) if other in position]
            if ones is not None and ones.any() and _are_exclusive(table, group):
                raise InputError(
                    f"{name} has the indicator {column!r}, which the fit lacks, so its rows would be scored as the "
                    f"baseline. If that is right, drop the column.{_REMEDY}"
                )
