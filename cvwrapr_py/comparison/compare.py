"""Compare a result with R's, field by field, and name the likely cause of what differs."""

from __future__ import annotations

import os
import platform
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py import __version__
from cvwrapr_py.base.arguments import checks_names, nearest, number, python_name
from cvwrapr_py.comparison import curve_causes, fit_causes, models
from cvwrapr_py.comparison.differences import difference, fields_of, fit_of, fold_numbers
from cvwrapr_py.comparison.report import Cause, Report
from cvwrapr_py.cv.cv_glm import CVGlm
from cvwrapr_py.cv.glmnet_result import CVGlmnet
from cvwrapr_py.cv.predmat import PredMat
from cvwrapr_py.cv.result import CVResult
from cvwrapr_py.data.tables import is_pandas, is_sparse
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.rds.convert import from_record
from cvwrapr_py.rds.files import read_record
from cvwrapr_py.rds.records import RObject, floats
from cvwrapr_py.regression import FormulaModel

UNKNOWN = "cannot tell"
_OF_ALL_ROWS = ("fit.", "name", "nzero", "lambda_", "foldid", "relax")


def _dense(value: Any) -> Any:
    return value.toarray() if is_sparse(value) else value


def _typed_fields(given: Mapping[Any, Any], ours: dict[str, Any]) -> dict[str, Any]:
    """Values that a user took from R, under either spelling of their names."""
    known, fields = {python_name(name): name for name in ours} | {"foldid": "foldid"}, {}
    for key, value in given.items():
        if python_name(str(key)) not in known:
            raise InputError(f"theirs has {key!r}, which is no field of ours.{nearest(key, ours)}")
        name = known[python_name(key)]
        fields[name] = fold_numbers(value) if name == "foldid" else _dense(value)
    return fields


def _any_fields(result: Any, response: bool) -> dict[str, Any] | None:
    if isinstance(result, RObject):
        return models.r_model_fields(result)
    if isinstance(result, FormulaModel | CVGlm):
        return models.cv_glm_fields(result) if isinstance(result, CVGlm) else models.model_fields(result)
    return fields_of(result, response)


