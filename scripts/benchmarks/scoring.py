"""`computeError` beside cvwrapr's."""

import functools
from collections.abc import Iterator

import numpy as np
from scipy.special import expit

import cvwrapr_py as cw
from scripts.benchmarks.timing import R_TIMER, difference, timed
from tests.harness.calls import in_r
from tests.harness.session import connect


def table() -> Iterator[str]:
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
