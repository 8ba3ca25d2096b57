"""`findCorrelation`."""

from __future__ import annotations

import numpy as np

from cvwrapr_py.base.arguments import checks_names, flag, number
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.caret.columns import read_table
from cvwrapr_py.data.numeric import as_floats
from cvwrapr_py.errors import InputError

_MANY_COLUMNS = 100


def _check_correlations(x: Floats, names: tuple[str, ...]) -> None:
    advice = "Pass the correlations of the columns, such as data.corr()."
    if x.shape[0] != x.shape[1] or len(x) < 2:
        raise InputError(f"x must be a square matrix of two or more columns, but has shape {x.shape}. {advice}")
    if (gaps := np.isnan(x).sum(axis=0)).any():
        raise InputError(f"x lacks correlations of {names[gaps.argmax()]!r}. If that column is constant, drop it.")
    if not np.allclose(x, x.T):
        raise InputError(f"x is not symmetric. {advice}")


def _mean(values: Floats) -> float:
    """Summed in order of size, so that the same values in other places tie."""
    return float(np.sort(values, axis=None).mean())


def _judged_at_once(sizes: Floats, cutoff: float) -> Ints:
    """Each high pair loses the column with the larger mean, or its first if they tie. Lost second columns lead."""
    means = np.array([_mean(column) for column in sizes.T])
    second, first = np.nonzero(np.tril(sizes > cutoff, -1))
    loses_second = means[second] > means[first]
    losers = np.append(second[loses_second], first[~loses_second])
    return np.array(list(dict.fromkeys(losers.tolist())), int)


def _judged_in_turn(sizes: Floats, cutoff: float) -> Ints:
    """High pairs are taken from the most correlated column down, and only the columns that are left have a say.

    A pair loses its first column if that one's mean is above the mean of every row but the second's.
    """
    counted = ~np.eye(len(sizes), dtype=bool)
    order = np.argsort([-_mean(row[others]) for row, others in zip(sizes, counted, strict=True)], kind="stable")
    sizes, positions = sizes[np.ix_(order, order)], np.arange(len(sizes))
    removed = np.zeros(len(sizes), bool)
    for first, second in np.argwhere(np.triu(sizes > cutoff, 1)):
        if removed[first] or removed[second]:
            continue
        own = _mean(sizes[first, counted[first]])
        overall = _mean(sizes[counted & (positions != second)[:, None]])
        loser = first if own > overall else second
        removed[loser] = True
        counted[loser] = counted[:, loser] = False
    return order[removed]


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
    in_turn = len(correlations) < _MANY_COLUMNS if exact is None else flag(exact, "exact")
    judge = _judged_in_turn if in_turn else _judged_at_once
    positions = judge(np.abs(correlations), number(cutoff, "cutoff", 0, 1))
    return [table.names[j] for j in positions] if flag(names, "names") else positions
