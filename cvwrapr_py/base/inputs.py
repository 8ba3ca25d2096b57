"""Names for the types of what users pass."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from numpy.typing import ArrayLike


class SparseLike(Protocol):
    """One of SciPy's sparse matrices or arrays."""

    def tocsr(self) -> Any: ...


# An array, a frame of pandas, polars or Arrow, a sparse matrix, a dict of columns, or a list of rows as dicts.
TableLike: TypeAlias = ArrayLike | SparseLike | Mapping[str, Any] | Sequence[Mapping[str, Any]]
# Values, labels, a Surv, or columns of them.
ResponseLike: TypeAlias = ArrayLike | Mapping[str, Any]
