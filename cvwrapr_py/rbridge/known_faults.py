"""Calls in which R compares models that do not compare. Both sides ran one call, so the call shows the cause."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from cvwrapr_py.comparison.report import Cause, Report
from cvwrapr_py.formula.survival import grouping_positions
from cvwrapr_py.rbridge.call import Arguments
from cvwrapr_py.regression.cox.model import CoxModel
from cvwrapr_py.regression.fitted_model import FittedModel


def _of_cox_model(name: str, model: CoxModel, given: Arguments) -> tuple[str, str] | None:
    response = model.response
    if name in ("step", "drop1") and grouping_positions(model.problem.terms, "strata"):
        return "strata() as a term", "R tries the model without its strata, whose likelihood does not compare."
    if name == "drop1" and model.n_dropped:
        return "missing values in drop1", "R's smaller models regain rows. Here every fit has the model's rows."
    is_alone = name == "anova" and not given.get("*")
    if (is_alone and response.weights is not None) or ((is_alone or name == "Anova") and response.offset is not None):
        return "weights or an offset in a Cox model's table", "R fits the smaller models without them."
    return None


def _of_additions(model: FittedModel, given: Arguments, table: Any, failing: set[str]) -> tuple[str, str] | None:
    if given.get("test") == "Rao" and model.problem.response.offset is not None and not failing & {"Df", "Deviance"}:
        return "add1's score test with an offset", "In R the offset enters twice."
    # Fewer rows show in the table's own fit of the model.
    deviance = table.get("RSS", table.get("Deviance"))
    has_fewer_rows = deviance is not None and deviance.iloc[0] < model.fit.deviance * (1 - 1e-8)
    if has_fewer_rows and failing <= {"F value", "Pr(>F)"}:
        return "missing values in add1's F test", "R's degrees of freedom count the rows that it dropped."
    return None


def with_known_fault(report: Report, name: str, given: Arguments) -> Report:
    """`name` is that of the function which was called."""
    model, failing = given.get("model"), tuple(row.field for row in report.differences if not row.ok)
    found = None
    if failing and isinstance(model, CoxModel):
        found = _of_cox_model(name, model, given)
    elif failing and isinstance(model, FittedModel) and name == "add1":
        found = _of_additions(model, given, report.ours, set(failing))
    return report if found is None else replace(report, causes=(Cause(*found, failing, on_purpose=True),))
