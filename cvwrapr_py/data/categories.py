"""Frames with text or categorical columns as a matrix, in the treatment coding of R's `model.matrix`."""

from __future__ import annotations

from typing import Any, NamedTuple

from cvwrapr_py.data.diagnosis import misread_numbers
from cvwrapr_py.data.labels import as_factor, label_text
from cvwrapr_py.data.numeric import as_vector
from cvwrapr_py.data.tables import as_table, column_names, foreign, is_pandas, select_columns
from cvwrapr_py.errors import InputError


def _columns(frame: Any) -> list[Any]:
    if is_pandas(frame):
        return [column for _, column in frame.items()]
    return [column.to_native() for column in foreign(frame).iter_columns()]


def _is_categorical(column: Any) -> bool:
    if not is_pandas(column):
        return str(foreign(column).dtype).startswith(("String", "Categorical", "Enum"))
    return column.dtype.name == "category" or (column.dtype.kind in "OU" and any(isinstance(v, str) for v in column))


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
        for column, levels, values in zip(
            self.columns, self.levels, _columns(select_columns(frame, self.columns, name)), strict=True
        ):
            place = f"{name}'s column {column!r}"
            if levels is None:
                blocks.append(sparse.csr_array(as_vector(values, place)[:, None]))
            else:
                codes = as_factor(values, place).recode(levels, place).codes
                blocks.append(sparse.eye_array(len(levels), format="csr")[:, 1:][codes])
        return sparse.hstack(blocks, format="csr")


def _levels(column: Any, name: str) -> tuple[Any, ...]:
    """Measurements that were read as text would get a column for each value. Whole numbers may be codes."""
    levels = as_factor(column, name).levels
    fractions = sum(isinstance(level, str) and ("." in level or "," in level) for level in levels)
    declared = str(column.dtype if is_pandas(column) else foreign(column).dtype).lower().startswith(("categ", "enum"))
    if not declared and fractions > 10 and (misread := misread_numbers(levels)):
        advice = "If they are categories, make the column a Categorical."
        raise InputError(f"{name} has the text {levels[misread[0]]!r}.{misread[1]} {advice}")
    return levels


def learn_coding(x: Any) -> Coding | None:
    """None if x has only numbers."""
    names = column_names(x := as_table(x, "x"))
    if names is None or not any(kinds := [_is_categorical(column) for column in _columns(x)]):
        return None
    columns = zip(names, _columns(x), kinds, strict=True)
    return Coding(names, tuple(_levels(v, f"x's column {k!r}") if kind else None for k, v, kind in columns))
