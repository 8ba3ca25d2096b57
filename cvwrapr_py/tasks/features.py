"""A task's predictors, and their coding as a matrix by what a training set holds."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Floats, Ints, read_only
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.attributes import with_contrasts
from cvwrapr_py.data.columns import read_column
from cvwrapr_py.data.marks import check_marks
from cvwrapr_py.data.numeric import refuse
from cvwrapr_py.data.screening import check_row_labels, check_text, is_headless
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.formula.contrasts import Coding
from cvwrapr_py.formula.dates import is_time
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.values import Labels, Numbers, Value, as_labels, take

# R's learners code factors in four ways: as model.matrix does with an intercept and without one, with an
# indicator for every level and ordered levels as 1, 2, ..., and the same but with a step for each ordered level.
Style = Literal["contrasts", "no intercept", "indicators", "steps"]


def _read(table: Table, name: str, owner: str) -> Value:
    try:
        value = table.value(name)
    except InputTypeError:
        value = None
    if value is None or is_time(value):
        raise InputTypeError(
            f"{owner}'s column {name!r} must hold numbers, booleans, text or categories. Convert it, or drop it."
        )
    if is_headless(name) and not table.argument.startswith("new"):
        check_row_labels(read_column(table.column(name), name), name, owner, "rename it")
    if value.array.ndim != 1:
        raise InputError(f"{owner}'s column {name!r} is a matrix. Give each of its columns a name.")
    if isinstance(value, Labels):
        value = value.drop_unused()
    else:
        refuse(np.isinf(value.array), f"{owner}'s column {name!r}", "infinite values")
    private: Any = read_only(value.array.copy())
    return replace(value, array=private)


def _column(value: Value) -> Any:
    if isinstance(value, Labels):
        labels = pd.Categorical.from_codes(value.array, list(value.levels), value.kind == "ordered")
        if value.kind == "text":
            return np.asarray(labels)
        return labels if value.contrasts is None else with_contrasts(labels, value.contrasts)
    if value.kind == "double":
        return value.array
    if value.missing().any():
        return pd.array(value.array, "boolean") if value.kind == "logical" else value.array
    return value.array.astype(bool if value.kind == "logical" else np.int64)


@dataclass(frozen=True, eq=False)
class Features:
    """Private copies of the columns. `cache` holds what fits to any rows can share, and `marks` are the table's."""

    values: dict[str, Value]
    n: int
    cache: dict[Any, Any] = field(default_factory=dict)
    marks: str | None = None

    @classmethod
    def read(cls, table: Table, names: Iterable[str], owner: str = "data") -> Features:
        flat = (column for name in names for column in table.flat_names(name))
        return cls({name: _read(table, name, owner) for name in flat}, table.n, marks=table.marks)

    def __reduce__(self) -> tuple[Any, ...]:
        return Features, (self.values, self.n, {}, self.marks)

    def _stored(self) -> dict[str, Any]:
        return {"values": self.values, "n": self.n, "cache": {}, "marks": self.marks}

    def emptied(self) -> Features:
        """With no rows: what a model keeps in order to read new ones."""
        return Features(
            {name: take(value, np.zeros(0, np.int64)) for name, value in self.values.items()}, 0, {}, self.marks
        )

    def without(self, names: Collection[str]) -> Features:
        values = {name: value for name, value in self.values.items() if name not in names}
        return Features(values, self.n, {}, self.marks)

    def like(self, new: Features, owner: str) -> Features:
        """New data's columns, as the kinds that they are here."""
        check_marks(self.marks, new.marks, self.values, owner)
        if absent := [name for name in self.values if name not in new.values]:
            raise InputError(f"{owner} lacks the columns {absent[:10]}, which the task has.")
        values: dict[str, Value] = {}
        for name, ours in self.values.items():
            value = new.values[name]
            if isinstance(ours, Numbers) and isinstance(value, Labels):
                raise InputError(f"{owner}'s column {name!r} has labels, but the model was trained on numbers.")
            if isinstance(ours, Labels):
                labels = as_labels(value)
                value = replace(labels.with_na_level() if ours.has_na_level else labels, kind=ours.kind)
            elif ours.kind == "logical":
                refuse(
                    ~(np.isin(value.array, (0, 1)) | value.missing()),
                    f"{owner}'s column {name!r}",
                    "values that are not boolean",
                )
                value = Numbers(value.array.astype(float), "logical")
            values[name] = value
        return Features(values, new.n)

    @functools.cached_property
    def factors(self) -> dict[str, Labels]:
        return {name: value for name, value in self.values.items() if isinstance(value, Labels)}

    @functools.cached_property
    def identifiers(self) -> list[str]:
        """The columns that have another label in nearly every row, such as people's names."""
        return [
            name
            for name, value in self.factors.items()
            if value.kind != "ordered" and len(value.levels) > max(12, 0.9 * (~value.missing()).sum())
        ]

    @functools.cached_property
    def incomplete(self) -> list[str]:
        return [name for name, value in self.values.items() if value.missing().any()]

    @functools.cached_property
    def frame(self) -> pd.DataFrame:
        return pd.DataFrame({name: _column(value) for name, value in self.values.items()}, pd.RangeIndex(self.n))

    def check_complete(self, rows: Ints | slice, learner: str) -> None:
        for name in self.incomplete:
            missing = np.zeros(self.n, bool)
            missing[rows] = self.values[name].missing()[rows]
            advice = f" {learner} cannot use them: drop those rows, or impute them in a scikit-learn pipeline."
            refuse(missing, f"Column {name!r}", "missing values", advice=advice)

    def check_text(self) -> None:
        """Numbers read as text, and identifiers, would each become a level, and the model would be silently poor."""
        for name, value in self.factors.items():
            if value.kind == "text":
                check_text(value.levels, f"Column {name!r}")
            if name in self.identifiers:
                raise InputError(
                    f"Column {name!r} has {len(value.levels):,} levels in {self.n:,} rows, so it is an identifier "
                    "and predicts nothing. Drop it, or make it the index."
                )

    def seen_levels(self, rows: Ints) -> dict[str, tuple[str, ...]]:
        """The levels in these rows, for the factors that have others too."""
        lacking = {}
        for name, value in self.factors.items():
            counts = np.bincount(value.array[rows] + 1, minlength=len(value.levels) + 1)[1:]
            if not counts.all():
                lacking[name] = tuple(level for level, count in zip(value.levels, counts, strict=True) if count)
        return lacking

    def encoder(self, style: Style, rows: Ints) -> Encoder:
        """Learnt from `rows`. Indicators for all levels need no learning: an absent one is a column of zeros."""
        if style in ("contrasts", "no intercept") and (seen := self.seen_levels(rows)):
            return Encoder(_codings(self, style, seen), None)
        if style not in self.cache:
            self.cache[style] = Encoder(_codings(self, style, {}), style)
        return self.cache[style]


