"""`varImp`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, flag, whole_number
from cvwrapr_py.base.printing import table
from cvwrapr_py.base.result import Result
from cvwrapr_py.caret.columns import stacked
from cvwrapr_py.caret.filters import class_separation, explained_share
from cvwrapr_py.caret.fit import Train
from cvwrapr_py.caret.text import figures
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.learners.preprocessed import PreprocessedModel
from cvwrapr_py.plotting.importance import plot_importance
from cvwrapr_py.regression.estimates import Estimates
from cvwrapr_py.regression.model import FormulaModel

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cvwrapr_py.rds.models.linear import RLinearModel
    from cvwrapr_py.rds.models.train import RTrain

_PRINTED = 20


@dataclass(frozen=True, eq=False, repr=False)
class VarImp(Result):
    """The result of `varImp`.

    Attributes
    ----------
    importance : pandas.DataFrame
        A row for each predictor, with the column `Overall` or a column for each class.
    model : str
        What the figures come from.
    """

    importance: pd.DataFrame
    model: str

    def to_frame(self) -> pd.DataFrame:
        """A copy of `importance`."""
        return self.importance.copy()

    def _top(self, count: int) -> pd.DataFrame:
        """The columns of two classes are the same, so one is shown."""
        frame = self.importance.take(np.argsort(-self.importance.max(axis=1).to_numpy(), kind="stable")[:count])
        return frame.iloc[:, :1].set_axis(["Importance"], axis=1) if frame.shape[1] == 2 else frame

    def plot(self, top: int | None = None, *, ax: Axes | None = None, **titles: str) -> Axes:
        """The `top` most important predictors, or all of them. `xlab`, `ylab` and `main` set the titles."""
        frame = self._top(len(self.importance) if top is None else whole_number(top, "top", 1))
        columns = {label_text(name): column.to_numpy() for name, column in frame.items()}
        return plot_importance(list(frame.index), columns, ax, titles)

    def _printout(self, digits: int) -> list[str]:
        (count, width), frame = self.importance.shape, self._top(_PRINTED)
        lines = [f"{self.model} variable importance", ""]
        if width > 2:
            lines.append("  variables are sorted by maximum importance across the classes")
        if count > _PRINTED:
            lines += [f"  only {_PRINTED} most important variables shown (out of {count})", ""]
        return [*lines, table(list(frame.index), [(label_text(k), figures(v, digits)) for k, v in frame.items()])]


def _test_statistics(model: Any) -> pd.DataFrame:
    statistics = model.summary().coefficients.iloc[:, 2].drop("(Intercept)", errors="ignore").dropna()
    return statistics.abs().to_frame("Overall")


def _from_coefficients(fit: Train | RTrain) -> pd.DataFrame | None:
    if fit.method in ("lm", "glm") and isinstance(fit.finalModel, Estimates):
        return _test_statistics(fit.finalModel)
    if fit.method == "glmnet":
        sizes = fit.coef().abs().iloc[1:]
        return sizes.to_frame("Overall") if sizes.ndim == 1 else sizes
    return None


def _from_trees(fit: Train) -> pd.DataFrame | None:
    model = fit.model.fitted.model
    encoder = getattr(model.model if isinstance(model, PreprocessedModel) else model, "encoder", None)
    shares = getattr(fit.finalModel, "feature_importances_", None)
    return None if shares is None or encoder is None else pd.DataFrame({"Overall": shares}, encoder.names)


def _by_filter(fit: Train, nonpara: bool) -> tuple[pd.DataFrame, str]:
    """As in caret, of the raw predictors, and with a factor taken as the numbers of its levels."""
    task = fit.task
    features, y = task.features, task.y
    x = stacked(features, names := list(features.values))
    if fit.levels:
        return pd.DataFrame(class_separation(x, y, len(fit.levels)), names, list(fit.levels)), "ROC curve"
    shares = [explained_share(column, y, nonpara) for column in x.T]
    return pd.DataFrame({"Overall": shares}, names), "loess r-squared" if nonpara else "Linear model"


def _of_train(fit: Any, use_model: bool, nonpara: bool) -> tuple[pd.DataFrame, str]:
    if use_model and (frame := _from_coefficients(fit)) is not None:
        return frame, fit.method
    if not isinstance(fit, Train):
        raise InputError("For a train result that R saved, varImp needs useModel=True, and lm, glm or glmnet.")
    if use_model and (frame := _from_trees(fit)) is not None:
        return frame, fit.method
    return _by_filter(fit, nonpara)


@checks_names
def varImp(
    object: Train | RTrain | FormulaModel | RLinearModel,
    useModel: bool = True,
    nonpara: bool = True,
    scale: bool | None = None,
) -> VarImp:
    """The importance of each predictor, by caret's measure for the method.

    That is the size of the t statistic for "lm" and "glm", the size of the coefficient for "glmnet", and
    scikit-learn's impurity measure for trees. For other methods each predictor is judged on its own, without the model.

    Parameters
    ----------
    object : Train or FormulaModel
        A result of `train`, `lm` or `glm`, or one of those from `read_rds`.
    useModel : bool
        False judges each predictor on its own: by its AUC for classes, and for numbers as `nonpara` says.
    nonpara : bool
        Whether that is the R squared of a loess curve, or the t statistic of a line.
    scale : bool, optional
        Whether to stretch the figures from 0 to 100. The default is to do so for a result of `train`.

    Returns
    -------
    VarImp
        Its `importance` is the table. It also has a plot.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cars = {"speed": range(20), "colour": [0, 1] * 10, "dist": [k + k % 3 for k in range(20)]}
    >>> cw.caret.varImp(cw.caret.train("dist ~ .", cars, method="lm")).importance
            Overall
    speed     100.0
    colour      0.0
    """
    is_train = hasattr(object, "bestTune")
    if is_train:
        frame, source = _of_train(object, flag(useModel, "useModel"), flag(nonpara, "nonpara"))
    elif isinstance(object, FormulaModel):
        frame, source = _test_statistics(object), object.recipe.kind.name
    elif hasattr(object, "is_lm"):  # one that R saved
        frame, source = _test_statistics(object), "lm" if object.is_lm else "glm"
    else:
        raise InputTypeError(f"object must come from caret.train, lm or glm, but is a {type(object).__name__}.")
    if is_train if scale is None else flag(scale, "scale"):
        frame = frame - frame.min(axis=None)
        frame = frame / frame.max(axis=None) * 100
    return VarImp(frame, source)
