"""A Cox model as a learner, against loops over the same folds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cvwrapr_py as cw
from tests.cases.coxph import frame

COLUMNS = ["tied", "status", "x0", "x1", "x2", "x3", "label"]


@pytest.fixture
def data(table):
    return frame(table)


def resampled(learner, data, foldid, target=("tied", "status"), **roles):
    return cw.resample(learner, cw.makeSurvTask(data=data, target=list(target), **roles), foldid).aggr["cindex"]


def by_loop(fit, data, foldid):
    folds = [(data[foldid != k], data[foldid == k]) for k in np.unique(foldid)]
    return np.mean([cw.concordance(fit(train), newdata=test).concordance for train, test in folds])


@pytest.mark.parametrize("right", ["x0 + label", "ns(x0, 3) + x1 + offset(x2 / 9)", "x0 + x1 + I(x0 + x1 + 1)"])
def test_each_fold_is_a_refit(data, foldid, right):
    model = cw.coxph(f"Surv(tied, status) ~ {right}", data, ties="breslow")
    expected = by_loop(lambda train: cw.update(model, data=train), data, foldid)
    assert resampled(model, data[COLUMNS], foldid) == pytest.approx(expected)
    cv = cw.kfoldcv(data[COLUMNS[2:]], cw.Surv(data["tied"], data["status"]), model, foldid=foldid, type_measure="C")
    assert cv.cvm[0] == pytest.approx(expected, abs=0.01)  # which weights the folds


def test_the_selection_is_repeated_in_each_fold(data, foldid):
    noise = data[["tied", "status"]].assign(**{f"v{j}": np.random.default_rng(j).normal(size=120) for j in range(15)})

    def select(rows):
        return cw.stepAIC(cw.coxph("Surv(tied, status) ~ .", rows))

    chosen = select(noise)
    honest = resampled(chosen, noise, foldid)
    assert honest == pytest.approx(by_loop(select, noise, foldid))
    assert honest < resampled(cw.update(chosen, reselect=False), noise, foldid) - 0.02
    with pytest.raises(cw.InputError, match="reselect=False"):
        resampled(cw.update(chosen, "~ . + v0:v1"), noise, foldid)


def test_the_named_learner_fits_all_features(data):
    task = cw.makeSurvTask(data=data[[*COLUMNS, "counts"]], target=["tied", "status"], weights="counts")
    trained = cw.train(cw.makeLearner("surv.coxph", ties="breslow"), task)
    expected = cw.coxph("Surv(tied, status) ~ .", data[COLUMNS], weights=data["counts"], ties="breslow")
    assert_allclose(cw.predict(trained, newdata=data[COLUMNS]).response, cw.predict(expected))


@pytest.mark.parametrize("response", ["Surv(tied, coded == 2)", "Surv(tied / 365.25, coded)"])
def test_the_event_may_be_coded_as_the_formula_has_it(data, foldid, response):
    expected = resampled(cw.coxph("Surv(tied, status) ~ x0", data), data, foldid)
    assert resampled(cw.coxph(f"{response} ~ x0", data), data, foldid, ("tied", "coded")) == pytest.approx(expected)


def test_start_times_are_part_of_the_score(data, foldid):
    model = cw.coxph("Surv(entry, tied, status) ~ x0 + x1", data)
    expected, columns = by_loop(lambda train: cw.update(model, data=train), data, foldid), ["x0", "x1"]
    target = ["entry", "tied", "status"]
    assert resampled(model, data, foldid, target) == pytest.approx(expected)
    assert resampled("surv.coxph", data[target + columns], foldid, target) == pytest.approx(expected)


@pytest.mark.parametrize("response", ["Surv(time, status)", "Surv(entry, tied, status)", "Surv(tied, status == 0)"])
def test_another_response_than_the_task_has_is_refused(data, foldid, response):
    with pytest.raises(cw.InputError, match="its scores would mean nothing"):
        resampled(cw.coxph(f"{response} ~ x0", data), data, foldid)


def test_risks_of_different_strata_are_on_one_scale(data):
    """Each is the log of the row's cumulative hazard, averaged over the times of all events."""
    model = cw.coxph("Surv(tied, status) ~ x0 + strata(label)", data)
    trained = cw.train(model, cw.makeSurvTask(data=data, target=["tied", "status"]))
    hazards = cw.summary(cw.survfit(model, data), times=data["tied"][data["status"] == 1], extend=True).cumhaz
    assert np.ptp(cw.predict(trained, newdata=data).response - np.log(hazards.mean(axis=0))) < 1e-10


def test_a_stratified_response_is_scored_within_its_strata(data, foldid):
    model = cw.coxph("Surv(tied, status) ~ x0 + x1 + strata(label)", data)
    own, named = (
        cw.kfoldcv(x, model.y, learner, foldid=foldid, type_measure="C").cvm[0]
        for x, learner in ((data[COLUMNS[2:]], model), (data[["x0", "x1"]], "surv.coxph"))
    )
    assert own == pytest.approx(named)
    assert own == pytest.approx(by_loop(lambda train: cw.update(model, data=train), data, foldid), abs=0.01)


def test_a_cluster_stays_on_one_side(data, foldid):
    model = cw.coxph("Surv(tied, status) ~ x0", data, cluster="patient")
    with pytest.raises(cw.InputError, match="rows of one cluster are on both sides"):
        resampled(model, data, foldid)
    by_patient = data["patient"].to_numpy() % 4 + 1
    expected = by_loop(lambda train: cw.update(model, data=train), data, by_patient)
    assert resampled(model, data, by_patient, blocking="patient") == pytest.approx(expected)
