"""write_rds and then read_rds give back the whole object."""

import datetime
import os
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import cvwrapr_py as cw
from cvwrapr_py.rds.columns import ConversionWarning
from cvwrapr_py.rds.files import read_record
from cvwrapr_py.rds.records import axis_names
from tests.harness.results import MODELS, arguments, assert_identical, kfoldcv_arguments


@pytest.fixture
def again(tmp_path):
    def through_a_file(value):
        cw.write_rds(value, tmp_path / "a.rds")
        return cw.read_rds(tmp_path / "a.rds")

    return through_a_file


def drawn(axes):
    return [line.get_xydata() for ax in np.ravel(axes) for line in ax.lines]


@pytest.mark.parametrize("model", MODELS)
def test_cv_glmnet(model, table, again):
    given = arguments(table, model)
    cv = cw.cv_glmnet(**given, nfolds=3, keep=True, rng=cw.RNG(1))
    back = again(cv)
    assert_identical(cv, back)
    assert (repr(back), repr(back.glmnet_fit)) == (repr(cv), repr(cv.glmnet_fit))
    assert_identical(*(c.predict(given["x"], type="response", newoffset=given.get("offset")) for c in (cv, back)))
    assert_identical(cv.coef(0.03), back.coef(0.03))
    assert_identical(drawn(cv.plot()), drawn(back.plot()))


@pytest.mark.parametrize("model", ["binomial", "multinomial", "cox strata", "Gamma"])
def test_kfoldcv_with_all_that_it_keeps(model, table, again):
    given, folds = arguments(table, model), np.array(list("wxyz"))[table["foldid"] - 1]
    cv = cw.kfoldcv(**kfoldcv_arguments(given), foldid=folds, keep=True, save_cvfits=True)
    assert_identical(cv, back := again(cv))
    assert_identical(cv.fit_preval, again(cv.fit_preval))
    scored = cw.computeError(back.fit_preval, given["y"], back.lambda_, back.foldid, "deviance", given["family"])
    np.testing.assert_allclose(scored.cvm, cv.cvm, 1e-12)
    assert_identical(scored, again(scored))


@pytest.mark.parametrize(
    "labels",
    [("né", "是"), (False, True), (3, 7), ("3", "7"), (0.1, 1 / 3), tuple(pd.interval_range(0, 2)), ("NA", "")],
)
@pytest.mark.parametrize("family", ["binomial", "multinomial", cw.binomial()])
def test_labels_keep_their_type(labels, family, x, table, again):
    y = pd.Categorical.from_codes(table["binary"], labels)
    fit = cw.glmnet(pd.DataFrame(x, columns=["é", "a b", "`", "中", "V5", "NA"]), y, family, nlambda=4)
    assert_identical(fit, back := again(fit))
    assert_identical(fit.predict(x, 0.01, "class"), back.predict(x, 0.01, "class"))


def test_names_like_rs_defaults_and_exact_refits(x, table, again):
    frame = pd.DataFrame(x, columns=[f"V{j}" for j in range(1, 7)])
    fit = cw.glmnet(frame, table["real"], alpha=0.3, lower_limits=-0.1, nlambda=4, control={"fdev": 0})
    assert_identical(*(f.coef(0.123, exact=True, x=frame.iloc[:, ::-1], y=table["real"]) for f in (fit, again(fit))))


