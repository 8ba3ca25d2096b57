"""Files that R wrote, and files that are not what they should be. tests/cases/rds.py checks the fits' numbers."""

import bz2
import contextlib
import gzip
import json
import lzma
import struct

import numpy as np
import pandas as pd
import pytest

import cvwrapr_py as cw
from cvwrapr_py.rds.convert import from_record, to_record
from cvwrapr_py.rds.files import read_record
from cvwrapr_py.rds.notes import ATTRIBUTE
from cvwrapr_py.rds.records import RObject, named_list, numbers
from tests.cases.rds import FOLDER, NOTED
from tests.harness.results import assert_identical

BY_R = FOLDER / "r"


def contents(record, place=""):
    """Every value in a record, by its place. The notes' JSON is opened, and environments and code are not."""
    if record is None or record.kind in ("environment", "function"):
        return {place: repr(record)}
    if place.endswith("/json"):
        return {f"{place}/{name}": value for name, value in json.loads(record.value[0]).items()}
    parts = {f"@{name}": item for name, item in record.attributes.items() if (name, record.kind) != ("names", "list")}
    out = {}
    if record.kind in ("list", "call", "pairlist"):
        parts |= record.fields or {k: item if record.kind == "list" else item[1] for k, item in enumerate(record.value)}
    else:
        out[place] = record.value.tobytes() if isinstance(record.value, np.ndarray) else record.value
    for name, item in parts.items():
        out |= contents(item, f"{place}/{name}")
    return out


def test_a_frame_of_every_type():
    moments = pd.to_datetime(["2024-07-01 12:00:00.25", None, "2024-01-01 00:00:00.0"]).as_unit("us")
    expected = {
        "seq": [3, 2, 1],
        "int": pd.array([1, None, 3]),
        "real": [0.5, np.nan, np.nan],
        "flag": pd.array([True, None, False]),
        "text": ["é中", None, ""],
        "latin": ["é", "a", "b"],
        "deferred": ["1.5", "1e+05", "0.333333333333333"],
        "sorted": [1.0, 2, 3],
        "level": pd.Categorical(["lo", None, "hi"], ["lo", "hi", "unused"], ordered=True),
        "day": np.array(["2024-02-29", "NaT", "1969-12-31"], "M8[s]"),
        "gap": pd.to_timedelta([1, None, 2.5], "h").as_unit("us"),
        "moment": moments.tz_localize("Europe/Paris"),
        "pair.u": [1, 2, 3],
        "pair.v": [4, 5, 6],
    }
    frame = cw.read_rds(BY_R / "frame.rds")
    assert_identical(frame, pd.DataFrame(expected, list("abc")))
    assert np.isnan(frame["real"].to_numpy() + 1).sum() == 2  # with no warning at R's signalling NaN


def test_a_list_with_code_that_must_not_run():
    items = cw.read_rds(BY_R / "list.rds")
    assert_identical(items["matrix"], np.array([[1, 3, 5], [2, 4, 6]]))
    assert_identical(items["named"], pd.DataFrame([[1.5, np.nan]], ["r"], ["a", "b"]))
    assert items["surv"] == cw.stratifySurv(cw.Surv([0, 1], [2, 3], [1, 0]), ["f", "m"])
    assert items["long"].tolist() == [str(k) for k in range(1000, 0, -1)]
    assert items["sparse"].toarray().tolist() == [[0, 5], [0, 0], [0, 7]]
    kinds = [repr(items[name]) for name in ("environment", "call", "builtin", "compiled", "nothing")]
    assert kinds == ["<R environment>", "<R call>", "<R built-in function>", "<R function>", "None"]


def test_rs_fit_prints_plots_and_knows_its_options(x, table):
    cv = cw.read_rds(BY_R / "r45-gaussian.rds")
    assert "cv.glmnet(x = x, y = d$real, foldid = f, keep = TRUE, alpha = 0.5, nlambda = 5)" in repr(cv)
    assert cv.plot().get_ylabel() == "Mean-Squared Error"
    frame = table[[f"x{j}" for j in range(5, -1, -1)]]
    assert_identical(cv.predict(frame), cv.predict(x))
    exact = cw.glmnet(x, table["real"], alpha=0.5, lambda_=[*cv.lambda_, 0.3]).coef(0.3)
    np.testing.assert_allclose(cv.coef(0.3, exact=True, x=x, y=table["real"]), exact, 1e-12)


