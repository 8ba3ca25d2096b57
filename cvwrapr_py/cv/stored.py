"""Fits or predictions that exist already, as a learner."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cvwrapr_py.engine.protocol import Learner, Model
from cvwrapr_py.engine.training import Training
from cvwrapr_py.errors import InputError
from cvwrapr_py.splits.folds import Folds, given_folds
from cvwrapr_py.tasks.task import Task


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ready(Learner):
    """It has a model for each split, which predicts at any values of `s`."""

    models: Sequence[Model]
    worth: int | None = None

    @property
    def path_parameters(self) -> tuple[str, ...]:
        return ("s",)

    def with_parameters(self, values: Any) -> Ready:
        return self

    def threads(self, task: Task) -> int | None:
        return self.worth

    def fit(self, training: Training) -> Model:
        assert training.position is not None
        return self.models[training.position]


def single_round(foldid: Any, y: Any, x: Any = None) -> Folds:
    folds = given_folds(foldid, y, 2, x)
    if len(folds.rounds) > 1:
        raise InputError(
            "foldid tests some rows more than once, but a matrix holds one prediction for each row. "
            "Take one repeat at a time."
        )
    return folds
