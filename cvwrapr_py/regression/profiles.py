"""Profile likelihood intervals for a `glm`, from the points that R would fit, joined as R would join them.

A walk holds one coefficient at values ever further from its estimate, to one side, and refits the others. It notes
z, the signed root of the scaled rise in deviance. The limits are where a spline through z meets the normal quantiles.
"""

from __future__ import annotations

import contextlib
import functools
from dataclasses import replace

import numpy as np
from scipy.special import ndtri, stdtrit

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.threads import single_threaded_blas
from cvwrapr_py.errors import InputError
from cvwrapr_py.regression.batches import MOST_ITERATIONS, Basis
from cvwrapr_py.regression.fitting import fit, has_converged
from cvwrapr_py.regression.least_squares import column_norms
from cvwrapr_py.regression.model import FormulaModel

_MOST_STEPS = 9
_BATCH_SIZE = 2**16  # numbers in each array of a batch, so that they stay in the cache


class _Profiler:
    """Walk 2 j goes down from the j-th coefficient that is not aliased, and walk 2 j + 1 goes up."""

    def __init__(self, model: FormulaModel, level: float) -> None:
        self.model, self.response, self.solution = model, model.problem.response, model.fit.solution
        self.dispersion = model.dispersion
        # A walk ends well beyond the limit, which it would reach in five steps if z were linear.
        tail, df = (1 - level) / 8, len(self.response.y) - len(model.problem.xt)
        has_z = self.response.has_unit_dispersion
        self.end = float(-ndtri(tail) if has_z else -stdtrit(df if df > 0 else model.df_residual, tail))
        inverse = self.solution.inverse()
        norms = column_norms(inverse.T)
        # In the orthonormal basis, a coefficient is a multiple of the coordinate along its direction.
        self.directions = inverse / norms[:, None]
        self.stride = self.end / 5 * np.sqrt(self.dispersion)
        self.strides = self.stride * norms

    @functools.cached_property
    def basis(self) -> Basis:
        return Basis(np.ascontiguousarray(self.solution.whiten(self.model.problem.xt)))

    def _roots(self, deviances: Floats) -> Floats:
        rises = (deviances - self.model.deviance) / self.dispersion
        if (rises <= -1e-3).any():
            raise InputError("Profiling found a better fit, so the model had not converged. Raise maxit in glm.")
        return np.sqrt(np.maximum(rises, 0))

    def alone(self, walk: int) -> Floats:
        """The sizes of z along a walk, and then NaN. It ends early where no valid means are left."""
        column, side = self.solution.kept[walk // 2], 2 * (walk % 2) - 1
        xt, eta, roots = self.model.problem.xt, self.model.fit.eta, np.full(_MOST_STEPS, np.nan)
        others = xt[self.solution.kept[self.solution.kept != column]]
        for step in range(_MOST_STEPS):
            held = self.solution.coefficients[column] + side * (step + 1) * self.strides[walk // 2]
            response = replace(self.response, offset=self.response.plus_offset(held * xt[column]))
            try:
                found = fit(others, response, self.model.recipe, eta=eta)
            except InputError:
                break
            eta, roots[step] = found.eta, self._roots(np.array([found.deviance]))[0]
            if roots[step] >= self.end:
                break
        return roots

    def _step(self, eta: Floats, mu: Floats, deviances: Floats, directions: Floats) -> Floats:
        """Move each fit one stride along its direction, by the iterates of `alone`, and update `eta` and `mu`.

        Returns the deviances, which are NaN for the fits that have to be made alone.
        """
        response, control, columns = self.response, self.model.recipe.control, self.basis.columns
        reached, live, distance = np.full(len(eta), np.nan), np.arange(len(eta)), self.stride
        now, means = eta, mu
        for _ in range(min(control.maxit, MOST_ITERATIONS)):
            weights, scores = response.scoring(now, means)
            if response.weights is not None:
                weights, scores = weights * response.weights, scores * response.weights
            # The unconstrained step, plus as much of the cheapest way along the direction as meets the constraint.
            sides = np.stack([scores @ columns.T, directions], axis=-1)
            free, cheapest = np.linalg.solve(self.basis.cross_products(weights), sides).transpose(2, 0, 1)
            lacking = (distance - np.vecdot(directions, free)) / np.vecdot(directions, cheapest)
            now = now + (free + lacking[:, None] * cheapest) @ columns
            means, distance = response.family.link.linkinv(now), 0
            before, deviances = deviances, response.unit_deviances(means) @ response.prior
            sound = np.isfinite(deviances) & response.valid(now, means)
            done = sound & has_converged(deviances, before, control)
            eta[live[done]], mu[live[done]], reached[live[done]] = now[done], means[done], deviances[done]
            if not (going := sound & ~done).any():
                break
            if not going.all():
                live, now, means, deviances, directions = (v[going] for v in (live, now, means, deviances, directions))
        return reached

    def together(self, walks: Ints) -> Floats:
        """A row for each walk, as `alone` gives it, or all NaN if the walk has to be made alone."""
        roots, live = np.full((len(walks), _MOST_STEPS), np.nan), np.arange(len(walks))
        directions = self.directions[walks // 2] * (2 * (walks % 2) - 1)[:, None]
        eta, mu = (np.tile(values, (len(walks), 1)) for values in (self.model.fit.eta, self.model.fit.mu))
        deviances = np.full(len(walks), self.model.deviance)
        for step in range(_MOST_STEPS):
            deviances = self._step(eta, mu, deviances, directions)
            roots[live, step] = self._roots(deviances)
            roots[live[np.isnan(deviances)]] = np.nan
            if not (going := roots[live, step] < self.end).any():
                break
            if not going.all():
                live, eta, mu, deviances, directions = (v[going] for v in (live, eta, mu, deviances, directions))
        return roots

    def walk(self, walks: Ints) -> Floats:
        roots = np.full((len(walks), _MOST_STEPS), np.nan)
        size = max(_BATCH_SIZE // len(self.response.y), 2)
        if self.model.converged and not self.response.extremes(self.model.fit.mu):
            for first in range(0, len(walks), size):
                with contextlib.suppress(np.linalg.LinAlgError):
                    roots[first : first + size] = self.together(walks[first : first + size])
        for i in np.flatnonzero(np.isnan(roots[:, 0])):
            roots[i] = self.alone(int(walks[i]))
        return roots


@functools.cache
def _spline(count: int) -> tuple[Floats, Floats]:
    """Three times as many places as the knots 0, 1, ..., and the matrix that takes values at the knots to them.

    It is R's default spline, of Forsythe, Malcolm and Moler: at each end, the third derivative is that of the cubic
    through the last four points.
    """
    identity = np.eye(count)
    second = np.diff(identity, 2, axis=0)
    curvatures = np.zeros((count, count))
    if count > 2:
        third = np.diff(second, axis=0)[[0, -1]] if count > 3 else np.zeros((2, count))
        conditions = np.vstack([second + 6 * identity[1:-1], np.diff(identity, axis=0)[[0, -1]]])
        curvatures = np.linalg.solve(conditions, np.vstack([6 * second, third]))
    places = np.linspace(0, count - 1, 3 * count)
    left = np.minimum(places.astype(int), count - 2)
    after = (places - left)[:, None]
    before = 1 - after
    bends = ((before**3 - before) * curvatures[left] + (after**3 - after) * curvatures[left + 1]) / 6
    return places, before * identity[left] + after * identity[left + 1] + bends


def _crossings(down: Floats, up: Floats, cutoff: float) -> Floats:
    """How many strides from the estimate z is -cutoff and cutoff, or NaN if the walk did not get there."""
    down, up = down[~np.isnan(down)], up[~np.isnan(up)]
    z = np.concatenate([-down[::-1], [0], up])
    if len(z) < 2:
        return np.full(2, np.nan)
    places, matrix = _spline(len(z))
    smooth = matrix @ z
    order = np.argsort(smooth)
    limits = np.interp([-cutoff, cutoff], smooth[order], places[order] - len(down), np.nan, np.nan)
    # Where z leaps, as for separated classes, the spline may swing so far that a limit lands on the wrong side.
    return np.where(limits * [-1, 1] > 0, limits, np.nan)


def profile_limits(model: FormulaModel, wanted: Ints, level: float) -> Floats:
    """The lower and upper limits, (wanted, 2), of the coefficients at these places among those not aliased."""
    if not 0 < model.dispersion < np.inf:
        raise InputError("model fits every row exactly, so its likelihood cannot be profiled.")
    walks = np.column_stack([2 * wanted, 2 * wanted + 1]).ravel()
    with single_threaded_blas(), np.errstate(all="ignore"):
        profiler = _Profiler(model, level)
        roots = profiler.walk(walks).reshape(len(wanted), 2, _MOST_STEPS)
    cutoff = float(ndtri((1 + level) / 2))
    strides = np.array([_crossings(down, up, cutoff) for down, up in roots]).reshape(-1, 2)
    estimates = model.fit.solution.coefficients[model.fit.solution.kept[wanted]]
    return estimates[:, None] + strides * profiler.strides[wanted, None]
