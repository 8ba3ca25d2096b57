"""R's calls of formula models, and of what takes one. Formulas cross as the trees that our parser made of them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import cvwrapr_py as cw
from cvwrapr_py.cv.cv_glm import fitted_rows
from cvwrapr_py.data.attributes import Contrasts, with_contrasts
from cvwrapr_py.data.numeric import as_matrix
from cvwrapr_py.errors import InputTypeError
from cvwrapr_py.formula.parser import parse, parse_expression
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.values import Labels
from cvwrapr_py.rbridge.arguments import Translation, doubles, plain
from cvwrapr_py.rbridge.call import Arguments, Call, Maker, passing
from cvwrapr_py.rbridge.session import r_function
from cvwrapr_py.rds.columns import column_record
from cvwrapr_py.rds.language import call, symbol, tree_record
from cvwrapr_py.rds.records import NA_INTEGER, RObject, name_lists, named_list, numbers, text
from cvwrapr_py.regression.cox.calls import cox_recipe
from cvwrapr_py.regression.cox.kind import Cox
from cvwrapr_py.regression.fitted_model import FittedModel
from cvwrapr_py.regression.kinds import GLM
from cvwrapr_py.regression.recipe import ROW_ARGUMENTS, Control, Recipe, row_arguments
from cvwrapr_py.survival.curves import Survfit
from cvwrapr_py.survival.surv import SURV_COLUMNS

_WITH_ERRORS = "function(m) { if (inherits(m, 'lm')) m$std.errors <- sqrt(diag(suppressWarnings(stats::vcov(m)))); m }"


def formula_record(source: str) -> RObject:
    return call("~", *(tree_record(side) for side in parse(source) if side is not None))


def _column(table: Table, name: str) -> RObject:
    """As the formula read it. Text goes as a factor, since R's order of levels depends on its locale."""
    try:
        value = table.value(name)
    except InputTypeError:  # such as a duration that the formula leaves out, whose missing rows are still dropped
        return numbers(np.where(table.missing(name), np.nan, 0))
    if isinstance(value, Labels):
        labels = pd.Categorical.from_codes(value.array, value.levels, value.kind == "ordered")
        return column_record(pd.Series(with_contrasts(labels, value.contrasts) if value.contrasts else labels))
    if value.kind == "date":
        return numbers(value.array).having({"class": text("Date")})
    if value.kind == "time":
        return numbers(value.array).having({"class": text(["POSIXct", "POSIXt"]), "tzone": text("UTC")})
    if value.array.ndim == 2:
        matrix = numbers(value.array.T).having({"dimnames": name_lists(None, value.names) if value.names else None})
        if value.names in SURV_COLUMNS:
            return matrix.having(
                {"type": text("right" if len(value.array) == 2 else "counting"), "class": text("Surv")}
            )
        return matrix
    if value.kind == "logical":
        return RObject("logical", np.where(np.isnan(value.array), NA_INTEGER, value.array).astype(np.int32))
    return numbers(value.array)


# It loads rms only when a formula calls it, and passes on the call, from which rms takes its columns' names.
_RCS = "function(...) { call <- sys.call(); call[[1]] <- rms::rcs; eval(call, parent.frame()) }"


def frame_record(columns: dict[str, RObject], n: int) -> RObject:
    rows = RObject("integer", np.array([NA_INTEGER, -n], np.int32))
    return named_list(columns, "data.frame").having({"row.names": rows})


def data_frame(t: Translation, table: Table, name: str = "data", more: Arguments | None = None) -> RObject:
    """A table as a variable of R's, in a scope that has the functions which formulas may call."""
    t.scope |= {name: r_function(f"splines::{name}", name) for name in ("bs", "ns")}
    t.scope["rcs"] = r_function(_RCS, "rcs")
    t.scope |= {"True": numbers(True), "False": numbers(False)}
    return t.variable(name, frame_record({name: _column(table, name) for name in table.names} | (more or {}), table.n))


def _rows(t: Translation, value: Any, name: str) -> RObject:
    return data_frame(t, Table(value, argument=name), name)


def _contrast(contrasts: Contrasts) -> RObject:
    if contrasts.function is not None:
        return text(contrasts.function)
    return numbers(np.array(contrasts.rows)).having({"dimnames": name_lists(contrasts.levels or None, contrasts.names)})


def _know_survival(t: Translation) -> None:
    t.need("survival")
    t.scope |= {name: r_function(f"survival::{name}", name) for name in ("Surv", "strata", "cluster")}


