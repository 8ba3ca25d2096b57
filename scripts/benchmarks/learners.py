"""What `kfoldcv` costs around other learners."""

import functools
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestRegressor

import cvwrapr_py as cw
from scripts.benchmarks.timing import Rows, Timing, difference, timed
from scripts.benchmarks.workloads import Workload, simulate

TITLE = "Other learners"


def subsets(x: Any, y: Any, lambda_: Any) -> dict[str, Any]:
    return {"lambda_": lambda_, "coefs": [np.linalg.lstsq(x[:, :k], y)[0] for k in lambda_]}


def predict_subsets(fit: dict[str, Any], newx: Any, s: Any) -> Any:
    return np.column_stack([newx[:, : len(b)] @ b for b in fit["coefs"]])


FOREST = cw.estimator_path(RandomForestRegressor(10), "max_depth", simpler="smaller")
LEARNERS = {
    "NumPy least squares": (Workload("gaussian", 2_000, 40), subsets, predict_subsets, np.arange(1, 41, 3)),
    "Random forest": (Workload("gaussian", 1_000, 20), FOREST, cw.predict, np.array([2, 4, 8])),
    "`glum_path`": (Workload("gaussian", 5_000, 50), cw.glum_path, cw.predict, np.geomspace(0.5, 1e-3, 50)),
    "`coxnet_path`": (Workload("cox", 5_000, 100), cw.coxnet_path, cw.predict, np.geomspace(0.2, 1e-3, 50)),
}


def race(workload: Workload, train: Any, predict: Any, grid: Any) -> Timing:
    x, y, _, foldid = simulate(workload).values()
    parts = [(x[foldid != k], y[foldid != k], x[foldid == k]) for k in range(1, 11)]

    def own_calls() -> None:
        train(x=x, y=y, lambda_=grid)
        for known, response, new in parts:
            predict(train(x=known, y=response, lambda_=grid), newx=new, s=grid)

    run = functools.partial(cw.kfoldcv, x, y, train, predict, lambda_=grid, foldid=foldid)
    (_, own), (cv, ours), (spread, two) = timed(own_calls), timed(run), timed(functools.partial(run, parallel=2))
    gap = difference(spread.cvm, cv.cvm, 1e-8, workload.name)
    return Timing(ours, {"its own calls": own}, gap, 1 / 1.1, f"two workers are {ours / two:.1f} times as fast")


ROWS: Rows = {name: functools.partial(race, *learner) for name, learner in LEARNERS.items()}
