"""R's calls of `lm`, `glm`, `stepAIC` and `cv.glm`. Formulas cross as the trees that our parser made of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.cv.cv_glm import fitted_rows
from cvwrapr_py.data.attributes import Contrasts, with_contrasts
from cvwrapr_py.errors import InputTypeError
from cvwrapr_py.formula.parser import parse, parse_expression
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.values import Labels
from cvwrapr_py.rbridge.arguments import Translation
from cvwrapr_py.rbridge.session import helper, interface, r_function, receive, send
from cvwrapr_py.rds.columns import column_record
from cvwrapr_py.rds.language import call, symbol, tree_record
from cvwrapr_py.rds.records import NA_INTEGER, RObject, floats, name_lists, named_list, numbers, text
from cvwrapr_py.regression.kinds import GLM
from cvwrapr_py.regression.recipe import ROW_ARGUMENTS, Control, Recipe

Arguments = dict[str, Any]


def _formula(source: str) -> RObject:
    return call("~", *(tree_record(side) for side in parse(source) if side is not None))


def _column(table: Table, name: str) -> RObject:
    """As the formula read it. Text goes as a factor, since R's order of levels depends on its locale."""
    try:
        value = table.value(name)
    except InputTypeError:  # such as a duration that the formula leaves out, whose missing rows are still dropped
        return numbers(np.where(table.missing(name), np.nan, 0))
    if isinstance(value, Labels):
        factor = pd.Categorical.from_codes(value.array, value.levels, value.kind == "ordered")
        return column_record(pd.Series(with_contrasts(factor, value.contrasts) if value.contrasts else factor))
    if value.kind == "date":
        return numbers(value.array).having({"class": text("Date")})
    if value.kind == "time":
        return numbers(value.array).having({"class": text(["POSIXct", "POSIXt"]), "tzone": text("UTC")})
    if value.array.ndim == 2:
        return numbers(value.array.T).having({"dimnames": name_lists(None, value.names) if value.names else None})
    if value.kind == "logical":
        return RObject("logical", np.where(np.isnan(value.array), NA_INTEGER, value.array).astype(np.int32))
    return numbers(value.array)


def _contrasts(contrasts: Contrasts) -> RObject:
    if contrasts.function is not None:
        return text(contrasts.function)
    matrix = numbers(np.array(contrasts.rows))
    return matrix.having({"dimnames": name_lists(contrasts.levels or None, contrasts.names)})


def _model_arguments(t: Translation, recipe: Recipe) -> Arguments:
    """Arrays go by names that no column has. Those that must follow the rows into folds join the data."""
    table = recipe.table
    columns = {name: _column(table, name) for name in table.names}
    out: Arguments = {"formula": _formula(recipe.formula), "data": symbol("data")}
    for name in ROW_ARGUMENTS:
        if isinstance(value := getattr(recipe, name), str):
            out[name] = tree_record(parse_expression(value))
        elif value is not None:
            out[name] = symbol(f"({name})")
            t.scope[f"({name})"] = numbers(value + (name == "subset"))
    if recipe.contrasts:
        out["contrasts"] = symbol("(contrasts)")
        t.scope["(contrasts)"] = named_list({k.strip("`"): _contrasts(v) for k, v in recipe.contrasts.items()})
    rows = RObject("integer", np.array([NA_INTEGER, -table.n], np.int32))
    t.scope["data"] = named_list(columns, "data.frame").having({"row.names": rows})
    t.scope |= {name: r_function(f"splines::{name}", name) for name in ("bs", "ns")}
    t.scope |= {"True": numbers(True), "False": numbers(False)}
    if "family" in recipe.kind.settings:
        out["family"] = t.family(recipe.family, as_call=True)
        if recipe.start is not None:
            out["start"] = numbers(recipe.start)
        if recipe.control != Control():
            out["control"] = named_list({name: numbers(value) for name, value in recipe.control._asdict().items()})
    return out


def model_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    return _model_arguments(t, ours.recipe)


def _fitting(t: Translation, recipe: Recipe) -> RObject:
    return call(f"stats::{recipe.kind.name}", **_model_arguments(t, recipe))


def step_aic_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    chosen = ours.recipe.selection
    out = {"object": _fitting(t, given["model"].recipe), "direction": text(chosen.direction), "trace": numbers(0)}
    if given.get("scope") is not None:
        bounds = {"lower": chosen.lower, "upper": chosen.upper}
        out["scope"] = call("list", **{side: _formula(bound) for side, bound in bounds.items() if bound})
    return out | {"k": numbers(chosen.k), "steps": numbers(chosen.steps)}


def _called_back(t: Translation, cost: Callable[..., Any]) -> Any:
    """Our own run has shown that it works on such values."""

    def in_python(y: Any, means: Any) -> Any:
        return send(numbers(float(np.asarray(cost(floats(receive(y)), floats(receive(means)))).item())))

    # R crashes if rpy2's own wrapper is freed before the call, so the scope holds it.
    t.scope["(cost)"] = callback = interface().rternalize(in_python)
    return helper("function(f) { force(f); function(y, means) f(as.double(y), as.double(means)) }")(callback)


def cv_glm_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    model = given["glmfit"]
    recipe = fitted_rows(model, given["data"])
    if recipe.kind.least_squares:
        t.notes.append("R was given the lm as a gaussian glm, since cv.glm gives NaN for an lm.")
    if model.problem.frame.rows is not None:
        t.notes.append("R was given only the rows that the fit used. With the others, cv.glm gives NA.")
    written = model.problem.terms.text()
    out = {"data": symbol("data"), "glmfit": _fitting(t, replace(recipe, kind=GLM, formula=written))}
    data = t.scope["data"]
    by_row = {f"({name})": t.scope.pop(f"({name})") for name in recipe.arrays}
    t.scope["data"] = named_list(data.fields | by_row, "data.frame").having({"row.names": data.attributes["row.names"]})
    if "cost" in t.r_functions:
        out["cost"] = t.function("cost", "")
    elif given.get("cost") is not None:
        t.notes.append("R called your Python cost. To check that too, give R's code in r_functions={'cost': ...}.")
        out["cost"] = _called_back(t, given["cost"])
    return out if given.get("K") is None else out | {"K": numbers(given["K"])}


def with_standard_errors(model: Any) -> Any:
    return helper("function(m) { m$std.errors <- sqrt(diag(suppressWarnings(stats::vcov(m)))); m }")(model)