FRAME = pd.DataFrame(
    {
        "real": [0.1, np.nan, -np.inf],
        "single": np.float32([0.1, 2, 3]),
        "int": [1, -2, 3],
        "large": [2**40, 0, -(2**31)],
        "small": np.uint8([1, 2, 3]),
        "nullable": pd.array([1, None, 3], "Int64"),
        "full": pd.array([1, 2, 3], "Int32"),
        "arrow": pd.array([1.5, None, 3], "float64[pyarrow]"),
        "flag": [True, False, True],
        "maybe": pd.array([True, None, False], "boolean"),
        "text": ["é中", None, "NA"],
        "string": pd.array(["a", None, ""], "string"),
        "level": pd.Categorical(["b", None, "a"], ["b", "a", "unused"], ordered=True),
        "code": pd.Categorical([3, 1, 3]),
        "bins": pd.cut([1, 5, 9], 3),
        "day": pd.to_datetime(["2024-02-29", None, "1969-12-31"]),
        "date": [datetime.date(2024, 2, 29), None, datetime.date(1900, 1, 1)],
        "naive": pd.to_datetime(["2024-02-29 01:02:03.000004"] * 3),
        "zoned": pd.to_datetime(["2024-07-01 12:00", None, "2024-01-01 00:00"]).tz_localize("Europe/Paris"),
        "gap": pd.to_timedelta([1.5, None, -3], "h"),
        "complex": [1j, 2, 3],
    }
)
INDEXES = [[7, 0, 3], ["a", "b", "c"], ["a", "a", "a.2"], [5, 5, -1], FRAME["naive"], [[1, 1, 2], ["u", "v", "u"]]]
TIMES = cw.Surv([0, 1, 2], [3, 4, 5], [1, 0, 1])


@pytest.mark.parametrize(
    "value",
    [
        FRAME,
        FRAME.iloc[:0, :5],
        FRAME[[]],
        *(FRAME.iloc[:, :2].set_axis(index) for index in INDEXES),
        pd.DataFrame(np.eye(2), columns=[0, 1]),
        pd.DataFrame(np.eye(2), columns=["a", "a"]),
        pd.DataFrame(np.eye(2), columns=pd.MultiIndex.from_product([["a"], [1, 2]], names=["class", None])),
        FRAME["code"],
        pd.Series([1.5, 2], ["(Intercept)", "x"], name="s0"),
        np.arange(24.0).reshape(2, 3, 4),
        np.arange(6).reshape(2, 3),
        np.float32([1.5]),
        np.array([[True, False]]),
        np.array([["a", "é"]]),
        np.empty((0, 3)),
        np.array([f"{k}é" * (k % 7) if k % 11 else None for k in range(5000)] + ["\t\t" * 20000] * 50, object),
        TIMES,
        cw.stratifySurv(TIMES, pd.Categorical(["z", "a", "m"], ["z", "m", "a"]))[1:],
        {"a": 1, "b": {"c": None, "d": "text", "e": 0.5}, 3: [TIMES, True]},
        cw.PredMat([[0.2, 0.1], [0.7, 0.9]], classes=[False, True]),
        cw.inverse_gaussian(),
        {"": 1, None: 2, 1: 3, "1": 4},
    ],
    ids=lambda value: type(value).__name__,
)
def test_data(value, again):
    assert_identical(value, again(value))


def test_sparse_and_polars(again):
    values = np.random.default_rng(1).normal(size=(30, 4))
    for matrix in (sparse.coo_array(values * (values > 1)).asformat(form) for form in ("csc", "csr", "coo")):
        back = again(matrix)
        assert back.format == matrix.format
        assert_identical(matrix.toarray(), back.toarray())
    frame = pl.DataFrame({"n": [1, None], "s": ["a", None], "e": pl.Series(["a", "z"], dtype=pl.Enum(["z", "a"]))})
    expected = {"n": pd.array([1, None]), "s": ["a", None], "e": pd.Categorical(["a", "z"], ["z", "a"])}
    assert_identical(again(frame), pd.DataFrame(expected))


def test_large_data_spans_several_blocks(again):
    value = np.r_[np.random.default_rng(1).normal(size=200_000), np.zeros(200_000)]
    assert_identical(value, again(value))


def test_what_prediction_needs_and_a_file_cannot_hold_is_refused_by_name(x, table, foldid, again):
    def train(x, y):
        return {"lambda_": [2, 1], "model": object()}

    own = cw.kfoldcv(x, table["real"], train, lambda fit, newx, s: newx[:, :2], foldid=foldid, keep=True)
    link = replace(cw.poisson().link, linkinv=np.exp)
    custom = cw.cv_glmnet(x, table["count"], family=cw.poisson(link), nlambda=3, foldid=foldid)
    for cv, name in ((own, "overallfit holds an object"), (custom, "made of Python functions")):
        with pytest.raises(cw.InputTypeError, match=rf"{name}.*pass result\.without_fits\(\)"):
            again(cv)
        assert_identical(cv.without_fits(), back := again(cv.without_fits()))
        assert_identical(cv.cvm, back.cvm)
    with pytest.raises(cw.InputTypeError, match="made of Python functions"):
        again(replace(cw.poisson(), variance=np.square))


