"""Fresh processes beside Rscript, from their start to their end. Both sides print the same number last."""

import functools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer

from scripts.benchmarks.regression import simulate
from scripts.benchmarks.timing import Rows, Timing, difference
from tests.harness.session import CURRENT, ROOT

TITLE = "Whole scripts"
IN_R = Path(__file__).with_name("in_r")
R_FOLDER = ROOT / ".r-envs" / CURRENT / "bin"
FIRST = """
import numpy as np, cvwrapr_py as cw
cw.set_seed(1)
x = cw.rnorm(1000).reshape(100, 10, order="F")
y = x[:, 0] + cw.rnorm(100)
print(cw.cv_glmnet(x, y > 0, family="binomial").cvm.min())
"""
FOUR_MORE = """
cw.cv_glmnet(x, y)
cw.cv_glmnet(x, cw.Surv(np.exp(y), np.arange(100) % 3 > 0), family="cox")
cw.cv_glmnet(x, np.digitize(y, [-0.5, 0.5]), family="multinomial")
print(cw.cv_glmnet(cw.rnorm(100_000).reshape(100, 1000, order="F"), y).cvm.min())
"""
SMALL = """
import pandas as pd, cvwrapr_py as cw
data = pd.read_csv("table.csv")
model = cw.glm("y ~ .", family="binomial", data=data)
print(cw.summary(model))
cw.set_seed(1)
print(cw.cv_glm(data, model, K=10).delta[0])
"""
# For each example, the number that its twin in in_r/ prints.
EXAMPLES = {
    "breast_cancer": "errors.cvm.min()",
    "compute_error": "misclass.cvm.min()",
    "credit_cv": "ten_fold",
    "repeated_split": "one_out.aggr.iloc[0]",
    "mlr_benchmark": "result.summary()['mean'].iloc[0]",
    "selection_inside_cv": "errors.to_numpy().mean()",
}


def run(command: list[str | Path], folder: str, cold: bool = False) -> tuple[float, float]:
    """The best time and the last number. A `cold` run is the only one, and starts with no compiled code."""
    variables = os.environ | {"PATH": f"{R_FOLDER}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}
    variables |= {"MPLBACKEND": "Agg", "PYTHONDONTWRITEBYTECODE": ""} | ({"NUMBA_CACHE_DIR": folder} if cold else {})
    times: list[float] = []
    least = 2 if command[0] == sys.executable and not cold else 1  # our first run may compile
    while len(times) < least or (not cold and len(times) < 5 and sum(times) < 4):
        start = time.perf_counter()
        printed = subprocess.check_output(command, env=variables, cwd=folder, text=True, stderr=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return min(times), float(printed.split()[-1])


def race(code: str, twin: str, cold: bool = False, beside_pandas: bool = False) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        simulate(1000, 20, "binary").to_csv(f"{folder}/table.csv", index=False)
        load_breast_cancer(as_frame=True).frame.to_csv(f"{folder}/cancer.csv", index=False)
        ours, value = run([sys.executable, "-c", code], folder, cold)
        theirs, wanted = run([R_FOLDER / "Rscript", IN_R / f"{twin}.R"], folder)
        pandas = run([sys.executable, "-c", "import pandas; print(0)"], folder)[0] if beside_pandas else None
    note = f"{ours / pandas:.2f} times `import pandas`" if pandas else ""
    return Timing(ours, {"Rscript": theirs}, difference(np.array(value), np.array(wanted), 1e-8, twin), note=note)


def example(name: str) -> Timing:
    code = (ROOT / "scripts/examples" / f"{name}.py").read_text("utf-8")
    return race(f"{code}\nprint({EXAMPLES[name]})", name)


ROWS: Rows = {
    "Read a CSV file, then `glm`, `summary` and `cv_glm`": lambda: race(SMALL, "small", beside_pandas=True),
    "A small binomial `cv_glmnet`": lambda: race(FIRST, "first"),
    "The same, the first time ever": lambda: race(FIRST, "first", cold=True),
    "Five kinds of `cv_glmnet`, the first time ever": lambda: race(FIRST + FOUR_MORE, "five_kinds", cold=True),
} | {f"The example `{name}.py`": functools.partial(example, name) for name in EXAMPLES}
