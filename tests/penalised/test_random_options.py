"""Randomly drawn combinations of options, live against R."""

import numpy as np
import pytest

import cvwrapr_py as cw
from tests.harness.calls import curve, in_r, our_path, r_path
from tests.harness.case import assert_same
from tests.harness.draws import draw_arguments
from tests.harness.session import CURRENT, PREVIOUS

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore::UserWarning")]
SHAPES = [(120, 6), (90, 30), (70, 520)]
LIMITS = ("lower_limits", "upper_limits")


def compare(r, arguments, rtol):
    ours, theirs = our_path(arguments), r_path(r, arguments)
    if arguments["family"] == "mgaussian" and "intercept" in arguments:
        ours["nulldev"] = theirs["nulldev"]  # a documented difference
    if np.array_equal(arguments.get("lower_limits"), 0) and "lambda_" not in arguments:
        # R may end such a path early, by rounding.
        ours = {k: v[..., : len(theirs["lambda_"])] if np.ndim(v) else v for k, v in ours.items()}
    assert_same(ours, theirs, rtol)


@pytest.mark.parametrize("draw", range(25))
@pytest.mark.parametrize(
    ("family", "y", "without"),
    [
        ("gaussian", "real", ()),
        ("binomial", "binary", ()),
        ("binomial", "pairs", ()),
        ("poisson", "count", ()),
        ("cox", "surv tied", ("is_sparse", "cox_ties")),
        ("multinomial", "label", LIMITS),
        ("multinomial", "shares", LIMITS),
        ("mgaussian", "matrix", LIMITS),
    ],
)
def test_iterates(family, y, without, draw, open_r, live_seed):
    arguments = draw_arguments([live_seed, draw], family, y, SHAPES, without)
    rounded_in_r = family == "cox" or (family == "multinomial" and "offset" in arguments)
    compare(open_r(PREVIOUS if family == "cox" else CURRENT), arguments, 1e-5 if rounded_in_r else 1e-8)


@pytest.mark.parametrize("draw", range(10))
@pytest.mark.parametrize(
    ("family", "y"),
    [(cw.binomial("probit"), "pairs"), (cw.Gamma("log"), "positive"), (cw.negative_binomial(2), "count")],
    ids=["probit", "Gamma", "negative binomial"],
)
def test_iterates_of_family_objects(family, y, draw, r, live_seed):
    arguments = draw_arguments([live_seed, draw], family, y, SHAPES[:2])
    if "penalty_factor" in arguments and not isinstance(arguments["x"], np.ndarray):
        arguments["penalty_factor"] += 0.1  # R starts a sparse x with unpenalised columns less exactly
    try:
        compare(r, arguments, 1e-8)
    except RuntimeError as error:
        if "cannot correct step size" not in str(error):
            raise
        pytest.skip("R's own step halving fails on this draw")


@pytest.mark.parametrize("draw", range(10))
@pytest.mark.parametrize("y", ["surv tied", "surv strata", "surv tied start strata"])
def test_iterates_of_glmnet_5_for_cox(y, draw, r, live_seed):
    compare(r, draw_arguments([live_seed, draw], "cox", y, SHAPES[:2], cox_solver="5.0"), 1e-8)


@pytest.mark.parametrize("draw", range(10))
@pytest.mark.parametrize("y", ["surv tied strata", "surv tied start"])
def test_converged_cox_answers(y, draw, r, live_seed):
    tight = {"lambda_": [0.1, 0.03], "control": {"thresh": 1e-16}}
    compare(r, draw_arguments([live_seed, draw], "cox", y, [(150, 6)], ("thresh", "dfmax"), **tight), 1e-4)


@pytest.mark.parametrize("draw", range(10))
@pytest.mark.parametrize(("family", "y"), [("gaussian", "real"), ("binomial", "binary"), ("poisson", "count")])
def test_cross_validation(family, y, draw, r, live_seed):
    random = np.random.default_rng([live_seed, draw])
    arguments = draw_arguments(random, family, y, SHAPES, ("lower_limits",)) | {
        "type_measure": random.choice(cw.availableTypeMeasures(family)),
        "nfolds": int(random.integers(3, 12)),
        "grouped": bool(random.random() < 0.7),
        "alignment": random.choice(["lambda", "fraction"]),
    }
    theirs = in_r(r, "set.seed(seed); curve(do.call(cv.glmnet, a))", arguments, seed=draw)
    assert_same(curve(cw.cv_glmnet(**arguments, rng=cw.RNG(draw))), theirs, 1e-8)
