"""`poly`, `scale`, `bs` and `ns`. Each learns from its arguments, and returns the transform it learnt."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cvwrapr_py.base.arguments import whole_number
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.formula.values import (
    FALSE,
    ONE,
    TRUE,
    Numbers,
    Value,
    constant,
    matrix,
    numbers,
    quantiles,
    scalar,
    switch,
    vector,
)

# A transform is called with the arguments that were matched to `x` and to R's dots.
Transform = Callable[..., Numbers]
_CUBIC = constant(3.0)


def _check_size(columns: int, rows: int) -> None:
    check_fits(columns * rows, f"a basis of {rows:,} rows and {columns:,} columns")


def _polynomials(x: Floats, degree: int, steps: list[Floats]) -> Floats:
    """Orthonormal polynomials from degree 0. Each is x times the last, less its share in those before.

    `steps` holds those shares and the norms, in the order of use. If empty, it is filled from this x.
    """
    learning, basis = not steps, np.empty((degree + 1, len(x)))
    if learning:
        steps.append(np.sqrt(len(x)))
    basis[0], known = 1 / steps[0], iter(steps[1:])
    for k in range(1, degree + 1):
        column, before = x * basis[k - 1], basis[:k]
        for _ in range(2):  # one pass leaves skewed data visibly short of orthogonal
            shares = before.dot(column) if learning else next(known)
            column -= shares.dot(before)
            steps += [shares] * learning
        norm = np.sqrt(column.dot(column)) if learning else next(known)
        np.divide(column, norm, basis[k])
        steps += [norm] * learning
    return basis


@dataclass(frozen=True)
class _Poly:
    """`learnt` has a mean and the steps for each variable, and is None for raw powers.

    The first call, which is on the training rows, fills the steps.
    """

    degree: int
    count: int
    learnt: tuple[tuple[float, list[Floats]], ...] | None

    def __call__(self, *values: Value) -> Numbers:
        bases = []
        for i, x in enumerate(map(vector, values[: self.count])):
            if self.learnt is None:
                bases.append(np.array([x**k for k in range(self.degree + 1)]))
            else:
                mean, steps = self.learnt[i]
                bases.append(_polynomials(x - mean, self.degree, steps))
        if self.count == 1:
            return matrix(bases[0][1:])
        powers = _powers(self.count, self.degree)[1:]
        columns = [np.prod([basis[k] for basis, k in zip(bases, ks, strict=True) if k], axis=0) for ks in powers]
        return Numbers(np.array(columns), names=tuple(".".join(map(str, ks)) for ks in powers))


def _powers(count: int, degree: int) -> list[tuple[int, ...]]:
    """Exponents that sum to `degree` at most, the first varying fastest."""
    if count == 0:
        return [()]
    return [(*rest, last) for last in range(degree + 1) for rest in _powers(count - 1, degree - last)]


def _poly(x: Value, *others: Value, degree: Value = ONE, raw: Value = FALSE) -> Transform:
    if len(others) == 1 and others[0].array.size == 1:
        degree, others = others[0], ()
    order = whole_number(scalar(degree, "degree"), "degree", 1, 1000)
    arrays = [vector(value) for value in (x, *others)]
    if len(set(map(len, arrays))) > 1:
        raise InputError("with several variables, the degree must be named, as in degree = 2.")
    _check_size(math.comb(len(arrays) + order, order) - 1, len(arrays[0]))
    if switch(raw, "raw"):
        return _Poly(order, len(arrays), None)
    learnt: list[tuple[float, list[Floats]]] = []
    for array in arrays:
        if not np.isfinite(array).all():
            raise InputError("missing and infinite values are not allowed. Drop those rows, or use raw = TRUE.")
        # The first rows mostly settle it, which saves sorting them all.
        if order >= len(set(array[: 4 * order].tolist())) and order >= (distinct := len(np.unique(array))):
            raise InputError(f"degree must be less than the number of distinct values, which is {distinct}.")
        learnt.append((array.sum() / len(array), []))
    return _Poly(order, len(arrays), tuple(learnt))


@dataclass(frozen=True)
class _Scale:
    centre: Floats
    spread: Floats

    def __call__(self, x: Value) -> Numbers:
        value = numbers(x)
        return Numbers((value.array - self.centre) / self.spread, names=value.names or ("",))


def _scale(x: Value, center: Value = TRUE, scale: Value = TRUE) -> Transform:
    array = np.atleast_2d(numbers(x).array)
    count = (~np.isnan(array)).sum(axis=1)

    def choose(option: Value, name: str, learnt: Floats, neutral: float) -> Floats:
        if option.kind == "logical":
            return (learnt if switch(option, name) else np.full(len(array), neutral))[:, None]
        if len(vector(option)) != len(array):
            raise InputError(f"{name} must be TRUE, FALSE or one number for each column.")
        return vector(option)[:, None]

    mean = np.nansum(array, axis=1) / count
    # The second pass makes a constant column's mean exact, or rounding would be scaled up to a value.
    mean += np.nansum(array - mean[:, None], axis=1) / count
    centre = choose(center, "center", mean, 0.0)
    spread = np.sqrt(np.nansum((array - centre) ** 2, axis=1) / np.maximum(count - 1, 1))
    return _Scale(centre, choose(scale, "scale", spread, 1.0))


@dataclass(frozen=True)
class _Spline:
    """Combinations of B-splines. A natural spline goes on as a straight line beyond the boundary."""

    knots: Floats
    degree: int
    combinations: Floats
    natural: bool

    def __call__(self, x: Value) -> Numbers:
        array = vector(x)
        _check_size(self.combinations.shape[1], len(array))
        if not self.natural:
            return matrix(self.derivative(array, 0))
        inside = np.clip(array, self.knots[0], self.knots[-1])
        columns = self.derivative(inside, 0)
        beyond = np.flatnonzero(array != inside)
        if len(beyond):
            columns[:, beyond] += self.derivative(inside[beyond], 1) * (array - inside)[beyond]
        return matrix(columns)

    def derivative(self, x: Floats, order: int) -> Floats:
        from scipy.interpolate import BSpline

        return BSpline.construct_fast(self.knots, np.ascontiguousarray(self.combinations), self.degree)(x, nu=order).T


def _quantile_knots(x: Floats, count: int, low: float, high: float) -> Floats:
    inside = x[(x >= low) & (x <= high)]
    if not len(inside):
        raise InputError("no value lies between the boundary knots.")
    knots = quantiles(inside, np.arange(1, count + 1, dtype=np.float64) / (count + 1))
    for end, nearest in ((low, np.min), (high, np.max)):
        if (tied := knots == end).any():
            if tied.all():
                raise InputError(f"so many values equal {end:g} that all the knots do. Give knots instead of df.")
            knots[tied] = end + (nearest(knots[~tied]) - end) / 8
            warn(FitWarning(f"Knots of a spline fell on its boundary at {end:g}, and were moved inside."))
    return knots


def _b_splines(
    x: Value,
    df: Value | None,
    knots: Value | None,
    boundary: Value | None,
    degree: int,
    intercept: Value,
    least: int,
) -> _Spline:
    """`least` is the number of columns with no intercept and no interior knots."""
    array, has_intercept = vector(x), switch(intercept, "intercept")
    array = array[~np.isnan(array)]
    ends = array if boundary is None else vector(boundary)
    if boundary is not None and len(ends) != 2:
        raise InputError("Boundary.knots must be two numbers.")
    low, high = ends.min(initial=np.inf), ends.max(initial=-np.inf)
    if not -np.inf < low < high < np.inf:
        raise InputError("a spline needs a finite range of values to span.")
    least += has_intercept
    if knots is not None:
        inner = np.sort(vector(knots))
        if not ((low < inner) & (inner < high)).all():
            raise InputError(f"knots must lie strictly between the boundary knots, {low:g} and {high:g}.")
    else:
        wanted = least if df is None else whole_number(scalar(df, "df"), "df")
        if wanted < least:
            warn(FitWarning(f"df = {wanted} is too small for this spline, so {least} was used."))
        _check_size(wanted, wanted + len(array))
        inner = _quantile_knots(array, max(wanted - least, 0), low, high)
    every = np.concatenate([[low] * (degree + 1), inner, [high] * (degree + 1)])
    return _Spline(every, degree, np.eye(len(inner) + degree + 1)[:, 1 - has_intercept :], natural=False)


def _bs(
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    degree: Value = _CUBIC,
    intercept: Value = FALSE,
    boundary_knots: Value | None = None,
) -> Transform:
    order = whole_number(scalar(degree, "degree"), "degree", 1, 1000)
    return _b_splines(x, df, knots, boundary_knots, order, intercept, least=order)


def _ns(
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    intercept: Value = FALSE,
    boundary_knots: Value | None = None,
) -> Transform:
    spline = _b_splines(x, df, knots, boundary_knots, 3, intercept, least=1)
    # Of all bases with no curvature at the boundary, R's is the one that Householder's QR gives.
    curvature = spline.derivative(spline.knots[[0, -1]], 2) + 0.0
    null_space = np.linalg.qr(curvature, mode="complete").Q[:, 2:]
    return replace(spline, combinations=spline.combinations @ null_space, natural=True)


LEARNERS: dict[str, Callable[..., Transform]] = {"poly": _poly, "scale": _scale, "bs": _bs, "ns": _ns}
