"""Folds, and the splits of the rows that they stand for."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.arrays import Ints
from cvwrapr_py.errors import InputError
from cvwrapr_py.inputs.arguments import whole_number
from cvwrapr_py.inputs.labels import as_factor
from cvwrapr_py.inputs.tables import check_rows
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.rng.stream import RNG


class Split(NamedTuple):
    """`train` is made when asked for, since leave-one-out would hold n^2 of them."""

    position: int
    label: Any
    test: Ints
    n: int

    @property
    def train(self) -> Ints:
        kept = np.ones(self.n, bool)
        kept[self.test] = False
        return kept.nonzero()[0]


class Folds(NamedTuple):
    """Splits are in the sorted order of their labels, as in R."""

    codes: Ints
    splits: list[Split]

    @property
    def foldid(self) -> Any:
        labels = [split.label for split in self.splits]
        return np.array(labels, dtype=object if len(set(map(type, labels))) > 1 else None)[self.codes]

    @property
    def mean_size(self) -> float:
        return len(self.codes) / len(self.splits)


def given_folds(foldid: Any, n: int, least: int) -> Folds:
    codes, labels = as_factor(foldid, "foldid").drop_unused()
    check_rows(codes, "foldid", n, "y")
    if len(labels) < least:
        raise InputError(f"foldid has {len(labels)} folds, and at least {least} are needed.")
    # A small integer type makes the stable sort a radix sort.
    order = np.argsort(codes.astype(np.min_scalar_type(len(labels))), kind="stable")
    ends = np.cumsum(np.bincount(codes)).tolist()
    bounds = zip(labels, [0, *ends], ends, strict=False)
    return Folds(codes, [Split(k, label, order[a:b], n) for k, (label, a, b) in enumerate(bounds)])


def make_folds(foldid: Any, nfolds: Any, n: int, rng: RNG | None) -> Folds:
    """The user's folds, or R's draw: one `sample` of 1..K repeated to length n."""
    source = stream(rng)
    if foldid is None:
        count = whole_number(nfolds, "nfolds", 3)
        if count > n:
            raise InputError(f"nfolds is {count}, but there are only {n} rows.")
        foldid = source.sample(range(n)) % count + 1
    return given_folds(foldid, n, 3)
