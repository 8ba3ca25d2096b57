"""The rows of `paths` through the other interfaces, and from x in other forms."""

import functools

import numpy as np
import pandas as pd
from scipy import sparse

import cvwrapr_py as cw
from cvwrapr_py.estimators import GlmnetClassifier, GlmnetCox, GlmnetRegressor
from scripts.benchmarks.paths import against_peers
from scripts.benchmarks.timing import Rows, Timing, timed
from scripts.benchmarks.workloads import CV_WORKLOADS, Workload, simulate

TITLE = "Other interfaces"
ESTIMATORS = {"cox": GlmnetCox} | dict.fromkeys(("binomial", "multinomial", "probit"), GlmnetClassifier)


def race(workload: Workload, interface: str) -> Timing:
    a = simulate(workload)
    x, y, family, foldid = a.values()
    if interface == "other order":
        a["x"] = x.tocsr() if sparse.issparse(x) else np.asfortranarray(x)
    elif interface == "frame":
        a["x"] = pd.DataFrame(x).add_prefix("x")
    estimator = ESTIMATORS.get(workload.family, GlmnetRegressor)(cv=foldid, family=family)
    calls = {
        "kfoldcv": lambda: cw.kfoldcv(**a, train_fun=cw.glmnet, cox_scale="rows"),
        "estimator": lambda: estimator.fit(x, y).cv_,
    }
    return against_peers(workload, *timed(calls.get(interface, lambda: cw.cv_glmnet(**a))))


ROWS: Rows = {
    f"{workload.name}, {interface}": functools.partial(race, workload, interface)
    for workload in CV_WORKLOADS
    for interface in ("kfoldcv", "estimator", "other order", "frame")
    if interface != "frame" or workload.density == 1
}
