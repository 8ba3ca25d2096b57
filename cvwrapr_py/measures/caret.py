"""caret's statistics. Each scores all columns of predictions at once, and is NaN where it is undefined."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from cvwrapr_py.base.arrays import Bools, Floats, Ints
from cvwrapr_py.measures.measure import CLASSES, NUMBERS, predicted_class, register
from cvwrapr_py.tasks.dataset import Dataset

Scores = dict[str, Floats]
_CLIP = 1e-15
_RATES = (
    "F1",
    "Sensitivity",
    "Specificity",
    "Pos Pred Value",
    "Neg Pred Value",
    "Precision",
    "Recall",
    "Detection Rate",
    "Balanced Accuracy",
)


def ratio(part: Floats | Ints, whole: Floats | Ints) -> Floats:
    return part / np.where(whole == 0, np.nan, whole)


def regression_scores(obs: Floats, pred: Floats) -> Scores:
    """`pred` is (rows, points). Rsquared is a squared correlation, so it is blind to bias and scale."""
    errors = pred - obs[:, None]
    spread, spreads = obs - obs.mean(), pred - pred.mean(axis=0)
    # Centring a constant can leave rounding errors, which would have a correlation.
    varies = (pred != pred[0]).any(axis=0) & (obs != obs[0]).any()
    return {
        "RMSE": np.sqrt((errors**2).mean(axis=0)),
        "Rsquared": ratio((spread @ spreads) ** 2, varies * (spread @ spread) * (spreads**2).sum(axis=0)),
        "MAE": np.abs(errors).mean(axis=0),
    }


def cross_counts(obs: Ints, pred: Ints, classes: int) -> Ints:
    """Counts as (points, predicted class, true class), from class codes of shape (rows,) and (rows, points)."""
    points = pred.shape[1]
    cells = (np.arange(points) * classes + pred) * classes + obs[:, None]
    return np.bincount(cells.ravel(), minlength=points * classes**2).reshape(points, classes, classes)


def agreement(counts: Ints | Floats) -> Scores:
    """Accuracy and Cohen's kappa, from counts as (points, predicted class, true class)."""
    total = counts.sum(axis=(1, 2))
    accuracy = ratio(np.trace(counts, axis1=1, axis2=2), total)
    chance = ratio((counts.sum(axis=1) * counts.sum(axis=2)).sum(axis=1), total**2)
    return {"Accuracy": accuracy, "Kappa": ratio(accuracy - chance, 1 - chance)}


def class_statistics(counts: Ints | Floats, prevalence: Floats | None = None) -> Scores:
    """Each class against the rest, as (points, classes). The predictive values follow from `prevalence` by Bayes."""
    total = counts.sum(axis=(1, 2))[:, None]
    hits, actual, called = counts.diagonal(axis1=1, axis2=2), counts.sum(axis=1), counts.sum(axis=2)
    sensitivity, precision = ratio(hits, actual), ratio(hits, called)
    specificity = ratio(total - actual - called + hits, total - actual)
    share = ratio(actual, total) if prevalence is None else np.broadcast_to(prevalence, hits.shape)
    true_alarms, false_alarms = sensitivity * share, (1 - specificity) * (1 - share)
    true_passes, false_passes = specificity * (1 - share), (1 - sensitivity) * share
    return {
        "Sensitivity": sensitivity,
        "Specificity": specificity,
        "Pos Pred Value": ratio(true_alarms, true_alarms + false_alarms),
        "Neg Pred Value": ratio(true_passes, true_passes + false_passes),
        "Precision": precision,
        "Recall": sensitivity,
        "F1": ratio(2 * precision * sensitivity, precision + sensitivity),
        "Prevalence": share,
        "Detection Rate": ratio(hits, total),
        "Detection Prevalence": ratio(called, total),
        "Balanced Accuracy": (sensitivity + specificity) / 2,
    }