def test_an_option_that_the_call_does_not_show_is_not_guessed(x, table, tmp_path):
    fit = read_record(BY_R / "r45-gaussian.rds").fields["glmnet.fit"]
    call = RObject("call", [*fit.fields["call"].value[:3], ("alpha", RObject("symbol", "a"))])
    cw.write_rds(named_list(fit.fields | {"call": call}, *fit.classes), tmp_path / "a.rds")
    with pytest.raises(cw.InputError, match="call does not spell out alpha"):
        cw.read_rds(tmp_path / "a.rds").coef(0.3, exact=True, x=x, y=table["real"])


@pytest.mark.parametrize("path", sorted(BY_R.glob("r45*")), ids=lambda path: path.stem)
def test_rs_results_can_be_stored_again(path, tmp_path):
    result = cw.read_rds(path)
    result = result[0] if isinstance(result, list) else result
    cw.write_rds(result, tmp_path / "a.rds")
    assert_identical(result, cw.read_rds(tmp_path / "a.rds"))


def test_format_1_keeps_what_r_has_no_field_for(x, table, foldid):
    cv = cw.read_rds(FOLDER / "format1/binomial.rds")
    assert_identical(cv.classes, (0, 1))
    assert (cv.fit_preval.scale, cv.foldid.tolist()) == ("link", foldid.tolist())
    options = cw.read_rds(FOLDER / "format1/poisson.rds").glmnet_fit.options
    assert (options.excluded.nonzero()[0].tolist(), options.upper.tolist()) == ([1], [0.3] * 6)
    cox, y = cw.read_rds(FOLDER / "format1/kfoldcv.rds"), cw.Surv(table["time"], table["status"])
    np.testing.assert_allclose(cw.computeError(cox.fit_preval, y, cox.lambda_, foldid, "deviance", "cox").cvm, cox.cvm)


@pytest.mark.parametrize(
    "path", sorted(set(FOLDER.glob("format1/*")) - {FOLDER / "format1/data.rds"}), ids=lambda path: path.stem
)
def test_all_that_format_1_stores_is_still_read(path):
    """The notes are named after our own fields. Renaming one would silently give old files its default."""
    record = read_record(path)
    again = contents(to_record(from_record(record)))
    changed = [place for place, value in contents(record).items() if again.get(place, "lost") != value]
    assert [place for place in changed if not place.endswith("/format")] == []


def test_format_1_keeps_the_types_of_data():
    assert_identical(cw.read_rds(FOLDER / "format1/data.rds"), NOTED)


