"""Poisson draws: Ahrens and Dieter (1982), algorithm PD."""

from __future__ import annotations

import math

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.jit import exact, exact_kernel
from cvwrapr_py.rng.variates import Draw, exponential, normal, recycled, uniform

_RECIPROCALS = 1 / np.arange(1, 37)


@exact
def _by_inversion(draw: Draw, state: int, mean: float, none: float) -> int:
    """`none` is the probability of 0."""
    while True:
        u, mass, total, below = uniform(draw, state), none, 0.0, 0
        for start in range(0, 36, 9):  # further out, draw again
            for k in range(9):  # counting has no branch to mispredict
                total += mass
                below += total < u
                mass *= mean * _RECIPROCALS[start + k]
            if u <= total:
                return below


@exact
def _masses(k: float, mean: float) -> tuple[float, float]:
    """The Poisson mass at k, and that of the discretised normal."""
    b1 = 1 / (24 * mean)
    b2 = 0.3 * b1 * b1
    c3, x = b1 * b2 / 7, (k + 0.5 - mean) ** 2 / mean
    series = ((c3 * x + b2 - 15 * c3) * x + b1 - 6 * b2 + 45 * c3) * x + 1 - b1 + 3 * b2 - 15 * c3
    bell = series * math.exp(-x / 2) / math.sqrt(2 * math.pi * mean)
    if k < 10:
        return math.exp(k * math.log(mean) - mean - math.lgamma(k + 1)), bell
    stirling = 1 / (12 * k) - 1 / (360 * k**3)
    return math.exp(k * math.log1p((mean - k) / k) - (mean - k) - stirling) / math.sqrt(2 * math.pi * k), bell


@exact
def _from_remainder(draw: Draw, state: int, mean: float) -> int:
    """The mass that the normal leaves over, drawn under a double exponential."""
    while True:
        e, u = exponential(draw, state), 2 * uniform(draw, state) - 1
        t = 1.8 + math.copysign(e, u)
        if t > -0.6744:
            k = float(math.floor(mean + math.sqrt(mean) * t))
            mass, bell = _masses(k, mean)
            if 0.1069 / mean * abs(u) <= (mass - bell) * math.exp(e):
                return int(k)


@exact
def _from_normal(draw: Draw, state: int, mean: float) -> int:
    k = float(math.floor(mean + math.sqrt(mean) * normal(draw, state)))
    if k >= math.floor(mean - 1.1484):
        return int(k)
    if k >= 0:
        u = uniform(draw, state)
        if 6 * mean * mean * u >= (mean - k) ** 3:
            return int(k)
        mass, bell = _masses(k, mean)
        if bell * (1 - u) <= mass:
            return int(k)
    return _from_remainder(draw, state, mean)


@exact_kernel
def fill_poisson(draw: Draw, state: int, out: Ints, means: Floats, nones: Floats) -> None:
    for i in range(len(out)):
        mean = recycled(means, i)
        if mean >= 10:
            out[i] = _from_normal(draw, state, mean)
        else:
            out[i] = _by_inversion(draw, state, mean, recycled(nones, i)) if mean > 0 else 0
