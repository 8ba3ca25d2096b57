"""One small result of every kind, and the frozen files of the current format.

To freeze them anew, which is right only before that format is released: python -m tests.harness.every_result
"""

import functools
import shutil
import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression

import cvwrapr_py as cw
from cvwrapr_py.rds.notes import FORMAT
from tests.cases.saved_models import saved
from tests.harness.case import FIXTURES
from tests.harness.inputs import stored

SECRET = "confidential"
_ROWS = stored("tall")[:48]
DATA = _ROWS[["real", "binary", "label", "time", "status", "stratum", "weights", "x0", "x1", "x2"]].assign(
    name=[f"{SECRET} {row}" for row in range(len(_ROWS))], outcome=np.array(["no", "yes"])[_ROWS["binary"]]
)
X, FOLDS = DATA[["x0", "x1", "x2"]], np.arange(len(DATA)) % 3 + 1
CURVED = "real ~ poly(x0, 2) + ns(x1, 2) + scale(x2) + label"
THREE = cw.makeResampleDesc("CV", iters=3)
PATH = {"nlambda": 4, "lambda_min_ratio": 0.1}


def linear():
    return cw.lm(CURVED, DATA, weights="weights", subset="x2 < 9")


def logistic():
    return cw.glm("outcome ~ x0 + cut(x1, c(-Inf, 0, Inf))", "binomial", DATA)


def cox():
    return cw.coxph("Surv(time, status) ~ x0 + label + strata(stratum)", DATA)


def subsets():
    return cw.regsubsets("real ~ x0 + x1 + label", DATA)


def curve(column="x0"):
    return cw.roc(DATA["outcome"], DATA[column], direction="<")


def mean_of(data, rows):
    return data["real"].iloc[rows].mean()


def bootstrap():
    return cw.boot(DATA[["real"]], mean_of, 60)


def lasso():
    return cw.cv_glmnet(X, DATA["binary"], family="binomial", foldid=FOLDS, **PATH)


def task(*more):
    return cw.makeClassifTask(data=DATA[["x0", "label", "outcome", *more]], target="outcome")


def own_path(x, y):
    return cw.glmnet(x, y, "binomial", **PATH)


def wrapper():
    space = cw.makeParamSet(cw.makeNumericParam("k", 1, 2, trafo=lambda power: int(3**power)))
    return cw.makeTuneWrapper("classif.kknn", THREE, par_set=space, control=cw.makeTuneControlGrid(resolution=2))


def tuned_by_caret(method="glm", **options):
    control = cw.caret.trainControl("cv", 3, savePredictions="final", classProbs=True)
    return cw.caret.train("outcome ~ x0 + x1", DATA, method=method, trControl=control, rng=cw.RNG(1), **options)


def resamples():
    return cw.caret.resamples({"glm": tuned_by_caret(), "lda": tuned_by_caret("lda")})


def from_r(name):
    return lambda: saved()[name]


