import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, LeavePOut, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sksurv.linear_model import CoxPHSurvivalAnalysis

import cvwrapr_py as cw
from cvwrapr_py.experiments import makeNumericParam, setAggregation
from cvwrapr_py.learners.named import named_learners
from cvwrapr_py.measures.differences import holm
from tests.cases.examples import run_example
from tests.cases.experiments import RATES, frame

CV3 = cw.makeResampleDesc("CV", iters=3)
CLASSIFIERS = [name for name in named_learners() if name.startswith("classif")]


@pytest.fixture
def two(table):
    return cw.makeClassifTask(data=frame(table, "two"), target="two")


@pytest.fixture
def real(table):
    return cw.makeRegrTask(data=frame(table, "regr"), target="real")


def run(learner, task, measures=None, desc=CV3, **options):
    return cw.resample(learner, task, desc, measures, rng=cw.RNG(1), **options)


@pytest.mark.parametrize("learner", [*(n for n in CLASSIFIERS if n != "classif.logreg"), LogisticRegression()])
def test_a_class_that_training_lacks_has_probability_zero(table, learner):
    task = cw.makeClassifTask(data=frame(table, "three"), target="label")
    model = cw.train(cw.makeLearner(learner, predict_type="prob"), task, table["label"] != "A")
    pred = cw.predict(model, task)
    assert list(pred.prob) == ["a", "A", "b"]
    assert not pred.prob["A"].any()
    assert_allclose(pred.prob.sum(axis=1), 1)


@pytest.mark.parametrize("learner", ["classif.lda", "classif.logreg", LogisticRegression()])
def test_a_level_that_training_lacks_is_named_and_loses_nothing_else(table, learner):
    data = frame(table, "two").astype({"site": str})
    data.loc[0, "site"] = "moon"
    with pytest.warns(cw.CVWarning, match=r"failed on split \d \(1 of 3\).*moon"):
        result = cw.benchmark([learner, "classif.kknn"], cw.makeClassifTask(data=data, target="two"), CV3)
    assert result.perf.isna().sum().tolist() == [1, 0]
    assert result.summary()["mean"].isna().tolist() == [True, False]
    assert result.pairwise().isna().all(axis=None)
    assert len(result.failures) == 1
    assert "moon" in repr(result)


def test_plots_fit_long_and_many_labels_and_count_lost_splits(table):
    long = "$a_{ <b>" * 12
    task = cw.makeClassifTask(
        data=frame(table, "three").assign(label=table["label"].replace("A", "z") + long), target="label"
    )
    learners = {long: LogisticRegression(C=-1)} | {f"k{k}": "classif.featureless" for k in range(25)}
    with pytest.warns(cw.CVWarning, match="failed on splits"):
        result = cw.benchmark(learners, task, CV3)
    boxes, confusion = result.plot(), result.results["label"]["k0"].plot(type="confusion")
    assert [text.get_text() for text in boxes.texts] == ["0 of 3 splits"]
    for ax in (boxes, confusion):
        ax.figure.draw_without_rendering()
        places = [label.get_window_extent() for label in ax.get_yticklabels()]
        assert min(place.x0 for place in places) >= 0
        assert not any(a.overlaps(b) for a, b in itertools.pairwise(places))


def test_a_learner_that_always_fails(two):
    with pytest.warns(cw.CVWarning, match="splits 1, 2, 3"):
        result = cw.benchmark([LogisticRegression(C=-1), "classif.lda"], two, CV3)
    assert list(result.conf_mats) == ["classif.lda"]
    with pytest.raises(ValueError, match="'C' parameter"):
        run(LogisticRegression(C=-1), two)


