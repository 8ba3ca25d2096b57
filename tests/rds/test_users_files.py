"""Files as R's users save them: workspaces, fits inside other objects or trimmed, and R's own kinds of column."""

import struct

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from rdata.parser._ascii import ParserASCII

import cvwrapr_py as cw
from cvwrapr_py.rds.convert import from_record, to_record
from cvwrapr_py.rds.files import read_record
from cvwrapr_py.rds.records import ConversionWarning, named_list
from tests.cases.rds import FOLDER
from tests.harness.results import assert_identical

BY_R = FOLDER / "r"


@pytest.fixture(scope="module")
def wrappers():
    return cw.read_rds(BY_R / "wrappers.rds")


@pytest.fixture(scope="module")
def coded():
    return cw.read_rds(BY_R / "coded.rds")


def assert_is_the_lasso(fit, x, table):
    np.testing.assert_allclose(fit.predict(x), cw.glmnet(x, table["real"], nlambda=5).predict(x), 1e-9)


@pytest.mark.parametrize("name", ["workspace.RData", "ascii.rda"])
def test_a_workspace(name, x, table):
    saved = cw.read_rdata(BY_R / name)
    assert list(saved) == ["numbers", "fit", "own"]
    assert_identical(saved["numbers"], np.array([1 / 3, np.nan, -np.inf, 1e-300]))
    assert_is_the_lasso(saved["fit"], x, table)
    assert repr(saved["own"]) == "<R function>"


def test_each_reader_points_to_the_other(tmp_path):
    with pytest.raises(cw.InputError, match="Open it with read_rdata"):
        cw.read_rds(BY_R / "workspace.RData")
    with pytest.raises(cw.InputError, match="Open it with read_rds"):
        cw.read_rdata(BY_R / "frame.rds")
    (tmp_path / "cut.rda").write_bytes((BY_R / "ascii.rda").read_bytes()[:-30])
    with pytest.raises(cw.InputError, match="is truncated"):
        cw.read_rdata(tmp_path / "cut.rda")


def test_hexadecimal_numbers():
    expected = {"numbers": np.array([1 / 3, np.nan, -np.inf, 1e-300]), "z": 0.1 + 2j}
    saved = cw.read_rds(BY_R / "hexadecimal.rds")
    assert saved.pop("n").tolist() == [1, pd.NA]
    assert_identical(saved, expected)


def test_a_fit_inside_unknown_objects(wrappers, x, table):
    for fit in (wrappers["workflow"]["fit"]["fit"]["fit"], wrappers["s4"]["fit"], wrappers["r6"]["self"]["fit"]):
        assert_is_the_lasso(fit, x, table)


def test_the_parts_of_a_record(wrappers):
    workflow, series = wrappers["workflow"], wrappers["series"]
    assert (list(workflow), workflow[1], workflow[-1], "fit" in workflow) == (["fit", 1], 7, 7, True)
    assert repr(workflow) == "<R object of class 'workflow'>\nParts: fit, 1"
    assert (wrappers["r6"].classes, wrappers["s4"]["none"]) == (("Learner", "R6"), None)
    assert (series.value.tolist(), series["tsp"].tolist()) == ([2, 4], [1990, 1991, 1])
    assert wrappers["long"].value == "y ~ " + " + ".join(f"v{j}" for j in range(1, 2001))
    assert cw.read_rds(BY_R / "unknown.rds")["a"] == 1
    with pytest.raises(KeyError, match=r"no part 'fitt'. Did you mean 'fit'"):
        workflow["fitt"]


def test_a_record_says_why_it_cannot_be_used(wrappers, x):
    with pytest.raises(cw.InputError, match=r"'workflow'.* is unknown here"):
        cw.predict(wrappers["workflow"], x)
    with pytest.raises(cw.InputError, match="lacks 'beta' and 'lambda', which prediction needs"):
        cw.predict(wrappers["broken"], x)
    assert "of type 'interval'" in wrappers["between"].reason


