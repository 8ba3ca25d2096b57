"""A Cox model's predictions and survival curves."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import choice, flag
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.numeric import as_weights
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.frame import ModelFrame, variable
from cvwrapr_py.formula.row_arguments import computed, row_argument
from cvwrapr_py.formula.survival import grouping, grouping_positions, groups_in, times_of
from cvwrapr_py.formula.syntax import names_in
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.values import take, with_known_levels
from cvwrapr_py.regression.cox.concordance import Concordance
from cvwrapr_py.regression.cox.fitting import combined
from cvwrapr_py.regression.prediction import in_place, new_rows, warn_if_unrelated
from cvwrapr_py.regression.recipe import RowValues
from cvwrapr_py.survival.curves import Band, Survfit, curve_names
from cvwrapr_py.survival.hazard import Baseline
from cvwrapr_py.survival.surv import Surv, with_close_times_merged

if TYPE_CHECKING:
    from cvwrapr_py.regression.cox.model import CoxModel


class CoxPrediction(NamedTuple):
    """What R's `predict` gives for a Cox model with `se.fit = TRUE`."""

    fit: Floats | pd.DataFrame
    se_fit: Floats | pd.DataFrame


class _Rows(NamedTuple):
    """The complete rows of a table. `xt` has the columns that are not aliased, and `places` the rows' positions."""

    table: Table
    xt: Floats
    offset: Floats
    places: Ints
    strata: Ints

    @classmethod
    def of(cls, model: CoxModel, newdata: TableLike | None, offset: RowValues | None) -> _Rows:
        """New rows are in stratum 0 until `stratified` has read theirs."""
        if offset is not None and (newdata is None or model.recipe.offset is None):
            raise InputError("An offset is for newdata, and for a model that was fitted with the argument offset.")
        if newdata is None:
            table, xt, total, places = model.recipe.table, model.problem.xt, model.response.offset, None
        else:
            table, xt, total, places = new_rows(model.recipe, model.problem, newdata, offset)
            check_aliased(model, xt)
        n = xt.shape[1]
        strata = model.response.strata if newdata is None else np.zeros(n, np.int64)
        places = np.arange(n) if places is None else places
        return cls(table, xt[model.fit.solution.kept], np.zeros(n) if total is None else total, places, strata)

    def take(self, rows: Ints) -> _Rows:
        return _Rows(self.table, self.xt[:, rows], self.offset[rows], self.places[rows], self.strata[rows])

    def stratified(self, model: CoxModel) -> _Rows:
        terms, table = model.problem.terms, self.table
        if not (positions := grouping_positions(terms, "strata")):
            return self
        names = _strata_columns(model)
        if lacking := [name for name in names if name not in table]:
            raise InputError(
                f"newdata lacks {lacking[0]}, which gives each row its stratum. A linear predictor or a risk can do "
                "without it, with reference='sample'."
            )
        table.conform(model.recipe.table.types(names), model.recipe.table.marks)
        values = {i: variable(terms.variables[i], table, dict(model.problem.learnt))[0] for i in positions}
        labels = groups_in(terms, ModelFrame(values, None, table.n).take(self.places).values, "strata")
        assert labels
        codes = with_known_levels(labels, model.y.strata_levels, terms.label(positions)).array
        return self._replace(strata=codes).take(np.flatnonzero(codes >= 0))

    def timed(self, model: CoxModel) -> tuple[_Rows, Surv]:
        """Those that have their times, and the times."""
        node = model.problem.terms.variables[0]
        if lacking := [name for name in names_in(node) if name in model.recipe.table and name not in self.table]:
            raise InputError(
                f"newdata lacks {lacking[0]}. This needs each row's own {node}. "
                "For survival at chosen times, use summary(survfit(model, newdata), times=...)."
            )
        value = variable(node, self.table, dict(model.problem.learnt))[0]
        rows = self.take(np.flatnonzero(~value.missing()[self.places]))
        return rows, times_of(take(value, rows.places), str(node))


def check_aliased(model: CoxModel, xt: Floats) -> None:
    """Warn if new rows do not share the relations that aliased some columns. One with the strata does no harm."""
    old, kept = model.problem.xt, model.fit.solution.kept
    if len(kept) == len(old):
        return
    aliased = np.setdiff1d(np.arange(len(old)), kept)
    basis, new_basis = (np.vstack([np.ones(x.shape[1]), x[kept]]) for x in (old, xt))
    relations = np.linalg.lstsq(basis.T, old[aliased].T)[0].T
    exact = np.abs(old[aliased] - relations @ basis).max(axis=1) <= 1e-6 * np.abs(old[aliased]).max(axis=1)
    warn_if_unrelated(model.problem, aliased[exact], relations[exact], new_basis, xt[aliased[exact]])


