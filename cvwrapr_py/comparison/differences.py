"""The fields of a result that are compared, and how far apart two values of one are."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.cv.glmnet_result import CVGlmnet
from cvwrapr_py.cv.predmat import PredMat
from cvwrapr_py.cv.result import CVResult
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.families.distributions import to_response
from cvwrapr_py.penalised.fit import GlmnetFit

ROUNDING = 1e-13
# Sums of terms of both signs. Rounding leaves an error in proportion to the terms, however small the sum.
_CANCELLING = {"a0", "beta", "coefficients", "fitted_values"}


class Difference(NamedTuple):
    """`absolute` and `relative` are the largest over the field's elements, and NaN for text or other shapes."""

    field: str
    ok: bool
    absolute: float
    relative: float
    detail: str


def fit_of(result: Any) -> GlmnetFit | None:
    while isinstance(result, CVResult):
        result = result.overallfit
    return result if isinstance(result, GlmnetFit) else None


def family_text(fit: GlmnetFit) -> str:
    return fit.family if isinstance(fit.family, str) else f"{fit.family.family}({fit.family.link.name})"


def _prefixed(prefix: str, fields: dict[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in fields.items()}


def _fit_fields(fit: GlmnetFit) -> dict[str, Any]:
    """`npasses` is left out, since it is no part of the answer."""
    fields = {name: getattr(fit, name) for name in ("lambda_", "a0", "beta", "df", "dev_ratio")}
    if fit.relaxed is not None:
        fields |= _prefixed("relaxed", {name: getattr(fit.relaxed, name) for name in fields})
    named = isinstance(fit.family, str) and fit.labels is not None  # R's fits of family objects keep no labels
    fields |= {"nulldev": fit.nulldev, "nobs": fit.nobs, "offset": fit.offset, "family": family_text(fit)}
    return fields | {"names": fit.names, "classnames": list(map(label_text, fit.response_names)) if named else None}


def fold_numbers(foldid: Any) -> Any:
    """Folds numbered by their first row, since labels are only names."""
    _, first, codes = np.unique(np.asarray(foldid).astype(str), return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes] + 1


def _kept_fields(cv: CVResult, response: bool) -> dict[str, Any]:
    kept, fit = cv.fit_preval, fit_of(cv)
    if isinstance(kept, dict) and isinstance(cv, CVGlmnet) and cv.relaxed is not None:
        return {"fit_preval": np.stack([kept[gamma].values for gamma in cv.relaxed.gamma])}
    if kept is None:
        return {}
    changed = response and kept.scale == "link" and fit is not None
    return {"fit_preval": to_response(fit.family, kept.values) if fit and changed else kept.values, "cvraw": kept.cvraw}


def _curve_fields(cv: CVResult, response: bool) -> dict[str, Any]:
    names = ("name", "lambda_", "cvm", "cvsd", "cvup", "cvlo", "lambda_min", "lambda_1se", "index_min", "index_1se")
    fields = {name: getattr(cv, name) for name in names} | _kept_fields(cv, response)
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
    return fields


def fields_of(result: Any, response: bool = False) -> dict[str, Any] | None:
    """None for another kind of object. `response` puts kept predictions on that scale."""
    if isinstance(result, CVResult):
        fields = _curve_fields(result, response)
    elif isinstance(result, GlmnetFit):
        fields = _fit_fields(result)
    elif isinstance(result, PredMat):
        classes = list(map(label_text, result.classes)) if result.classes and result.ndim == 3 else None
        fields = {"values": result.values, "cvraw": result.cvraw, "classes": classes}
    else:
        return None
    return {name: value for name, value in fields.items() if value is not None}


def _floor(name: str, size: Any, signed: bool, fields: dict[str, Any]) -> Any:
    """The error that rounding alone leaves in each element. `signed` says that not all are positive."""
    prefix, dot, last = name.rpartition(".")
    if last == "dev_ratio":  # the first is 0, but for the rounding of two sums over all rows
        return np.where(size < 1e-10, size * 2, ROUNDING)
    if last in ("cvsd", "cvlo") and np.shape(cvm := fields.get(f"{prefix}{dot}cvm", ())) == size.shape:
        return ROUNDING * np.nan_to_num(np.abs(cvm), posinf=0)
    if last == "residuals":
        return ROUNDING * max(size.max(), np.abs(fields.get("fitted_values", 0)).max())
    if last == "deviance":  # of a perfect fit
        return np.sum(np.square(ROUNDING * fields.get("fitted_values", 0)))
    if last in ("coefficients", "std_errors") and np.shape(units := fields.get("_units", ())) == size.shape:
        return ROUNDING * units
    if last in ("fit_preval", "values"):  # a typical one, so that one huge value hides nothing
        return ROUNDING * np.quantile(size[size > 0], 0.5, method="lower") if signed and size.any() else 0.0
    if last == "a0":  # with x and y centred, it is nothing but rounding in the units of y
        nulldev, rows = (fields.get(key, fields.get(f"fit.{key}", 1)) for key in ("nulldev", "nobs"))
        return ROUNDING * max(size.max(), np.sqrt(abs(nulldev) / rows))
    if last == "beta":  # each column of x has units of its own
        return ROUNDING * size.max(axis=tuple(range(1, size.ndim)), keepdims=True)
    return ROUNDING * size.max() if last in _CANCELLING else 0.0


def relative_gaps(name: str, ours: Any, theirs: Any, fields: dict[str, Any]) -> tuple[Any, Any]:
    """Each element's difference, and that over its own size. What only rounding can leave counts as 0."""
    finite = np.isfinite(ours) & np.isfinite(theirs)
    a, b = np.where(finite, ours, 0), np.where(finite, theirs, 0)
    gap, size = np.abs(a - b), np.maximum(np.abs(a), np.abs(b))
    # A zero that one side has exactly and the other all but exactly.
    vanishing = (a * b <= 0) & (size <= ROUNDING * size.max())
    real = (gap > _floor(name, size, bool(min(a.min(), b.min()) <= 0), fields)) & ~(
        vanishing & (name.rpartition(".")[2] in _CANCELLING)
    )
    relative = np.divide(gap, size, out=np.zeros(gap.shape), where=real)
    unlike = ~finite & (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
    return np.where(unlike, np.inf, gap), np.where(unlike, np.inf, relative)


def difference(name: str, ours: Any, theirs: Any, rtol: float, fields: dict[str, Any]) -> Difference:
    """`fields` has the rest of our result, for its scales."""
    a, b = np.atleast_1d(np.asarray(ours)), np.atleast_1d(np.asarray(theirs))
    if a.size == b.size and a.squeeze().shape == b.squeeze().shape:
        b = b.reshape(a.shape)
    if a.shape != b.shape:
        sizes = (" x ".join(map(str, shape)) for shape in (a.shape, b.shape))
        return Difference(name, False, np.nan, np.nan, "size {} here, {} in R".format(*sizes))
    if not a.size:
        return Difference(name, True, 0.0, 0.0, "")
    if a.dtype.kind in "biuf" and b.dtype.kind in "biuf":
        gaps, relative = relative_gaps(name, a.astype(float), b.astype(float), fields)
        largest, failing = (float(gaps.max()), float(relative.max())), relative > rtol
    else:
        a, b = a.astype(str), b.astype(str)
        # One measure is called both Mean-squared Error and Mean-Squared Error.
        relative = failing = np.char.lower(a) != np.char.lower(b) if name == "name" else a != b
        largest = np.nan, np.nan
    if not failing.any():
        return Difference(name, True, *largest, "")
    at = np.unravel_index(relative.argmax(), a.shape)
    shown = (f"{v:.10g}" if isinstance(v, float) else repr(v) for v in (a[at].item(), b[at].item()))
    place = f"{failing.sum()} of {a.size} differ; at {list(map(int, at))}, " if a.size > 1 else ""
    return Difference(name, False, *largest, place + "{} here, {} in R".format(*shown))
