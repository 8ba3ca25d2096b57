"""Training sets that are fitted together give what each gives alone."""

import numpy as np
import pytest

import cvwrapr_py as cw
from cvwrapr_py.learners import formula_batches

MODELS = {
    "lm": lambda t: cw.lm("real ~ x0 + label", t, weights="weights", offset="offset"),
    "logit": lambda t: cw.glm("binary ~ x0 + x1 + label", "binomial", t),
    "probit counts": lambda t: cw.glm("cbind(hits, misses) ~ x0", cw.binomial("probit"), t),
    "Gamma": lambda t: cw.glm("positive ~ x0 + offset(offset)", cw.Gamma("log"), t),
    "a column that samples lack": lambda t: cw.lm("real ~ x0 + lone", t.assign(lone=1.0 * (t.index == 3))),
}


@pytest.mark.filterwarnings("ignore::cvwrapr_py.FitWarning")
@pytest.mark.parametrize("name", MODELS)
def test_a_batch_changes_no_figure(table, name, monkeypatch):
    batches, from_batch = [], formula_batches._FromBatch
    monkeypatch.setattr(formula_batches, "_FromBatch", lambda *given: batches.append(1) or from_batch(*given))
    together = cw.validate(MODELS[name](table), B=20, rng=cw.RNG(1))
    monkeypatch.setattr(formula_batches, "_FEWEST", 10**9)
    count, alone = len(batches), cw.validate(MODELS[name](table), B=20, rng=cw.RNG(1))
    assert len(batches) == count > 0
    np.testing.assert_allclose(together.to_frame(), alone.to_frame(), rtol=1e-9, atol=1e-11)
