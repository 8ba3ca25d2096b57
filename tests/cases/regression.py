"""lm, glm, stepAIC and cv_glm against R, on the tall table recast as a mixed frame: numbers and printouts."""

import contextlib
import io
import re

import numpy as np

import cvwrapr_py as cw
from tests.cases.examples import run_example
from tests.cases.formula import mixed_frame
from tests.harness.case import Case

PRELUDE = """
library(splines); library(MASS); library(boot)
printed <- function(code) {
  old <- options(width = 80, useFancyQuotes = TRUE); on.exit(options(old))
  paste0(paste(capture.output(code), collapse = "\\n"), "\\n")
}
"""


def frame(table):
    data = mixed_frame(table, len(table)).drop(columns=["hole", "time", "status"])
    data = data.assign(**{name: table[name] for name in ("binary", "count", "hits", "misses", "x0", "x1", "x2", "x3")})
    return data.assign(twice=2 * data["x"] - data["x0"], share=data["hits"] / 3, three=3.0, far=1e6 + data["x1"])


class Spec:
    """One call of lm or glm in both languages. Further arguments are R expressions in the columns."""

    def __init__(self, formula, family=None, link=None, **arguments):
        self.formula, self.family, self.link, self.arguments = formula, family, link, arguments

    def ours(self, data):
        if self.family is None:
            return cw.lm(self.formula, data, **self.arguments)
        leading = [2] * (self.family == "negative.binomial") + [self.link] * bool(self.link)
        return cw.glm(self.formula, getattr(cw, self.family.replace(".", "_"))(*leading), data, **self.arguments)

    def __str__(self):
        more = "".join(f", {name} = {value}" for name, value in self.arguments.items())
        if self.family is None:
            return f"lm({self.formula}, data = data{more})"
        leading = ["2"] * (self.family == "negative.binomial") + [f'"{self.link}"'] * bool(self.link)
        return f"glm({self.formula}, {self.family}({', '.join(leading)}), data{more})"


def in_r(r, code, **values):
    return r(PRELUDE + code, **values)


def without_call(text):
    return re.sub(r"Call:.*?\n\n", "", str(text), flags=re.DOTALL)


def tidy(result):
    return {k: without_call(np.ravel(v)[0]) if k.startswith("text") else v for k, v in result.items()}


FIT = """
s <- summary(m); p <- predict(m, data[1:9, ], type = "response", se.fit = TRUE)
list(names = names(coef(m)), coefficients = coef(m), errors = coef(s)[, 2], p = coef(s)[, 4], terms = labels(terms(m)),
     deviance = deviance(m), residuals = residuals(m), pearson = residuals(m, "pearson"), vcov = c(vcov(m)),
     working = residuals(m, "working"), fitted = fitted(m), predicted = p$fit, se = p$se.fit, nobs = nobs(m),
     criteria = c(AIC(m), BIC(m), extractAIC(m, k = 3)), anova = c(as.matrix(anova(m))),
     text_print = printed(m), text_summary = printed(s), text_anova = printed(anova(m)))
"""


def fit_ours(spec, data):
    model = spec.ours(data)
    summary, predicted = cw.summary(model), cw.predict(model, data.head(9), "response", se_fit=True)
    results = {
        "names": list(model.coefficients.index),
        "coefficients": cw.coef(model),
        "errors": summary.coefficients.iloc[:, 1],
        "p": summary.coefficients.iloc[:, 3],
        "terms": model.terms,
        "deviance": cw.deviance(model),
        "residuals": cw.residuals(model),
        "pearson": cw.residuals(model, "pearson"),
        "vcov": cw.vcov(model).to_numpy().ravel(),
        "working": model.residuals,
        "fitted": cw.fitted(model),
        "predicted": predicted.fit,
        "se": predicted.se_fit,
        "nobs": cw.nobs(model),
        "criteria": [cw.AIC(model), cw.BIC(model), *cw.extractAIC(model, k=3)],
        "anova": cw.anova(model).to_numpy().ravel(order="F"),
    }
    return tidy(
        results | {"text_print": f"{model}\n", "text_summary": f"{summary}\n", "text_anova": f"{cw.anova(model)}\n"}
    )


