"""Large and sparse data beside R. These take long, so each side runs once."""

import functools
import time
from collections.abc import Callable
from typing import Any

import cvwrapr_py as cw
from scripts.benchmarks.paths import against_peers
from scripts.benchmarks.timing import R_TIMER, Rows, Timing, difference, peak_bytes, size_of
from scripts.benchmarks.workloads import Workload, simulate
from tests.harness.calls import in_r
from tests.harness.session import connect

TITLE = "Large data"
LARGE = [
    Workload("binomial", 50_000, 20_000, 4, 0.001),
    Workload("binomial", 200_000, 100_000, 4, 0.0005),
    Workload("binomial", 500_000, 40, 6),
    Workload("cox", 100_000, 40, 4),
    Workload("gaussian", 5_000, 5_000, 4),
    Workload("binomial", 3_000, 2_000, 4),
]
R_FIT = """
time <- best(\\() ratios <<- glmnet(a$x, a$y, family = a$family)$dev.ratio)
list(time = time, ratios = ratios)
"""


def once(function: Callable[..., Any], a: dict[str, Any]) -> tuple[Any, float, str]:
    """The result, the seconds, and the peak of memory beside x. A short path warms up first."""
    function(**a, nlambda=2, lambda_min_ratio=0.9)
    start, results = time.perf_counter(), []
    peak = peak_bytes(lambda: results.append(function(**a)))
    return results[0], time.perf_counter() - start, f"{peak / 1e6:,.0f} MB, for an x of {size_of(a['x']) / 1e6:,.0f}"


def cross_validation(workload: Workload) -> Timing:
    return against_peers(workload, *once(cw.cv_glmnet, simulate(workload)), allowed=1e-8)  # as in the tests


def one_fit(workload: Workload) -> Timing:
    a = simulate(workload)
    del a["foldid"]
    fit, seconds, peak = once(cw.glmnet, a)
    r = in_r(connect(), f"{R_TIMER}ratios <- NULL{R_FIT}", a)
    return Timing(seconds, {"R": r["time"][0]}, difference(fit.dev_ratio, r["ratios"], 1e-8, workload.name), 0, peak)


ROWS: Rows = {workload.name: functools.partial(cross_validation, workload) for workload in LARGE}
ROWS[f"One fit, {LARGE[-1].name}"] = functools.partial(one_fit, LARGE[-1])
