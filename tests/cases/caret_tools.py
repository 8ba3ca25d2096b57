"""caret's splits, scores, confusion matrices and preprocessing."""

import numpy as np
import pandas as pd

import cvwrapr_py as cw
from cvwrapr_py import caret
from tests.harness.caret import columns_of, in_caret, printed, study
from tests.harness.case import Case


def _case(id, ours, code):
    """Both sides start from one seed, see the frame `d`, and end with the stream in the same place."""

    def run(table):
        cw.set_seed(3)
        return ours(study(table)) | {"after": cw.runif(1)}

    return Case(id, run, lambda r, table: in_caret(r, code, d=study(table)), "tall")


def _sets(rows):
    """Sums stand for the rows, to keep the recording small."""
    return {
        "names": list(rows),
        "sizes": [len(part) for part in rows.values()],
        "sums": [((part + 1) ** 2 * np.arange(1, len(part) + 1)).sum() for part in rows.values()],
    }


_SETS = "list(names = names(s), sizes = lengths(s), sums = sapply(s, \\(i) sum(i^2 * seq_along(i))))"
_OUTCOMES = {
    "classes": (lambda d: d["label"], "d$label"),
    "levels out of order": (lambda d: d["sick"], "d$sick"),
    "numbers": (lambda d: d["real"], "d$real"),
    "large numbers": (lambda d: 700 * d["real"], "700 * d$real"),
    "close numbers": (lambda d: 1000 + d["real"] / 1000, "1000 + d$real / 1000"),
    "counts": (lambda d: d["count"], "d$count"),
    "zeros and ones": (lambda d: (d["real"] > 4).astype(int), "as.numeric(d$real > 4)"),
    "booleans": (lambda d: d["real"] > 4, "d$real > 4"),
    "thirds": (lambda d: d["real"][:43], "d$real[1:43]"),
    "rare classes": (lambda d: [*d["label"][:20], "z"], "c(as.character(d$label[1:20]), 'z')"),
}
_DRAWS = {
    "createDataPartition(y, 2, 0.7)": lambda y: caret.createDataPartition(y, 2, 0.7),
    "createFolds(y)": caret.createFolds,
    "createMultiFolds(y, 3, 2)": lambda y: caret.createMultiFolds(y, 3, 2),
}


def _draw(call, outcome):
    (ours, theirs), draw = _OUTCOMES[outcome], _DRAWS[call]
    return _case(f"{call} {outcome}", lambda d: _sets(draw(ours(d))), f"y <- {theirs}; s <- {call}; {_SETS}")


def _listed(call, ours):
    return _case(call, lambda d: _sets(ours(d)), f"s <- {call}; {_SETS}")


CASES = [_draw(call, outcome) for call in _DRAWS for outcome in _OUTCOMES]
CASES += [
    _listed("createResample(d$real, 11)", lambda d: caret.createResample(d["real"], 11)),
    _listed(
        "createFolds(d$real[1:9], 9, returnTrain = TRUE)", lambda d: caret.createFolds(d["real"][:9], 9, True, True)
    ),
    _listed("createDataPartition(d$real, groups = 9)", lambda d: caret.createDataPartition(d["real"], groups=9)),
    _listed("groupKFold(round(3 * d$real), 4)", lambda d: caret.groupKFold((3 * d["real"]).round(), 4)),
    _listed("createTimeSlices(1:14, 8, 2)$train", lambda d: caret.createTimeSlices(range(14), 8, 2)["train"]),
    _listed(
        "with(createTimeSlices(1:30, 8, 3, FALSE, 4), c(train, test))",
        lambda d: (slices := caret.createTimeSlices(range(30), 8, 3, False, 4))["train"] | slices["test"],
    ),
    _case(
        "list=False",
        lambda d: {
            "folds": caret.createFolds(d["label"], 4, list=False),
            "partitions": caret.createDataPartition(d["sick"], 2, 0.1, list=False) + 1,
        },
        "list(folds = createFolds(d$label, 4, FALSE), partitions = createDataPartition(d$sick, 2, 0.1, FALSE))",
    ),
]

