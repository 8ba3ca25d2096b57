"""kernlab's `ksvm` on scikit-learn's SVC, which is asked only to fit: each of its calls checks all it is given."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import flag, number
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.data.labels import match_labels
from cvwrapr_py.engine.protocol import Model
from cvwrapr_py.engine.training import Training
from cvwrapr_py.errors import InputError, InputTypeError, holding_warnings
from cvwrapr_py.families.links import logistic
from cvwrapr_py.learners.moments import spread_of
from cvwrapr_py.learners.named import CLASSIFIER, Check, at_least_1, one_of, positive, register
from cvwrapr_py.regression.calls import glm
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.folds import draw_foldid
from cvwrapr_py.tasks.features import Encoder, Features

KERNELS = {"rbfdot": "rbf", "vanilladot": "linear", "polydot": "poly", "tanhdot": "sigmoid"}
_PAIRS = 20_000
_BLOCK = 2**17
_UNUSED = np.random.RandomState(0)  # SVC draws only for its own probabilities, but seeding one takes as long as a fit


def estimate_sigma(x: Floats) -> float:
    """The mean reciprocal of the first and last deciles of squared distances, from all pairs or a fixed sample."""
    n = len(x)
    first, second = (
        np.triu_indices(n, 1) if n * n < 2 * _PAIRS else np.random.default_rng(0).integers(n, size=(2, _PAIRS))
    )
    distances = sum((column[first] - column[second]) ** 2 for column in x.T)
    apart = np.asarray(distances)[np.asarray(distances) > 0]
    return float(np.mean(1 / np.quantile(apart, [0.1, 0.9]))) if len(apart) else 1.0


def _fit(settings: Mapping[str, Any], x: Floats, y: Ints) -> Any:
    """`y` has every code from 0 to its largest."""
    from sklearn import config_context
    from sklearn.svm import SVC

    with config_context(assume_finite=True, skip_parameter_validation=True):
        return SVC(**settings, random_state=_UNUSED).fit(x, y)


def _decisions(svc: Any, x: Floats) -> Floats:
    """A column for each pair of classes, in the order (0, 1), (0, 2), ..., positive for the first of them."""
    vectors, dual, ends = svc.support_vectors_, svc.dual_coef_, [0, *itertools.accumulate(svc.n_support_.tolist())]
    coefs = np.zeros((len(vectors), len(svc.intercept_)))
    for column, (i, j) in enumerate(itertools.combinations(range(len(ends) - 1), 2)):
        for own, row in ((i, j - 1), (j, i)):
            coefs[ends[own] : ends[own + 1], column] = dual[row, ends[own] : ends[own + 1]]
    if svc.kernel == "rbf":  # with two more columns, one product gives the whole exponent
        x = np.column_stack([x, np.einsum("ij,ij->i", x, x), np.ones(len(x))])
        vectors = np.column_stack([2 * vectors, -np.ones(len(vectors)), -np.einsum("ij,ij->i", vectors, vectors)])
    right, out, size = svc.gamma * vectors.T, np.empty((len(x), coefs.shape[1])), max(_BLOCK // len(vectors), 32)
    for top in range(0, len(x), size):
        kernel = x[top : top + size] @ right
        if svc.kernel == "rbf":
            np.exp(kernel, out=kernel)
        elif svc.kernel != "linear":
            kernel = np.tanh(kernel + svc.coef0) if svc.kernel == "sigmoid" else (kernel + svc.coef0) ** svc.degree
        out[top : top + size] = kernel @ coefs
    return (out + svc.intercept_) * (-1 if len(ends) == 3 else 1)  # scikit-learn turns the sign for two classes


def _sigmoid(decisions: Floats, first: Any) -> tuple[float, float]:
    """Platt's (1999) slope and intercept: a logistic fit to labels drawn a little towards one half."""
    share = np.where(first, 1 - 1 / (first.sum() + 2), 1 / ((~first).sum() + 2))
    with holding_warnings():  # about probabilities near 0 or 1, which are no fault here
        model = glm("share ~ decision", "quasibinomial", {"share": share, "decision": decisions})
    intercept, slope = np.nan_to_num(model.fit.solution.estimates)
    return slope, intercept


def couple(pairwise: Floats, count: int) -> Floats:
    """Class probabilities from those within pairs, by the second method of Wu, Lin and Weng (2004)."""
    first, second = np.triu_indices(count, 1)
    wins = np.zeros((len(pairwise), count, count))
    wins[:, first, second], wins[:, second, first] = pairwise, 1 - pairwise
    system = np.ones((len(pairwise), count + 1, count + 1))
    system[:, :count, :count] = (wins**2).sum(axis=1)[:, None] * np.eye(count) - wins * wins.transpose(0, 2, 1)
    system[:, count, count] = 0
    return np.linalg.solve(system, np.eye(count + 1)[:, count:])[:, :count, 0].clip(0, 1)


