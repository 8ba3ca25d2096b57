"""Splits, learners, measures and searches against mlr. kknn is called directly, in the R that has it."""

import numpy as np
import pandas as pd

import cvwrapr_py as cw
from cvwrapr_py.experiments import makeIntegerParam, makeNumericParam, setAggregation
from tests.cases.examples import run_example
from tests.harness.case import Case
from tests.harness.session import PREVIOUS

TRAIN, TEST = np.arange(100), np.arange(100, 120)
TARGETS = {"two": ["two"], "three": ["label"], "regr": ["real"], "surv": ["time", "status"]}
MAKERS = {"two": "makeClassifTask", "three": "makeClassifTask", "regr": "makeRegrTask", "surv": "makeSurvTask"}


def frame(table, kind, ordered=False, twins=True):
    """Numbers and factors, whose levels every class has.

    For glmnet, mlr makes twin columns of a two-level factor, and then rounding decides when the lasso stops.
    """
    data = table.filter(regex=r"^x[0-3]$").assign(x0=table["x0"] + table["offset"])
    turn = table.groupby(["binary", "label"]).cumcount()
    data.insert(1, "site", pd.Categorical(np.array(["north", "east", "west"])[turn % 3]))
    if twins:
        data["arm"] = pd.Categorical(np.array(["new", "old"])[turn % 2])
    if ordered:
        data["grade"] = pd.Categorical.from_codes(np.arange(len(table)) * 7 % 4, list("dcba"), ordered=True)
    labels = {"two": pd.Categorical(np.where(table["binary"], "yes", "no"))}
    labels["label"] = pd.Categorical(table["label"], ["a", "A", "b"])
    return data.assign(**{name: labels.get(name, table.get(name)) for name in TARGETS[kind]})


def _task(table, kind, ordered=False, twins=True, **more):
    return getattr(cw, MAKERS[kind])(data=frame(table, kind, ordered, twins), target=TARGETS[kind], **more)


def _in_mlr(r, table, kind, code, ordered=False, weights=None, blocking=None, twins=True, **values):
    start = f"""
    library(mlr); configureMlr(show.info = FALSE)
    task <- {MAKERS[kind]}("t", data, target, weights = weights, blocking = if (length(blocks)) factor(blocks))
    set.seed(3)
    """
    data = frame(table, kind, ordered, twins)
    return r(start + code, data=data, target=TARGETS[kind], weights=weights, blocks=blocking, **values)


def _dotted(options):
    return {name.replace("_", "."): value for name, value in options.items()}


def _splits(method, kind="three", blocked=False, **options):
    blocks = np.arange(31) ** 2 % 13 if blocked else None

    def rows(table):
        return table[:31].assign(label=np.resize(list("aAbba"), 31), status=np.resize([0, 1, 1], 31))

    def ours(table):
        rng, task = cw.RNG(3), _task(rows(table), kind, blocking=blocks)
        drawn = cw.makeResampleInstance(method, task, rng=rng, **options)
        sides = [*drawn.train_inds, *drawn.test_inds]
        return {"rows": np.concatenate(sides) + 1, "sizes": [len(side) for side in sides], "next": rng.runif(1)}

    def theirs(r, table):
        code = """
        drawn <- makeResampleInstance(do.call(makeResampleDesc, c(method, options)), task)
        sides <- c(drawn$train.inds, drawn$test.inds)
        list(rows = unlist(sides), sizes = lengths(sides), `next` = runif(1))
        """
        given = _dotted(options) | {"blocking.cv": blocked and "fixed" not in options}
        return _in_mlr(r, rows(table), kind, code, blocking=blocks, method=method, options=given)

    return Case(f"splits {method} {kind}{' blocked' * blocked} {options}", ours, theirs, "tall", 1e-14)


def _predicted(table, name, kind, options, ordered, weighted, prob, twins=True):
    task = _task(table, kind, ordered, twins, weights=table["weights"] if weighted else None)
    learner = cw.makeLearner(name, predict_type="prob" if prob else "response", **options)
    pred = cw.predict(cw.train(learner, task, TRAIN, rng=cw.RNG(3)), task, subset=TEST)
    return {"predicted": pred.prob.to_numpy() if prob else pred.response}


def _learner(name, kind, rtol=1e-8, ordered=False, weighted=False, prob=None, **options):
    twins = options.pop("twins", "glmnet" not in name)
    prob = name.startswith("classif") if prob is None else prob

    def theirs(r, table):
        code = """
        learner <- makeLearner(name, predict.type = if (prob) "prob" else "response",
                               par.vals = lapply(options, unlist))
        pred <- predict(train(learner, task, 1:100), task, subset = 101:120)
        list(predicted = if (prob) as.matrix(getPredictionProbabilities(pred, getTaskClassLevels(task)))
                         else as.vector(getPredictionResponse(pred)))
        """
        weights = table["weights"] if weighted else None
        return _in_mlr(
            r, table, kind, code, ordered, weights, None, twins, name=name, prob=prob, options=_dotted(options) or None
        )

    def ours(table):
        return _predicted(table, name, kind, options, ordered, weighted, prob, twins)

    label = f"{name} {kind}{' ordered' * ordered}{' weighted' * weighted}{' prob' * prob} {options}"
    return Case(label, ours, theirs, "tall", rtol)


