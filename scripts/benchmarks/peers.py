"""Times a Python peer's eleven fits. It runs as a script, since adelie needs an environment of its own.

Usage: python peers.py PEER DATA.npz. The result is saved beside the data.
"""

import functools
import multiprocessing
import sys
import time
import warnings
from typing import Any

import numpy as np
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


PEERS = {"scikit-learn": scikit_learn, "adelie": adelie, "scikit-survival": scikit_survival}


@functools.cache
def load() -> dict[str, Any]:
    return dict(np.load(sys.argv[2]))


def fit(fold: int) -> Any:
    """Coefficients by (column, lambda). Fold 0 holds no row out."""
    data = load()
    rows = data["foldid"] != fold
    x = data["x"][rows]
    scale = x.std(axis=0)
    standardised = np.asfortranarray((x - x.mean(axis=0)) / scale)
    return PEERS[sys.argv[1]](standardised, data["y"][rows], str(data["family"]), data["lambdas"]) / scale[:, None]


def seconds(mapper: Any) -> float:
    start = time.perf_counter()
    list(mapper(fit, range(11)))
    return time.perf_counter() - start


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    beta = fit(0)
    in_sequence = seconds(map)
    with threadpool_limits(1), multiprocessing.get_context("fork").Pool(2) as pool:
        on_two = min(seconds(pool.map), seconds(pool.map))
    np.savez(sys.argv[2] + ".out.npz", seconds=min(in_sequence, on_two), beta=beta)
