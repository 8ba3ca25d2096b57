"""A glmnet fit to a formula is the fit to its columns, and takes raw rows wherever that takes a matrix."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cvwrapr_py as cw

RANDOM, N, GRID = np.random.default_rng(4), 90, [0.1, 0.01]
DATA = pd.DataFrame({"x": RANDOM.normal(size=N), "g": np.resize(["b", "a", "c"], N), "w": RANDOM.uniform(1, 3, N)})
DATA["y"] = RANDOM.poisson(DATA["w"] * np.exp(DATA["x"] / 2))
DATA["time"], DATA["dead"] = RANDOM.exponential(np.exp(DATA["x"])), RANDOM.random(N) < 0.8
X = pd.concat([DATA["x"], pd.get_dummies(DATA["g"], prefix="g", prefix_sep="", dtype=float)], axis=1)


def test_a_factor_gets_a_column_for_every_level():
    fit, plain = cw.glmnet("y ~ x + g", DATA), cw.glmnet(X, DATA["y"])
    assert fit.names == ("x", "ga", "gb", "gc")
    assert_array_equal(fit.beta, plain.beta)
    assert_array_equal(cw.glmnet(formula="y ~ . - w - time - dead", data=DATA).beta, plain.beta)
    assert cw.glmnet("y ~ dead + g + x + g", DATA).names == ("dead", "ga", "gb", "gc", "x")
    assert cw.glmnet("y ~ x + g", DATA, use_model_frame=True).names == ("x", "gb", "gc")
    assert 'glmnet(formula = "y ~ x + g", data = data)' in str(fit)


def test_new_rows_in_any_form(tmp_path):
    fit = cw.glmnet("y ~ poly(x, 2) + g + scale(w):g", DATA, lambda_=GRID)
    want, rows = fit.predict(DATA), DATA.drop(columns="y").to_dict("records")
    cw.write_rds(fit, tmp_path / "fit.rds")
    for same in (fit, pickle.loads(pickle.dumps(fit)), cw.read_rds(tmp_path / "fit.rds")):
        assert str(same) == str(fit)
        assert_allclose(same.predict(rows[4]), want[4:5])
        assert_allclose(same.predict(rows[:2]), want[:2])
        assert_allclose(cw.predict(same, newdata=pl.DataFrame(rows[::3])), want[::3])
        assert_allclose(same.predict(DATA.iloc[7]), want[7:8])


def test_rows_with_missing_values_are_dropped_and_get_no_prediction():
    holed = DATA.assign(x=DATA["x"].mask(DATA.index % 10 == 0))
    fit = cw.glmnet("dead ~ poly(x, 2) + g", holed, "binomial", holed["w"], lambda_=GRID)
    assert_array_equal(fit.beta, cw.glmnet("dead ~ poly(x, 2) + g", holed.dropna(), "binomial", "w", lambda_=GRID).beta)
    assert_array_equal(np.isnan(fit.predict(holed, 0.01)), holed["x"].isna())
    assert [cw.glmnet("y ~ . - x", holed, use_model_frame=whole).nobs for whole in (False, True)] == [90, 81]
    assert fit.predict(holed[:2], 0.1, "class").tolist() == [None, True]
    assert np.isnan(fit.predict({"x": None, "g": "a"})).tolist() == [[True, True]]


def test_weights_offset_and_subset_in_every_form():
    rows, exposure = (DATA["x"] > -1).to_numpy(), np.log(DATA["w"])
    plain = cw.glmnet(X[rows], DATA["y"][rows], "poisson", DATA["time"][rows], exposure[rows], lambda_=GRID)
    want = plain.predict(X, newoffset=exposure)
    for formula, offset in (("y ~ x + g + offset(log(w))", None), ("y ~ x + g", "log(w)")):
        fit = cw.glmnet(formula, DATA, "poisson", "time", offset, lambda_=GRID, subset="x > -1")
        assert_allclose(fit.predict(DATA), want)
        assert_allclose(
            fit.coef(0.05, exact=True, x=DATA),
            plain.coef(0.05, True, x=X[rows], y=DATA["y"][rows], weights=DATA["time"][rows], offset=exposure[rows]),
        )
    fit = cw.glmnet("y ~ x + g", DATA, "poisson", DATA["time"], exposure, lambda_=GRID, subset=rows)
    assert_allclose(fit.predict(DATA, newoffset=exposure), want)
    with pytest.raises(cw.InputError, match="came as an array, so newoffset is needed"):
        fit.predict(DATA)


def test_assessing_finds_the_response_in_the_rows():
    fit, plain = cw.glmnet("dead ~ x + g", DATA, "binomial"), cw.glmnet(X, DATA["dead"], "binomial")
    assert_allclose(cw.assess_glmnet(fit, DATA).to_frame(), cw.assess_glmnet(plain, X, DATA["dead"]).to_frame())


def test_cox_with_strata_and_its_curves():
    y = cw.stratifySurv(cw.Surv(DATA["time"], DATA["dead"]), DATA["w"] > 2)
    fit = cw.glmnet("Surv(time, dead) ~ x + strata(w > 2) + g", DATA, "cox", lambda_=GRID)
    assert_allclose(fit.beta, cw.glmnet(X, y, "cox", lambda_=GRID).beta)
    curves = cw.survfit(cw.glmnet(X, y, "cox", lambda_=GRID), s=0.01, x=X, y=y, newx=X[:3], newstrata=DATA["w"][:3] > 2)
    assert_allclose(cw.survfit(fit, s=0.01, x=DATA, newx=DATA[:3]).surv, curves.surv)
    y = cw.Surv(DATA["time"], DATA["dead"])
    fit, plain = cw.glmnet("Surv(time, dead) ~ x + g", DATA, "cox"), cw.glmnet(X, y, "cox")
    assert_allclose(
        cw.survfit(fit, s=0.01, x=DATA, newx=DATA[:2]).surv, cw.survfit(plain, s=0.01, x=X, y=y, newx=X[:2]).surv
    )


def test_cross_validation_keeps_the_design(tmp_path):
    cv, plain = cw.cv_glmnet("y ~ x + g", DATA, rng=cw.RNG(1)), cw.cv_glmnet(X, DATA["y"], rng=cw.RNG(1))
    both = cw.cva_glmnet("y ~ x + g", data=DATA, alpha=[0.5, 1], rng=cw.RNG(1))
    assert 'cv.glmnet(formula = "y ~ x + g", data = data' in str(cv)
    cw.write_rds({"cv": cv, "both": both}, tmp_path / "cv.rds")
    back = cw.read_rds(tmp_path / "cv.rds")
    for same in (cv, both.modlist[1], back["cv"], back["both"].modlist[1]):
        assert_allclose(same.cvm, plain.cvm)
        assert_allclose(cw.predict(same, {"x": DATA["x"][0], "g": "b"}), cw.predict(plain, X[:1]))
    assert_allclose(cw.predict(back["both"], newdata=DATA), both.predict(DATA))


def test_folds_follow_the_rows_in_use():
    holed, labels = DATA.assign(x=DATA["x"].mask(DATA.index % 10 == 0)), np.arange(N) % 3
    kept = holed["x"].notna().to_numpy()
    want = cw.cv_glmnet(X[kept], DATA["y"][kept], DATA["w"][kept], foldid=labels[kept]).cvm
    tests = {k: np.flatnonzero(labels == k) for k in range(3)}
    pairs = [(np.flatnonzero(labels != k), rows) for k, rows in tests.items()]
    for foldid in (labels, labels[kept], pd.Series(labels), pairs, tests):
        assert_allclose(cw.cv_glmnet("y ~ x + g", holed, "w", foldid=foldid).cvm, want)
    assert_allclose(cw.cv_glmnet("y ~ x + g", holed, "w", nfolds=3, groups=labels).cvm, want)
    with pytest.raises(cw.InputError, match="subset repeats rows"):
        cw.cv_glmnet("y ~ x + g", DATA, subset=np.arange(N) // 2)


def test_terms_can_be_learnt_in_each_fold():
    formula, folds = "y ~ ns(x, 3) + g", np.arange(N) // 18

    def train(x, y, lambda_):
        return cw.glmnet(formula, x, lambda_=lambda_)

    cv = cw.kfoldcv(DATA, DATA["y"], train, lambda_=GRID, foldid=folds, keep=True)
    for fold in range(5):
        assert_allclose(
            cv.fit_preval[folds == fold], train(DATA[folds != fold], None, GRID).predict(DATA[folds == fold])
        )


REFUSED = {
    "g has the level 'B', which the training rows lack": lambda: cw.glmnet("y ~ x + g", DATA).predict(
        {"x": 1, "g": "B"}
    ),
    "newx has no column 'g'": lambda: cw.glmnet("y ~ x + g", DATA).predict({"x": 1}),
    "newx must be a pandas or polars frame": lambda: cw.glmnet("y ~ log(w) + x", DATA).predict(np.ones((2, 2))),
    "data has no column 'tim'": lambda: cw.glmnet("y ~ . - tim", DATA),
    "formula must have a response": lambda: cw.glmnet("~ x + g", DATA),
    "formula must have a predictor": lambda: cw.glmnet("y ~ 1", DATA),
    "Pass either x and y, or a formula and its data": lambda: cw.glmnet("y ~ x", DATA, data=DATA),
    "use_model_frame is used only with a formula": lambda: cw.glmnet(X, DATA["y"], use_model_frame=True),
    "data has no rows to fit within subset": lambda: cw.glmnet("y ~ x + g", DATA, subset="x > 9"),
    "needs a Surv": lambda: cw.glmnet("y ~ x + w + strata(g)", DATA),
    "family must be 'cox'": lambda: cw.glmnet("Surv(time, dead) ~ x + g", DATA),
    "weights has the index labels of data": lambda: cw.glmnet("y ~ x + g", DATA, weights=DATA["w"][::-1]),
    "'Unnamed: 0' looks like the row numbers": lambda: cw.glmnet("y ~ .", DATA.reset_index(names="Unnamed: 0")),
    "'' looks like the row numbers": lambda: cw.glmnet(X.reset_index(names=""), DATA["y"], exclude=["x"]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused(message):
    with pytest.raises((cw.InputError, cw.InputTypeError), match=message):
        REFUSED[message]()


def test_excluded_row_numbers_are_no_predictor():
    assert not cw.glmnet(X.reset_index(names="Unnamed: 0"), DATA["y"], exclude=[0]).beta[0].any()


GAPS = DATA.assign(x=DATA["x"].mask(np.arange(N) % 11 == 3))
COMPLETE = GAPS["x"].notna().to_numpy()


def test_a_predefined_split_follows_the_rows_in_use():
    from sklearn.model_selection import PredefinedSplit

    labels = np.arange(N) % 4
    by_splitter = cw.cv_glmnet("y ~ x + g", GAPS, foldid=PredefinedSplit(labels))
    assert_allclose(by_splitter.cvm, cw.cv_glmnet(X[COMPLETE], DATA["y"][COMPLETE], foldid=labels[COMPLETE]).cvm)


def test_relax_glmnet_finds_the_response_in_the_raw_rows():
    fit = cw.relax_glmnet(cw.glmnet("y ~ x", GAPS, lambda_=GRID), GAPS)
    slope, intercept = np.polyfit(DATA["x"][COMPLETE], DATA["y"][COMPLETE], 1)
    assert_allclose(cw.coef(fit.relaxed, s=0.1), [intercept, slope])
    with pytest.raises(cw.InputError, match="pass y="):
        cw.relax_glmnet(cw.glmnet(X, DATA["y"]), X)


def test_assess_glmnet_names_the_rows_with_missing_values():
    with pytest.raises(cw.InputError, match="newx has rows with missing values: 8 in all"):
        cw.assess_glmnet(cw.glmnet("y ~ x + g", GAPS), GAPS)


def test_new_rows_that_make_x_filled_with_their_own_means_are_refused():
    train, test = GAPS[["x", "g"]][:60], GAPS[["x", "g"]][60:]
    fit = cw.glmnet(cw.makeX(train, na_impute=True), DATA["y"][:60], lambda_=0.01)
    with pytest.raises(cw.InputError, match="x, with its imputed values, were learnt from other rows"):
        cw.predict(fit, cw.makeX(test, na_impute=True))
    filled = X[60:].assign(x=test["x"].fillna(train["x"].mean()))
    expected = fit.a0[0] + filled.to_numpy() @ fit.beta[:, 0]
    assert_allclose(cw.predict(fit, cw.makeX(train, test, na_impute=True).xtest), expected)
    assert_allclose(cw.predict(fit, cw.makeX(test.dropna(), na_impute=True)), expected[COMPLETE[60:]])


def test_a_probit_is_scored_by_any_measure_of_classes():
    from scipy.special import ndtr
    from sklearn.metrics import accuracy_score, log_loss, roc_auc_score

    thirds = np.arange(N) % 3
    probit = {"family": cw.binomial("probit"), "lambda_": [0.002, 0.001], "foldid": thirds}
    own = cw.makeMeasure("a", False, fun=lambda truth, response: roc_auc_score(truth, response))
    cv = cw.cv_glmnet("dead ~ x + w", DATA, type_measure=own, keep=True, **probit)
    by_fold = [roc_auc_score(DATA["dead"][thirds == k], np.asarray(cv.fit_preval)[thirds == k, 0]) for k in range(3)]
    assert_allclose(cv.cvm[0], np.mean(by_fold))

    x, y, p = DATA[["x", "w"]], DATA["dead"].to_numpy(), ndtr(np.asarray(cv.fit_preval)[:, 0])
    for measure, expected in [
        ("auc", np.mean(by_fold)),
        (cw.makeMeasure("a", False, fun=roc_auc_score), np.mean(by_fold)),
        ("class", 1 - accuracy_score(y, p > 0.5)),
        ("logloss", log_loss(y, p)),
    ]:
        assert_allclose(cw.cv_glmnet(x, y, type_measure=measure, **probit).cvm[0], expected)
        assert_allclose(cw.kfoldcv(x, y, cw.glmnet, type_measure=measure, **probit).cvm[0], expected)
