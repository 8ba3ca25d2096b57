"""A cross-validation curve."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import check_names, checks_names, choice, flag, number
from cvwrapr_py.base.arrays import Floats, read_only
from cvwrapr_py.base.generics import coef, predict
from cvwrapr_py.base.portable import Portable
from cvwrapr_py.base.printing import Printout, format_column
from cvwrapr_py.base.result import Result
from cvwrapr_py.cv.provenance import Provenance
from cvwrapr_py.data.marks import check_encoding
from cvwrapr_py.data.numeric import as_grid
from cvwrapr_py.errors import InputError
from cvwrapr_py.learners.functions import at_values
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.tasks.held_out import HeldOutScores
from cvwrapr_py.tasks.naming import like_fitted, with_names

_TIE = 1e-12
Lambda = Literal["lambda.1se", "lambda.min", "lambda_1se", "lambda_min"] | ArrayLike


def best_positions(cvm: Floats, cvsd: Floats, measure: Measure) -> tuple[int, int]:
    """The first position of the best score, and the first within one standard error of it."""
    loss = np.fmin(-cvm if measure.larger_is_better else cvm, np.inf)  # which turns NaN into infinity
    least = loss.min()
    if not np.isfinite(least):
        raise InputError(f"The {measure.name} is infinite at every lambda, so none can be chosen.")
    best = int(np.argmax(loss <= least + _TIE * abs(least)))
    return best, int(np.argmax(loss <= loss[best] + np.fmax(cvsd[best], 0) + _TIE * abs(least)))


def curve_fields(grid: Floats, cvm: Floats, cvsd: Floats, measure: Measure) -> dict[str, Any]:
    """Those that every CVResult has."""
    best, near = best_positions(cvm, cvsd, measure)
    return {"lambda_": grid, "cvm": cvm, "cvsd": cvsd, "index_min": best, "index_1se": near, "name": measure.name}


@dataclass(frozen=True, eq=False)
class Predicting(Portable):
    """How `kfoldcv` was told to predict: its `predict_fun`, if that was given, and the arguments for any rows.

    `marks` and `columns` tell the design that x was made by, which new rows must share.
    """

    function: Callable[..., Any] | None
    arguments: dict[str, Any]
    marks: str | None = None
    columns: tuple[str, ...] | None = None

    _dispensable = ("function",)


def summary_columns(curves: Sequence[CVResult], rows: list[int], digits: int) -> list[tuple[str, list[str]]]:
    """The printed columns for one chosen position on each curve."""

    def column(name: str) -> list[str]:
        return format_column([getattr(c, name)[row] for c, row in zip(curves, rows, strict=True)], digits)

    index = [str(row + 1) for row in rows]
    return [("Lambda", column("lambda_")), ("Index", index), ("Measure", column("cvm")), ("SE", column("cvsd"))]


@dataclass(frozen=True, eq=False, repr=False)
class CVResult(Result):
    """The result of `kfoldcv` and `computeError`. `index_min` and `index_1se` are 0-based.

    `classes` is the order of classes that was used, and `parameter` is what `lambda_` holds values of. What was not
    asked for is None. With repeats, `fit_preval` is a tuple, and `foldid` has a column for each.

    >>> import cvwrapr_py as cw
    >>> y = [1, 2, 3, 4, 5, 6, 7, 8, 9]
    >>> cv = cw.computeError([[5, value + 1] for value in y], y, [2, 1], [1, 2, 3] * 3, "mae", "gaussian")
    >>> cv.index_min, cv.lambda_min
    (1, 1)
    """

    lambda_: Floats
    cvm: Floats
    cvsd: Floats
    index_min: int
    index_1se: int
    name: str
    classes: tuple[Any, ...] | None = field(default=None, kw_only=True)
    overallfit: Any = field(default=None, kw_only=True)
    fit_preval: Any = field(default=None, kw_only=True)
    foldid: Any = field(default=None, kw_only=True)
    cvfitlist: tuple[Any, ...] | None = field(default=None, kw_only=True)
    provenance: Provenance | None = field(default=None, kw_only=True)
    parameter: str = field(default="Lambda", kw_only=True)
    predicting: Predicting | None = field(default=None, kw_only=True)

    @property
    def cvup(self) -> Floats:
        with np.errstate(invalid="ignore"):  # R's curves can be infinite
            return read_only(self.cvm + self.cvsd)

    @property
    def cvlo(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return read_only(self.cvm - self.cvsd)

    @property
    def lambda_min(self) -> float:
        return self.lambda_[self.index_min].item()

    @property
    def lambda_1se(self) -> float:
        return self.lambda_[self.index_1se].item()

    def _point(self, s: Lambda) -> Any:
        if self.overallfit is None:
            raise InputError("This result holds no fit to all rows, so it has no predictions and no coefficients.")
        if not isinstance(s, str):
            return s
        rule = choice(s.replace("_", "."), "s", ("lambda.1se", "lambda.min"))
        return self.lambda_min if rule == "lambda.min" else self.lambda_1se

    def predict(self, newx: Any = None, s: Lambda = "lambda.1se", **more: Any) -> Any:
        """Predict from the fit to all rows, with the `predict_fun` and `predict_params` of the cross-validation.

        Parameters
        ----------
        newx : table or matrix
            The new rows.
        s : "lambda.1se", "lambda.min" or numbers
            The point to predict at. A scalar drops the last axis.
        **more
            Further arguments for `predict_fun`. For `glmnet`, `type="response"` gives means or probabilities.

        Returns
        -------
        array
        """
        at, fit, how = self._point(s), self.overallfit, self.predicting or Predicting(None, {})
        arguments, wanted = how.arguments | more, as_grid(at, "s")
        check_encoding(how.marks, newx, how.columns or (), "newx")
        if hasattr(fit, "predict_path"):  # a trained learner
            check_names(more, ("type",), "predict")
            choice(more.get("type", "response"), "type", ["response"])
            values = fit.predict_path(with_names(newx, "newx", how.columns), wanted if self._has_path(s) else None)
        elif how.function is None and isinstance(fit, Result):
            return predict(self.overallfit, newx=newx, s=at, **arguments)
        else:
            arguments["newx"] = like_fitted(newx, how.columns)

            def predicted(asked: Floats) -> Floats:
                values = np.asarray((how.function or predict)(fit, s=asked.copy(), **arguments))
                return values[:, None] if values.ndim == 1 else values

            values = at_values(predicted, wanted, self.lambda_)
        return values[..., 0] if np.ndim(at) == 0 else values

    def _has_path(self, s: Lambda) -> bool:
        """Whether a trained learner has points for `s` to choose from."""
        if len(self.lambda_) == 1 and not isinstance(s, str) and not np.array_equal(np.ravel(s), self.lambda_):
            raise InputError(f"s is {s}, but {self.overallfit.learner.id} was fitted at one point, and has no path.")
        return len(self.lambda_) > 1

    def coef(self, s: Lambda = "lambda.1se", **more: Any) -> Any:
        """The coefficients of the fit to all rows, if its learner has any.

        Parameters
        ----------
        s : "lambda.1se", "lambda.min" or numbers
            The point on the path.
        **more
            Further arguments for the fit's own `coef`.

        Returns
        -------
        Series or DataFrame
        """
        at = self._point(s)
        if hasattr(self.overallfit, "predict_path"):
            return self.overallfit.coef(**({"s": at} if self._has_path(s) else {}), **more)
        return coef(self.overallfit, at, **more)

    def _held_out_at(self, kept: Any, s: Any) -> HeldOutScores:
        """`kept` is a PredMat, or one for each repeat."""
        if kept is None:
            raise InputError("This result holds no held-out predictions. Make it with keep=True.")
        if self.classes is None or len(self.classes) != 2:
            raise InputError("An ROC curve needs a model of two classes, such as family='binomial' gives.")
        matches = np.flatnonzero(np.isclose(self.lambda_, number(s, "s"), rtol=1e-9, atol=0))
        if not len(matches):
            raise InputError(f"s is {s}, but only the values in the result's lambda_ have held-out predictions.")
        repeats = [np.asarray(one)[..., matches[0]] for one in (kept if isinstance(kept, tuple) else [kept])]
        scores = np.array([one if one.ndim == 1 else one[:, 1] - one[:, 0] for one in repeats])
        tested = ~np.isnan(scores)
        return HeldOutScores("predictions", scores[tested], tested.nonzero()[1], scores.shape[1], self.classes)

    @checks_names
    def held_out_scores(self, s: Lambda = "lambda.1se") -> HeldOutScores:
        """What `roc` takes from it: the predictions that `keep=True` kept, at `s`."""
        return self._held_out_at(self.fit_preval, s if self.fit_preval is None else self._point(s))

    def without_fits(self) -> CVResult:
        """The curve and what was kept, which `write_rds` can store whatever the model was."""
        kept = {name: getattr(self, name) for name in ("classes", "foldid", "provenance", "parameter")}
        predictions = self.fit_preval.get(1.0) if isinstance(self.fit_preval, dict) else self.fit_preval
        curve = self.lambda_, self.cvm, self.cvsd, self.index_min, self.index_1se, self.name
        return CVResult(*curve, fit_preval=predictions, **kept)

    def to_frame(self) -> Any:
        """A row for each lambda."""
        import pandas as pd

        return pd.DataFrame({name: getattr(self, name) for name in ("lambda_", "cvm", "cvsd", "cvup", "cvlo")})

    def _printout(self, digits: int) -> Printout:
        columns = summary_columns([self, self], [self.index_min, self.index_1se], digits)
        return Printout([f"Measure: {self.name} ", ""], ["min", "1se"], columns)

    def _on_log_scale(self, log_lambda: bool | None) -> bool:
        """By default a lambda is, and so is another parameter whose values are spread that way."""
        if log_lambda is not None:
            return flag(log_lambda, "log_lambda")
        grid = self.lambda_
        spread = grid.min() > 0 and np.median(grid) < 0.25 * grid.max()
        return bool(grid.any() if self.parameter == "Lambda" else spread)

    def plot(
        self, sign_lambda: int = 1, log_lambda: bool | None = None, *, ax: Any = None, **titles: str | None
    ) -> Any:
        """Plot the curve with its error bars, and both chosen points.

        Parameters
        ----------
        sign_lambda : {1, -1}, default 1
            With -1, the axis is turned around.
        log_lambda : bool, optional
            Whether the axis shows logarithms. By default it does for a lambda, and for values that are spread that way.
        ax : Axes, optional
            Where to draw.
        **titles
            `xlab`, `ylab` and `main`.

        Returns
        -------
        Axes
        """
        from cvwrapr_py.plotting.axes import lambda_axis, set_titles
        from cvwrapr_py.plotting.curves import plot_cv_curve

        x, xlab = lambda_axis(self.lambda_, sign_lambda, self._on_log_scale(log_lambda))
        ax = plot_cv_curve(x, self.cvm, self.cvsd, x[[self.index_min, self.index_1se]], ax)
        set_titles(ax, xlab.replace("Lambda", self.parameter), self.name, titles)
        return ax
