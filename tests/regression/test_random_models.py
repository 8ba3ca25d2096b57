"""Randomly drawn models on mixed frames, against R itself: fits, selections and cross-validated errors."""

import numpy as np
import pytest

from tests.cases import regression as both
from tests.harness.case import assert_same
from tests.harness.inputs import simulate

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore::UserWarning")]

NUMBERS = ["x0", "x1", "x2", "z", "`my var`", "Sepal.Width", "log(z)", "I(x3^2)", "poly(w, 2)", "scale(Intercept)"]
FACTORS = ["a", "b", "size", "flag", "unused", "factor(k)", "`1`", "I(x3 > 0)"]
RESPONSES = [
    ("y", None),
    ("log(y)", None),
    ("x", None),
    ("x", "gaussian"),
    ("binary", "binomial"),
    ("cbind(hits, misses)", "binomial", "probit"),
    ("count", "poisson"),
    ("y", "Gamma", "log"),
]


def draw_terms(random, count):
    atoms = list(random.choice(NUMBERS + FACTORS, count, replace=False))
    first, second = random.choice(atoms, 2, replace=False)
    return " + ".join([*atoms, random.choice([f"{first}:{second}", f"{first} * x1", f"b:{second}", "x0"])])


def draw_model(random, right, functions=RESPONSES):
    response, *family = functions[random.integers(len(functions))]
    options = {"weights": "misses", "offset": "w / 2"}
    arguments = {name: value for name, value in options.items() if random.random() < 0.3}
    return both.Spec(f"{response} ~ {right}", *family, **arguments)


def check(r, ours, theirs, spec, *args, **options):
    """Printouts are left to the recorded cases, since a last digit may round either way."""
    try:
        results = ours(spec, *args, **options), theirs(r, spec, *args, **options)
        assert_same(*({k: v for k, v in side.items() if not k.startswith("text")} for side in results), 1e-7)
    except Exception as error:
        error.add_note(f"{spec} {options}")
        raise


@pytest.fixture(params=range(2))
def random(request, live_seed):
    return np.random.default_rng([live_seed, request.param])


@pytest.fixture
def data(random):
    return both.frame(simulate("tall", random, (240, 6)))


def test_fits(r, random, data):
    for _ in range(30):
        spec = draw_model(random, draw_terms(random, 3) + random.choice(["", "", " + gap", " - 1"]))
        if random.random() < 0.3:
            spec.arguments["subset"] = "z < 2.7"
        check(r, both.fit_ours, both.fit_theirs, spec, data)


def test_selections(r, random, data):
    for _ in range(20):
        spec = draw_model(random, draw_terms(random, 3) + random.choice(["", "", "", " - 1"]))
        scope = random.choice([None, f"~ . + {draw_terms(random, 4)}", "~ .^2"], p=[0.3, 0.6, 0.1])
        options = {"k": float(random.choice([1, 2, 2, 5.5])), "steps": 8}
        if random.random() < 0.4:
            options["direction"] = str(random.choice(["both", "forward", "backward"]))
        check(r, both.step_ours, both.step_theirs, spec, data, scope and str(scope), **options)


def test_cross_validation(r, random, data):
    for _ in range(10):
        spec = draw_model(random, draw_terms(random, 2), RESPONSES[3:])
        count, absolute = int(random.choice([3, 7, 10, 50, 120])), random.random() < 0.5
        check(r, both.cv_ours, both.cv_theirs, spec, data.head(120), count, absolute)


def test_crossed_factors_with_empty_cells(r, random, data):
    for right in ("a * six", "x0 * a * size + x + twice", "0 + a:six + x:b", "(x + x0 + twice + six)^2", "six / a"):
        spec, rows = both.Spec(f"y ~ {right}"), data.sample(random.choice([14, 30]), random_state=random)
        theirs = both.in_r(r, f"list(coefficients = coef({spec}))", data=rows)
        assert_same({"coefficients": spec.ours(rows).coefficients}, theirs, 1e-6)
