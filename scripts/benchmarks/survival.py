"""Cox models against R's survival package, each timed from the formula to the coefficients."""

from collections.abc import Callable

import numpy as np
import pandas as pd

import cvwrapr_py as cw
from scripts.benchmarks.timing import R_TIMER, Rows, Timing, difference, timed
from tests.harness.session import connect

TITLE = "Cox models"
FORMULA = "Surv(time, status) ~ ."


def simulate(n: int, p: int) -> pd.DataFrame:
    """Columns are correlated at 0.5, and 5 carry signal. Times are whole days, and about 30% are censored."""
    rng = np.random.default_rng(n + p)
    x = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    event = rng.exponential(1000 * np.exp(-x[:, :5] @ [0.6, -0.5, 0.4, -0.3, 0.2]))
    censoring = rng.exponential(2500, n)
    data = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(p)])
    return data.assign(time=np.ceil(np.minimum(event, censoring)), status=(event <= censoring).astype(int))


def _row(n: int, ours: Callable[[pd.DataFrame], pd.Series], theirs: str, goal: float) -> Timing:
    data = simulate(n, 20)
    code = f"{R_TIMER}library(survival); f <- function() {theirs}; list(value = f(), time = best(f))"
    in_r = connect()(code, d=data)
    value, seconds = timed(lambda: ours(data))
    gap = difference(value.to_numpy(), np.asarray(in_r["value"]), 1e-8, theirs)
    return Timing(seconds, {"R": float(np.asarray(in_r["time"]).item())}, gap, goal)


ROWS: Rows = {
    "`coxph`, 200,000 rows of 20 columns": lambda: _row(
        200_000,
        lambda d: cw.coef(cw.coxph(FORMULA, d)),
        f"coef(coxph({FORMULA}, d))",
        5,
    ),
    "`stepAIC` of `coxph`, 1,000 rows of 20 columns": lambda: _row(
        1000,
        lambda d: cw.coef(cw.stepAIC(cw.coxph(FORMULA, d))),
        f"coef(MASS::stepAIC(coxph({FORMULA}, d), trace = 0))",
        10,
    ),
}
