"""Requests beyond the memory, a read-only install, and calls from several threads."""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cvwrapr_py as cw
from cvwrapr_py.base import memory
from tests.harness.calls import model_arguments

PACKAGE = Path(cw.__file__).parent
LINUX = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
# Each is too large for a cap of 1 GiB. Most would fit in the machine.
REFUSED = {
    "cw.glmnet(x, y, nlambda=2 * 10**7)": "nlambda=20,000,000",
    "cw.glmnet(x, y, lambda_=range(10**8))": "range of 100,000,000",
    "cw.cv_glmnet(wide, y, lambda_=grid[:1000])": "nlambda=1,000 points on 3,000 rows and 500,000 columns",
    "cw.glmnet(sparse.csr_array((3000, 10**9)), y)": "1,000,000,000 columns",
    "cw.glmnet(sparse.coo_array((10**9, 3)), y)": "copy of x",
    "cw.glmnet(np.broadcast_to(1.0, (3000, 10**5)), y)": "copy of x",
    "fit.predict(x, s=grid)": "100,000 predictions for each of 3,000 rows",
    "cw.assess_glmnet(fit, x, y, s=grid)": "100,000 predictions",
    "cw.cv_glmnet(x, y, relax=True, gamma=grid)": "100,000 values of gamma",
    "cw.cv_glmnet(x, y, lambda_=grid, keep=True)": "keep=True",
    "cw.cv_glmnet(x, y, relax=True, gamma=grid[:999], keep=True)": "keep=True",
    "cw.kfoldcv(x, y, lambda **_: 1 / 0, lambda_=grid, keep=True)": "keep=True",
    "cw.buildPredMat([fit] * 3, y, grid, 'gaussian', rows % 3, cw.predict, {'newx': x})": "predictions",
    "cw.cv_glmnet(x, y, lambda_=grid, nfolds=3000)": "3,000 folds at 100,000 points",
    "cw.kfoldcv(x, y, cw.glmnet, lambda_=grid[:9000], nfolds=3000, save_cvfits=True)": "save_cvfits=True",
    "cw.glmnet(grid, np.arange(10**5) // 20, 'multinomial')": "5,000 classes",
    "wide_fit.beta": "for each of 500,000 columns",
    "wide_fit.coef()": "for each of 500,000 columns",
    "cw.survfit(cox, 0.1, x=x, y=surv, newx=np.ones((10**5, 3)))": "100,000 survival curves",
    "cw.rnorm(2 * 10**8)": "n=200,000,000",
    "cw.sample(10**8)": "size=100,000,000",
}
# These sound as large, and need no more room than the data.
FEASIBLE = [
    "cw.glmnet(wide, y, type_gaussian='covariance', nlambda=2, lambda_min_ratio=0.9)",
    "cw.glmnet(x[:20], np.resize(y, (20, 20001)), 'mgaussian', nlambda=3)",
    "wide_fit.coef(s=0.1), wide_fit.df, wide_fit.predict(wide)",
    "cw.cv_glmnet(x[:30], y[:30], lambda_=np.linspace(1, 0, 300_000), nfolds=3)",
    "cw.sample(10**15, 3)",
]
CAPPED = """
import json, resource, sys, time, warnings
import numpy as np, pandas, cvwrapr_py as cw
from scipy import sparse

warnings.simplefilter("ignore")
random, rows, grid = np.random.default_rng(0), np.arange(3000), np.linspace(1, 0, 10**5)
x = random.normal(size=(3000, 3))
y, surv = x[:, 0] + random.normal(size=3000), cw.Surv(rows)
wide = sparse.hstack([sparse.csr_array(x), sparse.csr_array((3000, 499_997))])
fit, cox = cw.glmnet(x, y), cw.glmnet(x, surv, "cox")
wide_fit = cw.glmnet(wide, y, lambda_=grid[:400], pmax=3)
cw.cv_glmnet(x, y)
mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + 2**30,) * 2)
results = {}
for code in json.load(sys.stdin):
    start = time.process_time()
    try:
        eval(code)
        outcome = "done"
    except Exception as error:
        outcome = repr(error)
    results[code] = outcome, time.process_time() - start
print(json.dumps(results))
"""


