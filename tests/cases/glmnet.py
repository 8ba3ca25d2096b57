"""Paths, predictions and printouts of single fits."""

import numpy as np

import cvwrapr_py as cw
from tests.harness.calls import in_r, model_arguments, model_case, our_path, r_path
from tests.harness.case import Case
from tests.harness.inputs import predictors

FAMILIES = [
    ("gaussian", "real"),
    ("binomial", "binary"),
    ("poisson", "count"),
    ("cox", "surv tied"),
    ("multinomial", "label"),
    ("mgaussian", "matrix"),
]
SHORT = {"nlambda": 6, "lambda_min_ratio": 0.05}
OPTIONS = [
    {"weights": True, "alpha": 0.4},
    {"offset": True, "standardize": False},
    {"alpha": 0, "penalty_factor": [0, 2, 1, 1, 1, np.inf]},
    {"exclude": [0, 4], "lambda_": [0.01, 0.2, 0.05]},
    {"dfmax": 2, "nlambda": 20},
    {"pmax": 3, "nlambda": 20},
    {"lower_limits": 0},
]
TIGHT = {"lambda_": [0.1, 0.03, 0.01], "control": {"thresh": 1e-15, "epsnr": 1e-14, "mxitnr": 200}}


def _path(family, y, **options):
    return model_case("path", our_path, r_path, family, y, **options)


CASES = [_path(family, y, **SHORT | options) for family, y in FAMILIES for options in OPTIONS]
for family, y in FAMILIES:
    if family != "cox":
        CASES += [
            _path(family, y, is_sparse=True, weights=True, **SHORT),
            _path(family, y, is_sparse=True, **SHORT, alpha=0.5),
        ]
    if family not in ("cox", "mgaussian"):
        CASES += [_path(family, y, intercept=False, **SHORT)]
    if family not in ("multinomial", "mgaussian"):
        CASES += [_path(family, y, lower_limits=-0.05, upper_limits=0.1, **SHORT)]
CASES += [
    _path("gaussian", "real", type_gaussian="naive", **SHORT),
    _path("gaussian", "real", control={"fdev": 0.01, "mnlam": 8, "eps": 0.001}),
    _path("gaussian", "real", control={"devmax": 0.2}),
    _path("gaussian", "real", maxit=20),
    _path("binomial", "pairs", weights=True, **SHORT),
    _path("binomial", "binary", type_logistic="modified.Newton", **SHORT),
    _path("multinomial", "four", alpha=0.6, **SHORT),
    _path("multinomial", "shares", type_multinomial="grouped", **SHORT),
    _path("mgaussian", "matrix", standardize_response=True, **SHORT),
]

# These are held to R's converged answer, not to its iterates.
CONVERGED = [
    *((cw.binomial(link), "binary") for link in ("logit", "probit", "cauchit", "cloglog")),
    *((family, "count") for family in (cw.poisson(), cw.quasipoisson(), cw.negative_binomial(3))),
    *(
        (family, "positive")
        for family in (cw.gaussian(), cw.Gamma("log"), cw.inverse_gaussian("log"), cw.gaussian("log"))
    ),
    (cw.quasibinomial(), "pairs"),
    *(("cox", y) for y in ("surv strata", "surv start", "surv tied start strata")),
]
CASES += [_path(family, y, converged=True, weights=True, alpha=0.7, **TIGHT) for family, y in CONVERGED]
CASES += [
    _path(cw.binomial("probit"), "binary", converged=True, offset=True, is_sparse=True, upper_limits=0.1, **TIGHT),
    _path("cox", "surv", converged=True, is_sparse=True, **TIGHT),
    _path("cox", "surv tied", converged=True, cox_ties="efron", weights=True, **TIGHT),
    _path("cox", "surv tied start strata", converged=True, cox_ties="efron", offset=True, **TIGHT),
]

WHOLE_PATH = """
fit <- do.call(glmnet, a)
list(df = fit$df, npasses = fit$npasses, last = tail(fit$lambda, 1), dev_ratio = tail(fit$dev.ratio, 1))
"""


