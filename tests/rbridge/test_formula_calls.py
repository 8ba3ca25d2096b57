"""cross_check of contrasts, dates and glmnet's formulas."""

import numpy as np
import pandas as pd
import pytest

import cvwrapr_py as cw
from cvwrapr_py.data.attributes import NA_LEVEL, Contrasts, with_contrasts
from tests.harness.session import CURRENT

RANDOM, N = np.random.default_rng(1), 60
DATA = pd.DataFrame({"y": RANDOM.normal(size=N), "x": RANDOM.normal(size=N), "the g": RANDOM.choice(list("abc"), N)})
DATA["h"] = with_contrasts(pd.Categorical(RANDOM.choice(["u", "v", NA_LEVEL], N)), Contrasts("contr.helmert"))
DATA["day"] = pd.Timestamp("2021-03-01") + pd.to_timedelta(RANDOM.integers(0, 90, N), "D")


@pytest.mark.live(inside=CURRENT)
def test_the_same_call_reaches_r():
    formula = "y ~ `the g` + h + as.numeric(day) + I(day > '2021-04-01') + C(x > 0, sum)"
    for contrasts in ("contr.sum", [1, 0, -1]):
        report = cw.rbridge.cross_check(cw.lm, formula, DATA, contrasts={"the g": contrasts})
        assert report.ok, report
    report = cw.rbridge.cross_check(
        cw.glmnet, "y ~ poly(x, 2) + `the g`", DATA, weights="abs(x)", subset="x > -1", alpha=0.5
    )
    assert report.ok, report
