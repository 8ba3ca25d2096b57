"""How a run is spread never changes its numbers, and a lost worker costs only time."""

import os

import joblib
import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cvwrapr_py as cw


@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_workers_get_scikit_learns_configuration(backend, x, table, foldid):
    with sklearn.config_context(enable_metadata_routing=True):
        steps = [step.set_fit_request(sample_weight=True) for step in (StandardScaler(), Ridge())]
        path = cw.estimator_path(make_pipeline(*steps), "ridge__alpha", simpler="larger")
        options = {"lambda_": [100, 1], "train_params": {"weights": table["weights"]}, "foldid": foldid}
        with joblib.parallel_config(backend):
            spread = cw.kfoldcv(x, table["real"], path, parallel=2, **options)
        assert_allclose(spread.cvm, cw.kfoldcv(x, table["real"], path, parallel=False, **options).cvm)


def test_a_killed_dask_worker_does_not_end_the_run(tmp_path):
    distributed = pytest.importorskip("distributed")
    x, caller, marker = np.random.default_rng(0).normal(size=(600, 20)), os.getpid(), tmp_path / "killed"

    def train(x, y):
        if os.getpid() != caller and not marker.exists():
            marker.touch()
            os._exit(1)
        return {"lambda_": [2, 1], "mean": y.mean()}

    def run(**options):
        predict = lambda fit, newx, s: np.full((len(newx), 2), fit["mean"])  # noqa: E731
        return cw.kfoldcv(x, x[:, 0], train, predict, foldid=np.arange(600) % 6, **options).cvm

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(n_workers=2, threads_per_worker=1, **local), joblib.parallel_config("dask"):
        assert_allclose(run(parallel=2), run())
    assert marker.exists()
