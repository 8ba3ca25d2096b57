"""Splits that a user passes: fold labels, a splitter, or (train, test) pairs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.labels import as_factor
from cvwrapr_py.data.tables import check_rows
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.splits.split import SPLIT_SIZE, Split, mask_of, members


def as_rows(value: Any, name: str, n: int) -> Ints:
    """0-based positions, which may repeat, from positions or a mask. None is all rows."""
    rows = np.arange(n) if value is None else np.atleast_1d(value)
    if rows.dtype == bool:
        check_rows(rows, name, n, "the data")
        rows = rows.nonzero()[0]
    if rows.ndim != 1 or not len(rows) or rows.dtype.kind not in "iuf" or (rows % 1 != 0).any():
        raise InputError(f"{name} must choose some rows, by their positions or with a mask.")
    for position in (rows.min(), rows.max()):
        if not 0 <= position < n:
            raise InputError(f"{name} has the position {position}, but rows are 0 to {n - 1}.")
    return rows.astype(np.int64)


def label_codes(labels: Any, name: str, n: int) -> Ints:
    codes = as_factor(labels, name).drop_unused().codes
    check_rows(codes, name, n, "the data")
    return codes


def is_labels(value: Any) -> bool:
    """Whether it stands for a fold label for each row, and not for splits."""
    if hasattr(value, "get_n_splits") or isinstance(value, Iterator | Mapping):
        return False
    first = value[0] if isinstance(value, list | tuple) and value else None
    return not (isinstance(first, list | tuple) and first and np.ndim(first[0]) == 1)


def labelled_splits(labels: Any, name: str, n: int, least: int) -> list[Split]:
    """A split for each label, in their sorted order, as in R."""
    codes, levels = as_factor(labels, name).drop_unused()
    check_rows(codes, name, n, "y")
    if len(levels) < least:
        raise InputError(f"{name} has {len(levels)} folds, and at least {least} are needed.")
    return [Split(label, n, given_test=rows) for label, rows in zip(levels, members(codes), strict=True)]


def _named_folds(folds: Mapping[Any, Any], name: str, n: int) -> list[Split]:
    tests = [as_rows(rows, f"{name}[{label!r}]", n) for label, rows in folds.items()]
    if len(tests) < 2 or not np.array_equal(np.sort(np.concatenate(tests)), np.arange(n)):
        raise InputError(
            f"{name} is a dict whose entries do not hold each row once, so they may be training rows or test rows. "
            "Pass a list of (train, test) pairs."
        )
    return [Split(label, n, given_test=rows) for label, rows in zip(folds, tests, strict=True)]


def listed_splits(value: Any, name: str, x: Any, y: Any, groups: Any) -> list[Split]:
    """From a scikit-learn splitter, which is shown x, y and `groups`, from pairs, or from a dict of folds."""
    n = len(y)
    if hasattr(value, "get_n_splits"):
        shown = [np.empty((n, 1)) if x is None else x, y]
        if groups is not None:
            shown.append(groups)
        count = value.get_n_splits(*shown)
        check_fits(count * (n + SPLIT_SIZE), f"{name}, with {count:,} splits of {n:,} rows,")
        value = value.split(*shown)
    elif isinstance(value, Mapping):
        return _named_folds(value, name, n)
    splits = []
    for label, pair in enumerate(value, 1):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputTypeError(f"{name}'s split {label} is not a (train, test) pair.")
        train, test = pair
        owner = f"{name}'s split {label}"
        # A bootstrap sample can hold every row, which leaves none to test on.
        test_rows = as_rows(test, owner, n) if np.size(test) else np.zeros(0, np.int64)
        splits.append(Split(label, n, as_rows(train, owner, n), test_rows))
    if not any(len(split.test) for split in splits):
        raise InputError(f"{name} has no split with test rows. If it is an iterator, it may have been used already.")
    check_apart(splits, name, np.arange(n), "row")
    return splits


def check_apart(splits: Sequence[Split], name: str, units: Ints, unit: str) -> None:
    """No unit may be on both sides of a split. `units` has each row's."""
    for split in splits:
        if mask_of(units[split.train], len(units))[units[split.test]].any():
            raise InputError(f"{name}'s split {split.label!r} has a {unit} in both its training and its test set.")
