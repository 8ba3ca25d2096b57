"""How time and memory grow at ten times the rows. The peer is ten runs on a tenth of the rows."""

import functools

import cvwrapr_py as cw
from scripts.benchmarks.timing import Rows, Timing, peak_bytes, timed
from scripts.benchmarks.workloads import Workload, simulate

TITLE = "Growth"
MOST = 12
BASES = [
    Workload("gaussian", 50_000, 40),
    Workload("binomial", 20_000, 40),
    Workload("cox", 10_000, 40),
    Workload("binomial", 10_000, 1_000, density=0.01),
]


def measure(workload: Workload) -> tuple[float, int]:
    run = functools.partial(cw.cv_glmnet, **simulate(workload))
    return timed(run)[1], peak_bytes(run)


def growth(base: Workload) -> Timing:
    (small, small_peak), (large, large_peak) = measure(base), measure(base._replace(n=10 * base.n))
    note = f"time grows {large / small:.1f} times, and memory {large_peak / small_peak:.1f} times"
    return Timing(large, {"ten small runs": 10 * small}, goal=10 / MOST, note=note)


ROWS: Rows = {base.name: functools.partial(growth, base) for base in BASES}
