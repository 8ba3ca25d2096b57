"""Tests of terms, intervals and diagnostics against R and car: their numbers and printouts."""

import numpy as np

import cvwrapr_py as cw
from cvwrapr_py.base.smoothing import lowess
from tests.cases.regression import Spec, frame, in_r
from tests.harness.case import Case


def fields(**tables):
    """Each table's numbers and printout."""
    numbers = {name: table.to_numpy(float) for name, table in tables.items()}
    return numbers | {f"text_{name}": f"{table}\n" for name, table in tables.items()}


def r_fields(r, spec, data, **calls):
    listed = ", ".join(f"{name} = {call}" for name, call in calls.items())
    code = f"""
    library(survival); m <- {spec}; tables <- list({listed})
    c(lapply(tables, as.matrix), setNames(lapply(tables, \\(t) printed(print(t))), paste0("text_", names(tables))))
    """
    return in_r(r, code, data=data)


def tests_of(spec):
    """Those of drop1 and add1, and those of Anova."""
    return (["F", "Chisq"], ["F"]) if spec.family is None else (["F", "LRT", "Rao"], ["LR", "Wald", "F"])


def terms_ours(spec, data, more):
    model, (tests, statistics) = spec.ours(data), tests_of(spec)
    return fields(
        **{f"drop_{test}": cw.drop1(model, test=test) for test in tests},
        **{f"add_{test}": cw.add1(model, more, test, k=3) for test in tests[:2]},
        all=cw.drop1(model, "~ .", scale=2),
        **{f"Anova_{name}": cw.Anova(model, test_statistic=name) for name in statistics},
        third=cw.Anova(model, 3),
    ) | {"vif": cw.vif(model).to_numpy()}


def terms_theirs(r, spec, data, more):
    tests, statistics = tests_of(spec)
    return r_fields(
        r,
        spec,
        data,
        **{f"drop_{test}": f"drop1(m, test = '{test}')" for test in tests},
        **{f"add_{test}": f"add1(m, {more}, test = '{test}', k = 3)" for test in tests[:2]},
        all="drop1(m, ~ ., scale = 2)",
        **{f"Anova_{name}": f"car::Anova(m, test.statistic = '{name}')" for name in statistics},
        third="car::Anova(m, type = 3)",
    ) | in_r(r, f"list(vif = car::vif({spec}))", data=data)


ROWS = """
rows <- cbind(hatvalues(m), rstandard(m), rstandard(m, type = other), rstudent(m), cooks.distance(m))
list(rows = head(rows, shown), wide = confint(m), narrow = confint(m, 2:3, 0.5),
     wald = confint.default(m, level = 0.999),
     text_wald = printed(confint.default(m, level = 0.999)), labels = colnames(confint(m, 2:3, 0.975)),
     smooth = head(lowess(fitted(m), residuals(m))$y, shown))
"""


def rows_ours(spec, data, shown=12):
    model = spec.ours(data)
    other = cw.rstandard(model, "predictive" if spec.family is None else "pearson")
    rows = [cw.hatvalues(model), cw.rstandard(model), other, cw.rstudent(model), cw.cooks_distance(model)]
    return fields(wald=cw.confint_default(model, level=0.999)) | {
        "rows": np.column_stack(rows)[:shown],
        "wide": cw.confint(model).to_numpy(),
        "narrow": cw.confint(model, [1, 2], 0.5).to_numpy(),
        "labels": list(cw.confint(model, [1, 2], 0.975)),
        "smooth": lowess(cw.fitted(model).to_numpy(), cw.residuals(model).to_numpy())[1][:shown],
    }


def rows_theirs(r, spec, data, shown=12):
    other = "predictive" if spec.family is None else "pearson"
    return in_r(r, f"m <- {spec}\n{ROWS}", data=data, other=other, shown=shown)


def case(name, ours, theirs, spec, *more):
    return Case(
        f"{name} {spec}",
        lambda table: ours(spec, frame(table).assign(positive=table["positive"]), *more),
        lambda r, table: theirs(r, spec, frame(table).assign(positive=table["positive"]), *more),
        "tall",
    )


MODELS = [
    Spec("positive ~ x0 * factor(misses) + poly(x1, 2)", weights="hits + 1"),
    Spec("binary ~ x0 + x1 + x2", "binomial"),
    Spec("count ~ x0 * x1 + factor(hits) + offset(x2 / 9)", "quasipoisson"),
]
OTHERS = [
    Spec("positive ~ x + x0 + twice + x1", weights="hits"),
    Spec("cbind(hits, misses) ~ x0 + x1", "binomial", "cloglog"),
    Spec("positive ~ x + x0 + twice + x1", "Gamma", "log", weights="hits"),
    Spec("count ~ x0 + x1", "negative.binomial"),
    Spec("positive ~ x0 + x1 - 1 + x2", "gaussian"),
]
CASES = [
    *(case("terms", terms_ours, terms_theirs, spec, "~ (. + x3)^2") for spec in MODELS),
    *(case("rows", rows_ours, rows_theirs, spec) for spec in MODELS + OTHERS),
]
