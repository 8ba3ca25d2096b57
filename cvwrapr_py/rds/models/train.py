"""caret's `train` objects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, NoReturn, get_args

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, choice
from cvwrapr_py.base.generics import coef, summary
from cvwrapr_py.base.result import Result
from cvwrapr_py.base.storage import LeftOut
from cvwrapr_py.caret.columns import read_new_rows
from cvwrapr_py.caret.control import Scheme, TrainControl, trainControl
from cvwrapr_py.caret.preprocessing import PreProcess
from cvwrapr_py.caret.printout import caret_lines
from cvwrapr_py.caret.profile import plot_profile
from cvwrapr_py.errors import InputError
from cvwrapr_py.rds.models.design import SavedDesign, checked_design, usable
from cvwrapr_py.rds.models.methods import METHODS, Predictor
from cvwrapr_py.rds.models.preprocessing import read_preprocess
from cvwrapr_py.rds.records import RObject, axis_names, floats, scalar

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class RTrain(Result):
    """What caret's `train` made in R, from `read_rds`. It predicts from raw rows, and prints as in R.

    Attributes
    ----------
    method, metric : str
        caret's names for the model, and for the measure that chose among its settings.
    results, resample, pred : DataFrame
        The tables of R's object. The last two are None if it lacks them.
    bestTune : Series
        The chosen settings.
    levels : tuple of str
        The classes, or none for a regression.
    preProcess : PreProcess or None
        What is done to the columns before the final model gets them.
    finalModel : object
        The model that was fitted to all rows, as `read_rds` would open it.
    """

    method: str
    label: str
    metric: str
    maximize: bool
    perfNames: tuple[str, ...]
    results: pd.DataFrame
    tuned: dict[str, Any]
    settings: TrainControl
    shape: tuple[int, int] | None  # of the predictors, if R kept them
    sizes: tuple[int, ...] | None  # of the training sets, or None if the scheme is not known here
    resample: pd.DataFrame | None
    pred: pd.DataFrame | None
    levels: tuple[str, ...]
    preProcess: PreProcess | None
    finalModel: Any
    columns: tuple[str, ...]
    design: SavedDesign | str | None  # None for a model of x and y
    predictor: Predictor | str  # or why there is none
    bounds: tuple[float, float]

    digits = 7
    _dispensable = ("finalModel",)

    @property
    def bestTune(self) -> pd.Series:
        return pd.Series(self.tuned)

    @property
    def chosen(self) -> int:
        """The row of `results` that has `bestTune`."""
        return int((self.results[list(self.tuned)] == self.bestTune).all(axis=1).argmax())

    def _frame(self, newdata: Any) -> pd.DataFrame:
        if self.design is not None:
            design = usable(self.design)
            table = design.table(newdata)
            x = design.matrix(table)[:, int(design.design.terms.intercept) :]
            return pd.DataFrame(x, table.index, list(self.columns))
        table = read_new_rows(newdata, self.columns)
        return table.select(name for name in self.columns if name in table).data

    @checks_names
    def predict(self, newdata: Any, type: Literal["raw", "prob"] = "raw") -> pd.Series | pd.DataFrame:
        """caret's `predict`, with the stored levels, contrasts and preprocessing.

        Parameters
        ----------
        newdata : table or matrix
            New rows, with the columns that `train` was given.
        type : {"raw", "prob"}, default "raw"
            Numbers or classes, or each class's probability.

        Returns
        -------
        Series or DataFrame
            A prediction for each row, which is missing if the row lacks something that is not imputed.
        """
        if choice(type, "type", ("raw", "prob")) == "prob" and not self.levels:
            raise InputError("type='prob' is for classes, and this is a regression.")
        if isinstance(self.predictor, str):
            raise InputError(self.predictor)
        frame = self._frame(newdata)
        values = self.predictor.predict(frame if self.preProcess is None else self.preProcess.predict(frame))
        if not self.levels:
            return pd.Series(np.clip(values, *self.bounds), frame.index)
        if type == "prob":
            return pd.DataFrame(values, frame.index, list(self.levels))
        codes = np.where(np.isnan(values[:, 0]), -1, values.argmax(axis=1))
        return pd.Series(pd.Categorical.from_codes(codes, self.levels), frame.index)

    def confusion(self, norm: str, dnn: Any) -> NoReturn:
        """What `confusionMatrix` asks of a train result."""
        raise InputError("For a train result that R saved, pass confusionMatrix its pred['pred'] and its pred['obs'].")

    def to_frame(self) -> pd.DataFrame:
        """`results`: a row for each setting that was tried."""
        return self.results.copy()

    def summary(self) -> Any:
        """As in R, that of the final model."""
        return summary(self.finalModel)

    def coef(self) -> pd.Series | pd.DataFrame:
        """The final model's coefficients at the chosen settings, for the columns after any preprocessing."""
        return coef(self.finalModel, self.tuned["lambda"]) if self.method == "glmnet" else coef(self.finalModel)

    def plot(self, metric: str | None = None, *, ax: Axes | None = None, **titles: str) -> Axes:
        """The mean score of each candidate, with a ring around the chosen one. See `caret.Train.plot`."""
        return plot_profile(self, metric, ax, titles)

    def _printout(self, digits: int) -> list[str]:
        if self.sizes is None:
            return [self.label, "", self.results.to_string(index=False)]
        return caret_lines(self, self.shape, self.sizes, digits)


