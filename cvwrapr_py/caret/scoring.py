"""What `train` keeps of each fit's held-out predictions, and how it sums that up."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import number
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.caret.control import SummaryFunction
from cvwrapr_py.caret.grids import Point
from cvwrapr_py.caret.summaries import SUMMARIES
from cvwrapr_py.engine.fitted import Predictions
from cvwrapr_py.engine.protocol import listing
from cvwrapr_py.errors import InputError
from cvwrapr_py.measures.caret import Scores, cross_counts, ratio
from cvwrapr_py.measures.measure import by_class, predicted_class


class HeldOut(NamedTuple):
    """Predictions for `rows`: numbers or class codes as (rows, points), and `prob` as (rows, classes, points)."""

    rows: Ints
    pred: Any
    prob: Floats | None

    @classmethod
    def of(cls, said: Predictions, prob: bool, bounds: tuple[float, float]) -> HeldOut:
        if not said.fitted.target.levels:
            return cls(said.rows, said.response.clip(*bounds), None)
        return cls(said.rows, predicted_class(said.votes).astype(np.int64), by_class(said.response) if prob else None)

    @classmethod
    def joined(cls, parts: Sequence[HeldOut]) -> HeldOut:
        rows, pred, prob = zip(*parts, strict=True)
        return cls(np.concatenate(rows), np.concatenate(pred), None if prob[0] is None else np.concatenate(prob))

    def at(self, point: int) -> HeldOut:
        return HeldOut(self.rows, self.pred[:, [point]], None if self.prob is None else self.prob[..., [point]])


class Kept(NamedTuple):
    """Of one fit on one split. Each part is None if it is not wanted."""

    scores: Scores | None = None
    counts: Ints | None = None
    held_out: HeldOut | None = None


@dataclass(frozen=True, eq=False)
class Scoring:
    """The engine calls it with each fit's predictions. If they are `pooled`, they are scored later, all together."""

    y: Any
    weights: Floats | None
    levels: tuple[Any, ...]
    method: str
    summary: str | SummaryFunction
    prob: bool
    bounds: tuple[float, float]
    pooled: bool
    saving: bool
    announced: tuple[tuple[Point, str], ...]  # under verboseIter, each candidate's arguments and caret's words for it

    def __call__(self, said: Predictions) -> Kept:
        if self.announced and said.training is not None:
            fitted = said.fitted.learner.par_vals
            matching = (text for given, text in self.announced if listing(fitted | given) == listing(fitted))
            sys.stdout.write(f"- {said.training.split.label}: {next(matching, 'done')}\n")
        if not len(said.rows):  # a bootstrap sample can hold every row
            return Kept()
        held_out = HeldOut.of(said, self.prob, self.bounds)
        counts = cross_counts(self.y[said.rows], held_out.pred, len(self.levels)) if self.levels else None
        return Kept(None if self.pooled else self.score(held_out), counts, held_out if self.saving else None)

    def frame(self, held_out: HeldOut) -> pd.DataFrame:
        """caret's table of the predictions at the first point."""
        rows, columns = held_out.rows, {"pred": held_out.pred[:, 0], "obs": self.y[held_out.rows]}
        if self.levels:
            kind = pd.CategoricalDtype(list(self.levels))
            columns = {name: pd.Categorical.from_codes(codes, dtype=kind) for name, codes in columns.items()}
        if self.weights is not None:
            columns["weights"] = self.weights[rows]
        if held_out.prob is not None:
            columns |= dict(zip(self.levels, held_out.prob[..., 0].T, strict=True))
        return pd.DataFrame(columns | {"rowIndex": rows})

    def score(self, held_out: HeldOut) -> Scores:
        if isinstance(self.summary, str):
            with np.errstate(all="ignore"):
                return SUMMARIES[self.summary].score(self.y[held_out.rows], *held_out[1:], len(self.levels))
        by_point = [self._own_scores(held_out.at(point)) for point in range(held_out.pred.shape[1])]
        return {name: np.array([scores.get(name, np.nan) for scores in by_point]) for name in by_point[0]}

    def _own_scores(self, held_out: HeldOut) -> dict[str, float]:
        assert callable(self.summary)
        arguments = (self.frame(held_out), list(self.levels) or None, self.method)
        names = list(inspect.signature(self.summary).parameters)
        scores = self.summary(*arguments[: len(names)])
        if not isinstance(scores, Mapping | pd.Series) or not len(scores):
            raise InputError(f"summaryFunction must return a dict of scores by name, not a {type(scores).__name__}.")
        return {str(name): _score(value, f"summaryFunction's {name!r}") for name, value in scores.items()}


def _score(value: Any, name: str) -> float:
    if value is None or value is pd.NA:
        return np.nan
    return float(value) if isinstance(value, float | np.floating) else number(value, name)


def mean_and_sd(scores: Floats) -> tuple[Floats, Floats]:
    """Over the first axis, without the undefined scores. R adds in extended precision, and ties depend on that."""
    counts = (~np.isnan(scores)).sum(axis=0)
    with np.errstate(invalid="ignore"):
        means = np.asarray(np.nansum(scores, axis=0, dtype=np.longdouble) / counts, float)
        squares = np.where(np.isnan(scores), 0, (scores - means) ** 2).sum(axis=0)
    return means, np.sqrt(ratio(squares, (counts - 1).clip(min=0)))
