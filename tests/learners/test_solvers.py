"""glum and scikit-survival against the native solver."""

import functools
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import cvwrapr_py as cw
from tests.harness.calls import response
from tests.harness.draws import draw_arguments

TIGHT = {"thresh": 1e-20, "maxit": 10**7, "control": {"epsnr": 1e-16, "mxitnr": 500}}
NATIVE_ONLY = ("thresh", "dfmax", "type_gaussian", "type_logistic", "cox_ties")


def assert_same_path(fit, native):
    assert_allclose(fit.lambda_, native.lambda_, rtol=1e-5)
    assert_allclose(cw.coef(fit), cw.coef(native), atol=2e-6)
    assert_allclose(fit.dev_ratio, native.dev_ratio, atol=1e-6)


@pytest.mark.filterwarnings("ignore:Line search failed")  # at this tolerance, glum meets rounding error
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("family", "y"),
    [
        ("gaussian", "real"),
        ("binomial", "binary"),
        ("poisson", "count"),
        (cw.Gamma("log"), "positive"),
        (cw.tweedie(1.5), "count"),
        (cw.negative_binomial(2), "count"),
        (cw.binomial("cloglog"), "pairs"),
    ],
    ids=lambda value: getattr(value, "family", value),
)
def test_glum(family, y, seed):
    a = draw_arguments(seed, family, y, [(100, 6)], NATIVE_ONLY)
    assert_same_path(cw.glum_path(**a, gradient_tol=1e-10), cw.glmnet(**a, **TIGHT))


def test_glum_does_not_depend_on_units(x, table):
    x, y = x * 1e-9, table["count"] * 1e4
    fit, native = cw.glum_path(x, y, family="poisson"), cw.glmnet(x, y, "poisson", **TIGHT)
    assert_allclose(fit.beta * 1e-9, native.beta * 1e-9, atol=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_coxnet(seed):
    lacking = ("weights", "offset", "is_sparse", "lower_limits", "upper_limits", "alpha")
    a = draw_arguments(seed, "cox", "surv tied", [(100, 6)], NATIVE_ONLY + lacking, alpha=[1, 0.3][seed % 2])
    assert_same_path(cw.coxnet_path(**a, tol=1e-18), cw.glmnet(**a, **TIGHT))


@pytest.mark.parametrize(
    ("function", "family", "y"), [(cw.glum_path, "gaussian", "real"), (cw.coxnet_path, "cox", "surv")]
)
def test_the_default_grid_is_glmnets_and_a_users_is_kept_whole(function, family, y, x, table):
    y, grid = response(table, y), np.geomspace(0.5, 1e-6, 40)
    function = functools.partial(function, tol=1e-12) if family == "cox" else function
    assert_allclose(function(x, y).lambda_, cw.glmnet(x, y, family, **TIGHT).lambda_)
    assert_allclose(function(x, y, grid).beta, cw.glmnet(x, y, family, lambda_=grid, **TIGHT).beta, atol=1e-4)


def test_a_learners_own_family_is_scored(x, table, foldid):
    survival = cw.kfoldcv(x, response(table, "surv").to_sksurv(), cw.coxnet_path, foldid=foldid, lambda_=[0.1, 0.01])
    native = cw.kfoldcv(x, response(table, "surv"), cw.glmnet, family="cox", foldid=foldid, lambda_=[0.1, 0.01])
    assert_allclose(survival.cvm, native.cvm, rtol=1e-4)
    gamma = cw.kfoldcv(x, table["positive"], cw.glum_path, family="gamma", lambda_=[0.1, 0.01])
    assert gamma.name == "GLM Deviance"


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
def test_categories_are_coded_as_model_matrix_does(container, table, foldid):
    frame = table[["x0", "label", "x1"]].assign(site=pd.Categorical(table["hits"].astype(str)))
    matrix = cw.model_matrix("~ .", frame).iloc[:, 1:]
    given = {"y": table["real"], "foldid": foldid, "lambda_": [0.2, 0.02]}
    cv = cw.kfoldcv(container(frame), train_fun=cw.glum_path, **given)
    native = cw.kfoldcv(matrix, train_fun=cw.glmnet, train_params=TIGHT, **given)
    assert_allclose(cv.cvm, native.cvm, rtol=1e-6)
    assert cv.overallfit.names == tuple(matrix)
    assert_allclose(
        cw.predict(cv.overallfit, container(frame[:1])), cw.predict(native.overallfit, matrix[:1]), rtol=1e-6
    )
    with pytest.raises(cw.InputError, match="newx's column 'label' has 'z', which the fit lacks"):
        cw.predict(cv.overallfit, container(frame.assign(label="z")))


@pytest.mark.parametrize(
    ("options", "message"), [({"weights": np.ones(120)}, "takes no weights"), ({"alpha": 0}, "takes no alpha=0")]
)
def test_what_coxnet_lacks_is_refused(options, message, x, table):
    with pytest.raises(cw.InputError, match=message):
        cw.coxnet_path(x, response(table, "surv"), **options)


@pytest.mark.parametrize(
    ("function", "module", "y", "package"),
    [(cw.glum_path, "glum", "real", "glum"), (cw.coxnet_path, "sksurv", "surv", "scikit-survival")],
)
def test_a_missing_library_gives_its_install_command(function, module, y, package, x, table, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=f"pip install {package}"):
        function(x, response(table, y))
