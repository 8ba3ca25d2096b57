"""The one protocol between cross-validation and a model. Rows are positions in the learner's data."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.splits.folds import Folds


class Model(Protocol):
    @property
    def fit(self) -> Any:
        """The object that users are given."""

    def grid(self) -> Floats:
        """The tuning values, from the simplest model to the most complex."""

    def predict(self, rows: Ints, grid: Floats) -> Floats:
        """(rows, grid), or (rows, classes or responses, grid)."""


class Learner(Protocol):
    @property
    def threads(self) -> int | None:
        """How many threads its folds are worth. None for users' code, which may not be safe on threads."""

    def bind(self, folds: Folds, threads: int) -> Callable[[Ints], Model]:
        """Do the work that the folds share, and return a function that fits any rows."""
