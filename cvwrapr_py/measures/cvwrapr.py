"""The measures of cvwrapr and glmnet."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Literal, overload

import numpy as np

from cvwrapr_py.base.arguments import choice
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.families.distributions import Family, family_kind, poisson_deviance, squared_error, y_log_ratio
from cvwrapr_py.measures.measure import CLASSES, Measure, by_class, by_column, predicted_class, register
from cvwrapr_py.survival.concordance import auc, concordance
from cvwrapr_py.survival.deviance import breslow_deviance
from cvwrapr_py.survival.risk_sets import risk_sets
from cvwrapr_py.tasks.dataset import Dataset

_CLIP = 1e-5
Loss = Callable[[Dataset, Floats], Floats]


def _second(mu: Floats) -> Floats:
    """The probability of the second of two classes."""
    return mu if mu.ndim == 2 else mu[:, 1]


def _absolute_error(y: Floats, mu: Floats) -> Floats:
    error = mu - y
    return np.abs(error, out=error)


def _elementwise(error: Callable[[Floats, Floats], Floats]) -> Loss:
    def loss(data: Dataset, mu: Floats) -> Floats:
        if data.family == "binomial":  # both classes are off by the same amount
            return 2 * error(data.y[:, 1:], _second(mu))
        errors = error(data.y[..., None], mu)
        return errors.sum(axis=1) if errors.ndim == 3 else errors

    return loss


squared_errors, absolute_errors = _elementwise(squared_error), _elementwise(_absolute_error)


def _glm_deviance(data: Dataset, mu: Floats) -> Floats:
    assert isinstance(data.family, Family)
    return data.family.unit_deviance(data.y[:, None], mu)


def _class_deviance(data: Dataset, mu: Floats) -> Floats:
    y = data.y
    if np.count_nonzero(y) == len(y) == np.count_nonzero(y == 1):  # plain labels need one log, not one a class
        own = _absolute_error(y[:, :1], mu) if mu.ndim == 2 else mu[np.arange(len(y)), y.argmax(axis=1)]
        np.log(own.clip(_CLIP, 1 - _CLIP, out=own), out=own)
        return np.multiply(own, -2, out=own)
    return 2 * y_log_ratio(y[..., None], by_class(mu).clip(_CLIP, 1 - _CLIP)).sum(axis=1)


def misclassified(data: Dataset, mu: Floats) -> Floats:
    chosen = predicted_class(mu)
    if mu.ndim == 2:  # arithmetic is several times faster than indexing
        return _absolute_error(data.y[:, 1:], chosen.astype(float))
    return 1 - data.y[np.arange(len(chosen))[:, None], chosen]


def _auc(data: Dataset, mu: Floats) -> Floats:
    return auc(data.weights * data.y[:, 0], data.weights * data.y[:, 1], by_column(_second(mu)))


def c_index(data: Dataset, risk: Floats) -> Floats:
    return concordance(data.y, by_column(risk), data.weights)


def _cox_deviance(data: Dataset, risk: Floats) -> Floats:
    return breslow_deviance(risk_sets(data.y), data.y, by_column(risk), data.weights)


MEASURES: dict[str, dict[str, Measure]] = {}


def _add(family: str, id: str, title: str, function: Loss, kind: str = "row") -> None:
    ranks = kind == "fold"
    needs = ["prob"] if family in CLASSES and id != "class" else []
    if id == "mse" or (id == "deviance" and function is squared_errors):
        needs.append("squares")
    bounds = (0, 1) if ranks or id == "class" else (0, math.inf)
    fields = {"kind": kind, "families": (family,), "needs": tuple(needs), "bounds": bounds, "title": title}
    MEASURES.setdefault(family, {})[id] = register("cvwrapr", function, id, not ranks, **fields)


# In the order of R's `availableTypeMeasures`.
_add("gaussian", "deviance", "Mean-squared Error", squared_errors)
_add("binomial", "deviance", "Binomial Deviance", _class_deviance)
_add("binomial", "class", "Misclassification Error", misclassified)
_add("binomial", "auc", "AUC", _auc, "fold")
_add("poisson", "deviance", "Poisson Deviance", _elementwise(poisson_deviance))
_add("cox", "deviance", "Partial Likelihood Deviance", _cox_deviance, "training")
_add("cox", "C", "C-index", c_index, "fold")
_add("multinomial", "deviance", "Multinomial Deviance", _class_deviance)
_add("multinomial", "class", "Misclassification Error", misclassified)
_add("mgaussian", "deviance", "Mean-squared Error", squared_errors)
_add("GLM", "deviance", "GLM Deviance", _glm_deviance)
for _family in ("gaussian", "binomial", "poisson", "multinomial", "mgaussian", "GLM"):
    _add(_family, "mse", "Mean-Squared Error", squared_errors)
    _add(_family, "mae", "Mean Absolute Error", absolute_errors)


@overload
def availableTypeMeasures(family: Literal["all"] = "all") -> dict[str, list[str]]: ...
@overload
def availableTypeMeasures(
    family: Literal["gaussian", "binomial", "poisson", "cox", "multinomial", "mgaussian", "GLM"] | Family,
) -> list[str]: ...
def availableTypeMeasures(family: str | Family = "all") -> Any:
    """The names that cvwrapr has for `type_measure`.

    Parameters
    ----------
    family : str or Family, default "all"
        A family's name, a family object, or "all".

    Returns
    -------
    list of str
        For "all", a dict of such lists by family.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.availableTypeMeasures("cox")
    ['deviance', 'C']
    """
    kind = choice(family_kind(family), "family", ["all", *MEASURES])
    return {name: list(table) for name, table in MEASURES.items()} if kind == "all" else list(MEASURES[kind])
