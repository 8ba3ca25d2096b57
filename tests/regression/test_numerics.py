"""The solvers against definitions: exact arithmetic, and a refit for every move."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cvwrapr_py as cw
from tests.cases import regression as both


def exact_coefficients(x, y):
    """Whole-number least squares, by elimination in fractions."""
    columns = np.column_stack([np.ones(len(y), int), x, y]).astype(object)
    rows = [np.array(list(map(Fraction, row))) for row in (columns.T @ columns)[:-1]]
    for i in range(len(rows)):
        rows[i] = rows[i] / rows[i][i]
        rows = [row if j == i else row - row[i] * rows[i] for j, row in enumerate(rows)]
    return [float(row[-1]) for row in rows]


@pytest.mark.parametrize("n", [60, 30_000])
@pytest.mark.parametrize(("shift", "shared", "rtol"), [(0, 0, 1e-12), (10**8, 0, 1e-9), (0, 10**5, 1e-9)])
def test_columns_far_from_zero_or_almost_collinear(n, shift, shared, rtol):
    random = np.random.default_rng(n)
    x = random.integers(-99, 99, (n, 4)) + shift + shared * random.integers(-99, 99, (n, 1))
    y = x @ [3, -2, 1, 5] + random.integers(-999, 999, n) + 500
    model = cw.lm("y ~ .", pd.DataFrame(x).add_prefix("x").assign(y=y))
    assert_allclose(model.coefficients[1:], exact_coefficients(x, y)[1:], rtol)


@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_units_do_not_matter(data, unit):
    scaled = cw.lm("y ~ x + z", data.assign(x=data["x"] * unit)).coefficients
    assert_allclose(scaled * [1, unit, 1], cw.lm("y ~ x + z", data).coefficients)


@pytest.mark.parametrize("n", [4, 40, 20_000])
def test_later_columns_are_the_aliased_ones(n):
    a, b, c, y = np.random.default_rng(n).normal(size=(4, n))
    data = {"zero": 0 * a, "a": a, "again": 3 * a + 1, "b": b, "sum": a - b, "c": c, "y": y}
    coefficients = cw.lm("y ~ .", data).coefficients.dropna()
    assert list(coefficients.index) == ["(Intercept)", "a", "b", "c"]
    assert_allclose(coefficients, np.linalg.lstsq(np.column_stack([a**0, a, b, c]), y)[0])


def test_many_rows_give_the_fit_of_their_counts(data):
    many = cw.glm("binary ~ x0 + a", "binomial", pd.concat([data] * 2000), control={"epsilon": 1e-13})
    assert_allclose(many.coefficients, cw.glm("binary ~ x0 + a", "binomial", data).coefficients, 1e-7)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("seed", range(3))
def test_each_step_is_the_best_refit(data, family, seed):
    rows, offered = data.sample(70, random_state=seed), {"x", "z", "a", "size", "x0", "x1", "poly(w, 2)"}
    model = cw.glm("count ~ z + a + size", family, rows, weights="y")
    path = cw.stepAIC(model, f"~ {' + '.join(sorted(offered))}").anova
    for step, aic in zip(path["Step"][1:], path["AIC"][1:], strict=True):
        moves = [f"{'-' if term in model.terms else '+'} {term}" for term in offered]
        assert step == min(moves, key=lambda move: cw.update(model, f"~ . {move}").aic)
        model = cw.update(model, f"~ . {step}")
        assert model.aic == pytest.approx(aic)
    assert len(path) > 1


def test_an_addition_is_scored_beside_an_interaction_that_it_relabels():
    x, h, u, noise = np.random.default_rng(1).normal(size=(4, 50))
    model = cw.lm("y ~ x:h", {"x": x, "h": h, "u": u, "y": 3 * x * h + u + noise})
    assert cw.stepAIC(model, "~ . + h + u").anova["Step"].tolist() == ["", "+ u"]


def test_a_gaussian_aic_leaves_out_rows_of_zero_weight(data):
    weighted = cw.glm("y ~ x", data=data, weights="count")
    assert weighted.aic == pytest.approx(cw.update(weighted, subset="count > 0").aic)


HARD = {
    "separated": both.Spec("I(x0 > 0) ~ x0 + z", "binomial"),
    "partly separated": both.Spec("I(binary * flag) ~ flag + x0", "binomial"),
    "far from zero": both.Spec("binary ~ far + x0", "binomial"),
    "raw powers": both.Spec("y ~ poly(z, 9, raw = TRUE)"),
    "nearly aliased": both.Spec("y ~ x + I(x + 1e-9 * z) + I(x + 1e-5 * w)"),
    "zero weights": both.Spec("y ~ x + a", weights="count"),
    "zero trials": both.Spec("cbind(hits, count) ~ x0", "binomial"),
    "halved steps": both.Spec("count ~ I(x0 / 100)", "poisson", "identity", start=[2, 0]),
}


@pytest.mark.live
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", HARD)
def test_hard_fits_stop_where_r_stops(r, table, name):
    data, spec = both.frame(table), HARD[name]
    call = str(spec).replace("[", "c(").replace("]", ")")
    theirs = both.in_r(r, f"m <- {call}; list(b = coef(m), iter = m$iter, aic = AIC(m))", data=data)
    model = spec.ours(data)
    assert_allclose(model.coefficients, theirs["b"], 1e-5)
    assert_allclose(model.aic, theirs["aic"], 1e-8)
    assert theirs["iter"] is None or model.iter == theirs["iter"]
