"""The three ways to an interval: which splits each fits, and what it keeps of them."""

from __future__ import annotations

import functools
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.engine.evaluate import evaluate
from cvwrapr_py.engine.fitted import Predictions
from cvwrapr_py.engine.runner import Run
from cvwrapr_py.engine.scoring import Scorer
from cvwrapr_py.errors import CVWarning, InputError, warn
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.mlr3 import Sides, paired_subsamples, repeated_folds, subsamples
from cvwrapr_py.splits.split import Split
from cvwrapr_py.tasks.dataset import Dataset
from cvwrapr_py.validation.interval_formulas import Estimate, conservative_z, corrected_t, nested_cv
from cvwrapr_py.validation.procedure import Procedure, in_pieces


class Found(NamedTuple):
    estimate: Estimate
    splits: int
    left_out: int = 0


def _row_losses(measure: Measure, truth: Dataset, said: Predictions) -> Floats:
    with np.errstate(all="ignore"):
        return measure.function(truth.take(said.rows), said.read_by(measure))[:, 0]


def _difference(values: Sequence[Floats]) -> Floats:
    with np.errstate(invalid="ignore"):
        return values[0] if len(values) == 1 else values[0] - values[1]


def _report(failures: list[str], count: int) -> None:
    """A small training set now and then lacks a rare level, which should not stop the whole run."""
    if not failures:
        return
    cause = f"The commonest cause: {Counter(failures).most_common(1)[0][0]}"
    if len(failures) > count / 4:
        raise InputError(
            f"The fit failed on {len(failures)} of the {count} splits, which is too many to leave out. If a level is "
            f"rare, merge it with another. {cause}"
        )
    warn(CVWarning(f"The fit failed on {len(failures)} of the {count} splits, which are left out. {cause}"))


class Comparison(NamedTuple):
    """One procedure, or two that meet the same splits. Of two, every figure is the first's less the second's."""

    procedures: Sequence[Procedure]
    measure: Measure
    run: Run

    @property
    def first(self) -> Procedure:
        return self.procedures[0]

    def _check_finite(self, values: Floats) -> None:
        if not np.isfinite(values).all():
            raise InputError(
                f"{self.measure.id} is infinite on some test rows, as when an outcome is given no chance at all, so "
                "it has no interval. Choose a bounded measure, or a learner that shrinks its predictions."
            )

    def scores(self, sides: Iterable[Sides], count: int) -> Floats:
        """One for each split, which is NaN where a fit failed or the measure is undefined."""
        first = self.first
        splits = (
            Split(label, first.task.size, first.rows_of(train), first.rows_of(test))
            for label, (train, test) in enumerate(sides, 1)
        )
        pieces, failures = [], []
        with in_pieces(splits, count * len(self.procedures), self.run) as (parts, run):
            for part in parts:
                found = [evaluate(p.learner, p.task, part, [self.measure], run, raising=False) for p in self.procedures]
                scores, errors = [one.values() for one in found], [one.errors()[:, 0] for one in found]
                failures += [next(filter(None, split)) for split in zip(*errors, strict=True) if any(split)]
                self._check_finite(np.nan_to_num(scores, posinf=np.inf, neginf=-np.inf))
                pieces.append(_difference(scores)[:, 0, 0])
        _report(failures, count)
        return np.concatenate(pieces)

    def losses(self, tests: Iterable[Ints], count: int) -> Iterator[tuple[Ints, Floats]]:
        """For each set of test units, its rows and their losses under a fit to all other rows."""
        first = self.first
        truth = Scorer(first.task, self.measure, first.learner.scored_family(first.task)).truth
        keep = functools.partial(_row_losses, self.measure, truth)
        splits = (Split(k, first.task.size, given_test=first.rows_of(test)) for k, test in enumerate(tests, 1))
        with in_pieces(splits, count * len(self.procedures), self.run) as (parts, run):
            for part in parts:
                found = [evaluate(p.learner, p.task, part, [], run, keep=keep).outcomes for p in self.procedures]
                for split, *outcomes in zip(part, *found, strict=True):
                    losses = _difference([outcome[0].kept for outcome in outcomes])
                    losses = np.where(first.weights[split.test] > 0, losses, 0)
                    self._check_finite(losses)
                    yield split.test, losses


