"""Best subsets, stepwise selection and profile intervals against R."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import cvwrapr_py as cw
from scripts.benchmarks.timing import R_TIMER, Rows, Timing, difference, timed
from tests.harness.session import connect

TITLE = "Subsets and intervals"


def simulate(n: int, p: int, slopes: list[float], binary: bool = False) -> pd.DataFrame:
    """The columns are correlated at 0.5, and the first few have the given slopes."""
    rng = np.random.default_rng(n + p)
    x = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    eta = x[:, : len(slopes)] @ np.array(slopes)
    y = (rng.logistic(size=n) < eta).astype(int) if binary else eta + rng.normal(size=n)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def against_r(data: pd.DataFrame, ours: Callable[[], Any], theirs: str, goal: float, before: str = "") -> Timing:
    result, seconds = timed(ours)
    r = connect()(f"{R_TIMER}{before}\nf <- function() {theirs}\nlist(value = f(), time = best(f))", d=data)
    return Timing(seconds, {"R": float(r["time"][0])}, difference(np.asarray(result), r["value"], 1e-8, theirs), goal)


def subsets(n: int, p: int, slopes: list[float], method: str, goal: float) -> Timing:
    data = simulate(n, p, slopes)
    theirs = f"summary(leaps::regsubsets(y ~ ., d, nvmax = {p}, method = '{method}'))$rss"
    return against_r(data, lambda: cw.summary(cw.regsubsets("y ~ .", data, p, method=method)).rss, theirs, goal)


def profiles() -> Timing:
    data = simulate(1000, 20, SOME, binary=True)
    model = cw.glm("y ~ .", "binomial", data)
    return against_r(data, lambda: cw.confint(model), "confint(m)", 10, "m <- glm(y ~ ., binomial, d)")


SOME = [0.6, -0.5, 0.4, -0.3, 0.2]
ROWS: Rows = {
    "`regsubsets`, exhaustive, 500 \N{MULTIPLICATION SIGN} 35": lambda: subsets(500, 35, SOME, "exhaustive", 3),
    "The same with 26 columns that all matter equally": lambda: subsets(500, 26, [0.3] * 26, "exhaustive", 3),
    "`regsubsets`, forward, 5,000 \N{MULTIPLICATION SIGN} 200": lambda: subsets(5000, 200, SOME, "forward", 0),
    "`confint` of a logistic model, 1,000 \N{MULTIPLICATION SIGN} 20": profiles,
}
