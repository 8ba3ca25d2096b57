"""Threads that help one kernel, with steps that are too short to hand out from Python.

The kernel posts a task in blocks, and takes blocks itself until none is left. It never waits for
a helper to arrive, and the result is the same with any number of helpers.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.base.instructions import atomic_read, atomic_write, fetch_add, is_compiled, packed, run_packed
from cvwrapr_py.base.jit import inlined, kernel

_CODE, _ARGUMENTS, _LEFT, _DONE, _HELPED = range(5)
_PATIENCE = 50_000  # looks for a task before a helper rests, which is some tens of microseconds
_MOST_TASKS = 10_000  # before it checks that it still has a core
_SHORTEST_REST, _LONGEST_REST, _BUSY_REST = 2e-5, 1e-3, 0.1  # seconds


def new_team() -> Ints:
    return np.zeros(5, np.int64)


@inlined
def _take_blocks(team: Ints) -> None:
    left = fetch_add(team, _LEFT, -1)
    while left > 0:
        run_packed(team[_CODE], team[_ARGUMENTS], left - 1)
        fetch_add(team, _DONE, 1)
        left = fetch_add(team, _LEFT, -1)


@inlined
def _run(team: Ints, code: int, arguments: int, count: int) -> None:
    if count == 1 or not team[_HELPED]:
        for block in range(count):
            run_packed(code, arguments, block)
        return
    team[_CODE], team[_ARGUMENTS], team[_DONE] = code, arguments, 0
    atomic_write(team, _LEFT, count)
    _take_blocks(team)
    while atomic_read(team, _DONE) < count:
        pass


@inlined
def in_blocks(team: Ints | None, task: Callable[..., None], count: int, arguments: tuple[Any, ...]) -> None:
    """Call `task(block, *arguments)` for each block. With no team there is one block, and less to compile."""
    if team is None:
        task(0, *arguments)
    if team is not None:
        code, address = packed(task, arguments)
        _run(team, code, address, count)


@kernel
def serve(team: Ints) -> int:
    """Take blocks until none has come for a while. Returns the number of tasks that it met, or -1 if it cannot help."""
    if not is_compiled():
        return -1
    team[_HELPED], idle, tasks = 1, 0, 0
    while idle < _PATIENCE and tasks < _MOST_TASKS:
        idle += 1
        if atomic_read(team, _LEFT) > 0:
            _take_blocks(team)
            idle, tasks = 0, tasks + 1
    return tasks


@contextmanager
def helping(team: Ints, helpers: int) -> Iterator[None]:
    done = threading.Event()

    def keep_serving() -> None:
        """A helper with no core of its own only hinders. The signs are time off the core, and no new task."""
        rest = _SHORTEST_REST
        while not done.wait(rest):
            start = time.perf_counter() - time.thread_time()
            if (tasks := serve(team)) < 0:
                return
            if time.perf_counter() - time.thread_time() - start > _LONGEST_REST:
                rest = _BUSY_REST
            else:
                rest = _SHORTEST_REST if tasks > 1 else min(2 * rest, _LONGEST_REST)

    with ThreadPoolExecutor(max(helpers, 1), "cvwrapr_py") as pool:
        try:
            for _ in range(helpers):
                pool.submit(keep_serving)
            yield
        finally:
            done.set()
