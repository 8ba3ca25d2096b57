"""Link functions. As in R, a mean stays one rounding error inside its range."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import InputTypeError

EPS = float(np.finfo(float).eps)
Map = Callable[[Floats], Floats]
LinkName = Literal["identity", "log", "inverse", "sqrt", "1/mu^2", "logit", "probit", "cauchit", "cloglog"]


@dataclass(frozen=True)
class Link:
    """A link function of your own, for any family's `link`.

    Parameters
    ----------
    name : str
        What printouts call it.
    linkfun, linkinv : function
        From an array of means to linear predictors, and back.
    mu_eta : function
        The derivative of `linkinv`.
    positive : bool, default False
        Whether the linear predictor must stay above 0.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cube_root = cw.Link("cube root", lambda mu: mu ** (1 / 3), lambda eta: eta**3, lambda eta: 3 * eta**2)
    >>> cw.glm("y ~ 1", cw.poisson(link=cube_root), {"y": [6, 8, 10]}).coefficients.round(4).tolist()
    [2.0]
    """

    name: str
    linkfun: Map
    linkinv: Map
    mu_eta: Map
    positive: bool = False

    def __post_init__(self) -> None:
        for name in ("linkfun", "linkinv", "mu_eta"):
            if not callable(value := getattr(self, name)):
                raise InputTypeError(f"{name} must be a function of an array, not a {type(value).__name__}.")

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        if LINKS.get(self.name) is self:
            return _named, (self.name,)
        return Link, tuple(vars(self).values())


def _named(name: str) -> Link:
    return LINKS[name]


def logistic(eta: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-eta))


def _odds(eta: Floats) -> Floats:
    """R's logit takes log odds beyond 30 as certainty, which decides where a separated fit stops."""
    if not np.count_nonzero(abs(eta) > 30):
        return np.exp(eta)
    return np.where(eta < -30, EPS, np.where(eta > 30, 1 / EPS, np.exp(np.minimum(eta, 30))))


def _logit_inverse(eta: Floats) -> Floats:
    odds = _odds(eta)
    odds /= 1 + odds
    return odds


def _logit_slope(eta: Floats) -> Floats:
    odds = _odds(eta)
    odds /= np.square(1 + odds)
    return odds


def _inside(mu: Floats) -> Floats:
    return np.clip(mu, EPS, 1 - EPS)


def _positive(values: Floats) -> Floats:
    return np.maximum(values, EPS)


def _normal_cdf(eta: Floats) -> Floats:
    from scipy.special import ndtr

    return ndtr(eta)


def _normal_quantile(mu: Floats) -> Floats:
    from scipy.special import ndtri

    return ndtri(mu)


LINKS = {
    link.name: link
    for link in (
        Link("identity", np.positive, np.positive, np.ones_like),
        Link("log", np.log, lambda eta: _positive(np.exp(eta)), lambda eta: _positive(np.exp(eta))),
        Link("inverse", np.reciprocal, np.reciprocal, lambda eta: -1 / eta**2),
        Link("sqrt", np.sqrt, np.square, lambda eta: 2 * eta, positive=True),
        Link("1/mu^2", lambda mu: mu**-2, lambda eta: eta**-0.5, lambda eta: -0.5 * eta**-1.5, positive=True),
        Link("logit", lambda mu: np.log(mu / (1 - mu)), _logit_inverse, _logit_slope),
        Link(
            "probit",
            _normal_quantile,
            lambda eta: _inside(_normal_cdf(eta)),
            lambda eta: _positive(np.exp(-0.5 * eta**2) / np.sqrt(2 * np.pi)),
        ),
        Link(
            "cauchit",
            lambda mu: np.tan(np.pi * (mu - 0.5)),
            lambda eta: _inside(0.5 + np.arctan(eta) / np.pi),
            lambda eta: _positive(1 / (np.pi * (1 + eta**2))),
        ),
        Link(
            "cloglog",
            lambda mu: np.log(-np.log1p(-mu)),
            lambda eta: _inside(-np.expm1(-np.exp(eta))),
            lambda eta: _positive(np.exp(eta - np.exp(eta))),
        ),
    )
}
