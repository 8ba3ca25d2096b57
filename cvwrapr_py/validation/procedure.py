"""What is validated: a learner with its task, or a formula model with the rows that it was fitted on."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.cv.result import CVResult
from cvwrapr_py.data.labels import as_factor, label_text
from cvwrapr_py.data.tables import check_rows, check_same_order, take_rows
from cvwrapr_py.engine.progress import Progress
from cvwrapr_py.engine.protocol import Learner
from cvwrapr_py.engine.runner import Run
from cvwrapr_py.engine.trained import WrappedModel
from cvwrapr_py.errors import InputError, InputTypeError, warning_once
from cvwrapr_py.learners.make import as_learner
from cvwrapr_py.measures.choice import as_measure
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.regression.cox.response import CoxResponse
from cvwrapr_py.regression.estimates import Estimates
from cvwrapr_py.regression.fitted_model import FittedModel
from cvwrapr_py.splits.split import Split
from cvwrapr_py.tasks.dataset import Dataset
from cvwrapr_py.tasks.task import Target, Task, as_task

_HELD = 2**22  # rows of splits, and so also predictions, that are held at once


@dataclass(frozen=True, eq=False)
class Procedure:
    """`model` is the formula model, if the task was made from it. A unit is a block, or else a row."""

    learner: Learner
    task: Task
    name: str
    model: FittedModel | None = None

    @functools.cached_property
    def unit_of_row(self) -> Ints:
        blocks = self.task.blocking
        return np.arange(self.task.size) if blocks is None else np.unique(blocks, return_inverse=True)[1]

    @functools.cached_property
    def units(self) -> int:
        return int(self.unit_of_row.max()) + 1

    @property
    def unit_name(self) -> str:
        return "rows" if self.task.blocking is None else "blocks"

    @property
    def weights(self) -> Floats:
        """Those that the rows are scored with."""
        return self.task.truth.weights

    @property
    def efron(self) -> bool:
        """Whether tied events follow Efron's rule, as they do unless a Cox model has said otherwise."""
        recipe = getattr(self.learner, "recipe", None)
        return recipe is None or getattr(recipe.kind, "ties", "efron") == "efron"

    def check(self, measures: Sequence[Measure] = ()) -> None:
        if self.model is None:  # a model suits the task that was made from it
            self.learner.check(self.task, measures)

    def gives_relative_risks(self) -> bool:
        """Some survival learners only rank the rows. They say so by refusing the Cox deviance."""
        self.check()
        try:
            self.check([as_measure("deviance", "cox")])
        except InputError:
            return False
        return True

    def rows_of(self, units: Ints) -> Ints:
        """A unit that is there twice brings its rows twice."""
        if self.task.blocking is None:
            return units.astype(np.int64)
        return np.arange(self.task.size).repeat(np.bincount(units, minlength=self.units)[self.unit_of_row])

    def codes(self, labels: Any, name: str) -> Ints:
        """The user's label for each row. A model takes those of its data, and drops the rows that it dropped."""
        if self.model is not None:
            table, used = self.model.recipe.table, self.model.problem.frame.rows
            if isinstance(labels, str):
                raise InputTypeError(f"{name} must have a label for each row. Pass the column itself, not its name.")
            if used is not None and len(labels) == table.n:
                check_same_order(**{"data": table.index.to_series(), name: labels})
                labels = take_rows(labels, used)
        self.task.check_order(**{name: labels})
        check_rows(labels, name, self.task.size, "the data")
        return as_factor(labels, name).drop_unused().codes

    def blocked(self, labels: Any, name: str) -> Procedure:
        if labels is None:
            return self
        if self.task.blocking is not None:
            raise InputError(f"{name} cannot be given, since the data have blocks already.")
        return replace(self, task=replace(self.task, blocking=self.codes(labels, name)))

    def class_sizes(self) -> dict[str, float]:
        """The rows of each class, or the events."""
        task, counted = self.task, self.weights > 0
        if task.type == "surv":
            return {"events": float(np.count_nonzero(task.truth.y.event & counted))}
        if task.type != "classif":
            return {}
        y = task.truth.y[counted]
        is_labels = np.isin(y, (0, 1)).all()
        sizes = y.sum(axis=0) if is_labels else self.weights[counted] @ y
        return {f"rows of class {label_text(c)!r}": size for c, size in zip(task.class_levels, sizes, strict=True)}

    def check_size(self, caller: str, fewest_units: int, fewest_of_a_class: int) -> None:
        if self.units < fewest_units:
            raise InputError(
                f"The data have {self.units} {self.unit_name}, which is too few for {caller}: it needs {fewest_units}. "
                "Get more data, or use resample for an estimate with no claim to precision."
            )
        for what, size in self.class_sizes().items():
            if size < fewest_of_a_class:
                remedy = "Merge that rare class with another" if len(self.task.class_levels) > 2 else None
                raise InputError(
                    f"The data have {size:g} {what}, which is too few for {caller}: it needs {fewest_of_a_class}, or "
                    f"many samples would have none. {remedy or 'Choose a less rare outcome'}, or get more data."
                )


