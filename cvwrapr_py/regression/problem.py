"""A recipe as numbers: the model matrix and the response, and the same columns for new rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.numeric import refuse
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.formula.blueprint import new_frame, total_offset
from cvwrapr_py.formula.design import Design
from cvwrapr_py.formula.frame import ModelFrame, model_frame, variable
from cvwrapr_py.formula.row_arguments import computed
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import Terms
from cvwrapr_py.formula.values import Labels, Value, by_row, take
from cvwrapr_py.regression.likelihood import Response, is_whole
from cvwrapr_py.regression.recipe import Recipe

_LARGE = 10**6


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
        terms, table = recipe.terms, recipe.table
        if not terms.has_response:
            raise InputError(f"formula must have a response, as in 'y ~ x', but it is {recipe.formula!r}.")
        learnt: dict[str, Any] = {}
        weights, offset, absent = recipe.numbers("weights"), recipe.offset, None
        if isinstance(offset, str):
            offset = computed(offset, "offset", table, learnt).array
        if given := [values for values in (weights, offset) if values is not None]:
            absent = by_row(np.isnan(given))
        frame = model_frame(terms, table, learnt, (0, *terms.offsets), recipe.rows(), absent)
        if not frame.n:
            raise InputError("data has no rows to fit" + (" within subset." if recipe.subset is not None else "."))
        frame.values.update({i: checked_levels(v, terms, i) for i, v in frame.values.items() if isinstance(v, Labels)})
        if frame.rows is not None:
            weights, offset = (None if values is None else values[frame.rows] for values in (weights, offset))
        if weights is not None:
            _refuse((weights < 0) | np.isinf(weights), "weights", "negative or infinite values", frame)
        if (offset := total_offset(terms, frame, offset)) is not None:
            _refuse(~np.isfinite(offset), "offset", "infinite values", frame)
        if isinstance(y := frame.values[0], Labels):
            classes = classes or y.levels
        design = Design.learn(terms, frame, recipe.contrasts)
        response = _response(recipe.family, y, f"The response {terms.names[0]}", frame, weights, offset, classes)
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
        if isinstance(offset, str):
            offset = computed(offset, "offset", table, dict(self.learnt)).array
        if offset is not None and frame.rows is not None:
            offset = offset[frame.rows]
        return self.design.apply(frame).T, total_offset(self.terms, frame, offset), frame.rows


def response_classes(recipe: Recipe) -> tuple[str, ...] | None:
    """The labels that a binomial response shows in the rows of the subset."""
    if not recipe.family.is_binomial:
        return None
    value, rows = variable(recipe.terms.variables[0], recipe.table, {})[0], recipe.rows()
    value = value if rows is None else take(value, rows)
    return value.drop_unused().levels if isinstance(value, Labels) else None


def _refuse(bad: Any, name: str, what: str, frame: ModelFrame, advice: str = "") -> None:
    """Names a row of the user's data, not of the frame."""
    if np.count_nonzero(bad):
        refuse(bad if frame.rows is None else np.bincount(frame.rows[bad]) > 0, name, what, advice=advice)


def finite_matrix(design: Design, frame: ModelFrame) -> Floats:
    n, p = frame.n, design.width
    if n * p > _LARGE:  # a factorisation also holds a block of rows, and two triangles
        check_fits(p * (n + min(n, 8 * p) + 2 * min(n, p)), f"Fitting {n:,} rows and {p:,} columns")
    xt = design.apply(frame).T
    if not np.isfinite(np.einsum("ij->", xt)):
        for name, column in zip(design.names, xt, strict=True):
            _refuse(~np.isfinite(column), name, "infinite values", frame)
    return xt


def checked_levels(labels: Labels, terms: Terms, position: int) -> Labels:
    """The levels that occur."""
    used = labels.drop_unused()
    if labels.contrasts and not used.contrasts:
        warn(FitWarning(f"The contrasts of {terms.names[position]} are dropped, since a level of it has no rows."))
    return used


def _response(
    family: Family, value: Value, name: str, frame: ModelFrame, weights: Any, offset: Any, classes: Any
) -> Response:
    if isinstance(value, Labels):
        if not family.is_binomial:
            raise InputError(
                f"{name} holds text or categories, such as {value.levels[0]!r}, but the {family.family} family needs "
                "numbers. Convert numbers read as text, or use family='binomial' for two classes."
            )
        if value.kind == "text" and len(classes) > 2:
            raise InputError(f"{name} has {len(classes)} labels, but a binomial response has two.")
        return Response(family, (value.codes_in(classes) != 0).astype(float), weights, offset)
    columns = np.atleast_2d(value.array)
    if len(columns) > 1 + family.is_binomial:
        raise InputError(f"{name} has {len(columns)} columns. Only a binomial one may have two: successes, failures.")
    _refuse(np.isinf(columns).any(axis=0), name, "infinite values", frame)
    y, totals, counts = columns[0], None, None
    if len(columns) == 2:
        _refuse((columns < 0).any(axis=0), name, "negative counts", frame)
        totals, counts = columns.sum(axis=0), columns
        y, weights = y / np.where(totals > 0, totals, 1), totals if weights is None else weights * totals
    elif family.bounds[0] > -np.inf:
        low, high = family.bounds
        outside = (y < low) | (y > high) if family.closed else (y <= low) | (y >= high)
        advice = " It must be 0 or 1, a proportion, a factor, or cbind(successes, failures)." * family.is_binomial
        _refuse(outside, name, f"values outside the range of the {family.family} family", frame, advice)
        counts = y * weights if weights is not None and family.is_binomial else y
    if family.family == "binomial" and counts is not None and not is_whole(counts, 1e-3).all():
        warn(FitWarning("glm: non-integer numbers of successes in a binomial model."))
    if family.family == "poisson" and not is_whole(y, 1e-7).all():
        warn(FitWarning("glm: non-integer counts in a poisson model, whose AIC is therefore infinite."))
    return Response(family, y, weights, offset, totals)