_GUESSES = """
two <- factor(ifelse(d$x0 > 0, "yes", "no"), levels(d$sick))
three <- factor(c("b", "A", "a")[1 + (d$x0 < 0.5) + (d$x0 < 0.5 & d$x5 > 0)], levels(d$label))
never <- factor(rep("no", nrow(d)), levels(d$sick))
"""


def _guesses(d):
    three = np.array(["b", "A", "a"])[(d["x0"] < 0.5).astype(int) + ((d["x0"] < 0.5) & (d["x5"] > 0))]
    return {"two": np.where(d["x0"] > 0, "yes", "no"), "three": three, "never": ["no"] * len(d), "d$sick": d["sick"]}


def _confusion(guess, truth, in_r="", **options):
    def ours(d):
        result = caret.confusionMatrix(_guesses(d)[guess], d[truth], **options)
        return {"table": result.table, "overall": result.overall, "byClass": result.byClass, "text": printed(result)}

    call = f"confusionMatrix({guess}, d${truth}{in_r})"
    fields = "list(table = unclass(m$table), overall = m$overall, byClass = m$byClass, text = printed(m))"
    return _case(call, ours, f"{_GUESSES}; m <- {call}; {fields}")


CASES += [
    _confusion("two", "sick"),
    _confusion(
        "two", "sick", ", 'no', prevalence = 0.1, mode = 'everything'", positive="no", prevalence=0.1, mode="everything"
    ),
    _confusion("never", "sick", ", mode = 'prec_recall'", mode="prec_recall"),
    _confusion("d$sick", "sick"),
    _confusion("three", "label"),
    _confusion(
        "three", "label", ", prevalence = c(b = 0.7, a = 0.1, A = 0.2)", prevalence={"b": 0.7, "a": 0.1, "A": 0.2}
    ),
]


CASES.append(
    _case(
        "sensitivity and specificity",
        lambda d: {
            "rates": [
                rate(_guesses(d)["two"], d["sick"], *label)
                for rate in (caret.sensitivity, caret.specificity)
                for label in ((), ("no",), ("yes",))
            ]
        },
        f"""{_GUESSES}; each <- function(rate) c(rate(two, d$sick), rate(two, d$sick, "no"), rate(two, d$sick, "yes"))
        list(rates = c(each(sensitivity), each(specificity)))""",
    )
)


def _summary(function, truth):
    """The probabilities are rounded, so that some tie."""

    def held_out(table):
        d = study(table)
        levels = list(d[truth].cat.categories)
        odds = np.exp(d[["x0", "x1", "x5"][: len(levels)]].to_numpy().round() / 3)
        prob = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), columns=levels).round(8)
        return prob.assign(obs=d[truth], pred=pd.Categorical.from_codes(odds.argmax(axis=1), levels))

    def ours(table):
        scores = getattr(caret, function)(held_out(table))
        return {"names": list(scores.index), "scores": scores}

    code = f"s <- {function}(h, levels(h$obs)); list(names = names(s), scores = s)"
    return Case(f"{function} {truth}", ours, lambda r, t: in_caret(r, code, after=False, h=held_out(t)), "tall")


CASES += [_summary(name, "sick") for name in ("twoClassSummary", "prSummary", "mnLogLoss", "multiClassSummary")]
CASES += [_summary(name, "label") for name in ("defaultSummary", "mnLogLoss", "multiClassSummary")]
CASES += [
    _case(
        "scores of numbers",
        lambda d: {
            "all": caret.postResample(d["x0"], d["real"]),
            "constant": caret.postResample([0.1] * len(d), d["real"]),
            "each": [score(d["x0"], d["real"]) for score in (caret.RMSE, caret.MAE, caret.R2)],
            "traditional": caret.R2(d["x0"], d["real"], "traditional"),
        },
        """with(d, list(all = postResample(x0, real), constant = postResample(0 * x0 + 0.1, real),
             each = c(RMSE(x0, real), MAE(x0, real), R2(x0, real)), traditional = R2(x0, real, "traditional")))""",
    )
]

