"""`validate` and `calibrate` beyond rms's digits, which tests/cases/validation.py checks."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sksurv.tree import SurvivalTree

import cvwrapr_py as cw
from tests.cases.validation import our_calibration, our_validation, their_calibration, their_validation
from tests.harness.case import assert_same
from tests.harness.real_data import real_data


def noise(n, p):
    return pd.DataFrame(np.random.default_rng(1).normal(size=(n, p + 1)), columns=["y", *(f"x{j}" for j in range(p))])


def samples(n, count):
    rng = cw.RNG(1)
    return [rng.sample(range(n), replace=True) for _ in range(count)]


def task_of(table, target, **options):
    make = cw.makeRegrTask if target == "real" else cw.makeClassifTask
    return make(data=table[[target, "x0", "x1", "x2", "x3"]], target=target, **options)


def test_a_search_is_repeated_in_each_sample():
    def select(data):
        return cw.stepAIC(cw.lm("y ~ 1", data), "~ x0 * x1 + x2 + x3 + x4")

    data = noise(50, 5).eval("y = y + x1 + x0 * (0.5 + x1)")
    result = cw.validate(select(data), B=8, rng=cw.RNG(1))
    models = [select(data.iloc[rows]) for rows in samples(50, 8)]
    errors = [np.mean((data["y"] - cw.predict(model, data)) ** 2) for model in models]
    assert result.to_frame().loc["MSE", "test"] == pytest.approx(np.mean(errors))
    chosen = [{term.replace("x1:x0", "x0:x1") for term in model.terms} for model in models]
    terms = ["x0", "x1", "x2", "x3", "x4", "x0:x1"]
    assert result.selected.to_dict() == {term: np.mean([term in one for one in chosen]) for term in terms}
    ax = cw.plot(result)
    assert sorted(bar.get_width() for bar in ax.patches) == sorted(result.selected)


def test_any_estimator_gets_its_own_slope_and_further_measures(table):
    x, y = table[["x0", "x1", "x2", "x3"]].to_numpy(), table["real"].to_numpy()
    figures = []
    for rows in samples(len(y), 5):
        mu = Ridge(300).fit(x[rows], y[rows]).predict(x)
        figures.append([[np.polyfit(mu[s], y[s], 1)[0], np.abs(mu - y)[s].mean()] for s in (rows, slice(None))])
    found = cw.validate(Ridge(300), task_of(table, "real"), 5, measures="mae", rng=cw.RNG(1)).to_frame()
    np.testing.assert_allclose(found.loc[["Slope", "mae"], ["training", "test"]], np.mean(figures, axis=0).T)


def test_a_lasso_on_noise_is_corrected_to_nothing():
    """Were copies of a row on both sides of an inner fold, the lasso would keep most columns in every sample."""
    task = cw.makeRegrTask(data=noise(60, 40), target="y")
    result = cw.validate(cw.makeLearner("regr.cvglmnet", nfolds=5, nlambda=20), task, 20, rng=cw.RNG(1))
    assert result.to_frame().loc["R-square", "index_corrected"] < 0.05
    assert len(result.selected) == 40
    assert result.selected.mean() < 0.15


def test_a_filter_is_counted_over_all_features():
    learner = make_pipeline(SelectKBest(f_regression, k=2), LinearRegression())
    selected = cw.validate(learner, cw.makeRegrTask(data=noise(40, 30), target="y"), 6, rng=cw.RNG(1)).selected
    assert list(selected.index) == [f"x{j}" for j in range(30)]
    assert selected.sum() == pytest.approx(2)


def test_a_reversed_model_keeps_its_negative_dxy():
    """rms takes Dxy after recalibrating, which turns a model that predicts backwards into a good one."""
    data = noise(60, 1).eval("y = y > 0")
    signs = [np.sign(cw.coef(cw.glm("y ~ x0", "binomial", data.iloc[rows]))["x0"]) for rows in samples(60, 30)]
    assert len(set(signs)) == 2
    found = cw.validate(cw.glm("y ~ x0", "binomial", data), B=30, rng=cw.RNG(1)).to_frame().loc["Dxy", "test"]
    assert found == pytest.approx(np.mean(signs) * (2 * cw.auc(data["y"], data["x0"], direction="<") - 1))


@pytest.mark.filterwarnings("ignore:glm")
def test_separated_samples_are_kept_and_their_predictions_do_not_tie():
    """rms leaves out those whose fit it cannot finish, though they are the ones that overfit most."""
    data = noise(24, 2).eval("y = y + 3 * x0 > 0")
    models = [cw.glm("y ~ .", "binomial", data.iloc[rows]) for rows in samples(24, 20)]
    assert any(model.deviance < 1e-6 for model in models)
    areas = [cw.auc(data["y"], cw.predict(model, data), direction="<") for model in models]
    found = cw.validate(cw.glm("y ~ .", "binomial", data), B=20, rng=cw.RNG(1)).to_frame().loc["Dxy"]
    assert (found["test"], found["n"]) == (pytest.approx(2 * np.mean(areas) - 1), 20)


def test_weights_count_as_copies_and_enter_each_fit(table):
    """rms refits without them."""
    table["copies"] = table["misses"]
    long = table.loc[table.index.repeat(table["copies"])]
    for fit in (
        lambda d, **k: cw.lm("real ~ x0 + x1", d, **k),
        lambda d, **k: cw.glm("binary ~ x0", "binomial", d, **k),
    ):
        weighted = cw.validate(fit(table, weights="copies"), B=12, rng=cw.RNG(1))
        copied = cw.validate(fit(long.reset_index()), B=12, cluster=long.index.to_numpy(), rng=cw.RNG(1))
        np.testing.assert_allclose(weighted.to_frame(), copied.to_frame(), atol=1e-6)


def test_failed_samples_are_counted(table):
    table.loc[[0, 1], "label"] = "rare"
    failures = sum(not {0, 1} & set(rows) for rows in samples(120, 30))
    model = cw.lm("real ~ x0 + label", table)
    with pytest.warns(cw.CVWarning, match=f"failed in {failures} of the 30 samples.*rare"):
        result = cw.validate(model, B=30, rng=cw.RNG(1))
    assert result.failed == failures > 0
    assert (result.to_frame()["n"] == 30 - failures).all()
    assert f"failed in {failures} of the 30" in str(result)
    assert cw.validate(model, B=30, group=table["label"]).failed == 0


def test_rows_that_the_model_dropped_are_in_no_sample(table):
    table.loc[[3, 50], "x0"] = np.nan
    one, other = (
        cw.validate(cw.glm("binary ~ x0", "binomial", data), B=5, group=data["stratum"], rng=cw.RNG(1))
        for data in (table, table.dropna())
    )
    assert str(one) == str(other)


def test_a_learner_that_memorises_is_named():
    task = cw.makeClassifTask(data=noise(80, 3).eval("y = y > 0"), target="y")
    with pytest.warns(cw.CVWarning, match="use cv_interval"):
        result = cw.validate(KNeighborsClassifier(1), task, 10, rng=cw.RNG(1))
    assert "memorises" in str(result)


def test_several_classes_are_scored_by_measures(table):
    found = cw.validate("classif.lda", task_of(table, "label"), 20, rng=cw.RNG(1)).to_frame()
    assert list(found.index) == ["mmce", "logloss"]
    assert (found["index_corrected"] > found["index_orig"]).all()


@pytest.mark.parametrize("function", [cw.validate, cw.calibrate])
def test_workers_checkpoints_and_files_change_nothing(function, table, tmp_path):
    model = cw.glm("binary ~ x0 + x1", "binomial", table)
    first = function(model, B=12, rng=cw.RNG(1), parallel=False)
    cw.write_rds(first, tmp_path / "result.rds")
    others = [function(model, B=12, rng=cw.RNG(1), parallel=2, checkpoint=tmp_path / "kept") for _ in range(2)]
    for other in (*others, cw.read_rds(tmp_path / "result.rds")):
        pd.testing.assert_frame_equal(other.to_frame(), first.to_frame(), rtol=1e-9)


def test_the_calibration_plot_shows_both_curves(table):
    task = cw.makeSurvTask(data=table[["time", "status", "x0", "x1"]], target=["time", "status"])
    result = cw.calibrate(cw.makeLearner("surv.glmnet", s=0.02), task, 10, u=0.5, rng=cw.RNG(1))
    ax, frame = cw.plot(result), result.to_frame()
    drawn = {line.get_label(): line.get_ydata() for line in ax.lines}
    np.testing.assert_array_equal(drawn["Apparent"], frame["calibrated_orig"])
    np.testing.assert_array_equal(drawn["Bias-corrected"], frame["calibrated_corrected"])
    assert ax.get_xlabel() == "Predicted survival to time 0.5"
    assert result.errors["mean_absolute"] < 0.1


def test_a_survival_score_that_only_ranks_has_only_dxy(table):
    task = cw.makeSurvTask(data=table[["time", "status", "x0", "x1"]], target=["time", "status"])
    tree = SurvivalTree(max_depth=1)
    assert list(cw.validate(tree, task, 2).to_frame().index) == ["Dxy"]
    with pytest.raises(cw.InputError, match="no Cox model"):
        cw.calibrate(tree, task, u=0.5)


def _cox(table):
    return cw.coxph("Surv(time, status) ~ x0", table)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: cw.validate("regr.lm"), "task is needed"),
        (lambda t: cw.validate(cw.cv_glmnet(t[["x0", "x1"]], t["real"])), "Pass the procedure and a task"),
        (lambda t: cw.validate(cw.lm("real ~ x0", t), 200), "task must come from"),
        (lambda t: cw.validate(cw.lm("real ~ x0", t), B=1), "B must be between 2"),
        (lambda t: cw.validate(cw.lm("real ~ x0", t[:6])), "6 rows, which is too few"),
        (lambda t: cw.validate(cw.glm("I(x0 > 5) ~ x1", "binomial", t.assign(x0=t.index - 111))), "3 rows of class"),
        (lambda t: cw.validate(cw.lm("real ~ x0", t), cluster=t["label"]), "3 blocks"),
        (lambda t: cw.validate(cw.lm("real ~ x0", t), group=t["label"][1:]), "group has 119 rows"),
        (lambda t: cw.validate(cw.lm("real ~ factor(round(x0 * 3))", t), B=20), "biased few"),
        (lambda t: cw.validate(LinearSVC(), task_of(t, "binary")), "need probabilities"),
        (lambda t: cw.calibrate(cw.lm("real ~ 1", t)), "no calibration curve"),
        (lambda t: cw.calibrate(cw.lm("real ~ x0", t, weights="weights")), "no weights"),
        (lambda t: cw.calibrate(cw.lm("real ~ x0", t), B=2, predy=[99]), "predy must lie among them"),
        (lambda t: cw.calibrate("classif.lda", task_of(t, "label")), "one class against the rest"),
        (lambda t: cw.calibrate(_cox(t)), "u is needed"),
        (lambda t: cw.calibrate(_cox(t), u=365), "units of the times"),
        (lambda t: cw.calibrate(_cox(t), u=0.011), "Choose a later time"),
    ],
)
def test_refused(table, call, message):
    with pytest.raises((cw.InputError, cw.InputTypeError), match=message):
        call(table)


@pytest.mark.live
@pytest.mark.parametrize(
    ("kind", "formula", "code", "options"),
    [
        ("ols", "medv ~ lstat + rm + crim + chas", "MASS::Boston", {}),
        ("lrm", "low ~ age + lwt + smoke + ht + ui", "MASS::birthwt", {}),
        ("cph", "Surv(time, status) ~ karno + age + trt", "veteran[-2]", {"u": 90, "m": 40}),
    ],
)
def test_real_data(r, kind, formula, code, options):
    data, rtol = pd.DataFrame(r(code)), 1e-5 if kind == "lrm" else 1e-8
    assert_same(our_validation(kind, formula, data, 25), their_validation(kind, formula, data, 25), rtol)
    ours, theirs = our_calibration(kind, formula, data, **options), their_calibration(kind, formula, data, **options)
    assert_same(ours, theirs, rtol)


@pytest.mark.live
@pytest.mark.filterwarnings("ignore::cvwrapr_py.FitWarning")
@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("survival::pbc", "I(status == 2) ~ age + sex + bili + albumin + ascites"),  # some samples are separated
        ("MASS::Boston", "I(rad > 8) ~ crim + age"),  # crim is skewed
    ],
)
def test_log_odds_beyond_what_a_probability_holds(r, name, formula):
    code = f"""
    d <- na.omit({name}[all.vars({formula})]); set.seed(1)
    refit <- function(rows) suppressWarnings(glm({formula}, binomial, d[rows, ]))
    list(g = mean(replicate(30, Hmisc::GiniMd(predict(refit(sample(nrow(d), replace = TRUE)))))))
    """
    model, theirs = cw.glm(formula, "binomial", real_data(r, name)), r(code)
    columns = cw.model_matrix(formula, real_data(r, name)).iloc[:, 1:]
    task = cw.makeClassifTask(data=columns.assign(y=model.y == 1), target="y")
    for procedure in (model,), ("classif.logreg", task):
        found = cw.validate(*procedure, B=30, rng=cw.RNG(1))
        assert_same({"g": found.to_frame().loc["g", "training"]}, theirs, 1e-6)


@pytest.mark.live
def test_a_lasso_s_slope_is_that_of_its_own_log_odds(r):
    """Some are above 100, and no probability can tell them from 40."""
    code = """
    x <- as.matrix(MASS::Boston[c("crim", "age")]); y <- MASS::Boston$rad > 8
    eta <- drop(predict(glmnet::glmnet(x, y, "binomial", lambda = 0.001), x))
    list(g = Hmisc::GiniMd(predict(suppressWarnings(glm(y ~ eta, binomial, epsilon = 1e-14)))))
    """
    data = real_data(r, "MASS::Boston").eval("y = rad > 8")[["crim", "age", "y"]]
    learner, task = (
        cw.makeLearner("classif.glmnet", lambda_=[0.001], s=0.001),
        cw.makeClassifTask(data=data, target="y"),
    )
    found = cw.validate(learner, task, B=2, rng=cw.RNG(1))
    assert_same({"g": found.to_frame().loc["g", "index_orig"]}, r(code), 1e-6)
