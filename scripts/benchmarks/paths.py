"""Ten-fold CV of a glmnet path through each interface, beside R and the Python packages."""

import functools
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse

import cvwrapr_py as cw
from cvwrapr_py.estimators import GlmnetClassifier, GlmnetCox, GlmnetRegressor
from scripts.benchmarks.timing import R_TIMER, against, difference, peak_bytes, row, size_of, timed
from scripts.benchmarks.workloads import CV_WORKLOADS, Workload, simulate
from tests.harness.calls import in_r
from tests.harness.session import CURRENT, PREVIOUS, ROOT, connect

R_CV = """
doParallel::registerDoParallel(2)
run <- \\(parallel) cv.glmnet(a$x, a$y, family = a$family, foldid = a$foldid, parallel = parallel)
list(cvm = run(FALSE)$cvm, alone = best(\\() run(FALSE)), two = best(\\() run(TRUE)))
"""


@functools.cache
def adelie_python() -> Path:
    """adelie pins NumPy 1."""
    folder = ROOT / ".venv/adelie"
    if not folder.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([folder / "bin/python", "-m", "pip", "install", "-q", "adelie", "threadpoolctl"], check=True)
    return folder / "bin/python"


def time_peer(workload: Workload, a: dict[str, Any], cv: cw.CVGlmnet) -> float:
    python = adelie_python() if workload.peer == "adelie" else sys.executable
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/data.npz"
        np.savez(path, **a | {"y": np.asarray(a["y"], dtype=float)}, lambdas=cv.lambda_)
        subprocess.run([python, Path(__file__).with_name("peers.py"), workload.peer, path], check=True)
        result = dict(np.load(f"{path}.out.npz"))
    # Other solvers stop at other iterates, so they agree only to their tolerance.
    ours, theirs = (a["x"] @ beta[:, cv.index_min] for beta in (cv.glmnet_fit.beta, result["beta"]))
    difference(ours, theirs, 0.02, f"{workload.name} by {workload.peer}")
    return float(result["seconds"])


class Race(NamedTuple):
    """Our times by interface, and the peers'."""

    ours: dict[str, float]
    r_alone: float
    r_two: float
    peer: float
    gap: str
    peak: float

    def ratio(self, *interfaces: str) -> float:
        return min(self.r_alone, self.r_two, self.peer) / max(self.ours[name] for name in interfaces or self.ours)


def interfaces(workload: Workload, a: dict[str, Any]) -> dict[str, Any]:
    x, y, family, foldid = a.values()
    kinds = {"cox": GlmnetCox} | dict.fromkeys(("binomial", "multinomial", "probit"), GlmnetClassifier)
    estimator = kinds.get(workload.family, GlmnetRegressor)(cv=foldid, family=family)
    turned, frame = (x.tocsr(), None) if sparse.issparse(x) else (np.asfortranarray(x), pd.DataFrame(x).add_prefix("x"))
    calls = {
        "cv_glmnet": lambda: cw.cv_glmnet(**a),
        "kfoldcv": lambda: cw.kfoldcv(**a, train_fun=cw.glmnet, cox_scale="rows"),
        "estimator": lambda: estimator.fit(x, y).cv_,
        "other order": lambda: cw.cv_glmnet(**a | {"x": turned}),
    }
    return calls if frame is None else calls | {"frame": lambda: cw.cv_glmnet(**a | {"x": frame})}


@functools.cache
def race(workload: Workload) -> Race:
    a, cox = simulate(workload), workload.family == "cox"
    r = in_r(connect(PREVIOUS if cox else CURRENT), R_TIMER + R_CV, a)
    allowed = 1e-3 if workload.family == "probit" else 1e-6 if cox else 1e-10
    runs = {name: timed(call) for name, call in interfaces(workload, a).items()}
    gaps = [difference(cv.cvm, r["cvm"], allowed, f"{workload.name}, {name}") for name, (cv, _) in runs.items()]
    peer = time_peer(workload, a, runs["cv_glmnet"][0]) if workload.peer else np.inf
    peak = peak_bytes(lambda: cw.cv_glmnet(**a))
    ours = {name: seconds for name, (_, seconds) in runs.items()}
    return Race(ours, r["alone"][0], r["two"][0], peer, max(gaps, key=float), peak)


def table() -> Iterator[str]:
    yield "| Workload | `cv_glmnet` | `kfoldcv` | R | R, 2 workers | Python peer | Ratio | Goal | Difference |"
    yield "|---|--:|--:|--:|--:|--:|--:|--:|--:|"
    ratios = {}
    for workload in CV_WORKLOADS:
        result = race(workload)
        ratios[workload] = ratio = result.ratio("cv_glmnet", "kfoldcv")
        times = result.ours["cv_glmnet"], result.ours["kfoldcv"], result.r_alone, result.r_two
        peer = f"{workload.peer} {result.peer:#.3g}" if workload.peer else ""
        yield row(workload.name, *times, peer, *against(ratio, workload.target), result.gap)
    yield f"\nThe geometric mean of the ratios is {geometric_mean(ratios.values()):.1f}, and its goal is 6."
    draw(ratios)


def interface_table() -> Iterator[str]:
    yield "| Workload | Estimator | Other order | Frame | Goal | x, MB | Peak, MB |"
    yield "|---|--:|--:|--:|--:|--:|--:|"
    for workload in CV_WORKLOADS:
        result, names = race(workload), ("estimator", "other order", "frame")
        ratios = [result.ratio(name) for name in names if name in result.ours]
        cells = [f"{ratio:.1f}" for ratio in ratios] + [""] * (len(names) - len(ratios))
        sizes = (f"{size / 1e6:.2f}" for size in (size_of(simulate(workload)["x"]), result.peak))
        yield row(workload.name, *cells, against(min(ratios), workload.target)[1], *sizes)


def draw(ratios: dict[Workload, float]) -> None:
    figure = Figure(figsize=(7.5, 5), layout="constrained")
    ax, names = figure.subplots(), [workload.name for workload in ratios]
    ax.barh(names, np.array([*ratios.values()]) - 1, left=1)
    ax.secondary_yaxis("right").set_yticks(range(len(names)), [f"{ratio:.1f}" for ratio in ratios.values()])
    ax.plot([workload.target for workload in ratios], names, "k|", markersize=14, label="Goal")
    ax.set(xscale="log", xlim=(1, 1.5 * max(ratios.values())), xlabel="Times as fast as the fastest peer")
    ax.set_xticks([1, 3, 10, 30, 100], ["1", "3", "10", "30", "100"])
    ax.invert_yaxis()
    ax.legend()
    figure.savefig(ROOT / "docs/images/speed.png", dpi=100)
