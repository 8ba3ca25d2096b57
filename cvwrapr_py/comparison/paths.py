"""The compared fields of glmnet's fits and of cross-validation curves, and which causes account for which."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from cvwrapr_py.comparison import curve_causes, fit_causes
from cvwrapr_py.comparison.differences import Fields, fold_numbers
from cvwrapr_py.comparison.fit_causes import family_text
from cvwrapr_py.comparison.kind import Kind, Sides, declared, present
from cvwrapr_py.comparison.large_fits import large_rounding
from cvwrapr_py.comparison.report import Cause
from cvwrapr_py.cv.cva_glmnet import CVAGlmnet
from cvwrapr_py.cv.glmnet_result import CVGlmnet
from cvwrapr_py.cv.predmat import PredMat
from cvwrapr_py.cv.result import CVResult
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.families.distributions import to_response
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.rds.records import RObject, floats

_OF_ALL_ROWS = ("fit.", "name", "nzero", "lambda_", "foldid", "relax")
_BY_LAMBDA = ("lambda_", "a0", "beta", "df", "dev_ratio", "cvm", "cvsd", "cvup", "cvlo", "nzero", "fit_preval", "cvraw")


def fit_of(result: Any) -> GlmnetFit | None:
    while isinstance(result, CVResult):
        result = result.overallfit
    return result if isinstance(result, GlmnetFit) else None


def _prefixed(prefix: str, fields: Fields) -> Fields:
    return {f"{prefix}.{name}": value for name, value in fields.items()}


def _fit_fields(fit: GlmnetFit) -> Fields:
    """`npasses` is left out, since it is no part of the answer."""
    fields = {name: getattr(fit, name) for name in ("lambda_", "a0", "beta", "df", "dev_ratio")}
    if fit.relaxed is not None:
        fields |= _prefixed("relaxed", {name: getattr(fit.relaxed, name) for name in fields})
    named = isinstance(fit.family, str) and isinstance(fit.labels, tuple)  # R's fits of family objects keep no labels
    fields |= {"nulldev": fit.nulldev, "nobs": fit.nobs, "offset": fit.offset, "family": family_text(fit)}
    classes = list(map(label_text, fit.response_names)) if named else None
    return present(fields | {"names": fit.names, "classnames": classes})


def _kept_fields(cv: CVResult, response: bool) -> Fields:
    """`response` puts the kept predictions on that scale."""
    kept, fit = cv.fit_preval, fit_of(cv)
    if isinstance(kept, dict) and isinstance(cv, CVGlmnet) and cv.relaxed is not None:
        return {"fit_preval": np.stack([np.asarray(kept[gamma]) for gamma in cv.relaxed.gamma])}
    if isinstance(kept, tuple):  # one for each repeat
        return {"fit_preval": np.stack([one.values for one in kept])}
    if not isinstance(kept, PredMat):
        return {}
    changed = response and kept.scale == "link" and fit is not None
    return {"fit_preval": to_response(fit.family, kept.values) if fit and changed else kept.values, "cvraw": kept.cvraw}


def _curve_fields(cv: CVResult) -> Fields:
    names = ("name", "lambda_", "cvm", "cvsd", "cvup", "cvlo", "lambda_min", "lambda_1se", "index_min", "index_1se")
    fields = {name: getattr(cv, name) for name in names} | _kept_fields(cv, False)
    fields["foldid"] = None if cv.foldid is None else fold_numbers(cv.foldid)
    if isinstance(cv, CVGlmnet):
        fields["nzero"] = cv.nzero
        if (relaxed := cv.relaxed) is not None:
            curves = {name: [getattr(curve, name) for curve in relaxed.statlist.values()] for name in ("cvm", "cvsd")}
            chosen = ("gamma", "lambda_min", "lambda_1se", "gamma_min", "gamma_1se")
            fields |= _prefixed("relaxed", curves | {name: getattr(relaxed, name) for name in chosen})
    if (fit := fit_of(cv)) is not None:
        fields |= _prefixed("fit", _fit_fields(fit))
    fits = [fit for fit in map(fit_of, cv.cvfitlist or ()) if fit is not None]
    for name in ("lambda_", "a0", "beta", "dev_ratio"):
        if parts := [part for fit in fits if (part := getattr(fit, name)) is not None]:
            fields[f"cvfitlist.{name}"] = np.concatenate(parts, axis=-1)
    return present(fields)


def _predmat_fields(kept: PredMat) -> Fields:
    classes = list(map(label_text, kept.classes)) if kept.classes and kept.ndim == 3 else None
    return present({"values": kept.values, "cvraw": kept.cvraw, "classes": classes})


def _as_stated(record: RObject, b: Fields) -> Fields:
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


def _without_intercept(ours: Any, a: Fields, b: Fields) -> Iterator[str]:
    """R's nzero counts the intercept of a grouped fit, which is no reason for a port to fail."""
    fit = fit_of(ours)
    if fit and fit.options.grouped and fit.options.intercept and "nzero" in a and "nzero" in b:
        a["nzero"], plain = fit.df, b.get("fit.df", fit.df)  # ours may have been read from R too
        counted = np.subtract(b["nzero"], plain) if np.shape(b["nzero"]) == plain.shape else np.zeros(1)
        if counted.any() and np.isin(counted, (0, 1)).all():
            b["nzero"] = plain
            yield "R's nzero counts the intercept for mgaussian and grouped multinomial. It was compared without that."


