"""How far apart two values of one field are."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.data.tables import is_pandas

# A result's values by name. Two entries list other fields: `_by_lambda` those whose last axis runs along a path,
# and `_unit_scale` those, such as log odds, in which an error near 0 counts against 1.
Fields = dict[str, Any]
ROUNDING = 1e-13
# Sums of terms of both signs. Rounding leaves an error in proportion to the terms, however small the sum.
_CANCELLING = {"a0", "beta", "coefficients", "fitted_values", "linear_predictors", "t", "t0"}


class Difference(NamedTuple):
    """`absolute` and `relative` are the largest over the field's elements, and NaN for text or other shapes."""

    field: str
    ok: bool
    absolute: float
    relative: float
    detail: str


def fold_numbers(foldid: Any) -> Any:
    """Folds numbered by their first row, since labels are only names. Repeats have a column each."""
    if np.ndim(foldid) == 2:
        return np.column_stack([fold_numbers(column) for column in np.transpose(foldid)])
    _, first, codes = np.unique(np.asarray(foldid).astype(str), return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes] + 1


def _floor(name: str, size: Any, signed: bool, fields: Fields) -> Any:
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
        nulldev, rows = ((fields.get(key) or fields.get(f"fit.{key}") or 1) for key in ("nulldev", "nobs"))
        return ROUNDING * max(size.max(), np.sqrt(abs(nulldev) / rows))
    if last == "beta":  # each column of x has units of its own
        return ROUNDING * size.max(axis=tuple(range(1, size.ndim)), keepdims=True)
    return ROUNDING * size.max() if last in _CANCELLING else 0.0


def relative_gaps(name: str, ours: Any, theirs: Any, fields: Fields) -> tuple[Any, Any]:
    """Each element's difference, and that over its own size. What only rounding can leave counts as 0."""
    finite = np.isfinite(ours) & np.isfinite(theirs)
    a, b = np.where(finite, ours, 0), np.where(finite, theirs, 0)
    gap, size = np.abs(a - b), np.maximum(np.abs(a), np.abs(b))
    if name in fields.get("_unit_scale", ()):
        size = np.maximum(size, 1.0)
    # A zero that one side has exactly and the other all but exactly.
    vanishing = (a * b <= 0) & (size <= ROUNDING * size.max())
    real = gap > _floor(name, size, bool(min(a.min(), b.min()) <= 0), fields)
    if name.rpartition(".")[2] in _CANCELLING:
        real &= ~vanishing
    relative = np.divide(gap, size, out=np.zeros(gap.shape), where=real)
    unlike = ~finite & (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
    return np.where(unlike, np.inf, gap), np.where(unlike, np.inf, relative)


def _as_array(value: Any) -> Any:
    """pandas' own missing value, which R's integers and logicals may hold, becomes NaN."""
    if is_pandas(value):
        dtypes = value.dtypes if value.ndim == 2 else [value.dtype]
        if all(dtype.kind in "biuf" for dtype in dtypes):
            return value.to_numpy(float, na_value=np.nan)
    return np.atleast_1d(np.asarray(value))


def _of_other_sizes(name: str, a: Any, b: Any, rtol: float, fields: Fields) -> Difference:
    """Paths of other lengths are compared at the lambdas that they share."""
    sizes = "size {} here, {} in R".format(*(" x ".join(map(str, side.shape)) for side in (a, b)))
    count = min(a.shape[-1], b.shape[-1])
    if name not in fields.get("_by_lambda", ()) or a.shape[:-1] != b.shape[:-1] or not count:
        return Difference(name, False, np.nan, np.nan, sizes)
    cut = {key: np.asarray(fields[key])[..., :count] for key in fields["_by_lambda"]}
    head = difference(name, a[..., :count], b[..., :count], rtol, fields | cut)
    shared = f"the first {count} lambdas agree" if head.ok else f"in the first {count} lambdas, {head.detail}"
    return head._replace(ok=False, detail=f"{sizes}; {shared}")


def difference(name: str, ours: Any, theirs: Any, rtol: float, fields: Fields) -> Difference:
    """`fields` has the rest of our result, for its scales."""
    a, b = _as_array(ours), _as_array(theirs)
    if a.size == b.size and a.squeeze().shape == b.squeeze().shape:
        b = b.reshape(a.shape)
    if a.shape != b.shape:
        return _of_other_sizes(name, a, b, rtol, fields)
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
