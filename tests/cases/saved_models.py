"""Models that R fitted and saved, which predict from raw rows and print here as they do there.

r_fixtures/rds/r/models.RData has them, with the data: Motor Trend's cars and the NCCTG lung cancer patients, as R ships
them.
"""

import functools

import numpy as np

import cvwrapr_py as cw
from tests.harness.case import FIXTURES, Case
from tests.harness.session import connect

PATH = FIXTURES / "rds/r/models.RData"
DATA = """
suppressMessages({library(splines); library(MASS); library(caret)}); set.seed(1)
cars <- transform(mtcars, cyl = ordered(cyl), gear = factor(gear), manual = am == 1, qsec = replace(qsec, 3, NA),
  engine = c("V", "straight")[vs + 1], twice = 2 * wt, am = factor(am, 0:1, c("auto", "manual")))
cars$built <- as.Date("1973-01-01") + (1:32)^2
cars$`rear axle` <- cars$drat; cars$size <- cbind(a = cars$disp, b = cars$hp)
patients <- na.omit(lung[1:70, c("time", "status", "age", "sex", "ph.ecog", "wt.loss", "inst")])
degree <- 2; flat <- na.omit(cars[c("mpg", "wt", "hp", "qsec", "disp", "gear", "am")])
"""
# The models are fitted in R's workspace, which a file does not hold. caret's own code is left out of it too.
_BARE = "bare <- function(o) { o$modelInfo <- o$modelInfo['label']; o$control$summaryFunction <- NULL; o }"
_CV = "trControl = trainControl('cv', 3)"
LINEAR = {
    "bases": "lm(mpg ~ poly(wt, degree) + scale(hp) + ns(disp, 3) + bs(qsec, 4), cars)",
    "codings": "lm(log(mpg) ~ cyl + gear * wt + manual + engine, cars, contrasts = list(gear = contr.sum(3)))",
    "calls": "lm(mpg ~ 0 + factor(carb > 2):wt + I(hp^2) + `rear axle` + size + cut(qsec, c(0, 18, Inf)), cars)",
    "weighted": "lm(mpg ~ wt + twice + relevel(gear, '4') + offset(hp / 100), cars, weights = carb, offset = drat)",
    "logistic": "glm(am ~ poly(wt, hp, degree = 1) + qsec - qsec, binomial('probit'), cars)",
    "counts": "glm(carb ~ log(hp) + cyl, quasipoisson, cars, offset = log(wt), model = FALSE)",
    "gamma": "glm(mpg ~ wt + gear, Gamma, cars, contrasts = list(gear = 'contr.helmert'))",
    "dated": "lm(mpg ~ built + ns(wt, 1) + as.numeric(gear):hp + gear + I(drat * 2L), cars)",
    "quasi": "glm(mpg ~ wt, quasi('log', 'mu'), cars)",
}
COX = {
    "cox": "coxph(Surv(time, status) ~ ns(age, 2) + sex + factor(ph.ecog > 0) * wt.loss, patients, x = TRUE)",
    "cox_offset": "coxph(Surv(time, status) ~ age + sex + offset(wt.loss / 100), patients, ties = 'breslow')",
    "cox_strata": "coxph(Surv(time, status) ~ age * strata(sex) + cluster(inst), patients, x = TRUE)",
}
TRAIN = {
    "lm": f"train(mpg ~ poly(wt, 2) + gear, flat, method = 'lm', preProcess = 'range', {_CV})",
    "glm": f"train(flat[c('hp', 'mpg', 'gear')], flat$am, method = 'glm', preProcess = 'center', {_CV})",
    "glmnet": f"train(am ~ ., flat, method = 'glmnet', preProcess = c('nzv', 'pca'), tuneLength = 2, "
    f"nlambda = 9, {_CV})",
    "multinomial": f"train(gear ~ wt + hp, flat, method = 'glmnet', tuneLength = 2, nlambda = 9, {_CV})",
    "poisson": f"train(hp ~ wt + mpg, flat, method = 'glmnet', family = 'poisson', tuneLength = 2, nlambda = 9, {_CV})",
    "bounded": "train(as.matrix(flat[2:5]), flat$mpg, 'glmnet', tuneGrid = data.frame(alpha = 1, lambda = 0.3), "
    "nlambda = 9, trControl = trainControl('none', predictionBounds = c(NA, 22)))",
    "imputed": "train(mpg ~ wt + qsec, cars, method = 'lmStepAIC', na.action = na.pass, trace = 0, "
    f"preProcess = c('center', 'scale', 'medianImpute'), {_CV})",
    "leaps": f"train(mpg ~ ., flat, method = 'leapBackward', tuneGrid = data.frame(nvmax = 2:3), {_CV})",
    "lda": "train(gear ~ wt + hp + mpg, flat, method = 'lda', trControl = trainControl(number = 2))",
    "qda": f"train(am ~ wt + hp, flat, method = 'qda', {_CV})",
}
OTHERS = {
    "negbin": "glm.nb(hp ~ wt, cars)",
    "trimmed": "structure(codings[c('coefficients', 'terms', 'xlevels', 'contrasts')], class = 'lm')",
    "no_levels": "structure(codings[c('coefficients', 'terms', 'call')], class = 'lm')",
    "centred": "lm(mpg ~ I(wt - mean(wt)), cars)",
    "nested": "lm(mpg ~ I(scale(wt)^2), cars)",
    "own": "{ boom <- function(x) x; lm(mpg ~ boom(wt), cars) }",
    "dollar": "lm(cars$mpg ~ cars$wt)",
    "robust": "rlm(mpg ~ wt, cars)",
    "plain_strata": "coxph(Surv(time, status) ~ age + strata(sex), patients)",
    "dependent": "train(mpg ~ wt + I(2 * wt) + hp + qsec + disp, flat, method = 'leapForward', "
    "tuneGrid = data.frame(nvmax = 3), trControl = trainControl('none'))",
    "tree": f"train(mpg ~ wt, flat, method = 'rpart', tuneLength = 2, {_CV})",
}


