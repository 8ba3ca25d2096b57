"""ROC curves against pROC."""

import numpy as np

import cvwrapr_py as cw
from tests.harness.case import Case

RATES = ["threshold", "specificity", "sensitivity", "accuracy", "tn", "fn", "npv", "ppv", "lr_neg", "closest.topleft"]
SHARES = [0, 0.33, 0.5, 0.9, 1]
THEIRS = """
a <- pROC::roc(y, first, direction = direction)
b <- pROC::roc(y, if (a$direction == "<") second else -second, direction = a$direction)
apart <- pROC::roc(y[-(1:9)], b$predictor[-(1:9)], direction = a$direction)
at <- function(...) as.matrix(pROC::coords(a, ...))
corners <- at("local maximas")  # which can end with a point that the last one beats
lines <- function(x) trimws(capture.output(print(x)), "right")
paired <- pROC::roc.test(a, b, conf.level = 0.9); unpaired <- pROC::roc.test(a, apart, alternative = "less")
paired$data.name <- unpaired$data.name <- "roc1 and roc2"
columns <- pROC::roc.test(y, first, second, direction = ">")
part <- pROC::auc(a, partial.auc = c(0.95, 0.7))
list(
  curve = at("all"), interval = as.numeric(pROC::ci.auc(a, conf.level = 0.9)),
  corners = corners[!duplicated(corners[, 3], fromLast = TRUE), ],
  best = at("best", ret = rates), nearest = at("best", best.method = "closest.topleft", best.weights = c(3, 0.2)),
  cut = at(c(-Inf, first[3], 0.5), ret = rates[1:6]), specific = at(shares, "specificity", ret = rates[1:6]),
  sensitive = at(shares, "sensitivity"),
  partial = c(part, pROC::auc(a, partial.auc = c(1, 0.8), partial.auc.focus = "sensitivity",
                              partial.auc.correct = TRUE, allow.invalid.partial.auc.correct = TRUE)),
  paired = unname(c(paired$statistic, paired$p.value, paired$conf.int)),
  columns = unname(c(columns$statistic, columns$estimate)),
  unpaired = unname(c(unpaired$statistic, unpaired$p.value, unpaired$parameter)),
  printed = c(lines(pROC::auc(a)), lines(part), lines(pROC::ci.auc(a)), lines(paired), lines(unpaired))
)
"""


def ours(y, first, second, direction):
    a, b = cw.roc(y, first, direction=direction), cw.roc(y, second, direction="<")
    apart = cw.roc(y[9:], second[9:], direction="<")
    paired, unpaired = cw.roc_test(a, b, conf_level=0.9), cw.roc_test(a, apart, alternative="less")
    columns = cw.roc_test(y, first, second, direction=">")
    part = cw.auc(a, partial_auc=[0.95, 0.7])
    corrected = cw.auc(a, partial_auc=[1, 0.8], partial_auc_focus="sensitivity", partial_auc_correct=True)
    printed = "\n".join(map(str, [cw.auc(a), part, cw.ci_auc(a), paired, unpaired]))
    return {
        "curve": cw.coords(a),
        "interval": cw.ci_auc(a, conf_level=0.9),
        "corners": cw.coords(a, "local maximas"),
        "best": cw.coords(a, "best", ret=RATES),
        "nearest": cw.coords(a, "best", best_method="closest.topleft", best_weights=(3, 0.2)),
        "cut": cw.coords(a, [-np.inf, first[2], 0.5], ret=RATES[:6]),
        "specific": cw.coords(a, SHARES, "specificity", ret=RATES[:6]),
        "sensitive": cw.coords(a, SHARES, "sensitivity"),
        "partial": [part, corrected],
        "paired": [paired.statistic, paired.p_value, *paired.conf_int],
        "columns": [columns.statistic, *columns.estimate],
        "unpaired": [unpaired.statistic, unpaired.p_value, unpaired.df],
        "printed": [line.rstrip() for line in printed.split("\n")],
    }


def theirs(r, y, first, second, direction):
    values = {"y": y, "first": first, "second": second, "direction": direction}
    return r(THEIRS, **values, rates=np.array(RATES), shares=np.array(SHARES))


def _case(name, first, direction):
    def arguments(table):
        return table["binary"].to_numpy(), first(table).to_numpy(), table["y1"].round(1).to_numpy(), direction

    return Case(name, lambda table: ours(*arguments(table)), lambda r, table: theirs(r, *arguments(table)), "tall")


CASES = [
    _case("distinct scores", lambda table: table["real"], "<"),
    _case("tied scores", lambda table: table["hits"].astype(float), "<"),
    _case("low scores mean cases", lambda table: table["y2"].round(), ">"),
    _case("pROC chooses the direction", lambda table: -table["tied"] + 3 * table["binary"], "auto"),
]
