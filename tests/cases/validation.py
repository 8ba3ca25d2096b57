"""`validate` and `calibrate` against rms, and `cv_interval` against mlr3inferr, each from the same seed."""

import functools

import numpy as np

import cvwrapr_py as cw
from tests.harness.case import Case
from tests.harness.session import CURRENT, R

RIGHT = "x0 + x1 + x2 + x3 + label"
COLUMNS = ["real", "binary", "hits", "time", "tied", "status", "stratum", "label", "x0", "x1", "x2", "x3"]
MODELS = {
    "ols": lambda formula, d: cw.lm(formula, d),
    "lrm": lambda formula, d: cw.glm(formula, "binomial", d),
    "cph": lambda formula, d: cw.coxph(formula, d),
}
RMS = """
suppressMessages(library(rms))
arguments <- list(as.formula(formula), d, x = TRUE, y = TRUE)
if (kind == "cph") arguments <- c(arguments, surv = TRUE, time.inc = u)
fit <- do.call(kind, arguments)
set.seed(2)
"""
BY_ROW = {"group": lambda d: d["binary"].to_numpy(), "cluster": lambda d: np.arange(len(d)) * 7 % 41}


@functools.cache
def own_r():
    """These packages mask names that other suites use, and mlr3's classes are named as mlr's are."""
    return R(CURRENT)


def our_validation(kind, formula, d, count, **by_row):
    cw.set_seed(2)
    result = cw.validate(MODELS[kind](formula, d), B=count, **by_row)
    table = result.to_frame()
    return {"table": table, "rows": list(table.index), "printed": str(result).split("\n")[: len(table) + 1]}


def their_validation(kind, formula, d, count, **by_row):
    code = """v <- do.call(rms::validate, c(list(fit, B = count), by_row))
    list(table = unclass(v)[, ], rows = rownames(v), printed = capture.output(print(v)))"""
    return own_r()(RMS + code, kind=kind, formula=formula, d=d, count=count, by_row=by_row, u=1)


def _validate(name, kind, formula, count=15, by=None):
    def arguments(table):
        return (kind, formula, table[COLUMNS], count), {} if by is None else {by: BY_ROW[by](table)}

    def ours(table):
        given, by_row = arguments(table)
        return our_validation(*given, **by_row)

    def theirs(r, table):
        given, by_row = arguments(table)
        return their_validation(*given, **by_row)

    # lrm has a rule of its own for when to stop.
    return Case(f"validate {name}", ours, theirs, "tall", rtol=1e-5 if kind == "lrm" else 1e-8)


def our_calibration(kind, formula, d, u=None, m=None):
    cw.set_seed(2)
    options = {"u": u, "cmethod": "KM", "m": m} if kind == "cph" else {}
    result = cw.calibrate(MODELS[kind](formula, d), B=12, **options)
    table = result.to_frame()[["predy", "calibrated_orig", "calibrated_corrected", "n"]]
    if kind == "cph":
        return {"table": table}
    return {"table": table, "errors": str(result).split("\n")[2:4]}


def their_calibration(kind, formula, d, u=1, m=0):
    code = """
    if (kind == "cph") {
      capture.output(k <- rms::calibrate(fit, cmethod = "KM", u = u, m = m, B = 12))
      list(table = unclass(k)[, c("mean.predicted", "KM", "KM.corrected", "n")])
    } else {
      k <- rms::calibrate(fit, B = 12); pdf(NULL); errors <- capture.output(plot(k))[2:3]; dev.off()
      list(table = unclass(k)[, c("predy", "calibrated.orig", "calibrated.corrected", "n")], errors = errors)
    }"""
    return own_r()(RMS + code, kind=kind, formula=formula, d=d, u=u, m=m)


def _calibrate(kind, formula, rtol, **options):
    return Case(
        f"calibrate {kind}",
        lambda table: our_calibration(kind, formula, table[COLUMNS], **options),
        lambda r, table: their_calibration(kind, formula, table[COLUMNS], **options),
        "tall",
        rtol,
    )


def _smooth_survival(table):
    model = cw.coxph(f"Surv(tied, status) ~ {RIGHT} + strata(stratum)", table)
    result = cw.calibrate(model, B=2, u=3, predy=[0.3, 0.5, 0.7], rng=cw.RNG(1))
    return {"predicted": result.predicted, "curve": result.to_frame()["calibrated_orig"]}


