"""The compared fields of bootstraps, ROC curves and rms's validations."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import python_name
from cvwrapr_py.comparison.differences import Fields
from cvwrapr_py.comparison.kind import SAME_DRAWS, Kind, Sides, declared, texts
from cvwrapr_py.comparison.report import Cause
from cvwrapr_py.measures.roc import Roc
from cvwrapr_py.measures.roc_delong import AucInterval, RocTest
from cvwrapr_py.validation.boot import Boot
from cvwrapr_py.validation.boot_ci import BootCI
from cvwrapr_py.validation.calibrate import Calibration
from cvwrapr_py.validation.validate import Validation

_BOOT_TYPES = {"norm": "normal", "basic": "basic", "stud": "student", "perc": "percent", "bca": "bca"}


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


def _indexes(table: pd.DataFrame) -> Fields:
    """A field for each row of rms's table. Their scale is 1, even where the value is near 0."""
    fields = {str(index): row.to_numpy()[:5] for index, row in table.iterrows()}
    limits = {"limits": table[["lower", "upper"]]} if "lower" in table else {}
    return fields | limits | {"n": table["n"], "_unit_scale": (*fields, "limits")}


def _r_table(theirs: Any) -> pd.DataFrame:
    return theirs.value.rename(columns=lambda name: python_name(name.lower()))


def _curve(table: pd.DataFrame) -> Fields:
    """rms has other names for the groups of a Cox model."""
    names = {"mean_predicted": "predy", "km": "calibrated_orig", "km_corrected": "calibrated_corrected"}
    table = table.rename(columns=names)
    return {name: table[name] for name in (*names.values(), "n") if name in table}


def _rms_causes(sides: Sides, failing: list[str]) -> Iterator[Cause]:
    a, b, fields = sides.a, sides.b, tuple(failing)
    if any(np.shape(a[name]) != np.shape(b[name]) for name in failing):
        return
    gaps = {name: np.abs(np.asarray(a[name], float) - np.asarray(b[name], float)) for name in failing}
    # What is found on all the rows: a curve's first field, or the first column of each index.
    if "calibrated_orig" in a:
        apparent = np.nanmax(gaps.get("calibrated_orig", 0))
    else:
        apparent = max((gap[0] for name, gap in gaps.items() if name not in ("n", "limits")), default=0)
    if max(np.nanmax(gap) for gap in gaps.values()) < 1e-4:
        yield Cause("convergence tolerance", "rms ends its fits by a rule of its own. Compare with rtol=1e-4.", fields)
    elif apparent > 1e-4:
        explanation = "It differs on all the rows, before any draw. Check the formula, and note that rms drops weights."
        yield Cause("another model, or other data", explanation, fields)
    elif "n" in failing:
        explanation = "Check B. rms also leaves out some samples with an aliased column or separated classes."
        yield Cause("other numbers of samples", explanation, fields)
    elif "B" in a and np.nanmax(gaps.get("B", 0)) < 1e-6:  # other resamples would move the Brier score too
        explanation = "The probabilities agree. An infinite coefficient stops where glm ends here, and lrm in rms."
        yield Cause("samples with separated classes", explanation, fields, on_purpose=True)
    else:
        yield Cause("other resamples, probably", f"The figures on all the rows agree. {SAME_DRAWS}", fields)


KINDS = [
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
        levels=(lambda ours: texts(ours.levels), lambda theirs: texts(theirs["levels"])),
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
    Kind(
        Validation,
        lambda ours: _indexes(ours.to_frame()),
        ("validate",),
        lambda theirs, ours: _indexes(_r_table(theirs)),
        causes=_rms_causes,
    ),
    Kind(
        Calibration,
        lambda ours: _curve(ours.to_frame()),
        ("calibrate", "calibrate.default"),
        lambda theirs, ours: _curve(_r_table(theirs)),
        causes=_rms_causes,
    ),
]
