"""R's functions that make factors."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cvwrapr_py.base.arguments import nearest, whole_number
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.data.attributes import NA_LEVEL
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.values import (
    FALSE,
    NA,
    TRUE,
    Labels,
    Numbers,
    Value,
    as_labels,
    common_length,
    constant,
    scalar,
    strings,
    switch,
    vector,
)

_THREE, _DOT = constant(3.0), constant(".")
_MOST_INTERVALS, _MOST_LEVELS = 10_000, 1_000_000


def as_factor(x: Value) -> Labels:
    labels = as_labels(x)
    return replace(labels.drop_unused(), kind="factor") if labels.kind == "text" else labels


def _level_names(value: Value) -> list[str]:
    return strings(as_labels(value).with_na_level(), "levels")


def _add_na(x: Value, ifany: Value = FALSE) -> Labels:
    factor = as_factor(x)
    return factor if switch(ifany, "ifany") and not factor.missing().any() else factor.with_na_level()


def _factor(
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    exclude: Value = NA,
    ordered: Value | None = None,
) -> Labels:
    result = as_labels(x).with_na_level().drop_unused()
    if levels is not None:
        wanted = _level_names(levels)
        if len(set(wanted)) < len(wanted):
            raise InputError("levels must be distinct.")
        result = result.with_levels(wanted)
    result = result.without(_level_names(exclude))
    if labels is not None:
        names, count = strings(labels, "labels"), len(result.levels)
        if len(names) not in (1, count):
            raise InputError(f"there are {len(names)} labels for {count} levels.")
        result = result.renamed(names if len(names) == count else [f"{names[0]}{i + 1}" for i in range(count)])
    is_ordered = x.kind == "ordered" if ordered is None else switch(ordered, "ordered")
    return replace(result, kind="ordered" if is_ordered else "factor")


def _ordered(x: Value, levels: Value | None = None, labels: Value | None = None) -> Labels:
    return _factor(x, levels, labels, ordered=TRUE)


def _relevel(x: Value, ref: Value) -> Labels:
    """Unlike R's it takes text too, since that is how pandas and polars usually hold categories."""
    if isinstance(x, Numbers) or x.kind == "ordered":
        raise InputError("it needs text or an unordered factor.")
    factor = as_factor(x)
    if isinstance(ref, Numbers):
        first = factor.levels[whole_number(scalar(ref, "ref"), "ref", 1, len(factor.levels)) - 1]
    elif (first := ", ".join(strings(ref, "ref"))) not in factor.levels:
        raise InputError(f"there is no level {first!r}.{nearest(first, factor.levels)}")
    return factor.with_levels(dict.fromkeys((first, *factor.levels)))


def _interaction(first: Value, *others: Value, drop: Value = FALSE, sep: Value = _DOT) -> Labels:
    common_length(first, *others)
    factors = [as_factor(value) for value in (first, *others)]
    count = math.prod(len(factor.levels) for factor in factors)
    if count > _MOST_LEVELS:
        raise InputError(f"it would have {count:,} levels, and the limit is {_MOST_LEVELS:,}.")
    codes = factors[-1].array
    for factor in reversed(factors[:-1]):
        codes = np.where((codes < 0) | factor.missing(), -1, codes * len(factor.levels) + factor.array)
    join = "".join(strings(sep, "sep")).join
    spelled = [["NA" if level == NA_LEVEL else level for level in factor.levels] for factor in reversed(factors)]
    names = [join(reversed(parts)) for parts in itertools.product(*spelled)]
    result = Labels(codes, "factor", ()).renamed(names)
    return result.drop_unused() if switch(drop, "drop") else result


def equal_breaks(values: Value, intervals: Value) -> Numbers:
    """The outer limits move out by a thousandth of the range, so that they hold the extremes."""
    x, count = vector(values), whole_number(vector(intervals)[0], "a number of intervals", 2, _MOST_INTERVALS)
    present = x[~np.isnan(x)]
    if not len(present) or np.isinf(present).any():
        raise InputError("equal intervals need finite values.")
    low, high = present.min(), present.max()
    margin = (high - low or abs(low) or 1) / 1000
    if low == high:
        return Numbers(np.linspace(low - margin, high + margin, count + 1))
    return Numbers(np.r_[low - margin, np.linspace(low, high, count + 1)[1:-1], high + margin])


def interval_names(breaks: Floats, digits: int, right: bool, closed: bool) -> list[str]:
    infinity = " Inf" if -np.inf in breaks else "Inf"  # R pads it to the width of -Inf
    for shown in range(digits, max(digits, 12) + 1):
        ends = [f"{end + 0.0:.{shown}g}".replace("-inf", "-Inf").replace("inf", infinity) for end in breaks]
        if len(set(ends)) == len(ends):
            break
    else:
        return [f"Range_{i}" for i in range(1, len(breaks))]
    names = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in itertools.pairwise(ends)]
    if closed:
        outer = 0 if right else -1
        names[outer] = f"[{names[outer][1:-1]}]"
    return names


def _cut(
    x: Value,
    breaks: Value,
    labels: Value | None = None,
    include_lowest: Value = FALSE,
    right: Value = TRUE,
    dig_lab: Value = _THREE,
    ordered_result: Value = FALSE,
) -> Value:
    array, ends = vector(x), np.sort(vector(breaks))
    if not 2 <= len(ends) <= _MOST_INTERVALS + 1:
        raise InputError(f"breaks must make 1 to {_MOST_INTERVALS:,} intervals, not {max(len(ends) - 1, 0):,}.")
    if not (ends[1:] > ends[:-1]).all():
        raise InputError("breaks must be distinct. Where quantiles are tied, put unique() around them.")
    on_right, closed = switch(right, "right"), switch(include_lowest, "include.lowest")
    codes = np.searchsorted(ends, array, side="left" if on_right else "right") - 1
    codes[codes == len(ends) - 1] = -1
    if closed:
        codes[array == ends[0]], codes[array == ends[-1]] = 0, len(ends) - 2
    if labels is None:
        digits = whole_number(scalar(dig_lab, "dig.lab"), "dig.lab", 1, 50)
        names = interval_names(ends, digits, on_right, closed)
    elif (names := strings(labels, "labels")) == ["FALSE"] and labels.kind == "logical":
        return Numbers(np.where(codes < 0, np.nan, codes + 1), "integer")
    elif len(names) != len(ends) - 1:
        raise InputError(f"there are {len(names)} labels for {len(ends) - 1} intervals.")
    return Labels(codes, "ordered" if switch(ordered_result, "ordered_result") else "factor", ()).renamed(names)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "factor": _factor,
    "as.factor": as_factor,
    "ordered": _ordered,
    "as.ordered": lambda x: x if x.kind == "ordered" else _ordered(x),
    "droplevels": lambda x: replace(as_factor(x).drop_unused(), contrasts=None),
    "addNA": _add_na,
    "relevel": _relevel,
    "interaction": _interaction,
    "cut": _cut,
}