def _whole_path(arguments):
    fit = cw.glmnet(**arguments)
    return {"df": fit.df, "npasses": fit.npasses, "last": fit.lambda_[-1], "dev_ratio": fit.dev_ratio[-1]}


# The same number of passes shows the same iterates, and the same length the same early stop.
CASES += [
    model_case("passes", _whole_path, lambda r, a: in_r(r, WHOLE_PATH, a), family, y, inputs=inputs)
    for family, y in FAMILIES
    for inputs in (["tall"] if family == "cox" else ["tall", "wide"])
]

PREDICTIONS = """
fit <- do.call(glmnet, a)
s <- c(50, 0.0731, fit$lambda[3], 0)
at <- \\(type) predict(fit, a$x[1:3, ], s, type = type, newoffset = head(a$offset, 3))
exact <- coef(fit, s = 0.0731, exact = TRUE, x = a$x, y = a$y, offset = a$offset)
list(link = at("link"), response = at("response"), coef = layers(coef(fit, s = s)), exact = drop(layers(exact)),
     class = if (is.null(fit$classnames)) "" else at("class"), printed = tail(capture.output(print(fit)), 7))
"""


def _predictions(a):
    fit = cw.glmnet(**a)
    s = [50, 0.0731, fit.lambda_[2], 0]

    def at(kind):
        return cw.predict(fit, a["x"][:3], s, kind, newoffset=a["offset"][:3])

    return {
        "link": at("link"),
        "response": at("response"),
        "coef": cw.coef(fit, s).to_numpy().reshape(-1, *fit.beta.shape[1:-1], 4),
        "exact": cw.coef(fit, 0.0731, exact=True, x=a["x"], y=a["y"], offset=a["offset"]),
        "class": "" if fit.classnames is None else at("class").astype(str),
        "printed": str(fit).split("\n")[-7:],
    }


CASES += [
    model_case("predict", _predictions, lambda r, a: in_r(r, PREDICTIONS, a), family, y, offset=True, **SHORT)
    for family, y in FAMILIES
]

RELAXED = """
fit <- do.call(glmnet, a)
list(relaxed = layers(fit$relaxed$beta), blend = layers(coef(fit, s = c(0.2, 0.03), gamma = 0.3)),
     printed = tail(capture.output(print(fit)), 9))
"""


def _relaxed(a):
    fit = cw.glmnet(**a)
    blend = cw.coef(fit, [0.2, 0.03], gamma=0.3).to_numpy().reshape(-1, *fit.beta.shape[1:-1], 2)
    return {"relaxed": fit.relaxed.beta, "blend": blend, "printed": str(fit).split("\n")[-9:]}


CASES += [
    model_case("relax", _relaxed, lambda r, a: in_r(r, RELAXED, a), family, y, relax=True, **SHORT)
    for family, y in FAMILIES
]


def _with_gap(a):
    """A wide path passes 3 short of the rows and comes back, so some lambdas in the middle have no refit."""
    return {"blend": cw.coef(cw.glmnet(**a | {"x": a["x"][:14, :40], "y": a["y"][:14]}), gamma=0).sum()}


GAP = "a$x <- a$x[1:14, 1:40]; a$y <- a$y[1:14]; list(blend = colSums(coef(do.call(glmnet, a), gamma = 0)))"
CASES += [model_case("relax gap", _with_gap, lambda r, a: in_r(r, GAP, a), "gaussian", "real", "wide", relax=True)]


def _filtered(table):
    a = model_arguments(table, "gaussian", "real", **SHORT)
    return our_path(a | {"exclude": lambda x, y: np.flatnonzero(x.T @ (y - y.mean()) < 0)})["beta"]


CASES += [
    Case(
        "exclude as a function",
        lambda table: {"beta": _filtered(table)},
        lambda r, table: r(
            "list(beta = glmnet(x, y, nlambda = 6, lambda.min.ratio = 0.05,"
            " exclude = function(x, y, ...) which(crossprod(x, y - mean(y)) < 0))$beta)",
            x=predictors(table),
            y=table["real"],
        ),
        "tall",
    )
]