def fit_theirs(r, spec, data):
    return tidy(in_r(r, f"m <- {spec}\n{FIT}", data=data))


def step_ours(spec, data, scope=None, **options):
    with contextlib.redirect_stdout(io.StringIO()) as trace:
        model = cw.stepAIC(spec.ours(data), scope, trace=True, **options)
    numbers = {"terms": ["", *model.terms], "coefficients": model.coefficients, "aic": model.anova["AIC"]}
    return numbers | {"steps": list(model.anova["Step"]), "text_trace": trace.getvalue()}


def step_theirs(r, spec, data, scope=None, **options):
    if isinstance(scope, dict):
        scope = f"list({', '.join(f'{side} = {formula}' for side, formula in scope.items())})"
    more = "".join(f", {name} = {value!r}" for name, value in options.items()) + (f", scope = {scope}" if scope else "")
    code = f"""trace <- printed(m <- stepAIC({spec}{more}))
    list(terms = c("", labels(terms(m))), coefficients = coef(m), aic = m$anova$AIC,
         steps = as.character(m$anova$Step), text_trace = trace)"""
    return tidy(in_r(r, code, data=data))


def cv_ours(spec, data, count, absolute=False):
    cost = (lambda y, mu: np.mean(np.abs(y - mu))) if absolute else None
    cw.set_seed(3)
    result = cw.cv_glm(data, spec.ours(data), cost, count)
    return {"delta": result.delta, "K": result.K, "next": cw.runif(1)}


def cv_theirs(r, spec, data, count, absolute=False):
    cost = "function(y, mu) mean(abs(y - mu))" if absolute else "function(y, mu) mean((y - mu)^2)"
    code = f"set.seed(3); cv <- cv.glm(data, {spec}, {cost}, {count or 'nrow(data)'})"
    return in_r(r, f"{code}; list(delta = cv$delta, K = cv$K, `next` = runif(1))", data=data)


def case(name, ours, theirs, spec, *args, rows=None, **options):
    return Case(
        name,
        lambda table: ours(spec, frame(table).head(rows), *args, **options),
        lambda r, table: theirs(r, spec, frame(table).head(rows), *args, **options),
        "tall",
    )


