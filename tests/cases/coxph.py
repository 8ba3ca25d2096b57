"""coxph, its predictions, curves and stepAIC against R's survival package: numbers and printouts."""

import contextlib
import io
import re

import numpy as np

import cvwrapr_py as cw
from tests.cases.experiments import _learner
from tests.cases.regression import in_r, tidy
from tests.harness.case import Case


def frame(table):
    data = table[["time", "tied", "start", "status", "stratum", "label", "weights", "offset", "x0", "x1", "x2", "x3"]]
    rows = np.arange(len(data))
    return data.assign(
        counts=table["misses"],
        hole=table["x4"].where(rows % 11 != 10),
        twice=2 * data["x0"] - data["x1"],
        coded=data["status"] + 1,
        entry=np.floor(data["tied"] * (rows % 3) / 3),
        patient=rows // 3,
        spared=(1 - data["status"]) * (rows % 2),
        days=data["tied"] * 0.1 + rows % 2 * 1e-12,
    )


class Spec:
    """One call of coxph in both languages. `weights`, `subset` and `cluster` are R expressions in the columns."""

    def __init__(self, formula, **arguments):
        self.formula, self.arguments = formula, arguments

    def ours(self, data):
        return cw.coxph(self.formula, data, **self.arguments)

    def __str__(self):
        literal = {"efron": '"efron"', "breslow": '"breslow"', True: "TRUE", False: "FALSE"}
        more = "".join(f", {name} = {literal.get(value, value)}" for name, value in self.arguments.items())
        return f"survival::coxph({self.formula}, data = data{more})"


FIT = """
s <- summary(m); first <- function(values) head(c(as.matrix(values)[1:9, ]), 27); kept <- !is.na(coef(m))
new <- data[complete.cases(data[all.vars(terms(m))]), ][1:4, ]
out <- list(names = names(coef(m)), table = c(s$coefficients), limits = c(s$conf.int), loglik = m$loglik,
  tests = c(m$score, m$wald.test, m$rscore), concordance = m$concordance, means = m$means, iter = m$iter,
  lp = first(m$linear.predictors), martingale = first(residuals(m)), deviance = first(residuals(m, "deviance")),
  score = first(as.matrix(residuals(m, "score"))[, kept]), dfbetas = first(as.matrix(residuals(m, "dfbetas"))[, kept]),
  schoenfeld = colSums(as.matrix(residuals(m, "schoenfeld"))^2)[kept], vcov = c(vcov(m)[kept, kept]),
  criteria = c(AIC(m), BIC(m), extractAIC(m, k = 3), nobs(m)), own = first(predict(m)), new = predict(m, new),
  risk = predict(m, new, "risk", reference = "sample"), se = predict(m, new, se.fit = TRUE)$se.fit,
  terms = c(predict(m, new, "terms", se.fit = TRUE)$se.fit, predict(m, new, "terms")),
  text_print = printed(m), text_summary = printed(s))
if (plain) out <- c(out, list(anova = c(as.matrix(anova(m))), text_anova = printed(anova(m))))
curves <- survfit(m, newdata = new); times <- quantile(m$y[, ncol(m$y) - 1], c(0.1, 0.4), names = FALSE) * 1.001
at <- summary(curves, times = times, extend = TRUE); some <- function(values) c(values)[seq(1, length(values), 17)]
if (!grepl(":strata", toString(names(coef(m))))) out <- c(out, list(base = some(basehaz(m, centered = FALSE)$hazard),
  mean = some(survfit(m, conf.type = "log-log")$lower)))
c(out, lapply(unclass(curves)[c("time", "n.risk", "n.event", "n.censor", "surv", "std.err", "lower", "upper")], some),
  list(at = unlist(at[c("surv", "std.err", "lower", "upper")])))
"""
_CURVE_FIELDS = ("time", "n.risk", "n.event", "n.censor", "surv", "std.err", "lower", "upper")


def _first(values):
    return np.asarray(values)[:9].ravel("F")[:27]


def _some(values):
    return np.ravel(values, "F")[::17]


def _is_plain(spec):
    """R has no anova with robust variances, and leaves weights and an offset out of its smaller models."""
    return not ({"cluster", "robust", "weights"} & set(spec.arguments) or re.search("offset|cluster", spec.formula))