def _cox_settings(t: Translation, kind: Cox, recipe: Recipe) -> Arguments:
    _know_survival(t)
    out = {"ties": text(kind.ties), "eps": numbers(recipe.control.epsilon), "iter.max": numbers(recipe.control.maxit)}
    if kind.robust is not None:
        out["robust"] = numbers(kind.robust)
    return out if recipe.start is None else out | {"init": numbers(recipe.start)}


def _glm_settings(t: Translation, recipe: Recipe) -> Arguments:
    out = {"family": t.family(recipe.family, as_call=True)}
    if recipe.start is not None:
        out["start"] = numbers(recipe.start)
    if recipe.control != Control():
        out["control"] = named_list({name: numbers(value) for name, value in recipe.control._asdict().items()})
    return out


def _data_arguments(t: Translation, recipe: Recipe, in_data: bool = False) -> Arguments:
    """Arrays go by names that no column has. With `in_data` they join it, and so follow the rows into folds."""
    out: Arguments = {"formula": formula_record(recipe.formula)}
    joining = {}
    for name in ROW_ARGUMENTS:
        if isinstance(value := getattr(recipe, name), str):
            out[name] = tree_record(parse_expression(value))
        elif value is not None and in_data:
            out[name], joining[f"({name})"] = symbol(f"({name})"), numbers(value)
        elif value is not None:
            out[name] = t.variable(f"({name})", numbers(value + 1 if name == "subset" else value))
    return out | {"data": data_frame(t, recipe.table, more=joining)}


def _model_arguments(t: Translation, recipe: Recipe, in_data: bool = False) -> Arguments:
    is_cox = isinstance(recipe.kind, Cox)
    if recipe.contrasts and is_cox:
        raise InputTypeError("contrasts has no counterpart in R's coxph. Write C(g, ...) in the formula.")
    out = _data_arguments(t, recipe, in_data)
    if recipe.contrasts:
        by_name = {name.strip("`"): _contrast(contrasts) for name, contrasts in recipe.contrasts.items()}
        out["contrasts"] = t.variable("(contrasts)", named_list(by_name))
    if isinstance(recipe.kind, Cox):
        return out | _cox_settings(t, recipe.kind, recipe)
    return out if recipe.kind.least_squares else out | _glm_settings(t, recipe)


def _model_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    return _model_arguments(t, ours.recipe)


def fitting(t: Translation, model: Any, name: str = "model") -> RObject:
    """The call that makes the same model in R."""
    if not isinstance(model, FittedModel):
        found = type(model).__name__
        raise InputTypeError(f"cross_check needs a model from lm, glm or coxph as {name}, and not a {found}.")
    package = "survival" if isinstance(model.recipe.kind, Cox) else "stats"
    return call(f"{package}::{model.recipe.kind.name}", **_model_arguments(t, model.recipe))


def _step_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    chosen = ours.recipe.selection
    out = {"object": fitting(t, given["model"]), "direction": text(chosen.direction), "trace": numbers(0)}
    if given.get("scope") is not None:
        bounds = {"lower": chosen.lower, "upper": chosen.upper}
        out["scope"] = call("list", **{side: formula_record(bound) for side, bound in bounds.items() if bound})
    return out | {"k": numbers(chosen.k), "steps": numbers(chosen.steps), "scale": numbers(chosen.scale)}


def _scope(t: Translation, scope: Any, name: str) -> RObject:
    """A formula, a model, or the labels of terms."""
    if isinstance(scope, FittedModel):
        return formula_record(scope.problem.terms.text())
    if isinstance(scope, str) and "~" in scope:
        return formula_record(scope)
    return t.variable("(scope)", text([scope] if isinstance(scope, str) else scope))


def _coefficients(t: Translation, parm: Any, name: str) -> RObject:
    chosen: list[Any] = [parm] if isinstance(parm, str | int) else list(parm)
    return text(chosen) if all(isinstance(item, str) for item in chosen) else numbers(np.add(chosen, 1))


def _of_model(first: str = "model", **converters: Any) -> Maker:
    return passing(first, **{first: fitting, "newdata": _rows} | converters)


def _anova_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    models = [given["model"], *given.get("*", ())]
    out = {str(position): fitting(t, model) for position, model in enumerate(models)}
    return out if given.get("test") is None else out | {"test": plain(given["test"], "test")}


def _survfit_call(t: Translation, given: Arguments, ours: Survfit) -> Arguments:
    if given.get("s") is not None:  # the second place holds a Cox model's new rows
        given = given | {"s": None, "newdata": given["s"]}
    return _of_model("formula")(t, given, ours)


def _concordance_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    if not isinstance(given["object"], str):
        return _of_model("object")(t, given, ours)
    table = Table(given["data"])
    recipe = replace(cox_recipe(given["object"], table), **row_arguments(table, None, given.get("weights"), None))
    _know_survival(t)
    out = _data_arguments(t, recipe)
    return {"0": out.pop("formula"), **out, "reverse": numbers(bool(given.get("reverse")))}


