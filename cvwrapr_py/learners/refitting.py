"""A formula model's whole recipe, selection included, repeated on any rows of a table."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints, in_place
from cvwrapr_py.base.threads import core_count
from cvwrapr_py.data.numeric import as_weights
from cvwrapr_py.formula.contrasts import OneLevel
from cvwrapr_py.formula.dependence import is_by_row, learns
from cvwrapr_py.formula.frame import variable
from cvwrapr_py.formula.parser import parse_expression
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.values import Labels, as_labels, with_known_levels
from cvwrapr_py.regression.calls import check_arrays_follow
from cvwrapr_py.regression.fitted_model import FittedModel
from cvwrapr_py.regression.problem import Problem, response_classes
from cvwrapr_py.regression.recipe import ROW_ARGUMENTS, Recipe
from cvwrapr_py.regression.stepwise import repeat


class Refitter:
    """Repeats `recipe` on rows of `data`, which is by default its own. Rows may repeat.

    `weights` has one entry for each row of `data`, and multiplies the recipe's own. If a binomial response
    holds labels, `classes` lists them, and predictions are the probability of not being the first.
    """

    def __init__(self, recipe: Recipe, data: Any = None, weights: Any = None) -> None:
        recipe.check_repeatable()
        if data is not None:
            table = data if isinstance(data, Table) else Table(data, copy=True)
            for name in recipe.arrays:
                check_arrays_follow(recipe, table, name)
            # A dot keeps the meaning that it had, whatever other columns there are now.
            recipe = replace(recipe, formula=recipe.written, table=table)
        self.recipe = recipe
        self.weights = None if weights is None else as_weights(weights, recipe.table.n, "data")
        self.classes = response_classes(recipe)

    @property
    def threads(self) -> int:
        """Small fits spend their time in Python, where threads only wait for each other."""
        return core_count() if self.recipe.table.n * (len(self.recipe.terms.terms) + 1) > 100_000 else 1

    @functools.cached_property
    def shared(self) -> Problem | None:
        """The problem on all rows, if each training set's columns are rows of its columns."""
        recipe = self.recipe
        texts = [value for name in ROW_ARGUMENTS if isinstance(value := getattr(recipe, name), str)]
        if recipe.selection or learns(recipe.terms) or not all(is_by_row(parse_expression(text)) for text in texts):
            return None
        return Problem.of(self._weighted(recipe, slice(None)), self.classes)

    @functools.cached_property
    def _places(self) -> tuple[Ints, Ints] | None:
        """For each row of the table, a row of the shared problem and how often it is there. None if they agree."""
        if self.shared is None or (rows := self.shared.frame.rows) is None:
            return None
        places = np.full(self.recipe.table.n, -1)
        places[rows] = np.arange(len(rows))
        return places, np.bincount(rows, minlength=len(places))

    def _weighted(self, recipe: Recipe, rows: Ints | slice) -> Recipe:
        if self.weights is None:
            return recipe
        own = recipe.numbers("weights")
        return replace(recipe, weights=self.weights[rows] if own is None else own * self.weights[rows])

    def refit(self, rows: Ints) -> FittedModel:
        """From the formula onwards, as if these rows were all the data."""
        try:
            return repeat(self._weighted(self.recipe.take(rows), rows), self.classes)
        except OneLevel as error:
            every = variable(parse_expression(error.label), self.recipe.table, {})[0]
            with_known_levels(as_labels(every), error.levels, error.label)  # names a level that these rows lack
            raise

    def fit(self, rows: Ints, alone: bool = False) -> Refit:
        """With `alone`, no other fit follows that could share its columns."""
        if not alone and (shared := self.shared) is not None:
            own = rows if self._places is None else np.repeat(self._places[0][rows], self._places[1][rows])
            if len(own) and all(np.bincount(v.array[own], minlength=len(v.levels)).all() for v in self.factors):
                part = replace(shared, xt=shared.xt.take(own, 1), response=shared.response.take(own))
                model = self.recipe.kind.model(self.recipe, part)
                # Which columns are aliased may depend on what poly or scale learnt.
                if model.rank == len(part.xt) or not shared.learnt:
                    return Refit(self, rows, model, True)
        return Refit(self, rows, self.refit(rows), False)

    @property
    def factors(self) -> list[Labels]:
        values = self.shared.frame.values if self.shared else {}
        return [value for position, value in values.items() if position and isinstance(value, Labels)]

    def shared_columns(self, rows: Ints | None) -> tuple[Floats, Floats | None] | None:
        """The shared columns and offset, unless some of the rows are not among them."""
        if (shared := self.shared) is None:
            return None
        if self._places is not None:
            rows = self._places[0] if rows is None else self._places[0][rows]
            if (rows < 0).any():
                return None
        offset = shared.response.offset
        return (
            (shared.xt, offset)
            if rows is None
            else (shared.xt.take(rows, 1), offset if offset is None else offset[rows])
        )


class Refit:
    """One fit of a Refitter. With `shares_columns`, it was made from rows of the shared model matrix."""

    def __init__(self, refitter: Refitter, rows: Ints, model: FittedModel, shares_columns: bool) -> None:
        self._refitter, self._rows, self._model, self._shares_columns = refitter, rows, model, shares_columns

    def model(self) -> FittedModel:
        """For a user, whose model must hold its own rows and what they taught."""
        if self._shares_columns:
            self._model, self._shares_columns = self._refitter.refit(self._rows), False
        return self._model

    def means(self, rows: Ints | None = None) -> Floats:
        """On the response scale."""
        with np.errstate(all="ignore"):
            return self._refitter.recipe.family.link.linkinv(self.linear_predictors(rows))

    def linear_predictors(self, rows: Ints | None = None) -> Floats:
        """For some rows of the table or for all. NaN where a predictor is missing."""
        recipe, model, complete = self._refitter.recipe, self._model, None
        if self._shares_columns and (columns := self._refitter.shared_columns(rows)):
            xt, offset = columns
        else:
            part = recipe if rows is None else recipe.take(rows)
            xt, offset, complete = model.problem.columns(part.table, part.offset)
        eta = recipe.kind.linear_predictor(model, xt, offset)
        return in_place(eta, complete, recipe.table.n if rows is None else len(rows))
