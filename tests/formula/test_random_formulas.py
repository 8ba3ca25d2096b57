"""Randomly drawn formulas on mixed frames, against R itself."""

import numpy as np
import pytest

from tests.cases.formula import mixed_frame, ours, theirs
from tests.harness.case import assert_same
from tests.harness.inputs import simulate

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore::UserWarning")]

COLUMNS = ["y", "x", "z", "w", "a", "b", "size", "flag", "unused", "gap", "hole", "`my var`", "`1`"]
CALLS = ["log(z)", "I(x^2)", "factor(k)", "poly(w, 2)", "ns(x, 2)", "scale(gap)", "offset(w)", "(x > 3)"]
RESPONSES = ["", "y", "y", "b", "log(y)", "gap", "cbind(y, z)", "Surv(time, status)"]


def draw_terms(random, atoms, depth):
    if depth == 0 or random.random() < 0.15:
        return random.choice(["0", "1", "-1"]) if random.random() < 0.06 else random.choice(atoms)
    left, right = (draw_terms(random, atoms, depth - 1) for _ in range(2))
    symbol = random.choice(["+", "+", "+", "+", "-", "*", ":", ":", "/", "%in%", "^"])
    if symbol == "^":
        return f"({left} + {right})^{random.integers(2, 5)}"
    return f"({left} {symbol} {right})" if random.random() < 0.5 else f"{left} {symbol} {right}"


def draw_number(random, depth):
    if depth == 0:
        return random.choice(["x", "z", "k", "gap", "flag", "2", "0.5", "1e-4", "100000", "3L"])
    left, right = draw_number(random, depth - 1), draw_number(random, random.integers(depth))
    form = random.choice(["{}+{}", "{}-{}", "{} * {}", "({}) / z", "-{}", "({})^2", "abs({})", "z ^ -k * {}"])
    return form.format(left, right)


def draw_truth(random):
    tests = [f"{draw_number(random, 1)} {random.choice(['<', '>=', '==', '!='])} {k}" for k in range(3)]
    return random.choice(["{} & {} | {}", "{} | {} & !{}", "!({} | {}) & {}"]).format(*tests)


def check(r, formula, data):
    try:
        assert_same(ours(formula, data), theirs(r, formula, data), 1e-10)
    except Exception as error:
        error.add_note(formula)
        raise


@pytest.mark.parametrize("batch", range(8))
def test_term_algebra(r, live_seed, batch):
    random = np.random.default_rng([live_seed, batch])
    data = mixed_frame(simulate("tall", random), n=30)
    for _ in range(50):
        atoms = random.choice(COLUMNS + CALLS, 5, replace=False)
        ending = random.choice(["", "", " - 1", " + 0"])
        check(r, f"{random.choice(RESPONSES)} ~ {draw_terms(random, atoms, 3)}{ending}", data)


def test_dots(r, live_seed):
    random = np.random.default_rng(live_seed)
    data = mixed_frame(simulate("tall", random), n=30)[["y", "x", "b", "gap", "flag", "my var"]]
    for _ in range(100):
        right = draw_terms(random, [".", ".", "x", "b", "log(y)", "flag"], 2)
        check(r, f"{random.choice(['', 'y', 'log(y)', 'cbind(y, gap)'])} ~ {right}", data)


def test_expressions(r, live_seed):
    random = np.random.default_rng(live_seed)
    data = mixed_frame(simulate("tall", random), n=30)
    for _ in range(100):
        check(r, f"~ 0 + I({draw_number(random, 3)} + w)", data)
        check(r, f"~ I({draw_truth(random)} | w > 0.3)", data)