def _strata_columns(model: CoxModel) -> list[str]:
    terms = model.problem.terms
    nodes = (terms.variables[position] for position in grouping_positions(terms, "strata"))
    return [name for node in nodes for name in names_in(node) if name in model.recipe.table]


def _by_stratum(strata: Ints) -> dict[int, Ints]:
    order = np.argsort(strata, kind="stable")
    codes, starts = np.unique(strata[order], return_index=True)
    return dict(zip(codes.tolist(), np.split(order, starts[1:]), strict=False))


class _Hazards:
    """The strata's baselines, at the weighted means of all columns, where risks are least likely to overflow."""

    def __init__(self, model: CoxModel, efron: bool) -> None:
        response, solution = model.response, model.fit.solution
        self.coefficients, self.model, self.efron = solution.coefficients[solution.kept], model, efron
        self.own = _Rows.of(model, None, None).take(np.flatnonzero(response.prior > 0))
        self.weights, self.members = response.prior[self.own.places], _by_stratum(self.own.strata)
        self.centre = self.own.xt @ self.weights[:, None] / self.weights.sum()
        self.offset = np.average(self.own.offset, weights=self.weights)

    def centred(self, rows: _Rows) -> tuple[Floats, Floats]:
        """Their columns and their risks."""
        xt = rows.xt - self.centre
        return xt, np.exp(self.coefficients @ xt + rows.offset - self.offset)

    def baseline(self, stratum: int) -> Baseline:
        if stratum not in self.members:
            raise InputError(f"The stratum {self.model.y.strata_levels[stratum]} has no row of positive weight.")
        rows = self.own.take(self.members[stratum])
        xt, risks = self.centred(rows)
        return Baseline.of(self.model.y[rows.places], self.weights[self.members[stratum]], risks, self.efron, xt)


def _expected(model: CoxModel, rows: _Rows, y: Surv) -> tuple[Floats, Floats]:
    hazards = _Hazards(model, model.response.efron)
    xt, risks = hazards.centred(rows)
    values = np.empty((2, len(risks)))
    for stratum, members in _by_stratum(rows.strata).items():
        values[:, members] = hazards.baseline(stratum).over(y[members], xt[:, members], model.covariance())
    return values[0] * risks, values[1] * risks


def _relative(model: CoxModel, rows: _Rows, reference: str) -> tuple[Floats, Floats]:
    """The columns and the offset, less those of the reference."""
    if reference == "zero":
        return rows.xt, rows.offset
    if reference == "sample":
        return rows.xt - model.centre[model.fit.solution.kept, None], rows.offset
    own, weights = _Rows.of(model, None, None), model.response.prior
    sums = np.array([np.bincount(own.strata, column * weights) for column in (np.ones(len(weights)), *own.xt)])
    return rows.xt - (sums[1:] / sums[0])[:, rows.strata], rows.offset - own.offset.mean()


def _linear(model: CoxModel, xt: Floats, part: Ints | slice, se_fit: bool) -> tuple[Floats, Floats]:
    """What some of the columns add to the linear predictor, and if asked for its standard error."""
    solution, columns = model.fit.solution, xt[part]
    values = combined(solution.coefficients[solution.kept][part], columns)
    if not se_fit:
        return values, np.full(len(values), np.nan)
    return values, np.sqrt(np.vecdot(columns, model.covariance()[part][:, part] @ columns, axis=0))


@np.errstate(all="ignore")
def predictions(
    model: CoxModel, newdata: TableLike | None, kind: str, se_fit: bool, reference: str | None, offset: RowValues | None
) -> Floats | pd.DataFrame | CoxPrediction:
    kind, se_fit = choice(kind, "type", ("lp", "risk", "expected", "survival", "terms")), flag(se_fit, "se_fit")
    reference = "sample" if reference is None and kind == "terms" else reference
    reference = "strata" if reference is None else choice(reference, "reference", ("strata", "sample", "zero"))
    if reference == "strata" and model.y.strata is None:
        reference = "sample"
    rows, absolute = _Rows.of(model, newdata, offset), kind in ("expected", "survival")
    n = len(rows.places) if newdata is None else rows.table.n
    if newdata is not None and (absolute or reference == "strata"):
        rows = rows.stratified(model)
    if absolute:
        rows, y = (rows, model.y) if newdata is None else rows.timed(model)
        values, errors = _expected(model, rows, y)
        if newdata is None:  # under Efron's rule, a row does not face all of the events that tie with its own
            values = model.fit.mu.copy()
    elif kind == "terms":
        xt, kept = _relative(model, rows, reference)[0], model.fit.solution.kept
        parts = {
            label: _linear(model, xt, np.flatnonzero(np.isin(kept, s)), se_fit) for label, s in model.spans.items()
        }
        index = model.problem.frame.index(rows.table) if newdata is None else rows.table.index.copy()
        fit, error = (
            pd.DataFrame({label: in_place(pair[side], rows.places, n) for label, pair in parts.items()}, index)
            for side in (0, 1)
        )
        return CoxPrediction(fit, error) if se_fit else fit
    else:
        xt, shift = _relative(model, rows, reference)
        values, errors = _linear(model, xt, slice(None), se_fit)
        values += shift
    if kind in ("risk", "survival"):
        values = np.exp(values if kind == "risk" else -values)
        errors = errors * values
    values, errors = in_place(values, rows.places, n), in_place(errors, rows.places, n)
    return CoxPrediction(values, errors) if se_fit else values


