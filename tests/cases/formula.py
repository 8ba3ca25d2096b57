"""model_matrix against R's model.matrix, on the first rows of the tall table recast as a mixed frame."""

import numpy as np
import pandas as pd

import cvwrapr_py as cw
from tests.harness.case import Case

MODEL_MATRIX = """
library(splines)
m <- model.matrix(as.formula(formula), data)
list(names = as.character(colnames(m)), rows = as.numeric(rownames(m)) - 1, values = c(m))
"""


def mixed_frame(table, n=14):
    table = table.head(n)

    def spread(column, labels):
        """Labels by rank, so that each one occurs whatever the inputs are."""
        return np.array(labels, dtype=object)[table[column].rank(method="first").astype(int) % len(labels)]

    row = np.arange(n)
    sizes = ["XS", "S", "M", "L", "XL", "XXL"]
    return pd.DataFrame(
        {
            "y": table["positive"],
            "x": table["real"],
            "z": table["weights"],
            "w": table["offset"],
            "a": spread("y1", ["b", "A", "a"]),
            "b": pd.Categorical(spread("y2", ["v", "u"]), ["v", "u"]),
            "unused": pd.Categorical(spread("y3", ["p", "r"]), ["q", "p", "r", "s"]),
            "size": pd.Categorical(spread("time", sizes[:3]), sizes[:3], ordered=True),
            "six": pd.Categorical(spread("y3", sizes), sizes, ordered=True),
            "flag": spread("start", [True, False]).astype(bool),
            "k": spread("y2", [10, 2, 1, -3]).astype(int),
            "time": table["time"],
            "status": table["status"],
            "gap": table["y1"].mask(row % 5 == 1),
            "hole": np.where(row == 2, None, np.where(row == 1, "only", spread("y1", ["m", "n"]))),
            "Sepal.Width": table["y2"],
            "my var": table["y3"],
            "1": spread("real", ["no", "yes"]),
            "Intercept": table["start"],
        }
    )


def ours(formula, data, contrasts=None):
    m = cw.model_matrix(formula, data, contrasts)
    return {"names": np.array(m.columns, dtype=str), "rows": m.index, "values": m.to_numpy().ravel(order="F")}


def theirs(r, formula, data):
    return r(MODEL_MATRIX, formula=formula, data=data)


def case(formula, columns=slice(None)):
    return Case(
        formula,
        lambda table: ours(formula, mixed_frame(table).loc[:, columns]),
        lambda r, table: theirs(r, formula, mixed_frame(table).loc[:, columns]),
        inputs="tall",
        rtol=1e-10,
    )


