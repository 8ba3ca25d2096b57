"""A fresh process, from its start to its first cross-validation."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from scripts.benchmarks.timing import row
from tests.harness.session import CURRENT, ROOT

OURS = """
import cvwrapr_py as cw
cw.set_seed(1)
x = cw.rnorm(1000).reshape(100, 10, order="F")
y = x[:, 0] + cw.rnorm(100)
print(round(cw.cv_glmnet(x, y {}, family="{}").cvm.min(), 6))
"""
THEIRS = """
suppressMessages(library(glmnet)); set.seed(1); x <- matrix(rnorm(1000), 100); y <- x[, 1] + rnorm(100)
cat(round(min(cv.glmnet(x, y {}, family = "{}")$cvm), 6))
"""


def run(command: list[str], runs: int, **variables: str) -> tuple[float, str]:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        printed = subprocess.check_output(command, env=os.environ | variables, cwd=ROOT, text=True)
        times.append(time.perf_counter() - start)
    return min(times), printed.strip()


def table() -> Iterator[str]:
    yield "| A fresh process | First time ever | After that | R |"
    yield "|---|--:|--:|--:|"
    yield row("`import cvwrapr_py`", "", run([sys.executable, "-c", "import cvwrapr_py"], 5)[0], "")
    folder = ROOT / ".r-envs" / CURRENT / "bin"
    for case in (("", "gaussian"), ("> 0", "binomial")):
        with tempfile.TemporaryDirectory() as cache:
            ours = [sys.executable, "-c", OURS.format(*case)]
            (cold, printed), (cached, _) = run(ours, 1, NUMBA_CACHE_DIR=cache), run(ours, 5, NUMBA_CACHE_DIR=cache)
        path = f"{folder}{os.pathsep}{os.environ['PATH']}"
        theirs, wanted = run([str(folder / "Rscript"), "-e", THEIRS.format(*case)], 5, PATH=path)
        if printed != wanted:
            sys.exit(f"The first {case[1]} result is {printed} here and {wanted} in R.")
        cells = (f"{value:#.3g}{' (missed)' * (value > goal)}" for value, goal in ((cold, 8), (cached, theirs)))
        yield row(f"{case[1]} `cv_glmnet`", *cells, theirs)
