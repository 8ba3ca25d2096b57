"""What `rcs` keeps and refuses. tests/cases/formula.py checks its numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cvwrapr_py as cw


def test_a_stored_model_keeps_its_knots_for_new_rows(table, tmp_path):
    model = cw.lm("real ~ rcs(x0, 4)", table)
    cw.write_rds(model, tmp_path / "model.rds")
    assert_allclose(cw.read_rds(tmp_path / "model.rds").predict(table[:2]), cw.fitted(model)[:2])


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("rcs(x, 2)", "the number of knots"),
        ("rcs(x, c(1, 1, 2))", "distinct finite knots"),
        ("rcs(x %% 3)", "only 3 distinct values"),
        ("rcs(log(x))", "finite values"),
        ("rcs(ifelse(abs(x - 100) < 95, 100, x), 3)", "the knots coincide"),
    ],
)
def test_refused(term, message):
    with pytest.raises(cw.InputError, match=message):
        cw.model_matrix(f"~ {term}", {"x": np.arange(200)})
