"""`computeError` beside cvwrapr's."""

import functools

import numpy as np
from scipy.special import expit

import cvwrapr_py as cw
from scripts.benchmarks.timing import R_TIMER, Rows, Timing, difference, timed
from tests.harness.calls import in_r
from tests.harness.session import connect

TITLE = "Scoring predictions"
GOALS = {
    ("gaussian", "mse"): 20,
    ("binomial", "deviance"): 20,
    ("cox", "deviance"): 10,
    ("binomial", "auc"): 50,
    ("cox", "C"): 50,
}


def race(family: str, measure: str) -> Timing:
    """100 lambdas and ten folds. The Cox deviance is ungrouped."""
    random, n = np.random.default_rng(1), 100_000
    eta = random.normal(size=n)
    link = eta[:, None] * np.linspace(0, 1.5, 100) + 0.1 * random.normal(size=(n, 100))
    data = {
        "gaussian": (link, eta + random.normal(size=n)),
        "binomial": (expit(link), random.binomial(1, expit(eta))),
        "cox": (np.exp(link), cw.Surv(random.exponential(np.exp(-eta)), random.random(n) < 0.7)),
    }
    shared = {"lambda_": np.arange(100.0, 0, -1), "foldid": random.permutation(np.arange(n) % 10) + 1}
    a = dict(zip(("predmat", "y"), data[family], strict=True)) | shared
    a |= {"type_measure": measure, "family": family, "grouped": (family, measure) != ("cox", "deviance")}
    cv, ours = timed(functools.partial(cw.computeError, **a))
    code = "cvm <- NULL; time <- best(\\() cvm <<- do.call(computeError, a)$cvm); list(cvm = cvm, time = time)"
    r = in_r(connect(), R_TIMER + code, a)
    return Timing(ours, {"cvwrapr": r["time"][0]}, difference(cv.cvm, r["cvm"], 1e-10, measure), GOALS[family, measure])


ROWS: Rows = {
    f"`computeError`, {family} {measure}, 100,000 rows": functools.partial(race, family, measure)
    for family, measure in GOALS
}
