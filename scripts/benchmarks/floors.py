"""For the dense workloads, the time that BLAS or reading x would take if nothing else did."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import cvwrapr_py as cw
from scripts.benchmarks.timing import row, timed
from scripts.benchmarks.workloads import CV_WORKLOADS, simulate


def on_two_cores(function: Callable[[Any], Any], parts: list[Any]) -> float:
    with threadpool_limits(1), ThreadPoolExecutor(2) as pool:
        return timed(lambda: list(pool.map(function, parts)))[1]


def columns_swept(a: dict[str, Any]) -> float:
    """Each sweep of the fit to all rows reads at least the columns that are then non-zero."""
    fit = cw.glmnet(**a)
    ends = np.linspace(1, len(fit.lambda_), 12).astype(int)
    passes = [cw.glmnet(**a, lambda_=fit.lambda_[:end]).npasses for end in ends]
    used = np.count_nonzero(fit.beta, axis=0).reshape(-1, len(fit.lambda_)).mean(axis=0)
    return np.diff(passes) @ (used[ends[:-1]] + used[ends[1:] - 1]) / 2


def reading_time(x: Any, columns: float) -> float:
    """Eleven fits read that many columns each, at the rate of a matrix-vector product on as many as are in use."""
    n, p = x.shape
    copies, repeats = [np.array(x[:, : min(n, p)].T, order="C") for _ in range(2)], 200
    seconds = on_two_cores(lambda copy: [copy @ copy[0] for _ in range(repeats)], copies)
    return seconds / (2 * repeats * min(n, p)) * 10 * (columns + 2 * p)


def table() -> Iterator[str]:
    yield "| Workload | Set by | Floor | `cv_glmnet` | Times the floor |"
    yield "|---|---|--:|--:|--:|"
    for workload in CV_WORKLOADS:
        if workload.density < 1 or workload.n * workload.p < 10_000:
            continue
        a = simulate(workload)
        ours = timed(lambda a=a: cw.cv_glmnet(**a))[1]
        del a["foldid"]
        if workload.family in ("gaussian", "mgaussian") and workload.p < workload.n:
            bound, floor = "one cross-product", on_two_cores(lambda half: half.T @ half, np.array_split(a["x"], 2))
        else:
            bound, floor = "reading columns", reading_time(a["x"], columns_swept(a))
        yield row(workload.name, bound, floor, ours, f"{ours / floor:.1f}")