def _subsets_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    if ours.recipe is None:
        x = as_matrix(given["x"])[0]
        names = tuple(np.array(ours.names[ours.intercept :])[np.argsort(ours.order)])
        out = {"x": numbers(x).having({"dimnames": name_lists(None, names)}), "y": doubles(given["y"], "y")}
        out |= {} if given.get("weights") is None else {"weights": doubles(given["weights"], "weights")}
    else:
        recipe, rows = replace(ours.recipe, weights=ours.recipe.numbers("weights")), ours.problem.frame.rows
        if recipe.weights is not None and rows is not None:
            t.notes.append("R was given only the rows that the fit used, since leaps keeps the weights of the others.")
            recipe = replace(recipe, subset=None).take(rows)
        out = _data_arguments(t, recipe)
        out = {"x": out.pop("formula"), **out}
    # The forced columns stand first and last in our order, and R counts their places in x from 1.
    places = ours.order + 1
    forced = {
        "force.in": places[: ours.n_forced - ours.intercept],
        "force.out": places[ours.n_searched - ours.intercept :],
    }
    out |= {name: numbers(columns) for name, columns in forced.items() if len(columns)}
    settings = {name: given.get(name) for name in ("nbest", "method", "intercept", "really_big", "nested")}
    return out | passing()(t, settings, ours) | {"nvmax": plain(given.get("nvmax", 8), "nvmax")}


def _model_matrix_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    if given.get("contrasts_arg") is not None:
        raise InputTypeError("cross_check takes no contrasts_arg. Write C(g, ...) in the formula.")
    return {"0": formula_record(given["formula"]), "data": _rows(t, given["data"], "data")}


def _cv_glm_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    model = given["glmfit"]
    recipe = fitted_rows(model, given["data"])
    if recipe.kind.least_squares:
        t.notes.append("R was given the lm as a gaussian glm, since cv.glm gives NaN for an lm.")
    if model.problem.frame.rows is not None:
        t.notes.append("R was given only the rows that the fit used. With the others, cv.glm gives NA.")
    arguments = _model_arguments(t, replace(recipe, kind=GLM, formula=model.problem.terms.text()), in_data=True)
    out = {"data": arguments["data"], "glmfit": call("stats::glm", **arguments)}
    if "cost" in t.r_functions:
        out["cost"] = t.function("cost", "")
    elif given.get("cost") is not None:
        out["cost"] = t.called_back("cost", given["cost"])
    return out if given.get("K") is None else out | {"K": numbers(given["K"])}


CALLS = {
    cw.lm: Call("stats::lm", _model_call, _WITH_ERRORS),
    cw.glm: Call("stats::glm", _model_call, _WITH_ERRORS),
    cw.coxph: Call("survival::coxph", _model_call),
    cw.model_matrix: Call("stats::model.matrix", _model_matrix_call),
    cw.stepAIC: Call("MASS::stepAIC", _step_call, _WITH_ERRORS),
    cw.step: Call("stats::step", _step_call, _WITH_ERRORS),
    cw.drop1: Call("stats::drop1", _of_model(scope=_scope)),
    cw.add1: Call("stats::add1", _of_model(scope=_scope)),
    cw.anova: Call("stats::anova", _anova_call),
    cw.Anova: Call("car::Anova", _of_model()),
    cw.vif: Call("car::vif", _of_model()),
    cw.summary: Call("base::summary", _of_model("obj")),
    cw.confint: Call("function(...) suppressMessages(stats::confint(...))", _of_model(parm=_coefficients)),
    cw.confint_default: Call("stats::confint.default", _of_model(parm=_coefficients)),
    cw.rstandard: Call("stats::rstandard", _of_model()),
    cw.rstudent: Call("stats::rstudent", _of_model()),
    cw.hatvalues: Call("stats::hatvalues", _of_model()),
    cw.cooks_distance: Call("stats::cooks.distance", _of_model()),
    cw.dfbeta: Call("stats::dfbeta", _of_model()),
    cw.dfbetas: Call("stats::dfbetas", _of_model()),
    cw.dffits: Call("stats::dffits", _of_model()),
    cw.survfit: Call("survival::survfit", _survfit_call),
    cw.basehaz: Call("survival::basehaz", _of_model("fit")),
    cw.concordance: Call("survival::concordance", _concordance_call),
    cw.regsubsets: Call(
        "leaps::regsubsets", _subsets_call, "function(found) { found$summary <- summary(found)[1:6]; found }"
    ),
    cw.cv_glm: Call("boot::cv.glm", _cv_glm_call),
}