def test_tuning_takes_the_first_best_point_and_skips_failures(two):
    with pytest.warns(cw.CVWarning, match="skipped 1 of 3 points, first at k=500"):
        found = cw.tuneParams("classif.kknn", two, CV3, ["acc", "mmce"], {"k": [500, 1, 15]})
    assert found.y["acc"] == found.opt_path["acc"].max()
    assert cw.tuneParams("classif.lda", two, CV3, par_set={"tol": [1e-5, 1e-6]}).x == {"tol": 1e-5}
    drawn = cw.tuneParams("classif.kknn", two, CV3, None, {"k": stats.randint(2, 9)}, cw.makeTuneControlRandom(maxit=9))
    assert drawn.opt_path["k"].between(2, 8).all()


def test_tuning_survives_a_level_that_one_row_has(table):
    data = frame(table, "regr").astype({"site": str})
    data.loc[0, "site"] = "moon"
    with pytest.warns(cw.CVWarning, match="left out inner splits.*moon"):
        found = cw.tuneParams(Ridge(), cw.makeRegrTask(data=data, target="real"), CV3, par_set={"alpha": [1e9, 1]})
    assert found.x == {"alpha": 1}


def test_an_estimator_that_takes_categories_gets_them(table):
    task = cw.makeRegrTask(data=frame(table, "regr").astype({"site": str}), target="real")
    model = cw.train(HistGradientBoostingRegressor(max_iter=2), task).learner_model
    assert model.feature_names_in_[model.is_categorical_].tolist() == ["site", "arm"]


def test_a_functions_arguments_are_found_by_name(real):
    result = pickle.loads(pickle.dumps(run("regr.lm", real, lambda pred, truth: np.mean(truth - 2 * pred))))
    parts = result.pred.by_split()
    assert_allclose(result.measures_test["lambda"], [np.mean(p.truth - 2 * p.response) for p in parts])


def test_estimators_score_as_in_scikit_learn(table, real):
    data, weights = frame(table, "regr"), table["weights"].to_numpy()
    x, splits = cw.model_matrix("real ~ .", data).iloc[:, 1:], cw.makeResampleInstance(CV3, real)
    want = cross_val_score(
        Ridge(9), x, data["real"], cv=splits, scoring=lambda m, x, y: m.score(x, y), params={"sample_weight": weights}
    )
    got = run(Ridge(), real, ["rsq", metrics.r2_score], splits, weights=weights, alpha=9).measures_test
    assert_allclose(got, np.column_stack([want, want]))
    series = cross_val_score(Ridge(), x, data["real"], cv=TimeSeriesSplit(3))
    assert_allclose(run(Ridge(), real, "rsq", TimeSeriesSplit(3)).measures_test["rsq"], series)
    data.loc[::7, "x1"] = np.nan
    coder = make_column_transformer((OneHotEncoder(), ["site"]), (SimpleImputer(), ["x0", "x1"]))
    piped = run(make_pipeline(coder, Ridge()), cw.makeRegrTask(data=data, target="real"), "rsq", splits)
    assert_allclose(
        piped.measures_test["rsq"], cross_val_score(make_pipeline(coder, Ridge()), data, data["real"], cv=splits)
    )


def test_thresholds_and_class_order(table, two):
    three = cw.makeClassifTask(data=frame(table, "three"), target="label")
    scores = run(LogisticRegression(), three, ["logloss", metrics.log_loss]).aggr
    assert_allclose(scores["logloss"], scores["log_loss"])
    theirs = run(FixedThresholdClassifier(LogisticRegression(), threshold=0.8), two, ["mmce", "auc"]).pred
    ours = run(cw.makeLearner(LogisticRegression(), predict_threshold=0.2), two).pred  # "no" is positive
    assert_array_equal(ours.response, theirs.response)
    assert_array_equal(ours.response == "no", ours.prob["no"] > 0.2)


def test_svm_probabilities_leave_its_votes_alone(two):
    assert_array_equal(run("classif.ksvm", two).pred.response, run("classif.ksvm", two, "auc").pred.response)


