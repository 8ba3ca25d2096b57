"""Frames with text or categorical columns as a matrix, in the treatment coding of R's `model.matrix`."""

from __future__ import annotations

from typing import Any, NamedTuple

from cvwrapr_py.data.columns import read_column
from cvwrapr_py.data.labels import as_factor, label_text
from cvwrapr_py.data.numeric import as_vector
from cvwrapr_py.data.screening import check_text
from cvwrapr_py.data.tables import as_table, column_names, named_columns, select_columns
from cvwrapr_py.errors import InputError


class Coding(NamedTuple):
    """Each column's levels, or None for a numeric one. The first level gets no column of its own."""

    columns: tuple[str, ...]
    levels: tuple[tuple[Any, ...] | None, ...]

    @property
    def names(self) -> tuple[str, ...]:
        suffixes = ([""] if levels is None else map(label_text, levels[1:]) for levels in self.levels)
        return tuple(column + end for column, ends in zip(self.columns, suffixes, strict=True) for end in ends)

    def apply(self, frame: Any, name: str) -> Any:
        """A sparse matrix, so that a column may have thousands of levels."""
        from scipy import sparse

        if column_names(frame := as_table(frame, name)) is None:
            raise InputError(f"{name} must be a frame with the columns {list(self.columns)}, as in the fit.")
        blocks = []
        columns = named_columns(select_columns(frame, self.columns, name))
        for (column, values), levels in zip(columns, self.levels, strict=True):
            place = f"{name}'s column {column!r}"
            if levels is None:
                blocks.append(sparse.csr_array(as_vector(values, place)[:, None]))
            else:
                codes = as_factor(values, place).recode(levels, place).codes
                blocks.append(sparse.eye_array(len(levels), format="csr")[:, 1:][codes])
        return sparse.hstack(blocks, format="csr")


def _levels(values: Any, name: str) -> tuple[Any, ...] | None:
    column = read_column(values, name)
    if column.kind == "text":
        check_text(column.levels or (), name)
    return column.levels if column.kind == "text" or column.is_declared else None


def learn_coding(x: Any) -> Coding | None:
    """None if x has only numbers."""
    x = as_table(x, "x")
    levels = tuple(_levels(values, f"x's column {name!r}") for name, values in named_columns(x))
    return Coding(column_names(x) or (), levels) if any(levels) else None
