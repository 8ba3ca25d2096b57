"""What every train_fun must do in kfoldcv."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis

import cvwrapr_py as cw
from tests.harness.calls import response

SCALED = Pipeline([("scale", StandardScaler(copy=False)), ("model", LogisticRegression())])
PENALTIES = [0.2, 0.05, 0.01]
LEARNERS = {
    "glmnet": (cw.glmnet, "binomial", "binary", PENALTIES),
    "glmnet family object": (cw.glmnet, cw.Gamma("log"), "positive", PENALTIES),
    "function": (lambda x, y, lambda_: cw.glmnet(x, y, lambda_=lambda_), "gaussian", "real", PENALTIES),
    "glum": (cw.glum_path, "poisson", "count", PENALTIES),
    "coxnet": (cw.coxnet_path, "cox", "surv", PENALTIES),
    "regressor": (cw.estimator_path(Ridge(), "alpha", simpler="larger"), "mgaussian", "matrix", [100, 1]),
    "forest": (cw.estimator_path(RandomForestRegressor(3), "max_depth", simpler="smaller"), "gaussian", "real", [1, 3]),
    "pipeline": (cw.estimator_path(SCALED, "model__C", simpler="smaller"), "multinomial", "label", [0.01, 1]),
    "survival": (cw.estimator_path(CoxPHSurvivalAnalysis(), "alpha", simpler="larger"), "cox", "surv", [50, 1]),
}


class Learner:
    def __init__(self, name, x, table):
        self.train_fun, self.family, kind, self.grid = LEARNERS[name]
        self.x, self.y, self.foldid = x, response(table, kind), table["foldid"].to_numpy()

    def run(self, **changes):
        given = {"x": self.x, "y": self.y, "family": self.family, "lambda_": self.grid, "foldid": self.foldid}
        return cw.kfoldcv(train_fun=self.train_fun, keep=True, **given | changes)


@pytest.fixture(params=LEARNERS)
def learner(request, x, table):
    return Learner(request.param, x, table)


def test_a_fold_is_predicted_by_a_fit_to_the_other_rows(learner):
    cv, held = learner.run(), learner.foldid == 2
    family = {"family": learner.family} if learner.train_fun in (cw.glmnet, cw.glum_path) else {}
    fit = learner.train_fun(x=learner.x[~held], y=learner.y[~held], lambda_=learner.grid, **family)
    direct = cw.predict(fit, newx=learner.x[held], s=cv.lambda_, type="response")
    if cv.classes and direct.ndim == 3:
        direct = direct[:, [fit.classnames.index(label) for label in cv.classes]]
    assert cv.lambda_.tolist() == learner.grid
    assert_allclose(cv.fit_preval[held], direct, rtol=1e-10)


def test_held_out_rows_do_not_affect_one_another(learner):
    held = np.flatnonzero(learner.foldid == 2)
    rows, x = np.arange(120), learner.x.copy()
    rows[held], x[held[0]] = held[::-1], 9
    before, after = (cv.fit_preval[held[1:]] for cv in (learner.run(), learner.run(x=x, y=learner.y[rows])))
    assert_array_equal(before, after)


def test_kept_predictions_give_the_curve_and_results_pickle(learner):
    cv = pickle.loads(pickle.dumps(learner.run(save_cvfits=True)))
    again = cw.computeError(cv.fit_preval, learner.y, cv.lambda_, cv.foldid, "deviance", learner.family)
    assert_allclose(again.cvm, cv.cvm)


def test_frames_give_the_same_numbers_and_nothing_is_changed(learner):
    before = learner.x.copy()
    assert_allclose(learner.run(x=pd.DataFrame(learner.x).add_prefix("c")).cvm, learner.run().cvm, rtol=1e-9)
    assert_array_equal(learner.x, before)


@pytest.mark.parametrize("backend", ["threading", "loky", "dask"])
def test_workers_give_the_same_numbers(learner, backend, cluster):
    with joblib.parallel_config(backend):
        spread = learner.run(parallel=2)
    assert_allclose(spread.fit_preval, learner.run(parallel=False).fit_preval, rtol=1e-12)
