"""The compared fields of formula models and of `cv_glm`, from our results and from R's, and why they differ."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.comparison.differences import Fields, fold_numbers
from cvwrapr_py.comparison.kind import Kind, Sides, declared, part, present
from cvwrapr_py.comparison.report import Cause
from cvwrapr_py.cv.cv_glm import CVGlm, boot_labels
from cvwrapr_py.rds.families import BY_POWER
from cvwrapr_py.rds.plain import RRecord
from cvwrapr_py.rds.records import floats, scalar
from cvwrapr_py.regression.cox.model import CoxModel
from cvwrapr_py.regression.model import FormulaModel
from cvwrapr_py.rng.stream import RNG

RESELECTED = Cause(
    "a stepAIC model in cv_glm",
    "Its terms are chosen again in each fold. R keeps those that saw all the rows, and reports too low an error. "
    "reselect=False gives R's figure.",
    ("delta",),
    on_purpose=True,
)


def _family_text(name: str, link: str) -> str:
    return f"{name.partition('(')[0]}({BY_POWER.get(link, link)})"


def _moves(model: Any) -> Any:
    """The table of a stepwise search, if one made the model."""
    if isinstance(model, RRecord):
        return part(model, "anova")
    return model.anova if model.path else None


def _steps(model: Any) -> list[str] | None:
    return None if (table := _moves(model)) is None else [step.strip() for step in table["Step"]]


def _step_aic(model: Any) -> Any:
    """R's column has another name under a known scale."""
    return None if (table := _moves(model)) is None else table["AIC" if "AIC" in table else "Cp"]


def _model_fields(model: FormulaModel) -> Fields:
    coefficients = model.coefficients
    fields = {"names": list(coefficients.index), "terms": model.terms, "coefficients": coefficients.to_numpy()}
    fields["std_errors"] = _standard_errors(model)
    fields |= {name: np.asarray(getattr(model, name)) for name in ("fitted_values", "deviance", "rank", "df_residual")}
    fields["residuals"] = model.residuals_of("response").to_numpy()
    fields["family"] = _family_text(model.family.family, model.family.link.name)
    if not model.recipe.kind.least_squares:
        fields |= {"null_deviance": model.null_deviance, "aic": model.aic}
    fields |= present({"steps": _steps(model), "step_aic": _step_aic(model), "_control": tuple(model.recipe.control)})
    # The size at which each coefficient would matter, which sets the rounding error that it may have.
    reach = np.abs(model.problem.xt).max(axis=1, initial=0)
    return fields | {"_units": np.abs(model.fit.eta).max() / np.where(reach > 0, reach, np.inf)}


def _r_model_fields(theirs: RRecord, ours: FormulaModel) -> Fields:
    """From R's `lm` or `glm` object. `cross_check` adds `std.errors` to it."""
    parts = {name: item for name, item in theirs.record.fields.items() if item is not None}
    numeric = ("coefficients", "std.errors", "fitted.values", "deviance", "rank", "df.residual", "null.deviance", "aic")
    fields = {name.replace(".", "_"): floats(parts[name]) for name in numeric if name in parts}
    fields |= {
        "names": parts["coefficients"].attribute("names") or [],
        "terms": parts["terms"].attribute("term.labels"),
    }
    if "family" in parts:
        fields["family"] = _family_text(*(parts["family"].fields[name].value[0] for name in ("family", "link")))
        fields |= {"residuals": floats(parts["y"]) - fields["fitted_values"]} if "y" in parts else {}
        fields["_control"] = tuple(scalar(parts["control"].fields[name]) for name in ("epsilon", "maxit"))
    else:
        residuals, weights = floats(parts["residuals"]), floats(parts["weights"]) if "weights" in parts else 1
        fields |= {"family": "gaussian(identity)", "residuals": residuals, "deviance": np.sum(weights * residuals**2)}
    return present(fields | {"steps": _steps(theirs), "step_aic": _step_aic(theirs)})


def _other_terms(ours: Any, a: Fields, b: Fields) -> Cause | None:
    if set(a["terms"]) == set(b["terms"]):
        return None
    only = [sorted(set(one["terms"]) - set(other["terms"])) for one, other in ((a, b), (b, a))]
    advice = "the formula" if ours.path is None else "scope, direction and k"
    return Cause("other terms", "Only here: {}. Only in R: {}. Check {}.".format(*only, advice))


def _cox_cause(ours: CoxModel, a: Fields, b: Fields) -> Cause | None:
    b = a | b
    if (a["n"], a["nevent"]) != (b["n"], b["nevent"]):
        counts = f"There are {a['n']} rows and {a['nevent']} events here, and {b['n']:g} and {b['nevent']:g} in R."
        return Cause("other data", f"{counts} Check subset, missing values and the coding of events.")
    if a["ties"] != b["ties"]:
        return Cause("another rule for ties", f"It is {a['ties']} here and {b['ties']} in R.")
    if cause := _other_terms(ours, a, b):
        return cause
    if list(a["names"]) != list(np.ravel(b["names"])) and np.allclose(a["loglik"], b["loglik"], 1e-9):
        return Cause("another coding", "The likelihoods agree, but the columns do not. Check the levels.")
    return None