def fit_ours(spec, data):
    model = spec.ours(data)
    summary, kept = cw.summary(model), model.coefficients.notna()
    new = data.dropna(subset=model.recipe.columns).head(4)
    terms = cw.predict(model, new, "terms", se_fit=True)
    out = {
        "names": list(model.coefficients.index),
        "table": summary.coefficients.to_numpy().ravel("F"),
        "limits": summary.conf_int.to_numpy().ravel("F"),
        "loglik": model.loglik,
        "tests": [model.score, model.wald_test, *[model.robust_score] * model.robust],
        "concordance": [*model.concordance.pairs.sum(axis=0), *summary.concordance],
        "means": model.means,
        "iter": model.iter,
        "lp": _first(model.linear_predictors),
        "martingale": _first(model.residuals),
        "deviance": _first(cw.residuals(model, "deviance")),
        "score": _first(cw.residuals(model, "score").loc[:, kept]),
        "dfbetas": _first(cw.residuals(model, "dfbetas").loc[:, kept]),
        "schoenfeld": np.square(cw.residuals(model, "schoenfeld").loc[:, kept]).sum(),
        "vcov": cw.vcov(model).loc[kept, kept].to_numpy().ravel(),
        "criteria": [cw.AIC(model), cw.BIC(model), *cw.extractAIC(model, k=3), cw.nobs(model)],
        "own": _first(cw.predict(model)),
        "new": cw.predict(model, new),
        "risk": cw.predict(model, new, "risk", reference="sample"),
        "se": cw.predict(model, new, se_fit=True).se_fit,
        "terms": np.hstack([terms.se_fit, terms.fit]).ravel("F"),
        "text_print": f"{model}\n",
        "text_summary": f"{summary}\n",
    }
    if _is_plain(spec):
        out |= {"anova": cw.anova(model).to_numpy().ravel("F"), "text_anova": f"{cw.anova(model)}\n"}
    curves = cw.survfit(model, new)
    at = cw.summary(curves, times=np.quantile(model.y.time, [0.1, 0.4]) * 1.001, extend=True)
    out |= {name: _some(getattr(curves, name.replace(".", "_"))) for name in _CURVE_FIELDS}
    out["at"] = np.hstack([at.surv, at.std_err, at.lower, at.upper]).ravel("F")
    if ":strata" not in "".join(model.terms):
        out["base"] = _some(cw.basehaz(model, centered=False)["hazard"])
        out["mean"] = _some(cw.survfit(model, conf_type="log-log").lower)
    return tidy(out)


def fit_theirs(r, spec, setup="", **values):
    plain = str(_is_plain(spec)).upper()
    return tidy(in_r(r, f"library(survival); plain <- {plain}; {setup}\nm <- {spec}\n{FIT}", **values))


def step_ours(spec, data, scope=None, **options):
    with contextlib.redirect_stdout(io.StringIO()) as trace:
        model = cw.stepAIC(spec.ours(data), scope, trace=True, **options)
    numbers = {"terms": ["", *model.terms], "coefficients": [0, *model.coefficients], "aic": model.anova["AIC"]}
    return numbers | {"text_trace": trace.getvalue(), "text_path": f"{model.anova}\n"}


def step_theirs(r, spec, scope=None, options=(), setup="", **values):
    more = "".join(f", {name} = {value!r}" for name, value in dict(options).items())
    code = f"""library(survival); {setup}
    trace <- printed(m <- stepAIC({spec}{more}{f", scope = {scope}" if scope else ""}))
    list(terms = c("", labels(terms(m))), coefficients = c(0, coef(m)), aic = m$anova$AIC, text_trace = trace,
         text_path = printed(m$anova))"""
    return tidy(in_r(r, code, **values))


FITS = {
    "plain": Spec("Surv(time, status) ~ x0 + x1 + label"),
    "one column": Spec("Surv(tied, coded) ~ x0"),
    "efron": Spec("Surv(tied, status == 1) ~ x0 * label + hole", weights="counts"),
    "breslow": Spec("Surv(days, status) ~ poly(x0, 2) + x1 - 1", ties="breslow", subset="x2 > -2"),
    "robust": Spec("Surv(tied, status) ~ x0 + x1 + strata(stratum)", weights="weights / 2"),
    "strata": Spec("Surv(tied, status) ~ x0 + x1 + strata(label, stratum) + offset(offset)"),
    "interaction with strata": Spec("Surv(tied, status) ~ x1 + x0 * strata(stratum)"),
    "start": Spec("Surv(entry, tied, status) ~ x0 + x1 + offset(offset)", weights="counts"),
    "clusters": Spec("Surv(start, time, status) ~ x0 + x1 + strata(label)", cluster="patient", ties="breslow"),
    "aliased": Spec("Surv(tied, status) ~ x0 + x1 + twice + x2"),
}
STEPS = {
    "backward": (Spec("Surv(tied, status) ~ x0 + x1 + x2 + x3 + label + strata(stratum)"), None, {}),
    "both": (
        Spec("Surv(entry, tied, status) ~ x3 + offset(offset)", weights="counts"),
        "~ (x0 + x1 + label)^2 + x3",
        {},
    ),
    "forward": (Spec("Surv(time, status) ~ 1"), "~ x0 + twice + x2 + x3 + label", {"direction": "forward", "k": 4}),
}

