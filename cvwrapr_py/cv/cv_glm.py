"""boot's `cv.glm`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, flag, number
from cvwrapr_py.base.arrays import Floats, Ints, read_only
from cvwrapr_py.base.printing import Printout, format_numbers
from cvwrapr_py.base.result import Result
from cvwrapr_py.base.threads import core_count
from cvwrapr_py.cv.small_folds import SmallFolds
from cvwrapr_py.engine.runner import Runner
from cvwrapr_py.errors import CVWarning, InputError, InputTypeError, warn
from cvwrapr_py.formula.table import Table
from cvwrapr_py.learners.formula import FormulaFit, FormulaLearner
from cvwrapr_py.regression.calls import as_model
from cvwrapr_py.regression.least_squares import own_threads
from cvwrapr_py.regression.model import FormulaModel
from cvwrapr_py.regression.recipe import Recipe
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.folds import Split

_HELD_PREDICTIONS = 2**23
_RESELECTED = (
    "The model's terms were chosen by stepAIC, so they are chosen again in each fold. "
    "reselect=False keeps them and gives R's figure, which is too low, since they have seen the held-out rows."
)


@dataclass(frozen=True, eq=False, repr=False)
class CVGlm(Result):
    """`delta` is the cross-validated cost, raw and then adjusted for the smaller training sets.

    `foldid` has the fold, from 1, of each row that the model used.
    """

    delta: Floats
    K: int
    foldid: Ints

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({"K": [self.K], "delta": self.delta[0], "adjusted": self.delta[1]})

    def _printout(self, digits: int) -> Printout:
        cells = [[cell] for cell in format_numbers(self.delta, max(digits, 7))]
        return Printout([], [str(self.K)], list(zip(("delta", "adjusted"), cells, strict=True)), "K")

    def format(self, digits: int | None = None) -> str:
        """R's printout of these two fields."""
        return f"$K\n[1] {self.K}\n\n$delta\n[1] {' '.join(format_numbers(self.delta, digits or 7))}"


def fitted_rows(model: FormulaModel, data: Any) -> Recipe:
    """The model's recipe on just the rows that it used, once `data` is seen to hold them."""
    recipe, used = model.recipe, model.problem.frame.rows
    table, columns = Table(data), recipe.columns
    own = recipe if used is None else replace(recipe, subset=None).take(used)
    if used is not None and len(np.unique(used)) < len(used):
        raise InputError("glmfit's subset repeats rows, whose copies would be on both sides of a split.")

    def differing(ours: Table, theirs: Table) -> str | None:
        if ours.n != theirs.n:
            return f"it has {table.n} rows, and the model was fitted on {own.table.n}"
        return next((f"they differ in {name!r}" for name in columns if not ours.same(theirs, name)), None)

    if (cause := differing(recipe.table, table)) and differing(own.table, table):
        incomplete = np.any([table.missing(name) for name in columns], axis=0)
        if differing(own.table, table.take(np.flatnonzero(~incomplete))):
            raise InputError(
                f"data must be the rows that glmfit was fitted on, in the same order, but {cause}. "
                "To cross-validate on these rows, fit the model to them first."
            )
    return own


