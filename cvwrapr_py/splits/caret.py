"""caret's ways of drawing splits, from R's stream."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import checks_names, flag, number, whole_number
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.columns import read_column
from cvwrapr_py.data.labels import Factor, as_factor, label_text, sort_levels
from cvwrapr_py.data.numeric import as_vector
from cvwrapr_py.data.tables import row_count
from cvwrapr_py.errors import CVWarning, InputError, warn
from cvwrapr_py.formula.factors import interval_names
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.split import mask_of, members
from cvwrapr_py.survival.surv import Surv

Side = Literal["train", "test"]


def _check_size(data: Any, n: int) -> None:
    if data is not None and (count := row_count(data, "the data")) != n:
        raise InputError(f"These splits were drawn for {n} rows, but the data has {count}.")


class RowSets(dict[str, Ints]):
    """A dict of 0-based rows by caret's names for the splits, which is also a scikit-learn splitter.

    Attributes
    ----------
    side : {"train", "test"}
        Which side of each split the rows are. The other side is all other rows.
    n : int
        The number of rows that the splits were drawn for.
    """

    def __init__(self, rows: Mapping[str, Ints], side: Side, n: int) -> None:
        super().__init__(rows)
        self.side, self.n = side, n

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of splits."""
        return len(self)

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """The training rows and the test rows of each split."""
        _check_size(y if X is None else X, self.n)
        for rows in self.values():
            others = np.flatnonzero(~mask_of(rows, self.n))
            yield (rows, others) if self.side == "train" else (others, rows)


class TimeSlices(dict[str, dict[str, Ints]]):
    """The dicts `"train"` and `"test"` of 0-based rows, which together are also a scikit-learn splitter."""

    def __init__(self, train: dict[str, Ints], test: dict[str, Ints], n: int) -> None:
        super().__init__(train=train, test=test)
        self.n = n

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of slices."""
        return len(self["train"])

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """The training rows and the test rows of each slice."""
        _check_size(y if X is None else X, self.n)
        return zip(self["train"].values(), self["test"].values(), strict=True)


def numbered(prefix: str, count: int) -> list[str]:
    """Names whose numbers are padded to one width, as in Fold01 to Fold10."""
    return [f"{prefix}{k:0{len(str(count))}}" for k in range(1, count + 1)]


def read_outcome(y: Any, name: str = "y", classes: Callable[[Any, str], Factor] = as_factor) -> Factor | Floats:
    """Numbers stay numbers, as in R. Text, booleans and categories are classes."""
    if isinstance(y, Surv):
        return y.time
    row_count(y, name)
    return as_vector(y, name) if read_column(y, name).kind in ("integer", "double") else classes(y, name)


def _quantile_bins(y: Floats, count: int) -> Factor:
    """The bins between `count` evenly spaced quantiles, under the labels of R's `cut`."""
    ordered = np.sort(y)
    # R's own arithmetic, since a last digit decides the bin of a value that is itself a quantile.
    places = 1 + (len(y) - 1) * np.linspace(0, 1, count)
    below, above = ordered[np.floor(places).astype(int) - 1], ordered[np.ceil(places).astype(int) - 1]
    share = places - np.floor(places)
    edges = np.unique(np.where(below == above, below, (1 - share) * below + share * above))
    if len(edges) == 1:
        return Factor(np.zeros(len(y), np.int64), ("all",))
    labels = interval_names(edges, digits=3, right=True, closed=True)
    return Factor(np.searchsorted(edges[1:-1], y), tuple(labels))


def _strata_rows(strata: Factor, by_label: bool) -> list[Ints]:
    """The rows of each stratum that has any, in the order of the levels or of their labels as text."""
    codes, levels = strata.drop_unused()
    groups = members(codes)
    if not by_label:
        return groups
    by_text = dict(zip(map(label_text, levels), groups, strict=True))
    return [by_text[text] for text in sort_levels(by_text)]


def _size(outcome: Factor | Floats) -> int:
    n = len(outcome.codes if isinstance(outcome, Factor) else outcome)
    if n < 2:
        raise InputError(f"y has {n} rows, and at least 2 are needed.")
    return n


