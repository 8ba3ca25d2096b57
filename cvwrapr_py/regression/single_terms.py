"""R's `drop1` and `add1`: one round of a stepwise search, with tests."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from cvwrapr_py.base.arguments import checks_names, choice, nearest, number
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.printing import figure
from cvwrapr_py.base.threads import single_threaded_blas
from cvwrapr_py.errors import FitWarning, InputError, InputTypeError, warn, warning_once
from cvwrapr_py.formula.rewriting import updated
from cvwrapr_py.formula.terms import parse_terms
from cvwrapr_py.regression.anova_tables import score_statistic
from cvwrapr_py.regression.fitted_model import FittedModel, any_model
from cvwrapr_py.regression.kind import Kind
from cvwrapr_py.regression.layout import AnovaTable
from cvwrapr_py.regression.model import FormulaModel
from cvwrapr_py.regression.printouts import formula_lines
from cvwrapr_py.regression.problem import Problem
from cvwrapr_py.regression.search import scope_of
from cvwrapr_py.regression.submodels import Variables, blocks_of, columns_without, containing, fitter, labelled

Test = Literal["none", "F", "Chisq", "LRT", "Rao"] | None
TermScope = str | Iterable[str] | FittedModel | None


def chosen_test(test: Test, model: FittedModel, rao: bool = True) -> str | None:
    """None, "F", "LRT" or "Rao"."""
    offered = ["none", "Chisq", "LRT"]
    if isinstance(model, FormulaModel):
        offered += ["F", "Rao"] if rao and not model.recipe.kind.least_squares else ["F"]
    if test is None or choice(test, "test", offered) == "none":
        return None
    if test == "F" and model.problem.response.has_unit_dispersion:
        warn(FitWarning(f"The F test assumes the quasi{model.recipe.family.family} family."))
    return "LRT" if test == "Chisq" else test


def significance(
    test: str, kind: Kind, nobs: int, ranks: Ints, deviances: Floats, statistics: Floats, is_scaled: bool
) -> dict[str, Floats]:
    """The tests of some models against the first. `statistics` are the chi-squared ones, for a test other than F."""
    from scipy.special import chdtrc, fdtrc

    df = np.where(ranks != ranks[0], np.abs(ranks - ranks[0]), np.nan)
    if test == "F":
        df_residual = nobs - np.maximum(ranks, ranks[0])
        variances = np.where(ranks > ranks[0], deviances, deviances[0]) / df_residual
        ratios = np.maximum((deviances[0] - deviances) * np.sign(ranks - ranks[0]), 0) / df / variances
        return {"F value": ratios, "Pr(>F)": fdtrc(df, df_residual, ratios)}
    statistics = np.append(np.nan, np.maximum(statistics[1:], 0))
    p_values = {"Pr(>Chi)": chdtrc(df, statistics)}
    if kind.least_squares:
        return p_values
    names = {"LRT": ("LRT", "scaled dev."), "Rao": ("Rao score", "scaled Rao sc.")}[test]
    return {names[is_scaled]: statistics, **p_values}


def _rao(model: FormulaModel, problem: Problem, models: Sequence[Ints], adding: bool) -> Floats:
    """Each pair's score statistic is taken at its smaller model."""
    recipe, xt, model = model.recipe, problem.xt, replace(model, problem=problem)
    if adding:
        smaller = recipe.kind.fit(xt[models[0]], problem.response, recipe)
        return np.array([np.nan, *(score_statistic(model, smaller, xt[columns]) for columns in models[1:])])
    fits = (recipe.kind.fit(xt[columns], problem.response, recipe) for columns in models[1:])
    return np.array([np.nan, *(score_statistic(model, smaller, xt) for smaller in fits)])


