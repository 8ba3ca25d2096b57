"""Folds as cvwrapr and glmnet draw them, and their stratified and grouped kinds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arguments import checks_names, whole_number
from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.columns import read_column
from cvwrapr_py.data.labels import as_factor, label_array
from cvwrapr_py.data.numeric import refuse
from cvwrapr_py.data.tables import check_rows, check_same_order, has_columns, row_count
from cvwrapr_py.errors import InputError
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.description import ResampleDesc
from cvwrapr_py.splits.given import check_apart, is_labels, label_codes, labelled_splits, listed_splits
from cvwrapr_py.splits.split import SPLIT_SIZE, Split, rounds
from cvwrapr_py.survival.surv import as_surv, is_survival

_DEFAULT_FOLDS = 10
_MOST_BINS = 10


class Folds(NamedTuple):
    """Splits, and their positions in `rounds` that each test a row at most once."""

    splits: list[Split]
    rounds: list[range]

    @property
    def n(self) -> int:
        return self.splits[0].n

    @property
    def mean_size(self) -> float:
        return sum(len(split.test) for split in self.splits) / len(self.splits)

    def codes_of(self, positions: range) -> Ints:
        """Each row's fold within one round, from 0, or -1 if that round does not test it."""
        codes = np.full(self.n, -1)
        for code, position in enumerate(positions):
            codes[self.splits[position].test] = code
        return codes

    @property
    def codes(self) -> Ints:
        return self.codes_of(self.rounds[0])

    @property
    def is_repeated(self) -> bool:
        """Whether every round tests all rows, as in a cross-validation and its repeats."""
        return self.mean_size * len(self.splits) > len(self.rounds) * self.n - 0.5

    @property
    def foldid(self) -> Any:
        """Each row's label. Several rounds have a column each, numbered from 1, and an untested row has 0."""
        if len(self.rounds) > 1:
            return np.column_stack([self.codes_of(positions) + 1 for positions in self.rounds])
        if not self.is_repeated:
            return self.codes + 1
        return label_array([split.label for split in self.splits])[self.codes]


def _joined(repeats: Sequence[list[Split]]) -> Folds:
    if len(repeats) == 1:
        return Folds(repeats[0], [range(len(repeats[0]))])
    splits: list[Split] = []
    positions = []
    for repeat, folds in enumerate(repeats, 1):
        positions.append(range(len(splits), len(splits) + len(folds)))
        splits += [fold._replace(label=f"{fold.label} of repeat {repeat}") for fold in folds]
    return Folds(splits, positions)


def _label_columns(foldid: Any) -> list[Any]:
    """A matrix has a column of labels for each repeat."""
    return list(np.asarray(foldid).T) if hasattr(foldid, "shape") and has_columns(foldid) else [foldid]


def given_folds(foldid: Any, y: Any, least: int, x: Any = None, groups: Any = None) -> Folds:
    """`least` is the fewest folds that labels may name."""
    if is_labels(foldid):
        n = row_count(y, "y")
        return _joined([labelled_splits(labels, "foldid", n, least) for labels in _label_columns(foldid)])
    splits = listed_splits(foldid, "foldid", x, as_surv(y).event if is_survival(y) else y, groups)
    splits = [split for split in splits if len(split.test)]
    return Folds(splits, rounds(splits))


