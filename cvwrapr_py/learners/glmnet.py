"""`glmnet`, `glum_path` and `coxnet_path` on a task."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import argument_dict, check_names, number
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.engine.protocol import Learner, Model, Trainer
from cvwrapr_py.engine.training import Training
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.learners.named import register_learner, threads_for
from cvwrapr_py.learners.paths import PathLearner, PathModel, path_learner
from cvwrapr_py.learners.solvers import SOLVERS
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.penalised.glmnet import FORMULA_DEFAULTS, defaults_of
from cvwrapr_py.splits.split import Split
from cvwrapr_py.tasks.features import Encoder, Style
from cvwrapr_py.tasks.task import Task

# mlr lists these among a learner's parameters, and hands them to glmnet.control.
_CONTROLS = ("fdev", "devmax", "eps", "big", "mnlam", "pmin", "exmx", "prec", "mxit")
_FROM_THE_TASK = ("x", "y", "weights", "offset", *FORMULA_DEFAULTS)
_DEFAULT_S = 0.01


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GlmnetLearner(Learner):
    """It predicts at the lambda `s`. Under mlr's names every level of a factor gets a column, as in mlr."""

    solver: str = "glmnet"
    style: Style = "indicators"

    @property
    def properties(self) -> frozenset[str]:
        return frozenset({"weights", "multiclass", "prob"} if self.type in (None, "classif") else {"weights"})

    @property
    def _parameters(self) -> list[str]:
        names = [name for name in defaults_of(SOLVERS[self.solver].function) if name not in _FROM_THE_TASK]
        if self.type in ("classif", "surv"):
            names.remove("family")
        return [*names, "s", *(("gamma", *_CONTROLS) if self.solver == "glmnet" else ())]

    def _checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The solver checks the others itself."""
        checked = copy.deepcopy(argument_dict(values, "par_vals"))
        check_names(checked, self._parameters, self.id)
        for name, high in (("alpha", 1), ("s", np.inf)):
            if name in checked:
                checked[name] = number(checked[name], name, 0, high)
        return checked

    @property
    def path_parameters(self) -> tuple[str, ...]:
        return ("s", "lambda_", "lambda")

    def along(self, name: str, values: Floats) -> Self:
        return self if name == "s" else self.with_parameters({"lambda_": np.unique(values)})

    def scored_family(self, task: Task) -> str | Family:
        if task.type != "regr" or "family" not in self.par_vals:
            return task.truth.family
        return SOLVERS[self.solver].read_family(self.par_vals["family"])

    def check(self, task: Task, measures: Sequence[Measure] = (), rows: Ints | slice = slice(None)) -> None:
        super().check(task, measures, rows)
        task.features.check_text()

    def threads(self, task: Task) -> int | None:
        ours = self.solver == "glmnet" and not callable(self.par_vals.get("exclude"))
        return threads_for(task, 10_000) if ours else None

    def arguments(self, training: Training) -> tuple[Encoder, dict[str, Any]]:
        """The coding of x, which is the same for any rows, and the solver's arguments for these rows."""
        task, y = training.task, training.y
        encoder = task.features.encoder(self.style, np.arange(task.size))
        x = pd.DataFrame(encoder.matrix(task.features, training.rows), columns=encoder.names, copy=False)
        if task.type == "classif":
            y = pd.Categorical.from_codes(y, training.labels)
        given = {name: value for name, value in self.par_vals.items() if name not in ("s", "gamma", *_CONTROLS)}
        if controls := {name: self.par_vals[name] for name in _CONTROLS if name in self.par_vals}:
            given["control"] = {**given.get("control", {}), **controls}
        return encoder, {"x": x, "y": y, "weights": training.weights, "family": task.target.family} | given

    def _on_rows(self, training: Training) -> PathLearner:
        encoder, arguments = self.arguments(training)
        at = {
            "s": self.par_vals.get("s", _DEFAULT_S),
            "gammas": (number(self.par_vals.get("gamma", 1), "gamma", 0, 1),),
        }
        return path_learner(SOLVERS[self.solver].fitter(arguments), arguments, encoder=encoder, **at)

    def bind(self, task: Task, splits: Sequence[Split], threads: int) -> Trainer:
        if task.features.incomplete:  # outside the rows that are used
            return self
        return _Shared(self, self._on_rows(Training.of(task, np.arange(task.size))).bind(task, splits, threads))

    def fit(self, training: Training) -> Model:
        learner = self._on_rows(training)
        assert learner.encoder is not None
        return PathModel(learner.fitter.whole(), learner.encoder, {"s": learner.s, "gamma": learner.gammas[0]})


@dataclass(frozen=True, eq=False)
class _Shared(Trainer):
    """Fits rows of the whole task's x, unless they lack one of its classes."""

    learner: GlmnetLearner
    whole: Trainer

    def fit(self, training: Training) -> Model:
        complete = len(training.classes) == len(training.task.class_levels)
        return (self.whole if complete else self.learner).fit(training)


for _type in ("classif", "regr", "surv"):
    register_learner(GlmnetLearner(id=f"{_type}.glmnet", type=_type))
