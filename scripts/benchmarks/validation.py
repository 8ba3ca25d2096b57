"""The bootstrap, ROC curves and honest errors against boot, pROC, rms and mlr3inferr.

R's side takes seconds, so it is warmed up on a small job and timed once.
"""

import functools

import numpy as np
import pandas as pd

import cvwrapr_py as cw
from scripts.benchmarks.timing import Rows, Timing, difference, timed
from tests.harness.session import CURRENT, R

TITLE = "The bootstrap, ROC curves and validation"


@functools.cache
def _r() -> R:
    """A session of its own, since rms and mlr3 mask names that other tables use."""
    return R(CURRENT)


def _in_r(setup: str, small: int, full: int, **values: object) -> tuple[np.ndarray, float]:
    """`setup` defines `run(size)`."""
    code = f"""{setup}
    run({small}); set.seed(1)
    seconds <- system.time(value <- run({full}))[["elapsed"]]
    list(value = value, seconds = seconds)"""
    found = _r()(code, **values)
    return found["value"], float(found["seconds"][0])


def _credit() -> pd.DataFrame:
    """Shaped as the German credit data are: 1,000 rows, 20 columns of codes and amounts, and 30% defaults."""
    random = np.random.default_rng(1)
    x = random.integers(1, [*[5] * 17, 70, 75, 18_000], (1000, 20))
    eta = (x - x.mean(axis=0)) / x.std(axis=0) @ np.linspace(-0.5, 0.5, 20) - 1.1
    return pd.DataFrame(x).add_prefix("x").assign(y=random.binomial(1, 1 / (1 + np.exp(-eta))))


def _coefficients(data: pd.DataFrame, rows: np.ndarray) -> pd.Series:
    return cw.coef(cw.glm("y ~ .", "binomial", data.iloc[rows]))


def boot() -> Timing:
    data = _credit()
    ours, seconds = timed(lambda: cw.boot(data, _coefficients, 1000, rng=cw.RNG(1), parallel=2).t)
    setup = """run <- function(R) boot::boot(d, function(d, i) coef(glm(y ~ ., binomial, d[i, ])), R,
                                            parallel = "multicore", ncpus = workers)$t"""
    (theirs, alone), (_, shared) = (_in_r(setup, 4, 1000, d=data, workers=workers) for workers in (1, 2))
    peers = {"R": alone, "R, 2 workers": shared}
    return Timing(seconds, peers, difference(ours, theirs, 1e-8, "boot"), 5, "with `parallel=2`")


def roc() -> Timing:
    random = np.random.default_rng(1)
    y = random.integers(0, 2, 10**6)
    score = y + random.normal(size=len(y))
    ours, seconds = timed(lambda: np.array(cw.ci_auc(cw.roc(y, score))))
    setup = "run <- function(n) as.numeric(pROC::ci.auc(pROC::roc(y[1:n], score[1:n])))"
    theirs, peer = _in_r(setup, 100, len(y), y=y, score=score)
    return Timing(seconds, {"R": peer}, difference(ours, theirs, 1e-8, "ci_auc"), 10)


def validate() -> Timing:
    data = _credit()
    model = cw.glm("y ~ .", "binomial", data)
    ours, seconds = timed(lambda: cw.validate(model, B=500, rng=cw.RNG(1)).to_frame().to_numpy()[:, :5])
    setup = """fit <- rms::lrm(reformulate(setdiff(names(d), "y"), "y"), d, x = TRUE, y = TRUE)
    run <- function(B) unclass(rms::validate(fit, B = B))[, 1:5]"""
    theirs, peer = _in_r(setup, 3, 500, d=data)
    return Timing(seconds, {"R": peer}, difference(ours, theirs, 1e-6, "validate"), 20)


def nested_cv() -> Timing:
    data = _credit()
    task = cw.makeClassifTask(data=data, target="y")
    ours, seconds = timed(
        lambda: cw.cv_interval("classif.logreg", task, "mmce", "nested_cv", repeats=10, rng=cw.RNG(1))
    )
    setup = """suppressMessages({library(mlr3); library(mlr3learners); library(mlr3inferr)})
    lgr::get_logger("mlr3")$set_threshold("warn")
    task <- as_task_classif(transform(d, y = factor(y)), "y")
    run <- function(repeats) {
      splits <- rsmp("ncv", folds = 5, repeats = repeats)$instantiate(task)
      unname(mlr3::resample(task, lrn("classif.log_reg"), splits)$aggregate(msr("ci.ncv", "classif.ce")))
    }"""
    theirs, peer = _in_r(setup, 1, 10, d=data)
    gap = difference(np.array([ours.estimate, ours.lower, ours.upper]), theirs, 1e-8, "cv_interval")
    return Timing(seconds, {"mlr3inferr": peer}, gap, 30)


ROWS: Rows = {
    "`boot` of a logistic model's coefficients, R = 1,000, 1,000 × 20": boot,
    "`roc` and `ci_auc`, a million rows": roc,
    "`validate` of a logistic model, B = 500, 1,000 × 20": validate,
    "`cv_interval` by nested CV, logistic, 10 × 5 folds, 1,000 × 20": nested_cv,
}
