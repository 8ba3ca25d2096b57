"""The fields that R scripts read from models and summaries, and a Surv as a column."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cvwrapr_py as cw
from tests.harness.session import CURRENT


@pytest.fixture
def times(data):
    y = cw.Surv(np.arange(len(data)) % 17 + 1.0, data["binary"].to_numpy())
    return {"s": y, "time": y.time, "status": y.event, "x": data["x"], "gap": data["gap"]}


def test_a_glm_holds_its_working_residuals_and_weights(data):
    model = cw.glm("count ~ x + a", "poisson", data, weights="abs(w)", epsilon=1e-14)
    mu = model.fitted_values
    assert_allclose(model.residuals, (data["count"] - mu) / mu)
    assert_allclose(model.weights, data["w"].abs() * mu, rtol=1e-6)
    assert_allclose(np.square(cw.summary(model).deviance_resid).sum(), model.deviance)


def test_a_summary_has_weighted_residuals_and_the_unscaled_covariance(data):
    model = cw.lm("y ~ x + I(2 * x) + z", data, weights="abs(w)")
    x, summary = cw.model_matrix("~ x + z", data), cw.summary(model)
    assert_allclose(summary.residuals, np.sqrt(data["w"].abs()) * (data["y"] - model.fitted_values))
    assert_allclose(summary.cov_unscaled, np.linalg.inv(x.T @ x.mul(data["w"].abs(), axis=0)))
    assert list(summary.cov_unscaled) == list(x)
    assert cw.lm("y ~ x", data).weights is None
    scaled = cw.glm("y ~ x + z", data=data)
    assert_allclose(cw.summary(scaled).cov_scaled, cw.vcov(scaled))


def test_a_table_of_coefficients_shows_small_p_values(data, times):
    tests = cw.coef(cw.summary(cw.lm("I(y + 9 * x) ~ x", data)))
    assert 0 < (p := tests.iloc[1, 3]) < 1e-10
    assert f"{p:.6e}" in repr(tests)
    assert isinstance(cw.summary(cw.coxph("s ~ x", times)).coefficients, cw.NumberTable)


def test_a_search_names_the_variable_that_would_change_its_rows(data):
    noise = data.assign(gap=np.where(data["gap"].isna(), np.nan, np.arange(len(data)) % 2))
    with pytest.raises(cw.InputError, match="since gap has missing values"):
        cw.step(cw.lm("y ~ gap", noise), k=1000, trace=0)


def test_a_surv_is_a_column_of_a_dict(times, tmp_path):
    model, spelled = (cw.coxph(f"{y} ~ x + gap", times) for y in ("s", "Surv(time, status)"))
    assert_allclose(model.var, cw.vcov(spelled))
    cw.write_rds(model, tmp_path / "model.rds")
    assert_allclose(cw.update(cw.read_rds(tmp_path / "model.rds"), "~ . - x").coef(), cw.coxph("s ~ gap", times).coef())
    assert_allclose(cw.predict(model, times, "expected"), cw.predict(spelled, times, "expected"))
    assert_allclose(*(cw.validate(one, B=3, rng=cw.RNG(1)).to_frame() for one in (model, spelled)))
    assert_allclose(*(cw.glmnet(f"{y} ~ x + gap", times, "cox").beta for y in ("s", "Surv(time, status)")))
    with pytest.raises(cw.InputError, match="write strata"):
        cw.coxph("s ~ x", times | {"s": cw.stratifySurv(times["s"], times["status"])})


@pytest.mark.live(inside=CURRENT)
def test_r_gets_a_surv_column(times):
    assert cw.rbridge.cross_check(cw.coxph, "s ~ x + gap", times).ok


@pytest.mark.live(inside=CURRENT)
def test_a_search_by_cp_can_be_compared(data):
    assert cw.rbridge.cross_check(cw.step, cw.lm("y ~ x + z + x0 + x1", data), scale=1000, trace=0).ok
