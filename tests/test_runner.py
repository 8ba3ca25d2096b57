import os
import subprocess
import sys
import threading
import time
import traceback
import warnings

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info

import cvwrapr_py as cw
from cvwrapr_py.base.threads import alongside, core_count, thread_map
from cvwrapr_py.engine import progress


@pytest.fixture(params=["sequential", "threading", "loky", "dask"])
def backend(request):
    if request.param == "dask":
        request.getfixturevalue("cluster")
    with joblib.parallel_config(request.param):
        yield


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


@pytest.mark.parametrize("stream", [cw, cw.RNG()], ids=["global", "private"])
def test_functions_that_draw_give_the_same_numbers_on_workers(stream, backend, table):
    stream.set_seed(1)
    expected = [run(lambda y: stream.rnorm(1)[0], table).cvm[0], stream.runif(1)]
    stream.set_seed(1)
    with pytest.warns(cw.CVWarning, match="ran in sequence"):
        cv = run(lambda y: stream.rnorm(1)[0], table, parallel=2)
    assert [cv.cvm[0], stream.runif(1)] == expected


def test_a_stream_made_inside_a_function_runs_on_workers(table):
    cv = run(lambda y: cw.RNG(1).rnorm(1)[0], table, parallel=2, save_cvfits=True)
    assert os.getpid() not in {fit["pid"] for fit in cv.cvfitlist}


def test_a_warning_arrives_once(backend, table):
    with pytest.warns(UserWarning, match="careful") as caught:
        run(lambda y: warnings.warn("careful", stacklevel=1) if len(y) < 120 else 0, table, parallel=2)
    assert len(caught) == 1
    with pytest.warns(UserWarning, match="always") as caught:
        run(lambda y: warnings.warn("always", stacklevel=1), table, parallel=2)
    assert len(caught) == 1


def test_an_error_names_its_fold_and_keeps_its_traceback(backend, table):
    first_of_three = table.index[table["foldid"] == 3][0]

    def the_users_function(y):
        return y[first_of_three]

    with pytest.raises(KeyError, match="in fold 3") as caught:
        run(the_users_function, table, parallel=2)
    assert "in the_users_function" in "".join(traceback.format_exception(caught.value))


class Counted(np.ndarray):
    """Notes in a file each time that the whole of it is unpickled."""

    def __reduce__(self):
        return _arrive, (np.asarray(self), getattr(self, "log", None))


def _arrive(values, log):
    if log:
        with open(log, "a") as file:
            print(os.getpid(), file=file)
    return values


@pytest.mark.parametrize("backend", ["loky", "dask"], indirect=True)
def test_x_goes_to_each_worker_once(backend, x, table, tmp_path):
    counted = x.view(Counted)
    counted.log = str(tmp_path / "log")
    cw.kfoldcv(counted, table["real"], lambda x, y: {"lambda_": 1}, lambda fit, newx, s: newx[:, 0], parallel=2)
    arrivals = (tmp_path / "log").read_text().split()
    assert 1 <= len(arrivals) == len(set(arrivals)) <= 2


@pytest.mark.parametrize("backend", ["threading", "loky", "dask"], indirect=True)
def test_workers_use_one_core_each(backend, table):
    def widest(y):
        return max(core_count(), *(pool["num_threads"] for pool in threadpool_info()))

    cv = run(widest, table, parallel=2, save_cvfits=True)
    assert max(fit["value"] for fit in cv.cvfitlist) == 1


INTERRUPTED = """
import signal, sys, threading, numpy as np, cvwrapr_py as cw
from cvwrapr_py.elnet import solve
signal.signal(signal.SIGINT, signal.default_int_handler)
random = np.random.default_rng(0)
x = random.normal(size=(400, 1)) + 1e-6 * random.normal(size=(400, 300))
endless = dict(family="binomial", lambda_=[1e-12, 0], thresh=1e-300, maxit=10**15)
y, follow, calls = random.random(400) < 0.5, solve.follow_compiled, []

def interrupt_the_endless_call(likelihood, design, s, *more):
    calls.append(1)
    if len(calls) <= int(sys.argv[1]):
        s.run["thresh"] = 1
    elif len(calls) == int(sys.argv[1]) + 1:
        timer.start()
    return follow(likelihood, design, s, *more)

cw.glmnet(x, y, "binomial", nlambda=1)
timer = threading.Timer(0.2, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT))
solve.follow_compiled = interrupt_the_endless_call
try:
    cw.cv_glmnet(x, y, **endless)
except KeyboardInterrupt:
    timer.join()
    print(threading.active_count())
"""


@pytest.mark.skipif(os.name == "nt", reason="needs pthread_kill")
@pytest.mark.parametrize("quick_fits", [0, 1], ids=["in the first fit", "in the folds"])
def test_ctrl_c_stops_compiled_code_and_its_threads(quick_fits):
    done = subprocess.run([sys.executable, "-c", INTERRUPTED, str(quick_fits)], capture_output=True, timeout=120)
    assert done.stdout == b"1\n", done.stderr


def test_a_fold_that_waits_for_the_fit_to_all_rows_can_be_stopped():
    ended, waiting = threading.Event(), threading.Event()

    def fold(first):
        if first:
            waiting.wait()
            raise KeyboardInterrupt
        waiting.set()
        return overall()

    with alongside(lambda: ended.wait(20)) as overall:
        with pytest.raises(KeyboardInterrupt):
            list(thread_map(fold, [True, False], 2))
        ended.set()
        assert overall()


def test_no_thread_outlives_a_failed_run():
    x, folds = np.random.default_rng(0).normal(size=(3000, 10)), np.arange(3000) % 10
    with pytest.raises(cw.InputError, match="In fold 4"):
        cw.cv_glmnet(x, folds == 4, family="binomial", foldid=folds)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("cvwrapr_py")]


def test_progress(table, capsys):
    run(np.mean, table)
    assert not capsys.readouterr().err
    run(np.mean, table, progress=True)
    assert "5/5" in capsys.readouterr().err


def test_a_bar_appears_in_a_terminal_once_a_run_is_slow(table, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(progress, "_DELAY", 600)
    before = set(threading.enumerate())
    run(np.mean, table)
    assert not capsys.readouterr().err

    def wait_for_the_bar(y):
        for _ in range(600 * (len(y) == 120)):
            if "0/5" in capsys.readouterr().err:
                return 1
            time.sleep(0.05)

    monkeypatch.setattr(progress, "_DELAY", 0.01)
    assert run(wait_for_the_bar, table).overallfit["value"] == 1
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("backend", ["loky", "dask"], indirect=True)
def test_what_cannot_be_pickled_still_arrives(backend, table):
    class Odd(UserWarning):
        def __init__(self, first, second):
            super().__init__(f"{first} {second}")

    def fail(y):
        if len(y) < 120:
            raise Odd("very", "odd")

    with pytest.raises(RuntimeError, match=r"(?s)Odd: very odd.*in fold \d"):
        run(fail, table, parallel=2)
    with pytest.warns(UserWarning, match="very odd"):
        run(lambda y: warnings.warn(Odd("very", "odd"), stacklevel=1) if len(y) < 120 else 0, table, parallel=2)