ALGEBRA = [
    "y ~ 1",
    "~ 0",
    "y ~ x * a",
    "~ a:b",
    "~ b * size - 1",
    "~ 0 + x:a + flag",
    "~ x + x:b + 0",
    "~ size - 1",
    "~ x:z + x:a",
    "~ x:b + x:flag",
    "~ z:x + x - z:x + x:z",
    "~ (x + z + w + y)^3 - x:z",
    "~ (x:z + w + y)**2",
    "~ b/(flag + x)",
    "~ (b + flag)/x",
    "~ x * z %in% (b + w)",
    "~ -1 + z - (x - 1)",
    "~ (x - 1) + 1/z",
    "y ~ y * b",
    "b ~ b * x + flag - 1",
    "b ~ b * x - 1",
    "~ x + offset(log(z)) + w:offset(z) + w:b",
    "~ unused + factor(unused) + six",
    "~ Sepal.Width + `my var` + `1` + Intercept + exp(`my var`) + `x`",
]
MISSING = [
    "gap ~ x",
    "~ gap + hole",
    "~ gap + factor(hole)",
    "~ x + gap - gap",
    "~ log(x - median(x))",
    "~ is.na(gap) + I(gap > 0 | TRUE) + I(hole %in% c('m', NA)) + pmax(gap, 0, na.rm = TRUE)",
    "~ I(gap > 0 & flag)",
    "~ scale(gap) + ns(gap, 2) + poly(gap, 2, raw = TRUE) + poly(x, 2) + I(gap - mean(gap, na.rm = T))",
]
FUNCTIONS = [
    "~ I(k^2) + I(-z^-2) + I(2^k^2/1e5) + I(k %% 3 + k %/% 3 * .5) + I((x+1L)*0.0001)",
    "~ I(!(x > 3) & z <= 2 | k != 1) + (w > 0) + I(a == 'b') + I(a < \"B\") + I(size >= 'S')",
    "~ I(k %in% 1:2) + I(b != 'u') + ifelse(flag, 'on', 'off') + ifelse(w > 0, x, 0)",
    "~ log(z) + log(z, 2) + log(base = 3, z) + log1p(z) + sqrt(abs(w)) + sin(pi * w) + atan(x)",
    "~ round(x) + round(x, 1) + round(k/20 + 0.1, 1) + floor(x) + ceiling(x) + pmin(x, z, 2)",
    "~ as.numeric(size) + as.integer(x) + as.numeric(as.character(k)) + I((x - min(x))/sd(x))",
    "~ factor(k) + as.factor(flag) + factor(k * 1e5) + ordered(k)",
    "~ factor(a, levels = c('b', 'a')) + factor(flag, labels = c('lo', 'hi')) + factor(size, labels = 'L')",
    "~ relevel(factor(a), ref = 'b') + relevel(unused, 3) + factor(size, ordered = FALSE)",
    "~ interaction(a, b) + as.ordered(unused) + droplevels(unused)",
    "~ cut(x, 3) + cut(k, c(-Inf, 1, 2, Inf), right = FALSE) + cut(k, c(-3, 2, 10), include.lowest = TRUE)",
    "~ cbind(x, log(z), v = w) + scale(cbind(x, z))",
]
BASES = [
    "~ poly(x, 4) + poly(z) + poly(w, deg = 2, raw = T)",
    "~ poly(x, 2) * b",
    "~ poly(x, z, degree = 2) + poly(x, w, degree = 2, raw = TRUE)",
    "~ scale(x) + scale(z, FALSE) + scale(w, scale = FALSE) + scale(y, 1, 2) + scale(log(z)):b",
    "~ bs(x) + bs(z, df = 5) + bs(w, 3, degree = 1, intercept = TRUE)",
    "~ bs(k, knots = c(3, 0), Boundary.knots = c(-1, 8))",
    "~ ns(x) + splines::ns(z, 4) + ns(w, df = 3, intercept = TRUE)",
    "~ ns(k, knots = c(3, 0), Boundary.knots = c(-1, 8)) + ns(k, df = 5)",
]
RESTRICTED = [
    "~ rms::rcs(x) + rms::rcs(log(z), 3) * b + rms::rcs(w, 7) + rms::rcs(k, c(5, 0, 2.5)) + rms::rcs(gap, 4)",
    "~ rms::rcs(pmax(x, quantile(x, 0.2)), 3) + rms::rcs(pmin(x, quantile(x, 0.8)), 4) + rms::rcs(rank %% 6, 5)",
    "~ rms::rcs(pmin(pmax(x, quantile(x, 0.2)), quantile(x, 0.8)), 3)",
]
CONTRASTS = [
    "~ C(a) + C(size) + C(k) + C(a, sum) + C(flag, sum) + C(six, contr.helmert) + C(size, treatment) + C(a, SAS)",
    "~ C(a, base = 2) + C(unused, 'contr.sum') + C(six, poly, 2) + C(a, contr.treatment(3, base = 3))",
    "~ C(a, c(1, 0, -1)) + C(unused, cbind(u = c(1, 2, 0, -3))) + C(a, cbind(u = c(1, 0, -1), v = c(1, -2, 1)))",
    "~ C(a, sum) * C(b, helmert) + C(size, contr.sum(3), how.many = 1):x - 1",
    "~ factor(C(a, sum)) + droplevels(C(a, sum))",
    "~ addNA(hole) + addNA(b) + addNA(b, ifany = TRUE) + addNA(cut(gap, 2)) + addNA(size)",
    "~ factor(hole, exclude = NULL) + factor(hole, exclude = 'only') + interaction(addNA(hole), b)",
    "~ factor(hole, levels = c(NA, 'n', 'm', 'only'), exclude = NULL) + is.na(addNA(hole)) + droplevels(addNA(hole))",
]
BREAKS = [
    "~ cut(x, quantile(x), include.lowest = TRUE) + cut(z, quantile(z, seq(0, 1, by = 1/3)))",
    "~ cut(k, unique(quantile(k, 0:10/10)), include.lowest = TRUE) + I(gap > quantile(gap, 0.3, na.rm = TRUE))",
    "~ " + " + ".join(f"I(x - quantile(x, 0.37, type = {kind}))" for kind in range(1, 10)),
    "~ ns(x, knots = quantile(x, c(0.3, 0.6)), Boundary.knots = range(x)) + I(x/IQR(x))",
    "~ cut(k, seq(-4, 11, length.out = 4)) + cut(k, seq(-5, 10, 2.5)) + I(k %in% seq(3)) + I(k %in% seq(10, 2))",
    "~ I(k %in% seq(to = 10, by = 4, length.out = 3)) + I(k %in% seq(1, length = 2)) + I(k %in% seq(2, 0, by = -1))",
    "~ poly(x, 2, coefs = list(alpha = c(3, 3.5), norm2 = c(1, 5, 10, 14))) + bs(z, knots = numeric(0), df = NULL)",
    r"~ I(a == '\x41') + I(a == '\142') + I(a == '\u0061') + I(a < '\u{e9}\U0001F600') + I(a > '\a\t\\\"\u001f')",
]
DATES = """
data$day <- as.Date("2020-02-20") + data$k
data$at <- as.POSIXct(data$day) + 3600 * 5.5
"""
WITH_DATES = (
    "~ as.numeric(day) + as.numeric(at) + I(day > '2020-02-21') + as.numeric(day - min(day)) + factor(day)"
    " + as.numeric(as.Date(at) - as.Date('1/3/2019', '%d/%m/%Y')) + I(at > '2020-02-21') + poly(day, 2)"
)
GIVEN = {
    "named": (
        {"a": "contr.sum", "flag": "contr.helmert", "size": "contr.treatment", "factor( k )": "contr.SAS"},
        "list(a = 'contr.sum', flag = 'contr.helmert', size = 'contr.treatment', `factor(k)` = 'contr.SAS')",
    ),
    "matrices": (
        {"a": np.eye(3), "size": [1, 0, -1], "flag": pd.DataFrame({"u": [2, 5]})},
        "list(a = diag(3), size = c(1, 0, -1), flag = cbind(u = c(2, 5)))",
    ),
}


