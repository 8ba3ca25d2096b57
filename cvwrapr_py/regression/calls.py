"""`lm`, `glm` and `update`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import checks_names, flag
from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.data.numeric import as_vector
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import gaussian
from cvwrapr_py.formula.contrast_matrices import ContrastsArgument, as_contrasts
from cvwrapr_py.formula.rewriting import updated
from cvwrapr_py.formula.row_arguments import row_argument
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import Terms, formula_text, parse_terms
from cvwrapr_py.regression.fitted_model import Model, any_model
from cvwrapr_py.regression.kinds import GLM, LM, FamilyArgument, glm_family
from cvwrapr_py.regression.model import FormulaModel
from cvwrapr_py.regression.recipe import ROW_ARGUMENTS, Recipe, RowValues, row_arguments

_KEEP: Any = object()


@checks_names
def lm(
    formula: str,
    data: TableLike,
    subset: RowValues | slice | None = None,
    weights: RowValues | None = None,
    *,
    offset: RowValues | None = None,
    contrasts: ContrastsArgument | None = None,
) -> FormulaModel:
    """R's `lm`: a linear model by least squares.

    Parameters
    ----------
    formula : str
        An R formula such as ``"log(y) ~ . + poly(x, 2)"``. It is never run as Python.
    data : pandas or polars frame, or dict of columns
        Rows with missing values are dropped. The model keeps a copy.
    subset, weights, offset : array-like or str, optional
        An array or Series, the name of a column, or an R expression in the columns such as ``"1 / x^2"``.
        An array `subset` is a mask or 0-based positions, which may repeat.
    contrasts : dict, optional
        The coding of some factors, by variable: a name such as ``"contr.sum"``, or a matrix with a row for each level.

    Returns
    -------
    FormulaModel
        It works with `summary`, `anova`, `predict`, `stepAIC`, `cv_glm` and `resample`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> model = cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]})
    >>> cw.predict(model, {"x": [5]})
    array([10.5])
    """
    text, table = formula_text(formula), Table(data, copy=True)
    by_row, coded = row_arguments(table, subset, weights, offset), as_contrasts(contrasts, "contrasts", text, table)
    return FormulaModel.of(Recipe(LM, text, gaussian(), table, **by_row, contrasts=coded))


@checks_names
def glm(
    formula: str,
    family: FamilyArgument = "gaussian",
    data: TableLike | None = None,
    weights: RowValues | None = None,
    subset: RowValues | slice | None = None,
    *,
    offset: RowValues | None = None,
    start: ArrayLike | None = None,
    control: Mapping[str, float] | None = None,
    epsilon: float | None = None,
    maxit: int | None = None,
    contrasts: ContrastsArgument | None = None,
) -> FormulaModel:
    """R's `glm`: a generalised linear model, by R's own sequence of iterations.

    Parameters
    ----------
    formula : str
        An R formula. A binomial response is 0 and 1, booleans, two labels (the second is success), proportions with
        `weights`, or ``cbind(successes, failures)``.
    family : str or Family, default "gaussian"
        A name such as ``"binomial"``, or an object such as ``cw.binomial("probit")``.
    data : pandas or polars frame, or dict of columns
        Rows with missing values are dropped. The model keeps a copy.
    weights, subset, offset : array-like or str, optional
        As for `lm`.
    start : array-like, optional
        The first coefficients. By default the iterations begin from the response.
    control : dict, optional
        `epsilon` and `maxit`, as in R's `glm.control`.
    epsilon : float, default 1e-8
        Iterations end when the deviance changes by less than this share.
    maxit : int, default 25
        The most iterations.
    contrasts : dict, optional
        As for `lm`.

    Returns
    -------
    FormulaModel
        It works with `summary`, `anova`, `predict`, `stepAIC`, `cv_glm` and `resample`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> data = {"dose": [1, 2, 3], "dead": [1, 4, 8], "alive": [9, 6, 2]}
    >>> cw.glm("cbind(dead, alive) ~ dose", "binomial", data).coefficients.round(3).tolist()
    [-3.989, 1.792]
    """
    text, chosen, table = formula_text(formula), glm_family(family), Table(data, copy=True)
    first = None if start is None else as_vector(start, "start")
    by_row, coded = row_arguments(table, subset, weights, offset), as_contrasts(contrasts, "contrasts", text, table)
    recipe = Recipe(GLM, text, chosen, table, **by_row, start=first, contrasts=coded)
    return FormulaModel.of(GLM.configured(recipe, {"control": control, "epsilon": epsilon, "maxit": maxit}))


@checks_names
def update(
    model: Model,
    formula: str | None = None,
    data: TableLike | None = None,
    *,
    subset: RowValues | slice | None = _KEEP,
    weights: RowValues | None = _KEEP,
    offset: RowValues | None = _KEEP,
    family: FamilyArgument | None = None,
    control: Mapping[str, float] | None = None,
    epsilon: float | None = None,
    maxit: int | None = None,
    contrasts: ContrastsArgument | None = _KEEP,
    ties: Literal["efron", "breslow"] | None = None,
    robust: bool | None = None,
    eps: float | None = None,
    iter_max: int | None = None,
    reselect: bool = True,
) -> Model:
    """R's `update`: the model again, with some arguments changed.

    Parameters
    ----------
    model : FormulaModel or CoxModel
        A model from `lm`, `glm`, `coxph` or `stepAIC`.
    formula : str, optional
        The new formula, in which a dot stands for that side of the old one.
    data : pandas or polars frame, or dict of columns, optional
        Other rows to fit.
    subset, weights, offset, contrasts : optional
        As for `lm`. None removes the model's own.
    family, epsilon, maxit : optional
        As for `glm`.
    ties, robust, eps, iter_max : optional
        As for `coxph`.
    control : dict, optional
        As for `glm` or `coxph`.
    reselect : bool, default True
        A `stepAIC` model keeps its terms and remembers its search, which resampling repeats. After a change of
        its formula that search cannot be repeated, and resampling refuses the model. False forgets the search.

    Returns
    -------
    FormulaModel or CoxModel
        A new model of the same kind.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> model = cw.lm("y ~ x", {"x": [1, 2, 3, 4], "z": [0, 1, 0, 0], "y": [3, 5, 6, 9]})
    >>> cw.update(model, "log(.) ~ . + z").formula
    'log(y) ~ x + z'
    """
    recipe = any_model(model).recipe
    settings = {"family": family, "control": control, "epsilon": epsilon, "maxit": maxit}
    settings |= {"ties": ties, "robust": robust, "eps": eps, "iter_max": iter_max}
    for name, value in settings.items():
        if value is not None and name not in recipe.kind.settings:
            raise InputError(f"{name} is no argument of {recipe.kind.name}, which made this model.")
    table = recipe.table if data is None else Table(data, copy=True)
    selection = recipe.selection if flag(reselect, "reselect") else None
    changes: dict[str, Any] = {}
    if formula is not None:
        changes |= {"formula": updated(recipe.terms, formula_text(formula), table.n), "start": None}
        if selection and _meaning(parse_terms(changes["formula"])) != _meaning(recipe.terms):
            selection = selection._replace(by_hand="update then changed its formula")
    if selection and (lost := sorted(name for name in selection.columns if name in recipe.table and name not in table)):
        selection = selection._replace(by_hand=f"the data that update gave it lack the search's column {lost[0]}")
    if contrasts is not _KEEP:
        changes["contrasts"] = as_contrasts(contrasts, "contrasts", changes.get("formula", recipe.formula), table)
    for name, given in zip(ROW_ARGUMENTS, (subset, weights, offset), strict=True):
        if given is not _KEEP:
            changes[name] = row_argument(given, name, table)
        elif data is not None and name in recipe.arrays:
            check_arrays_follow(recipe, table, name)
    return model.of(recipe.kind.configured(replace(recipe, table=table, selection=selection, **changes), settings))


def _meaning(terms: Terms) -> tuple[object, ...]:
    """Equal for two ways of writing one model."""
    names = terms.names
    parts = {frozenset(names[i] for i in term) for term in terms.terms}
    return names[0], terms.intercept, parts, {names[i] for i in terms.offsets}


def check_arrays_follow(recipe: Recipe, table: Table, name: str) -> None:
    """An array belongs to other data only if that has the same rows in the same order."""
    old = recipe.table
    if table.n == old.n and all(table.same(old, column) for column in recipe.columns if column in table):
        return
    rows = f"{table.n} rows" if table.n != old.n else "other values, or another order"
    raise InputError(
        f"The model's {name} came as an array for its own {old.n} rows, but data has {rows}. "
        f"Give {name} again, or fit the model with {name} as the name of a column."
    )
