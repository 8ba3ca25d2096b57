"""Ways of writing that R scripts often have, each carried over word for word."""

import numpy as np

import cvwrapr_py as cw
from tests.cases.validation import our_validation, their_validation
from tests.harness.case import Case

COLUMNS = ["real", "x0", "x1", "x2", "x3", "label"]


def _scope_from_a_formula(table):
    d = table[COLUMNS]
    full, empty = cw.lm("real ~ .", d), cw.lm("real ~ 1", d)
    chosen = cw.step(object=empty, scope=full.formula, direction="forward", trace=0)
    bounded = cw.stepAIC(object=empty, scope={"lower": empty.formula, "upper": full.formula})
    return {
        "formula": full.formula,
        "coefficients": cw.coef(object=chosen),
        "predicted": cw.predict(object=bounded, newdata=d[:5]),
        "sigma": cw.summary(object=bounded).sigma,
    }


SCOPE_FROM_A_FORMULA = """
full <- lm(real ~ ., d); empty <- lm(real ~ 1, d)
chosen <- step(object = empty, scope = formula(full), direction = "forward", trace = 0)
bounded <- MASS::stepAIC(object = empty, scope = list(lower = formula(empty), upper = formula(full)), trace = 0)
list(formula = deparse(formula(full)), coefficients = unname(coef(chosen)),
     predicted = unname(predict(bounded, d[1:5, ])), sigma = summary(bounded)$sigma)
"""


def _named_arguments_first(table):
    def slopes(formula, data, scale, rows):
        return scale * cw.coef(cw.lm(formula, data.iloc[rows]))

    def simulated(power, x):
        return np.mean(x**power)

    cw.set_seed(1)
    result = cw.boot(data=table[COLUMNS][:30], statistic=slopes, R=60, formula="real ~ x0", scale=2)
    drawn = cw.boot([1.0, 2.0], simulated, 5, sim="parametric", ran_gen=lambda x, mle: cw.rnorm(2), power=2)
    return {"t": result.t[:5], "limits": np.ravel(cw.boot_ci(boot_out=result, conf=0.8, type="bca")), "drawn": drawn.t}


NAMED_ARGUMENTS_FIRST = """
slopes <- function(formula, data, scale, rows) scale * coef(lm(formula, data[rows, ]))
set.seed(1)
b <- boot::boot(data = d[1:30, ], statistic = slopes, R = 60, formula = real ~ x0, scale = 2)
drawn <- boot::boot(c(1, 2), function(power, x) mean(x^power), 5, sim = "parametric",
                    ran.gen = function(x, mle) rnorm(2), power = 2)
list(t = b$t[1:5, ], limits = boot::boot.ci(boot.out = b, conf = 0.8, type = "bca")$bca[4:5], drawn = drawn$t)
"""


def _roc_with_its_options(table):
    options = {"direction": "<", "auc": True, "ci": True, "quiet": True}
    first, second = (cw.roc(table["binary"], table[name], **options) for name in ("x0", "x1"))
    return {
        "printed": str(first).split("\n")[-2:],
        "ci": [*first.ci, *cw.ci_auc(second, method="delong")],
        "p": cw.roc_test(first, second, method="delong").p_value,
    }


ROC_WITH_ITS_OPTIONS = """
curve <- function(x) pROC::roc(d$binary, x, direction = "<", auc = TRUE, ci = TRUE, quiet = TRUE)
first <- curve(d$x0); second <- curve(d$x1)
list(printed = tail(capture.output(print(first)), 2), ci = c(first$ci, pROC::ci.auc(second, method = "delong")),
     p = pROC::roc.test(first, second, method = "delong")$p.value)
"""


def _useless_model(validation, table):
    """Many of its refits predict backwards. The row is Emax."""
    d = table[["binary"]].assign(noise=np.sin(np.arange(len(table))))
    return {"Emax": np.asarray(validation("lrm", "binary ~ noise", d, 20)["table"])[4]}


def _in_r(code, columns):
    return lambda r, table: r(code, d=table[columns])


CASES = [
    Case("a scope from a model's formula", _scope_from_a_formula, _in_r(SCOPE_FROM_A_FORMULA, COLUMNS), "tall"),
    Case("boot with named arguments first", _named_arguments_first, _in_r(NAMED_ARGUMENTS_FIRST, COLUMNS), "tall"),
    Case("roc with its options", _roc_with_its_options, _in_r(ROC_WITH_ITS_OPTIONS, ["binary", "x0", "x1"]), "tall"),
    Case(
        "Emax of a useless model",
        lambda table: _useless_model(our_validation, table),
        lambda r, table: _useless_model(their_validation, table),
        "tall",
        1e-3,  # lrm has a rule of its own for when to stop, which shows in so flat a likelihood
    ),
]
