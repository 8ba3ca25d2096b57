"""Harrell's optimism bootstrap, which `validate` and `calibrate` share.

The procedure is repeated on each bootstrap sample. What its model scores on that sample, less what it scores on all
rows, estimates how much the score of the real model on its own rows flatters it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

import numpy as np

from cvwrapr_py.base.arguments import whole_number
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.engine.evaluate import Outcome, evaluate
from cvwrapr_py.engine.fitted import Predictions
from cvwrapr_py.engine.protocol import Learner
from cvwrapr_py.engine.runner import Run
from cvwrapr_py.errors import CVWarning, InputError, warn
from cvwrapr_py.learners.formula import FormulaLearner
from cvwrapr_py.learners.refitting import Refit
from cvwrapr_py.measures.measure import Measure, by_class
from cvwrapr_py.measures.roc_delong import normal_quantile
from cvwrapr_py.regression.cox.calls import cox_recipe
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.bootstrap import boot_resamples
from cvwrapr_py.splits.split import Split
from cvwrapr_py.validation.indexes import RMS_COX_CONTROL
from cvwrapr_py.validation.procedure import Procedure, in_pieces

_FEWEST_UNITS = 10
_FEWEST_OF_A_CLASS = 5
_EPS = np.finfo(float).eps
_EXTREME = 20  # log odds beyond which a probability holds fewer than eight of their digits
_BLOCK = 2**15  # predictions that are scored together, and stay in the cache


class Sample(NamedTuple):
    """One fit: its training rows, its linear predictor of each row, what else was kept of it, and its measures.

    `scores` is (2, measures): on its training rows, and on all rows.
    """

    rows: Ints
    predicted: Floats
    extra: Any
    scores: Floats


def _log_odds(said: Predictions) -> Floats:
    """A logistic model gives its own, since probabilities near 0 and 1 lose their digits, and then tie."""
    model, learner = said.fitted.model, said.fitted.learner
    if model.link_family == "binomial":
        return said.own[:, 0]
    is_logistic = _has_logit_link(learner)
    if is_logistic and isinstance(refit := getattr(model, "refit", None), Refit):
        return refit.linear_predictors(said.rows)
    p = np.clip(by_class(said.response)[:, -1, 0], _EPS, 1 - _EPS)
    log_odds = np.log(p / (1 - p))
    training = getattr(model, "training", None)  # of a fit in a batch, which keeps only its probabilities
    if is_logistic and isinstance(learner, FormulaLearner) and training and np.abs(log_odds).max() > _EXTREME:
        return learner.refitter(training.task).fit(training.rows).linear_predictors(said.rows)
    return log_odds


def _has_logit_link(learner: Learner) -> bool:
    recipe = getattr(learner, "recipe", None)
    return recipe is None or recipe.family.link.name == "logit"


@dataclass(frozen=True)
class _Keep:
    extra: Callable[[Predictions], Any] | None

    def __call__(self, said: Predictions) -> tuple[Floats, Any]:
        """Log relative risks, the log odds of the last class, or means."""
        kind = said.fitted.target.type
        if kind == "classif":
            values = _log_odds(said)
        elif kind == "surv":
            values = said.log_risk[:, 0]
        else:
            values = said.response[:, 0]
        if not np.isfinite(values).all():
            raise InputError("Some of its predictions are not finite.")
        return values.copy(), None if self.extra is None else self.extra(said)


def _as_in_rms(procedure: Procedure) -> Procedure:
    """A plain Cox model takes rms's iterates, unless its user has said when it should stop."""
    recipe = getattr(procedure.learner, "recipe", None)
    if recipe is None or recipe.selection or procedure.task.type != "surv":
        return procedure
    if recipe.control != cox_recipe(recipe.formula, recipe.table).control:
        return procedure
    learner = cast(FormulaLearner, procedure.learner)
    return replace(procedure, learner=replace(learner, recipe=replace(recipe, control=RMS_COX_CONTROL)))


