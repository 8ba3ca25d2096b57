"""The fast routes of large problems, against the plain ones."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import cvwrapr_py as cw
from cvwrapr_py.elnet import dense
from tests.harness.calls import model_arguments
from tests.harness.inputs import simulate


def large(family, y, shape=(3000, 25), **options):
    return model_arguments(simulate("tall", 5, shape), family, y, **options)


@pytest.mark.parametrize(
    ("family", "y"),
    [
        ("binomial", "binary"),
        ("poisson", "count"),
        ("cox", "surv"),
        ("multinomial", "label"),
        (cw.Gamma("log"), "positive"),
    ],
)
@pytest.mark.filterwarnings("ignore:The fit stops short")
def test_a_table_of_products_keeps_the_iterates(family, y, monkeypatch):
    a = large(family, y, (1100, 13), weights=True)
    a["x"] += 3 * a["x"][:, :1]
    tables, make = [], dense._with_room

    def spy(*arguments):
        design = make(*arguments)
        design.tables.fill(0)
        tables.append(design.tables)
        return design

    with monkeypatch.context() as patch:
        patch.setattr(dense, "_with_room", spy)
        tabulated = cw.glmnet(**a)
    assert tables[0].any()
    monkeypatch.setattr(dense, "_MOST_TABULATED", 0)
    plain = cw.glmnet(**a)
    assert tabulated.npasses == plain.npasses
    assert_allclose(tabulated.beta, plain.beta, atol=1e-11)


@pytest.mark.parametrize(
    ("family", "y", "options"),
    [
        ("gaussian", "real", {}),
        ("gaussian", "real", {"offset": True, "intercept": False}),
        ("gaussian", "real", {"is_sparse": True}),
        ("mgaussian", "matrix", {"offset": True}),
        ("binomial", "pairs", {}),
        ("multinomial", "label", {}),
    ],
)
@pytest.mark.parametrize("grouped", [True, False])
def test_scores_equal_those_of_the_kept_predictions(family, y, options, grouped):
    a = large(family, y, weights=True, **options)
    a["weights"] = a["weights"] * (np.arange(3000) >= 2100)  # whole pieces of each fold have no weight
    x, y, foldid = a.pop("x"), a.pop("y"), np.arange(3000) % 3
    cv = cw.kfoldcv(x, y, cw.glmnet, train_params=a, foldid=foldid, grouped=grouped, keep=True)
    plain = cw.computeError(cv.fit_preval, y, cv.lambda_, foldid, "deviance", family, a["weights"], grouped)
    assert_allclose([cv.cvm, cv.cvsd], [plain.cvm, plain.cvsd], rtol=1e-11)


def test_a_nearly_exact_fit_keeps_the_digits_of_its_error():
    x, foldid = large("gaussian", "real")["x"], np.arange(3000) % 3
    y = x[:, 0] + 1e-7 * cw.RNG(1).rnorm(3000)
    cv = cw.cv_glmnet(x, y, lambda_=[1, 1e-8], foldid=foldid, keep=True)
    assert_allclose(cv.cvm, ((np.asarray(cv.fit_preval) - y[:, None]) ** 2).mean(axis=0), rtol=1e-11)


def test_cox_deviance_by_lambdas_equals_that_of_whole_predictions():
    x, y, _ = large("cox", "surv tied").values()
    shared = {"family": "cox", "foldid": np.arange(3000) % 3, "keep": True}
    fast = cw.kfoldcv(x, y, cw.glmnet, **shared)
    plain = cw.kfoldcv(x, y, lambda x, y: cw.glmnet(x, y, "cox"), **shared)
    assert len(fast.cvm) > 30
    assert_allclose(fast.cvm, plain.cvm, rtol=1e-12)
    assert_allclose(fast.fit_preval, plain.fit_preval, rtol=1e-12)


def test_an_error_of_the_fit_to_all_rows_is_not_blamed_on_a_fold():
    x = sparse.csc_array(large("gaussian", "real")["x"])
    with pytest.raises(cw.InputError, match=r"^y is constant"):
        cw.cv_glmnet(x, np.ones(3000))


@pytest.mark.parametrize(("family", "y"), [("gaussian", "real"), ("binomial", "binary"), ("cox", "surv")])
def test_a_dense_cv_on_two_cores_allocates_less_than_three_times_x(family, y):
    a = large(family, y, (12_000, 60))
    cw.cv_glmnet(**large(family, y))
    tracemalloc.start()
    cw.cv_glmnet(**a, nfolds=5, parallel=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * a["x"].nbytes
