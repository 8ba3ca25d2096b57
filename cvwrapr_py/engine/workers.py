"""Sending a job to joblib's processes or to a cluster, and getting its results back."""

from __future__ import annotations

import os
import pickle
import platform
import traceback
import uuid
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import nullcontext
from typing import Any

import cloudpickle
import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from cvwrapr_py.base.threads import process_wide

Job = Callable[[Any], Any]
_RESENDS = 3
_opened: dict[str, Job] = {}
# The caller's filters decide, so a worker's own must hide nothing.
_every_warning = process_wide(lambda: warnings.catch_warnings(action="always"))


def _process() -> tuple[str, int]:
    return platform.node(), os.getpid()


def _open(token: str, payload: Any) -> _Parcel:
    # Only the job is kept: joblib waits for its workers to let go of the file behind `payload`.
    if (job := _opened.get(token)) is None:
        _opened.clear()
        job = _opened[token] = pickle.loads(payload)
    return _Parcel(job, token, payload)


class _Parcel:
    """A job with its data, pickled once and unpickled once by each worker.

    The pickle is an array, which joblib's processes share through a file. Dask scatters it, given its size.
    """

    def __init__(self, job: Job, token: str, payload: Any) -> None:
        self.job, self.token, self.payload = job, token, payload

    def __reduce__(self) -> tuple[Any, ...]:
        return _open, (self.token, self.payload)

    def __sizeof__(self) -> int:
        return self.payload.nbytes


def _travels(problem: Exception) -> bool:
    """An exception or warning that cannot be rebuilt in the caller would break the pool, or hang a cluster."""
    try:
        pickle.loads(cloudpickle.dumps(problem))
    except Exception:
        return False
    return True


def _on_worker(parcel: _Parcel, item: Any, caller: tuple[str, int]) -> bytes:
    """The result is pickled here, since joblib's multiprocessing backend could not send a lambda."""
    with nullcontext() if _process() == caller else _every_warning():
        try:
            done = parcel.job(item)
        except Exception as error:
            if _travels(error):
                raise
            failure = "".join(traceback.format_exception(error))  # its notes name the fold
        else:
            if done is not None:
                done = done._replace(warnings=[w if _travels(w) else UserWarning(str(w)) for w in done.warnings])
            return cloudpickle.dumps(done)
    raise RuntimeError(f"A worker met an exception that cannot be pickled:\n{failure}")


def on_workers(job: Job, items: Sequence[Any], jobs: int) -> Generator[Any, None, None]:
    """`job(item)` for each item, in order."""
    payload, finished = np.frombuffer(cloudpickle.dumps(job), np.uint8), 0
    mode = "generator" if get_active_backend()[0].supports_return_generator else "list"
    for resends_left in range(_RESENDS, -1, -1):
        parcel = _Parcel(job, uuid.uuid4().hex, payload)
        calls = (delayed(_on_worker)(parcel, item, _process()) for item in items[finished:])
        try:
            for result in Parallel(jobs, return_as=mode)(calls):
                finished += 1
                yield pickle.loads(result)
            return
        except CancelledError:  # Dask cancels what needs data that only a lost worker held
            if not resends_left:
                raise
