"""Threads for compiled work, with BLAS held to one thread meanwhile."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_map(function: Callable[[T], U], items: Sequence[T], threads: int) -> Iterator[U]:
    """Results in the order of `items`. After an error no further item is started."""
    if min(threads, len(items)) <= 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads, thread_name_prefix="cvwrapr_py") as pool:
        yield from pool.map(function, items)


@functools.cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """The limit is process-wide, so the first caller sets it and the last lifts it."""

    lock = threading.Lock()
    callers = 0
    limiter: Any = None


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    with _BlasLimit.lock:
        if not _BlasLimit.callers:
            _BlasLimit.limiter = _blas().limit(limits=1)
        _BlasLimit.callers += 1
    try:
        yield
    finally:
        with _BlasLimit.lock:
            _BlasLimit.callers -= 1
            if not _BlasLimit.callers:
                _BlasLimit.limiter.restore_original_limits()
