"""Compiled draws from distributions.

Kernels read NumPy's MT19937 through its C interface: `draw(state)` is the next 32-bit output.
Parameters are arrays that are recycled along the output, as in R.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import accumulate

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.jit import exact, exact_kernel

Draw = Callable[[int], int]

# Wichura (1988), algorithm AS 241: numerator and denominator for each region, highest power first.
# fmt: off
_CENTRE = np.array([
    [2509.0809287301226727, 33430.575583588128105, 67265.770927008700853, 45921.953931549871457,
     13731.693765509461125, 1971.5909503065514427, 133.14166789178437745, 3.387132872796366608],
    [5226.495278852854561, 28729.085735721942674, 39307.89580009271061, 21213.794301586595867,
     5394.1960214247511077, 687.1870074920579083, 42.313330701600911252, 1.0]])
_SHOULDER = np.array([
    [7.7454501427834140764e-4, 0.0227238449892691845833, 0.24178072517745061177, 1.27045825245236838258,
     3.64784832476320460504, 5.7694972214606914055, 4.6303378461565452959, 1.42343711074968357734],
    [1.05075007164441684324e-9, 5.475938084995344946e-4, 0.0151986665636164571966, 0.14810397642748007459,
     0.68976733498510000455, 1.6763848301838038494, 2.05319162663775882187, 1.0]])
_TAIL = np.array([
    [2.01033439929228813265e-7, 2.71155556874348757815e-5, 0.0012426609473880784386, 0.026532189526576123093,
     0.29656057182850489123, 1.7848265399172913358, 5.4637849111641143699, 6.6579046435011037772],
    [2.04426310338993978564e-15, 1.4215117583164458887e-7, 1.8463183175100546818e-5, 7.868691311456132591e-4,
     0.0148753612908506148525, 0.13692988092273580531, 0.59983220655588793769, 1.0]])
# fmt: on

# Partial sums of (ln 2)^k / k!, which tend to 1.
_LN2_SERIES = np.array([*accumulate(math.log(2) ** k / math.factorial(k) for k in range(1, 16)), 1.0])


@exact
def uniform(draw: Draw, state: int) -> float:
    return max(draw(state) * 2.0**-32, 0.5 / (2.0**32 - 1))


@exact
def recycled(values: Floats, i: int) -> float:
    return values[0] if len(values) == 1 else values[i % len(values)]


@exact
def _rational(factor: float, table: Floats, x: float) -> float:
    top, bottom = table[0, 0], table[1, 0]
    for k in range(1, 8):
        top, bottom = top * x + table[0, k], bottom * x + table[1, k]
    return factor * top / bottom


@exact
def _normal_quantile(p: float) -> float:
    q = p - 0.5
    if abs(q) <= 0.425:
        return _rational(q, _CENTRE, 0.180625 - q * q)
    r, sign = math.sqrt(-math.log(min(p, 1 - p))), math.copysign(1.0, q)
    return _rational(sign, _SHOULDER, r - 1.6) if r <= 5 else _rational(sign, _TAIL, r - 5)


@exact_kernel
def fill_uniform(draw: Draw, state: int, out: Floats, lows: Floats, highs: Floats) -> None:
    for i in range(len(out)):
        low, high = recycled(lows, i), recycled(highs, i)
        out[i] = low if low == high else low + (high - low) * uniform(draw, state)


@exact
def normal(draw: Draw, state: int) -> float:
    coarse = int(2.0**27 * uniform(draw, state))
    return _normal_quantile((coarse + uniform(draw, state)) / 2.0**27)


@exact_kernel
def fill_normal(draw: Draw, state: int, out: Floats, means: Floats, sds: Floats) -> None:
    for i in range(len(out)):
        out[i], sd = recycled(means, i), recycled(sds, i)
        if sd > 0:
            out[i] += sd * normal(draw, state)


@exact
def exponential(draw: Draw, state: int) -> float:
    """Ahrens and Dieter (1972), algorithm SA."""
    ln2, whole, u = _LN2_SERIES[0], 0.0, 2 * uniform(draw, state)
    while u <= 1:
        whole, u = whole + ln2, 2 * u
    u -= 1
    if u > ln2:
        k, least = 0, uniform(draw, state)
        while u > _LN2_SERIES[k]:
            k, least = k + 1, min(least, uniform(draw, state))
        u = least * ln2
    return whole + u


@exact_kernel
def fill_exponential(draw: Draw, state: int, out: Floats, scales: Floats) -> None:
    for i in range(len(out)):
        out[i] = recycled(scales, i) * exponential(draw, state)


@exact
def _binomial_by_inversion(draw: Draw, state: int, n: int, p: float, none: float) -> int:
    """`none` is the probability of 0."""
    odds = p / (1 - p)
    while True:
        u, mass = uniform(draw, state), none
        for k in range(112):  # further out, rounding has used up the mass: draw again
            if u < mass:
                return k
            u -= mass
            mass *= odds * (n + 1) / (k + 1) - odds


@exact
def _stirling_error(x: float) -> float:
    square = x * x
    return (13860 - (462 - (132 - (99 - 140 / square) / square) / square) / square) / x / 166320


@exact
def _btpe_accepts(y: int, v: float, n: int, p: float, mode: int) -> bool:
    """Whether v is below the binomial mass at y, relative to that at the mode."""
    q = 1 - p
    variance, k = n * p * q, abs(y - mode)
    if k <= 20 or k >= variance / 2 - 1:
        odds, ratio = p / q, 1.0
        for i in range(min(y, mode) + 1, max(y, mode) + 1):
            ratio *= odds * (n + 1) / i - odds
        return v <= (ratio if y > mode else 1 / ratio)
    slack = (k / variance) * ((k * (k / 3 + 0.625) + 1 / 6) / variance + 0.5)
    normal, log_v = -k * k / (2 * variance), math.log(v)
    if abs(log_v - normal) > slack:
        return log_v < normal
    y1, m1, rest_m, rest_y = y + 1.0, mode + 1.0, n + 1.0 - mode, n + 1.0 - y
    bound = (mode + 0.5) * math.log(m1 / y1) + (n - mode + 0.5) * math.log(rest_m / rest_y)
    bound += (y - mode) * math.log(rest_y * p / (y1 * q))
    errors = _stirling_error(m1) + _stirling_error(rest_m) + _stirling_error(y1) + _stirling_error(rest_y)
    return log_v <= bound + errors


@exact
def _btpe_envelope(n: int, p: float) -> tuple[float, float, float, float, float, float, float]:
    """Kachitvichyanukul and Schmeiser (1988): a triangle, two parallelograms and two tails."""
    q, peak = 1 - p, n * p + p
    mode = int(peak)
    triangle = int(2.195 * math.sqrt(n * p * q) - 4.6 * q) + 0.5
    left, right = mode + 0.5 - triangle, mode + 0.5 + triangle
    height = 0.134 + 20.5 / (15.3 + mode)
    a, b = (peak - left) / (peak - left * p), (right - peak) / (right * q)
    left_rate, right_rate = a * (1 + a / 2), b * (1 + b / 2)
    body = triangle * (1 + height + height)
    with_left = body + height / left_rate
    return triangle, body, with_left, with_left + height / right_rate, height, left_rate, right_rate


@exact
def _binomial_by_btpe(draw: Draw, state: int, n: int, p: float, envelope: tuple[float, ...]) -> int:
    triangle, body, with_left, area, height, left_rate, right_rate = envelope
    mode = int(n * p + p)
    middle = mode + 0.5
    left, right = middle - triangle, middle + triangle
    while True:
        u = uniform(draw, state) * area
        v = uniform(draw, state)
        if u <= triangle:
            return int(middle - triangle * v + u)
        if u <= body:
            x = left + (u - triangle) / height
            y, v = int(x), v * height + 1 - abs(middle - x) / triangle
            inside = 0 < v <= 1
        elif u <= with_left:
            y, v = int(left + math.log(v) / left_rate), v * (u - body) * left_rate
            inside = y >= 0
        else:
            y, v = int(right - math.log(v) / right_rate), v * (u - with_left) * right_rate
            inside = y <= n
        if inside and _btpe_accepts(y, v, n, p, mode):
            return y


@exact_kernel
def fill_binomial(draw: Draw, state: int, out: Ints, sizes: Floats, probs: Floats) -> None:
    known_n, known_p, none, envelope = 0, 0.0, 1.0, (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    for i in range(len(out)):
        n, prob = int(recycled(sizes, i)), recycled(probs, i)
        p = min(prob, 1 - prob)
        new, known_n, known_p = n != known_n or p != known_p, n, p
        if n == 0 or p == 0:
            count = 0
        elif n * p < 30:
            none = (1 - p) ** n if new else none
            count = _binomial_by_inversion(draw, state, n, p, none)
        else:
            envelope = _btpe_envelope(n, p) if new else envelope
            count = _binomial_by_btpe(draw, state, n, p, envelope)
        out[i] = n - count if prob > 0.5 else count
