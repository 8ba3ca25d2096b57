"""Diagnostics against their definitions, against R on real data, and on bad input."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.optimize import brentq

import cvwrapr_py as cw
from cvwrapr_py.base.smoothing import lowess
from cvwrapr_py.regression import profiles
from tests.cases import diagnostics, step
from tests.cases.regression import Spec, in_r, tidy
from tests.harness.case import assert_same
from tests.harness.real_data import real_data


def test_influence_is_what_leaving_each_row_out_shows(table):
    data = table.head(25)
    model = cw.lm("real ~ x0 + x1", data, weights="weights")
    for i in 0, 7:
        without = cw.update(model, data=data.drop(i))
        new = cw.predict(without, data.loc[[i]], se_fit=True)
        miss, move = data["real"][i] - new.fit[0], model.coefficients - without.coefficients
        variance = new.se_fit[0] ** 2 + without.dispersion / data["weights"][i]
        assert cw.rstudent(model)[i] == pytest.approx(miss / np.sqrt(variance))
        assert cw.rstandard(model, "predictive")[i] == pytest.approx(miss * np.sqrt(data["weights"][i]))
        assert cw.cooks_distance(model)[i] == pytest.approx(move @ np.linalg.solve(cw.vcov(model), move) / 3)


def test_vif_is_from_regressing_a_column_on_the_others(table):
    explained = cw.summary(cw.lm("x0 ~ x1 + x2", table)).r_squared
    assert cw.vif(cw.lm("real ~ I(1e9 * x0) + x1 + x2", table)).iloc[0] == pytest.approx(1 / (1 - explained))


def test_type_two_does_not_depend_on_the_order_of_terms(table):
    tested = cw.Anova(cw.lm("real ~ x0 * label + x1", table))["Sum Sq"]
    assert tested["x0"] == pytest.approx(cw.anova(cw.lm("real ~ x1 + label + x0", table))["Sum Sq"]["x0"])


def test_a_profile_limit_raises_the_deviance_by_the_quantile(table):
    model = cw.glm("binary ~ x0 + x1", "binomial", table)

    def excess(slope):
        return cw.glm("binary ~ x1", "binomial", table, offset=slope * table["x0"]).deviance - model.deviance - 3.841459

    estimate = model.coefficients["x0"]
    exact = brentq(excess, estimate - 2, estimate), brentq(excess, estimate, estimate + 2)
    np.testing.assert_allclose(cw.confint(model, "x0").iloc[0], exact, rtol=1e-3)


@pytest.mark.parametrize("family", [cw.binomial(), cw.binomial("cauchit"), cw.quasipoisson("sqrt")])
def test_profiles_walked_alone_end_where_those_in_a_batch_do(table, monkeypatch, family):
    model = cw.glm("binary ~ x0 + label" if family.is_binomial else "count + 1 ~ label", family, table)
    together = cw.confint(model)
    monkeypatch.setattr(profiles, "MOST_ITERATIONS", 1)
    np.testing.assert_allclose(cw.confint(model), together, rtol=1e-9)


@pytest.mark.filterwarnings("ignore::cvwrapr_py.FitWarning")
@pytest.mark.parametrize("cut", [-1, 0.3, 1])
def test_no_limit_is_on_the_wrong_side_with_separated_classes(table, cut):
    model = cw.glm(f"I(real > {cut}) ~ real", "binomial", table)
    lower, upper = cw.confint(model).to_numpy().T
    assert not ((lower > model.coefficients) | (upper < model.coefficients)).any()


def test_a_profile_ends_where_the_means_would_be_negative():
    model = cw.glm("y ~ 1", cw.poisson("identity"), {"y": [0, 0, 0, 1]})
    lower, upper = cw.confint(model, level=0.99).iloc[0]
    assert np.isnan(lower)
    assert 8 * (upper - 1 / 4) - 2 * np.log(4 * upper) == pytest.approx(6.634897, rel=0.01)


def test_listed_terms_keep_their_order(table):
    model = cw.lm("real ~ x0 + x1", table)
    assert list(cw.drop1(model, ["x1", "x0"]).index) == ["<none>", "x1", "x0"]
    added = cw.add1(model, ["x3:x2", "x2 > 0"])
    assert list(added.index) == ["<none>", "x3:x2", "x2 > 0"]
    assert added["RSS"]["x2 > 0"] == pytest.approx(cw.update(model, "~ . + I(x2 > 0)").deviance)


def test_add1_counts_only_the_rows_that_it_uses(table):
    table.loc[:19, "x1"] = np.nan
    with pytest.warns(cw.FitWarning, match="100 of 120 rows"):
        added = cw.add1(cw.lm("real ~ x0", table), "x1", "F")
    assert added["F value"]["x1"] == pytest.approx(cw.anova(cw.lm("real ~ x0 + x1", table))["F value"]["x1"])


def test_the_score_test_of_an_addition_is_that_of_the_drop_with_an_offset_too(table):
    small, large = (cw.glm(f"count ~ x0 + offset(offset) {more}", "poisson", table) for more in ("", "+ x1"))
    added, dropped = cw.add1(small, large, "Rao"), cw.drop1(large, ["x1"], "Rao")
    assert added["Rao score"]["x1"] == pytest.approx(dropped["Rao score"]["x1"])


def test_tables_and_subsets_are_stored(table, tmp_path):
    model = cw.lm("real ~ x0 + label", table)
    for result in cw.confint(model), cw.vif(model), cw.drop1(model), cw.summary(cw.regsubsets(model.formula, table)):
        cw.write_rds(result, tmp_path / "result.rds")
        assert str(cw.read_rds(tmp_path / "result.rds")) == str(result)


@pytest.mark.parametrize("family", [None, "poisson"])
def test_every_panel_labels_a_planted_outlier(table, family):
    table.loc[17, ["count", "x0"]] = 60, 5
    table.index = [f"${i}$" for i in table.index]
    model = cw.glm("count ~ x0", family, table) if family else cw.lm("count ~ x0", table)
    axes = cw.plot(model, which=range(1, 7), id_n=1)
    axes[0].figure.canvas.draw()
    for ax in axes:
        (label,) = (text for text in ax.texts if text.get_text().startswith("$"))
        assert label.get_text() == "$17$"
        assert not label.get_parse_math()
    np.testing.assert_allclose(
        axes[4].lines[0].get_data(), [cw.hatvalues(model), cw.rstandard(model, family and "pearson")]
    )


def test_a_balanced_design_is_plotted_by_level(table):
    ax = plt.subplots()[1]
    assert cw.plot(cw.lm("real ~ factor(foldid)", table), 5, ax=ax) is ax
    assert [label.get_text() for label in ax.get_xticklabels()] == ["1", "2", "3", "4"]


def test_a_row_with_its_own_coefficient_is_named_and_left_out(table):
    model = cw.lm("real ~ x0 + own", table.assign(own=table.index == 4))
    assert cw.rstudent(model).isna().tolist() == list(table.index == 4)
    with pytest.warns(cw.FitWarning, match="leverage one.*: 4"):
        assert len(cw.plot(model, range(1, 7))) == 6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: cw.plot(m, which=0), "which must be between 1 and 6"),
        (lambda m: cw.plot(m, ax=plt.subplots()[1]), "ax must hold 4 Axes"),
        (lambda m: cw.plot(m, labels_id=["a"]), "labels_id has 1 labels"),
        (lambda m: cw.confint(m, level=95), "level must be between 0 and 1"),
        (lambda m: cw.confint(m, "x9"), "parm has 'x9'"),
        (lambda m: cw.confint(m, 3), "parm, which counts from 0"),
        (lambda m: cw.rstandard(m, "pearson"), "type must be one of 'sd.1'"),
        (lambda m: cw.drop1(m, "x2"), "scope has the term x2"),
        (lambda m: cw.drop1(m, test="Rao"), "test must be one of"),
        (lambda m: cw.add1(m, "~ ."), "no term that could be added"),
        (lambda m: cw.add1(m, "~ x2"), "lacks the term x0"),
        (lambda m: cw.Anova(m, 1), "type must be one of"),
        (lambda m: cw.Anova(cw.update(m, "~ . + I(2 * x0)"), 3), r"aliased coefficients, such as I\(2 \* x0\)"),
        (lambda m: cw.vif(cw.update(m, "~ . + I(2 * x0)")), "aliased"),
        (lambda m: cw.vif(cw.update(m, "~ x0")), "at least 2"),
    ],
)
def test_refused(table, call, message):
    with pytest.raises(cw.InputError, match=message):
        call(cw.lm("real ~ x0 + x1", table))


REAL = [
    ("carData::Prestige", Spec("prestige ~ log(income) * type + education"), "~ .^2 + women"),
    ("ISLR2::Hitters", Spec("Salary ~ . - Errors"), "~ . + Errors"),
    ("MASS::birthwt", Spec("low ~ age + lwt + factor(race) + smoke * ui", "binomial"), "~ .^2"),
    ("datasets::esoph", Spec("cbind(ncases, ncontrols) ~ agegp + alcgp", "binomial", "probit"), "~ . + tobgp"),
    ("MASS::Insurance", Spec("Claims ~ District + Age + offset(log(Holders))", "poisson"), "~ .^2 + Group"),
    ("datasets::airquality", Spec("Ozone ~ Wind + Temp", "Gamma", "log"), "~ .^2 + factor(Month)"),
]


@pytest.mark.live
@pytest.mark.filterwarnings("ignore:The F test assumes")
@pytest.mark.parametrize(("name", "spec", "more"), REAL, ids=[name for name, *_ in REAL])
def test_real_data(r, name, spec, more):
    data = real_data(r, name)
    assert_same(diagnostics.terms_ours(spec, data, more), diagnostics.terms_theirs(r, spec, data, more), 1e-8)
    assert_same(diagnostics.rows_ours(spec, data, 500), diagnostics.rows_theirs(r, spec, data, 500), 1e-8)


@pytest.mark.live
@pytest.mark.filterwarnings("ignore::cvwrapr_py.FitWarning")
@pytest.mark.parametrize("formula", ["am ~ 1", "am ~ wt + hp", "am ~ wt + I(gear == 5)", "vs ~ mpg + factor(cyl)"])
def test_profiles_near_separation(r, formula):
    data = real_data(r, "datasets::mtcars")
    theirs = in_r(r, f"list(limits = rbind(confint({Spec(formula, 'binomial')})))", data=data)
    assert_same({"limits": cw.confint(cw.glm(formula, "binomial", data))}, theirs, 1e-6)


@pytest.mark.live
@pytest.mark.parametrize("n", [2, 5, 40, 900])
def test_lowess_with_ties_and_outliers(r, n):
    random = np.random.default_rng(n)
    x, y = random.normal(size=n).round(n // 100), random.standard_t(2, n)
    for iterations in 0, 3:
        theirs = r("lowess(x, y, iter = iterations)", x=x, y=y, iterations=iterations)
        assert_same(dict(zip("xy", lowess(x, y, iterations), strict=True)), theirs, 1e-9)


@pytest.mark.live
def test_cox_models(r):
    data = real_data(r, "survival::veteran")
    formula = "Surv(time, status) ~ celltype + karno * age + prior"
    model = cw.coxph(formula, data)
    ours = diagnostics.fields(
        drop=cw.drop1(model, test="Chisq"),
        add=cw.add1(model, "~ . + trt + diagtime", "Chisq"),
        second=cw.Anova(model),
        third=cw.Anova(model, 3, "Wald"),
        stratified=cw.Anova(cw.update(model, "~ . + strata(trt)")),
        vif=cw.vif(model),
        limits=cw.confint(model),
    )
    calls = {
        "drop": "drop1(m, test = 'Chisq')",
        "add": "add1(m, ~ . + trt + diagtime, test = 'Chisq')",
        "second": "car::Anova(m)",
        "third": "car::Anova(m, type = 3, test.statistic = 'Wald')",
        "stratified": "car::Anova(update(m, ~ . + strata(trt)))",
        "vif": "car::vif(m)",
        "limits": "confint(m)",
    }
    assert_same(ours, diagnostics.r_fields(r, f"coxph({formula}, data)", data, **calls), 1e-8)


def test_a_cox_model_keeps_its_strata_and_offset_in_every_fit(table):
    model = cw.coxph("Surv(time, status) ~ x0 + x1 + strata(stratum) + offset(offset)", table)
    ratio = 2 * (model.loglik[1] - cw.update(model, "~ . - x1").loglik[1])
    assert cw.Anova(model, test_statistic="LR")["LR Chisq"]["x1"] == pytest.approx(ratio)
    assert (
        cw.drop1(model, test="Chisq")["LRT"].iloc[1:].to_dict().keys() == cw.vif(model).to_dict().keys() == {"x0", "x1"}
    )
    assert "strata(stratum)" in cw.step(model, trace=0, k=100).terms
    alone = cw.coxph("Surv(time, status) ~ x0", table)
    assert cw.Anova(alone)["LR Chisq"]["x0"] == pytest.approx(2 * np.diff(alone.loglik)[0])


class CoxSpec(Spec):
    def ours(self, data):
        return cw.coxph(self.formula, data)

    def __str__(self):
        return f"coxph({self.formula}, data)"


@pytest.mark.live
@pytest.mark.parametrize(
    ("name", "spec", "scope", "options"),
    [
        ("datasets::swiss", Spec("Fertility ~ ."), "~ .^2", {}),
        ("ISLR2::Credit", Spec("Balance ~ ."), None, {"k": 6, "direction": "both"}),
        ("MASS::birthwt", Spec("low ~ . - bwt", "binomial"), None, {"test": "Chisq"}),
        ("MASS::quine", Spec("Days ~ Eth + Age", "poisson"), "~ Eth * Age * Sex", {}),
        ("survival::veteran", CoxSpec("Surv(time, status) ~ age + trt"), "~ . + karno + celltype", {"test": "Chisq"}),
    ],
)
def test_step_on_real_data(r, name, spec, scope, options):
    data = real_data(r, name)
    assert_same(step.ours(spec, data, scope, options), step.theirs(r, spec, data, scope, options), 1e-8)


def test_a_step_with_a_known_scale_is_repeated_in_each_fold(table):
    start = cw.lm("real ~ x0 + x1 + x2 + x3", table)
    chosen = cw.step(start, scale=1e6, trace=0)
    with pytest.warns(cw.CVWarning, match="chosen again"):
        assert cw.cv_glm(table, chosen).delta[0] == pytest.approx(cw.cv_glm(table, cw.lm("real ~ 1", table)).delta[0])


@pytest.mark.live
def test_intervals_of_models_that_r_saved(r, tmp_path):
    code = """
    models <- list(lm(mpg ~ wt, mtcars), coxph(Surv(time, status) ~ age, lung), glm(am ~ wt, binomial, mtcars))
    saveRDS(models, path)
    list(lm = confint(models[[1]]), cox = confint(models[[2]]), glm = confint.default(models[[3]]))
    """
    theirs = r(code, path=str(tmp_path / "models.rds"))
    lm, cox, glm = cw.read_rds(tmp_path / "models.rds")
    assert_same({"lm": cw.confint(lm), "cox": cw.confint(cox), "glm": cw.confint_default(glm)}, theirs, 1e-10)
    with pytest.raises(cw.InputError, match="confint_default"):
        cw.confint(glm)


@pytest.mark.live
@pytest.mark.parametrize(
    ("name", "spec"),
    [
        ("datasets::airquality", Spec("Ozone ~ Wind + I(2 * Wind) + Solar.R + factor(Month)", weights="Day %% 4")),
        ("MASS::Pima.tr2", Spec("type ~ glu + bp + bmi", "binomial")),
        ("MASS::Insurance", Spec("Claims ~ District + Age + offset(log(Holders))", "quasipoisson")),
    ],
    ids=["lm", "binomial", "quasipoisson"],
)
def test_how_far_rows_move_the_fit(r, name, spec):
    data = real_data(r, name)
    model = spec.ours(data)
    ours = {"fits": cw.dffits(model), "moves": cw.dfbeta(model), "scaled": cw.dfbetas(model)}
    code = f"m <- {spec}; list(fits = dffits(m), moves = dfbeta(m), scaled = dfbetas(m), names = colnames(dfbeta(m)))"
    assert_same(ours | {"names": list(ours["moves"])}, in_r(r, code, data=data), 1e-8)


def test_dfbeta_is_what_leaving_a_row_out_shows(table):
    data = table.head(25)
    model = cw.lm("real ~ x0 + x1", data, weights="weights")
    without = cw.update(model, data=data.drop(7))
    move = model.coefficients - without.coefficients
    errors = np.sqrt(np.diag(cw.vcov(model)) * without.dispersion / model.dispersion)
    np.testing.assert_allclose(cw.dfbeta(model).loc[7], move)
    np.testing.assert_allclose(cw.dfbetas(model).loc[7], move / errors)


@pytest.mark.live
@pytest.mark.parametrize("spec", [Spec("Days ~ Eth + Age", "poisson"), Spec("I(Days + 1) ~ Eth + Age", "Gamma")])
def test_summary_at_a_known_dispersion(r, spec):
    data = real_data(r, "MASS::quine")
    found = cw.summary(spec.ours(data), dispersion=2.5)
    code = f"""
    s <- summary({spec}, dispersion = 2.5)
    list(table = coef(s), scaled = s$cov.scaled, text = printed(s))
    """
    ours = {"table": found.coefficients, "scaled": found.cov_scaled, "text": f"{found}\n"}
    assert_same(tidy(ours), tidy(in_r(r, code, data=data)), 1e-8)


def test_a_linear_model_takes_no_dispersion(table):
    with pytest.raises(cw.InputError, match="dispersion is for a glm"):
        cw.summary(cw.lm("real ~ x0", table), dispersion=1)
