"""Harrell's concordance. AUC is the same statistic on two classes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import checks_names
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.jit import exact, exact_kernel, kernel, when_worth_compiling
from cvwrapr_py.data.numeric import as_vector, as_weights
from cvwrapr_py.data.tables import check_same_order
from cvwrapr_py.errors import CVWarning, InputError, warn
from cvwrapr_py.survival.risk_sets import risk_sets
from cvwrapr_py.survival.surv import Surv, SurvLike, as_surv, with_close_times_merged

# As a case, a row meets the controls that cover `slot`. As a control, it covers slots `low` to `high` - 1.
_ROW = np.dtype([("case", "f8"), ("control", "f8"), ("slot", "u4"), ("low", "u4"), ("high", "u4")], align=True)


@exact
def _cover_below(tree: Floats, depth: int, slot: int, weight: float) -> None:
    for level in range(depth):
        node = np.uint64((slot + (1 << depth)) >> level)
        tree[node ^ np.uint64(1)] += weight * (node & np.uint64(1))


@exact
def _covering(tree: Floats, depth: int, slot: int) -> float:
    total = 0.0
    for level in range(depth):
        total += tree[np.uint64((slot + (1 << depth)) >> level)]
    return total


@kernel
def _concordant(rows: Any, risk: Floats, order: Ints, depth: int, tree: Floats, out: Floats) -> None:
    """Go up the risks, so that each case meets the controls of lower risk. Ties count half."""
    n = len(rows)
    for column in range(len(risk)):
        values, ranked = risk[column], order[column]
        for node in range(len(tree)):
            tree[node] = 0.0
        total, begin = 0.0, 0
        while begin < n:
            end = begin + 1
            while end < n and values[ranked[end]] == values[ranked[begin]]:
                end += 1
            before = 0.0
            for k in range(begin, end):
                row = rows[ranked[k]]
                before += row["case"] * _covering(tree, depth, row["slot"])
            for k in range(begin, end):
                row = rows[ranked[k]]
                _cover_below(tree, depth, row["high"], row["control"])
                if row["low"]:
                    _cover_below(tree, depth, row["low"], -row["control"])
            after = before
            if end > begin + 1 or rows[ranked[begin]]["slot"] < rows[ranked[begin]]["high"]:
                after = 0.0
                for k in range(begin, end):
                    row = rows[ranked[k]]
                    after += row["case"] * _covering(tree, depth, row["slot"])
            total += (before + after) / 2
            begin = end
        out[column] = total


def _share_concordant(risk: Floats, **fields: Any) -> Floats:
    """For each row of `risk`, the weighted share of pairs in the right order. NaN if there is no pair."""
    rows = np.zeros(risk.shape[1], _ROW)
    for name, values in fields.items():
        rows[name] = values
    for name in ("case", "control"):  # products of weights must stay in range, and a power of two costs no digit
        rows[name] = np.ldexp(rows[name], -math.frexp(rows[name].max())[1])
    slots = int(max(rows["slot"].max(), rows["high"].max())) + 1

    def covering(weights: Floats) -> Floats:
        change = np.bincount(rows["low"], weights, slots) - np.bincount(rows["high"], weights, slots)
        return np.cumsum(change)[rows["slot"]]

    # Counts decide whether there is a pair, since weights may not cancel exactly.
    if not rows["case"] @ covering(np.sign(rows["control"])):
        return np.full(len(risk), np.nan)
    depth, out = (slots - 1).bit_length(), np.empty(len(risk))
    _concordant(rows, risk, np.argsort(risk, axis=1), depth, np.empty(2 << depth), out)
    return out / (rows["case"] @ covering(rows["control"]))


def _meetings(y: Surv) -> dict[str, Ints]:
    """The fields `slot`, `low` and `high` of each row."""
    sets = risk_sets(y)
    high = sets.last + 1 - y.event  # events at one time are not compared
    low = np.minimum(np.where(sets.first > 1, sets.first, 0), high)  # no event is in slot 0
    return {"slot": np.where(y.event, sets.last, len(sets.opening)), "low": low, "high": high}


def concordance(y: Surv, risk: Floats, weights: Floats) -> Floats:
    """The C-index of each row of `risk`, a C-ordered (predictions, rows) array."""
    if (merged := with_close_times_merged(y)) is not y:
        warn(CVWarning("Times that differ by under 1.5e-8 were taken as tied for the C-index, as R does."))
    return _share_concordant(risk, case=weights * y.event, control=weights, **_meetings(merged))


@exact_kernel
def _lower_partners(rows: Any, risk: Floats, depth: int, controls: Floats, cases: Floats, out: Floats) -> None:
    """The rows ascend in risk. For each, the weight of the controls and of the cases that it meets.

    `out` is (rows, 2, 2): of lower risk, and then of lower or equal risk.
    """
    begin, n = 0, len(rows)
    while begin < n:
        end = begin + 1
        while end < n and risk[end] == risk[begin]:
            end += 1
        for stage in range(2):
            for k in range(begin, end):
                row = rows[k]
                if stage and end == begin + 1:  # a row does not meet itself
                    out[k, 1, 0], out[k, 1, 1] = out[k, 0, 0], out[k, 0, 1]
                else:
                    out[k, stage, 0] = _covering(controls, depth, row["slot"])
                    out[k, stage, 1] = _covering(cases, depth, row["low"]) - _covering(cases, depth, row["high"])
            for k in range(begin, begin if stage else end):
                row = rows[k]
                _cover_below(controls, depth, row["high"], row["control"])
                if row["low"]:
                    _cover_below(controls, depth, row["low"], -row["control"])
                if row["case"]:
                    _cover_below(cases, depth, row["slot"] + 1, row["case"])
        begin = end


def partners(y: Surv, risk: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weight of each row's partners in concordant, discordant and tied pairs, as (3, rows).

    First for the pairs in which it has the earlier event, and then for those in which it lasts longer.
    """
    meetings, died, order = _meetings(y), weights * y.event, np.argsort(risk)
    slot, low, high = meetings.values()
    rows, slots = np.zeros(len(y), _ROW), int(max(slot.max(), high.max())) + 2
    for name, values in (meetings | {"case": died, "control": weights}).items():
        rows[name] = values[order]
    depth, ranked = (slots - 1).bit_length(), np.empty((len(y), 2, 2))
    meet = when_worth_compiling(_lower_partners, 5 * depth * len(y))
    meet(rows, risk[order], depth, np.zeros(2 << depth), np.zeros(2 << depth), ranked)
    met = np.empty_like(ranked)
    met[order] = ranked
    (controls_below, controls_so_far), (cases_below, cases_so_far) = met.T
    controls = np.cumsum(np.bincount(low, weights, slots) - np.bincount(high, weights, slots))[slot]
    cases_before = np.cumsum(np.bincount(slot + 1, died, slots))
    cases = cases_before[high] - cases_before[low]
    as_case = np.array([controls_below, controls - controls_so_far, controls_so_far - controls_below]) * y.event
    return as_case, np.array([cases - cases_so_far, cases_below, cases_so_far - cases_below])


