import functools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import cvwrapr_py as cw
from tests.cases.glmnet import FAMILIES
from tests.harness.calls import model_arguments, response
from tests.harness.inputs import simulate

families = pytest.mark.parametrize(("family", "y"), FAMILIES)


@pytest.fixture(scope="module")
def large():
    """Large enough for threads and for shared cross-products."""
    return simulate("tall", 1, (2500, 25))


@families
def test_the_fast_and_the_general_route_agree(family, y, large):
    @functools.wraps(cw.glmnet)
    def wrapped(**arguments):
        calls.append(len(arguments["y"]))
        return cw.glmnet(**arguments)

    calls, params = [], model_arguments(large, family, y, weights=True, offset=True, nlambda=10)
    data = {"x": params.pop("x"), "y": params.pop("y"), "train_params": params, "foldid": large["foldid"], "keep": True}
    fast, general = cw.kfoldcv(train_fun=cw.glmnet, **data), cw.kfoldcv(train_fun=wrapped, **data)
    assert calls == [2500] + [1875] * 4
    assert_allclose(fast.cvm, general.cvm, rtol=1e-12)
    assert_allclose(fast.fit_preval, general.fit_preval, atol=1e-11)


@families
def test_a_folds_own_y_never_reaches_its_predictions(family, y, large):
    held = large["foldid"] == 2
    changed = large.copy()
    columns = [name for name in large if not name.startswith("x") and name != "foldid"]
    for name in columns:
        changed.loc[held, name] = large.loc[held, name].to_numpy()[::-1]
    options = {"foldid": large["foldid"], "lambda_": [0.1, 0.01], "keep": True}
    first, second = (cw.cv_glmnet(**model_arguments(t, family, y), **options).fit_preval for t in (large, changed))
    assert_array_equal(first[held], second[held])
    assert not np.array_equal(first[~held], second[~held])


@families
def test_workers_change_no_digit(family, y, large):
    arguments = model_arguments(large, family, y, nlambda=10, foldid=large["foldid"])
    curves = [cw.cv_glmnet(**arguments, parallel=parallel).cvm for parallel in (False, None, True, 2)]
    assert_array_equal(curves[1:], [curves[0]] * 3)


@families
def test_row_order_and_fold_names_change_nothing(family, y, x, table, foldid):
    order, target = np.random.default_rng(0).permutation(120), response(table, y)
    plain = cw.kfoldcv(x, target, cw.glmnet, family=family, foldid=foldid)
    names = np.array(["", "north", "East", "west", "South"])[foldid[order]]
    other = cw.kfoldcv(x[order], target[order], cw.glmnet, family=family, foldid=names, keep=True)
    assert_allclose(other.cvm, plain.cvm, rtol=1e-10)
    assert_array_equal(other.foldid, names)


def test_build_pred_mat_gives_the_cvraw_of_kfoldcv(x, table, foldid):
    y, w = response(table, "surv"), table["weights"]
    cv = cw.kfoldcv(x, y, cw.glmnet, family="cox", train_params={"weights": w}, foldid=foldid, save_cvfits=True)
    predmat = cw.buildPredMat(cv.cvfitlist, y, cv.lambda_, "cox", foldid, cw.predict, {"newx": x}, (), "deviance", w)
    assert_allclose(cw.computeError(predmat, y, cv.lambda_, foldid, "deviance", "cox", w).cvm, cv.cvm)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, sparse.coo_matrix, np.array])
def test_functions_get_copies_in_the_users_containers(container, x, table, foldid):
    given, y, seen = container(x), table["real"].to_numpy(copy=True), []

    def train(x, y, group, lambda_):
        seen.append((type(x), x.shape[0], len(group)))
        mean = y.mean()
        y[:] = lambda_[:] = 0
        return {"lambda": [2, 1], "mean": mean}

    def predict(fit, newx, s, shift):
        return fit["mean"] + np.outer(shift, [0, 1])

    by_row = {"train_params": {"group": list(foldid)}, "train_row_params": "group", "predict_row_params": ["shift"]}
    cv = cw.kfoldcv(given, y, train, predict, lambda_=[2, 1], predict_params={"shift": y}, foldid=foldid, **by_row)
    assert seen == [(type(given), 120, 120)] + [(type(given), 90, 90)] * 4
    means = np.array([y[foldid != k].mean() for k in foldid])
    assert_allclose(cv.cvm, [np.mean((y - means) ** 2), np.mean(means**2)])
    assert_array_equal(y, table["real"])


