"""The only loop over splits: in sequence, on threads, or on joblib's workers."""

from __future__ import annotations

import contextlib
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cvwrapr_py.errors import CVWarning, InputError, holding_warnings, warn
from cvwrapr_py.inputs.arguments import flag, whole_number
from cvwrapr_py.rng.stream import SharedStream, own_streams_only
from cvwrapr_py.splits import Split
from cvwrapr_py.threads import core_count, single_threaded_blas, thread_map

T = TypeVar("T")
_BAR_DELAY = 2.0
_DREW = (
    "A function draws from a random stream that the folds share, so they ran in sequence to give R's numbers. "
    "To run them in parallel, create an RNG inside the function."
)


class Workers(NamedTuple):
    """`compiled` work releases the GIL and draws nothing. Other work is users' code."""

    jobs: int
    joblib: bool
    compiled: bool
    hold_blas: bool

    @property
    def threads(self) -> int:
        return core_count() if self.jobs < 0 else self.jobs

    def blas(self) -> Any:
        return single_threaded_blas() if self.hold_blas else contextlib.nullcontext()


def choose_workers(parallel: Any, threads: int | None) -> Workers:
    """`threads` is what the learner says that its folds are worth."""
    compiled = threads is not None
    if parallel is None:
        return Workers(threads or 1, False, compiled, compiled)
    if isinstance(parallel, bool | np.bool_):
        jobs = -1 if parallel else 1
    elif (jobs := whole_number(parallel, "parallel", -1)) == 0:
        raise InputError("parallel must be None, True, False or a number of workers, not 0.")
    return Workers(jobs, jobs != 1, compiled, compiled or jobs == 1)


class _Done(NamedTuple):
    value: Any
    warnings: list[Warning]


def _attempt(job: Callable[[Split], T], split: Split) -> _Done:
    with holding_warnings() as held:
        try:
            return _Done(job(split), held)
        except InputError as error:
            raise InputError(f"In fold {split.label!r}: {error}") from None
        except Exception as error:
            error.add_note(f"This happened in fold {split.label!r}.")
            raise


def _attempt_on_worker(job: Callable[[Split], T], split: Split, caller: int) -> _Done | None:
    """None if the job draws from a stream that the folds share."""
    # Another process's warnings would be lost. A thread's arrive by themselves.
    remote = os.getpid() != caller
    catching: Any = warnings.catch_warnings(record=True, action="always") if remote else contextlib.nullcontext([])
    try:
        with catching as caught, own_streams_only():
            value, held = _attempt(job, split)
    except SharedStream:
        return None
    return _Done(value, held + [record.message for record in caught])


def _on_joblib(job: Callable[[Split], T], splits: Sequence[Split], workers: Workers) -> Iterator[_Done]:
    from joblib import Parallel, delayed

    pool = Parallel(workers.jobs, return_as="generator", prefer="threads" if workers.compiled else None)
    results = pool(delayed(_attempt_on_worker)(job, split, os.getpid()) for split in splits)
    for split, done in zip(splits, results, strict=True):
        if done is None:
            # Each fold's draws begin where the last fold's ended, so they are made here, in order.
            done = _attempt(job, split)
            done.warnings.append(CVWarning(_DREW))
        yield done


def _with_bar(results: Iterable[_Done], total: int, progress: bool | None) -> Iterator[_Done]:
    """By default the bar appears once a run has proved slow, and only where someone is watching."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    due = time.monotonic() + (0 if progress else _BAR_DELAY if progress is None and watched else np.inf)
    with contextlib.ExitStack() as stack:
        bar = None
        for count, done in enumerate(results):
            if bar is None and time.monotonic() >= due:
                from tqdm import tqdm

                bar = stack.enter_context(tqdm(total=total, initial=count, unit="fold", leave=bool(progress)))
            if bar is not None:
                bar.update()
            yield done


def run(job: Callable[[Split], T], splits: Sequence[Split], workers: Workers, progress: Any = None) -> list[T]:
    """`job(split)` for each split, in order. A warning that several folds give is issued once."""
    progress = None if progress is None else flag(progress, "progress")
    if workers.joblib:
        results = _on_joblib(job, splits, workers)
    else:
        results = thread_map(lambda split: _attempt(job, split), splits, workers.jobs)
    finished = list(_with_bar(results, len(splits), progress))
    for warning in {(type(w), str(w)): w for done in finished for w in done.warnings}.values():
        warn(warning)
    return [done.value for done in finished]
