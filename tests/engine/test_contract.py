"""What every learner must do, through every front. A learner that registers a name joins by itself."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import Ridge
from sksurv.linear_model import CoxPHSurvivalAnalysis

import cvwrapr_py as cw
from cvwrapr_py.learners.named import named_learners

N = 60
FOLDS = np.arange(N) % 3
MEASURES = {"regr": "mse", "classif": "brier", "surv": "cindex"}
pytestmark = pytest.mark.filterwarnings("ignore:Class .* fewer than 8")


def ridge(x, y, lambda_):
    x = np.asarray(x)
    return {"lambda_": lambda_, "b": [np.linalg.solve(x.T @ x + s * np.eye(x.shape[1]), x.T @ y) for s in lambda_]}


def ridge_predictions(fit, newx, s):
    return np.asarray(newx) @ np.transpose(fit["b"])


OTHERS = {
    "glmnet": ("classif", lambda d: cw.makeLearner(cw.glmnet, s=0.01)),
    "glum_path": ("regr", lambda d: cw.makeLearner(cw.glum_path, lambda_=[0.1, 0.01], s=0.01)),
    "coxnet_path": ("surv", lambda d: cw.makeLearner(cw.coxnet_path, lambda_=[0.1, 0.01], s=0.01)),
    "cv_glmnet": ("regr", lambda d: cw.makeLearner(cw.cv_glmnet, nfolds=3)),
    "regsubsets": ("regr", lambda d: cw.makeLearner(cw.regsubsets, s=2)),
    "functions": ("regr", lambda d: cw.makeLearner(ridge, predict_fun=ridge_predictions, s=5)),
    "estimator_path": ("regr", lambda d: cw.makeLearner(cw.estimator_path(Ridge(), "alpha", simpler="larger"), s=5)),
    "estimator": ("regr", lambda d: Ridge()),
    "boosting": ("classif", lambda d: GradientBoostingClassifier(n_estimators=5)),
    "survival estimator": ("surv", lambda d: CoxPHSurvivalAnalysis()),
    "glm": ("classif", lambda d: cw.glm("y ~ a + poly(b, 2)", "binomial", d)),
    "stepAIC": ("regr", lambda d: cw.stepAIC(cw.lm("y ~ a + b + c", d))),
    "tuned": (
        "regr",
        lambda d: cw.makeTuneWrapper("regr.glmnet", cw.makeResampleDesc("CV", iters=3), par_set={"s": [0.3, 0.01]}),
    ),
}
NAMED = {name: (name.partition(".")[0], lambda d, name=name: name) for name in named_learners() if "." in name}


def table(kind):
    random = np.random.default_rng(5)
    frame = pd.DataFrame(random.normal(3, 1, (N, 3)), columns=list("abc"))
    signal = frame["a"] - frame["b"] + random.normal(size=N)
    if kind == "surv":
        return frame.assign(time=np.exp(signal), event=random.random(N) < 0.8)
    return frame.assign(y=np.where(signal > 0, "up", "down") if kind == "classif" else signal)


def task_of(kind, frame):
    if kind == "surv":
        return cw.makeSurvTask(data=frame, target=["time", "event"])
    return (cw.makeClassifTask if kind == "classif" else cw.makeRegrTask)(data=frame, target="y")


class Case:
    def __init__(self, name):
        self.kind, make = (NAMED | OTHERS)[name]
        self.frame, self.measure = table(self.kind), MEASURES[self.kind]
        self.task = task_of(self.kind, self.frame)
        self.learner = cw.makeLearner(make(self.frame), predict_type="prob" if self.kind == "classif" else None)
        self.result = cw.resample(self.learner, self.task, FOLDS, self.measure, models=True)

    def numbers(self, pred):
        return pred.prob["up"].to_numpy() if self.kind == "classif" else pred.response


@pytest.fixture(scope="module", params=[*NAMED, *OTHERS])
def case(request):
    return Case(request.param)


def test_a_splits_model_gives_its_predictions_from_raw_rows_and_they_give_its_score(case):
    held = case.frame[FOLDS == 1]
    model = pickle.loads(pickle.dumps(case.result.models[1]))
    values = case.numbers(cw.predict(model, newdata=held[["c", "b", "a"]]))
    assert_allclose(values, case.numbers(case.result.pred)[case.result.pred.iter == 2], atol=1e-10)
    if case.kind == "surv":
        expected = cw.getCindex(np.exp(values), cw.Surv(held["time"], held["event"]))
    else:
        expected = np.mean((values - (held["y"] == "up" if case.kind == "classif" else held["y"])) ** 2)
    assert case.result.measures_test.iloc[1, 0] == pytest.approx(expected)


def test_held_out_rows_never_reach_a_fit(case):
    changed, held = case.frame.copy(), np.flatnonzero(FOLDS == 1)
    target = list(case.task.target.names)
    changed.loc[held, target] = case.frame.loc[held[::-1], target].set_axis(held)
    changed.loc[held[0], "a"] = 50
    again = cw.resample(case.learner, task_of(case.kind, changed), FOLDS, case.measure)
    before, after = (case.numbers(result.pred)[result.pred.iter == 2][1:] for result in (case.result, again))
    assert_allclose(after, before, atol=1e-8)


def test_benchmark_gives_the_same_scores_on_threads(case):
    with joblib.parallel_config("threading"):
        both = cw.benchmark([case.learner], case.task, FOLDS, case.measure, parallel=2)
    assert_allclose(both.perf.iloc[:, 0], case.result.scores[:, 0], rtol=1e-10)


def test_kfoldcv_gives_the_same_score_and_predicts(case):
    x = case.frame[["a", "b", "c"]]
    y = cw.Surv(case.frame["time"], case.frame["event"]) if case.kind == "surv" else case.frame["y"]
    cv = cw.kfoldcv(x, y, case.learner, type_measure=case.measure, foldid=FOLDS)
    s = case.learner.par_vals.get("s", case.learner.par_vals.get("nvmax"))
    if len(cv.lambda_) == 1 or s in cv.lambda_:
        position = cv.lambda_.tolist().index(s) if len(cv.lambda_) > 1 else 0
        assert cv.cvm[position] == pytest.approx(case.result.aggr.iloc[0])
    assert cw.predict(cv, x[:4]).shape == (4,)


def test_a_search_scores_it_as_resample_does(case):
    if not (point := {name: [value] for name, value in case.learner.par_vals.items() if np.isscalar(value)}):
        pytest.skip("it has no parameter set")
    found = cw.tuneParams(case.learner, case.task, FOLDS, case.measure, point)
    assert found.best == pytest.approx(case.result.aggr.iloc[0])
