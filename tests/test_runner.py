import os
import threading
import warnings

import joblib
import numpy as np
import pytest

import cvwrapr_py as cw


def run(train, table, **options):
    def predict(fit, newx, s):
        return np.full((len(newx), 2), fit["value"])

    def train_fun(x, y):
        return {"lambda_": [2, 1], "value": train(y) or 0, "pid": os.getpid()}

    return cw.kfoldcv(table[["x0"]], table["real"], train_fun, predict, foldid=table["foldid"], **options)


def test_closures_run_on_workers_only_when_asked(table):
    shift = 3
    here, there = (run(lambda y: y.mean() + shift, table, parallel=p, save_cvfits=True) for p in (None, 2))
    assert {fit["pid"] for fit in here.cvfitlist} == {os.getpid()}
    assert os.getpid() not in {fit["pid"] for fit in there.cvfitlist}
    assert here.cvm.tolist() == there.cvm.tolist()


@pytest.mark.parametrize("backend", ["loky", "threading"])
@pytest.mark.parametrize("stream", [cw, cw.RNG()], ids=["global", "private"])
def test_functions_that_draw_give_the_same_numbers_on_workers(stream, backend, table):
    stream.set_seed(1)
    expected = [run(lambda y: stream.rnorm(1)[0], table).cvm[0], stream.runif(1)]
    stream.set_seed(1)
    with pytest.warns(cw.CVWarning, match="ran in sequence"), joblib.parallel_config(backend):
        cv = run(lambda y: stream.rnorm(1)[0], table, parallel=2)
    assert [cv.cvm[0], stream.runif(1)] == expected


def test_a_stream_made_inside_a_function_runs_on_workers(table):
    cv = run(lambda y: cw.RNG(1).rnorm(1)[0], table, parallel=2, save_cvfits=True)
    assert os.getpid() not in {fit["pid"] for fit in cv.cvfitlist}


def test_a_workers_warning_arrives_once(table):
    with pytest.warns(UserWarning, match="careful") as caught:
        run(lambda y: warnings.warn("careful", stacklevel=1) if len(y) < 120 else 0, table, parallel=2)
    assert len(caught) == 1


@pytest.mark.parametrize("parallel", [None, 2])
def test_an_error_names_its_fold(parallel, table):
    first_of_three = table.index[table["foldid"] == 3][0]
    with pytest.raises(KeyError, match="in fold 3"):
        run(lambda y: y[first_of_three], table, parallel=parallel)


def test_no_thread_outlives_a_failed_run():
    x, folds = np.random.default_rng(0).normal(size=(3000, 10)), np.arange(3000) % 10
    with pytest.raises(cw.InputError, match="In fold 4"):
        cw.cv_glmnet(x, folds == 4, family="binomial", foldid=folds)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("cvwrapr_py")]


def test_progress(table, capsys):
    run(np.mean, table)
    assert not capsys.readouterr().err
    run(np.mean, table, progress=True)
    assert "4/4" in capsys.readouterr().err