@dataclass
class Bootstrap:
    """`failures` counts, by their messages, the samples that `samples` has passed over."""

    procedure: Procedure
    count: int
    strata: Ints
    run: Run
    measures: Sequence[Measure] = ()
    extra: Callable[[Predictions], Any] | None = None
    failures: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, procedure: Procedure, caller: str, B: int, group: Any, cluster: Any, run: Run) -> Bootstrap:
        procedure = _as_in_rms(procedure.blocked(cluster, "cluster"))
        procedure.check_size(caller, _FEWEST_UNITS, _FEWEST_OF_A_CLASS)
        strata = np.zeros(procedure.units, np.int64)
        if group is not None:
            codes = procedure.codes(group, "group")
            strata[procedure.unit_of_row] = codes
            if (strata[procedure.unit_of_row] != codes).any():
                raise InputError("group must be the same in all rows of a block, since blocks are drawn whole.")
            if np.bincount(strata).max() < 2:
                raise InputError("group has a label of its own for each row, so every sample would be the same.")
        return cls(procedure, whole_number(B, "B", 2, 10**6), strata, run)

    def _evaluate(self, splits: Sequence[Split], run: Run, raising: bool) -> list[Outcome]:
        sides = [replace(measure, aggr=f"{side}.mean") for side in ("train", "all") for measure in self.measures]
        learner, task = self.procedure.learner, self.procedure.task
        scores = evaluate(learner, task, splits, sides, run, keep=_Keep(self.extra), raising=raising)
        return [outcomes[0] for outcomes in scores.outcomes]

    def _sample(self, split: Split, outcome: Outcome) -> Sample:
        scores = [score.total[0] / score.weight if score.weight else np.nan for score in outcome.scores]
        predicted, extra = outcome.kept
        return Sample(split.train, predicted, extra, np.reshape(scores, (2, -1)))

    def apparent(self) -> Sample:
        """The fit to all rows."""
        rows = np.arange(self.procedure.task.size)
        split = Split(None, len(rows), rows, rows)
        return self._sample(split, self._evaluate([split], self.run._replace(progress=False), raising=True)[0])

    def samples(self, rng: RNG) -> Iterator[list[Sample]]:
        """Those whose fit succeeds, a few at a time. They are drawn as rms draws them."""
        procedure, n = self.procedure, self.procedure.task.size
        every, size = np.arange(n), max(_BLOCK // n, 1)
        drawn = boot_resamples(self.strata, self.count, "simple", rng)
        splits = (Split(label, n, procedure.rows_of(units), every) for label, units in enumerate(drawn, 1))
        with in_pieces(splits, self.count, self.run) as (parts, run):
            for part in parts:
                outcomes = self._evaluate(part, run, raising=False)
                self.failures.update(outcome.error for outcome in outcomes if outcome.error)
                done = [self._sample(*pair) for pair in zip(part, outcomes, strict=True) if not pair[1].error]
                yield from (done[start : start + size] for start in range(0, len(done), size))
        if failed := self.failures.total():
            cause = f"The commonest cause: {self.failures.most_common(1)[0][0]}"
            if self.count - failed < max(2, self.count / 2):
                raise InputError(
                    f"The fit failed in {failed} of the {self.count} samples, and the rest would be a biased few. If a "
                    f"level is rare, merge it with another or pass its column as group. {cause}"
                )
            warn(CVWarning(f"The fit failed in {failed} of the {self.count} samples, which are left out. {cause}"))


class Optimism(NamedTuple):
    """For each figure, its means over the `n` samples in which both are defined, and rms's 95% limits."""

    apparent: Floats
    training: Floats
    test: Floats
    lower: Floats
    upper: Floats
    n: Ints

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, apparent: Floats, training: Floats, test: Floats) -> Optimism:
        """`training` and `test` are (samples, figures)."""
        defined = np.isfinite(training + test)
        n = defined.sum(axis=0)
        mean_training, mean_test = (np.sum(side, axis=0, where=defined) / n for side in (training, test))
        corrected = apparent - (mean_training - mean_test)
        # rms's limits take the spread of this combination, on each side of its mean.
        gaps = np.where(defined, training - 1.25 * test - (mean_training - 1.25 * mean_test), np.nan)
        sides = [(gaps >= 0) | (defined & (n < 10)), (gaps <= 0) | (defined & (n < 10))]
        above, below = (np.sqrt(np.sum(gaps**2, axis=0, where=side) / (side.sum(axis=0) - 1)) for side in sides)
        z = normal_quantile(0.95)
        return cls(apparent, mean_training, mean_test, corrected - z * above, corrected + z * below, n)

    @property
    def optimism(self) -> Floats:
        return self.training - self.test

    @property
    def corrected(self) -> Floats:
        return self.apparent - self.optimism


def failure_lines(failures: dict[str, int], count: int) -> list[str]:
    if not failures:
        return []
    causes = [f"  {times} x {message}" for message, times in Counter(failures).most_common(3)]
    return [f"\nThe fit failed in {sum(failures.values())} of the {count} samples, which are left out:", *causes]
