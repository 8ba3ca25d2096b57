"""Cores, BLAS threads and forks."""

import os
import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import cvwrapr_py as cw
from cvwrapr_py.base.threads import core_count, single_threaded_blas


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_gets_its_threads_back_when_the_last_thread_out_was_not_the_first_in():
    entered, left = threading.Event(), threading.Event()

    def stay_longer():
        with single_threaded_blas():
            entered.set()
            left.wait()

    with threadpool_limits(2, "blas"):
        other = threading.Thread(target=stay_longer)
        with single_threaded_blas():
            other.start()
            entered.wait()
        during = blas_threads()
        left.set()
        other.join()
        assert (during, blas_threads()) == ({1}, {2})


@pytest.mark.parametrize("variable", ["LOKY_MAX_CPU_COUNT", "NUMBA_NUM_THREADS"])
def test_cores_are_counted_as_joblib_counts_them_and_within_its_share(monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    assert core_count() == 1


def drawn_by_a_child():
    reading, writing = os.pipe()
    if not (child := os.fork()):
        os.write(writing, cw.runif(2).tobytes())
        os._exit(0)
    os.waitpid(child, 0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        return pipe.read()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_children_share_a_stream_only_if_it_has_a_seed():
    cw.set_seed(None)
    cw.runif(1)
    assert len({drawn_by_a_child() for _ in range(3)}) == 3
    cw.set_seed(1)
    assert {drawn_by_a_child() for _ in range(2)} == {cw.RNG(1).runif(2).tobytes()}
