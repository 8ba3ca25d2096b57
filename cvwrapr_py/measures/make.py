"""`makeMeasure` and `setAggregation`."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, get_args

from cvwrapr_py.base.arguments import argument_dict, checks_names, choice, flag
from cvwrapr_py.errors import InputTypeError
from cvwrapr_py.measures.choice import as_measure
from cvwrapr_py.measures.measure import ANY_FAMILY, CLASSES, NUMBERS, Measure
from cvwrapr_py.measures.own import OFFERED, OwnFunction

Aggregation = Literal[
    "test.mean", "test.rmse", "test.median", "test.sd", "train.mean", "train.rmse", "train.median", "train.sd"
]
_FAMILIES = {"classif": CLASSES, "classif.multi": CLASSES, "regr": (*NUMBERS, "mgaussian"), "surv": ("cox",)}
_PROPERTIES = (*_FAMILIES, "response", *(f"req.{name}" for name in (*OFFERED[:4], "truth", "prob")))


@checks_names
def setAggregation(measure: str | Measure | Callable[..., Any], aggr: Aggregation) -> Measure:
    """Change how a measure is summed up over the splits.

    Parameters
    ----------
    measure : str, Measure or function
        The measure.
    aggr : str
        "test.mean", "test.median", "test.rmse" or "test.sd". With "train" in place of "test", the training rows
        are scored.

    Returns
    -------
    Measure
        Its id ends with `aggr`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.setAggregation("mmce", "train.mean").id
    'mmce.train.mean'
    """
    known = as_measure(measure)
    choice(aggr, "aggr", get_args(Aggregation))
    return replace(known, id=f"{known.id.removesuffix('.' + known.aggr)}.{aggr}", aggr=aggr)


@checks_names
def makeMeasure(
    id: str,
    minimize: bool,
    properties: Sequence[str] | str = (),
    fun: Callable[..., Any] | None = None,
    extra_args: Mapping[str, Any] | None = None,
    aggr: Aggregation = "test.mean",
    best: float | None = None,
    worst: float | None = None,
    name: str | None = None,
    note: str = "",
) -> Measure:
    """Make your own measure, for `kfoldcv`, `resample`, tuning and every other function that takes one.

    Parameters
    ----------
    id : str
        Its name in results.
    minimize : bool
        Whether lower scores are better.
    properties : str or list of str, optional
        The types of task that it suits ("classif", "regr", "surv"), and "req.prob" if it needs probabilities.
    fun : function
        It takes `(truth, response)`, or any of `truth`, `response`, `prob`, `weights` and mlr's `task`, `model`,
        `pred`, `feats` and `extra_args` by those names. It returns one number.
    extra_args : dict, optional
        What `fun` gets as `extra_args`.
    aggr : str, default "test.mean"
        How the splits' scores are summed up, as in `setAggregation`.
    best, worst : float, optional
        The ends of its range, within which intervals stay.
    name : str, optional
        A longer name, for the printout and the plot of a cross-validation curve.
    note : str
        Accepted for scripts from mlr, and not used.

    Returns
    -------
    Measure

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> worst = cw.makeMeasure("worst", True, fun=lambda truth, response: abs(truth - response).max())
    >>> task = cw.makeRegrTask(data={"x": [1, 2, 3], "y": [1, 2, 6]}, target="y")
    >>> cw.performance(cw.predict(cw.train("regr.featureless", task), task), worst).to_dict()
    {'worst': 3.0}
    """
    if not callable(fun):
        raise InputTypeError(f"fun must be a function, not {fun!r}. Pass it by name: the third argument is properties.")
    listed = [properties] if isinstance(properties, str) else list(properties)
    families = tuple(f for item in listed for f in _FAMILIES.get(choice(item, "properties", _PROPERTIES), ()))
    own = OwnFunction.of(fun, argument_dict(extra_args, "extra_args"))
    low, high = (best, worst) if flag(minimize, "minimize") else (worst, best)
    return Measure(
        str(id),
        bool(minimize),
        families=families or ANY_FAMILY,
        needs=("prob",) if "req.prob" in listed else own.needs,
        bounds=(-math.inf if low is None else float(low), math.inf if high is None else float(high)),
        aggr=choice(aggr, "aggr", get_args(Aggregation)),
        title=name,
        own=own,
    )
