"""The only loop over splits: in sequence, on threads, or on joblib's workers."""

from __future__ import annotations

import functools
import os
import pickle
import platform
import traceback
import uuid
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from cvwrapr_py.base.arguments import whole_number
from cvwrapr_py.base.threads import core_count, one_core, process_wide, single_threaded_blas, thread_map
from cvwrapr_py.engine.progress import Progress
from cvwrapr_py.errors import CVWarning, InputError, holding_warnings, warn, warning_once
from cvwrapr_py.rng.stream import SharedStream, own_streams_only


class Labelled(Protocol):
    """All that the runner knows of a split: what to call it in a message."""

    @property
    def label(self) -> Any: ...


S = TypeVar("S", bound=Labelled)
T = TypeVar("T")
Job = Callable[[Any], Any]
_DREW = (
    "A function draws from a random stream that the folds share, so they ran in sequence to give R's numbers. "
    "To run them in parallel, create an RNG inside the function."
)


class _Done(NamedTuple):
    value: Any
    warnings: list[Warning]


def _attempt(job: Job, split: Labelled) -> _Done:
    with holding_warnings() as held:
        try:
            return _Done(job(split), held)
        except InputError as error:
            error.args = (f"In fold {split.label!r}: {error}",)
            raise
        except Exception as error:
            error.add_note(f"This happened in fold {split.label!r}.")
            raise


def _attempt_alongside(job: Job, split: Labelled) -> _Done | None:
    """None if the job draws from a stream that the folds share."""
    try:
        with own_streams_only(), one_core():
            return _attempt(job, split)
    except SharedStream:
        return None


def _process() -> tuple[str, int]:
    return platform.node(), os.getpid()


_opened: dict[str, Job] = {}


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


# The caller's filters decide, so a worker's own must hide nothing.
_every_warning = process_wide(lambda: warnings.catch_warnings(action="always"))


def _travels(problem: Exception) -> bool:
    """An exception or warning that cannot be rebuilt in the caller would break the pool, or hang a cluster."""
    import cloudpickle

    try:
        pickle.loads(cloudpickle.dumps(problem))
    except Exception:
        return False
    return True


def _attempt_on_worker(parcel: _Parcel, split: Labelled, caller: tuple[str, int]) -> _Done | None:
    with nullcontext() if _process() == caller else _every_warning():
        try:
            done = _attempt_alongside(parcel.job, split)
        except Exception as error:
            if _travels(error):
                raise
            failure = "".join(traceback.format_exception(error))
        else:
            return done and _Done(done.value, [w if _travels(w) else UserWarning(str(w)) for w in done.warnings])
    raise RuntimeError(f"In fold {split.label!r}, with an exception that cannot be pickled:\n{failure}")


class Runner:
    """`threads` is what a compiled learner says that its folds are worth, or None for users' code."""

    def __init__(self, parallel: Any, threads: int | None) -> None:
        self._compiled, self._remote, self._progress = threads is not None, False, Progress(0, False)
        self.jobs = threads or 1
        if isinstance(parallel, bool | np.bool_):
            self.jobs = -1 if parallel else 1
        elif parallel is not None:
            self.jobs = whole_number(parallel, "parallel", -1024)
        if self.jobs == 0:
            raise InputError("parallel must be None, True, False or a number of workers, not 0.")
        self._one_core = parallel is not None and self.jobs == 1
        if parallel is not None and self.jobs != 1:
            from joblib.parallel import ThreadingBackend, get_active_backend

            backend = get_active_backend(prefer="threads" if self._compiled else None)[0]
            # Our own threads stand in for joblib's, since they can be stopped.
            self._remote = not isinstance(backend, ThreadingBackend)

    @property
    def threads(self) -> int:
        return max(core_count() + 1 + self.jobs, 1) if self.jobs < 0 else self.jobs  # counted as joblib does

    @contextmanager
    def running(self, fits: int, progress: Any) -> Iterator[Progress]:
        """One run: it has one progress bar, and gives each distinct warning once. Runs may share a bar."""
        with ExitStack() as stack:
            stack.enter_context(warning_once())
            if self._one_core or self._compiled:
                stack.enter_context(one_core() if self._one_core else single_threaded_blas())
            shared = isinstance(progress, Progress)
            self._progress = progress if shared else stack.enter_context(Progress(fits, progress))
            yield self._progress

    def _results(self, job: Job, splits: Sequence[Labelled]) -> Generator[_Done | None, None, None]:
        if not self._remote:
            attempt = _attempt if self._compiled or self.threads == 1 else _attempt_alongside
            return thread_map(functools.partial(attempt, job), splits, self.threads)
        import cloudpickle
        from joblib import Parallel, delayed

        parcel = _Parcel(job, uuid.uuid4().hex, np.frombuffer(cloudpickle.dumps(job), np.uint8))
        pool = Parallel(self.jobs, return_as="generator")
        return pool(delayed(_attempt_on_worker)(parcel, split, _process()) for split in splits)

    def map(self, job: Callable[[S], T], splits: Sequence[S]) -> list[T]:
        """`job(split)` for each split, in order."""
        values = []
        with closing(self._results(job, splits)) as results:
            for split, done in zip(splits, results, strict=True):
                if done is None:
                    # Each fold's draws begin where the last fold's ended, so they are made here, in order.
                    warn(CVWarning(_DREW))
                    done = _attempt(job, split)
                for warning in done.warnings:
                    warn(warning)
                values.append(done.value)
                self._progress.advance()
        return values
