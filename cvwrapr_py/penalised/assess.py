"""A fit's performance on new data: every measure, the confusion table and the ROC curve."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import check_names
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.inputs import ResponseLike, TableLike
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.base.printing import Printout, figure, format_numbers
from cvwrapr_py.data.numeric import refuse
from cvwrapr_py.data.tables import as_table, check_rows, check_same_order
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families.distributions import Family, FamilyLike, as_family, family_kind, to_scored_response
from cvwrapr_py.measures.cvwrapr import MEASURES, predicted_class
from cvwrapr_py.measures.scores import row_score
from cvwrapr_py.penalised.fit import REFIT_ARGUMENTS, GlmnetFit
from cvwrapr_py.penalised.formulas import FormulaDesign
from cvwrapr_py.survival.deviance import mean_one_factor
from cvwrapr_py.tasks.dataset import Dataset, as_response
from cvwrapr_py.tasks.predictions import as_predictions

_FOR_PREDICT = ("s", "gamma", "newoffset", "exact", *REFIT_ARGUMENTS)


class _Predicting(Protocol):
    def predict(self, *args: Any, **kwargs: Any) -> Any: ...


Assessed: TypeAlias = _Predicting | ArrayLike


class _Test(NamedTuple):
    """`ranked` orders the rows as `response` does, without the ties that rounding gives that."""

    data: Dataset
    ranked: Floats
    response: Floats
    single: bool

    def unwrap(self, values: Any) -> Any:
        return values[0] if self.single else values


def _truth(family: str | Family, newy: Any, weights: Any, classes: Any) -> Dataset:
    try:
        return Dataset.of(family, newy, weights, classes=classes)
    except (InputError, InputTypeError) as error:
        raise type(error)(re.sub(r"^y |(?<=but )y ", "newy ", str(error))) from None


def _of_formula_model(model: Any, newx: Any, newy: Any, weights: Any, more: dict[str, Any]) -> _Test:
    """An `lm` or a `glm`, scored by the measures of the glmnet family that has its distribution."""
    if unused := sorted(set(more) - {"newoffset"}):
        raise InputError(f"{unused[0]} is used only with a glmnet fit, and the first argument is a formula model.")
    if newx is None:
        raise InputError("newx is needed for predictions.")
    eta = np.asarray(model.predict(newx, type="link", offset=more.get("newoffset")))[:, None]
    refuse(np.isnan(eta[:, 0]), "newx", "rows with missing values")
    check_rows(newy, "newy", len(eta), "newx")
    family, data = model.family, _truth(model.family, newy, weights, model.classes)
    if family.is_binomial:
        data = replace(data, family="binomial", y=np.column_stack([1 - data.y, data.y]))
    elif family.family in ("gaussian", "poisson"):
        data = replace(data, family=family.family)
    return _Test(data, eta, to_scored_response(family, eta), True)


def _check_not_probabilities(family: str | Family, values: Floats) -> None:
    """Log odds seldom all lie between 0 and 1, and probabilities always do."""
    of_classes = family in ("binomial", "multinomial") or getattr(family, "is_binomial", False)
    if of_classes and 0 <= values.min() < values.max() <= 1:
        raise InputError(
            "object must be on the link scale, but all its values lie between 0 and 1, as probabilities do. "
            "Pass the fitted model itself, with newx."
        )


def _test_set(
    obj: Any, newx: Any, newy: Any, weights: Any, family: Any, default: str, more: dict[str, Any], ranks: bool = False
) -> _Test:
    """`ranks` says that only the order of the predictions will be used, so that any scale will do."""
    design = getattr(getattr(obj, "glmnet_fit", obj), "design", None)
    if newy is None and newx is not None and isinstance(design, FormulaDesign):
        newy = design.response(newx)
    if newy is None:
        raise InputError("newy is needed: the true responses, as newy=. The second argument is newx.")
    newx, newy = as_table(newx, "newx"), as_response(newy)
    check_same_order(newy=newy, newx=newx, object=obj, weights=weights, newoffset=more.get("newoffset"))
    fit, classes = getattr(obj, "glmnet_fit", obj), None
    is_formula_model = hasattr(type(fit), "prior_weights")
    if isinstance(fit, GlmnetFit) or is_formula_model:
        own = (fit.family, fit.family.family) if is_formula_model else (fit.family,)
        if family is not None and as_family(family) not in own:
            raise InputError(f"family is {family!r}, but the fit's is {fit.family!r}.")
        if is_formula_model:
            return _of_formula_model(fit, newx, newy, weights, more)
        family, classes = fit.family, fit.labels
        obj, name = obj.predict(newx, type="link", **more), "newx"
        check_rows(newy, "newy", len(obj), "newx")
        refuse(np.isnan(obj).reshape(len(obj), -1).any(axis=1), "newx", "rows with missing values")
    elif newx is not None or more:
        unused = next(iter(more), "newx")
        raise InputError(f"{unused} is used only with a fit of glmnet, lm or glm, and the first argument is not one.")
    else:
        family, name = as_family(family or default), "object"
    data = _truth(family, newy, weights, classes)
    single, on_link_scale = np.ndim(obj) == (2 if data.width else 1), getattr(obj, "scale", "link") == "link"
    values = as_predictions(obj, name, data, len(data), classes, on_link_scale)
    refuse(np.isnan(values), name, "missing values (NaN)")
    if name == "object" and not ranks and not hasattr(obj, "scale"):
        _check_not_probabilities(family, values)
    return _Test(data, values, to_scored_response(family, values) if on_link_scale else values, single)


class Assessment(dict[str, Any]):
    """Each measure's value at each lambda, or a number for a single one."""

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({name: np.atleast_1d(values) for name, values in self.items()})