def roc_area(cases: Bools, scores: Floats) -> Floats:
    """The AUC of each column of `scores`, where higher means a case."""
    from cvwrapr_py.survival.concordance import auc

    weight = cases.astype(float)
    return auc(1 - weight, weight, np.array(scores.T, order="C"))


def two_class_scores(obs: Ints, pred: Ints, prob: Floats) -> Scores:
    """`prob` is (rows, classes, points). The first class is the event."""
    counts = cross_counts(obs, pred, 2)
    recall = ratio(counts.diagonal(axis1=1, axis2=2), counts.sum(axis=1))
    return {"ROC": roc_area(obs == 0, prob[:, 0]), "Sens": recall[:, 0], "Spec": recall[:, 1]}


def log_loss(obs: Ints, prob: Floats) -> Scores:
    return {"logLoss": -np.log(prob[np.arange(len(obs)), obs].clip(_CLIP, 1 - _CLIP)).mean(axis=0)}


def precision_recall_area(cases: Bools, scores: Floats) -> Floats:
    """For each column of `scores`, the area by trapezoids from the highest threshold on, so not from a recall of 0."""
    areas = np.full(scores.shape[1], np.nan)
    for point, score in enumerate(scores.T if cases.any() and not cases.all() else ()):
        order = np.argsort(-score)
        called = np.flatnonzero(np.append(np.diff(score[order]) != 0, True)) + 1
        found = np.cumsum(cases[order])[called - 1]
        precision = found / called
        areas[point] = np.diff(found) @ (precision[1:] + precision[:-1]) / (2 * found[-1])
    return areas


def precision_recall_scores(obs: Ints, pred: Ints, prob: Floats) -> Scores:
    """The first class is the event."""
    statistics = class_statistics(cross_counts(obs, pred, 2))
    named = {"Precision": "Precision", "Recall": "Recall", "F": "F1"}
    area = precision_recall_area(obs == 0, prob[:, 0])
    return {"AUC": area} | {name: statistics[source][:, 0] for name, source in named.items()}


def multi_class_scores(obs: Ints, pred: Ints, prob: Floats | None, classes: int) -> Scores:
    """Means over the classes, each against the rest. With two classes, the rates are those of the first."""
    counts, scores = cross_counts(obs, pred, classes), {}
    if prob is not None:
        scores = log_loss(obs, prob)
        for name, area in (("AUC", roc_area), ("prAUC", precision_recall_area)):
            areas = np.array([area(obs == k, prob[:, k]) for k in range(classes)])
            scores[name] = ratio(np.nansum(areas, axis=0), np.isfinite(areas).sum(axis=0))
    scores |= agreement(counts)
    statistics = class_statistics(counts)
    for name in _RATES:
        label, rates = name.replace(" ", "_"), statistics[name]
        scores |= {label: rates[:, 0]} if classes == 2 else {f"Mean_{label}": rates.mean(axis=1)}
    return scores


def _for_numbers(truth: Dataset, mu: Floats) -> Scores:
    return regression_scores(truth.y, mu)


def _for_classes(truth: Dataset, mu: Floats) -> Scores:
    return agreement(cross_counts(truth.y.argmax(axis=1), predicted_class(mu), truth.y.shape[1]))


def _one_of(scores: Callable[[Dataset, Floats], Scores], name: str, truth: Dataset, mu: Floats) -> Floats:
    return scores(truth, mu)[name]


# Those of caret's default summary are measures for every other front too.
for _name, _minimize, _scores, _families, _bounds in [
    ("RMSE", True, _for_numbers, NUMBERS, (0, np.inf)),
    ("Rsquared", False, _for_numbers, NUMBERS, (0, 1)),
    ("MAE", True, _for_numbers, NUMBERS, (0, np.inf)),
    ("Accuracy", False, _for_classes, CLASSES, (0, 1)),
    ("Kappa", False, _for_classes, CLASSES, (-1, 1)),
]:
    _function = functools.partial(_one_of, _scores, _name)
    register("caret", _function, _name, _minimize, families=_families, needs=("equal weights",), bounds=_bounds)
