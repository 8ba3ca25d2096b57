"""Searches along a path, beside the least work that gives the same scores."""

import functools

import numpy as np
import pandas as pd

import cvwrapr_py as cw
from scripts.benchmarks.timing import Rows, Timing, difference, timed

TITLE = "Searches along a path"


def simulate(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    random = np.random.default_rng(1)
    x = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
    return x, x[:, :5].sum(axis=1) + 3 * random.normal(size=rows), np.arange(rows) % 10


def boosting() -> Timing:
    from sklearn.ensemble import GradientBoostingRegressor

    (x, y, folds), model = simulate(300, 10), GradientBoostingRegressor(max_depth=2, random_state=0)

    def by_hand() -> np.ndarray:
        model.fit(x, y)
        errors = np.empty((100, len(y)))
        for held in (folds == k for k in range(10)):
            errors[:, held] = np.array(list(model.fit(x[~held], y[~held]).staged_predict(x[held]))) - y[held]
        return (errors**2).mean(axis=1)

    path = cw.estimator_path(model, "n_estimators", simpler="smaller")
    cv, ours = timed(functools.partial(cw.kfoldcv, x, y, path, lambda_=range(1, 101), foldid=folds))
    theirs, time = timed(by_hand)
    return Timing(ours, {"one fit a fold, by hand": time}, difference(cv.cvm, theirs, 1e-10, "boosting"), 1 / 1.2)


def alphas_and_lambdas(name: str) -> Timing:
    (x, y, folds), alphas, grid = simulate(2_000, 50), [0.2, 0.6, 1], np.geomspace(2, 0.01, 50)
    task = cw.makeRegrTask(data=pd.DataFrame(x).assign(y=y), target="y")
    found, ours = timed(lambda: cw.tuneParams("regr.glmnet", task, folds, par_set={name: grid, "alpha": alphas}))
    own = grid if name == "lambda_" else None
    curves, time = timed(lambda: [cw.cv_glmnet(x, y, lambda_=own, foldid=folds, alpha=alpha) for alpha in alphas])
    # Tuning `s` interpolates on each fold's own path, so there only the best scores can be compared, and roughly.
    gap = difference(found.best, min(cv.cvm.min() for cv in curves), 1e-10 if own is not None else 1e-3, name)
    return Timing(ours, {"three `cv_glmnet` calls": time}, gap, 1 / 1.5)


ROWS: Rows = {
    "`kfoldcv` over 100 values of `n_estimators`, 300 × 10": boosting,
    "`tuneParams` over 3 alphas and 50 values of `lambda_`, 2,000 × 50": lambda: alphas_and_lambdas("lambda_"),
    "`tuneParams` over 3 alphas and 50 values of `s`, 2,000 × 50": lambda: alphas_and_lambdas("s"),
}
