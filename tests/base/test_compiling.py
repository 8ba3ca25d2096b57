"""The cache of compiled code. Between them, these tests use every private name of numba's that we rely on."""

import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cvwrapr_py as cw
from cvwrapr_py.base.instructions import lanes, load, spread, store, summed
from cvwrapr_py.base.jit import kernel

ROOT = Path(cw.__file__).parents[1]
CALLEE = """
from cvwrapr_py.base.jit import inlined, routine
FACTOR = 2

@inlined
def scaled(value):
    return FACTOR * value

@routine
def shifted(value):
    return scaled(value) + 1
"""
CALLER = """
from typing import NamedTuple
from cvwrapr_py.base.jit import by_reference, kernel
import callee

@by_reference
class Pair(NamedTuple):
    a: float
    b: float

@kernel
def total(pair):
    return callee.shifted(pair.a) + pair.b
"""
SCRIPT = "import caller; print(caller.total(caller.Pair({}, 100)))"
WITH_TEN = SCRIPT.format(10)


class Project:
    def __init__(self, folder):
        self.folder, self.cache = folder / "source", folder / "cache"
        self.folder.mkdir()
        (self.folder / "callee.py").write_text(CALLEE)
        (self.folder / "caller.py").write_text(CALLER)

    def start(self, code, stderr=None, **variables):
        variables = os.environ | {"PYTHONPATH": str(ROOT), "NUMBA_CACHE_DIR": str(self.cache)} | variables
        command = [sys.executable, "-B", "-c", code]
        return subprocess.Popen(command, cwd=self.folder, env=variables, stdout=subprocess.PIPE, stderr=stderr)

    def run(self, code=WITH_TEN, **options):
        return float(self.start(code, **options).communicate()[0])

    def files(self):
        return {file.name: file.stat().st_mtime_ns for file in self.cache.rglob("*.*")}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def said_on_a_terminal(project):
    ours, theirs = pty.openpty()
    assert project.run(stderr=theirs) == 121
    os.write(theirs, b"end")
    said = os.read(ours, 1000)
    os.close(ours), os.close(theirs)
    return said.decode()


def test_a_moved_install_keeps_its_cache_and_a_changed_constant_does_not(project):
    assert said_on_a_terminal(project).count("compiling") == 1
    before = project.files()
    project.folder = Path(shutil.move(project.folder, project.folder.with_name("elsewhere")))
    assert said_on_a_terminal(project) == "end"
    assert project.files() == before
    (project.folder / "callee.py").write_text(CALLEE.replace("FACTOR = 2", "FACTOR = 3"))
    assert project.run() == 131


def test_a_full_or_damaged_cache_costs_only_time(project):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
    assert project.run(full + WITH_TEN) == 121
    assert not project.files()
    together = [project.start(SCRIPT.format(value)) for value in ("10", "10.0")]
    assert [float(process.communicate()[0]) for process in together] == [121, 121]
    for file in project.cache.rglob("shifted*"):
        content = file.read_bytes()
        file.write_bytes(content[:-2000] + bytes(2000))
    assert project.run("import caller; caller.total(caller.Pair(10.0, 100)); " + WITH_TEN) == 121


UNCOMPILED = """
import numpy as np, scipy.sparse, cvwrapr_py as cw
from cvwrapr_py.elnet import standardise
standardise.LEAST_SPLIT, standardise.LEAST_SPLIT_ROWS = 0, 60
x, rng = cw.rnorm(180, rng=cw.RNG(1)).reshape(60, 3), cw.RNG(2)
y = x[:, 0] + rng.rnorm(60)
calls = [(x, y, "gaussian"), (x, y > 0, "binomial"), (scipy.sparse.csc_array(x), cw.Surv(np.exp(y), y > -1), "cox")]
total = sum(cw.cv_glmnet(a, b, family=c, nlambda=4, nfolds=3, rng=rng).cvm.sum() for a, b, c in calls)
"""


def test_numba_disable_jit_costs_only_time(project, monkeypatch):
    monkeypatch.setattr("cvwrapr_py.elnet.standardise.LEAST_SPLIT", 0)
    monkeypatch.setattr("cvwrapr_py.elnet.standardise.LEAST_SPLIT_ROWS", 0)
    exec(UNCOMPILED, names := {})
    assert project.run(UNCOMPILED + "print(total)", NUMBA_DISABLE_JIT="1") == pytest.approx(names["total"], rel=1e-10)
    assert not project.files()


SMALL = """
import sys, pandas as pd, cvwrapr_py as cw
cw.set_seed(1)
data = pd.DataFrame({"x": cw.rnorm(200), "g": list("ab") * 100, "y": cw.rbinom(200, 1, 0.5)})
model = cw.glm("y ~ x + g", family="binomial", data=data)
str(cw.summary(model)), cw.cv_glm(data, model, K=10)
print(len({"numba", "scipy", "sklearn", "joblib", "matplotlib"} & set(sys.modules)))
"""


def test_a_small_script_loads_no_slow_library(project):
    assert project.run(SMALL) == 0


ARRAYS = """
import sys, cvwrapr_py as cw
x, y = cw.rnorm(300).reshape(100, 3), cw.rnorm(100)
str(cw.cv_glmnet(x, y))
print(len({"pandas", "scipy.sparse", "sklearn", "matplotlib"} & set(sys.modules)))
"""


def test_a_path_on_arrays_loads_no_library_of_tables():
    assert subprocess.check_output([sys.executable, "-c", ARRAYS], text=True).strip() == "0"


@kernel
def _twice_and_total(values, out):
    total = spread(0.0)
    for i in range(0, len(values), lanes()):
        store(load(values, i) * spread(2.0), out, i)
        total = total + load(values, i)
    return min(summed(total), 1000, max(len(values), 3) * 100)


@pytest.mark.parametrize("dtype", [np.float64, np.int32, np.int16])
def test_vector_instructions_read_each_type(dtype):
    values, out = np.arange(-4, 12).astype(dtype), np.empty(16)
    assert _twice_and_total(values, out) == 56
    assert out.tolist() == list(range(-8, 24, 2))
