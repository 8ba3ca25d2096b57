"""Formula models against R, each timed from the formula to the result."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import cvwrapr_py as cw
from scripts.benchmarks.timing import R_TIMER, Rows, Timing, difference, timed
from tests.harness.session import connect

TITLE = "Formula models"


class Workload(NamedTuple):
    """`theirs` is R code in `d`."""

    name: str
    shape: tuple[int, int, str]
    ours: Callable[[pd.DataFrame], Any]
    theirs: str
    goal: float


def simulate(n: int, p: int, kind: str) -> pd.DataFrame:
    """Columns are correlated at 0.5, and 5 carry signal unless y is noise. A mixed frame has two factors."""
    rng = np.random.default_rng(n + p)
    x = rng.normal(size=(n, p)) + (0 if kind == "noise" else rng.normal(size=(n, 1)))
    eta = x[:, :5] @ np.array([0.6, -0.5, 0.4, -0.3, 0.2]) * (kind != "noise")
    data = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(p)])
    if kind == "mixed":
        data = data.assign(**{name: pd.Categorical(rng.choice(list("abcde"), n)) for name in ("f", "g")})
    return data.assign(y=rng.binomial(1, 1 / (1 + np.exp(-eta))) if kind == "binary" else eta + rng.normal(size=n))


def _cv(family: str, count: int | None = None) -> tuple[Callable[..., Any], str]:
    name, _, link = family.partition(" ")
    chosen = getattr(cw, name)(*link.split())
    return (
        lambda d: cw.cv_glm(d, cw.glm("y ~ .", chosen, d), K=count, rng=cw.RNG(1)).delta,
        f"set.seed(1); cv.glm(d, glm(y ~ ., {name}('{chosen.link.name}'), d), K = {count or 'nrow(d)'})$delta",
    )


def _select(data: pd.DataFrame) -> Any:
    null = cw.lm("y ~ 1", data)
    return cw.stepAIC(null, scope={"lower": null, "upper": cw.lm("y ~ .", data)})


def _selection_by_cv_glm(data: pd.DataFrame) -> Any:
    with warnings.catch_warnings(action="ignore", category=cw.CVWarning):
        return cw.cv_glm(data, _select(data), K=5, rng=cw.RNG(1)).delta[:1]


def _selection_by_loop(data: pd.DataFrame) -> Any:
    folds, predicted = cw.RNG(1).sample(np.arange(len(data)) % 5 + 1), np.empty(len(data))
    for fold in range(1, 6):
        predicted[folds == fold] = cw.predict(_select(data[folds != fold]), data[folds == fold])
    return np.array([np.mean((data["y"] - predicted) ** 2)])


# cv_glm is handed a model that was selected on all rows, so R selects on them too.
SELECT = """select <- function(d) {
  null <- lm(y ~ 1, d); stepAIC(null, scope = list(lower = null, upper = lm(y ~ ., d)), trace = 0)
}"""
LOOP = """set.seed(1); folds <- sample(rep(1:5, length.out = nrow(d))); predicted <- d$y
for (j in 1:5) predicted[folds == j] <- predict(select(d[folds != j, ]), d[folds == j, ])
mean((d$y - predicted)^2)"""

WORKLOADS = [
    Workload("`cv_glm`, leave-one-out logistic", (1000, 20, "binary"), *_cv("binomial"), 20),
    Workload("`cv_glm`, leave-one-out probit", (500, 10, "binary"), *_cv("binomial probit"), 3),
    Workload("`cv_glm`, 10-fold logistic", (1000, 20, "binary"), *_cv("binomial", 10), 3),
    Workload("`cv_glm`, 10-fold logistic", (100_000, 20, "binary"), *_cv("binomial", 10), 3),
    Workload("`stepAIC` in 5 folds, by `cv_glm`", (150, 110, "noise"), _selection_by_cv_glm, f"select(d); {LOOP}", 50),
    Workload("`stepAIC` in 5 folds, by a loop", (150, 110, "noise"), _selection_by_loop, LOOP, 50),
    Workload(
        "`stepAIC`, backward logistic",
        (1000, 20, "binary"),
        lambda d: cw.stepAIC(cw.glm("y ~ .", "binomial", d)).coefficients,
        "coef(stepAIC(glm(y ~ ., binomial, d), trace = 0))",
        3,
    ),
    Workload("`lm`", (10**6, 20, "normal"), lambda d: cw.lm("y ~ .", d).coefficients, "coef(lm(y ~ ., d))", 3),
    Workload(
        "`glm`, logistic",
        (10**6, 20, "binary"),
        lambda d: cw.glm("y ~ .", "binomial", d).coefficients,
        "coef(glm(y ~ ., binomial, d))",
        3,
    ),
    Workload(
        "`model_matrix`, with two factors",
        (10**6, 10, "mixed"),
        lambda d: cw.model_matrix("y ~ . + x1:f", d).iloc[-1],
        "model.matrix(y ~ . + x1:f, d)[nrow(d), ]",
        3,
    ),
    Workload(
        "`stepAIC`, three-way interactions",
        (200, 5, "mixed"),
        lambda d: cw.stepAIC(cw.lm("y ~ (x1 + x2 + x3 + f + g)^3", d)).fitted_values,
        "fitted(stepAIC(lm(y ~ (x1 + x2 + x3 + f + g)^3, d), trace = 0))",
        3,
    ),
]


def race(workload: Workload) -> Timing:
    data = simulate(*workload.shape)
    ours, seconds = timed(lambda: workload.ours(data))
    timing = f"time <- best(function() value <<- local({{{workload.theirs}}}))"
    code = f"value <- NULL; {timing}; list(value = value, time = time)"
    theirs = connect()(f"library(boot); library(MASS){R_TIMER}{SELECT}\n{code}", d=data)
    gap = difference(np.asarray(ours), theirs["value"], 1e-8, workload.name)
    return Timing(seconds, {"R": theirs["time"][0]}, gap, workload.goal)


ROWS: Rows = {
    f"{workload.name}, {workload.shape[0]:,} × {workload.shape[1]}": functools.partial(race, workload)
    for workload in WORKLOADS
}
