"""`update` remembers a stepwise search, and a search that cannot be repeated is refused."""

import numpy as np
import pandas as pd
import pytest

import cvwrapr_py as cw

pytestmark = pytest.mark.filterwarnings("ignore::cvwrapr_py.CVWarning")
NOISE = pd.DataFrame(np.random.default_rng(3).normal(size=(60, 21)), columns=["y", *(f"v{j}" for j in range(20))])
CHOSEN = cw.stepAIC(cw.lm("y ~ 1", NOISE), cw.lm("y ~ .", NOISE))


def by_cv_glm(model):
    return cw.cv_glm(NOISE, model, K=5, rng=cw.RNG(1)).delta[0]


def by_resample(model):
    return cw.resample(model, cw.makeRegrTask(data=NOISE, target="y"), "CV", rng=cw.RNG(1)).aggr["mse"]


@pytest.mark.parametrize("error", [by_cv_glm, by_resample])
def test_update_keeps_the_terms_and_the_search(error):
    reordered = "~ " + " + ".join(reversed(CHOSEN.terms))
    for model in (cw.update(CHOSEN), cw.update(CHOSEN, data=NOISE), cw.update(CHOSEN, reordered)):
        assert set(model.terms) == set(CHOSEN.terms)
        assert error(model) == pytest.approx(error(CHOSEN))
    forgotten = error(cw.update(CHOSEN, reselect=False))
    assert forgotten == pytest.approx(error(cw.lm(CHOSEN.formula, NOISE)))
    assert forgotten < 0.9 * error(CHOSEN)


BY_HAND = {
    "a term less": lambda: cw.update(CHOSEN, f"~ . - {CHOSEN.terms[0]}"),
    "an offset": lambda: cw.update(CHOSEN, "~ . + offset(v0)"),
    "updated again": lambda: cw.update(cw.update(CHOSEN, "~ . + v0:v1"), data=NOISE),
    "searched again": lambda: cw.stepAIC(cw.update(CHOSEN, "~ . + v0:v1")),
    "as a scope": lambda: cw.stepAIC(cw.lm("y ~ 1", NOISE), CHOSEN),
    "without the other columns": lambda: cw.update(CHOSEN, data=NOISE[["y", *CHOSEN.terms]]),
}


@pytest.mark.parametrize("error", [by_cv_glm, by_resample])
@pytest.mark.parametrize("edit", BY_HAND)
def test_a_search_that_cannot_be_repeated_is_refused(edit, error):
    model = BY_HAND[edit]()
    with pytest.raises(cw.InputError, match=r"update\(model, reselect=False\)"):
        error(model)
    assert error(cw.update(model, reselect=False)) > 0
