"""Family objects: a link, a variance and a unit deviance. Also the names of glmnet's own families."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from cvwrapr_py.base.arguments import checks_names, choice, number
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.links import LINKS, Link, LinkName, Map, logistic

FamilyName = Literal["gaussian", "binomial", "poisson", "cox", "multinomial", "mgaussian"]
NAMED_FAMILIES: tuple[str, ...] = get_args(FamilyName)
_UNIT, _POSITIVE = (0.0, 1.0), (0.0, np.inf)


@dataclass(frozen=True)
class Family:
    """One of R's `family` objects.

    Parameters
    ----------
    family : str
        Its name.
    link : Link
        How the mean follows from the linear predictor.
    variance : function
        The variance at an array of means, up to the dispersion.
    unit_deviance : function
        Each row's deviance, from arrays of y and of means.
    bounds : pair of float, default (-inf, inf)
        The range of the mean.
    closed : bool, default True
        Whether y may lie at the ends of that range.
    parameter : float, optional
        A negative binomial's theta, or a Tweedie's power.

    Examples
    --------
    >>> import numpy as np, cvwrapr_py as cw
    >>> print(cw.binomial(link="probit"))
    Family: binomial
    Link function: probit
    >>> cw.gaussian().unit_deviance(np.array([3.0]), np.array([1.0]))
    array([4.])
    """

    family: str
    link: Link
    variance: Map = field(compare=False)
    unit_deviance: Callable[[Floats, Floats], Floats] = field(compare=False)
    bounds: tuple[float, float] = (-np.inf, np.inf)
    closed: bool = True
    parameter: float | None = None

    def __repr__(self) -> str:
        return f"Family: {self.family}\nLink function: {self.link.name}"

    @property
    def is_binomial(self) -> bool:
        return self.bounds == _UNIT

    def first_means(self, y: Floats, trials: Floats) -> Floats:
        """Where R's `glm` starts: y, moved inside the family's range. `trials` matters only for a binomial y."""
        if self.is_binomial:
            return (trials * y + 0.5) / (trials + 1)
        if self.family.startswith("Negative Binomial"):
            return y + (y == 0) / 6
        if self.family == "Tweedie":
            return y + (y == 0) / 10
        return y + 0.1 if self.family.endswith("poisson") else y


FamilyObject: TypeAlias = Family | Callable[[], Family]
FamilyLike: TypeAlias = FamilyName | FamilyObject


def as_family(family: Any) -> str | Family:
    """A family's name, or its object. As in R, `binomial` may stand for `binomial()`."""
    if callable(family) and all(p.default is not p.empty for p in inspect.signature(family).parameters.values()):
        family = family()
    return family if isinstance(family, Family) else choice(family, "family", NAMED_FAMILIES)


def family_kind(family: str | Family) -> str:
    """The family's row in `availableTypeMeasures`."""
    return "GLM" if isinstance(family, Family) else family


def mean_bounds(family: str | Family) -> tuple[float, float]:
    if isinstance(family, Family):
        return family.bounds
    ranges = {"binomial": _UNIT, "multinomial": _UNIT, "poisson": _POSITIVE, "cox": _POSITIVE}
    return ranges.get(family, (-np.inf, np.inf))


def to_response(family: str | Family, eta: Floats) -> Floats:
    """Means, probabilities or relative risks from linear predictors. Classes are on axis 1."""
    if family in ("gaussian", "mgaussian"):
        return eta
    with np.errstate(all="ignore"):
        if isinstance(family, Family):
            return family.link.linkinv(eta)
        if family == "multinomial":
            odds = np.exp(eta - eta.max(axis=1, keepdims=True))
            return odds / odds.sum(axis=1, keepdims=True)
        return logistic(eta) if family == "binomial" else np.exp(eta)


def to_scored_response(family: str | Family, eta: Floats) -> Floats:
    """As `to_response`, but relative risks that would overflow are divided by a constant, which no score sees."""
    if family == "cox" and max(eta.max(), -eta.min()) > 600:
        eta = eta - (eta.max(axis=0) + eta.min(axis=0)) / 2
    return to_response(family, eta)


