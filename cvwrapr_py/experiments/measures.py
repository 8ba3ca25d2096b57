"""mlr's measures, and users' own. Each scores one test set, without weights, and is NaN where undefined."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import argument_dict, checks_names, choice, flag, nearest
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.experiments.own_measures import OFFERED, OwnFunction
from cvwrapr_py.experiments.prediction import Prediction
from cvwrapr_py.families.distributions import squared_error
from cvwrapr_py.survival.concordance import auc, concordance
from cvwrapr_py.tasks.task import Target, Task

_TYPES = ("classif", "regr", "surv")
_DEFAULT = {"classif": "mmce", "regr": "mse", "surv": "cindex"}
_AGGREGATIONS: dict[str, Callable[[Floats], Any]] = {
    "test.mean": np.mean,
    "test.rmse": lambda scores: np.sqrt(np.mean(scores**2)),
    "test.median": np.median,
    "test.sd": lambda scores: np.std(scores, ddof=1) if len(scores) > 1 else math.nan,
}
_AGGREGATIONS |= {name.replace("test", "train"): function for name, function in _AGGREGATIONS.items()}
_CLIP = 1e-15


@dataclass(frozen=True, eq=False)
class Measure:
    """`needs` may hold "prob", "two classes" and "positive". A bare function has no known `minimize`."""

    id: str
    function: Callable[..., Any] = field(repr=False)
    minimize: bool | None
    types: tuple[str, ...] = ("classif",)
    needs: tuple[str, ...] = ()
    aggr: str = "test.mean"

    def __call__(self, pred: Prediction, task: Task | None = None, model: Callable[[], Any] = lambda: None) -> float:
        if not len(pred):  # a bootstrap sample can hold every row
            return math.nan
        return float(self.function(pred, task, model) if self.own else self.function(pred))

    @property
    def own(self) -> bool:
        """Whether it runs a user's code."""
        return isinstance(self.function, OwnFunction)

    @property
    def on_training(self) -> bool:
        return self.aggr.startswith("train")

    @property
    def label(self) -> str:
        return f"{self.id.removesuffix('.' + self.aggr)}.{self.aggr}"

    def aggregate(self, scores: Floats) -> float:
        defined = scores[~np.isnan(scores)]
        return float(_AGGREGATIONS[self.aggr](defined)) if len(defined) else math.nan

    def check(self, target: Target) -> None:
        levels = target.levels
        if target.type not in self.types:
            usable = [name for name, measure in MEASURES.items() if target.type in measure.types]
            raise InputError(f"measures has {self.id!r}, but a {target.type} task takes {usable}.")
        if {"two classes", "positive"} & set(self.needs) and len(levels) != 2:
            raise InputError(f"measures has {self.id!r}, which needs two classes, but the task has {len(levels)}.")
        coded = {label_text(level).upper() for level in levels} in ({"0", "1"}, {"FALSE", "TRUE"})
        if "positive" in self.needs and target.guessed and coded:
            raise InputError(
                f"{self.id} depends on which class is positive, and mlr would take {levels[0]!r}. "
                f"Make the task with positive={levels[1]!r} or positive={levels[0]!r}."
            )


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def _rate(cells: Callable[[int, int, int, int], tuple[int, int]], pred: Prediction) -> float:
    counts = pred.counts()
    (tp, fn), (fp, tn) = (counts[::-1, ::-1] if pred.target.positive else counts).tolist()
    return _ratio(*cells(tp, fn, fp, tn))


def _ber(pred: Prediction) -> float:
    counts = pred.counts()
    return np.mean([1 - _ratio(row[k], row.sum()) for k, row in enumerate(counts)]).item()


def _prob(pred: Prediction) -> Floats:
    assert pred.probabilities is not None
    return pred.probabilities


def _auc(pred: Prediction) -> float:
    positive = pred.target.positive
    cases = (pred.y == positive).astype(float)
    return auc(1 - cases, cases, _prob(pred)[:, positive][None].copy())[0]


def _logloss(pred: Prediction) -> float:
    return -np.log(_prob(pred)[np.arange(len(pred)), pred.y].clip(_CLIP, 1 - _CLIP)).mean()


def _mse(pred: Prediction) -> float:
    return squared_error(pred.y, pred.predicted).mean()


def _cindex(pred: Prediction) -> float:
    return concordance(pred.y, pred.predicted[None].copy(), np.ones(len(pred)))[0]


class _Builtin(Measure):
    def __reduce__(self) -> tuple[Any, ...]:
        name = self.id.partition(".")[0]
        return (as_measure, (name,)) if name == self.id else (setAggregation, (name, self.aggr))


