import os
import subprocess
import sys
import threading
from types import ModuleType

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

import cvwrapr_py as cw

FITS = []
SHRINK = 0.5


def constant(fit, newx, s):
    return np.full((len(newx), 2), fit["value"])


def shrunk_mean(x, y):
    FITS.append(len(y))
    return {"lambda_": [2, 1], "value": SHRINK * np.mean(y)}


@pytest.fixture
def run(x, table, foldid, tmp_path):
    def run(train=shrunk_mean, **changes):
        FITS.clear()
        given = {"x": x, "y": table["real"], "foldid": foldid, "checkpoint": tmp_path}
        return cw.kfoldcv(train_fun=train, predict_fun=constant, **given | changes).cvm

    return run


def test_finished_folds_are_not_fitted_again(run):
    first = run()
    assert len(FITS) == 5
    assert_array_equal(run(), first)
    assert FITS == [120]


def test_other_data_splits_measures_and_code_are_not_taken_for_the_same(run, table, foldid, monkeypatch):
    run()
    for changes in {"y": 2 * table["real"]}, {"foldid": np.sort(foldid)}, {"type_measure": "mae"}:
        assert_array_equal(run(**changes), run(**changes, checkpoint=None))
    monkeypatch.setitem(globals(), "SHRINK", 0.9)
    assert_array_equal(run(), run(checkpoint=None))
    versions = {}
    for power in 1, 2:
        exec(f"def train(x, y): return {{'lambda_': [2, 1], 'value': y.mean() ** {power}}}", versions)
        assert_array_equal(run(versions["train"]), run(versions["train"], checkpoint=None))


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:-40] + b"\x01" + b[-39:]])
def test_a_damaged_file_is_recomputed(run, tmp_path, damage):
    first = run()
    file = next(path for path in tmp_path.rglob("*") if path.is_file())
    file.write_bytes(damage(file.read_bytes()))
    assert_array_equal(run(), first)
    assert len(FITS) == 2


@pytest.mark.parametrize("stream", [cw, cw.RNG()], ids=["global", "private"])
def test_a_function_that_draws_resumes_with_the_same_numbers(run, stream):
    def noisy(x, y):
        FITS.append(len(y))
        if len(FITS) == 4 and threading.current_thread().name == "interrupted":
            raise KeyboardInterrupt
        return {"lambda_": [2, 1], "value": stream.rnorm(1)[0]}

    def from_seed(seed, **options):
        stream.set_seed(seed)
        return [*run(noisy, **options), *stream.runif(1)]

    thread, name = threading.current_thread(), threading.current_thread().name
    thread.name = "interrupted"
    with pytest.raises(KeyboardInterrupt):
        from_seed(1)
    thread.name = name
    resumed, fits = from_seed(1), len(FITS)
    assert (resumed, fits) == (from_seed(1, checkpoint=None), 3)
    assert from_seed(2) == from_seed(2, checkpoint=None)


def test_a_killed_script_goes_on_where_it_stopped(tmp_path):
    script = """
import os, sys, numpy as np, cvwrapr_py as cw
from sklearn.linear_model import Ridge
class Loud(Ridge):
    def fit(self, x, y):
        print("fit", flush=True)
        if str(len(y)) == os.environ["FATAL"]:
            os._exit(1)
        return super().fit(x, y)
task = cw.makeRegrTask(data={"x": np.arange(10.0), "g": list("ababababab"), "y": np.arange(10.0) ** 2}, target="y")
print(cw.resample(Loud(), task, [1, 2, 2, 3, 3, 3, 4, 4, 4, 4], checkpoint=sys.argv[1] or None).aggr.iloc[0])
"""

    def output(fatal, folder):
        done = subprocess.run(
            [sys.executable, "-c", script, folder], env=os.environ | {"FATAL": fatal}, capture_output=True, text=True
        )
        return done.stdout.split()

    assert output("7", str(tmp_path)) == ["fit"] * 3
    assert output("", str(tmp_path)) == output("", "")[2:]


