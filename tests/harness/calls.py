"""One call, made in Python and in R from the same arguments, with the same fields taken from each result."""

import numpy as np
import pandas as pd
from scipy import sparse

import cvwrapr_py as cw
from cvwrapr_py.rds.families import family_call
from tests.harness.case import Case
from tests.harness.inputs import predictors
from tests.harness.session import CURRENT, PREVIOUS

HELPERS = """
made <- function(a) if (is.call(a)) eval(a) else if (is.list(a) && !is.object(a)) lapply(a, made) else a
a <- made(a)
layers <- function(b) {  # glmnet's list of matrices by class, as (row, class, lambda)
  if (!is.list(b)) return(as.matrix(b))
  aperm(array(unlist(lapply(b, as.matrix)), c(dim(b[[1]]), length(b))), c(1, 3, 2))
}
curve <- function(cv) list(lambda_ = cv$lambda, cvm = cv$cvm, cvsd = cv$cvsd, index = c(cv$index) - 1, name = cv$name)
"""


def for_r(value, name=""):
    if isinstance(value, dict):
        return {
            key.rstrip("_").replace("_", ".") if "_params" not in key else key: for_r(item, key)
            for key, item in value.items()
            if key != "cox_solver"
        }
    if isinstance(value, cw.Family):  # R's own object, made by its own function
        return family_call(value)
    return np.add(value, 1) if name == "exclude" else value


def in_r(r, code, arguments, **values):
    """Run `code` with the arguments in the list `a`."""
    return r(HELPERS + code, a=for_r(arguments), **values)


def curve(cv):
    return {
        "lambda_": cv.lambda_,
        "cvm": cv.cvm,
        "cvsd": cv.cvsd,
        "index": [cv.index_min, cv.index_1se],
        "name": cv.name,
    }


def response(table, kind):
    """A kind of y. Survival kinds join "surv" with any of "tied", "start" and "strata"."""
    if kind.startswith("surv"):
        time = table["tied" if "tied" in kind else "time"]
        start = np.floor(table["start"]) if "tied" in kind else table["start"]
        y = cw.Surv(start, time, table["status"]) if "start" in kind else cw.Surv(time, table["status"])
        return cw.stratifySurv(y, table["stratum"]) if "strata" in kind else y
    columns = {"pairs": ["misses", "hits"], "matrix": ["y1", "y2", "y3"], "shares": ["misses", "hits", "count"]}
    if kind == "four":
        return table["binary"].to_numpy() + 2 * (table["real"] > table["real"].median()).to_numpy()
    return table[columns.get(kind, kind)].to_numpy()


def model_arguments(table, family, y, weights=False, offset=False, is_sparse=False, **options):
    """glmnet's arguments."""
    x = predictors(table)
    arguments = {"x": sparse.csc_array(x) if is_sparse else x, "y": response(table, y), "family": family}
    if weights:
        arguments["weights"] = table["weights"].to_numpy()
    if offset:
        arguments["offset"] = table["offset"].to_numpy()
        if family in ("multinomial", "mgaussian"):
            width = arguments["y"].shape[1] if arguments["y"].ndim == 2 else len(pd.unique(arguments["y"]))
            arguments["offset"] = np.column_stack([np.roll(arguments["offset"], k) for k in range(width)])
    return arguments | options


def our_path(arguments, function=cw.glmnet):
    fit = function(**arguments)
    fields = {name: getattr(fit, name) for name in ("lambda_", "beta", "dev_ratio", "nulldev")}
    return fields | {"a0": 0 if fit.a0 is None else fit.a0}


def r_path(r, arguments):
    code = """
    fit <- do.call(glmnet, a)
    list(lambda_ = fit$lambda, beta = layers(fit$beta), dev_ratio = fit$dev.ratio, nulldev = fit$nulldev,
         a0 = if (is.null(fit$a0)) 0 else fit$a0)
    """
    return in_r(r, code, arguments)


def model_case(name, ours, theirs, family, y, inputs="tall", converged=False, **options):
    """`ours(arguments)` against `theirs(r, arguments)`, with the R and the tolerance that the model calls for.

    glmnet 4.1 rounds its Cox grid in single precision, and R fits multinomial intercepts to an offset only
    to 1e-7. `converged` fits agree as far as both have converged.
    """
    old_cox = family == "cox" and not converged and "cox_solver" not in options
    label = family if isinstance(family, str) else f"{family.family}({family.link.name})"
    return Case(
        f"{name} {label} {y} {inputs} {options}",
        lambda table: ours(model_arguments(table, family, y, **options)),
        lambda r, table: theirs(r, model_arguments(table, family, y, **options)),
        inputs,
        rtol=1e-4 if converged else 1e-5 if old_cox or (family == "multinomial" and options.get("offset")) else 1e-8,
        environment=PREVIOUS if old_cox else CURRENT,
    )
