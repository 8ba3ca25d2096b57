"""step against R: its trace, its path and the model that it chooses."""

import contextlib
import io

import cvwrapr_py as cw
from tests.cases.regression import Spec, frame, in_r
from tests.harness.case import Case

IN_R = """
trace <- printed(s <- do.call(step, c(list({spec}), if (length(scope)) list(scope = as.formula(scope)), options)))
list(trace = trace, terms = c("1", labels(terms(s))), coefficients = coef(s), aic = s$anova[[6]],
     path = printed(s$anova))
"""


def ours(spec, data, scope, options):
    with contextlib.redirect_stdout(io.StringIO()) as trace:
        chosen = cw.step(spec.ours(data), scope, **options)
    return {
        "trace": trace.getvalue() or "\n",
        "terms": ["1", *chosen.terms],
        "coefficients": chosen.coefficients,
        "aic": chosen.anova.iloc[:, 5],
        "path": f"{chosen.anova}\n",
    }


def theirs(r, spec, data, scope, options):
    return in_r(r, IN_R.format(spec=spec), data=data, scope=scope, options={"k": 2} | options)


def case(spec, scope=None, **options):
    def data(table):
        return frame(table).assign(real=table["real"], label=table["label"])

    return Case(
        f"{spec} {scope} {options}",
        lambda table: ours(spec, data(table), scope, options),
        lambda r, table: theirs(r, spec, data(table), scope, options),
        "tall",
    )


CASES = [
    case(Spec("real ~ x0 * label + x1 + x2 + x3")),
    case(Spec("real ~ x3", weights="misses"), "~ x0 * x1 + x2 + x3", test="F", k=4),
    case(Spec("real ~ x3 + misses"), "~ . + x0 + x1 + x2", scale=2.5, test="Chisq"),
    case(Spec("real ~ x0:label"), "~ . + x0 + x1", k=20, trace=0, steps=1),  # stepAIC makes no move
    case(Spec("binary ~ x3", "binomial"), "~ . + x0 + x1 + x2", test="Chisq"),
    case(Spec("count ~ 1", "poisson"), "~ x0 + x1 + x3", direction="forward", scale=3, test="LRT"),
    case(Spec("count + 1 ~ x0 + x1 + x3 + misses", "Gamma", "log"), test="LRT"),
    case(Spec("real ~ x0 + x1 + x3 + misses", "gaussian"), test="F"),
]
