"""A fit's performance on new data: every measure, the confusion table and the ROC curve."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import check_names
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.base.printing import Printout, format_numbers
from cvwrapr_py.data.numeric import refuse
from cvwrapr_py.data.tables import as_table, check_rows, check_same_order
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families.distributions import Family, as_family, family_kind, to_scored_response
from cvwrapr_py.measures.cvwrapr import MEASURES, predicted_class
from cvwrapr_py.measures.scores import row_score
from cvwrapr_py.penalised.fit import REFIT_ARGUMENTS, GlmnetFit
from cvwrapr_py.survival.deviance import mean_one_factor
from cvwrapr_py.tasks.dataset import Dataset, as_response
from cvwrapr_py.tasks.predictions import as_predictions

_FOR_PREDICT = ("s", "gamma", "newoffset", "exact", *REFIT_ARGUMENTS)


class _Test(NamedTuple):
    """`ranked` orders the rows as `response` does, without the ties that rounding gives that."""

    data: Dataset
    ranked: Floats
    response: Floats
    single: bool

    def unwrap(self, values: Any) -> Any:
        return values[0] if self.single else values


def _test_set(obj: Any, newx: Any, newy: Any, weights: Any, family: Any, default: str, more: dict[str, Any]) -> _Test:
    if newy is None:
        raise InputError("newy is needed: the true responses, as newy=. The second argument is newx.")
    newx, newy = as_table(newx, "newx"), as_response(newy)
    check_same_order(newy=newy, newx=newx, object=obj, weights=weights, newoffset=more.get("newoffset"))
    fit, classes = getattr(obj, "glmnet_fit", obj), None
    if isinstance(fit, GlmnetFit):
        if family is not None and as_family(family) != fit.family:
            raise InputError(f"family is {family!r}, but the fit's is {fit.family!r}.")
        family, classes = fit.family, fit.labels
        obj, name = obj.predict(newx, type="link", **more), "newx"
        check_rows(newy, "newy", len(obj), "newx")
    elif newx is not None or more:
        raise InputError(f"{next(iter(more), 'newx')} is used only with a fit, and the first argument is not one.")
    else:
        family, name = as_family(family or default), "object"
    try:
        data = Dataset.of(family, newy, weights, classes=classes)
    except (InputError, InputTypeError) as error:
        raise type(error)(re.sub(r"^y |(?<=but )y ", "newy ", str(error))) from None
    single, on_link_scale = np.ndim(obj) == (2 if data.width else 1), getattr(obj, "scale", "link") == "link"
    values = as_predictions(obj, name, data, len(data), classes, on_link_scale)
    refuse(np.isnan(values), name, "missing values (NaN)")
    return _Test(data, values, to_scored_response(family, values) if on_link_scale else values, single)


class Assessment(dict[str, Any]):
    """Each measure's value at each lambda, or a number for a single one."""

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({name: np.atleast_1d(values) for name, values in self.items()})


def assess_glmnet(
    object: Any,
    newx: Any = None,
    newy: Any = None,
    weights: Any = None,
    family: str | Family | None = None,
    **predict_arguments: Any,
) -> Assessment:
    """Every measure of the family, for a fit on `newx` or for predictions on the link scale.

    `family` is for predictions, and defaults to "gaussian". `s`, `newoffset` and `gamma` go to `predict`.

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
        rows = [
            f"{'    ' if max(len(str(name)) for name in self.index) <= 5 else ''}{name}"
            for name in [*self.index, "Total"]
        ]
        body = Printout([], rows, columns, corner="Predicted").text()
        share = format_numbers([self.percent_correct], 4)[0]
        return f"{' ' * max(9, *map(len, rows))}True\n{body}\n\n Percent Correct:  {share} "


def confusion_glmnet(
    object: Any, newx: Any = None, newy: Any = None, family: str | Family | None = None, **predict_arguments: Any
) -> Any:
    """The confusion table of a fit, or of link-scale predictions. Several lambdas give a list.

    `family` is for predictions, and defaults to "binomial".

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


def roc_glmnet(object: Any, newx: Any = None, newy: Any = None, **predict_arguments: Any) -> Any:
    """The ROC curve of a binomial fit, or of predictions: a frame of FPR and TPR. Several lambdas give a list.

    >>> import cvwrapr_py as cw
    >>> cw.roc_glmnet([3, 2, 1], newy=[1, 0, 1]).to_dict("list")
    {'FPR': [0.0, 1.0, 1.0], 'TPR': [0.5, 0.5, 1.0]}
    """
    check_names(predict_arguments, (*_FOR_PREDICT, "newx", "newy", "weights"), "roc_glmnet")
    test = _test_set(object, newx, newy, None, None, "binomial", predict_arguments)
    counts, _ = _class_counts(test, "roc_glmnet")
    if not counts.any(axis=0).all():
        raise InputError("newy has only one class, and a ROC curve needs both.")

    def curve(scores: Floats) -> pd.DataFrame:
        rank = np.unique(-scores, return_inverse=True)[1]
        above = np.column_stack([np.bincount(rank, column) for column in counts.T]).cumsum(axis=0)
        return pd.DataFrame(above / above[-1], columns=["FPR", "TPR"])

    return test.unwrap([curve(scores) for scores in test.ranked.T])
