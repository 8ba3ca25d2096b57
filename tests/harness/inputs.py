"""Inputs for cases: simulated tables, of which one draw each is kept as a CSV file."""

import functools

import numpy as np
import pandas as pd

from tests.harness.case import FIXTURES

SHAPES = {"tall": (120, 6), "wide": (45, 520)}


def simulate(name, seed, shape=None):
    """Correlated predictors in mixed units, with a response of every kind."""
    random = np.random.default_rng(seed)
    n, p = shape or SHAPES[name]
    z = (random.normal(size=(n, p)) + 0.7 * random.normal(size=(n, 1))) * (random.random((n, p)) < 0.7)
    eta = 0.8 * z[:, 0] - 0.6 * z[:, 1] + 0.3 * z[:, 2]
    scores = np.column_stack([eta, -eta, 0.5 * z[:, -1]])
    time = random.exponential(np.exp(-eta)) + 0.01
    columns = {
        "real": 3 + 2 * eta + 1.5 * random.normal(size=n),
        "binary": (random.logistic(size=n) < eta).astype(int),
        "hits": random.binomial(3, 1 / (1 + np.exp(-eta))),
        "misses": random.integers(1, 3, n),
        "count": random.poisson(np.exp(0.3 + 0.5 * eta)),
        "positive": random.gamma(5, np.exp(0.3 * eta) / 5),
        "label": np.array(["b", "A", "a"])[(scores + random.gumbel(size=(n, 3))).argmax(axis=1)],
        **{f"y{k + 1}": (k + 1) * (scores[:, k] + random.normal(size=n)) for k in range(3)},
        "time": time,
        "start": np.round(time * random.uniform(0, 0.6, n), 3),
        "tied": np.ceil(4 * time),
        "status": (random.random(n) < 0.7).astype(int),
        "stratum": random.integers(1, 3, n),
        "weights": random.uniform(0.5, 3, n),
        "offset": 0.3 * random.normal(size=n),
        "foldid": random.permutation(np.arange(n) % 4) + 1,
    }
    x = np.round(z * random.uniform(0.5, 4, p), 2) + 0.0
    return pd.concat([pd.DataFrame(columns).round(6), pd.DataFrame(x).add_prefix("x")], axis=1)


@functools.cache
def stored(name):
    return pd.read_csv(FIXTURES / "inputs" / f"{name}.csv")


def load(name, seed=None):
    """The stored table, or a new one of the same kind."""
    if name is None:
        return None
    return stored(name) if seed is None else simulate(name, seed)


def predictors(table):
    return table.filter(regex=r"^x\d+$").to_numpy(copy=True)
