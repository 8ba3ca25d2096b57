"""cv.glmnet, and what is done with its fits."""

import numpy as np

import cvwrapr_py as cw
from tests.cases.glmnet import FAMILIES, SHORT, TIGHT
from tests.harness.calls import curve, in_r, model_case

# Undoes two deliberate differences: R counts a grouped fit's intercept, and leaves out a Cox fit's offset.
RUN = """
set.seed(3)
cv <- do.call(cv.glmnet, c(a, keep = TRUE))
if (identical(a$family, "mgaussian") || !is.null(a$type.multinomial)) {
  cv$nzero <- cv$nzero - 1
  if (!is.null(cv$relaxed)) for (k in c("nzero.min", "nzero.1se")) cv$relaxed[[k]] <- cv$relaxed[[k]] - 1
  for (g in names(cv$relaxed$statlist)) cv$relaxed$statlist[[g]]$nzero <- cv$nzero
}
if (identical(a$family, "cox") && !is.null(a$offset)) cv$fit.preval <- cv$fit.preval + a$offset
"""
CV = """
c(curve(cv), list(nzero = cv$nzero, foldid = head(cv$foldid), preval = head(cv$fit.preval, 1), next_draw = runif(1),
  coef = drop(layers(coef(cv))), best = drop(layers(coef(cv, s = "lambda.min"))),
  printed = tail(capture.output(print(cv)), 6)))
"""


def _our_cv(a):
    cw.set_seed(3)
    cv = cw.cv_glmnet(**a, keep=True)
    kept = {"nzero": cv.nzero, "foldid": cv.foldid[:6], "preval": cv.fit_preval[:1], "next_draw": cw.runif(1)}
    chosen = {"coef": cw.coef(cv), "best": cw.coef(cv, s="lambda.min"), "printed": str(cv).split("\n")[-6:]}
    return curve(cv) | kept | chosen


def _cv(family, y, **options):
    return model_case("cv", _our_cv, lambda r, a: in_r(r, RUN + CV, a), family, y, **options)


CASES = []
for family, y in FAMILIES:
    CASES += [_cv(family, y, type_measure=m, weights=True, **SHORT) for m in cw.availableTypeMeasures(family)]
    CASES += [
        _cv(family, y, offset=True, grouped=False, nfolds=4, **SHORT),
        _cv(family, y, inputs="wide", nfolds=5, **SHORT),
    ]
    CASES += [_cv(family, y, alignment="fraction", nlambda=12)]
CASES += [
    _cv("gaussian", "real", nfolds=120, **SHORT),
    _cv("gaussian", "real", inputs="wide", is_sparse=True, **SHORT),
    _cv("binomial", "pairs", type_measure="auc", is_sparse=True, **SHORT),
    _cv("binomial", "binary", type_measure="auc", nfolds=20, **SHORT),
    _cv("multinomial", "label", type_multinomial="grouped", **SHORT),
    _cv("cox", "surv", type_measure="C", alpha=0, **SHORT),
    _cv("cox", "surv tied start strata", converged=True, cox_ties="efron", nfolds=4, **TIGHT),
    _cv(cw.binomial("probit"), "pairs", converged=True, nfolds=4, **TIGHT),
    _cv(cw.Gamma("log"), "positive", converged=True, type_measure="mae", nfolds=4, **TIGHT),
]

RELAXED = """
with(cv$relaxed, list(cvm = sapply(statlist, `[[`, "cvm"), lasso = cv$cvm,
  chosen = c(lambda.min, lambda.1se, gamma.min, gamma.1se), coef = drop(layers(coef(cv))),
  best = drop(layers(coef(cv, s = "lambda.min"))), printed = tail(capture.output(print(cv)), 6)))
"""


def _our_relaxed(a):
    cw.set_seed(3)
    cv = cw.cv_glmnet(**a)
    chosen = cv.relaxed
    return {
        "cvm": np.column_stack([result.cvm for result in chosen.statlist.values()]),
        "lasso": cv.cvm,
        "chosen": [chosen.lambda_min, chosen.lambda_1se, chosen.gamma_min, chosen.gamma_1se],
        "coef": cw.coef(cv),
        "best": cw.coef(cv, s="lambda.min"),
        "printed": str(cv).split("\n")[-6:],
    }