def test_an_odd_column_does_not_block_its_frame(wrappers):
    odd = wrappers["odd"]
    assert odd["when"].tolist() == [pd.Timestamp("2024-02-29 01:02:03"), pd.NaT]
    assert [version.tolist() for version in odd["version"]] == [[1, 2], [3, 4]]
    assert (odd["between.time2"].tolist(), odd.attrs) == ([3, 4], {})


def test_a_trimmed_fit_predicts_and_names_what_it_lacks(x, table, tmp_path):
    whole, bare = cw.read_rds(BY_R / "trimmed.rds").values()
    cw.write_rds(bare, tmp_path / "a.rds")
    for cv in (bare, cw.read_rds(tmp_path / "a.rds")):
        assert_identical(cv.predict(x, "lambda.min", "response"), whole.predict(x, "lambda.min", "response"))
        assert_identical(cv.coef("lambda.min"), whole.coef("lambda.min"))
        assert "cannot be printed in full" in repr(cv)
    needs = {
        "lambda.1se": lambda: bare.predict(x),
        "classnames": lambda: bare.predict(x, "lambda.min", "class"),
        "cvm": bare.to_frame,
        "dev.ratio": lambda: bare.glmnet_fit.deviance,
        "call does not spell out": lambda: bare.coef(0.0123, exact=True, x=x, y=table["binary"]),
    }
    for name, use in needs.items():
        with pytest.raises(cw.InputError, match=name):
            use()


@pytest.mark.parametrize(("position", "term"), list(enumerate(["kept", "summed", "named", "m"])))
def test_a_column_means_in_a_formula_what_it_does_in_r(position, term, coded, tmp_path):
    cw.write_rds(coded["frame"], tmp_path / "a.rds")
    for frame in (coded["frame"], cw.read_rds(tmp_path / "a.rds")):
        pd.testing.assert_series_equal(cw.lm(f"y ~ {term}", frame).coef(), coded["coefficients"][position], rtol=1e-10)


def test_a_surv_column_is_a_response(coded):
    frame = coded["frame"].iloc[::-1]
    assert_identical(cw.coxph("s ~ y", frame).coef(), cw.coxph("Surv(s.time, s.status) ~ y", frame).coef())


@pytest.mark.live
def test_r_gets_its_own_columns_back(r, coded, tmp_path):
    cw.write_rds(coded, tmp_path / "a.rds")
    code = """
    a <- readRDS(ours); b <- readRDS(theirs); attr(a$frame, "cvwrapr_py") <- NULL; rownames(b$frame$m) <- NULL
    c(isTRUE(all.equal(a$frame, b$frame)), identical(a$sparse, b$sparse))
    """
    assert r(code, ours=str(tmp_path / "a.rds"), theirs=str(BY_R / "coded.rds")).all()


def test_numbers_become_text_under_the_options_of_their_time(coded):
    expected = [["1e+05", "1.5e-05"], ["100000", "0.000015"], ["100000", "0,000015"]]
    assert [texts.tolist() for texts in coded["text"]] == [[*pair, "NaN", None] for pair in expected]


def test_a_sparse_matrix_keeps_its_names(coded, x, table):
    matrix, names = coded["sparse"], tuple(f"x{j}" for j in range(6))
    assert (matrix.rownames, matrix.colnames) == (("a", "b", "c"), names)
    assert (matrix[[2, 0]].rownames, matrix[1:].colnames, matrix[:, ::-2].colnames) == (("c", "a"), names, names[::-2])
    fit = cw.glmnet(table[list(names[::-1])], table["real"], nlambda=3)
    np.testing.assert_allclose(fit.predict(matrix), fit.predict(x[:3, ::-1]), 1e-12)


