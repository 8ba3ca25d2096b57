"""What a stored result leaves out, refuses and shares, and how its class is found again."""

import dataclasses
import gzip
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import cvwrapr_py as cw
from cvwrapr_py.base.result import Result
from cvwrapr_py.rds import classes
from cvwrapr_py.regression import recipe
from tests.harness.every_result import DATA, FOLDS, SECRET, THREE, X, task
from tests.harness.results import assert_identical


@pytest.fixture
def again(tmp_path):
    def through_a_file(value, edit=bytes):
        cw.write_rds(value, path := tmp_path / "a.rds", compress=False)
        path.write_bytes(edit(path.read_bytes()))
        return cw.read_rds(path)

    return through_a_file


@pytest.fixture
def define(monkeypatch):
    """Adds a kind of result to the package, as a later version might."""
    monkeypatch.setattr(classes, "_found", {})

    def new_kind(name, fields, **members):
        members["to_frame"] = lambda self: pd.DataFrame()
        cls = dataclasses.make_dataclass(name, fields, bases=(Result,), namespace=members, frozen=True, eq=False)
        cls.__module__ = recipe.__name__
        monkeypatch.setattr(recipe, name, cls, raising=False)
        classes._found.clear()
        return cls

    return new_kind


VALUES = [
    (1, 2.5, "a", None, True, 2**70, -(2**31), np.float32(0.1), np.int64(3), np.str_("é"), b"\0", Decimal("0.1")),
    [(), [], {}, ("a",), [1, 2], {3, 1}, frozenset("ab"), range(1, 9, 2), slice(None, 3), pd.Timestamp(2024, 2, 29)],
    {"": 1, "names": {(1, "a"): [None], 0.5: "half"}},
    [np.arange(6.0).reshape(2, 3), np.zeros((0, 2)), np.array([True]), np.uint64([[2**63, 1]]), np.int32([-(2**31)])],
    [np.array([["a", "bc"]]), np.array([1, "a", None], object), np.array(["2024-02-29"], "M8[D]"), np.array([1j])],
    [pd.DataFrame({"k": [1, None, (2, 3)], "n": [1, 2, 3]}, list("abc")), pd.Series({"k": 3, "kernel": "rbf"})],
    [pd.Series([0.5], name="one"), pd.Index(["a", "b"], name="term"), pd.Categorical(["b"], ["b", "a"], True)],
]


@pytest.mark.parametrize("value", VALUES)
def test_a_new_kind_of_result_needs_no_converter(value, define, again):
    kind = define("Novel", ["value"])
    back = again(kind(value))
    assert type(back) is kind
    assert_identical(back.value, value)


def test_arrays_keep_their_order_in_memory_and_stay_shared(define, again):
    rows, columns = np.ones((2, 3)), np.ones((2, 3), order="F")
    back = again(define("Novel", ["value", "own"])((rows, columns, rows), rows))
    assert (back.value[0].flags.c_contiguous, back.value[1].flags.f_contiguous) == (True, True)
    assert back.value[0] is back.value[2]
    assert not back.own.flags.writeable


def test_a_later_version_may_rename_a_class_and_its_fields_and_add_some(define, tmp_path, monkeypatch):
    cw.write_rds(define("Novel", ["old"])(3), path := tmp_path / "a.rds")
    monkeypatch.delattr(recipe, "Novel")
    with pytest.raises(cw.InputError, match="holds a 'Novel' with the fields old, which this cvwrapr_py does not have"):
        cw.read_rds(path)
    later = define("Later", ["new", ("added", int, 7)], _former_names={"Novel": "Later", "old": "new"})
    back = cw.read_rds(path)
    assert (type(back), back.new, back.added) == (later, 3, 7)


@pytest.mark.parametrize("name", [b"Popen", b"RNG__", b"RFit_"])
def test_a_file_opens_only_the_classes_that_can_be_stored(name, define, again):
    with pytest.raises(cw.InputError, match="which this cvwrapr_py does not have"):
        again(define("Novel", ["value"])(1), lambda data: data.replace(b"Novel", name))


def test_a_users_subclass_is_not_stored_as_if_it_were_ours(again):
    class Mine(cw.CVResult):
        pass

    with pytest.raises(cw.InputTypeError, match="a Mine, which is neither data nor a result of this package"):
        again(Mine(np.ones(1), np.ones(1), np.ones(1), 0, 0, "mse"))


def test_a_benchmark_adds_a_learner_as_if_it_had_not_been_stored(again):
    first = cw.benchmark([LogisticRegression(), "classif.lda"], task(), THREE, ["mmce", "auc"], rng=cw.RNG(1))
    assert_identical(again(first).add("classif.naiveBayes").to_frame(), first.add("classif.naiveBayes").to_frame())


