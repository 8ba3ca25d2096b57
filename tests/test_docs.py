"""The examples in the docs, the docstrings and scripts/examples."""

import contextlib
import doctest
import re
import shutil

import pytest

import cvwrapr_py as cw
from cvwrapr_py.estimators import GlmnetClassifier, GlmnetCox, GlmnetRegressor
from tests.cases.examples import run_example
from tests.cases.rds import r_script
from tests.harness.case import FIXTURES, recorded
from tests.harness.session import CURRENT, ROOT

NEEDS_R = "rbridge"
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text("utf-8")
]
PUBLIC = [*(getattr(cw, name) for name in cw.__all__), GlmnetClassifier, GlmnetCox, GlmnetRegressor]
DOCUMENTED = {item.__name__: item.__doc__ for item in PUBLIC if ">>>" in item.__doc__}
DOCUMENTED |= {f"caret.{name}": doc for name in cw.caret.__all__ if ">>>" in (doc := getattr(cw.caret, name).__doc__)}


def check_examples(text, name, variables):
    test = doctest.DocTestParser().get_doctest(text, {}, name, name, 0)
    test.globs = variables
    report = []
    doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test, out=report.append, clear_globs=False)
    if report:
        pytest.fail("".join(report), pytrace=False)


def run_page(page, with_r):
    variables = {}
    for block in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if NEEDS_R in block and not with_r:
            continue
        if block.startswith(">>>"):
            # Blank lines in a printout would end doctest's expected text.
            check_examples(re.sub(r"\n\n+", "\n", block), page.name, variables)
        else:
            exec(block, variables)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FIXTURES / "rds/docs", tmp_path, dirs_exist_ok=True)  # what the pages' R scripts save
    run_page(page, with_r=False)


@pytest.mark.live(inside=CURRENT)
@pytest.mark.parametrize("page", [p for p in PAGES if NEEDS_R in p.read_text("utf-8")], ids=lambda page: page.name)
def test_page_with_r(page, tmp_path):
    with contextlib.chdir(tmp_path):
        cw.rbridge.session.interface().evalr(f"local({{{r_script(ROOT / 'docs/bridge.md')}}})")
        run_page(page, with_r=True)


@pytest.mark.parametrize("name", DOCUMENTED)
def test_docstring(name):
    check_examples(DOCUMENTED[name], name, {})


@pytest.mark.live(inside=CURRENT)
@pytest.mark.parametrize("name", ["cross_check", "r_learner", "to_r", "from_r"])
def test_docstring_with_r(name):
    check_examples(getattr(cw.rbridge, name).__doc__, name, {})


def test_every_public_function_has_an_example():
    assert {item.__name__ for item in PUBLIC if not isinstance(item, type)} <= set(DOCUMENTED)


def test_vignette_prints_its_error_rates_and_its_cox_error():
    example = run_example("compute_error")
    rates = [float(rate) for rate in example["printed"].split("]")[0].strip("[").split()]
    assert len(rates) == 63
    assert rates == pytest.approx(recorded("examples")["results"]["vignette"]["misclass"])
    assert "Error: predmat needs 'cvraw' attribute for family='cox'" in example["printed"]
    assert len(example["files"]) == 5
    assert min(example["files"].values()) > 10_000


def test_readme_command_saves_its_plot():
    assert run_example("breast_cancer")["files"]["breast_cancer.png"] > 10_000
