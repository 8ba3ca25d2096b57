"""glmnet 5.0's iterates for family objects and Cox models, and its `relax.glmnet`, `bigGlm` and `makeX`."""

import functools

import numpy as np
import pandas as pd

import cvwrapr_py as cw
from tests.cases.glmnet import SHORT
from tests.harness.calls import curve, in_r, model_case
from tests.harness.case import Case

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

RELAXED = """
fit <- do.call(glmnet, a[!names(a) %in% c("maxp", "path")])
later <- do.call(relax.glmnet, c(list(fit), a[names(a) %in% c("x", "y", "weights", "maxp", "path")]))
list(later = layers(later$relaxed$beta), at_once = layers(do.call(glmnet, c(a, relax = TRUE))$relaxed$beta))
"""


def _relaxed(a):
    again = {name: a[name] for name in ("x", "y", "weights", "maxp", "path") if name in a}
    fit = cw.glmnet(**{name: value for name, value in a.items() if name not in ("maxp", "path")})
    return {"later": cw.relax_glmnet(fit, **again).relaxed.beta, "at_once": cw.glmnet(**a, relax=True).relaxed.beta}


CASES += [
    model_case("relax", _relaxed, lambda r, a: in_r(r, RELAXED, a), family, y, **SHORT | more)
    for family, y, more in [
        ("gaussian", "real", {"maxp": 3, "weights": True}),
        ("binomial", "binary", {"path": True}),
        (cw.Gamma("log"), "positive", {}),
    ]
]

BIG = "fit <- do.call(bigGlm, a); list(coef = drop(layers(coef(fit))), dev_ratio = fit$dev.ratio)"


def _big(a):
    fit = cw.bigGlm(**a)
    return {"coef": cw.coef(fit), "dev_ratio": fit.dev_ratio}


CASES += [
    model_case("bigGlm", _big, lambda r, a: in_r(r, BIG, a), family, y, **more)
    for family, y, more in [
        ("gaussian", "real", {"lower_limits": 0, "weights": True}),
        ("binomial", "binary", {"path": True, "is_sparse": True}),
        ("multinomial", "label", {}),
        ("cox", "surv tied", {"cox_solver": "5.0", "cox_ties": "efron"}),
    ]
]


def _frames(table):
    """Missing values in each kind of column, a level that is not used, and one that only the test rows have."""
    rows = table[:9]
    frame = pd.DataFrame(
        {
            "number": rows["x0"].where(np.arange(9) % 4 > 0),
            "text": ["u", "v", None, "u", "t", "v", "w", None, "u"],
            "flag": pd.array([True, None, False, True, True, False, None, True, False], "boolean"),
            "size": pd.Categorical(["lo", "hi", "lo", None, "lo", "hi", "hi", "lo", None], ["lo", "hi", "mid"], True),
        }
    )
    return {"train": frame[:6], "test": frame[6:]}


def _made(table, **options):
    x, xtest = cw.makeX(**_frames(table), **options)
    return {"x": x, "xtest": xtest, "names": list(x.columns), "alone": cw.makeX(_frames(table)["train"], **options)}


MAKE_X = """
both <- makeX(train, test, na.impute = impute)
list(x = both$x[, ], xtest = both$xtest, names = colnames(both$x), alone = makeX(train, na.impute = impute)[, ])
"""
CASES += [
    Case(
        f"makeX {options}",
        functools.partial(_made, **options),
        lambda r, table, impute=options["na_impute"]: r(MAKE_X, **_frames(table), impute=impute),
        "tall",
    )
    for options in ({"na_impute": False}, {"na_impute": True}, {"na_impute": True, "sparse": True})
]
