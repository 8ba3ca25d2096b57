"""mlr's measures. Each is NaN where it is undefined."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.measures.cvwrapr import absolute_errors, c_index, misclassified, squared_errors
from cvwrapr_py.measures.measure import CLASSES, NUMBERS, by_class, by_column, predicted_class, register
from cvwrapr_py.survival.concordance import auc
from cvwrapr_py.tasks.dataset import Dataset

_CLIP = 1e-15
_add = functools.partial(register, "mlr")
_SHARE, _POSITIVE = (0, 1), (0, math.inf)


def confusion(truth: Dataset, mu: Floats) -> Floats:
    """The weight of the rows by (true class, predicted class, grid)."""
    weighted, chosen = truth.y.T * truth.weights, predicted_class(mu)
    return np.stack([weighted @ (chosen == k) for k in range(len(weighted))], axis=1)


def _rate(formula: Callable[..., Floats], truth: Dataset, mu: Floats, positive: int) -> Floats:
    counts = confusion(truth, mu)
    (tp, fn), (fp, tn) = counts[::-1, ::-1] if positive else counts
    return formula(tp, fn, fp, tn)


def _balanced_error(truth: Dataset, mu: Floats) -> Floats:
    counts = confusion(truth, mu)
    return 1 - (np.einsum("kkg->kg", counts) / counts.sum(axis=1)).mean(axis=0)


def _auc(truth: Dataset, mu: Floats, positive: int) -> Floats:
    cases = truth.weights * truth.y[:, positive]
    scores = mu[:, positive] if mu.ndim == 3 else mu if positive else -mu
    return auc(truth.weights - cases, cases, by_column(scores))


def _log_losses(truth: Dataset, mu: Floats) -> Floats:
    return -np.einsum("ik,ikg->ig", truth.y, np.log(by_class(mu).clip(_CLIP, 1 - _CLIP)))


def _mean_square(truth: Dataset, mu: Floats) -> Floats:
    return truth.weights @ squared_errors(truth, mu) / truth.weights.sum()


def _explained(truth: Dataset, mu: Floats) -> Floats:
    if not np.ptp(truth.y):
        return np.full(mu.shape[-1], np.nan)
    mean = np.average(truth.y, weights=truth.weights)
    return 1 - _mean_square(truth, mu) / np.average((truth.y - mean) ** 2, weights=truth.weights)


_add(misclassified, "mmce", True, kind="row", families=CLASSES, bounds=_SHARE)
_add(lambda truth, mu: 1 - misclassified(truth, mu), "acc", False, kind="row", families=CLASSES, bounds=_SHARE)
_add(_balanced_error, "ber", True, families=CLASSES, bounds=_SHARE)
for _id, _minimize, _formula in [
    ("tpr", False, lambda tp, fn, fp, tn: tp / (tp + fn)),
    ("tnr", False, lambda tp, fn, fp, tn: tn / (tn + fp)),
    ("fpr", True, lambda tp, fn, fp, tn: fp / (tn + fp)),
    ("fnr", True, lambda tp, fn, fp, tn: fn / (tp + fn)),
    ("ppv", False, lambda tp, fn, fp, tn: tp / (tp + fp)),
    ("npv", False, lambda tp, fn, fp, tn: tn / (tn + fn)),
    ("f1", False, lambda tp, fn, fp, tn: 2 * tp / (2 * tp + fp + fn)),
]:
    _needs = ("two classes", "positive", "chosen positive")
    _add(functools.partial(_rate, _formula), _id, _minimize, families=CLASSES, needs=_needs, bounds=_SHARE)
_add(_auc, "auc", False, families=CLASSES, needs=("prob", "two classes", "positive"), bounds=_SHARE)
_add(_log_losses, "logloss", True, kind="row", families=CLASSES, needs=("prob",), bounds=_POSITIVE)
_add(
    lambda truth, mu: (by_class(mu)[:, 1] - truth.y[:, 1:]) ** 2,
    "brier",
    True,
    kind="row",
    families=CLASSES,
    needs=("prob", "two classes"),
    bounds=_SHARE,
)
_add(squared_errors, "mse", True, kind="row", families=NUMBERS, needs=("squares",), bounds=_POSITIVE)
_add(
    lambda truth, mu: _mean_square(truth, mu) ** 0.5, "rmse", True, families=NUMBERS, bounds=_POSITIVE, aggr="test.rmse"
)
_add(absolute_errors, "mae", True, kind="row", families=NUMBERS, bounds=_POSITIVE)
_add(_explained, "rsq", False, families=NUMBERS, bounds=(-math.inf, 1))
_add(c_index, "cindex", False, families=("cox",), needs=("link",), bounds=_SHARE)
