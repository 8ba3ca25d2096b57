"""The progress bar of `trace_it`."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def lambda_bar(total: int, done: Callable[[], int]) -> Iterator[None]:
    """Compiled code cannot call back, so a thread reads how many lambdas are `done`."""
    from tqdm import tqdm

    finished = threading.Event()
    with tqdm(total=total, unit="lambda") as bar:

        def follow() -> None:
            while not finished.wait(0.1):
                bar.update(done() - bar.n)

        thread = threading.Thread(target=follow)
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join()
        bar.total = bar.n = done()  # a path often ends before its last lambda