def write_missing_models():
    if not PATH.exists():
        models = LINEAR | COX | TRAIN | OTHERS
        names = {name: f"train_{name}" if name in TRAIN else name for name in models}
        fits = "\n".join(f"{names[name]} <- bare({code})" for name, code in models.items())
        saved = ", ".join(["cars", "patients", "flat", *names.values()])
        save = f"save({saved}, file = path, compress = 'xz'); rm({saved}, degree, bare, boom, path)"
        code = f"{DATA}\n{_BARE}\n{fits}\n{save}"
        connect()("assign('path', path, globalenv()); eval(parse(text = code), globalenv())", code=code, path=str(PATH))


@functools.cache
def saved():
    return cw.read_rdata(PATH)


def words(result):
    return str(result).split()


_OPEN = """
suppressMessages({library(splines); library(caret)}); load(path); m <- get(name); degree <- 2
if (!is.null(m$terms)) attr(m$terms, ".Environment") <- environment()
if (inherits(m, "train")) m$modelInfo <- getModelInfo(m$method, FALSE)[[1]]
words <- function(o) {
  old <- options(width = 80); on.exit(options(old))
  scan(text = capture.output(print(o)), what = "", quote = "", na.strings = "", quiet = TRUE)
}
"""
_LINEAR = """
p <- predict(m, cars[1:6, ], type = "response", se.fit = TRUE)
out <- list(fit = p$fit, se = p$se.fit, link = predict(m, cars[6:7, ])[1], table = coef(summary(m)), aic = AIC(m),
  residuals = residuals(m, "working")[1:3], printed = words(m), summary = words(summary(m)))
if (inherits(m, "glm")) out$known <- words(summary(m, dispersion = 2))
if (!inherits(m, "glm")) out$interval <- predict(m, cars[1:2, ], interval = "prediction", weights = 2)
out
"""
_COX = """
p <- lapply(predict(m, patients, se.fit = TRUE), head)
out <- list(lp = head(predict(m, patients)), se = p$se.fit,
  risk = predict(m, patients, "risk", reference = "sample")[3], bic = BIC(m),
  printed = words(m), summary = words(summary(m)))
if (name == "cox") out$lower <- summary(survfit(m, patients[1:2, ]), times = c(100, 400))$lower
if (name == "cox_strata") {
  curves <- summary(survfit(m, patients[match(1:2, patients$sex), ]), times = c(100, 300))
  out$curves <- matrix(curves$surv, 2)
}
out
"""
_TRAIN = """
rows <- if (name == "train_imputed") cars[1:6, ] else flat[1:6, ]
if (name == "train_bounded") rows <- as.matrix(rows[2:5])
out <- list(raw = as.numeric(predict(m, rows, na.action = na.pass)), printed = words(m))
if (m$modelType == "Classification") out$prob <- as.matrix(predict(m, rows, type = "prob"))
if (m$method %in% c("lm", "glm", "glmnet")) out$importance <- as.matrix(varImp(m)$importance)
out
"""


def _linear(name):
    model, rows = saved()[name], saved()["cars"]
    found = model.predict(rows[:6], "response", se_fit=True)
    out = {"fit": found.fit, "se": found.se_fit, "link": model.predict(rows[5:6]), "aic": cw.AIC(model)}
    out |= {"table": cw.summary(model).coefficients, "residuals": cw.residuals(model, "working")[:3]}
    if model.is_lm:
        out["interval"] = model.predict(rows[:2], interval="prediction", weights=2)
    else:
        out["known"] = words(cw.summary(model, dispersion=2))
    return out | {"printed": words(model), "summary": words(cw.summary(model))}


def _cox(name):
    model, rows = saved()[name], saved()["patients"]
    found = model.predict(rows[:6], se_fit=True)
    out = {"lp": found.fit, "se": found.se_fit, "risk": model.predict(rows[2:3], "risk", reference="sample")}
    if name == "cox":
        out["lower"] = cw.summary(cw.survfit(model, rows[:2]), times=[100, 400]).lower
    if name == "cox_strata":
        one_of_each = rows.drop_duplicates("sex").sort_values("sex")
        out["curves"] = cw.summary(cw.survfit(model, one_of_each), times=[100, 300]).surv
    return out | {"bic": cw.BIC(model), "printed": words(model), "summary": words(cw.summary(model))}


def _train(name):
    model, rows = saved()[name], saved()["cars" if name == "train_imputed" else "flat"][:6]
    out = {"raw": model.predict(rows), "printed": words(model)}
    if model.method in ("lm", "glm", "glmnet"):
        out["importance"] = cw.caret.varImp(model).importance.to_numpy()
    if model.levels:
        out |= {
            "raw": np.array([model.levels.index(label) + 1 for label in out["raw"]]),
            "prob": model.predict(rows, "prob"),
        }
    return out


def _case(name, ours, code):
    return Case(name, lambda _: ours(name), lambda r, _: r(_OPEN + code, path=str(PATH), name=name), rtol=1e-9)


CASES = [_case(name, _linear, _LINEAR) for name in LINEAR] + [_case(name, _cox, _COX) for name in COX]
CASES += [_case(f"train_{name}", _train, _TRAIN) for name in TRAIN]