OTHERS = """
library(survival); m <- coxph(Surv(tied, status) ~ x0 + x1, data); small <- coxph(Surv(tied, status) ~ x0, data)
layered <- coxph(Surv(entry, tied, status) ~ x0 + strata(stratum), data); new <- data[1:3, ]
by_hand <- data.frame(x0 = c(0, 1), x1 = 0); every <- survfit(layered, newdata = by_hand)
expected <- predict(m, new, "expected", se.fit = TRUE); fixed <- coxph(formula(m), data, init = c(1, 0), iter.max = 0)
infinite <- suppressWarnings(coxph(Surv(tied, status) ~ x0 + spared, data))
texts <- list(anova(small, m), concordance(m), concordance(layered), survfit(m), survfit(layered, newdata = by_hand),
  summary(survfit(m), times = 0:2), summary(survfit(m, newdata = by_hand)), summary(survfit(layered), times = 1:2),
  coxph(Surv(tied, status) ~ strata(stratum), data, subset = x0 > 0))
limits <- \\(kind)
  summary(survfit(m, newdata = new[1, ], conf.type = kind, conf.int = 0.9), times = 2)[c("lower", "upper")]
figures <- \\(found) c(found$concordance, found$var)
c(setNames(lapply(texts, \\(text) printed(print(text))), paste0("text", seq_along(texts) - 1)),
  list(expected = unlist(expected), own = predict(m, type = "expected")[1:5], every = every$upper[c(2, 5), ],
       interval = predict(layered, new, "survival"), zero = predict(m, new, reference = "zero"),
       breslow = survfit(m, ctype = 1)$std.err, fixed = c(fixed$loglik, vcov(fixed), residuals(fixed)[1:3]),
       infinite = c(signif(coef(infinite), 5), infinite$loglik, infinite$iter),
       table = summary(survfit(m, newdata = by_hand), times = 1)$table, layers = summary(every)$table,
       titles = names(summary(survfit(m, conf.int = 0.9))$table),
       limits = unlist(lapply(c("plain", "logit", "arcsin"), limits)),
       concordances = c(figures(concordance(m, newdata = data[1:50, ])),
         figures(concordance(lm(tied ~ x0 + offset, data))),
         figures(concordance(Surv(tied, status) ~ counts + strata(label), data, weights = weights)))))
"""


def _others_ours(table):
    data = frame(table)
    model, small = (cw.coxph(f"Surv(tied, status) ~ {terms}", data) for terms in ("x0 + x1", "x0"))
    layered = cw.coxph("Surv(entry, tied, status) ~ x0 + strata(stratum)", data)
    new, by_hand = data.head(3), {"x0": [0, 1], "x1": 0}
    fixed = cw.coxph(model.formula, data, init=[1, 0], iter_max=0)
    infinite = cw.coxph("Surv(tied, status) ~ x0 + spared", data)
    texts = [
        *(cw.anova(small, model), cw.concordance(model), cw.concordance(layered)),
        *(cw.survfit(model), cw.survfit(layered, by_hand), cw.summary(cw.survfit(model), times=[0, 1, 2])),
        *(cw.summary(cw.survfit(model, by_hand)), cw.summary(cw.survfit(layered), times=[1, 2])),
        cw.coxph("Surv(tied, status) ~ strata(stratum)", data, subset="x0 > 0"),
    ]
    kinds = ("plain", "logit", "arcsin")
    bands = [cw.summary(cw.survfit(model, new[:1], conf_type=kind, conf_int=0.9), times=2) for kind in kinds]
    concordances = [
        cw.concordance(model, newdata=data.head(50)),
        cw.concordance(cw.lm("tied ~ x0 + offset", data)),
        cw.concordance("Surv(tied, status) ~ counts + strata(label)", data, weights="weights"),
    ]
    numbers = {
        "expected": np.ravel(cw.predict(model, new, "expected", se_fit=True)),
        "own": cw.predict(model, type="expected")[:5],
        "every": cw.survfit(layered, by_hand).upper[[1, 4]],
        "interval": cw.predict(layered, new, "survival"),
        "zero": cw.predict(model, new, reference="zero"),
        "breslow": cw.survfit(model, ctype=1).std_err,
        "fixed": [*fixed.loglik, *cw.vcov(fixed).to_numpy().ravel(), *fixed.residuals[:3]],
        "infinite": [*(float(f"{value:.5g}") for value in infinite.coefficients), *infinite.loglik, infinite.iter],
        "table": cw.summary(cw.survfit(model, by_hand), times=1).table.to_numpy(),
        "layers": cw.summary(cw.survfit(layered, by_hand)).table.to_numpy(),
        "titles": list(cw.summary(cw.survfit(model, conf_int=0.9)).table),
        "limits": np.ravel([(band.lower, band.upper) for band in bands]),
        "concordances": np.ravel([(found.concordance, found.var) for found in concordances]),
    }
    return tidy({f"text{i}": f"{text}\n" for i, text in enumerate(texts)} | numbers)