def _strata(strata: Any, n: int, count: int, rng: RNG) -> Ints:
    """Rows are dealt out stratum by stratum, so strata of single rows would give the same folds for every seed."""
    codes, levels = as_factor(strata, "strata").drop_unused()
    check_rows(codes, "strata", n, "the data")
    sizes = np.bincount(codes)
    rare = sizes < count
    few_classes = len(levels) <= _MOST_BINS and sizes.max() > 1
    if rare.mean() <= 0.5 or few_classes:
        return codes
    if read_column(strata, "strata").is_declared or not all(isinstance(level, int | float) for level in levels):
        return rng.sample(range(len(levels)))[codes]
    bins = min(max(n // count, 2), _MOST_BINS)
    middle_ranks = np.cumsum(sizes) - sizes / 2
    return np.unique((middle_ranks * bins // n)[codes], return_inverse=True)[1]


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


def draw_foldid(n: int, count: int, classes: Ints | None, groups: Any, rng: RNG) -> Ints:
    """`make_foldid` for strata that are class codes."""
    units = None if groups is None else label_codes(groups, "groups", n)
    if count > (most := n if units is None else units.max() + 1):
        raise InputError(f"nfolds is {count}, but there are only {most} {'rows' if groups is None else 'groups'}.")
    if units is not None:
        strata = np.zeros(n, np.int64) if classes is None else np.unique(classes, return_inverse=True)[1]
        return _place_groups(units, strata, count, rng) + 1
    places = rng.sample(range(n))
    if classes is not None:
        places[np.lexsort((places, classes))] = np.arange(n)
    return places % count + 1


@checks_names
def make_foldid(n: int, nfolds: int = 10, *, strata: Any = None, groups: Any = None, rng: RNG | None = None) -> Ints:
    """Draw a fold label for each row. With neither `strata` nor `groups`, this is the draw of `kfoldcv`.

    Parameters
    ----------
    n : int
        The number of rows.
    nfolds : int, default 10
        The number of folds.
    strata : vector, optional
        Each of its values is spread evenly over the folds. Measurements, of which most occur fewer than `nfolds`
        times, are first cut at their quantiles into at most ten bins.
    groups : vector, optional
        Rows with the same value stay in one fold.
    rng : RNG, optional
        The stream to draw from, by default the global one.

    Returns
    -------
    array of int
        Labels from 1 to `nfolds`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> sorted(cw.make_foldid(6, 3, strata=list("aaabbb"))[:3].tolist())
    [1, 2, 3]
    """
    n, count, source = whole_number(n, "n", 1), whole_number(nfolds, "nfolds", 2), stream(rng)
    check_fits(4 * n, f"n={n:,}")
    check_same_order(strata=strata, groups=groups)
    return draw_foldid(n, count, None if strata is None else _strata(strata, n, count, source), groups, source)


def _drawn_folds(n: int, nfolds: Any, repeats: int, units: Ints | None, rng: RNG) -> Folds:
    count, most = whole_number(nfolds, "nfolds", 3), n if units is None else int(units.max()) + 1
    if count == _DEFAULT_FOLDS and most >= 3:
        count = min(count, most)  # R's draw then leaves one out
    check_fits(repeats * (n + SPLIT_SIZE * count), f"repeats={repeats:,}")
    return _joined([labelled_splits(draw_foldid(n, count, None, units, rng), "foldid", n, 3) for _ in range(repeats)])


def make_folds(foldid: Any, nfolds: Any, repeats: Any, x: Any, y: Any, groups: Any, rng: RNG | None) -> Folds:
    """The user's folds, or drawn ones. No group is on both sides of a split."""
    n, repeats = row_count(y, "y"), whole_number(repeats, "repeats", 1)
    units = None if groups is None else label_codes(groups, "groups", n)
    if foldid is None:
        return _drawn_folds(n, nfolds, repeats, units, stream(rng))
    if repeats > 1:
        raise InputError("repeats draws new folds, so it cannot go with foldid. Give foldid a column for each repeat.")
    if isinstance(foldid, ResampleDesc):
        foldid = [(split.train, split.test) for split in foldid.draw_rows(n, units, stream(rng))]
    folds = given_folds(foldid, y, 3, x, groups)
    if units is not None and not is_labels(foldid):
        check_apart(folds.splits, "foldid", units, "group")
    elif units is not None:
        first = np.unique(units, return_index=True)[1]
        for codes in map(folds.codes_of, folds.rounds):
            refuse(codes != codes[first][units], "groups", "rows that foldid parts from their group")
    return folds
