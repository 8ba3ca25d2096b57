"""Other shapes, options and calls of glmnet, on simulated and real data, beside R."""

import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import datasets

import cvwrapr_py as cw
from scripts.benchmarks.timing import R_TIMER, Rows, Timing, difference, timed
from tests.harness.calls import in_r, model_arguments
from tests.harness.inputs import simulate
from tests.harness.session import CURRENT, PREVIOUS, connect

TITLE = "Other shapes, options and calls of glmnet"
SETUP = """
doParallel::registerDoParallel(2)
x <- a$x; y <- a$y; a$x <- quote(x); a$y <- quote(y)
"""
R_CODE = {
    "glmnet": r"run <- \() do.call(glmnet, a); list(values = run()$dev.ratio, time = best(run))",
    "cv_glmnet": r"""run <- \(parallel) do.call(cv.glmnet, c(a, parallel = parallel))
        list(values = run(FALSE)$cvm, time = min(best(\() run(FALSE)), best(\() run(TRUE))))""",
    "predict": r"""fit <- do.call(glmnet, a); s <- if (length(s)) s; newx <- x[seq_len(rows), , drop = FALSE]
        run <- \() predict(fit, newx, s, type = "response"); list(values = drop(as.array(run())), time = best(run))""",
}


class Task(NamedTuple):
    """`converged` marks what is held to R's converged answer, not to its iterates."""

    call: str
    data: str
    arguments: Callable[[], dict[str, Any]]
    converged: bool = False
    rows: int = 0
    s: float | None = None


def simulated(call: str, n: int, p: int, family: Any, y: str, note: str = "", **options: Any) -> Task:
    more = {name: options.pop(name) for name in ("converged", "rows", "s") if name in options}
    name = family if isinstance(family, str) else f"`{family.family}({family.link.name!r})`"

    def arguments() -> dict[str, Any]:
        return model_arguments(simulate("tall", n + p, (n, p)), family, y, **options)

    return Task(call, f"{name} {n:,} × {p:,}{note and ', '}{note}", arguments, **more)


def correlated(n: int, p: int, rho: float, signal: float) -> Task:
    """Each column follows the one before, and every tenth carries signal."""

    def arguments() -> dict[str, Any]:
        random = np.random.default_rng(n)
        x = random.normal(size=(n, p)) @ np.linalg.cholesky(rho ** abs(np.arange(p) - np.arange(p)[:, None])).T
        eta = x[:, ::10].sum(axis=1)
        return {"x": x, "y": (signal * eta / eta.std() + random.logistic(size=n) > 0).astype(int), "family": "binomial"}

    return Task("cv_glmnet", f"binomial {n:,} × {p:,}, correlation {rho}, signal {signal}", arguments)


def shipped(name: str, family: str) -> dict[str, Any]:
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return {"x": x, "y": y, "family": family}


def sparse_digits() -> dict[str, Any]:
    x, y = datasets.load_digits(return_X_y=True)
    return {"x": sparse.csc_array(x), "y": y % 2, "family": "binomial"}


def survival(name: str) -> dict[str, Any]:
    frame, y = getattr(importlib.import_module("sksurv.datasets"), f"load_{name}")()
    x, (event, time) = frame.select_dtypes("number").dropna(axis=1).to_numpy(), (y[n] for n in y.dtype.names)
    return {"x": x, "y": cw.Surv(time + 1, event), "family": "cox"}


def real() -> Iterator[Task]:
    for name, family in (("diabetes", "gaussian"), ("breast_cancer", "binomial"), ("digits", "multinomial")):
        yield Task("cv_glmnet", f"{name}, {family}", functools.partial(shipped, name, family))
    yield Task("cv_glmnet", "digits as a sparse matrix, binomial", sparse_digits)
    for name in ("breast_cancer", "flchain"):
        yield Task("cv_glmnet", f"{name}, cox", functools.partial(survival, name), converged=True)


def tasks() -> Iterator[Task]:
    fit, cv, predict = (functools.partial(simulated, call) for call in R_CODE)
    yield fit(300_000, 30, "gaussian", "real")
    yield fit(2_000, 1_000, "gaussian", "real")
    yield fit(150, 20_000, "gaussian", "real")
    yield fit(100_000, 25, "binomial", "binary")
    yield fit(4_000, 300, "poisson", "count")
    yield fit(20_000, 60, "binomial", "binary", "one lambda", lambda_=0.01)
    yield predict(50_000, 40, "binomial", "binary", "the whole path", rows=50_000)
    yield cv(300, 3_000, "gaussian", "real", "ridge", alpha=0)
    yield cv(200_000, 5, "binomial", "binary")
    yield cv(3_000, 40, "binomial", "binary", "auc", type_measure="auc")
    yield cv(500, 60, "gaussian", "real", "relaxed", relax=True)
    yield cv(800, 30, "binomial", "binary", "relaxed", relax=True)
    yield cv(300, 12, cw.Gamma("log"), "positive")
    yield cv(10_000, 30, cw.negative_binomial(3), "count")
    yield cv(3_000, 30, "cox", "surv strata", "strata", converged=True)
    yield cv(3_000, 30, "cox", "surv tied start", "start and stop", converged=True)
    yield cv(1_500, 40, "multinomial", "label", "grouped", type_multinomial="grouped")
    yield cv(100, 2_000, "multinomial", "label")
    yield cv(100, 2_000, "mgaussian", "matrix")
    yield from (correlated(2_000, 200, 0.95, 3), correlated(2_000, 200, 0, 0), correlated(400, 1_000, 0.8, 10))
    yield from real()


def race(task: Task) -> Timing:
    a = task.arguments()
    if task.call == "cv_glmnet":
        a = a | {"foldid": cw.make_foldid(len(a["y"]), rng=cw.RNG(1))}
    if task.call == "predict":
        fit, newx = cw.glmnet(**a), a["x"][: task.rows]
        values, ours = timed(lambda: fit.predict(newx, task.s, "response"))
    else:
        result, ours = timed(lambda: getattr(cw, task.call)(**a))
        values = result.dev_ratio if task.call == "glmnet" else result.cvm
    # Of the two versions, glmnet 4.1 is the faster on plain Cox fits, and 5.0 on the others.
    plain_cox = a["family"] == "cox" and a["y"].start is None and a["y"].strata is None
    code = R_TIMER + SETUP + R_CODE[task.call]
    r = in_r(connect(PREVIOUS if plain_cox else CURRENT), code, a, rows=task.rows, s=task.s)
    # Paths that stop at other iterates may also stop at another lambda.
    shared = slice(min(len(values), len(r["values"])) if task.converged else None)
    gap = difference(values[shared], r["values"][shared], 1e-2 if task.converged else 1e-8, task.data)
    return Timing(ours, {"R": r["time"][0]}, gap, 4)


ROWS: Rows = {f"`{task.call}`, {task.data}": functools.partial(race, task) for task in tasks()}