def test_a_path_from_another_library_is_only_numbers(x, table, foldid, again):
    cv = cw.kfoldcv(x, table["real"], cw.glum_path, lambda_=[1, 0.5], foldid=foldid)
    assert_identical(cv, again(cv))


def test_nothing_is_dropped_silently(again):
    with pytest.raises(cw.InputError, match="cannot hold the integer 9007199254740993"):
        again(pd.DataFrame({"id": [2**53 + 1]}))
    with pytest.raises(cw.InputTypeError, match="In column 'mixed': It holds int and str values"):
        again(pd.DataFrame({"mixed": [1, "a"]}))
    with pytest.raises(cw.InputTypeError, match="no sparse matrix of complex"):
        again(sparse.csc_array([[1j]]))
    with pytest.raises(cw.InputError, match="NUL"):
        again(["a\0b", "c"])
    with pytest.warns(ConversionWarning, match="nanoseconds"):
        again(pd.Series(pd.to_datetime(["2024-01-01 00:00:00.000000001"])))


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError("No space left on device")

    path = tmp_path / "a.rds"
    cw.write_rds("old", path)
    with pytest.raises(cw.InputTypeError):
        cw.write_rds(object(), path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        cw.write_rds("new", path)
    assert cw.read_rds(path) == "old"
    assert os.listdir(tmp_path) == ["a.rds"]


def test_a_write_keeps_the_files_mode_and_links_to_it(tmp_path):
    path, link = tmp_path / "a.rds", tmp_path / "link.rds"
    path.touch(0o600)
    link.symlink_to(path)
    cw.write_rds("new", link, compress=False)
    assert (cw.read_rds(path), link.is_symlink(), path.stat().st_mode & 0o777) == ("new", True, 0o600)
    with pytest.raises(cw.InputError, match="is not a file"):
        cw.write_rds(1, tmp_path)
    with pytest.raises(FileNotFoundError, match="does not exist"):
        cw.write_rds(1, tmp_path / "absent/a.rds")


def test_a_write_keeps_the_files_owner_and_spares_a_read_only_file(tmp_path, monkeypatch):
    cw.write_rds("old", path := tmp_path / "a.rds")
    owner = (1, 1) if os.geteuid() == 0 else (os.geteuid(), max([*os.getgroups(), os.getegid()]))
    os.chown(path, *owner)
    cw.write_rds("new", path)
    assert (path.stat().st_uid, path.stat().st_gid) == owner
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write any file
    with pytest.raises(PermissionError, match="is read-only"):
        cw.write_rds("newer", path)
    assert cw.read_rds(path) == "new"


@pytest.mark.parametrize("count", [2, 9, 10, 99, 100, 101, 1234])
def test_unnamed_columns_get_rs_names(count, tmp_path):
    fit = cw.glmnet(np.random.default_rng(1).normal(size=(5, count)), np.arange(5), type_gaussian="covariance")
    cw.write_rds(fit, tmp_path / "a.rds")
    assert axis_names(read_record(tmp_path / "a.rds").fields["beta"], 0) == [f"V{j + 1}" for j in range(count)]
    assert cw.read_rds(tmp_path / "a.rds").x_names is None


@pytest.mark.parametrize("measure", ["rsq", cw.makeMeasure("own", False, fun=lambda response: response.std())])
def test_a_relaxed_result_with_any_measure(measure, x, table, foldid, again):
    cv = cw.cv_glmnet(x, table["real"], type_measure=measure, foldid=foldid, relax=True, nlambda=5)
    back = again(cv)
    assert_identical(back.relaxed, cv.relaxed)
    assert str(back) == str(cv)
