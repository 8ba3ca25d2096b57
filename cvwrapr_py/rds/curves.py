"""Cross-validation results and their kept predictions, to and from R's."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats, read_only
from cvwrapr_py.base.storage import LeftOut
from cvwrapr_py.cv.glmnet_result import CVGlmnet, RelaxedChoice
from cvwrapr_py.cv.predmat import GroupedDeviances, PredMat
from cvwrapr_py.cv.provenance import Provenance
from cvwrapr_py.cv.result import CVResult, best_positions
from cvwrapr_py.data.labels import label_array, label_text
from cvwrapr_py.errors import InputError, InputTypeError, warn
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.measures.cvwrapr import MEASURES
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.rds.columns import column_values
from cvwrapr_py.rds.families import family_record
from cvwrapr_py.rds.fits import fit_call, fit_record, if_present, is_for_r, read_fit, require, step_names
from cvwrapr_py.rds.language import deparse
from cvwrapr_py.rds.notes import noted, notes
from cvwrapr_py.rds.records import (
    ConversionWarning,
    RObject,
    axis_names,
    floats,
    name_lists,
    named_list,
    numbers,
    scalar,
    text,
)
from cvwrapr_py.rds.stored import fields_record, part_record, read_fields, rebuilt
from cvwrapr_py.rds.tables import surv, surv_record, typed_labels

# Each measure and R's key for it, by its printed name.
_BY_NAME = {measure.name: (key, measure) for table in MEASURES.values() for key, measure in table.items()}
# The fields that R's own hold, or that have had notes of their own since format 1.
_COVERED = frozenset(
    {"lambda_", "cvm", "cvsd", "index_min", "index_1se", "name", "classes", "overallfit", "fit_preval", "foldid"}
    | {"cvfitlist", "provenance", "call", "stated_nzero"}
)
_CHOICES = ("min", "1se")


def predmat_record(predmat: PredMat, family: Any = None) -> RObject:
    """cvwrapr's `computeError` reads a family object from the matrix."""
    classes = [label_text(label) for label in predmat.classes] if predmat.classes and predmat.ndim == 3 else None
    axes = (
        [None, classes, step_names(predmat.shape[-1])] if predmat.ndim == 3 else [None, step_names(predmat.shape[-1])]
    )
    attributes = {
        "dimnames": name_lists(*axes[: predmat.ndim]) if predmat.ndim in (2, 3) else None,
        "cvraw": None if predmat.cvraw is None else numbers(predmat.cvraw),
        "family": family_record(family) if isinstance(family, Family) else None,
    }
    facts: dict[str, Any] = {"classes": predmat.classes, "scale": predmat.scale}
    if (grouped := predmat.grouped_deviances) is not None:
        facts |= {"deviances": grouped.values, "y": surv_record(grouped.y)}
        facts |= {"weights": grouped.weights, "codes": grouped.codes}
    return noted(numbers(predmat.values).having(attributes), **facts)


def read_predmat(record: RObject, scale: str = "response", classes: tuple[Any, ...] | None = None) -> PredMat:
    facts, values, grouped = notes(record), floats(record), None
    classes = facts.get("classes", classes)
    if values.ndim == 3 and (names := axis_names(record, 1)):
        classes = typed_labels(names, classes)
    if "deviances" in facts:
        grouped = GroupedDeviances(facts["deviances"], surv(facts["y"]), facts["weights"], facts["codes"])
    cvraw = floats(record.attributes["cvraw"]) if "cvraw" in record.attributes else None
    return PredMat(read_only(values), classes, scale=facts.get("scale", scale), cvraw=cvraw, grouped_deviances=grouped)


def _curve_fields(cv: CVResult) -> dict[str, Any]:
    names = ("lambda_", "cvm", "cvsd", "cvup", "cvlo")
    return {name.rstrip("_"): numbers(np.asarray(getattr(cv, name), float)) for name in names}


def _index_record(columns: dict[str, list[int]]) -> RObject:
    return numbers(np.column_stack(list(columns.values())) + 1).having({"dimnames": name_lists(_CHOICES, columns)})


def _gamma_list(by_gamma: dict[float, Any], convert: Callable[[Any], RObject]) -> RObject:
    return named_list({f"g:{gamma:.15g}": convert(item) for gamma, item in by_gamma.items()})


def _relaxed_record(relaxed: RelaxedChoice, nzero: RObject) -> RObject:
    rows = [relaxed.index_min, relaxed.index_1se]
    fields = {"statlist": _gamma_list(relaxed.statlist, lambda cv: named_list(_curve_fields(cv) | {"nzero": nzero}))}
    for name in ("gamma", "lambda_min", "lambda_1se", "gamma_min", "gamma_1se"):
        fields[name.replace("_", ".")] = numbers(getattr(relaxed, name))
    fields |= {f"nzero.{which}": numbers(nzero.value[row]) for which, row in zip(_CHOICES, rows, strict=True)}
    gammas = [relaxed.gamma.index(gamma) for gamma in (relaxed.gamma_min, relaxed.gamma_1se)]
    return named_list(fields | {"index": _index_record({"Lambda": rows, "Gamma": gammas})})