def _texts(record: RObject | None) -> tuple[str, ...]:
    return tuple(record.value) if record is not None and record.kind == "character" else ()


def _scheme(control: dict[str, Any]) -> tuple[TrainControl, tuple[int, ...] | None]:
    """What the printout shows of R's `trainControl`, and the sizes of the training sets."""
    method = (_texts(control.get("method")) or ("",))[0]
    if method not in get_args(Scheme) or (method != "none" and not control.get("index")):
        return trainControl("none"), None
    sizes = () if method == "none" else tuple(len(rows.value) for rows in control["index"].value)
    stated = {name: scalar(control[name]) for name in ("number", "repeats", "horizon") if control.get(name)}
    changes: dict[str, Any] = {name: int(value) for name, value in stated.items() if value == value}
    changes |= {"p": scalar(control["p"]), "fixedWindow": bool(scalar(control["fixedWindow"]))}
    rule = _texts(control.get("selectionFunction"))
    changes["selectionFunction"] = rule[0] if rule else LeftOut.trimmed("selectionFunction")
    if control.get("sampling"):
        changes["sampling"] = control["sampling"].fields["name"].value[0]
    return replace(trainControl("none"), method=method, **changes), sizes  # type: ignore[arg-type]


def _bounds(fields: dict[str, Any]) -> tuple[float, float]:
    """`predictionBounds` are numbers, or say which ends of the training responses' range to keep to."""
    given = fields["control"].fields.get("predictionBounds") if fields.get("control") else None
    if given is None:
        return -np.inf, np.inf
    ends = floats(given)
    if given.kind == "logical":
        ends = np.where(ends == 1, floats(fields["yLimits"]), np.nan) if fields.get("yLimits") else np.full(2, np.nan)
    low, high = np.where(np.isnan(ends), [-np.inf, np.inf], ends).tolist()
    return low, high


def read_train(record: RObject, read_part: Callable[[RObject | None], Any]) -> RTrain:
    """Its tables are of use even if its model cannot predict here, so that is refused only when it is asked to."""
    fields, final = record.fields, record.fields.get("finalModel")
    method, levels = fields["method"].value[0], _texts(fields.get("levels"))
    own = final.fields if final is not None and final.kind == "list" else {}
    levels = levels or _texts(own.get("obsLevels"))
    best = read_part(fields["bestTune"]).rename(columns=lambda name: name.lstrip("."))
    tuned, results = best.to_dict("records")[0], read_part(fields.get("results"))
    settings, sizes = _scheme(fields["control"].fields if fields.get("control") else {})
    data = fields.get("trainingData")
    preprocess = None
    try:
        preprocess = read_preprocess(fields["preProcess"]) if fields.get("preProcess") else None
        if "train.recipe" in record.classes:
            raise InputError("It prepares its rows by a recipe, which is R code and is never run here.")
        if method not in METHODS:
            raise InputError(f"Its method is {method!r}, and only {', '.join(METHODS)} can predict here.")
        if final is None:
            raise InputError("It lacks 'finalModel', which prediction needs.")
        predictor = METHODS[method](final, tuned, levels)
    except InputError as error:
        predictor = f"This model from caret cannot predict without R. {error}"
    raw = fields.get("ptype") or fields.get("trainingData")
    columns = _texts(fields.get("coefnames")) or tuple(name for name in _names(raw) if name != ".outcome")
    columns = columns or (preprocess.columns + preprocess.ignored if preprocess else _texts(own.get("xNames")))
    design = None
    if "train.formula" in record.classes:
        has_intercept = bool(fields.get("terms") and scalar(fields["terms"].attributes["intercept"]))
        design = checked_design(fields | {"call": None}, ["(Intercept)"] * has_intercept + list(columns))
    info = fields["modelInfo"].fields if fields.get("modelInfo") else {}
    return RTrain(
        method=method,
        label=(_texts(info.get("label")) or (method,))[0],
        metric=(_texts(fields.get("metric")) or ("",))[0],
        maximize=bool(fields.get("maximize") and scalar(fields["maximize"])),
        perfNames=_texts(fields.get("perfNames")),
        results=best if results is None else results,
        tuned=tuned,
        settings=settings,
        shape=_shape(data),
        sizes=None if results is None or (fields.get("preProcess") and not preprocess) else sizes,
        resample=read_part(fields.get("resample")),
        pred=read_part(fields.get("pred")),
        levels=levels,
        preProcess=preprocess,
        finalModel=getattr(predictor, "model", None) or read_part(final),
        columns=columns,
        design=design,
        predictor=predictor,
        bounds=(-np.inf, np.inf) if levels else _bounds(fields),
    )


def _shape(data: RObject | None) -> tuple[int, int] | None:
    """`trainingData` has the response too."""
    if data is None or "data.frame" not in data.classes or ".outcome" not in data.fields:
        return None
    return len(data.fields[".outcome"].value), len(data.value) - 1


def _names(table: RObject | None) -> list[str]:
    return [] if table is None else table.attribute("names") or axis_names(table, 1) or []
