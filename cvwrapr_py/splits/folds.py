"""Folds, and the splits of the rows that they stand for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arguments import checks_names, whole_number
from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.labels import as_factor, label_array
from cvwrapr_py.data.numeric import refuse
from cvwrapr_py.data.tables import check_rows, check_same_order, row_count
from cvwrapr_py.errors import InputError
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.survival.surv import as_surv, is_survival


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
        return label_array([split.label for split in self.splits])[self.codes]

    @property
    def mean_size(self) -> float:
        return len(self.codes) / len(self.splits)


def _from_splitter(splitter: Any, x: Any, y: Any, groups: Any) -> Ints:
    """Fold labels from a scikit-learn splitter, or from a list of its (train, test) pairs."""
    n = row_count(y, "y")
    if hasattr(splitter, "get_n_splits"):
        labels = as_surv(y).event if is_survival(y) else y
        splitter = splitter.split(np.empty((n, 1)) if x is None else x, labels, groups)
    foldid = np.zeros(n, np.int64)
    for label, pair in enumerate(splitter, 1):
        try:
            train, test = (np.arange(n)[rows] for rows in pair)
        except (TypeError, ValueError, IndexError):
            raise InputError(f"foldid's split {label} is not a (train, test) pair of rows 0 to {n - 1}.") from None
        uses = np.bincount(np.concatenate([train, test]), minlength=n)
        if foldid[test].any() or (uses != 1).any():
            raise InputError(
                f"foldid's split {label} does not partition the rows: each row must be in one test set, "
                "and in the training set of every other split."
            )
        foldid[test] = label
    refuse(foldid == 0, "foldid", "rows that are in no test set, so its splits do not partition the rows")
    return foldid


def _is_splitter(foldid: Any) -> bool:
    pairs = isinstance(foldid, list | tuple) and foldid and isinstance(foldid[0], tuple) and np.ndim(foldid[0][0]) == 1
    return bool(pairs) or hasattr(foldid, "get_n_splits") or isinstance(foldid, Iterator)


def given_folds(foldid: Any, y: Any, least: int, x: Any = None, groups: Any = None) -> Folds:
    n = row_count(y, "y")
    codes, labels = as_factor(
        _from_splitter(foldid, x, y, groups) if _is_splitter(foldid) else foldid, "foldid"
    ).drop_unused()
    check_rows(codes, "foldid", n, "y")
    if len(labels) < least:
        raise InputError(f"foldid has {len(labels)} folds, and at least {least} are needed.")
    # A small integer type makes the stable sort a radix sort.
    order = np.argsort(codes.astype(np.min_scalar_type(len(labels))), kind="stable")
    ends = np.cumsum(np.bincount(codes)).tolist()
    bounds = zip(labels, [0, *ends], ends, strict=False)
    return Folds(codes, [Split(k, label, order[a:b], n) for k, (label, a, b) in enumerate(bounds)])


def _codes(labels: Any, name: str, n: int) -> Ints:
    codes = as_factor(labels, name).drop_unused().codes
    check_rows(codes, name, n, "the data")
    return codes


def _place_groups(groups: Ints, strata: Ints, count: int, rng: RNG) -> Ints:
    """Largest first, each group joins the fold that has least of its strata, and of those the smallest."""
    shares = np.zeros((groups.max() + 1, strata.max() + 1))
    np.add.at(shares, (groups, strata), 1 / np.bincount(strata)[strata])
    order, sizes = rng.sample(range(len(shares))), np.bincount(groups)
    held, rows, fold = np.zeros((count, shares.shape[1])), np.zeros(count), np.empty(len(shares), np.int64)
    for g in order[np.argsort(-sizes[order], kind="stable")]:
        fold[g] = k = np.lexsort((rows, (held @ shares[g]).round(12)))[0]
        held[k] += shares[g]
        rows[k] += sizes[g]
    return fold[groups]


@checks_names
def make_foldid(n: int, nfolds: int = 10, *, strata: Any = None, groups: Any = None, rng: RNG | None = None) -> Ints:
    """Fold labels 1..nfolds for n rows, drawn from R's stream.

    Each level of `strata` is spread evenly over the folds, and the rows of each of `groups` stay together.
    With neither, this is the draw of `kfoldcv`.

    >>> import cvwrapr_py as cw
    >>> sorted(cw.make_foldid(6, 3, strata=list("aaabbb"))[:3].tolist())
    [1, 2, 3]
    """
    n, count, source = whole_number(n, "n", 1), whole_number(nfolds, "nfolds", 2), stream(rng)
    check_fits(4 * n, f"n={n:,}")
    check_same_order(strata=strata, groups=groups)
    levels = np.zeros(n, np.int64) if strata is None else _codes(strata, "strata", n)
    members = None if groups is None else _codes(groups, "groups", n)
    if count > (units := n if members is None else members.max() + 1):
        raise InputError(f"nfolds is {count}, but there are only {units} {'rows' if groups is None else 'groups'}.")
    if members is not None:
        return _place_groups(members, levels, count, source) + 1
    places = source.sample(range(n))
    if strata is not None:  # deal the rows out stratum by stratum
        places[np.lexsort((places, levels))] = np.arange(n)
    return places % count + 1


def make_folds(foldid: Any, nfolds: Any, x: Any, y: Any, groups: Any, rng: RNG | None) -> Folds:
    """The user's folds, or drawn ones. No group is in two folds."""
    n = row_count(y, "y")
    if foldid is None:
        foldid = make_foldid(n, whole_number(nfolds, "nfolds", 3), groups=groups, rng=rng)
    folds = given_folds(foldid, y, 3, x, groups)
    if groups is not None:
        members = _codes(groups, "groups", n)
        first = np.unique(members, return_index=True)[1]
        refuse(folds.codes != folds.codes[first][members], "groups", "rows that foldid parts from their group")
    return folds
