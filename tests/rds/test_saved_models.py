"""What R's saved models refuse, and what they do without. tests/cases/saved_models.py checks their numbers."""

import numpy as np
import pandas as pd
import pytest

import cvwrapr_py as cw
from cvwrapr_py.rds.sparse import NamedSparse
from tests.cases.saved_models import saved
from tests.harness.results import assert_identical
from tests.harness.session import CURRENT


@pytest.fixture
def cars():
    return saved()["cars"].copy()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("centred", r"I\(wt - mean\(wt\)\) cannot be computed here: mean\(wt\) depends on all the training rows"),
        ("nested", r"scale\(wt\) depends on all the training rows"),
        ("own", r"term boom\(wt\) cannot be computed here"),
        ("dollar", r"term cars\$wt cannot be computed here"),
        ("no_levels", "levels of .* had been removed"),
        ("robust", "class 'rlm' has methods of its own"),
        ("tree", "Its method is 'rpart', and only lm, "),
    ],
)
def test_what_cannot_be_computed_is_refused_by_name(name, message, cars):
    assert "cannot be printed" not in str(saved()[name])
    with pytest.raises(cw.InputError, match=message):
        cw.predict(saved()[name], cars)


def test_a_trimmed_model_predicts_and_names_what_it_lacks(cars):
    trimmed = saved()["trimmed"]
    assert_identical(trimmed.predict(cars), saved()["codings"].predict(cars))
    for use, name in ((cw.summary, "qr"), (cw.fitted, "fitted.values"), (cw.nobs, "df.residual")):
        with pytest.raises(cw.InputError, match=f"needs {name}, which was left out"):
            use(trimmed)


def test_new_rows_as_users_bring_them(cars):
    model, columns = saved()["codings"], ["cyl", "gear", "wt", "manual", "engine"]
    expected = model.predict(cars)
    plain = cars[columns].astype({"cyl": int, "gear": str, "manual": int})
    for rows in (plain, plain.iloc[:, ::-1].to_dict("records")):
        np.testing.assert_allclose(model.predict(rows), expected, 1e-13)
    gaps = model.predict(plain.assign(gear=plain["gear"].where(plain["wt"] < 3)))
    np.testing.assert_array_equal(np.isnan(gaps), plain["wt"] >= 3)
    with pytest.raises(cw.InputError, match="gear has the level '6', which the training rows lack"):
        model.predict(plain.assign(gear=6))
    with pytest.raises(cw.InputError, match="newdata has no column 'wt'"):
        model.predict(plain.drop(columns="wt"))


def test_rows_that_break_an_aliasing_get_a_warning(cars):
    saved()["weighted"].predict(cars)
    with pytest.warns(cw.FitWarning, match="the effect of twice is unknown"):
        saved()["weighted"].predict(cars.assign(twice=1.0))


def test_glm_nb_has_no_dispersion(cars):
    model = saved()["negbin"]
    assert (cw.summary(model).coefficients.columns[2], cw.logLik(model).df) == ("z value", 3)
    np.testing.assert_allclose(model.predict(cars, "response"), cw.fitted(model), 1e-12)


def test_strata_whose_means_are_not_stored():
    model, rows = saved()["plain_strata"], saved()["patients"]
    with pytest.raises(cw.InputError, match="Pass reference='sample'"):
        model.predict(rows)
    np.testing.assert_allclose(model.predict(rows, reference="sample"), model.linear_predictors, 1e-10)


def test_a_row_with_a_gap_keeps_its_place_in_carets_predictions():
    rows = saved()["flat"][:3].assign(wt=[2.0, np.nan, 3.0])
    for name in ("train_lm", "train_glmnet", "train_multinomial", "train_qda"):
        assert pd.isna(saved()[name].predict(rows)).tolist() == [False, True, False]


def test_a_subset_of_dependent_columns_is_the_one_that_leaps_found():
    """leaps moves a dependent column to the end, and R's coef then takes other columns than the search chose."""
    model, rows = saved()["dependent"], saved()["flat"]
    errors = model.predict(rows) - rows["mpg"]
    assert errors @ errors == pytest.approx(model.finalModel["ress"][3, 0], 1e-10)


