"""Bad input gets a message with the argument, the place and the cause."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import cvwrapr_py as cw

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(60, 3)), RANDOM.normal(size=60)
FOLDS, BINARY = np.arange(60) % 3 + 1, np.arange(60) % 2
FRAME = pd.DataFrame(X, columns=["age", "dose", "size"])


def with_value(values, value, at=7):
    values = np.array(values, dtype=float)
    values[at] = value
    return values


def own(predictions):
    return {"train_fun": lambda x, y: {"lambda_": [2, 1]}, "predict_fun": lambda fit, newx, s: predictions(len(newx))}


KFOLDCV = [
    ({"x": with_value(X, np.nan, (7, 1))}, r"x has missing values \(NaN\): 1 in all, the first at row 7, column 1"),
    ({"x": FRAME.assign(dose=with_value(Y, np.inf))}, "x has infinite values.* row 7, column 'dose'"),
    ({"x": sparse.csc_array(with_value(X, np.nan, (7, 1)))}, "x has missing values.* row 7, column 1"),
    ({"x": with_value(X, np.nan), **own(np.zeros)}, "x has missing values.* row 7"),
    ({"x": FRAME.assign(dose="1.5")}, "the text '1.5' at row 0, column 'dose'.*model_matrix"),
    ({"x": FRAME.assign(dose=pd.Categorical(FOLDS))}, "column 'dose' is categorical"),
    ({"x": X * 1e200}, "x has values too large"),
    ({"y": with_value(Y, np.nan)}, "y has missing values.* row 7"),
    ({"y": [*"ab" * 29, None, "a"], "family": "binomial"}, "y has missing values.* row 58"),
    ({"y": Y[1:]}, "y has 59 rows, but x has 60"),
    ({"y": FOLDS, "family": "binomial"}, "y has 3 distinct values, but a binomial y has two"),
    ({"y": Y, "family": "poisson"}, "y has negative values"),
    ({"y": BINARY, "family": cw.Gamma()}, "y has values outside the range of the Gamma family"),
    ({"y": cw.Surv(Y, BINARY)}, "y is a Surv, so family must be 'cox'"),
    ({"x": FRAME, "y": pd.Series(Y).iloc[::-1]}, "y has the index labels of x in another order"),
    ({"train_params": {"weights": with_value(FOLDS, np.nan)}}, "weights has missing values.* row 7"),
    ({"train_params": {"weights": with_value(FOLDS, -1)}}, "weights has negative values.* row 7"),
    ({"train_params": {"weights": np.zeros(60)}}, "weights are all zero"),
    ({"train_params": {"weights": FOLDS == 2}}, "In fold 2: weights are all zero"),
    ({"train_params": {"offset": Y[1:]}}, "offset has 59 rows"),
    ({"train_row_params": ["weight"], "train_params": {"weights": FOLDS}}, "Did you mean 'weights'"),
    ({"foldid": with_value(FOLDS, np.nan)}, "foldid has missing values.* row 7"),
    ({"foldid": FOLDS[1:]}, "foldid has 59 rows"),
    ({"foldid": BINARY}, "foldid has 2 folds, and at least 3"),
    ({"foldid": None, "nfolds": 2}, "nfolds must be at least 3"),
    ({"foldid": None, "nfolds": 61}, "nfolds is 61, but there are only 60 rows"),
    ({"lambda_": [0.1]}, "lambda_ needs at least 2"),
    ({"type_measure": "auc"}, "type_measure 'auc' is not available for the gaussian family"),
    ({"family": "binomal"}, "Did you mean 'binomial'"),
    ({"y": Y * (FOLDS == 2)}, "In fold 2: y is constant"),
    ({"x": X * (FOLDS == 3)[:, None]}, "In fold 3: x has no column that varies"),
    ({"y": cw.Surv(Y, FOLDS == 1), "family": "cox"}, "In fold 1: y has no events"),
    ({"y": np.where(FOLDS == 2, "c", BINARY), "family": "multinomial"}, "In fold 2: y has 0 rows of class 'c'"),
    (
        {"y": np.where(FOLDS == 1, "c", BINARY), "family": "multinomial", **own(lambda n: np.full((n, 2, 2), 0.5))},
        "In fold 1: .*The training rows lack the class 'c'",
    ),
    (own(lambda n: np.zeros((n + 1, 2))), r"In fold 1: predict_fun's result has shape \(21, 2\), but should have 20"),
    (own(lambda n: np.full((n, 2), np.nan)), "In fold 1: predict_fun's result has missing values"),
    ({"y": BINARY, "family": "binomial", **own(lambda n: np.full((n, 2), 1.2))}, r"outside \[0, 1\].*response scale"),
    ({"y": BINARY, "family": "poisson", **own(lambda n: np.full((n, 2), -0.1))}, "negative values.*response scale"),
    ({"predict_params": {"exact": True, "x": X, "y": Y}}, "exact=True, which would refit on held-out rows"),
    (
        {"y": np.c_[BINARY, FOLDS], "family": "binomial", "train_params": {"family": cw.binomial()}},
        "y has two columns, of which",
    ),
    ({"y": cw.Surv(np.arange(60), np.arange(60) == 59), "family": "cox"}, "y is fitted exactly with no columns"),
    ({"train_fun": lambda x, y: object()}, "train_fun must return an object or a dict with lambda_"),
]


@pytest.mark.parametrize(("change", "message"), KFOLDCV, ids=[message for _, message in KFOLDCV])
def test_kfoldcv(change, message):
    with pytest.raises(cw.InputError, match=message):
        cw.kfoldcv(**{"x": X, "y": Y, "train_fun": cw.glmnet, "foldid": FOLDS} | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"predmat": with_value(np.ones((60, 2)), np.nan, (7, 1))}, "predmat has missing values.* row 7, column 1"),
        ({"predmat": with_value(np.ones((60, 2)), -1)}, "predmat has negative values: 2 in all"),
        ({"predmat": np.ones((59, 2))}, "should have 60 rows"),
        ({"lambda_": [3, 2, 1]}, "lambda_ has 3 values, but predmat has predictions for 2"),
        ({"predmat": np.zeros((60, 2))}, "infinite at every lambda"),
    ],
)
def test_compute_error(change, message):
    call = {"predmat": np.ones((60, 2)), "y": BINARY, "lambda_": [2, 1], "foldid": FOLDS, "type_measure": "deviance"}
    with pytest.raises(cw.InputError, match=message):
        cw.computeError(**call | change, family="poisson")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 2}, "alpha must be between 0 and 1"),
        ({"lambda_": [1, -1]}, "lambda_ has negative values"),
        ({"nlambda": 10**12}, "nlambda=1,000,000,000,000 .* GiB"),
        ({"exclude": [3]}, "exclude has values that are not 0-based column positions"),
        ({"exclude": ["dos"]}, "Did you mean 'dose'"),
        ({"exclude": [0, 1, 2]}, "no column that varies and is not excluded"),
        ({"penalty_factor": [1, 1]}, "penalty_factor has 2 values, but x has 3 columns"),
        ({"penalty_factor": [0, 0, 0]}, "penalty_factor is all zero"),
        ({"lower_limits": 0.1}, "lower_limits has positive values"),
        ({"thresh": 1e-9, "control": {"thresh": 1e-8}}, "thresh is given twice"),
        ({"alpha": 0, "pmax": 1}, "No lambda could be fitted"),
    ],
)
def test_glmnet(options, message):
    with pytest.raises(cw.InputError, match=message):
        cw.glmnet(FRAME, Y, **options)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: cw.glmnet(X, Y, nlamda=5), "nlambda"),
        (lambda: cw.glmnet(X, Y, control={"tresh": 1}), "thresh"),
        (lambda: cw.cv_glmnet(X, Y, nfold=5), "nfolds"),
        (lambda: cw.kfoldcv(X, Y, cw.glmnet, **{"type.measure": "mse"}), "type_measure"),
        (lambda: cw.kfoldcv(X, Y, cw.glmnet, train_params={"penalty.factors": 1}), "penalty_factor"),
        (lambda: cw.predict(cw.glmnet(X, Y), new_x=X), "newx"),
        (lambda: cw.rnorm(3, means=1), "mean"),
    ],
)
def test_unknown_arguments_suggest_the_nearest(call, name):
    with pytest.raises(TypeError, match=f"Did you mean '{name}'"):
        call()
