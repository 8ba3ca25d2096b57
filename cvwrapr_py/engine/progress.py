"""A progress bar that appears once a run has proved slow."""

from __future__ import annotations

import sys
import threading
import time
from typing import Any

from cvwrapr_py.base.arguments import flag

_DELAY = 2.0


class Progress:
    """`shown` is True for a bar at once, False for none, and None for a late one where someone is watching."""

    def __init__(self, total: int, shown: Any) -> None:
        self._total, self._done, self._started = total, 0, time.time()
        self._shown = None if shown is None else flag(shown, "progress")
        self._lock = threading.Lock()
        self._bar: Any = None
        self._timer: threading.Timer | None = None

    def __enter__(self) -> Progress:
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        if self._shown:
            self._show()
        elif self._shown is None and watched:
            self._timer = threading.Timer(_DELAY, self._show)
            self._timer.start()
        return self

    def _show(self) -> None:
        from tqdm import tqdm

        class Bar(tqdm):
            monitor_interval = 0  # its thread would outlive the run

        with self._lock:
            self._bar = Bar(total=self._total, unit="fit", leave=bool(self._shown), smoothing=0)
            self._bar.start_t, self._bar.n = self._started, self._done
            self._bar.refresh()

    def advance(self, steps: int = 1) -> None:
        with self._lock:
            self._done += steps
            if self._bar is not None:
                self._bar.update(steps)

    def __exit__(self, *error: object) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer.join()
        if self._bar is not None:
            self._bar.close()
