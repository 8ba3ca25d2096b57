"""R's `step`: the search of `stepAIC`, with a known dispersion and tests in its trace if they are wanted."""

from __future__ import annotations

from typing import Literal, cast

import numpy as np

from cvwrapr_py.base.arguments import checks_names, number
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import warning_once
from cvwrapr_py.regression.fitted_model import FittedModel, Model
from cvwrapr_py.regression.model import FormulaModel
from cvwrapr_py.regression.printouts import PrintedTrace
from cvwrapr_py.regression.recipe import Selection
from cvwrapr_py.regression.search import Moves, State
from cvwrapr_py.regression.single_terms import checked_scale, chosen_test, significance
from cvwrapr_py.regression.stepwise import SearchScope, select, selection_of


class _TestedTrace(PrintedTrace):
    """Each round's table has the columns that `drop1` and `add1` would give it."""

    def __init__(self, model: FittedModel, selection: Selection, test: str | None) -> None:
        super().__init__(model.recipe)
        self._model, self._selection, self._test = model, selection, test

    def columns(self, state: State, moves: Moves) -> dict[str, Floats]:
        model, (k, scale) = self._model, (self._selection.k, self._selection.scale)
        columns, ranks = super().columns(state, moves), np.append(state.rank, moves.ranks)
        # A move changes the AIC by its chi-squared statistic, and by the penalty.
        statistics = (k * (ranks - state.rank) - (columns["AIC"] - state.aic)) * np.sign(ranks - state.rank)
        if scale and model.recipe.kind.least_squares:
            columns["Cp"] = columns.pop("AIC")
        if self._test is None:
            return columns
        is_estimated = isinstance(model, FormulaModel) and not model.problem.response.has_unit_dispersion
        deviances, is_scaled = np.append(state.deviance, moves.deviances), scale != 1 if scale else is_estimated
        return columns | significance(
            self._test, model.recipe.kind, model.nobs, ranks, deviances, statistics, is_scaled
        )


@checks_names
def step(
    model: Model,
    scope: SearchScope = None,
    scale: float = 0,
    direction: Literal["both", "backward", "forward"] | None = None,
    trace: int = 1,
    *,
    steps: int = 1000,
    k: float = 2,
    test: Literal["none", "F", "Chisq", "LRT"] | None = None,
) -> Model:
    """R's `step`: add and drop one term at a time while the AIC falls.

    Parameters
    ----------
    model : a model from `lm`, `glm` or `coxph`
        Where the search starts.
    scope : formula, model, or dict of "lower" and "upper", optional
        The terms that must stay and those that may enter. A lone scope is the upper one. A dot in it stands for the
        model's terms, so pass ``lm("y ~ .", data)`` to offer every column.
    scale : float, default 0
        A known dispersion, or 0 to estimate it. An `lm` is then judged by Mallows's Cp.
    direction : {"both", "backward", "forward"}, optional
        By default both if there is a scope, else backward.
    trace : int or bool, default 1
        Print each round's table, as R does. 0 prints nothing.
    steps : int, default 1000
        The most moves to make.
    k : float, default 2
        The penalty for each parameter. log(n) gives BIC.
    test : {"F", "Chisq", "LRT"}, optional
        A test to print beside each move. It has no effect on the search.

    Returns
    -------
    a model of the same kind
        The chosen one. Its `anova` is the path of moves, and resampling repeats the search in each sample.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> data = {"x": [1, 2, 3, 4, 5, 6], "z": [1, 0, 0, 1, 1, 0], "y": [2, 4, 5, 9, 9, 13]}
    >>> cw.step(cw.lm("y ~ x + z", data), trace=0).terms
    ('x',)
    """
    selection = selection_of(model, scope, direction, k, steps)
    selection = selection._replace(function="step", scale=checked_scale(scale, model))
    chosen = chosen_test(test, model, rao=False)
    printed = _TestedTrace(model, selection, chosen) if number(trace, "trace") else None
    with warning_once():
        return cast(Model, select(model.recipe, model.problem, selection, printed))