_UNTIDY = """
x <- transform(d[c("x0", "arm", "x1", "x2", "x3")], flat = 0.1, rare = as.numeric(seq_along(x0) %% 40 == 0))
x$x1[seq(1, nrow(x), 7)] <- NA
"""


def _untidy(d):
    x = d[["x0", "arm", "x1", "x2", "x3"]].assign(flat=0.1, rare=(np.arange(1, len(d) + 1) % 40 == 0) * 1.0)
    return x.assign(x1=x["x1"].mask(np.arange(len(d)) % 7 == 0))


def _preprocess(steps, in_r="", **options):
    def ours(d):
        learnt = caret.preProcess(_untidy(d)[:100], steps, **options)
        new = cw.predict(learnt, _untidy(d)[103:108])
        # LAPACK builds differ in the signs that they give components.
        sizes = columns_of(new.drop(columns="arm").apply(lambda v: v.abs() if v.name.startswith("PC") else v))
        return sizes | {"names": list(new), "text": printed(learnt)}

    code = f"""{_UNTIDY}; capture.output(p <- preProcess(x[1:100, ], c({", ".join(map(repr, steps))}){in_r}))
    new <- predict(p, x[104:108, ]); pc <- startsWith(names(new), "PC"); new[pc] <- lapply(new[pc], abs)
    c(new[names(new) != "arm"], list(names = names(new), text = printed(p)))"""
    return _case(f"preProcess {steps}{in_r}", ours, code)


CASES += [
    _preprocess(["scale", "center"]),
    _preprocess(["medianImpute", "nzv", "scale"]),
    _preprocess(["corr", "zv", "center"], ", cutoff = 0.3", cutoff=0.3),
    _preprocess(["range"], ", rangeBounds = c(-1, 2)", rangeBounds=(-1, 2)),
    _preprocess(["zv", "pca"], ", thresh = 0.8", thresh=0.8),
    _preprocess(["nzv", "medianImpute", "range", "pca"], ", pcaComp = 3", pcaComp=3),
    _case(
        "nearZeroVar",
        lambda d: (
            columns_of(caret.nearZeroVar(_untidy(d), saveMetrics=True))
            | {"positions": caret.nearZeroVar(_untidy(d), 50, 5) + 1}
        ),
        f"{_UNTIDY}; c(nearZeroVar(x, saveMetrics = TRUE), list(positions = nearZeroVar(x, 50, 5)))",
    ),
]


def _correlated(d):
    """Columns that share more and more with their neighbours, in a random order."""
    x = cw.rnorm(len(d) * 12).reshape(-1, 12, order="F").cumsum(axis=1)[:, cw.sample(range(12))]
    correlations = pd.DataFrame(x, columns=list("abcdefghijkl")).corr()
    found = {
        f"{way}{cutoff}": caret.findCorrelation(correlations, cutoff / 100, exact=way == "exact") + 1
        for way in ("exact", "quick")
        for cutoff in (30, 60, 85)
    }
    return found | {"names": caret.findCorrelation(correlations, names=True)}


CASES.append(
    _case(
        "findCorrelation",
        _correlated,
        """x <- t(apply(matrix(rnorm(nrow(d) * 12), ncol = 12), 1, cumsum))
        x <- x[, sample(12)]; colnames(x) <- letters[1:12]
        found <- list(names = findCorrelation(cor(x), names = TRUE))
        for (way in c("exact", "quick")) for (cutoff in c(30, 60, 85))
          found[[paste0(way, cutoff)]] <- findCorrelation(cor(x), cutoff / 100, exact = way == "exact")
        found""",
    )
)
