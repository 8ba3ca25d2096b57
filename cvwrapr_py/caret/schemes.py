"""What `train` draws: its splits, its seeds and its balanced training sets, in caret's order."""

from __future__ import annotations

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.caret.control import TrainControl
from cvwrapr_py.data.labels import Factor
from cvwrapr_py.errors import InputError
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits import caret as draws
from cvwrapr_py.splits.given import as_rows, check_apart
from cvwrapr_py.splits.split import Split, members
from cvwrapr_py.tasks.task import Task


def given_splits(control: TrainControl, n: int) -> list[Split]:
    assert control.index is not None
    if control.drawn_for not in (None, n):
        raise InputError(f"index was drawn for {control.drawn_for} rows, but there are {n} to train on.")
    splits = [Split(label, n, as_rows(rows, f"index[{label!r}]", n)) for label, rows in control.index.items()]
    tests = control.indexOut
    if tests is None and control.method == "timeslice":
        tests = _slices(control, n)["test"]
        if len(tests) != len(splits):
            raise InputError(f"index has {len(splits)} splits, but initialWindow gives {len(tests)}. Pass indexOut.")
    if tests is not None:
        pairs = zip(splits, tests.items(), strict=True)
        splits = [split._replace(given_test=as_rows(rows, f"indexOut[{name!r}]", n)) for split, (name, rows) in pairs]
        check_apart(splits, "index", np.arange(n), "row")
    return splits


def _slices(control: TrainControl, n: int) -> draws.TimeSlices:
    assert control.initialWindow is not None
    return draws.createTimeSlices(range(n), control.initialWindow, control.horizon, control.fixedWindow, control.skip)


def _drawn(control: TrainControl, outcome: Factor | Floats, n: int, rng: RNG) -> list[Split]:
    method, number = control.method, control.number
    if method == "timeslice":
        slices = _slices(control, n)
        return [Split(label, n, *sides) for label, sides in zip(slices["train"], slices.split(), strict=True)]
    if method in ("boot", "boot632"):
        return [Split(label, n, rows) for label, rows in draws.createResample(range(n), number, rng=rng).items()]
    if method == "LGOCV":
        samples = draws.draw_partitions(outcome, number, control.p, min(5, n), rng)
        return [Split(label, n, rows) for label, rows in zip(draws.numbered("Resample", number), samples, strict=True)]
    if method == "repeatedcv":
        tests = draws.draw_repeated_folds(outcome, number, control.repeats, rng)
    else:
        tests = draws.held_out(draws.draw_folds(outcome, n if method == "LOOCV" else number, rng))
    return [Split(label, n, given_test=rows) for label, rows in tests.items()]


def draw_splits(control: TrainControl, task: Task, rng: RNG) -> list[Split]:
    """The rows of one of the task's blocks stay together, and are stratified by the first of them."""
    if control.method == "none":
        return []
    if control.index is not None:
        splits = given_splits(control, task.size)
    else:
        blocks = task.blocking
        y = task.y if blocks is None else task.y[np.unique(blocks, return_index=True)[1]]
        splits = _drawn(control, Factor(y, task.class_levels) if task.class_levels else y, len(y), rng)
        if blocks is not None:
            splits = [_in_rows(split, blocks) for split in splits]
    if not any(len(split.test) for split in splits):
        raise InputError("Every split trains on all rows, which leaves none to score.")
    return splits


def _in_rows(split: Split, blocks: Ints) -> Split:
    """A split of the blocks as one of their rows."""
    train, test = (np.bincount(side, minlength=split.n)[blocks] for side in (split.train, split.test))
    rows = np.arange(len(blocks))
    return Split(split.label, len(rows), rows.repeat(train), rows.repeat(test))


def draw_seeds(control: TrainControl, splits: int, fits: int, rng: RNG) -> tuple[Ints, ...]:
    """For each split a seed for each fit, and then one for the final fit."""
    if control.seeds is None:
        seeds = rng.sample(1_000_000, splits * fits + 1)
        return tuple(np.split(seeds, range(fits, len(seeds), fits)))
    if len(control.seeds) <= splits or any(len(seeds) < fits for seeds in control.seeds[:-1]):
        raise InputError(f"seeds must be {splits} vectors of {fits} seeds each, and then one seed for the final fit.")
    return control.seeds


def skip_trial_draws(control: TrainControl, task: Task, rng: RNG) -> None:
    """caret tries the summary function on up to ten random rows. Without resampling, no seed is set afterwards."""
    count = min(10, task.size)
    for _ in ("predictions", "truth"):
        rng.sample(count if task.class_levels else task.size, count)
    if control.classProbs:
        rng.runif(count * len(task.class_levels))
    if task.weights is not None:
        rng.sample(task.size, count)
    rng.sample(task.size, count)


def balanced(rows: Ints, y: Ints, sampling: str, rng: RNG) -> Ints:
    """Class by class, as many rows as the smallest class has, or as the largest."""
    classes = [rows[places] for places in members(y[rows]) if len(places)]
    sizes = [len(part) for part in classes]
    if sampling == "down":
        return np.concatenate([rng.sample(part, min(sizes)) for part in classes])
    return np.concatenate([np.append(part, rng.sample(part, max(sizes) - len(part), replace=True)) for part in classes])
