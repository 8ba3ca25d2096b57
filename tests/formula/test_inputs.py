"""Containers, column types and the caller's data."""

import itertools
import subprocess
import sys
from datetime import datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cvwrapr_py as cw

COLUMNS = {
    "x": [1.5, None, 3.0, -4.0, 5.0, 6.0, 7.0],
    "n": [1, 2, None, 4, 5, 6, 7],
    "g": ["b", "a", "a", "B", None, "a", "b"],
    "flag": [True, False, True, False, True, True, None],
}
EXPECTED = pd.DataFrame(
    [[1, 1.5, 1, 1, 0, 1], [1, -4, 4, 0, 1, 0], [1, 6, 6, 0, 0, 1]],
    index=[0, 3, 5],
    columns=["(Intercept)", "x", "n", "gb", "gB", "flagTRUE"],
    dtype=float,
)
CONTAINERS = {
    "lists": lambda: COLUMNS,
    "arrays": lambda: {name: np.array(values) for name, values in COLUMNS.items()},
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "object": lambda: pd.DataFrame(COLUMNS, dtype=object),
    "nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "arrow-backed": lambda: pa.table(COLUMNS).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow": lambda: pa.table(COLUMNS),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars categorical": lambda: pl.DataFrame(COLUMNS).cast({"g": pl.Categorical}),
    "polars series": lambda: pl.DataFrame(COLUMNS).to_dict(),
}


@pytest.mark.parametrize("make", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gives_the_same_matrix(make):
    pd.testing.assert_frame_equal(cw.model_matrix("~ .", make()), EXPECTED)
    pd.testing.assert_frame_equal(cw.model_matrix("flag ~ . - g - n", make()), EXPECTED.iloc[:, :2])


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(["a", None, "z"], ["z", "unused", "a"]),
        pl.Series(["a", None, "z"], dtype=pl.Enum(["z", "unused", "a"])),
        pd.arrays.ArrowExtensionArray(pa.DictionaryArray.from_arrays([2, None, 0], ["z", "unused", "a"])),
    ],
    ids=["pandas", "polars", "arrow"],
)
def test_declared_levels_keep_their_order(column):
    data = pl.DataFrame({"g": column}) if isinstance(column, pl.Series) else pd.DataFrame({"g": column})
    got = cw.model_matrix("~ g - 1", data)
    assert got.to_dict("list") == {"gz": [0, 1], "gunused": [0, 0], "ga": [1, 0]}


def test_integer_levels_are_spelled_in_full_and_doubles_as_r_prints_them():
    got = cw.model_matrix("~ factor(i) + factor(d)", {"i": [1, 100000], "d": [1.0, 100000.0]})
    assert list(got.columns[1:]) == ["factor(i)100000", "factor(d)1e+05"]


def test_decimals_matrices_and_names_that_are_not_text():
    got = cw.model_matrix("~ . - 1", {0: [Decimal("0.5"), Decimal(2)], "m": np.array([[1, 2], [3, 4]])})
    assert got.to_dict("list") == {"`0`": [0.5, 2], "m1": [1, 3], "m2": [2, 4]}


def test_a_column_of_any_type_can_be_left_out():
    data = pd.DataFrame({"day": pd.to_datetime(["2020-01-01", None]), "same": "a", "x": [1, 2]})
    assert cw.model_matrix("~ . - day - same - 1", data).to_dict() == {"x": {0: 1}}


def test_the_index_shows_the_rows_that_remain():
    data = pd.DataFrame({"x": [1, np.nan, 3]}, index=pd.Index(["r", "s", "r"], name="id"))
    for given in (data, dict(data.items())):
        pd.testing.assert_index_equal(cw.model_matrix("~ x", given).index, data.index[[0, 2]])


def test_no_rows():
    assert cw.model_matrix("~ x * z", pd.DataFrame({"x": [], "z": []})).shape == (0, 4)


def test_the_callers_data_is_neither_changed_nor_shared():
    data = pd.DataFrame({"x": [3.0, 1.0, 2.0, 5.0], "g": pd.Categorical(list("abab"))})
    before = data.copy(deep=True)
    for formula in (
        "~ 0 + x",
        "~ x * relevel(g, 'b') + scale(x) + ns(x, 2) + cut(x, x + 0.5 * c(-1, -1, -1, 1))",
    ):
        got = cw.model_matrix(formula, data)
        got.iloc[:] = 0
        got.index.name = "renamed"
        pd.testing.assert_frame_equal(data, before)


def test_a_column_hides_a_constant_and_never_runs():
    got = cw.model_matrix("~ . + I(T * pi) - 1", {"T": [2], "pi": [3], "exit(1)": [4]})
    assert got.to_dict("list") == {"T": [2], "pi": [3], "`exit(1)`": [4], "I(T * pi)": [6]}


def test_thousands_of_terms():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(3, 3000))).add_prefix("v")
    pd.testing.assert_frame_equal(cw.model_matrix("~ 0 + " + " + ".join(data), data), data)
    pairs = list(itertools.combinations(data.columns[:60], 2))
    products = pd.DataFrame({f"{a}:{b}": data[a] * data[b] for a, b in pairs})
    pd.testing.assert_frame_equal(cw.model_matrix("~ .^2 - . - 1", data.iloc[:, :60]), products)


def test_many_levels():
    codes = np.arange(600) % 300
    got = cw.model_matrix("~ factor(g)", {"g": codes})
    np.testing.assert_array_equal(got.iloc[:, 1:], np.eye(300)[codes, 1:])


def test_polynomial_contrasts_stay_exact_with_many_levels():
    k = 60
    got = cw.model_matrix("~ ordered(g)", {"g": range(k)}).to_numpy()[:, 1:]
    np.testing.assert_allclose(got.T @ got, np.eye(k - 1), atol=1e-13)
    # The last is the alternating binomial pattern that annihilates every lower degree.
    last = np.poly(np.ones(k - 1))[::-1]
    np.testing.assert_allclose(got[:, -1], last / np.linalg.norm(last), atol=1e-13)


def test_poly_of_skewed_data_matches_exact_arithmetic():
    x = np.random.default_rng(0).lognormal(0, 2, 28)
    exact = []
    for k in range(11):
        column = np.array([Fraction(v) ** k for v in x])
        exact.append(column - sum((column @ e) / (e @ e) * e for e in exact))
    want = np.array(exact[1:], dtype=float).T
    got = cw.model_matrix("~ poly(x, 10) - 1", {"x": x})
    np.testing.assert_allclose(got, want / np.linalg.norm(want, axis=0), atol=1e-12)


def test_polars_times_are_not_taken_for_numbers():
    with pytest.raises(cw.InputTypeError, match="datetime values in column 't'"):
        cw.model_matrix("~ t", pl.DataFrame({"t": [datetime(2020, 1, 1)]}, {"t": pl.Datetime("ns")}))


def test_importing_the_package_does_not_load_pandas():
    code = "import sys, cvwrapr_py; assert 'pandas' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
