"""Every kind of table, through every entry point, gives the result of plain arrays and is left unchanged."""

import functools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge

import cvwrapr_py as cw
from cvwrapr_py.base.arrays import read_only
from cvwrapr_py.estimators import GlmnetClassifier, GlmnetCox, GlmnetRegressor

RANDOM, N, GRID = np.random.default_rng(0), 60, [0.1, 0.02]
X = RANDOM.integers(-4, 5, (N, 3)).astype(float)
SIGNAL = X[:, 0] + 2 * RANDOM.normal(size=N)
SHUFFLED = RANDOM.permutation(N)
# Whole numbers, so that every type holds them exactly.
CLEAN = {
    "x": X,
    "y": np.round(SIGNAL),
    "label": (SIGNAL > 0).astype(float),
    "time": np.round(20 - SIGNAL),
    "event": (np.arange(N) % 4 > 0).astype(float),
    "w": RANDOM.integers(1, 4, N).astype(float),
    "fold": np.arange(N) % 3 + 1.0,
}


def surv(d):
    return cw.Surv(d["time"], d["event"])


def survival_curves(d):
    fit = cw.glmnet(d["x"], surv(d), "cox", d["w"], lambda_=GRID)
    return cw.survfit(fit, 0.02, x=d["x"], y=surv(d), weights=d["w"], newx=d["x"]).surv


def classifier(d):
    return cw.glmnet(d["x"], d["label"], "binomial", lambda_=GRID)


def built(d):
    fits = [cw.glmnet(d["x"], d["y"], lambda_=GRID)] * 3
    return cw.buildPredMat(fits, d["y"], GRID, "gaussian", d["fold"], cw.predict, {"newx": d["x"]})


def by_folds(d, train, y="y", **options):
    return cw.kfoldcv(d["x"], d[y], train, lambda_=GRID, foldid=d["fold"], **options).cvm


ENTRIES = {
    "glmnet": lambda d: cw.glmnet(d["x"], d["y"], "gaussian", d["w"], d["time"], lambda_=GRID).beta,
    "cv_glmnet": lambda d: (
        cw.cv_glmnet(d["x"], d["label"], d["w"], None, GRID, family="binomial", foldid=d["fold"]).cvm
    ),
    "exact": lambda d: classifier(d).predict(d["x"], 0.05, exact=True, x=d["x"], y=d["label"]),
    "assess": lambda d: cw.assess_glmnet(classifier(d), d["x"], d["label"], d["w"]).to_frame(),
    "confusion": lambda d: cw.confusion_glmnet(classifier(d), d["x"], d["label"], s=0.02).to_numpy(),
    "roc": lambda d: cw.roc_glmnet(d["y"], newy=d["label"]),
    "survfit": survival_curves,
    "kfoldcv": lambda d: by_folds(d, lambda x, y, lambda_: cw.glmnet(x, y, lambda_=lambda_)),
    "computeError": lambda d: cw.computeError(d["time"], d["y"], [1], d["fold"], "mae", "gaussian", d["w"]).cvm,
    "buildPredMat": built,
    "coxnet_deviance": lambda d: cw.coxnet_deviance(d["time"], cw.stratifySurv(surv(d), d["fold"]), d["w"]),
    "getCindex": lambda d: cw.getCindex(d["y"], surv(d), d["w"]),
    "make_foldid": lambda d: cw.make_foldid(N, 3, strata=d["label"], groups=d["time"], rng=cw.RNG(1)),
    "draws": lambda d: [cw.sample(N, prob=d["w"], rng=cw.RNG(1)), cw.rnorm(N, d["y"], d["w"], rng=cw.RNG(1))],
    "glum_path": lambda d: cw.glum_path(d["x"], d["y"], [0.1], weights=d["w"], gradient_tol=1e-9).predict(d["x"]),
    "coxnet_path": lambda d: cw.coxnet_path(d["x"], surv(d), GRID).predict(d["x"]),
    "estimator_path": lambda d: by_folds(d, cw.estimator_path(Ridge(tol=1e-12), "alpha", simpler="larger")),
    "regressor": lambda d: GlmnetRegressor(lambdas=GRID, cv=d["fold"]).fit(d["x"], d["y"], d["w"]).predict(d["x"]),
    "classifier": lambda d: GlmnetClassifier(lambdas=GRID, cv=d["fold"]).fit(d["x"], d["label"]).predict_proba(d["x"]),
    "cox": lambda d: GlmnetCox(lambdas=GRID, cv=d["fold"]).fit(d["x"], surv(d)).score(d["x"], surv(d), d["w"]),
}


def in_pandas(values, index=None):
    return pd.DataFrame(values, index, ["a", "b c", "é"]) if values.ndim == 2 else pd.Series(values, index)


def only_x(form):
    return lambda values: form(values) if values.ndim == 2 else values


