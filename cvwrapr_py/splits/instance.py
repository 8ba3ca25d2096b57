"""Resampling instances: splits that have been drawn, which learners can share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cvwrapr_py.base.arguments import whole_number
from cvwrapr_py.base.arrays import Ints, read_only
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.base.result import Result
from cvwrapr_py.data.tables import check_rows
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.description import MethodName, ResampleDesc, makeResampleDesc
from cvwrapr_py.splits.folds import given_folds
from cvwrapr_py.splits.given import check_apart, is_labels, listed_splits
from cvwrapr_py.splits.split import Split, numbered
from cvwrapr_py.tasks.task import Task, as_task

if TYPE_CHECKING:
    import pandas as pd


class Sides(Sequence[Ints]):
    """The training or test rows of each split, made one at a time."""

    def __init__(self, splits: Sequence[Split], side: str) -> None:
        self._splits, self._side = splits, side

    def __len__(self) -> int:
        return len(self._splits)

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return Sides(self._splits[position], self._side)
        return read_only(getattr(self._splits[position], self._side))

    def __repr__(self) -> str:
        shown = [repr(rows) for rows in self[:10]]
        if len(self) > 10:
            shown.append("...")
        return f"[{', '.join(shown)}]"


@dataclass(frozen=True, eq=False, repr=False)
class ResampleInstance(Result):
    """`train_inds` and `test_inds` are 0-based. It also serves as a scikit-learn `cv=`."""

    desc: ResampleDesc | None
    size: int
    splits: tuple[Split, ...]
    blocking: Ints | None = None

    @property
    def train_inds(self) -> Sides:
        return Sides(self.splits, "train")

    @property
    def test_inds(self) -> Sides:
        return Sides(self.splits, "test")

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self.splits)

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        if X is not None:
            check_rows(X, "X", self.size, "the resampling instance")
        return ((split.train.copy(), split.test.copy()) for split in self.splits)

    def to_frame(self) -> pd.DataFrame:
        """A row for each use of a row: `iter`, `set` and `id`."""
        import pandas as pd

        check_fits(4 * self.size * len(self.splits), "A frame of all splits")
        sides = [side for split in self.splits for side in (split.train, split.test)]
        place = np.repeat(np.arange(len(sides)), [len(side) for side in sides])
        sets = pd.Categorical.from_codes(place % 2, ["train", "test"])
        return pd.DataFrame({"iter": place // 2 + 1, "set": sets, "id": np.concatenate(sides)})

    def _printout(self, digits: int) -> list[str]:
        return [f"Resample instance for {self.size} cases.", str(self.desc or f"{len(self.splits)} given splits.")]


def _given(resampling: Any, task: Task) -> ResampleInstance:
    if not is_labels(resampling):
        y = task.y.event if task.type == "surv" else task.y
        splits = listed_splits(resampling, "resampling", None, y, task.blocking)
    elif np.ndim(resampling) and len(resampling) == task.size:
        task.check_order(resampling=resampling)
        splits = given_folds(resampling, task.y, 2).splits
    else:
        raise InputTypeError(
            "resampling must come from makeResampleDesc or makeResampleInstance, or be a scikit-learn splitter, "
            f"a list of (train, test) pairs, or a fold label for each of the {task.size} rows."
        )
    return ResampleInstance(None, task.size, tuple(numbered(splits)))


def as_instance(resampling: Any, task: Task, rng: RNG | None) -> ResampleInstance:
    """From a scheme's name, a description, an instance, fold labels, a splitter or (train, test) pairs."""
    if isinstance(resampling, str | ResampleDesc):
        return makeResampleInstance(resampling, task, rng=rng)  # type: ignore[arg-type]
    instance = resampling if isinstance(resampling, ResampleInstance) else _given(resampling, task)
    if instance.size != task.size:
        raise InputError(f"resampling was drawn for {instance.size} rows, but the task has {task.size}.")
    if task.blocking is not None and not np.array_equal(task.blocking, np.asarray(instance.blocking)):
        check_apart(instance.splits, "resampling", task.blocking, "block")
    return instance


def makeResampleInstance(
    desc: ResampleDesc | MethodName,
    task: Task | None = None,
    size: int | None = None,
    *,
    rng: RNG | None = None,
    **description: Any,
) -> ResampleInstance:
    """Draw the splits that mlr draws from the same seed, so that several learners can share them.

    Parameters
    ----------
    desc : ResampleDesc or str
        A result of `makeResampleDesc`, or a scheme's name.
    task : Task, optional
        The task whose rows are split.
    size : int, optional
        The number of rows, if there is no task.
    rng : RNG, optional
        The stream to draw from, by default the global one.
    **description
        With a scheme's name, the other arguments of `makeResampleDesc`.

    Returns
    -------
    ResampleInstance

    Examples
    --------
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