# Each result's maker, and the new rows that it predicts, if it does.
RESULTS = {
    "lm": (linear, DATA[:5]),
    "glm": (logistic, DATA[:5]),
    "stepAIC": (lambda: cw.stepAIC(cw.lm("real ~ . - name", DATA[["real", "name", "x0", "x2"]]), trace=0), DATA[:5]),
    "coxph": (cox, DATA[:5]),
    "summary of lm": (lambda: cw.summary(linear()), None),
    "summary of glm": (lambda: cw.summary(logistic()), None),
    "summary of coxph": (lambda: cw.summary(cox()), None),
    "anova": (lambda: cw.anova(linear()), None),
    "confint": (lambda: cw.confint(linear()), None),
    "logLik": (lambda: cw.logLik(linear()), None),
    "concordance": (lambda: cw.concordance(cox()), None),
    "survfit": (lambda: cw.survfit(cox(), DATA[:2]), None),
    "summary of survfit": (lambda: cw.summary(cw.survfit(cox(), DATA[:2]), times=[0.5, 1]), None),
    "regsubsets": (subsets, None),
    "summary of regsubsets": (lambda: cw.summary(subsets()), None),
    "glmnet of a formula": (lambda: cw.glmnet(CURVED, DATA, **PATH), DATA[:5]),
    "cv_glmnet": (lasso, X[:5]),
    "assess_glmnet": (lambda: cw.assess_glmnet(lasso(), X, DATA["binary"]), None),
    "confusion_glmnet": (lambda: cw.confusion_glmnet(lasso(), X, DATA["binary"]), None),
    "kfoldcv": (lambda: cw.kfoldcv(X, DATA["real"], cw.glmnet, foldid=FOLDS, train_params=PATH, keep=True), None),
    "cv_glm": (lambda: cw.cv_glm(DATA, logistic(), lambda y, p: np.mean(np.abs(y - p)), K=3), None),
    "compare": (lambda: cw.compare(lasso(), {"lambda.min": 1.0}), None),
    "cva_glmnet": (lambda: cw.cva_glmnet(X, DATA["real"], alpha=[0.5, 1], foldid=FOLDS, **PATH), X[:5]),
    "repeated cv_glmnet": (lambda: cw.cv_glmnet(X, DATA["real"], nfolds=3, repeats=2, keep=True, **PATH), X[:5]),
    "task": (task, None),
    "instance": (lambda: cw.makeResampleInstance(THREE, task()), None),
    "trained": (lambda: cw.train(cw.makeLearner("classif.lda", predict_type="prob"), task()), DATA[:5]),
    "trained glmnet": (lambda: cw.train(cw.makeLearner("classif.glmnet", s=0.05, **PATH), task()), DATA[:5]),
    "trained cvglmnet": (lambda: cw.train(cw.makeLearner("classif.cvglmnet", nfolds=3, **PATH), task()), DATA[:5]),
    "trained ksvm": (lambda: cw.train("classif.ksvm", task()), DATA[:5]),
    "trained formula": (lambda: cw.train(logistic(), task("x1", "name")), DATA[:5]),
    "trained function": (lambda: cw.train(cw.makeLearner(own_path, s=0.05), task()), DATA[:5]),
    "trained wrapper": (lambda: cw.train(wrapper(), task()), DATA[:5]),
    "subsets learner": (lambda: cw.makeLearner(cw.regsubsets), None),
    "tuned estimator": (lambda: cw.tuneParams(LogisticRegression(), task(), THREE, par_set={"tol": [1, 0.1]}), None),
    "prediction": (lambda: cw.train("classif.logreg", task()).predict(task()), None),
    "resample": (lambda: cw.resample("classif.naiveBayes", task(), THREE, models=True), None),
    "tuneParams": (lambda: cw.tuneParams("classif.kknn", task(), THREE, par_set={"k": [3, 5]}), None),
    "benchmark": (lambda: cw.benchmark(["classif.lda", "classif.featureless"], task(), THREE), None),
    "roc": (curve, None),
    "ci_auc": (lambda: cw.ci_auc(curve()), None),
    "roc_test": (lambda: cw.roc_test(curve(), curve("x2")), None),
    "boot": (bootstrap, None),
    "boot_ci": (lambda: cw.boot_ci(bootstrap(), type=("norm", "perc"), conf=0.8), None),
    "confusionMatrix": (lambda: cw.caret.confusionMatrix(DATA["label"].to_numpy()[::-1], DATA["label"]), None),
    "createFolds": (lambda: cw.caret.createFolds(DATA["label"], 3), None),
    "caret glm": (tuned_by_caret, DATA[:5]),
    "caret glmnet": (lambda: tuned_by_caret("glmnet", tuneLength=2, preProcess="pca", **PATH), DATA[:5]),
    "resampled confusionMatrix": (lambda: cw.caret.confusionMatrix(tuned_by_caret()), None),
    "varImp": (lambda: cw.caret.varImp(tuned_by_caret()), None),
    "resamples": (resamples, None),
    "summary of resamples": (lambda: cw.summary(resamples()), None),
    "validate": (lambda: cw.validate(logistic(), B=3), None),
    "calibrate": (lambda: cw.calibrate(logistic(), B=3), None),
    "cv_interval": (lambda: cw.cv_interval("classif.lda", task(), method="corrected_t", repeats=3), None),
    "coxph learner": (lambda: cw.makeLearner("surv.coxph"), None),
    "preProcess": (lambda: cw.caret.preProcess(X, "pca"), X[:5]),
    "lm from R": (from_r("bases"), lambda: saved()["cars"][:5]),
    "coxph from R": (from_r("cox"), lambda: saved()["patients"][:5]),
    "train from R": (from_r("train_glmnet"), lambda: saved()["flat"][:5]),
}


@functools.cache
def made(name):
    """The result, and its new rows."""
    make, rows = RESULTS[name]
    cw.set_seed(1)
    with warnings.catch_warnings(action="ignore"):
        return make(), rows() if callable(rows) else rows


def frozen_path(name, number=FORMAT):
    return FIXTURES / f"rds/format{number}" / f"{name.replace(' ', '-')}.rds"


if __name__ == "__main__":
    folder = frozen_path("").parent
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for kind in RESULTS:
        cw.write_rds(made(kind)[0], frozen_path(kind))
