"""Functions that formulas have elsewhere, and what to use here. The nearest name would be another model."""

from __future__ import annotations

from collections.abc import Collection

from cvwrapr_py.base.arguments import nearest
from cvwrapr_py.errors import InputError

_COLUMN = "Compute it as a column of data."
_INSTEAD = {
    "s te ti t2 lo pspline": "Penalised smooths are not available. For a spline of fixed size, use ns(x, df).",
    "cr cc nsk": "For a restricted cubic spline, use ns(x, df), ns(x, knots = ) or rcs(x, 4).",
    "polym pol": "Use poly(x, degree), or poly(x, z, degree = ).",
    "frailty Error random": "Random effects are not available. To keep a group's rows in one fold, pass groups=.",
    "tt": "Time-varying terms need rows of Surv(start, stop, event).",
    "ridge": "For a ridge penalty, use glmnet with alpha=0.",
    "strat": "Use strata(), in coxph.",
    "logb ln": "Use log(x), or log(x, base).",
    "logit qlogis": "Write log(p / (1 - p)).",
    "plogis expit": "Write I(1 / (1 + exp(-x))).",
    "center standardize": "Use scale(x), with scale = FALSE to centre only.",
    "Q": "Put the name in back-quotes.",
    "Treatment Sum Helmert Poly": "Write C(g, treatment), C(g, sum), C(g, helmert) or C(g, poly).",
    "cut2 ntile": "Use cut(x, quantile(x, probs), include.lowest = TRUE).",
    "if_else case_when": "Use ifelse().",
    "reorder fct_relevel": "Use relevel(g, ref), or factor(g, levels = ).",
    "difftime": "For days, subtract two dates. For seconds, subtract as.numeric() of two times.",
    "lag lead diff cumsum cumprod cummax cummin rank rev sort order ave": _COLUMN,
    "rowSums rowMeans mad cor cov prod signif gamma lgamma factorial pnorm qnorm atan2 sinpi cospi": _COLUMN,
    "paste paste0 substr grepl nchar toupper tolower format weekdays months as.logical as.matrix is.nan": _COLUMN,
}
_ADVICE = {name: advice for names, advice in _INSTEAD.items() for name in names.split()}


def unknown_function(function: str, known: Collection[str]) -> InputError:
    name = function.rpartition("::")[2].removeprefix("np.").removeprefix("math.")
    hint = f" {_ADVICE[name]}" if name in _ADVICE else nearest(name, known)
    return InputError(f"formula calls {function!r}, which is not a function that it can use.{hint}")
