"""cross_check of formula models, inside R's process."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import cvwrapr_py as cw
from cvwrapr_py.rbridge import RWarning, cross_check
from tests.harness.session import CURRENT
from tests.rbridge.test_cross_check import agrees

pytestmark = pytest.mark.live(inside=CURRENT)


@pytest.fixture
def data(table):
    frame = table[["real", "binary", "count", "positive", "hits", "misses", "label", "weights", "x0", "x1", "x2"]]
    return frame.assign(**{"a `b`": table["x3"], "flag": table["x4"] > 0}).set_axis(np.arange(120)[::-1] // 2)


def test_lm(data):
    holes = data.assign(
        x0=data["x0"].where(np.arange(120) % 9 > 0), day=pd.Timestamp("2024-01-01"), twice=2 * data["x1"]
    )
    report = agrees(cw.lm, "real ~ . - day + label:x1", holes, weights=np.arange(120) % 4)
    assert {"coefficients", "std_errors", "fitted_values", "names"} <= set(report.to_frame().index)
    agrees(cw.lm, "log(positive) ~ poly(x0, 2) + ns(x1, df = 3) + flag", data, "x2 > -1", "weights", offset="x2 / 10")
    agrees(cw.lm, "real ~ 0 + label * x0", pl.from_pandas(data), np.arange(0, 120, 2))
    agrees(cw.lm, "y ~ 1", {"y": [1, 2, 4]})
    agrees(cw.lm, "I(2 * x0) ~ x0 + x1", data)


def test_glm(data):
    agrees(cw.glm, "binary ~ x0 + label", "binomial", data)
    agrees(cw.glm, "cbind(hits, misses) ~ x0 + x1", cw.binomial("probit"), data, control={"epsilon": 1e-12})
    agrees(cw.glm, "count ~ x0 + offset(x2 / 10)", "quasipoisson", data, start=[0, 0.1])
    agrees(cw.glm, "count ~ x0", cw.negative_binomial(1 / 3), data)
    agrees(cw.glm, "positive ~ x0", cw.Gamma("log"), data, "weights")


def test_step_aic(data):
    report = agrees(cw.stepAIC, cw.lm("real ~ . - binary", data, weights=np.arange(120) % 4 + 1))
    assert {"steps", "step_aic", "terms"} <= set(report.to_frame().index)
    scope = {"lower": "~ flag", "upper": "~ flag + (x0 + x1 + label)^2"}
    agrees(cw.stepAIC, cw.glm("binary ~ flag", "binomial", data), scope, k=np.log(120))


def test_cv_glm(data):
    def cost(y, p):
        return np.mean(np.abs(y - p) > 0.5)

    model = cw.glm("binary ~ x0 + label", "binomial", data, weights=np.arange(120) % 3 + 1)
    assert "foldid" in agrees(cw.cv_glm, data, model).to_frame().index
    assert "your Python cost" in agrees(cw.cv_glm, data, model, cost, 5).notes[0]
    agrees(cw.cv_glm, data, model, cost, 5, r_functions={"cost": "function(y, p) mean(abs(y - p) > 0.5)"})
    assert not cross_check(cw.cv_glm, data, model, cost, 5, r_functions={"cost": "function(y, p) mean(abs(y - p))"}).ok
    holes = data.assign(x0=data["x0"].where(np.arange(120) % 6 > 0))
    assert len(agrees(cw.cv_glm, holes, cw.lm("real ~ x0 + x1", holes), K=5).notes) == 2
    with pytest.warns(cw.CVWarning), pytest.warns(RWarning, match="has been set to"):
        agrees(cw.cv_glm, data[:32], cw.lm("real ~ x0", data[:32]), K=7, rng=cw.RNG(1))


def test_cv_glm_differs_on_purpose(data):
    model = cw.stepAIC(cw.lm("real ~ .", data))
    with pytest.warns(cw.CVWarning, match="chosen again"):
        report = cross_check(cw.cv_glm, data, model, K=5, rng=cw.RNG(1))
    assert ("ON PURPOSE" in report.verdict, report.causes[0].name) == (True, "a stepAIC model in cv_glm")
    agrees(cw.cv_glm, data, model, K=5, reselect=False)
    few = data[:9]  # 9 labels are drawn from 1 to 4, three times over
    line = cw.lm("real ~ x0", few)
    seed = next(s for s in range(999) if 1 not in cw.cv_glm(few, line, K=4, rng=cw.RNG(s)).foldid)
    assert (
        cross_check(cw.cv_glm, few, line, K=4, rng=cw.RNG(seed)).causes[0].name == "a fold label that was never drawn"
    )
