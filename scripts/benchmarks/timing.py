"""How both sides are timed, and the check that their answers agree."""

import sys
import time
import tracemalloc
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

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


def against(ratio: float, goal: float) -> tuple[str, str]:
    return f"{ratio:.1f}", f"{goal}{' (missed)' * bool(ratio < goal)}"


def row(*cells: Any) -> str:
    """A line of a Markdown table. Numbers are times."""
    return f"| {' | '.join(cell if isinstance(cell, str) else f'{cell:#.3g}' for cell in cells)} |"
