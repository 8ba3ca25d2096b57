"""A user's `train_fun` and `predict_fun` as a learner. They get copies of the data, in the user's containers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arguments import nearest, python_name
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.generics import predict
from cvwrapr_py.data.numeric import as_grid
from cvwrapr_py.data.tables import check_rows, check_same_order, take_rows
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families.distributions import to_scored_response
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.splits.folds import Folds
from cvwrapr_py.tasks.dataset import Dataset
from cvwrapr_py.tasks.predictions import as_predictions, check_predictions

_ALWAYS_BY_ROW = {"train": ("x", "y", "weights", "offset"), "predict": ("newx", "weights", "offset", "newoffset")}


class Call(NamedTuple):
    """A function, with the arguments that it always gets and those that are split by fold."""

    function: Callable[..., Any]
    fixed: dict[str, Any]
    by_row: dict[str, Any]

    def arguments(self, rows: Ints) -> dict[str, Any]:
        return self.fixed | {name: take_rows(value, rows) for name, value in self.by_row.items()}


def make_call(side: str, function: Any, params: dict[str, Any], row_params: Any, n: int) -> Call:
    """`side` is "train" or "predict", for the messages."""
    if not callable(function) or (isinstance(function, type) and hasattr(function, "get_params")):
        advice = " For a scikit-learn estimator, use estimator_path." if hasattr(function, "get_params") else ""
        raise InputTypeError(f"{side}_fun must be a function, not {type(function).__name__}.{advice}")
    if not (row_params is None or isinstance(row_params, Iterable)):
        raise InputTypeError(f"{side}_row_params must be a list of names, not {type(row_params).__name__}.")
    named = [row_params] if isinstance(row_params, str) else [] if row_params is None else list(row_params)
    named = [python_name(str(name)) for name in named]
    for name in named:
        if name not in params:
            raise InputError(f"{side}_row_params names {name!r}, which {side}_params lacks.{nearest(name, params)}")
    by_row = {
        k: v
        for k, v in params.items()
        if v is not None and (k in named or (k in _ALWAYS_BY_ROW[side] and not np.isscalar(v)))
    }
    for name, value in by_row.items():
        check_rows(value, name, n, "y")
    check_same_order(**by_row)
    return Call(function, {k: v for k, v in params.items() if k not in by_row}, by_row)


def user_grid(value: Any) -> Floats:
    grid = as_grid(value, "lambda_")
    if len(grid) < 2:
        raise InputError("lambda_ needs at least 2 values to choose between.")
    return grid


def check_glmnet_params(params: Mapping[str, Any], family: Any) -> None:
    if params.get("exact"):
        raise InputError("predict_params has exact=True, which would refit on held-out rows. Pass lambda_ instead.")
    kind = params.get("type", "response")
    if kind != "response" and not (kind == "link" and family in ("gaussian", "mgaussian")):
        raise InputError(f"predict_params has type={kind!r}, but predictions are scored on the 'response' scale.")


class FunctionModel(NamedTuple):
    """`offset` is the training offset of all rows, which a glmnet fit also predicts with."""

    fit: Any
    call: Call
    data: Dataset
    offset: Any = None

    def grid(self) -> Floats:
        fields = self.fit if isinstance(self.fit, Mapping) else {"lambda_": getattr(self.fit, "lambda_", None)}
        if (value := fields.get("lambda_", fields.get("lambda"))) is None:
            raise InputError("train_fun must return an object or a dict with lambda_, the values that it fitted.")
        return as_grid(value, "The lambda_ that train_fun returned")

    def predict(self, rows: Ints, grid: Floats) -> Floats:
        arguments, name = self.call.arguments(rows), "predict_fun's result"
        path = getattr(self.fit, "glmnet_fit", self.fit)
        if self.call.function is predict and isinstance(path, GlmnetFit):
            check_glmnet_params(arguments, path.family)
            if path.offset and self.offset is not None and arguments.get("newoffset") is None:
                arguments["newoffset"] = take_rows(self.offset, rows)
            eta = self.fit.predict(s=grid, **arguments | {"type": "link"})
            result, labels = to_scored_response(path.family, eta), path.labels
        elif self.call.function is predict and not hasattr(self.fit, "predict"):
            raise InputTypeError(f"predict_fun is needed, since a {type(self.fit).__name__} has no predict method.")
        else:
            result, labels = self.call.function(self.fit, s=grid.copy(), **arguments), None
            if self.call.function is predict:
                labels = getattr(self.fit, "classnames", None)
        if len(rows) == 1 and not self.data.width and np.ndim(result) == 1:
            result = np.reshape(result, (1, -1))
        try:
            values = as_predictions(result, name, self.data, len(rows), labels)
        except InputError as error:
            raise InputError(f"{error}{self._absent_classes(rows)}") from None
        # As in R, a short path repeats its last point and a long one is cut.
        values = values[..., np.minimum(np.arange(len(grid)), values.shape[-1] - 1)]
        check_predictions(values, name, self.data)
        return values

    def _absent_classes(self, test: Ints) -> str:
        data = self.data
        if data.family != "multinomial" or not data.labels:
            return ""
        counts = np.delete(data.y, test, axis=0).sum(axis=0)
        absent = [label for label, count in zip(data.labels, counts, strict=True) if not count]
        return f" The training rows lack the class {absent[0]!r}." if absent else ""


@dataclass(frozen=True, eq=False)
class FunctionLearner:
    train: Call
    predict: Call
    data: Dataset
    threads: None = None

    @property
    def planned(self) -> int:
        """The length of the grid, or 0 if only the first fit will tell."""
        return len(self.train.fixed.get("lambda_", ()))

    def bind(self, folds: Folds, threads: int) -> Callable[[Ints], FunctionModel]:
        return self._fit

    def _fit(self, rows: Ints) -> FunctionModel:
        arguments = self.train.arguments(rows)
        if "lambda_" in arguments:
            arguments["lambda_"] = arguments["lambda_"].copy()
        return FunctionModel(self.train.function(**arguments), self.predict, self.data, self.train.by_row.get("offset"))
