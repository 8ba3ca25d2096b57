"""cvwrapr's own functions."""

import numpy as np

import cvwrapr_py as cw
from tests.harness.calls import curve, in_r, model_arguments, response
from tests.harness.case import Case
from tests.harness.inputs import predictors
from tests.harness.session import CURRENT, PREVIOUS


def _predictions(table, family):
    """Rounded, so that some are tied."""
    x, kind = predictors(table), "binomial" if getattr(family, "is_binomial", False) else family
    if kind in ("multinomial", "mgaussian"):
        eta = x[:, :3, None] * np.linspace(0, 0.6, 4)
        return eta if kind == "mgaussian" else np.exp(eta) / np.exp(eta).sum(axis=1, keepdims=True)
    eta = np.round(x[:, :1] - x[:, 1:2]) * np.linspace(0, 0.4, 4)
    return 1 / (1 + np.exp(-6 * eta)) if kind == "binomial" else np.exp(eta)


# cvwrapr reads a family object from the matrix, not from its argument.
COMPUTE_ERROR = 'attr(a$predmat, "family") <- a$family; curve(do.call(computeError, a))'


def _compute_error(family, y, measure, grouped, weighted):
    def arguments(table):
        given = {"predmat": _predictions(table, family), "y": response(table, y), "lambda_": [4, 3, 2, 1]}
        given |= {"foldid": 10 - 2 * table["foldid"], "type_measure": measure, "family": family, "grouped": grouped}
        return given | ({"weights": table["weights"]} if weighted else {})

    name = family if isinstance(family, str) else f"{family.family}({family.link.name})"
    return Case(
        f"computeError {name} {y} {measure} grouped={grouped} weighted={weighted}",
        lambda table: curve(cw.computeError(**arguments(table))),
        lambda r, table: in_r(r, COMPUTE_ERROR, arguments(table)),
        "tall",
        rtol=1e-11,
        cvwrapr=True,
    )


# Counts of zero and the C-index with strata are left to the tests of deliberate differences.
RESPONSES = [
    ("gaussian", "real"),
    ("binomial", "binary"),
    ("binomial", "pairs"),
    ("poisson", "positive"),
    ("multinomial", "label"),
    ("multinomial", "shares"),
    ("mgaussian", "matrix"),
    *(("cox", y) for y in ("surv", "surv tied", "surv start", "surv tied start", "surv tied start strata")),
    *((family, "positive") for family in (cw.Gamma(), cw.inverse_gaussian(), cw.gaussian("log"))),
    *((family, "count") for family in (cw.quasipoisson(), cw.negative_binomial(2.5))),
    (cw.binomial("cloglog"), "binary"),
]
CASES = [
    _compute_error(family, y, measure, grouped, weighted)
    for family, y in RESPONSES
    for measure in cw.availableTypeMeasures(family)
    for grouped, weighted in ((True, True), (False, True), (True, False))
    if not (family == "cox" and (("strata" in y) if measure == "C" else grouped))
]

KFOLDCV = """
set.seed(5)
cv <- do.call(kfoldcv, c(a, train_fun = glmnet, predict_fun = predict))
c(curve(cv), list(foldid = cv$foldid, preval = head(cv$fit.preval, 2), next_draw = runif(1),
  cvraw = if (a$family == "cox" && a$type.measure == "deviance") attr(cv$fit.preval, "cvraw") else 0,
  printed = capture.output(print(cv))))
"""


def _kfoldcv(family, y, measure="deviance", inputs="tall", grouped=True, lambda_=None, **options):
    def arguments(table):
        train = model_arguments(table, family, y, nlambda=12, lambda_min_ratio=0.1, **options)
        given = {"x": train.pop("x"), "y": train.pop("y"), "family": family, "type_measure": measure, "nfolds": 4}
        new = {"newoffset": train["offset"]} if "offset" in train else {}
        rows = {
            "train_row_params": [name for name in ("weights", "offset") if name in train],
            "predict_row_params": list(new),
        }
        given |= {"train_params": train, "predict_params": {"type": "response", **new}, "lambda_": lambda_}
        return given | {name: names for name, names in rows.items() if names} | {"grouped": grouped, "keep": True}

    def ours(table):
        cw.set_seed(5)
        cv = cw.kfoldcv(train_fun=cw.glmnet, predict_fun=cw.predict, **arguments(table))
        kept = {
            "foldid": cv.foldid,
            "preval": cv.fit_preval[:2],
            "next_draw": cw.runif(1),
            "printed": str(cv).split("\n"),
        }
        return curve(cv) | kept | {"cvraw": 0 if cv.fit_preval.cvraw is None else cv.fit_preval.cvraw}

    return Case(
        f"kfoldcv {family} {y} {measure} {inputs} grouped={grouped} lambda={lambda_} {options}",
        ours,
        lambda r, table: in_r(r, KFOLDCV, arguments(table)),
        inputs,
        rtol=1e-6 if family == "cox" else 1e-8,
        environment=PREVIOUS if family == "cox" else CURRENT,
        cvwrapr=True,
    )