def test_what_needs_the_data_says_how_to_refit():
    with pytest.raises(cw.InputTypeError, match=r"fitted by R, .* pass model\.formula and the data"):
        cw.anova(saved()["codings"])


def test_a_stored_copy_holds_none_of_the_data_in_rs_object(tmp_path):
    cw.write_rds(saved()["gamma"], tmp_path / "a.rds", compress=False)
    assert b"straight" not in (tmp_path / "a.rds").read_bytes()


def test_importance_is_the_same_for_a_saved_model_as_for_ours(cars):
    ours = cw.caret.varImp(cw.glm("mpg ~ wt", "quasipoisson", cars))
    theirs = cw.caret.varImp(saved()["quasi"])
    assert (ours.model, theirs.model) == ("glm", "glm")
    np.testing.assert_allclose(ours.importance, theirs.importance, 1e-6)
    with pytest.raises(cw.InputError, match="varImp needs useModel=True, and lm, glm or glmnet"):
        cw.caret.varImp(saved()["train_lda"])


@pytest.mark.parametrize(
    ("name", "message"),
    [("plain_strata", "x = TRUE"), ("cox_offset", "with an offset"), ("cox_strata", "curves need newdata")],
)
def test_curves_that_the_file_cannot_give_are_refused(name, message):
    with pytest.raises(cw.InputError, match=message):
        cw.survfit(saved()[name])


def test_caret_matches_a_sparse_matrix_from_r_by_its_names():
    flat = saved()["flat"]
    dense = flat[["wt", "hp", "qsec", "disp"]].reset_index(drop=True)
    named = NamedSparse(dense.to_numpy(float))
    named.colnames = tuple(dense)
    ours = cw.caret.train(named, flat["mpg"].to_numpy(), "lm", trControl=cw.caret.trainControl("none"))
    for model in ours, saved()["train_bounded"], cw.caret.preProcess(named):
        np.testing.assert_allclose(pd.DataFrame(model.predict(named)), pd.DataFrame(model.predict(dense)))
    for model in ours, saved()["train_bounded"]:
        assert_identical(model.predict(named[:, [3, 2, 1, 0]]), model.predict(named))


def test_a_saved_train_gives_its_scores_and_says_what_else_to_do():
    fit = saved()["train_lda"]
    assert cw.caret.getTrainPerf(fit).iloc[0].tolist() == [*fit.results.loc[0, ["Accuracy", "Kappa"]], "lda"]
    with pytest.raises(cw.InputError, match="pass confusionMatrix its pred"):
        cw.caret.confusionMatrix(fit)
    with pytest.raises(cw.InputTypeError, match="saved by R, and its splits are not read"):
        cw.caret.resamples([fit, fit])
    with pytest.raises(cw.InputTypeError, match="R saved cannot be repeated"):
        cw.validate(saved()["logistic"])


def test_one_row_need_not_show_the_reference_level(cars):
    model = saved()["weighted"]
    row = cars.loc["Valiant"].to_dict()
    assert row["gear"] != "4"
    np.testing.assert_allclose(model.predict(row), model.parts["fitted.values"][5], 1e-12)


def test_a_term_that_is_undefined_in_a_new_row_gets_a_warning(cars):
    with pytest.warns(cw.FitWarning, match=r"log\(.*\) is undefined in 32 of the 32 rows"):
        assert np.isnan(saved()["counts"].predict(cars.assign(hp=-1.0))).all()


@pytest.mark.live
def test_a_restricted_spline_has_the_knots_that_r_stored(open_r, cars, tmp_path):
    code = """m <- eval(quote({rcs <- rms::rcs; lm(mpg ~ rcs(wt, 4), mtcars)}), new.env(parent = globalenv()))
    saveRDS(m, path); list(fit = predict(m, mtcars[1:6, ]))"""
    expected = open_r(CURRENT, False)(code, path=str(tmp_path / "m.rds"))["fit"]
    np.testing.assert_allclose(cw.read_rds(tmp_path / "m.rds").predict(cars[:6]), expected, 1e-10)
