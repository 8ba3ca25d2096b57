"""glmnetUtils's `cva.glmnet`: alpha and lambda chosen on the same folds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import checks_names, number
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.inputs import ResponseLike, TableLike
from cvwrapr_py.base.printing import Printout, format_column
from cvwrapr_py.base.result import Result
from cvwrapr_py.cv.cv_glmnet import cv_glmnet, cv_glmnets
from cvwrapr_py.cv.glmnet_result import CVGlmnet
from cvwrapr_py.cv.options import CVOptions, with_options
from cvwrapr_py.cv.result import Lambda
from cvwrapr_py.data.numeric import as_vector, refuse
from cvwrapr_py.errors import InputError
from cvwrapr_py.tasks.held_out import HeldOutScores

_ALPHAS = tuple(float(step) for step in np.linspace(0, 1, 11) ** 3)


def _best(cv: CVGlmnet) -> tuple[float, float, float, int]:
    """The lambda, score, standard error and count of non-zeros at the best point, of any gamma."""
    chosen = cv.relaxed or cv
    curve, k = cv if cv.relaxed is None else cv.relaxed.statlist[cv.relaxed.gamma_min], chosen.index_min
    return chosen.lambda_min, curve.cvm[k], curve.cvsd[k], cv.nzero[k]


@dataclass(frozen=True, eq=False, repr=False)
class CVAGlmnet(Result):
    """The result of `cva_glmnet`. `modlist` has a `cv_glmnet` result for each of `alpha`, and `index_min` the best."""

    alpha: Floats
    modlist: tuple[CVGlmnet, ...]
    index_min: int
    nfolds: int

    @property
    def alpha_min(self) -> float:
        return float(self.alpha[self.index_min])

    def _model(self, alpha: float | None) -> CVGlmnet:
        if alpha is None:
            return self.modlist[self.index_min]
        gaps = np.abs(self.alpha - number(alpha, "alpha"))
        if gaps.min() > 1e-8:
            raise InputError(f"alpha is {alpha}, but the fits are for {self.alpha.round(8).tolist()}.")
        return self.modlist[gaps.argmin()]

    def predict(
        self, newx: Any = None, s: Lambda = "lambda.1se", *args: Any, alpha: float | None = None, **more: Any
    ) -> Any:
        """Predict at the best alpha.

        Parameters
        ----------
        newx : table or matrix
            The new rows.
        s : "lambda.1se", "lambda.min" or numbers
            The lambda, on that alpha's curve.
        alpha : float, optional
            Another of the fitted alphas.
        *args, **more
            As in `CVGlmnet.predict`, such as `type`.

        Returns
        -------
        array
        """
        return self._model(alpha).predict(newx, s, *args, **more)

    def coef(self, s: Lambda = "lambda.1se", *, alpha: float | None = None, **more: Any) -> Any:
        """The coefficients at the best alpha.

        Parameters
        ----------
        s : "lambda.1se", "lambda.min" or numbers
            The lambda, on that alpha's curve.
        alpha : float, optional
            Another of the fitted alphas.
        **more
            As in `CVGlmnet.coef`.

        Returns
        -------
        Series or DataFrame
        """
        return self._model(alpha).coef(s, **more)

    @checks_names
    def held_out_scores(self, s: Lambda = "lambda.1se", alpha: float | None = None) -> HeldOutScores:
        """What `roc` takes from it: the predictions that `keep=True` kept, by default at the best `alpha`."""
        return self._model(alpha).held_out_scores(s)

    def to_frame(self) -> Any:
        """A row for each alpha and lambda."""
        import pandas as pd

        frames = [cv.to_frame() for cv in self.modlist]
        return pd.concat(frames, keys=self.alpha.tolist(), names=["alpha"]).reset_index(0).reset_index(drop=True)

    def _printout(self, digits: int) -> Printout:
        lambdas, scores, errors, counts = zip(*map(_best, self.modlist), strict=True)
        numbers: dict[str, Any] = {"Alpha": self.alpha, "Lambda": lambdas, "Measure": scores, "SE": errors}
        columns = [(name, format_column(values, digits)) for name, values in numbers.items()]
        rows = ["min" if k == self.index_min else "" for k in range(len(self.alpha))]
        heading = [
            f"Measure: {self.modlist[0].name} ",
            f"Number of crossvalidation folds for lambda: {self.nfolds}",
            "",
        ]
        return Printout(heading, rows, [*columns, ("Nonzero", [str(count) for count in counts])])

    def plot(self, *, ax: Any = None, **titles: str | None) -> Any:
        """Plot a curve against log(lambda) for each alpha, with the best point marked.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw.
        **titles
            `xlab`, `ylab` and `main`.

        Returns
        -------
        Axes
        """
        from cvwrapr_py.plotting.axes import lambda_axis, set_titles
        from cvwrapr_py.plotting.searches import plot_alpha_curves

        axes = [lambda_axis(cv.lambda_, 1, True) for cv in self.modlist]
        curves = {alpha: (x, cv.cvm) for alpha, (x, _), cv in zip(self.alpha, axes, self.modlist, strict=True)}
        best = self.modlist[self.index_min]
        ax = plot_alpha_curves(curves, (axes[self.index_min][0][best.index_min], best.cvm[best.index_min]), ax)
        set_titles(ax, axes[0][1], best.name, titles)
        return ax


@with_options(cv_glmnet)
def cva_glmnet(
    x: TableLike | str | None = None,
    y: ResponseLike | TableLike | None = None,
    alpha: ArrayLike = _ALPHAS,
    nfolds: int = 10,
    **options: Unpack[CVOptions],
) -> CVAGlmnet:
    """Cross-validate alpha and lambda together, with the same folds for every alpha.

    The best score flatters the model, more so than for one alpha. `cv_interval` gives an honest one.

    Parameters
    ----------
    x : array, frame or sparse matrix
        The predictors, or a formula.
    y : array-like
        The response, as in `glmnet`, or the formula's data.
    alpha : array-like, optional
        The mixes of ridge (0) and lasso (1) to try. By default they are 0, 0.1, ..., 1, cubed.
    nfolds : int, default 10
        The number of folds.
    weights, offset, lambda_, type_measure, foldid, alignment, grouped, keep, parallel, gamma, relax
        As in `cv_glmnet`.
    repeats, cox_scale, groups, rng, progress, checkpoint
        As in `cv_glmnet`.
    family, nlambda, lambda_min_ratio, standardize, intercept, thresh, dfmax, pmax, exclude, penalty_factor
        As in `glmnet`.
    lower_limits, upper_limits, maxit, type_gaussian, type_logistic, standardize_response, type_multinomial
        As in `glmnet`.
    formula, data, subset, use_model_frame, sparse
        As in `glmnet`. Terms such as `poly` learn once, from all rows, which gives R's digits. To have them learnt in
        each fold, pass the raw rows to `kfoldcv`, with a function that calls `glmnet` on the formula.
    cox_ties, control, cox_solver, trace_it, maxp, path, **options
        As in `glmnet`.

    Returns
    -------
    CVAGlmnet
        It has `modlist`, `alpha_min`, a plot, and `predict` and `coef` at the best alpha.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.set_seed(1)
    >>> x = cw.rnorm(1000).reshape(100, 10, order="F")
    >>> cw.cva_glmnet(x, x[:, 0] + x[:, 1] + cw.rnorm(100), alpha=[0, 1]).alpha_min
    1.0
    """
    alphas = as_vector(alpha, "alpha").copy()
    refuse((alphas < 0) | (alphas > 1), "alpha", "values outside [0, 1]")
    if not len(alphas):
        raise InputError("alpha is empty.")
    models, measure, folds = cv_glmnets({"x": x, "y": y, "nfolds": nfolds, **options}, alphas.tolist())
    scores = np.array([_best(cv)[1] for cv in models])
    best = int(scores.argmin() if measure.minimize else scores.argmax())
    return CVAGlmnet(alphas, tuple(models), best, len(folds.rounds[0]))
