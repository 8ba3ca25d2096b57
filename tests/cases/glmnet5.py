"""The iterates of glmnet 5.0: family objects, and Cox models with `cox_solver="5.0"`."""

import numpy as np

import cvwrapr_py as cw
from tests.cases.glmnet import SHORT
from tests.harness.calls import curve, in_r, model_case

PATH = """
a$x <- a$x + shift
fit <- do.call(glmnet, a)
list(lambda_ = fit$lambda[1:2], count = length(fit$lambda), npasses = fit$npasses, nulldev = fit$nulldev,
     last = coef(fit)[, length(fit$lambda)], sums = Matrix::rowSums(coef(fit)), dev_ratio = sum(fit$dev.ratio))
"""


def _path(family, y, shift=0.0, **options):
    """`shift` moves every column off centre, which is what slows that version's Cox solver."""

    def ours(a):
        fit = cw.glmnet(**a | {"x": a["x"] + shift if shift else a["x"]})
        table = cw.coef(fit).to_numpy()
        sizes = {"count": len(fit.lambda_), "npasses": fit.npasses, "nulldev": fit.nulldev}
        sums = {"sums": table.sum(axis=1), "dev_ratio": fit.dev_ratio.sum()}
        return {"lambda_": fit.lambda_[:2], "last": table[:, -1], **sizes, **sums}

    code = PATH if shift else PATH.replace("a$x <- a$x + shift", "")
    return model_case(f"shift {shift}", ours, lambda r, a: in_r(r, code, a, shift=shift), family, y, **options)


OPTIONS = [
    {"weights": True, "offset": True, "alpha": 0.4},
    {"alpha": 0, "penalty_factor": [0, 2, 1, 1, 1, np.inf], "weights": True},
    {"exclude": [0, 4], "lambda_": [0.2, 0.05, 0], "standardize": False},
    {"is_sparse": True, "lower_limits": -0.05, "upper_limits": 0.1},
]
FAMILIES = [
    *((cw.binomial(link), "binary") for link in ("probit", "cloglog")),
    (cw.quasibinomial(), "pairs"),
    *((family, "count") for family in (cw.poisson(), cw.quasipoisson(), cw.negative_binomial(3))),
    *((family, "positive") for family in (cw.gaussian(), cw.gaussian("log"), cw.Gamma(), cw.Gamma("identity"))),
]
CASES = [_path(family, y, nlambda=30) for family, y in FAMILIES]
CASES += [_path(cw.binomial("probit"), "pairs", **SHORT | options) for options in OPTIONS]
CASES += [
    _path(cw.Gamma("log"), "positive", intercept=False, **SHORT),
    _path(cw.Gamma("log"), "positive", inputs="wide", **SHORT | {"lambda_min_ratio": 0.3}),
]

for ties in ("breslow", "efron"):
    five = {"cox_solver": "5.0", "cox_ties": ties}
    CASES += [_path("cox", y, 10.0, **five) for y in ("surv", "surv tied", "surv tied start strata")]
    CASES += [_path("cox", "surv tied", **five, **SHORT | options) for options in OPTIONS]

CV = "set.seed(3); curve(do.call(cv.glmnet, a))"
CASES += [
    model_case("cv", lambda a: curve(cw.cv_glmnet(**a, rng=cw.RNG(3))), lambda r, a: in_r(r, CV, a), family, y, **more)
    for family, y, more in [
        (cw.binomial("probit"), "binary", SHORT | {"nfolds": 4}),
        (cw.Gamma("log"), "positive", SHORT | {"nfolds": 4, "offset": True}),
        ("cox", "surv tied strata", SHORT | {"cox_solver": "5.0", "cox_ties": "efron", "weights": True}),
    ]
]
