"""kknn's weighted nearest neighbours (Hechenbichler and Schliep, 2004; Samworth, 2012)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import flag
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.engine.protocol import Model
from cvwrapr_py.engine.training import Training
from cvwrapr_py.errors import InputError
from cvwrapr_py.learners.moments import spread_of
from cvwrapr_py.learners.named import CLASSIFIER, Check, at_least_1, one_of, positive, register
from cvwrapr_py.tasks.features import Encoder, Features

_TINY = 1e-6
_BLOCK = 2**23
_TREE_COLUMNS = 8
# Weights, up to a factor, from the distance as a share of that of neighbour k + 1.
_BY_DISTANCE: dict[str, Callable[[Floats], Floats]] = {
    "rectangular": np.ones_like,
    "triangular": lambda u: 1 - u,
    "epanechnikov": lambda u: 1 - u**2,
    "biweight": lambda u: (1 - u**2) ** 2,
    "triweight": lambda u: (1 - u**2) ** 3,
    "cos": lambda u: np.cos(np.pi / 2 * u),
    "inv": np.reciprocal,
    "gaussian": lambda u: np.exp((u * NormalDist().inv_cdf(0.5 / (u.shape[1] + 1))) ** 2 / -2),
}
KERNELS = ("optimal", "rank", *_BY_DISTANCE)


def _distances(new: Floats, others: Floats, power: float) -> Floats:
    """(new rows, candidates). Added up column by column, so that no distance depends on the rest of the batch."""
    total = np.zeros((len(new), others.shape[1]))
    for j in range(new.shape[1]):
        total += np.abs(others[..., j] - new[:, j, None]) ** power
    return total ** (1 / power)


def _candidates(x: Floats, new: Floats, size: int, power: float) -> Ints:
    """The positions of about the `size` nearest rows, ascending."""
    if size >= len(x) or len(x) * len(new) <= 5_000:
        return np.broadcast_to(np.arange(len(x)), (len(new), len(x)))
    if x.shape[1] <= _TREE_COLUMNS and power >= 1:
        from scipy.spatial import KDTree

        return np.sort(KDTree(x, 32, balanced_tree=False).query(new, size, p=power)[1], axis=1)
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=size, algorithm="brute", p=power).fit(x)
    return np.sort(search.kneighbors(new, return_distance=False), axis=1)


def _first_copies(x: Floats, most: int) -> Ints:
    """The positions of the rows that have fewer than `most` equal rows before them, ascending."""
    order = np.lexsort(x.T)
    surplus = (x[order[most:]] == x[order[:-most]]).all(axis=1)
    return np.delete(np.arange(len(x)), order[most:][surplus])


def _nearest(x: Floats, new: Floats, wanted: int, power: float) -> tuple[Floats, Ints]:
    """Distances and positions, nearest first, and among equals the earlier row first.

    A library's search breaks ties in its own way, so it only proposes rows. Where the farthest of them is no farther
    than the last one wanted, it is asked for more.
    """
    distances, found = np.empty((len(new), wanted)), np.empty((len(new), wanted), np.int64)
    open_rows, size, kept = np.arange(len(new)), wanted + 1, np.arange(len(x))
    while len(open_rows):
        step, unsettled = max(_BLOCK // (size * x.shape[1]), 1), []
        for rows in np.array_split(open_rows, -(-len(open_rows) // step)):
            near = _candidates(x, new[rows], size, power)
            every = near.shape[1] == len(x)
            apart = _distances(new[rows], x[None] if every else x[near], power)
            order = np.argsort(apart, axis=1, kind="stable")[:, :wanted]
            distances[rows], found[rows] = np.take_along_axis(apart, order, 1), kept[np.take_along_axis(near, order, 1)]
            if not every:
                unsettled += rows[apart.max(axis=1) <= distances[rows, -1] * (1 + _TINY) + _TINY].tolist()
        open_rows, size = np.array(unsettled, np.int64), 4 * size
        if len(open_rows) * size > len(x):  # factors give thousands of equal rows, of which only the first can count
            first = _first_copies(x, wanted)
            x, kept = x[first], kept[first]
    return distances, found


@dataclass(frozen=True, eq=False)
class Neighbours(Model):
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
    def votes(self) -> bool:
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


_PARAMETERS: dict[str, Check] = {"k": at_least_1, "distance": positive, "kernel": one_of(*KERNELS), "scale": flag}
register("classif.kknn", kknn, _PARAMETERS, CLASSIFIER, heavy=10_000)
register("regr.kknn", kknn, _PARAMETERS, heavy=10_000)