def _kknn(kind, prob=True, **options):
    prob = prob and kind != "regr"

    def theirs(r, table):
        code = """
        library(kknn)
        fit <- do.call(kknn, c(list(reformulate(".", target), data[1:100, ], data[101:120, ]), options))
        list(predicted = if (prob) fit$prob else as.vector(fit$fitted.values))
        """
        return r(code, data=frame(table, kind, True), target=TARGETS[kind], prob=prob, options=options or None)

    def ours(table):
        name = "regr.kknn" if kind == "regr" else "classif.kknn"
        return _predicted(table, name, kind, options, True, False, prob)

    return Case(f"kknn {kind}{' prob' * prob} {options}", ours, theirs, "tall", environment=PREVIOUS)


def _scores(name, kind, measures, **task_options):
    def ours(table):
        result = cw.resample(
            name, _task(table, kind, **task_options), cw.makeResampleDesc("CV", iters=3), measures, rng=cw.RNG(3)
        )
        return {"splits": result.measures_test.to_numpy(), "aggr": result.aggr.to_numpy()}

    def theirs(r, table):
        code = """
        if (length(positive)) task <- makeClassifTask("t", data, target, positive = positive)
        learner <- makeLearner(name, predict.type = if (startsWith(name, "classif")) "prob" else "response")
        result <- resample(learner, task, makeResampleDesc("CV", iters = 3), lapply(measures, get, asNamespace("mlr")))
        list(splits = as.matrix(result$measures.test[-1]), aggr = result$aggr)
        """
        return _in_mlr(r, table, kind, code, name=name, measures=measures, positive=task_options.get("positive"))

    return Case(f"measures {name} {kind} {task_options}", ours, theirs, "tall")


def _aggregations(*names):
    def ours(table):
        measures, desc = [setAggregation("mae", name) for name in names], cw.makeResampleDesc("Bootstrap", iters=4)
        return {"aggr": cw.resample("regr.lm", _task(table, "regr"), desc, measures, rng=cw.RNG(3)).aggr.to_numpy()}

    def theirs(r, table):
        code = """
        measures <- lapply(ids, \\(id) setAggregation(mlr::mae, get(id)))
        list(aggr = resample("regr.lm", task, makeResampleDesc("Bootstrap", "both", iters = 4), measures)$aggr)
        """
        return _in_mlr(r, table, "regr", code, ids=list(names))

    return Case("aggregations", ours, theirs, "tall")


def _search(control, r_control):
    def ours(table):
        ranges = makeNumericParam("s", 0.01, 1) | {"alpha": [0.2, 0.6, 1]} | makeIntegerParam("nlambda", 20, 30)
        desc = cw.makeResampleDesc("CV", iters=2)
        path = cw.tuneParams(
            "regr.glmnet", _task(table, "regr", twins=False), desc, None, ranges, control, rng=cw.RNG(3)
        ).opt_path
        return {"path": path.iloc[:, :4].to_numpy()}

    def theirs(r, table):
        code = f"""
        ranges <- makeParamSet(makeNumericParam("s", 0.01, 1), makeDiscreteParam("alpha", c(0.2, 0.6, 1)),
                               makeIntegerParam("nlambda", 20, 30))
        result <- tuneParams("regr.glmnet", task, makeResampleDesc("CV", iters = 2), mlr::mse, ranges, {r_control})
        list(path = sapply(as.data.frame(result$opt.path)[1:4], \\(column) as.numeric(as.character(column))))
        """
        return _in_mlr(r, table, "regr", code, twins=False)

    return Case(f"search {r_control}", ours, theirs, "tall")


def _iris_example(_):
    example = run_example("mlr_benchmark")
    perf, boot = example["result"].perf.drop(columns="classif.ksvm.tuned"), example["boot"]
    return {"perf": perf.to_numpy(), "tested": boot.pred["classif.kknn.tuned"]["id"] + 1}


def _iris_in_mlr(r, _):
    code = """
    library(mlr); configureMlr(show.info = FALSE)
    task <- makeClassifTask("t", data, "Species")
    draw <- \\(method) {set.seed(1); makeResampleInstance(method, task, iters = 5)}
    list(perf = sapply(paste0("classif.", ids), \\(id) resample(id, task, draw("CV"))$measures.test$mmce),
         tested = unlist(draw("Bootstrap")$test.inds))
    """
    data = run_example("mlr_benchmark")["task"].to_frame().set_axis([*"abcd", "Species"], axis=1)
    return r(code, data=data, ids=["lda", "qda", "naiveBayes"])