PLAIN = (BY_R / "r45-multinomial.rds").read_bytes()
HEADER = b"X\n" + struct.pack(">3i", 2, 0x40400, 0x20300)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"a,b\n1,2\n", "not an rds file or an R workspace: it starts with b'a,b"),
        (b"X\n1\n2\n3\n", "not an rds file"),
        (gzip.compress(b"RDX3\n" + PLAIN), "Open it with read_rdata"),
        (b"\x28\xb5\x2f\xfd" + PLAIN, "zstd"),
        *((pack(PLAIN)[:-30], "is truncated") for pack in (bytes, gzip.compress, bz2.compress, lzma.compress)),
        ((BY_R / "r45-mgaussian.rds").read_bytes()[:-30], "is truncated"),
        (gzip.compress(PLAIN)[:-8] + bytes(8), "is damaged"),
        *((HEADER + struct.pack(">2i", code, 2**31 - 1), "claims 2,147,483,647 items") for code in (14, 16, 19, 24)),
        (HEADER + struct.pack(">4i", 14, -1, 2**20, 0), "claims 4,503,599,627,370,496 items"),
        (HEADER + struct.pack(">2i", 19, 1) * 50_000, "nested too deeply"),
        (PLAIN + PLAIN, "more follows the object's end"),
        (HEADER + struct.pack(">i", 99), "is damaged"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_says_what_is_wrong(data, message, tmp_path):
    (tmp_path / "bad.rds").write_bytes(data)
    with pytest.raises(cw.InputError, match=f"Cannot read '.*bad.rds'. .*{message}"):
        cw.read_rds(tmp_path / "bad.rds")


def test_a_small_file_that_unpacks_to_more_than_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("cvwrapr_py.base.memory.memory_bytes", lambda: 2**25)
    # Its checksum is wrong, so unpacking it all would give another error.
    (tmp_path / "one.rds").write_bytes(
        gzip.compress(HEADER + struct.pack(">2i", 14, 2**22) + bytes(2**25), 1)[:-8] + bytes(8)
    )
    with pytest.raises(cw.InputError, match="claims 4,194,304 items, which needs"):
        cw.read_rds(tmp_path / "one.rds")
    cw.write_rds([np.zeros(2**16)] * 100, tmp_path / "many.rds")
    with pytest.raises(cw.InputError, match="What it unpacks to needs"):
        cw.read_rds(tmp_path / "many.rds")


@pytest.mark.parametrize("size", [19, 1000])
@pytest.mark.parametrize("name", ["frame", "list", "r45-kfoldcv", "r45-binomial", "r45-mgaussian"])
def test_the_pieces_may_end_anywhere(name, size, monkeypatch):
    whole = contents(read_record(BY_R / f"{name}.rds"))
    monkeypatch.setattr("cvwrapr_py.rds.compression._PIECE", size)
    assert contents(read_record(BY_R / f"{name}.rds")) == whole


def test_gzip_in_several_members_with_padding(tmp_path):
    (tmp_path / "a.rds").write_bytes(gzip.compress(PLAIN[:3]) + gzip.compress(PLAIN[3:]) + bytes(9))
    assert_identical(cw.read_rds(tmp_path / "a.rds"), cw.read_rds(BY_R / "r45-multinomial.rds"))


def test_a_sequence_larger_than_memory(tmp_path):
    data = gzip.decompress((BY_R / "frame.rds").read_bytes())
    (tmp_path / "a.rds").write_bytes(data.replace(struct.pack(">3d", 3, 3, -1), struct.pack(">3d", 1e15, 3, -1)))
    with pytest.raises(cw.InputError, match="sequence of 1,000,000,000,000,000 numbers needs"):
        cw.read_rds(tmp_path / "a.rds")


@pytest.mark.filterwarnings("ignore")
def test_any_cut_or_changed_byte_gives_our_error(tmp_path):
    path, random = tmp_path / "a.rds", np.random.default_rng(1)
    for at in random.integers(len(PLAIN), size=150):
        path.write_bytes(PLAIN[:at])
        with pytest.raises(cw.InputError, match=r"truncated|empty"):
            cw.read_rds(path)
        path.write_bytes(PLAIN[:at] + random.bytes(1) + PLAIN[at + 1 :])
        with contextlib.suppress(cw.InputError):
            cw.read_rds(path)


def test_a_newer_format_and_a_fit_without_its_parts(tmp_path):
    newer = named_list({}, "future").having({ATTRIBUTE: named_list({"format": numbers(3)})})
    for record, message in ((newer, "newer cvwrapr_py, in format 3"), (named_list({}, "elnet", "glmnet"), "'beta'")):
        cw.write_rds(record, tmp_path / "a.rds")
        with pytest.raises(cw.InputError, match=message):
            cw.read_rds(tmp_path / "a.rds")


@pytest.mark.live
def test_square_matrices_of_every_form(r, x, tmp_path):
    code = """
    m <- matrix(c(1, 2, 0, 2, 0, 3, 0, 3, 4), 3); s <- Matrix(m, sparse = TRUE)
    o <- list(s, t(s), triu(s), Matrix::diagN2U(tril(s, -1) + Diagonal(3)), Diagonal(3), Diagonal(x = 1:3), s != 0)
    saveRDS(list(o, glmnet(x[, 1:2], x[, 3], gaussian(), lambda = c(50, 20))), path)
    sapply(o, function(m) as.numeric(as.matrix(m)))
    """
    expected = r(code, x=x, path=str(tmp_path / "a.rds"))
    matrices, fit = cw.read_rds(tmp_path / "a.rds")
    np.testing.assert_array_equal(np.column_stack([m.toarray().ravel("F") for m in matrices]), expected)
    np.testing.assert_allclose(fit.predict(x[:2, :2], s=20), x[:, 2].mean(), 1e-12)


@pytest.mark.live
def test_r_reads_its_own_fit_again_whose_call_holds_a_function(r, x, tmp_path):
    path = str(tmp_path / "a.rds")
    r("saveRDS(glmnet(x[, -1], x[, 1], exclude = function(x, ...) 2, nlambda = 3), path)", x=x, path=path)
    cw.write_rds(cw.read_rds(path), path)
    assert "exclude = function(...)" in "".join(r("capture.output(print(readRDS(path)))", path=path))