def run(code, stdin="", **options):
    done = subprocess.run(
        [sys.executable, "-c", code], input=stdin, capture_output=True, text=True, timeout=240, **options
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def capped():
    # Each thread would reserve address space of its own.
    few_threads = dict.fromkeys(("NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MALLOC_ARENA_MAX"), "2")
    return run(CAPPED, json.dumps([*REFUSED, *FEASIBLE]), cwd=PACKAGE.parent, env=os.environ | few_threads)


@LINUX
@pytest.mark.parametrize("code", REFUSED)
def test_refused_at_once_with_its_size(code, capped):
    outcome, seconds = capped[code]
    assert re.match(rf"InputError\(.*{REFUSED[code]}.* needs [\d,.]+ GiB of memory, and there are [01]\.", outcome)
    assert seconds < 5


@LINUX
@pytest.mark.parametrize("code", FEASIBLE)
def test_what_fits_is_not_refused(code, capped):
    assert capped[code][0] == "done"


@LINUX
@pytest.mark.parametrize(
    ("group", "files"),
    [
        ("0::/", {"memory.max": 2**28}),
        ("0::/pod/job", {"pod/memory.max": 2**28, "pod/job/memory.max": "max"}),
        ("5:cpu:/\n4:memory:/seen/only/by/the/host", {"memory/memory.limit_in_bytes": 2**28}),
    ],
)
def test_a_containers_limit_counts(group, files, tmp_path, monkeypatch):
    for name, text in ({"proc/self/cgroup": group} | {f"sys/fs/cgroup/{k}": v for k, v in files.items()}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    with pytest.raises(cw.InputError, match=r"needs 0\.75 GiB of memory, and there are 0\.25 GiB"):
        cw.runif(10**8)


COLD = """
import json, os
from concurrent.futures import ThreadPoolExecutor
import numpy as np, cvwrapr_py as cw

assert cw.__file__.startswith(os.getcwd())
x = np.random.default_rng(0).normal(size=(60, 4))
with ThreadPoolExecutor(4) as pool:
    curves = pool.map(lambda _: cw.cv_glmnet(x[:, 1:], x.sum(axis=1), foldid=np.arange(60) % 3).cvm.tolist(), range(4))
print(json.dumps(list(curves)))
"""


def test_a_first_run_on_several_threads_where_nothing_can_be_written(tmp_path):
    """Files stand where the folders of a cache would go, which stops root too."""
    copy = shutil.copytree(PACKAGE, tmp_path / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__"))
    for blocker in [tmp_path / "home", *(file.with_name("__pycache__") for file in copy.rglob("__init__.py"))]:
        blocker.touch()
    before = sorted(tmp_path.rglob("*"))
    variables = {k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    curves = run(COLD, cwd=tmp_path, env=variables | {"HOME": str(tmp_path / "home")})
    x = np.random.default_rng(0).normal(size=(60, 4))
    assert_allclose(curves, [cw.cv_glmnet(x[:, 1:], x.sum(axis=1), foldid=np.arange(60) % 3).cvm] * 4, rtol=1e-12)
    assert sorted(tmp_path.rglob("*")) == before


def test_calls_from_several_threads_give_what_they_give_alone(table):
    models = [("gaussian", "real"), ("binomial", "binary"), ("cox", "surv"), ("multinomial", "label")]
    calls = [model_arguments(table, family, y, weights=True, nlambda=20) for family, y in models]

    def curve(seed):
        return cw.cv_glmnet(**calls[seed % 4], rng=cw.RNG(seed), parallel=[None, False, 2][seed % 3]).cvm

    with ThreadPoolExecutor(6) as pool:
        for seed, together in enumerate(list(pool.map(curve, range(24)))):
            assert_array_equal(together, curve(seed))


def test_threads_share_the_global_stream_without_losing_a_draw():
    cw.set_seed(1)
    with ThreadPoolExecutor(4) as pool:
        draws = np.concatenate(list(pool.map(cw.runif, [5000] * 40)))
    assert_array_equal(np.sort(draws), np.sort(cw.RNG(1).runif(200_000)))
