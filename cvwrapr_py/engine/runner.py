"""The only loop over splits: in sequence, on threads, or on joblib's workers."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from cvwrapr_py.base.arguments import whole_number
from cvwrapr_py.base.threads import core_count, one_core, single_threaded_blas, thread_map
from cvwrapr_py.engine.progress import Progress
from cvwrapr_py.errors import CVWarning, InputError, InputTypeError, holding_warnings, warn, warning_once
from cvwrapr_py.rng.stream import SharedStream, own_streams_only


class Labelled(Protocol):
    """All that the runner knows of a split: what to call it in a message, or None."""

    @property
    def label(self) -> Any: ...


S = TypeVar("S", bound=Labelled)
T = TypeVar("T")
Job = Callable[[Any], Any]
Parallel = bool | int | None
Folder = str | os.PathLike[str] | None
_DREW = (
    "A function draws from a random stream that the folds share, so they ran in sequence to give R's numbers. "
    "To run them in parallel, create an RNG inside the function."
)


class Run(NamedTuple):
    """The user's `parallel`, `progress` and `checkpoint`, which change how splits are run and never the numbers."""

    parallel: Parallel = None
    progress: bool | Progress | None = None
    checkpoint: Folder = None


INNER = Run(progress=False)  # for splits inside a split


class _Done(NamedTuple):
    value: Any
    warnings: list[Warning]


@contextmanager
def in_fold(label: Any) -> Iterator[None]:
    """Name the split in any error."""
    try:
        yield
    except Exception as error:
        if label is not None and isinstance(error, InputError):
            error.args = (f"In fold {label!r}: {error}",)
        elif label is not None:
            error.add_note(f"This happened in fold {label!r}.")
        raise


def _attempt(job: Job, split: Labelled) -> _Done:
    with holding_warnings() as held, in_fold(split.label):
        return _Done(job(split), held)


def _attempt_alongside(job: Job, configuration: dict[str, Any] | None, split: Labelled) -> _Done | None:
    """None if the job draws from a stream that the folds share. scikit-learn is configured for each thread."""
    configured: Any = nullcontext()
    if configuration is not None:
        from sklearn import config_context

        configured = config_context(**configuration)
    try:
        with own_streams_only(), one_core(), configured:
            return _attempt(job, split)
    except SharedStream:
        return None


class Runner:
    """`threads` is what a compiled learner says that its folds are worth, or None for users' code."""

    def __init__(self, parallel: Any, threads: int | None, checkpoint: Folder = None) -> None:
        if not isinstance(checkpoint, str | os.PathLike | None):
            raise InputTypeError(f"checkpoint must be the path of a folder, not a {type(checkpoint).__name__}.")
        self._compiled, self._remote, self._progress = threads is not None, False, Progress(0, False)
        self.jobs, self._checkpoint = threads or 1, checkpoint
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
            if self._one_core:
                stack.enter_context(one_core())
            elif self._compiled or (self.threads > 1 and not self._remote):
                stack.enter_context(single_threaded_blas())  # from this thread, which alone can undo it
            shared = isinstance(progress, Progress)
            self._progress = progress if shared else stack.enter_context(Progress(fits, progress))
            yield self._progress

    def _results(self, job: Job, splits: Sequence[Labelled]) -> Generator[_Done | None, None, None]:
        if not self._remote and (self._compiled or self.threads == 1):
            return thread_map(functools.partial(_attempt, job), splits, self.threads)
        sklearn = None if self._compiled else sys.modules.get("sklearn")
        attempt = functools.partial(_attempt_alongside, job, None if sklearn is None else sklearn.get_config())
        if not self._remote:
            return thread_map(attempt, splits, self.threads)
        from cvwrapr_py.engine.workers import on_workers

        return on_workers(attempt, splits, self.jobs)

    def _finished(self, job: Job, split: Labelled, results: Iterator[_Done | None]) -> _Done:
        if (done := next(results)) is not None:
            return done
        # Each fold's draws begin where the last fold's ended, so they are made here, in order.
        warn(CVWarning(_DREW))
        return _attempt(job, split)

    def map(
        self,
        job: Callable[[S], T],
        splits: Sequence[S],
        steps: Callable[[T], int] = lambda value: 1,
        lasting: Callable[[T], bool] = lambda value: True,
    ) -> list[T]:
        """`job(split)` for each split, in order.

        `steps` says how far a value moves the progress bar, and `lasting` whether a checkpoint may keep it.
        """
        checkpoint, stored, values = None, {}, []
        if self._checkpoint is not None:
            from cvwrapr_py.engine.checkpoint import Checkpoint

            checkpoint = Checkpoint(self._checkpoint, job, splits)
            stored = checkpoint.load()
        with closing(self._results(job, [s for k, s in enumerate(splits) if k not in stored])) as results:
            for position, split in enumerate(splits):
                finish = functools.partial(self._finished, job, split, results)
                if checkpoint is None:
                    done = finish()
                elif position in stored:
                    done = checkpoint.resume(stored.pop(position)) or _attempt(job, split)
                else:
                    done = checkpoint.record(position, finish, lambda done: lasting(done.value))
                for warning in done.warnings:
                    warn(warning)
                values.append(done.value)
                self._progress.advance(steps(done.value))
            next(results, None)  # lets a pool see that it has finished
        return values
