"""`boot` and `boot_ci` against R's boot package."""

import numpy as np

import cvwrapr_py as cw
from tests.harness.case import Case

# The mean of `positive` and its variance, from positions, counts and weights.
STATISTICS = {
    "i": (
        lambda d, i, power: [np.mean(v := d["positive"].to_numpy()[i] ** power), v.var(ddof=1) / len(v)],
        "function(d, i, power) c(mean(d$positive[i]^power), var(d$positive[i]^power) / length(i))",
    ),
    "f": (
        lambda d, f, power: [f @ d["positive"] ** power / f.sum(), f @ d["weights"] / 1e4],
        "function(d, f, power) c(sum(f * d$positive^power) / sum(f), sum(f * d$weights) / 1e4)",
    ),
    "w": (
        lambda d, w, power: [w @ d["positive"] ** power, w @ d["weights"] / 100],
        "function(d, w, power) c(sum(w * d$positive^power), sum(w * d$weights) / 100)",
    ),
}
# In a balanced bootstrap a mean has no bias, so its printed bias would be nothing but rounding.
ROOT_OF_MEAN = (
    lambda d, i, power: [np.sqrt(np.mean(v := d["positive"].to_numpy()[i] ** power)), v.var(ddof=1) / len(v)],
    "function(d, i, power) c(sqrt(mean(d$positive[i]^power)), var(d$positive[i]^power) / length(i))",
)
LINES = """
lines <- function(x) {
  text <- trimws(capture.output(print(x)), "right")
  call <- grep("^(Call:|CALL :)", text)
  text[-(call:(call + match("", text[-(1:call)])))]
}
limits <- function(ci) unname(do.call(rbind, lapply(ci[-(1:3)], function(m) m[, ncol(m) - 1:0, drop = FALSE])))
"""


def _lines(result):
    text = [line.rstrip() for line in str(result).split("\n")]
    if "Call:" in text:
        del text[text.index("Call:") : text.index("Call:") + 3]
    return text


def _case(name, count=199, stype="i", strata=None, jackknife=False, functions=None, **options):
    statistic, code = functions or STATISTICS[stype]

    def ours(table):
        cw.set_seed(3)
        labels = None if strata is None else strata(table)
        result = cw.boot(table, statistic, count, labels, stype=stype, power=2, **options)
        intervals = cw.boot_ci(result, [0.8, 0.9], index=(0, 1))
        logged = cw.boot_ci(result, 0.8, index=(0, 1), h=np.log, hdot=np.reciprocal, hinv=np.exp)
        return {
            "t0": result.t0,
            "t": result.t[::20],
            "next": cw.runif(1),
            "limits": np.asarray(intervals),
            "logged": np.asarray(logged),
            "printed": [*_lines(result), *_lines(intervals), *_lines(logged)],
        }

    def theirs(r, table):
        given = {"stype": stype, **options} | ({} if strata is None else {"strata": strata(table)})
        return r(
            f"""{LINES}
            if (!is.null(given$strata)) given$strata <- factor(given$strata)
            statistic <- {code}; set.seed(3)
            b <- do.call(boot::boot, c(list(quote(d), quote(statistic), count, power = 2), given))
            after <- runif(1)
            L <- if (jackknife) boot::empinf(b, type = "jack", power = 2)
            ci <- boot::boot.ci(b, c(0.8, 0.9), L = L, power = 2)
            logged <- boot::boot.ci(b, 0.8, L = L, h = log, hdot = function(t) 1 / t, hinv = exp, power = 2)
            list(t0 = b$t0, t = b$t[seq(1, count, 20), ], `next` = after, limits = limits(ci), logged = limits(logged),
                 printed = c(lines(b), lines(ci), lines(logged)))
            """,
            d=table[["positive", "weights"]],
            count=count,
            given=given,
            jackknife=jackknife,
        )

    return Case(name, ours, theirs, "tall")


def _label(table):
    return table["label"].to_numpy(str)


def _with_lone_row(table):
    return np.append(9, table["stratum"][1:])


def _other_scheme(name, ours, theirs):
    def draw(table):
        cw.set_seed(5)
        return {"t": ours(table).t, "next": cw.runif(1)}

    code = f"set.seed(5); list(t = boot::boot({theirs})$t, `next` = runif(1))"
    return Case(name, draw, lambda r, table: r(code, x=table["real"].to_numpy(), s=_with_lone_row(table)), "tall")


def _trend(x, rows):
    return x[rows] @ np.arange(1, len(x) + 1)


TREND = "x, function(x, i) sum(x[i] * seq_along(x)), 7, strata = s"
CASES = [
    _case("ordinary"),
    _case("counts", stype="f", count=250),
    _case("weights", stype="w"),
    _case("a stratum of one row", strata=_with_lone_row),
    _case("balanced", sim="balanced", strata=_label, functions=ROOT_OF_MEAN),
    _case("fewer resamples than rows", count=60, strata=_label, jackknife=True),
    _other_scheme(
        "permutation",
        lambda t: cw.boot(t["real"].to_numpy(), _trend, 7, _with_lone_row(t), sim="permutation"),
        f"{TREND}, sim = 'permutation'",
    ),
    _other_scheme(
        "simple",
        lambda t: cw.boot(t["real"].to_numpy(), _trend, 7, _with_lone_row(t), simple=True),
        f"{TREND}, simple = TRUE",
    ),
    _other_scheme(
        "parametric",
        lambda t: cw.boot(t["real"], np.median, 7, sim="parametric", ran_gen=lambda x, m: cw.rexp(len(x), m), mle=2),
        "x, median, 7, sim = 'parametric', ran.gen = function(x, m) rexp(length(x), m), mle = 2",
    ),
    _other_scheme(
        "a statistic that draws",
        lambda t: cw.boot(t["real"].to_numpy(), lambda x, i: x[i].mean() + cw.runif(1), 7),
        "x, function(x, i) mean(x[i]) + runif(1), 7",
    ),
]
