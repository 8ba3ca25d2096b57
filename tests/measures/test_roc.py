"""ROC curves: their definition, the data that users bring, and their plot."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import cvwrapr_py as cw
from tests.cases.roc import ours, theirs
from tests.harness.case import assert_same


@pytest.mark.parametrize("seed", range(5))
def test_area_variance_and_rates_follow_their_definitions(seed):
    random = np.random.default_rng(seed)
    y, score = random.permutation(np.arange(40) % 3 == 0), random.integers(0, 4 + 9 * seed, 40) / 7
    curve = cw.roc(y, score, direction="<")
    wins = (score[y, None] > score[~y]) + (score[y, None] == score[~y]) / 2
    assert cw.auc(curve) == pytest.approx(wins.mean())
    variance = wins.mean(axis=1).var(ddof=1) / y.sum() + wins.mean(axis=0).var(ddof=1) / (~y).sum()
    assert cw.ci_auc(curve).variance == pytest.approx(variance)
    np.testing.assert_allclose(curve.sensitivities, (score[y, None] >= curve.thresholds).mean(axis=0))
    np.testing.assert_allclose(curve.specificities, (score[~y, None] < curve.thresholds).mean(axis=0))


def test_a_threshold_separates_neighbouring_doubles():
    curve = cw.roc([0, 1], [1, np.nextafter(1, 2)])
    assert 1 < curve.thresholds[1] <= np.nextafter(1, 2)


def test_a_bad_score_is_turned_around_only_on_request(table):
    with pytest.raises(cw.InputError, match="direction"):
        cw.roc(table["binary"], -table["real"])
    good = cw.auc(table["binary"], table["real"])
    assert cw.auc(table["binary"], -table["real"], direction="<") == pytest.approx(1 - good)
    assert cw.auc(table["binary"], -table["real"], direction="auto") == good


def test_every_form_of_the_data_gives_one_curve(table):
    y, score = table["binary"], table["hits"]
    words = y.map({0: "no", 1: "yes"})
    curves = [
        cw.roc(y.astype(bool).tolist(), score.to_numpy()[:, None]),
        cw.roc(words, pd.Categorical(score, ordered=True)),
        cw.roc(pd.Categorical(words, ["maybe", "no", "yes"]), table[["hits"]]),
        cw.roc(1 - y, score, levels=[1, 0]),
        cw.roc(pl.Series(words.tolist()), pl.DataFrame({"p": score.tolist()})),
        cw.roc("binary ~ hits", table),
        cw.roc("binary ~ log(hits + 1)", data=table),
        cw.roc([*words, None, "yes"], [*score, 1, np.nan]),
    ]
    for curve in curves:
        assert list(cw.ci_auc(curve)) == list(cw.ci_auc(y, score))
    assert "Rows dropped for missing values: 2" in str(curves[-1])
    assert f"Data: hits in {(y == 0).sum()} controls (binary 0) < {y.sum()} cases (binary 1)." in str(curves[-3])


def test_curves_are_paired_on_the_rows_that_both_have(table):
    y, first, second = table["binary"], table["real"], table["y1"].mask(table.index < 5)
    whole = cw.roc_test(cw.roc(y[5:], first[5:]), cw.roc(y[5:], second[5:]))
    assert whole.df is None
    for other in (cw.roc(y, second), cw.roc(y.map({0: "yes", 1: "no"}), -second, ["yes", "no"], ">")):
        assert cw.roc_test(cw.roc(y, first), other).p_value == pytest.approx(whole.p_value)
    assert cw.roc_test(cw.roc(y, first), cw.roc(y, 2 * first)).p_value == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: cw.roc(t["real"], t["binary"]), "It comes before predictor"),
        (lambda t: cw.roc(t["binary"] * 0, t["real"]), "controls and cases"),
        (lambda t: cw.roc(t["binary"], t["label"]), "not the predicted classes"),
        (lambda t: cw.roc(t["binary"], t[["y1", "y2"]]), "several columns"),
        (lambda t: cw.roc(t["binary"], t["real"][1:]), "119 rows"),
        (lambda t: cw.roc(t["binary"], t["real"].sort_values()), "another order"),
        (
            lambda t: cw.roc(t["binary"], t["real"].where(t["binary"] == 0)),
            "No row whose response is '1'",
        ),
        (lambda t: cw.roc(t["label"], t["real"], ["a", "c"]), "levels must be two of"),
        (lambda t: cw.roc("binary ~ y1 + y2", t), "one predictor"),
        (lambda t: cw.roc(t["binary"], t["real"], directon="<"), "Did you mean 'direction'"),
        (lambda t: cw.ci_auc(t["binary"], t["real"], conf_level=95), "between 0 and 1"),
        (lambda t: cw.ci_auc([0, 0, 1], [1, 3, 2]), "two of each class"),
        (lambda t: cw.coords(cw.roc("binary ~ y1", t), "best", ret="sensitivty"), "Did you mean 'sensitivity'"),
        (lambda t: cw.roc_test(cw.roc("binary ~ y1", t), cw.roc("binary ~ y1", t[1:]), paired=True), "same rows"),
    ],
)
def test_refused(table, call, message):
    with pytest.raises((cw.InputError, cw.InputTypeError), match=message):
        call(table)


def _task(table, **options):
    return cw.makeClassifTask(data=table[["binary", "x0", "x1"]], target="binary", **options)


def test_held_out_predictions_come_from_any_result(table, foldid):
    x, y = table[["x0", "x1"]], table["binary"]
    held_out = np.empty(len(y))
    for fold in np.unique(foldid):
        model = cw.glm("binary ~ x0 + x1", "binomial", table[foldid != fold])
        held_out[foldid == fold] = cw.predict(model, table[foldid == fold], type="response")
    wanted, learner = cw.roc(y, held_out), cw.makeLearner("classif.logreg", predict_type="prob")
    path = {"foldid": foldid, "keep": True, "lambda_": [0.1, 0], "family": "binomial"}
    resampled = cw.resample(learner, _task(table), foldid)
    curves = [
        cw.roc(resampled),
        cw.roc(resampled.pred),
        cw.roc(cw.benchmark([learner, "classif.lda"], _task(table), foldid), learner="classif.logreg"),
        cw.roc(y, cw.cv_glmnet(x, y, **path), s=0),
        cw.roc(y, cw.cva_glmnet(x, y, alpha=[0, 1], **path), s=0, alpha=1),
        cw.roc(y, cw.kfoldcv(x, y, cw.glmnet, **path), s=0),
    ]
    for curve in curves:
        assert curve.levels == ("0", "1")
        assert list(cw.ci_auc(curve)) == pytest.approx(list(cw.ci_auc(wanted)))
        assert cw.roc_test(curve, wanted).df is None
    turned = cw.roc(cw.resample(learner, _task(table, positive=0), foldid))
    assert turned.levels == ("1", "0")
    np.testing.assert_allclose(np.sort(turned.cases), np.sort(1 - wanted.controls))


def test_repeats_do_not_narrow_the_interval(table, foldid):
    pairs = [(np.flatnonzero(foldid != fold), np.flatnonzero(foldid == fold)) for fold in np.unique(foldid)]
    once, thrice = (cw.resample("classif.lda", _task(table), pairs * times) for times in (1, 3))
    assert list(cw.ci_auc(thrice)) == pytest.approx(list(cw.ci_auc(once)))
    assert "repeated predictions of 120 rows" in str(cw.roc(thrice))


def test_a_result_that_lacks_something_says_what(table, x):
    y = table["binary"]
    with pytest.raises(cw.InputError, match="keep=True"):
        cw.roc(y, cw.cv_glmnet(x, y, family="binomial"))
    with pytest.raises(cw.InputTypeError, match="pass them first"):
        cw.roc(cw.cv_glmnet(x, y, family="binomial", keep=True))
    with pytest.raises(cw.InputTypeError, match="no held-out predictions"):
        cw.roc(cw.glm("binary ~ x0", "binomial", table))


def test_plot_adds_curves_to_one_axes(table):
    first, second = cw.roc("binary ~ real", table), cw.roc("binary ~ hits", table)
    ax = cw.plot(second, ax=cw.plot(first, print_auc=True, print_thres=True), label="$hits$")
    assert ax.xaxis_inverted()
    np.testing.assert_array_equal(ax.lines[-1].get_xydata(), cw.coords(second).iloc[:, 1:])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [f"AUC: {first.auc:.3f}", "$hits$"]
    assert cw.plot(first, legacy_axes=True).get_xlabel() == "1 - Specificity"


@pytest.mark.live
@pytest.mark.parametrize(
    "code",
    [
        "with(pROC::aSAH, list(y = +(outcome == 'Poor'), first = s100b, second = ndka))",
        "with(MASS::Pima.te, list(y = +(type == 'Yes'), first = glu, second = bmi))",
        "with(ISLR2::Default, list(y = +(default == 'Yes'), first = balance, second = income))",
    ],
)
def test_real_data(r, code):
    columns = r(code)
    assert_same(ours(**columns, direction="<"), theirs(r, **columns, direction="<"), 1e-8)


def test_a_label_that_begins_with_an_underscore_is_in_the_legend():
    (text,) = cw.roc([0, 0, 1, 1], [1, 3, 2, 4]).plot(label="_first").get_legend().get_texts()
    assert text.get_text().endswith("_first")


def test_roc_test_takes_two_curves_or_three_columns():
    y, score = [0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6]
    curve = cw.roc(y, score)
    assert cw.roc_test(cw.roc("y ~ x", {"y": y, "x": score}), curve).df is None  # paired
    with pytest.raises(TypeError, match="predictor2 cannot be used with a finished curve"):
        cw.roc_test(curve, curve, "delong")
    with pytest.raises(TypeError, match="Pass them to roc"):
        cw.roc_test(curve, curve, direction="<")
