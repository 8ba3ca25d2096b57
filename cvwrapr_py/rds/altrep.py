"""The vectors that R stores as a rule for making them: sequences, and numbers that wait to become text."""

from __future__ import annotations

import math

import numpy as np

from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.rds.records import NA_INTEGER, RObject, text

_NA_PAYLOAD = 1954  # the low word of NA, which tells it from NaN
_SPECIAL = {"inf": "Inf", "-inf": "-Inf", "nan": "NaN"}


def _number_text(value: float, scipen: int) -> str:
    """Up to 15 digits, in fixed notation unless that is more than `scipen` characters wider."""
    if not math.isfinite(value):
        return _SPECIAL[str(value)]
    value += 0.0  # R prints no negative zero
    mantissa, _, power = f"{value:.14e}".partition("e")
    mantissa = mantissa.rstrip("0").rstrip(".")
    decimals = max(len(mantissa.partition(".")[2]) - int(power), 0)
    fixed, scientific = f"{value:.{decimals}f}", f"{mantissa}e{power}"
    return fixed if len(fixed) <= len(scientific) + scipen else scientific


def _deferred_text(source: RObject, options: RObject) -> RObject:
    """`options` has `scipen` and `OutDec` as they were when `as.character` was called."""
    if source.kind == "integer":
        return text(None if value == NA_INTEGER else str(value) for value in source.value.tolist())
    scipen, point = int(options.value[0]), (options.attribute("OutDec") or ["."])[0]
    is_na = np.isnan(source.value) & (source.value.view(np.uint64) & 0xFFFFFFFF == _NA_PAYLOAD)
    pairs = zip(source.value.tolist(), is_na.tolist(), strict=True)
    return text(None if missing else _number_text(value, scipen).replace(".", point) for value, missing in pairs)


def expanded(info: RObject, state: RObject) -> RObject:
    """The vector that an ALTREP stands for. Those of other packages stay unread."""
    name = info.value[0][1].value
    if name in ("compact_intseq", "compact_realseq"):
        count, start, step = state.value.tolist()
        check_fits(3 * count, f"Its sequence of {count:,.0f} numbers")
        values = start + step * np.arange(int(count))
        return RObject("double", values) if "real" in name else RObject("integer", values.astype(np.int32))
    if name == "deferred_string":
        return _deferred_text(state.value[0][1], state.value[1][1])
    if name.startswith("wrap_"):
        return state.value[0][1]
    return RObject(f"{name}, which is written out in full only by saveRDS(..., version = 2)")
