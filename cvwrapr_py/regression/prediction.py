"""Predictions of a formula model, with their standard errors and intervals."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import choice, confidence_level, flag, number
from cvwrapr_py.base.arrays import Floats, Ints, in_place
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.formula.row_arguments import row_argument, row_numbers
from cvwrapr_py.formula.table import Table
from cvwrapr_py.regression.fitting import Fit, pearson_dispersion
from cvwrapr_py.regression.problem import Problem
from cvwrapr_py.regression.recipe import Recipe


class Prediction(NamedTuple):
    """What R's `predict` gives with `se.fit = TRUE`."""

    fit: Any
    se_fit: Floats
    df: int
    residual_scale: float


def warn_if_unrelated(problem: Problem, aliased: Ints, relations: Floats, kept: Floats, actual: Floats) -> None:
    """In the fit, the aliased columns were `relations` times the kept ones. `kept` and `actual` are the new rows'."""
    scale = np.abs(relations) @ np.abs(kept) + np.abs(problem.xt[aliased]).max(axis=1)[:, None]
    if (doubtful := (np.abs(actual - relations @ kept) > 1e-6 * scale).any(axis=1)).any():
        warn_aliased(problem.design.names[aliased[doubtful.argmax()]])


def warn_aliased(name: str) -> None:
    warn(FitWarning(f"Prediction from a rank-deficient fit: the effect of {name} is unknown, and taken as 0."))


def interval_frame(values: Floats, variances: Floats, df: int, level: float, index: pd.Index) -> pd.DataFrame:
    from scipy.special import stdtrit

    half = stdtrit(df, (1 + confidence_level(level, "level")) / 2) * np.sqrt(variances)
    return pd.DataFrame({"fit": values, "lwr": values - half, "upr": values + half}, index)


def linear_predictor(problem: Problem, fit: Fit, xt: Floats, offset: Floats | None) -> Floats:
    """For new rows. It warns if they do not share the relations that made some columns aliased."""
    solution = fit.solution
    with np.errstate(all="ignore"):
        if fit.rank < len(xt):
            aliased, weights = np.setdiff1d(np.arange(len(xt)), solution.kept), fit.weights
            old = problem.xt[aliased] if weights is None else problem.xt[aliased] * weights
            relations = old @ solution.whiten(problem.xt).T @ solution.inverse().T
            warn_if_unrelated(problem, aliased, relations, xt[solution.kept], xt[aliased])
        eta = solution.coefficients @ xt
        return eta if offset is None else eta + offset


def _for_new_rows(recipe: Recipe, name: str, given: Any, table: Table) -> Any:
    if given is not None:
        return row_argument(given, name, table)
    if name in recipe.arrays:
        raise InputError(
            f"The model's {name} came as an array, so the new rows need their own. Pass {name}= to predict, or fit "
            f"with {name} as the name of a column."
        )
    return getattr(recipe, name)


def new_rows(
    recipe: Recipe, problem: Problem, newdata: Any, offset: Any = None
) -> tuple[Table, Floats, Floats | None, Ints | None]:
    """The user's new rows as a table, and what `Problem.columns` makes of it."""
    table = Table(newdata, argument="newdata")
    table.conform(recipe.table.types(problem.design.reads), recipe.table.marks)
    return table, *problem.columns(table, _for_new_rows(recipe, "offset", offset, table), held_out=False)


def predictions(
    recipe: Recipe,
    problem: Problem,
    fit: Fit,
    newdata: Any,
    kind: Any,
    se_fit: Any,
    interval: Any,
    level: Any,
    offset: Any,
    weights: Any,
) -> Any:
    kind, se_fit = choice(kind, "type", ("link", "response")), flag(se_fit, "se_fit")
    if choice(interval, "interval", ("none", "confidence", "prediction")) != "none" and not recipe.kind.least_squares:
        raise InputError("interval is for an lm. For a glm, use se_fit=True on the link scale.")
    if offset is not None and (newdata is None or recipe.offset is None):
        raise InputError("offset is for newdata, and for a model that was fitted with the argument offset.")
    link = recipe.family.link
    if newdata is None:
        table, xt, rows, n, eta = recipe.table, problem.xt, None, problem.frame.n, fit.eta.copy()
    else:
        table, xt, total, rows = new_rows(recipe, problem, newdata, offset)
        n, eta = table.n, linear_predictor(problem, fit, xt, total)
    with np.errstate(all="ignore"):
        values = in_place(link.linkinv(eta) if kind == "response" else eta, rows, n)
        if not se_fit and interval == "none":
            return values
        dispersion, df = pearson_dispersion(problem.response, fit), problem.response.count - fit.rank
        errors = np.sqrt(dispersion * np.square(fit.solution.whiten(xt)).sum(axis=0)) if xt.shape[1] else eta
        errors = in_place(errors * np.abs(link.mu_eta(eta)) if kind == "response" else errors, rows, n)
        result: Any = values
        if interval != "none":
            variances = np.square(errors)
            if interval == "prediction":
                variances += dispersion / _new_weights(recipe, problem, newdata, weights, table)
            index = problem.frame.index(table) if newdata is None else table.index.copy()
            result = interval_frame(values, variances, df, level, index)
    return Prediction(result, errors, df, float(np.sqrt(dispersion))) if se_fit else result


def _new_weights(recipe: Recipe, problem: Problem, newdata: Any, given: Any, table: Table) -> Any:
    if given is None:
        if newdata is not None and recipe.weights is not None:
            warn(FitWarning("The fit is weighted, but the new rows are taken to have weight 1. Pass weights=."))
        return problem.response.prior if newdata is None else 1.0
    if isinstance(given, int | float):
        return number(given, "weights", 0)
    weights = row_numbers(row_argument(given, "weights", table), "weights", table, {})
    return weights if newdata is not None or problem.frame.rows is None else weights[problem.frame.rows]