def test_cindex_counts_pairs(table):
    task = cw.makeSurvTask(data=frame(table, "surv").assign(time=table["tied"]), target=["time", "status"])
    pred = cw.predict(cw.train(CoxPHSurvivalAnalysis(), task), task)
    time, event, risk = pred.truth.time, pred.truth.event, pred.response
    earlier = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    assert_allclose(cw.performance(pred)["cindex"], (np.sign(risk[:, None] - risk)[earlier].mean() + 1) / 2)


def test_a_rows_risk_does_not_depend_on_the_others(table):
    data = frame(table, "surv")
    model = cw.train(CoxPHSurvivalAnalysis(), cw.makeSurvTask(data=data, target=["time", "status"]))
    want = cw.predict(model, newdata=data).response
    data.loc[0, "x0"] = 1e6
    assert_array_equal(cw.predict(model, newdata=data).response[1:], want[1:])


def test_each_copy_of_a_row_keeps_its_own_weight(table, real):
    rows, weights = np.arange(200) % 120, np.arange(200) % 7
    want = cw.lm("real ~ .", frame(table, "regr").iloc[rows], weights=weights).coefficients
    assert_allclose(cw.train("regr.lm", real, rows, weights).learner_model.coefficients, want)


def test_weights_reach_a_pipeline_in_a_search(table, real):
    search = GridSearchCV(make_pipeline(SimpleImputer(), Ridge()), {"ridge__alpha": [1]}, cv=2)
    got, want = (run(learner, real, weights=table["weights"]).aggr for learner in (search, Ridge()))
    assert_allclose(got, want)