def _model_record(fit: Any, cv: CVResult, field: str) -> RObject | None:
    try:
        return part_record(fit, cv, field)
    except InputTypeError as error:
        raise InputTypeError(f"{error} To store the CV curve alone, pass result.without_fits().") from None


def r_record(result: Any) -> RObject | None:
    """The object that R's glmnet or cvwrapr would have made, or None if they have no class for this result."""
    if type(result) is PredMat:
        return predmat_record(result)
    if is_for_r(result):
        return fit_record(result)
    if type(result) is CVResult or (type(result) is CVGlmnet and is_for_r(result.overallfit)):
        parts = [*vars(result).values(), *(getattr(result, "relaxed", None) or ())]
        return None if any(isinstance(part, LeftOut) for part in parts) else cv_record(result)
    return None


def cv_record(cv: CVResult) -> RObject:
    fit = _model_record(cv.overallfit, cv, "overallfit")
    family, glmnet = getattr(cv.overallfit, "family", None), isinstance(cv, CVGlmnet)
    name = text(cv.name).having({"names": text(_BY_NAME[cv.name][0]) if cv.name in _BY_NAME else None})
    chosen = {"lambda.min": numbers(float(cv.lambda_min)), "lambda.1se": numbers(float(cv.lambda_1se))}
    chosen["index"] = _index_record({"Lambda": [cv.index_min, cv.index_1se]})
    facts: dict[str, Any] = {"classes": cv.classes, "whole": cv.lambda_.dtype.kind in "iu"}
    kept = {}
    by_gamma = cv.fit_preval.values() if isinstance(cv.fit_preval, dict) else [cv.fit_preval]
    if np.ndim(cv.foldid) > 1 or not all(isinstance(item, PredMat | None) for item in by_gamma):
        # R has no place for the folds and predictions of several repeats.
        facts["fields"] = fields_record(cv, _COVERED - {"fit_preval", "foldid"})
        cv = replace(cv, fit_preval=None, foldid=None)
    else:
        facts["fields"] = fields_record(cv, _COVERED)
    if isinstance(cv.fit_preval, dict):
        kept["fit.preval"] = _gamma_list(cv.fit_preval, predmat_record)
    elif cv.fit_preval is not None:
        kept["fit.preval"] = predmat_record(cv.fit_preval, None if glmnet else family)
    if cv.foldid is not None:
        if cv.foldid.dtype.kind in "biuf":
            kept["foldid"] = numbers(cv.foldid)
        else:
            kept["foldid"] = text(map(label_text, cv.foldid))
            facts["folds"] = tuple(dict.fromkeys(cv.foldid.tolist()))
    if cv.provenance is not None:
        facts |= {f"made {name}": value for name, value in cv.provenance._asdict().items()}
    if not isinstance(cv, CVGlmnet):
        fields = _curve_fields(cv) | chosen | {"name": name} | kept | ({"overallfit": fit} if fit else {})
        if cv.cvfitlist is not None:
            fields["cvfitlist"] = RObject("list", [_model_record(fit, cv, "cvfitlist") for fit in cv.cvfitlist])
        return noted(named_list(fields, "cvobj", "list"), **facts)
    nzero = numbers(cv.nzero, step_names(len(cv.lambda_)))
    fields = _curve_fields(cv) | {"nzero": nzero, "call": fit_call(cv.call, cv.glmnet_fit.family), "name": name}
    fields |= {"glmnet.fit": fit} | kept | chosen
    if cv.relaxed is not None:
        fields["relaxed"] = _relaxed_record(cv.relaxed, nzero)
    return noted(named_list(fields, *["cv.relaxed"] * (cv.relaxed is not None), "cv.glmnet"), **facts, call=cv.call)


def _on_grid(fields: dict[str, Any], name: str, grid: Floats) -> Floats:
    """R removes a lambda whose cvsd is undefined. Here it keeps its place, with NaN."""
    if fields.get(name) is None:
        return LeftOut.trimmed(name)
    lambdas, values = floats(fields["lambda"]) if fields.get("lambda") else grid, floats(fields[name])
    if values.shape != lambdas.shape:
        raise InputError(f"Its {name} and its lambda differ in length.")
    if len(lambdas) == len(grid):
        return values
    out = np.full(len(grid), np.nan)
    out[np.isin(grid, lambdas)] = values
    return out


def _position(fields: dict[str, Any], which: str, grid: Floats) -> int:
    if fields.get(f"lambda.{which}") is None:
        return LeftOut.trimmed(f"lambda.{which}")
    value = next(iter(floats(fields[f"lambda.{which}"]).tolist()), np.nan)  # R has none for a curve of NA
    if "index" in fields:  # a grid may repeat a value
        stated = floats(fields["index"]).ravel("F")[_CHOICES.index(which)] - 1
        if 0 <= stated < len(grid) and grid[int(stated)] == value:
            return int(stated)
    position = int(np.argmin(np.abs(grid - value)))
    if grid[position] != value:
        warn(
            ConversionWarning(f"lambda.{which} is {value!r}, which is not on the grid. It becomes the nearest that is.")
        )
    return position


