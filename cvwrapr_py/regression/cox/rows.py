"""The rows that a Cox model predicts for: their columns, strata and times."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.frame import variable
from cvwrapr_py.formula.survival import crossed, grouping_positions, times_of
from cvwrapr_py.formula.syntax import names_in
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.values import Labels, as_labels, take, with_known_levels
from cvwrapr_py.regression.prediction import new_rows, warn_if_unrelated
from cvwrapr_py.regression.recipe import RowValues
from cvwrapr_py.survival.surv import Surv

if TYPE_CHECKING:
    from cvwrapr_py.regression.cox.model import CoxModel


class CoxRows(NamedTuple):
    """The complete rows of a table. `xt` has the columns that are not aliased, and `places` the rows' positions."""

    table: Table
    xt: Floats
    offset: Floats
    places: Ints
    strata: Ints

    @classmethod
    def of(cls, model: CoxModel, newdata: TableLike | None, offset: RowValues | None) -> CoxRows:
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

    def take(self, rows: Ints) -> CoxRows:
        return CoxRows(self.table, self.xt[:, rows], self.offset[rows], self.places[rows], self.strata[rows])

    def stratified(self, model: CoxModel) -> CoxRows:
        terms, table = model.problem.terms, self.table
        if not (positions := grouping_positions(terms, "strata")):
            return self
        names = strata_columns(model)
        if lacking := [name for name in names if name not in table]:
            raise InputError(
                f"newdata lacks {lacking[0]}, which gives each row its stratum. A linear predictor or a risk can do "
                "without it, with reference='sample'."
            )
        labels = as_labels(take(strata_in(model, table), self.places))
        codes = with_known_levels(labels, model.y.strata_levels, terms.label(positions)).array
        return self._replace(strata=codes).take(np.flatnonzero(codes >= 0))

    def timed(self, model: CoxModel) -> tuple[CoxRows, Surv]:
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


def strata_in(model: CoxModel, table: Table) -> Labels:
    """The stratum of each row of other data, under the names that the model gives its own."""
    terms, fitted = model.problem.terms, model.recipe.table
    table.conform(fitted.types(strata_columns(model)), fitted.marks)
    nodes = (terms.variables[position] for position in grouping_positions(terms, "strata"))
    return crossed([as_labels(variable(node, table, dict(model.problem.learnt))[0]) for node in nodes])


def strata_columns(model: CoxModel) -> list[str]:
    terms = model.problem.terms
    nodes = (terms.variables[position] for position in grouping_positions(terms, "strata"))
    return [name for node in nodes for name in names_in(node) if name in model.recipe.table]