RECIPES = """
library(survival); km <- survfit(Surv(tied, status) ~ 1, data, conf.type = "log-log"); early <- 1:5
m <- coxph(Surv(time, status) ~ x0 + x1, data); horizons <- c(0.5, 1.5)
censoring <- survfit(Surv(time, 1 - status) ~ 1, data); uncensored <- stepfun(censoring$time, c(1, censoring$surv))
score <- function(t) {
  predicted <- c(summary(survfit(m, newdata = data), times = t)$surv); died <- data$time <= t & data$status == 1
  mean(ifelse(died, predicted^2 / uncensored(data$time), (data$time > t) * (1 - predicted)^2 / uncensored(t)))
}
auc <- function(t) {
  cases <- data$time <= t & data$status == 1; weights <- 1 / uncensored(data$time[cases])
  signs <- sign(outer(predict(m)[cases], predict(m)[data$time > t], "-"))
  weighted.mean(rowMeans(signs + 1) / 2, weights)
}
list(km = cbind(km$time, km$surv, km$lower, km$upper)[early, ],
     chisq = survdiff(Surv(tied, status) ~ label, data)$chisq,
     brier = sapply(horizons, score), auc = sapply(horizons, auc))
"""


def _recipes_ours(table):
    """The manual's, with scikit-survival."""
    from sksurv.compare import compare_survival
    from sksurv.metrics import brier_score, cumulative_dynamic_auc
    from sksurv.nonparametric import kaplan_meier_estimator

    data, horizons = frame(table), [0.5, 1.5]
    tied, model = cw.Surv(data["tied"], data["status"]).to_sksurv(), cw.coxph("Surv(time, status) ~ x0 + x1", data)
    time, surviving, limits = kaplan_meier_estimator(tied["event"], tied["time"], conf_type="log-log")
    outcome, predicted = model.y.to_sksurv(), cw.summary(cw.survfit(model, data), times=horizons).surv.T
    return {
        "km": np.column_stack([time, surviving, *limits])[:5],
        "chisq": compare_survival(tied, data["label"])[0],
        "brier": brier_score(outcome, outcome, predicted, horizons)[1],
        "auc": cumulative_dynamic_auc(outcome, outcome, 1 - predicted, horizons)[0],
    }


def _fit_case(name, spec):
    return Case(
        f"fit-{name}", lambda t: fit_ours(spec, frame(t)), lambda r, t: fit_theirs(r, spec, data=frame(t)), "tall"
    )


def _step_case(name, spec, scope, options):
    return Case(
        f"step-{name}",
        lambda t: step_ours(spec, frame(t), scope, **options),
        lambda r, t: step_theirs(r, spec, scope, options, data=frame(t)),
        "tall",
    )


CASES = [
    *(_fit_case(name, spec) for name, spec in FITS.items()),
    *(_step_case(name, *arguments) for name, arguments in STEPS.items()),
    Case("others", _others_ours, lambda r, table: tidy(in_r(r, OTHERS, data=frame(table))), "tall"),
    Case("recipes", _recipes_ours, lambda r, table: in_r(r, RECIPES, data=frame(table)), "tall"),
    _learner("surv.coxph", "surv", 1e-12, weighted=True, ties="breslow"),
]