def auc(negative: Floats, positive: Floats, score: Floats) -> Floats:
    """The AUC of each row of `score`, given each row's weight in each class."""
    return _share_concordant(score, case=positive, control=negative, high=1)


@checks_names
def getCindex(pred: ArrayLike, y: SurvLike, weights: ArrayLike | None = None) -> float:
    """Harrell's C for predicted risks. With strata, only rows of one stratum are compared.

    Parameters
    ----------
    pred : array-like
        A risk or a linear predictor for each row. A higher one means an earlier event.
    y : Surv
        Or a frame with the columns `time` and `status`, or scikit-survival's array.
    weights : array-like, optional
        A pair counts by the product of its rows' weights.

    Returns
    -------
    float
        The share of comparable pairs that are in the right order. `concordance` also gives its standard error.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.getCindex([3, 1, 2, 2], cw.Surv([1, 2, 3, 4], [1, 1, 1, 0]))
    0.5833333333333334
    """
    check_same_order(y=y, pred=pred, weights=weights)
    y = as_surv(y)
    risk = as_vector(pred, "pred", len(y), "y")
    value = float(concordance(y, risk[None], as_weights(weights, len(y), "y"))[0])
    if np.isnan(value):
        raise InputError("y has no pair of rows to compare: no row outlasts an event.")
    return value
