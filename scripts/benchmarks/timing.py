"""How both sides are timed, and the check that their answers agree."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

# The same rule on both sides: after a warm-up, the best of at least 2 runs and 2 seconds.
R_TIMER = """
best <- function(f) {
  times <- c()
  while (length(times) < 2 || sum(times) < 2) {
    start <- Sys.time(); f(); times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  min(times)
}
"""


def timed(function: Callable[[], Any]) -> tuple[Any, float]:
    result, times = function(), []
    while len(times) < 2 or sum(times) < 2:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return result, min(times)


def difference(ours: Any, theirs: Any, allowed: float, what: str) -> str:
    gap = np.abs(ours - theirs).max() / np.abs(theirs).max() if np.shape(ours) == np.shape(theirs) else np.inf
    if not gap <= allowed:
        sys.exit(f"{what}: the answers differ by {gap:.1e}, and {allowed:.0e} is allowed.")
    return f"{gap:.0e}" if gap else "0"