for family, y in [("gaussian", "real"), ("binomial", "binary"), ("poisson", "positive"), ("cox", "surv")]:
    CASES += [_kfoldcv(family, y, measure, weights=True) for measure in cw.availableTypeMeasures(family)]
    CASES += [_kfoldcv(family, y, inputs="wide"), _kfoldcv(family, y, offset=True, alpha=0.3, grouped=False)]
    CASES += [_kfoldcv(family, y, lambda_=[0.02, 0.3, 0.1])]
CASES += [_kfoldcv("multinomial", "label", "class"), _kfoldcv("mgaussian", "matrix"), _kfoldcv("cox", "surv tied")]

OWN_FUNCTIONS = """
train <- function(x, y, lambda, shrink) list(lambda = lambda, b = shrink * qr.solve(x, y + rnorm(length(y))))
first_columns <- function(object, newx, s) sapply(s[-4], \\(k) newx[, 1:k, drop = FALSE] %*% object$b[1:k])
set.seed(8)
cv <- kfoldcv(a$x, a$y, train, first_columns, lambda = 1:4, train_params = list(shrink = 0.9), save_cvfits = TRUE,
              keep = TRUE, nfolds = 5)
again <- cvwrapr:::buildPredMat(cv$cvfitlist, a$y, 1:4, "gaussian", cv$foldid, first_columns,
                                list(newx = a$x, s = 1:4), "newx")
c(curve(cv), list(predmat = again[1:5, ], next_draw = runif(1)))
"""


def _own_functions(table, parallel):
    """They draw from the stream, and the folds' paths end one point early."""

    def train(x, y, lambda_, shrink):
        path = lambda_ if len(y) == len(table) else lambda_[:3]
        return {"lambda_": path, "b": shrink * np.linalg.lstsq(x, y + cw.rnorm(len(y)))[0]}

    def first_columns(model, newx, s):
        return np.column_stack([newx[:, :k] @ model["b"][:k] for k in s[:3]])

    x, y, grid = predictors(table), table["real"].to_numpy(), [1, 2, 3, 4]
    cw.set_seed(8)
    options = {"train_params": {"shrink": 0.9}, "save_cvfits": True, "keep": True, "nfolds": 5, "parallel": parallel}
    cv = cw.kfoldcv(x, y, train, first_columns, lambda_=grid, **options)
    again = cw.buildPredMat(cv.cvfitlist, y, grid, "gaussian", cv.foldid, first_columns, {"newx": x})
    return curve(cv) | {"predmat": again[:5], "next_draw": cw.runif(1)}


CASES += [
    Case(
        f"kfoldcv own functions parallel={parallel}",
        lambda table, parallel=parallel: _own_functions(table, parallel),
        lambda r, table: in_r(r, OWN_FUNCTIONS, {"x": predictors(table), "y": table["real"]}),
        "tall",
        cvwrapr=True,
    )
    for parallel in (None, 2)
]


def _survival_scores(y):
    def arguments(table):
        return {"pred": _predictions(table, "cox"), "y": response(table, y), "weights": table["weights"]}

    def ours(table):
        pred, surv, weights = arguments(table).values()
        return {
            "standardised": cw.coxnet_deviance(pred, surv, weights),
            "raw": cw.coxnet_deviance(pred[:, 2], surv, weights, std_weights=False),
            "null": cw.coxnet_deviance(y=surv),
            "C": 0 if "strata" in y else cw.getCindex(pred[:, 2], surv, weights),
        }

    code = """with(a, list(standardised = cvwrapr::coxnet.deviance(pred, y, weights),
      raw = cvwrapr::coxnet.deviance(pred[, 3], y, weights, FALSE), null = cvwrapr::coxnet.deviance(y = y),
      C = if (inherits(y, "stratifySurv")) 0 else getCindex(pred[, 3], y, weights)))"""
    return Case(f"scores {y}", ours, lambda r, table: in_r(r, code, arguments(table)), "tall", 1e-12, cvwrapr=True)


CASES += [_survival_scores(y) for y in ("surv", "surv tied", "surv tied start", "surv start strata")]
CASES += [
    Case(
        "availableTypeMeasures",
        lambda _: cw.availableTypeMeasures(),
        lambda r, _: r("availableTypeMeasures()"),
        cvwrapr=True,
    )
]
