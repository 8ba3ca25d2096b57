"""caret's train: its results, its choice, its printout and where it leaves the random stream."""

import numpy as np

import cvwrapr_py as cw
from cvwrapr_py import caret
from tests.harness.caret import Training, columns_of, in_caret, printed, study
from tests.harness.case import Case

CV = {"method": "cv", "number": 3}
REPEATED = {"method": "repeatedcv", "number": 3, "repeats": 2}
TWO = CV | {"classProbs": True, "summaryFunction": "twoClassSummary"}
GRID = {"alpha": [1, 0.5], "lambda": [0.1, 0, 0.02, 3]}
SLICES = {"method": "timeslice", "initialWindow": 25, "horizon": 4, "skip": 3, "fixedWindow": False}
PLAIN = "y ~ x0 + x1 + x2 + x4 + x5"  # caret's filters fail on data that has exactly one factor
SAVED = {"savePredictions": True, "returnResamp": "all"}

NUMBERS = [
    Training("lm", trControl={"number": 7}, importance=True),
    Training("lm", trControl={"method": "boot632", "number": 4}, weighted=True),
    Training("lm", None, tuneGrid={"intercept": [True, False]}, metric="MAE", importance=True),
    Training("lm", trControl={"method": "LOOCV"}),
    Training("lm", trControl=SLICES | {"initialWindow": 60}),
    Training("lm", trControl={"method": "none"}, weighted=True),
    Training("lm", preProcess=["corr"], trControl=CV | {"preProcOptions": {"cutoff": 0.45}}),
    Training("lm", preProcess=["pca"], trControl=CV | {"preProcOptions": {"thresh": 0.8}}),
    Training("glm", trControl=CV | {"savePredictions": "final"}),
    Training("glm", trControl={"method": "none", "predictionBounds": [2, None]}),
    Training("glmnet", importance=True, preProcess=["nzv", "center", "scale"]),
    Training("glmnet", tuneGrid=GRID, weighted=True, trControl=CV | SAVED | {"selectionFunction": "oneSE"}),
    Training("glmnet", tuneGrid={"alpha": 0, "lambda": [0.5, 5, 50]}, standardize=False, metric="Rsquared"),
    Training("glmnet", tuneLength=4, trControl=CV | {"search": "random", "selectionFunction": "tolerance"}),
    Training("lmStepAIC", PLAIN, importance=True, trace=False),
    Training("lmStepAIC", None, k=4),
    Training("lmStepAIC", weighted=True),
    Training("glmStepAIC", direction="forward"),
    Training("leapForward", trControl={"method": "LGOCV", "number": 3, "p": 0.6}),
    Training("leapBackward", tuneGrid={"nvmax": [3, 1, 5]}, weighted=True),
    Training("leapSeq", tuneLength=4, trControl=CV | {"search": "random"}),
]
TWO_CLASSES = [
    Training("glm", trControl=TWO | SAVED, importance=True),
    Training("glm", None, trControl={"method": "repeatedcv", "number": 2, "repeats": 3}, metric="Kappa"),
    Training("glm", trControl={"method": "none", "classProbs": True}),
    Training("glm", trControl=CV | {"sampling": "down"}, preProcess=["range"]),
    Training("glmnet", trControl=TWO, metric="ROC", importance=True),
    Training("glmnet", tuneGrid=GRID | {"lambda": [0.01, 0.05]}, trControl=CV | {"sampling": "up"}),
    Training("glmnet", tuneLength=2, trControl=CV | {"seeds": [[1, 2], [3, 4], [5, 6], [7]]}, weighted=True),
    Training("glmnet", tuneGrid=GRID, trControl=TWO | {"summaryFunction": "mnLogLoss"}, metric="logLoss"),
    Training("glmStepAIC", PLAIN, trControl=TWO | {"summaryFunction": "prSummary"}, metric="F", importance=True),
    Training("lda", trControl=TWO | {"method": "LOOCV"}, metric="ROC"),
    Training("qda", trControl=TWO, metric="Sens"),
]
THREE_CLASSES = [
    Training(
        "lda", PLAIN, trControl=CV | {"classProbs": True, "summaryFunction": "multiClassSummary"}, importance=True
    ),
    Training("lda", prior=[0.5, 0.25, 0.25], preProcess=["center", "scale"]),
    Training("qda", trControl={"method": "LGOCV", "number": 4}),
    Training("glmnet", tuneLength=2, trControl=CV | {"classProbs": True}, importance=True),
]
GAPS = [
    Training("lm", na_action="na.omit"),
    Training("glmnet", na_action="na.pass", preProcess=["medianImpute", "scale"], tuneLength=2),
    Training("lm", None, preProcess=["medianImpute", "pca"]),
]


def _frame(table, outcome, gaps=False):
    d = study(table)
    d = d.filter(regex=r"^(x\d|arm)$").assign(y=d[outcome])
    return d.assign(x1=d["x1"].mask(np.arange(len(d)) % 9 == 2)) if gaps else d


def _case(training, outcome, gaps=False):
    return Case(
        f"{outcome} {training.code}",
        lambda table: training.ours(_frame(table, outcome, gaps)),
        lambda r, table: training.theirs(r, _frame(table, outcome, gaps)),
        "tall",
    )


CASES = [_case(training, "real") for training in NUMBERS]
CASES += [_case(training, "sick") for training in TWO_CLASSES]
CASES += [_case(training, "label") for training in THREE_CLASSES]
CASES += [_case(training, "real", gaps=True) for training in GAPS]
CASES += [
    _case(Training("lm", "y ~ poly(x0, 2) + arm * x1 + I(x2^2)", importance=True), "real"),
    _case(Training("glm", "y ~ x0 + x1", family="poisson"), "count"),
    _case(Training("glmnet", "exp(y / 5) ~ . - x3", tuneLength=2), "real"),
]


def _compared(table):
    d = _frame(table, "sick")
    fits = {method: Training(method, trControl=REPEATED).fit(d) for method in ("glm", "glmnet")}
    both = caret.resamples(fits)
    texts = {"summary": cw.summary(both), "confusion": caret.confusionMatrix(fits["glmnet"])}
    texts |= {"importance": caret.varImp(fits["glm"]), "counts": caret.confusionMatrix(fits["glm"], "none")}
    fields = columns_of(both.values) | columns_of(caret.getTrainPerf(fits["glmnet"])) | {"order": list(both.values)}
    return fields | {name: printed(result) for name, result in texts.items()}


_COMPARED = """
fits <- lapply(c(glm = "glm", glmnet = "glmnet"), function(method) {
  set.seed(3); train(y ~ ., d, method = method, trControl = trainControl("repeatedcv", 3, 2))
})
both <- resamples(fits)
text <- printed(summary(both))
c(both$values, getTrainPerf(fits$glmnet), list(order = names(both$values),
  summary = text[grep("^Models", text):length(text)],
  confusion = printed(confusionMatrix(fits$glmnet)), importance = printed(varImp(fits$glm)),
  counts = printed(confusionMatrix(fits$glm, "none"))))
"""
CASES.append(Case("resamples", _compared, lambda r, t: in_caret(r, _COMPARED, False, d=_frame(t, "sick")), "tall"))
