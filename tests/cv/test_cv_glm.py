"""cv_glm against its definition, a refit for every fold."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cvwrapr_py as cw
from tests.cases.regression import frame


@pytest.fixture
def data(table):
    rows = frame(table).head(48)
    return rows.assign(lone=np.arange(48) == 5, spike=np.where(np.arange(48) == 7, 1e5, rows["x2"]))


def mse(y, mu):
    return np.mean((y - mu) ** 2)


def by_definition(data, make, foldid):
    model = make(data)
    y, raw, everywhere = model.y.to_numpy(), 0, 0
    for fold in np.unique(foldid):
        held = foldid == fold
        predicted = cw.predict(make(data[~held]), data, "response")
        raw += held.mean() * mse(y[held], predicted[held])
        everywhere += held.mean() * mse(y, predicted)
    return [raw, raw + mse(y, model.fitted_values) - everywhere]


MODELS = {
    "weighted": lambda d: cw.lm("y ~ x + a", d, weights="count", offset="w"),
    "leverage one": lambda d: cw.lm("y ~ x + lone", d),
    "leverage near one": lambda d: cw.lm("y ~ x + spike", d),
    "aliased": lambda d: cw.lm("y ~ x + x0 + twice + z", d),
    "nothing": lambda d: cw.lm("y ~ 0", d),
    "spline": lambda d: cw.lm("y ~ ns(x, 3)", d),
    "logistic": lambda d: cw.glm("binary ~ x0 + far + lone", "binomial", d),
    "separated": lambda d: cw.glm("I(x0 > 0.5) ~ x0", "binomial", d),
    "cloglog": lambda d: cw.glm("cbind(hits, misses) ~ x0", cw.binomial("cloglog"), d, "count + 1"),
    "poisson": lambda d: cw.glm("count ~ poly(x0, 2) + offset(w)", "poisson", d),
    "selected": lambda d: cw.stepAIC(cw.lm("y ~ x", d), "~ x + x0 + x1 + a"),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("count", [None, 24, 4])
def test_every_route_gives_the_definition(data, name, count):
    results = [cw.cv_glm(data, MODELS[name](data), cost, count, rng=cw.RNG(1)) for cost in (None, mse)]
    expected = by_definition(data, MODELS[name], results[0].foldid)
    assert_allclose([result.delta for result in results], [expected] * 2, 1e-7)


def test_the_folds_are_over_the_rows_that_the_fit_used(data):
    mask = (data["z"] > 0.8).to_numpy()
    used = data[mask].dropna()
    model = cw.lm("y ~ gap + ns(x, 2)", data, mask, data["z"].to_numpy(), offset=data["w"].to_numpy())
    expected = cw.cv_glm(used, cw.lm("y ~ gap + ns(x, 2)", used, weights="z", offset="w"), rng=cw.RNG(1))
    for rows in (data, used):
        assert len(used) == cw.cv_glm(rows, model).K
        assert cw.cv_glm(rows, model).delta[0] == pytest.approx(expected.delta[0])


def test_a_label_that_was_never_drawn_is_skipped(data):
    rows, make = data.head(13), lambda d: cw.lm("y ~ x", d)
    results = (cw.cv_glm(rows, make(rows), K=6, rng=cw.RNG(seed)) for seed in range(2000))
    result = next(result for result in results if len(set(result.foldid)) < 6)
    assert_allclose(result.delta, by_definition(rows, make, result.foldid))


@pytest.mark.parametrize("count", [None, 4])
def test_workers_change_nothing(data, count):
    model = cw.glm("binary ~ x0 + x1", "binomial", data)
    first, second = (cw.cv_glm(data, model, K=count, rng=cw.RNG(1), parallel=jobs) for jobs in (False, 2))
    assert_array_equal(first.delta, pickle.loads(pickle.dumps(second)).delta)
    assert first.to_frame().iloc[0].tolist() == [first.K, *first.delta]


def test_a_cost_may_write_to_its_arguments(data):
    def cost(y, mu):
        y -= mu
        return np.mean(y**2)

    model = cw.lm("y ~ x", data)
    assert_allclose(cw.cv_glm(data, model, cost).delta, cw.cv_glm(data, model).delta)


def test_warnings(data):
    model = cw.stepAIC(cw.lm("y ~ x + x0", data.head(32)))
    with pytest.warns(cw.CVWarning, match="reselect=False keeps them"):
        cw.cv_glm(data.head(32), model, K=4)
    with pytest.warns(cw.CVWarning, match="K has been set to 11"):
        assert cw.cv_glm(data.head(32), model, K=12, reselect=False).K == 11


@pytest.mark.parametrize("formula", ["y ~ x + rare", "y ~ factor(lone)", "y ~ x:rare"])
@pytest.mark.parametrize("count", [None, 4])
def test_a_level_that_a_fold_lacks_is_named(data, formula, count):
    data = data.assign(rare=data["a"].where(~data["lone"], "TRUE"))
    fold = cw.cv_glm(data, cw.lm("y ~ 1", data), K=count, rng=cw.RNG(1)).foldid[5]
    with pytest.raises(cw.InputError, match=rf"In fold {fold}: (rare|factor\(lone\)) has the level 'TRUE', which"):
        cw.cv_glm(data, cw.lm(formula, data), K=count, rng=cw.RNG(1))


REFUSED = {
    "it has 40 rows, and the model was fitted on 48": lambda d, m: cw.cv_glm(d.head(40), m),
    "they differ in 'y'": lambda d, m: cw.cv_glm(d[::-1], m),
    "they differ in 'z'": lambda d, m: cw.cv_glm(d.assign(z=1), m),
    "subset repeats rows": lambda d, m: cw.cv_glm(d, cw.update(m, subset=[0, 1, 2, 2, 3])),
    "K must be between 2 and the 48 rows": lambda d, m: cw.cv_glm(d, m, K=49),
    "cost must be a function": lambda d, m: cw.cv_glm(d, m, 10),
    "cost must return one number": lambda d, m: cw.cv_glm(d, m, lambda y, mu: y - mu),
    "data first and the model second": lambda d, m: cw.cv_glm(m, d),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused(data, message):
    with pytest.raises((cw.InputError, cw.InputTypeError), match=message):
        REFUSED[message](data, cw.lm("y ~ x", data, weights="z"))
