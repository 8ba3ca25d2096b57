"""New rows mean what the fitted ones meant, whatever type and levels their columns come with."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import cvwrapr_py as cw

N = 30
DATA = pd.DataFrame(
    {
        "y": np.random.default_rng(0).normal(size=N),
        "x": np.linspace(-1, 1, N),
        "text": np.resize(["a", "b", "c"], N),
        "group": pd.Categorical(np.resize(["a", "b", "c"], N), ["c", "a", "b"]),
        "grade": pd.Categorical(np.resize(["low", "mid", "high"], N), ["low", "mid", "high"], ordered=True),
        "code": np.resize([5, 20, 100_000], N),
        "zone": pd.Categorical(np.resize([5, 20, 100_000], N)),
    }
)
TERMS = [
    "relevel(text, 'b')",
    "relevel(factor(code), 2)",
    "relevel(group, 'b') * x",
    "I(grade > 'low')",
    "ifelse(x > -2, group, 0)",
    "cbind(grade, x)",
    "factor(code)",
    "I(code > 10)",
    "zone",
    "interaction(zone, x > 0)",
]
FORMS = {
    "lists": lambda row: row.to_dict("list"),
    "polars": lambda row: pl.DataFrame(row.to_dict("list")),
    "floats": lambda row: row.astype({"code": float, "zone": float}),
    "own categories": lambda row: {k: v if k == "x" else pd.Categorical(v) for k, v in row.to_dict("list").items()},
    "numbers as text": lambda row: row.astype({"code": str, "zone": str}),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("term", TERMS)
def test_one_fitted_row_gets_its_fitted_value(term, form):
    model = cw.lm(f"y ~ {term}", DATA)
    predicted = [cw.predict(model, FORMS[form](DATA.iloc[[i]]))[0] for i in range(3)]
    assert_allclose(predicted, model.fitted_values[:3])
