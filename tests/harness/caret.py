"""What the comparisons with caret share."""

import numpy as np
import pandas as pd

import cvwrapr_py as cw
from cvwrapr_py import caret

_START = """
library(caret)
printed <- function(x) {
  width <- options(width = 80); on.exit(options(width))
  lines <- sub(" +$", "", capture.output(print(x)))
  lines[seq_len(max(which(nzchar(lines))))]
}
columns <- function(x, prefix) setNames(lapply(x, as.vector), paste0(prefix, names(x)))
set.seed(3)
"""


def in_caret(r, code, after=True, **values):
    """Runs `code` from seed 3. With `after`, the next uniform joins the list that it returns."""
    return r(_START + (f"c({{{code}}}, list(after = runif(1)))" if after else code), **values)


def printed(result):
    return [line.rstrip() for line in str(result).rstrip().split("\n")]


def columns_of(frame, prefix=""):
    return {f"{prefix}{name}": np.asarray(column.tolist()) for name, column in frame.items()}


def study(table):
    """Six numbers and a factor, with outcomes of each kind. The levels of `sick` are not in sorted order."""
    return table.filter(regex=r"^x\d+$").assign(
        arm=pd.Categorical.from_codes(table["foldid"] % 3, ["low", "mid", "high"]),
        real=table["real"],
        count=table["count"],
        sick=pd.Categorical.from_codes(1 - table["binary"], ["yes", "no"]),
        label=pd.Categorical(table["label"], ["a", "A", "b"]),
        weights=table["weights"],
    )


def real_data(r, expression):
    """A data frame from one of R's packages, with its factors."""
    parts = r(f"d <- {expression}; list(values = lapply(d, as.numeric), levels = lapply(Filter(is.factor, d), levels))")
    frame = pd.DataFrame(parts["values"])
    for name, levels in dict(parts["levels"]).items():
        frame[name] = pd.Categorical.from_codes(frame[name].fillna(0).astype(int) - 1, levels.tolist())
    return frame


_FIELDS = """
in_order <- function(x) x[do.call(order, x[intersect(c("Resample", names(fit$bestTune), "rowIndex"), names(x))]), ]
new <- d[complete.cases(d), ][1:8, ]
if (!inherits(fit, "train.formula")) new$y <- NULL
out <- c(list(after = runif(1), text = printed(fit), predicted = as.vector(predict(fit, new))),
         columns(fit$bestTune, "best "))
if (nrow(fit$results)) out <- c(out, columns(fit$results, "results "), list(order = names(fit$results)))
if (!is.null(fit$resample)) out <- c(out, columns(in_order(fit$resample), "resample "))
if (!is.null(fit$pred)) {
  out <- c(out, columns(head(in_order(transform(fit$pred, rowIndex = rowIndex - 1)), 30), "pred "))
}
if (fit$control$classProbs) out <- c(out, columns(predict(fit, new, type = "prob"), "prob "))
if (importance) {
  v <- varImp(fit)
  out <- c(out, columns(v$importance, "importance "), list(variables = rownames(v$importance), by = v$model))
}
out
"""


def _in_order(frame, fit):
    keys = [name for name in ("Resample", *fit.bestTune.index, "rowIndex") if name in frame]
    return frame.sort_values(keys, kind="stable")


def _fields(fit, d, importance):
    new = d.dropna()[:8]
    out = {"after": cw.runif(1), "text": printed(fit), "predicted": np.asarray(cw.predict(fit, new).tolist())}
    out |= {f"best {name}": value for name, value in fit.bestTune.items()}
    if len(fit.results):
        out |= columns_of(fit.results, "results ") | {"order": list(fit.results)}
    if fit.resample is not None:
        out |= columns_of(_in_order(fit.resample, fit), "resample ")
    if fit.pred is not None:
        out |= columns_of(_in_order(fit.pred, fit)[:30], "pred ")
    if fit.control.classProbs:
        out |= columns_of(cw.predict(fit, new, type="prob"), "prob ")
    if importance:
        found = caret.varImp(fit)
        out |= columns_of(found.importance, "importance ") | {"variables": list(found.importance.index)}
        out["by"] = found.model
    return out


def _in_r(name, value):
    if isinstance(value, dict):
        function = {"trControl": "trainControl", "tuneGrid": "expand.grid"}.get(name, "list")
        return f"{function}({_r_arguments(value)})"
    if isinstance(value, list | tuple):
        return f"{'list' if name == 'seeds' else 'c'}({', '.join(_in_r('', item) for item in value)})"
    if isinstance(value, bool) or value is None:
        return "NA" if value is None else str(value).upper()
    return value if name in ("summaryFunction", "na_action") else repr(value)


def _r_arguments(arguments):
    return ", ".join(f"{name.replace('_', '.')} = {_in_r(name, value)}" for name, value in arguments.items())


class Training:
    """One call of `train` on a frame whose outcome is `y`, in both languages. With no formula, it takes x and y."""

    def __init__(self, method, formula="y ~ .", weighted=False, importance=False, trControl=None, **arguments):
        self.formula, self.weighted, self.importance = formula, weighted, importance
        self.arguments = {"method": method, "trControl": trControl or {"method": "cv", "number": 3}} | arguments
        data = f"{formula}, d" if formula else "d[names(d) != 'y'], d$y"
        self.code = f"train({data}, {'weights = w, ' * weighted}{_r_arguments(self.arguments)})"

    def fit(self, d, **more):
        control = dict(self.arguments["trControl"])
        if "summaryFunction" in control:
            control["summaryFunction"] = getattr(caret, control["summaryFunction"])
        arguments = self.arguments | {"trControl": caret.trainControl(**control)} | more
        if self.weighted:
            arguments["weights"] = 1 + np.arange(1, len(d) + 1) % 3
        cw.set_seed(3)
        return caret.train(*((self.formula, d) if self.formula else (d.drop(columns="y"), d["y"])), **arguments)

    def ours(self, d):
        fields = _fields(self.fit(d), d, self.importance)
        return fields | {"text": [line for line in fields["text"] if " is undefined on " not in line]}

    def theirs(self, r, d):
        code = f"w <- 1 + seq_len(nrow(d)) %% 3; capture.output(fit <- {self.code})"
        # caret keeps the rows that it has dropped, and would count them.
        code += f"; if (length(fit$na.action)) fit$trainingData <- fit$trainingData[-fit$na.action, ]; {_FIELDS}"
        return in_caret(r, code, after=False, d=d, importance=self.importance)
