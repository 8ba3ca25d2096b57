"""Threads for compiled work: stoppable by Ctrl-C, and with other libraries' pools held to one thread."""

from __future__ import annotations

import functools
import os
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ContextDecorator, ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
U = TypeVar("U")

_stop: ContextVar[Any] = ContextVar("stop", default=None)
_NEVER = np.zeros(1, np.int64)


def stop_flag() -> Any:
    """An array whose one entry becomes 1 when this thread's work is no longer wanted."""
    flag = _stop.get()
    return _NEVER if flag is None else flag


def core_count() -> int:
    """The cores that this process may use, within its container's quota. One inside a worker."""
    if _stop.get() is not None:
        return 1
    from joblib import cpu_count

    present: int = cpu_count()
    # joblib gives its processes their share through this variable.
    return min(present, int(os.environ.get("NUMBA_NUM_THREADS", present)))


def _finished(future: Future[U]) -> Future[U]:
    """Wait in short spells. An endless wait misses a stop, and a signal that arrives on another thread."""
    while not future.done() and wait([future], 0.05).not_done:
        if stop_flag()[0]:
            raise CancelledError
    return future


def _on_threads(function: Callable[[T], U], items: Sequence[T], threads: int) -> Generator[U, None, None]:
    flag = np.zeros(1, np.int64)
    with ThreadPoolExecutor(threads, "cvwrapr_py", _stop.set, (flag,)) as pool:
        try:
            futures = [pool.submit(function, item) for item in items][::-1]
            while futures:
                yield _finished(futures.pop()).result()
        finally:
            flag[0] = 1
            pool.shutdown(cancel_futures=True)


def thread_map(function: Callable[[T], U], items: Sequence[T], threads: int) -> Generator[U, None, None]:
    """Results in the order of `items`. After an error or an interrupt, the other threads stop too."""
    if min(threads, len(items)) > 1:
        return _on_threads(function, items, threads)
    return (function(item) for item in items)


@contextmanager
def alongside(function: Callable[[], U]) -> Iterator[Callable[[], U]]:
    """Run `function` on a thread during the block, which gets a call that waits for its result.

    If both fail, the function's error is the one raised.
    """
    flag, context = np.zeros(1, np.int64), copy_context()
    context.run(_stop.set, flag)

    def result() -> U:
        if _finished(future).exception():
            raise CancelledError
        return future.result()

    with ThreadPoolExecutor(1, "cvwrapr_py") as pool:
        future = pool.submit(context.run, function)
        try:
            yield result
        except Exception:
            if error := _finished(future).exception():
                raise error from None
            raise
        finally:
            flag[0] = 1


def interruptibly(function: Callable[[], U]) -> U:
    """Python handles Ctrl-C only on the main thread and outside compiled code, so that thread just waits."""
    if threading.current_thread() is not threading.main_thread():
        return function()
    (result,) = _on_threads(lambda call: call(), [function], 1)
    return result


class _Shared(ContextDecorator):
    def __init__(self, make: Callable[[], AbstractContextManager[Any]]) -> None:
        self._make, self._lock, self._stack, self._inside = make, threading.Lock(), ExitStack(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._stack.enter_context(self._make())
            self._inside += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._stack.close()


def process_wide(make: Callable[[], AbstractContextManager[Any]]) -> Callable[[], Any]:
    """For a context that changes the whole process: the first thread in enters it, and the last out leaves it."""
    shared = _Shared(make)
    return lambda: shared


@functools.lru_cache(maxsize=2)
def _pools(api: str, modules: int) -> Any:
    """Finding the pools is slow, and only an import can load another."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api=api)


def _set_threads(pool: Any, count: int) -> None:
    """threadpoolctl lets only one thread change OpenBLAS, and the last thread out need not be the first one in."""
    from threadpoolctl import OpenBLASController

    OpenBLASController.clear_controlling_thread(force=True)
    pool.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    with ExitStack() as stack:
        for pool in _pools("blas", len(sys.modules)).lib_controllers:
            if (before := pool.num_threads) != 1:
                stack.callback(_set_threads, pool, before)
                _set_threads(pool, 1)
        yield


single_threaded_blas = process_wide(_one_blas_thread)


@contextmanager
def one_core() -> Iterator[None]:
    """Keep users' code on this thread, with whatever BLAS, OpenMP or this package would run for it."""
    token = _stop.set(stop_flag())
    try:
        # OpenMP keeps its limit for each thread.
        with single_threaded_blas(), _pools("openmp", len(sys.modules)).limit(limits=1):
            yield
    finally:
        _stop.reset(token)
