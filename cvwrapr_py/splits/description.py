"""Resampling descriptions, and the splits that they draw from a task's rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from cvwrapr_py.base.arguments import checks_names, choice, flag, nearest, number, whole_number
from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.base.result import Result
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.data.numeric import refuse
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.values import as_labels
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.mlr import cross_validation, from_tests, from_trainings
from cvwrapr_py.splits.schemes import Scheme, find_scheme
from cvwrapr_py.splits.split import SPLIT_SIZE, Split, mask_of, members, numbered, within
from cvwrapr_py.tasks.task import Task

MethodName = Literal["CV", "RepCV", "LOO", "Subsample", "Holdout", "Bootstrap"]


@dataclass(frozen=True, repr=False)
class ResampleDesc(Result):
    """What `makeResampleDesc` returns. `iters` counts all splits, and is None if there is one for each row."""

    method: str
    iters: int | None
    folds: int | None = None
    reps: int | None = None
    split: float | None = None
    predict: str = "test"
    stratify: bool = False
    stratify_cols: tuple[str, ...] = ()
    fixed: bool = False

    @property
    def scheme(self) -> Scheme:
        return find_scheme(self.method)

    @property
    def title(self) -> str:
        return "cross-validation with a fold for each block" if self.fixed else self.scheme.title.format(**vars(self))

    def to_frame(self) -> Any:
        """One row, with a column for each field."""
        import pandas as pd

        return pd.DataFrame([vars(self)])

    def _printout(self, digits: int) -> list[str]:
        stratified = ", ".join(self.stratify_cols) or label_text(self.stratify)
        return [f"Resample description: {self.title}.", f"Predict: {self.predict}", f"Stratification: {stratified}"]

    def check(self, task: Task | None) -> None:
        if task is None and (self.stratify or self.stratify_cols):
            raise InputError("Stratification needs a task, not only a size.")
        if self.fixed and (task is None or task.blocking is None):
            raise InputError("fixed=True makes a fold of each block, so it needs a task with blocking.")
        if task is not None and self.stratify and task.type == "regr":
            raise InputError("stratify=True needs classes or events. For a regression task, use stratify_cols.")

    def check_size(self, n: int, blocks: int | None = None) -> int:
        """The number of splits, if they fit in memory with their predictions."""
        count = (blocks or n) if self.fixed or self.iters is None else self.iters
        holds_both_sides = self.stratify or self.stratify_cols or (blocks and not self.fixed)
        tests_partition = self.folds or self.iters is None
        copies = (self.reps or 1) if tests_partition and not holds_both_sides else count
        check_fits(6 * n * copies + SPLIT_SIZE * count, f"resampling {n:,} rows {count:,} times")
        return count

    def draw(self, task: Task | int, rng: RNG) -> list[Split]:
        if isinstance(task, int):
            return self.draw_rows(task, None, rng)
        return self._draw(task.size, _strata(self, task), task.blocking, rng)

    def draw_rows(self, n: int, blocks: Ints | None, rng: RNG) -> list[Split]:
        """Where there is no task, and so nothing to stratify by."""
        self.check(None)
        return self._draw(n, None, blocks, rng)

    def draw_within(self, task: Task, rows: Ints, rng: RNG) -> list[Split]:
        """Splits of a training set. Copies of a row stay together, or a model would be tested on what it saw."""
        distinct, copies = np.unique(rows, return_counts=True)
        if len(distinct) == len(rows):
            distinct = rows
        strata = _strata(self, task)
        blocks = None if task.blocking is None else np.unique(task.blocking[distinct], return_inverse=True)[1]
        splits = self._draw(len(distinct), strata and (strata[0][distinct], strata[1]), blocks, rng)
        return within(splits, distinct, task.size, copies)

    def _draw(self, n: int, strata: tuple[Ints, list[str]] | None, blocks: Ints | None, rng: RNG) -> list[Split]:
        units, unit = (n, "rows") if blocks is None else (int(blocks.max()) + 1, "blocks")
        if units < (least := 2 if self.fixed else self.folds or 2):
            raise InputError(f"resampling needs at least {least} {unit}, but there are only {units}.")
        if self.fixed and blocks is not None:
            return numbered(_each_block(blocks, rng))
        self.check_size(n, None if blocks is None else units)
        codes = np.zeros(units, np.int64)
        if strata is not None:
            codes = strata[0] if blocks is None else _commonest(strata[0], blocks)
        sizes = np.bincount(codes)
        if strata is not None and len(rare := np.flatnonzero((sizes > 0) & (sizes < (self.folds or 0)))):
            stratum, size = strata[1][rare[0]], sizes[rare[0]]
            raise InputError(f"resampling is stratified with {self.folds} folds, but {stratum} has only {size} {unit}.")
        if self.split is not None and not int(sizes.max() * self.split):
            raise InputError(f"split is {self.split:g}, which leaves none of the {units} {unit} for training.")
        splits = self._plain(units, rng) if strata is None else self._stratified(codes, rng)
        return numbered(splits if blocks is None else _by_block(splits, blocks, rng))

    def _plain(self, n: int, rng: RNG) -> list[Split]:
        return self.scheme.draw(n, rng, **{name: getattr(self, name) for name in self.scheme.sizes})

    def _stratified(self, strata: Ints, rng: RNG) -> list[Split]:
        n = len(strata)
        drawn = [within(self._plain(len(rows), rng), rows, n) for rows in members(strata) if len(rows)]
        self._plain(n, rng)  # mlr draws this too and discards it, which moves the stream
        return [
            Split(None, n, np.concatenate([p.train for p in parts]), np.concatenate([p.test for p in parts]))
            for parts in zip(*drawn, strict=True)
        ]


def _by_block(of_blocks: list[Split], blocks: Ints, rng: RNG) -> list[Split]:
    """From splits of the blocks to splits of their rows. A block that was drawn twice counts once, as in mlr."""
    trainings = [mask_of(split.train, split.n)[blocks].nonzero()[0] for split in of_blocks]
    shuffled = [rows[rng.sample(range(len(rows)))] for rows in trainings]
    return from_trainings(shuffled, len(blocks), rng)


def _each_block(blocks: Ints, rng: RNG) -> list[Split]:
    """Each block is a test set once, in a random order."""
    rows = members(blocks)
    turns = cross_validation(len(rows), rng, len(rows))
    return from_tests([rows[turn.test[0]] for turn in turns], len(blocks), rng)


def _commonest(strata: Ints, blocks: Ints) -> Ints:
    counts = np.zeros((blocks.max() + 1, strata.max() + 1), np.int64)
    np.add.at(counts, (blocks, strata), 1)
    return counts.argmax(axis=1)


def _stratum_column(task: Task, name: str) -> tuple[Ints, list[str]]:
    if name == task.target.names[-1] and task.type == "classif":
        return task.y, [f"class {level!r}" for level in task.class_levels]
    if name == task.target.names[-1] and task.type == "surv":
        return task.y.event.astype(np.int64), ["the censored group", "the group with an event"]
    if (value := task.features.values.get(name)) is None:
        raise InputError(f"stratify_cols has {name!r}, which is no feature.{nearest(name, task.features.values)}")
    refuse(value.missing(), f"stratify_cols' column {name!r}", "missing values")
    refuse(value.array % 1 != 0, f"stratify_cols' column {name!r}", "fractions")
    labels = as_labels(value)
    return labels.array, [f"{name} = {level!r}" for level in labels.levels]


def _strata(desc: ResampleDesc, task: Task) -> tuple[Ints, list[str]] | None:
    """Each row's stratum, and the strata's names. The first column varies fastest."""
    desc.check(task)
    columns = [
        _stratum_column(task, name) for name in (task.target.names[-1:] if desc.stratify else desc.stratify_cols)
    ]
    if len(columns) < 2:
        return columns[0] if columns else None
    kinds, codes = np.unique(np.column_stack([c for c, _ in columns[::-1]]), axis=0, return_inverse=True)
    names = [" with ".join(known[k] for (_, known), k in zip(columns, kind[::-1], strict=True)) for kind in kinds]
    return codes.ravel(), names


@checks_names
def makeResampleDesc(
    method: MethodName,
    predict: Literal["test", "both"] = "test",
    *,
    iters: int | None = None,
    folds: int | None = None,
    reps: int | None = None,
    split: float | None = None,
    stratify: bool = False,
    stratify_cols: Any = None,
    fixed: bool = False,
    blocking_cv: bool = True,
) -> ResampleDesc:
    """Describe a way to split rows. The splits are drawn when it meets a task.

    Parameters
    ----------
    method : {"CV", "RepCV", "LOO", "Subsample", "Holdout", "Bootstrap"}
        The scheme.
    predict : {"test", "both"}, default "test"
        With "both", the training rows are scored too.
    iters : int, optional
        The number of splits: by default 10 for "CV", and 30 for "Subsample" and "Bootstrap".
    folds, reps : int, optional
        For "RepCV", the folds in each repeat and the number of repeats. Both are 10 by default.
    split : float, optional
        For "Subsample" and "Holdout", the share of rows to train on. It is 2/3 by default.
    stratify : bool, default False
        Whether to stratify by class or event.
    stratify_cols : str or list of str, optional
        Discrete columns to stratify by.
    fixed : bool, default False
        Whether each of the task's blocks is a fold.
    blocking_cv : bool, default True
        A task's blocks are always kept whole, so False is refused unless `fixed` is set.

    Returns
    -------
    ResampleDesc

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.makeResampleDesc("CV", iters=5, stratify=True)
    Resample description: cross-validation with 5 iterations.
    Predict: test
    Stratification: TRUE
    """
    defaults = find_scheme(method).sizes
    if isinstance(predict, int):
        raise InputError(f"As in mlr, the second argument is predict. Write iters={predict}.")
    given = {"iters": iters, "folds": folds, "reps": reps, "split": split}
    for name, value in given.items():
        if value is not None and name not in defaults:
            raise InputError(f"{method} takes {' and '.join(defaults) or 'no sizes'}, not {name}.")
    sizes: dict[str, Any] = {
        name: default if given[name] is None else given[name] for name, default in defaults.items()
    }
    for name in sizes.keys() - {"split"}:
        sizes[name] = whole_number(sizes[name], name, 2 if name == "folds" or method == "CV" else 1)
    if "split" in sizes and not 0 < number(sizes["split"], "split") < 1:
        raise InputError(f"split is the share of rows to train on, above 0 and below 1, not {split}.")
    if method == "CV":
        sizes["folds"] = sizes["iters"]
    elif "iters" not in sizes:
        sizes["iters"] = sizes.get("folds", 1) * sizes.get("reps", 1) if sizes else None
    columns = () if stratify_cols is None else tuple(map(str, np.atleast_1d(stratify_cols).tolist()))
    stratify, fixed = flag(stratify, "stratify"), flag(fixed, "fixed")
    if stratify and columns:
        raise InputError("Give stratify or stratify_cols, not both. stratify_cols may name the target too.")
    if (stratify or columns) and (method == "LOO" or fixed):
        raise InputError(
            f"{'fixed=True' if fixed else 'LOO'} leaves no choice of test rows, so it cannot be stratified."
        )
    if fixed and method != "CV":
        raise InputError(f"fixed=True is for CV, not {method}.")
    if not flag(blocking_cv, "blocking_cv") and not fixed:
        raise InputError("blocking_cv=False would part a block's rows. To allow that, make the task without blocking.")
    choice(predict, "predict", ("test", "both"))
    return ResampleDesc(method, **sizes, predict=predict, stratify=stratify, stratify_cols=columns, fixed=fixed)
