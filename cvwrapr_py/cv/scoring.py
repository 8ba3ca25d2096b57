"""From the folds' scores to a curve, by the rules of cvwrapr and glmnet."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from cvwrapr_py.base.arguments import choice, flag
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import CVWarning, InputError, warn
from cvwrapr_py.families.distributions import Family, family_kind
from cvwrapr_py.measures.choice import as_measure, check_direction, suited
from cvwrapr_py.measures.measure import Measure, registered
from cvwrapr_py.measures.scores import Score, pool
from cvwrapr_py.splits.folds import Folds
from cvwrapr_py.splits.split import Split
from cvwrapr_py.tasks.dataset import Dataset
from cvwrapr_py.tasks.task import Target, Task

TypeMeasure = str | Measure | Callable[..., Any]
CoxScale = Literal["events", "rows"]
_CAUSES = {"row": "zero weight", "fold": "no pair of rows to compare", "training": "no events of any weight"}


def scored_task(task: Task, type_measure: Any) -> Task:
    """R scores a family object as a regression. For a measure of classes, a binomial one is scored as two classes."""
    truth = task.truth
    if not (isinstance(truth.family, Family) and truth.family.is_binomial):
        return task
    if isinstance(type_measure, str):
        names = [measure.id for measure in registered("cvwrapr") if "GLM" in measure.families]
        is_for_numbers = type_measure in ("default", *names)
    else:
        measure = as_measure(type_measure, argument="type_measure")
        is_for_numbers = "GLM" in measure.families and "prob" not in measure.needs
    if is_for_numbers:
        return task
    shares = np.column_stack([1 - truth.y, truth.y])
    classes = replace(truth, family="binomial", y=shares, labels=truth.labels or (0, 1))
    return replace(task, truth=classes, target=Target.of(classes))


def find_measure(truth: Dataset, type_measure: Any) -> Measure:
    measure = as_measure(type_measure, family_kind(truth.family), "cvwrapr", "type_measure")
    check_direction(measure)
    if "prob" in measure.needs and getattr(truth.family, "is_binomial", False):
        raise InputError(
            f"type_measure {measure.id!r} takes class probabilities, but a family object is scored as a regression. "
            "Write the measure as a function of (truth, response), in which response is the probability."
        )
    if measure.aggr != "test.mean" and (measure.own or measure.id.endswith(measure.aggr)):
        raise InputError(f"cvm is a mean over the test sets, so type_measure cannot have aggr={measure.aggr!r}.")
    return suited(measure, Target.of(truth), "type_measure")


def curve_measure(
    truth: Dataset, type_measure: Any, grouped: Any, cox_scale: Any, folds: Folds, can_regroup: bool = True
) -> Measure:
    """Applies R's switches for small folds. `can_regroup` says that training rows can be predicted."""
    measure, grouped, size = find_measure(truth, type_measure), flag(grouped, "grouped"), folds.mean_size
    if type_measure == "auc" and size < 10:
        warn(CVWarning("Folds have under 10 rows, so type_measure 'auc' is changed to 'deviance'. Use fewer folds."))
        measure = find_measure(truth, "deviance")
    if measure.kind == "row" and grouped and size < 3:
        warn(CVWarning("Folds have under 3 rows, so grouped=False is used."))
        grouped = False
    if measure.kind == "row" and len(folds.splits) == 1:  # only its rows can give a standard error
        grouped = False
    if measure.kind == "training" and not grouped and size < 10 and can_regroup:
        warn(CVWarning("Folds have under 10 rows, so grouped=True is used for the Cox deviance."))
        grouped = True
    return replace(measure, grouped=grouped, cox_scale=choice(cox_scale, "cox_scale", ("events", "rows")))


def by_row(measure: Measure) -> bool:
    """Whether rows take the place of folds."""
    return measure.kind == "row" and not measure.grouped


def is_scored(score: Score) -> bool:
    return not np.isnan(score.total).all()


def _report(measure: Measure, labels: list[Any], usable: int, needed: int) -> None:
    listed = ", ".join(map(repr, labels[:10])) + (", ..." if len(labels) > 10 else "")
    cause = _CAUSES[measure.kind] if measure.key and measure.key[0] == "cvwrapr" else f"{measure.id} is undefined"
    problem = f"{'Folds' if len(labels) > 1 else 'Fold'} {listed} of foldid: {cause}"
    if usable < needed:
        raise InputError(f"{problem}. That leaves {usable} to give the {measure.name}, and {needed} are needed.")
    left_out = "cvsd" if measure.kind == "training" else "cvm and cvsd"
    warn(CVWarning(f"{problem}, so skipped in {left_out}."))


def _weighted(truth: Dataset, split: Split, score: Score, power: int) -> Score:
    """A fold that was scored as a whole counts by the weight of its rows."""
    weight = truth.given_weights[split.test].sum()
    return Score(weight, weight * score.total**power)


def _pooled(
    measure: Measure, truth: Dataset, scores: Sequence[Score], splits: Sequence[Split]
) -> tuple[Floats, Floats]:
    """The mean score, and its variance."""
    is_root = measure.aggr == "test.rmse"  # as in mlr. A mean of roots would fall to the mae as folds get small.
    if measure.kind == "fold":
        scores = [
            _weighted(truth, split, score, 2 if is_root else 1) for split, score in zip(splits, scores, strict=True)
        ]
    usable = [is_scored(score) and score.weight > 0 for score in scores]
    if not by_row(measure) and not all(usable):
        skipped = [split.label for split, ok in zip(splits, usable, strict=True) if not ok]
        _report(measure, skipped, sum(usable), min(len(splits), 2))
    with np.errstate(invalid="ignore", over="ignore"):
        pooled = pool([score for score, ok in zip(scores, usable, strict=True) if ok])
    # A Cox fold with no events has no weight, but its deviance still counts.
    total = sum((score.total for score in scores if not score.weight and is_scored(score)), pooled.total)
    # Testing a row again tells nothing new about the data, so it must not shrink the standard error.
    tests = np.concatenate([split.test for split in splits])
    distinct = np.count_nonzero(np.bincount(tests))
    count = distinct if by_row(measure) else sum(usable) * distinct / len(tests)
    mean, variance = total / pooled.weight, pooled.scatter / pooled.weight / (count - 1 if count > 1 else np.nan)
    if is_root:  # by the delta method
        return np.sqrt(mean), variance / np.where(mean > 0, 4 * mean, 1)
    return mean, variance


def curve(measure: Measure, truth: Dataset, scores: Sequence[Score], folds: Folds) -> tuple[Floats, Floats]:
    """cvm and cvsd. Over repeats, they are the mean and the root mean square of each repeat's own."""
    parts = folds.rounds if folds.is_repeated else [range(len(scores))]
    repeats = [_pooled(measure, truth, [scores[k] for k in part], [folds.splits[k] for k in part]) for part in parts]
    cvm, variance = np.mean(repeats, axis=0)
    if 0 < (count := np.count_nonzero(~np.isfinite(cvm))) < len(cvm):
        warn(
            CVWarning(
                f"{count} of {len(cvm)} lambdas cannot be chosen: in some fold their {measure.name} is infinite or "
                "undefined, as when a predicted mean is outside the family's range. A log link keeps means positive."
            )
        )
    return cvm, np.sqrt(variance)