@dataclass(frozen=True, eq=False)
class SupportVectors(Model):
    """It keeps its scaled training rows, since probabilities need more fits, which are made on first use."""

    votes = True
    encoder: Encoder
    centre: Floats
    scale: Floats
    settings: dict[str, Any]
    svc: Any
    x: Floats
    y: Ints
    groups: Ints | None

    @property
    def fit(self) -> Any:
        return self.svc

    def _stored(self) -> dict[str, Any]:
        """A file cannot hold scikit-learn's model, but the same rows and settings give it again."""
        return {field.name: getattr(self, field.name) for field in fields(self) if field.name != "svc"}

    @classmethod
    def _restored(cls, stored: dict[str, Any]) -> SupportVectors:
        return cls(**stored, svc=_fit(stored["settings"], stored["x"], stored["y"]))

    def _decisions(self, data: Features, rows: Ints) -> Floats:
        return _decisions(self.svc, (self.encoder.matrix(data, rows) - self.centre) / self.scale)

    def predict(self, data: Features, rows: Ints) -> Floats:
        decisions, count = self._decisions(data, rows), len(self.svc.classes_)
        votes = np.zeros((len(rows), count))
        for wins, (i, j) in zip(decisions.T > 0, itertools.combinations(range(count), 2), strict=True):
            votes[:, i] += wins
            votes[:, j] += ~wins
        return votes

    def _held_out(self) -> Floats:
        """Decisions from 3-fold cross-validation. A class that lies in one fold only is never held out."""
        foldid = draw_foldid(len(self.y), 3, self.y, self.groups, RNG(1))
        for k in range(len(self.svc.classes_)):
            if not np.ptp(foldid[self.y == k]):
                foldid[self.y == k if self.groups is None else np.isin(self.groups, self.groups[self.y == k])] = 0
        decisions = (
            _decisions(self.svc, self.x) if not foldid.all() else np.empty((len(foldid), len(self.svc.intercept_)))
        )
        for k in np.unique(foldid[foldid > 0]):
            held = foldid == k
            decisions[held] = _decisions(_fit(self.settings, self.x[~held], self.y[~held]), self.x[held])
        return decisions

    @functools.cached_property
    def _sigmoids(self) -> Floats:
        fits = []
        for column, (i, j) in zip(self._held_out().T, itertools.combinations(self.svc.classes_, 2), strict=True):
            both = (self.y == i) | (self.y == j)
            fits.append(_sigmoid(column[both], self.y[both] == i))
        return np.array(fits).T

    def probabilities(self, data: Features, rows: Ints) -> Floats:
        slope, intercept = self._sigmoids
        pairwise = logistic(self._decisions(data, rows) * slope + intercept)
        return couple(pairwise.clip(1e-7, 1 - 1e-7), len(self.svc.classes_))


def _scaled(training: Training, scaled: bool) -> tuple[Encoder, Floats, Floats, Floats]:
    """Factors' columns are left as they are."""
    encoder, x = training.design("no intercept")
    if not x.shape[1]:
        raise InputError("classif.ksvm needs at least one feature that varies.")
    mean, variance = spread_of(x)
    chosen = encoder.numeric & scaled
    centre, scale = np.where(chosen, mean, 0), np.where(chosen & (variance > 0), np.sqrt(variance), 1)
    return encoder, centre, scale, (x - centre) / scale


def ksvm(
    training: Training,
    C: float = 1,
    sigma: float | None = None,
    kernel: str = "rbfdot",
    scaled: bool = True,
    degree: int = 1,
    scale: float = 1,
    offset: float = 1,
    tol: float = 0.001,
    shrinking: bool = True,
    class_weights: Mapping[Any, float] | None = None,
) -> SupportVectors:
    encoder, centre, spread, x = training.once(("ksvm", scaled), lambda: _scaled(training, scaled))
    gamma = 1 if kernel == "vanilladot" else scale
    if kernel == "rbfdot":
        gamma = sigma or training.once(("sigma", scaled), lambda: estimate_sigma(x[np.argsort(training.rows)]))
    settings = {"C": C, "kernel": KERNELS[kernel], "gamma": gamma, "degree": degree, "coef0": offset}
    settings |= {"tol": tol, "shrinking": shrinking}
    if class_weights is not None:
        if None in (positions := match_labels(list(class_weights), training.task.class_levels)):
            raise InputError(f"class_weights has {list(class_weights)[positions.index(None)]!r}, which is no class.")
        by_code = dict(zip(positions, class_weights.values(), strict=True))
        settings["class_weight"] = {k: by_code.get(code, 1) for k, code in enumerate(training.classes.tolist())}
    svc = _fit(settings, x, training.y)
    return SupportVectors(encoder, centre, spread, settings, svc, x, training.y, training.groups)


def _by_class(value: Any, name: str) -> dict[Any, float]:
    if not isinstance(value, Mapping):
        raise InputTypeError(f"{name} must be a dict by class, not a {type(value).__name__}.")
    return {label: positive(weight, name) for label, weight in value.items()}


_PARAMETERS: dict[str, Check] = dict.fromkeys(("C", "sigma", "scale", "tol"), positive)
_PARAMETERS |= {"kernel": one_of(*KERNELS), "degree": at_least_1, "offset": number, "class_weights": _by_class}
_PARAMETERS |= {"scaled": flag, "shrinking": flag}
register("classif.ksvm", ksvm, _PARAMETERS, CLASSIFIER, heavy=2_000)
