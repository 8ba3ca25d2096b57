"""A search that skips hopeless drops takes the path of one that fits them all."""

import numpy as np
import pandas as pd
import pytest

import cvwrapr_py as cw
from cvwrapr_py.regression.screening import least_rises

pytestmark = pytest.mark.filterwarnings("ignore::cvwrapr_py.FitWarning")


def _model(seed):
    """Small samples, heavy tails and strong effects, where a Wald test says least about a drop."""
    random = np.random.default_rng(seed)
    n = random.integers(30, 150)
    data = pd.DataFrame(random.standard_t(3, (n, 6)) + random.normal(size=(n, 1))).add_prefix("x")
    data["g"] = random.choice(list("abc"), n)
    eta = data.iloc[:, :3] @ random.normal(size=3) * random.uniform(0, 1.5)
    family = "binomial" if seed % 2 else "poisson"
    data["y"] = (random.logistic(size=n) < eta) * 1 if seed % 2 else random.poisson(np.exp(eta.clip(-3, 3)))
    options = {"weights": random.integers(0, 4, n), "offset": random.normal(size=n) / 3} if seed % 3 else {}
    return cw.glm("y ~ x0 + g + x1 + x2 + x3 + x4 + x5", family, data, **options)


@pytest.mark.parametrize("seed", range(20))
def test_same_path_as_the_printed_search(seed):
    model, options = _model(seed), {"k": 2 + seed % 4, "scope": "~ . + g:x0" if seed % 5 == 0 else None}
    silent, printed = cw.stepAIC(model, **options), cw.stepAIC(model, trace=True, **options)
    pd.testing.assert_frame_equal(silent.anova.to_frame(), printed.anova.to_frame())


@pytest.mark.parametrize("seed", range(20))
def test_no_drop_adds_less_than_its_floor(seed):
    model = _model(seed)
    blocks = list(model.problem.design.spans.values())
    floors = least_rises(model.problem.xt, model.problem.response, model.fit, blocks)
    rises = cw.drop1(model)["Deviance"].to_numpy()[1:] - model.deviance
    assert (floors <= rises + 1e-4).all()
    assert floors.sum() > 0
