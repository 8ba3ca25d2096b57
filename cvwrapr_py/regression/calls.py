"""`lm`, `glm` and `update`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from cvwrapr_py.base.arguments import argument_dict, check_names, checks_names, choice, number, whole_number
from cvwrapr_py.data.numeric import as_vector
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families import distributions
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.formula.rewriting import updated
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import formula_text
from cvwrapr_py.regression.model import FormulaModel
from cvwrapr_py.regression.recipe import ROW_ARGUMENTS, Control, Recipe, row_argument

_NAMED = ("gaussian", "binomial", "poisson", "Gamma", "inverse.gaussian", "quasibinomial", "quasipoisson")
_FAMILIES = {name: getattr(distributions, name.replace(".", "_"))() for name in _NAMED}
_KEEP: Any = object()


def as_model(model: Any, name: str = "model") -> FormulaModel:
    if not isinstance(model, FormulaModel):
        raise InputTypeError(f"{name} must be a model from lm, glm or stepAIC, not a {type(model).__name__}.")
    return model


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


def _control(control: Any) -> Control:
    if control is None:
        return Control()
    check_names(options := argument_dict(control, "control"), Control._fields, "control")
    epsilon, maxit = Control()._replace(**options)
    return Control(number(epsilon, "epsilon", 1e-300), whole_number(maxit, "maxit", 1))


def _row_arguments(table: Table, *values: Any) -> list[Any]:
    return [row_argument(value, name, table) for name, value in zip(ROW_ARGUMENTS, values, strict=True)]


@checks_names
def lm(formula: str, data: Any, subset: Any = None, weights: Any = None, *, offset: Any = None) -> FormulaModel:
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

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> model = cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]})
    >>> cw.predict(model, {"x": [5]})
    array([10.5])
    """
    text, table = formula_text(formula), Table(data, copy=True)
    return FormulaModel.of(
        Recipe("lm", text, _FAMILIES["gaussian"], table, *_row_arguments(table, subset, weights, offset))
    )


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
    return FormulaModel.of(Recipe("glm", text, chosen, table, subset, weights, offset, None, _control(control), first))


@checks_names
def update(
    model: FormulaModel,
    formula: str | None = None,
    data: Any = None,
    *,
    subset: Any = _KEEP,
    weights: Any = _KEEP,
    offset: Any = _KEEP,
    family: Any = None,
    control: dict[str, Any] | None = None,
) -> FormulaModel:
    """R's `update`: the model again, with some arguments changed. None removes `subset`, `weights` or `offset`.

    In `formula`, a dot stands for that side of the old one. A `stepAIC` model keeps its chosen terms.

    >>> import cvwrapr_py as cw
    >>> model = cw.lm("y ~ x", {"x": [1, 2, 3, 4], "z": [0, 1, 0, 0], "y": [3, 5, 6, 9]})
    >>> cw.update(model, "log(.) ~ . + z").formula
    'log(y) ~ x + z'
    """
    recipe = as_model(model).recipe
    table = recipe.table if data is None else Table(data, copy=True)
    changes: dict[str, Any] = {"table": table, "selection": None}
    if formula is not None:
        changes |= {"formula": updated(recipe.terms, formula_text(formula), table.n), "start": None}
    if (family is not None or control is not None) and recipe.function == "lm":
        raise InputError("family and control are for a glm, and this model is an lm.")
    if family is not None:
        changes["family"] = _family(family)
    if control is not None:
        changes["control"] = _control(control)
    for name, value in zip(ROW_ARGUMENTS, (subset, weights, offset), strict=True):
        if value is not _KEEP:
            changes[name] = row_argument(value, name, table)
        elif data is not None and name in recipe.arrays:
            check_arrays_follow(recipe, table, name)
    return FormulaModel.of(replace(recipe, **changes))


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