def test_an_exclude_function_sees_training_rows_only(x, table, foldid):
    seen = []
    cw.cv_glmnet(x, table["real"], foldid=foldid, exclude=lambda x, y: seen.append(list(y.index)) or [0])
    assert seen == [list(range(120))] + [np.flatnonzero(foldid != k).tolist() for k in (1, 2, 3, 4)]


def test_a_class_that_training_lacks_is_fine_if_it_has_a_column(x, foldid):
    y = np.where(foldid == 1, "c", np.resize(["a", "b"], 120))

    def thirds(fit, newx, s):
        return np.full((len(newx), 3, 2), 1 / 3)

    cv = cw.kfoldcv(x, y, lambda x, y: {"lambda_": [2, 1]}, thirds, family="multinomial", foldid=foldid)
    assert_allclose(cv.cvm, 2 * np.log(3))


@pytest.mark.parametrize(
    ("family", "y", "asked", "used", "message"),
    [
        ("gaussian", "real", {"nfolds": 60}, {"grouped": False}, "under 3 rows"),
        ("binomial", "binary", {"nfolds": 15, "type_measure": "auc"}, {"type_measure": "deviance"}, "changed to"),
        ("cox", "surv", {"nfolds": 13, "grouped": False}, {"grouped": True}, "grouped=True is used"),
    ],
)
def test_small_folds_switch_with_a_warning(family, y, asked, used, message, x, table):
    def run(options):
        return cw.kfoldcv(x, response(table, y), cw.glmnet, family=family, rng=cw.RNG(1), **options)

    with pytest.warns(cw.CVWarning, match=message):
        switched = run(asked)
    assert_array_equal(switched.cvsd, run(asked | used).cvsd)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("grouped", [True, False])
def test_large_matrices_are_scored_as_defined(order, grouped):
    random = np.random.default_rng(0)
    predmat, y, w = (
        np.asarray(random.normal(size=(9000, 40)), order=order),
        random.normal(size=9000),
        random.random(9000),
    )
    folds = random.integers(3, size=9000)
    units = folds if grouped else np.arange(9000)
    weight = np.bincount(units, w)
    scores = np.array([np.bincount(units, w * loss) for loss in np.abs(predmat.T - y)]) / weight
    cv = cw.computeError(predmat, y, np.arange(40), folds, "mae", "gaussian", w, grouped)
    assert_allclose(cv.cvm, scores @ weight / w.sum())
    assert_allclose(cv.cvsd**2, np.diag(np.cov(scores, aweights=weight, ddof=0)) / (len(weight) - 1))


def test_near_ties_go_to_the_simpler_model():
    predmat = np.tile([2, 1 + 1e-14, 1], (9, 1))
    assert cw.computeError(predmat, np.zeros(9), [1, 2, 3], [1, 2, 3] * 3, "mae", "gaussian").lambda_min == 2


def test_a_wrapped_cox_fit_survives_risks_that_overflow(x, table, foldid):
    given = {"y": response(table, "surv"), "family": "cox", "foldid": foldid}
    far = cw.kfoldcv(x + np.eye(6)[0] * 1e4, train_fun=lambda x, y: cw.glmnet(x, y, "cox"), **given)
    assert_allclose(far.cvm, cw.kfoldcv(x, train_fun=cw.glmnet, **given).cvm)


def test_cv_glmnet_as_train_fun_is_scored_as_its_path(x, table, foldid):
    given = {"x": x, "y": table["count"] + 20, "family": "poisson", "foldid": foldid}
    nested = cw.kfoldcv(train_fun=functools.partial(cw.cv_glmnet, nfolds=3), **given)
    assert_allclose(nested.cvm, cw.kfoldcv(train_fun=cw.glmnet, **given).cvm)


def test_lists_of_mixed_rows_keep_their_values(table, foldid):
    seen = []

    def train(x, y):
        seen.append(list(x[0]))
        return {"lambda_": [2, 1]}

    cw.kfoldcv([[0.5, "u"]] * 120, table["real"], train, lambda fit, newx, s: np.zeros((len(newx), 2)), foldid=foldid)
    assert seen == [[0.5, "u"]] * 5
