"""regsubsets against every subset fitted in turn, against leaps on real data, and on bad input."""

import itertools
import pickle
import signal
import threading

import numpy as np
import pandas as pd
import pytest

import cvwrapr_py as cw
from tests.cases import subsets
from tests.harness.case import assert_same
from tests.harness.real_data import real_data

METHODS = ("exhaustive", "forward", "backward", "seqrep")


def simulated(seed, n=40, p=8):
    random = np.random.default_rng(seed)
    x = (random.normal(size=(n, p)) + random.normal(size=(n, 1))) * random.uniform(0.01, 100, p)
    return x, x @ (random.normal(size=p) / x.std(axis=0)) + 2 * random.normal(size=n)


def least_squares(x, y, columns):
    design = np.column_stack([np.ones(len(y)), x[:, list(columns)]])
    coefficients, _, rank, _ = np.linalg.lstsq(design, y, rcond=1e-10)
    return coefficients, np.square(y - design @ coefficients).sum() if rank == design.shape[1] else np.inf


def best_by_brute_force(x, y, sizes, nbest):
    every = ([least_squares(x, y, c)[1] for c in itertools.combinations(range(x.shape[1]), k)] for k in sizes)
    return [value for values in every for value in sorted(values)[:nbest] if value < np.inf]


@pytest.mark.parametrize("seed", range(6))
def test_the_exhaustive_search_misses_nothing(seed):
    x, y = simulated(seed)
    nbest, nvmax = (1, 3, 40)[seed % 3], (8, 4)[seed % 2]
    np.testing.assert_allclose(
        cw.regsubsets(x, y, nvmax, nbest).rss, best_by_brute_force(x, y, range(1, nvmax + 1), nbest)
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["sum", "constant", "wide"])
def test_dependent_columns_compete_but_never_meet(method, kind):
    x, y = simulated(1, n=6 if kind == "wide" else 40)
    if kind != "wide":
        x[:, 2] = x[:, 0] + x[:, 1] if kind == "sum" else 0.1
    with pytest.warns(cw.FitWarning, match="linear dependencies.*reduced to"):
        fit = cw.regsubsets(x, y, nbest=2, method=method)
    assert list(fit.lambda_) == list(range(1, 6 if kind == "wide" else 8))
    for which, coefficients, rss in zip(fit.which, fit.coefficients, fit.rss, strict=True):
        expected = least_squares(x, y, np.flatnonzero(which[1:]))
        np.testing.assert_allclose(coefficients[which], expected[0], rtol=1e-6)
        assert rss == pytest.approx(expected[1], abs=1e-12)
    if method == "exhaustive":
        np.testing.assert_allclose(fit.rss, best_by_brute_force(x, y, fit.lambda_, 2), atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_an_exact_fit_ends_the_search(method):
    x, _ = simulated(2, n=200, p=45)
    fit = cw.regsubsets(x, x[:, 7] - x[:, 30], nvmax=None, method=method)
    assert fit.rss[-1] < 1e-18
    if method != "seqrep":
        assert cw.coef(fit, 2).round(8).to_dict() == {"(Intercept)": 0, "8": 1, "31": -1}


def test_a_model_predicts_raw_rows_as_its_lm_does(table):
    formula = "real ~ x0 + label + poly(x1, 2) + offset(x2)"
    fit = cw.regsubsets(formula, table, force_in="label", weights="weights", subset="x3 > -2")
    model = cw.lm(formula, table, "x3 > -2", "weights")
    new = table.head(4).assign(x0=[1, np.nan, 2, 3])
    assert fit.names[1:3] == ("labelA", "labelb")
    assert list(fit.lambda_) == [3, 4, 5]
    np.testing.assert_allclose(cw.predict(fit, new, 5), cw.predict(model, new))
    np.testing.assert_allclose(cw.predict(pickle.loads(pickle.dumps(fit)), new)[:, -1], cw.predict(model, new))
    pd.testing.assert_frame_equal(
        cw.vcov(fit, 5).loc[model.coefficients.index, model.coefficients.index], cw.vcov(model)
    )


def test_a_formula_without_intercept_keeps_every_column_and_its_weights(table):
    fit = cw.regsubsets("real ~ x0 + x1 - 1", table, weights="weights")
    model = cw.lm("real ~ x0 + x1 - 1", table, weights="weights")
    assert cw.coef(fit, 2).to_dict() == pytest.approx(model.coefficients.to_dict())
    assert cw.summary(fit).rsq[-1] == pytest.approx(cw.summary(model).r_squared)


def test_the_printout_marks_the_columns_that_were_forced(table):
    lines = str(cw.regsubsets("real ~ x0 + x1 + x2", table, force_in="x2", force_out=0)).splitlines()
    assert [line.split() for line in lines[4:7]] == [
        ["x2", "TRUE", "FALSE"],
        ["x1", "FALSE", "FALSE"],
        ["x0", "FALSE", "TRUE"],
    ]


def test_new_columns_are_matched_by_name(table):
    x = table[["x0", "x1", "x2"]]
    fit = cw.regsubsets(x, table["real"], force_in="x2")
    expected = cw.fitted(cw.lm("real ~ x0 + x1 + x2", table))
    np.testing.assert_allclose(cw.predict(fit, table[::-1], 3)[::-1], expected)
    np.testing.assert_allclose(cw.predict(fit, x.to_numpy()[0], s=9), expected[:1])


def test_each_fold_selects_again():
    x, y = simulated(3, p=5)
    folds, errors = np.arange(40) % 4, np.empty((40, 3))
    for fold, size in itertools.product(range(4), (1, 2, 3)):
        train = folds != fold
        chosen = min(itertools.combinations(range(5), size), key=lambda c: least_squares(x[train], y[train], c)[1])
        beta = least_squares(x[train], y[train], chosen)[0]
        errors[~train, size - 1] = (y - beta[0] - x[:, chosen] @ beta[1:])[~train] ** 2
    cv = cw.kfoldcv(x, y, cw.regsubsets, train_params={"nvmax": 3}, foldid=folds + 1)
    np.testing.assert_allclose(cv.cvm, errors.mean(axis=0))
    some = cw.kfoldcv(x, y, cw.regsubsets, lambda_=[3, 1], foldid=folds + 1)
    assert dict(zip(some.lambda_, some.cvm, strict=True)) == pytest.approx({1: cv.cvm[0], 3: cv.cvm[2]})
    task = cw.makeRegrTask(data=pd.DataFrame(x).add_prefix("x").assign(y=y), target="y")
    sizes = cw.makeParamSet(cw.makeDiscreteParam("nvmax", [3, 1, 2]))
    tuned = cw.tuneParams(cw.regsubsets, task, folds, par_set=sizes)
    assert tuned.x == {"nvmax": errors.mean(axis=0).argmin() + 1}
    two = cw.resample(cw.makeLearner(cw.regsubsets, nvmax=2), task, folds)
    assert list(two.aggr) == pytest.approx([errors[:, 1].mean()])


def test_the_learner_forces_a_factor_by_its_name(table, tmp_path):
    data = table[["real", "x0", "x1", "label"]]
    learner = cw.makeLearner("regsubsets", nvmax=4, force_in="label")
    cw.write_rds(
        cw.train(learner, cw.makeRegrTask(data=data, target="real", weights=table["weights"])), tmp_path / "m.rds"
    )
    trained, model = cw.read_rds(tmp_path / "m.rds"), cw.lm("real ~ .", data, weights=table["weights"])
    assert list(cw.coef(trained).index[1:3]) == ["labelA", "labelb"]
    np.testing.assert_allclose(trained.predict(newdata=data).response, cw.fitted(model))


@pytest.mark.parametrize("scale", ["bic", "Cp", "adjr2", "r2"])
def test_the_plot_has_the_best_model_on_top(scale):
    fit = cw.regsubsets(*simulated(4), nbest=2)
    frame, ax = fit.to_frame(), cw.plot(fit, scale=scale)
    best = {"bic": frame["bic"], "Cp": frame["cp"], "adjr2": -frame["adjr2"], "r2": -frame["rsq"]}[scale].argmin()
    assert (~ax.images[0].get_array().mask[-1] == fit.which[best]).all()
    assert [label.get_text() for label in ax.get_xticklabels()] == list(fit.names)


def test_ctrl_c_stops_a_search():
    x, _ = simulated(5, n=300, p=90)
    cw.regsubsets(x[:, :3], x[:, 3])  # compiles
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background would ignore it
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        cw.regsubsets(x, (x / x.std(axis=0)).sum(axis=1), nvmax=45, really_big=True)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("cvwrapr_py")]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, y: cw.regsubsets(*simulated(0, 80, 50)), "really_big=True"),
        (lambda x, y: cw.regsubsets(x, y, nbest=41), "really_big=True"),
        (lambda x, y: cw.regsubsets(x, y, method="stepwise"), "method must be one of"),
        (lambda x, y: cw.regsubsets(x, y, force_in=8), "force_in, which counts from 0"),
        (lambda x, y: cw.regsubsets(x, y, force_out="z"), "force_out has 'z'"),
        (lambda x, y: cw.regsubsets(x, y, force_in=[True]), "1 truth values"),
        (lambda x, y: cw.regsubsets(x, y, force_in="b", force_out=1), "both have b"),
        (lambda x, y: cw.regsubsets(x, y, 2, force_in=[0, 1]), "nvmax counts the 2 forced"),
        (lambda x, y: cw.regsubsets(x[:, [0, 0, 1]], y, force_in=[0, 1]), "force_in has b, which"),
        (lambda x, y: cw.regsubsets(x, y, force_out=range(8)), "No column is left"),
        (lambda x, y: cw.regsubsets(x, 0 * y + 0.1), "response is constant"),
        (lambda x, y: cw.regsubsets(x, y[1:]), "y has 39 rows"),
        (lambda x, y: cw.regsubsets(x, y, weights=-y), "weights has negative"),
        (lambda x, y: cw.regsubsets(x, y, lambda_=[0.1, 2]), "lambda_, which holds sizes"),
        (lambda x, y: cw.regsubsets(x, y, lambda_=[1, 3]).coef(2), "only the sizes"),
        (lambda x, y: cw.regsubsets(x, y, 3).coef(4), "between 1 and 3"),
        (lambda x, y: cw.regsubsets(x, y).coef(2, rank=2), "rank, for the models of size 2"),
        (lambda x, y: cw.regsubsets(x, y).predict(x[:, 1:], 2), "newdata has 7 columns"),
    ],
)
def test_refused(call, message):
    with pytest.raises(cw.InputError, match=message):
        call(*simulated(0))


@pytest.mark.live
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("ISLR2::Hitters", "Salary ~ ."),
        ("ISLR2::College", "Apps ~ ."),
        ("MASS::Boston", "crim ~ ."),
        ("datasets::longley", "Employed ~ ."),
        ("datasets::mtcars", "mpg ~ . + poly(wt, 3, raw = TRUE) - wt"),
    ],
)
def test_real_data(r, method, name, formula):
    data = real_data(r, name)
    for options in {"nvmax": 19}, {"nbest": 4}, {"force_in": [2], "force_out": [0]}:
        options["method"] = method
        assert_same(subsets.ours(data, formula, options), subsets.theirs(r, data, formula, options), 1e-8)
