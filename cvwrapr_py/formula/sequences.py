"""R's functions that make short vectors, as for breaks and knots."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from cvwrapr_py.base.arguments import number, whole_number
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.values import FALSE, Numbers, Value, scalar

_LONGEST = 10_000_000
_SLACK = 1e-10  # so that rounding does not lose the last entry


def _finite(value: Value, name: str) -> float:
    return number(scalar(value, name), name)


def _count(steps: float) -> int:
    if not 0 <= steps < _LONGEST:
        found = "goes the wrong way" if steps < 0 else f"is longer than the limit of {_LONGEST:,}"
        raise InputError(f"the sequence {found}.")
    return int(steps + _SLACK) + 1


def _whole_steps(start: float, stop: float) -> Numbers:
    steps = np.sign(stop - start) * np.arange(_count(abs(stop - start)))
    return Numbers(start + steps, "integer" if start % 1 == 0 else "double")


def colon(left: Value, right: Value) -> Numbers:
    return _whole_steps(_finite(left, "each end of ':'"), _finite(right, "each end of ':'"))


def _seq(
    from_: Value | None = None, to: Value | None = None, by: Value | None = None, length_out: Value | None = None
) -> Numbers:
    start, stop, step = (None if v is None else _finite(v, k) for k, v in (("from", from_), ("to", to), ("by", by)))
    if length_out is not None:
        return _of_length(start, stop, step, whole_number(np.ceil(_finite(length_out, "length.out")), "length.out"))
    if stop is None and step is None:
        start, stop = 1, start
    start, stop = 1 if start is None else start, 1 if stop is None else stop
    if step is None or start == stop:
        return _whole_steps(start, stop)
    if step == 0:
        raise InputError("by must not be 0.")
    values = start + step * np.arange(_count((stop - start) / step))
    return Numbers(np.minimum(values, stop) if step > 0 else np.maximum(values, stop))


def _of_length(start: float | None, stop: float | None, step: float | None, length: int) -> Numbers:
    count = _count(length) - 1
    if start is not None and stop is not None:
        if step is not None:
            raise InputError("give only three of from, to, by and length.out.")
        return Numbers(np.linspace(start, stop, count))
    steps = (1 if step is None else step) * np.arange(count, dtype=float)
    if stop is not None:
        return Numbers(stop - steps[::-1])
    return Numbers((1 if start is None else start) + steps)


def _numeric(length: Value = FALSE) -> Numbers:
    return Numbers(np.zeros(whole_number(scalar(length, "length"), "length", 0, _LONGEST)))


FUNCTIONS: dict[str, Callable[..., Value]] = {"seq": _seq, "numeric": _numeric}
