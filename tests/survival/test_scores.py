"""Cox deviance and concordance against their definitions."""

import numpy as np
import pandas as pd
import pytest

import cvwrapr_py as cw


def draw(seed):
    random = np.random.default_rng(seed)
    n = int(random.integers(12, 60))
    stop = random.integers(1, 12, n).astype(float)
    start = stop - random.integers(1, 8, n) if seed % 2 else np.full(n, -np.inf)
    event, strata = random.random(n) < 0.7, random.integers(0, 1 + seed % 3, n)
    y = cw.stratifySurv(cw.Surv(start, stop, event) if seed % 2 else cw.Surv(stop, event), strata)
    weights = random.uniform(0.5, 2, n) * (random.random(n) < 0.9)
    at_risk = (strata == strata[:, None]) & (start < stop[:, None]) & (stop >= stop[:, None])
    tied = at_risk & event & (stop == stop[:, None])
    return y, weights, np.round(random.normal(size=n), 1), at_risk, tied


@pytest.mark.parametrize("spread", [1, 80])
@pytest.mark.parametrize("seed", range(18))
def test_deviance(seed, spread):
    y, w, eta, at_risk, tied = draw(seed)
    eta, events = spread * eta, y.event & (w > 0)
    terms = np.log((at_risk @ (w * np.exp(eta)))[events] / (tied @ w)[events]) - eta[events]
    assert cw.coxnet_deviance(np.exp(eta), y, w, std_weights=False) == pytest.approx(2 * w[events] @ terms, rel=1e-12)


@pytest.mark.parametrize("seed", range(18))
def test_concordance(seed):
    y, w, risk, at_risk, tied = draw(seed)
    pairs = np.outer(w * y.event, w) * (at_risk & ~tied)
    scores = (1 + np.sign(risk[:, None] - risk)) / 2
    assert cw.getCindex(risk, y, w) == pytest.approx((pairs * scores).sum() / pairs.sum(), rel=1e-12)


def test_times_that_differ_by_rounding_are_tied():
    with pytest.warns(cw.CVWarning, match="taken as tied"):
        assert cw.getCindex([1, 2, 0], cw.Surv([0.3, 0.1 + 0.2, 1], [1, 1, 1])) == 1


@pytest.mark.parametrize(
    "y",
    [
        cw.Surv([1, 2, 3], [2, 1, 2]),
        cw.Surv(time=pd.Series([1, 2, 3]), event=[True, False, True]),
        pd.DataFrame({"status": [1, 0, 1], "time": [1, 2, 3]}),
        np.array([(True, 1), (False, 2), (True, 3)], dtype=[("died", bool), ("days", float)]),
    ],
)
def test_spellings_of_a_response(y):
    assert cw.coxnet_deviance(y=y) == pytest.approx(2 * np.log(3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2, 3], [0, 1, 2]), "event has values that are not all 0/1"),
        (([1, 2], [1, 0, 1]), "event has 3 rows, but time has 2"),
        (([1, np.nan], [1, 0]), "time has missing values .* row 1"),
        (([0, 2], [1, 2], [1, 1]), "start has times that are not before their stop: 1 in all, the first at row 1"),
    ],
)
def test_bad_surv(arguments, message):
    with pytest.raises(cw.InputError, match=message):
        cw.Surv(*arguments)


def test_no_comparable_pair():
    with pytest.raises(cw.InputError, match="no pair"):
        cw.getCindex([1, 2], cw.Surv([1, 2], [0, 1]))
