"""Tables as they really arrive, and slips in a call, get a message with the cause."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import cvwrapr_py as cw
from cvwrapr_py.estimators import GlmnetRegressor

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(60, 3)).round(3), columns=["age", "dose", "size"])
Y, W = X["age"] + RANDOM.normal(size=60), pd.Series(RANDOM.uniform(1, 2, 60))
FOLDS, LABELS = pd.Series(np.arange(60) % 3), np.where(Y > 0, "yes", "no")
SURV = cw.Surv(W, FOLDS > 0)
ROW_7 = np.arange(60) == 7


def read(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


def fit(family="gaussian"):
    return cw.glmnet(X, {"gaussian": Y, "binomial": LABELS, "cox": SURV}[family], family, nlambda=3)


TABLES = {
    "the text '0,126' at row 0, column 'age'.*decimal=','.*columns with text are 'age', 'dose', 'size'": read(
        X.to_csv(index=False, sep=";", decimal=","), sep=";"
    ),
    r"the text '\?' at row 7, column 'dose'.*apart from 1 of": X.assign(dose=X["dose"].astype(str).mask(ROW_7, "?")),
    "column 'dose'. These are numbers read as text": X.astype({"dose": str}),
    "the text 'no' at row 0, column 'sick'. Encode categories with model_matrix": X.assign(sick=LABELS),
    "3 in all, the first at row 7, column 'age'. Rows that are blank throughout: 1.$": X.mask(
        np.c_[ROW_7, ROW_7, ROW_7]
    ),
    "Columns that are blank throughout: 'Unnamed: 3'.$": read(X.to_csv(index=False).replace("\n", ",\n")),
    "By column: 'age' has 1, 'size' has 20": X.assign(age=Y.mask(ROW_7), size=Y.mask(FOLDS == 0)),
    "looks like several: read the file with sep=';'": read(X.to_csv(index=False, sep=";")),
    "column 'day' has dates": X.assign(day=pd.Timestamp("2020")),
    "column 'date' has dates": pl.from_pandas(X).with_columns(date=pl.date(2020, 1, 1)),
    "column 'site' is categorical": pa.table(X.assign(site=pd.Categorical(FOLDS))),
    r"\['dose'\] has 59 rows": {"age": Y, "dose": Y[1:]},
}
READERS = {
    "cv_glmnet": lambda x: cw.cv_glmnet(x, Y),
    "kfoldcv": lambda x: cw.kfoldcv(x, Y, cw.glmnet),
    "coxnet_path": lambda x: cw.coxnet_path(x, SURV),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("message", TABLES)
def test_tables(message, reader):
    with pytest.raises(cw.InputError, match=message):
        READERS[reader](TABLES[message])


ONE_BASED = sparse.csc_array(([1.0, 2.0], [1, 60], [0, 1, 2]), shape=(60, 2))
CALLS = {
    "x is not a valid sparse matrix.*0-based": lambda: cw.glmnet(ONE_BASED, Y),
    "rows of one length": lambda: cw.glmnet([[1, 2], [3], [4, 5]], [1, 2, 3]),
    "LazyFrame. Call its collect": lambda: cw.glmnet(pl.from_pandas(X).lazy(), Y),
    "Pass the column itself": lambda: cw.glmnet(X, "age"),
    "For a formula, use model_matrix": lambda: cw.glum_path("y ~ x", X),
    "For classes, pass family": lambda: cw.glmnet(X, LABELS),
    "For several responses": lambda: cw.glmnet(X, X),
    "y has missing values.* row 7, column 'age'": lambda: cw.glmnet(X, X.assign(age=Y.mask(ROW_7)), "mgaussian"),
    "y has missing values.* row 7.$": lambda: cw.glmnet(X, np.ma.masked_array(Y > 0, ROW_7), "binomial"),
    "'yes' and 'Yes' differ only in case": lambda: cw.glmnet(X, np.where(ROW_7, "Yes", LABELS), "binomial"),
    "'no' and 'no ' differ only in case or spaces": lambda: cw.glmnet(X, np.where(ROW_7, "no ", LABELS), "binomial"),
    "two Unicode forms": lambda: cw.glmnet(X, np.array(["s\u00ed", "si\u0301", "no"])[FOLDS], "binomial"),
    "60 classes in 60 rows": lambda: cw.glmnet(X, Y, "multinomial"),
    "In fold 0: y has 0 rows of class True.* 20 in all.*strata=y": lambda: cw.cv_glmnet(
        X, FOLDS == 0, family="binomial", foldid=FOLDS
    ),
    "y has values too large": lambda: cw.glmnet(X, Y * 1e200),
    "weights are too large": lambda: cw.glmnet(X, Y, weights=W * 1e307),
    "prob has values too large": lambda: cw.sample(3, prob=[1e308] * 3),
    "nlambda is too large": lambda: cw.glmnet(X, Y, nlambda=10**400),
    "no value for 'size'": lambda: cw.glmnet(X, Y, penalty_factor=pd.Series({"dose": 0, "age": 1, "siz": 1})),
    "all names or all positions": lambda: cw.glmnet(X, Y, exclude=["age", 1]),
    r"lacks the columns \['age'\].* Did you mean 'Age '": lambda: fit().predict(X.rename(columns={"age": "Age "})),
    "a vector of 2 values, but the fit has 3 columns": lambda: fit().predict([1, 2]),
    "which had 60 rows. x has 30": lambda: fit().coef(0.0123, exact=True, x=X[:30], y=Y[:30]),
    "^newy has 'NO', which the fit lacks": lambda: cw.assess_glmnet(fit("binomial"), X, np.char.upper(LABELS)),
    "they are 0.0, 1.0, 2.0": lambda: cw.Surv(W, FOLDS),
    "It has the columns 'time', 'event'": lambda: cw.glmnet(X, {"time": W, "event": FOLDS > 0}, "cox"),
    "y is empty": lambda: cw.getCindex([], cw.Surv([], [])),
    "column 'age' holds numbers as text": lambda: cw.glum_path(X.astype(str), Y),
    "X has missing values.* row 7, column 'age'": lambda: GlmnetRegressor().fit(X.assign(age=Y.mask(ROW_7)), Y),
    "predict_fun is needed": lambda: cw.kfoldcv(X, Y, lambda x, y: {"lambda_": [2, 1]}),
    "with keep=True": lambda: cw.computeError(None, Y, [1], FOLDS, "mse", "gaussian"),
    "go in train_params": lambda: cw.kfoldcv(X, Y, cw.glmnet, alpha=1),
    "'lambda'. Did you mean 'lambda_'": lambda: cw.glmnet(X, Y, **{"lambda": 1}),
    "'newdata'. Did you mean 'newx'": lambda: cw.predict(fit(), newdata=X),
    "'lambda_'. Did you mean 's'": lambda: cw.coef(fit(), lambda_=1),
    "'verbose'. Did you mean 'progress'": lambda: cw.cv_glmnet(X, Y, verbose=1),
    "^Surv has no argument 'status'. Did you mean 'event'": lambda: cw.Surv(W, status=FOLDS > 0),
    "^RNG has no argument 'sed'": lambda: cw.RNG(sed=1),
    "^assess_glmnet has no argument 'new_y'. Did you mean 'newy'": lambda: cw.assess_glmnet(fit(), X, new_y=Y),
}


@pytest.mark.parametrize("message", CALLS)
def test_calls(message):
    with pytest.raises((cw.InputError, cw.InputTypeError), match=message):
        CALLS[message]()


REORDERED = {
    "foldid": lambda v: cw.cv_glmnet(X.to_numpy(), Y, foldid=v),
    "stratified Surv": lambda v: cw.glmnet(X, cw.stratifySurv(cw.Surv(v)), "cox"),
    "Surv": lambda v: cw.glmnet(X, cw.Surv(v), "cox"),
    "row parameter": lambda v: cw.kfoldcv(
        X.to_numpy(), Y.to_numpy(), cw.glmnet, train_params={"weights": v}, foldid=FOLDS
    ),
    "dict": lambda v: cw.glmnet({"a": Y, "b": v}, W),
    "computeError": lambda v: cw.computeError(X, Y.to_numpy(), [3, 2, 1], FOLDS, "mse", "gaussian", v),
    "assess": lambda v: cw.assess_glmnet(v, newy=Y),
    "getCindex": lambda v: cw.getCindex(v, SURV),
    "coxnet_deviance": lambda v: cw.coxnet_deviance(v, SURV),
    "strata": lambda v: cw.stratifySurv(SURV, v),
    "estimator": lambda v: GlmnetRegressor().fit(X, v),
    "sample": lambda v: cw.sample(Y, prob=v),
}


@pytest.mark.parametrize("case", REORDERED)
def test_the_same_index_in_another_order_is_ambiguous(case):
    with pytest.raises(cw.InputError, match="in another order, so it is unclear which rows belong together"):
        REORDERED[case](W[::-1])


@pytest.mark.parametrize("case", REORDERED)
def test_rows_that_were_dropped_apart_are_not_paired(case, monkeypatch):
    kept = np.r_[:7, 8:61]
    for name in ("X", "Y", "W", "FOLDS"):
        monkeypatch.setitem(globals(), name, globals()[name].set_axis(kept))
    monkeypatch.setitem(globals(), "SURV", cw.Surv(W, FOLDS > 0))
    with pytest.raises(cw.InputError, match=r"different index labels, such as [78] and [78] in row 7"):
        REORDERED[case](W.set_axis(np.r_[:50, 51:61]))


def test_an_index_of_positions_pairs_with_any_other_labels():
    relabelled = X.set_axis(range(100, 160))
    np.testing.assert_array_equal(cw.glmnet(relabelled, Y).beta, cw.glmnet(X, Y).beta)
