"""Labels (classes, folds, strata) as codes, with levels in R's order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.data.collation import sort_levels as sort_levels
from cvwrapr_py.data.columns import Column, read_column
from cvwrapr_py.data.diagnosis import listed, lookalikes
from cvwrapr_py.data.numeric import refuse
from cvwrapr_py.data.screening import check_spelling
from cvwrapr_py.data.tables import row_count
from cvwrapr_py.errors import InputError


class Factor(NamedTuple):
    """`levels[codes[i]]` is the label of row i."""

    codes: Ints
    levels: tuple[Any, ...]

    def drop_unused(self) -> Factor:
        used = np.bincount(self.codes, minlength=len(self.levels)) > 0
        if used.all():
            return self
        levels = tuple(level for level, keep in zip(self.levels, used, strict=True) if keep)
        return Factor((np.cumsum(used) - 1)[self.codes], levels)

    def recode(self, known: tuple[Any, ...], name: str) -> Factor:
        """The same labels under the levels of a fit."""
        codes, levels = self.drop_unused()
        positions = match_labels(levels, known)
        if None in positions:
            unseen = levels[positions.index(None)]
            hint = lookalikes([*known, unseen])
            raise InputError(f"{name} has {unseen!r}, which the fit lacks. It has {listed(known)}.{hint}")
        return Factor(np.array(positions)[codes], known)


def label_text(label: Any) -> str:
    """A label as R would name it, so that 1, 1.0 and "1" match."""
    if isinstance(label, bool | np.bool_):
        return "TRUE" if label else "FALSE"
    return f"{label:.15g}" if isinstance(label, float | np.floating) else str(label)


def label_array(labels: Sequence[Any]) -> NDArray[Any]:
    """Labels of mixed types stay objects, since NumPy would turn them all into text."""
    return np.array(labels, dtype=object if len(set(map(type, labels))) > 1 else None)


def match_labels(wanted: Sequence[Any], available: Sequence[Any]) -> list[int | None]:
    """The position in `available` of each wanted label, or None."""
    position = {label_text(label): i for i, label in enumerate(available)}
    position |= {label: i for i, label in enumerate(available)}
    return [position.get(label, position.get(label_text(label))) for label in wanted]


def _factor(column: Column, name: str) -> Factor:
    refuse(column.missing(), name, "missing values (NaN)")
    if column.levels is None:
        distinct = np.unique(column.array)
        return Factor(np.searchsorted(distinct, column.array), tuple(distinct.tolist()))
    if column.kind == "mixed" and len(set(map(label_text, column.levels))) < len(column.levels):
        raise InputError(f"{name} has the same label both as text and as a number.")
    return Factor(column.array, column.levels)


def as_factor(value: Any, name: str) -> Factor:
    """R's `as.factor`. Declared categories keep their order and their unused levels."""
    row_count(value, name)
    column = read_column(value, name)
    if column.kind == "text":  # "p1" and "p1 " as two groups would put one patient on both sides of a split
        check_spelling(column.levels or (), name)
    return _factor(column, name)


def as_classes(value: Any, name: str) -> Factor:
    """A response to fit, in which "yes" and "Yes" must not become two classes."""
    row_count(value, name)
    column = read_column(value, name)
    if column.kind == "text":
        check_spelling(column.levels or (), name, case=True)
    return _factor(column, name)
