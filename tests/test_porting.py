"""The table from R to here, and what the porting guide says of R. tests/cases/recipes.py runs the recipes."""

import inspect
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import brier_score_loss, log_loss, r2_score

import cvwrapr_py as cw
from scripts import list_names
from tests.cases.recipes import CASES, run_in_python
from tests.harness.session import ROOT

NOT_INSTALLED = {"cvwrapr", "DAAG", "glmnetUtils"}  # by scripts/install_r.py


def test_the_generated_pages_are_up_to_date():
    stale = [path.name for path, text in list_names.pages().items() if path.read_text("utf-8") != text]
    assert not stale, "Run: python -m scripts.list_names"


def test_every_public_name_has_an_entry():
    names = list_names.public_names()
    public = set(cw.__all__)
    public |= {f"{module}.{name}" for module in ("caret", "rbridge") for name in getattr(cw, module).__all__}
    own = [name for name, item in vars(cw.estimators).items() if inspect.getmodule(item) is cw.estimators]
    public |= {f"estimators.{name}" for name in own if name[0].isupper()}
    assert {name.path for name in names} == public
    unnamed = [name.path for name in names if not (name.is_class or name.in_r or name.comment == list_names.NOT_IN_R)]
    assert not unnamed, "In __init__.pyi, end each of these lines with `# package::function` or `# not in R`."


@pytest.mark.live
def test_r_has_every_function_in_the_table(r):
    listed = re.findall(r"^\| `([\w.]+):+([\w.]+)` \|", (ROOT / "docs/porting.md").read_text("utf-8"), re.MULTILINE)
    packages = {package for package, _ in listed} - NOT_INSTALLED
    # This reads a package's names without loading it, which would change the R that other tests use.
    code = 'names <- new.env(); lazyLoad(file.path(find.package(package), "R", package), names); ls(names)'
    known = {package: set(r(code, package=package)) for package in packages}
    assert len(known) > 20
    assert [name for package, name in listed if package in known and name not in known[package]] == ["bench.exp"]


def test_every_recipe_is_compared_with_r():
    headings = re.findall(r"^## (.*)", (ROOT / "docs/recipes.md").read_text("utf-8"), re.MULTILINE)
    unchecked = [heading for heading in headings if not heading.startswith(tuple(case.id for case in CASES))]
    assert unchecked == ["Cross-validation in DAAG"]
    # What DAAG 1.25.6's cv.lm gave in R 4.5. conda-forge does not have that package.
    assert_allclose(run_in_python("recipes.md", unchecked[0])["overall_ms"], 3.31082980551227, rtol=1e-12)


def test_measures_that_share_a_name_differ_as_the_guide_says():
    stream = cw.RNG(1)
    data = {"x": stream.rnorm(103)}
    data["y"] = data["x"] + stream.rnorm(103)
    folds = np.resize([1, 1, 2, 3], 103)
    mean_rmse = cw.setAggregation("rmse", "test.mean")
    result = cw.resample("regr.lm", cw.makeRegrTask(data=data, target="y"), folds, ["mse", "rmse", mean_rmse, "rsq"])
    mse, pred = result.measures_test["mse"], result.pred
    assert_allclose(result.aggr.iloc[:3], [mse.mean(), np.sqrt(mse.mean()), np.sqrt(mse).mean()])
    first = pred.data[pred.data["iter"] == 1]
    assert_allclose(result.measures_test["rsq"].iloc[0], r2_score(first["truth"], first["response"]))
    assert_allclose(cw.caret.R2(data["y"] + 5, data["y"]), 1)

    case, risk = data["y"] > 0, 1 / (1 + np.exp(-data["x"]))
    for measure, score in [("mse", brier_score_loss), ("deviance", log_loss)]:
        assert_allclose(cw.computeError(risk, case, 1, folds, measure, "binomial").cvm, 2 * score(case, risk))


def test_a_sequence_of_one_number_is_drawn_from():
    for one in ([7], np.array([7])):
        assert cw.sample(one, 20, replace=True).tolist() == [7] * 20
