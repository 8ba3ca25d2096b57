"""Each row of docs/differences.md. Expected values are worked out from the definitions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import cvwrapr_py as cw
from tests.harness.calls import response

THIRDS = np.repeat([1, 2, 3], 10)
TEN = np.arange(10.0)


def lasso(x, y, **arguments):
    return cw.kfoldcv(x, y, cw.glmnet, foldid=np.arange(120) % 4, **arguments)


def wrapped(**arguments):
    return cw.glmnet(**arguments)


def test_poisson_zero_counts_have_a_loss():
    assert_allclose(cw.computeError(np.full(30, 1.5), np.zeros(30), 1, THIRDS, "deviance", "poisson").cvm, 3)


def test_an_infinite_loss_is_never_chosen_and_keeps_its_position():
    predmat = np.tile([1.0, 4, 2], (30, 1))
    predmat[0, 0] = 0
    with pytest.warns(cw.CVWarning, match="1 of 3 lambdas cannot be chosen"):
        cv = cw.computeError(predmat, np.ones(30), [3, 2, 1], THIRDS, "deviance", "poisson")
    assert_allclose(cv.cvm, [np.inf, 2 * (3 - np.log(4)), 2 * (1 - np.log(2))])
    assert np.isnan(cv.cvsd[0])
    assert (cv.index_min, cv.index_1se, cv.lambda_min) == (2, 2, 1)


def test_a_fold_with_no_score_is_not_counted():
    y, score = np.r_[np.zeros(10), TEN >= 5, TEN < 5], np.tile(TEN / 10, 3)
    with pytest.warns(cw.CVWarning, match="Fold 1 of foldid: no pair"):
        cv = cw.computeError(score, y, 1, THIRDS, "auc", "binomial")
    assert_allclose([cv.cvm, cv.cvsd], 0.5)  # the scores are 1 and 0
    with pytest.warns(cw.CVWarning, match="Fold 3 of foldid: zero weight"):
        cv = cw.computeError(np.zeros(30), THIRDS, 1, THIRDS, "mae", "gaussian", weights=THIRDS < 3)
    assert_allclose([cv.cvm[0], cv.cvsd[0]], [1.5, 0.5])
    with pytest.raises(cw.InputError, match=r"Folds 1, 2 of foldid.* leaves 1"):
        cw.computeError(score, np.r_[np.zeros(20), TEN < 5], 1, THIRDS, "auc", "binomial")


def test_a_cox_fold_with_no_events_keeps_its_deviance(x, table):
    folds = np.arange(120) % 4
    y = cw.Surv(table["time"], table["status"] * (folds != 0))
    with pytest.warns(cw.CVWarning, match="Fold 0 of foldid: no events"):
        cv = lasso(x, y, family="cox", save_cvfits=True)
    risks = [cw.predict(fit, x, cv.lambda_, "response") for fit in cv.cvfitlist]
    deviances = [
        cw.coxnet_deviance(r, y) - cw.coxnet_deviance(r[folds != k], y[folds != k]) for k, r in enumerate(risks)
    ]
    events = np.bincount(folds, y.event)
    assert_allclose(cv.cvm, np.sum(deviances, axis=0) / events.sum())
    scores = deviances[1:] / events[1:, None]
    assert_allclose(cv.cvsd**2, np.diag(np.cov(scores.T, aweights=events[1:], ddof=0)) / 2)


def test_c_index_compares_within_strata():
    assert cw.getCindex([2, 1, 4, 3], cw.stratifySurv(cw.Surv([1, 2, 3, 4]), list("aabb"))) == 1


def test_c_index_and_kept_predictions_include_the_offset(x, table, foldid):
    y, perfect = response(table, "surv"), -np.log(table["time"].to_numpy())
    cv = cw.cv_glmnet(x, y, offset=perfect, family="cox", type_measure="C", foldid=foldid, lambda_=[9, 8], keep=True)
    assert_allclose(cv.cvm, 1)
    assert_allclose(cv.fit_preval[:, 0], perfect)


def test_cvraw_is_recomputed_or_refused(x, table):
    y, w, folds = response(table, "surv"), table["weights"], np.arange(120) % 4

    def made(**options):
        return lasso(x, y, family="cox", train_params={"weights": w}, keep=True, **options)

    def scored(cv, **changes):
        given = {"y": y, "foldid": folds, "weights": w} | changes
        return cw.computeError(cv.fit_preval, lambda_=cv.lambda_, type_measure="deviance", family="cox", **given).cvm

    grouped, ungrouped = made(), made(grouped=False)
    assert_allclose(scored(grouped, grouped=False), ungrouped.cvm)
    assert_allclose(scored(grouped, cox_scale="rows"), made(cox_scale="rows").cvm)
    assert_allclose(scored(grouped, foldid=np.array(list("dbca"))[folds]), grouped.cvm)
    for name, value in {"weights": None, "foldid": np.arange(120) // 30, "y": response(table, "surv tied")}.items():
        with pytest.raises(cw.InputError, match=f"cvraw was made with other values of {name}"):
            scored(grouped, **{name: value})
    with pytest.raises(cw.InputError, match="cvraw"):
        scored(ungrouped)


def test_binomial_object_reads_labels_and_counts_as_glm_does():
    success = np.resize([1, 0, 0], 30)
    for y in (np.where(success, "yes", "no"), np.column_stack([success, 1 - success])):
        cv = cw.computeError(np.full(30, 0.2), y, 1, THIRDS, "deviance", cw.binomial())
        assert_allclose(cv.cvm, -2 * (np.log(0.2) + 2 * np.log(0.8)) / 3)


def test_the_family_argument_decides_the_deviance(x, table):
    y = table["positive"].to_numpy()
    cv = lasso(x, y, family=cw.Gamma("log"), keep=True)
    other = cw.computeError(cv.fit_preval, y, cv.lambda_, cv.foldid, "deviance", cw.gaussian())
    assert_allclose(other.cvm, ((cv.fit_preval - y[:, None]) ** 2).mean(axis=0))


@pytest.mark.parametrize("labelled", [dict, lambda parts: pd.concat({k: pd.DataFrame(v) for k, v in parts}, axis=1)])
def test_labelled_classes_are_matched_by_label(labelled):
    y = np.resize(list("aabc"), 30)
    predmat = labelled([(label, np.full((30, 1), share)) for label, share in zip("cab", [0.1, 0.7, 0.2], strict=True)])
    assert_allclose(cw.computeError(predmat, y, 1, THIRDS, "class", "multinomial").cvm, np.mean(y != "a"))


@pytest.mark.parametrize(("family", "y"), [("binomial", "binary"), ("multinomial", "label")])
def test_kept_predictions_remember_their_classes(family, y, x, table):
    cv = lasso(x, table[y], family=family, keep=True)
    backwards = pd.Categorical(table[y], categories=cv.classes[::-1])
    assert_allclose(cw.computeError(cv.fit_preval, backwards, cv.lambda_, cv.foldid, "deviance", family).cvm, cv.cvm)


@pytest.mark.parametrize("train_fun", [cw.glmnet, wrapped])
def test_lambda_in_train_params_is_used(train_fun, x, table):
    cv = cw.kfoldcv(x, table["real"], train_fun, train_params={"lambda": [0.5, 0.1]})
    assert cv.lambda_.tolist() == [0.5, 0.1]


def test_family_and_type_need_to_be_given_only_once(x, table):
    y, params = table["binary"], {"family": "binomial"}
    spelled_out = lasso(x, y, family="binomial", train_params=params, predict_params={"type": "response"})
    for cv in (lasso(x, y, family="binomial"), lasso(x, y, train_params=params)):
        assert cv.name == "Binomial Deviance"
        assert_allclose(cv.cvm, spelled_out.cvm)
    with pytest.raises(cw.InputError, match="type='link'"):
        lasso(x, y, family="binomial", predict_params={"type": "link"})


@pytest.mark.parametrize("train_fun", [cw.glmnet, wrapped])
def test_weights_and_offsets_are_always_split(train_fun, x, table, foldid):
    rows = {"weights": table["weights"], "offset": table["offset"]}
    given = {"x": x, "y": table["real"], "train_fun": train_fun, "foldid": foldid, "train_params": rows}
    named = {"train_row_params": list(rows), "predict_params": {"newoffset": rows["offset"]}}
    assert_allclose(cw.kfoldcv(**given).cvm, cw.kfoldcv(**given, **named, predict_row_params=["newoffset"]).cvm)


def test_frames_sparse_x_row_names_and_a_column_y(x, table):
    named = pd.DataFrame(x, index=[f"patient {i}" for i in range(120)])
    for other in (named, sparse.csr_matrix(x)):
        assert_allclose(lasso(other, table[["real"]]).cvm, lasso(x, table["real"]).cvm)


def test_a_limit_of_zero_gives_the_whole_path(x, table):
    assert len(cw.glmnet(x[:, 1:2], table["real"], lower_limits=0).lambda_) == 100


def test_block_limits_reach_the_optimum():
    # One standardised column, so the optimum is that of |b - u|^2 / 2 + |b| with b[0] held at its limit:
    # b[1] + b[1] / |b| = 3 + 3 / 5.
    x = np.resize([1.0, -1.0], (40, 1))
    b = cw.glmnet(x, x * [9, 3.6], "mgaussian", lambda_=1, upper_limits=4).beta[0, :, 0]
    assert_allclose(b, [4, 3])


@pytest.mark.parametrize("nlambda", [1, 2])
def test_a_short_grid_starts_at_the_largest_lambda(nlambda, x, table):
    y = table["real"].to_numpy()
    largest = np.abs((x / x.std(axis=0)).T @ (y - y.mean())).max() / 120
    assert cw.glmnet(x, y, nlambda=nlambda).lambda_[0] == pytest.approx(largest)


def test_cox_deviance_survives_extreme_risks_and_zero_weights():
    y = cw.Surv([0, 0, 5, 5, 0], [1, 2, 6, 7, 9], [1, 1, 1, 1, 1])
    deviance = cw.coxnet_deviance(np.exp([0, 1, 700, 0, 3]), y, [1, 1, 1, 1, 0], std_weights=False)
    assert deviance == pytest.approx(2 * np.log(1 + np.e))


def test_grouped_nzero_counts_columns_only(x, table):
    cv = cw.cv_glmnet(x, response(table, "matrix"), family="mgaussian", rng=cw.RNG(1))
    assert (cv.nzero[0], cv.nzero[-1]) == (0, 6)


def test_mgaussian_null_deviance_without_an_intercept_is_about_zero(x, table):
    y = response(table, "matrix")
    assert cw.glmnet(x, y, "mgaussian", intercept=False).nulldev == pytest.approx((y**2).sum())


def test_a_class_that_is_never_predicted_keeps_its_row():
    table = cw.confusion_glmnet([1, 1, 1, 1], newy=list("abbb"))
    assert table.to_numpy().tolist() == [[0, 0], [1, 3]]
    assert table.percent_correct == 0.75