def by_nested_cv(comparison: Comparison, rng: RNG, repeats: int, folds: int) -> Found:
    """The fit without folds j and k serves twice: for fold j within outer fold k, and for fold k within j."""
    procedure, measure = comparison.first, comparison.measure
    if measure.kind != "row" or measure.own is not None:
        raise InputError(
            f"method='nested_cv' needs a measure that is a mean over rows, such as mse, mmce, brier or logloss, and "
            f"{measure.id} is not known to be one. Pass method='conservative_z'."
        )
    units, unit_of = procedure.units, procedure.unit_of_row
    if units < 2 * folds:
        raise InputError(f"folds={folds} leaves under 2 of the {units} {procedure.unit_name} in a fold. Lower it.")
    check_fits(6 * repeats * folds * units, f"Nested cross-validation with repeats={repeats} and folds={folds}")
    labels = repeated_folds(units, folds, repeats, rng)
    pairs = [(r, *pair) for r in range(repeats) for pair in itertools.combinations_with_replacement(range(folds), 2)]
    tests = (np.flatnonzero((labels[r] == j) | (labels[r] == k)) for r, j, k in pairs)
    weights, totals = procedure.weights, np.zeros((repeats, folds, units))
    for (rows, losses), (r, j, k) in zip(comparison.losses(tests, len(pairs)), pairs, strict=True):
        other_fold = j + k - labels[r, unit_of[rows]]
        np.add.at(totals[r], (other_fold, unit_of[rows]), weights[rows] * losses)
    unit_weights = np.bincount(unit_of, weights).astype(float)
    counted = unit_weights > 0
    if min(np.bincount(row[counted], minlength=folds).min() for row in labels) < 2:
        raise InputError("A fold has under 2 rows of positive weight. Drop the rows whose weight is 0.")
    means = totals[..., counted] / unit_weights[counted]
    return Found(nested_cv(means, unit_weights[counted], labels[:, counted]), len(pairs))


def _train_size(comparison: Comparison, ratio: float) -> int:
    procedure = comparison.first
    if comparison.measure.id == "rsq" and (rows := round(procedure.task.size * (1 - ratio))) < 20:
        raise InputError(
            f"rsq is far too low on test sets of {rows} rows, whose own variance it divides by. Choose 'mse', or lower "
            "ratio until they have 20."
        )
    if (size := round(procedure.units * ratio)) == procedure.units:
        raise InputError(f"ratio={ratio} leaves none of the {size} {procedure.unit_name} to test on. Lower it.")
    return size


def _count_undefined(scores: Floats, comparison: Comparison) -> int:
    """`scores` has a row for each mean that is needed. A few test sets may lack a class, but not most."""
    undefined = np.isnan(scores)
    if undefined.mean() > 0.5 or (~undefined).sum(axis=1).min() < 2:
        raise InputError(
            f"{comparison.measure.id} is undefined on {undefined.sum()} of the {undefined.size} test sets, which are "
            "too small for it, or lack a rare class or events. Pass a lower ratio, such as 0.7, or choose a measure "
            "that is a mean over rows."
        )
    return int(undefined.sum())


def by_corrected_t(comparison: Comparison, rng: RNG, repeats: int, ratio: float) -> Found:
    units, size = comparison.first.units, _train_size(comparison, ratio)
    scores = comparison.scores(subsamples(np.arange(units), size, repeats, rng), repeats)
    undefined = _count_undefined(scores[None], comparison)
    return Found(corrected_t(scores[~np.isnan(scores)], (units - size) / size), repeats, undefined)


def by_conservative_z(
    comparison: Comparison, rng: RNG, repeats: int, inner_repeats: int, ratio: float, cv_repeats: int = 0
) -> Found:
    """With `cv_repeats`, the estimate comes from cross-validation in place of mlr3inferr's few subsamples.

    Its training sets are as large, so it estimates the same thing. It tests all rows equally, so it varies far less.
    """
    units, own, in_halves = comparison.first.units, inner_repeats, 2 * repeats * inner_repeats
    sides = paired_subsamples(units, _train_size(comparison, ratio), inner_repeats, repeats, rng)
    if cv_repeats:
        folds = min(round(1 / (1 - ratio)), units)
        labels, own = repeated_folds(units, folds, cv_repeats, rng), cv_repeats * folds
        folded = ((np.flatnonzero(row != k), np.flatnonzero(row == k)) for row in labels for k in range(folds))
        sides = itertools.chain(folded, itertools.islice(sides, inner_repeats, None))
    scores = comparison.scores(sides, own + in_halves)
    whole, halves = scores[None, :own], scores[own:].reshape(-1, inner_repeats)
    undefined = _count_undefined(halves, comparison) + _count_undefined(whole, comparison)
    estimate = conservative_z(float(np.nanmean(whole)), np.nanmean(halves, axis=1).reshape(repeats, 2))
    return Found(estimate, len(scores), undefined)
