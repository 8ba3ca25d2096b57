"""The functions that score one set of predictions, for `summaryFunction` and for use by hand."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import checks_names, choice
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.caret.pairs import class_pairs, number_pairs
from cvwrapr_py.data.labels import Factor, match_labels
from cvwrapr_py.data.numeric import as_matrix, refuse
from cvwrapr_py.data.tables import as_table
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.measures import caret as statistics
from cvwrapr_py.measures.caret import Scores
from cvwrapr_py.splits.caret import read_outcome

Levels = Sequence[Hashable] | None


class Summary(NamedTuple):
    """A built-in summary function in the form that scores all points of a grid at once."""

    name: str
    score: Callable[..., Scores]
    needs_prob: bool = False
    classes: tuple[float, float] = (2, np.inf)

    def check(self, classes: int, has_prob: bool) -> None:
        if not self.classes[0] <= classes <= self.classes[1]:
            found = f"has {classes}" if classes else "holds numbers"
            wanted = "two classes" if self.classes[1] == 2 else "classes"
            raise InputError(f"{self.name} is for {wanted}, but the outcome {found}.")
        if self.needs_prob and not has_prob:
            raise InputError(f"{self.name} needs each class's probabilities: set classProbs=True in trainControl.")


def _default(obs: Floats, pred: Floats, prob: None, classes: int) -> Scores:
    if not classes:
        return statistics.regression_scores(obs, pred)
    return statistics.agreement(statistics.cross_counts(obs, pred, classes))  # type: ignore[arg-type]


SUMMARIES = {
    summary.name: summary
    for summary in (
        Summary("defaultSummary", _default, classes=(0, np.inf)),
        Summary(
            "twoClassSummary", lambda obs, pred, prob, _: statistics.two_class_scores(obs, pred, prob), True, (2, 2)
        ),
        Summary(
            "prSummary", lambda obs, pred, prob, _: statistics.precision_recall_scores(obs, pred, prob), True, (2, 2)
        ),
        Summary("mnLogLoss", lambda obs, pred, prob, _: statistics.log_loss(obs, prob), True),
        Summary("multiClassSummary", statistics.multi_class_scores),
    )
}


def _series(scores: Scores) -> pd.Series:
    return pd.Series({name: values[0] for name, values in scores.items()})


def _frame(data: pd.DataFrame, needed: Sequence[str]) -> pd.DataFrame:
    frame = as_table(data, "data")
    if not isinstance(frame, pd.DataFrame) or not set(needed) <= set(frame):
        raise InputTypeError(f"data must be a pandas frame, or a dict, with the columns {list(needed)}.")
    return frame


def _by_class(name: str, data: pd.DataFrame, lev: Levels) -> pd.Series:
    frame = _frame(data, ["obs"] if name == "mnLogLoss" else ["obs", "pred"])
    predicted = frame.get("pred", frame["obs"])
    pred, obs, levels = class_pairs(predicted, frame["obs"])
    if lev is not None:
        pred, obs = (Factor(codes, levels).recode(tuple(lev), "data").codes for codes in (pred, obs))
        levels = tuple(lev)
    columns, prob = match_labels(levels, list(frame.columns)), None
    if None not in columns:
        prob = as_matrix(frame.iloc[np.flatnonzero(predicted.notna()), columns], "data")[0][:, :, None]
        refuse((prob < 0) | (prob > 1), "data", "probabilities outside [0, 1]")
    SUMMARIES[name].check(len(levels), prob is not None)
    return _series(SUMMARIES[name].score(obs, pred[:, None], prob, len(levels)))


@checks_names
def postResample(pred: ArrayLike, obs: ArrayLike) -> pd.Series:
    """caret's default scores for some predictions.

    Parameters
    ----------
    pred : vector
        The predictions. Rows in which they are missing are left out, with a warning.
    obs : vector
        The truth. Text, booleans and categories are classes.

    Returns
    -------
    pandas.Series
        RMSE, Rsquared and MAE for numbers, or Accuracy and Kappa for classes. Rsquared is a squared correlation.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.caret.postResample([2, 3, 4], [1, 2, 3]).to_dict()
    {'RMSE': 1.0, 'Rsquared': 1.0, 'MAE': 1.0}
    """
    if isinstance(getattr(pred, "dtype", None), pd.CategoricalDtype) or isinstance(read_outcome(obs, "obs"), Factor):
        codes, truth, levels = class_pairs(pred, obs)
        return _series(statistics.agreement(statistics.cross_counts(truth, codes[:, None], len(levels))))
    return _by_number(pred, obs)


def _by_number(pred: ArrayLike, obs: ArrayLike) -> pd.Series:
    predicted, truth = number_pairs(pred, obs)
    return _series(statistics.regression_scores(truth, predicted[:, None]))


@checks_names
def RMSE(pred: ArrayLike, obs: ArrayLike) -> float:
    """The root mean squared error.

    Parameters
    ----------
    pred, obs : vector
        The predictions and the truth.

    Returns
    -------
    float

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.caret.RMSE([1, 9], [0, 2])
    5.0
    """
    return float(_by_number(pred, obs)["RMSE"])


@checks_names
def MAE(pred: ArrayLike, obs: ArrayLike) -> float:
    """The mean absolute error.

    Parameters
    ----------
    pred, obs : vector
        The predictions and the truth.

    Returns
    -------
    float

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.caret.MAE([1, 9], [0, 2])
    4.0
    """
    return float(_by_number(pred, obs)["MAE"])


@checks_names
def R2(pred: ArrayLike, obs: ArrayLike, formula: Literal["corr", "traditional"] = "corr") -> float:
    """R squared.

    Parameters
    ----------
    pred, obs : vector
        The predictions and the truth.
    formula : {"corr", "traditional"}
        The squared correlation, or one less the squared errors' share of the truth's variance.

    Returns
    -------
    float

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.caret.R2([2, 3, 4], [1, 2, 3]), cw.caret.R2([2, 3, 4], [1, 2, 3], "traditional")
    (1.0, -0.5)
    """
    if choice(formula, "formula", ("corr", "traditional")) == "corr":
        return float(_by_number(pred, obs)["Rsquared"])
    predicted, truth = number_pairs(pred, obs)
    return float(1 - np.mean((predicted - truth) ** 2) / truth.var()) if np.ptp(truth) else np.nan


@checks_names
def defaultSummary(data: pd.DataFrame, lev: Levels = None, model: str | None = None) -> pd.Series:
    """`postResample` as a `summaryFunction`.

    Parameters
    ----------
    data : pandas.DataFrame
        The columns `obs` and `pred`.
    lev, model : optional
        The classes and the method's name, which `train` passes to every summary function. They are not used.

    Returns
    -------
    pandas.Series
        RMSE, Rsquared and MAE for numbers, or Accuracy and Kappa for classes.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.caret.defaultSummary({"obs": list("aabb"), "pred": list("aaab")}).to_dict()
    {'Accuracy': 0.75, 'Kappa': 0.5}
    """
    frame = _frame(data, ["obs", "pred"])
    return postResample(frame["pred"], frame["obs"])


@checks_names
def twoClassSummary(data: pd.DataFrame, lev: Levels = None, model: str | None = None) -> pd.Series:
    """The area under the ROC curve, sensitivity and specificity. The first class is the event.

    Parameters
    ----------
    data : pandas.DataFrame
        The columns `obs` and `pred`, and a column of probabilities named after each class.
    lev : sequence, optional
        The two classes. The default is those of `obs`.
    model : str, optional
        The method's name, which is not used.

    Returns
    -------
    pandas.Series
        ROC, Sens and Spec.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> held_out = {"obs": list("aab"), "pred": list("abb"), "a": [0.9, 0.4, 0.2], "b": [0.1, 0.6, 0.8]}
    >>> cw.caret.twoClassSummary(held_out).to_dict()
    {'ROC': 1.0, 'Sens': 0.5, 'Spec': 1.0}
    """
    return _by_class("twoClassSummary", data, lev)


@checks_names
def prSummary(data: pd.DataFrame, lev: Levels = None, model: str | None = None) -> pd.Series:
    """The area under the precision-recall curve, precision, recall and F1. The first class is the event.

    Parameters
    ----------
    data : pandas.DataFrame
        The columns `obs` and `pred`, and a column of probabilities named after each class.
    lev : sequence, optional
        The two classes. The default is those of `obs`.
    model : str, optional
        The method's name, which is not used.

    Returns
    -------
    pandas.Series
        AUC, Precision, Recall and F.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> held_out = {"obs": list("aab"), "pred": list("abb"), "a": [0.9, 0.4, 0.2], "b": [0.1, 0.6, 0.8]}
    >>> cw.caret.prSummary(held_out)[["Precision", "Recall"]].to_dict()
    {'Precision': 1.0, 'Recall': 0.5}
    """
    return _by_class("prSummary", data, lev)


@checks_names
def mnLogLoss(data: pd.DataFrame, lev: Levels = None, model: str | None = None) -> pd.Series:
    """The mean of minus the log probability that each row's true class was given.

    Parameters
    ----------
    data : pandas.DataFrame
        The column `obs`, and a column of probabilities named after each class.
    lev : sequence, optional
        The classes. The default is those of `obs`.
    model : str, optional
        The method's name, which is not used.

    Returns
    -------
    pandas.Series
        logLoss.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.caret.mnLogLoss({"obs": ["a", "b"], "a": [0.5, 0.5], "b": [0.5, 0.5]}).round(4).to_dict()
    {'logLoss': 0.6931}
    """
    return _by_class("mnLogLoss", data, lev)


@checks_names
def multiClassSummary(data: pd.DataFrame, lev: Levels = None, model: str | None = None) -> pd.Series:
    """Accuracy, kappa, and the statistics of `confusionMatrix` averaged over the classes.

    Parameters
    ----------
    data : pandas.DataFrame
        The columns `obs` and `pred`, and optionally a column of probabilities named after each class.
    lev : sequence, optional
        The classes. The default is those of `obs`.
    model : str, optional
        The method's name, which is not used.

    Returns
    -------
    pandas.Series
        caret's eleven scores, after logLoss, AUC and prAUC if there are probabilities.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> float(cw.caret.multiClassSummary({"obs": list("aabc"), "pred": list("abbc")})["Accuracy"])
    0.75
    """
    return _by_class("multiClassSummary", data, lev)
