"""R's generic functions, which call the method of the same name."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, ParamSpec, Protocol, TypeVar, overload

from cvwrapr_py.base.arguments import takes_object
from cvwrapr_py.errors import InputTypeError

P = ParamSpec("P")
T_co = TypeVar("T_co", covariant=True)
T = TypeVar("T")

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

    from cvwrapr_py.base.arrays import Floats
    from cvwrapr_py.base.inputs import TableLike
    from cvwrapr_py.cv.cva_glmnet import CVAGlmnet
    from cvwrapr_py.cv.result import CVResult, Lambda
    from cvwrapr_py.penalised.fit import GlmnetFit
    from cvwrapr_py.regression.model import FormulaModel
    from cvwrapr_py.regression.prediction import Prediction
    from cvwrapr_py.regression.summaries import GlmSummary, LmSummary

    Path = GlmnetFit | CVResult | CVAGlmnet

    class ModelSummary(LmSummary, GlmSummary):
        """`lm` and `glm` return one class, so a type checker is offered the fields of both summaries."""


class _Predicts(Protocol[P, T_co]):
    def predict(self, *args: P.args, **kwargs: P.kwargs) -> T_co: ...


class _HasCoefficients(Protocol[P, T_co]):
    def coef(self, *args: P.args, **kwargs: P.kwargs) -> T_co: ...


class _Summarises(Protocol[P, T_co]):
    def summary(self, *args: P.args, **kwargs: P.kwargs) -> T_co: ...


def _method(obj: Any, name: str) -> Any:
    if not callable(method := getattr(obj, name, None)):
        advice = " Print it, or call its to_frame()." if name == "summary" and hasattr(obj, "to_frame") else ""
        raise InputTypeError(f"A {type(obj).__name__} has no {name} method.{advice}")
    return method


@overload
def predict(
    obj: Path,
    newx: TableLike,
    s: Lambda | None = ...,
    type: Literal["link", "response", "class"] = ...,
    **kwargs: Any,
) -> NDArray[Any]: ...
@overload
def predict(
    obj: Path,
    newx: TableLike | None = ...,
    s: Lambda | None = ...,
    *,
    type: Literal["coefficients", "coef", "nonzero"],
    **kwargs: Any,
) -> Any: ...
@overload
def predict(
    obj: FormulaModel,
    newdata: TableLike | None = ...,
    type: Literal["link", "response"] = ...,
    *,
    se_fit: Literal[True],
    **kwargs: Any,
) -> Prediction: ...
@overload
def predict(
    obj: FormulaModel,
    newdata: TableLike | None = ...,
    type: Literal["link", "response"] = ...,
    *,
    interval: Literal["confidence", "prediction"],
    **kwargs: Any,
) -> pd.DataFrame: ...
@overload
def predict(
    obj: FormulaModel, newdata: TableLike | None = ..., type: Literal["link", "response"] = ..., *, offset: Any = ...
) -> Floats: ...
@overload
def predict(obj: _Predicts[P, T], *args: P.args, **kwargs: P.kwargs) -> T: ...
@takes_object
def predict(obj: Any, *args: Any, **kwargs: Any) -> Any:
    """Predict new rows from any fit, as R's `predict` does.

    Parameters
    ----------
    obj : result
        The fit.
    *args, **kwargs
        Those of its own `predict` method, whose help has them all. The usual ones are:

        - `glmnet`: `newx`, the lambdas `s`, and `type` ("link", "response", "class", "coefficients" or "nonzero").
        - `cv_glmnet`, `cva_glmnet` and `kfoldcv`: the same, where `s` is by default "lambda.1se", or "lambda.min".
        - `lm` and `glm`: `newdata`, `type` ("link" or "response"), `se_fit`, `interval` and `level`.
        - `coxph`: `newdata` and `type` ("lp", "risk", "expected", "survival" or "terms").
        - `regsubsets`: `newdata` and the model's size `id`.
        - `train`: a task, or `newdata`.
        - `caret.train`: `newdata` and `type` ("raw" or "prob").

    Returns
    -------
    array
        It has a row for each new row. A path adds a last axis for `s`, unless that is a scalar. A trained learner
        gives a `Prediction`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> fit = cw.glmnet([[1], [2], [3], [4]], [2, 4, 6, 8], lambda_=0)
    >>> cw.predict(fit, [[5]], s=0)
    array([10.])
    """
    return _method(obj, "predict")(*args, **kwargs)


@overload
def coef(obj: Path, s: Lambda | None = ..., *args: Any, **kwargs: Any) -> pd.Series | pd.DataFrame: ...
@overload
def coef(obj: _HasCoefficients[P, T], *args: P.args, **kwargs: P.kwargs) -> T: ...
@takes_object
def coef(obj: Any, *args: Any, **kwargs: Any) -> Any:
    """A fit's coefficients by name, as R's `coef` gives them.

    Parameters
    ----------
    obj : result
        The fit, or a formula model's summary.
    *args, **kwargs
        Those of its own `coef` method. A path takes `s`, which after cross-validation may be "lambda.1se" (the
        default) or "lambda.min". `regsubsets` takes the model's size `id`.

    Returns
    -------
    Series or DataFrame
        Several lambdas, classes or responses give a column each.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> fit = cw.glmnet([[1], [2], [3], [4]], [3, 5, 7, 9], lambda_=0)
    >>> cw.coef(fit, s=0).round(6).to_dict()
    {'(Intercept)': 1.0, 'V1': 2.0}
    """
    return _method(obj, "coef")(*args, **kwargs)


@overload
def summary(obj: FormulaModel) -> ModelSummary: ...
@overload
def summary(obj: _Summarises[P, T], *args: P.args, **kwargs: P.kwargs) -> T: ...
@takes_object
def summary(obj: Any, *args: Any, **kwargs: Any) -> Any:
    """R's `summary`: a model's standard errors and tests, or what else the result's `summary` method gives.

    Parameters
    ----------
    obj : result
        A model from `lm`, `glm` or `coxph`, survival curves, or any other result that has the method.
    *args, **kwargs
        The method's own arguments, such as `times` for survival curves.

    Returns
    -------
    result
        It prints as in R, and has R's fields, such as `coefficients`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> result = cw.summary(cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]}))
    >>> result.coefficients.loc["x"].round(4).tolist(), round(result.r_squared, 4)
    ([1.9, 0.2646, 7.1813, 0.0188], 0.9627)
    """
    return _method(obj, "summary")(*args, **kwargs)


def deviance(model: Any) -> Any:
    """A fit's residual deviance.

    Parameters
    ----------
    model : FormulaModel or GlmnetFit
        The fit.

    Returns
    -------
    float or array
        A glmnet fit has one for each lambda.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> round(cw.deviance(cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]})), 6)
    0.7
    """
    if not hasattr(model, "deviance"):
        raise InputTypeError(f"model must be a fit of lm, glm or glmnet, not a {type(model).__name__}.")
    return model.deviance


def plot(obj: Any, *args: Any, **kwargs: Any) -> Any:
    """Draw R's plot of a result. Nothing is shown: save the figure, or call Matplotlib's `show`.

    Parameters
    ----------
    obj : result
        A fit, a cross-validation, a search, a curve or any other result that has a plot.
    *args, **kwargs
        Those of its own `plot` method. All take `ax`, the Axes to draw on, and most take `xlab`, `ylab` and `main`.

    Returns
    -------
    Axes
        A plot of several panels gives an array of them.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.plot(cw.glmnet([[1], [2], [3], [4]], [3, 5, 6, 9])).get_ylabel()
    'Coefficients'
    """
    return _method(obj, "plot")(*args, **kwargs)
