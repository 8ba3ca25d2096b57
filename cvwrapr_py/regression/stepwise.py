"""MASS's `stepAIC`, and the making and repeating of a selection."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, cast

import numpy as np

from cvwrapr_py.base.arguments import check_names, checks_names, choice, number, whole_number
from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.base.threads import single_threaded_blas
from cvwrapr_py.errors import InputTypeError, warning_once
from cvwrapr_py.formula.rewriting import updated
from cvwrapr_py.formula.terms import parse_terms
from cvwrapr_py.regression import screening
from cvwrapr_py.regression.fitted_model import FittedModel, Model, any_model
from cvwrapr_py.regression.pool import Pool
from cvwrapr_py.regression.printouts import PrintedTrace
from cvwrapr_py.regression.problem import Problem
from cvwrapr_py.regression.recipe import Recipe, Selection
from cvwrapr_py.regression.search import Judge, Moves, State, Trace, scope_of, search

Bound = str | FittedModel | None
SearchScope = Bound | Mapping[str, Bound]


class _KnownScale:
    """Ranks another judge's moves by their deviance over a given dispersion. For an `lm` that is Mallows's Cp."""

    def __init__(self, judge: Judge, pool: Pool, selection: Selection) -> None:
        self._judge, self._pool, self._k, self._scale = judge, pool, selection.k, selection.scale

    def visit(self, current: Ints) -> State:
        state = self._judge.visit(current)
        if self._pool.recipe.kind.least_squares:
            state = state._replace(aic=state.deviance / self._scale - len(self._pool.response.y) + self._k * state.rank)
        self._state = state
        return state

    def _ranked(self, moves: Moves) -> Moves:
        changes = (moves.deviances - self._state.deviance) / self._scale + self._k * (moves.ranks - self._state.rank)
        return moves._replace(aics=self._state.aic + changes)

    def drops(self, terms: Ints) -> Moves:
        return self._ranked(self._judge.drops(terms))

    def additions(self, terms: Ints) -> Moves:
        return self._ranked(self._judge.additions(terms))


def select(recipe: Recipe, problem: Problem, selection: Selection, trace: Trace | None = None) -> FittedModel:
    scope = scope_of(problem.terms, selection.lower, selection.upper)
    with single_threaded_blas(), np.errstate(all="ignore"):
        pool = Pool(replace(recipe, selection=selection), problem, scope, adding=selection.direction != "backward")
        judge = recipe.kind.judge(pool, selection.k)
        if selection.scale:
            judge = _KnownScale(judge, pool, selection)
        elif trace is None and screening.suits(pool):
            judge = screening.ScreeningJudge(pool, selection.k)
        formula, path = search(scope, judge, selection, trace)
        chosen = replace(recipe, formula=formula or selection.start, selection=selection, start=None)
        return replace(FittedModel.of(chosen, problem.classes), path=tuple(path))


def repeat(recipe: Recipe, classes: tuple[str, ...] | None = None) -> Any:
    """The model that a recipe makes, with any selection made anew."""
    if (selection := recipe.selection) is None:
        return FittedModel.of(recipe, classes)
    recipe.check_repeatable()
    first = replace(recipe, formula=selection.start, selection=selection.earlier)
    if selection.earlier is None:
        return select(first, Problem.of(first, classes), selection)
    start = repeat(first, classes)
    terms = start.problem.terms
    lower, upper = (text and updated(terms, text) for text in selection.given)
    # A scope that names its terms may not enclose this other start.
    lower = lower and terms.text(terms.shared_with(parse_terms(lower)))
    upper = upper and updated(parse_terms(upper), f"~ . + {terms.text().partition(' ~ ')[2]}")
    return select(start.recipe, start.problem, selection._replace(start=start.formula, lower=lower, upper=upper))


def _bound(bound: Any, name: str) -> str | None:
    if isinstance(bound, FittedModel):
        return bound.problem.terms.text()
    if not isinstance(bound, str | None):
        raise InputTypeError(f"{name} must be a formula or a model, not a {type(bound).__name__}.")
    return bound


def selection_of(model: FittedModel, scope: SearchScope, direction: str | None, k: float, steps: int) -> Selection:
    """The search that a user's arguments ask for."""
    terms = any_model(model).problem.terms
    if isinstance(scope, Mapping):
        check_names(scope, ("lower", "upper"), "scope")
        given = _bound(scope.get("lower"), "scope['lower']"), _bound(scope.get("upper"), "scope['upper']")
    else:
        given = None, "~ ." if scope is None else _bound(scope, "scope")
    lower, upper = (None if text is None else updated(terms, text, model.recipe.table.n) for text in given)
    default = "backward" if scope is None else "both"
    way = default if direction is None else choice(direction, "direction", ("both", "backward", "forward"))
    selection = Selection(model.recipe.written, lower, upper, way, number(k, "k", 0), whole_number(steps, "steps"))
    selection = selection._replace(earlier=model.recipe.selection, given=given)
    bounds = scope.values() if isinstance(scope, Mapping) else [scope]
    if any(isinstance(bound, FittedModel) and bound.recipe.selection for bound in bounds):
        selection = selection._replace(by_hand="its scope is the result of another search")
    return selection


@checks_names
def stepAIC(
    model: Model,
    scope: SearchScope = None,
    *,
    direction: Literal["both", "backward", "forward"] | None = None,
    trace: bool = False,
    k: float = 2,
    steps: int = 1000,
) -> Model:
    """MASS's `stepAIC`: add and drop one term at a time while the AIC falls.

    Parameters
    ----------
    model : FormulaModel or CoxModel
        Where the search starts. A Cox model's strata and cluster always stay.
    scope : formula, model, or dict of "lower" and "upper", optional
        The terms that must stay and those that may enter. A lone scope is the upper one. A dot in it
        stands for the model's terms, so pass ``lm("y ~ .", data)`` to offer every column.
    direction : {"both", "backward", "forward"}, optional
        By default both if there is a scope, else backward.
    trace : bool, default False
        Print each round's table, as R does.
    k : float, default 2
        The penalty for each parameter. log(n) gives BIC.
    steps : int, default 1000
        The most moves to make.

    Returns
    -------
    FormulaModel or CoxModel
        The chosen model. Its `anova` is the path of moves, and resampling repeats the selection in each sample.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> data = {"x": [1, 2, 3, 4, 5, 6], "z": [1, 0, 0, 1, 1, 0], "y": [2, 4, 5, 9, 9, 13]}
    >>> cw.stepAIC(cw.lm("y ~ x + z", data)).terms
    ('x',)
    """
    selection = selection_of(model, scope, direction, k, steps)
    printed = PrintedTrace(model.recipe) if number(trace, "trace") else None
    with warning_once():
        return cast(Model, select(model.recipe, model.problem, selection, printed))
