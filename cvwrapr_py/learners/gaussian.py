"""Classifiers that give each class a normal distribution, with the divisors of MASS and e1071."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.data.numeric import as_vector
from cvwrapr_py.engine.protocol import Model
from cvwrapr_py.engine.training import Training
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.families.distributions import to_response
from cvwrapr_py.formula.values import Labels, as_labels, take
from cvwrapr_py.learners.moments import spread_of
from cvwrapr_py.learners.named import CLASSIFIER, at_least_0, positive, register
from cvwrapr_py.tasks.features import Encoder, Features

_FLOOR = 0.001  # what e1071 puts in place of a probability or a standard deviation of 0
_UNDERFLOW = -745.0


def _prior(training: Training, prior: Floats | None = None) -> Floats:
    if prior is None:
        return np.bincount(training.y) / len(training.y)
    if len(prior) != len(training.task.class_levels):
        raise InputError(f"prior has {len(prior)} values for {len(training.task.class_levels)} classes.")
    return prior[training.classes]


def _by_class(training: Training, x: Floats) -> list[Floats]:
    return [x[training.y == k] for k in range(len(training.classes))]


@dataclass(frozen=True, eq=False)
class Discriminant(Model):
    """`scaling[k]` whitens class k's columns. The linear discriminant has one for all classes."""

    encoder: Encoder
    prior: Floats
    means: Floats
    scaling: list[Floats]
    log_dets: Any = 0.0

    def predict(self, data: Features, rows: Ints) -> Floats:
        x = self.encoder.matrix(data, rows)
        if len(self.scaling) == 1:
            centre = self.prior @ self.means
            means = (self.means - centre) @ self.scaling[0]
            scores = (x - centre) @ (self.scaling[0] @ means.T) - (means**2).sum(axis=1) / 2
        else:
            white = ((x - mean) @ scaling for mean, scaling in zip(self.means, self.scaling, strict=True))
            scores = np.column_stack([np.einsum("ij,ij->i", z, z) for z in white]) / -2
        with np.errstate(divide="ignore"):
            return to_response("multinomial", scores + np.log(self.prior) - self.log_dets / 2)


def _whitening(residuals: Floats, df: int, used: Any, tol: float) -> tuple[Floats, float]:
    """A matrix that gives the `used` columns unit covariance where they vary, and the log determinant."""
    covariance = (residuals.T @ residuals)[np.ix_(used, used)] / df
    sd = np.sqrt(covariance.diagonal())
    values, vectors = np.linalg.eigh(covariance / sd / sd[:, None])
    kept = values > tol**2
    scaling = np.zeros((len(used), kept.sum()))
    scaling[used] = vectors[:, kept] / np.sqrt(values[kept]) / sd[:, None]
    return scaling, np.log(values[kept]).sum() + 2 * np.log(sd).sum()


def _class_moments(training: Training) -> tuple[Encoder, list[Floats], Floats, Floats, Any]:
    """Each class's residuals, means and variances, and which columns vary at all. The others tell nothing."""
    encoder, x = training.design("contrasts")
    groups = _by_class(training, x)
    means, variances = (np.array(moment) for moment in zip(*map(spread_of, groups), strict=True))
    for group, mean in zip(groups, means, strict=True):
        group -= mean
    return encoder, groups, means, variances, variances.any(axis=0) | (means != means[0]).any(axis=0)


def lda(training: Training, prior: Floats | None = None, tol: float = 1e-4) -> Discriminant:
    encoder, groups, means, variances, used = _class_moments(training)
    for j in np.flatnonzero(used & ~variances.any(axis=0)):
        raise InputError(f"Column {encoder.names[j]!r} is constant within each class, which lda cannot fit.")
    scaling = _whitening(np.concatenate(groups), len(training.y) - len(groups), used, tol)[0]
    if scaling.shape[1] < used.sum():
        warn(FitWarning("classif.lda: the columns are collinear."))
    return Discriminant(encoder, _prior(training, prior), means, [scaling])


