"""The result of `cv_glmnet`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arguments import checks_names, choice, flag
from cvwrapr_py.base.arrays import Ints, read_only
from cvwrapr_py.base.printing import Printout, format_column
from cvwrapr_py.cv.result import CVResult, Lambda, best_positions, summary_columns
from cvwrapr_py.errors import InputError
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.penalised.choices import PredictionType
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.tasks.held_out import HeldOutScores


class RelaxedChoice(NamedTuple):
    """The curve for each gamma, and the two chosen pairs of lambda and gamma."""

    statlist: dict[float, CVResult]
    gamma: tuple[float, ...]
    index_min: int
    index_1se: int
    lambda_min: float
    lambda_1se: float
    gamma_min: float
    gamma_1se: float


def relaxed_choice(curves: dict[float, CVResult], measure: Measure) -> RelaxedChoice:
    """The simpler model has the larger lambda, and at one lambda the larger gamma."""
    downwards = sorted(curves, reverse=True)
    cvm, cvsd = (np.column_stack([getattr(curves[g], name) for g in downwards]).ravel() for name in ("cvm", "cvsd"))
    (low, low_gamma), (near, near_gamma) = (divmod(k, len(curves)) for k in best_positions(cvm, cvsd, measure))
    lambdas = curves[downwards[0]].lambda_.tolist()
    chosen = (low, near, lambdas[low], lambdas[near], downwards[low_gamma], downwards[near_gamma])
    return RelaxedChoice(curves, tuple(curves), *chosen)


@dataclass(frozen=True, eq=False, repr=False)
class CVGlmnet(CVResult):
    """A CVResult that also predicts. `fit_preval` is on the link scale, in a dict by gamma if relaxed.

    >>> import cvwrapr_py as cw
    >>> cw.set_seed(1)
    >>> x = cw.rnorm(1000).reshape(100, 10, order="F")
    >>> cv = cw.cv_glmnet(x, x[:, 0] + x[:, 1] + cw.rnorm(100))
    >>> int(cv.nzero[cv.index_1se]), cv.predict(x[:3]).shape
    (2, (3,))
    """

    call: str = field(kw_only=True)
    relaxed: RelaxedChoice | None = field(default=None, kw_only=True)
    stated_nzero: Ints | None = field(default=None, kw_only=True)  # R's count, where it is not that of the fit

    @property
    def glmnet_fit(self) -> GlmnetFit:
        return self.overallfit

    @property
    def nzero(self) -> Ints:
        """The number of non-zero coefficients. For an ungrouped multinomial, the median over classes."""
        fit = self.glmnet_fit
        if self.stated_nzero is not None:
            return self.stated_nzero
        if fit.options.grouped or not fit.width:
            return fit.df
        return read_only(np.ceil(np.median(np.count_nonzero(fit.path.coefs, axis=0), axis=0)).astype(np.int64))

    def resolve(self, s: Any, gamma: Any) -> dict[str, Any]:
        """`s` and `gamma` as numbers. A named lambda brings its own gamma, unless one is given."""

        def suffix(value: str, name: str) -> str:
            argument = "s" if name == "lambda" else name
            return choice(value.replace("_", "."), argument, (f"{name}.1se", f"{name}.min")).split(".")[1]

        which = suffix(s, "lambda") if isinstance(s, str) else "1se"
        if isinstance(s, str):
            s = getattr(self.relaxed or self, f"lambda_{which}")
        if self.relaxed is not None and (gamma is None or isinstance(gamma, str)):
            gamma = getattr(self.relaxed, f"gamma_{which if gamma is None else suffix(gamma, 'gamma')}")
        return {"s": s, "gamma": 1 if gamma is None else gamma}

    def predict(
        self,
        newx: Any = None,
        s: Lambda = "lambda.1se",
        type: PredictionType = "link",
        *args: Any,
        gamma: Any = None,
        **more: Any,
    ) -> Any:
        """Predict from the fit to all rows.

        Parameters
        ----------
        newx : table or matrix
            The new rows.
        s : "lambda.1se", "lambda.min" or numbers
            The lambdas to predict at. A scalar drops the last axis.
        type : {"link", "response", "class", "coefficients", "nonzero"}, default "link"
            What to predict.
        gamma : "gamma.1se", "gamma.min" or float, optional
            For a relaxed fit. By default it is the one that was chosen with `s`.
        *args, **more
            As in `GlmnetFit.predict`, such as `newoffset`.

        Returns
        -------
        array
        """
        chosen = self.resolve(s, gamma)
        return self.glmnet_fit.predict(newx, chosen["s"], type, *args, gamma=chosen["gamma"], **more)

    def coef(self, s: Lambda = "lambda.1se", exact: bool = False, *, gamma: Any = None, **refit: Any) -> Any:
        """The coefficients of the fit to all rows, by name.

        Parameters
        ----------
        s : "lambda.1se", "lambda.min" or numbers
            The lambdas.
        exact : bool, default False
            Whether to refit at `s`, where it would otherwise interpolate.
        gamma : "gamma.1se", "gamma.min" or float, optional
            For a relaxed fit. By default it is the one that was chosen with `s`.
        **refit
            With `exact`, the data of the fit again: `x`, `y` and any `weights` and `offset`.

        Returns
        -------
        Series or DataFrame
        """
        return self.predict(None, s, "coefficients", exact, gamma=gamma, **refit)

    @checks_names
    def held_out_scores(self, s: Lambda = "lambda.1se", gamma: float | str | None = None) -> HeldOutScores:
        """What `roc` takes from it: the linear predictors that `keep=True` kept, at `s` and if relaxed at `gamma`."""
        at, kept = self.resolve(s, gamma), self.fit_preval
        if isinstance(kept, dict):
            if at["gamma"] not in kept:
                raise InputError(f"gamma is {gamma}, but there are held-out predictions only for {list(kept)}.")
            kept = kept[at["gamma"]]
        return self._held_out_at(kept, at["s"])

    def to_frame(self) -> Any:
        """A row for each lambda, and for each gamma if relaxed."""
        import pandas as pd

        if self.relaxed is None:
            return super().to_frame().assign(nzero=self.nzero)
        frames = [c.to_frame().assign(nzero=self.nzero, gamma=g) for g, c in self.relaxed.statlist.items()]
        return pd.concat(frames, ignore_index=True)

    def _printout(self, digits: int) -> Printout:
        chosen = self.relaxed or self
        rows, columns = [chosen.index_min, chosen.index_1se], []
        curves: list[CVResult] = [self, self]
        if self.relaxed is not None:
            gammas = [self.relaxed.gamma_min, self.relaxed.gamma_1se]
            curves = [self.relaxed.statlist[gamma] for gamma in gammas]
            places = [str(self.relaxed.gamma.index(gamma) + 1) for gamma in gammas]
            columns = [("Gamma", format_column(gammas, digits)), ("Index", places)]
        columns += [*summary_columns(curves, rows, digits), ("Nonzero", [str(count) for count in self.nzero[rows]])]
        return Printout(["", f"Call:  {self.call} ", "", f"Measure: {self.name} ", ""], ["min", "1se"], columns)

    def plot(
        self,
        sign_lambda: int = -1,
        log_lambda: bool | None = True,
        *,
        se_bands: Any = True,
        ax: Any = None,
        **titles: Any,
    ) -> Any:
        """The curve against -log(lambda), with counts of non-zeros on top. Relaxed fits get one for each gamma."""
        from cvwrapr_py.plotting.axes import counts_on_top, lambda_axis, set_titles
        from cvwrapr_py.plotting.curves import plot_gamma_curves

        x, xlab = lambda_axis(self.lambda_, sign_lambda, self._on_log_scale(log_lambda))
        if self.relaxed is None:
            ax = super().plot(sign_lambda, log_lambda, ax=ax, **titles)
        else:
            curves = {gamma: (curve.cvm, curve.cvsd) for gamma, curve in self.relaxed.statlist.items()}
            marks = x[[self.relaxed.index_min, self.relaxed.index_1se]]
            ax = plot_gamma_curves(x, curves, marks, flag(se_bands, "se_bands"), ax)
            set_titles(ax, xlab, self.name, titles)
        counts_on_top(ax, x, self.nzero)
        return ax
