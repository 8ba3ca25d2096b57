"""What the compiled solver reads and writes.

The sweeps minimise a quadratic in `move`, the change in the linear predictor since the quadratic was set:
sum(weights * move^2) / 2 - sum(pull * move). Arrays have a leading axis of responses or classes.
For a dense design, vectors of rows are padded with zeros to whole cache lines.
Scalars live in records, which compiled code can change and still call by name.
"""

from __future__ import annotations

from typing import Any, NamedTuple, get_type_hints

import numpy as np

from cvwrapr_py.base.arrays import Bools, Floats, Ints
from cvwrapr_py.base.jit import by_reference, inlined

RUNNING, SATURATED, OUT_OF_PASSES, TOO_MANY_COLUMNS, DIVERGED, NO_NEWTON_CONVERGENCE, NOTHING_TO_FIT, STOPPED = range(8)


def _record(floats: str, integers: str = "") -> np.dtype[Any]:
    return np.dtype([(name, "f8") for name in floats.split()] + [(name, "i8") for name in integers.split()])


# One coefficient. `start` is its value when the quadratic was set, and `slope`, `mass` and `curvature`
# are its column's sums with pull, weights, and weights times itself. A term fills one cache line.
TERM = _record("beta start target slope mass curvature lower upper")

# One column: `mean` and `scale` undo its standardisation, `centre` is the part of the centring that
# the design has left to the sweeps, `spread` is its weighted mean square, and `norm` a dense one's length.
COLUMN = _record("mean scale centre spread norm", "entered")

# One response. The whole move is the `move` array plus `shift`, so an intercept step costs no pass.
# `moved` is the sum of weights times that array. The last descent was at `lam`. `first_visits` and
# `later_visits` count the columns visited in the latest first descent at a lambda, and in the latest other one.
RESPONSE = _record("mean scale a0 start pull_total weight_total shift moved lam", "first_visits later_visits")


class Settings(NamedTuple):
    """The path stops early when R_m - R_(m - lag) < gain_floor + gain_share R_m, for the deviance ratio R.

    That test waits until the path has gained `first_gain`.
    """

    alpha: float
    thresh: float
    gain_floor: float
    gain_share: float
    first_gain: float
    devmax: float
    pmin: float
    exmx: float
    big: float
    prec: float
    least_null: float
    mxit: int
    lag: int
    mnlam: int
    dfmax: int
    pmax: int
    maxit: int
    passes_per_sweep: int
    generated: int
    screen: int
    grouped: int
    sweep_intercept: int
    bounded_curvature: int
    refine_start: int


# The settings, then the solver's progress. `gain` is the fall in the residual sum of squares,
# `warm` says that an active phase has run, and `points` counts the lambdas that are done.
_PROGRESS = _record("threshold gain null", "candidates active passes status warm references points").descr
RUN = np.dtype([(name, np.dtype(kind)) for name, kind in get_type_hints(Settings).items()] + _PROGRESS)


@by_reference
class State(NamedTuple):
    run: Any
    terms: Any
    columns: Any
    responses: Any
    penalty: Floats
    candidates: Ints  # in column order
    active: Ints  # every column that was ever non-zero, in order of entry
    pull: Floats
    weights: Floats
    move: Floats
    work: Floats
    products: Floats  # of the group of columns in hand
    steps: Floats
    listed: Ints  # room for a list of columns, and a number for each
    values: Floats
    stop: Ints  # set by another thread


@by_reference
class Screen(NamedTuple):
    """The columns that are not yet candidates, and what is known of their gradients."""

    waiting: Bools
    gradient: Floats
    residual: Floats


def copied(records: Any) -> Any:
    """NumPy copies records field by field, which is many times slower than copying their bytes."""
    return np.frombuffer(bytearray(records.tobytes()), records.dtype)


def new_run(settings: Settings) -> Any:
    return np.array([(*settings, *[0] * len(_PROGRESS))], RUN)


@inlined
def total(values: Floats) -> float:
    result = 0.0
    for i in range(len(values)):
        result += values[i]
    return result
