"""How time and memory grow with the rows, the columns and the folds, up to two large problems."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit

import cvwrapr_py as cw
from scripts.benchmarks.timing import difference, peak_bytes, row, size_of, timed
from scripts.benchmarks.workloads import Workload, simulate

BASES = [
    Workload("gaussian", 50_000, 40, 12),
    Workload("binomial", 20_000, 40, 12),
    Workload("cox", 10_000, 40, 12),
    Workload("binomial", 10_000, 1_000, 12, 0.01),
]
LEAVE_ONE_OUT = [Workload("gaussian", 500, 20, 12), Workload("binomial", 200, 20, 12)]
LARGE = [Workload("gaussian", 4_000_000, 40, 12), Workload("binomial", 200_000, 100_000, 12, 0.0005)]


def check_optimal(a: dict[str, Any], cv: cw.CVGlmnet, name: str) -> None:
    """With no peer to compare with, the largest gradient of a standardised column must be lambda."""
    x, s = a["x"], cv.lambda_min
    eta = cv.predict(x, s)
    residual = a["y"] - (expit(eta) if a["family"] == "binomial" else eta)
    squares = np.einsum("ij,ij->j", x, x) if isinstance(x, np.ndarray) else np.ravel(x.power(2).sum(axis=0))
    mean = np.ravel(x.mean(axis=0))
    gradient = (residual - residual.mean()) @ x / len(eta) / np.sqrt(squares / len(eta) - mean**2)
    difference(np.nanmax(np.abs(gradient)) / cv.lambda_[0] + 1, s / cv.lambda_[0] + 1, 2e-3, name)


def measure(workload: Workload, leave_one_out: bool = False) -> tuple[float, float, float]:
    """Seconds, peak bytes, and the bytes of x."""
    a = simulate(workload) | ({"foldid": np.arange(workload.n)} if leave_one_out else {})
    if workload in LARGE:
        start, results = time.perf_counter(), []
        peak = peak_bytes(lambda: results.append(cw.cv_glmnet(**a)))
        seconds = time.perf_counter() - start
        check_optimal(a, results[0], workload.name)
        return seconds, peak, size_of(a["x"])
    return timed(lambda: cw.cv_glmnet(**a))[1], peak_bytes(lambda: cw.cv_glmnet(**a)), size_of(a["x"])


def line(name: str, now: tuple[float, ...], before: tuple[float, ...] | None = None, most: float = np.inf) -> str:
    factors = [a / b for a, b in zip(now[:2], before or (), strict=False)]
    growth = [f"{factor:.1f}{' (missed)' * (factor > most)}" for factor in factors] or ["", ""]
    return row(name, now[0], f"{now[2] / 1e6:,.1f}", f"{now[1] / 1e6:,.1f}", *growth)


def table() -> Iterator[str]:
    yield "| Workload | Time | x, MB | Peak, MB | Growth of time | Growth of peak |"
    yield "|---|--:|--:|--:|--:|--:|"
    for base in BASES:
        yield line(base.name, first := measure(base))
        yield line("with 10 times the rows", measure(base._replace(n=10 * base.n)), first, base.target)
        yield line("with 10 times the columns", measure(base._replace(p=10 * base.p)), first)
    for base in LEAVE_ONE_OUT:
        yield line(f"{base.name}, leave-one-out", first := measure(base, True))
        yield line("with 10 times the rows and folds", measure(base._replace(n=10 * base.n), True), first)
    for workload in LARGE:
        yield line(workload.name, measure(workload))
