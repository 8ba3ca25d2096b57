"""A Cox model's baseline hazards, and the survival curves that follow from them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.survival import grouping
from cvwrapr_py.formula.table import Table
from cvwrapr_py.regression.cox.rows import CoxRows, strata_columns, strata_in
from cvwrapr_py.regression.recipe import RowValues
from cvwrapr_py.survival.curves import Band, Survfit, curve_names
from cvwrapr_py.survival.hazard import Baseline

if TYPE_CHECKING:
    from cvwrapr_py.regression.cox.model import CoxModel


def by_stratum(strata: Ints) -> dict[int, Ints]:
    order = np.argsort(strata, kind="stable")
    codes, starts = np.unique(strata[order], return_index=True)
    return dict(zip(codes.tolist(), np.split(order, starts[1:]), strict=False))


class Hazards:
    """The strata's baselines, at the weighted means of all columns, where risks are least likely to overflow."""

    def __init__(self, model: CoxModel, efron: bool) -> None:
        response, solution = model.response, model.fit.solution
        self.coefficients, self.model, self.efron = solution.coefficients[solution.kept], model, efron
        self.own = CoxRows.of(model, None, None).take(np.flatnonzero(response.prior > 0))
        self.weights, self.members = response.prior[self.own.places], by_stratum(self.own.strata)
        self.centre = self.own.xt @ self.weights[:, None] / self.weights.sum()
        self.offset = np.average(self.own.offset, weights=self.weights)

    def centred(self, rows: CoxRows) -> tuple[Floats, Floats]:
        """Their columns and their risks."""
        xt = rows.xt - self.centre
        return xt, np.exp(self.coefficients @ xt + rows.offset - self.offset)

    def baseline(self, stratum: int) -> Baseline:
        if stratum not in self.members:
            raise InputError(f"The stratum {self.model.y.strata_levels[stratum]} has no row of positive weight.")
        rows = self.own.take(self.members[stratum])
        xt, risks = self.centred(rows)
        return Baseline.of(self.model.y[rows.places], self.weights[self.members[stratum]], risks, self.efron, xt)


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
    hazards, levels = Hazards(model, model.response.efron if efron is None else efron), model.y.strata_levels
    rows = CoxRows.of(model, newdata, offset)
    every = tuple(levels[stratum] for stratum in hazards.members) if levels else ()
    if newdata is None:
        if any(grouping(model.problem.terms.variables[i]) for i, _ in model.problem.design.codings):
            raise InputError("The model has an interaction with its strata, so its curves need newdata.")
        at = (model.centre if centre is None else centre)[model.fit.solution.kept, None]
        rows = rows.take(np.zeros(1, np.int64))._replace(xt=at, offset=np.full(1, hazards.offset))
        wanted = [(name, 0, stratum) for name, stratum in zip(every or ["[1,]"], hazards.members, strict=True)]
    else:
        if not levels or any(name in rows.table for name in strata_columns(model)):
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


def stratum_effects(model: CoxModel, table: Table) -> Floats:
    """For each row, the log of its stratum's cumulative hazard at `means`, averaged over the times of all events.

    Added to the linear predictor, it ranks rows of different strata. One that the fit lacks gets their mean.
    """
    likelihood, strata, labels = model.response.likelihood, model.response.strata, strata_in(model, table)
    events, risks = likelihood.events, np.exp(model.linear_predictors.to_numpy())
    jumps = events.weights / likelihood.faced_by_events(risks[None], likelihood.weights)[0]
    times = model.y.time[events.rows]
    lasting = 1 - np.sort(times).searchsorted(times) / len(times)  # the share of the times that each jump counts at
    hazards = np.bincount(strata[events.rows], jumps * lasting, len(model.y.strata_levels))
    effects = np.log(np.maximum(hazards, hazards[hazards > 0].min() / 2))  # a stratum with no events ranks lowest
    own = np.append(effects, effects[strata].mean())[labels.codes_in(model.y.strata_levels)]
    return np.where(labels.missing(), np.nan, own)


def _check_complete(model: CoxModel, rows: CoxRows) -> None:
    """R leaves out the curve of an incomplete row, after which the curves no longer match the rows."""
    table = rows.table
    if not table.n:
        raise InputError("newdata has no rows.")
    if len(lacking := np.setdiff1d(np.arange(table.n), rows.places)):
        read = (name for name in (*model.problem.design.reads, *strata_columns(model)) if name in table)
        cause = next((name for name in read if table.missing(name)[lacking[0]]), "a value")
        raise InputError(
            f"newdata lacks {cause} in row {lacking[0]}, which therefore has no curve. "
            f"Leave out or fill in the incomplete rows: there are {len(lacking)}."
        )