def test_a_function_that_only_made_the_result_is_named_when_it_is_needed(again):
    def misses(truth, response):
        return np.mean(truth != response)

    first = cw.benchmark("classif.lda", task(), THREE, cw.makeMeasure("own", True, fun=misses), rng=cw.RNG(1))
    back = again(again(first))
    assert str(back) == str(first)
    with pytest.raises(cw.InputError, match=r"needs function \(misses\), which was left out"):
        back.add("classif.naiveBayes")


def test_another_librarys_model_is_refused_with_the_way_to_leave_it_out(again):
    with pytest.raises(cw.InputTypeError, match=r"holds a LogisticRegression, .* Pass models=False"):
        again(cw.resample(LogisticRegression(), task(), THREE, models=True))
    with pytest.raises(cw.InputTypeError, match=r"holds a LogisticRegression, .* joblib\.dump"):
        again(cw.train(LogisticRegression(), task()))


def test_a_search_keeps_its_candidates_and_no_other_column(again):
    chosen = cw.stepAIC(cw.lm("real ~ 1", DATA), "~ x0 + x1 + weights", trace=0)
    back = again(chosen, lambda data: b"" if SECRET.encode() in data else data)
    assert list(back.recipe.data) == ["real", "weights", "x0", "x1"]
    with pytest.warns(cw.CVWarning):
        assert_identical(*(cw.cv_glm(DATA, model, K=3, rng=cw.RNG(1)).delta for model in (chosen, back)))
    assert_identical(cw.update(back, ". ~ . + x0:x1").coef(), cw.update(chosen, ". ~ . + x0:x1").coef())


def test_a_column_that_is_left_out_still_drops_its_missing_rows(again):
    data = DATA[["real", "x0", "name"]].assign(name=DATA["name"].where(DATA["x0"] > -2))
    model = cw.lm("real ~ . - name", data)
    assert cw.update(again(model)).nobs == model.nobs < len(data)


def test_a_stored_model_matrix_still_tells_its_basis_from_another(again):
    own, other = (again(cw.model_matrix("~ poly(x0, 2) - 1", rows)) for rows in (DATA, DATA[:9]))
    fit = again(cw.glmnet(own, DATA["real"]))
    assert fit.predict(own, s=0.1).shape == (len(DATA),)
    with pytest.raises(cw.InputError, match=r"poly\(x0, 2\)"):
        fit.predict(other)


def test_a_fresh_process_finds_the_classes(tmp_path):
    cw.write_rds(cw.train("classif.naiveBayes", task()), tmp_path / "a.rds")
    code = "import sys, cvwrapr_py as cw; print(cw.read_rds(sys.argv[1]).predict({'x0': 9, 'label': 'a'}).response[0])"
    found = subprocess.run([sys.executable, "-c", code, tmp_path / "a.rds"], capture_output=True, text=True, check=True)
    assert found.stdout.split() == [cw.train("classif.naiveBayes", task()).predict({"x0": 9, "label": "a"}).response[0]]


@pytest.mark.filterwarnings("ignore")
def test_any_changed_byte_gives_a_result_or_our_error(tmp_path):
    cw.write_rds(cw.lm("real ~ poly(x0, 2) + label", DATA[:9]), path := tmp_path / "a.rds")
    data, random, refused = gzip.decompress(path.read_bytes()), np.random.default_rng(1), 0
    for at in random.integers(len(data), size=100):
        path.write_bytes(data[:at] + random.bytes(1) + data[at + 1 :])
        try:
            cw.read_rds(path)
        except cw.InputError:
            refused += 1
    assert refused > 50


@pytest.mark.live
def test_r_finds_tables_and_can_use_the_glmnet_fits_inside(r, tmp_path):
    result = cw.cva_glmnet(X, DATA["real"], alpha=[0.5, 1], foldid=FOLDS)
    cw.write_rds({"cva": result, "lm": cw.summary(cw.lm("real ~ x0", DATA))}, tmp_path / "a.rds")
    code = """
    o <- readRDS(path); stopifnot(is.data.frame(o$lm$to_frame), is.data.frame(o$cva$to_frame))
    list(fit = drop(predict(o$cva$modlist[[2]], x)), estimate = o$lm$to_frame$Estimate)
    """
    theirs = r(code, path=str(tmp_path / "a.rds"), x=X.to_numpy())
    np.testing.assert_allclose(theirs["fit"], result.modlist[1].predict(X), 1e-12)
    np.testing.assert_array_equal(theirs["estimate"], cw.lm("real ~ x0", DATA).coef())
