import numpy as np
import pytest
from scipy import sparse

import cvwrapr_py as cw
from cvwrapr_py.base.jit import kernel
from cvwrapr_py.elnet.elementary import exp, log
from cvwrapr_py.elnet.moments import Moments
from cvwrapr_py.elnet.rows import multiply
from tests.harness.calls import response

FAMILIES = [("gaussian", "real"), ("binomial", "binary"), ("cox", "surv")]


@kernel
def _both(values, exps, logs):
    for i in range(len(values)):
        exps[i] = exp(values[i])
        logs[i] = log(exps[i])


def test_exp_and_log_are_accurate():
    random = np.random.default_rng(0)
    values = np.r_[random.uniform(-700, 700, 5000), random.normal(size=5000), 0, 1e-20, np.nan]
    exps, logs = np.empty((2, len(values)))
    _both(values, exps, logs)
    np.testing.assert_allclose(exps, np.exp(values), rtol=5e-16)
    np.testing.assert_allclose(logs, np.log(exps), rtol=8e-16)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("folds", [5, 50, 3000])
def test_shared_moments_equal_the_definition(order, folds):
    random = np.random.default_rng(folds)
    x, y, w = (
        np.asarray(random.normal(size=(3000, 30)), order=order),
        random.normal(size=(3000, 2)),
        random.random(3000),
    )
    x[:, 3] = 0.1
    groups = np.array_split(random.permutation(3000), folds)
    x[groups[0][0]] = 1e12  # held out, so it must leave no trace
    moments = Moments(x, y, w)
    moments.share([np.array_split(np.arange(3000), 7), groups], threads=2)
    rows = np.setdiff1d(np.arange(3000), groups[0])
    mean, covariance = moments.of(rows)
    both = np.hstack([x, y])[rows]
    np.testing.assert_allclose(mean, np.average(both, 0, w[rows]), atol=1e-14)
    np.testing.assert_allclose(covariance, np.cov(both.T, aweights=w[rows], ddof=0), atol=1e-14)
    assert not covariance[3].any()


def test_equal_rows_get_equal_predictions():
    random = np.random.default_rng(0)
    x, coefs = np.tile(random.normal(size=37), (301, 1)), random.normal(size=(38, 5))
    out = multiply(x, np.arange(301), np.arange(37), coefs)
    assert (out == out[:, :1]).all()
    np.testing.assert_allclose(out.T, coefs[0] + x @ coefs[1:], rtol=1e-12)


@pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize(("family", "y"), FAMILIES)
def test_origin_and_units_of_a_column_change_nothing(family, y, container, x, table, foldid):
    x = np.round(100 * x)  # whole numbers survive the shift
    moved = container(x * [1, 2.0**-30, 1, 1, 2.0**30, 1] + [2.0**24, 0, 0, -2000, 0, 0])
    plain, other = (cw.kfoldcv(v, response(table, y), cw.glmnet, family=family, foldid=foldid) for v in (x, moved))
    np.testing.assert_allclose(other.cvm, plain.cvm, rtol=1e-9)


@pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize(("family", "y"), FAMILIES)
def test_constant_columns_get_no_coefficient(family, y, container, x, table):
    padded = container(np.column_stack([x, np.full(120, 0.1), np.zeros(120)]))
    plain, fit = (cw.glmnet(v, response(table, y), family, weights=table["weights"]) for v in (x, padded))
    assert not fit.beta[6:].any()
    np.testing.assert_allclose(fit.beta[:6], plain.beta, atol=1e-12)


def test_rounds_that_swing_are_kept_near_the_minimum_with_a_warning():
    random = np.random.default_rng(1)
    x = random.normal(size=(150, 10))
    y = random.exponential(np.exp(-x[:, 0]))
    with pytest.warns(cw.FitWarning, match="mxitnr=200"):
        fit = cw.glmnet(x, y, cw.Gamma("log"), control={"thresh": 1e-15, "epsnr": 1e-14, "mxitnr": 200})
    gradient = x.T @ (y[:, None] / fit.predict(x, type="response") - 1) / 150 / x.std(axis=0)[:, None]
    assert len(fit.lambda_) > 50
    # A round may raise the objective by 1e-7, which leaves a gradient of a few times its root.
    np.testing.assert_allclose(np.abs(gradient).max(axis=0), fit.lambda_, atol=10 * 1e-7**0.5)


def test_a_wide_lasso_may_enter_many_columns_for_each_row():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(5, 200)), random.normal(size=5)
    free = np.arange(200) < 60
    fit, roomy = (cw.glmnet(x, y, penalty_factor=1 - free, lambda_=[0.1], **more) for more in ({}, {"pmax": 200}))
    assert fit.df[0] >= 60
    np.testing.assert_array_equal(fit.beta, roomy.beta)
