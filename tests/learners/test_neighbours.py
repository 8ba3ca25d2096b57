import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cvwrapr_py as cw
from cvwrapr_py.learners import neighbours


@pytest.mark.parametrize(("columns", "values"), [(2, 2), (3, 8), (9, 2)])
def test_among_many_equal_rows_the_first_are_the_neighbours(columns, values, monkeypatch):
    random = np.random.default_rng(1)
    half = random.integers(values, size=(1500, columns)) + 0.5
    x, y = np.vstack([half, -half]), random.normal(size=3000)  # a mean of exactly 0 keeps equal distances equal
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
    learner = cw.makeLearner("regr.kknn", kernel="rectangular", scale=False)
    model = cw.train(learner, cw.makeRegrTask(data=frame, target="y"))
    sizes, search = [], neighbours._candidates
    monkeypatch.setattr(neighbours, "_candidates", lambda *given: sizes.append(given[2]) or search(*given))
    expected = [y[np.argsort(((x - row) ** 2).sum(axis=1), kind="stable")[:7]].mean() for row in x[:500]]
    assert_allclose(cw.predict(model, newdata=frame[:500]).response, expected, rtol=1e-12)
    assert max(sizes) < 200