CASES += [
    model_case(
        "relax", _our_relaxed, lambda r, a: in_r(r, RUN + RELAXED, a), family, y, relax=True, nfolds=4, **SHORT | more
    )
    for family, y, more in [
        *((family, y, {}) for family, y in FAMILIES),
        ("gaussian", "real", {"gamma": [0.6, 0.1]}),
        ("gaussian", "real", {"inputs": "wide", "lambda_min_ratio": 0.3}),
        ("binomial", "binary", {"type_measure": "class"}),
        ("binomial", "binary", {"type_measure": "auc"}),
    ]
]

ASSESS = "assess.glmnet(do.call(glmnet, a), a$x[1:50, ], head(a$y, 50), weights = a$weights[1:50])"
CASES += [
    model_case(
        "assess",
        lambda a: cw.assess_glmnet(cw.glmnet(**a), a["x"][:50], a["y"][:50], a["weights"][:50]),
        lambda r, a: in_r(r, ASSESS, a),
        family,
        y,
        weights=True,
        **SHORT,
    )
    for family, y in FAMILIES
]

TABLES = """
fit <- do.call(glmnet, a)
table <- confusion.glmnet(fit, a$x, a$y, s = 0.01)
roc <- if (a$family == "binomial") as.matrix(roc.glmnet(fit, a$x, a$y, s = fit$lambda[2])) else 0
list(counts = unclass(table), printed = capture.output(print(table)), roc = roc)
"""


def _our_tables(a):
    fit = cw.glmnet(**a)
    table = cw.confusion_glmnet(fit, a["x"], a["y"], s=0.01)
    roc = cw.roc_glmnet(fit, a["x"], a["y"], s=fit.lambda_[1]) if a["family"] == "binomial" else 0
    return {"counts": table, "printed": str(table).split("\n"), "roc": roc}


CASES += [
    model_case("tables", _our_tables, lambda r, a: in_r(r, TABLES, a), family, y, **SHORT)
    for family, y in [("binomial", "binary"), ("multinomial", "four")]
]

FIELDS = ["time", "n_risk", "n_event", "n_censor", "cumhaz"]
SURVFIT = """
fit <- do.call(glmnet, a)
given <- c(list(fit, s = 0.03), a[intersect(c("x", "y", "weights", "offset"), names(a))])
new <- list(newx = a$x[1:2, ], newoffset = a$offset[1:2], newstrata = if (!is.null(attr(a$y, "strata"))) 2:1)
mean <- do.call(survfit, given)
c(setNames(unclass(mean)[gsub("_", ".", fields)], fields),
  list(surv = do.call(survfit, c(given, Filter(length, new)))$surv,
       breslow = do.call(survfit, c(given, ctype = 1))$cumhaz))
"""


def _our_survfit(a):
    fit, given = cw.glmnet(**a), {name: a.get(name) for name in ("x", "y", "weights", "offset")}
    new = {"newx": a["x"][:2], "newoffset": a["offset"][:2] if "offset" in a else None}
    new["newstrata"] = None if a["y"].strata is None else [2, 1]
    mean = cw.survfit(fit, 0.03, **given)
    others = {
        "surv": cw.survfit(fit, 0.03, **given, **new).surv,
        "breslow": cw.survfit(fit, 0.03, **given, ctype=1).cumhaz,
    }
    return {name: getattr(mean, name) for name in FIELDS} | others


CASES += [
    model_case(
        "survfit",
        _our_survfit,
        lambda r, a: in_r(r, SURVFIT, a, fields=FIELDS),
        "cox",
        y,
        converged=True,
        **TIGHT | more,
    )
    for y, more in [
        ("surv tied", {}),
        ("surv tied", {"weights": True}),
        ("surv tied", {"weights": True, "offset": True}),
        ("surv tied strata", {}),
        ("surv tied start", {}),
    ]
]
