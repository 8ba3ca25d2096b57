"""`coxph` as a kind of formula model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, cast

import numpy as np

from cvwrapr_py.base.arguments import choice, flag
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.design import Design, position_of
from cvwrapr_py.formula.frame import ModelFrame
from cvwrapr_py.formula.survival import grouping, grouping_positions, groups_in, times_of
from cvwrapr_py.formula.terms import Terms
from cvwrapr_py.regression.cox import anova, fitting, summary
from cvwrapr_py.regression.cox.judge import CoxJudge
from cvwrapr_py.regression.cox.model import CoxModel
from cvwrapr_py.regression.cox.response import CoxResponse
from cvwrapr_py.regression.cox.rows import check_aliased
from cvwrapr_py.regression.fitting import Fit
from cvwrapr_py.regression.kind import Kind
from cvwrapr_py.regression.layout import AnovaTable
from cvwrapr_py.regression.likelihood import Response, is_whole
from cvwrapr_py.regression.pool import Pool
from cvwrapr_py.regression.problem import Problem, refuse_rows
from cvwrapr_py.regression.recipe import Control, Recipe
from cvwrapr_py.survival.surv import with_close_times_merged


@dataclass(frozen=True)
class Cox(Kind):
    """With `robust` None, variances are robust if there are clusters or weights that are not whole numbers."""

    ties: Literal["efron", "breslow"] = "efron"
    robust: bool | None = None

    name = "coxph"
    model_class = CoxModel
    settings = ("ties", "robust", "control", "eps", "iter_max")
    start_name = "init"
    has_deviance = False

    def configured(self, recipe: Recipe, settings: Mapping[str, Any]) -> Recipe:
        changes: dict[str, Any] = {}
        if (ties := settings.get("ties")) is not None:
            if isinstance(ties, str) and ties == "exact":
                raise InputError("ties='exact' is not available. 'efron' is close to it unless most times tie.")
            changes["ties"] = choice(ties, "ties", ("efron", "breslow"))
        if settings.get("robust") is not None:
            changes["robust"] = flag(settings["robust"], "robust")
        control = recipe.control.changed(settings, ("eps", "iter_max"), least=0)
        return replace(recipe, kind=replace(self, **changes), control=control)

    def terms(self, terms: Terms) -> Terms:
        """The baseline hazard stands for an intercept, whatever the formula says."""
        clusters = set(grouping_positions(terms, "cluster"))
        if len(clusters) > 1 or any(len(term) > 1 and clusters.intersection(term) for term in terms.terms):
            raise InputError("formula may have one cluster(), as a term of its own.")
        return terms if terms.intercept else replace(terms, intercept=True)

    def design(self, recipe: Recipe, terms: Terms, coded: list[tuple[int, ...]], frame: ModelFrame) -> Design:
        """Neither the intercept nor the strata have columns."""
        with_columns = [term for term in coded if not all(grouping(terms.variables[position_of(i)]) for i in term)]
        return Design.of(replace(terms, intercept=False), with_columns, frame, recipe.contrasts)

    def response(
        self,
        recipe: Recipe,
        terms: Terms,
        frame: ModelFrame,
        weights: Floats | None,
        offset: Floats | None,
        classes: tuple[str, ...] | None,
    ) -> CoxResponse:
        value, name = frame.values[0], terms.names[0]
        refuse_rows(np.isinf(np.atleast_2d(value.array)).any(axis=0), name, "infinite values", frame)
        surv = with_close_times_merged(times_of(value, name))
        if surv.start is not None:
            refuse_rows(surv.start >= surv.time, name, "intervals whose length is only rounding error", frame)
        if strata := groups_in(terms, frame.values, "strata"):
            surv = surv.with_strata(strata.array, strata.levels)
        clusters = groups_in(terms, frame.values, "cluster")
        return CoxResponse(
            recipe.family,
            surv.event.astype(float),
            weights,
            offset,
            surv=surv,
            efron=self.ties == "efron",
            clusters=clusters.array if clusters else None,
        )

    def is_robust(self, response: CoxResponse) -> bool:
        if self.robust is not None:
            return self.robust
        return response.clusters is not None or not is_whole(response.prior, 0).all()

    def tolerance(self, control: Control) -> float:
        return float(np.sqrt(fitting.SINGULAR))

    def fit(self, xt: Floats, response: Response, recipe: Recipe, start: Floats | None = None) -> Fit:
        return fitting.fit(xt, cast(CoxResponse, response), recipe.control, start)

    def model(self, recipe: Recipe, problem: Problem) -> CoxModel:
        response = cast(CoxResponse, problem.response)
        return CoxModel(
            recipe, problem, fitting.fit(problem.xt, response, recipe.control, recipe.start, problem.design.names)
        )

    def linear_predictor(self, model: CoxModel, xt: Floats, offset: Floats | None) -> Floats:
        check_aliased(model, xt)
        eta = fitting.combined(model.fit.solution.coefficients, xt - model.centre[:, None])
        return eta if offset is None else eta + offset

    def criterion(
        self, response: Response, rank: int, deviance: float, k: float, mu: Floats | None = None
    ) -> tuple[int, float]:
        return rank, deviance + k * rank

    def judge(self, pool: Pool, k: float) -> CoxJudge:
        return CoxJudge(pool, cast(CoxResponse, pool.response), k)

    def last_arguments(self) -> list[str]:
        arguments = [] if self.ties == "efron" else [f'ties = "{self.ties}"']
        return arguments if self.robust is None else [*arguments, f"robust = {str(self.robust).upper()}"]

    def text(self, model: CoxModel, digits: int) -> str:
        return summary.model_text(model, digits)

    def summary(self, model: CoxModel) -> summary.CoxSummary:
        return model.summary()

    def anova(self, models: Sequence[CoxModel], test: str | bool | None) -> AnovaTable:
        return anova.of_likelihoods(models, test)
