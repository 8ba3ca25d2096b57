"""Small draws run as plain Python, and must be the draws that compiled code makes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cvwrapr_py as cw
from cvwrapr_py.base import jit

WEIGHTS = np.arange(300) % 7 + 1.0
DRAWS = {
    "uniform": lambda rng: rng.runif(500, [0, -3], 2),
    "normal": lambda rng: rng.rnorm(500, 1, [0, 2]),
    "exponential": lambda rng: rng.rexp(500, 3),
    "binomial": lambda rng: rng.rbinom(3000, [0, 1, 20, 500, 2**31 - 2], [0.3, 0.9, 1e-9, 1]),
    "poisson": lambda rng: rng.rpois(3000, [0, 3, 10, 40, 1e15]),
    "shuffle": lambda rng: rng.sample(500),
    "huge": lambda rng: rng.sample(4e15, 500),
    "weighted": lambda rng: rng.sample(20, 500, True, WEIGHTS[:20]),
    "alias": lambda rng: rng.sample(300, 500, True, WEIGHTS),
    "distinct": lambda rng: rng.sample(50, prob=WEIGHTS[:50]),
}


@pytest.mark.parametrize("kind", ["Rejection", "Rounding"])
@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_a_draw_is_the_same_compiled_or_not(monkeypatch, draw, kind):
    plain, compiled = cw.RNG(3, kind), cw.RNG(3, kind)
    monkeypatch.setattr(jit, "PLAIN_STEPS", np.inf)
    values = draw(plain)
    monkeypatch.setattr(jit, "PLAIN_STEPS", -1)
    assert_array_equal(draw(compiled), values)
    assert_array_equal(compiled.state, plain.state)
