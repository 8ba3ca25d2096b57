import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, PredefinedSplit, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import IPCRidge

import cvwrapr_py as cw
from tests.harness.calls import response


def test_a_pipeline_gets_frames_weights_and_the_simple_model_first(table, foldid):
    frame = table[["x0", "label"]].assign(x0=lambda d: d["x0"].where(d.index % 7 > 0))
    prepare = make_column_transformer((SimpleImputer(), ["x0"]), (OneHotEncoder(), ["label"]))
    model, y, w = Pipeline([("prepare", prepare), ("model", Ridge())]), table["real"], table["weights"]
    train = cw.estimator_path(model, "model__alpha", simpler="larger")
    cv = cw.kfoldcv(frame, y, train, lambda_=[1, 300, 20], train_params={"weights": w}, foldid=foldid, keep=True)
    assert cv.lambda_.tolist() == [300, 20, 1]
    options = {"cv": PredefinedSplit(foldid), "params": {"model__sample_weight": w}}
    assert_allclose(
        cv.fit_preval[:, 1], cross_val_predict(clone(model).set_params(model__alpha=20), frame, y, **options)
    )


@pytest.mark.parametrize("labels", [["b", "A", "a"], ["a", "B", "B"]])
def test_probabilities_follow_their_labels(labels, x, table, foldid):
    """scikit-learn sorts capitals first, and R does not."""
    y = table["label"].map(dict(zip("bAa", labels, strict=True)))
    cv = cw.kfoldcv(
        x, y, cw.estimator_path(LogisticRegression(), "C", simpler="smaller"), lambda_=[1, 2], foldid=foldid
    )
    theirs = cross_val_score(LogisticRegression(), x, y, cv=PredefinedSplit(foldid), scoring="neg_log_loss")
    assert cv.cvm[0] == pytest.approx(-2 * theirs.mean())


@pytest.mark.parametrize(
    ("y", "measure", "scoring"),
    [("binary", "auc", "roc_auc"), ("binary", "class", "accuracy"), ("label", "class", "accuracy")],
)
def test_a_classifier_without_probabilities_ranks_and_chooses(y, measure, scoring, x, table, foldid):
    train = cw.estimator_path(LinearSVC(), "C", simpler="smaller")
    cv = cw.kfoldcv(x, table[y], train, type_measure=measure, lambda_=[1, 2], foldid=foldid)
    theirs = cross_val_score(LinearSVC(), x, table[y], cv=PredefinedSplit(foldid), scoring=scoring).mean()
    assert cv.cvm[0] == pytest.approx(theirs if measure == "auc" else 1 - theirs)
    with pytest.raises(cw.InputError, match="LinearSVC has no predict_proba"):
        cw.kfoldcv(x, table[y], train, lambda_=[1, 2], foldid=foldid)


@pytest.mark.parametrize(
    ("model", "param"), [(RandomSurvivalForest(5, random_state=1), "max_depth"), (IPCRidge(), "alpha")]
)
def test_survival_models_that_only_rank(model, param, x, table, foldid):
    y, train = response(table, "surv"), cw.estimator_path(model, param, simpler="smaller")
    cv = cw.kfoldcv(x, y, train, type_measure="C", lambda_=[2, 3], foldid=foldid)
    theirs = cross_val_score(clone(model).set_params(**{param: 2}), x, y.to_sksurv(), cv=PredefinedSplit(foldid))
    assert cv.cvm[0] == pytest.approx(theirs.mean())
    with pytest.raises(cw.InputError, match="type_measure must be 'C'"):
        cw.kfoldcv(x, y, train, lambda_=[2, 3], foldid=foldid)


def test_refused(x, table):
    train = cw.estimator_path(KNeighborsRegressor(), "n_neighbors", simpler="larger")
    with pytest.raises(cw.InputError, match=r"KNeighborsRegressor\.fit takes no sample_weight"):
        cw.kfoldcv(x, table["real"], train, lambda_=[1, 2], train_params={"weights": np.ones(120)})
    with pytest.raises(cw.InputError, match="lambda_ is needed"):
        cw.kfoldcv(x, table["real"], train)
    with pytest.raises(cw.InputError, match="Did you mean 'model__alpha'"):
        cw.estimator_path(Pipeline([("model", Ridge())]), "alpha", simpler="larger")


def test_a_step_that_works_in_place_changes_nothing(x, table, foldid):
    def curve(copy):
        model = Pipeline([("scale", StandardScaler(copy=copy)), ("model", Ridge())])
        train = cw.estimator_path(model, "model__alpha", simpler="larger")
        return cw.kfoldcv(x + 3, table["real"], train, lambda_=[9, 3, 1], foldid=foldid).cvm

    assert_allclose(curve(False), curve(True))


@pytest.mark.parametrize(("y", "order"), [("binary", [1, 0]), ("label", ["b", "unused", "A", "a"])])
def test_wrappers_keep_the_order_of_classes(y, order, x, table, foldid):
    train, given = cw.estimator_path(LogisticRegression(), "C", simpler="smaller"), {"x": x, "foldid": foldid}
    plain = cw.kfoldcv(y=table[y], train_fun=train, lambda_=[1, 2], **given)
    given |= {"y": pd.Categorical(table[y], order), "train_fun": functools.partial(train, lambda_=[1, 2])}
    for predict in (functools.partial(cw.predict, type="response"), lambda fit, newx, s: cw.predict(fit, newx, s)):
        assert_allclose(cw.kfoldcv(predict_fun=predict, **given).cvm, plain.cvm)


def test_a_search_is_read_as_its_model_and_its_shuffle_is_seeded(x, table, foldid):
    def curve(model, param):
        train = cw.estimator_path(model, param, simpler="larger")
        return cw.kfoldcv(x, response(table, "surv"), train, type_measure="C", lambda_=[2, 1], foldid=foldid)

    searched = curve(GridSearchCV(IPCRidge(), {"fit_intercept": [True]}, cv=KFold(2, shuffle=True)), "estimator__alpha")
    assert_allclose(searched.cvm, curve(IPCRidge(), "alpha").cvm)
    assert searched.overallfit.estimators[0].cv.random_state == 0
