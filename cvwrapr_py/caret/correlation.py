"""`findCorrelation`."""

from __future__ import annotations

import numpy as np

from cvwrapr_py.base.arguments import checks_names, flag, number
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.caret.columns import read_table
from cvwrapr_py.data.numeric import as_floats
from cvwrapr_py.errors import InputError
from cvwrapr_py.learners.correlated import redundant_columns


def _check_correlations(x: Floats, names: tuple[str, ...]) -> None:
    advice = "Pass the correlations of the columns, such as data.corr()."
    if x.shape[0] != x.shape[1] or len(x) < 2:
        raise InputError(f"x must be a square matrix of two or more columns, but has shape {x.shape}. {advice}")
    if (gaps := np.isnan(x).sum(axis=0)).any():
        raise InputError(f"x lacks correlations of {names[gaps.argmax()]!r}. If that column is constant, drop it.")
    if not np.allclose(x, x.T):
        raise InputError(f"x is not symmetric. {advice}")


@checks_names
def findCorrelation(
    x: TableLike, cutoff: float = 0.9, *, names: bool = False, exact: bool | None = None
) -> Ints | list[str]:
    """Find columns to remove, so that no two of the rest are highly correlated.

    Parameters
    ----------
    x : table or matrix
        The correlation matrix, such as `data.corr()`.
    cutoff : float
        The largest absolute correlation that may stay.
    names : bool
        Whether to return names in place of positions.
    exact : bool, optional
        Whether the mean correlations, which decide between two columns, are taken again after each removal. That
        tends to remove fewer columns. By default they are if there are fewer than 100 columns.

    Returns
    -------
    numpy.ndarray or list of str
        The 0-based positions of the columns to remove, or their names.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.caret.findCorrelation([[1, 0.95, 0.1], [0.95, 1, 0.3], [0.1, 0.3, 1]])
    array([1])
    """
    table = read_table(x, "x")
    correlations = as_floats(table.data, "x")
    _check_correlations(correlations, table.names)
    exact = None if exact is None else flag(exact, "exact")
    positions = redundant_columns(correlations, number(cutoff, "cutoff", 0, 1), exact)
    return [table.names[j] for j in positions] if flag(names, "names") else positions
