"""`regsubsets` on a task. One search gives the models of all sizes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import argument_dict, check_names, choice, flag, whole_number
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.engine.protocol import Learner, Model
from cvwrapr_py.engine.training import Training
from cvwrapr_py.learners.named import register_learner, threads_for
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.regression.subset_results import Subsets
from cvwrapr_py.regression.subset_searches import SEARCHES
from cvwrapr_py.regression.subsets import regsubsets
from cvwrapr_py.tasks.features import Encoder, Features
from cvwrapr_py.tasks.task import Task

_FORCED, _FLAGS = ("force_in", "force_out"), ("intercept", "really_big", "nested")


@dataclass(frozen=True, eq=False)
class SubsetsModel(Model):
    subsets: Subsets
    encoder: Encoder

    @property
    def fit(self) -> Subsets:
        return self.subsets

    @property
    def grid(self) -> Floats:
        return self.subsets.lambda_.astype(float)

    def predict(self, data: Features, rows: Ints) -> Floats:
        return self.predict_path(data, rows, None, False)[:, 0]

    def predict_path(self, data: Features, rows: Ints, grid: Floats | None, prob: bool) -> Floats:
        return self.subsets.predict(self.encoder.matrix(data, rows), s=self.grid[-1:] if grid is None else grid)

    def coef(self, **at: Any) -> Any:
        return self.subsets.coef(**(at or {"id": self.grid[-1]}))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SubsetsLearner(Learner):
    """It predicts with the best model of `nvmax` columns, or with the largest that the rows allow."""

    @property
    def properties(self) -> frozenset[str]:
        return frozenset({"weights"})

    def _checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        checked = argument_dict(values, "par_vals")
        if "s" in checked:  # every path's name for the point to predict at
            checked["nvmax"] = checked.pop("s")
        check_names(checked, ("nvmax", "method", *_FORCED, *_FLAGS), self.id)
        for name, value in checked.items():
            if name == "method":
                choice(value, name, SEARCHES)
            elif name in _FORCED:
                checked[name] = () if value is None else tuple(value) if np.ndim(value) else (value,)
            elif value is not None:
                checked[name] = whole_number(value, name, 1) if name == "nvmax" else flag(value, name)
        return checked

    @property
    def path_parameters(self) -> tuple[str, ...]:
        return ("nvmax", "s")

    def along(self, name: str, values: Floats) -> Self:
        return self.with_parameters({"nvmax": np.max(values)})

    def check(self, task: Task, measures: Sequence[Measure] = (), rows: Ints | slice = slice(None)) -> None:
        super().check(task, measures, rows)
        task.features.check_text()

    def threads(self, task: Task) -> int | None:
        """An exhaustive search of many columns spends its time in compiled code, however few the rows."""
        is_long = self.par_vals.get("method", "exhaustive") == "exhaustive" and len(task.features.values) > 25
        return threads_for(task, 0 if is_long else 200_000)

    def fit(self, training: Training) -> Model:
        encoder, x = training.design("contrasts")
        arguments = self.par_vals
        for name in arguments.keys() & _FORCED:
            arguments[name] = [column for item in arguments[name] for column in _columns_of(item, encoder)]
        named = pd.DataFrame(x, columns=encoder.names, copy=False)
        return SubsetsModel(regsubsets(named, training.y, weights=training.weights, **arguments), encoder)


def _columns_of(item: Any, encoder: Encoder) -> list[Any]:
    """A feature's name stands for all its columns."""
    return [item + suffix for suffix in encoder.codings[item].suffixes] if item in encoder.codings else [item]


register_learner(SubsetsLearner(id="regsubsets", type="regr"))