_RATES: dict[str, tuple[Any, bool]] = {
    "tpr": (lambda tp, fn, fp, tn: (tp, tp + fn), False),
    "tnr": (lambda tp, fn, fp, tn: (tn, tn + fp), False),
    "fpr": (lambda tp, fn, fp, tn: (fp, tn + fp), True),
    "fnr": (lambda tp, fn, fp, tn: (fn, tp + fn), True),
    "ppv": (lambda tp, fn, fp, tn: (tp, tp + fp), False),
    "npv": (lambda tp, fn, fp, tn: (tn, tn + fn), False),
    "f1": (lambda tp, fn, fp, tn: (2 * tp, 2 * tp + fp + fn), False),
}
_REGR = ("regr",)
MEASURES: dict[str, Measure] = {
    measure.id: measure
    for measure in [
        _Builtin("mmce", lambda p: np.count_nonzero(p.y != p.predicted) / len(p), True),
        _Builtin("acc", lambda p: np.count_nonzero(p.y == p.predicted) / len(p), False),
        _Builtin("ber", _ber, True),
        *(_Builtin(id, functools.partial(_rate, f), low, needs=("positive",)) for id, (f, low) in _RATES.items()),
        _Builtin("auc", _auc, False, needs=("prob", "two classes")),
        _Builtin("logloss", _logloss, True, needs=("prob",)),
        _Builtin("brier", lambda p: squared_error(p.y, _prob(p)[:, 1]).mean(), True, needs=("prob", "two classes")),
        _Builtin("mse", _mse, True, _REGR),
        _Builtin("rmse", lambda p: math.sqrt(_mse(p)), True, _REGR, aggr="test.rmse"),
        _Builtin("mae", lambda p: np.abs(p.y - p.predicted).mean(), True, _REGR),
        _Builtin("rsq", lambda p: 1 - _ratio(_mse(p), p.y.var() if np.ptp(p.y) else 0), False, _REGR),
        _Builtin("cindex", _cindex, False, ("surv",)),
    ]
}


def as_measure(measure: Any) -> Measure:
    if isinstance(measure, Measure):
        return measure
    if callable(measure):
        own = OwnFunction.of(measure, {})
        name = getattr(getattr(measure, "func", measure), "__name__", type(measure).__name__)
        return Measure(name.strip("<>"), own, None, _TYPES, own.needs)
    if not isinstance(measure, str) or measure not in MEASURES:
        raise InputError(
            f"measures has {measure!r}, but takes functions and {list(MEASURES)}.{nearest(measure, MEASURES)}"
        )
    return MEASURES[measure]


def as_measures(measures: Any, target: Target | None) -> tuple[Measure, ...]:
    """With no target, there is no default and nothing to check against."""
    if measures is None:
        return () if target is None else (MEASURES[_DEFAULT[target.type]],)
    if isinstance(measures, Mapping):  # an R list with names, which mlr ignores too
        measures = list(measures.values())
    found = tuple(map(as_measure, measures if isinstance(measures, list | tuple) else [measures]))
    ids = [measure.id for measure in found]
    if not ids or len(set(ids)) < len(ids):
        raise InputError(
            f"measures must be one or more with distinct ids, not {ids}. makeMeasure gives a function an id."
        )
    if target is not None:
        for measure in found:
            measure.check(target)
    return found


def needs_prob(measures: Sequence[Measure]) -> str | None:
    """The id of the first measure that needs probabilities."""
    return next((measure.id for measure in measures if "prob" in measure.needs), None)


@checks_names
def setAggregation(measure: Any, aggr: str) -> Measure:
    """A measure summed up over splits by "test.mean", "test.median", "test.rmse" or "test.sd", which joins its id.

    With "train" in place of "test", it scores the training rows.

    >>> from cvwrapr_py.experiments import setAggregation
    >>> setAggregation("mmce", "train.mean").id
    'mmce.train.mean'
    """
    known, aggr = as_measure(measure), choice(aggr, "aggr", _AGGREGATIONS)
    return replace(known, id=f"{known.id.removesuffix('.' + known.aggr)}.{aggr}", aggr=aggr)


@checks_names
def makeMeasure(
    id: str,
    minimize: bool,
    properties: Sequence[str] | str = (),
    fun: Callable[..., Any] | None = None,
    extra_args: Mapping[str, Any] | None = None,
    aggr: str = "test.mean",
    best: float | None = None,
    worst: float | None = None,
    name: str | None = None,
    note: str = "",
) -> Measure:
    """Your own measure. `fun` takes `(truth, response)`, or any of `truth`, `response`, `prob` and mlr's
    `task`, `model`, `pred`, `feats` and `extra_args` by those names.

    `properties` may name the types of task that it suits, and "req.prob". `aggr` is as in `setAggregation`.
    `best`, `worst`, `name` and `note` only describe it.

    >>> import cvwrapr_py as cw
    >>> worst = cw.makeMeasure("worst", True, fun=lambda truth, response: abs(truth - response).max())
    >>> task = cw.makeRegrTask(data={"x": [1, 2, 3], "y": [1, 2, 6]}, target="y")
    >>> cw.performance(cw.predict(cw.train("regr.featureless", task), task), worst).to_dict()
    {'worst': 3.0}
    """
    if not callable(fun):
        raise InputTypeError(f"fun must be a function, not {fun!r}. Pass it by name: the third argument is properties.")
    known = (*_TYPES, "classif.multi", "response", *(f"req.{name}" for name in (*OFFERED[:4], "truth", "prob")))
    listed = [
        choice(item, "properties", known) for item in ([properties] if isinstance(properties, str) else properties)
    ]
    types = tuple(kind for kind in _TYPES if any(item.startswith(kind) for item in listed)) or _TYPES
    own = OwnFunction.of(fun, argument_dict(extra_args, "extra_args"))
    needs = ("prob",) if "req.prob" in listed else own.needs
    return Measure(str(id), own, flag(minimize, "minimize"), types, needs, choice(aggr, "aggr", _AGGREGATIONS))
