"""R's `cv.glmnet`."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import check_names, choice, flag
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.cv.engine import Evaluation, collect, cross_validate
from cvwrapr_py.cv.glmnet_result import CVGlmnet, relaxed_choice
from cvwrapr_py.cv.provenance import provenance, state_before_folds
from cvwrapr_py.cv.result import CVResult, curve_fields
from cvwrapr_py.cv.scoring import make_scorer
from cvwrapr_py.data.numeric import as_vector, refuse
from cvwrapr_py.data.tables import as_table, check_same_order
from cvwrapr_py.errors import CVWarning, InputError, warn
from cvwrapr_py.families.distributions import to_scored_response
from cvwrapr_py.learners.builtin import GlmnetLearner
from cvwrapr_py.learners.functions import user_grid
from cvwrapr_py.penalised.arguments import describe_call
from cvwrapr_py.penalised.fitter import Fitter
from cvwrapr_py.penalised.glmnet import DEFAULTS, defaults_of, make_fitter
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.folds import make_folds
from cvwrapr_py.tasks.dataset import as_response


def cv_glmnet(
    x: Any,
    y: Any,
    weights: Any = None,
    offset: Any = None,
    lambda_: Any = None,
    type_measure: str = "default",
    nfolds: int = 10,
    foldid: Any = None,
    alignment: str = "lambda",
    grouped: bool = True,
    keep: bool = False,
    parallel: bool | int | None = None,
    gamma: Any = (0, 0.25, 0.5, 0.75, 1),
    relax: bool = False,
    *,
    cox_scale: str = "rows",
    groups: Any = None,
    rng: RNG | None = None,
    progress: bool | None = None,
    **glmnet_arguments: Any,
) -> CVGlmnet:
    """Cross-validate `glmnet`, as R's `cv.glmnet` does. Other arguments go to `glmnet`.

    `alignment="fraction"` takes each fold's own path by position. `relax=True` also chooses among `gamma`.

    >>> import cvwrapr_py as cw
    >>> cw.set_seed(1)
    >>> x = cw.rnorm(1000).reshape(100, 10, order="F")
    >>> cv = cw.cv_glmnet(x, x[:, 0] + x[:, 1] + cw.rnorm(100))
    >>> cw.predict(cv, type="nonzero")
    array([0, 1])
    """
    x, y = as_table(x, "x"), as_response(y)
    given = {name: value for name, value in locals().items() if name != "glmnet_arguments"} | glmnet_arguments
    check_names(glmnet_arguments, _DEFAULTS, "cv_glmnet")
    check_same_order(x=x, y=y, weights=weights, offset=offset, foldid=foldid, groups=groups)
    if lambda_ is not None:
        user_grid(lambda_)
    by_position = choice(alignment, "alignment", ("lambda", "fraction")) == "fraction"
    if by_position and lambda_ is not None:
        warn(CVWarning("alignment='fraction' needs each fold's own grid, so with lambda_ given it is 'lambda'."))
    fitter = cv_fitter(given)
    data, keep, gammas = fitter.data, flag(keep, "keep"), _gammas(gamma, fitter.relax)
    if isinstance(type_measure, str) and type_measure == "default":
        type_measure = "mse" if data.family in ("gaussian", "mgaussian") else "deviance"
    if fitter.relax:
        points, columns = len(gammas) * fitter.options.nlambda, fitter.options.control.most_columns(min(data.x.shape))
        check_fits(
            2.0 * points * (columns + 4) * (data.width or 1), f"A path for each of {len(gammas):,} values of gamma"
        )
    state = state_before_folds(foldid, groups, rng)
    folds = make_folds(foldid, nfolds, x, y, groups, rng)
    scorer = make_scorer(data, type_measure, grouped, cox_scale, folds)

    # The plain lasso's curve is reported even if 1 is not among the gammas.
    predicted = tuple(sorted({*gammas, 1.0}))
    learner = GlmnetLearner(fitter, data.offset, True, by_position and lambda_ is None, predicted)
    to_scored: Any = np.asarray if type_measure == "C" else functools.partial(to_scored_response, data.family)
    fit, grid, results = cross_validate(learner, folds, Evaluation(scorer, keep, False, to_scored), parallel, progress)
    scores = [result.score for result in results]
    cvm, cvsd = scorer.curve(scores, folds)
    part = {g: slice(k * len(grid), (k + 1) * len(grid)) for k, g in enumerate(predicted)}

    def curve(g: float) -> tuple[Any, ...]:
        return curve_fields(grid, cvm[part[g]], cvsd[part[g]], scorer.measure)

    kept = {g: collect(results, folds, scorer, "link", part[g]) for g in gammas if keep}
    return CVGlmnet(
        *curve(1.0),
        classes=data.labels,
        overallfit=fit,
        fit_preval=(kept if fitter.relax else kept[1.0]) if keep else None,
        foldid=folds.foldid if keep else None,
        provenance=provenance(scorer, folds, scores, state),
        call=describe_call("cv.glmnet", given, _DEFAULTS),
        relaxed=relaxed_choice({g: CVResult(*curve(g)) for g in gammas}, scorer.measure) if fitter.relax else None,
    )


_DEFAULTS = DEFAULTS | defaults_of(cv_glmnet)


def cv_fitter(given: Mapping[str, Any]) -> Fitter:
    """From `cv_glmnet`'s arguments, of which only some are glmnet's."""
    return make_fitter({name: value for name, value in given.items() if name in DEFAULTS})


def _gammas(gamma: Any, relax: bool) -> list[float]:
    if not relax:
        if gamma is not _DEFAULTS["gamma"]:
            warn(CVWarning("gamma is used only with relax=True."))
        return [1.0]
    values = as_vector(gamma, "gamma")
    refuse((values < 0) | (values > 1), "gamma", "values outside [0, 1]")
    if not len(values):
        raise InputError("gamma is empty.")
    return np.unique(values).tolist()
