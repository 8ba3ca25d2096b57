"""A recipe as numbers: the model matrix and the response, and the same columns for new rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.numeric import refuse
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.formula.blueprint import new_frame, total_offset
from cvwrapr_py.formula.design import Design, coded_terms, factors_in
from cvwrapr_py.formula.frame import ModelFrame, model_frame, variable
from cvwrapr_py.formula.row_arguments import row_numbers
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import Terms
from cvwrapr_py.formula.values import Labels, by_row, take
from cvwrapr_py.regression.likelihood import Response
from cvwrapr_py.regression.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Problem:
    """`xt` is the model matrix, transposed. `classes` are a binomial response's labels, failure first."""

    terms: Terms
    learnt: dict[str, Any]
    frame: ModelFrame
    design: Design
    xt: Floats
    response: Response
    classes: tuple[str, ...] | None

    @classmethod
    def of(cls, recipe: Recipe, classes: tuple[str, ...] | None = None) -> Problem:
        """Given `classes`, a fold that lacks one of them still means the same by success."""
        kind, table = recipe.kind, recipe.table
        terms = kind.terms(recipe.terms)
        if not terms.has_response:
            raise InputError(f"formula must have a response, as in 'y ~ x', but it is {recipe.formula!r}.")
        learnt: dict[str, Any] = {}
        weights, offset, absent = recipe.numbers("weights"), row_numbers(recipe.offset, "offset", table, learnt), None
        if given := [values for values in (weights, offset) if values is not None]:
            absent = by_row(np.isnan(given))
        frame = model_frame(terms, table, learnt, (0, *terms.offsets), recipe.rows(), absent)
        if not frame.n:
            raise InputError("data has no rows to fit" + (" within subset." if recipe.subset is not None else "."))
        frame.values.update({i: checked_levels(v, terms, i) for i, v in frame.values.items() if isinstance(v, Labels)})
        if frame.rows is not None:
            weights, offset = (None if values is None else values[frame.rows] for values in (weights, offset))
        if weights is not None:
            refuse_rows((weights < 0) | np.isinf(weights), "weights", "negative or infinite values", frame)
        if (offset := total_offset(terms, frame, offset)) is not None:
            refuse_rows(~np.isfinite(offset), "offset", "infinite values", frame)
        if isinstance(y := frame.values[0], Labels):
            classes = classes or y.levels
        response = kind.response(recipe, terms, frame, weights, offset, classes)
        design = kind.design(recipe, terms, list(coded_terms(terms, factors_in(frame))), frame)
        return cls(terms, learnt, frame, design, finite_matrix(design, frame), response, classes)

    def take(self, rows: Ints) -> Problem:
        return replace(self, frame=self.frame.take(rows), xt=self.xt.take(rows, 1), response=self.response.take(rows))

    def columns(
        self, table: Table, offset: str | Floats | None, held_out: bool = True
    ) -> tuple[Floats, Floats | None, Ints | None]:
        """The transposed matrix and the offset for the complete rows of other data, and those rows if not all."""
        frame = new_frame(self.design, self.learnt, table, held_out)
        if not frame.n:
            return np.empty((len(self.xt), 0)), None, frame.rows
        given = row_numbers(offset, "offset", table, dict(self.learnt))
        if given is not None and frame.rows is not None:
            given = given[frame.rows]
        return self.design.apply(frame).T, total_offset(self.terms, frame, given), frame.rows


def response_classes(recipe: Recipe) -> tuple[str, ...] | None:
    """The labels that a binomial response shows in the rows of the subset."""
    if not recipe.family.is_binomial:
        return None
    value, rows = variable(recipe.terms.variables[0], recipe.table, {})[0], recipe.rows()
    value = value if rows is None else take(value, rows)
    return value.drop_unused().levels if isinstance(value, Labels) else None


def refuse_rows(bad: Any, name: str, what: str, frame: ModelFrame, advice: str = "") -> None:
    """Names a row of the user's data, not of the frame."""
    if np.count_nonzero(bad):
        refuse(bad if frame.rows is None else np.bincount(frame.rows[bad]) > 0, name, what, advice=advice)


def finite_matrix(design: Design, frame: ModelFrame) -> Floats:
    n, p = frame.n, design.width
    # A factorisation also holds a block of rows, and two triangles.
    check_fits(p * (n + min(n, 8 * p) + 2 * min(n, p)), f"Fitting {n:,} rows and {p:,} columns")
    xt = design.apply(frame).T
    if not np.isfinite(np.einsum("ij->", xt)):
        for name, column in zip(design.names, xt, strict=True):
            refuse_rows(~np.isfinite(column), name, "infinite values", frame)
    return xt


def checked_levels(labels: Labels, terms: Terms, position: int) -> Labels:
    """The levels that occur."""
    used = labels.drop_unused()
    if labels.contrasts and not used.contrasts:
        warn(FitWarning(f"The contrasts of {terms.names[position]} are dropped, since a level of it has no rows."))
    return used
