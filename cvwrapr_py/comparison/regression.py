"""The compared fields of summaries, survival curves and best subsets."""

from __future__ import annotations

from typing import Any

import numpy as np

from cvwrapr_py.comparison.differences import Fields
from cvwrapr_py.comparison.kind import Kind, declared, part, row_names, texts
from cvwrapr_py.regression.cox.concordance import Concordance
from cvwrapr_py.regression.cox.summary import CoxSummary
from cvwrapr_py.regression.subset_results import Subsets, SubsetsSummary
from cvwrapr_py.regression.summaries import GlmSummary, LmSummary
from cvwrapr_py.survival.curves import Survfit, SurvfitSummary

_CRITERIA = ("rsq", "adjr2", "cp", "bic")


def _summary(type: Any, r_class: str, *same: str, **others: Any) -> Kind:
    names = (lambda ours: texts(ours.coefficients.index), lambda theirs: row_names(theirs, "coefficients"))
    return declared(type, r_class, *same, names=names, table=("coefficients", "coefficients"), **others)


def _as_sets(names: Any, which: Any) -> list[str]:
    return [" + ".join(sorted(np.array(names)[row])) for row in np.asarray(which, bool)]


def _subsets(found: Subsets | SubsetsSummary) -> Fields:
    summary = found.summary() if isinstance(found, Subsets) else found
    models = _as_sets(summary.which.columns, summary.which)
    return {"models": models, **{name: getattr(summary, name) for name in ("rss", *_CRITERIA)}}


def _r_subsets(theirs: Any, ours: Any) -> Fields:
    """From R's summary, which `cross_check` adds to a search. A search alone holds each size's lists of columns."""
    if "summary" in theirs or "which" in theirs:
        summary = theirs.get("summary", theirs)
        models = _as_sets(summary["which"].columns, summary["which"])
        return {"models": models, **{name: summary[name] for name in ("rss", *_CRITERIA)}}
    names, models, sums = np.array(theirs["xnames"]), [], []
    columns, rss = np.asarray(theirs["lopt"]), np.asarray(theirs["ress"])
    for size in range(int(theirs["first"]), len(rss) + 1):
        begin = size * (size - 1) // 2
        for rank in np.flatnonzero(rss[size - 1] < 1e35):  # that marks a place that no model took
            models.append(" + ".join(sorted(names[columns[begin : begin + size, rank] - 1])))
            sums.append(rss[size - 1, rank])
    return {"models": models, "rss": sums}


_CURVE = ("time", "n_risk", "n_event", "n_censor", "surv", "cumhaz")


def _band(name: str) -> tuple[Any, str]:
    return (lambda curves: getattr(curves, name) if curves.band else None), name.replace("_", ".")


_BAND = {name: _band(name) for name in ("std_err", "lower", "upper")}


def _summary_at_times(summary: SurvfitSummary) -> Fields:
    names = ("surv", "cumhaz", *(_BAND if summary.band else ()))
    # R leaves out the times after a curve's last, and lists one curve after another.
    reached = ~np.isnan(summary.surv.T)
    times = np.broadcast_to(summary.time, reached.shape)[reached]
    return {"time": times, **{name: getattr(summary, name).T[reached] for name in names}}


def _r_summary_at_times(theirs: Any, ours: SurvfitSummary) -> Fields:
    found = {name: part(theirs, name.replace("_", ".")) for name in ("surv", "cumhaz", *_BAND)}
    fields = {name: np.ravel(values, order="F") for name, values in found.items() if values is not None}
    return fields | {"time": np.resize(theirs["time"], len(fields["surv"]))}


KINDS = [
    _summary(LmSummary, "summary.lm", "sigma", "r_squared", "adj_r_squared", "fstatistic", "df"),
    _summary(GlmSummary, "summary.glm", "dispersion", "df"),
    _summary(CoxSummary, "summary.coxph", "n", "nevent", "loglik", "conf_int", "concordance", "logtest", "sctest"),
    declared(Concordance, "concordance", "concordance", "var", "n"),
    declared(Survfit, "survfit", *_CURVE, **_BAND),
    Kind(SurvfitSummary, _summary_at_times, ("summary.survfit",), _r_summary_at_times),
    Kind(Subsets | SubsetsSummary, _subsets, ("regsubsets", "summary.regsubsets"), _r_subsets),
]