FORMS = {
    "lists": lambda v: v.tolist(),
    "int8": lambda v: v.astype(np.int8),
    "float32": lambda v: v.astype(np.float32),
    "big-endian": lambda v: v.astype(">f8"),
    "strided and read-only": lambda v: read_only(np.repeat(v[::-1], 2, axis=0)[::-2]),
    "one column": lambda v: v.reshape(N, -1),
    "one-column frames": lambda v: pd.DataFrame(v),
    "nullable": lambda v: in_pandas(v).convert_dtypes(),
    "arrow-backed": lambda v: in_pandas(v).convert_dtypes(dtype_backend="pyarrow"),
    "categorical vectors": lambda v: v if v.ndim == 2 else pd.Series(v, dtype="category"),
    "shuffled index": lambda v: in_pandas(v, SHUFFLED),
    "repeated index": lambda v: in_pandas(v, SHUFFLED // 2),
    "polars": lambda v: pl.from_pandas(in_pandas(v)),
    "arrow": lambda v: pa.table(in_pandas(v)) if v.ndim == 2 else pa.chunked_array([v[:7], v[7:]]),
    "dict of lists": only_x(lambda v: in_pandas(v).to_dict("list")),
    "list of dicts": only_x(lambda v: in_pandas(v).to_dict("records")),
    "record array": only_x(lambda v: in_pandas(v).to_records(index=False)),
    **{name: only_x(getattr(sparse, f"{name}_array")) for name in ("csr", "csc", "coo", "lil", "dok", "bsr", "dia")},
}

# An estimator gets the user's own container, which only some pipelines read.
PASSED_ON = [("list of dicts", "estimator_path"), ("record array", "estimator_path")]
PASSED_ON += [("float32", "estimator_path")]  # which Ridge then fits in single precision


@functools.cache
def expected(entry):
    return ENTRIES[entry](CLEAN)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning", "ignore:A column-vector y")
@pytest.mark.parametrize(("form", "entry"), [(f, e) for f in FORMS for e in ENTRIES if (f, e) not in PASSED_ON])
def test_tables(form, entry):
    given = {name: FORMS[form](values.copy()) for name, values in CLEAN.items()}
    if entry == "coxnet_path" and sparse.issparse(given["x"]):
        with pytest.raises(cw.InputError, match="takes no sparse x"):
            ENTRIES[entry](given)
        return
    before = pickle.loads(pickle.dumps(given))
    assert_allclose(np.squeeze(ENTRIES[entry](given)), np.squeeze(expected(entry)), rtol=1e-7, atol=1e-12)
    for name, value in given.items():
        assert np.array_equal(*(v.toarray() if sparse.issparse(v) else np.asarray(v) for v in (value, before[name])))


CODINGS = {
    "booleans": lambda v: v == 1,
    "1/2": lambda v: v + 1,
    "nullable booleans": lambda v: pd.Series(v == 1, dtype="boolean"),
    "polars booleans": lambda v: pl.Series(v == 1),
}


@pytest.mark.parametrize("entry", ENTRIES)
@pytest.mark.parametrize("coding", [*CODINGS, "text"])
def test_labels_events_and_folds(coding, entry):
    if coding == "text":
        change = {"label": np.where(CLEAN["label"], "yes", "no"), "fold": [f"site {k}" for k in CLEAN["fold"]]}
    else:
        change = {name: CODINGS[coding](CLEAN[name]) for name in ("label", "event")} | {"fold": CLEAN["fold"] - 1}
    assert_allclose(ENTRIES[entry](CLEAN | change), expected(entry), rtol=1e-12)


@pytest.mark.parametrize("entry", ["cv_glmnet", "assess", "confusion", "survfit", "kfoldcv", "buildPredMat", "cox"])
@pytest.mark.parametrize("x", [X + np.array([1e7, 0, -1e6]), np.c_[X, np.full(N, 0.1)]], ids=["far", "constant"])
def test_columns_far_from_zero_or_constant(x, entry):
    assert_allclose(ENTRIES[entry](CLEAN | {"x": x}), expected(entry), rtol=1e-6)


@pytest.mark.parametrize(("family", "y"), [("gaussian", "y"), ("binomial", "label")])
def test_a_single_predictor_and_its_duplicate(family, y):
    shapes = [X[:, :1], X[:, 0], pd.Series(X[:, 0]), X[:, [0, 0]], sparse.coo_array(X[:, :1])]
    first, *others = (cw.glmnet(x, CLEAN[y], family, lambda_=GRID, thresh=1e-16).predict(x) for x in shapes)
    assert_allclose(others, [first] * 4, atol=1e-7)


def test_a_classifier_predicts_labels_of_the_type_it_was_given():
    y = pd.Series(CLEAN["label"] == 1, dtype="boolean")
    assert GlmnetClassifier(lambdas=GRID, random_state=1).fit(X, y).predict(X).dtype == bool


def test_values_for_columns_are_matched_by_name():
    x, factors = in_pandas(X), {"é": 3, "a": 0, "b c": 1}
    by_position = cw.glmnet(x, CLEAN["y"], penalty_factor=[0, 1, 3]).beta
    for labelled in (factors, pd.Series(factors)):
        assert_allclose(cw.glmnet(x, CLEAN["y"], penalty_factor=labelled).beta, by_position)
