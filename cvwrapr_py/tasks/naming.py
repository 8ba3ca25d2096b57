"""Names for the columns of a matrix, for learners that read tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from cvwrapr_py.data.numeric import as_matrix
from cvwrapr_py.data.tables import as_table, column_names, is_sparse, select_columns
from cvwrapr_py.errors import InputError, InputTypeError


def with_names(x: Any, name: str, names: Sequence[str] | None = None) -> Any:
    """A matrix as a frame whose columns are `names`, or else R's V1, V2, ... A table is left as it is."""
    import pandas as pd

    if column_names(x := as_table(x, name)) is not None:
        return x
    if is_sparse(x):
        raise InputTypeError(f"{name} is sparse, which this learner cannot take. glmnet and estimator_path can.")
    matrix = as_matrix(x, name)[0]
    if names is not None and len(names) != matrix.shape[1]:
        raise InputError(f"{name} has {matrix.shape[1]} columns and no names, but x had {len(names)}.")
    return pd.DataFrame(matrix, columns=names or [f"V{j + 1}" for j in range(matrix.shape[1])])


def like_fitted(newx: Any, names: tuple[str, ...] | None) -> Any:
    """New rows for code that may read columns by position: a table with the fit's `names` gets their order."""
    if names is None:
        return newx
    newx = as_table(newx, "newx")
    return select_columns(newx, names, "newx") if set(names) <= set(column_names(newx) or ()) else newx
