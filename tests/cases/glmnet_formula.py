"""glmnet with a formula, against R's glmnet on columns from model.matrix, and on new rows by R's stored terms."""

import numpy as np

import cvwrapr_py as cw
from tests.cases.formula import mixed_frame
from tests.harness.case import Case

# With no model frame, glmnetUtils documents its columns as those of each summand, coded on its own.
# The two indicators of a two-level factor tie exactly, and rounding decides which enters. So fits are run to
# their optimum, and compared by their means, which are unique there.
CODE = """
library(splines); library(survival)
train <- data[1:45, ]; new <- data[46:60, ]
if (!whole) train <- train[complete.cases(train[all.vars(as.formula(formula))]), ]
parts <- lapply(summands, function(summand) {
  frame <- model.frame(as.formula(paste(response, if (whole) "~" else "~ 0 +", summand)), train)
  terms <- terms(frame); right <- delete.response(terms)
  fresh <- model.frame(right, new, xlev = .getXlevels(terms, frame), na.action = na.pass)
  kept <- if (whole) -1 else TRUE
  list(x = model.matrix(terms, frame)[, kept, drop = FALSE], y = model.response(frame),
       new = model.matrix(right, fresh)[, kept, drop = FALSE])
})
joined <- function(name) do.call(cbind, lapply(parts, `[[`, name))
fit <- glmnet::glmnet(joined("x"), parts[[1]]$y, family = family, nlambda = 8, lambda.min.ratio = 0.1,
                      control = list(thresh = 1e-22))
complete <- complete.cases(joined("new"))
list(names = colnames(joined("x")), lambda = fit$lambda, complete = as.numeric(complete),
     new = c(predict(fit, joined("new")[complete, ], s = fit$lambda[6], type = "response")))
"""


def case(response, summands, family="gaussian", whole=False, sparse=False):
    formula = f"{response} ~ {' + '.join(summands)}"

    def ours(table):
        data = mixed_frame(table, 60)
        fit = cw.glmnet(
            formula,
            data[:45],
            family,
            nlambda=8,
            lambda_min_ratio=0.1,
            thresh=1e-22,
            use_model_frame=whole,
            sparse=sparse,
        )
        new = fit.predict(data[45:], fit.lambda_[5], "response")
        complete = ~np.isnan(new.reshape(15, -1)[:, 0])
        names = np.array(fit.names)
        return {"names": names, "lambda": fit.lambda_, "complete": complete, "new": new[complete].ravel("F")}

    def theirs(r, table):
        pieces = [" + ".join(summands)] if whole else summands
        given = {"formula": formula, "response": response, "summands": pieces, "family": family, "whole": whole}
        return r(CODE, data=mixed_frame(table, 60), **given)

    return Case(
        f"{formula}, {family}{', whole' if whole else ''}{', sparse' if sparse else ''}", ours, theirs, "tall", 1e-8
    )


MIXED = ["x:a", "size", "poly(z, 2)", "gap", "b * w", "unused", "I(x > 3)", "(six + time)"]
CASES = [
    case("log(y)", MIXED),
    case("log(y)", MIXED, sparse=True),
    case("log(y)", ["x * a", "size", "ns(z, 3)", "gap", "flag", "scale(w):b"], whole=True),
    case("log(y)", ["x * a * b", "size:flag"], whole=True, sparse=True),
    case("b", ["x", "a", "bs(z)"], "binomial"),
    case("I(x > median(x))", ["z", "a:size"], "binomial"),
    case("a", ["x", "b", "size"], "multinomial"),
    case("cbind(y, x)", ["z", "a"], "mgaussian"),
]
