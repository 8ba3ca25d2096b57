"""glmnet's arguments, checked and turned into the solver's options."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from cvwrapr_py.base.arguments import argument_dict, check_names, choice, flag, nearest, number, whole_number
from cvwrapr_py.base.arrays import Bools, Floats
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.diagnosis import listed
from cvwrapr_py.data.numeric import as_floats, as_vector, refuse
from cvwrapr_py.data.tables import is_pandas, list_as_array
from cvwrapr_py.elnet.options import Control, Options
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.families.distributions import family_kind
from cvwrapr_py.penalised.choices import CoxSolver, CoxTies, TypeGaussian, TypeLogistic, TypeMultinomial
from cvwrapr_py.tasks.dataset import Dataset

_DEFAULT = Control()
_COUNTS = {"maxit": 1, "dfmax": 0, "pmax": 0, "mnlam": 1, "mxit": 1, "mxitnr": 1}
_HIGHEST = {"devmax": 1.0, "fdev": 1.0, "eps": 1.0, "pmin": 0.5}
# Options that only some families have: the value that asks for nothing, and those families.
_ONLY_FOR = {
    "type_gaussian": (None, ("gaussian",)),
    "type_logistic": ("Newton", ("binomial", "multinomial")),
    "type_multinomial": ("ungrouped", ("multinomial",)),
    "standardize_response": (False, ("mgaussian",)),
    "cox_ties": ("breslow", ("cox",)),
    "cox_solver": (None, ("cox",)),
    "intercept": (True, ("gaussian", "binomial", "poisson", "multinomial", "mgaussian", "GLM")),
}


def _control(arguments: Mapping[str, Any]) -> Control:
    given = argument_dict(arguments["control"], "control")
    check_names(given, Control._fields, "control")
    for name in ("thresh", "maxit", "dfmax", "pmax"):
        if not np.array_equal(arguments[name], getattr(_DEFAULT, name)):
            if name in given:
                raise InputError(f"{name} is given twice: as an argument, and in control.")
            given[name] = arguments[name]
    for name, value in given.items():
        if name in _COUNTS:
            unset = value is None and getattr(_DEFAULT, name) is None
            given[name] = None if unset else min(whole_number(value, name, _COUNTS[name]), 2**60)
        else:
            given[name] = number(value, name, 0, _HIGHEST.get(name, math.inf))
            if given[name] == 0 and name in ("thresh", "pmin", "big", "exmx", "eps"):
                raise InputError(f"{name} must be positive.")
    return _DEFAULT._replace(**given)


def _cox_solver(value: Any) -> str | None:
    if value is not None and not (isinstance(value, str) and value in get_args(CoxSolver)):
        raise InputError(f"cox_solver must be None, or the text '5.0' for that glmnet's digits, not {value!r}.")
    return value


def _per_column(value: Any, name: str, data: Dataset, recycle: bool) -> Floats:
    """One number for each column. A dict or a Series labelled with x's column names is matched by name."""
    p, names = data.x.shape[1], data.x_names
    labelled = is_pandas(value) and value.ndim == 1 and names and not set(names).isdisjoint(value.index)
    if isinstance(value, Mapping) or (labelled and tuple(value.index) != names):
        known, given = names or [f"V{j + 1}" for j in range(p)], dict(value.items())
        if missing := [column for column in known if column not in given]:
            raise InputError(f"{name} is labelled by column, but has no value for {listed(missing)}.")
        if len(given) < len(value):
            raise InputError(f"{name} cannot be matched to x by name, since its labels repeat.")
        value = [given[column] for column in known]
    values = as_floats(value, name).ravel()
    if len(values) != p and not (recycle and len(values) == 1):
        raise InputError(f"{name} has {len(values)} values, but x has {p} columns.")
    refuse(np.isnan(values), name, "missing values (NaN)")
    return np.resize(values, p)


