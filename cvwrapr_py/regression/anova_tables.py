"""R's `anova`: one model's terms in turn, or several nested models."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import choice
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.regression.fitted_model import FittedModel
from cvwrapr_py.regression.fitting import Fit, fit, tolerance
from cvwrapr_py.regression.layout import AnovaTable
from cvwrapr_py.regression.least_squares import solve
from cvwrapr_py.regression.model import FormulaModel
from cvwrapr_py.regression.printouts import formula_lines


def _chosen_test(test: Any, model: FormulaModel, offered: tuple[str, ...]) -> str | None:
    fixed = model.problem.response.has_unit_dispersion
    if test is None:
        # R knows nothing of the dispersion of families from other packages.
        return None if model.family.parameter else "Chisq" if fixed else "F"
    if test is False:
        return None
    if choice(test, "test", offered) == "F" and fixed:
        warn(FitWarning(f"An F test is inappropriate for the {model.family.family} family, whose dispersion is 1."))
    return test


def _tested(test: str | None, df: Floats, gains: Floats, left: tuple[Floats, Floats], largest: FormulaModel) -> Any:
    """The test's columns. `left` has each model's residual degrees of freedom and deviance."""
    from scipy.special import chdtrc, fdtrc

    if test is None:
        return {}
    if test == "Cp":
        return {"Cp": left[1] + 2 * largest.dispersion * (largest.nobs - left[0])}
    with np.errstate(all="ignore"):
        statistic = gains * np.sign(df) / largest.dispersion
        statistic[(df == 0) | (statistic < 0)] = np.nan
    columns = {"F": statistic / np.abs(df)} if test == "F" else {}
    if test == "F" and not largest.problem.response.has_unit_dispersion:
        return columns | {"Pr(>F)": fdtrc(np.abs(df), largest.df_residual, columns["F"])}
    return columns | {"Pr(>F)" if test == "F" else "Pr(>Chi)": chdtrc(np.abs(df), statistic)}


def score_statistic(model: FormulaModel, smaller: Fit, xt: Floats) -> float:
    """Rao's statistic: how much of the smaller model's working residuals the larger one's columns explain."""
    working = model.problem.response.working_residuals(smaller.eta, smaller.mu)
    effects = solve(xt, working, smaller.weights, tolerance(model.recipe)).effects[int(model.problem.terms.intercept) :]
    return float(effects @ effects)


def _losses(values: Sequence[float] | Floats) -> Floats:
    return np.append(np.nan, np.subtract(values[:-1], values[1:]))


def _variance_table(model: FormulaModel, test: str | None) -> AnovaTable:
    solution, rows = model.fit.solution, {}
    for label, span in zip(model.terms, model.problem.design.spans.values(), strict=True):
        if len(effects := solution.effects[(solution.kept >= span.start) & (solution.kept < span.stop)]):
            rows[label] = (len(effects), effects @ effects)
    df, squares = np.array([*rows.values(), (model.df_residual, model.deviance)]).T
    left = (df.sum() - np.cumsum(df), squares.sum() - np.cumsum(squares))
    tested = _tested(test, df, squares, left, model)
    with np.errstate(all="ignore"):
        columns = {"Df": df, "Sum Sq": squares, "Mean Sq": squares / df}
    columns |= {"F value" if name == "F" else name: np.append(v[:-1], np.nan) for name, v in tested.items()}
    heading = f"Analysis of Variance Table\n\nResponse: {model.problem.terms.names[0]}"
    return AnovaTable.of(heading, columns, [*rows, "Residuals"])


def _deviance_table(model: FormulaModel, test: str | None) -> AnovaTable:
    problem = model.problem
    spans = list(problem.design.spans.values())
    fits = [*(fit(problem.xt[: span.start], problem.response, model.recipe) for span in spans), model.fit]
    left = np.array([(model.nobs - found.rank, found.deviance) for found in fits]).T
    left[1, 0] = model.null_deviance
    df, gains = _losses(left[0]), np.maximum(_losses(left[1]), 0)
    columns = {"Df": df, "Deviance": gains, "Resid. Df": left[0], "Resid. Dev": left[1]}
    if test == "Rao":
        scores = [
            score_statistic(model, found, problem.xt[: span.stop]) for found, span in zip(fits, spans, strict=False)
        ]
        columns["Rao"] = gains = np.array([np.nan, *scores])
    heading = (
        f"Analysis of Deviance Table\n\nModel: {model.family.family}, link: {model.family.link.name}\n\n"
        f"Response: {problem.terms.names[0]}\n\nTerms added sequentially (first to last)\n\n"
    )
    return AnovaTable.of(heading, columns | _tested(test, df, gains, (left[0], left[1]), model), ["NULL", *model.terms])


def check_comparable(models: Sequence[FittedModel]) -> None:
    first = models[0].problem.response
    for number, model in enumerate(models[1:], 2):
        if cause := model.problem.response.difference_from(first, "model 1"):
            raise InputError(f"anova cannot compare these models: model {number} {cause}.")


def _comparison(models: Sequence[FormulaModel], test: str | None, title: str, names: tuple[str, ...]) -> AnovaTable:
    check_comparable(models)
    left = np.array([(model.df_residual, model.deviance) for model in models]).T
    df, gains = _losses(left[0]), _losses(left[1])
    columns = dict(zip(names, (*left, df, gains), strict=True))
    if test == "Rao":
        scores = [
            score_statistic(a, a.fit, b.problem.xt) if b.rank > a.rank else -score_statistic(b, b.fit, a.problem.xt)
            for a, b in itertools.pairwise(models)
        ]
        columns["Rao"] = gains = np.array([np.nan, *scores])
    columns |= _tested(test, df, gains, (left[0], left[1]), models[left[0].argmin()])
    width = len(str(len(models)))
    listed = "\n".join(f"Model {i:{width}}: {formula_lines(model.recipe)}" for i, model in enumerate(models, 1))
    heading = f"Analysis of {title} Table\n\n{listed}"
    return AnovaTable.of(heading, columns, range(1, len(models) + 1))


def of_variance(models: Sequence[FormulaModel], test: str | bool | None) -> AnovaTable:
    chosen = _chosen_test(test, models[0], ("F", "Chisq", "LRT", "Cp"))
    if len(models) == 1:
        return _variance_table(models[0], chosen)
    return _comparison(models, chosen, "Variance", ("Res.Df", "RSS", "Df", "Sum of Sq"))


def of_deviance(models: Sequence[FormulaModel], test: str | bool | None) -> AnovaTable:
    chosen = _chosen_test(test, models[0], ("F", "Chisq", "LRT", "Rao", "Cp"))
    if len(models) == 1:
        return _deviance_table(models[0], chosen)
    return _comparison(models, chosen, "Deviance", ("Resid. Df", "Resid. Dev", "Df", "Deviance"))
