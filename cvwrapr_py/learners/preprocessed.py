"""Any learner behind preprocessing that is learnt from each training set."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.engine.protocol import Learner, Model
from cvwrapr_py.engine.training import Training
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.formula.values import Numbers
from cvwrapr_py.learners.transforms import Preprocessing, Transform
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.tasks.features import Features
from cvwrapr_py.tasks.task import Task


def numeric_names(data: Features) -> list[str]:
    """The columns that preprocessing applies to. Labels and booleans pass through."""
    names = [name for name, value in data.values.items() if value.kind in ("double", "integer")]
    if not names:
        raise InputError("preProcess has no numeric column to work on.")
    return names


def _numbers(data: Features, names: list[str]) -> Floats:
    return np.array([data.values[name].array for name in names], float).T


def learn(options: Preprocessing, data: Features, rows: Ints) -> Transform:
    names = numeric_names(data)
    return options.learn(_numbers(data, names)[rows], names)


def transformed(data: Features, transform: Transform) -> Features:
    """The columns keep their places, but principal components come last."""
    names = numeric_names(data)
    columns = np.ascontiguousarray(transform.apply(_numbers(data, names)).T)
    made = dict(zip(transform.names(names), map(Numbers, columns), strict=True))
    numeric = set(names)
    others = {name: value for name, value in data.values.items() if name not in numeric}
    values = others | made
    if not values:
        raise InputError("preProcess removed every column.")
    if transform.rotation is None:
        values = {name: values[name] for name in data.values if name in values}
    return Features(values, data.n)


@dataclass(frozen=True, eq=False)
class PreprocessedModel(Model):
    """`ready` pairs the task's features with their transformed copy, which `model` may predict in place."""

    model: Model
    transform: Transform
    ready: tuple[Features, Features] | None = None

    @property
    def fit(self) -> Any:
        return self.model.fit

    @property
    def link_family(self) -> str | Family | None:
        return self.model.link_family

    @property
    def votes(self) -> bool:
        return self.model.votes

    @property
    def grid(self) -> Floats | None:
        return self.model.grid

    def predict_path(self, data: Features, rows: Ints, grid: Floats | None, prob: bool) -> Floats:
        known = self.ready is not None and data is self.ready[0]
        new = self.ready[1] if self.ready is not None and known else transformed(data, self.transform)
        return self.model.predict_path(new, rows, grid, prob)

    def coef(self, **at: Any) -> Any:
        return self.model.coef(**at)

    def detached(self) -> Model:
        return PreprocessedModel(self.model.detached(), self.transform)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Preprocessed(Learner):
    """It has the parameters and the path of the `learner` that it wraps."""

    learner: Learner
    options: Preprocessing

    @classmethod
    def of(cls, learner: Learner, options: Preprocessing) -> Preprocessed:
        predicts = {"predict_type": learner.predict_type, "predict_threshold": learner.predict_threshold}
        return cls(id=learner.id, type=learner.type, learner=learner, options=options, **predicts)

    @property
    def properties(self) -> frozenset[str]:
        return self.learner.properties | ({"missings"} if "medianImpute" in self.options.steps else set())

    @property
    def par_vals(self) -> dict[str, Any]:
        return self.learner.par_vals

    def with_parameters(self, values: Mapping[str, Any]) -> Self:
        return replace(self, learner=self.learner.with_parameters(values))

    @property
    def path_parameters(self) -> tuple[str, ...]:
        return self.learner.path_parameters

    def along(self, name: str, values: Floats) -> Self:
        return replace(self, learner=self.learner.along(name, values))

    def scored_family(self, task: Task) -> str | Family:
        return self.learner.scored_family(task)

    def _prepared(self, task: Task, rows: Ints) -> tuple[Task, Transform]:
        transform = learn(self.options, task.features, rows)
        return replace(task, predictors=transformed(task.features, transform)), transform

    def _example(self, task: Task) -> Task:
        """Prepared from all rows, which shows the columns that the learner will meet. Nothing is fitted to it."""
        if self.options not in task.cache:
            task.cache[self.options] = self._prepared(task, np.arange(task.size))[0]
        return task.cache[self.options]

    def check(self, task: Task, measures: Sequence[Measure] = (), rows: Ints | slice = slice(None)) -> None:
        self.learner.check(self._example(task), measures, rows)

    def threads(self, task: Task) -> int | None:
        return self.learner.threads(self._example(task))

    def fit(self, training: Training) -> Model:
        task, transform = training.once(self.options, lambda: self._prepared(training.task, training.rows))
        model = self.learner.bind(task, (), 1).fit(Training(task, training.split, rng=training.stream()))
        return PreprocessedModel(model, transform, (training.task.features, task.features))
