"""Each kind of result through cross_check, on data sets from R's packages, inside R's process."""

import warnings

import numpy as np
import pandas as pd
import pytest

import cvwrapr_py as cw
from cvwrapr_py import caret
from cvwrapr_py.rbridge import cross_check, from_r
from cvwrapr_py.rbridge.session import interface
from tests.harness.session import CURRENT
from tests.rbridge.test_cross_check import agrees

pytestmark = pytest.mark.live(inside=CURRENT)
LUNG = "Surv(time, status) ~ age + sex + ph.karno + wt.loss"
BIRTHS = "low ~ age + lwt + factor(race) + smoke + ht"


def in_r(code):
    return from_r(interface().evalr(code))


def fields(report):
    return set(report.to_frame().index)


def test_coxph():
    lung, heart = in_r("survival::lung"), in_r("survival::heart")
    assert {"coefficients", "std_errors", "loglik", "concordance"} <= fields(agrees(cw.coxph, LUNG, lung))
    agrees(cw.coxph, LUNG + " + strata(ph.ecog)", lung, np.arange(228) % 3 + 0.5, "age > 45", "breslow")
    agrees(cw.coxph, "Surv(start, stop, event) ~ age + transplant + offset(year / 10)", heart, cluster="id")
    agrees(cw.coxph, "Surv(time, status) ~ age + I(2 * age) + sex", lung)
    agrees(cw.coxph, "Surv(time, status) ~ 1", lung)


def test_what_takes_a_cox_model():
    lung = in_r("na.omit(survival::lung)")
    model, strata = cw.coxph(LUNG, lung), cw.coxph(LUNG + " - sex + strata(sex)", lung)
    for function in (cw.summary, cw.confint, cw.anova, cw.drop1, cw.stepAIC, cw.step, cw.concordance, cw.basehaz):
        agrees(function, model)
    assert {"surv", "lower", "n_risk"} <= fields(agrees(cw.survfit, model, lung[:3], conf_type="log-log"))
    agrees(cw.survfit, strata, newdata=lung[:4])
    agrees(cw.survfit, strata)
    agrees(cw.basehaz, strata, centered=False)
    agrees(cw.concordance, "Surv(time, status) ~ age", lung, reverse=True)


def test_selection_and_tests_of_terms():
    births, cars = in_r("MASS::birthwt"), in_r("mtcars")
    for model, more in (cw.glm(BIRTHS, "binomial", births), "ui"), (cw.lm("mpg ~ wt + factor(cyl) + hp", cars), "am"):
        assert "steps" in fields(agrees(cw.step, model, f"~ . + {more}", k=3))
        assert "AIC" in fields(agrees(cw.drop1, model, test="Chisq"))
        agrees(cw.add1, model, [more], "Chisq")
        agrees(cw.add1, model, "~ .^2")
        agrees(cw.Anova, model, type=3)
        agrees(cw.anova, cw.update(model, ". ~ 1"), model)
        for function in (cw.Anova, cw.anova, cw.vif, cw.summary, cw.confint, cw.confint_default):
            agrees(function, model)
        agrees(cw.confint, model, [1, 2], 0.9)


def test_diagnostics():
    air = in_r("airquality")
    for model in cw.lm("Ozone ~ Wind + Temp", air), cw.glm("Ozone ~ Wind", cw.Gamma("log"), air, "Day"):
        for function in (cw.rstandard, cw.rstudent, cw.hatvalues, cw.cooks_distance, cw.dffits, cw.dfbeta, cw.dfbetas):
            agrees(function, model)
    agrees(cw.rstandard, model, "pearson")


def test_regsubsets():
    cars = in_r("mtcars")
    assert {"models", "rss", "bic"} <= fields(agrees(cw.regsubsets, "mpg ~ .", cars, nbest=2))
    agrees(cw.regsubsets, "mpg ~ .", cars, 6, method="forward", force_in=["hp"], force_out=["wt"])
    agrees(cw.regsubsets, cars.iloc[:, 1:].to_numpy(), cars["mpg"], None, weights=cars["gear"])


def test_boot():
    city = in_r("boot::bigcity")

    def ratio(rows, i):
        return rows["x"].to_numpy()[i].mean() / rows["u"].to_numpy()[i].mean()

    assert "your Python statistic" in agrees(cw.boot, city, ratio, 20, city["u"] > 70).notes[0]
    result = agrees(cw.boot, city, ratio, 200, r_functions={"statistic": "function(d, i) mean(d$x[i]) / mean(d$u[i])"})
    assert {"norm", "bca"} <= fields(agrees(cw.boot_ci, result.ours, [0.8, 0.9]))
    agrees(cw.boot_ci, cw.boot(city, ratio, 40), 0.5, "bca")
    wrong = cross_check(cw.boot, city, ratio, 5, r_functions={"statistic": "function(d, i) mean(d$x[i] / d$u[i])"})
    assert [cause.name for cause in wrong.causes] == ["another statistic, or other data"]


