"""Corners of R's printouts, and `glm`'s controls."""

import numpy as np
import pandas as pd
import pytest

import cvwrapr_py as cw

NOISE = pd.DataFrame(np.random.default_rng(3).normal(size=(60, 4)), columns=["y", "v0", "v1", "v2"])


@pytest.mark.filterwarnings("ignore::cvwrapr_py.FitWarning")
def test_estimates_are_padded_to_the_width_of_their_standard_errors():
    text = str(cw.summary(cw.glm("y ~ x", "binomial", {"x": range(1, 7), "y": [0, 0, 0, 1, 1, 1]})))
    assert "\n             Estimate Std. Error z value Pr(>|z|)\n(Intercept)   -165.32  407521." in text


def test_a_move_between_equal_models_changes_the_deviance_by_zero():
    model = cw.stepAIC(cw.lm("y ~ v0 + v1 + I(v0 / 3 + v1 / 7) + v2", NOISE))
    assert model.anova.loc[2, ["Df", "Deviance"]].tolist() == [0, 0]


def test_glm_takes_its_controls_directly():
    data = NOISE.assign(y=NOISE["y"] > 0)
    with pytest.warns(cw.FitWarning, match="did not converge in 2 iterations"):
        model = cw.glm("y ~ v0", "binomial", data, maxit=2, epsilon=1e-14)
    assert cw.update(model, maxit=50).recipe.control == (1e-14, 50)
