"""glum as the solver of a glmnet path."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import check_names, checks_names, number, whole_number
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.inputs import ResponseLike, TableLike
from cvwrapr_py.base.optional import require
from cvwrapr_py.data.categories import learn_coding
from cvwrapr_py.errors import InputError
from cvwrapr_py.families import distributions
from cvwrapr_py.families.distributions import Family, FamilyObject, as_family
from cvwrapr_py.penalised.choices import ByColumn, Exclude
from cvwrapr_py.penalised.external import ExternalFitter, Point, Task
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.penalised.glmnet import defaults_of, make_fitter

GlumFamily = Literal["gaussian", "binomial", "poisson", "gamma", "tweedie", "negative.binomial", "negative_binomial"]
# glum's own names, with its default links and parameters.
_NAMED = {
    "gamma": distributions.Gamma("log"),
    "tweedie": distributions.tweedie(1.5),
    "negative.binomial": distributions.negative_binomial(1),
    "negative_binomial": distributions.negative_binomial(1),
}
_POWERS = {"gaussian": 0, "poisson": 1, "quasipoisson": 1, "Gamma": 2, "inverse.gaussian": 3}
_LINK_POWERS = {"sqrt": 0.5, "inverse": 2, "1/mu^2": 3}


def glum_family(family: Any) -> str | Family:
    return _NAMED[family] if isinstance(family, str) and family in _NAMED else as_family(family)


def _in_glum(family: Family) -> dict[str, Any]:
    glum, link = require("glum"), family.link.name
    if family.is_binomial:
        distribution = glum.BinomialDistribution()
    elif family.family.startswith("Negative Binomial") and family.parameter:
        distribution = glum.NegativeBinomialDistribution(1 / family.parameter)
    elif family.family in _POWERS or family.family == "Tweedie":
        distribution = glum.TweedieDistribution(_POWERS.get(family.family, family.parameter))
    else:
        raise InputError(f"family {family.family!r} is not one of glum's. glmnet fits any family.")
    if link not in ("identity", "log", "logit", "cloglog", *_LINK_POWERS):
        raise InputError(f"family has the {link} link, which glum lacks. glmnet fits any link.")
    return {"family": distribution, "link": glum.TweedieLink(_LINK_POWERS[link]) if link in _LINK_POWERS else link}


class _GlumFitter(ExternalFitter):
    solver = "glum"
    family: Family
    gradient_tol: float
    max_iter: int

    def points(self, task: Task) -> Iterator[Point]:
        data, options, unit = self.data.take(task.rows), task.options, task.y_scale
        x = self.data.x[task.rows][:, task.columns] / task.scales  # glum centres the columns itself
        if not isinstance(x, np.ndarray):
            from scipy.sparse import csc_matrix

            x = csc_matrix(x)
        y = data.y[:, 1] if data.family == "binomial" else data.y
        offset = np.zeros(len(y)) if data.offset is None else data.offset
        limits = {"lower_bounds": options.lower, "upper_bounds": options.upper}
        model = require("glum").GeneralizedLinearRegressor(
            alpha=(task.lambdas / unit).tolist(),
            alpha_search=True,
            l1_ratio=options.alpha,
            P1=task.penalty,
            P2=task.penalty,
            fit_intercept=options.intercept,
            gradient_tol=self.gradient_tol * self._gradient_size(y / unit, data.weights),
            max_iter=self.max_iter,
            **{name: limit[task.columns] * task.scales / unit for name, limit in limits.items() if limit is not None},
            **_in_glum(self.family),
        )
        model.fit(x, y / unit, sample_weight=data.weights, offset=offset / unit)
        for a0, coefs in zip(unit * model.intercept_path_, unit * model.coef_path_, strict=True):
            mu = self.family.link.linkinv(x @ coefs + a0 + offset)
            yield Point(a0, coefs / task.scales, float(data.weights @ self.family.unit_deviance(y, mu)))

    def _gradient_size(self, y: Floats, weights: Floats) -> float:
        """The spread of the rows' gradients at the mean. glum's own tolerance depends on the units of y."""
        link, mean = self.family.link, np.average(y, weights=weights, keepdims=True)
        slope = link.mu_eta(link.linkfun(mean)) / self.family.variance(mean)
        return float(np.sqrt(np.average((y - mean) ** 2, weights=weights)) * abs(slope[0])) or 1.0


@checks_names
def glum_path(
    x: TableLike,
    y: ResponseLike,
    lambda_: ArrayLike | None = None,
    family: GlumFamily | FamilyObject = "gaussian",
    alpha: float = 1,
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    *,
    nlambda: int = 100,
    lambda_min_ratio: float | None = None,
    standardize: bool = True,
    intercept: bool = True,
    exclude: Exclude | None = None,
    penalty_factor: ByColumn | None = None,
    lower_limits: ByColumn = -math.inf,
    upper_limits: ByColumn = math.inf,
    gradient_tol: float = 1e-6,
    max_iter: int = 100,
) -> GlmnetFit:
    """`glmnet`'s path, with the same lambda scale and standardisation, solved by glum.

    Parameters
    ----------
    x : array, frame or sparse matrix
        The predictors. Text and categorical columns get a column for each level but the first.
    y : array-like
        The response.
    lambda_ : float or array-like, optional
        Your own grid, on glmnet's scale.
    family : str or Family, default "gaussian"
        "gaussian", "binomial", "poisson", "gamma", "tweedie", "negative.binomial", or a family object.
    alpha, weights, offset, nlambda, lambda_min_ratio, standardize, intercept
        The penalty, the rows and the grid, as for `glmnet`.
    exclude, penalty_factor, lower_limits, upper_limits
        What holds for each column, as for `glmnet`.
    gradient_tol : float, default 1e-6
        glum's tolerance, taken relative to the size of the gradient at the mean of y.
    max_iter : int, default 100
        The most of glum's rounds at each lambda.

    Returns
    -------
    GlmnetFit
        The path, as `glmnet` gives it.

    Examples
    --------
    >>> import cvwrapr_py as cw, pandas as pd
    >>> x = pd.DataFrame({"region": ["north", "south", "north", "south"]})
    >>> cw.coef(cw.glum_path(x, [1, 4, 3, 6], lambda_=0.5), s=0.5).round(3).to_dict()
    {'(Intercept)': 2.5, 'regionsouth': 2.0}
    """
    return glum_fitter(locals()).whole()


_DEFAULTS = defaults_of(glum_path)


def glum_fitter(given: Mapping[str, Any]) -> _GlumFitter:
    check_names(given, _DEFAULTS, "glum_path")
    arguments = {**_DEFAULTS, **given}
    family = arguments["family"] = glum_family(arguments["family"])
    if family in ("cox", "multinomial", "mgaussian"):
        raise InputError(f"family {family!r} is not one of glum's. glmnet fits any family.")
    gradient_tol = number(arguments.pop("gradient_tol"), "gradient_tol", 0)
    max_iter = whole_number(arguments.pop("max_iter"), "max_iter", 1)
    fitter = make_fitter(arguments, _GlumFitter, ("glum_path", given, _DEFAULTS), learn_coding(arguments["x"]))
    fitter.family = family if isinstance(family, Family) else getattr(distributions, family)()
    fitter.gradient_tol, fitter.max_iter = gradient_tol, max_iter
    _in_glum(fitter.family)
    return fitter