def _loans_example(_):
    example = run_example("repeated_split")
    return {"split": example["result"].aggr.to_numpy(), "one out": example["one_out"].aggr.to_numpy()}


def _loans_in_mlr(r, _):
    code = """
    library(mlr); configureMlr(show.info = FALSE); set.seed(2)
    task <- makeClassifTask("t", transform(data, account = factor(account), repaid = factor(repaid)), "repaid",
                            positive = "1")
    desc <- makeResampleDesc("Subsample", iters = 500, split = 0.95)
    list(split = resample("classif.logreg", task, desc, list(acc, fpr, fnr))$aggr,
         `one out` = 1 - boot::cv.glm(data, glm(repaid ~ ., binomial, data), \\(y, p) mean(abs(y - p) > 0.5))$delta[1])
    """
    return r(code, data=run_example("repeated_split")["loans"])


SCHEMES = {
    "CV": {"iters": 4},
    "RepCV": {"folds": 3, "reps": 2},
    "Subsample": {"iters": 2, "split": 0.7},
    "Holdout": {},
    "Bootstrap": {"iters": 2},
}
RATES = ["mmce", "acc", "ber", "tpr", "tnr", "fpr", "fnr", "ppv", "npv", "f1", "auc", "logloss", "brier"]
CASES = [
    *(_splits(method, blocked=b, **sizes) for method, sizes in (SCHEMES | {"LOO": {}}).items() for b in (False, True)),
    *(_splits(method, stratify=True, **sizes) for method, sizes in SCHEMES.items()),
    _splits("CV", "surv", iters=3, stratify=True),
    _splits("Subsample", "regr", iters=2, stratify_cols=["site", "arm"]),
    _splits("CV", blocked=True, fixed=True),
    *(
        _learner(f"classif.{name}", kind)
        for name in ("lda", "qda", "naiveBayes", "featureless")
        for kind in ("two", "three")
    ),
    _learner("classif.lda", "three", prior=[0.2, 0.3, 0.5]),
    _learner("classif.naiveBayes", "three", laplace=1),
    _learner("classif.ksvm", "two", prob=False, sigma=0.2),
    _learner("classif.ksvm", "three", prob=False, sigma=0.1, C=3),
    _learner("classif.ksvm", "three", prob=False, kernel="polydot", degree=2, scale=0.5),
    _learner("classif.ksvm", "two", prob=False, kernel="vanilladot"),
    _learner("classif.ksvm", "two", prob=False, kernel="tanhdot", scale=0.02, offset=0),
    _learner("classif.ksvm", "two", prob=False, sigma=0.1, class_weights={"no": 1, "yes": 4}),
    *(_learner("classif.logreg", "two", weighted=w) for w in (False, True)),
    *(_learner("regr.lm", "regr", weighted=w) for w in (False, True)),
    *(
        _learner(f"classif.{name}", kind, weighted=w)
        for name in ("glmnet", "cvglmnet")
        for kind, w in (("two", True), ("three", False))
    ),
    _learner("regr.glmnet", "regr", ordered=True, weighted=True),
    _learner("regr.glmnet", "regr", 1e-4, twins=True),
    _learner("regr.glmnet", "regr", alpha=0.3, s=0.2),
    _learner("regr.cvglmnet", "regr", weighted=True),
    _learner("regr.cvglmnet", "regr", s="lambda.min", nfolds=5),
    # mlr's R has glmnet 5.0, whose Cox solver stops at other iterates, so both sides run to convergence.
    _learner("surv.cvglmnet", "surv", 1e-5, ordered=True, weighted=True, s="lambda.min", thresh=1e-18),
    _learner("surv.cvglmnet", "surv", 1e-5, thresh=1e-18),
    _learner("regr.featureless", "regr"),
    _learner("regr.featureless", "regr", method="median"),
    _kknn("three"),
    *(_kknn("three", prob, k=4, kernel="rectangular") for prob in (False, True)),
    _kknn("two", k=4, distance=1, scale=False),
    *(_kknn("regr", kernel=kernel) for kernel in ("optimal", "rectangular", "triangular", "epanechnikov", "biweight")),
    *(_kknn("regr", kernel=kernel, k=5) for kernel in ("triweight", "cos", "inv", "gaussian", "rank")),
    _scores("classif.lda", "two", RATES),
    _scores("classif.lda", "two", RATES, positive="yes"),
    _scores("classif.lda", "three", ["mmce", "ber", "logloss"]),
    _scores("regr.lm", "regr", ["mse", "rmse", "mae", "rsq"]),
    _aggregations("test.median", "test.rmse", "test.sd", "train.mean", "train.median", "train.rmse", "train.sd"),
    _search(cw.makeTuneControlGrid(resolution=2), "makeTuneControlGrid(resolution = 2L)"),
    _search(cw.makeTuneControlRandom(maxit=5), "makeTuneControlRandom(maxit = 5)"),
    Case("nested benchmark example", _iris_example, _iris_in_mlr),
    Case("repeated split example", _loans_example, _loans_in_mlr),
]
