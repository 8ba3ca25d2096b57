"""An exponential and a logarithm that vectorise, which the C library's do not."""

from __future__ import annotations

import math

import numpy as np

from cvwrapr_py.base.instructions import bits, from_bits
from cvwrapr_py.base.jit import exact, inlined

_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_LOG2_E = 1 / math.log(2)
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_ROOT_HALF = int(np.sqrt(0.5).view(np.int64))
_C = tuple(1 / math.factorial(k) for k in range(14))


@inlined
def _expm1_series(r: float) -> float:
    r2 = r * r
    r4 = r2 * r2
    low = _C[2] + _C[3] * r + r2 * (_C[4] + _C[5] * r)
    middle = _C[6] + _C[7] * r + r2 * (_C[8] + _C[9] * r)
    high = _C[10] + _C[11] * r + r2 * (_C[12] + _C[13] * r)
    return r + r2 * (low + r4 * (middle + r4 * high))


@exact
def exp(x: float) -> float:
    """e^x to two rounding errors, with x held within +-700."""
    x = -700.0 if x < -700.0 else x
    x = 700.0 if x > 700.0 else x
    rounded = x * _LOG2_E + _ROUNDER
    k = rounded - _ROUNDER
    return (1 + _expm1_series(x - k * _LN2_HIGH - k * _LN2_LOW)) * from_bits((bits(rounded) + 1023) << 52)


@inlined
def log(x: float) -> float:
    """The log of a positive normal number, from the series of 2 atanh((m - 1) / (m + 1)). NaN stays NaN."""
    k = (bits(x) - _ROOT_HALF) >> 52
    m = from_bits(bits(x) - (k << 52))
    s = (m - 1) / (m + 1)
    z = s * s
    tail = 1 / 11 + z * (1 / 13 + z * (1 / 15 + z * (1 / 17 + z * (1 / 19))))
    series = 1 + z * (1 / 3 + z * (1 / 5 + z * (1 / 7 + z * (1 / 9 + z * tail))))
    return np.int32(k) * (_LN2_HIGH + _LN2_LOW) + 2 * s * series + (x - x)