def _limits(value: Any, name: str, data: Dataset, sign: int) -> Floats | None:
    if isinstance(value, float) and value == sign * math.inf:
        return None
    limits = _per_column(value, name, data, recycle=True)
    refuse(sign * limits < 0, name, f"{'negative' if sign > 0 else 'positive'} values, but limits must allow 0")
    return limits


def column_mask(value: Any, data: Dataset) -> Bools:
    """`exclude` as a mask, from 0-based positions, column names or a mask."""
    p, names = data.x.shape[1], data.x_names
    if isinstance(value, tuple) and len(value) == 1:  # as np.where returns
        value = value[0]
    items = list_as_array([] if value is None else list(value) if isinstance(value, set) else value).ravel()
    if len(items) and all(isinstance(item, bool | np.bool_) for item in items):
        return _per_column(value, "exclude", data, recycle=False) != 0
    if any(isinstance(item, str) for item in items):
        known = names or [f"V{j + 1}" for j in range(p)]
        if not all(isinstance(item, str) for item in items):
            raise InputError("exclude must be all names or all positions.")
        if unknown := sorted(set(items.tolist()) - set(known)):
            raise InputError(f"exclude names the column {unknown[0]!r}, which x lacks.{nearest(unknown[0], known)}")
        return np.isin(known, items.tolist())
    positions = as_vector(items, "exclude")
    outside = (positions < 0) | (positions >= p) | (positions % 1 != 0)
    refuse(outside, "exclude", f"values that are not 0-based column positions (0 to {p - 1})")
    return np.isin(np.arange(p), positions)


def column_options(arguments: Mapping[str, Any], data: Dataset) -> dict[str, Any]:
    """The fields of Options that come from those of the per-column arguments that are given."""
    fields: dict[str, Any] = {}
    if arguments.get("exclude") is not None and not callable(arguments["exclude"]):
        fields["excluded"] = column_mask(arguments["exclude"], data)
    if arguments.get("penalty_factor") is not None:
        factors = fields["penalty"] = _per_column(arguments["penalty_factor"], "penalty_factor", data, recycle=False)
        refuse(factors < 0, "penalty_factor", "negative values")
        refuse((factors > 1e290) & (factors < np.inf), "penalty_factor", "values too large to add up")
        if not factors.any():
            raise InputError("penalty_factor is all zero. For an unpenalised fit, use lambda_=0.")
    for field, sign in (("lower", -1), ("upper", 1)):
        if f"{field}_limits" in arguments:
            fields[field] = _limits(arguments[f"{field}_limits"], f"{field}_limits", data, sign)
    return fields


def relax_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of Options that say how a path is relaxed."""
    maxp = None if arguments["maxp"] is None else whole_number(arguments["maxp"], "maxp", 0)
    return {"maxp": maxp, "relax_by_path": flag(arguments["path"], "path")}


def as_lambdas(value: Any, name: str) -> Floats:
    lambdas = as_vector(value, name)
    refuse(lambdas < 0, name, "negative values")
    if not len(lambdas):
        raise InputError(f"{name} is empty.")
    return lambdas


def check_path_fits(data: Dataset, nlambda: int, control: Control) -> None:
    """The coefficients, and the solver's numbers for each column and each row."""
    (n, p), width = data.x.shape, data.width or 1
    numbers = (nlambda * (control.most_columns(p) + 16) + 10.0 * p + 8 * n) * width + 10 * p
    each = f", for each of {width:,} classes or responses," if data.width else ""
    check_fits(numbers, f"A path of nlambda={nlambda:,} points on {n:,} rows and {p:,} columns{each}")


