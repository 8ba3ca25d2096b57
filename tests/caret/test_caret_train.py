"""train with other models and in other fronts, its plots, and where it differs from caret on purpose."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import cvwrapr_py as cw
from cvwrapr_py import caret


def fit_of(data, method="lm", control=None, formula="y ~ .", seed=1, **arguments):
    control = caret.trainControl(**{"method": "cv", "number": 3} | (control or {}))
    return caret.train(formula, data, method, trControl=control, rng=cw.RNG(seed), **arguments)


def pairs_of(fit):
    return list(zip(fit.control.index.values(), fit.control.indexOut.values(), strict=True))


class Fussy(RegressorMixin, BaseEstimator):
    """A linear model that fails if its training rows have a first value above `limit`."""

    def __init__(self, limit=np.inf):
        self.limit = limit

    def fit(self, x, y):
        if np.asarray(x)[:, 0].max() > self.limit and len(y) < 120:
            raise ValueError("too high")
        self.model_ = LinearRegression().fit(x, y)
        return self

    def predict(self, x):
        return self.model_.predict(x)


def test_any_learner_runs_on_the_same_splits(numbers):
    by_name = make_column_transformer((OneHotEncoder(drop="first"), ["arm"]), remainder="passthrough")
    want = fit_of(numbers)
    for method in (LinearRegression(), "regr.lm", cw.lm("y ~ .", numbers), make_pipeline(by_name, LinearRegression())):
        fit = fit_of(numbers, method)
        assert_allclose(fit.resample["RMSE"], want.resample["RMSE"])
        assert_allclose(cw.predict(fit, numbers[:3]), cw.predict(want, numbers[:3]))


def test_preprocessing_is_learnt_inside_each_split(numbers):
    x = numbers.filter(like="x").mask(np.eye(120, 6, dtype=bool) | (numbers.filter(like="x") > 4))
    options = {"preProcess": ["medianImpute", "center", "scale"], "tuneGrid": {"alpha": [30]}, "metric": "MAE"}
    fit = caret.train(x, numbers["y"], Ridge(), trControl=caret.trainControl("cv", 3), **options)
    for (rows, held_out), score in zip(pairs_of(fit), fit.resample["MAE"], strict=True):
        scaled = ((x - x.iloc[rows].mean()) / x.iloc[rows].std()).to_numpy()
        model = make_pipeline(SimpleImputer(strategy="median"), Ridge(30)).fit(scaled[rows], numbers["y"][rows])
        assert_allclose(score, np.abs(model.predict(scaled[held_out]) - numbers["y"][held_out]).mean())


def test_a_pipeline_is_tuned_by_its_own_names(numbers):
    model, x = make_pipeline(StandardScaler(), Ridge()), cw.model_matrix("y ~ .", numbers).iloc[:, 1:]
    fit = fit_of(numbers, model, tuneGrid={"ridge__alpha": [100, 1]})
    for alpha, rmse in fit.results[["ridge__alpha", "RMSE"]].to_numpy():
        model.set_params(ridge__alpha=alpha)
        scores = cross_val_score(model, x, numbers["y"], cv=pairs_of(fit), scoring="neg_root_mean_squared_error")
        assert_allclose(rmse, -scores.mean())


@pytest.mark.parametrize(
    ("method", "arguments", "grid", "setting"),
    [
        ("knn", {}, {"k": [5, 7, 9]}, ("k", "n_neighbors")),
        ("rf", {"ntree": 5}, {"mtry": [2, 5, 8]}, ("mtry", "max_features")),
        ("gbm", {"tuneLength": 1, "verbose": False}, {"n.trees": [50]}, ("n.trees", "n_estimators")),
    ],
)
def test_stand_ins_have_carets_names_and_say_what_they_are(classes, method, arguments, grid, setting):
    fit = fit_of(classes, method, {"classProbs": True, "summaryFunction": caret.twoClassSummary}, **arguments)
    assert fit.results[list(grid)].to_dict("list") == grid
    assert fit.finalModel.get_params()[setting[1]] == fit.bestTune[setting[0]]
    assert "the digits are not R's" in str(fit)
    assert fit.results["ROC"].min() > 0.55


def test_a_trees_grid_runs_from_no_split_to_several(numbers):
    grid = fit_of(numbers, "rpart", metric="MAE").results["cp"][::-1]
    trees = [fit_of(numbers, "rpart", {"method": "none"}, tuneGrid={"cp": cp}) for cp in grid]
    leaves = [tree.finalModel.get_n_leaves() for tree in trees]
    assert leaves[0] == 1 < leaves[1] < leaves[2]
    assert caret.varImp(trees[2]).importance["Overall"].idxmax() in ("x0", "x1")


@pytest.mark.parametrize("outcome", ["numbers", "classes"])
def test_a_pruned_tree_scores_as_one_grown_for_each_cp(outcome, request):
    data = request.getfixturevalue(outcome)
    control = {"savePredictions": True, "classProbs": outcome == "classes"}
    options = {"metric": "MAE" if outcome == "numbers" else None, "minsplit": 6, "minbucket": 2}
    path = fit_of(data, "rpart", control, tuneGrid={"cp": [0, 0.02, 0.06]}, **options)
    for cp, pred in path.pred.groupby("cp"):
        alone = fit_of(data, "rpart", control, tuneGrid={"cp": cp}, **options).pred
        pd.testing.assert_frame_equal(pred.reset_index(drop=True), alone)


def test_own_summary_and_selection(classes):
    def area(data, lev, model):
        assert (lev, model) == (["yes", "no"], "glmnet")
        assert data["obs"].tolist() == classes["y"].iloc[data["rowIndex"]].tolist()
        return {"area": roc_auc_score(data["obs"] == "yes", data["yes"])}

    own = {"classProbs": True, "summaryFunction": area, "selectionFunction": lambda x, metric, maximize: 0}
    fit = fit_of(classes, "glmnet", own, tuneLength=2)
    built_in = fit_of(classes, "glmnet", {"classProbs": True, "summaryFunction": caret.twoClassSummary}, tuneLength=2)
    assert_allclose(fit.results[["area", "areaSD"]], built_in.results[["ROC", "ROCSD"]])
    assert dict(fit.bestTune) == {"alpha": 0.1, "lambda": fit.results["lambda"].max()}


def test_given_splits_are_used_as_they_are(numbers):
    drawn = fit_of(numbers)
    again = fit_of(numbers, control={"index": drawn.control.index}, seed=2)
    assert str(again) == str(drawn)
    with pytest.warns(cw.CVWarning, match="returnTrain=True"):
        small = fit_of(numbers, control={"index": caret.createFolds(numbers["y"], 3)})
    assert "sample sizes: 40, 40, 40" in str(small)


def test_workers_checkpoints_and_containers_change_nothing(numbers, tmp_path):
    want = fit_of(numbers, "glmnet", preProcess="scale")
    for options in ({"parallel": 2}, {"checkpoint": tmp_path}, {"checkpoint": tmp_path}):
        pd.testing.assert_frame_equal(fit_of(numbers, "glmnet", preProcess="scale", **options).results, want.results)
    assert any(tmp_path.iterdir())
    table = pl.from_pandas(numbers).cast({"arm": pl.String}).cast({"arm": pl.Enum(["low", "mid", "high"])})
    assert str(fit_of(table, "glmnet", preProc="scale")) == str(want)
    row = numbers.iloc[0]
    for new in (row, dict(row), [dict(row)], table[:1]):
        assert_allclose(cw.predict(want, new), cw.predict(want)[:1])


def test_labels_and_matrices_as_users_hold_them(table, x):
    y = table["binary"].astype("category")
    fit = caret.train(x, y, "lda", trControl=caret.trainControl("cv", 3))
    assert set(cw.predict(fit, x)) == {0, 1}
    assert list(cw.predict(fit, x[0], type="prob")) == [0, 1]
    assert fit.counts.sum() == 120
    assert_allclose(np.trace(caret.confusionMatrix(fit).table) / 100, fit.results["Accuracy"], atol=0.01)


def test_verbose_names_each_split(numbers, capsys):
    fit_of(numbers, "rpart", {"verboseIter": True}, tuneGrid={"cp": 0.01})
    printed = capsys.readouterr().out
    assert all(
        text in printed for text in ("Fold1: cp=0.01", "Fold3: cp=0.01", "Fitting final model on full training set")
    )


@pytest.mark.parametrize("method", ["glmnet", "glmStepAIC", "lda"])
def test_a_stored_result_is_whole(classes, method, tmp_path):
    fit = fit_of(classes, method, {"savePredictions": True}, "y ~ poly(x0, 2) + arm", preProcess="center")
    cw.write_rds(fit, tmp_path / "fit.rds")
    back = cw.read_rds(tmp_path / "fit.rds")
    assert str(back) == str(fit)
    pd.testing.assert_frame_equal(back.pred, fit.pred)
    pd.testing.assert_frame_equal(back.predict(classes, "prob"), fit.predict(classes, "prob"))
    assert back.study.table.names == ("x0", "arm")


def test_as_a_learner_it_tunes_again_on_the_training_rows(numbers):
    formula, grid = "y ~ poly(x0, 2) + x1 + arm", {"alpha": 1, "lambda": [0.01, 0.3, 1]}
    fit = fit_of(numbers, "glmnet", formula=formula, tuneGrid=grid)
    model = cw.train(fit, cw.makeRegrTask(data=numbers, target="y"), np.arange(80), rng=cw.RNG(5))
    by_hand = fit_of(numbers[:80], "glmnet", formula=formula, seed=5, tuneGrid=grid)
    pd.testing.assert_frame_equal(model.learner_model.results, by_hand.results)
    assert_allclose(model.predict(newdata=numbers[80:]).response, cw.predict(by_hand, numbers[80:]))


def test_copies_of_a_row_stay_on_one_side_of_an_inner_split(classes):
    fit, rows = fit_of(classes, "lda", {"method": "boot"}), np.arange(60).repeat(2)
    inner = cw.train(fit, fit.task, rows).learner_model
    assert not any(set(rows[a]) & set(rows[b]) for a, b in pairs_of(inner))


def test_given_splits_are_narrowed_to_the_training_rows(numbers):
    fit = fit_of(numbers, control={"index": caret.groupKFold(np.arange(120) // 10, 3, rng=cw.RNG(1))})
    rows = np.arange(5, 120, 2)
    inner = cw.train(fit, fit.task, rows).learner_model
    for (outer, _), (narrowed, _) in zip(pairs_of(fit), pairs_of(inner), strict=True):
        assert rows[narrowed].tolist() == np.intersect1d(outer, rows).tolist()


def test_pairwise_is_the_corrected_test(numbers):
    fits = {formula: fit_of(numbers, control={"number": 6}, formula=formula) for formula in ("y ~ x0", "y ~ .")}
    gaps = np.subtract(*(fit.resample["MAE"] for fit in fits.values()))
    p = 2 * stats.t.sf(abs(gaps.mean()) / np.sqrt((1 / 6 + 1 / 5) * gaps.var()), 5)
    assert_allclose(caret.resamples(fits).pairwise().loc["MAE", ["difference", "p_value"]], [[gaps.mean(), p]])
    with pytest.raises(cw.InputError, match="repeat rows"):
        caret.resamples([fit_of(numbers, method, {"method": "boot"}) for method in ("lm", "glm")]).pairwise()


def test_its_roc_curve_is_that_of_the_chosen_candidate(classes):
    fit = fit_of(classes, "glmnet", {"classProbs": True, "savePredictions": True}, tuneLength=2)
    chosen = fit.pred.merge(fit.bestTune.to_frame().T)
    assert_allclose(float(cw.auc(cw.roc(fit))), roc_auc_score(chosen["obs"] == "no", chosen["no"]))


def test_it_is_validated_as_the_model_that_it_repeats(classes):
    fit, model = fit_of(classes, "glm"), cw.glm("y ~ .", "binomial", classes)
    ours, plain = (cw.validate(learner, B=3, rng=cw.RNG(1)).to_frame() for learner in (fit, model))
    pd.testing.assert_frame_equal(ours, plain)


def test_a_benchmark_tells_results_of_one_method_apart(numbers):
    fits = [fit_of(numbers), fit_of(numbers, formula="y ~ x0", preProcess="scale")]
    result = cw.benchmark(fits, fits[0].task, cw.makeResampleDesc("CV", iters=2))
    assert result.pairwise().index.tolist() == [("lm(y ~ .)", "lm(y ~ x0, scale)")]


def test_plots(classes):
    fit = fit_of(
        classes.rename(columns={"x0": "$a_$b"}), "glmnet", tuneGrid={"alpha": [0, 1], "lambda": [0.01, 0.1, 1]}
    )
    ax = cw.plot(fit)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Regularization Parameter", "Accuracy (Cross-Validation)")
    assert_allclose(ax.lines[1].get_xydata(), fit.results.loc[3:, ["lambda", "Accuracy"]])
    assert_allclose(ax.lines[2].get_xydata(), [[fit.bestTune["lambda"], fit.results["Accuracy"].max()]])
    ax = cw.plot(caret.varImp(fit), top=3)
    ax.figure.canvas.draw()
    assert ax.lines[0].get_xdata()[0] == 100
    assert len(ax.get_yticklabels()) == 3


# Where caret is silently wrong


def test_a_candidate_that_fails_on_a_split_has_no_score(numbers):
    limit = np.sort(numbers["x0"])[-2]
    with pytest.warns(cw.CVWarning, match="1 of the 2 candidates have no score.*too high"):
        fit = fit_of(numbers, Fussy(), tuneGrid={"limit": [limit, np.inf]})
    assert fit.results["RMSE"].isna().tolist() == [True, False]
    assert (fit.bestTune["limit"], len(fit.failures), fit.undefined.to_numpy().sum()) == (np.inf, 2, 0)
    with pytest.warns(cw.CVWarning, match="The model has no score"):
        alone = fit_of(numbers, Fussy(limit))
    assert alone.resample["RMSE"].count() == 1
    with pytest.raises(cw.InputError, match="failed on some splits"):
        caret.resamples([fit, alone])
    with pytest.raises(cw.InputError, match=r"could not be scored.*too high"):
        fit_of(numbers, Fussy(-np.inf))


def test_undefined_scores_are_left_out_and_counted(classes):
    rare = classes.assign(y=np.where(np.arange(120) < 4, "a", "b"))
    control = {"number": 6, "classProbs": True, "summaryFunction": caret.twoClassSummary}
    with pytest.warns(cw.CVWarning, match="ROC is undefined on 2 of the 6 splits"):
        fit = fit_of(rare, "lda", control)
    assert_allclose(fit.results["ROC"], fit.resample["ROC"].mean())
    assert fit.undefined.iloc[0].to_dict() == {"ROC": 2, "Sens": 2, "Spec": 0}
    assert "Sens is undefined on 2 of the 6" in str(fit)


def test_incomplete_new_rows_keep_their_place(numbers):
    new = numbers[:4].assign(x0=[1, np.nan, 1, 1], arm=["low", "low", None, "mid"]).set_axis(list("abcd"))
    assert cw.predict(fit_of(numbers), new).isna().to_dict() == {"a": False, "b": True, "c": True, "d": False}
    imputing = fit_of(numbers, preProcess="medianImpute")
    assert_allclose(cw.predict(imputing, new)["b"], cw.predict(imputing, new.assign(x0=numbers["x0"].median()))["b"])


def test_only_the_rows_in_use_are_counted(numbers):
    gapped = numbers.assign(x0=numbers["x0"].shift(20))
    assert "100 samples\n  7 predictor" in str(fit_of(gapped, na_action="na.omit", weights=np.arange(120) + 1))


def test_bounds_hold_for_the_predictions_that_are_scored(numbers):
    free, bounded = (
        fit_of(numbers, control={"savePredictions": True, "predictionBounds": (low, None)}) for low in (None, 3)
    )
    errors = (free.pred["pred"].clip(lower=3) - free.pred["obs"]).abs()
    assert_allclose(bounded.resample["MAE"], errors.groupby(free.pred["Resample"]).mean())


def test_every_lambda_of_a_poisson_path_is_scored_as_a_mean(table, x):
    options = {"method": "glmnet", "family": "poisson", "trControl": caret.trainControl("cv", 3)}
    both = caret.train(x, table["count"], tuneGrid={"alpha": 1, "lambda": [0.01, 0.1]}, rng=cw.RNG(1), **options)
    alone = caret.train(x, table["count"], tuneGrid={"alpha": 1, "lambda": 0.01}, rng=cw.RNG(1), **options)
    assert_allclose(both.results["RMSE"][0], alone.results["RMSE"][0])


@pytest.mark.filterwarnings("ignore::cvwrapr_py.FitWarning")
def test_nvmax_is_the_models_size_when_columns_depend_on_others(numbers):
    data = numbers.assign(never=0.0)[["never", *numbers]]
    assert_allclose(fit_of(data, "leapForward").results, fit_of(numbers, "leapForward").results)


def test_glmnet_codes_the_factors_of_x(numbers):
    fit = caret.train(
        numbers.drop(columns="y"), numbers["y"], "glmnet", trControl=caret.trainControl("cv", 3), rng=cw.RNG(1)
    )
    assert_allclose(fit.results, fit_of(numbers, "glmnet").results)


def test_each_of_four_classes_is_judged_by_its_own_pairs(numbers):
    data = numbers[["x0", "x1"]].assign(y=pd.qcut(numbers["y"], 4, list("abcd")))
    found = caret.varImp(fit_of(data, "lda"), scale=False).importance
    for label in "abcd":
        pairs = (data[data["y"].isin([label, other])] for other in "abcd" if other != label)
        areas = np.array([roc_auc_score(pair["y"] == label, pair["x0"]) for pair in pairs])
        assert_allclose(found.loc["x0", label], np.maximum(areas, 1 - areas).max())


def test_models_on_other_splits_are_not_paired(numbers):
    with pytest.warns(cw.CVWarning, match="not paired"):
        both = caret.resamples([fit_of(numbers, seed=seed) for seed in (1, 2)])
    with pytest.raises(cw.InputError, match="same splits"):
        both.pairwise()


def _percent_error(data):
    return {"MAPE": (data["pred"] / data["obs"] - 1).abs().mean()}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d, c: fit_of(c, "lda", weights=np.arange(120) + 1), "cannot use weights"),
        (lambda d, c: fit_of(d, "glm", formula="y ~ x0 + offset(x1)"), "offset"),
        (lambda d, c: fit_of(d, "glmnet", {"summaryFunction": _percent_error}), "MAPE looks like a loss"),
        (lambda d, c: fit_of(d, control={"index": [range(80)], "indexOut": [range(70, 120)]}), "in both"),
        (lambda d, c: caret.train(d, d["y"], "lm"), "x holds the outcome"),
        (lambda d, c: fit_of(d, control={"index": [range(1, 121)]}), "position 120"),
        (lambda d, c: fit_of(d, control={"index": caret.createMultiFolds(range(99))}), "drawn for 99 rows"),
        (lambda d, c: fit_of(d, "lda"), "make it a Categorical"),
        (lambda d, c: fit_of(c, "lm"), "predicts numbers"),
        (lambda d, c: fit_of(d, "svmRadial"), "pass a scikit-learn estimator"),
        (lambda d, c: fit_of(d, "glmnet", tuneGrid={"lambda": [1]}), r"columns \['alpha', 'lambda'\]"),
        (lambda d, c: fit_of(d, "glmnet", tuneGrid={"alpha": [2], "lambda_": [1]}), "alpha must be"),
        (lambda d, c: fit_of(d, "glmnet", {"method": "none"}, tuneLength=2), "one candidate"),
        (lambda d, c: fit_of(d, "glmnet", {"method": "LOOCV", "selectionFunction": "oneSE"}), "standard deviation"),
        (lambda d, c: fit_of(d, control={"seeds": [[1], [2]]}), "3 vectors of 1 seeds"),
        (lambda d, c: fit_of(c, "glm", metric="ROC"), "classProbs=True"),
        (lambda d, c: fit_of(c, "glm", metric="RMSE"), "holds classes"),
        (lambda d, c: fit_of(d, "glmnet", alpha=1), "alpha is tuned"),
        (lambda d, c: fit_of(d, tune_length=3), "Did you mean 'tuneLength'"),
        (lambda d, c: fit_of(d, famly="poisson"), "no argument 'famly'"),
        (lambda d, c: fit_of(d.assign(x0=d["x0"].shift())), "x0 has missing values.*na.omit"),
        (lambda d, c: fit_of(d.assign(x0=d["x0"].shift()), na_action="na.pass"), "medianImpute"),
        (lambda d, c: cw.predict(fit_of(d), d, type="prob"), "probabilities"),
        (lambda d, c: cw.plot(fit_of(d)), "not tuned"),
    ],
)
def test_refused(numbers, classes, call, message):
    with pytest.raises((cw.InputError, cw.InputTypeError), match=message):
        call(numbers, classes)
