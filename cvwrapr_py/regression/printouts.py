"""R's printouts of a model and of a stepwise search."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.printing import figure, format_numbers, named_vector
from cvwrapr_py.formula.rewriting import spelled_out
from cvwrapr_py.regression.layout import AnovaTable, anova_table, rounded_figure, wrapped
from cvwrapr_py.regression.number_table import NumberTable
from cvwrapr_py.regression.recipe import ROW_ARGUMENTS, Recipe, Selection
from cvwrapr_py.regression.search import Moves, State

if TYPE_CHECKING:
    from cvwrapr_py.rds.models.linear import RLinearModel
    from cvwrapr_py.regression.fitted_model import FittedModel
    from cvwrapr_py.regression.model import FormulaModel


def call_text(recipe: Recipe) -> str:
    """Python does not know what the caller named its data and arrays, so they go by their arguments' names."""
    arguments = [f"formula = {spelled_out(recipe.formula)}", *recipe.kind.call_arguments(recipe), "data = data"]
    given = ((name, value) for name in ROW_ARGUMENTS if (value := getattr(recipe, name)) is not None)
    arguments += [f"{name} = {value if isinstance(value, str) else name}" for name, value in given]
    return wrapped(f"{recipe.kind.name}({', '.join([*arguments, *recipe.kind.last_arguments()])})")


def formula_lines(recipe: Recipe) -> str:
    return wrapped(spelled_out(recipe.formula, recipe.table.names))


def dropped_line(count: int) -> str:
    return f"  ({count} observation{'s' * (count > 1)} deleted due to missingness)\n" if count else ""


def _coefficient_lines(model: FormulaModel | RLinearModel, digits: int) -> str:
    cells = format_numbers(model.coefficients, digits, "NA")
    return "Coefficients:\n" + named_vector(model.coefficients.index.tolist(), cells, gap=2)


def lm_text(model: FormulaModel | RLinearModel, digits: int) -> str:
    body = _coefficient_lines(model, digits) if len(model.coefficients) else "No coefficients"
    return f"\nCall:\n{model.call_text}\n\n{body}\n"


def glm_text(model: FormulaModel | RLinearModel, digits: int) -> str:
    body = _coefficient_lines(model, digits) if len(model.coefficients) else "No coefficients\n"
    null, residual = rounded_figure(model.null_deviance, digits), rounded_figure(model.deviance, digits)
    return (
        f"\nCall:  {model.call_text}\n\n{body}\n\n"
        f"Degrees of Freedom: {model.df_null} Total (i.e. Null);  {model.df_residual} Residual\n"
        f"{dropped_line(model.n_dropped)}Null Deviance:\t    {null} \n"
        f"Residual Deviance: {residual} \tAIC: {rounded_figure(model.aic, digits, 'NA')}"
    )


def path_table(model: FittedModel, selection: Selection, labels: Sequence[str], states: Sequence[State]) -> AnovaTable:
    ranks, deviances, aics = np.array(states).T
    heading = (
        "Stepwise Model Path \nAnalysis of Deviance Table\n\n"
        f"Initial Model:\n{wrapped(spelled_out(selection.start))}\n\n"
        f"Final Model:\n{formula_lines(model.recipe)}\n\n"
    )
    changes = np.abs(np.diff(deviances, prepend=np.nan))
    changes[changes < 1e-12 * deviances] = 0  # the rounding between two fits of one model
    columns = {
        "Step": labels,
        "Df": np.abs(np.diff(ranks, prepend=np.nan)),
        "Deviance": changes,
        "Resid. Df": model.nobs - ranks,
        "Resid. Dev": deviances,
        "AIC": aics,
    }
    if selection.function == "stepAIC":
        return AnovaTable.of(heading, columns, range(1, len(labels) + 1))
    columns["Df"] = np.diff(-ranks, prepend=np.nan)
    if selection.scale and model.recipe.kind.least_squares and len(labels) > 1:
        columns["Cp"] = columns.pop("AIC")
    return NumberTable.of(heading, columns, range(1, len(labels) + 1))


class PrintedTrace:
    def __init__(self, recipe: Recipe) -> None:
        self._kind = recipe.kind

    def model(self, formula: str, aic: float, first: bool) -> None:
        title = "Start" if first else "\nStep"
        print(f"{title}:  AIC={figure(round(aic, 2))}\n{wrapped(spelled_out(formula))}\n")

    def columns(self, state: State, moves: Moves) -> dict[str, Floats]:
        """The first row is the current model's."""
        deviances = np.append(state.deviance, moves.deviances)
        columns = {"Df": np.append(np.nan, np.abs(moves.ranks - state.rank))}
        if self._kind.least_squares:
            columns |= {"Sum of Sq": np.append(np.nan, np.abs(moves.deviances - state.deviance)), "RSS": deviances}
        elif self._kind.has_deviance:
            columns["Deviance"] = deviances
        columns["AIC"] = np.append(state.aic, moves.aics)
        return columns

    def table(self, labels: Sequence[str], state: State, moves: Moves) -> None:
        order = np.argsort(np.append(state.aic, moves.aics), kind="stable")
        frame = pd.DataFrame(self.columns(state, moves), ["<none>", *labels]).iloc[order]
        print(anova_table(frame[frame["Df"] != 0], 5))
