"""caret's choice of columns to remove, so that no two of the rest are highly correlated."""

from __future__ import annotations

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints

_MANY_COLUMNS = 100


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


def redundant_columns(correlations: Floats, cutoff: float, exact: bool | None = None) -> Ints:
    in_turn = len(correlations) < _MANY_COLUMNS if exact is None else exact
    judge = _judged_in_turn if in_turn else _judged_at_once
    return judge(np.abs(correlations), cutoff)
