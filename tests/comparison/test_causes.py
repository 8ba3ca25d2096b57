"""Each cause that compare names, provoked in R and read from R's file."""

import numpy as np
import pandas as pd
import pytest

import cvwrapr_py as cw
from tests.harness.calls import response
from tests.harness.inputs import predictors, stored
from tests.harness.session import CURRENT, PREVIOUS

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore::UserWarning")]
d = stored("tall")
x, f, real, binary, s = predictors(d), d["foldid"].to_numpy(), d["real"], d["binary"], response(d, "surv")
ETA = np.outer(x[:, 0], [0, 0.1, 0.2])
CENSORED = cw.Surv(d["time"], d["status"] * (f != 1))
STRATA = response(d, "surv strata")
ZERO = np.exp(ETA) * (np.arange(360).reshape(120, 3) > 0)
WILD = cw.Surv(np.where(np.arange(120) % 2, 5, 0), np.where(np.arange(120) % 2, 5, 0) + d["weights"], np.ones(120))
SETUP = """
y <- d$real; s <- Surv(d$time, d$status); f <- d$foldid; set.seed(1); response <- list(type = "response")
scored <- function(p, y, measure, family, ...) computeError(p, y, 3:1, f, measure, family, ...)
"""


def scored(predmat, y, measure, family, **more):
    return cw.computeError(predmat, y, [3, 2, 1], f, measure, family, **more)


def lasso(y, **more):
    return cw.kfoldcv(x, y, cw.glmnet, foldid=f, **more)