def qda(training: Training, prior: Floats | None = None) -> Discriminant:
    encoder, groups, means, variances, used = _class_moments(training)
    fits = []
    for label, group, variance in zip(training.labels, groups, variances, strict=True):
        if len(group) <= used.sum():
            raise InputError(
                f"Class {label!r} has {len(group)} training rows, too few for qda on {used.sum()} columns."
            )
        for j in np.flatnonzero(used & (variance == 0)):
            raise InputError(f"Column {encoder.names[j]!r} is constant in class {label!r}, which qda cannot fit.")
        fits.append(_whitening(group, len(group) - 1, used, 1e-6))
        if fits[-1][0].shape[1] < used.sum():
            raise InputError(f"The columns are collinear in class {label!r}, which qda cannot fit.")
    scalings, log_dets = zip(*fits, strict=True)
    return Discriminant(encoder, _prior(training, prior), means, list(scalings), np.array(log_dets))


@dataclass(frozen=True, eq=False)
class NaiveBayes(Model):
    """`normals` has each class's mean and sd, and `tables` a factor's levels with their log probabilities."""

    prior: Floats
    normals: dict[str, tuple[Floats, Floats]]
    tables: dict[str, tuple[tuple[str, ...], Floats]]

    def predict(self, data: Features, rows: Ints) -> Floats:
        scores = np.tile(np.log(self.prior)[:, None], len(rows))
        for name, (mean, sd) in self.normals.items():
            values, spread = data.values[name].array[rows], np.where(sd > 0, sd, _FLOOR)
            density = ((values - mean) / spread) ** 2 / -2 - np.log(spread * np.sqrt(2 * np.pi))
            if not sd.all():  # a class that has shown one value only does not rule out the others
                density[(sd == 0) & (density < _UNDERFLOW)] = np.log(_FLOOR)
            scores += np.where(np.isnan(values), 0, density)
        for name, (levels, table) in self.tables.items():
            scores += table[:, as_labels(take(data.values[name], rows)).codes_in(levels)]
        return to_response("multinomial", scores.T)


def naive_bayes(training: Training, laplace: float = 0) -> NaiveBayes:
    """A missing value, or a level that no training row has, says nothing about the class."""
    count, normals, tables = len(training.classes), {}, {}
    for name, column in training.task.features.values.items():
        value, y = take(column, training.rows), training.y
        if name in training.task.features.incomplete:
            known = np.flatnonzero(~value.missing())
            value, y = take(value, known), y[known]
        sizes = np.bincount(y, minlength=count)
        if isinstance(value, Labels) or value.kind == "logical":
            labels = as_labels(value).drop_unused()
            width = len(labels.levels)
            counts = np.bincount(y * width + labels.array, minlength=count * width).reshape(count, width) + laplace
            shares = np.where(counts > 0, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300), _FLOOR)
            tables[name] = labels.levels, np.column_stack([np.log(shares), np.zeros(count)])
            continue
        if sizes.min() < 2:
            label = training.labels[sizes.argmin()]
            raise InputError(f"Class {label!r} has {sizes.min()} training values of {name!r}, and a variance needs 2.")
        origin = np.empty(count)
        origin[y] = value.array  # any of the class's own values, so that a constant leaves exactly 0
        shifted = value.array - origin[y]
        rest = np.bincount(y, shifted) / sizes
        sd = np.sqrt(np.bincount(y, (shifted - rest[y]) ** 2) / (sizes - 1))
        normals[name] = (origin + rest)[:, None], sd[:, None]
    return NaiveBayes(_prior(training), normals, tables)


def _shares(value: Any, name: str) -> Floats:
    prior = as_vector(value, name).copy()
    if (prior < 0).any() or abs(prior.sum() - 1) > 1e-5:
        raise InputError(f"{name} must be a probability for each class, in their order, that sum to 1.")
    return prior


register("classif.lda", lda, {"prior": _shares, "tol": positive}, CLASSIFIER)
register("classif.qda", qda, {"prior": _shares}, CLASSIFIER)
register("classif.naiveBayes", naive_bayes, {"laplace": at_least_0}, (*CLASSIFIER, "missings"), np.inf)