FITS = {
    "factors": Spec("y ~ x * a + size + flag + unused + `my var`"),
    "bases": Spec("log(y) ~ poly(x, 3) + ns(z, 2) + scale(w) + I(x0^2)"),
    "weights-subset-missing": Spec("y ~ gap + a + Sepal.Width", weights="1/z", subset="x > 1"),
    "aliased": Spec("y ~ x + x0 + twice + a + three"),
    "no-intercept": Spec("y ~ 0 + a + x:b"),
    "offsets": Spec("y ~ x + offset(w)", offset="x0/10"),
    "gaussian": Spec("y ~ x + a", "gaussian", weights="z"),
    "gaussian-log": Spec("y ~ x + b", "gaussian", "log"),
    "logistic": Spec("binary ~ x0 + x1 + a + gap", "binomial"),
    "factor-response": Spec("b ~ x0 + x + twice", "binomial", "probit"),
    "two-columns": Spec("cbind(hits, misses) ~ x0 + size", "binomial", "cloglog", weights="count + 1"),
    "proportions": Spec("share ~ x0 + x1", "binomial", "cauchit", weights="three"),
    "quasibinomial": Spec("share ~ x0", "quasibinomial"),
    "poisson": Spec("count ~ x0 * b + offset(log(z))", "poisson"),
    "quasipoisson": Spec("count ~ 0 + x0 + a", "quasipoisson", offset="w"),
    "gamma": Spec("y ~ x0 + flag", "Gamma", "log", weights="z"),
    "inverse-gaussian": Spec("y ~ x0 + b", "inverse.gaussian", "log"),
    "negative-binomial": Spec("count ~ x0 + x1", "negative.binomial"),
}
WIDE = "x + z + w + a + size + flag + x0 + x1 + x2 + x3 + Sepal.Width + `my var` + Intercept"
STEPS = {
    "backward": (Spec(f"y ~ {WIDE}"), {}),
    "forward-bic": (Spec("y ~ 1", weights="z"), {"scope": f"~ {WIDE}", "direction": "forward", "k": 4.8}),
    "interactions": (Spec("x ~ x1 + a"), {"scope": {"lower": "~ a", "upper": "~ (x0 + a + x1 + b)^2"}, "k": 0.7}),
    "aliased": (Spec("y ~ x + x0 + twice + z"), {"scope": "~ . + three + x1"}),
    "no-intercept": (Spec("y ~ 0 + b + a + x0"), {"scope": "~ . + size + x1"}),
    "logistic": (Spec("binary ~ x3 + a + z", "binomial"), {"scope": "~ . + x0 * x1 + size"}),
    "gamma": (Spec("y ~ x0 + x1 + x3 + a + offset(w)", "Gamma", "log"), {"direction": "both", "steps": 2}),
    "gaussian-glm": (Spec("y ~ x0 + x1 + x3 + a", "gaussian"), {}),
    "lower-interaction": (Spec("y ~ x2 * x3 + x"), {"scope": {"lower": "~ x2:x3"}, "k": 30}),
    "first-labels": (Spec("y ~ x2:x3 + x3 * x1 + x2:b + b"), {"k": 30}),
}
# Offering x0 recodes x0:a. R's trace then misreports the current model, so only the paths are compared.
RECODED = {
    "lm": Spec("y ~ x0:a"),
    "gaussian": Spec("y ~ x0:a + x3", "gaussian"),
    "logistic": Spec("binary ~ x0:a + x3", "binomial"),
}


def _untraced(step):
    return lambda *args, **options: {k: v for k, v in step(*args, **options).items() if k != "text_trace"}


CVS = {
    "loo-gaussian": (Spec("y ~ x + a + far", "gaussian", weights="z", offset="w"), None),
    "loo-poly": (Spec("y ~ poly(x, 3) * b", "gaussian"), None, True),
    "loo-aliased": (Spec("y ~ x + twice + x0 + three", "gaussian"), None),
    "loo-logistic": (Spec("binary ~ x0 + x1 + a", "binomial"), None, True),
    "loo-probit": (Spec("cbind(hits, misses) ~ x0 + x1", "binomial", "probit"), None),
    "loo-gamma": (Spec("y ~ x0 + offset(w)", "Gamma", "log"), None),
    "thirty-poisson": (Spec("count ~ x0 + b", "poisson", weights="z"), 30),
    "splines": (Spec("y ~ ns(x, 3) + a", "gaussian"), 7),
    "moved-k": (Spec("b ~ x0 + size", "binomial"), 50),
}


def _comparisons_ours(table):
    data = frame(table)
    small, poisson = cw.lm("y ~ x", data, weights="z"), cw.glm("count ~ x0", "poisson", data)
    large, wider = cw.update(small, f". ~ . + {WIDE}"), cw.update(poisson, "~ . * a")
    tables = [cw.anova(small, large, test=test) for test in ("F", "Chisq", "Cp")]
    tables += [cw.anova(wider, poisson, test=test) for test in ("LRT", "Rao", False)] + [cw.anova(wider, test="Rao")]
    intervals = [
        cw.predict(large, data.head(5), interval=kind, level=0.9, weights=2) for kind in ("confidence", "prediction")
    ]
    texts = [
        *tables,
        cw.stepAIC(large).anova,
        cw.summary(cw.lm("y ~ x", data.head(6))),
        cw.lm("y ~ 0", data),
        cw.logLik(wider),
    ]
    return tidy({f"text{i}": f"{text!r}\n" for i, text in enumerate(texts)} | {"intervals": np.vstack(intervals)})