def _both_fields(ours: Any, theirs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    ours, theirs = _dense(ours), _dense(theirs)
    mixed = isinstance(theirs, CVResult) and isinstance(ours, CVGlmnet) != isinstance(theirs, CVGlmnet)
    a = _any_fields(ours, mixed)
    if a is None:
        if not hasattr(ours, "__array__") and not isinstance(ours, list | tuple | int | float):
            raise InputTypeError(f"ours must be a result of cvwrapr_py or an array, not a {type(ours).__name__}.")
        a = {"values": ours}
    if isinstance(theirs, Mapping):
        by_boot = isinstance(ours, CVGlm) and {"K", "delta", "seed"} <= set(theirs)
        return a, models.r_cv_glm_fields(theirs, ours) if by_boot else _typed_fields(theirs, a)
    b = _any_fields(theirs, mixed) or {"values": theirs}
    if any((mark in a) != (mark in b) for mark in ("values", "cvm", "delta", "terms")) or theirs is None:
        raise InputTypeError(f"ours is a {type(ours).__name__} and theirs a {type(theirs).__name__}: not one kind.")
    if is_pandas(ours) and is_pandas(theirs):
        for name, here, there in zip(("row_names", "names"), ours.axes, theirs.axes, strict=False):
            if name == "names" or pd.RangeIndex not in (type(here), type(there)):
                a[name], b[name] = list(map(str, here)), list(map(str, there))
    if (here := fit_of(ours)) and (there := fit_of(theirs)) and (here.relaxed is None) != (there.relaxed is None):
        a["relax"], b["relax"] = here.relaxed is not None, there.relaxed is not None
    return a, b


def _as_stated(record: RObject, b: dict[str, Any]) -> dict[str, Any]:
    """R's own figures for the fields that our results work out from others, so that an edited one shows."""
    parts = record.fields
    stated = {name: parts.get(name.replace("_", ".")) for name in ("cvup", "cvlo", "lambda_min", "lambda_1se", "df")}
    if fit := parts.get("glmnet.fit") or parts.get("overallfit"):
        stated["fit.df"] = fit.fields.get("df")
    return {
        name: floats(item)
        for name, item in stated.items()
        if item and name in b and len(item.value) == np.size(b[name])
    }


def _without_intercept(ours: Any, a: dict[str, Any], b: dict[str, Any]) -> Iterator[str]:
    """R's nzero counts the intercept of a grouped fit, which is no reason for a port to fail."""
    fit = fit_of(ours)
    if fit and fit.options.grouped and fit.options.intercept and "nzero" in a and "nzero" in b:
        a["nzero"], plain = fit.df, b.get("fit.df", fit.df)  # ours may have been read from R too
        counted = np.subtract(b["nzero"], plain) if np.shape(b["nzero"]) == plain.shape else np.zeros(1)
        if counted.any() and np.isin(counted, (0, 1)).all():
            b["nzero"] = plain
            yield "R's nzero counts the intercept for mgaussian and grouped multinomial. It was compared without that."


def _fit_causes(ours: Any, theirs: Any, failing: list[str], maker: str) -> Iterator[Cause]:
    a, b = fit_of(ours), fit_of(theirs)
    prefix = "fit." if isinstance(ours, CVResult) else ""
    left = [name for name in failing if name not in ("foldid", "relax")]
    if a is None or b is None:
        return
    if "relax" in failing:
        yield Cause("other arguments", "The two calls differ in relax.", ("relax",))
    labels = [prefix + name for name in ("names", "classnames") if prefix + name in left]
    if prefix + "nulldev" in left and fit_causes.about_the_mean(a, b):
        explanation = "R takes it about the mean, unlike its dev.ratio. Here it is about 0."
        yield Cause("nulldev for mgaussian with no intercept", explanation, (prefix + "nulldev",), True)
        left.remove(prefix + "nulldev")
    path = [name for name in left if name.startswith(prefix) and name not in labels]
    cause = fit_causes.fit_cause(a, b, maker == "cvwrapr") if path or labels else None
    if cause is not None and (path or "order" in cause.name):
        yield cause._replace(fields=tuple(name for name in left if name != "name" or cause.name.endswith("family")))
    elif labels:
        yield Cause("other names", "The columns or classes are called otherwise in R.", tuple(labels))


def _of_the_curve(failing: list[str]) -> tuple[str, ...]:
    return tuple(name for name in failing if not name.startswith("fit.") and name not in _OF_ALL_ROWS)


def _scoring_causes(ours: CVResult, curves: curve_causes.Curves, failing: list[str], fitted: bool) -> Iterator[Cause]:
    """For one measure and, as far as is known, the same folds. `fitted` says that the fits differ a little."""
    curve = _of_the_curve(failing)
    scores, found = tuple(name for name in curve if name != "fit_preval"), list(curve_causes.scoring_causes(curves))
    for cause in found:
        grid = ("lambda_",) if cause.name == curve_causes.REMOVED else ()
        kept = ("fit_preval",) if cause.name in curve_causes.OF_PREDICTIONS else ()
        only_kept = cause.name == curve_causes.OFFSET and ours.name != "C-index"  # R's deviance does include it
        yield cause._replace(fields=kept if only_kept else kept + grid + scores)
    if "lambda_" in failing or any(cause.name in curve_causes.OF_PREDICTIONS for cause in found):
        return
    fit, gaps = fit_of(ours), curves.prediction_gaps()
    if not fitted and np.count_nonzero(gaps > 1e-12) > 1:
        if slight := fit is not None and gaps.max() < 1e-2 and fit_causes.fold_fit_cause(fit):
            yield slight._replace(fields=curve)
        else:
            explanation = "They differ before any scoring, so look at the folds' fits and at predict_fun."
            yield Cause("other out-of-fold predictions", explanation, curve)
    elif not found and curves.moved("cvm") and "fit.beta" in curves.theirs and "foldid" not in curves.theirs:
        explanation = "The fits to all rows agree, but the whole curve differs. Run R with keep = TRUE to be sure."
        yield Cause("other folds, probably", explanation, curve)


def _curve_causes(
    ours: CVResult, theirs: Any, a: dict[str, Any], b: dict[str, Any], failing: list[str], maker: str, fits: list[Cause]
) -> Iterator[Cause]:
    curve = _of_the_curve(failing)
    made, fit, found = ours.provenance, fit_of(ours), []
    if folds := curve_causes.other_folds(a.get("foldid"), b.get("foldid"), made):
        yield folds._replace(fields=("foldid", *curve))
    if "name" in failing:
        yield curve_causes.other_measure(a["name"], b["name"], maker)._replace(fields=("name", *curve))
    path = [cause.name for cause in fits if set(cause.fields) & set(curve)]
    if set(path) - set(fit_causes.SLIGHT):
        return
    if made is not None and folds is None and "name" not in failing:
        noise = 3e-3 if set(path) - {fit_causes.COX_GRID} else 2e-5
        curves = curve_causes.Curves(a, b, made, fit and fit.family, maker, getattr(theirs, "call", ""), noise)
        found = list(_scoring_causes(ours, curves, failing, bool(path)))
    yield from found
    if "lambda_" in failing and not path and not any("lambda_" in cause.fields for cause in found):
        yield fit_causes.other_grid(a["lambda_"], np.ravel(b["lambda_"]))._replace(fields=("lambda_", *curve))


def _predmat_causes(a: dict[str, Any], b: dict[str, Any], failing: list[str]) -> Iterator[Cause]:
    if "classes" in failing and sorted(a["classes"]) == sorted(b["classes"]):
        explanation = f"They are {a['classes']} here and {b['classes']} in R, which matches them to y by position."
        yield Cause("labelled class columns in another order", explanation, tuple(failing), True)


def report_on(
    ours: Any, theirs: Any, a: dict[str, Any], b: dict[str, Any], rtol: float, hidden: tuple[str, ...] = ()
) -> Report:
    """`hidden` fields serve as evidence, and are not themselves compared."""
    notes = tuple(_without_intercept(ours, a, b))
    if isinstance(ours, CVResult) and "foldid" in b and "foldid" not in a:
        a |= curve_causes.redrawn_folds(ours.provenance)
    every = [difference(name, a[name], b[name], rtol, a) for name in a if name in b and not name.startswith("_")]
    rows = tuple(row for row in every if row.field not in hidden)
    if not any(np.size(a[row.field]) for row in rows):
        raise InputError("There is nothing to compare: ours and theirs have no values of one field.")
    failing, causes = [row.field for row in every if not row.ok], []
    if shown := [name for name in failing if name not in hidden]:
        maker = "cv.glmnet" if isinstance(theirs, CVGlmnet) else "cvwrapr" if isinstance(theirs, CVResult) else ""
        causes = list(_fit_causes(ours, theirs, failing, maker))
        if isinstance(ours, CVResult):
            causes += _curve_causes(ours, theirs, a, b, failing, maker, causes.copy())
        elif isinstance(ours, PredMat):
            causes += _predmat_causes(a, b, failing)
        elif isinstance(ours, FormulaModel | CVGlm):
            cause = models.cv_glm_cause(ours, a, b) if isinstance(ours, CVGlm) else models.model_cause(ours, a, b)
            causes += [cause._replace(fields=tuple(failing))] if cause else []
        causes = [cause._replace(fields=tuple(name for name in cause.fields if name in shown)) for cause in causes]
        causes = [cause for cause in causes if cause.fields]
    if unexplained := tuple(name for name in shown if not any(name in cause.fields for cause in causes)):
        keep = " Results made with keep=True on both sides show more." * ("cvm" in a and "fit_preval" not in b)
        keep += " If the model came from stepAIC, R's figure is that of reselect=False." * isinstance(ours, CVGlm)
        explanation = f"No known cause fits the difference in {', '.join(unexplained)}.{keep}"
        causes.append(Cause(UNKNOWN, explanation, unexplained))
    here = {"Python": platform.python_version(), "cvwrapr_py": __version__, "NumPy": version("numpy")}
    one_sided = tuple(name for name in a | b if (name in a) != (name in b) and name not in hidden and name[0] != "_")
    return Report(rows, tuple(causes), rtol, ours, theirs, {"Python": here}, one_sided, notes)


def compared(ours: Any, theirs: Any, rtol: float, hidden: tuple[str, ...] = ()) -> Report:
    if isinstance(theirs, str | os.PathLike):
        theirs = read_record(theirs)
    record = theirs if isinstance(theirs, RObject) and "lm" not in theirs.classes else None
    theirs = theirs if record is None else from_record(record)
    a, b = _both_fields(ours, theirs)
    if record is not None and isinstance(theirs, CVResult | GlmnetFit):
        b |= _as_stated(record, b)
    return report_on(ours, theirs, a, b, rtol, hidden)


@checks_names
def compare(ours: Any, theirs: Any, rtol: float = 1e-8) -> Report:
    """Compare a result with R's, and name the likely cause of each difference. It needs no R.

    `theirs` is what `read_rds` or `from_r` gave, the path of an rds file, or a dict of some of R's fields.
    Each element must agree to `rtol` of its own size.

    >>> import cvwrapr_py as cw
    >>> fit = cw.glmnet([[1], [2], [3], [4]], [2, 4, 6, 8], lambda_=[1, 0])
    >>> cw.compare(fit, {"df": [1, 1], "nulldev": 20}).verdict
    'SAME AS R: 2 of 2 fields agree to a relative 1e-08.'
    """
    return compared(ours, theirs, number(rtol, "rtol", 0, 1))
