"""`python -m cvwrapr_py compile` fills the cache of compiled code, as when an image is built."""

from __future__ import annotations

import argparse
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import cvwrapr_py as cw
from cvwrapr_py.base import jit, kernel_cache, team
from cvwrapr_py.elnet.rows import gather, strided
from cvwrapr_py.elnet.standardise import LEAST_SPLIT, LEAST_SPLIT_ROWS

Job = Callable[[], object]


def _responses(eta: Any, noise: Any) -> dict[str, dict[str, Any]]:
    """Arguments of `glmnet` for each likelihood that has compiled code of its own."""
    classes = (eta + noise).argsort().argsort() * 3 // len(eta)
    surv = cw.Surv(np.exp(eta + noise), classes != 1)
    return {
        "gaussian": {"y": eta + noise},
        "binomial": {"y": classes > 0, "family": "binomial"},
        "poisson": {"y": classes, "family": "poisson"},
        "cox": {"y": surv, "family": "cox"},
        "cox as in glmnet 5.0": {"y": surv, "family": "cox", "cox_solver": "5.0"},
        "multinomial": {"y": classes, "family": "multinomial"},
        "grouped multinomial": {"y": classes, "family": "multinomial", "type_multinomial": "grouped"},
        "mgaussian": {"y": np.c_[eta + noise, eta - noise], "family": "mgaussian"},
        "family objects": {"y": classes, "family": cw.poisson()},
    }


def _paths() -> Iterator[tuple[str, Job]]:
    random, columns = np.random.default_rng(0), LEAST_SPLIT // LEAST_SPLIT_ROWS + 1
    matrices = {
        "small": random.normal(size=(60, 4)),
        "tall": random.normal(size=(510, 500)),
        "wide": random.normal(size=(60, 500)),
        "sparse": sparse.csr_array(random.poisson(0.2, (60, 500)).astype(float)),
        "large and tall": random.normal(size=(LEAST_SPLIT // 500 + 1, 500)),
        "large and wide": random.normal(size=(LEAST_SPLIT_ROWS, columns)),
    }
    for shape, x in matrices.items():
        for name, arguments in _responses(x @ np.eye(x.shape[1], 1)[:, 0], random.normal(size=x.shape[0])).items():
            fit = partial(cw.glmnet) if "large" in shape else partial(cw.cv_glmnet, nfolds=3)
            yield f"{name}, {shape} x", partial(fit, x, **arguments, nlambda=3, lambda_min_ratio=0.8)


def _draws() -> None:
    rng, weights = cw.RNG(1), np.arange(1.0, 301)
    rng.runif(1), rng.rnorm(1), rng.rexp(1), rng.rbinom(1, 1, 0.5), rng.rpois(1, 1)
    rng.sample(2), rng.sample(10**8, 1), rng.sample(300, 1, True, weights)
    rng.sample(3, 1, True, weights[:3]), rng.sample(3, 1, False, weights[:3])


def _other_models() -> Iterator[tuple[str, Job]]:
    table = pd.DataFrame(np.random.default_rng(0).random((60, 3)), columns=["time", "a", "b"])
    table["status"] = table["b"] > 0.3
    x, surv = table[["a", "b"]], cw.Surv(table["time"], table["status"])
    yield "random numbers", _draws
    yield "helper threads", partial(team.serve, team.new_team())
    yield "concordance", partial(cw.cv_glmnet, x, surv, family="cox", type_measure="C", nfolds=3)
    yield "coxph", lambda: cw.summary(cw.coxph("Surv(time, status) ~ a", table)).concordance
    yield "computeError", partial(gather, strided(np.zeros((1, 1))), np.arange(1), np.arange(1), np.empty((1, 1)))
    yield "regsubsets", partial(cw.regsubsets, x, table["time"])


def jobs() -> Iterator[tuple[str, Job]]:
    """Small calls that between them reach every kernel."""
    yield from _paths()
    yield from _other_models()


def main() -> None:
    parser = argparse.ArgumentParser("python -m cvwrapr_py")
    parser.add_argument("command", choices=["compile"], help="compile everything now, so that no later call waits")
    parser.parse_args()
    if (folder := kernel_cache.writable_folder()) is None:
        sys.exit(f"Cannot write to {kernel_cache.folders()[0]}. Set NUMBA_CACHE_DIR to another folder.")
    jit.PLAIN_STEPS = -1
    with warnings.catch_warnings(action="ignore"):
        for name, job in jobs():
            print(name, flush=True)
            job()
    if kernel_cache.unwritten:
        sys.exit(f"{len(kernel_cache.unwritten)} kernels could not be written to {folder}. Is the disk full?")
    print(f"The compiled code is in {folder}.")


if __name__ == "__main__":
    main()