def with_dates(table):
    data = mixed_frame(table)
    day = pd.Timestamp("2020-02-20") + pd.to_timedelta(data["k"], "D")
    return data.assign(day=day, at=day + pd.Timedelta(hours=5.5))


def given_case(name, formula="~ a * flag + size + factor(k)"):
    contrasts, in_r = GIVEN[name]
    code = MODEL_MATRIX.replace("data)", f"data, {in_r})")
    return Case(
        f"contrasts_arg, {name}",
        lambda table: ours(formula, mixed_frame(table), contrasts),
        lambda r, table: r(code, formula=formula, data=mixed_frame(table)),
        inputs="tall",
        rtol=1e-10,
    )


def restricted_case(formula, n):
    """The knots have other rules under 100 rows. A few rows of the matrix keep the recording small."""

    def data(table):
        return mixed_frame(table, n).assign(rank=np.arange(n))

    def first_rows(table):
        matrix = cw.model_matrix(formula, data(table))
        return {"names": list(matrix), "values": matrix.to_numpy()[:8]}

    code = "m <- model.matrix(as.formula(formula), data); list(names = colnames(m), values = m[1:8, ])"
    return Case(f"{formula}, {n} rows", first_rows, lambda r, table: r(code, formula=formula, data=data(table)), "tall")


SMALL = ["y", "x", "b", "time", "status"]
DOTS = ["~ .", "log(y) ~ . - x", "Surv(time, status == 1) ~ .^2", "cbind(y, x) ~ . * b", "y ~ time:x + ."]

CASES = [
    *map(case, ["y ~ .", *ALGEBRA, *MISSING, *FUNCTIONS, *BASES, *CONTRASTS, *BREAKS]),
    *(restricted_case(formula, n) for formula in RESTRICTED for n in (70, 110)),
    *map(given_case, GIVEN),
    Case(
        "dates",
        lambda table: ours(WITH_DATES, with_dates(table)),
        lambda r, table: r(DATES + MODEL_MATRIX, formula=WITH_DATES, data=mixed_frame(table)),
        inputs="tall",
        rtol=1e-10,
    ),
    *(case(formula, SMALL) for formula in DOTS),
]
