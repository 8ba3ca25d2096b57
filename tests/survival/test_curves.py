"""Survival curves: their labels, their values at chosen times, and their plot."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cvwrapr_py as cw
from tests.cases.coxph import frame


@pytest.fixture
def data(table):
    return frame(table).rename(index="patient {}".format)


@pytest.fixture
def model(data):
    return cw.coxph("Surv(tied, status) ~ x0 + x1", data)


def test_both_kinds_of_fit_give_the_same_labelled_curves(data, model):
    x, y = data[["x0", "x1"]], cw.Surv(data["tied"], data["status"])
    fit = cw.glmnet(x, y, "cox", lambda_=0, thresh=1e-16, cox_ties="efron")
    penalised, plain = cw.survfit(fit, 0, x=x, y=y, newx=x.iloc[[5, 2, 5]]), cw.survfit(model, x.iloc[[5, 2, 5]])
    assert penalised.names == plain.names == ["patient 5", "patient 2", "patient 5.1"]
    assert list(plain.to_frame()["curve"].unique()) == plain.names
    assert_allclose(cw.summary(penalised, times=[1, 2.5]).surv, cw.summary(plain, times=[1, 2.5]).surv, 1e-6)
    assert not hasattr(cw.summary(penalised, times=1), "lower")
    assert cw.survfit(model, data.reset_index()[3:5]).names == [3, 4]


def test_values_at_chosen_times_keep_their_order_and_their_places(data, model):
    curves, last = cw.survfit(model, data[:2]), data["tied"].max()
    at = cw.summary(curves, times=[3.5, last + 1, 0, 1])
    assert_allclose(at.surv, [curves.surv[2], [np.nan] * 2, [1, 1], curves.surv[0]])
    assert_array_equal(at.n_event[:, 0], [curves.n_event[1:3].sum(), np.nan, 0, curves.n_event[0]])
    assert_array_equal(cw.summary(curves, times=last + 1, extend=True).lower[0], curves.lower[-1])
    assert len(at.to_frame()) == 8


def test_a_row_gets_the_curve_of_its_own_stratum_however_that_is_written(data):
    by_name = cw.coxph("Surv(tied, status) ~ x0 + strata(stratum)", data)
    computed = cw.coxph("Surv(tied, status) ~ x0 + strata(stratum > 1)", data)
    assert_allclose(cw.survfit(computed, data[:5]).surv, cw.survfit(by_name, data[:5]).surv)


def test_a_stratum_without_events_survives(data):
    model = cw.coxph("Surv(tied, status) ~ x0 + strata(spared)", data)
    at = cw.summary(cw.survfit(model), times=2)
    assert at.names == ["spared=0", "spared=1"]
    assert at.surv[0, 0] < at.surv[0, 1] == at.lower[0, 1] == 1


def test_the_plot_shades_a_lone_band_or_those_asked_for(data, model):
    two = cw.survfit(model, data[:2])
    plots = cw.plot(cw.survfit(model)), cw.plot(two), cw.plot(two, conf_int=True)
    assert [len(ax.collections) for ax in plots] == [1, 0, 2]
    assert [text.get_text() for text in plots[1].get_legend().get_texts()] == two.names
    assert len(cw.plot(cw.survfit(model, data[:2].rename(index="_{}".format))).get_legend().get_texts()) == 2


def test_the_plot_takes_other_scales_and_colours(data, model):
    two = cw.survfit(model, data[:2])
    surv, hazard = two.surv[:, 1], two.cumhaz[:, 1]
    scales = {"event": 1 - surv, "pct": 100 * surv, "cumhaz": hazard, "cloglog": np.log(hazard), np.sqrt: surv**0.5}
    for fun, heights in scales.items():
        ax = cw.plot(two, fun=fun, conf_int=True, col=["red", "blue"])
        assert_allclose(ax.lines[1].get_ydata()[1:], heights)
        assert [line.get_color() for line in ax.lines] == ["red", "blue"]
        assert ax.get_xscale() == ("log" if fun == "cloglog" else "linear")
    assert cw.plot(two, fun="log").get_yscale() == "log"


REFUSED = {
    "fun must be one of": lambda m: cw.plot(cw.survfit(m), fun="hazard"),
    "col must be Matplotlib's colours": lambda m: cw.plot(cw.survfit(m), col=[1, 2]),
    "lacks x1 in row 1, which therefore has no curve": lambda m: cw.survfit(m, {"x0": 0, "x1": [1, None]}),
    "newx is not for the curves of a coxph model": lambda m: cw.survfit(m, newx=[[1, 2]]),
    "kaplan_meier_estimator": lambda m: cw.survfit("Surv(tied, status) ~ 1"),
    "conf_type must be one of": lambda m: cw.survfit(m, conf_type="loglog"),
    "conf_int needs": lambda m: cw.plot(cw.survfit(m, se_fit=False), conf_int=True),
    "times has missing": lambda m: cw.summary(cw.survfit(m), times=[1, None]),
    "its curves need newdata": lambda m: cw.basehaz(cw.update(m, "~ x0 * strata(label)")),
    "scikit-survival lacks": lambda m: cw.update(m, "~ . + strata(label)").y.to_sksurv(),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused(model, message):
    with pytest.raises(cw.InputError, match=message):
        REFUSED[message](model)