def test_a_formula_may_leave_out_the_blocking_column(table):
    data = frame(table, "regr").assign(id=np.arange(120) // 3)
    task = cw.makeRegrTask(data=data, target="real", blocking="id")
    assert_allclose(run(cw.lm("real ~ . - id", data), task).aggr, run("regr.lm", task).aggr)
    assert run(cw.stepAIC(cw.lm("real ~ . - id", data), trace=0), task).failures.empty


def test_a_tuned_model_pickles_with_its_lambda(two):
    ranges, grid = makeNumericParam("C", -1, 1, trafo=lambda x: 2**x), cw.makeTuneControlGrid(resolution=2)
    result = run(
        cw.makeTuneWrapper("classif.ksvm", CV3, None, ranges, grid), two, setAggregation("acc", "test.sd"), models=True
    )
    again = pickle.loads(pickle.dumps(result))
    assert repr(again) == repr(result)
    assert cw.train(again.models[0].learner, two).tune_result.opt_path["C"].tolist() == [0.5, 2]


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_measures_follow_their_definitions_with_ties_and_absent_classes(table, positive):
    data = frame(table, "two")[["site", "two"]]  # three distinct probabilities
    task = cw.makeClassifTask(data=data, target="two", positive=positive, weights=table["weights"])
    result = run("classif.logreg", task, RATES, cw.makeResampleDesc("RepCV", folds=30, reps=2))
    for (_, part), got in zip(result.pred.data.groupby("iter"), result.measures_test.to_numpy(), strict=True):
        y, said, p = (
            (part["truth"] == positive).values,
            (part["response"] == positive).values,
            part[f"prob.{positive}"].values,
        )
        with np.errstate(invalid="ignore"):
            tpr, tnr, ppv, npv = ((a & b).sum() / b.sum() for a, b in [(said, y), (~said, ~y), (y, said), (~y, ~said)])
            f1, auc = (
                2 * (y & said).sum() / (y.sum() + said.sum()),
                np.sign(p[y, None] - p[~y]).sum() / (y.sum() * (~y).sum()),
            )
        want = [np.mean(y != said), np.mean(y == said), 1 - (tpr + tnr) / 2, tpr, tnr, 1 - tnr, 1 - tpr, ppv, npv, f1]
        assert_allclose(got, [*want, (auc + 1) / 2, -np.log(np.where(y, p, 1 - p)).mean(), np.mean((y - p) ** 2)])
    assert result.measures_test["auc"].isna().any()
    assert_array_equal(result.conf_mat.iloc[:2, :2], metrics.confusion_matrix(result.pred.truth, result.pred.response))
    assert result.conf_mat.iloc[:2, :2].sum(axis=None) == 240


def test_a_formula_model_repeats_its_whole_recipe(table):
    data, weights = frame(table, "regr").set_axis(np.arange(120)[::-1]), table["weights"].to_numpy()

    def fit(rows):
        return cw.stepAIC(cw.lm("real ~ poly(x0, 2) + x1 + x3 + site", data.iloc[rows], weights=weights[rows]))

    result = run(
        fit(slice(None)), cw.makeRegrTask(data=data, target="real"), desc=cw.makeResampleDesc("Bootstrap", iters=3)
    )
    want = [fit(train).predict(data.iloc[test]) for train, test in result.instance.split()]
    assert_allclose(result.pred.response, np.concatenate(want))


def test_undefined_rates_are_left_out_and_counted(two):
    result = run("classif.lda", two, ["tpr", "acc"], cw.makeResampleDesc("LOO", "both"))
    counts = result.conf_mat
    assert result.aggr["tpr"] == counts.loc["no", "no"] / (two.y == 0).sum()
    assert f"tpr is undefined in {two.y.sum()} of 120 splits" in repr(result)
    assert "Positive class: no" in repr(result)
    assert counts.loc["-SUM-", "-SUM-"] == round(120 * (1 - result.aggr["acc"]))
    assert result.measures_train["acc"].mean() > result.aggr["acc"]
    assert cw.performance(result.pred, ["tpr", "acc"]).equals(result.aggr)


def test_several_tasks_and_measures_add_levels(table, two):
    other = cw.makeClassifTask("<b>", frame(table, "three"), "label")
    own = cw.makeMeasure(
        "own", True, ["classif"], lambda task, model, pred, feats, extra: len(feats) + len(model.subset)
    )
    result = cw.benchmark({"a": "classif.lda", "$b": "classif.kknn"}, [two, other], CV3, ["mmce", own])
    assert result.perf.index.names == ["task", "measure", "iter"]
    assert result.summary().loc[("<b>", "own", "a"), "mean"] == 120
    assert result.pairwise().loc[("two", "own", "a", "$b"), "p_value"] == 1
    assert result.conf_mats["a"].loc[("<b>", "-SUM-"), "-SUM-"] == round(
        result.perf.loc[("<b>", "mmce"), "a"].sum() * 40
    )
    assert result.to_frame().shape == (12, 5)
    assert "<b>" not in result._repr_html_()
    assert result.plot().get_yticklabels()[1].get_text() == "two: $b"


def test_pairwise_follows_its_definition(two):
    result = cw.benchmark(["classif.lda", "classif.featureless"], two, cw.makeResampleDesc("RepCV", folds=4, reps=2))
    d = result.perf["classif.lda"] - result.perf["classif.featureless"]
    t = stats.t(7, d.mean(), np.sqrt((1 / 8 + 30 / 90) * d.var()))
    p = 2 * min(t.cdf(0), t.sf(0))
    assert_allclose(result.pairwise(0.9).iloc[0], [d.mean(), *t.interval(0.9), p, p])
    assert_allclose(holm(np.array([0.04, np.nan, 0.01, 0.03])), [0.06, np.nan, 0.03, 0.06])


def false_positives(desc, repeats):
    """Two learners that are equally good by symmetry, each on its own copy of the signal."""
    random, found = np.random.default_rng(1), []
    for seed in range(repeats):
        y = random.normal(size=100)
        data = pd.DataFrame({"a": y + random.normal(size=100), "b": y + random.normal(size=100), "y": y})
        models = {name: cw.lm(f"y ~ {name}", data) for name in "ab"}
        result = cw.benchmark(models, cw.makeRegrTask(data=data, target="y"), desc, rng=cw.RNG(seed))
        found.append([result.pairwise()["p_value"].item(), stats.ttest_rel(*result.perf.to_numpy().T).pvalue])
    return (np.array(found) < 0.05).mean(axis=0)


def test_pairwise_keeps_its_false_positive_rate():
    corrected, plain = false_positives(cw.makeResampleDesc("Subsample", iters=15), 150)
    assert corrected < 0.1
    assert plain > 0.3


@pytest.mark.parametrize(
    "desc", ["LOO", "Holdout", "Bootstrap", cw.makeResampleDesc("CV", iters=120), TimeSeriesSplit()]
)
def test_pairwise_refuses_other_schemes(two, desc):
    with pytest.raises(cw.InputError, match="pairwise does not hold"):
        cw.benchmark(["classif.lda", "classif.featureless"], two, desc).pairwise()


def test_later_changes_reach_no_task_or_result(table):
    data = frame(table, "regr")
    task = cw.makeRegrTask(data=data, target="real")
    before = run("regr.lm", task)
    data.loc[:, ["x0", "real"]] = 0.0
    scores = before.measures_test
    scores.iloc[:] = 0
    assert run("regr.kknn", task).aggr["mse"] > 0
    assert run("regr.lm", task).measures_test.equals(before.measures_test)


def _task(y=(0, 1) * 6, **columns):
    return cw.makeClassifTask(data={"x": range(12), **columns, "y": y}, target="y")


def _tuned(ranges, method, resolution=10, **sizes):
    control = cw.makeTuneControlGrid(resolution=resolution)
    return cw.makeTuneWrapper("classif.kknn", cw.makeResampleDesc(method, **sizes), None, ranges, control)


NAMED = {"id": [f"P{k}" for k in range(20)], "y": [0, 1] * 10}
REFUSED = {
    "positive=1 or positive=0": lambda: run("classif.lda", _task(), "fpr"),
    "LinearSVC has no predict_proba": lambda: run(LinearSVC(), _task(), "auc"),
    "predict_type='prob'": lambda: cw.performance(run("classif.ksvm", _task()).pred, "auc"),
    "Did you mean 'classif.lda'": lambda: run("lda", _task()),
    "Did you mean 'sigma'": lambda: cw.makeTuneWrapper("classif.ksvm", CV3, par_set={"sigam": [1]}),
    "Did you mean 'measures'": lambda: cw.resample("classif.lda", _task(), CV3, measure="acc"),
    "k must be a whole number": lambda: cw.makeLearner("classif.kknn", k=1.5),
    "is a regr learner": lambda: run("regr.lm", _task()),
    "needs two classes": lambda: run("classif.logreg", _task(list("abc") * 4)),
    "a classif task takes": lambda: run("classif.lda", _task(), "mse"),
    "'z' has missing values": lambda: run("classif.lda", _task(z=[None, *range(11)])),
    "'z' holds numbers as text": lambda: run("classif.lda", _task(z=["1.5", "2"] * 6)),
    "'z' holds numbers as text, such as '.+,5%'": lambda: run(
        "classif.lda", cw.makeClassifTask(data={"z": [f"{k % 15},5%" for k in range(40)], "y": [0, 1] * 20}, target="y")
    ),
    "weights has the index labels": lambda: run("classif.logreg", _task(), weights=pd.Series(range(12))[::-1]),
    "subset has the index labels": lambda: cw.train("classif.lda", _task(), (pd.Series(range(12)) > 3)[::-1]),
    "newdata must be a pandas": lambda: cw.predict(cw.train("classif.lda", _task()), newdata=np.ones((2, 1))),
    "class 'b' has only 2 rows": lambda: cw.makeResampleInstance(
        "CV", _task(list("aaaaab") * 2), iters=3, stratify=True
    ),
    "cannot be stratified": lambda: cw.makeResampleDesc("LOO", stratify=True),
    "CV takes iters, not folds": lambda: cw.makeResampleDesc("CV", folds=3),
    "GiB of memory": lambda: cw.makeResampleInstance("Bootstrap", size=10**6, iters=10**7),
    "rows 10,000,000,000 times": lambda: cw.benchmark(_tuned({"k": [1]}, "Bootstrap", iters=10**10), _task(), CV3),
    "100,000 points on 1,000,000 splits": lambda: run(
        _tuned(makeNumericParam("distance", 1, 2), "Subsample", 10**5, iters=10**6), _task()
    ),
    "10,000,000,000 values": lambda: _tuned({"k": range(10**10)}, "CV"),
    "1,000,000,000,000 points": lambda: _tuned(dict.fromkeys(["k", "distance"], stats.randint(1, 9)), "CV", 10**6),
    "137,846,528,820 splits of 40 rows": lambda: run(
        "classif.lda", cw.makeClassifTask(data={"y": [0, 1] * 20}, target="y"), desc=LeavePOut(20)
    ),
    "'id' has 20 levels in 20 rows": lambda: run("classif.kknn", cw.makeClassifTask(data=NAMED, target="y")),
    "a class for each row": lambda: cw.makeClassifTask(data=NAMED, target="id"),
    "extract must be a function": lambda: run("classif.lda", _task(), extract="x"),
    "scores training rows": lambda: cw.performance(
        run("classif.lda", _task()).pred, setAggregation("acc", "train.mean")
    ),
    "drawn for 9 rows": lambda: run("classif.lda", _task(), desc=cw.makeResampleInstance(CV3, size=9)),
    "in both its training and its test": lambda: run("classif.lda", _task(), desc=[([0, 1, 2], [2, 3])]),
    "better low or high": lambda: cw.makeTuneWrapper("classif.kknn", CV3, metrics.accuracy_score, {"k": [1]}),
    "Two learners have the id": lambda: cw.benchmark(["classif.lda"] * 2, _task(), CV3),
    "by name": lambda: cw.makeClassifTask({"y": [0, 1]}, "y"),
    "predicts log": lambda: run(
        cw.lm("log(y) ~ x", (data := {"x": [1, 2, 4], "y": [1, 3, 4]})), cw.makeRegrTask(data=data, target="y")
    ),
}


@pytest.mark.parametrize("text", REFUSED)
def test_refused(text):
    with pytest.raises((cw.InputError, cw.InputTypeError), match=text):
        REFUSED[text]()


def test_unused_weights_are_reported(table, two):
    with pytest.warns(cw.FitWarning, match="classif.lda cannot use them"):
        run("classif.lda", two, weights=table["weights"])


@pytest.mark.parametrize("name", ["mlr_benchmark", "repeated_split"])
def test_examples_save_their_plots(name):
    assert min(run_example(name)["files"].values()) > 10_000


@pytest.mark.live
def test_svm_probabilities_and_default_sigma_are_near_kernlabs(r):
    """kernlab draws both its sigma and the folds for its probabilities at random."""
    x, y = load_iris(return_X_y=True)
    data = pd.DataFrame(x).add_prefix("x").assign(y=pd.Categorical(np.array(list("abc"))[y]))
    code = """
    library(mlr); set.seed(1)
    task <- makeClassifTask("t", data, "y")
    learner <- makeLearner("classif.ksvm", predict.type = "prob", sigma = 0.1)
    list(prob = as.matrix(getPredictionProbabilities(predict(train(learner, task), task))),
         sigma = replicate(50, kernlab::kpar(kernlab::kernelf(train("classif.ksvm", task)$learner.model))$sigma))
    """
    theirs, task = r(code, data=data), cw.makeClassifTask(data=data, target="y")
    ours = cw.predict(cw.train(cw.makeLearner("classif.ksvm", predict_type="prob", sigma=0.1), task), task)
    assert np.abs(ours.prob.to_numpy() - theirs["prob"]).mean() < 0.02
    assert_allclose(cw.train("classif.ksvm", task).learner_model.gamma, np.median(theirs["sigma"]), rtol=0.2)