def _align(sides: Sides) -> None:
    ours, theirs, a, b = sides.ours, sides.theirs, sides.a, sides.b
    here, there = fit_of(ours), fit_of(theirs)
    if isinstance(theirs, CVResult) and isinstance(ours, CVGlmnet) != isinstance(theirs, CVGlmnet):
        a |= present(_kept_fields(ours, True))
        b |= present(_kept_fields(theirs, True))
    elif isinstance(ours, CVGlmnet) and ours.glmnet_fit.family in ("binomial", "multinomial", "poisson", "cox"):
        a["_unit_scale"] = ("fit_preval",)
    if here and there and (here.relaxed is None) != (there.relaxed is None):
        a["relax"], b["relax"] = here.relaxed is not None, there.relaxed is not None
    if sides.record is not None and isinstance(theirs, CVResult | GlmnetFit):
        b |= _as_stated(sides.record, b)
    sides.notes += _without_intercept(ours, a, b)
    if isinstance(ours, CVResult) and "foldid" in b and "foldid" not in a:
        a |= curve_causes.redrawn_folds(ours.provenance)
    a["_by_lambda"] = tuple(name for name in a if name.rpartition(".")[2] in _BY_LAMBDA and "cvfitlist" not in name)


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
    same_fit = "fit.beta" in curves.theirs and (fitted or "fit.beta" not in failing)
    if not fitted and np.count_nonzero(gaps > 1e-12) > 1:
        if slight := fit is not None and gaps.max() < 1e-2 and fit_causes.fold_fit_cause(fit):
            yield slight._replace(fields=curve)
        else:
            explanation = "They differ before any scoring, so look at the folds' fits and at predict_fun."
            yield Cause("other out-of-fold predictions", explanation, curve)
    elif not found and curves.moved("cvm") and same_fit and "foldid" not in curves.theirs:
        explanation = "The fits to all rows agree, but the whole curve differs. Run R with keep = TRUE to be sure."
        yield Cause("other folds, probably", explanation, curve)


def _curve_causes(
    ours: CVResult, theirs: Any, a: Fields, b: Fields, failing: list[str], maker: str, fits: list[Cause]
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


def _causes(sides: Sides, failing: list[str]) -> list[Cause]:
    ours, theirs = sides.ours, sides.theirs
    maker = "cv.glmnet" if isinstance(theirs, CVGlmnet) else "cvwrapr" if isinstance(theirs, CVResult) else ""
    here, there, rounded = fit_of(ours), fit_of(theirs), []
    if here and there and (rounding := large_rounding(here, there, sides.a, sides.b, failing)):
        rounded, failing = [rounding], [name for name in failing if name not in rounding.fields]
        if not failing:
            return rounded
    causes = list(_fit_causes(ours, theirs, failing, maker))
    if isinstance(ours, CVResult):
        causes = [*causes, *_curve_causes(ours, theirs, sides.a, sides.b, failing, maker, causes)]
    return [*causes, *rounded]


def _advice(sides: Sides) -> str:
    return "" if "fit_preval" in sides.b else "Results made with keep=True on both sides show more."


def _predmat_causes(sides: Sides, failing: list[str]) -> Iterator[Cause]:
    a, b = sides.a, sides.b
    if "classes" in failing and sorted(a["classes"]) == sorted(b["classes"]):
        explanation = f"They are {a['classes']} here and {b['classes']} in R, which matches them to y by position."
        yield Cause("labelled class columns in another order", explanation, tuple(failing), True)


def _by_alpha(sides: Sides) -> Iterator[tuple[str, Any, Any]]:
    ours, theirs = sides.ours, sides.theirs
    if isinstance(theirs, dict) or np.size(sides.b["alpha"]) != len(ours.alpha):
        return
    others = theirs.modlist if isinstance(theirs, CVAGlmnet) else theirs.record.fields["modlist"].value
    for alpha, one, other in zip(ours.alpha, ours.modlist, others, strict=True):
        yield f"at alpha {alpha:.4g}", one, other


KINDS = [
    declared(CVAGlmnet, "cva.glmnet", "alpha")._replace(members=_by_alpha),
    Kind(GlmnetFit, _fit_fields, align=_align, causes=_causes),
    Kind(CVResult, _curve_fields, align=_align, causes=_causes, advice=_advice),
    Kind(PredMat, _predmat_fields, causes=_predmat_causes),
]
