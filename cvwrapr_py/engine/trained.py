"""A trained learner as users get it, which predicts from raw rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.result import Result
from cvwrapr_py.engine.fitted import Fitted, Predictions
from cvwrapr_py.engine.protocol import Learner, listing
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.values import Labels
from cvwrapr_py.splits.given import as_rows
from cvwrapr_py.tasks.features import Features
from cvwrapr_py.tasks.prediction import Prediction
from cvwrapr_py.tasks.task import Task


@dataclass(frozen=True, eq=False, repr=False)
class WrappedModel(Result):
    """What `train` returns. `columns` are the task's features with no rows, and `subset` the rows that it saw."""

    fitted: Fitted
    task_id: str
    columns: Features
    subset: Ints

    _storing_advice = "Keep such a model with joblib.dump, or store its predictions or its to_frame()."

    def _stored(self) -> dict[str, Any]:
        """The levels of a feature that the model does not use may be people's names."""
        used, values = self.learner.reads, dict(self.columns.values)
        for name, value in values.items():
            if used is not None and name not in used and isinstance(value, Labels):
                values[name] = Labels(value.array, value.kind, ())
        columns = replace(self.columns, values=values)
        return {"fitted": self.fitted, "task_id": self.task_id, "columns": columns, "subset": self.subset}

    @classmethod
    def of(cls, fitted: Fitted, task: Task, rows: Ints) -> WrappedModel:
        columns = Features({}, 0) if task.predictors is None else task.features.emptied()
        return cls(fitted._replace(model=fitted.model.detached()), task.id, columns, rows)

    @property
    def learner(self) -> Learner:
        return self.fitted.learner

    @property
    def learner_model(self) -> Any:
        """The underlying fit: a `glmnet` or `glm` result, a scikit-learn estimator, and so on."""
        return self.fitted.model.fit

    @property
    def tune_result(self) -> Any:
        """What a tune wrapper's search found, or None."""
        return self.fitted.model.search

    def read(self, newdata: Any, owner: str = "newdata") -> Features:
        """New rows, with their columns as the kinds that they were in the task."""
        table = Table(newdata, argument=owner)
        present = [name for name in self.columns.values if name in table]
        return self.columns.like(Features.read(table, present, owner), owner)

    def _rows_of(self, source: Any) -> tuple[Features, Any]:
        """Their features, and their truth if they hold it."""
        target = self.fitted.target
        if not isinstance(source, Task):
            data, table = self.read(source), Table(source, argument="newdata")
            known = all(name in table and not table.missing(name).all() for name in target.names)
            return data, target.read(table, "newdata") if known else None
        if source.type != target.type:
            raise InputError(f"task is {source.type}, but the model is {target.type}.")
        y = source.y
        if source.class_levels != target.levels:
            y = target.read(Table({target.names[0]: source.target.labels(y)}), "task")
        return self.columns.like(source.features, "task"), y

    @checks_names
    def predict(self, task: Any = None, newdata: Any = None, subset: Any = None) -> Prediction:
        """Predict the rows of a task or of a table.

        Parameters
        ----------
        task : Task, optional
            The rows to predict.
        newdata : table, optional
            In place of a task: any table, a list of dicts or one dict. It need not hold the target.
        subset : vector, optional
            0-based positions or a mask, which choose among those rows.

        Returns
        -------
        Prediction
        """
        if (task is None) == (newdata is None):
            raise InputError("Give either task or newdata.")
        data, y = self._rows_of(newdata if task is None else task)
        return Predictions(self.fitted, data, as_rows(subset, "subset", data.n)).tables(y)[0]

    def predict_path(self, newdata: Any, grid: Floats | None) -> Floats:
        """Means, probabilities or relative risks as `kfoldcv` scores them, with a last axis for the path's `grid`."""
        data = self.read(newdata, "newx")
        return Predictions(self.fitted, data, np.arange(data.n), grid).compact

    def coef(self, **at: Any) -> Any:
        """The coefficients by name, at the point at which it predicts.

        Parameters
        ----------
        **at
            For a path, another point, such as `s=0.1`.

        Returns
        -------
        Series or DataFrame
        """
        return self.fitted.model.coef(**at)

    @property
    def _parameters(self) -> dict[str, Any]:
        return self.learner.par_vals | (self.tune_result.x if self.tune_result else {})

    def to_frame(self) -> pd.DataFrame:
        """One row: what was trained on what, and the parameters, tuned ones included."""
        about = {"learner": self.learner.id, "task": self.task_id, "obs": len(self.subset)}
        return pd.DataFrame([about | self._parameters])

    def _printout(self, digits: int) -> list[str]:
        return [
            f"Model for learner.id={self.learner.id}",
            f"Trained on: task.id = {self.task_id}; obs = {len(self.subset)}; features = {len(self.columns.values)}",
            f"Hyperparameters: {listing(self._parameters)}",
            *self.fitted.target.positive_lines(),
        ]
