"""The table of measures.

Predictions are on the response scale, with the grid on their last axis. A "row" measure gives each row
a loss. A "fold" measure scores a set of rows as a whole. A "training" measure can also use the
predictions for a fold's training rows.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from cvwrapr_py.base.arguments import choice, nearest
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import InputError
from cvwrapr_py.families import distributions
from cvwrapr_py.families.distributions import Family, family_kind
from cvwrapr_py.survival.concordance import auc, concordance
from cvwrapr_py.survival.deviance import breslow_deviance
from cvwrapr_py.survival.risk_sets import risk_sets
from cvwrapr_py.tasks.dataset import Dataset

_CLIP = 1e-5
Loss = Callable[[Dataset, Floats], Floats]


@dataclass(frozen=True)
class Measure:
    """`function(data, predictions)` gives (rows, grid) losses for a row measure, else (grid,) scores."""

    name: str
    function: Loss
    kind: Literal["row", "fold", "training"] = "row"
    larger_is_better: bool = False


def _absolute_error(y: Floats, mu: Floats) -> Floats:
    error = mu - y
    return np.abs(error, out=error)


def _elementwise(error: Callable[[Floats, Floats], Floats]) -> Loss:
    def loss(data: Dataset, mu: Floats) -> Floats:
        if data.family == "binomial":  # both classes are off by the same amount
            return 2 * error(data.y[:, 1:], mu)
        errors = error(data.y[..., None], mu)
        return errors.sum(axis=1) if errors.ndim == 3 else errors

    return loss


def _glm_deviance(data: Dataset, mu: Floats) -> Floats:
    assert isinstance(data.family, Family)
    return data.family.unit_deviance(data.y[:, None], mu)


def _class_deviance(data: Dataset, mu: Floats) -> Floats:
    y = data.y
    if np.count_nonzero(y) == len(y) == np.count_nonzero(y == 1):  # plain labels need one log, not one a class
        own = _absolute_error(y[:, :1], mu) if mu.ndim == 2 else mu[np.arange(len(y)), y.argmax(axis=1)]
        np.log(own.clip(_CLIP, 1 - _CLIP, out=own), out=own)
        return np.multiply(own, -2, out=own)
    by_class = np.stack([1 - mu, mu], axis=1) if mu.ndim == 2 else mu
    return 2 * distributions.y_log_ratio(y[..., None], by_class.clip(_CLIP, 1 - _CLIP)).sum(axis=1)


def predicted_class(mu: Floats) -> Any:
    """The position of the likeliest class, the first of several. Binomial gives the second's probability."""
    if mu.ndim == 2:
        return (mu > 0.5).view(np.uint8)
    # Classes of equal size tie in a model with no columns, and rounding must not part them.
    return (mu >= mu.max(axis=1, keepdims=True) * (1 - 1e-14)).argmax(axis=1)


def _misclassified(data: Dataset, mu: Floats) -> Floats:
    chosen = predicted_class(mu)
    if mu.ndim == 2:  # arithmetic is several times faster than indexing
        return _absolute_error(data.y[:, 1:], chosen.astype(float))
    return 1 - np.take_along_axis(data.y, chosen, axis=1)


def by_column(mu: Floats) -> Floats:
    return np.require(mu.T, requirements=["C", "W"])


def _auc(data: Dataset, mu: Floats) -> Floats:
    return auc(data.weights * data.y[:, 0], data.weights * data.y[:, 1], by_column(mu))


def _concordance(data: Dataset, risk: Floats) -> Floats:
    return concordance(data.y, by_column(risk), data.weights)


def _cox_deviance(data: Dataset, risk: Floats) -> Floats:
    return breslow_deviance(risk_sets(data.y), data.y, by_column(risk), data.weights)


_MSE = Measure("Mean-Squared Error", _elementwise(distributions.squared_error))
_ERRORS = {"mse": _MSE, "mae": Measure("Mean Absolute Error", _elementwise(_absolute_error))}
_GAUSSIAN = {"deviance": replace(_MSE, name="Mean-squared Error"), **_ERRORS}
_CLASS = Measure("Misclassification Error", _misclassified)

MEASURES: dict[str, dict[str, Measure]] = {
    "gaussian": _GAUSSIAN,
    "binomial": {
        "deviance": Measure("Binomial Deviance", _class_deviance),
        "class": _CLASS,
        "auc": Measure("AUC", _auc, "fold", larger_is_better=True),
        **_ERRORS,
    },
    "poisson": {"deviance": Measure("Poisson Deviance", _elementwise(distributions.poisson_deviance)), **_ERRORS},
    "cox": {
        "deviance": Measure("Partial Likelihood Deviance", _cox_deviance, "training"),
        "C": Measure("C-index", _concordance, "fold", larger_is_better=True),
    },
    "multinomial": {"deviance": Measure("Multinomial Deviance", _class_deviance), "class": _CLASS, **_ERRORS},
    "mgaussian": _GAUSSIAN,
    "GLM": {"deviance": Measure("GLM Deviance", _glm_deviance), **_ERRORS},
}


def find_measure(family: str | Family, type_measure: Any) -> Measure:
    table = MEASURES[kind := family_kind(family)]
    if not isinstance(type_measure, str) or type_measure not in table:
        raise InputError(
            f"type_measure {type_measure!r} is not available for the {kind} family, which has "
            f"{list(table)}.{nearest(type_measure, table)}"
        )
    return table[type_measure]


def availableTypeMeasures(family: str | Family = "all") -> Any:
    """The values of `type_measure` for one family, or a dict of them for all.

    >>> import cvwrapr_py as cw
    >>> cw.availableTypeMeasures("cox")
    ['deviance', 'C']
    """
    kind = choice(family_kind(family), "family", ["all", *MEASURES])
    return {name: list(table) for name, table in MEASURES.items()} if kind == "all" else list(MEASURES[kind])
