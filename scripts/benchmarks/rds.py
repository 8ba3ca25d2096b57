"""read_rds and write_rds beside readRDS and saveRDS."""

import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

import cvwrapr_py as cw
from scripts.benchmarks.timing import R_TIMER, Rows, Timing, difference, timed
from tests.harness.session import connect

TITLE = "rds files"
# R's code for each object, and for some numbers in it, and our way to the same numbers.
OBJECTS = {
    "`cv.glmnet`, 200 x 20,000, `keep = TRUE`": (
        "x <- matrix(rnorm(4e6), 200); cv.glmnet(x, x[, 1] + rnorm(200), keep = TRUE)",
        "as.matrix(o$glmnet.fit$beta)",
        lambda cv: cv.glmnet_fit.beta,
    ),
    "Ridge path, 100 x 20,000": (
        "x <- matrix(rnorm(2e6), 100); glmnet(x, x[, 1] + rnorm(100), alpha = 0)",
        "as.matrix(o$beta)",
        lambda fit: fit.beta,
    ),
    "`cv.glmnet`, 30,000 x 50, `keep = TRUE`": (
        "x <- matrix(rnorm(1.5e6), 3e4); cv.glmnet(x, x[, 1] + rnorm(3e4), keep = TRUE)",
        "o$fit.preval",
        lambda cv: cv.fit_preval.values,
    ),
    "Frame of 500,000 rows: numbers, factors, dates, text": (
        """n <- 5e5; data.frame(a = rnorm(n), b = round(runif(n), 2), count = rpois(n, 3), flag = runif(n) < 0.5,
        level = factor(sample(letters, n, TRUE)), day = as.Date("2020-01-01") + sample(999, n, TRUE),
        id = paste0("row", sample(n)), state = sample(state.name, n, TRUE))""",
        "o$a + nchar(o$id)",
        lambda frame: (frame["a"] + frame["id"].str.len()).to_numpy(),
    ),
}
IN_R = """
set.seed(1); o <- local({%s}); saveRDS(o, path)
list(values = %s, read = best(function() readRDS(path)), write = best(function() saveRDS(o, path)))
"""


@cache
def race(name: str) -> dict[str, Timing]:
    r, (make, in_r, in_python) = connect(), OBJECTS[name]
    with tempfile.TemporaryDirectory() as folder:
        theirs, ours = Path(folder, "r.rds"), Path(folder, "python.rds")
        peer = r(R_TIMER + IN_R % (make, in_r), path=str(theirs))
        value, reading = timed(partial(cw.read_rds, theirs))
        writing = timed(partial(cw.write_rds, value, ours))[1]
        written = r(f"o <- readRDS(path); {in_r}", path=str(ours))
        size = f"the file is {ours.stat().st_size / theirs.stat().st_size:.2f} times R's"
    gap = difference(np.stack([in_python(value), written]), np.stack([peer["values"]] * 2), 0, name)
    return {
        "read_rds": Timing(reading, {"R": peer["read"].item()}, gap),
        "write_rds": Timing(writing, {"R": peer["write"].item()}, gap, note=size),
    }


ROWS: Rows = {
    f"`{call}`: {name}": lambda name=name, call=call: race(name)[call]
    for name in OBJECTS
    for call in ("read_rds", "write_rds")
}