def _times(times: int, n: int, name: str = "times") -> int:
    times = whole_number(times, name, 1)
    check_fits(times * (n + 50), f"{name}={times:,}")
    return times


def _samples(samples: list[Ints], n: int, as_list: bool) -> RowSets | Ints:
    if flag(as_list, "list"):
        return RowSets(dict(zip(numbered("Resample", len(samples)), samples, strict=True)), "train", n)
    return samples[0] if len(samples) == 1 else np.column_stack(samples)


def draw_partitions(outcome: Factor | Floats, times: int, p: float, groups: int, rng: RNG) -> list[Ints]:
    """Training rows: the share p of each class or quantile bin, rounded up."""
    times = _times(times, _size(outcome))
    if isinstance(outcome, Factor):
        counts = np.bincount(outcome.codes, minlength=len(outcome.levels))
        strata = _strata_rows(outcome, by_label=not counts.all())
        if single := [level for level, count in zip(outcome.levels, counts, strict=True) if count == 1]:
            warn(CVWarning(f"y's classes {single[:10]} have one row each, which always goes to the training side."))
    else:
        strata = _strata_rows(_quantile_bins(outcome, groups), by_label=False)

    def share_of(rows: Ints) -> Ints:
        return rows if len(rows) == 1 else rng.sample(rows, math.ceil(len(rows) * p))

    return [np.sort(np.concatenate([share_of(rows) for rows in strata])) for _ in range(times)]


