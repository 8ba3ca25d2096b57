"""Fits with no penalty that glmnet's solver makes: `relax_glmnet` and `bigGlm`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import checks_names, flag
from cvwrapr_py.base.inputs import ResponseLike, TableLike
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families.distributions import FamilyLike
from cvwrapr_py.penalised.arguments import column_options, relax_options
from cvwrapr_py.penalised.choices import ByColumn, CoxSolver, CoxTies, Exclude
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.penalised.glmnet import defaults_of, make_fitter
from cvwrapr_py.penalised.paths import PathFinder


@checks_names
def relax_glmnet(
    fit: GlmnetFit,
    x: TableLike,
    y: ResponseLike | None = None,
    *,
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    lower_limits: ByColumn | None = None,
    upper_limits: ByColumn | None = None,
    maxp: int | None = None,
    path: bool = False,
) -> GlmnetFit:
    """Relax a fit that was made without `relax=True`: refit each set of non-zero columns with no penalty.

    Parameters
    ----------
    fit : GlmnetFit
        A result of `glmnet`, made here or read from R.
    x, y, weights, offset : array-like
        The data of the fit, which it does not keep. The last two are needed if it had them. A fit to a formula
        takes the raw rows as `x`, and finds the response there.
    lower_limits, upper_limits : float, array-like or dict, optional
        Limits on the refits. The default is the fit's own.
    maxp : int, optional
        Sets with more columns are not refitted. The default is 3 fewer than the rows.
    path : bool, default False
        Reach each refit along the fit's lambdas, which is slower and more stable.

    Returns
    -------
    GlmnetFit
        The fit with its refits in `relaxed`. Its `predict` and `coef` take `gamma`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> x, y = [[1], [2], [3], [4], [5]], [3, 5, 7, 9, 11]
    >>> fit = cw.relax_glmnet(cw.glmnet(x, y, lambda_=[2, 1]), x, y)
    >>> fit.beta.round(3), fit.relaxed.beta.round(3)
    (array([[0.586, 1.293]]), array([[2., 2.]]))
    """
    given = dict(locals())
    if not isinstance(fit, GlmnetFit):
        raise InputTypeError(f"fit must be a result of glmnet, not a {type(fit).__name__}. Use relax=True to fit one.")
    if fit.solver != "glmnet":
        raise InputError(f"relax_glmnet cannot refit a path from {fit.solver}. Fit again with glmnet and relax=True.")
    data = fit.same_data("relax_glmnet", given)
    limits = {name: given[name] for name in ("lower_limits", "upper_limits") if given[name] is not None}
    options = replace(fit.options, **column_options(limits, data), **relax_options(given))
    finder = PathFinder(data, options, True)
    relaxed = finder.relaxed_path(finder.all_rows(), fit.path)
    return replace(fit, options=replace(fit.options, **relax_options(given))).with_paths(fit.path, relaxed)


@checks_names
def bigGlm(
    x: TableLike,
    y: ResponseLike,
    family: FamilyLike = "gaussian",
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    *,
    standardize: bool = True,
    intercept: bool = True,
    exclude: Exclude | None = None,
    lower_limits: ByColumn = -math.inf,
    upper_limits: ByColumn = math.inf,
    thresh: float = 1e-7,
    maxit: int = 100_000,
    cox_ties: CoxTies = "breslow",
    cox_solver: CoxSolver | None = None,
    control: Mapping[str, float] | None = None,
    path: bool = False,
) -> GlmnetFit:
    """Fit a model with no penalty by glmnet's solver, which takes sparse x and limits on the coefficients.

    Parameters
    ----------
    x, y, family, weights, offset
        The data and the model, as for `glmnet`.
    standardize, intercept, exclude, lower_limits, upper_limits
        How the columns are used, as for `glmnet`.
    thresh, maxit, cox_ties, cox_solver, control
        The solver's settings, as for `glmnet`.
    path : bool, default False
        Reach the fit along a lasso path, which is slower and more stable.

    Returns
    -------
    GlmnetFit
        A fit at the one lambda 0, so that `predict` gives a vector and `coef` a Series.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> fit = cw.bigGlm([[1, 0], [2, 1], [3, 0], [4, 1]], [3, 4, 7, 8], lower_limits=0)
    >>> cw.coef(fit).round(3).to_dict()
    {'(Intercept)': 1.0, 'V1': 1.8, 'V2': 0.0}
    """
    given = dict(locals())
    call = ("bigGlm", given, _DEFAULTS)
    arguments = {name: value for name, value in given.items() if name != "path"}
    if not flag(path, "path"):
        return make_fitter(arguments | {"lambda_": 0.0}, call=call).whole()
    lasso = make_fitter(arguments).whole()
    fit: GlmnetFit = make_fitter(arguments | {"lambda_": np.append(lasso.lambda_, 0)}, call=call).whole()
    if fit.lambda_[-1] > 0:
        raise InputError(f"bigGlm's path ended at lambda {fit.lambda_[-1]:.4g}, before 0. The warning says why.")
    last = {name: getattr(fit.path, name)[..., -1:] for name in ("lambdas", "a0", "coefs", "dev_ratio")}
    options = replace(fit.options, lambdas=np.zeros(1), nlambda=1, scalar_lambda=True)
    return replace(fit, path=replace(fit.path, **last), options=options)


_DEFAULTS = defaults_of(bigGlm)
