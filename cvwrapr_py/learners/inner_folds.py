"""Folds for an estimator that splits its rows again, and would test on copies or block-mates of what it trained on.

An estimator inside a search, a stack or a calibrator is given some of the rows, and is not told which. But we
choose the folds around it, so we know every set of rows that can reach it, and tell them apart by their targets.
"""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.errors import InputError
from cvwrapr_py.learners.estimator_parts import children, parts
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.folds import draw_foldid

Pair = tuple[Ints, Ints]
_GROUP, _REMEDY = "a block or the copies of a row", "Tune with makeTuneWrapper instead."
# They hand all their rows, in order, to the estimators that they hold, apart from their own cross-validation.
_PASS_ROWS_ON = {"Pipeline", "FeatureUnion", "ColumnTransformer", "TransformedTargetRegressor", "SelectFromModel"}
_PASS_ROWS_ON |= {"VotingClassifier", "VotingRegressor", "OneVsRestClassifier", "FixedThresholdClassifier", "RFE"}


def _ranks(y: Any) -> bytes:
    """The same for labels and their codes, and for a survival target and its events."""
    y = np.asarray(y)
    return np.unique(y[y.dtype.names[0]] if y.dtype.names else y, return_inverse=True)[1].tobytes()


class GroupedFolds:
    """A scikit-learn splitter for the sets of rows that it was made for, held by their size."""

    def __init__(self, owner: str, known: dict[int, list[tuple[bytes, list[Pair]]]]) -> None:
        self.owner, self.known = owner, known

    def _splits(self, X: Any, y: Any) -> list[Pair]:
        found = self.known.get(np.shape(X)[0], []) if X is not None else next(iter(self.known.values()))[:1]
        if len(found) > 1:
            ranks = _ranks(y)
            found = [entry for entry in found if entry[0] == ranks]
        if len(found) != 1:
            raise InputError(f"{self.owner} got rows that cannot be traced, so its cv could part {_GROUP}. {_REMEDY}")
        return found[0][1]

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self._splits(X, y))

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Pair]:
        return iter(self._splits(X, y))

    def __repr__(self) -> str:
        return "GroupedFolds()"


def _splits_rows(model: Any) -> bool:
    return not isinstance(model.get_params(deep=False).get("cv", "none"), str)


def _holds_splits(model: Any) -> bool:
    return any(map(_splits_rows, parts(model)[1:]))


def _folds(model: Any, groups: Ints, strata: Ints | None, rng: RNG) -> list[Pair]:
    """Training rows are shuffled, so that no two sets have the same targets in the same order."""
    cv, splits = model.cv, []
    if not (cv is None or isinstance(cv, Integral) or type(cv).__name__.endswith("KFold")):
        raise InputError(f"{type(model).__name__} has a cv that would part {_GROUP}. Give it a number of folds.")
    count = getattr(cv, "cvargs", {}).get("n_splits") or getattr(cv, "n_splits", cv) or 5
    for _ in range(getattr(cv, "n_repeats", 1)):
        foldid = draw_foldid(len(groups), min(count, len(np.unique(groups))), strata, groups, rng)
        order = rng.sample(range(len(groups)))
        splits += [(order[foldid[order] != k], (foldid == k).nonzero()[0]) for k in np.unique(foldid)]
    return splits


def keep_groups_together(model: Any, y: Any, groups: Ints, strata: Ints | None, rng: RNG) -> None:
    """Replace every `cv` in `model`, at any depth, with folds that keep each of `groups` whole."""

    def visit(part: Any, subsets: list[Ints]) -> None:
        name, kinds = type(part).__name__, {kind.__name__ for kind in type(part).__mro__}
        for grid in (getattr(part, "param_grid", None), getattr(part, "param_distributions", None)):
            names = [key for one in (grid if isinstance(grid, list) else [grid or {}]) for key in one]
            if varied := [key for key in names if key.rpartition("__")[2] == "cv"]:
                raise InputError(f"{name} searches over {varied[0]}, which would part {_GROUP}.")
        traceable = bool(kinds & _PASS_ROWS_ON) or (_splits_rows(part) and not name.startswith("Halving"))
        if not traceable and _holds_splits(part):
            raise InputError(f"{name} chooses the rows for an estimator whose cv could then part {_GROUP}. {_REMEDY}")
        if _splits_rows(part):
            known: dict[int, list[tuple[bytes, list[Pair]]]] = {}
            trained = []
            for rows in subsets:
                splits = _folds(part, groups[rows], None if strata is None else strata[rows], rng)
                known.setdefault(len(rows), []).append((_ranks(y[rows]), splits))
                trained += [rows[train] for train, _ in splits]
            part.cv, subsets = GroupedFolds(name, known), subsets + trained
        for inner in children(part):
            visit(inner, subsets)

    visit(model, [np.arange(len(groups))])
