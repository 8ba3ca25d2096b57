"""Any splits and any measure, in the fronts that had only their own."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedKFold, ShuffleSplit, TimeSeriesSplit

import cvwrapr_py as cw
from tests.harness.calls import response

GRID = [0.3, 0.1, 0.01]


def bootstraps():
    drawn = np.random.default_rng(1).integers(120, size=(4, 120))
    return [(rows, np.setdiff1d(np.arange(120), rows)) for rows in drawn]


SPLITS = {
    "time series": lambda: list(TimeSeriesSplit(3).split(range(120))),
    "shuffled": lambda: list(ShuffleSplit(5, test_size=0.25, random_state=0).split(range(120))),
    "repeated": lambda: list(RepeatedKFold(n_splits=3, n_repeats=2, random_state=0).split(range(120))),
    "bootstrap": bootstraps,
    "holdout": lambda: [(np.arange(90), np.arange(90, 120))],
}


@pytest.mark.parametrize("name", SPLITS)
def test_cvm_is_the_mean_over_any_splits(name, x, table):
    y, splits = table["real"].to_numpy(), SPLITS[name]()
    errors = [(cw.predict(cw.glmnet(x[a], y[a], lambda_=GRID), x[b]) - y[b, None]) ** 2 for a, b in splits]
    for cv in cw.cv_glmnet(x, y, lambda_=GRID, foldid=splits), cw.kfoldcv(x, y, cw.glmnet, lambda_=GRID, foldid=splits):
        assert_allclose(cv.cvm, np.vstack(errors).mean(axis=0))
        assert (cv.cvsd > 0).all()


@pytest.mark.parametrize("name", ["time series", "bootstrap"])
def test_the_cox_deviance_is_what_the_test_rows_add(name, x, table):
    y, added, sizes = response(table, "surv"), [], []
    for train, test in SPLITS[name]():
        risk, both = (
            cw.predict(cw.glmnet(x[train], y[train], "cox", lambda_=GRID), x, type="response"),
            np.r_[train, test],
        )
        added.append(cw.coxnet_deviance(risk[both], y[both]) - cw.coxnet_deviance(risk[train], y[train]))
        sizes.append(len(test))
    cv = cw.cv_glmnet(x, y, family="cox", lambda_=GRID, foldid=SPLITS[name]())
    assert_allclose(cv.cvm, np.sum(added, axis=0) / sum(sizes))


def test_more_splits_of_the_same_rows_do_not_shrink_the_standard_error(x, table):
    few, many = (
        cw.cv_glmnet(x, table["real"], lambda_=GRID, foldid=ShuffleSplit(count, test_size=0.2, random_state=0)).cvsd
        for count in (20, 80)
    )
    assert_allclose(many, few, rtol=0.35)


@pytest.mark.parametrize("options", [{}, {"grouped": False}, {"groups": np.arange(120) // 3}])
def test_repeats_are_successive_calls(options, x, table):
    cw.set_seed(3)
    singles = [cw.kfoldcv(x, table["real"], cw.glmnet, nfolds=4, keep=True, **options) for _ in range(3)]
    following = cw.runif(1)
    cw.set_seed(3)
    cv = cw.kfoldcv(x, table["real"], cw.glmnet, nfolds=4, keep=True, repeats=3, **options)
    assert cw.runif(1) == following
    assert_allclose(cv.cvm, np.mean([one.cvm for one in singles], axis=0))
    assert_allclose(cv.cvsd**2, np.mean([one.cvsd**2 for one in singles], axis=0))
    assert_array_equal(cv.foldid, np.column_stack([one.foldid for one in singles]))
    assert_allclose(cv.fit_preval[2], singles[2].fit_preval, atol=1e-12)
    assert_allclose(cw.kfoldcv(x, table["real"], cw.glmnet, foldid=cv.foldid, **options).cvsd, cv.cvsd)


def test_untested_rows_have_no_prediction(x, table):
    cv = cw.cv_glmnet(x, table["real"], foldid=TimeSeriesSplit(3), keep=True)
    assert_array_equal(np.isnan(cv.fit_preval[:, 0]), np.arange(120) < 30)
    assert_array_equal(cv.foldid, np.arange(120) // 30)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"foldid": [(np.arange(70), np.arange(60, 120))]}, "split 1 has a row in both"),
        ({"foldid": TimeSeriesSplit(3), "groups": np.arange(120) // 7}, "has a group in both"),
        ({"foldid": {"a": np.arange(90), "b": np.arange(30, 120)}}, "training rows or test rows"),
        ({"foldid": np.arange(120) % 4, "repeats": 2}, "cannot go with foldid"),
        ({"type_measure": "RMSE", "weights": np.arange(120)}, "cannot weight the rows"),
        ({"repeats": 10**12}, "repeats=.* needs"),
        ({"type_measure": metrics.mean_absolute_error}, "better low or high"),
        ({"type_measure": cw.setAggregation("mse", "test.sd")}, "cvm is a mean"),
        (
            {"type_measure": cw.makeMeasure("m", True, fun=lambda truth, response: 0), "weights": np.arange(120)},
            "named weights",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_refused(options, message, x, table):
    with pytest.raises(cw.InputError, match=message):
        cw.cv_glmnet(x, table["real"], **options)


@pytest.mark.parametrize(
    ("measure", "function", "reads"),
    [
        ("logloss", metrics.log_loss, "response"),
        ("f1", metrics.f1_score, "class"),
        ("acc", metrics.accuracy_score, "class"),
        (cw.makeMeasure("loss", True, fun=metrics.log_loss), metrics.log_loss, "response"),
        (cw.makeMeasure("bac", False, fun=metrics.balanced_accuracy_score), metrics.balanced_accuracy_score, "class"),
    ],
)
def test_any_measure_is_weighted_as_cvwrapr_weights_its_own(measure, function, reads, x, table, foldid):
    y, w, scores = (table["real"] > table["real"].median()).to_numpy(), table["weights"].to_numpy(), []
    for held in (foldid == k for k in range(1, 5)):
        values = cw.predict(cw.glmnet(x[~held], y[~held], "binomial", w[~held], lambda_=GRID), x[held], type=reads)
        scores.append([function(y[held], column, sample_weight=w[held]) for column in values.T])
    cv = cw.cv_glmnet(x, y, w, lambda_=GRID, type_measure=measure, foldid=foldid, family="binomial")
    assert_allclose(cv.cvm, np.average(scores, axis=0, weights=np.bincount(foldid, w)[1:]))
    assert cv.index_min == (np.argmin if function is metrics.log_loss else np.argmax)(cv.cvm)


def test_resample_scores_the_learners_own_deviance(table, foldid):
    frame = table[["x0", "x1", "count"]]
    task, model = cw.makeRegrTask(data=frame, target="count"), cw.glm("count ~ x0 + x1", "poisson", frame)
    result = cw.resample(model, task, foldid, "deviance")
    expected = [
        metrics.mean_poisson_deviance(part["truth"], part["response"]) for _, part in result.pred.data.groupby("iter")
    ]
    assert_allclose(result.scores[:, 0], expected)
    with pytest.raises(cw.InputError, match="cannot be compared"):
        cw.benchmark([model, "regr.lm"], task, foldid, "deviance")


def test_carets_measures_keep_carets_definitions(table, foldid):
    result = cw.resample("regr.lm", cw.makeRegrTask(data=table[["x0", "real"]], target="real"), foldid, "Rsquared")
    expected = [part["truth"].corr(part["response"]) ** 2 for _, part in result.pred.data.groupby("iter")]
    assert_allclose(result.scores[:, 0], expected)
    result = cw.resample(
        "classif.lda",
        cw.makeClassifTask(data=table[["x0", "binary"]], target="binary"),
        foldid,
        ["Kappa", metrics.cohen_kappa_score],
    )
    assert_allclose(*result.scores.T, atol=1e-12)


def test_log_loss_gets_probabilities_whatever_it_calls_them(table, foldid):
    task = cw.makeClassifTask(data=table[["x0", "x1", "binary"]], target="binary")
    scores = cw.resample(LogisticRegression(), task, list(foldid), [metrics.log_loss, "logloss", "deviance"]).scores
    assert_allclose(scores[:, :2], scores[:, [2]].repeat(2, axis=1) / 2)


def test_cva_glmnet_shares_its_folds_and_predicts_at_the_best_alpha(x, table):
    cw.set_seed(2)
    both = cw.cva_glmnet(x, table["binary"], [0, 0.5, 1], family="binomial", type_measure="auc", nfolds=4)
    singles = [
        cw.cv_glmnet(x, table["binary"], alpha=alpha, family="binomial", type_measure="auc", nfolds=4, rng=cw.RNG(2))
        for alpha in both.alpha
    ]
    for ours, single in zip(both.modlist, singles, strict=True):
        assert_allclose(ours.cvm, single.cvm)
    best = np.argmax([cv.cvm.max() for cv in singles])
    assert both.alpha_min == both.alpha[best]
    assert_allclose(cw.predict(both, x, type="response"), cw.predict(singles[best], x, type="response"))
    assert_allclose(cw.coef(both, alpha=0.5), cw.coef(singles[1]))
    assert both.to_frame().groupby("alpha").size().tolist() == [len(cv.cvm) for cv in singles]
    assert [text.get_text() for text in cw.plot(both).get_legend().get_texts()] == ["0", "0.5", "1"]


def test_measurements_as_strata_are_binned_and_rare_labels_shuffled():
    y = np.random.default_rng(0).normal(size=100)
    for strata in y, np.where(y > 0.3, y, 0), [f"s{k}" for k in range(100)]:
        first, second = (cw.make_foldid(100, 5, strata=strata, rng=cw.RNG(k)) for k in (1, 2))
        assert len(set(zip(first, second, strict=True))) > 15
    assert (pd.crosstab(cw.make_foldid(100, 5, strata=y), pd.qcut(y, 10)) == 2).all(axis=None)


def test_under_ten_rows_leave_one_out_with_rs_draw(x, table):
    with pytest.warns(cw.CVWarning, match="under 3 rows"):
        cv = cw.cv_glmnet(x[:8], table["real"][:8], keep=True, rng=cw.RNG(1))
    assert cv.foldid.tolist() == [1, 4, 8, 2, 6, 3, 7, 5]  # set.seed(1); sample(rep(1:10, length = 8))
