"""regsubsets against leaps: the models, their criteria, coefficients and printout."""

import numpy as np

import cvwrapr_py as cw
from tests.cases.regression import frame, in_r, tidy
from tests.harness.calls import for_r
from tests.harness.case import Case

FORMULA = "positive ~ x0 + x1 + x2 + x3 + count + hits + factor(misses) + poly(share * x, 3) + x0:x1"
FIELDS = ("rss", "rsq", "adjr2", "cp", "bic")
IN_R = """
f <- do.call(leaps::regsubsets, c(list(as.formula(formula), data = data), a)); s <- summary(f); f$call <- NULL
c(unclass(s)[c("rss", "rsq", "adjr2", "cp", "bic")],
  list(which = s$which + 0, names = colnames(s$which), coef = coef(f, 3), vcov = vcov(f, 3),
       stars = printed(print(s$outmat))), if (plain) list(head = printed(print(f))))
"""


def is_plain(options):
    """R mislabels the forced columns in its printout, and skips a column if there is no intercept."""
    return not {"force_in", "force_out", "intercept"} & set(options)


def ours(data, formula, options):
    fit = cw.regsubsets(formula, data, **options)
    summary = cw.summary(fit)
    third = {"id": fit.sizes[2], "rank": fit.ranks[2]}
    head = str(fit)[str(fit).index(f"{len(fit.names) - fit.intercept} Variables") :]
    return {
        **{field: getattr(summary, field) for field in FIELDS},
        "which": summary.which.to_numpy(int),
        "names": list(summary.which.columns),
        "coef": cw.coef(fit, **third),
        "vcov": fit.vcov(**third),
        "stars": str(summary).removeprefix(f"{fit}\n") + "\n",
        **({"head": f"Subset selection object\n{head}\n"} if is_plain(options) else {}),
    }


def theirs(r, data, formula, options):
    positions = {k: np.add(v, 1) for k, v in options.items() if k.startswith("force") and isinstance(v[0], int)}
    arguments = for_r(options | positions)
    if "weights" in options:
        arguments["weights"] = data[options["weights"]].to_numpy()
    return tidy(in_r(r, IN_R, data=data, formula=formula, a=arguments, plain=is_plain(options)))


def data_of(table):
    return frame(table).assign(positive=table["positive"], w=table["weights"])


def case(**options):
    return Case(
        str(options),
        lambda table: ours(data_of(table), FORMULA, options),
        lambda r, table: theirs(r, data_of(table), FORMULA, options),
        "tall",
    )


CASES = [
    case(method=method, **options)
    for method in ("exhaustive", "forward", "backward", "seqrep")
    for options in (
        {"nvmax": 11},
        {"nbest": 3, "nvmax": 4, "weights": "w"},
        {"force_in": [3], "force_out": ["count"], "nvmax": 6, "intercept": method != "forward"},
    )
]
