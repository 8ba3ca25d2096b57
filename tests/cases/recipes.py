"""The manual's recipes and slips. Both languages run the code as it stands on the page."""

import functools
import re

import numpy as np

from tests.harness.case import Case
from tests.harness.session import ROOT


def code(page, heading, language):
    """The code above the page's first section, and then that of one section, apart from doctests."""
    opening, *sections = (ROOT / "docs" / page).read_text("utf-8").split("\n## ")
    (section,) = [text for text in sections if text.startswith(heading)]
    return "\n".join(re.findall(rf"```{language}\n(?!>>>)(.*?)```", opening + section, re.DOTALL))


@functools.cache
def run_in_python(page, heading):
    variables = {"np": np}
    exec(code(page, heading, "python"), variables)
    return variables


def case(heading, page="recipes.md", rtol=1e-8, **fields):
    """Each field is an expression in R and one in Python, or one that is valid in both."""
    fields = {name: (field, field) if isinstance(field, str) else field for name, field in fields.items()}

    def ours(_):
        variables = run_in_python(page, heading)
        return {name: eval(python, variables) for name, (_, python) in fields.items()}

    def theirs(r, _):
        values = ", ".join(f"{name} = {in_r}" for name, (in_r, _) in fields.items())
        return r(f"capture.output({{{code(page, heading, 'r')}}}); list({values})")

    return Case(heading, ours, theirs, rtol=rtol)


def rows_of(frame):
    return f"{frame}$y", f"{frame}['y']"


def table_of(name):
    return f"as.matrix({name})", name


def fold_labels(name, held_out):
    return f"with(stack(setNames({held_out}, 1:5)), as.integer(ind)[order(values)])", name


CASES = [
    case("Slips", page="porting.md", x="x", train=("train - 1", "train"), test="test"),
    case("Sampling rows", rows=("rows - 1", "rows"), rounded=rows_of("rounded"), floored=rows_of("floored")),
    case("A training set", **{name: rows_of(name) for name in ("training", "testing", "by_site", "by_y")}),
    case(
        "Folds in tidymodels",
        folds=fold_labels("folds", "lapply(folds$splits, rsample::complement)"),
        modelr=fold_labels("same_kind", "lapply(same_kind$test, as.integer)"),
        strata=fold_labels("within_sites", "lapply(within_sites$splits, rsample::complement)"),
        scores=("scores$mean", "scores"),
    ),
    case("Cross-validation in mlr3", error="error"),
    case("Analysis of variance", **{name: table_of(name) for name in ("table", "additions", "deletions")}),
    case("ROC curves in ROCR", points=("cbind(points@x.values[[1]], points@y.values[[1]])", "points"), area="area"),
    case("Errors in Metrics", rmse="rmse", mae="mae"),
    case(
        "Tests of residuals",
        bp=("c(bp$statistic, bp$p.value)", "[bp, bp_p]"),
        dw=("c(dw$statistic, dw$p.value, few_rows$p.value)", "[dw, dw_p, few_rows_p]"),
    ),
    case("Principal components", **{name: (f"c({name})", name) for name in ("pcr_rmsep", "pls_rmsep", "predicted")}),
    # Only chance separates these. Forty runs in R spread over 12%.
    case(
        "Forests and boosting",
        rtol=0.15,
        oob_mse="oob_mse",
        boosted_mse=("mean((predicted - d$y)^2)", "np.mean((predicted - d['y']) ** 2)"),
    ),
    case("The first mlr", perf=("matrix(perf$mmce, 5)", "perf")),
]
