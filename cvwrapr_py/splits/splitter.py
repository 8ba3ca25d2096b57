"""A scikit-learn splitter as the way in which a tune wrapper splits each training set."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.given import check_apart, listed_splits
from cvwrapr_py.splits.split import Split, within
from cvwrapr_py.tasks.task import Task


class SplitterLike(Protocol):
    def get_n_splits(self, X: Any, y: Any, groups: Any) -> int: ...


@dataclass(frozen=True, eq=False)
class Splitter:
    splitter: Any

    _dispensable = ("splitter",)

    def draw_within(self, task: Task, rows: Ints, rng: RNG) -> list[Split]:
        """It sees each training row once, and in the task's order, which may be that of time."""
        distinct, copies = np.unique(rows, return_counts=True)
        splitter = copy.deepcopy(self.splitter)
        if getattr(splitter, "random_state", 0) is None:  # it would give other splits on each run and each worker
            splitter.random_state = int(rng.runif(1)[0] * (2**31 - 1))
        y = task.y.event if task.type == "surv" else task.y
        blocks = None if task.blocking is None else task.blocking[distinct]
        splits = within(listed_splits(splitter, "resampling", None, y[distinct], blocks), distinct, task.size, copies)
        if task.blocking is not None:
            check_apart(splits, "resampling", task.blocking, "block")
        return splits
