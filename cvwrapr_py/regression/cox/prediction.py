"""A Cox model's predictions, and their concordance on new rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import choice, flag
from cvwrapr_py.base.arrays import Floats, Ints, in_place
from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.data.numeric import as_weights
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.row_arguments import row_argument, row_numbers
from cvwrapr_py.regression.cox.concordance import Concordance
from cvwrapr_py.regression.cox.fitting import combined
from cvwrapr_py.regression.cox.hazards import Hazards, by_stratum
from cvwrapr_py.regression.cox.rows import CoxRows
from cvwrapr_py.regression.recipe import RowValues
from cvwrapr_py.survival.surv import Surv, with_close_times_merged

if TYPE_CHECKING:
    from cvwrapr_py.regression.cox.model import CoxModel


class CoxPrediction(NamedTuple):
    """What R's `predict` gives for a Cox model with `se.fit = TRUE`."""

    fit: Floats | pd.DataFrame
    se_fit: Floats | pd.DataFrame


def _expected(model: CoxModel, rows: CoxRows, y: Surv) -> tuple[Floats, Floats]:
    hazards = Hazards(model, model.response.efron)
    xt, risks = hazards.centred(rows)
    values = np.empty((2, len(risks)))
    for stratum, members in by_stratum(rows.strata).items():
        values[:, members] = hazards.baseline(stratum).over(y[members], xt[:, members], model.covariance())
    return values[0] * risks, values[1] * risks


def _relative(model: CoxModel, rows: CoxRows, reference: str) -> tuple[Floats, Floats]:
    """The columns and the offset, less those of the reference."""
    if reference == "zero":
        return rows.xt, rows.offset
    if reference == "sample":
        return rows.xt - model.centre[model.fit.solution.kept, None], rows.offset
    own, weights = CoxRows.of(model, None, None), model.response.prior
    sums = np.array([np.bincount(own.strata, column * weights) for column in (np.ones(len(weights)), *own.xt)])
    return rows.xt - (sums[1:] / sums[0])[:, rows.strata], rows.offset - own.offset.mean()


def _linear(model: CoxModel, xt: Floats, part: Ints | slice, se_fit: bool) -> tuple[Floats, Floats]:
    """What some of the columns add to the linear predictor, and if asked for its standard error."""
    solution, columns = model.fit.solution, xt[part]
    values = combined(solution.coefficients[solution.kept][part], columns)
    if not se_fit:
        return values, np.full(len(values), np.nan)
    return values, np.sqrt(np.vecdot(columns.T, columns.T @ model.covariance()[part][:, part]))


def _by_term(model: CoxModel, xt: Floats, places: Ints, index: pd.Index, se_fit: bool) -> CoxPrediction:
    values, errors = {}, {}
    for label, span in model.spans.items():
        part = np.flatnonzero(np.isin(model.fit.solution.kept, span))
        values[label], errors[label] = (in_place(v, places, len(index)) for v in _linear(model, xt, part, se_fit))
    return CoxPrediction(pd.DataFrame(values, index), pd.DataFrame(errors, index))


def _reference(model: CoxModel, given: str | None, kind: str) -> str:
    if given is None:
        given = "sample" if kind == "terms" else "strata"
    chosen = choice(given, "reference", ("strata", "sample", "zero"))
    return "sample" if chosen == "strata" and model.y.strata is None else chosen


@np.errstate(all="ignore")
def predictions(
    model: CoxModel, newdata: TableLike | None, kind: str, se_fit: bool, reference: str | None, offset: RowValues | None
) -> Floats | pd.DataFrame | CoxPrediction:
    kind, se_fit = choice(kind, "type", ("lp", "risk", "expected", "survival", "terms")), flag(se_fit, "se_fit")
    reference, is_absolute = _reference(model, reference, kind), kind in ("expected", "survival")
    rows = CoxRows.of(model, newdata, offset)
    n = len(rows.places) if newdata is None else rows.table.n
    if newdata is not None and (is_absolute or reference == "strata"):
        rows = rows.stratified(model)
    if kind == "terms":
        index = model.problem.frame.index(rows.table) if newdata is None else rows.table.index.copy()
        parts = _by_term(model, _relative(model, rows, reference)[0], rows.places, index, se_fit)
        return parts if se_fit else parts.fit
    if not is_absolute:
        xt, shift = _relative(model, rows, reference)
        values, errors = _linear(model, xt, slice(None), se_fit)
        values += shift
    elif newdata is None:  # under Efron's rule, a fitted row does not face all of the events that tie with its own
        values, errors = model.fit.mu.copy(), _expected(model, rows, model.y)[1]
    else:
        rows, y = rows.timed(model)
        values, errors = _expected(model, rows, y)
    if kind in ("risk", "survival"):
        values = np.exp(values if kind == "risk" else -values)
        errors = errors * values
    values, errors = in_place(values, rows.places, n), in_place(errors, rows.places, n)
    return CoxPrediction(values, errors) if se_fit else values


def concordance_on(model: CoxModel, newdata: TableLike, weights: RowValues | None) -> Concordance:
    """On the complete rows of other data."""
    rows, y = CoxRows.of(model, newdata, None).stratified(model).timed(model)
    if not len(y):
        raise InputError("newdata has no complete row.")
    y = with_close_times_merged(y).with_strata(rows.strata, model.y.strata_levels)
    given = row_numbers(row_argument(weights, "weights", rows.table), "weights", rows.table, {})
    risk = _linear(model, rows.xt, slice(None), False)[0] + rows.offset
    return Concordance.of(y, risk, as_weights(None if given is None else given[rows.places], len(y), "newdata"))
