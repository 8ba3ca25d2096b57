"""`lm`, `glm` and `update`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from cvwrapr_py.base.arguments import argument_dict, check_names, checks_names, choice, flag, number, whole_number
from cvwrapr_py.data.numeric import as_vector
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families import distributions
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.formula.contrast_matrices import ContrastsArgument, as_contrasts
from cvwrapr_py.formula.rewriting import updated
from cvwrapr_py.formula.row_arguments import row_argument
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import Terms, formula_text, parse_terms
from cvwrapr_py.regression.fitted_model import Model, any_model
from cvwrapr_py.regression.kinds import GLM, LM
from cvwrapr_py.regression.model import FormulaModel
from cvwrapr_py.regression.model import as_model as as_model
from cvwrapr_py.regression.recipe import ROW_ARGUMENTS, Control, Recipe

_NAMED = ("gaussian", "binomial", "poisson", "Gamma", "inverse.gaussian", "quasibinomial", "quasipoisson")
_FAMILIES = {name: getattr(distributions, name.replace(".", "_"))() for name in _NAMED}
_KEEP: Any = object()


def _family(family: Any) -> Family:
    if isinstance(family, str):
        return _FAMILIES[choice(family.replace("_", "."), "family", _FAMILIES)]
    if family is distributions.negative_binomial or family is distributions.tweedie:
        raise InputTypeError(f"family {family.__name__} needs its parameter, as in {family.__name__}(1.5).")
    if not (isinstance(family, Family) or callable(family)):
        raise InputTypeError(
            f"family must be a name such as 'binomial' or a family object, not a {type(family).__name__}. "
            "As in R, glm's second argument is family, so pass data by name."
        )
    return _family(made) if isinstance(made := distributions.as_family(family), str) else made


def _control(default: Control, control: Any, **direct: Any) -> Control:
    """`direct` has the options that were given as arguments of their own, or None."""
    options = {} if control is None else argument_dict(control, "control")
    check_names(options, Control._fields, "control")
    given = {name: value for name, value in direct.items() if value is not None}
    if twice := options.keys() & given.keys():
        raise InputError(f"{twice.pop()} is given both as an argument and in control.")
    epsilon, maxit = default._replace(**options, **given)
    return Control(number(epsilon, "epsilon", 1e-300), whole_number(maxit, "maxit", 1))


def _row_arguments(table: Table, *values: Any) -> list[Any]:
    return [row_argument(value, name, table) for name, value in zip(ROW_ARGUMENTS, values, strict=True)]


@checks_names
def lm(
    formula: str,
    data: Any,
    subset: Any = None,
    weights: Any = None,
    *,
    offset: Any = None,
    contrasts: ContrastsArgument | None = None,
) -> FormulaModel:
    """R's `lm`: a linear model by least squares.

    Parameters
    ----------
    formula : str
        An R formula such as ``"log(y) ~ . + poly(x, 2)"``. It is never run as Python.
    data : pandas or polars frame, or dict of columns
        Rows with missing values are dropped. The model keeps a copy.
    subset, weights, offset
        An array or Series, the name of a column, or an R expression in the columns such as ``"1 / x^2"``.
        An array `subset` is a mask or 0-based positions, which may repeat.
    contrasts : dict, optional
        The coding of some factors, by variable: a name such as ``"contr.sum"``, or a matrix with a row for each level.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> model = cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]})
    >>> cw.predict(model, {"x": [5]})
    array([10.5])
    """
    text, table = formula_text(formula), Table(data, copy=True)
    by_row, coded = _row_arguments(table, subset, weights, offset), as_contrasts(contrasts, "contrasts", text, table)
    return FormulaModel.of(replace(Recipe(LM, text, _FAMILIES["gaussian"], table, *by_row), contrasts=coded))


@checks_names
def glm(
    formula: str,
    family: Any = "gaussian",
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    *,
    offset: Any = None,
    start: Any = None,
    control: dict[str, Any] | None = None,
    epsilon: float | None = None,
    maxit: int | None = None,
    contrasts: ContrastsArgument | None = None,
) -> FormulaModel:
    """R's `glm`: a generalised linear model, by R's own sequence of iterations.

    `family` is a name or an object such as ``cw.binomial("probit")``. A binomial response is 0 and 1, booleans,
    two labels (the second is success), proportions with `weights`, or ``cbind(successes, failures)``.
    `start` holds the first coefficients, and `control` may set `epsilon` and `maxit`. See `lm` for the rest.

    >>> import cvwrapr_py as cw
    >>> data = {"dose": [1, 2, 3], "dead": [1, 4, 8], "alive": [9, 6, 2]}
    >>> cw.glm("cbind(dead, alive) ~ dose", "binomial", data).coefficients.round(3).tolist()
    [-3.989, 1.792]
    """
    text, chosen, table = formula_text(formula), _family(family), Table(data, copy=True)
    first = None if start is None else as_vector(start, "start")
    subset, weights, offset = _row_arguments(table, subset, weights, offset)
    limits = _control(Control(), control, epsilon=epsilon, maxit=maxit)
    coded = as_contrasts(contrasts, "contrasts", text, table)
    return FormulaModel.of(Recipe(GLM, text, chosen, table, subset, weights, offset, None, limits, first, coded))


@checks_names
def update(
    model: Model,
    formula: str | None = None,
    data: Any = None,
    *,
    subset: Any = _KEEP,
    weights: Any = _KEEP,
    offset: Any = _KEEP,
    family: Any = None,
    control: dict[str, Any] | None = None,
    epsilon: float | None = None,
    maxit: int | None = None,
    contrasts: ContrastsArgument | None = _KEEP,
    reselect: bool = True,
) -> Model:
    """R's `update`: the model again, with some arguments changed. None removes `subset`, `weights` or `offset`.

    In `formula`, a dot stands for that side of the old one. A `stepAIC` model keeps its chosen terms.

    >>> import cvwrapr_py as cw
    >>> model = cw.lm("y ~ x", {"x": [1, 2, 3, 4], "z": [0, 1, 0, 0], "y": [3, 5, 6, 9]})
    >>> cw.update(model, "log(.) ~ . + z").formula
    'log(y) ~ x + z'
    """
    recipe = any_model(model).recipe
    for name, value in {"family": family, "control": control, "epsilon": epsilon, "maxit": maxit}.items():
        if value is not None and name not in recipe.kind.settings:
            raise InputError(f"{name} is no argument of {recipe.kind.name}, which made this model.")
    table = recipe.table if data is None else Table(data, copy=True)
    selection = recipe.selection if flag(reselect, "reselect") else None
    changes: dict[str, Any] = {"control": _control(recipe.control, control, epsilon=epsilon, maxit=maxit)}
    if formula is not None:
        changes |= {"formula": updated(recipe.terms, formula_text(formula), table.n), "start": None}
        if selection and _meaning(parse_terms(changes["formula"])) != _meaning(recipe.terms):
            selection = selection._replace(by_hand="update then changed its formula")
    if selection and (lost := sorted(name for name in selection.columns if name in recipe.table and name not in table)):
        selection = selection._replace(by_hand=f"the data that update gave it lack the search's column {lost[0]}")
    if contrasts is not _KEEP:
        changes["contrasts"] = as_contrasts(contrasts, "contrasts", changes.get("formula", recipe.formula), table)
    if family is not None:
        changes["family"] = _family(family)
    for name, value in zip(ROW_ARGUMENTS, (subset, weights, offset), strict=True):
        if value is not _KEEP:
            changes[name] = row_argument(value, name, table)
        elif data is not None and name in recipe.arrays:
            check_arrays_follow(recipe, table, name)
    return model.of(replace(recipe, table=table, selection=selection, **changes))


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
