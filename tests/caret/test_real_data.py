"""train against live caret, on data sets as they come from R's packages."""

import pytest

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