BY_GLMNET = [
    ("other folds", lambda: cw.cv_glmnet(x, real, rng=cw.RNG(2)), "cv.glmnet(x, y, keep = TRUE)"),
    ("other folds, probably", lambda: cw.cv_glmnet(x, real, rng=cw.RNG(2)), "cv.glmnet(x, y)"),
    (
        "R's sampler before 3.6",
        lambda: cw.cv_glmnet(x, real, rng=cw.RNG(1)),
        "set.seed(1, sample.kind = 'Rounding'); cv.glmnet(x, y, keep = TRUE)",
    ),
    (
        "R's sampler before 3.6",
        lambda: cw.cv_glmnet(x, real, rng=cw.RNG(1, "Rounding")),
        "cv.glmnet(x, y, keep = TRUE)",
    ),
    ("another grid", lambda: cw.cv_glmnet(x, real, foldid=f), "cv.glmnet(x, y, foldid = f, nlambda = 50)"),
    ("another grid", lambda: cw.glmnet(x, real, dfmax=2), "glmnet(x, y)"),
    ("another measure", lambda: cw.cv_glmnet(x, real, foldid=f), "cv.glmnet(x, y, foldid = f, type.measure = 'mae')"),
    ("another family", lambda: cw.glmnet(x, binary), "glmnet(x, d$binary, 'binomial')"),
    ("other arguments", lambda: cw.glmnet(x, real), "glmnet(x, y, alpha = 0.5)"),
    ("other arguments", lambda: cw.cv_glmnet(x, real, foldid=f), "cv.glmnet(x, y, foldid = f, grouped = FALSE)"),
    ("other data", lambda: cw.glmnet(x, real), "glmnet(x[-1, ], y[-1])"),
    ("other data", lambda: cw.glmnet(x, real), "glmnet(x, y, weights = d$weights)"),
    (
        "other data, probably",
        lambda: cw.glmnet(x, real, lambda_=[0.5, 0.1, 0.01]),
        "x[1, 1] <- x[1, 1] + 1; glmnet(x, y, lambda = c(0.5, 0.1, 0.01))",
    ),
    ("other arguments", lambda: cw.glmnet(x, real), "glmnet(x, y, relax = TRUE)"),
    ("a path that did not converge", lambda: cw.glmnet(x, real, maxit=40), "glmnet(x, y)"),
    (
        "another order of columns",
        lambda: cw.glmnet(d[["x0", "x1"]], real),
        "glmnet(as.matrix(d[c('x1', 'x0')]), y)",
    ),
    (
        "nearly separable classes",
        lambda: cw.glmnet(x, (x[:, 0] > 0).astype(int) + (x[:, 0] > 2), "multinomial"),
        "glmnet(x, (x[, 1] > 0) + (x[, 1] > 2), 'multinomial')",
    ),
    ("other names", lambda: cw.glmnet(pd.DataFrame(x), real), "glmnet(x, y)"),
    (
        "another order of classes",
        lambda: cw.glmnet(x, d["label"], "multinomial"),
        "glmnet(x, factor(d$label, c('A', 'a', 'b')), 'multinomial')",
    ),
    ("convergence tolerance", lambda: cw.glmnet(x, real, thresh=1e-12), "glmnet(x, y)"),
    (
        "convergence tolerance",
        lambda: cw.glmnet(x, binary, cw.binomial("cloglog"), control={"epsnr": 1e-12}),
        "glmnet(x, d$binary, binomial('cloglog'))",
    ),
    ("a column of the opposite sign", lambda: cw.glmnet(x * [1, -1, 1, 1, 1, 1], real), "glmnet(x, y)"),
    ("a column of the opposite sign", lambda: cw.glmnet(x * [-1, 1, 1, 1, 1, 1], s, "cox"), "glmnet(x, s, 'cox')"),
    ("a column in other units", lambda: cw.glmnet(x * [12, 1, 1, 1, 1, 1], real), "glmnet(x, y)"),
    ("a column with another origin", lambda: cw.glmnet(x - [50, 0, 0, 0, 0, 0], real), "glmnet(x, y)"),
    (
        "a column that R takes for constant, probably",
        lambda: cw.glmnet(x * [1e-9, 1, 1, 1, 1, 1], binary, cw.binomial("probit")),
        "x[, 1] <- x[, 1] * 1e-9; glmnet(x, d$binary, binomial('probit'))",
    ),
    (
        "a halved step, probably",
        lambda: cw.glmnet(x, binary, cw.binomial("log"), nlambda=5, lambda_min_ratio=0.2),
        "glmnet(x, d$binary, binomial('log'), nlambda = 5, lambda.min.ratio = 0.2)",
    ),
    (
        "unpenalised columns of a sparse x, probably",
        lambda: cw.glmnet(x, binary, cw.binomial("probit"), penalty_factor=[0, 1, 1, 1, 1, 1]),
        "glmnet(Matrix(x, sparse = TRUE), d$binary, binomial('probit'), penalty.factor = c(0, 1, 1, 1, 1, 1))",
    ),
    (
        "the Cox solver of another glmnet version",
        lambda: cw.cv_glmnet(x, s, family="cox", foldid=f),
        "cv.glmnet(x, s, family = 'cox', foldid = f)",
    ),
    (
        "the Cox scale of another glmnet version",
        lambda: cw.cv_glmnet(x, s, family="cox", foldid=f, cox_scale="events"),
        "cv.glmnet(x, s, family = 'cox', foldid = f)",
    ),
    (
        "Cox with an offset",
        lambda: cw.cv_glmnet(x, s, offset=d["offset"], family="cox", foldid=f, type_measure="C"),
        "cv.glmnet(x, s, offset = d$offset, family = 'cox', foldid = f, type.measure = 'C')",
    ),
    ("a path of one or two lambdas", lambda: cw.glmnet(x, real, nlambda=2), "glmnet(x, y, nlambda = 2)"),
    (
        "a coefficient limit of 0",
        lambda: cw.glmnet(x[:, [1, 3]], binary, "binomial", lower_limits=0),
        "glmnet(x[, c(2, 4)], d$binary, 'binomial', lower.limits = 0)",
    ),
    (
        "non-zero limits with several classes or responses",
        lambda: cw.glmnet(x, response(d, "matrix"), "mgaussian", lower_limits=-0.3, upper_limits=0.1),
        "glmnet(x, cbind(d$y1, d$y2, d$y3), 'mgaussian', lower.limits = -0.3, upper.limits = 0.1)",
    ),
    (
        "nulldev for mgaussian with no intercept",
        lambda: cw.glmnet(x, response(d, "matrix"), "mgaussian", intercept=False),
        "glmnet(x, cbind(d$y1, d$y2, d$y3), 'mgaussian', intercept = FALSE)",
    ),
]
LINE = "real ~ x0 + x1 + label"
BY_GLMNET += [
    ("other terms", lambda: cw.lm("real ~ x0", d), "lm(real ~ x0 + x1, d)"),
    ("other data", lambda: cw.lm("real ~ x0", d), "lm(real ~ x0, d, subset = x1 > 0)"),
    ("another family", lambda: cw.glm("binary ~ x0", "binomial", d), "glm(binary ~ x0, binomial('probit'), d)"),
    ("another coding", lambda: cw.lm(LINE, d), f"d$label <- factor(d$label, c('b', 'a', 'A')); lm({LINE}, d)"),
    ("convergence tolerance", lambda: cw.glm("count ~ x0", "poisson", d), "glm(count ~ x0, poisson, d, epsilon = 0.1)"),
    (
        "other folds",
        lambda: cw.cv_glm(d, cw.lm(LINE, d), K=5, rng=cw.RNG(2)),
        f"boot::cv.glm(d, glm({LINE}, data = d), K = 5)",
    ),
    (
        "R's sampler before 3.6",
        lambda: cw.cv_glm(d, cw.lm(LINE, d), K=5, rng=cw.RNG(1, "Rounding")),
        f"boot::cv.glm(d, glm({LINE}, data = d), K = 5)",
    ),
    (
        "an lm, or rows dropped by the fit, in cv_glm",
        lambda: cw.cv_glm(d, cw.lm(LINE, d), K=5),
        f"boot::cv.glm(d, lm({LINE}, d), K = 5)",
    ),
]
BY_OLD_GLMNET = [
    (
        "the Cox solver of another glmnet version",
        lambda: cw.glmnet(x, s, "cox", cox_solver="5.0"),
        "glmnet(x, s, 'cox')",
    ),
    (
        "glmnet 4.1's fault with a censoring tied to an event, probably",
        lambda: cw.glmnet(x, cw.Surv(np.ceil(40 * d["time"]) + 300, d["status"]), "cox"),
        "glmnet(x, Surv(ceiling(40 * d$time) + 300, d$status), 'cox')",
    ),
    ("the single-precision Cox grid of glmnet 4.1", lambda: cw.glmnet(x, s, "cox"), "glmnet(x, s, 'cox')"),
    (
        "Cox with an offset",
        lambda: cw.cv_glmnet(x, s, offset=d["offset"], family="cox", foldid=f, keep=True),
        "cv.glmnet(x, s, offset = d$offset, family = 'cox', foldid = f, keep = TRUE)",
    ),
]
BY_CVWRAPR = [
    (
        "Poisson deviance with zero counts",
        lambda: scored(np.exp(ETA), d["count"], "deviance", "poisson"),
        "scored(exp(eta), d$count, 'deviance', 'poisson')",
    ),
    (
        "an infinite loss",
        lambda: scored(ZERO, d["positive"], "deviance", "poisson"),
        "p <- exp(eta); p[1] <- 0; scored(p, d$positive, 'deviance', 'poisson')",
    ),
    (
        "a fold with no score",
        lambda: scored(ETA, real, "mse", "gaussian", weights=f != 1),
        "scored(eta, y, 'mse', 'gaussian', weights = 0 + (f != 1))",
    ),
    (
        "a Cox fold with no events",
        lambda: lasso(CENSORED, family="cox"),
        """kfoldcv(x, Surv(d$time, d$status * (f != 1)), glmnet, predict, family = 'cox', foldid = f,
        train_params = list(family = 'cox'), predict_params = response)""",
    ),
    (
        "C-index with strata",
        lambda: scored(np.exp(ETA), STRATA, "C", "cox"),
        "scored(exp(eta), stratifySurv(s, d$stratum), 'C', 'cox')",
    ),
    (
        "binomial() with a factor or two-column y",
        lambda: cw.computeError(1 / (1 + np.exp(ETA[:, 1:])), np.c_[binary, 1 - binary], [2, 1], f, "mse", cw.binomial),
        """p <- structure(plogis(-eta[, 2:3]), family = binomial())
        computeError(p, cbind(d$binary, 1 - d$binary), 2:1, f, 'mse', binomial())""",
    ),
    (
        "Cox deviance with extreme risks or zero weights",
        lambda: scored(np.exp(np.outer(WILD.start, [0, 1, 20])), WILD, "deviance", "cox", grouped=False),
        """start <- c(0, 5)[2 - seq(120) %% 2]
        scored(exp(outer(start, c(0, 1, 20))), Surv(start, start + d$weights, rep(1, 120)),
        'deviance', 'cox', grouped = FALSE)""",
    ),
    (
        "lambda_ only in train_params",
        lambda: lasso(real, train_params={"lambda": [1, 0.1]}),
        "kfoldcv(x, y, glmnet, predict, foldid = f, train_params = list(lambda = c(1, 0.1)))",
    ),
    (
        "glmnet given no type",
        lambda: lasso(binary, family="binomial"),
        """kfoldcv(x, d$binary, glmnet, predict, family = 'binomial', foldid = f, keep = TRUE,
        train_params = list(family = 'binomial'))""",
    ),
    (
        "glmnet given no family",
        lambda: lasso(binary, family="binomial"),
        "kfoldcv(x, d$binary, glmnet, predict, family = 'binomial', foldid = f)",
    ),
    (
        "family only in train_params",
        lambda: lasso(binary, train_params={"family": "binomial"}),
        """kfoldcv(x, d$binary, glmnet, predict, foldid = f, train_params = list(family = 'binomial'),
        predict_params = response)""",
    ),
    (
        "a lambda whose cvsd is undefined",
        lambda: scored(np.exp(ETA) * [0, 1, 1], d["positive"], "deviance", "poisson"),
        "p <- exp(eta); p[, 1] <- 0; scored(p, d$positive, 'deviance', 'poisson')",
    ),
    (
        "other out-of-fold predictions",
        lambda: lasso(real, keep=True),
        "kfoldcv(x, y, glmnet, function(...) predict(...) + 0.01, foldid = f, keep = TRUE)",
    ),
    ("cannot tell", lambda: scored(ETA, real, "mse", "gaussian"), "scored(eta, rev(y), 'mse', 'gaussian')"),
]
CASES = [(*case, CURRENT, False) for case in BY_GLMNET] + [(*case, PREVIOUS, False) for case in BY_OLD_GLMNET]
CASES += [(*case, CURRENT, True) for case in BY_CVWRAPR]


