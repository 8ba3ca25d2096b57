"""Resampling instances: splits that have been drawn, which learners can share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import whole_number
from cvwrapr_py.base.arrays import Frozen, Ints, read_only
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.tables import check_rows
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.experiments.description import SPLIT_SIZE, ResampleDesc, makeResampleDesc
from cvwrapr_py.experiments.draws import Given, Pair
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.tasks.task import Task, as_task


class Sides(Sequence[Ints]):
    """The training or test rows of each split, made one at a time."""

    def __init__(self, pairs: Sequence[Pair], side: str) -> None:
        self._pairs, self._side = pairs, side

    def __len__(self) -> int:
        return len(self._pairs)

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return Sides(self._pairs[position], self._side)
        return read_only(getattr(self._pairs[position], self._side))

    def __repr__(self) -> str:
        return f"[{', '.join([*map(repr, self[:10]), *['...'] * (len(self) > 10)])}]"


@dataclass(frozen=True, eq=False, repr=False)
class ResampleInstance(Frozen):
    """`train_inds` and `test_inds` are 0-based. It also serves as a scikit-learn `cv=`."""

    desc: ResampleDesc | None
    size: int
    pairs: tuple[Pair, ...]
    blocking: Ints | None = None

    @property
    def train_inds(self) -> Sides:
        return Sides(self.pairs, "train")

    @property
    def test_inds(self) -> Sides:
        return Sides(self.pairs, "test")

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self.pairs)

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        if X is not None:
            check_rows(X, "X", self.size, "the resampling instance")
        return ((pair.train.copy(), pair.test.copy()) for pair in self.pairs)

    def to_frame(self) -> pd.DataFrame:
        """A row for each use of a row: `iter`, `set` and `id`."""
        check_fits(4 * self.size * len(self.pairs), "A frame of all splits")
        sides = [side for pair in self.pairs for side in (pair.train, pair.test)]
        place = np.repeat(np.arange(len(sides)), [len(side) for side in sides])
        sets = pd.Categorical.from_codes(place % 2, ["train", "test"])
        return pd.DataFrame({"iter": place // 2 + 1, "set": sets, "id": np.concatenate(sides)})

    def __repr__(self) -> str:
        return f"Resample instance for {self.size} cases.\n{self.desc or f'{len(self.pairs)} given splits.'}"


def as_rows(value: Any, name: str, n: int) -> Ints:
    """0-based positions, which may repeat, from positions or a mask. None is all rows."""
    rows = np.arange(n) if value is None else np.atleast_1d(value)
    if rows.dtype == bool:
        check_rows(rows, name, n, "the data")
        rows = rows.nonzero()[0]
    if rows.ndim != 1 or not len(rows) or rows.dtype.kind not in "iuf" or (rows % 1 != 0).any():
        raise InputError(f"{name} must choose some rows, by their positions or with a mask.")
    if rows.min() < 0 or rows.max() >= n:
        raise InputError(
            f"{name} has the position {rows.min() if rows.min() < 0 else rows.max()}, but rows are 0 to {n - 1}."
        )
    return rows.astype(np.int64)


def _given(splits: Any, task: Task) -> ResampleInstance:
    if hasattr(splits, "get_n_splits"):
        data = np.empty((task.size, 1)), task.y.event if task.type == "surv" else task.y
        groups = () if task.blocking is None else (task.blocking,)
        count = splits.get_n_splits(*data, *groups)
        check_fits(count * (task.size + SPLIT_SIZE), f"resampling {task.size:,} rows {count:,} times")
        splits = splits.split(*data, *groups)
    splits = list(splits) if isinstance(splits, list | tuple | Iterator) else []
    if not splits or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in splits):
        raise InputTypeError(
            "resampling must come from makeResampleDesc or makeResampleInstance, or be a scikit-learn splitter "
            "or a list of (train, test) pairs."
        )
    pairs = (Given(*(as_rows(side, "A split of resampling", task.size) for side in pair)) for pair in splits)
    return ResampleInstance(None, task.size, tuple(pairs))


def as_instance(resampling: Any, task: Task, rng: RNG | None) -> ResampleInstance:
    if isinstance(resampling, str | ResampleDesc):
        return makeResampleInstance(resampling, task, rng=rng)
    instance = resampling if isinstance(resampling, ResampleInstance) else _given(resampling, task)
    if instance.size != task.size:
        raise InputError(f"resampling was drawn for {instance.size} rows, but the task has {task.size}.")
    units, unit = (np.arange(task.size), "row") if task.blocking is None else (task.blocking, "block")
    if instance.desc is None or not (task.blocking is None or np.array_equal(units, np.asarray(instance.blocking))):
        for label, pair in enumerate(instance.pairs, 1):
            if np.isin(units[pair.test], units[pair.train]).any():
                raise InputError(f"resampling's split {label} has a {unit} in both its training and its test set.")
    return instance


def makeResampleInstance(
    desc: ResampleDesc | str,
    task: Task | None = None,
    size: int | None = None,
    *,
    rng: RNG | None = None,
    **description: Any,
) -> ResampleInstance:
    """Draw the splits that mlr draws from the same seed, for a task or for `size` rows.

    `desc` may be a method's name, followed by the arguments of `makeResampleDesc`.

    >>> import cvwrapr_py as cw
    >>> cw.set_seed(1)
    >>> cw.makeResampleInstance("CV", size=6, iters=3).test_inds[0]
    array([0, 1])
    """
    if isinstance(desc, str):
        desc = makeResampleDesc(desc, **description)
    elif not isinstance(desc, ResampleDesc):
        raise InputTypeError(f"desc must come from makeResampleDesc, but is a {type(desc).__name__}.")
    elif description:
        raise InputTypeError(f"{next(iter(description))} goes to makeResampleDesc, or with a method's name as desc.")
    if (task is None) == (size is None):
        raise InputError("Give either task or size.")
    if task is None:
        size = whole_number(size, "size", 1)
        return ResampleInstance(desc, size, tuple(desc.draw(size, stream(rng))))
    return ResampleInstance(desc, as_task(task).size, tuple(desc.draw(task, stream(rng))), task.blocking)
