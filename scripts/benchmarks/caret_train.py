"""caret's train on data shaped like the German credit data: 1,000 rows of 20 coded columns, and 30% bad risks."""

from typing import Any

import numpy as np
import pandas as pd

import cvwrapr_py as cw
from scripts.benchmarks.timing import R_TIMER, Rows, Timing, difference, timed
from tests.harness.session import connect

TITLE = "caret"
_IN_R = """
library(caret)
control <- trainControl("repeatedcv", 10, repeats)
more <- if (method == "glmStepAIC") list(trace = 0)
run <- function() {
  set.seed(1)
  fit <<- do.call(train, c(list(y ~ ., d, method = method, trControl = control, tuneLength = 10), more))
}
once <- function(f) if ((first <- system.time(f())[["elapsed"]]) > 2) first else best(f)
invisible(train(y ~ x0 + x1, d, method = method, trControl = trainControl("cv", 2), trace = 0))
alone <- once(run)
doParallel::registerDoParallel(2)
on_two <- once(run)
foreach::registerDoSEQ()
list(alone = alone, on_two = on_two, accuracy = fit$results$Accuracy)
"""


def credit() -> pd.DataFrame:
    random = np.random.default_rng(1)
    z = random.normal(size=(1000, 20)) + 0.4 * random.normal(size=(1000, 1))
    x = np.column_stack([np.exp(0.6 * z[:, :3] + [3, 8, 3.5]).round(), (z[:, 3:] + 2.5).round().clip(1, 4)])
    risk = z @ (0.7 * (-0.8) ** np.arange(20)) - 1.1
    return (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(y=pd.Categorical(np.where(random.logistic(size=1000) < risk, "bad", "good")))
    )


def _train(method: str, repeats: int, goal: float) -> Timing:
    data = credit()

    def run() -> Any:
        control = cw.caret.trainControl("repeatedcv", 10, repeats)
        return cw.caret.train("y ~ .", data, method=method, trControl=control, tuneLength=10, rng=cw.RNG(1))

    fit, seconds = timed(run)
    theirs = connect()(R_TIMER + _IN_R, d=data, method=method, repeats=repeats)
    peers = {"R": theirs["alone"].item(), "R, 2 workers": theirs["on_two"].item()}
    return Timing(seconds, peers, difference(fit.results["Accuracy"], theirs["accuracy"], 1e-8, method), goal)


ROWS: Rows = {
    "`train`, glmnet, `tuneLength=10`, 5 × 10 folds, 1,000 × 20": lambda: _train("glmnet", 5, 8),
    "`train`, glm, 5 × 10 folds, 1,000 × 20": lambda: _train("glm", 5, 5),
    "`train`, glmStepAIC, 10 folds, 1,000 × 20": lambda: _train("glmStepAIC", 1, 10),
}
