"""R's vectors, as a formula computes with them."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from cvwrapr_py.base.arrays import Bools, Floats, Ints
from cvwrapr_py.data.labels import label_text, sort_levels
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.syntax import number_text


def by_row(missing: Any) -> Bools:
    """A row of a matrix is missing if any of its entries is."""
    return missing if missing.ndim == 1 else missing.any(axis=0)


@dataclass(frozen=True)
class Numbers:
    """NaN is missing. A matrix has `names`, and is held transposed, so that vectors broadcast against it."""

    array: Floats
    kind: Literal["double", "integer", "logical"] = "double"
    names: tuple[str, ...] | None = None

    def missing(self) -> Bools:
        return by_row(np.isnan(self.array))


@dataclass(frozen=True)
class Labels:
    """`array` holds positions in `levels`, or -1 for missing. The levels of text are sorted."""

    array: Ints
    kind: Literal["text", "factor", "ordered"]
    levels: tuple[str, ...]

    def missing(self) -> Bools:
        return self.array < 0

    def codes_in(self, levels: Sequence[str]) -> Ints:
        """Each row's position among other levels, or -1."""
        if levels == self.levels:
            return self.array
        position = {level: i for i, level in enumerate(levels)}
        return np.array([*(position.get(level, -1) for level in self.levels), -1])[self.array]

    def with_levels(self, levels: Iterable[str]) -> Labels:
        levels = tuple(levels)
        return Labels(self.codes_in(levels), self.kind, levels)

    def renamed(self, names: Sequence[str]) -> Labels:
        """Levels that get the same name merge."""
        return replace(self, levels=tuple(names)).with_levels(dict.fromkeys(names))

    def drop_unused(self) -> Labels:
        used = np.bincount(self.array + 1, minlength=len(self.levels) + 1)[1:]
        if np.count_nonzero(used) == len(used):
            return self
        return self.with_levels(level for level, count in zip(self.levels, used, strict=True) if count)


Value = Numbers | Labels


def take(value: Value, rows: Ints) -> Value:
    array: Any = value.array.take(rows, axis=-1)
    if isinstance(value, Numbers):
        return Numbers(array, value.kind, value.names)
    return Labels(array, value.kind, value.levels)


def level_text(label: Any) -> str:
    return number_text(float(label)) if isinstance(label, float | np.floating) else label_text(label)


def logical(truth: Bools, missing: Bools | bool = False) -> Numbers:
    return Numbers(np.where(missing, np.nan, truth), "logical")


def matrix(columns: Floats) -> Numbers:
    """A matrix whose columns are named 1, 2, ..."""
    return Numbers(columns, names=tuple(str(j + 1) for j in range(len(columns))))


def text(codes: Ints, labels: Sequence[str]) -> Labels:
    levels, places = (_collated if len(labels) < 100 else _collated.__wrapped__)(tuple(labels))
    return Labels(places[codes], "text", levels)


@functools.lru_cache(maxsize=256)
def _collated(labels: tuple[str, ...]) -> tuple[tuple[str, ...], Ints]:
    """The sorted levels, and each label's place among them, with a last -1 for what is missing.

    Collation is slow beside a small fit, and a loop over folds meets the same labels each time.
    """
    levels = tuple(sort_levels(set(labels)))
    return levels, Labels(np.append(np.arange(len(labels)), -1), "text", labels).codes_in(levels)


def constant(value: bool | int | float | str | None) -> Value:
    if isinstance(value, str):
        return Labels(np.zeros(1, np.int64), "text", (value,))
    array = np.array([value], dtype=float)
    if value is None or isinstance(value, bool):
        return Numbers(array, "logical")
    return Numbers(array, "integer" if isinstance(value, int) else "double")


def numbers(value: Value) -> Numbers:
    if isinstance(value, Labels):
        found = "text" if value.kind == "text" else "a factor"
        raise InputError(f"it needs numbers, but got {found}.")
    return value


def vector(value: Value) -> Floats:
    """Numbers in one dimension. A single column counts."""
    array = numbers(value).array
    if array.ndim == 2 and len(array) > 1:
        raise InputError(f"it needs a vector, but got a matrix of {len(array)} columns.")
    return array.reshape(-1)


def quantiles(x: Floats, shares: Floats) -> Floats:
    """R's default kind. `np.quantile` takes longer than a small fit."""
    return np.interp(shares * (len(x) - 1), np.arange(len(x)), np.sort(x))


def scalar(value: Value, name: str) -> float:
    if isinstance(value, Labels) or value.array.size != 1:
        raise InputError(f"{name} must be a single number.")
    return value.array.item()


def switch(value: Value, name: str) -> bool:
    if isinstance(value, Labels) or value.array.size != 1 or value.missing().any():
        raise InputError(f"{name} must be TRUE or FALSE.")
    return bool(value.array.item())


def as_labels(value: Value) -> Labels:
    """Labels as they are, and numbers as a factor of their distinct values."""
    if isinstance(value, Labels):
        return value
    array = vector(value)
    distinct = np.unique(array[~np.isnan(array)])
    codes = np.where(np.isnan(array), -1, np.searchsorted(distinct, array))
    convert = {"double": float, "integer": int, "logical": bool}[value.kind]
    return Labels(codes, "factor", ()).renamed([level_text(convert(v)) for v in distinct.tolist()])


def with_known_levels(labels: Labels, levels: tuple[str, ...], name: str) -> Labels:
    """New rows' labels under the levels of the training rows."""
    known = labels.with_levels(levels)
    if (unseen := known.missing() & ~labels.missing()).any():
        level = labels.levels[labels.array[unseen.argmax()]]
        listed = ", ".join(map(repr, levels[:10])) + ", ..." * (len(levels) > 10)
        raise InputError(f"{name} has the level {level!r}, which the training rows lack. They have {listed}.")
    return known


def strings(value: Value, name: str) -> list[str]:
    labels = as_labels(value)
    if labels.missing().any():
        raise InputError(f"{name} must not be NA.")
    return [labels.levels[code] for code in labels.array]


def common_text(*values: Value) -> list[Labels]:
    """The values as text over the same levels, so that their codes can be compared and mixed."""
    labelled = [as_labels(value) for value in values]
    levels = tuple(sort_levels({level for labels in labelled for level in labels.levels}))
    return [Labels(labels.codes_in(levels), "text", levels) for labels in labelled]


def common_length(*values: Value) -> int:
    """R would recycle any shorter vector, which in a formula is a mistake unless it has one entry."""
    lengths = sorted({value.array.shape[-1] for value in values} - {1})
    if len(lengths) > 1:
        raise InputError(f"it mixes vectors of {lengths[0]} and {lengths[-1]} entries.")
    return lengths[0] if lengths else 1


TRUE, FALSE, ONE = constant(True), constant(False), constant(1.0)
