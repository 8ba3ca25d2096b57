"""What must not change a result, for every family and measure, on random data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cvwrapr_py as cw
from tests.harness.calls import model_arguments
from tests.harness.inputs import simulate

N = 150
MODELS = [
    ("gaussian", "real"),
    ("binomial", "binary"),
    ("binomial", "pairs"),
    ("poisson", "count"),
    ("multinomial", "label"),
    ("mgaussian", "matrix"),
    ("cox", "surv tied"),
    ("cox", "surv start strata"),
    (cw.Gamma("log"), "positive"),
]
CASES = [(family, y, measure) for family, y in MODELS for measure in cw.availableTypeMeasures(family)]
BY_ROW = ("x", "y", "weights", "offset", "foldid")


@pytest.fixture(params=range(len(CASES)), ids=[f"{y} {measure}" for _, y, measure in CASES])
def call(request):
    family, y, measure = CASES[request.param]
    random = np.random.default_rng(request.param)
    table = simulate("tall", random, (N, 5))
    offset, is_sparse, grouped = random.random(3) < [0.5, 0.3, 0.7]
    options = {"alpha": random.choice([1, 0.5]), "nlambda": 6, "lambda_min_ratio": 0.05, "grouped": grouped}
    arguments = model_arguments(table, family, y, True, offset, is_sparse, **options)
    return arguments | {"foldid": table["foldid"].to_numpy(), "type_measure": measure, "keep": True}


def assert_same_curve(call, change, rtol=1e-8):
    ours, other = cw.cv_glmnet(**call), cw.cv_glmnet(**call | change)
    assert_allclose([other.lambda_, other.cvm, other.cvsd], [ours.lambda_, ours.cvm, ours.cvsd], rtol=rtol)
    assert (other.index_min, other.index_1se) == (ours.index_min, ours.index_1se)
    return np.asarray(ours.fit_preval), np.asarray(other.fit_preval)


def test_order_of_rows(call):
    order = np.random.default_rng(1).permutation(N)
    ours, other = assert_same_curve(call, {name: call[name][order] for name in BY_ROW if name in call})
    assert_allclose(other, ours[order], atol=1e-8)


def test_names_of_folds(call):
    assert_array_equal(*assert_same_curve(call, {"foldid": np.array(["", "z", "10", "B", "9"])[call["foldid"]]}, 1e-12))


@pytest.mark.parametrize("factor", [1e-200, 7, 1e200])
def test_scale_of_weights(call, factor):
    ours, other = (cw.cv_glmnet(**call | {"weights": scale * call["weights"]}) for scale in (1, factor))
    assert_allclose(other.fit_preval, ours.fit_preval, atol=1e-8)
    assert_allclose([other.cvm, other.cvsd], [ours.cvm, ours.cvsd], rtol=1e-8)


def test_units_of_columns(call):
    assert_allclose(*assert_same_curve(call, {"x": call["x"] * np.array([1e-6, -1, 1e8, 2.54, 1])}), atol=1e-8)


def test_number_of_workers(call):
    assert_array_equal(*assert_same_curve(call | {"parallel": False}, {"parallel": 3}, 0))


def test_a_folds_y_never_reaches_its_own_predictions(call):
    call |= {"lambda_": [0.1, 0.02]}
    test, rows = call["foldid"] == 2, np.arange(N)
    rows[test] = np.flatnonzero(~test)[: test.sum()]
    ours, other = (np.asarray(cw.cv_glmnet(**call | {"y": y}).fit_preval) for y in (call["y"], call["y"][rows]))
    assert_array_equal(other[test], ours[test])
    assert not np.allclose(other[~test], ours[~test])


def test_arguments_are_neither_changed_nor_kept(call):
    call |= {"lambda_": np.array([0.02, 0.1]), "penalty_factor": np.arange(5.0), "upper_limits": np.full(5, 9.0)}
    arrays = [name for name, value in call.items() if isinstance(value, np.ndarray) and value.dtype.kind in "fi"]
    given = call | {name: call[name].copy() for name in arrays}
    result = cw.cv_glmnet(**given)
    for name in arrays:
        assert_array_equal(given[name], call[name])
        given[name][...] = 0
    fresh = cw.cv_glmnet(**call)
    for field in ("lambda_", "cvm", "foldid", "fit_preval"):
        assert_array_equal(getattr(result, field), getattr(fresh, field))
    data = {name: call[name] for name in ("x", "y", "weights", "offset") if name in call}
    assert_array_equal(result.coef(0.05, exact=True, **data), fresh.coef(0.05, exact=True, **data))