@pytest.mark.parametrize(("cause", "ours", "code", "environment", "cvwrapr"), CASES, ids=[case[0] for case in CASES])
def test_cause(cause, ours, code, environment, cvwrapr, open_r, tmp_path):
    path = str(tmp_path / "a.rds")
    open_r(environment, cvwrapr)(f"{SETUP}saveRDS({{{code}}}, path)", x=x, d=d, eta=ETA, path=path)
    report = cw.compare(ours(), path)
    # Cox fits also differ a little, by the version of glmnet.
    named = [found.name for found in report.causes if found.name == cause or "Cox solver" not in found.name]
    assert [name for name in named if name == cause or "Cox grid" not in name] == [cause], report
    assert not report.ok
    assert cause in report.to_frame()["cause"].str.cat()


def test_a_large_port_differs_by_rounding_only_if_it_is_right(r, tmp_path):
    random, path = np.random.default_rng(1), str(tmp_path / "a.rds")
    large, folds = random.normal(size=(11000, 300)), np.arange(11000) % 3 + 1
    large[:, 1] = large[:, 0] + 0.03 * large[:, 1]
    y = (large[:, 0] + large[:, 2] + random.logistic(size=len(large)) > 0).astype(int)
    call = "cv.glmnet(x, y, family = 'binomial', foldid = f, nlambda = 15, lambda.min.ratio = 0.03, keep = TRUE)"
    r(f"saveRDS({call}, path)", x=large, y=y, f=folds, path=path)

    def verdict(x=large, foldid=folds):
        ours = cw.cv_glmnet(x, y, family="binomial", foldid=foldid, nlambda=15, lambda_min_ratio=0.03, keep=True)
        return cw.compare(ours, path, rtol=1e-11).verdict.partition(":")[0]

    assert verdict() == "DIFFERS FROM R ON PURPOSE"
    edited = large.copy()
    edited[0, 2] += 0.1
    for wrong in (edited, large * np.sqrt(11000 / 10999), large + (np.arange(300) == 2)):
        assert verdict(wrong) == "DIFFERS FROM R"
    assert verdict(foldid=np.r_[2, 1, folds[2:]]) == "DIFFERS FROM R"


def test_other_folds_are_not_blamed_when_the_fits_differ(r, tmp_path):
    path, edited = str(tmp_path / "a.rds"), x.copy()
    edited[5, 3] += 1e-3
    r(f"{SETUP}saveRDS(cv.glmnet(x, s, family = 'cox', foldid = f), path)", x=x, d=d, path=path)
    report = cw.compare(cw.cv_glmnet(edited, s, family="cox", foldid=f, cox_solver="5.0"), path)
    assert not report.ok
    assert "other folds, probably" not in [cause.name for cause in report.causes]
