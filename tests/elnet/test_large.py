"""The routes that large data take, forced on small data, against the route that is checked against R."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import cvwrapr_py as cw
from cvwrapr_py.elnet import dense, moments, problem, solve, standardise
from cvwrapr_py.penalised.glmnet import make_fitter

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(603, 13)) + RANDOM.normal(size=(603, 1))
X[:, 3], X[:, 4] = X[:, 3] > 0, 1000 + X[:, 4]
ETA = X[:, 0] - X[:, 3] + RANDOM.normal(size=603)
WEIGHTS = RANDOM.random(603) + 0.5
RESPONSES = {
    "gaussian": ETA,
    "binomial": ETA > 0,
    "cox": cw.Surv(np.exp(ETA).round(1) + 1, X[:, 5] < 1),
    "mgaussian": np.c_[ETA, ETA**2],
}


def treat_as_large(monkeypatch):
    for module, name, value in [
        (standardise, "LEAST_SPLIT", 0),
        (standardise, "LEAST_SPLIT_ROWS", 0),
        (dense, "_LEAST_BLOCK", 100),
        (problem, "_LEAST_SORTED", 0),
    ]:
        monkeypatch.setattr(module, name, value)


@pytest.mark.parametrize("family", RESPONSES)
def test_split_columns_take_the_same_passes_on_any_number_of_cores(monkeypatch, family):
    monkeypatch.setattr("cvwrapr_py.penalised.paths.moments_for", lambda *_: None)
    plain, fits = cw.glmnet(X, RESPONSES[family], family, weights=WEIGHTS), []
    treat_as_large(monkeypatch)
    for cores in (1, 3):
        monkeypatch.setattr(solve, "core_count", lambda cores=cores: cores)
        fits.append(cw.glmnet(X, RESPONSES[family], family, weights=WEIGHTS))
    assert fits[0].npasses == plain.npasses
    assert_allclose(fits[0].beta, plain.beta, rtol=0, atol=1e-10)
    assert_array_equal(fits[1].beta, fits[0].beta)


@pytest.mark.parametrize("unit", [1e-60, 1e32])
def test_split_columns_keep_their_digits_in_any_unit(monkeypatch, unit):
    plain = cw.glmnet(X * unit, ETA > 0, "binomial", standardize=False)
    treat_as_large(monkeypatch)
    split = cw.glmnet(X * unit, ETA > 0, "binomial", standardize=False)
    assert_allclose(split.beta * unit, plain.beta * unit, rtol=0, atol=1e-10)


def test_a_far_outlier_of_little_weight_keeps_the_columns_whole(monkeypatch):
    x, weights = X.copy(), np.append(1e-14, WEIGHTS[1:])
    x[0, 0] = 1e6
    plain = cw.glmnet(x, ETA > 0, "binomial", weights=weights)
    treat_as_large(monkeypatch)
    assert_array_equal(cw.glmnet(x, ETA > 0, "binomial", weights=weights).beta, plain.beta)


def test_sparse_rows_of_no_weight_and_much_pull_still_move():
    """The last row is so badly wrong that its probability is taken as 0."""
    offset = np.append(np.zeros(602), -40)
    x, y = X * (np.abs(X) > 1), np.append(ETA[:-1] > 0, True)
    fits = [cw.glmnet(form, y, "binomial", offset=offset) for form in (x, sparse.csc_array(x))]
    assert_allclose(fits[1].beta, fits[0].beta, rtol=0, atol=1e-10)
    assert_allclose(fits[1].dev_ratio, fits[0].dev_ratio, rtol=0, atol=1e-10)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("family", RESPONSES)
def test_a_bootstrap_sample_read_in_place_equals_its_copy(family, container):
    rows, y = np.sort(np.random.default_rng(1).integers(0, 603, 603)), RESPONSES[family]
    in_place = make_fitter({"x": container(X), "y": y, "family": family, "weights": WEIGHTS})(rows)
    copied = cw.glmnet(container(X[rows]), y[rows], family, weights=WEIGHTS[rows])
    assert_allclose(in_place.beta, copied.beta, rtol=0, atol=1e-10)


def test_repeats_and_alphas_read_each_row_once_a_repeat(monkeypatch):
    x, read, part = np.random.default_rng(0).normal(size=(2000, 30)), [], moments.Moments._part
    monkeypatch.setattr(moments.Moments, "_part", lambda self, rows: read.append(len(rows)) or part(self, rows))
    cw.cva_glmnet(x[:, 1:], x.sum(axis=1), alpha=[0.5, 1], repeats=3, nlambda=5, rng=cw.RNG(1))
    assert sum(read) == 3 * 2000


def test_a_large_dense_cv_peaks_below_twice_x():
    x = np.random.default_rng(0).normal(size=(60_000, 40))
    y, options = x[:, 0] + x[:, 1] ** 3 > 0, {"family": "binomial", "nlambda": 3, "lambda_min_ratio": 0.5}
    cw.glmnet(x, y, **options)  # compiling takes memory too
    tracemalloc.start()
    cw.cv_glmnet(x, y, **options, foldid=np.arange(60_000) % 10, parallel=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * x.nbytes