def test_every_front_takes_one(table, x, foldid, tmp_path):
    frame = table[["x0", "x1", "real"]]
    task, model = cw.makeRegrTask(data=frame, target="real"), cw.lm("real ~ ns(x0, 2)", frame)
    fronts = [
        lambda **more: cw.cv_glmnet(x, table["real"], foldid=foldid, **more).cvm,
        lambda **more: cw.cva_glmnet(x, table["real"], [0, 1], foldid=foldid, **more).modlist[0].cvm,
        lambda **more: cw.cv_glm(frame, model, K=4, rng=cw.RNG(1), **more).delta,
        lambda **more: cw.benchmark(["regr.kknn", model, Ridge()], task, foldid, **more).perf,
        lambda **more: cw.tuneParams("regr.glmnet", task, foldid, par_set={"s": [1, 0.1]}, **more).scores,
    ]
    for number, front in enumerate(fronts):
        folder = tmp_path / str(number)
        front(checkpoint=folder)
        files = {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}
        assert_array_equal(front(checkpoint=folder), front())
        assert files
        assert files == {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_what_cannot_be_checked_or_written_is_refused(run, tmp_path):
    lock = threading.Lock()
    with pytest.raises(cw.InputError, match="checkpoint cannot tell"):
        run(lambda x, y: lock and shrunk_mean(x, y))
    (tmp_path / "file").touch()
    with pytest.raises(cw.InputError, match="checkpoint must be a folder"):
        run(checkpoint=tmp_path / "file")
    with pytest.raises(cw.InputTypeError, match="checkpoint must be the path"):
        run(checkpoint=True)


TRAIN = "def train(x, y): return {'lambda_': [2, 1], 'value': %s}\n"
EDITS = {
    "a function's attribute": TRAIN % "train.level" + "train.level = LEVEL",
    "a cached function's attribute": TRAIN % "f.level" + "import functools; f = functools.cache(abs); f.level = LEVEL",
    "a module in a list": TRAIN % "held[0].level" + "own.level = LEVEL; held = [own]",
    "a module handed on": TRAIN % "read(own)" + "own.level = LEVEL; read = lambda settings: settings.level",
    "a module's part by name": TRAIN % "getattr(own, 'level')" + "own.level = LEVEL",
    "a module's function's module": TRAIN % "own.f()" + "own.f = lambda m=own: m.level; own.level = LEVEL",
    "a relative import": "__package__ = 'own'; own.level = LEVEL\n"
    "def train(x, y):\n from . import level\n return {'lambda_': [2, 1], 'value': level}",
    "a default that it sets": "level = LEVEL\n"
    "def train(x, y):\n global level\n level = level or 9\n return {'lambda_': [2, 1], 'value': level}",
    "the names of arguments": TRAIN % "f(a=1, b=2)" + "f = [lambda a, b: a, lambda b, a: b][LEVEL - 1]",
    "a mask": TRAIN % "m.max()" + "m = np.ma.array([1, 2], mask=[0, 2 - LEVEL])",
    "a descriptor": TRAIN % "A.level" + "class D:\n def __set_name__(*_): pass\n def __get__(*_): return LEVEL\n"
    "class A: level = D()",
    "a setter": "class A:\n v = property(lambda a: a.w, lambda a, v: setattr(a, 'w', v * LEVEL))\n"
    "def train(x, y):\n a = A(); a.v = 1\n return {'lambda_': [2, 1], 'value': a.v}",
    "a method bound by hand": TRAIN % "f()" + "import types; f = types.MethodType(lambda _: LEVEL, 'self')",
}


@pytest.mark.parametrize("source", EDITS.values(), ids=EDITS)
def test_an_edit_is_noticed_and_the_same_code_is_not(source, run, table, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "own", own := ModuleType("own"))
    for level in 1, 2, 2:
        exec(source.replace("LEVEL", str(level)), names := {"own": own, "np": np})
        assert run(names["train"]) == pytest.approx(np.mean((table["real"] - level) ** 2), rel=1e-12)
    assert len(list(tmp_path.iterdir())) == 2


def test_scikit_learns_settings_count(run, table):
    def train(x, y):
        return {"lambda_": [2, 1], "value": float(hasattr(StandardScaler().fit_transform(x), "columns"))}

    run(train)
    with config_context(transform_output="pandas"):
        assert run(train) == pytest.approx(np.mean((table["real"] - 1) ** 2), rel=1e-12)


def test_the_log_file_of_a_helper_module_is_no_input(run, tmp_path):
    helpers = ModuleType("helpers")
    with (tmp_path / "log").open("w") as helpers.log:
        exec("def note(): log.write('.')", vars(helpers))
        for _ in range(2):
            run(lambda x, y: helpers.note() or shrunk_mean(x, y))
    assert FITS == [120]
