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
from cvwrapr_py.data.tables import column_names, is_pandas, named_columns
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


def _ones(values: Any, name: str) -> Bools | None:
    """Where an indicator is on, or None for any other column."""
    column = read_column(values, name)
    if column.kind not in ("logical", "integer", "double"):
        return None
    numbers = column.floats()
    ones = numbers == 1
    return ones if (ones | (numbers == 0)).all() else None


def _dummy_marks(table: Any) -> Iterable[Mark]:
    """Indicators as `get_dummies` makes them: g_a, g_b, ..., of which no row has two."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for name in column_names(table) or ():
        if "_" in name:
            groups[name[: name.rindex("_") + 1]].append(name)
    for prefix, names in groups.items():
        if len(names) > 1 and _are_exclusive(table, set(names)):
            yield Mark(prefix, names, [name.removeprefix(prefix) for name in names])


def _are_exclusive(table: Any, names: Collection[str]) -> bool:
    taken: Any = False
    for name, values in named_columns(table, names.__contains__):
        if (ones := _ones(values, name)) is None or (ones & taken).any():
            return False
        taken = taken | ones
    return True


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
    theirs = {mark.term: mark for mark in _parsed(new)}
    for ours in _parsed(fitted):
        other = theirs.get(ours.term)
        if other is None or set(ours.columns).isdisjoint(used):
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
    if fitted is None or (present := column_names(table)) is None:
        return
    if (new := attached_marks(table)) is not None:
        check_marks(fitted, new, used, name)
        return
    marks = _parsed(fitted)
    further = set(present).difference(used, *(mark.columns for mark in marks))
    for mark in marks:
        if not mark.levels or set(mark.columns).isdisjoint(used):
            continue
        siblings = {mark.term + level for level in mark.levels}
        for column in sorted(column for column in further - siblings if column.startswith(mark.term)):
            ones = _ones(next(named_columns(table, column.__eq__))[1], column)
            if ones is not None and ones.any() and _are_exclusive(table, {column, *siblings}):
                raise InputError(
                    f"{name} has the indicator {column!r}, which the fit lacks, so its rows would be scored as the "
                    f"baseline. If that is right, drop the column.{_REMEDY}"
                )
