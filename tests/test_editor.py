"""What `help` and a type checker show."""

import inspect
import re
import subprocess
import sys

import pytest

import cvwrapr_py as cw
from cvwrapr_py.cv.options import CVOptions, GlmnetOptions
from tests.harness.session import ROOT

FUNCTIONS = {name: getattr(module, name) for module in (cw, cw.caret) for name in module.__all__}
FUNCTIONS = {name: item for name, item in FUNCTIONS.items() if inspect.isfunction(item)}
SCRIPT = """
import numpy as np
import cvwrapr_py as cw

cw.set_seed(1)
x = cw.rnorm(300).reshape(100, 3)
y = x[:, 0] + cw.rnorm(100)
cv: cw.CVGlmnet = cw.cv_glmnet(x, y > 0, family="binomial", alpha=0.5, type_measure="auc", repeats=2)
error: float = float(np.mean((cw.predict(cv, x, s="lambda.min", type="response") - y) ** 2))
chosen = cw.predict(cv, type="nonzero"), cw.coef(cv, s=cv.lambda_1se), cw.cva_glmnet(x, y, keep=True).alpha_min
curve: cw.CVResult = cw.kfoldcv(x, y, cw.glmnet, cw.predict, family=cw.gaussian())
model = cw.lm("y ~ a", {"y": y, "a": x[:, 0]})
fit: float = cw.summary(model).r_squared + cw.predict(model, {"a": [1]})[0] + cw.predict(model, se_fit=True).se_fit[0]
task = cw.makeRegrTask(data={"y": y, "a": x[:, 0]}, target="y")
result: cw.ResampleResult = cw.resample("regr.lm", task, cw.makeResampleDesc("CV", iters=3), "mae")
pred: cw.Prediction = cw.predict(cw.train("regr.lm", task), task)
cw.cv_glmnet(x, y, aplha=1)  # wrong
cw.glmnet(x, y, aplha=1)  # wrong
cw.cv_glmnet(x, y, family="binomal")  # wrong
cw.glmnet(x, y, family="binomal")  # wrong
cw.kfoldcv(x, y, cw.glmnet, family="binomal")  # wrong
cw.makeResampleDesc("cv")  # wrong
cw.predict(cv, x, type="respons")  # wrong
cw.predict(model, new_data={})  # wrong
cv.lambda_mn  # wrong
"""


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_explains_every_parameter_and_the_result(name):
    text = inspect.getdoc(FUNCTIONS[name])
    headings = re.findall(r"^([\w, *]+?)(?: :.*)?\n    \S", text, re.MULTILINE)
    assert set(inspect.signature(FUNCTIONS[name]).parameters) <= set(re.findall(r"\w+", " ".join(headings)))
    assert "\nReturns\n" in text or inspect.signature(FUNCTIONS[name]).return_annotation == "None"


@pytest.mark.parametrize(("function", "options"), [(cw.cv_glmnet, GlmnetOptions), (cw.cva_glmnet, CVOptions)])
def test_the_typed_options_are_those_that_are_passed_on(function, options):
    named = set(function.__code__.co_varnames[: function.__code__.co_argcount + function.__code__.co_kwonlyargcount])
    assert set(options.__annotations__) == set(inspect.signature(function).parameters) - named


def test_mypy_passes_a_users_script_and_finds_its_slips(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "script.py"]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    wrong = {number for number, line in enumerate(SCRIPT.split("\n"), 1) if line.endswith("# wrong")}
    assert {int(number) for number in re.findall(r"script\.py:(\d+): error", report)} == wrong, report