def boot_labels(n: int, count: int, rng: RNG) -> Ints:
    """n draws without replacement from the labels 1..count, repeated until they cover n."""
    return rng.sample(range(count * -(-n // count)), n) % count + 1


def _fold_count(wanted: Any, n: int) -> int:
    """boot allows only the counts round(n / j)."""
    if n < 2:
        raise InputError("glmfit was fitted on one row, which cannot be split.")
    if wanted is None:
        return n
    if not 1 < (asked := number(wanted, "K")) <= n:
        raise InputError(f"K must be between 2 and the {n} rows that the model used, not {wanted}.")
    allowed = np.round(n / np.arange(1, n // 2 + 1))
    count = int(allowed[np.abs(allowed - round(asked)).argmin()])
    if count != asked:
        warn(CVWarning(f"K has been set to {count}, the nearest number that gives folds of almost equal size."))
    return count


def _cost(cost: Any, y: Floats, means: Floats) -> float:
    if cost is None:
        errors = y - means
        return float(errors @ errors) / len(y)
    value = np.asarray(cost(y.copy(), means.copy()))
    if value.size != 1 or value.dtype.kind not in "fiub":
        raise InputError(f"cost must return one number, but gave {value.dtype} values of shape {value.shape}.")
    return float(value.item())


def _one_fold(fit: Callable[[Ints], FormulaFit], split: Split) -> Floats:
    return fit(split.train).means()


def _some_folds(small: SmallFolds, batch: Split) -> Any:
    return small.predictions(batch.test)


def _fold_costs(learner: FormulaLearner, y: Floats, labels: Ints, cost: Any, parallel: Any, progress: Any) -> Floats:
    """For each fold that has rows: its size, and its model's cost on those rows and on all rows."""
    n, sizes = len(y), np.bincount(labels)
    names, codes = np.flatnonzero(sizes), (np.cumsum(sizes > 0) - 1)[labels]
    sizes = sizes[names]
    order, ends = np.argsort(codes, kind="stable"), np.cumsum(sizes)
    costs, left = np.empty((2, len(sizes))), np.ones(len(sizes), bool)

    def rows_of(fold: int) -> Ints:
        return order[ends[fold] - sizes[fold] : ends[fold]]

    def score(fold: int, means: Floats) -> None:
        rows = rows_of(fold)
        costs[:, fold], left[fold] = (_cost(cost, y[rows], means[rows]), _cost(cost, y, means)), False

    small, shared, batches = None, learner.shared, []
    if shared is not None and learner.recipe.start is None and len(sizes) > len(shared.xt) > 0:
        small = SmallFolds(learner.recipe, shared, learner.factors, codes)
        folds = np.flatnonzero(small.safe)
        if small.closed and cost is None:
            costs[:, folds], left[folds] = small.squared_errors(folds), False
        elif len(folds) >= 8:
            starts = range(0, len(folds), small.batch_size)
            batches = [Split(i, int(names[folds[i]]), folds[i : i + small.batch_size], n) for i in starts]
    # The user's cost runs here, on one thread, so predictions come back a limited number at a time.
    runner = Runner(parallel, core_count() if len(batches) > 3 else learner.threads)
    wave = max(_HELD_PREDICTIONS // n, 2 * runner.threads)
    with runner.running(len(sizes), progress) as bar:
        if small is not None:
            step = max(wave // small.batch_size, runner.threads)
            for some in (batches[i : i + step] for i in range(0, len(batches), step)):
                for batch, (means, done) in zip(
                    some, runner.map(functools.partial(_some_folds, small), some), strict=True
                ):
                    for i in np.flatnonzero(done).tolist():
                        score(batch.test[i], means[i])
            for _ in range(np.count_nonzero(~left) - len(batches) if progress else 0):
                bar.advance()
        splits = [Split(fold, int(names[fold]), rows_of(fold), n) for fold in np.flatnonzero(left).tolist()]
        job = functools.partial(_one_fold, learner.bind())
        for some in (splits[i : i + wave] for i in range(0, len(splits), wave)):
            for split, means in zip(some, runner.map(job, some), strict=True):
                if np.isnan(means).any():
                    raise InputError(f"In fold {split.label}: a term is undefined for some of the held-out rows.")
                score(split.position, means)
    return np.vstack([sizes, costs])


@checks_names
def cv_glm(
    data: Any,
    glmfit: FormulaModel,
    cost: Callable[[Floats, Floats], float] | None = None,
    K: int | None = None,
    *,
    reselect: bool = True,
    rng: RNG | None = None,
    parallel: Any = None,
    progress: Any = None,
) -> CVGlm:
    """boot's `cv.glm`: the K-fold prediction error of a model from `glm`, `lm` or `stepAIC`.

    Parameters
    ----------
    data : pandas or polars frame, or dict of columns
        The data that the model was fitted on. Rows that the fit left out are in no fold.
    cost : function of the responses and the predicted means, as arrays
        By default their mean squared difference. Prior weights enter the fits only.
    K : int
        The number of folds, by default one for each row.
    reselect : bool
        Whether a `stepAIC` model is selected again in each fold. R does not, and reports too low an error.

    Returns
    -------
    `delta`, the raw and the adjusted estimate, and `K`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> data = {"x": [1, 2, 3, 4, 5, 6], "y": [2, 4, 5, 9, 9, 13]}
    >>> cw.cv_glm(data, cw.glm("y ~ x", data=data)).delta.round(4)
    array([1.3471, 1.2726])
    """
    if isinstance(data, FormulaModel):
        raise InputTypeError("As in R, cv_glm takes data first and the model second.")
    model, source = as_model(glmfit, "glmfit"), stream(rng)
    if cost is not None and not callable(cost):
        raise InputTypeError(f"cost must be a function of y and the predictions, not a {type(cost).__name__}.")
    learner = FormulaLearner(fitted_rows(model, data), reselect=flag(reselect, "reselect"))
    y = read_only(model.problem.response.y)
    n, count = len(y), _fold_count(K, len(y))
    if learner.recipe.selection:
        warn(CVWarning(_RESELECTED))
    labels = boot_labels(n, count, source)
    with own_threads(model.problem.xt):
        sizes, held_out, everywhere = _fold_costs(learner, y, labels, cost, parallel, progress)
    raw = sizes @ held_out / n
    return CVGlm(np.array([raw, raw + _cost(cost, y, model.fit.mu) - sizes @ everywhere / n]), count, labels)
