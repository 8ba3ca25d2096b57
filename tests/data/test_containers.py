"""Data as users bring it gives the result of plain arrays."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import cvwrapr_py as cw
from cvwrapr_py.base.arrays import read_only
from cvwrapr_py.data.collation import sort_levels

X_FORMS = {
    "list": lambda x: x.tolist(),
    "integers": lambda x: x.astype(np.int16),
    "float32": lambda x: x.astype(np.float32),
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "read-only": read_only,
    "nullable": lambda x: pd.DataFrame(x).convert_dtypes(),
    "arrow-backed": lambda x: pd.DataFrame(x).convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda x: pd.DataFrame(x, dtype=object),
    "pandas sparse": lambda x: pd.DataFrame(x).astype(pd.SparseDtype(float, 0)),
    "polars": pl.DataFrame,
    "arrow": lambda x: pa.table({str(j): column for j, column in enumerate(x.T)}),
    **{name: getattr(sparse, name) for name in ("csr_matrix", "csc_array", "coo_array", "lil_matrix", "dok_array")},
}
Y_FORMS = {
    "booleans": lambda y: y == 1,
    "1/2": lambda y: y + 1,
    "text": lambda y: np.array(["no", "Yes"])[y].tolist(),
    "column": lambda y: y[:, None],
    "nullable": lambda y: pd.Series(y, dtype="boolean"),
    "categorical": lambda y: pd.Categorical.from_codes(y + 1, ["unused", "z", "a"]),
    "enum": lambda y: pl.Series(np.array(["z", "a"])[y], dtype=pl.Enum(["z", "a"])),
    "counts": lambda y: pd.DataFrame({"no": 1 - y, "yes": y}),
}


def predictions(x, y, foldid):
    return cw.kfoldcv(x, y, cw.glmnet, family="binomial", foldid=foldid, lambda_=[0.1, 0.01], keep=True).fit_preval


@pytest.mark.parametrize("form", X_FORMS)
def test_x(form, x, table, foldid):
    x, y = np.round(10 * x), table["binary"].to_numpy()
    before = x.copy()
    assert_allclose(predictions(X_FORMS[form](x), y, foldid), predictions(x, y, foldid), rtol=1e-12)
    assert_array_equal(x, before)
    assert x.flags.writeable


@pytest.mark.parametrize("form", Y_FORMS)
def test_y(form, x, table, foldid):
    y = table["binary"].to_numpy()
    assert_array_equal(predictions(x, Y_FORMS[form](y), foldid), predictions(x, y, foldid))


ALPHABETS = {
    "ASCII": [chr(code) for code in range(32, 127)] + ["\t", "\n", "\x01"],
    "Latin": "aAbBéEeÖoz10 _-.(+/\u2013\u2014\u2019\u201c\u0131İiIßsSæøłđñçþðžÅ\u00a0€£°±≥≤\u00d7½²µ",
    "other scripts": "aZ1-\u03b1βΩάжЖёйאבعبकिあアカ가나一二中😀",
}


@pytest.mark.live
@pytest.mark.parametrize("alphabet", ALPHABETS.values(), ids=ALPHABETS)
def test_text_is_ordered_as_in_r(r, live_seed, alphabet):
    random = np.random.default_rng(live_seed)
    words = sort_levels({"".join(random.choice(list(alphabet), random.integers(1, 4))) for _ in range(1500)})
    assert words == r("words[order(words)]", words=words).tolist()


def test_text_beyond_ascii_keeps_its_place():
    for ordered in (["18\u201324", "18+"], ["ia", "iz", "\u0131a", "ja"], ["e", "E", "é", "f"], ["ss", "ß", "st"]):
        assert sort_levels(ordered[::-1]) == ordered


def test_importing_loads_no_heavy_library():
    code = "import sys, cvwrapr_py; print({'numba', 'pyuca', 'pandas', 'scipy', 'matplotlib'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