@np.errstate(all="ignore")
def curves(
    model: CoxModel,
    newdata: TableLike | None,
    offset: RowValues | None,
    efron: bool | None,
    band: Band | None,
    centre: Floats | None = None,
) -> Survfit:
    """With no `newdata`, each stratum's curve at `centre`, by default the model's, and at the mean offset."""
    hazards, levels = _Hazards(model, model.response.efron if efron is None else efron), model.y.strata_levels
    rows = _Rows.of(model, newdata, offset)
    every = tuple(levels[stratum] for stratum in hazards.members) if levels else ()
    if newdata is None:
        if any(grouping(model.problem.terms.variables[i]) for i, _ in model.problem.design.codings):
            raise InputError("The model has an interaction with its strata, so its curves need newdata.")
        at = (model.centre if centre is None else centre)[model.fit.solution.kept, None]
        rows = rows.take(np.zeros(1, np.int64))._replace(xt=at, offset=np.full(1, hazards.offset))
        wanted = [(name, 0, stratum) for name, stratum in zip(every or ["[1,]"], hazards.members, strict=True)]
    else:
        if not levels or any(name in rows.table for name in _strata_columns(model)):
            rows, every = rows.stratified(model), ()
        _check_complete(model, rows)
        names = curve_names(rows.table.index if isinstance(newdata, pd.DataFrame) else None, rows.table.n)
        if every:
            pairs = ((name, i, stratum) for i, name in enumerate(names) for stratum in hazards.members)
            wanted = [(f"{levels[k]}, {name}" if len(names) > 1 else levels[k], i, k) for name, i, k in pairs]
        else:
            wanted = list(zip(names, range(len(names)), rows.strata.tolist(), strict=True))
    baselines = {stratum: hazards.baseline(stratum) for stratum in {stratum for _, _, stratum in wanted}}
    size = sum(len(baselines[stratum].variance) for _, _, stratum in wanted)
    check_fits(2 * size, f"A set of {len(wanted):,} survival curves")
    (xt, risks), covariance = hazards.centred(rows), model.covariance() if band else None
    made = tuple(baselines[stratum].for_row(name, risks[i], xt[:, i], covariance) for name, i, stratum in wanted)
    return Survfit(made, bool(levels), band, every)


def concordance_on(model: CoxModel, newdata: TableLike, weights: RowValues | None) -> Concordance:
    """On the complete rows of other data."""
    rows, y = _Rows.of(model, newdata, None).stratified(model).timed(model)
    if not len(y):
        raise InputError("newdata has no complete row.")
    y = with_close_times_merged(y).with_strata(rows.strata, model.y.strata_levels)
    given = row_argument(weights, "weights", rows.table)
    if isinstance(given, str):
        given = computed(given, "weights", rows.table, {}).array
    risk = _linear(model, rows.xt, slice(None), False)[0] + rows.offset
    return Concordance.of(y, risk, as_weights(None if given is None else given[rows.places], len(y), "newdata"))


def _check_complete(model: CoxModel, rows: _Rows) -> None:
    """R leaves out the curve of an incomplete row, after which the curves no longer match the rows."""
    table = rows.table
    if not table.n:
        raise InputError("newdata has no rows.")
    if len(lacking := np.setdiff1d(np.arange(table.n), rows.places)):
        read = (name for name in (*model.problem.design.reads, *_strata_columns(model)) if name in table)
        cause = next((name for name in read if table.missing(name)[lacking[0]]), "a value")
        raise InputError(
            f"newdata lacks {cause} in row {lacking[0]}, which therefore has no curve. "
            f"Leave out or fill in the incomplete rows: there are {len(lacking)}."
        )
