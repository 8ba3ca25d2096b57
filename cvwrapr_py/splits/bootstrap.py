"""The resamples of R's boot package, drawn in its order."""

from __future__ import annotations

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.split import members

Scheme = Literal["ordinary", "simple", "balanced", "permutation"]
_BLOCK = 2**20  # draws that are made at once


def boot_resamples(strata: Ints, count: int, scheme: Scheme, rng: RNG) -> NDArray[np.unsignedinteger]:
    """(count, n) rows. Each place holds a row of its own stratum, and a stratum of one row draws nothing."""
    n = len(strata)
    dtype = np.min_scalar_type(n)
    numbers = 3 if scheme == "balanced" else dtype.itemsize / 8
    check_fits(count * n * numbers, f"R={count:,} resamples of {n:,} rows")
    out = np.empty((count, n), dtype)
    out[:] = np.arange(n)
    groups = [rows for rows in members(strata) if len(rows) > 1]
    if scheme == "simple":
        for resample in out:
            for rows in groups:
                resample[rows] = rng.sample(rows, replace=True)
        return out
    for rows in groups:
        if scheme == "balanced":  # each row is in the resamples `count` times in all
            out[:, rows] = rng.sample(np.tile(rows, count)).reshape(count, -1)
        elif scheme == "permutation":
            for resample in out:
                resample[rows] = rng.sample(rows)
        else:  # R fills the first place of every resample, then the second place, and so on
            for places in np.array_split(rows, min(1 + count * len(rows) // _BLOCK, len(rows))):
                out[:, places] = rng.sample(rows, count * len(places), replace=True).reshape(-1, count).T
    return out
