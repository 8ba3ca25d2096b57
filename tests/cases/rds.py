"""Files in r_fixtures/rds, opened here and in R. Those in format1 stand for users' old files, so they never change."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd

import cvwrapr_py as cw
from tests.harness.calls import curve, in_r
from tests.harness.case import FIXTURES, Case
from tests.harness.inputs import predictors, stored
from tests.harness.results import MODELS
from tests.harness.session import CURRENT, PREVIOUS, ROOT, connect

FOLDER = FIXTURES / "rds"
SETUP = """
x <- as.matrix(d[paste0("x", 0:5)]); f <- d$foldid; s <- Surv(d$time, d$status)
own <- function(body) compiler::cmpfun(as.function(c(alist(x = , y = ), body), globalenv()))
"""
# The code that makes each object, and saveRDS's arguments.
BY_R = {
    "gaussian": ("cv.glmnet(x, d$real, alpha = 0.5, foldid = f, nlambda = 5, keep = TRUE)", ""),
    "binomial": ("cv.glmnet(unname(x), d$binary, family = 'binomial', foldid = f, nlambda = 5)", "compress = 'bzip2'"),
    "poisson": ("glmnet(Matrix(x, sparse = TRUE), d$count, 'poisson', offset = d$offset, nlambda = 5)", "version = 2"),
    "multinomial": ("cv.glmnet(x, d$label, family = 'multinomial', foldid = f, nlambda = 5)", "compress = FALSE"),
    "mgaussian": ("glmnet(x, cbind(u = d$y1, v = d$y2), 'mgaussian', nlambda = 5)", "ascii = TRUE"),
    "cox": ("cv.glmnet(x, s, family = 'cox', foldid = f, nlambda = 5, type.measure = 'C')", ""),
    "relaxed": ("cv.glmnet(x, d$real, foldid = f, nlambda = 5, relax = TRUE, gamma = c(0, 0.5))", ""),
    "kfoldcv": (
        """kfoldcv(x, s, own(quote(glmnet(x, y, "cox", nlambda = 5))), predict, family = "cox", foldid = f,
        predict_params = list(type = "response"), keep = TRUE, save_cvfits = TRUE)""",
        "compress = 'xz'",
    ),
    "do.call": ("do.call(own(quote(list(glmnet(x, y, nlambda = 5), sys.call()))), list(x, d$real))", ""),
}
OTHERS = {
    "frame": """
    f <- data.frame(seq = 3:1, int = c(1L, NA, 3L), real = c(0.5, NA, NaN), flag = c(TRUE, NA, FALSE),
      text = c("\\u00e9\\u4e2d", NA, ""), latin = iconv(c("\\u00e9", "a", "b"), "UTF-8", "latin1"),
      deferred = as.character(c(1.5, 1e5, 1 / 3)), sorted = sort(c(2, 3, 1)),
      level = factor(c("lo", NA, "hi"), c("lo", "hi", "unused"), ordered = TRUE),
      day = as.Date(c("2024-02-29", NA, "1969-12-31")), gap = as.difftime(c(1, NA, 2.5), units = "hours"),
      moment = as.POSIXct(c("2024-07-01 12:00:00.25", NA, "2024-01-01 00:00:00"), tz = "Europe/Paris"),
      row.names = c("a", "b", "c"))
    f$pair <- cbind(u = 1:3, v = 4:6)
    f
    """,
    "list": """
    e <- new.env(parent = baseenv()); e$self <- e; delayedAssign("p", stop("evaluated"), e, e); e$raw <- as.raw(1:3)
    list(matrix = matrix(1:6, 2), named = matrix(c(1.5, NA), 1, dimnames = list("r", c("a", "b"))),
      surv = stratifySurv(Surv(c(0, 1), c(2, 3), c(1, 0)), c("f", "m")), long = as.character(1000:1),
      sparse = Matrix::sparseMatrix(c(1, 3), c(2, 2), x = c(5, 7)), environment = e, call = quote(stop("evaluated")),
      builtin = sum, compiled = own(quote(for (i in x) if (i) y <- y + i)), nothing = NULL)
    """,
    "unknown": "structure(list(a = 1), class = c('forest', 'model'))",
    "wrappers": """
    fit <- glmnet(x, d$real, nlambda = 5); e <- new.env(parent = emptyenv()); e$fit <- fit; e$self <- e
    Holder <- setClass("Holder", representation(fit = "ANY", none = "ANY"), where = globalenv())
    odd <- data.frame(id = 1:2); odd$when <- strptime(c("2024-02-29 01:02:03", NA), "%Y-%m-%d %H:%M:%S", "UTC")
    odd$version <- numeric_version(c("1.2", "3.4")); odd$between <- Surv(1:2, 3:4, type = "interval2")
    inner <- structure(list(fit = structure(fit, class = c("_elnet", class(fit)))), class = "model_fit")
    long <- reformulate(paste0("v", 1:2000), "y", env = globalenv())
    list(workflow = structure(list(fit = list(fit = inner), 7), class = "workflow"), s4 = Holder(fit = fit),
      r6 = structure(e, class = c("Learner", "R6")), series = ts(c(2, 4), start = 1990), long = long, odd = odd,
      broken = structure(list(a0 = 1), class = class(fit)), between = odd$between)
    """,
    "trimmed": """
    cv <- cv.glmnet(x, d$binary, family = "binomial", alpha = 0.5, foldid = f, nlambda = 5)
    only <- function(o, names) structure(o[names], class = class(o))
    bare <- only(cv, c("glmnet.fit", "lambda.min")); bare$glmnet.fit <- only(cv$glmnet.fit, c("a0", "beta", "lambda"))
    list(whole = cv, bare = bare)
    """,
    "applied": """
    list(by_model = sapply(c(a = 1, b = 2), function(k) list(name = letters[k], coefs = k * c(1, 10))),
      by_group = tapply(c(1, 2, 3, 4), c("u", "v", "u", "v"), range), plain = matrix(list(1, "a", 3, "b"), 2))
    """,
    "coded": """
    coded <- data.frame(y = d$real[1:12], kept = addNA(factor(c("a", "b", NA))), summed = gl(3, 4), named = gl(3, 4))
    contrasts(coded$summed) <- contr.sum(3); contrasts(coded$named) <- "contr.helmert"
    coded$m <- x[1:12, 1:2]; coded$s <- s[1:12]
    spelled <- function(...) { old <- options(...); on.exit(options(old)); as.character(c(1e5, 1.5e-5, NaN, NA)) }
    list(frame = coded, text = list(spelled(scipen = 0), spelled(scipen = 99), spelled(scipen = 5, OutDec = ",")),
      coefficients = lapply(c("kept", "summed", "named", "m"), function(v) coef(lm(reformulate(v, "y"), coded))),
      sparse = Matrix(`rownames<-`(x[1:3, ], c("a", "b", "c")), sparse = TRUE))
    """,
}
# The calls that save the other kinds of file.
_SAVED = "fit <- glmnet(x, d$real, nlambda = 5); numbers <- c(1 / 3, NA, -Inf, 1e-300); own <- own(quote(x))"
SAVES = {
    "workspace.RData": f"{_SAVED}; save(numbers, fit, own, file = path, compress = 'xz')",
    "ascii.rda": f"{_SAVED}; save(numbers, fit, own, file = path, ascii = TRUE, version = 2, compress = TRUE)",
    "hexadecimal.rds": f"""{_SAVED}; o <- list(numbers = numbers, z = 0.1 + 2i, n = c(1L, NA))
    writeBin(serialize(o, NULL, ascii = NA), path)""",  # as saveRDS(ascii = NA) does, which fails in R 4.5
}
_DAY = pd.Timestamp("2024-02-29")
# Data with each kind of note.
NOTED = {
    "frame": pd.DataFrame(
        {
            1: np.float32([0.1, 2]),
            2: pd.array([1, 2], "Int32"),
            3: pd.Categorical([3, 1]),
            4: pd.array(["a", None], "string"),
            5: [_DAY.date(), None],
            6: np.array(["2024-02-29T01:02:03", "NaT"], "M8[ms]"),
        },
        pd.MultiIndex.from_tuples([(1, "u"), (1, "v")], names=["a", None]),
    ),
    "series": pd.Series([1.5, 2], [5, 5], name=("s", 0)),
    "array": np.uint8([[1, 2]]),
    "surv": cw.stratifySurv(cw.Surv([3, 4], [1, 0]), pd.Categorical([2, 7], [7, 2])),
    "keys": dict.fromkeys(
        [
            True,
            0.5,
            _DAY,
            datetime.datetime(2020, 1, 2, 3),
            _DAY.date(),
            pd.Interval(0, 1),
            pd.Period("2024Q1"),
            Decimal("0.1"),
            b"a",
        ]
    ),
}
FIELDS = """
o <- readRDS(path); if (is.null(oldClass(o))) o <- o[[1]]
fit <- if (inherits(o, "cvobj")) o$overallfit else if (inherits(o, "cv.glmnet")) o$glmnet.fit else o
offset <- matrix(0.25, 3, if (is.list(fit$beta)) length(fit$beta) else 1)
s <- fit$lambda[2] * c(1, 0.7)
out <- list(response = predict(fit, a$x, s = s, type = "response", newoffset = offset), df = fit$df)
if (inherits(o, "cv.glmnet")) out$chosen <- drop(predict(o, a$x, s = "lambda.min", newoffset = offset))
if (!is.null(o$cvm)) out <- c(out, curve(o))
out
"""


def r_script(page):
    return page.read_text("utf-8").partition("```r\n")[2].partition("```")[0]


def write_missing_files():
    for page, name in (("bridge.md", "cv.rds"), ("files.md", "cars.RData")):
        if not (FOLDER / "docs" / name).exists():
            script = r_script(ROOT / "docs" / page)
            code = "old <- setwd(path); made <- ls(globalenv()); eval(parse(text = script), globalenv()); setwd(old)"
            connect()(
                f"{code}; rm(list = setdiff(ls(globalenv()), made), envir = globalenv())",
                path=str(FOLDER / "docs"),
                script=script,
            )
    table = stored("tall")
    files = [(name, code, "", CURRENT) for name, code in OTHERS.items()]
    files += [(f"{r} {name}", *how, r) for r in (CURRENT, PREVIOUS) for name, how in BY_R.items()]
    for name, code, options, environment in files:
        if not (path := FOLDER / "r" / f"{name.replace(' ', '-')}.rds").exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            save = ", ".join(filter(None, [f"{{{code}}}", "path", options]))
            connect(environment)(f"{SETUP}saveRDS({save})", d=table, path=str(path))
    for name, code in SAVES.items():
        if not (FOLDER / "r" / name).exists():
            connect()(f"{SETUP}{code}", d=table, path=str(FOLDER / "r" / name))


def _ours(path):
    result, x = cw.read_rds(path), predictors(stored("tall"))[:3]
    result = result[0] if isinstance(result, list) else result
    fit = getattr(result, "overallfit", result)
    offset = np.full((3, fit.width or 1), 0.25) if fit.offset else None
    out = {"response": fit.predict(x, fit.lambda_[1] * np.array([1, 0.7]), "response", newoffset=offset), "df": fit.df}
    if isinstance(result, cw.CVGlmnet):
        out["chosen"] = result.predict(x, "lambda.min", newoffset=offset)
    return out | (curve(result) if fit is not result else {})


def _case(folder, name, environment):
    path = FOLDER / folder / f"{name.replace(' ', '-')}.rds"
    return Case(
        f"{folder} {name}",
        lambda _: _ours(path),
        lambda r, _: in_r(r, FIELDS, {"x": predictors(stored("tall"))[:3]}, path=str(path)),
        rtol=1e-12,
        environment=environment,
    )


CASES = [_case("r", f"{r} {name}", r) for r in (CURRENT, PREVIOUS) for name in BY_R]
CASES += [_case("format1", name, CURRENT) for name in [*MODELS, "kfoldcv"]]
