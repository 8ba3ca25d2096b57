"""The result of `train`."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, choice
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.result import Result
from cvwrapr_py.caret.columns import read_new_rows
from cvwrapr_py.caret.confusion import Norm, ResampledConfusion, labelled
from cvwrapr_py.caret.control import TrainControl
from cvwrapr_py.caret.design import Study, design_columns
from cvwrapr_py.caret.preprocessing import PreProcess
from cvwrapr_py.caret.printout import train_lines
from cvwrapr_py.caret.profile import plot_profile
from cvwrapr_py.caret.scoring import HeldOut
from cvwrapr_py.engine.fitted import Predictions
from cvwrapr_py.engine.protocol import Learner
from cvwrapr_py.engine.trained import WrappedModel
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.table import Table
from cvwrapr_py.learners.formula import FormulaLearner
from cvwrapr_py.regression.fitted_model import FittedModel
from cvwrapr_py.splits.caret import numbered
from cvwrapr_py.splits.split import Split
from cvwrapr_py.tasks.features import Features
from cvwrapr_py.tasks.held_out import HeldOutScores
from cvwrapr_py.tasks.task import Task

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Failure(NamedTuple):
    """A fit that failed on one split. `candidates` are the rows of `results` that it would have given."""

    split: str
    candidates: tuple[int, ...]
    error: str

    def __str__(self) -> str:
        return f"On {self.split}: {self.error}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Train(Result):
    """The result of `train`. It also serves as a learner, which repeats the whole tuning on any training rows.

    Attributes
    ----------
    results : pandas.DataFrame
        A row for each candidate: its parameters, its mean scores, and their standard deviations over the splits.
    bestTune : pandas.Series
        The chosen parameters.
    finalModel
        The model with those parameters on all rows, such as a `glm` or `glmnet` result or a fitted estimator.
    resample : pandas.DataFrame or None
        The scores on each split.
    pred : pandas.DataFrame or None
        The held-out predictions, if `savePredictions` asked for them. `rowIndex` is 0-based.
    preProcess : PreProcess or None
        The preprocessing of the final model.
    control : TrainControl
        The settings, with the `index`, `indexOut` and `seeds` that were used.
    metric : str
        The score that chose the parameters, and `maximize` its direction. `perfNames` are all the scores.
    undefined : pandas.DataFrame
        For each candidate and score, the number of splits that are left out because it is undefined there.
    failures : tuple
        Each fit that failed, with its `split`, its `candidates` and its `error`.
    """

    method: str
    label: str
    metric: str
    maximize: bool
    results: pd.DataFrame
    tuned: dict[str, Any]
    chosen: int  # the row of `results` that has the `tuned` parameters
    perfNames: tuple[str, ...]
    scores: Floats  # (splits, candidates, perfNames)
    splits: tuple[Split, ...]
    settings: TrainControl
    study: Study
    model: WrappedModel
    learner: Learner
    preProcess: PreProcess | None = None
    pred: pd.DataFrame | None = None
    counts: Ints | None = None  # the chosen candidate's held-out rows, by predicted and true class
    failures: tuple[Failure, ...] = ()

    digits = 7
    _storing_advice = "Store its results or its resample, and the model with joblib.dump."

    @property
    def bestTune(self) -> pd.Series:
        floats = all(type(value) is float for value in self.tuned.values())
        return pd.Series(self.tuned, dtype=float if floats else object)

    @functools.cached_property
    def finalModel(self) -> Any:
        model, learner = self.model.learner_model, self.model.learner
        # Preprocessing wraps the learner.
        if not isinstance(getattr(learner, "learner", learner), FormulaLearner):
            return model
        # The task numbers its rows from 0, but residuals and diagnostics must name those of the user's data.
        table = model.recipe.table
        frame = pd.DataFrame(table.data).set_axis(self.study.table.index[table.index])
        return replace(model, recipe=replace(model.recipe, table=Table(frame)))

    @property
    def modelType(self) -> Literal["Classification", "Regression"]:
        return "Classification" if self.levels else "Regression"

    @property
    def levels(self) -> tuple[Any, ...]:
        """The classes, or nothing for a regression."""
        return self.study.target.levels

    @property
    def task(self) -> Task:
        """The rows that it was trained on, with their raw predictors, for `resample` or `validate`."""
        return self.study.task()

    @property
    def control(self) -> TrainControl:
        if not self.splits:
            return self.settings
        index = {split.label: split.train for split in self.splits}
        tests = dict(zip(numbered("Resample", len(index)), (split.test for split in self.splits), strict=True))
        return replace(self.settings, index=index, indexOut=tests, drawn_for=len(self.study.y))

    @property
    def resample(self) -> pd.DataFrame | None:
        if self.settings.returnResamp == "none" or self.settings.method in ("none", "LOOCV"):
            return None
        labels = [split.label for split in self.splits]
        if self.settings.returnResamp == "final":
            return pd.DataFrame(self.scores[:, self.chosen], columns=self.perfNames, copy=True).assign(Resample=labels)
        scores = pd.DataFrame(self.scores.reshape(-1, len(self.perfNames)), columns=self.perfNames)
        grid = pd.concat([self.results[list(self.tuned)]] * len(labels), ignore_index=True)
        return pd.concat([grid, scores], axis=1).assign(Resample=np.repeat(labels, len(self.results)))

    @property
    def undefined(self) -> pd.DataFrame:
        counts = np.isnan(self.scores).sum(axis=0)
        for failure in self.failures:
            counts[list(failure.candidates)] -= 1
        return pd.DataFrame(counts.clip(min=0), columns=self.perfNames)

    def to_frame(self) -> pd.DataFrame:
        """A copy of `results`."""
        return self.results.copy()

    def as_learner(self) -> Learner:
        """The same call of `train`, to be repeated on other rows."""
        return self.learner

    def columns_of(self, table: Table) -> Features:
        """Raw rows as the columns that the model reads."""
        blueprint, columns = self.study.blueprint, self.model.columns
        if blueprint is not None and self.study.coded:
            return design_columns(blueprint, table)
        table.require(columns.values)
        return columns.like(Features.read(table, columns.values, table.argument), table.argument)

    def _predictable(self, data: Features) -> Ints:
        """The rows that are complete, or whose gaps the model can handle."""
        if self.preProcess is None:
            handled = set(data.incomplete) if self.study.has_gaps else set()
        else:
            steps = self.preProcess.method
            handled = {*steps.get("medianImpute", ()), *steps.get("remove", ())}
        usable = np.ones(data.n, bool)
        for name in set(data.incomplete) - handled:
            usable &= ~data.values[name].missing()
        return np.flatnonzero(usable)

    @checks_names
    def predict(self, newdata: Any = None, type: Literal["raw", "prob"] = "raw") -> pd.Series | pd.DataFrame:
        """Predict with the final model, after the same formula and preprocessing.

        Parameters
        ----------
        newdata : table or matrix, optional
            Raw rows. The default is the training rows.
        type : {"raw", "prob"}
            Numbers or classes, or the probability of each class.

        Returns
        -------
        pandas.Series or pandas.DataFrame
            One entry for each row. It is missing for a row that lacks a value which the model needs.
        """
        prob, levels = choice(type, "type", ("raw", "prob")) == "prob", list(self.levels)
        if prob and not (levels and "prob" in self.model.learner.properties):
            raise InputError(
                f"type='prob' needs a model that gives probabilities of classes, and {self.method} does not."
            )
        table = self.study.table if newdata is None else read_new_rows(newdata, self.study.table.names)
        data = self.columns_of(table)
        rows = self._predictable(data)
        no_value = -1 if levels and not prob else np.nan  # -1 is the code of a missing class
        values = np.full((data.n, len(levels)) if prob else data.n, no_value)
        if len(rows):
            bounds = self.settings.bounds(self.study.outcome)
            said = HeldOut.of(Predictions(self.model.fitted, data, rows), prob, bounds)
            values[rows] = said.pred[:, 0] if said.prob is None else said.prob[..., 0]
        if prob:
            return pd.DataFrame(values, table.index.copy(), levels)
        return pd.Series(pd.Categorical.from_codes(values, levels) if levels else values, table.index.copy())

    def coef(self, **at: Any) -> pd.Series | pd.DataFrame:
        """The final model's coefficients at the chosen parameters, for the columns after any preprocessing."""
        return self.model.coef(**at)

    @property
    def fitted_values(self) -> pd.Series:
        """Those of a final `lm` or `glm`, and else the predictions for the training rows."""
        if isinstance(self.finalModel, FittedModel):
            return self.finalModel.fitted_values
        return self.predict()

    def residuals_of(self, type: str | None) -> pd.Series:
        """Those of a final `lm` or `glm`, and else the outcome less the predictions. See `residuals`."""
        if self.levels:
            raise InputError("The model predicts classes, so it has no residuals. Use confusionMatrix.")
        if isinstance(self.finalModel, FittedModel):
            return self.finalModel.residuals_of(type)
        if type is not None:
            choice(type, "type", ("response",))
        return self.study.y - self.predict()

    def summary(self, **options: Any) -> Any:
        """The final model's summary."""
        if not hasattr(self.finalModel, "summary"):
            raise InputError(f"The final model of {self.method} has no summary. Print the result, or its finalModel.")
        return self.finalModel.summary(**options)

    def confusion(self, norm: Norm, dnn: Sequence[str]) -> ResampledConfusion:
        """See `confusionMatrix`."""
        if self.counts is None or self.failed:
            raise InputError("A confusion matrix needs classes, and held-out predictions from every split.")
        scale = {"overall": self.counts.sum() / 100, "average": len(self.splits), "none": 1}
        table = labelled(self.counts / scale[choice(norm, "norm", get_args(Norm))], self.levels, dnn)
        return ResampledConfusion(table, norm, self.settings.describe(len(self.splits)))

    def held_out_scores(self) -> HeldOutScores:
        """For `roc`: the held-out probabilities at the chosen parameters."""
        if len(self.levels) != 2:
            raise InputError("A ROC curve needs an outcome of two classes.")
        if self.pred is None or not self.settings.classProbs or self.failed:
            raise InputError(
                "A ROC curve needs held-out probabilities from every split. "
                "Pass savePredictions='final' and classProbs=True to trainControl."
            )
        grid = self.pred[list(self.tuned)].astype(str)
        pred = self.pred[(grid == self.results[list(self.tuned)].astype(str).iloc[self.chosen]).all(axis=1)]
        rows, scores = pred["rowIndex"].to_numpy(), pred[self.levels[1]].to_numpy()
        return HeldOutScores(
            self.method, scores, rows, len(self.study.y), self.levels, pred["obs"].cat.codes.to_numpy(np.int64)
        )

    @property
    def failed(self) -> bool:
        """Whether the chosen candidate failed on a split, and so has no score."""
        return any(self.chosen in failure.candidates for failure in self.failures)

    def plot(self, metric: str | None = None, *, ax: Axes | None = None, **titles: str) -> Axes:
        """The mean score of each candidate, with a ring around the chosen one.

        Parameters
        ----------
        metric : str, optional
            The score to show. The default is the one that chose.
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.
        **titles : str
            Any of `xlab`, `ylab` and `main`.

        Returns
        -------
        matplotlib.axes.Axes
            The parameter with the most values runs along x, and the others choose the line.
        """
        return plot_profile(self, metric, ax, titles)

    def _printout(self, digits: int) -> list[str]:
        return train_lines(self, digits)
