"""What the four-byte sweeps of a large x leave in a right port's result."""

from __future__ import annotations

import numpy as np

from cvwrapr_py.comparison.differences import Fields
from cvwrapr_py.comparison.report import Cause
from cvwrapr_py.elnet.standardise import is_large
from cvwrapr_py.penalised.fit import GlmnetFit

# As shares of the largest value of a field, or of one column's coefficients.
_LARGEST_ERROR, _TYPICAL_ERROR = 1e-6, 1e-8


def _is_rounding(name: str, ours: object, theirs: object) -> bool:
    a, b = np.asarray(ours), np.asarray(theirs)
    if a.shape != b.shape or a.dtype.kind != "f" or b.dtype.kind != "f" or (np.isnan(a) != np.isnan(b)).any():
        return False
    parts = len(a) if name.endswith("beta") else 1  # each column of x has units of its own
    gap, size = (np.nan_to_num(np.abs(values)).reshape(parts, -1).max(axis=1) for values in (a - b, b))
    with np.errstate(divide="ignore"):
        errors = gap[gap + size > 0] / size[gap + size > 0]
    return bool(errors.max(initial=0) < _LARGEST_ERROR and np.median(errors) < _TYPICAL_ERROR)


def large_rounding(a: GlmnetFit, b: GlmnetFit, ours: Fields, theirs: Fields, failing: list[str]) -> Cause | None:
    """It accounts for those of the failing fields that are as close as that rounding leaves them."""
    if not is_large(a.nobs, a.nvars) or a.npasses != b.npasses or not np.array_equal(a.df, b.df):
        return None
    if np.abs(a.dev_ratio - b.dev_ratio).max() > 1e-8:
        return None
    fields = tuple(name for name in failing if _is_rounding(name, ours.get(name), theirs.get(name)))
    explanation = (
        "With an x this large, our sweeps read it in four bytes a number, which shows in the smallest numbers. "
        "The passes are R's, and these fields agree to rounding on the scale of their largest values."
    )
    return Cause("the rounding of a large x", explanation, fields, on_purpose=True) if fields else None