COMPARISONS = f"""
small <- lm(y ~ x, data, weights = z); counts <- glm(count ~ x0, "poisson", data)
large <- update(small, . ~ . + {WIDE}); wider <- update(counts, ~ . * a)
texts <- c(lapply(c("F", "Chisq", "Cp"), \\(test) anova(small, large, test = test)),
           lapply(list("LRT", "Rao", FALSE), \\(test) anova(wider, counts, test = test)),
           list(anova(wider, test = "Rao"), stepAIC(large, trace = 0)$anova, summary(lm(y ~ x, head(data))),
                lm(y ~ 0, data), logLik(wider)))
bounds <- lapply(c("confidence", "prediction"),
                 \\(kind) predict(large, data[1:5, ], interval = kind, level = 0.9, weights = 2))
c(setNames(lapply(texts, \\(text) printed(print(text))), paste0("text", seq_along(texts) - 1)),
  list(intervals = do.call(rbind, bounds)))
"""

SELECTION = """
set.seed(123); data <- data.frame(matrix(rnorm(150 * 110), 150), Y = rnorm(150))
select <- function(rows) {
  null <- lm(Y ~ 1, rows); stepAIC(null, scope = list(lower = null, upper = lm(Y ~ ., rows)), trace = 0)
}
chosen <- select(data); set.seed(17); folds <- sample(rep(1:5, 30))
error <- function(method) {
  predicted <- data$Y
  for (k in 1:5) predicted[folds == k] <- predict(method(data[folds != k, ]), data[folds == k, ])
  mean((data$Y - predicted)^2)
}
list(terms = labels(terms(chosen)),
     first = sapply(c(\\(rows) lm(formula(chosen), rows), select, \\(rows) lm(Y ~ 1, rows)), error))
"""
CREDIT = """
set.seed(1); n <- 1000
loans <- data.frame(months = 6 * sample(10, n, TRUE), amount = round(exp(rnorm(n, 8, 0.7))),
                    age = round(19 + rexp(n, 1/16)),
                    account = sample(c("none", "overdrawn", "small", "large"), n, TRUE),
                    purpose = sample(c("car", "furniture", "business"), n, TRUE))
odds <- with(loans, 2 - months / 25 + age / 60 - 1.5 * (account == "overdrawn") + (account == "large"))
loans$repaid <- as.integer(runif(n) < plogis(odds))
model <- glm(repaid ~ months + log(amount) + age + account + purpose, binomial, loans)
holdout <- replicate(200, {
  train <- sample(n, 950)
  p <- predict(update(model, data = loans[train, ]), loans[-train, ], type = "response")
  mean((p > 0.5) == loans$repaid[-train])
})
cost <- function(y, p) mean(abs(y - p) > 0.5)
list(holdout = holdout, cv = 1 - c(cv.glm(loans, model, cost)$delta[1], cv.glm(loans, model, cost, 10)$delta[1]))
"""


def _selection_example(_):
    example = run_example("selection_inside_cv")
    return {"terms": example["chosen"].terms, "first": example["errors"].iloc[0]}


def _credit_example(_):
    example = run_example("credit_cv")
    return {"holdout": example["holdout"]["accuracy"], "cv": [example["leave_one_out"], example["ten_fold"]]}


CASES = [
    *(
        case(
            f"recoded-{name}",
            _untraced(step_ours),
            _untraced(step_theirs),
            spec,
            scope={"lower": "~ x0:a", "upper": "~ . + x0 + x1 + x2"},
        )
        for name, spec in RECODED.items()
    ),
    Case("example-selection", _selection_example, lambda r, _: in_r(r, SELECTION)),
    Case("example-credit", _credit_example, lambda r, _: in_r(r, CREDIT)),
    *(case(f"fit-{name}", fit_ours, fit_theirs, spec, rows=60) for name, spec in FITS.items()),
    *(case(f"step-{name}", step_ours, step_theirs, spec, **options) for name, (spec, options) in STEPS.items()),
    *(case(f"cv-{name}", cv_ours, cv_theirs, *arguments) for name, arguments in CVS.items()),
    Case("comparisons", _comparisons_ours, lambda r, table: tidy(in_r(r, COMPARISONS, data=frame(table))), "tall"),
]
