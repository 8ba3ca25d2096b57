"""Resampling descriptions, and the splits that they draw from a task's rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import checks_names, choice, flag, nearest, number, whole_number
from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.data.numeric import refuse
from cvwrapr_py.errors import InputError
from cvwrapr_py.experiments.draws import Pair, Scheme, Within, by_block, each_block
from cvwrapr_py.formula.values import as_labels
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.tasks.task import Task

SPLIT_SIZE = 200  # a split's own objects and its results take about the memory of this many numbers
_METHODS: dict[str, tuple[dict[str, float], str]] = {
    "CV": ({"iters": 10}, "cross-validation with {iters} iterations"),
    "RepCV": (
        {"folds": 10, "reps": 10},
        "repeated cross-validation with {iters} iterations: {folds} folds and {reps} reps",
    ),
    "LOO": ({}, "LOO"),
    "Subsample": ({"iters": 30, "split": 2 / 3}, "subsampling with {iters} iterations and {split:.2f} split rate"),
    "Holdout": ({"split": 2 / 3}, "holdout with {split:.2f} split rate"),
    "Bootstrap": ({"iters": 30}, "OOB bootstrapping with {iters} iterations"),
}


@dataclass(frozen=True, repr=False)
class ResampleDesc(Scheme):
    """A way to split rows, which `makeResampleInstance` applies to a task."""

    predict: str = "test"
    stratify: bool = False
    stratify_cols: tuple[str, ...] = ()
    fixed: bool = False

    @property
    def title(self) -> str:
        return (
            "cross-validation with a fold for each block"
            if self.fixed
            else _METHODS[self.method][1].format(**vars(self))
        )

    def __repr__(self) -> str:
        stratified = ", ".join(self.stratify_cols) or label_text(self.stratify)
        return f"Resample description: {self.title}.\nPredict: {self.predict}\nStratification: {stratified}"

    def check(self, task: Task | None) -> None:
        if task is None and (self.stratify or self.stratify_cols):
            raise InputError("Stratification needs a task, not only a size.")
        if self.fixed and (task is None or task.blocking is None):
            raise InputError("fixed=True makes a fold of each block, so it needs a task with blocking.")
        if task is not None and self.stratify and task.type == "regr":
            raise InputError("stratify=True needs classes or events. For a regression task, use stratify_cols.")

    def check_size(self, n: int, units: int | None = None) -> int:
        """The number of splits, if they fit in memory with their predictions. `units` are the blocks, if any."""
        count = (units or n) if self.fixed or self.iters is None else self.iters
        whole = self.reps or 1 if self.folds and not (self.stratify or self.stratify_cols) else self.iters or 1
        check_fits(6 * n * whole + SPLIT_SIZE * count, f"resampling {n:,} rows {count:,} times")
        return count

    def draw(self, task: Task | int, rng: RNG) -> list[Pair]:
        if isinstance(task, int):
            self.check(None)
            return self._draw(task, None, None, rng)
        return self._draw(task.size, _strata(self, task), task.blocking, rng)

    def draw_within(self, task: Task, rows: Ints, rng: RNG) -> list[Pair]:
        """Splits of a training set. Copies of a row stay together, or a model would be tested on what it saw."""
        distinct, copies = np.unique(rows, return_counts=True)
        if len(distinct) == len(rows):
            distinct = rows
        strata = _strata(self, task)
        blocks = None if task.blocking is None else np.unique(task.blocking[distinct], return_inverse=True)[1]
        pairs = self._draw(len(distinct), strata and (strata[0][distinct], strata[1]), blocks, rng)
        return [Within(pair, distinct, copies) for pair in pairs]

    def _draw(self, n: int, strata: tuple[Ints, list[str]] | None, blocks: Ints | None, rng: RNG) -> list[Pair]:
        units, unit = (n, "rows") if blocks is None else (int(blocks.max()) + 1, "blocks")
        if units < (least := 2 if self.fixed else self.folds or 2):
            raise InputError(f"resampling needs at least {least} {unit}, but there are only {units}.")
        if self.fixed and blocks is not None:
            return each_block(blocks, rng)
        self.check_size(n, units)
        codes = np.zeros(units, np.int64)
        if strata is not None:
            codes = strata[0] if blocks is None else _commonest(strata[0], blocks)
        sizes = np.bincount(codes)
        if strata is not None and len(rare := np.flatnonzero((sizes > 0) & (sizes < (self.folds or 0)))):
            stratum, size = strata[1][rare[0]], sizes[rare[0]]
            raise InputError(f"resampling is stratified with {self.folds} folds, but {stratum} has only {size} {unit}.")
        if self.split is not None and not int(sizes.max() * self.split):
            raise InputError(f"split is {self.split:g}, which leaves none of the {units} {unit} for training.")
        pairs = self.plain(units, rng) if strata is None else self.stratified(codes, rng)
        return pairs if blocks is None else by_block(pairs, blocks, rng)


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
    method: str,
    predict: str = "test",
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
    """Describe "CV" (iters), "RepCV" (folds, reps), "LOO", "Subsample" (iters, split), "Holdout" (split) or
    "Bootstrap" (iters).

    `predict="both"` also scores the training rows. A task's blocks are always kept whole, as with mlr's
    `blocking.cv = TRUE`, and `fixed=True` makes each block a fold.

    >>> import cvwrapr_py as cw
    >>> cw.makeResampleDesc("CV", iters=5, stratify=True)
    Resample description: cross-validation with 5 iterations.
    Predict: test
    Stratification: TRUE
    """
    defaults = _METHODS[choice(method, "method", _METHODS)][0]
    if isinstance(predict, int):
        raise InputError(f"As in mlr, the second argument is predict. Write iters={predict}.")
    given = {"iters": iters, "folds": folds, "reps": reps, "split": split}
    for name in (name for name, value in given.items() if value is not None and name not in defaults):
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
        sizes["iters"] = sizes["folds"] * sizes["reps"] if method == "RepCV" else {"Holdout": 1}.get(method)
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
    predict = choice(predict, "predict", ("test", "both"))
    return ResampleDesc(method, **sizes, predict=predict, stratify=stratify, stratify_cols=columns, fixed=fixed)