def _own_task(model: FittedModel) -> Task:
    response, blocks = model.problem.response, None
    weights, names = response.prior, model.problem.terms.names[:1]
    if isinstance(response, CoxResponse):
        truth, blocks = Dataset("cox", response.surv, None, weights, weights), response.clusters
    elif response.family.is_binomial:
        is_logical = model.problem.frame.values[0].kind == "logical"
        classes = model.problem.classes or (("FALSE", "TRUE") if is_logical else ("0", "1"))
        labels = classes[0], " or ".join(classes[1:])
        truth = Dataset("binomial", np.column_stack([1 - response.y, response.y]), labels, weights, weights)
    else:
        truth = Dataset("gaussian", response.y, None, weights, weights)
    index = model.problem.frame.index(model.recipe.table)
    return Task(names[0], Target.of(truth)._replace(names=names), truth, blocking=blocks, index=index)


def as_procedure(learner: Any, task: Task | None) -> Procedure:
    if isinstance(learner, CVResult):
        raise InputTypeError(
            "A cross-validation result does not hold its data, so it cannot be repeated. Pass the procedure and a "
            "task, as in makeLearner(cv_glmnet, alpha=1) and makeClassifTask(data=data, target='y')."
        )
    if isinstance(learner, Estimates) and not isinstance(learner, FittedModel):
        raise InputTypeError("A model that R saved cannot be repeated. Pass its formula and data to lm, glm or coxph.")
    if task is None and isinstance(own := getattr(learner, "task", None), Task):  # as a result of caret's train has
        task = own
    if task is not None:
        found = learner.learner if isinstance(learner, WrappedModel) else as_learner(learner)
        return Procedure(found, as_task(task), found.id)
    if not isinstance(learner, FittedModel):
        raise InputTypeError(
            "task is needed, since only a formula model or a result of caret.train holds its data. Make one with "
            "makeClassifTask, makeRegrTask or makeSurvTask."
        )
    recipe, used = learner.recipe, learner.problem.frame.rows
    recipe.check_repeatable()
    if used is not None:
        if len(np.unique(used)) < len(used):
            raise InputError("The model's subset repeats rows, whose copies would be taken for independent rows.")
        recipe = replace(recipe, subset=None).take(used)
    found = as_learner(replace(learner, recipe=recipe))
    return Procedure(found, _own_task(learner), found.id, learner)


def as_procedures(learners: Any, task: Task | None) -> list[Procedure]:
    """One, or two with the same rows and response."""
    if not isinstance(learners, list | tuple):
        return [as_procedure(learners, task)]
    if len(learners) not in (1, 2):
        raise InputError(f"learner must be one learner, or two to compare, not {len(learners)}.")
    first, *others = (as_procedure(learner, task) for learner in learners)
    if not others:
        return [first]
    (second,) = others
    one, other = first.task, second.task
    if task is None and not (_same(one, other) and one.index.equals(other.index)):  # type: ignore[union-attr]
        raise InputError(
            "The two models differ in their rows, response, weights or clusters, so they cannot be compared. "
            "If one dropped rows with missing values, fit both to the complete rows."
        )
    names = [first.name, second.name]
    if names[0] == names[1]:
        names = [procedure.learner.longer_id or procedure.name for procedure in (first, second)]
    if names[0] == names[1]:
        names = [f"the first {names[0]}", f"the second {names[1]}"]
    return [replace(first, name=names[0]), replace(second, name=names[1])]


def _same(one: Task, other: Task) -> bool:
    pairs = (one.truth.y, other.truth.y), (one.truth.weights, other.truth.weights), (one.blocking, other.blocking)
    return all(np.array_equal(*pair) for pair in pairs)


def _pieces(splits: Iterator[Split]) -> Iterator[list[Split]]:
    for first in splits:
        yield [first, *itertools.islice(splits, max(_HELD // first.n, 8) - 1)]


@contextmanager
def in_pieces(splits: Iterable[Split], fits: int, run: Run) -> Iterator[tuple[Iterator[list[Split]], Run]]:
    """Some splits at a time, so that memory does not grow with their number, and a Run that shares one bar."""
    with warning_once(), Progress(fits, run.progress) as bar:
        yield _pieces(iter(splits)), run._replace(progress=bar)