SMOOTH_SURVIVAL = f"""
fit <- coxph(Surv(tied, status) ~ {RIGHT} + strata(stratum), d, eps = 1e-4)
p <- exp(-predict(fit, transform(d, tied = 3), type = "expected")); z <- log(-log(p))
knots <- quantile(z, c(0.1, 0.5, 0.9))
line <- coxph(Surv(pmin(tied, 3), status & tied <= 3) ~ splines::ns(z, knots = knots[2], Boundary.knots = knots[-2]), d)
at <- survfit(line, data.frame(z = log(-log(c(0.3, 0.5, 0.7)))))
list(predicted = p, curve = c(summary(at, times = 3)$surv))
"""

# Each method's resampling and measure in mlr3, and the same options under our names.
METHODS = {
    "nested_cv": ("rsmp('ncv', folds = 4, repeats = 2)", "ci.ncv", {"folds": 4, "repeats": 2}),
    "corrected_t": ("rsmp('subsampling', ratio = 0.85, repeats = 8)", "ci.cor_t", {"ratio": 0.85, "repeats": 8}),
    "conservative_z": (
        "rsmp('paired_subsampling', repeats_out = 3, repeats_in = 3, ratio = 0.8)",
        "ci.con_z",
        {"repeats": 3, "inner_repeats": 3, "ratio": 0.8},
    ),
}
IN_MLR3 = {
    "mse": "regr.mse",
    "rmse": "regr.rmse",
    "mmce": "classif.ce",
    "auc": "classif.auc",
    "brier": "classif.bbrier",
}


def our_intervals(d, target, method, measures):
    is_regression = IN_MLR3[measures[0]].startswith("regr")
    task = (cw.makeRegrTask if is_regression else cw.makeClassifTask)(data=d, target=target)
    learner, options = "regr.lm" if is_regression else "classif.logreg", METHODS[method][2]
    found = {name: cw.cv_interval(learner, task, name, method, 0.9, rng=cw.RNG(4), **options) for name in measures}
    return {name: [one.estimate, one.lower, one.upper] for name, one in found.items()}


def their_intervals(d, target, method, measures):
    resampling, interval, _ = METHODS[method]
    code = f"""
    suppressMessages({{library(mlr3); library(mlr3learners); library(mlr3inferr)}})
    lgr::get_logger("mlr3")$set_threshold("warn")
    regression <- startsWith(measures[[1]], "regr")
    if (!regression) d[[target]] <- factor(d[[target]])
    task <- if (regression) as_task_regr(d, target) else as_task_classif(d, target)
    learner <- if (regression) lrn("regr.lm") else lrn("classif.log_reg", predict_type = "prob")
    splits <- mlr3::{resampling}; set.seed(4); splits$instantiate(task)
    done <- mlr3::resample(task, learner, splits)
    lapply(measures, function(id) unname(done$aggregate(msr("{interval}", id, alpha = 0.1))))
    """
    return own_r()(code, d=d, target=target, measures={name: IN_MLR3[name] for name in measures})


def _interval(method, target, *measures):
    columns = [target, "x0", "x1", "x2"]
    return Case(
        f"cv_interval {method} {target}",
        lambda table: our_intervals(table[columns], target, method, measures),
        lambda r, table: their_intervals(table[columns], target, method, measures),
        "tall",
    )


CASES = [
    _validate("ols", "ols", f"real ~ {RIGHT}"),
    _validate("ols by clusters", "ols", f"real ~ {RIGHT}", 5, "cluster"),
    _validate("lrm", "lrm", f"binary ~ {RIGHT}"),
    _validate("lrm with tied predictions, in groups", "lrm", "binary ~ hits + label", by="group"),
    _validate("cph", "cph", f"Surv(tied, status) ~ {RIGHT}"),
    _calibrate("ols", f"real ~ {RIGHT}", 1e-8),
    _calibrate("lrm", f"binary ~ {RIGHT}", 1e-5),
    _calibrate("cph", f"Surv(time, status) ~ {RIGHT}", 1e-8, u=0.6, m=40),
    Case(
        "smooth survival curve", _smooth_survival, lambda r, table: r(SMOOTH_SURVIVAL, d=table[COLUMNS]), "tall", 1e-6
    ),
    _interval("nested_cv", "real", "mse", "rmse"),
    _interval("nested_cv", "binary", "mmce", "brier"),
    _interval("corrected_t", "binary", "auc", "mmce"),
    _interval("conservative_z", "real", "mse", "rmse"),
]
