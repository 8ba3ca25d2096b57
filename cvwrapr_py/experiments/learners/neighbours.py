"""kknn's weighted nearest neighbours (Hechenbichler and Schliep, 2004; Samworth, 2012)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.threads import one_core
from cvwrapr_py.errors import InputError
from cvwrapr_py.experiments.learners.base import Predictor, Training, spread_of
from cvwrapr_py.tasks.features import Encoder, Features

_TINY = 1e-6
# Weights, up to a factor, from the distance as a share of that of neighbour k + 1.
_BY_DISTANCE: dict[str, Callable[[Floats], Floats]] = {
    "rectangular": np.ones_like,
    "triangular": lambda u: 1 - u,
    "epanechnikov": lambda u: 1 - u**2,
    "biweight": lambda u: (1 - u**2) ** 2,
    "triweight": lambda u: (1 - u**2) ** 3,
    "cos": lambda u: np.cos(np.pi / 2 * u),
    "inv": np.reciprocal,
    "gaussian": lambda u: np.exp((u * ndtri(0.5 / (u.shape[1] + 1))) ** 2 / -2),
}
KERNELS = ("optimal", "rank", *_BY_DISTANCE)


def _nearest(x: Floats, new: Floats, count: int, power: float) -> tuple[Floats, Ints]:
    """Distances and positions, nearest first, and among equals the earlier row first."""
    if len(x) * len(new) <= 20_000:
        from scipy.spatial.distance import cdist

        distances = cdist(new, x, "minkowski", p=power)
        found = np.argsort(distances, axis=1, kind="stable")[:, :count]
        return np.take_along_axis(distances, found, axis=1), found
    from sklearn.neighbors import NearestNeighbors

    algorithm = "kd_tree" if x.shape[1] <= 6 and len(new) > 100 and power >= 1 else "brute"
    with one_core():  # or which of several equally near rows is found would depend on the threads
        distances, found = NearestNeighbors(n_neighbors=count, algorithm=algorithm, p=power).fit(x).kneighbors(new)
    order = np.lexsort((found, distances))
    return np.take_along_axis(distances, order, axis=1), np.take_along_axis(found, order, axis=1)


@dataclass(frozen=True, eq=False)
class Neighbours(Predictor):
    """`y` is the numbers to average, or class codes if there are `classes`."""

    encoder: Encoder
    centre: Floats
    factor: Floats
    x: Floats
    y: Any
    classes: int
    k: int
    distance: float
    kernel: str

    def _weights(self, distances: Floats) -> Floats:
        k, near = self.k, distances[:, : self.k]
        if self.kernel == "optimal":
            d, rank = len(self.encoder.codings), np.arange(k + 1)
            return np.broadcast_to(1 + d / 2 - d * np.diff(rank ** (1 + 2 / d)) / (2 * k ** (2 / d)), near.shape)
        if self.kernel == "rank":
            from scipy.stats import rankdata

            return k + 1 - rankdata(near, axis=1)
        return _BY_DISTANCE[self.kernel]((near / np.maximum(distances[:, -1:], _TINY)).clip(_TINY, 1 - _TINY))

    @property
    def votes(self) -> bool:  # type: ignore[override]
        return self.kernel == "rectangular"

    def predict(self, data: Features, rows: Ints) -> Floats:
        return self._average(data, rows, self.votes)

    def probabilities(self, data: Features, rows: Ints) -> Floats:
        return self._average(data, rows, False)

    def _average(self, data: Features, rows: Ints, break_ties: bool) -> Floats:
        new = (self.encoder.matrix(data, rows) - self.centre) * self.factor
        distances, found = _nearest(self.x, new, min(self.k + 1, len(self.x)), self.distance)
        weights, y = self._weights(distances), self.y[found[:, : self.k]]
        weights = weights / weights.sum(axis=1, keepdims=True)
        if not self.classes:
            return (weights * y).sum(axis=1)
        if break_ties:  # of classes that tie, the one whose last neighbour is nearest wins
            weights = weights * (1 - 1e-10 * 0.5 ** np.arange(self.k)[::-1])
        cells = y + self.classes * np.arange(len(y))[:, None]
        totals: Any = np.bincount(cells.ravel(), weights.ravel(), len(y) * self.classes)
        return totals.reshape(len(y), -1)


def _scaled(training: Training, scale: bool, distance: float) -> tuple[Encoder, Floats, Floats, Floats]:
    """A factor's columns share one spread, and together count as one column. A constant one does not count."""
    encoder, x = training.design("steps")
    if not x.shape[1]:
        raise InputError("kknn needs at least one feature that varies.")
    mean, variance = spread_of(x)
    width = np.bincount(encoder.source)[encoder.source]
    pooled = np.bincount(encoder.source, variance)[encoder.source] / width
    factor = (pooled > 0) * width ** (-1 / distance) / (np.sqrt(np.where(pooled > 0, pooled, 1)) if scale else 1)
    return encoder, mean, factor, (x - mean) * factor


def kknn(
    training: Training, k: int = 7, distance: float = 2, kernel: str = "optimal", scale: bool = True
) -> Neighbours:
    if k > len(training.rows):
        raise InputError(f"k is {k}, but there are only {len(training.rows)} training rows.")
    scaled = training.once(("kknn", scale, distance), lambda: _scaled(training, scale, distance))
    return Neighbours(*scaled, training.y, len(training.classes), k, distance, kernel)