def unmarked(path, data, encoding=None):
    """A file of one string in its computer's own encoding, which only version 3 names."""
    header = struct.pack(">3i", 2, 0x30500, 0x20300)
    if encoding:
        header = struct.pack(">4i", 3, 0x40100, 0x30500, len(encoding)) + encoding.encode()
    path.write_bytes(b"X\n" + header + struct.pack(">4i", 16, 1, 9, len(data)) + data)
    return path


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("北京", "GBK"), ("男", "CP936"), ("東京", "EUC-JP"), ("臺北", "BIG5"), ("да", "KOI8-R"), ("Łódź", "ISO-8859-2")],
)
def test_text_in_the_encoding_that_the_file_or_the_user_names(word, encoding, tmp_path):
    data = word.encode(encoding)
    assert cw.read_rds(unmarked(tmp_path / "a.rds", data, encoding)) == word
    assert cw.read_rds(unmarked(tmp_path / "a.rds", data), encoding=encoding) == word


def test_text_in_an_encoding_that_nobody_names(tmp_path):
    assert cw.read_rds(unmarked(tmp_path / "a.rds", "北京".encode(), "ANSI_X3.4-1968")) == "北京"
    with pytest.raises(cw.InputError, match=r"does not say what it is. Pass the encoding"):
        cw.read_rds(unmarked(tmp_path / "a.rds", "北京".encode("gbk")))
    with pytest.warns(ConversionWarning, match="read as Latin-1"):
        assert cw.read_rds(unmarked(tmp_path / "a.rds", "Íñigo".encode("latin1"))) == "Íñigo"
    with pytest.raises(cw.InputError, match="encoding must be the name of one"):
        cw.read_rds(tmp_path / "a.rds", encoding="hex")


@pytest.mark.parametrize("ordered", [False, True])
def test_an_arrow_dictionary_keeps_its_order(ordered, tmp_path):
    column = pa.DictionaryArray.from_arrays([1, None, 0], ["yes", "no", "unused"], ordered=ordered)
    expected = pd.Categorical(["no", None, "yes"], ["yes", "no", "unused"], ordered)
    table = pa.table({"y": column})
    for frame in (table, table.to_batches()[0], table.to_pandas(types_mapper=pd.ArrowDtype)):
        cw.write_rds(frame, tmp_path / "a.rds")
        assert read_record(tmp_path / "a.rds").fields["y"].attribute("levels") == ["yes", "no", "unused"]
        assert_identical(cw.read_rds(tmp_path / "a.rds"), pd.DataFrame({"y": expected}))
    for values in (column, table["y"]):
        cw.write_rds(values, tmp_path / "a.rds")
        assert_identical(cw.read_rds(tmp_path / "a.rds"), pd.Series(expected))


def test_the_private_methods_of_rdata_that_we_replace_are_still_there():
    assert {"_readline", "_parse_array_values", "_parse_vector_value", "parse_string"} <= set(dir(ParserASCII))


def test_a_list_with_axes_keeps_them():
    applied = cw.read_rds(BY_R / "applied.rds")
    assert applied["by_model"].loc["name"].to_dict() == {"a": "a", "b": "b"}
    assert applied["by_model"].loc["coefs", "b"].tolist() == [2, 20]
    assert {name: ends.tolist() for name, ends in applied["by_group"].items()} == {"u": [1, 3], "v": [2, 4]}
    assert applied["plain"].tolist() == [[1, 3], ["a", "b"]]


@pytest.mark.parametrize("removed", ["statlist", "gamma", "name"])
def test_a_relaxed_result_needs_only_its_choices_to_predict(removed, x):
    def trimmed(record):
        kept = {name: trimmed(part) if name == "relaxed" else part for name, part in record.fields.items()}
        return named_list({name: part for name, part in kept.items() if name != removed}, *record.classes)

    whole = read_record(BY_R / "r45-relaxed.rds")
    cv = from_record(trimmed(whole))
    for result in cv, from_record(to_record(cv)):
        assert_identical(result.predict(x), from_record(whole).predict(x))
        with pytest.raises(cw.InputError, match=f"needs {removed}, which was left out"):
            cw.plot(result)
