"""Names for the columns of a matrix, for learners that read tables."""

from __future__ import annotations

from typing import Any

from cvwrapr_py.data.numeric import as_matrix
from cvwrapr_py.data.tables import column_names, is_sparse
from cvwrapr_py.errors import InputTypeError


def with_names(x: Any, name: str) -> Any:
    """A matrix as a frame whose columns are R's V1, V2, ... A table is left as it is."""
    import pandas as pd

    if column_names(x) is not None or isinstance(x, dict) or (isinstance(x, list) and x and isinstance(x[0], dict)):
        return x
    if is_sparse(x):
        raise InputTypeError(f"{name} is sparse, which this learner cannot take. glmnet and estimator_path can.")
    matrix = as_matrix(x, name)[0]
    return pd.DataFrame(matrix, columns=[f"V{j + 1}" for j in range(matrix.shape[1])])
