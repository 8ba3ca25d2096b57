"""One call of `train` without its data, which is a learner: it repeats its search on any training rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.caret import schemes
from cvwrapr_py.caret.control import TrainControl
from cvwrapr_py.caret.design import Study
from cvwrapr_py.caret.fit import Train
from cvwrapr_py.caret.grids import Point
from cvwrapr_py.caret.search import Search
from cvwrapr_py.engine.fitted import Predictions
from cvwrapr_py.engine.protocol import Learner, Model
from cvwrapr_py.engine.runner import INNER
from cvwrapr_py.engine.training import Training
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.syntax import Name
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import parse_terms
from cvwrapr_py.learners.estimator import EstimatorLearner
from cvwrapr_py.learners.transforms import Preprocessing
from cvwrapr_py.measures.measure import Measure, by_class
from cvwrapr_py.tasks.features import Features
from cvwrapr_py.tasks.task import Task


@dataclass(frozen=True, eq=False)
class TrainedModel(Model):
    """A train result as the engine's model."""

    train: Train

    @property
    def fit(self) -> Train:
        return self.train

    @property
    def votes(self) -> bool:
        return bool(self.train.levels)

    def predict_path(self, data: Features, rows: Ints, grid: Floats | None, prob: bool) -> Floats:
        train = self.train
        columns = train.columns_of(Table(data.frame.take(rows), argument="newdata"))
        said = Predictions(train.model.fitted, columns, np.arange(len(rows)))
        if train.levels:
            return by_class(said.response if prob else said.votes)
        return said.response.clip(*train.settings.bounds(train.study.outcome))

    def coef(self, **at: Any) -> Any:
        return self.train.coef(**at)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tuning(Learner):
    """The `settings` are passed on to the model. `formula` is written out, and `columns` are those that it needs.

    `rows` is the number of rows that a user's `index` refers to.
    """

    method: str | Learner
    control: TrainControl
    preprocessing: Preprocessing | None
    grid: tuple[Point, ...] | None
    length: int
    metric: str | None
    maximize: bool | None
    formula: str | None
    columns: tuple[str, ...]
    rows: int

    @property
    def reads_raw_columns(self) -> bool:
        """Whether the method names the columns that it reads, and so codes factors itself."""
        if isinstance(self.method, str):
            return False
        return self.method.target_names() is not None or (
            isinstance(self.method, EstimatorLearner) and self.method.codes_factors
        )

    @property
    def reads(self) -> tuple[str, ...] | None:
        return self.columns or None

    def _checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return dict(values)  # the model checks them

    @property
    def properties(self) -> frozenset[str]:
        return frozenset({"multiclass", "prob", "weights", "missings"})

    def check(self, task: Task, measures: Sequence[Measure] = (), rows: Ints | slice = slice(None)) -> None:
        super().check(task, measures, rows)
        if lacking := [name for name in self.columns if name not in task.features.values]:
            raise InputError(f"The task lacks the columns {lacking[:10]}, which {self.id} was trained on.")
        if self.formula is not None:
            response, target = parse_terms(self.formula).variables[0], Name(task.target.names[0])
            same = (str(target), target.text, f"factor({target})", f"as.factor({target})")
            if str(response) not in same:
                raise InputError(f"{self.id} predicts {response}, but the task's target is {target}.")
        if self.control.index is not None and task.size != self.rows:
            raise InputError(f"{self.id}'s index refers to {self.rows} rows, but the task has {task.size}.")

    def _within(self, rows: Ints) -> TrainControl:
        """The user's own splits and final rows, as far as they lie in these rows."""

        def places(chosen: Ints) -> Ints:
            return np.arange(len(rows)).repeat(np.bincount(chosen, minlength=self.rows)[rows])

        control = self.control
        if control.indexFinal is not None:
            control = replace(control, indexFinal=places(control.indexFinal))
        if control.index is None:
            return control
        sides = {s.label: (places(s.train), places(s.test)) for s in schemes.given_splits(control, self.rows)}
        index, indexOut = ({k: v[side] for k, v in sides.items() if all(map(len, v))} for side in (0, 1))
        return replace(control, index=index, indexOut=indexOut, drawn_for=None)

    def fit(self, training: Training) -> Model:
        task, rows = training.task, np.sort(training.rows)
        names = list(self.columns or task.features.values)
        table = Table(task.features.frame[names].take(rows))
        y, target = task.y[rows], task.target
        if target.levels:  # of which these rows may lack some
            y = np.searchsorted(training.classes, y)
            target = target._replace(levels=tuple(training.labels), positive=0 if len(training.labels) == 2 else None)
        terms = None if self.formula is None else parse_terms(self.formula)
        study = Study.of(terms, table, target, y, None if task.weights is None else task.weights[rows])
        units = rows if task.blocking is None else task.blocking[rows]
        blocking = None if training.groups is None else np.unique(units, return_inverse=True)[1]
        quiet = replace(self._within(rows), verboseIter=False, savePredictions="none", returnResamp="none")
        return TrainedModel(Search(replace(self, control=quiet), study, training.stream(), blocking).run(INNER))
