import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV, GroupKFold, PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import cvwrapr_py as cw
from cvwrapr_py.estimators import GlmnetClassifier, GlmnetCox, GlmnetRegressor
from tests.harness.calls import response

MODELS = pytest.mark.parametrize(
    ("estimator", "family", "y"),
    [
        (GlmnetRegressor, "gaussian", "real"),
        (GlmnetRegressor, "mgaussian", "matrix"),
        (GlmnetClassifier, "binomial", "binary"),
        (GlmnetClassifier, "multinomial", "four"),
        (GlmnetCox, "cox", "surv"),
    ],
)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([GlmnetRegressor(), GlmnetClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@MODELS
def test_they_are_cv_glmnet(estimator, family, y, x, table, foldid):
    y, w = response(table, y), table["weights"]
    model = estimator(0.5, s="lambda.min", cv=PredefinedSplit(foldid)).fit(pd.DataFrame(x), y, w)
    cv = cw.cv_glmnet(x, y, w, family=family, alpha=0.5, foldid=foldid)
    link = getattr(model, "decision_function", model.predict)(x)
    assert model.lambda_ == cv.lambda_min
    assert_allclose(link, cw.predict(cv, x, "lambda.min"))
    assert_allclose((x @ model.coef_.T + getattr(model, "intercept_", 0)).reshape(link.shape), link)


@MODELS
def test_in_a_pipeline_under_a_grid_search_with_groups(estimator, family, y, x, table):
    pipeline = Pipeline([("scale", StandardScaler()), ("net", estimator(cv=GroupKFold(3), s=0.05, nlambda=10))])
    search = GridSearchCV(pipeline, {"net__s": [50, 0.05]}, cv=2, error_score="raise")
    with pytest.warns(cw.FitWarning) if family == "multinomial" else np.errstate():
        search.fit(x, response(table, y), net__groups=np.arange(120) // 4)
    assert search.best_params_ == {"net__s": 0.05}


def test_random_state_is_rs_seed(x, table):
    cw.set_seed(7)
    assert_allclose(GlmnetRegressor(random_state=7).fit(x, table["real"]).cv_.cvm, cw.cv_glmnet(x, table["real"]).cvm)
