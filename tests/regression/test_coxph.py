"""coxph against definitions, where it differs from R on purpose, and what it refuses."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cvwrapr_py as cw
from tests.cases.coxph import frame

PLAIN = "Surv(tied, status) ~ x0 + x1"


@pytest.fixture
def data(table):
    return frame(table)


def log_likelihood(data, eta, weights, efron):
    """By its definition, one stratum and one time after another."""
    total, risk = 0.0, weights * np.exp(eta)
    for (stratum, time), tied in data[data["status"] == 1].groupby(["stratum", "tied"]):
        at_risk = (data["stratum"] == stratum) & (data["entry"] < time) & (data["tied"] >= time)
        gone = efron * np.arange(len(tied)) / len(tied) * risk[tied.index].sum()
        total += (weights * eta)[tied.index].sum() - weights[tied.index].mean() * np.log(
            risk[at_risk].sum() - gone
        ).sum()
    return total


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("seed", range(3))
def test_the_fit_is_the_maximum_and_its_information_the_curvature(data, ties, seed):
    rows = data.sample(60, replace=True, random_state=seed, ignore_index=True)
    formula = "Surv(entry, tied, status) ~ x0 + x1 + x2 + strata(stratum) + offset(offset)"
    model = cw.coxph(formula, rows, weights="weights", ties=ties, robust=False)

    def at(shift):
        eta = rows[["x0", "x1", "x2"]] @ (model.coefficients + shift) + rows["offset"]
        return log_likelihood(rows, eta, rows["weights"], ties == "efron")

    step = 1e-4 * np.random.default_rng(seed).normal(size=3)
    assert at(0) == pytest.approx(model.loglik[1], 1e-12)
    assert at(step) == pytest.approx(at(-step), abs=1e-8)
    assert 2 * at(0) - at(step) - at(-step) == pytest.approx(step @ np.linalg.solve(cw.vcov(model), step), 1e-4)


def test_many_rows_give_the_fit_of_their_counts(data):
    formula = "Surv(entry, tied, status) ~ x0 + x1 + x2 + label"
    many = cw.coxph(formula, pd.concat([data] * 1000), ties="breslow")
    few = cw.coxph(formula, data, ties="breslow", weights=np.full(len(data), 1000))
    assert_allclose(many.coefficients, few.coefficients, 1e-9)
    assert_allclose(cw.vcov(many), cw.vcov(few), 1e-9)


def test_late_entries_of_huge_risk_do_not_swamp_the_early_rows(data):
    """The two periods share no risk set, so an offset for one of them changes nothing."""
    late = 1000.0 * (data["stratum"] - 1)
    shifted = data.assign(late=late, end=data["tied"] + late)
    model = cw.coxph("Surv(late, end, status) ~ x0 + x1 + x2 + offset(late / 10)", shifted)
    expected = cw.coxph(f"{PLAIN} + x2 + strata(stratum)", data)
    assert_allclose(cw.summary(model).coefficients, cw.summary(expected).coefficients, 1e-9)


@pytest.mark.parametrize(("unit", "shift"), [(1e-150, 0), (1e150, 0), (1, 1e7)])
def test_units_and_origins_do_not_matter(data, unit, shift):
    moved = data.assign(x0=data["x0"] * unit + shift)
    model, plain = cw.coxph(PLAIN, moved), cw.coxph(PLAIN, data)
    assert_allclose(model.coefficients * [unit, 1], plain.coefficients, 1e-7)
    assert_allclose(cw.survfit(model, moved[:2]).lower, cw.survfit(plain, data[:2]).lower, 1e-6)


def test_a_row_of_zero_weight_is_absent(data):
    kept = np.arange(len(data)) % 4 > 0
    model, expected = cw.coxph(PLAIN, data, weights=kept * 1.0), cw.coxph(PLAIN, data[kept])
    assert str(cw.summary(model)).partition("n=")[2] == str(cw.summary(expected)).partition("n=")[2]
    assert_allclose(cw.survfit(model).upper, cw.survfit(expected).upper)


def test_other_containers_give_the_same_model(data):
    expected = cw.coxph(f"{PLAIN} + strata(label)", data)
    columns = data[["tied", "status", "x0", "x1", "label"]].to_dict("list")
    for given in (columns, pl.DataFrame(columns), data.astype({"status": bool, "label": "category"})):
        model = cw.coxph(f"{PLAIN} + strata(label)", given)
        assert_allclose(cw.predict(model, data), cw.predict(expected))


def test_columns_without_information_are_aliased(data):
    model = cw.coxph("Surv(tied, status) ~ I(0 * x0 + 0.1) + stratum + x0 + strata(stratum)", data)
    assert model.coefficients.isna().tolist() == [True, True, False]
    assert cw.vcov(model).iloc[-1].isna().tolist() == [True, True, False]
    assert np.isnan(cw.coxph("Surv(tied, status) ~ stratum + strata(stratum)", data).coefficients).all()
    assert np.isfinite(cw.predict(model, data, "expected")).all()


def test_new_rows_that_break_an_aliasing_get_a_warning(data):
    model = cw.coxph(f"{PLAIN} + twice", data)
    assert_allclose(cw.predict(model, data), cw.predict(model))
    with pytest.warns(cw.FitWarning, match="the effect of twice is unknown"):
        cw.predict(model, data.assign(twice=1))


@pytest.mark.parametrize(("term", "message"), [("spared", "of spared may be infinite"), ("log(time)", "infinite")])
def test_an_infinite_coefficient_gets_a_warning(data, term, message):
    with pytest.warns(cw.FitWarning, match=message):
        model = cw.coxph(f"Surv(time, status) ~ x0 + {term}", data)
    assert model.coefficients[term] < -10
    assert term in str(cw.summary(model))


@pytest.mark.filterwarnings("ignore:coxph")
@pytest.mark.parametrize("seed", range(3))
def test_each_step_is_the_best_refit(data, seed):
    rows, offered = data.sample(80, random_state=seed), {"x0", "x1", "x3", "label", "poly(x2, 2)", "spared"}
    model = cw.coxph("Surv(entry, tied, status) ~ x3 + label + strata(stratum)", rows, weights="counts")
    path = cw.stepAIC(model, f"~ . + {' + '.join(sorted(offered))}").anova
    for step, aic in zip(path["Step"][1:], path["AIC"][1:], strict=True):
        moves = [f"{'-' if term in model.terms else '+'} {term}" for term in offered]
        assert step == min(moves, key=lambda move: cw.update(model, f"~ . {move}").aic)
        model = cw.update(model, f"~ . {step}")
        assert model.aic == pytest.approx(aic)
    assert len(path) > 2


def test_anova_keeps_the_weights_and_the_offset(data):
    models = [cw.coxph(f"Surv(tied, status) ~ offset(offset){more}", data, "counts") for more in ("", "+x0", "+x0+x1")]
    assert_allclose(cw.anova(models[-1])["loglik"], [model.loglik[1] for model in models])


def test_expected_events_of_new_rows_include_their_offset(data):
    model = cw.coxph(f"{PLAIN} + offset(offset)", data, ties="breslow")
    assert_allclose(cw.predict(model, data, "expected"), data["status"] - model.residuals, atol=1e-12)


def test_standard_errors_follow_the_delta_method(data):
    model = cw.coxph("Surv(entry, tied, status) ~ x0 + offset(offset)", data)
    linear, risk = (cw.predict(model, data, kind, se_fit=True) for kind in ("lp", "risk"))
    assert_array_equal(linear.fit, cw.predict(model, data))
    assert_allclose(risk.se_fit, risk.fit * linear.se_fit)
    row, eta = {"entry": 2, "tied": 6, "status": 1, "x0": 1.0, "offset": 0}, model.fit.eta
    hazard = cw.predict(model, row, "expected", se_fit=True)
    up, down = (cw.coxph(model.formula, data, init=model.coefficients + h, iter_max=0) for h in (1e-5, -1e-5))
    slope = (cw.predict(up, row, "expected") - cw.predict(down, row, "expected")) / 2e-5
    known = 0.0  # the variance of a poisson count at each event
    for time in range(3, 7):
        at_risk, tied = (data["entry"] < time) & (data["tied"] >= time), (data["tied"] == time) & (data["status"] == 1)
        totals = np.exp(eta[at_risk]).sum() - np.arange(tied.sum()) * np.exp(eta[tied]).mean()
        known += np.sum(np.square(np.exp(model.coefficients["x0"]) / totals))
    assert_allclose(hazard.se_fit**2, known + slope**2 * cw.vcov(model).iloc[0, 0], 1e-6)


def test_rows_that_are_all_censored_keep_the_coding_of_the_fit(data):
    model = cw.coxph("Surv(tied, coded) ~ x0", data)
    assert np.isnan(cw.concordance(model, newdata=data[data["coded"] == 1]).concordance)


def test_equal_rows_tie_in_the_concordance(data):
    repeated = pd.concat([data[["x0", "x1", "x2", "x3"]][:7]] * 17, ignore_index=True)
    model = cw.coxph("Surv(time, status) ~ .", repeated.assign(time=data["time"], status=1))
    assert model.concordance.count["tied.x"] == 7 * 17 * 16 / 2


def test_an_incomplete_new_row_has_no_prediction(data):
    model = cw.coxph(f"{PLAIN} + strata(label)", data)
    new = data[:4].assign(x0=[1, None, 1, 1], label=["a", "a", None, "a"], tied=[1, 1, 1, None])
    assert np.isnan(cw.predict(model, new)).tolist() == [False, True, True, False]
    assert np.isnan(cw.predict(model, new, "survival")).tolist() == [False, True, True, True]
    assert np.isnan(cw.predict(model, new[1:2], "survival")).all()


def test_an_empty_interval_is_dropped_with_a_warning(data):
    with pytest.warns(cw.FitWarning, match="undefined in 2 of the 120 rows"):
        model = cw.coxph("Surv(entry, tied, status) ~ x0", data.assign(entry=data["entry"].mask(data.index < 2, 99)))
    assert (model.n, model.n_dropped) == (118, 2)


def test_update_changes_the_settings_and_keeps_the_cluster(data):
    model = cw.update(cw.coxph("Surv(tied, status) ~ x0", data, cluster="patient"), "~ . + x1", ties="breslow")
    assert model.terms == ("x0", "x1")
    assert_allclose(cw.vcov(model), cw.vcov(cw.coxph(f"{PLAIN} + cluster(patient)", data, ties="breslow")))


def test_results_come_back_from_a_file(data, tmp_path):
    model = cw.stepAIC(cw.coxph(f"{PLAIN} + x3 + strata(label)", data, cluster="patient"))
    curves = cw.survfit(model, data[:2])
    for result in (model, cw.summary(model), model.concordance, curves, cw.summary(curves, times=2)):
        cw.write_rds(result, tmp_path / "result.rds")
        again = cw.read_rds(tmp_path / "result.rds")
        assert str(again) == str(result)
        pd.testing.assert_frame_equal(again.to_frame(), result.to_frame())


def stratified(data):
    return cw.coxph(f"{PLAIN} + strata(label)", data)


REFUSED = {
    r"needs a response such as Surv\(time, status\), but it is tied": lambda d: cw.coxph("tied ~ x0", d),
    "has the values 0, 1, 2|has the values 0.0, 1.0, 2.0": lambda d: cw.coxph("Surv(tied, status * stratum) ~ x0", d),
    "Say which is the event, as in status == 'b'": lambda d: cw.coxph("Surv(tied, label) ~ x0", d),
    "only right-censored": lambda d: cw.coxph("Surv(tied, status, type = 'left') ~ x0", d),
    "infinite values": lambda d: cw.coxph("Surv(1 / entry, status) ~ x0", d),
    "have no events": lambda d: cw.coxph("Surv(tied, coded) ~ x0", d, subset="coded == 1"),
    "ties='exact' is not available": lambda d: cw.coxph(PLAIN, d, ties="exact"),
    "init has 1 values, but the model has 2": lambda d: cw.coxph(PLAIN, d, init=1),
    "init gives risks beyond": lambda d: cw.coxph(PLAIN, d, init=[1e4, 0]),
    "iter_max is given both": lambda d: cw.coxph(PLAIN, d, iter_max=3, control={"iter.max": 4}),
    "one cluster": lambda d: cw.coxph(f"{PLAIN} * cluster(patient)", d),
    "family is no argument of coxph": lambda d: cw.update(cw.coxph(PLAIN, d), family="poisson"),
    "Fit it with coxph": lambda d: cw.glm(PLAIN, "binomial", d),
    r"strata\(\) is for coxph, not lm": lambda d: cw.lm("time ~ x0 + strata(label)", d),
    "not a model matrix": lambda d: cw.model_matrix("~ x0 + strata(label)", d),
    "newdata lacks label, which gives each row its stratum": lambda d: stratified(d).predict({"x0": 1, "x1": 1}),
    "has the level 'z'": lambda d: stratified(d).predict(d.assign(label="z")),
    "newdata lacks tied": lambda d: stratified(d).predict(d.drop(columns="tied"), "survival"),
    "do not hold with robust variances": lambda d: cw.anova(cw.coxph(PLAIN, d, weights="weights")),
    "has other strata": lambda d: cw.anova(cw.coxph(PLAIN, d), stratified(d)),
    "was fitted on 110 rows": lambda d: cw.anova(cw.coxph(PLAIN, d), cw.coxph(f"{PLAIN} + hole", d)),
    "cannot compare a coxph model": lambda d: cw.anova(cw.coxph(PLAIN, d), cw.lm("time ~ x0", d)),
    "needs one predictor": lambda d: cw.concordance(PLAIN, d),
    "pass newdata=": lambda d: cw.concordance(stratified(d), d),
    "conf_int must be between 0 and 1": lambda d: cw.summary(stratified(d), conf_int=95),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused(data, message):
    with pytest.raises(cw.InputError, match=message):
        REFUSED[message](data)
