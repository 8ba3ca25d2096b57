"""Coefficients between the fitted lambdas, and between a path and its relaxed one."""

from __future__ import annotations

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.jit import exact_kernel, when_worth_compiling
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.elnet.solve import Path

_EPS = float(np.finfo(float).eps)


@exact_kernel
def _interpolate(lambdas: Floats, s: Floats, values: Floats, out: Floats) -> None:
    """Linear in lambda and clamped at the ends. R first maps the grid to [0, 1], and that rounding shows."""
    top, span = lambdas[0], lambdas[0] - lambdas[-1]
    for m in range(len(s)):
        place = min(max((top - s[m]) / span, 0.0), 1.0) if span > 0 else 0.0
        right, last = 0, len(lambdas) - 1 if span > 0 else 0
        while right < last:
            middle = (right + last) // 2
            right, last = (middle + 1, last) if (top - lambdas[middle]) / span < place else (right, middle)
        left, share = max(right - 1, 0), 0.0
        gap = (lambdas[left] - lambdas[right]) / span if span > 0 else 0.0
        if gap >= _EPS:
            end = (top - lambdas[right]) / span
            share = (place - end) / ((top - lambdas[left]) / span - end)
        for j in range(len(values)):
            out[j, m] = values[j, left] * share + values[j, right] * (1 - share)


def stacked(path: Path) -> Floats:
    """(1 + entered columns, responses, lambdas), with the intercepts first."""
    return np.concatenate([path.a0[None], path.coefs])


def at_lambdas(lambdas: Floats, values: Floats, s: Floats) -> Floats:
    check_fits(2 * len(s) * (values.size // len(lambdas)), f"A set of coefficients at {len(s):,} values of s")
    out = np.empty((*values.shape[:-1], len(s)))
    interpolate = when_worth_compiling(_interpolate, out.size)
    interpolate(lambdas.copy(), s.copy(), values.reshape(-1, len(lambdas)), out.reshape(-1, len(s)))
    return out


def blended(path: Path, relaxed: Path, gamma: float) -> Floats:
    """As in R, a lambda with no refit takes the last one, and gamma stays above 0."""
    gamma = max(gamma, 1e-5)
    refit = np.where(np.isin(path.lambdas, relaxed.lambdas), np.searchsorted(-relaxed.lambdas, -path.lambdas), -1)
    return gamma * stacked(path) + (1 - gamma) * stacked(relaxed)[..., refit]
