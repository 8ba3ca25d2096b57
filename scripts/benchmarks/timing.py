"""How both sides are timed, and the check that their answers agree."""

import time
import tracemalloc
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

# The best of some runs, of which the first warms up. R compiles nothing, so one long run of it is enough.
R_TIMER = """
best <- function(f) {
  times <- c()
  while (sum(times) < if (length(times) < 3) 4 else 1.5) {
    start <- Sys.time(); f(); times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  min(times)
}
"""


class Timing(NamedTuple):
    """One row's result, in seconds. `gap` is from `difference`, and `goal` is the ratio to reach, if any."""

    ours: float
    peers: dict[str, float]
    gap: str = ""
    goal: float = 0.0
    note: str = ""

    @property
    def ratio(self) -> float:
        return min(self.peers.values()) / self.ours


Rows = dict[str, Callable[[], Timing]]


def timed(function: Callable[[], Any]) -> tuple[Any, float]:
    """The first run's result, and the best time of the later ones."""
    result, times = function(), []
    while sum(times) < (4 if len(times) < 2 else 1.5):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return result, min(times)


def difference(ours: Any, theirs: Any, allowed: float, what: str) -> str:
    gap = np.abs(ours - theirs).max() / np.abs(theirs).max() if np.shape(ours) == np.shape(theirs) else np.inf
    if not gap <= allowed:
        raise ValueError(f"{what}: the answers differ by {gap:.1e}, and {allowed:.0e} is allowed.")
    return f"{gap:.0e}" if gap else "0"


def peak_bytes(function: Callable[[], Any]) -> int:
    """What a call allocates at its peak. Compiled code allocates nothing, so tracemalloc sees it all."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def size_of(x: Any) -> int:
    return x.data.nbytes + x.indices.nbytes + x.indptr.nbytes if sparse.issparse(x) else x.nbytes