def assess_glmnet(
    object: Assessed,
    newx: TableLike | None = None,
    newy: ResponseLike | None = None,
    weights: ArrayLike | None = None,
    family: FamilyLike | None = None,
    **predict_arguments: Any,
) -> Assessment:
    """Every measure of the family, on new data.

    Parameters
    ----------
    object : fit or array-like
        A result of `glmnet`, `cv_glmnet`, `lm` or `glm`, or predictions on the link scale.
    newx : array, frame or sparse matrix, optional
        The new rows, if `object` is a fit.
    newy : array-like
        Their true responses. A fit to a formula finds them in `newx`.
    weights : array-like, optional
        A weight for each new row.
    family : str or Family, optional
        The family of predictions, by default "gaussian". A fit has its own.
    **predict_arguments
        `s`, `gamma`, `newoffset` and `exact`, for the fit's `predict`.

    Returns
    -------
    Assessment
        A dict by measure, with a value for each lambda, or a number if there is only one.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.assess_glmnet([1, 2, 5], newy=[1, 2, 2])
    {'mse': 3.0, 'mae': 1.0}
    """
    check_names(predict_arguments, (*_FOR_PREDICT, "newx", "newy", "weights", "family"), "assess_glmnet")
    test = _test_set(object, newx, newy, weights, family, "gaussian", predict_arguments)
    data, out = test.data, Assessment()
    for key, measure in MEASURES[family_kind(data.family)].items():
        if measure.kind == "row":
            score = row_score(measure, data, test.response)
            values = score.total / score.weight
        elif measure.kind == "training":
            values = measure.function(data, test.response) * mean_one_factor(data.weights)
        else:
            values = measure.function(data, test.ranked if key == "C" else test.response)
        if key != "deviance" or data.family not in ("gaussian", "mgaussian"):
            out[key] = float(values[0]) if test.single else values
    return out


def _class_counts(test: _Test, function: str) -> tuple[Floats, Any]:
    """Each row's count of each class, and the classes' labels."""
    data = test.data
    if isinstance(data.family, Family) and data.family.is_binomial:
        return np.column_stack([1 - data.y, data.y]) * data.weights[:, None], data.labels or (0, 1)
    if data.family not in ("binomial", "multinomial") or (data.width and function == "roc_glmnet"):
        raise InputError(f"{function} does not apply to family {data.family!r}.")
    return data.y * data.weights[:, None], data.labels or tuple(range(data.y.shape[1]))


