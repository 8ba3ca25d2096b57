"""R's vectors, as a formula computes with them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from cvwrapr_py.base.arrays import Bools, Floats, Ints
from cvwrapr_py.data.attributes import NA_LEVEL, Contrasts
from cvwrapr_py.data.collation import sort_levels
from cvwrapr_py.data.diagnosis import listed, lookalikes
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.syntax import number_text

DAY = 86_400  # seconds


def by_row(missing: Any) -> Bools:
    """A row of a matrix is missing if any of its entries is."""
    return missing if missing.ndim == 1 else missing.any(axis=0)


@dataclass(frozen=True)
class Numbers:
    """NaN is missing. A matrix has `names`, and is held transposed, so that vectors broadcast against it."""

    array: Floats
    kind: Literal["double", "integer", "logical", "date", "time"] = "double"
    names: tuple[str, ...] | None = None

    def missing(self) -> Bools:
        return by_row(np.isnan(self.array))


@dataclass(frozen=True)
class Labels:
    """`array` holds positions in `levels`, or -1 for missing. The levels of text are sorted.

    As in R, a factor loses its `contrasts` when its levels change.
    """

    array: Ints
    kind: Literal["text", "factor", "ordered"]
    levels: tuple[str, ...]
    contrasts: Contrasts | None = None

    def missing(self) -> Bools:
        return self.array < 0

    @property
    def has_na_level(self) -> bool:
        return self.kind != "text" and NA_LEVEL in self.levels

    def with_na_level(self) -> Labels:
        """What is missing gets a level of its own, as from R's `addNA`."""
        levels = tuple(dict.fromkeys((*self.levels, NA_LEVEL)))
        return Labels(np.where(self.missing(), levels.index(NA_LEVEL), self.array), self.kind, levels)

    def without(self, levels: Collection[str]) -> Labels:
        """These levels become missing."""
        return self.with_levels(level for level in self.levels if level not in levels)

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
    return Labels(array, value.kind, value.levels, value.contrasts)


def level_text(label: Any) -> str:
    return number_text(float(label)) if isinstance(label, float | np.floating) else label_text(label)


def logical(truth: Bools, missing: Bools | bool = False) -> Numbers:
    return Numbers(np.where(missing, np.nan, truth), "logical")


def matrix(columns: Floats) -> Numbers:
    """A matrix whose columns are named 1, 2, ..."""
    return Numbers(columns, names=tuple(str(j + 1) for j in range(len(columns))))


def text(codes: Ints, labels: Sequence[str]) -> Labels:
    return Labels(codes, "text", tuple(labels)).with_levels(sort_levels(set(labels)))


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
    """R's default kind. Values are cut at these, so they are rounded as R's are, which `np.quantile`'s are not."""
    ordered, places = np.sort(x), 1 + (len(x) - 1) * shares
    below, above = ordered[np.floor(places).astype(int) - 1], ordered[np.ceil(places).astype(int) - 1]
    weight = places % 1
    return np.where(below == above, below, (1 - weight) * below + weight * above)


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
    if value.kind in ("date", "time"):
        moments = np.floor(distinct).astype("M8[D]" if value.kind == "date" else "M8[s]")
        names = [str(moment).replace("T", " ") for moment in moments]
    else:
        convert = {"double": float, "integer": int, "logical": bool}[value.kind]
        names = [level_text(convert(number)) for number in distinct.tolist()]
    return Labels(codes, "factor", ()).renamed(names)


def with_known_levels(labels: Labels, levels: tuple[str, ...], name: str) -> Labels:
    """New rows' labels under the levels of the training rows."""
    known = labels.with_levels(levels)
    if (unseen := known.missing() & ~labels.missing()).any():
        level = labels.levels[labels.array[unseen.argmax()]]
        raise InputError(
            f"{name} has the level {level!r}, which the training rows lack. They have {listed(levels)}."
            + lookalikes([*levels, level], blank=False)
        )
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


TRUE, FALSE, ONE, NA = constant(True), constant(False), constant(1.0), constant(None)
NULL = Numbers(np.zeros(0), "logical")
