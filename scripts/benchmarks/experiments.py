"""Resampling and benchmark experiments beside mlr and scikit-learn, on the same splits."""

import functools
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import cvwrapr_py as cw
from scripts.benchmarks.timing import R_TIMER, Rows, Timing, difference, timed
from tests.harness.session import connect

TITLE = "Experiments"
GRID = [0.5, 1, 2]
R_RUN = """
library(mlr); configureMlr(show.info = FALSE)
task <- if (is.factor(data$y)) makeClassifTask("t", data, "y") else makeRegrTask("t", data, "y")
run <- function() {
  set.seed(1)
  splits <- makeResampleInstance(do.call(makeResampleDesc, scheme), task)
  if (length(learners) == 1) return(resample(learners[[1]], task, splits)$aggr)
  sapply(benchmark(learners, task, splits)$results$t, \\(result) unname(result$aggr))[sapply(learners, \\(l) l$id)]
}
scores <- run()
alone <- best(run)
parallelMap::parallelStartMulticore(2, level = "mlr.resample", show.info = FALSE)
two <- best(run)
parallelMap::parallelStop()
list(scores = scores, time = min(alone, two))
"""
R_TUNED = """
library(mlr)
ranges <- makeParamSet(makeDiscreteParam("C", grid), makeDiscreteParam("sigma", grid))
learners <- list(makeTuneWrapper("classif.ksvm", makeResampleDesc("CV", iters = 3), mmce, ranges,
                                 makeTuneControlGrid(), show.info = FALSE))
"""
CV5, CV10 = {"method": "CV", "iters": 5}, {"method": "CV", "iters": 10}
SIMPLE = ["classif.lda", "classif.qda", "classif.naiveBayes", "classif.logreg"]
WORKLOADS: list[tuple[str, list[str], tuple[int, int], dict[str, Any]]] = [
    (
        "`resample`, logistic, 100 splits of 95/5",
        ["classif.logreg"],
        (1_000, 20),
        {"method": "Subsample", "iters": 100, "split": 0.95},
    ),
    ("`resample`, lda, leave-one-out", ["classif.lda"], (150, 4), {"method": "LOO"}),
    ("`resample`, lm, 10 folds", ["regr.lm"], (20_000, 20), CV10),
    ("`resample`, glmnet, 10 folds", ["classif.glmnet"], (20_000, 20), CV10),
    ("`benchmark`, lda, qda, naive Bayes and logistic, 10 folds", SIMPLE, (150, 4), CV10),
    ("`benchmark`, lda, qda, naive Bayes and logistic, 10 folds", SIMPLE, (20_000, 20), CV10),
]


def simulate(rows: int, columns: int, classes: bool) -> pd.DataFrame:
    random = np.random.default_rng(1)
    x = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
    y = x[:, 0] - x[:, 1] + 0.5 * x[:, 2] + random.normal(size=rows)
    return pd.DataFrame(x).add_prefix("x").assign(y=pd.Categorical(np.where(y > 0, "yes", "no")) if classes else y)


def ours(learners: list[Any], task: Any, scheme: dict[str, Any]) -> np.ndarray:
    desc, rng = cw.makeResampleDesc(**scheme), cw.RNG(1)
    if len(learners) == 1:
        return cw.resample(learners[0], task, desc, rng=rng, progress=False).aggr.to_numpy()
    return cw.benchmark(learners, task, desc, rng=rng, progress=False).summary()["mean"].to_numpy()


def nested() -> Timing:
    x, y = load_iris(return_X_y=True)
    data = pd.DataFrame(x).add_prefix("x").assign(y=pd.Categorical(np.array(list("abc"))[y]))
    task, inner = cw.makeClassifTask(data=data, target="y"), cw.makeResampleDesc("CV", iters=3)
    tuned = cw.makeTuneWrapper("classif.ksvm", inner, par_set={"C": GRID, "sigma": GRID})
    error, our_time = timed(functools.partial(ours, [tuned], task, CV5))
    outer = cw.makeResampleInstance("CV", task, iters=5, rng=cw.RNG(1))

    def search(jobs: int, scaled: bool) -> float:
        model, prefix = (make_pipeline(StandardScaler(), SVC()), "svc__") if scaled else (SVC(), "")
        grid = GridSearchCV(model, {f"{prefix}C": GRID, f"{prefix}gamma": GRID}, cv=3)
        return 1 - cross_val_score(grid, x, y, cv=outer, n_jobs=jobs).mean()

    # Inner splits and ties differ between the three, so the accuracies agree only to a few flowers.
    # scikit-learn is timed with no scaler, which is less work than ours, and checked with one.
    peer_time = min(timed(functools.partial(search, jobs, False))[1] for jobs in (1, 2))
    difference(1 - error[0], 1 - search(1, True), 0.03, "scikit-learn's search")
    theirs = connect()(R_TIMER + R_TUNED + R_RUN, data=data, scheme=CV5, grid=GRID)
    gap = difference(1 - error, 1 - theirs["scores"], 0.03, "mlr's search")
    return Timing(our_time, {"scikit-learn": peer_time, "mlr": theirs["time"][0]}, gap, 1.5)


def race(learners: list[str], shape: tuple[int, int], scheme: dict[str, Any]) -> Timing:
    classes = learners[0].startswith("classif")
    data = simulate(*shape, classes)
    task = (cw.makeClassifTask if classes else cw.makeRegrTask)(data=data, target="y")
    scores, our_time = timed(functools.partial(ours, learners, task, scheme))
    code = f"{R_TIMER}learners <- lapply(ids, mlr::makeLearner){R_RUN}"
    theirs = connect()(code, data=data, scheme=scheme, ids=learners)
    # lda and qda in R choose at random between classes that are within 1e-5 of a tie.
    return Timing(our_time, {"mlr": theirs["time"][0]}, difference(scores, theirs["scores"], 1e-3, learners[0]), 3)


ROWS: Rows = {"Nested 5 × 3 CV of a 9-point SVM grid on iris": nested} | {
    f"{name}, {shape[0]:,} × {shape[1]}": functools.partial(race, learners, shape, scheme)
    for name, learners, shape, scheme in WORKLOADS
}
