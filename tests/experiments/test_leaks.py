"""No outer test row reaches a fit or a tuning choice, and results depend on nothing but the splits."""

import itertools
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    BaggingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.model_selection import GridSearchCV, ShuffleSplit, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

import cvwrapr_py as cw
from cvwrapr_py.estimators import GlmnetCox, GlmnetRegressor
from cvwrapr_py.rng.shared import stream
from tests.cases.experiments import SCHEMES, frame

N = 24
METHODS = SCHEMES | {"LOO": {}}
SEEN = []


class Spy(ClassifierMixin, BaseEstimator):
    """The one feature is the row's position."""

    def __init__(self, a=0):
        self.a = a

    def fit(self, X, y):
        self.rows_, self.classes_ = np.asarray(X)[:, 0].astype(int), np.unique(y)
        return self

    def predict(self, X):
        SEEN.append((self.rows_, np.asarray(X)[:, 0].astype(int)))
        return np.full(len(X), self.classes_[0])

    def predict_proba(self, X):
        return (self.predict(X)[:, None] == self.classes_) * 0.8 + 0.1


def spied(learner, outer, blocked, stratify=False):
    blocks = np.arange(N) // 2 if blocked else np.arange(N)
    data = {"row": range(N), "y": list("aabb") * (N // 4)}
    task = cw.makeClassifTask(data=data, target="y", blocking=blocks if blocked else None)
    splits = cw.makeResampleInstance(outer, task, stratify=stratify, rng=cw.RNG(1), **METHODS[outer])
    SEEN.clear()
    assert cw.resample(learner, task, splits).failures.empty
    calls, per_split = iter(SEEN), []
    for train, test in zip(splits.train_inds, splits.test_inds, strict=True):
        inner = []
        for fitted, predicted in calls:
            assert not set(blocks[fitted]) & set(blocks[predicted])
            assert not set(blocks[fitted]) & set(blocks[test])
            if not set(predicted) <= set(train):  # the refit, which ends this split
                assert_array_equal(fitted, train)
                assert_array_equal(predicted, test)
                break
            assert set(fitted) | set(predicted) == set(train)
            inner.append(predicted)
        per_split.append(len(inner))
    return per_split


@pytest.mark.parametrize("blocked", [False, True])
@pytest.mark.parametrize(("outer", "inner"), list(itertools.product(METHODS, METHODS)))
def test_outer_test_rows_are_never_seen(outer, inner, blocked):
    tuned = cw.makeTuneWrapper(Spy(), cw.makeResampleDesc(inner, **METHODS[inner]), par_set={"a": [1, 2]})
    assert min(spied(tuned, outer, blocked)) >= 2


@pytest.mark.parametrize("blocked", [False, True])
@pytest.mark.parametrize("outer", SCHEMES)
def test_stratified_schemes_leak_nothing(outer, blocked):
    tuned = cw.makeTuneWrapper(Spy(), cw.makeResampleDesc("CV", iters=2, stratify=True), par_set={"a": [1, 2]})
    assert set(spied(tuned, outer, blocked, stratify=True)) == {4}


@pytest.mark.parametrize(("outer", "blocked"), [("Bootstrap", False), ("CV", True)])
def test_an_estimators_own_search_keeps_copies_and_blocks_together(outer, blocked):
    assert set(spied(GridSearchCV(Spy(), {"a": [1, 2]}, cv=3), outer, blocked)) == {6}


SEARCH = GridSearchCV(Spy(), {"a": [1]}, cv=2, error_score="raise")
NESTED = {
    "vote": (VotingClassifier([("a", SEARCH), ("b", "drop")]), 3),
    "calibrator": (CalibratedClassifierCV(SEARCH, cv=StratifiedKFold(3, shuffle=True)), 12),
    "default cv": (CalibratedClassifierCV(SEARCH, ensemble=False), 18),
    "stack": (StackingClassifier([("a", make_pipeline(FunctionTransformer(np.round), SEARCH))], cv=2), 9),
    "three deep": (GridSearchCV(CalibratedClassifierCV(SEARCH, cv=2), {"method": ["isotonic"]}, cv=2), 24),
    "in a grid": (GridSearchCV(Pipeline([("m", Spy())]), {"m": [SEARCH]}, cv=2), 9),
}


@pytest.mark.parametrize("blocked", [False, True])
@pytest.mark.parametrize("name", NESTED)
def test_nested_estimators_keep_copies_and_blocks_together(name, blocked):
    units, (learner, calls) = np.arange(80) // (2 if blocked else 1), NESTED[name]
    data = {"row": range(80), "y": list("aabb") * 20}
    task = cw.makeClassifTask(data=data, target="y", blocking=units if blocked else None)
    SEEN.clear()
    cw.resample(learner, task, cw.makeResampleDesc("Bootstrap", iters=1, stratify=True), rng=cw.RNG(1))
    assert len(SEEN) == calls
    for fitted, predicted in SEEN:
        assert not set(units[fitted]) & set(units[predicted])


def test_regressors_and_survival_models_nest_too(table):
    stack = StackingRegressor([("a", LassoCV(cv=2)), ("b", GlmnetRegressor(cv=3, nlambda=5))], cv=2)
    search = GridSearchCV(GlmnetCox(cv=3, nlambda=5), {"alpha": [1]}, cv=2, error_score="raise")
    units = np.arange(120) // 4
    real = cw.makeRegrTask(data=frame(table, "regr"), target="real", blocking=units)
    times = cw.makeSurvTask(data=frame(table, "surv"), target=["time", "status"], blocking=units)
    stack, search = (cw.train(*pair, rng=cw.RNG(1)).learner_model for pair in [(stack, real), (search, times)])
    for part in (stack.final_estimator_, *stack.estimators_, search.best_estimator_):
        assert not any(set(units[train]) & set(units[test]) for train, test in part.cv.split(units))


@pytest.mark.parametrize(
    ("learner", "text"),
    [
        (BaggingClassifier(SEARCH), "BaggingClassifier chooses the rows"),
        (GridSearchCV(Spy(), {"a": [1]}, cv=ShuffleSplit()), "GridSearchCV has a cv that"),
        (GridSearchCV(SEARCH, {"cv": [2, 3]}), "searches over cv"),
    ],
)
def test_splits_that_cannot_be_kept_whole_are_refused(learner, text):
    with pytest.raises(cw.InputError, match=text):
        spied(learner, "Bootstrap", False)


def test_estimators_in_grids_are_seeded_and_frozen_ones_are_left_alone(table):
    task = cw.makeClassifTask(data=frame(table, "two"), target="two")
    search = GridSearchCV(Pipeline([("m", Spy())]), {"m": [RandomForestClassifier(2)]}, cv=2)
    first, second = (cw.resample(search, task, "Holdout", "auc", rng=cw.RNG(1)).pred.prob for _ in range(2))
    assert first.equals(second)
    fitted = LogisticRegression().fit(np.eye(7), [*["no", "yes"] * 3, "no"])
    cw.train(CalibratedClassifierCV(FrozenEstimator(fitted)), task, np.arange(200) % 120)
    assert fitted.random_state is None


@pytest.mark.parametrize("blocked", [False, True])
def test_cvglmnet_keeps_copies_and_blocks_in_one_fold(table, blocked, monkeypatch):
    from cvwrapr_py.cv import learner as penalised

    monkeypatch.setattr(penalised, "cv_glmnet", lambda **arguments: cw.cv_glmnet(**arguments, keep=True))
    units = np.arange(len(table)) // (3 if blocked else 1)
    task = cw.makeRegrTask(data=frame(table, "regr"), target="real", blocking=units if blocked else None)
    for model in cw.resample("regr.cvglmnet", task, cw.makeResampleDesc("Bootstrap", iters=2), models=True).models:
        assert pd.Series(model.learner_model.foldid).groupby(units[model.subset]).nunique().max() == 1


@pytest.mark.parametrize("name", ["lda", "qda", "naiveBayes", "ksvm", "kknn", "logreg", "glmnet", "cvglmnet"])
def test_other_rows_do_not_change_a_fit(table, name):
    data = frame(table, "two").astype({"site": str})
    changed = data.copy()
    changed.loc[110:, ["x0", "site", "two"]] = [1e4, "aaa", "no"]
    tasks = [cw.makeClassifTask(data=d, target="two") for d in (data, changed)]
    learner, split = f"classif.{name}", [(np.arange(100), np.arange(100, 110))]
    first, second = (cw.resample(learner, task, split, "logloss").pred.prob for task in tasks)
    np.testing.assert_allclose(first, second, atol=1e-6 if "glmnet" in name else 1e-12)


def test_order_adding_and_workers_change_nothing(table):
    task = cw.makeClassifTask(data=frame(table, "two"), target="two")
    random = cw.makeTuneControlRandom(maxit=3)
    knn = cw.makeTuneWrapper("classif.kknn", cw.makeResampleDesc("Holdout"), None, {"k": range(1, 30)}, random)
    learners = [RandomForestClassifier(5), "classif.cvglmnet", knn, "classif.ksvm", "classif.logreg"]

    def run(chosen, **options):
        return cw.benchmark(chosen, task, cw.makeResampleDesc("CV", iters=3), "logloss", rng=cw.RNG(1), **options)

    state, whole = stream().state, run(learners)
    added = pickle.loads(pickle.dumps(run(learners[:2]))).add(learners[2:])
    for other in (run(learners[::-1]), added, run(learners, parallel=2), run(learners, parallel=False)):
        assert other.perf[whole.perf.columns].equals(whole.perf)
        assert other.tuned_pars[knn.id].equals(whole.tuned_pars[knn.id])
    assert_array_equal(stream().state, state)


def test_add_fits_only_the_new_learner():
    task = cw.makeClassifTask(data={"row": range(N), "y": list("ab") * (N // 2)}, target="y")
    result = cw.benchmark(Spy(), task, cw.makeResampleDesc("CV", iters=3))
    SEEN.clear()
    assert list(result.add("classif.lda").perf) == ["Spy", "classif.lda"]
    assert not SEEN
    assert list(result.perf) == ["Spy"]


def test_leave_one_out_holds_few_indices():
    cw.makeResampleInstance("LOO", size=3)
    tracemalloc.start()
    splits = cw.makeResampleInstance("LOO", size=10_000)
    size, peak = len(pickle.dumps(splits)), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert max(size, peak) < 2e7
    assert sorted([*splits.train_inds[-1], *splits.test_inds[-1]]) == list(range(10_000))
