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
from cvwrapr_py.formula.restricted_spline import rcs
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
_MOST_COLUMNS = 1000  # of a spline, whose basis takes their cube in time


def _check_size(columns: int, rows: int) -> None:
    check_fits(columns * rows, f"a basis of {rows:,} rows and {columns:,} columns")


@dataclass(frozen=True)
class Recurrence:
    """Orthonormal polynomials in x less its `mean`. Each is that times the last, less its shares in those before.

    `shares[k]` has those of degree k + 1, in a row for each pass, and `norms` starts at degree 0.
    """

    mean: float
    shares: tuple[Floats, ...]
    norms: Floats

    @classmethod
    def learn(cls, x: Floats, degree: int) -> Recurrence:
        mean, basis = float(x.mean()), np.empty((degree + 1, len(x)))
        shares, norms = [], [np.sqrt(len(x))]
        basis[0] = 1 / norms[0]
        for k in range(1, degree + 1):
            column, passes = (x - mean) * basis[k - 1], np.empty((2, k))
            for found in passes:  # one pass leaves skewed data visibly short of orthogonal
                found[:] = basis[:k].dot(column)
                column -= found.dot(basis[:k])
            shares.append(passes)
            norms.append(np.sqrt(column.dot(column)))
            basis[k] = column / norms[k]
        return cls(mean, tuple(shares), np.array(norms))

    @classmethod
    def of_coefs(cls, alpha: Floats, norm2: Floats) -> Recurrence:
        """From R's record of a `poly`: the centres of the three-term recurrence, and the squared norms after a 1."""
        norms = np.sqrt(norm2[1:] / norm2[:-1])
        shares = [np.zeros((1, k + 1)) for k in range(len(alpha))]
        for k, passes in enumerate(shares):
            passes[0, k] = alpha[k] - alpha[0]
            passes[0, k - 1] += norms[k] if k else 0
        return cls(float(alpha[0]), tuple(shares), norms)

    def __call__(self, x: Floats) -> Floats:
        basis, centred = np.empty((len(self.norms), len(x))), x - self.mean
        basis[0] = 1 / self.norms[0]
        for k, passes in enumerate(self.shares, 1):
            column = centred * basis[k - 1]
            for found in passes:
                column -= found.dot(basis[:k])
            basis[k] = column / self.norms[k]
        return basis


@dataclass(frozen=True)
class Polynomials:
    """Of `count` variables. `recurrences` has one for each, or none for raw powers."""

    degree: int
    count: int
    recurrences: tuple[Recurrence, ...] = ()

    @property
    def learnt(self) -> list[float]:
        return [number for each in self.recurrences for number in (each.mean, *each.norms.tolist())]

    def __call__(self, *values: Value) -> Numbers:
        arrays = [vector(value) for value in values[: self.count]]
        if self.recurrences:
            bases = [recurrence(x) for recurrence, x in zip(self.recurrences, arrays, strict=True)]
        else:
            bases = [np.array([x**k for k in range(self.degree + 1)]) for x in arrays]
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


def _poly(x: Value, *others: Value, degree: Value = ONE, coefs: Value | None = None, raw: Value = FALSE) -> Transform:
    if degree is ONE and len(others) == 1 and others[0].array.size == 1:  # else it is a variable of one row
        degree, others = others[0], ()
    order = whole_number(scalar(degree, "degree"), "degree", 1, 1000)
    arrays = [vector(value) for value in (x, *others)]
    if len(set(map(len, arrays))) > 1:
        raise InputError("with several variables, the degree must be named, as in degree = 2.")
    _check_size(math.comb(len(arrays) + order, order) - 1, len(arrays[0]))
    if switch(raw, "raw"):
        return Polynomials(order, len(arrays))
    if coefs is not None:
        if len(vector(coefs)) != len(arrays) * (2 * order + 2):
            raise InputError(f"coefs must be R's list of alpha and norm2 for degree {order}.")
        records = vector(coefs).reshape(len(arrays), -1)
        return Polynomials(order, len(arrays), tuple(Recurrence.of_coefs(r[:order], r[order:]) for r in records))
    for array in arrays:
        if not np.isfinite(array).all():
            raise InputError("missing and infinite values are not allowed. Drop those rows, or use raw = TRUE.")
        # The first rows mostly settle it, which saves sorting them all.
        if order >= len(np.unique(array[: 4 * order])) and order >= (distinct := len(np.unique(array))):
            raise InputError(f"degree must be less than the number of distinct values, which is {distinct}.")
    return Polynomials(order, len(arrays), tuple(Recurrence.learn(array, order) for array in arrays))


@dataclass(frozen=True)
class Scaling:
    centre: Floats
    spread: Floats

    @property
    def learnt(self) -> list[float]:
        return np.append(self.centre, self.spread).tolist()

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
    return Scaling(centre, choose(scale, "scale", spread, 1.0))


@dataclass(frozen=True)
class Spline:
    """Combinations of B-splines. A natural spline goes on as a straight line beyond the boundary."""

    knots: Floats
    degree: int
    combinations: Floats
    natural: bool

    @property
    def learnt(self) -> list[float]:
        return self.knots.tolist()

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
) -> Spline:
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
        if len(inner) > _MOST_COLUMNS:
            raise InputError(f"it has {len(inner):,} knots, and the limit is {_MOST_COLUMNS:,}.")
        if not ((low < inner) & (inner < high)).all():
            raise InputError(f"knots must lie strictly between the boundary knots, {low:g} and {high:g}.")
    else:
        wanted = least if df is None else whole_number(scalar(df, "df"), "df", 0, _MOST_COLUMNS)
        if wanted < least:
            warn(FitWarning(f"df = {wanted} is too small for this spline, so {least} was used."))
        inner = _quantile_knots(array, max(wanted - least, 0), low, high)
    every = np.concatenate([[low] * (degree + 1), inner, [high] * (degree + 1)])
    return Spline(every, degree, np.eye(len(inner) + degree + 1)[:, 1 - has_intercept :], natural=False)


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


LEARNERS: dict[str, Callable[..., Transform]] = {"poly": _poly, "scale": _scale, "bs": _bs, "ns": _ns, "rcs": rcs}