def _table(
    model: FittedModel, problem: Problem, models: dict[str, Ints], adding: bool, test: Test, k: float, scale: float
) -> AnovaTable:
    """`models` has the columns of each row's model, and the first is the one that the others change."""
    kind, response, n = model.recipe.kind, problem.response, len(problem.response.y)
    chosen, k, scale = chosen_test(test, model), number(k, "k", 0), checked_scale(scale, model)
    dispersion = scale or (model.dispersion if isinstance(model, FormulaModel) else 1.0)
    with single_threaded_blas(), warning_once(), np.errstate(all="ignore"):
        outcomes = list(map(fitter(model.recipe, problem), models.values()))
        ranks, deviances = map(np.array, zip(*outcomes, strict=True))
        # -2 log likelihood, less a constant.
        if response.family.family == "gaussian":
            misfits = deviances / scale - n if scale else n * np.log(deviances / n)
        else:
            misfits = deviances / dispersion
        aics, sign = misfits + k * ranks, -1 if adding else 1
        columns = {"Df": np.append(np.nan, np.abs(ranks - ranks[0])[1:])}
        if kind.least_squares:
            changes = np.where(ranks == ranks[0], 0, sign * (deviances - deviances[0]))
            columns |= {"Sum of Sq": np.append(np.nan, changes[1:]), "RSS": deviances}
        elif isinstance(model, FormulaModel):
            aics += kind.criterion(model.problem.response, model.rank, model.deviance, k, model.fit.mu)[1] - aics[0]
            columns["Deviance"] = deviances
        if not np.isnan(aics).all():
            columns["Cp" if scale and kind.least_squares else "AIC"] = aics
        if chosen:
            statistics = sign * (misfits - misfits[0])
            if chosen == "Rao" and isinstance(model, FormulaModel):
                statistics = _rao(model, problem, list(models.values()), adding) / dispersion
            columns |= significance(chosen, kind, response.count, ranks, deviances, statistics, dispersion != 1)
    heading = f"Single term {'additions' if adding else 'deletions'}\n\nModel:\n{formula_lines(model.recipe)}"
    return AnovaTable.of(heading + (f"\n\nscale:  {figure(scale)} \n" if scale else ""), dict(columns), models)


def checked_scale(scale: float, model: FittedModel) -> float:
    if (value := number(scale, "scale", 0)) and not isinstance(model, FormulaModel):
        raise InputError("scale is for an lm or a glm.")
    return value


def _scope_formula(scope: TermScope, model: FittedModel) -> str | None:
    """The scope as a formula with no dot, or None if it lists terms."""
    if isinstance(scope, FittedModel):
        return scope.problem.terms.text()
    is_formula = isinstance(scope, str) and "~" in scope
    return updated(model.problem.terms, str(scope), model.recipe.table.n) if is_formula else None


def _scope_terms(scope: TermScope, model: FittedModel) -> dict[Variables, str]:
    """The terms and their labels. Listed ones stay in their order."""
    if formula := _scope_formula(scope, model):
        return labelled(parse_terms(formula))
    labels = list(scope) if isinstance(scope, Iterable) and not isinstance(scope, str) else [scope]
    if not all(isinstance(label, str) for label in labels):
        raise InputTypeError(f"scope must be a formula, a model or the labels of terms, not {scope!r}.")
    return {term: name for label in labels for term, name in labelled(parse_terms(f"~ {label}")).items()}


