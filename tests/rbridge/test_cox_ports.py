"""Cox ports on survival's data sets as they come: uncentred, tied, and with times in days."""

import itertools
import re

import numpy as np
import pytest

import cvwrapr_py as cw
from cvwrapr_py.comparison import cox_causes
from cvwrapr_py.rbridge import cross_check
from tests.harness.session import CURRENT, PREVIOUS
from tests.rbridge.test_cross_check import agrees
from tests.rbridge.test_results import in_r

with_5, with_4 = pytest.mark.live(inside=CURRENT), pytest.mark.live(inside=PREVIOUS)
STUDIES = {
    "lung": "Surv(time, status) ~ . - inst",
    "veteran": "Surv(time, status) ~ .",
    "pbc": "Surv(time, status == 2) ~ . - id",
    "colon": "Surv(time, status) ~ . - id - study - etype",
    "rotterdam": "Surv(dtime, death) ~ . - pid - rtime - recur",
    "gbsg": "Surv(rfstime, status) ~ . - pid",
    "heart": "Surv(start, stop, event) ~ . - id",
}


def study(name):
    """x and y as R's own model.matrix makes them."""
    made = in_r(
        f"local({{Surv <- survival::Surv; frame <- model.frame({STUDIES[name]}, survival::{name})\n"
        "x <- model.matrix(terms(frame), frame)[, -1]; rownames(x) <- NULL; list(x = x, y = frame[[1]])})"
    )
    return {"x": made["x"], "y": made["y"], "family": "cox", "nfolds": 4, "rng": cw.RNG(1), "keep": True}


@with_5
@pytest.mark.parametrize(("name", "ties"), list(zip(STUDIES, itertools.cycle(["breslow", "efron"]))))
def test_the_digits_of_glmnet_5(name, ties):
    assert "fit_preval" in agrees(cw.cv_glmnet, **study(name), cox_ties=ties, cox_solver="5.0").to_frame().index


@with_5
@pytest.mark.parametrize("more", [{}, {"penalty_factor": np.r_[0, np.ones(16)], "alpha": 0.5}], ids=["lasso", "net"])
def test_a_right_port_is_proved_by_a_second_run(more):
    report = cross_check(cw.cv_glmnet, **study("pbc"), **more)
    (cause,) = report.causes
    assert ("ON PURPOSE" in report.verdict, report.witness.ok) == (True, True)
    assert 'The port is right: run again with cox_solver="5.0"' in cause.explanation
    here, there = map(float, re.search(r"it is (\S+) here, and (\S+) in R", cause.explanation).groups())
    assert here < there


@with_5
def test_the_objective_that_is_shown_is_the_definitions():
    x, y = (study("veteran")[name] for name in "xy")
    report = cross_check(cw.glmnet, x, y, "cox", lambda_=[0.02])
    shown = re.search(r"it is (\S+) here, and (\S+) in R", report.causes[0].explanation).groups()
    for fit, text in zip((report.ours, report.theirs), shown, strict=True):
        beta = fit.beta[:, 0]
        eta = x.to_numpy() @ beta
        losses = [np.log(np.exp(eta[y.time >= y.time[i]]).sum()) - eta[i] for i in np.flatnonzero(y.event)]
        deaths = np.unique(y.time[y.event], return_counts=True)[1]
        penalty = 0.02 * np.abs(beta * x.std(ddof=0)).sum()
        assert float(text) == pytest.approx((sum(losses) - deaths @ np.log(deaths)) / len(y) + penalty, 1e-8)


@with_5
def test_a_wrong_port_is_not_proved():
    given = study("lung")
    filters = {"exclude": lambda x: [0], "r_functions": {"exclude": "function(x, ...) 2"}}
    report = cross_check(cw.glmnet, given["x"], given["y"], "cox", **filters)
    assert not report.witness.ok
    assert "ON PURPOSE" not in report.verdict
    assert cox_causes.COX_SOLVER not in [cause.name for cause in report.causes]


@with_4
@pytest.mark.parametrize("name", ["lung", "pbc", "gbsg"])
def test_the_fault_of_glmnet_4_with_ties_is_named(name):
    report = cross_check(cw.cv_glmnet, **study(name), rtol=1e-5)
    (cause,) = report.causes
    assert (cause.name, report.witness.ok) == (cox_causes.TIED_CENSORING, True)
    assert "The port is right" in cause.explanation


@with_4
def test_kept_predictions_near_zero_may_differ_by_the_rounding_of_the_grid():
    assert "fit_preval" in agrees(cw.cv_glmnet, **study("veteran"), rtol=1e-5).to_frame().index


@with_5
def test_the_second_run_follows_formulas_strata_and_weights():
    formula, rows = "Surv(time, status) ~ age + karno + celltype + strata(trt)", in_r("survival::veteran")
    settings = {"family": "cox", "weights": "prior + 1", "cox_ties": "efron", "use_model_frame": True}
    assert cross_check(cw.cv_glmnet, formula, rows, nfolds=3, **settings).witness.ok
    assert cross_check(cw.glmnet, formula, rows, relax=True, nlambda=8, **settings).witness.ok


@pytest.mark.live(inside=CURRENT, cvwrapr=True)
def test_the_second_run_reaches_the_learner_of_kfoldcv():
    given = study("veteran")
    report = cross_check(cw.kfoldcv, given["x"], given["y"], cw.glmnet, family="cox", nfolds=3)
    assert (report.witness.ok, report.causes[0].on_purpose) == (True, True)
