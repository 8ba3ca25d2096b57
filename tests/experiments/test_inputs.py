"""What every named learner must do, on data as users bring it."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, LogisticRegression
from sksurv.linear_model import CoxPHSurvivalAnalysis

import cvwrapr_py as cw
from cvwrapr_py.learners.named import named_learners
from tests.cases.experiments import MAKERS, TARGETS, frame

ESTIMATORS = {
    "classif.estimator": LogisticRegression(solver="newton-cholesky", tol=1e-10),
    "regr.estimator": LinearRegression(),
    "surv.estimator": CoxPHSurvivalAnalysis(0.1),
}
SPLITS = [(np.arange(90), np.arange(90, 120)), (np.arange(30, 120), np.arange(30))]
pytestmark = pytest.mark.filterwarnings("ignore:.*collinear")


class Case:
    """Its numbers are exact in float32."""

    def __init__(self, name, table):
        self.name, self.kind = name, name.partition(".")[0].replace("classif", "two")
        options = {"nfolds": 3} if "cvglmnet" in name else {"tol": 1e-9} if "ksvm" in name else {}
        options |= {"nlambda": 10, "thresh": 1e-16} if "glmnet" in name else {}
        kind = "prob" if self.kind == "two" else "response"
        self.learner = cw.makeLearner(ESTIMATORS.get(name, name), predict_type=kind, **options)
        data = frame(table, self.kind, twins=False).assign(flag=(table["x4"] > 0).astype(int))
        numbers, labels = data.select_dtypes(float), data.select_dtypes("category")
        self.data = data.assign(
            **(numbers * 64).round() / 64 + 1 / 64 * (numbers > 0) * (numbers < 0.01), **labels.astype(str)
        )
        if self.kind == "surv":
            self.data["status"] = table["status"].astype(int)

    def task(self, data=None, **options):
        data = self.data if data is None else data
        return getattr(cw, MAKERS[self.kind])(data=data, target=TARGETS[self.kind], **options)

    def values(self, pred):
        return pred.prob.to_numpy() if self.kind == "two" else pred.response

    def run(self, data=None, **options):
        result = cw.resample(self.learner, self.task(data), SPLITS, **options)
        assert result.failures.empty
        return self.values(result.pred)


@pytest.fixture(params=[*(name for name in named_learners() if "." in name), *ESTIMATORS])
def case(request, table):
    return Case(request.param, table)


def _relabelled(data, labels):
    name = data.columns.intersection(["two", "status"])
    return data.assign(**{k: np.array(labels)[data[k].isin([1, "yes"]).astype(int)] for k in name})


CONTAINERS = {
    "nullable": lambda d: d.convert_dtypes(),
    "Arrow-backed": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "Arrow": pa.Table.from_pandas,
    "polars": pl.from_pandas,
    "dict": lambda d: d.to_dict("list"),
    "objects": lambda d: d.astype(object),
    "categorical": lambda d: d.astype({"site": pd.CategoricalDtype(["east", "moon", "north", "west"])}),
    "float32": lambda d: d.astype(dict.fromkeys(d.select_dtypes(float), np.float32) | {"flag": np.uint8}),
    "shuffled index": lambda d: d.set_axis(np.arange(120) * 7 % 120),
    "one label in the index": lambda d: d.set_axis(["a"] * 120),
    "odd names": lambda d: d.rename(columns={"x0": 7, "x1": "a `b` ~ $c$", "x2": ".", "x3": "", "flag": "siteeast"}),
    "1/2 labels": lambda d: _relabelled(d, [1, 2]),
    "boolean labels": lambda d: _relabelled(d, [False, True]),
}


def test_containers_change_nothing(case):
    want = case.run()
    for name, convert in CONTAINERS.items():
        assert_allclose(case.run(convert(case.data)), want, rtol=1e-12, atol=1e-12, err_msg=name)


def test_odd_columns_change_nothing(case):
    data, want = case.data, case.run()

    def centred(values):  # a risk is relative, within its split
        return np.diff(values.reshape(2, -1)) if case.kind == "surv" else values

    changes = {} if case.name in ESTIMATORS else {"far from zero": data.assign(x1=data["x1"] + 1e5)}
    if case.name != "classif.naiveBayes":  # for which a boolean is a factor
        changes["boolean"] = data.astype({"flag": bool})
    if "kknn" not in case.name:  # whose kernel counts the columns
        changes["constant"] = data.assign(one=0.1, word="a")
    if case.name in ("classif.lda", "classif.logreg", "regr.lm"):
        changes["duplicate"] = data.assign(twin=data["x0"])
    for name, changed in changes.items():
        assert_allclose(centred(case.run(changed)), centred(want), atol=1e-5, err_msg=name)


def test_a_single_predictor_is_enough(case):
    assert np.isfinite(case.run(case.data[["x0", *TARGETS[case.kind]]])).all()


def test_a_split_is_predicted_by_a_fit_to_its_training_rows_alone(case):
    train, test = SPLITS[0]
    model = cw.resample(case.learner, case.task(), SPLITS[:1], models=True).models[0]
    new = case.data.iloc[test].drop(columns=TARGETS[case.kind]).iloc[:, ::-1]
    saved = pickle.loads(pickle.dumps(model))
    want = case.run()[:30]
    assert_allclose(case.values(cw.predict(saved, newdata=new)), want, atol=1e-10)
    assert_allclose(case.values(cw.predict(saved, newdata=new[3:4])), want[3:4], atol=1e-10)
    assert_allclose(
        case.run(pd.concat([case.data.iloc[train], case.data[:29], case.data[-1:]]))[29], want[29], atol=1e-10
    )


def test_threads_can_share_a_task(case):
    task, want = case.task(), case.run()
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda _: cw.resample(case.learner, task, SPLITS), range(4)):
            assert_allclose(case.values(result.pred), want, atol=1e-12)


@pytest.mark.filterwarnings("ignore:The task has weights")
def test_callers_arrays_are_neither_changed_nor_kept(case):
    data = {name: np.array(column) for name, column in case.data.items()}
    by_row = {"weights": np.arange(120) % 3 + 1.0, "blocking": np.arange(120) // 2}
    splits = [(train.copy(), test.copy()) for train, test in SPLITS]
    arrays = [*data.values(), *by_row.values(), *splits[0]]
    copies, task = [array.copy() for array in arrays], case.task(data, **by_row)
    before = cw.resample(case.learner, task, splits)
    for array, copy in zip(arrays, copies, strict=True):
        assert_array_equal(array, copy)
        array[:] = array[0]
    assert cw.resample(case.learner, task, before.instance).pred.data.equals(before.pred.data)
