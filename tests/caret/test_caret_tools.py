"""The splits in other libraries' hands, and what the scoring and preprocessing functions accept and refuse."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV

import cvwrapr_py as cw
from cvwrapr_py import caret

DRAWS = {
    "held out": lambda y: caret.createFolds(y, 4),
    "training": lambda y: caret.createFolds(y, 4, returnTrain=True),
    "repeated": lambda y: caret.createMultiFolds(y, 3, 2),
    "partitions": lambda y: caret.createDataPartition(y, 3, 0.8),
    "bootstrap": lambda y: caret.createResample(y, 3),
    "slices": lambda y: caret.createTimeSlices(y, 80, 10, skip=9),
}


def _sides(kind, drawn, n):
    if kind == "slices":
        return list(zip(drawn["train"].values(), drawn["test"].values(), strict=True))
    pairs = [(rows, np.setdiff1d(np.arange(n), rows)) for rows in drawn.values()]
    return [pair[::-1] for pair in pairs] if kind == "held out" else pairs


@pytest.mark.parametrize("kind", DRAWS)
def test_splits_keep_their_side_in_every_front(kind, table, x):
    y = table["real"].to_numpy()
    drawn = pickle.loads(pickle.dumps(DRAWS[kind](y)))
    pairs = _sides(kind, drawn, len(y))
    errors = [np.mean((LinearRegression().fit(x[a], y[a]).predict(x[b]) - y[b]) ** 2) for a, b in pairs]
    search = GridSearchCV(LinearRegression(), {}, scoring="neg_mean_squared_error", cv=drawn).fit(x, y)
    assert_allclose(-search.best_score_, np.mean(errors))
    task = cw.makeRegrTask(data=pd.DataFrame(x).add_prefix("x").assign(y=y), target="y")
    assert_allclose(cw.resample("regr.lm", task, drawn).aggr, np.mean(errors))
    curve = cw.cv_glmnet(x, y, foldid=drawn, lambda_=[1e-9, 0], thresh=1e-20)
    assert_allclose(curve.cvm[-1], np.average(errors, weights=[len(b) for _, b in pairs]), rtol=1e-6)


def test_splits_of_other_data_are_refused(x):
    with pytest.raises(cw.InputError, match="drawn for 50 rows, but the data has 120"):
        list(caret.createFolds(range(50)).split(x))


@pytest.mark.parametrize("seed", range(10))
def test_folds_hold_each_row_once_and_spread_each_class(seed):
    random = np.random.default_rng(seed)
    y, k = random.choice(list("abc"), random.integers(30, 80), p=[0.6, 0.3, 0.1]), int(random.integers(2, 9))
    folds = caret.createFolds(y, k, rng=cw.RNG(seed))
    assert sorted(np.concatenate(list(folds.values()))) == list(range(len(y)))
    assert all(np.ptp([(y[rows] == label).sum() for rows in folds.values()]) <= 1 for label in set(y))


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_any_container_gives_the_same_partition(container):
    labels = list("abbabcabcc" * 3)
    want = caret.createDataPartition(labels, list=False, rng=cw.RNG(1))
    assert caret.createDataPartition(container(labels), list=False, rng=cw.RNG(1)).tolist() == want.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_statistics_agree_with_scikit_learn(seed):
    obs, pred = np.random.default_rng(seed).choice(list("abcd"), (2, 60))
    result = caret.confusionMatrix(pred, obs)
    assert_allclose(result.table.T, metrics.confusion_matrix(obs, pred))
    assert_allclose(result.overall["Kappa"], metrics.cohen_kappa_score(obs, pred))
    assert_allclose(result.byClass["F1"].fillna(0), metrics.f1_score(obs, pred, average=None))
    assert str(caret.confusionMatrix(pd.crosstab(pred, obs, rownames=["Prediction"], colnames=["Reference"]))) == str(
        result
    )


def test_a_class_that_one_side_lacks_keeps_its_place():
    assert caret.confusionMatrix([1, 1, 1], [0, 1, 1]).table.to_numpy().tolist() == [[0, 0], [1, 2]]
    assert caret.confusionMatrix([0, 1, 1], [1, 1, 1]).table.to_numpy().tolist() == [[0, 1], [0, 2]]
    assert caret.confusionMatrix([True, False, True], [1, 0, 0]).overall["Accuracy"] == pytest.approx(2 / 3)


def test_near_zero_variance_takes_any_kind_of_column():
    data = pd.DataFrame(
        {"day": pd.date_range("2020-01-01", periods=50), "start": pd.Timestamp("2020-01-01"), "note": None}
    )
    assert caret.nearZeroVar(data, names=True) == ["start", "note"]


def test_missing_predictions_are_counted():
    with pytest.warns(cw.CVWarning, match="missing in 1 of 3 rows"):
        assert caret.MAE([1, np.nan, 5], [2, 100, 2]) == 2


def test_preprocessing_keeps_the_other_columns_and_the_callers_data(numbers):
    data = numbers.set_axis(range(500, 620))
    before, learnt = data.copy(), caret.preProcess(data[["x0", "x1"]], ["range"])
    new = cw.predict(learnt, data)
    pd.testing.assert_frame_equal(data, before)
    pd.testing.assert_frame_equal(new.drop(columns=["x0", "x1"]), data.drop(columns=["x0", "x1"]))
    assert_allclose(new["x0"], (data["x0"] - data["x0"].min()) / np.ptp(data["x0"]))
    assert_allclose(learnt.to_frame()[["min", "max"]].T, data[["x0", "x1"]].agg(["min", "max"]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: caret.createFolds([1.0, np.nan, 2.0], 2), "y has missing values"),
        (lambda: caret.createDataPartition(range(9), p=70), "p is the share of rows"),
        (lambda: caret.createResample(range(9), 10**12), "times"),
        (lambda: caret.createTimeSlices(range(9), 9), "add up to 10 rows"),
        (lambda: caret.confusionMatrix([0.2, 0.9], [0, 1]), "Turn probabilities into classes"),
        (lambda: caret.confusionMatrix([0, 1], ["no", "yes"]), "data has the class 0"),
        (lambda: caret.confusionMatrix(["no", "Yes"], ["no", "yes"]), "data has the class 'Yes'"),
        (lambda: caret.confusionMatrix([0, 1], [0, 1], positive=2), "positive must be one of"),
        (lambda: caret.confusionMatrix([[1, 2, 3], [4, 5, 6]]), "square table"),
        (lambda: caret.postResample([1, 2], [1, 2, 3]), "pred has 2 rows, but obs has 3"),
        (lambda: caret.twoClassSummary({"obs": list("ab"), "pred": list("ab")}), "classProbs"),
        (lambda: caret.preProcess({"x": [1, 2]}, "centre"), "Did you mean 'center'"),
        (lambda: caret.preProcess({"x": [1, 2], "z": [3, 3]}, "pca"), "constant column 'z'"),
        (lambda: caret.preProcess({"x": [1, 2]}).predict({"z": [1]}), "lacks the columns"),
        (lambda: caret.trainControl("oob"), "method must be one of"),
        (lambda: caret.trainControl("timeslice"), "needs initialWindow"),
        (lambda: caret.trainControl(index=[0, 1, 2]), "a vector of rows for each split"),
        (lambda: caret.trainControl(seeds=1), "use rng="),
    ],
)
def test_refused(call, message):
    with pytest.raises((cw.InputError, cw.InputTypeError), match=message):
        call()


def test_single_predictors_are_judged_against_the_outcome_that_was_modelled():
    data = {"x": np.arange(30.0), "y": np.exp(np.arange(30.0) / 3 + np.arange(30) % 3)}
    fit = cw.caret.train("log(y) ~ x", data, method="lm", trControl=cw.caret.trainControl("none"))
    found = cw.caret.varImp(fit, useModel=False, nonpara=False, scale=False).importance
    r = np.corrcoef(data["x"], np.log(data["y"]))[0, 1]
    np.testing.assert_allclose(found, [[r * np.sqrt(28 / (1 - r**2))]])


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.ones((5, 2)), r"must be a square matrix .* data.corr\(\)"),
        ([[1, 0.5], [0.2, 1]], "not symmetric"),
        (pd.DataFrame({"a": [1, 2, 4], "b": [2, 1, 3], "flat": 0}).corr(), "lacks correlations of 'flat'"),
    ],
)
def test_findCorrelation_needs_correlations(x, message):
    with pytest.raises(cw.InputError, match=message):
        caret.findCorrelation(x)
