"""R's `cv.glmnet`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import check_names, choice, flag
from cvwrapr_py.base.inputs import ResponseLike, TableLike
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.cv.formula_rows import on_rows_in_use
from cvwrapr_py.cv.glmnet_result import CVGlmnet, relaxed_choice
from cvwrapr_py.cv.options import GlmnetOptions, with_options
from cvwrapr_py.cv.paths import Keep, Validated, cross_validate, held_out
from cvwrapr_py.cv.provenance import provenance, state_before_folds
from cvwrapr_py.cv.result import CVResult, curve_fields
from cvwrapr_py.cv.scoring import CoxScale, TypeMeasure, curve, curve_measure, scored_task
from cvwrapr_py.data.numeric import as_vector, refuse
from cvwrapr_py.data.tables import as_table, check_same_order
from cvwrapr_py.engine.progress import Progress
from cvwrapr_py.engine.runner import Folder, Parallel, Run
from cvwrapr_py.errors import CVWarning, InputError, warn, warning_once
from cvwrapr_py.learners.functions import user_grid
from cvwrapr_py.learners.paths import path_learner
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.penalised.arguments import describe_call
from cvwrapr_py.penalised.fitter import Fitter
from cvwrapr_py.penalised.glmnet import DEFAULTS, defaults_of, glmnet, make_fitter, read_formula
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.folds import Folds, make_folds
from cvwrapr_py.tasks.dataset import Dataset, as_response
from cvwrapr_py.tasks.task import Task

if TYPE_CHECKING:
    from cvwrapr_py.penalised.formulas import FormulaDesign


@with_options(glmnet)
def cv_glmnet(
    x: TableLike | str | None = None,
    y: ResponseLike | TableLike | None = None,
    weights: ArrayLike | str | None = None,
    offset: ArrayLike | str | None = None,
    lambda_: ArrayLike | None = None,
    type_measure: TypeMeasure = "default",
    nfolds: int = 10,
    foldid: Any = None,
    alignment: Literal["lambda", "fraction"] = "lambda",
    grouped: bool = True,
    keep: bool = False,
    parallel: Parallel = None,
    gamma: ArrayLike = (0, 0.25, 0.5, 0.75, 1),
    relax: bool = False,
    *,
    repeats: int = 1,
    cox_scale: CoxScale = "rows",
    groups: ArrayLike | None = None,
    rng: RNG | None = None,
    progress: bool | None = None,
    checkpoint: Folder = None,
    **options: Unpack[GlmnetOptions],
) -> CVGlmnet:
    """Choose glmnet's lambda by cross-validation, with the folds and the digits of R's `cv.glmnet`.

    Parameters
    ----------
    x : array, frame or sparse matrix
        The predictors, or a formula.
    y : array-like
        The response, as in `glmnet`, or the formula's data.
    weights : array-like, optional
        A weight for each row, in the fits and in the loss.
    offset : array-like, optional
        A known part of the linear predictor.
    lambda_ : array-like, optional
        Your own grid, of at least two values.
    type_measure : str, Measure or function, default "default"
        One of `availableTypeMeasures`, another measure's name, or a result of `makeMeasure`. The default is the
        mean squared error for a gaussian model, and else the deviance.
    nfolds : int, default 10
        The number of folds. With fewer than ten rows, the default leaves one out.
    foldid : array-like, ResampleDesc, splitter or list of pairs, optional
        Your own folds: a label for each row, a scheme to draw them by, a scikit-learn splitter, or (train, test) pairs.
    alignment : {"lambda", "fraction"}, default "lambda"
        With "fraction", each fold's own path is taken by position.
    grouped : bool, default True
        With False, the standard error comes from the rows and not from the folds.
    keep : bool, default False
        Keep the held-out linear predictors in `fit_preval`, and the folds in `foldid`.
    parallel : bool or int, optional
        The number of workers, or True for all cores. By default, large fits use threads.
    gamma : array-like, default (0, 0.25, 0.5, 0.75, 1)
        With `relax`, the blends of the unpenalised refit (0) and the path (1) to choose among.
    relax : bool, default False
        Also refit each set of non-zero columns with no penalty.
    repeats : int, default 1
        How many times to draw the folds. `cvm` is the mean over repeats, and `cvsd` the root mean square.
    cox_scale : {"rows", "events"}, default "rows"
        What a fold's Cox deviance is divided by.
    groups : array-like, optional
        Rows with the same value stay in one fold.
    rng : RNG, optional
        The stream that the folds are drawn from, by default the global one.
    progress : bool, optional
        Whether to show a progress bar. By default, one appears after two seconds.
    checkpoint : path, optional
        A folder in which finished folds are kept, so that an interrupted run goes on where it stopped.
    family, alpha, nlambda, lambda_min_ratio, standardize, intercept, thresh, dfmax, pmax, exclude, penalty_factor
        As in `glmnet`.
    lower_limits, upper_limits, maxit, type_gaussian, type_logistic, standardize_response, type_multinomial
        As in `glmnet`.
    formula, data, subset, use_model_frame, sparse
        As in `glmnet`. Terms such as `poly` learn once, from all rows, which gives R's digits. To have them learnt in
        each fold, pass the raw rows to `kfoldcv`, with a function that calls `glmnet` on the formula.
    cox_ties, control, cox_solver, trace_it, maxp, path, **options
        As in `glmnet`. Here `trace_it` is R's name for `progress`.

    Returns
    -------
    CVGlmnet
        The curve, with `lambda_min`, `lambda_1se`, and the methods `predict`, `coef` and `plot`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.set_seed(1)
    >>> x = cw.rnorm(1000).reshape(100, 10, order="F")
    >>> cv = cw.cv_glmnet(x, x[:, 0] + x[:, 1] + cw.rnorm(100))
    >>> cw.predict(cv, type="nonzero")
    array([0, 1])
    """
    given = {name: value for name, value in locals().items() if name != "options"} | options
    return cv_glmnets(given)[0][0]


_DEFAULTS = defaults_of(cv_glmnet)


def cv_fitter(given: Mapping[str, Any], design: FormulaDesign | None = None) -> Fitter:
    """From `cv_glmnet`'s arguments, of which only some are glmnet's. `design` has made x, if there was a formula."""
    return make_fitter({name: value for name, value in given.items() if name in DEFAULTS}, design=design)


def cv_glmnets(given: dict[str, Any], alphas: Sequence[float] | None = None) -> tuple[list[CVGlmnet], Measure, Folds]:
    """From `cv_glmnet`'s arguments by name: its result at each of `alphas`, with their one measure and set of folds."""
    check_names(given, _DEFAULTS, "cv_glmnet" if alphas is None else "cva_glmnet")
    written, design = given, None
    if found := read_formula(given):
        given = given | found.arguments | on_rows_in_use(found, given.get("foldid"), given.get("groups"))
        design = found.design
    given = given | {"x": as_table(given["x"], "x"), "y": as_response(given["y"])}
    asked = _DEFAULTS | given
    check_same_order(**{name: asked[name] for name in ("x", "y", "weights", "offset", "foldid", "groups")})
    by_position = choice(asked["alignment"], "alignment", ("lambda", "fraction")) == "fraction"
    if asked["lambda_"] is not None:
        user_grid(asked["lambda_"])
        if by_position:
            warn(CVWarning("alignment='fraction' needs each fold's own grid, so with lambda_ given it is 'lambda'."))
        by_position = False
    calls = [given] if alphas is None else [given | {"alpha": alpha} for alpha in alphas]
    fitter = cv_fitter(calls[0], design)
    task = scored_task(Task.of(fitter.data), asked["type_measure"])
    truth, gammas = task.truth, _gammas(asked["gamma"], fitter)
    keep = Keep("link" if flag(asked["keep"], "keep") else None)
    state = state_before_folds(asked["foldid"], asked["groups"], asked["repeats"], asked["rng"])
    folds = make_folds(*(asked[name] for name in ("foldid", "nfolds", "repeats", "x", "y", "groups", "rng")))
    measure = _measure(truth, asked, folds)
    predicted = tuple(sorted({*gammas, 1.0}))  # the plain path's curve is reported even if 1 is not among the gammas
    planned, results = fitter.options.nlambda * len(predicted), []
    shown = True if asked["trace_it"] and asked["progress"] is None else asked["progress"]
    with warning_once(), Progress(len(calls) * (len(folds.splits) + 1), shown) as bar:
        for call in calls:
            if call is not calls[0]:
                shared, fitter = fitter.moments, cv_fitter(call, design)
                fitter.moments = shared  # cross-products do not depend on alpha
            settings = {name: value for name, value in call.items() if name in DEFAULTS}
            learner = path_learner(fitter, settings, by_position=by_position, gammas=predicted)
            run = Run(asked["parallel"], bar, asked["checkpoint"])
            done = cross_validate(learner, task, folds, measure, keep, run, planned)
            fields = _fields(done, truth, folds, measure, gammas, predicted, keep)
            made = provenance(measure, truth, folds, done.scores, state)
            shown_call = written if alphas is None else written | {"alpha": call["alpha"]}
            results.append(CVGlmnet(**fields, provenance=made, call=describe_call("cv.glmnet", shown_call, _DEFAULTS)))
    return results, measure, folds