def read_options(arguments: Mapping[str, Any], data: Dataset) -> Options:
    """`arguments` has every one of glmnet's, apart from those that `data` holds."""
    kind, p = family_kind(data.family), data.x.shape[1]
    algorithm = arguments["type_gaussian"]
    chosen: dict[str, Any] = {
        "type_gaussian": algorithm and choice(algorithm, "type_gaussian", get_args(TypeGaussian)),
        "type_logistic": choice(arguments["type_logistic"], "type_logistic", get_args(TypeLogistic)),
        "type_multinomial": choice(arguments["type_multinomial"], "type_multinomial", get_args(TypeMultinomial)),
        "standardize_response": flag(arguments["standardize_response"], "standardize_response"),
        "cox_ties": choice(arguments["cox_ties"], "cox_ties", get_args(CoxTies)),
        "cox_solver": _cox_solver(arguments["cox_solver"]),
        "intercept": flag(arguments["intercept"], "intercept"),
    }
    for name, (default, kinds) in _ONLY_FOR.items():
        if kind not in kinds and chosen[name] != default:
            warn(FitWarning(f"{name}={chosen[name]!r} has no meaning for the {kind} family, and is not used."))
            chosen[name] = default
    lambdas = None if arguments["lambda_"] is None else -np.sort(-as_lambdas(arguments["lambda_"], "lambda_"))
    nlambda = whole_number(arguments["nlambda"], "nlambda", 1) if lambdas is None else len(lambdas)
    control = _control(arguments)
    if kind == "GLM" and (control.dfmax is not None or control.pmax is not None):
        warn(FitWarning("As in R, a family object uses neither dfmax nor pmax. Use lambda_min_ratio to end sooner."))
        control = control._replace(dfmax=None, pmax=None)
    check_path_fits(data, nlambda, control)
    ratio = arguments["lambda_min_ratio"]
    if ratio is not None and (ratio := number(ratio, "lambda_min_ratio", 0, 1)) == 1:
        raise InputError("lambda_min_ratio must be below 1.")
    if not arguments["relax"] and (arguments["maxp"] is not None or arguments["path"]):
        warn(FitWarning("maxp and path are used only with relax=True."))
    grouped = chosen["type_multinomial"] == "grouped"
    if grouped and chosen["type_logistic"] != "Newton":
        warn(FitWarning("type_logistic is not used: a grouped multinomial always bounds its Hessian."))
    by_column: dict[str, Any] = dict.fromkeys(("excluded", "penalty", "lower", "upper"))
    return Options(
        alpha=number(arguments["alpha"], "alpha", 0, 1),
        nlambda=nlambda,
        lambda_min_ratio=ratio,
        lambdas=lambdas,
        standardize=flag(arguments["standardize"], "standardize"),
        intercept=bool(chosen["intercept"]),
        covariance=kind == "gaussian" and (algorithm == "covariance" if algorithm else p < 500),
        modified_newton=chosen["type_logistic"] != "Newton" and not grouped,
        standardize_response=bool(chosen["standardize_response"]),
        grouped=grouped or kind == "mgaussian",
        efron=chosen["cox_ties"] == "efron",
        control=control,
        cox_solver=chosen["cox_solver"],
        scalar_lambda=lambdas is not None and np.ndim(arguments["lambda_"]) == 0,
        **relax_options(arguments),
        **by_column | column_options(arguments, data),
    )


def describe_call(function: str, arguments: Mapping[str, Any], defaults: Mapping[str, Any]) -> str:
    """The call for a printout, in R's spelling. An array is shown by its argument's name."""
    formula = arguments.get("x") if arguments.get("formula") is None else arguments["formula"]
    shown = (
        [f"formula = {json.dumps(formula, ensure_ascii=False)}", "data = data"]
        if isinstance(formula, str)
        else ["x = x", "y = y"]
    )
    for name, value in arguments.items():
        scalar = isinstance(value, str | int | float | np.generic)
        is_default = value is defaults.get(name) or (scalar and value == defaults.get(name))
        if name in ("x", "y", "formula", "data") or is_default:
            continue
        r_name = name.rstrip("_").replace("_", ".")
        if isinstance(value, bool | np.bool_):
            text = str(value).upper()
        else:
            text = f'"{value}"' if isinstance(value, str) else f"{value:.15g}" if scalar else r_name
        shown.append(f"{r_name} = {text}")
    return f"{function}({', '.join(shown)})"
