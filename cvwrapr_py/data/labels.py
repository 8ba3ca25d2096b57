"""Labels (classes, folds, strata) as codes, with levels in R's order."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.data.diagnosis import listed, lookalikes
from cvwrapr_py.data.numeric import is_missing, refuse
from cvwrapr_py.data.tables import foreign, is_pandas, is_sparse, list_as_array, row_count
from cvwrapr_py.errors import InputError

# Unicode collation puts spaces and punctuation, in this order, before digits and letters.
_MARKS = {mark: rank for rank, mark in enumerate("\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$")}
_LIGATURES = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o\u0338", "ł": "l\u0335", "đ": "d\u0335"})
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304\u0335"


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


class _Weights(dict[int, str]):
    """A table for `str.translate` that fills itself, so that a sort key takes no loop over characters."""

    def __init__(self, weight: Callable[[str], str]) -> None:
        self._weight = weight

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self._weight(chr(code)))


_LETTER = _Weights(lambda c: "" if unicodedata.combining(c) else chr(c.isalnum()) + chr(_MARKS.get(c, ord(c))))
_ACCENT = _Weights(lambda c: chr(_ACCENTS.index(c) + 1) if c in _ACCENTS else c if unicodedata.combining(c) else "\0")
_CASE = _Weights(lambda c: chr(c.isupper()))


def _collation_key(text: str) -> tuple[str, ...]:
    """Compare letters first, then accents, then case, with lower case first."""
    folded = unicodedata.normalize("NFKD", text.casefold()).translate(_LIGATURES)
    return folded.translate(_LETTER), folded.translate(_ACCENT), text.translate(_CASE), text


def sort_levels(levels: Iterable[Any]) -> list[Any]:
    """Numbers by value, and text as R sorts it in an English locale: a, A, b, B."""
    levels = list(levels)
    if any(isinstance(level, str) for level in levels):
        return sorted(levels, key=lambda level: _collation_key(str(level)))
    return sorted(levels)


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


def _values_and_order(value: Any, name: str) -> tuple[NDArray[Any], list[Any] | None]:
    """The labels in one dimension, and the order of levels if the container declares one."""
    wrapped = foreign(value)
    if is_sparse(value) and value.shape[1:] in ((), (1,)):
        value = value.toarray()
    elif isinstance(value, np.ma.MaskedArray):
        refuse(np.ma.getmaskarray(value), name, "missing values (NaN)")
    elif is_pandas(value) and value.ndim == 2 and value.shape[1] == 1:
        value = value.iloc[:, 0]
    elif wrapped is not None and wrapped.shape[1:] == (1,):
        wrapped = wrapped.get_column(wrapped.columns[0])
    declared = getattr(getattr(value if wrapped is None else wrapped, "dtype", None), "categories", None)
    array = list_as_array(value) if wrapped is None else wrapped.to_numpy()
    if array.shape[1:] == (1,):
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must be a vector of labels, but has shape {array.shape}.")
    return array, None if declared is None else list(declared)


def as_factor(value: Any, name: str) -> Factor:
    """R's `as.factor`. A Categorical keeps its order and its unused levels."""
    row_count(value, name)
    array, levels = _values_and_order(value, name)
    if array.dtype.kind in "fiub" and levels is None:
        refuse(array != array, name, "missing values (NaN)")
        distinct = np.unique(array)
        return Factor(np.searchsorted(distinct, array), tuple(distinct.tolist()))
    labels = array.tolist()
    try:
        seen = set(labels)
    except TypeError:
        raise InputError(f"{name} must have one label in each row, or rows of one length.") from None
    if any(map(is_missing, seen)):
        refuse(np.array([is_missing(label) for label in labels]), name, "missing values (NaN)")
    if levels is None:
        levels = sort_levels(seen)
        if len(set(map(label_text, levels))) < len(levels):
            raise InputError(f"{name} has the same label both as text and as a number.")
    code = {level: i for i, level in enumerate(levels)}
    return Factor(np.fromiter(map(code.__getitem__, labels), np.int64, len(labels)), tuple(levels))
