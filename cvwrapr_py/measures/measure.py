"""What a measure is, and the one registry of them.

A measure's function takes the truth as a Dataset, and predictions with the grid on their last axis: (rows, grid), or
(rows, classes or responses, grid). For two classes, (rows, grid) is the probability of the second.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.discovery import import_all
from cvwrapr_py.base.result import Result
from cvwrapr_py.tasks.dataset import Dataset

if TYPE_CHECKING:
    from cvwrapr_py.measures.own import OwnFunction

CLASSES = ("binomial", "multinomial")
NUMBERS = ("gaussian", "poisson", "GLM")
ANY_FAMILY = (*CLASSES, *NUMBERS, "mgaussian", "cox")
AGGREGATIONS: dict[str, Callable[[Floats], Any]] = {
    "mean": lambda scores: scores.mean(axis=0),
    "rmse": lambda scores: np.sqrt((scores**2).mean(axis=0)),
    "median": lambda scores: np.median(scores, axis=0),
    "sd": lambda scores: scores.std(axis=0, ddof=1) if len(scores) > 1 else scores[0] * np.nan,
}


@dataclass(frozen=True, eq=False, repr=False)
class Measure(Result):
    """What `makeMeasure` and `setAggregation` return, and what a measure's name stands for.

    `kind` is "row" for a mean of (rows, grid) losses, "fold" for (grid,) scores of a set of rows as a whole, and
    "training" for the Cox deviance, which can also use the predictions for the training rows.
    `aggr` says which rows are scored ("test", "train" or "all"), and how the splits' scores are summed up.
    `grouped` and `cox_scale` are as in `kfoldcv`. `needs` may hold these:

    - "prob": probabilities. Without it, a classifier's predictions serve only to choose its class.
    - "two classes", and "positive" if its function also takes the position of the positive class.
    - "chosen positive": the user must name that class if the labels are 0 and 1.
    - "equal weights": it cannot weight the rows.
    - "link": log relative risks, in which rounding makes no ties.
    - "squares": nothing but the mean squared error, which some models have without predicting.
    """

    id: str
    minimize: bool | None
    kind: Literal["row", "fold", "training"] = "fold"
    families: tuple[str, ...] = ANY_FAMILY
    needs: tuple[str, ...] = ()
    bounds: tuple[float, float] = (-math.inf, math.inf)
    aggr: str = "test.mean"
    title: str | None = None
    grouped: bool = True
    cox_scale: str = "events"
    positive: int = 1
    key: tuple[str, str] | None = None  # under which its function is registered
    own: OwnFunction | None = None

    _dispensable = ("own",)

    @property
    def name(self) -> str:
        return self.title or self.id

    @property
    def larger_is_better(self) -> bool:
        return self.minimize is False

    @property
    def rows(self) -> str:
        return self.aggr.partition(".")[0]

    @property
    def label(self) -> str:
        return f"{self.id.removesuffix('.' + self.aggr)}.{self.aggr}"

    def function(self, truth: Dataset, predictions: Floats) -> Floats:
        assert self.key is not None, "a user's function is called with a Prediction"
        function = _FUNCTIONS.get(self.key) or _loaded(self.key)
        if "positive" in self.needs:
            return function(truth, predictions, self.positive)
        return function(truth, predictions)

    def aggregate(self, scores: Floats) -> Any:
        """Of (splits,) or (splits, points) scores, over the splits where it is defined."""
        undefined = np.isnan(scores)
        if scores.ndim == 2 and undefined.any():
            return np.array([self.aggregate(column) for column in scores.T])
        defined = scores if scores.ndim == 2 else scores[~undefined]
        return AGGREGATIONS[self.aggr.partition(".")[2]](defined) if len(defined) else math.nan

    def to_frame(self) -> Any:
        """One row that describes it."""
        import pandas as pd

        return pd.DataFrame([{"id": self.id, "minimize": self.minimize, "aggr": self.aggr}])

    def _printout(self, digits: int) -> list[str]:
        return [f"Performance measure: {self.id}", f"Minimize: {self.minimize}", f"Aggregated by: {self.aggr}"]


_FUNCTIONS: dict[Any, Callable[..., Floats]] = {}
_REGISTERED: dict[str, list[Measure]] = {}


def register(package: str, function: Callable[..., Floats], id: str, minimize: bool, **fields: Any) -> Measure:
    """Make a measure known by its id. `package` is the name of the calling module, which is in this folder."""
    key = (package, f"{id} for {fields.get('families', ANY_FAMILY)[0]}")
    measure = Measure(id, minimize, key=key, **fields)
    _FUNCTIONS[key] = function
    _REGISTERED.setdefault(package, []).append(measure)
    return measure


def _loaded(key: Any) -> Callable[..., Floats]:
    import_all("measures")  # on a worker, or after a file was read
    return _FUNCTIONS[key]


def registered(first: str) -> Iterator[Measure]:
    """Every measure. Packages give one name to different measures, so those of the caller's package come first."""
    import_module(f"cvwrapr_py.measures.{first}")
    yield from _REGISTERED[first]
    import_all("measures")
    for package in sorted(_REGISTERED.keys() - {first}):
        yield from _REGISTERED[package]


def by_class(mu: Floats) -> Floats:
    """(rows, classes, grid), also for two classes."""
    return np.stack([1 - mu, mu], axis=1) if mu.ndim == 2 else mu


def predicted_class(mu: Floats) -> Any:
    """The position of the likeliest class, the first of several."""
    if mu.ndim == 2:
        return (mu > 0.5).view(np.uint8)
    # Classes of equal size tie in a model with no columns, and rounding must not part them.
    return (mu >= mu.max(axis=1, keepdims=True) * (1 - 1e-14)).argmax(axis=1)


def by_column(mu: Floats) -> Floats:
    return np.require(mu.T, requirements=["C", "W"])
