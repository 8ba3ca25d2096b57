"""The example scripts, against the R scripts that they stand for."""

import contextlib
import functools
import io
import runpy
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer

from tests.harness.case import Case
from tests.harness.session import PREVIOUS, ROOT


@functools.cache
def run_example(name):
    """A script's variables, with what it printed and the sizes of the files that it wrote."""
    printed = io.StringIO()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), contextlib.redirect_stdout(printed):
        variables = runpy.run_path(str(ROOT / "scripts/examples" / f"{name}.py"))
        files = {path.name: path.stat().st_size for path in Path("output").iterdir()}
    plt.close("all")
    return variables | {"printed": printed.getvalue(), "files": files}


def _cancer_in_r(code):
    x, y = load_breast_cancer(return_X_y=True)
    return lambda r, _: r(f"set.seed(1); {code}", x=x, y=y)


def _cancer_curve(_):
    cv = run_example("breast_cancer")["cv"]
    return {"cvm": cv.cvm, "cvsd": cv.cvsd, "coef": run_example("breast_cancer")["coef"]}


CANCER = """
cv <- kfoldcv(x, y, glmnet, predict, family = "binomial", keep = TRUE,
              train_params = list(family = "binomial"), predict_params = list(type = "response"))
errors <- computeError(cv$fit.preval, y, cv$lambda, cv$foldid, "class", "binomial")
list(printed = c(capture.output(cv), "", capture.output(errors)))
"""
CANCER_WITHOUT_CVWRAPR = """
cv <- cv.glmnet(x, y, family = "binomial")
list(cvm = cv$cvm, cvsd = cv$cvsd, coef = drop(as.matrix(coef(cv))))
"""
VIGNETTE = """
set.seed(1)
x <- matrix(rnorm(1000), 100)
y <- x[, 1] + x[, 2] + rnorm(100)
folds <- sample(rep_len(1:5, 100))
run <- \\(y, family, measure) kfoldcv(x, y, glmnet, predict, measure, family, train_params = list(family = family),
                                     predict_params = list(type = "response"), foldid = folds, keep = TRUE)
again <- \\(cv, y, ...) computeError(cv$fit.preval, y, cv$lambda, folds, ...)$cvm
times <- Surv(exp(y), rep_len(0:1, 100))
two <- run(y > 0, "binomial", "deviance")
ranks <- run(times, "cox", "C")
list(binomial = two$cvm, misclass = again(two, y > 0, "class", "binomial"), concordance = ranks$cvm,
     grouped = run(times, "cox", "deviance")$cvm, ungrouped = again(ranks, times, "deviance", "cox", grouped = FALSE))
"""

CASES = [
    Case(
        "breast cancer",
        lambda _: {"printed": run_example("breast_cancer")["printed"].split("\n")[:11]},
        _cancer_in_r(CANCER),
        cvwrapr=True,
    ),
    Case("breast cancer by cv.glmnet", _cancer_curve, _cancer_in_r(CANCER_WITHOUT_CVWRAPR)),
    Case(
        "vignette",
        lambda _: {name: curve.cvm for name, curve in run_example("compute_error")["curves"].items()},
        lambda r, _: r(VIGNETTE),
        rtol=1e-6,
        environment=PREVIOUS,
        cvwrapr=True,
    ),
]