def _model_cause(ours: FormulaModel, a: Fields, b: Fields) -> Cause | None:
    control = a["_control"]
    same_fit = np.shape(b.get("fitted_values", ())) == a["fitted_values"].shape
    b = a | b  # what R's side lacks is no evidence
    if a["family"] != b["family"]:
        return Cause("another family", f"It is {a['family']} here and {b['family']} in R.")
    if (here := a["fitted_values"].size) != (there := np.size(b["fitted_values"])):
        return Cause("other data", f"{here} rows were fitted here, and {there} in R. Check subset and missing values.")
    if cause := _other_terms(ours, a, b):
        return cause
    if list(a["names"]) != list(b["names"]) and same_fit and np.allclose(a["fitted_values"], b["fitted_values"], 1e-7):
        differing = [name for name in b["names"] if name not in a["names"]][:5] or "in another order"
        return Cause("another coding", f"The fitted values agree, but R's columns are {differing}. Check the levels.")
    if b["_control"] != control:
        return Cause("convergence tolerance", f"epsilon and maxit are {control} here and {b['_control']} in R.")
    if not ours.converged:
        return Cause("convergence tolerance", "The fit did not converge, so its last digits are rounding.")
    return None


def _cv_glm_fields(cv: CVGlm) -> Fields:
    return {"delta": cv.delta, "K": cv.K, "foldid": fold_numbers(cv.foldid)}


def _boot_folds(state: Any, count: int, n: int) -> Any:
    rng = RNG(0)
    rng.state = state
    return fold_numbers(boot_labels(n, count, rng))


def _r_cv_glm_fields(theirs: Mapping[str, Any], ours: CVGlm) -> Fields:
    """boot keeps the random state before its draw, which gives its folds."""
    fields = {"delta": theirs["delta"], "K": theirs["K"]}
    # R's NA is one of the state's possible words.
    state = pd.Series(theirs["seed"]).to_numpy(float, na_value=-(2.0**31))
    if state[0] in (403, 10403) and np.isfinite(theirs["delta"]).all():
        draws = {code: _boot_folds(np.r_[code, state[1:]], int(theirs["K"]), len(ours.foldid)) for code in (403, 10403)}
        fields |= {"foldid": draws.pop(int(state[0])), "_other_sampler": draws.popitem()[1]}
    return fields


def _cv_glm_cause(ours: CVGlm, a: Fields, b: Fields) -> Cause | None:
    if np.isnan(b.get("delta", 0)).any():
        if len(np.unique(ours.foldid)) < ours.K:
            return Cause("a fold label that was never drawn", "R gives NaN. Here it is skipped.", on_purpose=True)
        explanation = "R gives NaN or NA for either. Here an lm works, and rows that the fit dropped are in no fold."
        return Cause("an lm, or rows dropped by the fit, in cv_glm", explanation, on_purpose=True)
    b = a | b
    if a["K"] != b["K"]:
        return Cause("other folds", f"K is {a['K']} here and {b['K']:g} in R.")
    if not np.array_equal(a["foldid"], b["foldid"]):
        if np.array_equal(a["foldid"], b.get("_other_sampler", ())):
            return Cause("R's sampler before 3.6", "Only one side used it. Match set_seed's sample_kind to R's.")
        return Cause("other folds", "Use the same seed, and the same draws before the call.")
    return None


def _of_all(find: Callable[[Any, Fields, Fields], Cause | None]) -> Callable[[Sides, list[str]], Iterator[Cause]]:
    """Where one cause accounts for every difference."""

    def causes(sides: Sides, failing: list[str]) -> Iterator[Cause]:
        if cause := find(sides.ours, sides.a, sides.b):
            yield cause._replace(fields=tuple(failing))

    return causes


def _r_names(theirs: RRecord) -> list[str]:
    return [] if (coefficients := part(theirs, "coefficients")) is None else list(coefficients.index)


def _r_standard_errors(theirs: RRecord) -> Any:
    """R gives an aliased column a variance of 0."""
    if (covariance := part(theirs, "var")) is None:
        return None
    return np.where(np.isnan(theirs["coefficients"]), np.nan, np.sqrt(np.diag(np.atleast_2d(covariance))))


def _standard_errors(model: FormulaModel | CoxModel) -> Any:
    return np.sqrt(np.diag(model.covariance_frame()))


KINDS = [
    Kind(FormulaModel, _model_fields, ("lm",), _r_model_fields, causes=_of_all(_model_cause)),
    declared(
        CoxModel,
        "coxph",
        *("coefficients", "linear_predictors", "residuals", "n", "nevent", "score", "wald_test"),
        names=(lambda ours: list(ours.coefficients.index), _r_names),
        terms=lambda theirs: theirs.record.fields["terms"].attribute("term.labels"),
        std_errors=(_standard_errors, _r_standard_errors),
        loglik=lambda theirs: np.resize(theirs["loglik"], 2),
        ties=("recipe.kind.ties", "method"),
        concordance=("concordance.concordance", "concordance$concordance"),
        steps=(_steps, _steps),
        step_aic=(_step_aic, _step_aic),
        causes=_of_all(_cox_cause),
    ),
    Kind(
        CVGlm,
        _cv_glm_fields,
        r_fields=_r_cv_glm_fields,
        r_keys=("K", "delta", "seed"),
        causes=_of_all(_cv_glm_cause),
        advice=lambda sides: "If the model came from stepAIC, R's figure is that of reselect=False.",
    ),
]
