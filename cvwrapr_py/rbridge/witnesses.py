"""Second runs that test a suspected cause of a difference. Each returns the report, with what it has shown."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arguments import argument_dict
from cvwrapr_py.comparison import cox_causes
from cvwrapr_py.comparison.models import RESELECTED
from cvwrapr_py.comparison.paths import fit_of
from cvwrapr_py.comparison.report import Cause, Report
from cvwrapr_py.cv.cv_glm import CVGlm
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.penalised.paths import PathFinder
from cvwrapr_py.rbridge.call import Arguments
from cvwrapr_py.rbridge.cv_calls import with_columns
from cvwrapr_py.survival.surv import Surv, as_surv
from cvwrapr_py.tasks.dataset import Dataset


class Reruns(NamedTuple):
    """Each takes all the arguments, runs one side again from the same random state, and compares."""

    given: Arguments
    here: Callable[[Arguments], Report]
    in_r: Callable[[Arguments], Report]


def _without_reselection(report: Report, runs: Reruns) -> Report:
    if not isinstance(report.ours, CVGlm) or not runs.given["glmfit"].recipe.selection:
        return report
    if not runs.given.get("reselect", True):
        return report
    witness = runs.here(runs.given | {"reselect": False})
    return replace(report, causes=(RESELECTED,), witness=witness) if witness.ok else report


def _objectives(ours: GlmnetFit, theirs: GlmnetFit, given: Arguments) -> str:
    """Both sides' objective at the lambda where they differ most."""
    fitted = with_columns(given) | argument_dict(given.get("train_params"), "train_params")
    data = Dataset.of("cox", fitted["y"], fitted.get("weights"), fitted.get("offset"), x=fitted["x"])
    finder = PathFinder(data, ours.options, False)
    count = min(len(ours.lambda_), len(theirs.lambda_))
    path = ours.path
    if not np.allclose(path.lambdas[:count], theirs.lambda_[:count], rtol=1e-6):
        path, _ = finder.paths(finder.all_rows(), replace(ours.options, lambdas=theirs.lambda_[:count].copy()))
    here, there = (finder.objective(side) for side in (path, theirs.path))
    count = min(len(here), len(there))
    m = int(np.abs(there[:count] - here[:count]).argmax())
    where = f"The objective, which both minimise, differs most at lambda {theirs.lambda_[m]:.4g}"
    return f"{where}: it is {here[m]:.9g} here, and {there[m]:.9g} in R."


def _as_glmnet_5(report: Report, runs: Reruns, ours: GlmnetFit, theirs: GlmnetFit) -> Report:
    change: Arguments = {"cox_solver": "5.0"}
    if "train_fun" in runs.given:
        change = {"train_params": argument_dict(runs.given.get("train_params"), "train_params") | change}
    witness = runs.here(runs.given | change)
    failing = tuple(row.field for row in report.differences if not row.ok)
    if not all(cause.on_purpose for cause in witness.causes):
        note = 'Run again with cox_solver="5.0", it still differs from R. The causes are those of that run, `witness`.'
        return replace(report, causes=witness.causes, notes=(note, *report.notes), witness=witness)
    solver = cox_causes.proved(_objectives(ours, theirs, runs.given))._replace(fields=failing)
    return replace(report, causes=(solver, *witness.causes), witness=witness)


def _has_tied_censoring(y: Surv) -> bool:
    return bool(np.isin(y.time[~y.event], y.time[y.event]).any())


def _in_smaller_units(report: Report, runs: Reruns) -> Report:
    """A Cox model depends only on the order of the times, so R should not notice a power of 2."""
    given = with_columns(runs.given)
    y = as_surv(given["y"])
    if not _has_tied_censoring(y):
        return report
    unit = 2.0 ** math.ceil(math.log2(max(np.abs(y.time).max(), 1)))
    smaller = Surv(y.time / unit, y.event) if y.start is None else Surv(y.start / unit, y.time / unit, y.event)
    witness = runs.in_r(given | {"y": smaller if y.strata is None else smaller.with_strata(y.strata, y.strata_levels)})
    before, after = fit_of(report.theirs), fit_of(witness.theirs)
    if before is None or after is None or math.isclose(before.nulldev, after.nulldev, rel_tol=1e-12):
        return report
    others = tuple(cause for cause in witness.causes if cause.name != cox_causes.COX_GRID)
    verdict = "R's own answer changes" if others else "The port is right: R agrees, but for its single-precision grid,"
    explanation = f"{verdict} once its times are divided by {unit:g}. {cox_causes.WHY_TIED}"
    failing = tuple(row.field for row in report.differences if not row.ok)
    tied = Cause(cox_causes.TIED_CENSORING, explanation, failing, on_purpose=True)
    return replace(report, causes=(tied, *others), witness=witness)


def _of_cox_versions(report: Report, runs: Reruns) -> Report:
    ours, theirs = fit_of(report.ours), fit_of(report.theirs)
    if ours is None or theirs is None or ours.family != "cox" or ours.options.cox_solver is not None:
        return report
    if "fit" in runs.given or ours.solver != "glmnet":
        return report
    if report.versions["R"].get("glmnet", "").startswith("4"):
        return _in_smaller_units(report, runs)
    return _as_glmnet_5(report, runs, ours, theirs)


WITNESSES: list[Callable[[Report, Reruns], Any]] = [_without_reselection, _of_cox_versions]
