"""Draws, and the state of the stream after them."""

import numpy as np

import cvwrapr_py as cw
from tests.harness.case import Case

TIED = np.resize([1, 3, 3, 0, 2, 1, 3], 300).astype(float)
DRAWS = {
    "runif(20, c(0, 1, 2), 2)": lambda g: g.runif(20, [0, 1, 2], 2),
    "rnorm(60, 1:3, c(2, 0))": lambda g: g.rnorm(60, [1, 2, 3], [2, 0]),
    "rexp(40, c(1, 7))": lambda g: g.rexp(40, [1, 7]),
    "rbinom(60, c(1, 0, 40, 9), c(0.3, 0.8, 1))": lambda g: g.rbinom(60, [1, 0, 40, 9], [0.3, 0.8, 1]),
    "rbinom(300, c(100, 500, 1e6), c(0.4, 0.6))": lambda g: g.rbinom(300, [100, 500, 1e6], [0.4, 0.6]),
    "rpois(60, c(0, 0.2, 3, 9.9))": lambda g: g.rpois(60, [0, 0.2, 3, 9.9]),
    "rpois(900, c(10, 12.5, 80, 1e7, 4))": lambda g: g.rpois(900, [10, 12.5, 80, 1e7, 4]),
    "sample(30)": lambda g: g.sample(30),
    "sample(1)": lambda g: g.sample(1),
    "sample(31, 31 / 2)": lambda g: g.sample(31, 31 / 2),
    "sample(letters)": lambda g: g.sample(list("abcdefghijklmnopqrstuvwxyz")),
    "sample(65536, 9, TRUE)": lambda g: g.sample(65536, 9, True),
    "sample(32769, 9)": lambda g: g.sample(32769, 9),
    "tail(sample(2e7, 3e4), 9)": lambda g: g.sample(2e7, 3e4)[-9:],
    "sample(1e12, 9)": lambda g: g.sample(1e12, 9),
    "sample(20, 12, prob = tied[1:20])": lambda g: g.sample(20, 12, prob=TIED[:20]),
    "sample(20, 40, TRUE, tied[1:20])": lambda g: g.sample(20, 40, True, TIED[:20]),
    "sample(300, 60, TRUE, tied)": lambda g: g.sample(300, 60, True, TIED),
    "sample(300, 9, TRUE, rep(1, 300))": lambda g: g.sample(300, 9, True, np.ones(300)),
}


def _case(code, kind):
    def ours(_):
        stream = cw.RNG(-77, kind)
        return {"draws": DRAWS[code](stream), "state": stream.state[:5]}

    def theirs(r, _):
        script = f"set.seed(-77, sample.kind = kind); list(draws = {code}, state = .Random.seed[1:5])"
        return r(script, kind=kind, tied=TIED)

    return Case(f"{code} {kind}", ours, theirs, rtol=1e-15)


CASES = [_case(code, "Rejection") for code in DRAWS] + [_case(code, "Rounding") for code in DRAWS if "sample" in code]
