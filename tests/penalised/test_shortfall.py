"""A fit with a family object warns when it is far from the optimum, and only then."""

import warnings

import numpy as np
import pytest
from scipy import sparse

import cvwrapr_py as cw

TIGHT = {"thresh": 1e-16, "epsnr": 1e-14}


def fitted(x, y, family, **arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = cw.glmnet(x, y, family, **arguments)
    return fit, any("short of the optimum" in str(warning.message) for warning in caught)


@pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"alpha": 0.3, "standardize": False},
        {"upper_limits": [1, 1, 0.1, 1, 1, 1, 1], "penalty_factor": [0, 1, 1, 1, 2, 2, 1]},
        {"weights": np.arange(150) % 3, "offset": np.arange(150) / 900},
    ],
)
def test_the_warning_follows_the_distance_from_a_converged_fit(held, arguments):
    rng = np.random.default_rng(4)
    x = rng.normal(size=(150, 1)) + 0.4 * rng.normal(size=(150, 7)) + 3
    y = rng.gamma(30, np.exp(x[:, :4] @ [0.3, -0.3, 0.2, -0.1]) / 30)
    for unit, is_far in ((0.01, False), (500, True)):  # this family's deviance falls as y grows
        call = held(x), y * unit, cw.inverse_gaussian("log")
        fit, warned = fitted(*call, **arguments)
        best, warned_again = fitted(*call, **arguments, lambda_=fit.lambda_, control=TIGHT)
        distance = np.abs(fit.beta - best.beta).max() / np.abs(best.beta).max()
        assert distance > 0.03 if is_far else distance < 0.01
        assert warned == is_far
        assert not warned_again


def test_columns_that_repeat_each_other_are_no_cause(x, table):
    assert not fitted(np.column_stack([x, x[:, :3]]), table["real"], cw.gaussian())[1]


def test_too_many_columns_to_check_are_judged_by_the_tolerance():
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(20, 600)), rng.normal(size=20)
    assert [fitted(x, y * unit, cw.gaussian(), alpha=0, nlambda=5)[1] for unit in (1, 0.01)] == [False, True]