def _measure(truth: Dataset, asked: Mapping[str, Any], folds: Folds) -> Measure:
    name = asked["type_measure"]
    if isinstance(name, str) and name == "default":
        name = "mse" if truth.family in ("gaussian", "mgaussian") else "deviance"
    measure = curve_measure(truth, name, asked["grouped"], asked["cox_scale"], folds)
    return replace(measure, needs=("link",)) if name == "C" else measure  # cvwrapr ranks relative risks instead


def _fields(
    done: Validated,
    truth: Dataset,
    folds: Folds,
    measure: Measure,
    gammas: Sequence[float],
    predicted: Sequence[float],
    keep: Keep,
) -> dict[str, Any]:
    """Those of a CVGlmnet. The folds were scored on the grid once for each gamma in `predicted`."""
    cvm, cvsd = curve(measure, truth, done.scores, folds)
    size, relaxed = len(done.grid), done.fit.relaxed is not None
    parts = {gamma: slice(k * size, (k + 1) * size) for k, gamma in enumerate(predicted)}
    curves = {gamma: curve_fields(done.grid, cvm[part], cvsd[part], measure) for gamma, part in parts.items()}
    fields = curves[1.0] | {"classes": truth.labels, "overallfit": done.fit}
    if relaxed:
        fields["relaxed"] = relaxed_choice({gamma: CVResult(**curves[gamma]) for gamma in gammas}, measure)
    if keep.scale:
        kept = {gamma: held_out(done.outcomes, folds, truth, measure, "link", parts[gamma]) for gamma in gammas}
        fields |= {"fit_preval": kept if relaxed else kept[1.0], "foldid": folds.foldid}
    return fields


def _gammas(gamma: Any, fitter: Fitter) -> list[float]:
    if not fitter.relax:
        if gamma is not _DEFAULTS["gamma"]:
            warn(CVWarning("gamma is used only with relax=True."))
        return [1.0]
    values = as_vector(gamma, "gamma")
    refuse((values < 0) | (values > 1), "gamma", "values outside [0, 1]")
    if not len(values):
        raise InputError("gamma is empty.")
    gammas, data = np.unique(values).tolist(), fitter.data
    per_point = (fitter.options.control.most_columns(min(data.x.shape)) + 4) * (data.width or 1)
    check_fits(
        2.0 * len(gammas) * fitter.options.nlambda * per_point, f"A path for each of {len(gammas):,} values of gamma"
    )
    return gammas