@checks_names
def drop1(
    model: FittedModel, scope: TermScope = None, test: Test = None, k: float = 2, *, scale: float = 0
) -> AnovaTable:
    """R's `drop1`: the fit without each term in turn.

    Parameters
    ----------
    model : a model from `lm`, `glm` or `coxph`
        The model to drop terms from.
    scope : formula, model or labels of terms, optional
        The terms to drop. The default is those that no interaction contains, and "~ ." is all.
    test : {"F", "Chisq", "LRT", "Rao"}, optional
        The test of each term. "Chisq" is "LRT", and "Rao" is for a `glm`.
    k : float, default 2
        The penalty for each parameter in the AIC.
    scale : float, default 0
        A known dispersion, or 0 to estimate it. For an `lm`, Mallows's Cp then takes the place of the AIC.

    Returns
    -------
    AnovaTable
        A DataFrame that prints as in R. Its first row, "<none>", is the model itself.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> data = {"x": [1, 2, 3, 4, 5, 6], "z": [1, 0, 0, 1, 1, 0], "y": [2, 4, 5, 9, 9, 13]}
    >>> cw.drop1(cw.lm("y ~ x + z", data))["AIC"].idxmin()
    'z'
    """
    problem = any_model(model).problem
    blocks, count = blocks_of(problem), len(problem.xt)
    if scope is None:
        leaving = [term for term in blocks if not containing(term, blocks)]
    else:
        wanted, own = _scope_terms(scope, model), labelled(problem.terms)
        if label := next((label for term, label in wanted.items() if term not in own), None):
            raise InputError(f"scope has the term {label}, which the model lacks.{nearest(label, own.values())}")
        leaving = [term for term in wanted if term in blocks]
    models = {blocks[term].label: columns_without(count, [blocks[term]]) for term in leaving}
    return _table(model, problem, {"<none>": np.arange(count), **models}, False, test, k, scale)


def _entering(model: FittedModel, scope: TermScope) -> dict[Variables, str]:
    """Of a formula's terms, those whose margins are in the model, as in a search. Listed terms enter as they are."""
    own = labelled(model.problem.terms)
    offered = {term: label for term, label in _scope_terms(scope, model).items() if term not in own}
    if formula := _scope_formula(scope, model):
        terms = scope_of(model.problem.terms, None, formula)
        moves = terms.moves(np.array(list(terms.start), np.int64), "forward")[1]
        is_open = {frozenset(terms.union.names[i] for i in terms.upper[move]) for move in moves.tolist()}
        offered = {term: label for term, label in offered.items() if term in is_open}
    if not offered:
        raise InputError("scope has no term that could be added to the model.")
    return offered


@checks_names
def add1(model: FittedModel, scope: TermScope, test: Test = None, k: float = 2, *, scale: float = 0) -> AnovaTable:
    """R's `add1`: the fit with each further term in turn.

    Parameters
    ----------
    model : a model from `lm`, `glm` or `coxph`
        The model to add terms to.
    scope : formula, model or labels of terms
        A larger model, in whose formula a dot stands for the model's terms. An interaction is tried only if its
        margins are in the model, unless it is named by its label. If the new terms have missing values, every fit
        uses the rows that are complete in all of them, with a warning.
    test, k, scale
        As in `drop1`.

    Returns
    -------
    AnovaTable
        A DataFrame that prints as in R. Its first row, "<none>", is the model itself.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> data = {"x": [1, 2, 3, 4, 5, 6], "z": [1, 0, 0, 1, 1, 0], "y": [2, 4, 5, 9, 9, 13]}
    >>> cw.add1(cw.lm("y ~ 1", data), "~ x + z")["AIC"].idxmin()
    'x'
    """
    entering, recipe = _entering(any_model(model), scope), model.recipe
    added = (":".join(f"({name})" for name in sorted(term)) for term in entering)
    formula = updated(model.problem.terms, " + ".join(["~ .", *added]))
    problem = Problem.of(replace(recipe, formula=formula, start=None), model.problem.classes)
    blocks, count = blocks_of(problem), len(problem.xt)
    if label := next((label for term, label in entering.items() if term not in blocks), None):
        raise InputError(f"scope has {label}, which has no coefficients, and so cannot be tested.")
    if problem.frame.n < model.problem.frame.n:
        warn(FitWarning(f"add1 uses the {problem.frame.n} of {model.problem.frame.n} rows that scope is complete in."))
    base = columns_without(count, [blocks[term] for term in entering])
    models = {label: np.union1d(base, blocks[term].columns) for term, label in entering.items()}
    return _table(model, problem, {"<none>": base, **models}, True, test, k, scale)
