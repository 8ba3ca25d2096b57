"""The columns that a stepwise search draws on, compressed once."""

from __future__ import annotations

import itertools

import numpy as np

from cvwrapr_py.base.arrays import Bools, Floats, Ints
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.design import coded_terms, factors_in
from cvwrapr_py.formula.frame import ModelFrame, check_predictor, missing_rows, variable
from cvwrapr_py.formula.values import Labels, take
from cvwrapr_py.regression.fitting import first_weights, tolerance
from cvwrapr_py.regression.least_squares import column_norms, compress, drop_aliased, householder
from cvwrapr_py.regression.problem import Problem, checked_levels, finite_matrix
from cvwrapr_py.regression.recipe import Recipe
from cvwrapr_py.regression.search import Scope

_REMOVE = "A search compares models on the same rows, so remove the incomplete rows first."


class Pool:
    """The columns of every term in the scope. A factor's depend on the terms beside it, so more may join."""

    def __init__(self, recipe: Recipe, problem: Problem, scope: Scope, adding: bool) -> None:
        self.recipe, self.response, self.union = recipe, problem.response, scope.union
        self._frame = self._read(problem, adding)
        self._factors = factors_in(self._frame)
        self._coded: list[tuple[int, ...]] = []
        self._spans: dict[tuple[int, ...], range] = {}
        self._compressed: tuple[Floats, Floats] | None = None
        self._fixed: dict[int, range] | None = None
        known = np.arange(len(self.union.terms) if adding else len(scope.start))
        spans = self.spans(known)
        if not self._factors or (self.union.intercept and all(len(term) == 1 for term in self.union.terms)):
            self._fixed = dict(enumerate(spans))

    def _read(self, problem: Problem, adding: bool) -> ModelFrame:
        frame, table, learnt = problem.frame, self.recipe.table, dict(problem.learnt)
        values = dict(frame.values)
        for position in sorted(self.union.used - set(values)) if adding else ():
            check_predictor(self.union, position, table)
            value, missing = variable(self.union.variables[position], table, learnt)
            if frame.rows is not None:
                value, missing = take(value, frame.rows), missing[frame.rows]
            if count := np.count_nonzero(missing):
                name = self.union.names[position]
                raise InputError(f"scope has {name}, which is missing in {count} of the rows in use. {_REMOVE}")
            values[position] = checked_levels(value, self.union, position) if isinstance(value, Labels) else value
        # For each variable, the dropped rows that it is to blame for.
        self._gaps: dict[int, Bools] = {}
        if frame.dropped:
            wanted = slice(None) if (subset := self.recipe.rows()) is None else subset
            for position in {0, *self.union.offsets, *values}:
                self._gaps[position] = missing_rows(self.union.variables[position], table, learnt)[wanted]
            for name in ("weights", "offset"):
                if (numbers := self.recipe.numbers(name)) is not None:
                    self._gaps[0] = self._gaps[0] | np.isnan(numbers[wanted])
        return ModelFrame(values, frame.rows, frame.n, frame.dropped)

    def check_rows(self, current: Ints) -> None:
        if self._gaps:
            positions = {0, *self.union.offsets, *itertools.chain(*(self.union.terms[i] for i in current))}
            if regained := self._frame.dropped - np.any([self._gaps[i] for i in positions], axis=0).sum():
                left = (self.union.names[i] for i, gaps in self._gaps.items() if i not in positions and gaps.any())
                cause = next(left, "a variable that the formula leaves out")
                raise InputError(
                    f"A move would change the number of rows in use, by {regained}, since {cause} has missing values. "
                    + _REMOVE
                )

    def spans(self, terms: Ints) -> list[range]:
        """The columns of each term, in a model of these terms."""
        if self._fixed is not None:
            return list(map(self._fixed.__getitem__, terms.tolist()))
        chosen = [self.union.terms[i] for i in terms]
        order = sorted(range(len(chosen)), key=lambda i: len(chosen[i]))
        coded = dict(zip(order, coded_terms(self.union, self._factors, [chosen[i] for i in order]), strict=True))
        if (new := [term for term in coded.values() if term not in self._spans]) or not self._coded:
            self._coded += new
            design = self.recipe.kind.design(self.recipe, self.union, self._coded, self._frame)
            self._spans = dict.fromkeys(self._coded, range(0)) | design.spans
            self.xt, self.names = finite_matrix(design, self._frame), design.names
            self._intercept, self._compressed = design.terms.intercept, None
        return [self._spans[coded[i]] for i in range(len(chosen))]

    def _compress(self) -> tuple[Floats, Floats]:
        if self._compressed is None:
            triangle = compress(self.xt, self.response.less_offset(self.response.y), first_weights(self.response))
            self._compressed = triangle.T.copy(), tolerance(self.recipe) * column_norms(triangle)
        return self._compressed

    @property
    def columns(self) -> Floats:
        """For least squares, as many rows as columns stand for all rows. y is the last column."""
        return self._compress()[0]

    @property
    def limits(self) -> Floats:
        """The residual norm below which each column is aliased."""
        return self._compress()[1]

    def positions(self, spans: list[range]) -> Ints:
        return np.fromiter(itertools.chain(range(self._intercept), *spans), np.int64)

    def kept(self, columns: Ints) -> Ints:
        """Those of the columns that are not aliased."""
        if not len(columns):
            return columns
        return columns[drop_aliased(householder(self.columns[columns]), self.limits[columns])[1]]
