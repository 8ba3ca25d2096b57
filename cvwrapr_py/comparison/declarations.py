"""The results whose comparison with R's is a list of fields."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from cvwrapr_py.caret.confusion import ConfusionMatrix
from cvwrapr_py.caret.draws import RowSets, TimeSlices
from cvwrapr_py.comparison.differences import Fields
from cvwrapr_py.comparison.kind import Kind, Sides, declared, own_fields, part
from cvwrapr_py.comparison.report import Cause
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.measures.roc import Roc
from cvwrapr_py.measures.roc_delong import AucInterval, RocTest
from cvwrapr_py.regression.cox.concordance import Concordance
from cvwrapr_py.regression.cox.summary import CoxSummary
from cvwrapr_py.regression.subset_results import Subsets, SubsetsSummary
from cvwrapr_py.regression.summaries import GlmSummary, LmSummary
from cvwrapr_py.survival.curves import Survfit, SurvfitSummary
from cvwrapr_py.validation.boot import Boot
from cvwrapr_py.validation.boot_ci import BootCI

SAME_DRAWS = "Use the same seed, and the same draws before the call."
_BOOT_TYPES = {"norm": "normal", "basic": "basic", "stud": "student", "perc": "percent", "bca": "bca"}
_CRITERIA = ("rsq", "adjr2", "cp", "bic")


def _texts(labels: Any) -> list[str]:
    return [label_text(label) for label in np.ravel(labels)]


def _row_names(theirs: Any, name: str) -> list[str] | None:
    return None if (table := part(theirs, name)) is None else _texts(table.index)


def _summary(type: Any, r_class: str, *same: str, **others: Any) -> Kind:
    names = (lambda ours: _texts(ours.coefficients.index), lambda theirs: _row_names(theirs, "coefficients"))
    return declared(type, r_class, *same, names=names, table=("coefficients", "coefficients"), **others)


def _boot_causes(sides: Sides, failing: list[str]) -> Iterator[Cause]:
    a, b = sides.a, sides.b
    if "t0" in failing:
        explanation = "It differs on all the rows, before any draw. Its rows count from 0 here, and from 1 in R."
        yield Cause("another statistic, or other data", explanation, ("t0", "t"))
    if "R" in failing or "sim" in failing:
        yield Cause("other arguments", "The two calls differ in R or sim.", ("R", "sim", "t"))
    elif "_seed" in b and not np.array_equal(a["_seed"][2:], np.nan_to_num(b["_seed"], nan=-(2**31))[2:]):
        yield Cause("other resamples", f"The two sides began from other random states. {SAME_DRAWS}", ("t",))
    elif b.get("_stype") == "w" and len(np.unique(b["_strata"])) > 1:
        explanation = "R divides some counts by the size of another stratum. Here each stratum's weights sum to 1."
        yield Cause("stype 'w' with strata", explanation, ("t",), on_purpose=True)


def _intervals(result: BootCI) -> Fields:
    return {"t0": result.t0, "R": result.R, "conf": result.conf, **dict(zip(result.types, result.limits, strict=True))}


def _r_intervals(theirs: Any, ours: BootCI) -> Fields:
    """Each of R's tables has the levels first, and the limits last."""
    fields = {"t0": theirs["t0"], "R": theirs["R"]}
    for name, r_name in _BOOT_TYPES.items():
        if r_name in theirs:
            table = np.asarray(theirs[r_name])
            fields |= {name: table[:, -2:], "conf": table[:, 0]}
    return fields


def _roc_causes(sides: Sides, failing: list[str]) -> Iterator[Cause]:
    a, b = sides.a, sides.b
    if "levels" in failing:
        yield Cause("other levels", f"Controls and cases are {a['levels']} here, and {b['levels']} in R.", (*failing,))
    elif "direction" in failing:
        explanation = f"It is {a['direction']!r} here. pROC took {b['direction']!r}, which it may choose by itself."
        yield Cause("another direction", explanation, tuple(failing))
    elif "cases" in failing or "controls" in failing:
        yield Cause("other data", "The scores themselves differ.", tuple(failing))


def _method_causes(sides: Sides, failing: list[str]) -> Iterator[Cause]:
    if "delong" not in (method := sides.b.get("_method", "delong")).lower():
        yield Cause("another method", f"We use DeLong's, and R used {method!r}.", tuple(failing))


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


def _rows(sets: Mapping[str, Any], first: int = 0) -> Fields:
    """All the sets end to end. R's rows count from 1."""
    leaves = own_fields(sets)
    rows = [np.atleast_1d(rows) for rows in leaves.values()]
    return {"names": list(leaves), "sizes": list(map(len, rows)), "rows": np.concatenate(rows) - first}


def _row_causes(sides: Sides, failing: list[str]) -> Iterator[Cause]:
    if "names" in failing:
        counts = f"There are {len(sides.a['names'])} sets here and {len(sides.b['names'])} in R."
        yield Cause("other arguments", f"{counts} Check k and times.", tuple(failing))
    else:
        yield Cause("other rows", f"{SAME_DRAWS} Check too that y has the same levels in the same order.", (*failing,))


def _r_rows(theirs: Any, ours: Any) -> Fields:
    return _rows(theirs, 0 if isinstance(theirs, RowSets | TimeSlices) else 1)


def _confusion_causes(sides: Sides, failing: list[str]) -> Iterator[Cause]:
    a, b = sides.a, sides.b
    if "classes" in failing:
        yield Cause("other levels", f"They are {a['classes']} here and {b['classes']} in R.", tuple(failing))
    elif "table" in failing and np.array_equal(np.transpose(a["table"]), b["table"]):
        yield Cause("swapped arguments", "The predictions come first, and the truth second.", tuple(failing))
    elif "positive" in failing:
        yield Cause("another positive class", f"It is {a['positive']} here and {b['positive']} in R.", (*failing,))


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
    declared(
        Boot,
        "boot",
        *("t0", "t", "R", "sim"),
        _seed=("seed", lambda theirs: np.asarray(theirs["seed"], float)),
        _stype=(lambda ours: None, "stype"),
        _strata=("strata", "strata"),
        causes=_boot_causes,
    ),
    Kind(BootCI, _intervals, ("bootci",), _r_intervals),
    declared(
        Roc,
        "roc",
        *("direction", "auc", "thresholds", "sensitivities", "specificities", "cases", "controls"),
        levels=(lambda ours: _texts(ours.levels), lambda theirs: _texts(theirs["levels"])),
        causes=_roc_causes,
    ),
    declared(
        AucInterval,
        "ci.auc",
        "conf_level",
        lower=lambda theirs: np.asarray(theirs.value)[0],
        auc=lambda theirs: np.asarray(theirs.value)[1],
        upper=lambda theirs: np.asarray(theirs.value)[2],
        _method=(lambda ours: None, "method"),
        causes=_method_causes,
    ),
    declared(
        RocTest,
        "htest",
        *("statistic", "p_value", "estimate", "conf_int", "alternative"),
        df="parameter",
        _method=(lambda ours: None, "method"),
        causes=_method_causes,
    ),
    Kind(RowSets | TimeSlices, _rows, r_fields=_r_rows, r_keys=(), causes=_row_causes),
    declared(
        ConfusionMatrix,
        "confusionMatrix",
        *("table", "overall", "byClass"),
        classes=(lambda ours: _texts(ours.table.index), lambda theirs: _row_names(theirs, "table")),
        positive=(lambda ours: None if ours.positive is None else label_text(ours.positive), "positive"),
        causes=_confusion_causes,
    ),
]