def test_roc():
    patients = in_r("pROC::aSAH")
    patients.loc[patients.index[3], "ndka"] = np.nan
    first = agrees(cw.roc, "outcome ~ s100b", patients).ours
    second = agrees(cw.roc, patients["outcome"], patients["ndka"], direction="auto").ours
    agrees(cw.auc, first, partial_auc=[1, 0.8], partial_auc_correct=True)
    agrees(cw.auc, patients["outcome"], patients["wfns"])
    agrees(cw.ci_auc, second, conf_level=0.9)
    agrees(cw.coords, first, "best", ret=["threshold", "ppv"], best_method="closest.topleft")
    agrees(cw.coords, first)
    assert "conf_int" in fields(agrees(cw.roc_test, first, second))
    agrees(cw.roc_test, first, cw.roc("outcome ~ ndka", patients[:70]), alternative="greater")


def test_caret_draws_and_tables():
    iris = in_r("iris")
    species, length = iris["Species"], iris["Sepal.Length"]
    assert "rows" in fields(agrees(caret.createDataPartition, species, 2, 0.7))
    agrees(caret.createDataPartition, length, p=0.8, list=False)
    agrees(caret.createFolds, length, 5, returnTrain=True)
    agrees(caret.createFolds, species, list=False)
    agrees(caret.createMultiFolds, species, 3, 2)
    agrees(caret.createResample, species, 3)
    agrees(caret.createTimeSlices, length[:20], 10, 2)
    agrees(caret.groupKFold, np.arange(150) // 10, 4)
    guess = pd.cut(length, [0, 5.4, 6.3, 9], labels=species.cat.categories)
    agrees(caret.confusionMatrix, guess, species)
    agrees(caret.confusionMatrix, length > 6, species == "virginica", positive=True, prevalence=0.2)
    agrees(caret.confusionMatrix, pd.crosstab(guess, species))
    agrees(caret.postResample, length, iris["Petal.Length"])


def test_glmnet_with_a_formula():
    births = in_r("MASS::birthwt")
    report = agrees(cw.glmnet, BIRTHS, births, "binomial", weights="ftv + 1", subset="age > 16", nlambda=10)
    assert "takes no formula" in report.notes[0]
    agrees(cw.glmnet, formula=LUNG, data=in_r("survival::lung"), family="cox", cox_solver="5.0", sparse=True)
    agrees(cw.model_matrix, BIRTHS + " + poly(bwt, 2):ui", births)
    agrees(cw.bigGlm, births[["age", "lwt"]], births["bwt"], lower_limits=0, path=True)


def test_several_alphas(x, table):
    report = agrees(cw.cva_glmnet, x, table["binary"], [0, 0.5, 1], 4, family="binomial", nlambda=8)
    assert {"alpha", "cvm", "fit.beta"} <= fields(report)
    other = cw.cva_glmnet(x, table["binary"], [0, 0.5, 1], 4, family="binomial", nlambda=8, rng=cw.RNG(77))
    assert [cause.name for cause in cw.compare(other, report.theirs).causes] == ["other folds"]
    assert cw.compare(other, other).ok
    agrees(cw.cv_glmnet, "real ~ x0 + x1", table, nlambda=8, subset="x2 > -1", foldid=table["foldid"])


def test_what_r_cannot_do_is_refused(x, table):
    with pytest.raises(cw.InputTypeError, match="one partition"):
        cross_check(cw.cv_glmnet, x, table["real"], nlambda=3, repeats=2)


def test_factors_keep_their_contrasts():
    cars = in_r("within(mtcars, {gear <- factor(gear); cyl <- factor(cyl); contrasts(cyl) <- contr.helmert(3)})")
    agrees(cw.lm, "mpg ~ cyl + gear", cars, contrasts={"gear": "contr.sum"})


@pytest.mark.parametrize("name", ["a\xa0b", "\xa0a", "a\u202fb\xa0", "a\u200bb", "a\u3000b", "a\tb"])
def test_unusual_spaces_in_names_and_labels(name, table):
    frame = pd.DataFrame({"y": table["real"], name: table["x0"], "g": np.where(table["binary"], name + "c", "d")})
    agrees(cw.lm, "y ~ .", frame)
    agrees(cw.stepAIC, cw.lm(f"y ~ `{name}` * g", frame))
    agrees(cw.cv_glm, frame, cw.glm("y ~ .", "gaussian", frame), K=3)
    agrees(cw.glmnet, frame[["y", name]], table["x1"], nlambda=3)
    agrees(cw.glmnet, table[["x0", "x1"]], frame["g"], "binomial", nlambda=3)


def test_train():
    cars, pima = in_r("mtcars"), in_r("MASS::Pima.tr")
    folds = caret.trainControl("repeatedcv", 3, 2, classProbs=True, summaryFunction=caret.twoClassSummary)
    report = agrees(caret.train, "type ~ .", pima, "glmnet", metric="ROC", trControl=folds, tuneLength=2)
    assert {"index", "results.ROC", "resample.Sens", "bestTune.lambda"} <= fields(report)
    few = caret.trainControl(number=3, returnResamp="all", selectionFunction="oneSE")
    agrees(caret.train, "log(mpg) ~ wt + factor(am)", cars, "lm", weights="gear", subset="hp > 60", trControl=few)
    agrees(
        caret.train, cars.iloc[:, 1:], cars["mpg"], "leapForward", "scale", tuneGrid={"nvmax": [3, 1]}, trControl=few
    )
    own = caret.trainControl("cv", index=caret.createFolds(pima["type"], 3, returnTrain=True))
    agrees(caret.train, form="type ~ glu + bmi", data=pima, method="glm", family=cw.binomial("probit"), trControl=own)
    again = caret.train("type ~ .", pima, "glmnet", metric="ROC", trControl=folds, tuneLength=2)
    assert [cause.name for cause in cw.compare(again, report.theirs).causes] == ["other resamples"]
    assert "package:caret" not in in_r("search()")


def test_validate_and_calibrate():
    cars, births, lung = in_r("mtcars"), in_r("MASS::birthwt"), in_r("survival::lung")
    linear, logistic = cw.lm("mpg ~ wt + poly(hp, 2)", cars), cw.glm(BIRTHS, "binomial", births)
    report = agrees(cw.validate, linear, B=10)
    assert {"R-square", "Slope", "limits"} <= fields(report)
    assert [c.name for c in cw.compare(cw.validate(linear, B=10), report.theirs).causes] == [
        "other resamples, probably"
    ]
    agrees(cw.validate, logistic, B=10, group=births["low"], rng=cw.RNG(1), rtol=1e-4)
    agrees(cw.validate, cw.coxph(LUNG, lung), B=5, rng=cw.RNG(1), rtol=1e-4)
    agrees(cw.calibrate, logistic, B=5, rng=cw.RNG(1), rtol=1e-4)
    agrees(cw.calibrate, cw.coxph(LUNG, lung), B=5, u=365, cmethod="KM", m=60, rng=cw.RNG(1), rtol=1e-4)
    with pytest.raises(cw.InputTypeError, match="rms cannot repeat our search"):
        cross_check(cw.validate, cw.stepAIC(linear), B=2)


@pytest.mark.filterwarnings("ignore::cvwrapr_py.FitWarning")
def test_separated_samples_are_named():
    model = cw.glm("I(status == 2) ~ age + sex + bili + albumin + ascites", "binomial", in_r("survival::pbc"))
    report = cross_check(cw.validate, model, B=20, rng=cw.RNG(1))
    assert [cause.name for cause in report.causes] == ["samples with separated classes"]


def test_r_s_own_faults_in_tables_of_terms_are_named():
    lung, air, claims = in_r("survival::lung"), in_r("airquality"), in_r("MASS::Insurance")
    gaps = lung.assign(sex=lung["sex"].where((lung["status"] == 2) | (lung["age"] > 50)))  # R counts only events
    rates = cw.glm("Claims ~ Age + offset(log(Holders))", "poisson", claims)
    calls = {
        "strata() as a term": (cw.drop1, cw.coxph("Surv(time, status) ~ age + strata(sex)", lung)),
        "missing values in drop1": (cw.drop1, cw.coxph("Surv(time, status) ~ age + sex", gaps)),
        "weights or an offset": (cw.anova, cw.coxph("Surv(time, status) ~ age + ph.karno", lung, "sex")),
        "missing values in add1": (cw.add1, cw.lm("Ozone ~ Wind", air), "~ . + Solar.R", "F"),
        "score test with an offset": (cw.add1, rates, "~ . + District", "Rao"),
    }
    for cause, call in calls.items():
        with warnings.catch_warnings(action="ignore"):  # add1 says that it drops rows
            report = cross_check(*call)
        assert "ON PURPOSE" in report.verdict
        assert cause in report.causes[0].name


def test_best_subsets_with_a_column_of_weights_and_missing_values():
    agrees(cw.regsubsets, "Ozone ~ . - Day", in_r("airquality"), weights="Day")
