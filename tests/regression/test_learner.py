"""A formula model as a learner: its shared columns give what a fit from the formula gives."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cvwrapr_py as cw
from cvwrapr_py.learners.refitting import Refitter

MODELS = {
    "plain": (True, lambda d: cw.lm("y ~ x * a + size + log(z)", d)),
    "missing": (True, lambda d: cw.glm("b ~ gap + factor(flag)", "binomial", d, subset="z > 0.7")),
    "offsets": (True, lambda d: cw.glm("count ~ x0 + offset(w)", "poisson", d, "z", offset="x1 / 9")),
    "same span": (True, lambda d: cw.lm("y ~ poly(x, 2) * b + scale(z) + cut(w, c(-9, 0, 9))", d)),
    "no intercept": (False, lambda d: cw.lm("y ~ 0 + poly(x, 2)", d)),
    "no margin": (False, lambda d: cw.lm("y ~ scale(x):z", d)),
    "spline": (False, lambda d: cw.lm("y ~ ns(x, 3)", d)),
    "median": (False, lambda d: cw.lm("y ~ I(x > median(x))", d)),
    "response": (False, lambda d: cw.lm("scale(y) ~ x", d)),
    "offset learns": (False, lambda d: cw.lm("y ~ 0 + x", d, offset="w - mean(w)")),
    "selection": (False, lambda d: cw.stepAIC(cw.lm("y ~ x + x0 + x1 + z + a", d))),
    "two selections": (False, lambda d: cw.stepAIC(cw.stepAIC(cw.lm("y ~ x + x0 + x1 + z + a", d)), "~ .^2")),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("replace", [False, True])
def test_it_predicts_as_a_model_of_the_training_rows(data, name, replace):
    shares, make = MODELS[name]
    learner, rows = Refitter(make(data).recipe, data), np.random.default_rng(2).choice(120, 80, replace)
    fitted = pickle.loads(pickle.dumps(learner)).fit(rows)
    expected = make(data.iloc[rows])
    assert (learner.shared is not None) == shares
    for test in (np.arange(120), rows[:3]):
        predicted = fitted.means(test)
        assert_allclose(predicted, cw.predict(expected, data.iloc[test], "response"), 1e-9)
    assert_allclose(fitted.model().coefficients, expected.coefficients, 1e-9)


@pytest.mark.parametrize("formula", ["y ~ x + a", "y ~ ns(x, 2)"])
def test_arrays_and_extra_weights_are_split_by_row(data, formula):
    rows, kept = np.random.default_rng(3).choice(120, 90), data["x0"] < 2
    model = cw.lm(formula, data, kept, data["z"], offset=data["w"])
    fitted = Refitter(model.recipe, data, weights=data["y"]).fit(rows)
    expected = cw.lm(formula, data.iloc[rows], "x0 < 2", "z * y", offset="w")
    assert_allclose(fitted.means(np.arange(120)), cw.predict(expected, data))


def test_a_dot_keeps_its_columns_on_a_wider_table(data):
    learner = Refitter(cw.lm("y ~ .", data[["y", "x"]]).recipe, data)
    assert learner.fit(np.arange(50)).model().terms == ("x",)


def test_an_absent_level_matters_only_if_it_is_predicted(data):
    fit = Refitter(cw.lm("y ~ a", data).recipe).fit
    fitted = fit(rows := np.flatnonzero(data["a"] != "a"))
    assert_allclose(fitted.means(rows), data.groupby("a")["y"].transform("mean")[rows])
    with pytest.raises(cw.InputError, match="a has the level 'a', which the training rows lack"):
        fitted.means(np.arange(120))


def test_success_is_the_same_class_in_rows_that_have_only_it(data):
    learner = Refitter(cw.glm("b ~ ns(x, 2)", "binomial", data).recipe)
    with pytest.warns(cw.FitWarning, match="did not converge"):
        fitted = learner.fit(np.tile(np.flatnonzero(data["b"] == "u"), 3))
    assert learner.classes == ("v", "u")
    assert fitted.means(np.arange(120)).min() > 0.99