def draw_folds(outcome: Factor | Floats, k: int, rng: RNG) -> Ints:
    """Fold labels from 1 to k. Each class or quantile bin is spread evenly, and its spare rows go to random folds."""
    n = _size(outcome)
    if k >= n:
        return np.arange(1, n + 1)
    strata = outcome if isinstance(outcome, Factor) else _quantile_bins(outcome, min(max(n // k, 2), 5))
    labels = np.empty(n, np.int64)
    for rows in _strata_rows(strata, by_label=True):
        rounds, spare = divmod(len(rows), k)
        dealt = np.concatenate([np.tile(np.arange(1, k + 1), rounds), rng.sample(k, spare)])
        labels[rows] = rng.sample(dealt) if rounds else dealt
    return labels


def held_out(labels: Ints) -> dict[str, Ints]:
    """The rows of each fold that has any."""
    folds = [rows for rows in members(labels) if len(rows)]
    return dict(zip(numbered("Fold", len(folds)), folds, strict=True))


def draw_repeated_folds(outcome: Factor | Floats, k: int, times: int, rng: RNG) -> dict[str, Ints]:
    """The held-out rows of each fold in each repeat."""
    return {
        f"{fold}.{repeat}": rows
        for repeat in numbered("Rep", _times(times, _size(outcome)))
        for fold, rows in held_out(draw_folds(outcome, k, rng)).items()
    }


def _training_side(tests: Mapping[str, Ints], n: int) -> RowSets:
    check_fits(len(tests) * n, f"The training rows of {len(tests):,} folds")
    return RowSets({name: np.flatnonzero(~mask_of(rows, n)) for name, rows in tests.items()}, "train", n)


def training_share(p: float) -> float:
    if not 0 < (share := number(p, "p")) <= 1:
        raise InputError(f"p is the share of rows to train on, so it must be above 0 and at most 1, not {p}.")
    return share


@overload
def createDataPartition(
    y: ArrayLike | Surv,
    times: int = ...,
    p: float = ...,
    list: Literal[True] = ...,
    groups: int | None = ...,
    *,
    rng: RNG | None = ...,
) -> RowSets: ...
@overload
def createDataPartition(
    y: ArrayLike | Surv,
    times: int = ...,
    p: float = ...,
    *,
    list: Literal[False],
    groups: int | None = ...,
    rng: RNG | None = ...,
) -> Ints: ...
@checks_names
def createDataPartition(
    y: ArrayLike | Surv,
    times: int = 1,
    p: float = 0.5,
    list: bool = True,
    groups: int | None = None,
    *,
    rng: RNG | None = None,
) -> RowSets | Ints:
    """Training rows that keep the outcome's distribution.

    Parameters
    ----------
    y : vector or Surv
        The outcome. Text, booleans and categories are sampled by class, and numbers within quantile bins.
    times : int
        The number of partitions.
    p : float
        The share of each class or bin to train on, which is rounded up to whole rows.
    list : bool
        False gives an array in place of a dict.
    groups : int, optional
        For numbers, how many quantiles bound the bins. The default is 5, which gives quarters.
    rng : RNG, optional
        The stream to draw from. The default is the global one.

    Returns
    -------
    RowSets or numpy.ndarray
        The 0-based training rows, by name. The array is a vector for one partition, and else has a column for each.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.caret.createDataPartition(list("aaaabbbb"), rng=cw.RNG(1))
    {'Resample1': array([0, 2, 4, 5])}
    """
    outcome = read_outcome(y)
    n = _size(outcome)
    bounds = min(5, n) if groups is None else max(whole_number(groups, "groups", 0, 100 * n), 2)
    return _samples(draw_partitions(outcome, times, training_share(p), bounds, stream(rng)), n, list)


@overload
def createFolds(
    y: ArrayLike | Surv, k: int = ..., list: Literal[True] = ..., returnTrain: bool = ..., *, rng: RNG | None = ...
) -> RowSets: ...
@overload
def createFolds(
    y: ArrayLike | Surv, k: int = ..., *, list: Literal[False], returnTrain: bool = ..., rng: RNG | None = ...
) -> Ints: ...
@checks_names
def createFolds(
    y: ArrayLike | Surv, k: int = 10, list: bool = True, returnTrain: bool = False, *, rng: RNG | None = None
) -> RowSets | Ints:
    """Folds that each keep the outcome's distribution.

    Parameters
    ----------
    y : vector or Surv
        The outcome. Text, booleans and categories are spread by class, and numbers by quantile bin.
    k : int
        The number of folds. With as many as there are rows, each row is a fold.
    list : bool
        False gives each row's fold label, from 1 to k, in place of a dict.
    returnTrain : bool
        Whether the dict holds the training rows, as `trainControl(index=)` needs, or the held-out rows.
    rng : RNG, optional
        The stream to draw from. The default is the global one.

    Returns
    -------
    RowSets or numpy.ndarray
        The 0-based rows of each fold by name, or the fold labels.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.caret.createFolds(list("aaaabbbb"), k=2, rng=cw.RNG(1))
    {'Fold1': array([0, 1, 4, 5]), 'Fold2': array([2, 3, 6, 7])}
    """
    labels = draw_folds(read_outcome(y), whole_number(k, "k", 2), stream(rng))
    if not flag(list, "list"):
        return labels
    if flag(returnTrain, "returnTrain"):
        return _training_side(held_out(labels), len(labels))
    return RowSets(held_out(labels), "test", len(labels))


@checks_names
def createMultiFolds(y: ArrayLike | Surv, k: int = 10, times: int = 5, *, rng: RNG | None = None) -> RowSets:
    """The training rows of repeated cross-validation.

    Parameters
    ----------
    y : vector or Surv
        The outcome, which is spread over the folds as in `createFolds`.
    k : int
        The number of folds.
    times : int
        The number of repeats.
    rng : RNG, optional
        The stream to draw from. The default is the global one.

    Returns
    -------
    RowSets
        The 0-based training rows of each fold in each repeat.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> list(cw.caret.createMultiFolds(list("aaaabbbb"), k=2, times=2))
    ['Fold1.Rep1', 'Fold2.Rep1', 'Fold1.Rep2', 'Fold2.Rep2']
    """
    outcome = read_outcome(y)
    return _training_side(draw_repeated_folds(outcome, whole_number(k, "k", 2), times, stream(rng)), _size(outcome))


@overload
def createResample(
    y: ArrayLike | Surv, times: int = ..., list: Literal[True] = ..., *, rng: RNG | None = ...
) -> RowSets: ...
@overload
def createResample(y: ArrayLike | Surv, times: int = ..., *, list: Literal[False], rng: RNG | None = ...) -> Ints: ...
@checks_names
def createResample(
    y: ArrayLike | Surv, times: int = 10, list: bool = True, *, rng: RNG | None = None
) -> RowSets | Ints:
    """Bootstrap samples. The rows that a sample lacks are its test rows.

    Parameters
    ----------
    y : vector or Surv
        The outcome, of which only the length matters.
    times : int
        The number of samples.
    list : bool
        False gives an array in place of a dict.
    rng : RNG, optional
        The stream to draw from. The default is the global one.

    Returns
    -------
    RowSets or numpy.ndarray
        The 0-based rows of each sample, by name. The array is a vector for one sample, and else has a column for each.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.caret.createResample(range(5), times=1, rng=cw.RNG(1))
    {'Resample1': array([0, 0, 1, 3, 4])}
    """
    n, source = row_count(y, "y"), stream(rng)
    if not n:
        raise InputError("y is empty.")
    return _samples([np.sort(source.sample(range(n), replace=True)) for _ in range(_times(times, n))], n, list)


@checks_names
def createTimeSlices(
    y: ArrayLike, initialWindow: int, horizon: int = 1, fixedWindow: bool = True, skip: int = 0
) -> TimeSlices:
    """Splits of rows in time order, each of which tests on the rows just after those that it trains on.

    Parameters
    ----------
    y : vector
        The outcome, of which only the length matters.
    initialWindow : int
        The number of training rows in the first slice.
    horizon : int
        The number of test rows in each slice.
    fixedWindow : bool
        Whether the training rows move forward, or grow from the first row.
    skip : int
        The number of slices to leave out after each one that is kept.

    Returns
    -------
    TimeSlices
        The dicts `"train"` and `"test"`, of 0-based rows.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.caret.createTimeSlices(range(5), initialWindow=3)["train"]
    {'Training3': array([0, 1, 2]), 'Training4': array([1, 2, 3])}
    """
    n, window = row_count(y, "y"), whole_number(initialWindow, "initialWindow", 1)
    horizon, fixed = whole_number(horizon, "horizon", 1), flag(fixedWindow, "fixedWindow")
    if window + horizon > n:
        raise InputError(f"initialWindow and horizon add up to {window + horizon} rows, but y has only {n}.")
    ends = range(window, n - horizon + 1, whole_number(skip, "skip") + 1)
    rows, width = np.arange(n), len(str(ends[-1]))
    rows.setflags(write=False)  # the slices are views, so that growing windows do not take n^2 numbers
    train = {f"Training{end:0{width}}": rows[end - window if fixed else 0 : end] for end in ends}
    return TimeSlices(train, {f"Testing{end:0{width}}": rows[end : end + horizon] for end in ends}, n)


@checks_names
def groupKFold(group: ArrayLike, k: int | None = None, *, rng: RNG | None = None) -> RowSets:
    """Training rows for folds that keep each group together.

    Parameters
    ----------
    group : vector
        Each row's group.
    k : int, optional
        The most folds. Each group draws one of k, so some may stay empty. The default is the number of groups.
    rng : RNG, optional
        The stream to draw from. The default is the global one.

    Returns
    -------
    RowSets
        The 0-based training rows of each fold.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.caret.groupKFold(list("aabbcc"), k=2, rng=cw.RNG(1))
    {'Fold1': array([2, 3]), 'Fold2': array([0, 1, 4, 5])}
    """
    codes, levels = as_factor(group, "group").drop_unused()
    count = whole_number(len(levels) if k is None else k, "k", 2, len(levels))
    by_first_row = np.argsort(np.unique(codes, return_index=True)[1])
    folds = np.empty(len(levels), np.int64)
    folds[by_first_row] = stream(rng).sample(count, len(levels), replace=True)
    if (folds == folds[0]).all():
        raise InputError("All groups drew the same fold, which leaves nothing to train on. Use make_foldid(groups=).")
    return _training_side(held_out(folds[codes]), len(codes))
