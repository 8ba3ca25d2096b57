"""boot's `cv.glm`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, flag, number
from cvwrapr_py.base.arrays import Floats, Ints, read_only
from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.base.printing import Printout, format_numbers
from cvwrapr_py.base.result import Result
from cvwrapr_py.cv.small_folds import cost_of, small_fold_costs
from cvwrapr_py.engine.evaluate import evaluate
from cvwrapr_py.engine.fitted import Predictions
from cvwrapr_py.engine.progress import Progress
from cvwrapr_py.engine.runner import Folder, Parallel, Run
from cvwrapr_py.errors import CVWarning, InputError, InputTypeError, warn, warning_once
from cvwrapr_py.formula.table import Table
from cvwrapr_py.learners.formula import FormulaLearner
from cvwrapr_py.regression.least_squares import own_threads
from cvwrapr_py.regression.model import FormulaModel, as_model
from cvwrapr_py.regression.recipe import Recipe
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.split import Split, members
from cvwrapr_py.tasks.task import Target, Task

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


def _on_all_rows(said: Predictions) -> Floats:
    means = said.of_rows(np.arange(said.training.task.size)).own[:, 0]  # type: ignore[union-attr]
    if np.isnan(means).any():
        raise InputError("a term is undefined for some of the held-out rows.")
    return means


def _fold_costs(recipe: Recipe, y: Floats, labels: Ints, cost: Any, run: Run) -> Floats:
    """For each fold that has rows: its size, and its model's cost on those rows and on all rows."""
    n, (names, codes) = len(y), np.unique(labels, return_inverse=True)
    target, rows = Target("regr", ("y",)), members(codes)
    learner, task = FormulaLearner.of(recipe), Task("y", target, target.truth(y))
    with warning_once(), Progress(len(names), run.progress) as bar:
        run = run._replace(progress=bar)
        costs, left = small_fold_costs(learner.refitter(task), codes, rows, cost, run)
        # The user's cost runs here, on one thread, so predictions come back a limited number at a time.
        wave = max(_HELD_PREDICTIONS // n, 16)
        for folds in (left[k : k + wave] for k in range(0, len(left), wave)):
            splits = [Split(int(names[fold]), n, given_test=rows[fold]) for fold in folds]
            outcomes = evaluate(learner, task, splits, (), run, keep=_on_all_rows).outcomes
            for fold, (outcome,) in zip(folds, outcomes, strict=True):
                own, means = rows[fold], outcome.kept
                costs[:, fold] = cost_of(cost, y[own], means[own]), cost_of(cost, y, means)
    return np.vstack([np.bincount(codes), costs])


@checks_names
def cv_glm(
    data: TableLike,
    glmfit: FormulaModel,
    cost: Callable[[Floats, Floats], float] | None = None,
    K: int | None = None,
    *,
    reselect: bool = True,
    rng: RNG | None = None,
    parallel: Parallel = None,
    progress: bool | None = None,
    checkpoint: Folder = None,
) -> CVGlm:
    """boot's `cv.glm`: the K-fold prediction error of a model from `glm`, `lm` or `stepAIC`.

    Parameters
    ----------
    data : pandas or polars frame, or dict of columns
        The data that the model was fitted on. Rows that the fit left out are in no fold.
    glmfit : FormulaModel
        The model, whose whole recipe is repeated in each fold.
    cost : function, optional
        It gets the responses and the predicted means, as arrays.
        By default it is their mean squared difference. Prior weights enter the fits only.
    K : int
        The number of folds, by default one for each row.
    reselect : bool
        Whether a `stepAIC` model is selected again in each fold. R does not, and reports too low an error.
    rng : RNG, optional
        The stream to draw from, by default the global one.
    parallel : bool or int, optional
        The number of workers, or True for all cores. By default, our own large fits use threads.
    progress : bool, optional
        Whether to show a progress bar. By default, one appears after two seconds.
    checkpoint : path, optional
        A folder in which finished splits are kept, so that an interrupted run goes on where it stopped.

    Returns
    -------
    CVGlm
        It has `delta`, the raw and the adjusted estimate, and `K`.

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
    recipe = fitted_rows(model, data)
    if not flag(reselect, "reselect"):
        recipe = replace(recipe, selection=None)
    recipe.check_repeatable()
    y = read_only(model.problem.response.y)
    n, count = len(y), _fold_count(K, len(y))
    if recipe.selection:
        warn(CVWarning(_RESELECTED))
    labels = boot_labels(n, count, source)
    with own_threads(model.problem.xt):
        sizes, held_out, everywhere = _fold_costs(recipe, y, labels, cost, Run(parallel, progress, checkpoint))
    raw = sizes @ held_out / n
    return CVGlm(np.array([raw, raw + cost_of(cost, y, model.fit.mu) - sizes @ everywhere / n]), count, labels)
