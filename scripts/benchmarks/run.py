"""Time cvwrapr_py beside its peers, check that the answers agree, and write the tables of docs/performance.md.

Usage: python -m scripts.benchmarks.run
"""

import functools
import platform
import re
import subprocess
import sys
import tempfile
import venv
import warnings
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from scipy.special import expit

import cvwrapr_py as cw
from cvwrapr_py.threads import core_count
from scripts.benchmarks.timing import R_TIMER, difference, timed
from scripts.benchmarks.workloads import CV_WORKLOADS, LEARNERS, Workload, simulate
from tests.harness.calls import in_r
from tests.harness.session import CURRENT, PREVIOUS, ROOT, connect

PAGE = ROOT / "docs/performance.md"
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


def cv_table() -> Iterator[str]:
    yield "| Workload | `cv_glmnet` | `kfoldcv` | R | R, 2 workers | Python peer | Ratio | Goal | Difference |"
    yield "|---|--:|--:|--:|--:|--:|--:|--:|--:|"
    ratios = []
    for workload in CV_WORKLOADS:
        a, cox = simulate(workload), workload.family == "cox"
        cv, direct = timed(functools.partial(cw.cv_glmnet, **a))
        general, wrapped = timed(functools.partial(cw.kfoldcv, **a, train_fun=cw.glmnet, cox_scale="rows"))
        r = in_r(connect(PREVIOUS if cox else CURRENT), R_TIMER + R_CV, a)
        allowed = 1e-3 if workload.family == "probit" else 1e-6 if cox else 1e-10
        difference(general.cvm, r["cvm"], allowed, workload.name)
        gap = difference(cv.cvm, r["cvm"], allowed, workload.name)
        peer = time_peer(workload, a, cv) if workload.peer else np.inf
        ratios.append(min(r["alone"][0], r["two"][0], peer) / max(direct, wrapped))
        times = [f"{seconds:#.3g}" for seconds in (direct, wrapped, r["alone"][0], r["two"][0])]
        named = f"{workload.peer} {peer:#.3g}" if workload.peer else ""
        goal = f"{workload.target}{' (missed)' * bool(ratios[-1] < workload.target)}"
        yield f"| {' | '.join([workload.name, *times, named, f'{ratios[-1]:.1f}', goal, gap])} |"
    yield f"\nThe geometric mean of the ratios is {geometric_mean(ratios):.1f}, and its goal is 6."


def scoring_table() -> Iterator[str]:
    yield "| Measure | `computeError` | cvwrapr | Ratio | Goal | Difference |"
    yield "|---|--:|--:|--:|--:|--:|"
    random, n = np.random.default_rng(1), 100_000
    eta = random.normal(size=n)
    link = eta[:, None] * np.linspace(0, 1.5, 100) + 0.1 * random.normal(size=(n, 100))
    data = {
        "gaussian": (link, eta + random.normal(size=n)),
        "binomial": (expit(link), random.binomial(1, expit(eta))),
        "cox": (np.exp(link), cw.Surv(random.exponential(np.exp(-eta)), random.random(n) < 0.7)),
    }
    shared = {"lambda_": np.arange(100.0, 0, -1), "foldid": random.permutation(np.arange(n) % 10) + 1}
    rows = [("gaussian", "mse", 20), ("binomial", "class", 20), ("binomial", "deviance", 20)]
    for family, measure, goal in [*rows, ("cox", "deviance", 10), ("binomial", "auc", 50), ("cox", "C", 50)]:
        a = dict(zip(("predmat", "y"), data[family], strict=True)) | shared
        a |= {"type_measure": measure, "family": family, "grouped": (family, measure) != ("cox", "deviance")}
        cv, ours = timed(functools.partial(cw.computeError, **a))
        r = in_r(
            connect(), R_TIMER + "run <- \\() do.call(computeError, a); list(cvm = run()$cvm, time = best(run))", a
        )
        gap, theirs = difference(cv.cvm, r["cvm"], 1e-10, measure), r["time"][0]
        missed = " (missed)" * bool(theirs / ours < goal)
        yield f"| {family} {measure} | {ours:#.3g} | {theirs:#.3g} | {theirs / ours:.0f} | {goal}{missed} | {gap} |"


def learner_row(workload: Workload, train: Any, predict: Any, grid: Any) -> str:
    x, y, _, foldid = simulate(workload).values()
    parts = [(x[foldid != k], y[foldid != k], x[foldid == k]) for k in range(1, 11)]

    def own_calls() -> None:
        train(x=x, y=y, lambda_=grid)
        for known, response, new in parts:
            predict(train(x=known, y=response, lambda_=grid), newx=new, s=grid)

    run = functools.partial(cw.kfoldcv, x, y, train, predict, lambda_=grid, foldid=foldid)
    (_, own), (cv, ours), (spread, two) = timed(own_calls), timed(run), timed(functools.partial(run, parallel=2))
    difference(spread.cvm, cv.cvm, 1e-8, workload.name)
    cost = f"{ours / own:.2f}{' (missed)' * (ours > 1.1 * own)}"
    return f"{own:#.3g} | {ours:#.3g} | {cost} | {two:#.3g} | {ours / two:.1f}"


def learner_table() -> Iterator[str]:
    yield "| Learner | Its own calls | `kfoldcv` | Cost | On 2 workers | Speed-up |"
    yield "|---|--:|--:|--:|--:|--:|"
    for name, (workload, *calls) in LEARNERS.items():
        yield f"| {name}, {workload.n:,} x {workload.p} | {learner_row(workload, *calls)} |"


def random_table() -> Iterator[str]:
    yield "| Draw | cvwrapr_py | R | Ratio | Difference |"
    yield "|---|--:|--:|--:|--:|"
    draws = [("runif",), ("rnorm",), ("rexp",), ("rbinom", 1, 0.3), ("rbinom", 500, 0.6), ("sample",)]
    for name, *more in draws:
        code = f"{name}({', '.join(['1e6', *map(str, more)])})"
        cw.set_seed(1)
        values, ours = timed(functools.partial(getattr(cw, name), 1e6, *more))
        r = connect()(R_TIMER + f"set.seed(1); list(values = {code}, time = best(\\() {code}))")
        gap = difference(values, r["values"], 1e-15, code)
        yield f"| `{code}` | {ours:#.3g} | {r['time'][0]:#.3g} | {r['time'][0] / ours:.1f} | {gap} |"


def machine() -> Iterator[str]:
    cpu = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    ours = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-learn", "scikit-survival"))
    r, old = (", ".join(f"{k} {v}" for k, v in connect(name).versions.items()) for name in (CURRENT, PREVIOUS))
    yield f"Measured on {core_count()} cores of an {cpu[0]}, with Python {platform.python_version()}, {ours}."
    yield f"The R side has {r}, and for Cox fits {old}."


def write(name: str, lines: Iterator[str]) -> None:
    kept = []
    for line in lines:
        print(line, flush=True)
        kept.append(line)
    before, _, rest = PAGE.read_text().partition(opening := f"<!-- {name} -->\n")
    PAGE.write_text(before + opening + "\n".join(kept) + "\n" + rest[rest.index("<!-- end -->") :])


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    write("machine", machine())
    write("cv", cv_table())
    write("learners", learner_table())
    write("random", random_table())
    if "cvwrapr" in connect().versions:
        write("scoring", scoring_table())
    else:
        print("R has no cvwrapr, so the computeError table is left as it was.")
