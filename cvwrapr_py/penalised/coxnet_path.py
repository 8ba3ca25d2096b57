"""scikit-survival's Coxnet as the solver of a glmnet path."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import check_names, checks_names, choice, number, whole_number
from cvwrapr_py.base.inputs import ResponseLike, TableLike
from cvwrapr_py.base.optional import require
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import to_scored_response
from cvwrapr_py.penalised.choices import ByColumn, Exclude
from cvwrapr_py.penalised.external import ExternalFitter, Point, Task
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.penalised.glmnet import defaults_of, make_fitter
from cvwrapr_py.survival.deviance import coxnet_deviance


class _CoxnetFitter(ExternalFitter):
    solver = "scikit-survival"
    settings: dict[str, Any]

    def points(self, task: Task) -> Iterator[Point]:
        x, y = self.data.x[np.ix_(task.rows, task.columns)], self.data.y[task.rows]
        x = (x - x.mean(axis=0)) / task.scales
        # It rescales the factors to a mean of 1 over the columns that it is given.
        left = task.lambdas * task.penalty.mean()
        while len(left):  # it ends any grid early once the fit stops improving
            model = require("sksurv.linear_model").CoxnetSurvivalAnalysis(
                alphas=left, l1_ratio=task.options.alpha, penalty_factor=task.penalty, **self.settings
            )
            coefs = model.fit(x, y.to_sksurv()).coef_
            deviances = np.asarray(coxnet_deviance(to_scored_response("cox", x @ coefs), y))
            yield from map(Point, np.zeros(len(deviances)), coefs.T / task.scales, deviances)
            left = left[len(deviances) :]


@checks_names
def coxnet_path(
    x: TableLike,
    y: ResponseLike,
    lambda_: ArrayLike | None = None,
    alpha: float = 1,
    *,
    family: Literal["cox"] = "cox",
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    nlambda: int = 100,
    lambda_min_ratio: float | None = None,
    standardize: bool = True,
    exclude: Exclude | None = None,
    penalty_factor: ByColumn | None = None,
    tol: float = 1e-7,
    max_iter: int = 100_000,
) -> GlmnetFit:
    """`glmnet`'s Cox path, with the same lambda scale and standardisation, solved by scikit-survival.

    Parameters
    ----------
    x : array or frame
        The predictors, which must be dense.
    y : Surv
        Right-censored times, without strata.
    lambda_ : float or array-like, optional
        Your own grid, on glmnet's scale.
    alpha : float, default 1
        The mix of penalties. That solver has no ridge, so it must be above 0.
    family : "cox"
        There so that `kfoldcv` can pass its family on.
    weights, offset : None
        That solver takes neither, so they are refused.
    nlambda, lambda_min_ratio, standardize, exclude, penalty_factor
        The grid and the columns, as for `glmnet`.
    tol : float, default 1e-7
        scikit-survival's tolerance.
    max_iter : int, default 100000
        The most of its sweeps.

    Returns
    -------
    GlmnetFit
        The path, as `glmnet` gives it.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.coxnet_path([[3], [1], [2], [0]], cw.Surv([1, 2, 3, 4]), lambda_=[9, 0.1]).df
    array([0, 1])
    """
    return coxnet_fitter(locals()).whole()


_DEFAULTS = defaults_of(coxnet_path)


def coxnet_fitter(given: Mapping[str, Any]) -> _CoxnetFitter:
    check_names(given, _DEFAULTS, "coxnet_path")
    require("sksurv")
    arguments = {**_DEFAULTS, **given}
    choice(arguments["family"], "family", ["cox"])
    settings = {
        "tol": number(arguments.pop("tol"), "tol", 0),
        "max_iter": whole_number(arguments.pop("max_iter"), "max_iter", 1),
    }
    fitter = make_fitter(arguments, _CoxnetFitter, ("coxnet_path", given, _DEFAULTS))
    fitter.settings, data, options = settings, fitter.data, fitter.options
    data.y.to_sksurv()  # which refuses start times and strata
    lacks = {
        "weights": arguments["weights"] is not None,
        "offset": data.offset is not None,
        "alpha=0": options.alpha == 0,
        "lambda_ of 0": options.lambdas is not None and not options.lambdas.all(),
        "sparse x": not isinstance(data.x, np.ndarray),
    }
    if name := next((name for name, asked in lacks.items() if asked), None):
        raise InputError(f"scikit-survival's Coxnet takes no {name}. Use glmnet with family='cox'.")
    return fitter