class Confusion(pd.DataFrame):
    """Counts with the predicted class in rows and the true class in columns. It prints as in R."""

    @property
    def percent_correct(self) -> float:
        return float(np.trace(self.to_numpy()) / self.to_numpy().sum())

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self, copy=True)

    def __repr__(self) -> str:
        table = np.column_stack([self.to_numpy(), self.sum(axis=1)])
        table = np.vstack([table, table.sum(axis=0)])
        columns = [
            (str(name), format_numbers(cells)) for name, cells in zip([*self.columns, "Total"], table.T, strict=True)
        ]
        indent = "    " if max(len(str(name)) for name in self.index) <= 5 else ""
        rows = [f"{indent}{name}" for name in [*self.index, "Total"]]
        body = Printout([], rows, columns, corner="Predicted").text()
        share = figure(self.percent_correct, 4)
        return f"{' ' * max(9, *map(len, rows))}True\n{body}\n\n Percent Correct:  {share} "


def confusion_glmnet(
    object: Assessed,
    newx: TableLike | None = None,
    newy: ResponseLike | None = None,
    family: FamilyLike | None = None,
    **predict_arguments: Any,
) -> Any:
    """The table of predicted against true classes, on new data.

    Parameters
    ----------
    object : fit or array-like
        A result of `glmnet`, `cv_glmnet`, `lm` or `glm`, or predictions on the link scale.
    newx : array, frame or sparse matrix, optional
        The new rows, if `object` is a fit.
    newy : array-like
        Their true responses. A fit to a formula finds them in `newx`.
    family : str or Family, optional
        The family of predictions, by default "binomial". A fit has its own.
    **predict_arguments
        `s`, `gamma`, `newoffset` and `exact`, for the fit's `predict`.

    Returns
    -------
    Confusion or list of Confusion
        A frame of counts with `percent_correct`. Several lambdas give a list.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.confusion_glmnet([-1, 2, 1, -3], newy=["no", "yes", "no", "no"]).percent_correct
    0.75
    """
    check_names(predict_arguments, (*_FOR_PREDICT, "newx", "newy", "weights", "family"), "confusion_glmnet")
    test = _test_set(object, newx, newy, None, family, "binomial", predict_arguments)
    counts, labels = _class_counts(test, "confusion_glmnet")
    check_fits(len(labels) ** 2 * test.response.shape[-1], f"A table of {len(labels):,} classes at each lambda")
    counts = counts.round().astype(np.int64) if np.allclose(counts, counts.round()) else counts
    axes = {"index": pd.Index(labels, name="Predicted"), "columns": pd.Index(labels, name="True")}
    classes = np.arange(len(labels))[:, None]
    return test.unwrap([Confusion((chosen == classes) @ counts, **axes) for chosen in predicted_class(test.response).T])


def roc_glmnet(
    object: Assessed,
    newx: TableLike | None = None,
    newy: ResponseLike | None = None,
    **predict_arguments: Any,
) -> Any:
    """The ROC curve of a binomial fit, on new data.

    Parameters
    ----------
    object : fit or array-like
        A result of `glmnet`, `cv_glmnet`, `lm` or `glm`, or predictions on the link scale.
    newx : array, frame or sparse matrix, optional
        The new rows, if `object` is a fit.
    newy : array-like
        Their true responses. A fit to a formula finds them in `newx`.
    **predict_arguments
        `s`, `gamma`, `newoffset` and `exact`, for the fit's `predict`.

    Returns
    -------
    DataFrame or list of DataFrame
        The columns FPR and TPR, from the highest score down. Several lambdas give a list.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.roc_glmnet([3, 2, 1], newy=[1, 0, 1]).to_dict("list")
    {'FPR': [0.0, 1.0, 1.0], 'TPR': [0.5, 0.5, 1.0]}
    """
    check_names(predict_arguments, (*_FOR_PREDICT, "newx", "newy", "weights"), "roc_glmnet")
    test = _test_set(object, newx, newy, None, None, "binomial", predict_arguments, ranks=True)
    counts, _ = _class_counts(test, "roc_glmnet")
    if not counts.any(axis=0).all():
        raise InputError("newy has only one class, and a ROC curve needs both.")

    def curve(scores: Floats) -> pd.DataFrame:
        rank = np.unique(-scores, return_inverse=True)[1]
        above = np.column_stack([np.bincount(rank, column) for column in counts.T]).cumsum(axis=0)
        return pd.DataFrame(above / above[-1], columns=["FPR", "TPR"])

    return test.unwrap([curve(scores) for scores in test.ranked.T])
