"""Whether unpenalised columns separate y, so that their coefficients have no finite optimum."""

from __future__ import annotations

from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.data.diagnosis import listed
from cvwrapr_py.families.distributions import mean_bounds
from cvwrapr_py.tasks.dataset import Dataset

_SECONDS = 5.0  # a message is not worth a longer wait


def _has_escape(x: Any, side: Floats) -> bool:
    """Whether some direction moves rows only towards their `side`, and leaves those with a side of 0 alone."""
    from scipy import sparse
    from scipy.optimize import linprog

    pushed, held = sparse.diags_array(side[side != 0]) @ x[side != 0], x[side == 0]
    if not pushed.shape[0]:
        return False
    best = linprog(
        -pushed.sum(axis=0),
        A_ub=-pushed,
        b_ub=np.zeros(pushed.shape[0]),
        A_eq=held,
        b_eq=np.zeros(held.shape[0]),
        bounds=(-1, 1),
        options={"time_limit": _SECONDS},
    )
    return bool(best.success and best.fun < -1e-5)


def separation(data: Dataset, rows: Ints, columns: Ints, intercept: bool) -> str | None:
    """A clause that says so, if these columns do separate y."""
    if not len(columns) or data.family == "cox":
        return None
    low, high = mean_bounds(data.family)
    if low == -np.inf:
        return None
    from scipy import sparse

    x = sparse.csr_array(data.x[:, columns][rows])
    x = x @ sparse.diags_array(1 / abs(x).max(axis=0).toarray().ravel())
    if intercept:
        x = sparse.hstack([np.ones((len(rows), 1)), x])
    by_class = data.y[rows].reshape(len(rows), -1).T
    if not any(_has_escape(x.tocsr(), (y == high).astype(float) - (y == low)) for y in by_class):
        return None
    names = listed([data.x_names[j] if data.x_names else f"V{j + 1}" for j in columns])
    what = "the classes of y" if high == 1 else "rows in which y is 0 from the others"
    return f"the unpenalised columns ({names}) separate {what}, so their coefficients have no finite optimum"
