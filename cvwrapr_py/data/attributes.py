"""What R attaches to a column, carried by a pandas frame so that it survives the selection of rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats

NA_LEVEL = "<NA>"  # the category for the level that R's addNA makes, spelled as R prints it


@dataclass(frozen=True)
class Contrasts:
    """A factor's coding: the name of one of R's functions such as "contr.sum", or a matrix.

    A matrix has one of `rows` for each of `levels`, and `names` for its columns if they have any.
    """

    function: str | None = None
    levels: tuple[str, ...] = ()
    rows: tuple[tuple[float, ...], ...] = ()
    names: tuple[str, ...] | None = None

    @classmethod
    def of_matrix(cls, matrix: Floats, levels: Sequence[str], names: Sequence[str] | None = None) -> Contrasts:
        rows = tuple(map(tuple, np.asarray(matrix, dtype=float).tolist()))
        return cls(None, tuple(levels), rows, None if names is None else tuple(names))

    def __repr__(self) -> str:
        return self.function or f"contrasts for {len(self.levels)} levels"


def with_contrasts(categorical: Any, contrasts: Contrasts) -> Any:
    """They ride as the name of the categories, which follows the column wherever its type does."""
    import pandas as pd

    return pd.Categorical.from_codes(categorical.codes, categorical.categories.rename(contrasts), categorical.ordered)


def contrasts_of(column: Any) -> Contrasts | None:
    """Those of a categorical Series or a Categorical."""
    name = column.dtype.categories.name
    return name if isinstance(name, Contrasts) else None


class MatrixColumn(NamedTuple):
    """A matrix in one of R's frames, held as the flat `columns`. `names` are its own, or 1, 2, ... if it had none."""

    columns: Sequence[str]
    names: Sequence[str]
    is_surv: bool = False


def mark_matrices(frame: Any, matrices: Mapping[str, MatrixColumn]) -> None:
    """As plain lists, since pandas writes `attrs` to Parquet files as JSON."""
    if matrices:
        frame.attrs["matrices"] = {name: [list(m.columns), list(m.names), m.is_surv] for name, m in matrices.items()}


def matrices_in(frame: Any) -> dict[str, MatrixColumn]:
    """The matrices of a pandas frame that still have all their columns, and whose name no other column has."""
    marked = {name: MatrixColumn(*parts) for name, parts in frame.attrs.get("matrices", {}).items()}
    return {name: m for name, m in marked.items() if name not in frame and all(c in frame for c in m.columns)}
