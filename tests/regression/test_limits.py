"""Models too large to make are refused before the work begins, through every entry point."""

import numpy as np
import pandas as pd
import pytest

import cvwrapr_py as cw
from cvwrapr_py.base import memory

WIDE = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 101)), columns=["y", *(f"v{j}" for j in range(100))])
ENTRIES = {
    "model_matrix": lambda right, data: cw.model_matrix(f"y ~ {right}", data),
    "lm": lambda right, data: cw.lm(f"y ~ {right}", data),
    "glm": lambda right, data: cw.glm(f"y ~ {right}", data=data),
    "update": lambda right, data: cw.update(cw.lm("y ~ . - id", data), f"~ {right}"),
    "stepAIC": lambda right, data: cw.stepAIC(cw.lm("y ~ . - id", data), f"~ . + {right}"),
}
HUGE = {
    "(. - id)^10": "120 rows and at least 19,415,908,147,835 columns needs .* GiB",
    " * ".join(WIDE.columns[1:41]): "120 rows and at least 1,099,511,627,775 columns needs .* GiB",
    "(. - id)^4": "at least 4,087,975 terms, and the limit is 1,000,000",
    "id:factor(v0):factor(v1):factor(v2)": "120 rows and 207,360,[0-9]+ columns needs [0-9]+ GiB",
}


@pytest.fixture(autouse=True)
def memory_of_8_gib(monkeypatch):
    monkeypatch.setattr(memory, "memory_bytes", lambda: 2**33)


@pytest.mark.parametrize("entry", ENTRIES)
@pytest.mark.parametrize("right", HUGE, ids=lambda right: right[:12])
def test_huge_interactions(entry, right):
    with pytest.raises(cw.InputError, match=HUGE[right]):
        ENTRIES[entry](right, WIDE.assign(id=[f"row {i}" for i in range(120)]))


@pytest.mark.parametrize("entry", ["lm", "glm", "update", "stepAIC"])
def test_a_level_for_each_row_whose_matrix_fits_but_not_its_factorisation(entry):
    with pytest.raises(cw.InputError, match="Fitting 20,000 rows and 20,000 columns needs 12 GiB"):
        ENTRIES[entry]("factor(id)", {"y": np.arange(20_000) % 7, "id": np.arange(20_000)})
