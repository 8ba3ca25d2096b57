"""Column moments for learners that standardise."""

from __future__ import annotations

import numpy as np

from cvwrapr_py.base.arrays import Floats


def spread_of(x: Floats) -> tuple[Floats, Floats]:
    """Each column's mean, and its variance over n - 1, which is exactly 0 if it is constant."""
    shifted = x - x[0]
    rest = np.einsum("ij->j", shifted) / len(x)
    shifted -= rest
    return x[0] + rest, np.einsum("ij,ij->j", shifted, shifted) / max(len(x) - 1, 1)