def y_log_ratio(y: Floats, mu: Floats) -> Floats:
    """y log(y / mu), which is 0 where y is."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return y * np.log(np.where(y > 0, y / mu, 1))


def squared_error(y: Floats, mu: Floats) -> Floats:
    error = mu - y
    return np.square(error, out=error)


def poisson_deviance(y: Floats, mu: Floats) -> Floats:
    return 2 * (y_log_ratio(y, mu) - (y - mu))


def _binomial_deviance(y: Floats, mu: Floats) -> Floats:
    return 2 * (y_log_ratio(y, mu) + y_log_ratio(1 - y, 1 - mu))


def _gamma_deviance(y: Floats, mu: Floats) -> Floats:
    return 2 * ((y - mu) / mu - np.log(y / mu))


def _inverse_gaussian_deviance(y: Floats, mu: Floats) -> Floats:
    return (y - mu) ** 2 / (y * mu**2)


def _negative_binomial_deviance(theta: float, y: Floats, mu: Floats) -> Floats:
    return 2 * (y_log_ratio(y, mu) - y_log_ratio(y + theta, mu + theta))


def _binomial_variance(mu: Floats) -> Floats:
    return mu * (1 - mu)


def _negative_binomial_variance(theta: float, mu: Floats) -> Floats:
    return mu + mu**2 / theta


def _link(link: str | Link) -> Link:
    return link if isinstance(link, Link) else LINKS[choice(link, "link", LINKS)]


@checks_names
def gaussian(link: LinkName | Link = "identity") -> Family:
    """R's `gaussian`: constant variance.

    Parameters
    ----------
    link : str or Link, default "identity"
        One of R's links by name, or your own.

    Returns
    -------
    Family
        The `family` of a `glm` or of `glmnet`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.glm("y ~ 1", cw.gaussian("log"), {"y": [1, 2, 3]}).coefficients.round(4).tolist()
    [0.6931]
    """
    return Family("gaussian", _link(link), np.ones_like, squared_error)


@checks_names
def binomial(link: LinkName | Link = "logit") -> Family:
    """R's `binomial`. y is a proportion, two labels, or columns of successes and failures.

    Parameters
    ----------
    link : str or Link, default "logit"
        One of R's links by name, or your own.

    Returns
    -------
    Family
        The `family` of a `glm` or of `glmnet`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.glm("y ~ 1", cw.binomial("probit"), {"y": [0, 1, 1, 1]}).coefficients.round(4).tolist()
    [0.6745]
    """
    return Family("binomial", _link(link), _binomial_variance, _binomial_deviance, _UNIT)


@checks_names
def quasibinomial(link: LinkName | Link = "logit") -> Family:
    """R's `quasibinomial`: `binomial` with an estimated dispersion, and so no AIC.

    Parameters
    ----------
    link : str or Link, default "logit"
        One of R's links by name, or your own.

    Returns
    -------
    Family
        The `family` of a `glm` or of `glmnet`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.glm("y ~ 1", cw.quasibinomial(), {"y": [0.5, 0.75, 1]}).coefficients.round(4).tolist()
    [1.0986]
    """
    return Family("quasibinomial", _link(link), _binomial_variance, _binomial_deviance, _UNIT)


@checks_names
def poisson(link: LinkName | Link = "log") -> Family:
    """R's `poisson`: counts, with variance mu.

    Parameters
    ----------
    link : str or Link, default "log"
        One of R's links by name, or your own.

    Returns
    -------
    Family
        The `family` of a `glm` or of `glmnet`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.glm("y ~ 1", cw.poisson("sqrt"), {"y": [1, 4, 7]}).coefficients.round(4).tolist()
    [2.0]
    """
    return Family("poisson", _link(link), np.positive, poisson_deviance, _POSITIVE)


@checks_names
def quasipoisson(link: LinkName | Link = "log") -> Family:
    """R's `quasipoisson`: `poisson` with an estimated dispersion, and so no AIC.

    Parameters
    ----------
    link : str or Link, default "log"
        One of R's links by name, or your own.

    Returns
    -------
    Family
        The `family` of a `glm` or of `glmnet`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.glm("y ~ 1", cw.quasipoisson(), {"y": [1, 4, 7]}).coefficients.round(4).tolist()
    [1.3863]
    """
    return Family("quasipoisson", _link(link), np.positive, poisson_deviance, _POSITIVE)


@checks_names
def Gamma(link: LinkName | Link = "inverse") -> Family:
    """R's `Gamma`: positive responses, with variance mu^2.

    Parameters
    ----------
    link : str or Link, default "inverse"
        One of R's links by name, or your own.

    Returns
    -------
    Family
        The `family` of a `glm` or of `glmnet`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.glm("y ~ 1", cw.Gamma(), {"y": [1, 4, 7]}).coefficients.round(4).tolist()
    [0.25]
    """
    return Family("Gamma", _link(link), np.square, _gamma_deviance, _POSITIVE, closed=False)


@checks_names
def inverse_gaussian(link: LinkName | Link = "1/mu^2") -> Family:
    """R's `inverse.gaussian`: positive responses, with variance mu^3.

    Parameters
    ----------
    link : str or Link, default "1/mu^2"
        One of R's links by name, or your own.

    Returns
    -------
    Family
        The `family` of a `glm` or of `glmnet`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.glm("y ~ 1", cw.inverse_gaussian(), {"y": [1, 2, 3]}).coefficients.round(4).tolist()
    [0.25]
    """
    return Family(
        "inverse.gaussian", _link(link), partial(_power, 3), _inverse_gaussian_deviance, _POSITIVE, closed=False
    )


@checks_names
def negative_binomial(theta: float, link: LinkName | Link = "log") -> Family:
    """MASS's `negative.binomial`, with variance mu + mu^2 / theta.

    Parameters
    ----------
    theta : float
        The size. It is given, not estimated.
    link : str or Link, default "log"
        One of R's links by name, or your own.

    Returns
    -------
    Family
        The `family` of a `glm` or of `glmnet`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.glm("y ~ 1", cw.negative_binomial(2), {"y": [0, 3, 9]}).coefficients.round(4).tolist()
    [1.3863]
    """
    if (theta := number(theta, "theta")) <= 0:
        raise InputError(f"theta must be positive, not {theta}.")
    variance, deviance = partial(_negative_binomial_variance, theta), partial(_negative_binomial_deviance, theta)
    return Family(f"Negative Binomial({theta:.15g})", _link(link), variance, deviance, _POSITIVE, parameter=theta)


def _power(power: float, mu: Floats) -> Floats:
    return mu**power


def _tweedie_deviance(power: float, y: Floats, mu: Floats) -> Floats:
    one, two = 1 - power, 2 - power
    return 2 * (y**two / (one * two) - y * mu**one / one + mu**two / two)


@checks_names
def tweedie(var_power: float, link: LinkName | Link = "log") -> Family:
    """statmod's `tweedie`, with variance mu^var_power. A power of 1 is `poisson`, and 2 is `Gamma`.

    Parameters
    ----------
    var_power : float
        The power, at least 1. Between 1 and 2, y may be 0.
    link : str or Link, default "log"
        One of R's links by name, or your own.

    Returns
    -------
    Family
        The `family` of a `glm` or of `glmnet`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.glm("y ~ 1", cw.tweedie(1.5), {"y": [0, 2.5, 9.5]}).coefficients.round(4).tolist()
    [1.3863]
    """
    if (power := number(var_power, "var_power", 1)) in (1, 2):
        return poisson(link) if power == 1 else Gamma(link)
    variance, deviance = partial(_power, power), partial(_tweedie_deviance, power)
    return Family("Tweedie", _link(link), variance, deviance, _POSITIVE, power < 2, power)
