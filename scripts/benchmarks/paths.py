"""Ten-fold CV of a glmnet path, beside R and the Python packages."""

import functools
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import cvwrapr_py as cw
from scripts.benchmarks.timing import R_TIMER, Rows, Timing, difference, timed
from scripts.benchmarks.workloads import CV_WORKLOADS, Workload, simulate
from tests.harness.calls import in_r
from tests.harness.session import CURRENT, PREVIOUS, ROOT, connect

TITLE = "Cross-validating a path"
OWN_ENVIRONMENTS = ("adelie", "glmstar")  # their dependencies clash with ours
R_CV = """
doParallel::registerDoParallel(2)
run <- \\(parallel) cvm <<- cv.glmnet(a$x, a$y, family = a$family, foldid = a$foldid, parallel = parallel)$cvm
two <- best(\\() run(TRUE))
# Workers always pay for themselves in a run of some seconds.
list(two = two, alone = if (two < 2) best(\\() run(FALSE)) else Inf, cvm = cvm)
"""


def python_for(peer: str) -> Path:
    if peer not in OWN_ENVIRONMENTS:
        return Path(sys.executable)
    folder = ROOT / ".venv/peers" / peer
    if not (folder / "installed").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin/python", "-m", "pip", "install", "-q", peer, "threadpoolctl"], check=True)
        (folder / "installed").touch()
    return folder / "bin/python"


def time_peer(peer: str, workload: Workload, a: dict[str, Any], cv: cw.CVGlmnet) -> float:
    """Data go as an .npz file, which other versions of NumPy can read."""
    x = a["x"]
    matrix = {"data": x.data, "indices": x.indices, "indptr": x.indptr} if sparse.issparse(x) else {"x": x}
    with tempfile.TemporaryDirectory() as folder:
        path, y = f"{folder}/data.npz", np.asarray(a["y"], dtype=float)
        np.savez(path, **matrix, y=y, family=workload.family, foldid=a["foldid"], lambdas=cv.lambda_)
        subprocess.run([python_for(peer), Path(__file__).with_name("peers.py"), peer, path], check=True)
        result = dict(np.load(f"{path}.out.npz"))
    # Other solvers stop at other iterates, so they agree only to their tolerance.
    ours, theirs = (x @ beta[..., cv.index_min] for beta in (cv.glmnet_fit.beta, result["beta"]))
    difference(ours, theirs, 0.02, f"{workload.name} by {peer}")
    return float(result["seconds"])


@functools.cache
def peers(workload: Workload) -> tuple[dict[str, float], Any]:
    """The peers' times, and R's curve."""
    a = simulate(workload)
    r = in_r(connect(PREVIOUS if workload.family == "cox" else CURRENT), f"{R_TIMER}cvm <- NULL{R_CV}", a)
    times = {"R, 2 workers": r["two"][0]} | ({"R": r["alone"][0]} if r["alone"][0] < np.inf else {})
    if workload.peers:
        cv = cw.cv_glmnet(**a)
        times |= {peer: time_peer(peer, workload, a, cv) for peer in workload.peers}
    return times, r["cvm"]


def against_peers(
    workload: Workload, cv: cw.CVResult, seconds: float, note: str = "", allowed: float = 1e-10
) -> Timing:
    times, cvm = peers(workload)
    gap = difference(cv.cvm, cvm, 1e-6 if workload.family == "cox" else allowed, workload.name)
    return Timing(seconds, times, gap, workload.goal, note)


def race(workload: Workload) -> Timing:
    a = simulate(workload)
    return against_peers(workload, *timed(lambda: cw.cv_glmnet(**a)))


ROWS: Rows = {workload.name: functools.partial(race, workload) for workload in CV_WORKLOADS}
