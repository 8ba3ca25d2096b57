"""Weighted totals of a measure over rows, and how such totals combine."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.tasks.dataset import Dataset

_BLOCK = 2**16  # losses are taken in blocks that stay in the cache


class Score(NamedTuple):
    """`total` is the weight times the mean score, or NaN if there is none. `scatter` is about that mean.

    For the grouped Cox deviance, `deviances` has that of all rows and that of the training rows.
    """

    weight: float
    total: Floats
    scatter: Any = 0.0
    deviances: Floats | None = None


def pool(scores: Sequence[Score]) -> Score:
    """Each score has positive weight."""
    weights, totals = np.array([s.weight for s in scores]), np.array([s.total for s in scores])
    weight, total = weights.sum(), totals.sum(axis=0)
    between = weights @ (totals / weights[:, None] - total / weight) ** 2
    return Score(weight, total, between + sum(s.scatter for s in scores))


def combine(parts: Sequence[Score]) -> Score:
    """The score of one set of rows, from those of its parts. Some may have no weight."""
    weighted = [part for part in parts if part.weight] or parts[:1]
    if len(weighted) == 1:
        return weighted[0]
    with np.errstate(all="ignore"):
        return pool(weighted)


def row_score(measure: Measure, data: Dataset, predictions: Floats, spread: bool = False) -> Score:
    """A row measure over all of `data`. A loss that is undefined counts as infinite."""
    if np.count_nonzero(data.weights) < len(data):
        rows = data.weights.nonzero()[0]
        data, predictions = data.take(rows), predictions[rows]
    if not len(data):
        return Score(0.0, np.zeros(predictions.shape[-1]))
    size, parts = max(_BLOCK // predictions[0].size, 16), []
    with np.errstate(all="ignore"):
        for top in range(0, len(data), size):
            part = data.take(slice(top, top + size)) if len(data) > size else data
            loss = measure.function(part, predictions[top : top + size])
            weight, total = part.weights.sum(), part.weights @ loss
            parts.append(Score(weight, total, part.weights @ (loss - total / weight) ** 2 if spread else 0.0))
    score = combine(parts)
    return Score(score.weight, np.fmin(score.total, np.inf), score.scatter if spread else 0.0)