def _gamma_curves(fields: dict[str, Any], gammas: tuple[float, ...], grid: Floats, name: str) -> dict[float, CVResult]:
    for needed, value in {"statlist": fields.get("statlist"), "gamma": gammas, "name": name}.items():
        if value is None or isinstance(value, LeftOut):
            return LeftOut.trimmed(needed)
    measure, curves = _BY_NAME[name][1], {}
    for gamma, item in zip(gammas, fields["statlist"].value, strict=True):
        cvm, cvsd = (_on_grid(item.fields, field, grid) for field in ("cvm", "cvsd"))
        scores = np.where(np.isnan(cvm), -np.inf if measure.larger_is_better else np.inf, cvm)
        curves[gamma] = CVResult(grid, cvm, cvsd, *best_positions(scores, cvsd, measure), name)
    return curves


def _read_relaxed(fields: dict[str, Any], grid: Floats, name: str, ours: RelaxedChoice | None) -> RelaxedChoice:
    """Our own file notes the curves, since R's fields do not say whether a user's measure is better low or high."""
    gammas = if_present(fields, "gamma", lambda record: tuple(floats(record).tolist()))
    curves = _gamma_curves(fields, gammas, grid, name) if ours is None else ours.statlist
    low, near = (_position(fields, which, grid) for which in _CHOICES)
    chosen = grid[low].item(), grid[near].item(), scalar(fields["gamma.min"]), scalar(fields["gamma.1se"])
    return RelaxedChoice(curves, gammas, low, near, *chosen)


def read_cv(record: RObject, read_model: Callable[[RObject | None], Any]) -> CVResult:
    """`read_model` opens the fits of a cvwrapr result, which may be of any class."""
    fields, facts, glmnet = record.fields, notes(record), "cv.glmnet" in record.classes
    require(fields, "glmnet.fit" if glmnet else "lambda")
    fit: Any = read_fit(fields["glmnet.fit"]) if glmnet else read_model(fields.get("overallfit"))
    grid = floats(fields["lambda"]) if fields.get("lambda") else fit.lambda_
    name = if_present(fields, "name", lambda record: record.value[0])
    if isinstance(fit, GlmnetFit) and len(grid) < len(fit.lambda_) and np.isin(grid, fit.lambda_).all():
        grid = fit.lambda_
    if not len(grid):
        raise InputError("Its curve is empty: R removed every lambda, since none had a standard error.")
    curve = grid, _on_grid(fields, "cvm", grid), _on_grid(fields, "cvsd", grid)
    if facts.get("whole") and not (grid % 1).any():
        curve = grid.astype(np.int64), *curve[1:]
    classes = facts.get("classes", getattr(fit, "labels", None))
    if isinstance(classes, LeftOut):  # R keeps none for unnamed columns of counts
        classes = None
    more: dict[str, Any] = {"classes": classes, "overallfit": fit} | read_fields(facts.get("fields"))
    if (kept := fields.get("fit.preval")) is not None:
        scale = "link" if glmnet else "response"
        if kept.kind == "list":  # it ends with gamma = 1, even if that was not asked for
            gammas = [*floats(fields["relaxed"].fields["gamma"]).tolist(), 1.0]
            more["fit_preval"] = {g: read_predmat(m, scale, classes) for g, m in zip(gammas, kept.value, strict=False)}
        else:
            more["fit_preval"] = read_predmat(kept, scale, classes)
    if fields.get("foldid") is not None:
        foldid = np.asarray(column_values(fields["foldid"]))
        if foldid.dtype == object:
            typed = {label_text(label): label for label in facts.get("folds", ())}
            foldid = label_array([typed.get(label, label) for label in foldid])
        more["foldid"] = foldid
    if "made family" in facts:
        more["provenance"] = rebuilt(Provenance, {k[5:]: v for k, v in facts.items() if k.startswith("made ")})
    if fields.get("cvfitlist") is not None:
        more["cvfitlist"] = tuple(map(read_model, fields["cvfitlist"].value))
    low, near = (_position(fields, which, grid) for which in _CHOICES)
    if not glmnet:
        return CVResult(*curve, low, near, name, **more)
    if fields.get("relaxed") is not None:
        more["relaxed"] = _read_relaxed(fields["relaxed"].fields, grid, name, more.get("relaxed"))
    call = facts.get("call") or (deparse(fields["call"], "cv.glmnet") if fields.get("call") else "cv.glmnet(...)")
    cv = CVGlmnet(*curve, low, near, name, call=call, **more)
    nzero = floats(fields["nzero"]).astype(np.int64) if fields.get("nzero") else cv.nzero
    return replace(cv, stated_nzero=nzero) if len(nzero) == len(grid) and not np.array_equal(nzero, cv.nzero) else cv
