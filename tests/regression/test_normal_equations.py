"""A glm's quick solves agree with those by reflections, and give way to them where they would lose digits."""

import numpy as np
import pytest

import cvwrapr_py as cw
from cvwrapr_py.regression.least_squares import solve
from cvwrapr_py.regression.normal_equations import NormalEquations


def problem(seed, intercept=True):
    random = np.random.default_rng(seed)
    xt = (random.normal(size=(6, 500)) + random.normal(size=500)) * 10.0 ** random.integers(-6, 7, (6, 1))
    if intercept:
        xt += 100 * xt.std(axis=1, keepdims=True)
        xt[0] = 1
    return xt, random.normal(size=500), random.exponential(size=500) * random.binomial(1, 0.9, 500)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_they_agree_with_reflections_in_any_units(seed, intercept):
    xt, y, weights = problem(seed, intercept)
    equations, expected = NormalEquations(xt), solve(xt, y, weights, 1e-11)
    found = equations.solution(equations.coefficients(y, weights))
    np.testing.assert_allclose(found.coefficients, expected.coefficients, rtol=1e-9)
    np.testing.assert_allclose(np.abs(found.triangle), np.abs(expected.triangle), rtol=1e-9)
    np.testing.assert_allclose(np.abs(found.effects), np.abs(expected.effects), rtol=1e-9)


@pytest.mark.parametrize(
    "last",
    [
        lambda xt: xt[1],
        lambda xt: xt[1] / xt[1].std() + xt[2] / xt[2].std() + 1e-4 * xt[5] / xt[5].std(),
        lambda xt: 0,
        lambda xt: 0.1,
        lambda xt: 1e13 + xt[5] / xt[5].std(),
        lambda xt: 1e200 * xt[5],
        lambda xt: 1e-200 * xt[5],
    ],
)
def test_they_decline_columns_that_would_lose_digits(last):
    xt, y, weights = problem(1)
    xt[5] = last(xt)
    with np.errstate(all="ignore"):
        assert NormalEquations(xt).coefficients(y, weights) is None


def test_renaming_one_fits_coefficients_leaves_the_next_alone():
    data = {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]}
    cw.lm("y ~ x", data).coefficients.index.name = "term"
    assert cw.lm("y ~ x", data).coefficients.index.name is None
