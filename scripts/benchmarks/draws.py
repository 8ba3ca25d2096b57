"""Random numbers beside R's."""

import functools

import numpy as np

import cvwrapr_py as cw
from scripts.benchmarks.timing import R_TIMER, Rows, Timing, difference, timed
from tests.harness.session import connect

TITLE = "Random numbers"
P = np.arange(5000) % 7 + 1.0
DRAWS = {
    "rnorm(1e6)": lambda: cw.rnorm(1e6),
    "rexp(1e6)": lambda: cw.rexp(1e6),
    "rbinom(1e6, 1, 0.3)": lambda: cw.rbinom(1e6, 1, 0.3),
    "rbinom(1e6, 500, 0.6)": lambda: cw.rbinom(1e6, 500, 0.6),
    "rpois(1e6, 3)": lambda: cw.rpois(1e6, 3),
    "rpois(1e6, 40)": lambda: cw.rpois(1e6, 40),
    "sample(1e6)": lambda: cw.sample(1e6),
    "sample(1e6, replace = TRUE)": lambda: cw.sample(1e6, replace=True),
    "sample(5000, prob = p)": lambda: cw.sample(5000, prob=P),
    "sample(5000, 1e6, TRUE, p)": lambda: cw.sample(5000, 1e6, True, P),
    "replicate(1000, sample(150))": lambda: np.array([cw.sample(150) for _ in range(1000)]).T,
}


def race(code: str) -> Timing:
    cw.set_seed(1)
    values, ours = timed(DRAWS[code])
    r = connect()(R_TIMER + f"set.seed(1); list(values = {code}, time = best(\\() {code}))", p=P)
    return Timing(ours, {"R": r["time"][0]}, difference(values, r["values"], 1e-15, code), 1)


ROWS: Rows = {f"`{code}`": functools.partial(race, code) for code in DRAWS}
