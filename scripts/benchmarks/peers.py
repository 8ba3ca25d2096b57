"""Times a Python peer's eleven fits. It runs as a script, since some need an environment of their own.

Usage: python peers.py PEER DATA.npz. The result is saved beside the data.
"""

import functools
import multiprocessing
import sys
import time
import warnings
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits


def scikit_learn(x: Any, y: Any, family: str, lambdas: Any) -> Any:
    from sklearn.linear_model import lasso_path

    return lasso_path(x, y - y.mean(), alphas=lambdas, precompute=True)[1]


def adelie(x: Any, y: Any, family: str, lambdas: Any) -> Any:
    import adelie as ad

    state = ad.grpnet(x, getattr(ad.glm, family)(y), lmda_path=lambdas, early_exit=False, progress_bar=False)
    return state.betas.toarray().T


def scikit_survival(x: Any, y: Any, family: str, lambdas: Any) -> Any:
    from sksurv.linear_model import CoxnetSurvivalAnalysis
    from sksurv.util import Surv

    return CoxnetSurvivalAnalysis(l1_ratio=1, alphas=lambdas).fit(x, Surv.from_arrays(y[:, 1] == 1, y[:, 0])).coef_


def glmstar(x: Any, y: Any, family: str, lambdas: Any) -> Any:
    import glmnet
    import pandas as pd

    names = {
        "gaussian": "Gauss",
        "binomial": "Log",
        "poisson": "Fish",
        "multinomial": "MultiClass",
        "mgaussian": "MultiGauss",
        "cox": "Cox",
    }
    if family == "cox":
        y = pd.DataFrame(y, columns=["event", "status"])
    model = getattr(glmnet, f"{names[family]}Net")(lambda_values=lambdas)
    return np.moveaxis(model.fit(x, y).coefs_, 0, -1)


PEERS = {"scikit-learn": scikit_learn, "adelie": adelie, "scikit-survival": scikit_survival, "glmstar": glmstar}


@functools.cache
def load() -> dict[str, Any]:
    data = dict(np.load(sys.argv[2]))
    if "x" not in data:
        shape = len(data["y"]), len(data["indptr"]) - 1
        data["x"] = sparse.csc_array((data["data"], data["indices"], data["indptr"]), shape)
    return data


def fit(fold: int) -> Any:
    """Coefficients by column, with lambdas last. Fold 0 holds no row out."""
    data = load()
    rows = np.flatnonzero(data["foldid"] != fold)
    solve, x, rest = PEERS[sys.argv[1]], data["x"][rows], (data["y"][rows], str(data["family"]), data["lambdas"])
    if solve is glmstar:  # which standardises for itself
        return solve(x, *rest)
    scale = x.std(axis=0)
    return solve(np.asfortranarray((x - x.mean(axis=0)) / scale), *rest) / scale[:, None]


def seconds(mapper: Any) -> float:
    start = time.perf_counter()
    list(mapper(fit, range(11)))
    return time.perf_counter() - start


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    beta = fit(0)
    with threadpool_limits(1), multiprocessing.get_context("fork").Pool(2) as pool:
        best = seconds(pool.map)
        if best < 2:
            best = min(best, seconds(pool.map))
    if best < 2:  # workers always pay for themselves in a longer run
        best = min(best, seconds(map))
    np.savez(sys.argv[2] + ".out.npz", seconds=best, beta=beta)
