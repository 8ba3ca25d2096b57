"""train against live caret, on data sets as they come from R's packages."""

import pandas as pd
import pytest

import cvwrapr_py as cw
from tests.harness.caret import Training, real_data
from tests.harness.case import assert_same

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore::UserWarning")]

HITTERS = "transform(ISLR2::Hitters, y = Salary, Salary = NULL)"
CARS = "transform(mtcars, y = mpg, mpg = NULL)"
PIMA = "transform(MASS::Pima.tr, y = type, type = NULL)"
PIMA_WITH_GAPS = "transform(MASS::Pima.tr2, y = type, type = NULL)"
IRIS = "transform(iris, y = Species, Species = NULL)"
GLASS = "transform(MASS::fgl, y = type, type = NULL)"
CREDIT = "local({data(GermanCredit, package = 'caret'); transform(GermanCredit, y = Class, Class = NULL)})"
CV = {"method": "cv", "number": 5}
TWO = CV | {"classProbs": True, "summaryFunction": "twoClassSummary"}

CALLS = [
    (HITTERS, Training("glmnet", na_action="na.omit", trControl=CV, tuneLength=5, importance=True)),
    (HITTERS, Training("leapSeq", na_action="na.omit", trControl=CV, tuneLength=8)),
    (HITTERS, Training("lmStepAIC", na_action="na.omit", trace=False, importance=True)),
    (CARS, Training("lm", trControl={"number": 10}, preProcess=["pca"])),
    (CARS, Training("leapBackward", None, trControl={"method": "LOOCV"}, importance=True)),
    (PIMA, Training("glmStepAIC", trControl=TWO, metric="ROC", importance=True)),
    (PIMA_WITH_GAPS, Training("qda", None, preProcess=["medianImpute"], trControl=TWO)),
    (IRIS, Training("glmnet", trControl=CV, importance=True)),
    (GLASS, Training("lda", trControl={"method": "LGOCV", "number": 5})),
    (CREDIT, Training("glm", trControl=TWO, importance=True)),
    (CREDIT, Training("glmnet", trControl=TWO, preProcess=["nzv", "center", "scale"], tuneLength=2)),
]


@pytest.mark.parametrize(("source", "training"), CALLS, ids=[training.code for _, training in CALLS])
def test_train(r, source, training):
    data = real_data(r, source)
    assert_same(training.ours(data), training.theirs(r, data), 1e-8)


@pytest.mark.parametrize(("source", "method"), [(HITTERS, "lm"), (HITTERS, "glmnet"), (CARS, "glm")])
def test_fitted_values_and_residuals(r, source, method):
    data, control = real_data(r, source), cw.caret.trainControl("cv", 3)
    fit = cw.caret.train("y ~ .", data, method, na_action="na.omit", trControl=control, rng=cw.RNG(1))
    code = f"""
    set.seed(1)
    fit <- caret::train(y ~ ., na.omit({source}), method = "{method}", trControl = caret::trainControl("cv", 3))
    list(fitted = fitted(fit), residuals = residuals(fit))
    """
    assert_same({"fitted": cw.fitted(fit), "residuals": cw.residuals(fit)}, r(code), 1e-8)
    assert cw.residuals(fit).index.equals(data.dropna().index)


@pytest.mark.parametrize("options", [{}, {"preProcess": ["center", "scale"]}, {"method": "lmStepAIC"}])
def test_the_final_model_labels_its_rows_as_the_data_do(r, options):
    data = real_data(r, HITTERS).dropna()
    fit = cw.caret.train("y ~ Hits + CRBI", data, trControl=cw.caret.trainControl("none"), **{"method": "lm"} | options)
    code = f"d <- {HITTERS}; rownames(d) <- NULL; list(row = names(which.max(cooks.distance(lm(y ~ Hits + CRBI, d)))))"
    assert cw.cooks_distance(fit.finalModel).idxmax() + 1 == int(r(code)["row"][0])


@pytest.mark.parametrize(("pred", "obs"), [("aaaa", "aabb"), ("aabb", "acbb"), ("acbb", "aabb")])
def test_a_class_that_is_never_predicted_or_never_occurs(r, pred, obs):
    levels = sorted({*pred, *obs})
    found = cw.caret.confusionMatrix(*(pd.Categorical(list(v), levels) for v in (pred, obs)), mode="everything")
    code = """
    found <- caret::confusionMatrix(factor(pred, levels), factor(obs, levels), mode = "everything")
    list(text = paste(capture.output(found), collapse = " "))
    """
    assert str(found).split() == r(code, pred=list(pred), obs=list(obs), levels=levels)["text"][0].split()
