"""A user's `train_fun` and `predict_fun` as a learner. They get copies of the data, in the user's containers."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from cvwrapr_py.base.arguments import argument_dict, nearest, number, python_name
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.generics import predict
from cvwrapr_py.base.portable import Portable
from cvwrapr_py.data.numeric import as_grid
from cvwrapr_py.data.tables import check_rows, check_same_order, take_rows
from cvwrapr_py.engine.protocol import Learner, Model
from cvwrapr_py.engine.training import Training
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families.distributions import to_scored_response
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.tasks.dataset import Dataset
from cvwrapr_py.tasks.predictions import as_predictions, check_predictions
from cvwrapr_py.tasks.task import Task

if TYPE_CHECKING:
    from cvwrapr_py.tasks.features import Encoder, Features

_ALWAYS_BY_ROW = {"train": ("x", "y", "weights", "offset"), "predict": ("newx", "weights", "offset", "newoffset")}
_RESULT = "predict_fun's result"
_FIT_IT_FIRST = "Fit the model to the data, and pass that model. It is refitted in each split."
# Our functions that look like a train_fun, and what to pass in their place.
_NO_TRAIN_FUN = {
    **dict.fromkeys(("lm", "glm", "coxph", "step", "stepAIC"), _FIT_IT_FIRST),
    "cva_glmnet": "Pass makeTuneWrapper(cv_glmnet, 'CV', par_set={'alpha': [0, 0.5, 1]}), which tunes both.",
}


class Call(NamedTuple):
    """A function, with the arguments that it always gets and those that are split by fold."""

    function: Callable[..., Any]
    fixed: dict[str, Any]
    by_row: dict[str, Any]

    def arguments(self, rows: Ints) -> dict[str, Any]:
        return self.fixed | {name: take_rows(value, rows) for name, value in self.by_row.items()}

    def names(self, argument: str) -> bool:
        """Whether the function has a parameter of this name."""
        try:
            return argument in inspect.signature(self.function).parameters
        except ValueError:  # a compiled function need not tell
            return False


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


def own_grid(fit: Any) -> Floats | None:
    """The `lambda_` of what a `train_fun` returned."""
    value = fit.get("lambda_", fit.get("lambda")) if isinstance(fit, Mapping) else getattr(fit, "lambda_", None)
    return None if value is None else as_grid(value, "The lambda_ that train_fun returned")


def at_values(predicted: Callable[[Floats], Floats], wanted: Floats, own: Floats | None) -> Floats:
    """A column for each of `wanted`, from a `predict_fun` that may ignore `s` and give the fit's `own` path.

    Asked for that path, both kinds of function give the same. Off it, their numbers of columns tell them apart.
    """
    asked = wanted
    if own is not None and np.isin(wanted, own).all():
        asked = own
    elif own is not None and len(own) == len(wanted):
        asked = np.append(wanted, wanted[-1])
    values = predicted(asked)
    if (width := values.shape[-1]) != len(asked):
        cause = "" if asked is own else " If it ignores s, then s must be among the values in the fit's lambda_."
        raise InputError(f"{_RESULT} has {width} columns, but needs one for each of {len(asked)} values of s.{cause}")
    return values[..., (wanted[:, None] == asked).argmax(axis=1)]


def aligned(values: Floats, grid: Floats, own: Floats | None) -> Floats:
    """A fold's predictions on the `grid` of the fit to all rows, also if they are for the fold's `own` path."""
    width = values.shape[-1]
    if width == len(grid):
        return values
    if own is None or width != len(own):
        path = "" if own is None else f", or for each of the {len(own)} in that fit's lambda_"
        raise InputError(f"{_RESULT} has {width} columns, but needs one for each of the {len(grid)} values of s{path}.")
    if np.isin(grid, own).all():
        return values[..., (grid[:, None] == own).argmax(axis=1)]
    return values[..., np.minimum(np.arange(len(grid)), width - 1)]  # as in R: repeat its last point, or cut it


@dataclass(frozen=True, eq=False)
class FunctionModel(Model):
    """`truth` tells the shape and the classes of its predictions.

    `offset` is the training offset of all rows, which a glmnet fit also predicts with. On a task's features, `encoder`
    makes `newx`, and `s` is the point to predict at.
    """

    result: Any
    call: Call
    truth: Dataset
    offset: Any = None
    encoder: Encoder | None = None
    s: float | None = None

    def _stored(self) -> dict[str, Any]:
        """A file names no function, so the name stands for the default, our own `predict`."""
        call = ("predict", *self.call[1:]) if self.call.function is predict else tuple(self.call)
        return {field.name: getattr(self, field.name) for field in fields(self)} | {"call": call}

    @classmethod
    def _restored(cls, stored: dict[str, Any]) -> FunctionModel:
        stored["call"] = Call(predict, *stored["call"][1:])
        return cls(**stored)

    @property
    def fit(self) -> Any:
        return self.result

    @property
    def grid(self) -> Floats:
        if (grid := own_grid(self.result)) is None:
            raise InputError("train_fun must return an object or a dict with lambda_, the values that it fitted.")
        return grid

    def _point(self) -> float:
        if self.s is None and len(self.grid) > 1:
            raise InputError(
                f"train_fun fits {len(self.grid)} values of lambda_, so say where to predict with "
                "makeLearner(..., s=), or tune s."
            )
        return self.grid.item() if self.s is None else self.s

    def coef(self, **at: Any) -> Any:
        return super().coef(**{"s": self._point()} | at)

    def _called(self, arguments: dict[str, Any], rows: Ints, grid: Floats) -> tuple[Any, Any]:
        """The predictions, and the classes that label them if the fit tells."""
        fit, path = self.result, getattr(self.result, "glmnet_fit", self.result)
        if self.call.function is not predict:
            return self.call.function(fit, s=grid.copy(), **arguments), None
        if not hasattr(fit, "predict"):
            raise InputTypeError(f"predict_fun is needed, since a {type(fit).__name__} has no predict method.")
        if not isinstance(path, GlmnetFit):
            return fit.predict(s=grid.copy(), **arguments), getattr(fit, "classnames", None)
        check_glmnet_params(arguments, path.family)
        if path.offset and self.offset is not None and arguments.get("newoffset") is None:
            arguments["newoffset"] = take_rows(self.offset, rows)
        return to_scored_response(path.family, fit.predict(s=grid, **arguments | {"type": "link"})), path.labels

    def predict_path(self, data: Features | None, rows: Ints, grid: Floats | None, prob: bool) -> Floats:
        arguments, own = self.call.arguments(rows), own_grid(self.result)
        grid = np.array([self._point()]) if grid is None else grid
        if self.encoder is None or data is None:
            values = aligned(self._predicted(arguments, rows, grid), grid, own)
        else:  # the user chose these points, so a position on the path does not stand for them
            arguments["newx"] = _named_matrix(self.encoder, self.encoder.matrix(data, rows))
            values = at_values(lambda s: self._predicted(arguments, rows, s), grid, own)
        check_predictions(values, _RESULT, self.truth)
        return values

    def _predicted(self, arguments: dict[str, Any], rows: Ints, grid: Floats) -> Floats:
        result, labels = self._called(arguments, rows, grid)
        if len(rows) == 1 and not self.truth.width and np.ndim(result) == 1:
            result = np.reshape(result, (1, -1))
        try:
            return as_predictions(result, _RESULT, self.truth, len(rows), labels)
        except InputError as error:
            raise InputError(f"{error}{self._absent_classes(rows)}") from None

    def _absent_classes(self, test: Ints) -> str:
        truth = self.truth
        if truth.family != "multinomial" or not truth.labels or self.encoder is not None:
            return ""
        counts = np.delete(truth.y, test, axis=0).sum(axis=0)
        absent = [label for label, count in zip(truth.labels, counts, strict=True) if not count]
        return f" The training rows lack the class {absent[0]!r}." if absent else ""


def _named_matrix(encoder: Encoder, x: Floats) -> Any:
    import pandas as pd

    return pd.DataFrame(x, columns=encoder.names, copy=False)


@dataclass(frozen=True, eq=False)
class Functions(Portable):
    train: Call
    predict: Call

    _dispensable = ("train", "predict")  # a trained model has its own way to predict


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FunctionLearner(Learner):
    """On a task, x is a frame of the features as `model_matrix` codes them, and its parameters go to `train_fun`.

    Two are its own: `predict_fun`, and `s`, the point to predict at.
    """

    functions: Functions

    @classmethod
    def of(cls, train: Call, predicting: Call) -> FunctionLearner:
        name = getattr(getattr(train.function, "func", train.function), "__name__", type(train.function).__name__)
        if name in _NO_TRAIN_FUN and getattr(train.function, "__module__", "").startswith("cvwrapr_py."):
            raise InputTypeError(f"The function {name} is no learner. {_NO_TRAIN_FUN[name]}")
        return cls(id=name.strip("<>"), functions=Functions(train, predicting))

    @property
    def properties(self) -> frozenset[str]:
        weights = {"weights"} if self.functions.train.names("weights") else set()
        return frozenset({"multiclass", "prob", *weights})

    def with_parameters(self, values: Mapping[str, Any]) -> Self:
        values, functions = dict(values), self.functions
        if (function := values.pop("predict_fun", None)) is not None:
            functions = Functions(functions.train, make_call("predict", function, {}, None, 0))
        return replace(super().with_parameters(values), functions=functions)

    def _checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        checked = argument_dict(values, "par_vals", reserved=["x", "y"])
        if "s" in checked:
            number(checked["s"], "s")
        return checked

    @property
    def path_parameters(self) -> tuple[str, ...]:
        return ("s", "lambda_", "lambda")

    def along(self, name: str, values: Floats) -> Self:
        if name == "s" and ("lambda_" in self.par_vals or not self.functions.train.names("lambda_")):
            return self
        return self.with_parameters({"lambda_": values})

    def check(self, task: Task, measures: Sequence[Measure] = (), rows: Ints | slice = slice(None)) -> None:
        super().check(task, measures, rows)
        task.features.check_text()

    def fit(self, training: Training) -> Model:
        train, predicting = self.functions.train, self.functions.predict
        arguments, s = train.arguments(training.rows) | self.par_vals, self.par_vals.get("s")
        if "s" in self.par_vals:
            del arguments["s"]
            if "lambda_" not in arguments and train.names("lambda_"):
                arguments["lambda_"] = s
        if arguments.get("lambda_") is not None:
            arguments["lambda_"] = as_grid(arguments["lambda_"], "lambda_").copy()
        if "groups" not in arguments and train.names("groups") and training.groups is not None:
            arguments["groups"] = training.groups  # so that its own folds keep them whole
        if training.task.predictors is None:
            return FunctionModel(
                train.function(**arguments), predicting, training.task.truth, train.by_row.get("offset")
            )
        return self._on_features(training, arguments, s)

    def _on_features(self, training: Training, arguments: dict[str, Any], s: float | None) -> Model:
        import pandas as pd

        encoder, x = training.design("contrasts")
        target, y = training.task.target._replace(levels=tuple(training.labels)), training.y
        own = pd.Categorical.from_codes(y, training.labels) if target.levels else y[np.arange(len(y))]
        arguments |= {"x": _named_matrix(encoder, x.copy()), "y": own}
        if training.weights is not None and "weights" in self.properties:
            arguments["weights"] = training.weights
        truth = target.truth(y).take(slice(0))
        return FunctionModel(
            self.functions.train.function(**arguments), self.functions.predict, truth, None, encoder, s
        )