def _codings(data: Features, style: Style, seen: dict[str, tuple[str, ...]]) -> dict[str, Coding]:
    codings, first = {}, next(iter(data.factors), None)
    for name, value in data.values.items():
        if isinstance(value, Numbers):
            codings[name] = Coding(("",))
            continue
        levels, ordered = seen.get(name, value.levels), value.kind == "ordered"
        if style == "no intercept":  # for distances, a new level is simply far from all the others
            levels = value.levels if ordered else tuple(dict.fromkeys(levels + value.levels))
        count = len(levels)
        check_fits(count * data.n, f"Column {name!r}, with {count:,} levels,")
        if count < 2:
            codings[name] = Coding((), levels)
        elif ordered and style == "indicators":
            codings[name] = Coding(("",), levels, np.arange(1.0, count + 1)[None])
        elif ordered and style == "steps":
            codings[name] = Coding(levels[1:], levels, 1 - np.tri(count - 1, count))
        else:
            every = style in ("indicators", "steps") or (style == "no intercept" and name == first)
            factor = Labels(value.array[:0], "ordered" if ordered else "factor", levels)
            codings[name] = Coding.learn(factor, name, every, value.contrasts if levels == value.levels else None)
    if style == "indicators":  # in mlr's order, on which penalty factors and the solver's last digits depend
        last = {name for name, value in data.factors.items() if value.kind != "ordered"}
        return dict(sorted(codings.items(), key=lambda item: item[0] in last))
    return codings


@dataclass(frozen=True, eq=False)
class Encoder:
    """`shared` names a coding that does not depend on the training rows, whose matrix is made only once."""

    codings: dict[str, Coding]
    shared: Style | None

    @functools.cached_property
    def names(self) -> list[str]:
        return [name + suffix for name, coding in self.codings.items() for suffix in coding.suffixes]

    @functools.cached_property
    def source(self) -> Ints:
        """For each column, the position in `codings` of the feature that it codes."""
        return np.repeat(np.arange(len(self.codings)), [len(coding.suffixes) for coding in self.codings.values()])

    @functools.cached_property
    def numeric(self) -> Any:
        return np.array([coding.levels is None for coding in self.codings.values()], bool)[self.source]

    def matrix(self, data: Features, rows: Ints) -> Floats:
        """A new array, with NaN where a value is missing."""
        if data.cache.get(self.shared) is not self:
            return self._fill({name: take(value, rows) for name, value in data.values.items()}, len(rows))
        if (self.shared, "matrix") not in data.cache:
            data.cache[self.shared, "matrix"] = self._fill(data.values, data.n)
        return data.cache[self.shared, "matrix"].take(rows, axis=0)

    def _fill(self, values: dict[str, Value], n: int) -> Floats:
        check_fits(2 * n * len(self.names), f"A matrix of {n:,} rows and {len(self.names):,} columns")
        out, top = np.empty((len(self.names), n)), 0
        for name, coding in self.codings.items():
            value, block = values[name], out[top : top + len(coding.suffixes)]
            if isinstance(value, Labels):
                check_levels(name, value, coding.levels or ())
            if len(block):
                for row, part in zip(block, coding.apply(value), strict=True):
                    row[:] = part
                block[:, value.missing()] = np.nan
            top += len(block)
        return np.ascontiguousarray(out.T)


def check_levels(name: str, value: Labels, known: tuple[str, ...]) -> None:
    new = (value.codes_in(known) < 0) & ~value.missing()
    if new.any():
        raise InputError(
            f"Column {name!r} has the level {value.levels[value.array[new.argmax()]]!r}, which no training row has. "
            "Merge rare levels, or stratify by the column with stratify_cols."
        )
