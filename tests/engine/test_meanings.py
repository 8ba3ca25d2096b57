"""A point on a path, a deviance or a new row means the same through every front, or is refused."""

import functools
import importlib
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.feature_selection import RFE
from sklearn.linear_model import GammaRegressor, LogisticRegression, PoissonRegressor, Ridge, TweedieRegressor
from sklearn.metrics import mean_gamma_deviance, mean_poisson_deviance, mean_tweedie_deviance
from sklearn.model_selection import GridSearchCV, KFold, PredefinedSplit, TimeSeriesSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import cvwrapr_py as cw

N = 60
_source = np.random.default_rng(0)
X = pd.DataFrame(_source.normal(size=(N, 3)), columns=list("abc"))
Y = _source.gamma(4, np.exp(0.3 * X["a"]))
DATA = X.assign(y=Y)
TASK = cw.makeRegrTask(data=DATA, target="y")
FOLDS = np.arange(N) % 3
ALPHAS = [100.0, 10.0, 1.0]


def held_out(estimator):
    return cross_val_predict(estimator, X, Y, cv=PredefinedSplit(FOLDS))


def ridges(x, y):
    return {"lambda_": ALPHAS, "models": [Ridge(alpha).fit(np.asarray(x), y) for alpha in ALPHAS]}


def whole_path(fit, newx, s):
    return np.column_stack([model.predict(np.asarray(newx)) for model in fit["models"]])


def test_a_predict_fun_that_ignores_s_is_read_by_value_in_a_search():
    learner = cw.makeLearner(ridges, predict_fun=whole_path)
    tuned = cw.tuneParams(learner, TASK, FOLDS, par_set={"s": sorted(ALPHAS)})
    assert_allclose(tuned.scores[:, 0], [np.mean((held_out(Ridge(a)) - Y) ** 2) for a in sorted(ALPHAS)])
    with pytest.raises(cw.InputError, match="If it ignores s"):
        cw.resample(learner, TASK, FOLDS, s=2)
    with pytest.raises(cw.InputError, match="If it ignores s"):
        cw.tuneParams(learner, TASK, FOLDS, par_set={"s": [2, 3, 4]})


def test_a_result_gives_a_function_its_points_and_its_columns():
    cv = cw.kfoldcv(X, Y, ridges, whole_path, foldid=FOLDS)
    assert_allclose(cv.predict(X[list("cba")], s=10), Ridge(10).fit(X, Y).predict(X))
    with pytest.raises(cw.InputError, match="If it ignores s"):
        cv.predict(X, s=[2, 3, 4])


def test_a_result_refuses_points_that_its_learner_does_not_have():
    boosted = cw.kfoldcv(X, Y, GradientBoostingRegressor(), lambda_=[2, 5], foldid=FOLDS)
    for s, cause in (500, "only 5 rounds"), (0, "whole numbers"), (2.5, "whole numbers"):
        with pytest.raises(cw.InputError, match=cause):
            boosted.predict(X, s=s)
    with pytest.raises(cw.InputTypeError, match="has no coefficients"):
        boosted.coef()
    single = cw.kfoldcv(X, Y, Ridge(), foldid=FOLDS)
    assert_allclose(single.predict(X.to_numpy(), type="response"), Ridge().fit(X, Y).predict(X))
    for method in single.coef, lambda s: single.predict(X, s):
        with pytest.raises(cw.InputError, match="has no path"):
            method(100)


def test_an_estimator_path_reads_rows_as_other_fits_do():
    path = cw.estimator_path(Ridge(), "alpha", simpler="larger")
    fit, expected = path(X, Y, [1, 2]), Ridge().fit(X, Y).predict(X[:1])
    for row in DATA[list("ycba")][:1], X.iloc[0].to_dict(), X[:1].to_dict("records"):
        assert_allclose(fit.predict(row, s=1), expected)
    with pytest.raises(cw.InputError, match="different index labels"):
        path(X.drop(3), DATA["y"].drop(5), [1, 2])
    with pytest.raises(cw.InputError, match="learnt from other rows"):
        path(cw.model_matrix("~ poly(a, 2)", X), Y, [1, 2]).predict(cw.model_matrix("~ poly(a, 2)", X[:20]))


@pytest.mark.parametrize("learner", [cw.regsubsets, cw.makeLearner(cw.regsubsets)], ids=["function", "learner"])
def test_sizes_of_subsets_are_not_labelled_as_lambdas(learner):
    assert cw.kfoldcv(X, Y, learner, foldid=FOLDS).plot().get_xlabel() == "nvmax"


def test_the_family_that_kfoldcv_is_given_decides_the_deviance():
    for estimator in Ridge(100), GammaRegressor():
        cv = cw.kfoldcv(X, Y, estimator, family=cw.tweedie(1.5), foldid=FOLDS)
        assert_allclose(cv.cvm, mean_tweedie_deviance(Y, held_out(estimator), power=1.5))


def test_a_search_scores_every_point_by_its_first_point_s_deviance():
    tuned = cw.tuneParams(TweedieRegressor(), TASK, FOLDS, "deviance", {"power": [2, 1.5]})
    assert_allclose(tuned.scores[:, 0], [mean_gamma_deviance(Y, held_out(TweedieRegressor(power=p))) for p in (2, 1.5)])


def test_deviances_of_different_families_are_not_compared():
    pair = [TweedieRegressor(power=1.2), TweedieRegressor(power=1.8)]
    with pytest.raises(cw.InputError, match=r"Tweedie\(1.8\) deviance"):
        cw.benchmark(pair, TASK, FOLDS, "deviance")
    with pytest.raises(cw.InputError, match="cannot be compared"):
        cw.cv_interval([PoissonRegressor(), "regr.lm"], TASK, "deviance")
    counts = DATA.assign(y=Y.round())
    same = [cw.glm("y ~ .", "poisson", counts), PoissonRegressor(alpha=0, tol=1e-10)]
    found = cw.cv_interval(same, cw.makeRegrTask(data=counts, target="y"), "deviance", "corrected_t", repeats=3)
    assert found.estimate == pytest.approx(0, abs=1e-5)


def test_performance_gives_the_deviance_that_resample_would_or_none():
    model = cw.train(PoissonRegressor(), TASK)
    pred = model.predict(TASK)
    assert_allclose(cw.performance(pred, "deviance", model=model), mean_poisson_deviance(Y, pred.response))
    with pytest.raises(cw.InputError, match="pass model="):
        cw.performance(pred, "deviance")
    survival = cw.makeSurvTask(data=DATA.assign(event=1), target=["y", "event"])
    with pytest.raises(cw.InputError, match="needs its training rows"):
        cw.performance(cw.resample("surv.coxph", survival, FOLDS).pred, "deviance")


def test_an_arrow_dictionary_of_numbers_holds_classes():
    y = pa.array(pd.Categorical((Y > 4).astype(int), [1, 0]))
    assert cw.kfoldcv(X, y, cw.makeLearner(cw.glmnet), foldid=FOLDS).classes == (1, 0)
    assert cw.kfoldcv(X, y, LogisticRegression(), foldid=FOLDS).classes == (1, 0)


@pytest.mark.parametrize(("function", "remedy"), [(cw.glm, "pass that model"), (cw.cva_glmnet, "makeTuneWrapper")])
def test_a_function_that_is_no_learner_says_what_is(function, remedy):
    with pytest.raises(cw.InputTypeError, match=remedy):
        cw.resample(function, TASK, FOLDS)
    with pytest.raises(cw.InputTypeError, match=remedy):
        cw.kfoldcv(X, Y, function)


def test_foldid_takes_a_description():
    desc = cw.makeResampleDesc("Subsample", iters=4)
    expected = cw.cv_glmnet(X, Y, foldid=cw.makeResampleInstance(desc, TASK, rng=cw.RNG(1))).cvm
    assert_array_equal(cw.cv_glmnet(X, Y, foldid=desc, rng=cw.RNG(1)).cvm, expected)
    assert_array_equal(cw.cv_glmnet("y ~ .", DATA, foldid=desc, rng=cw.RNG(1)).cvm, expected)
    groups = np.arange(N) // 5
    drawn = cw.kfoldcv(X, Y, Ridge(), foldid=cw.makeResampleDesc("CV", iters=3), groups=groups, keep=True).foldid
    assert pd.Series(drawn).groupby(groups).nunique().eq(1).all()


def test_a_tune_wrapper_takes_a_splitter_and_shows_it_the_rows_in_order(tmp_path):
    tuned = cw.makeTuneWrapper("regr.kknn", TimeSeriesSplit(3), par_set={"k": [1, 3]})
    model = cw.train(tuned, TASK, subset=np.arange(40)[::-1])
    early = cw.makeRegrTask(data=DATA[:40], target="y")
    assert_allclose(
        model.tune_result.scores, cw.tuneParams("regr.kknn", early, TimeSeriesSplit(3), par_set={"k": [1, 3]}).scores
    )
    cw.write_rds(model, tmp_path / "model.rds")
    assert_array_equal(cw.read_rds(tmp_path / "model.rds").predict(TASK).response, model.predict(TASK).response)

    shuffled = cw.makeTuneWrapper("regr.kknn", KFold(3, shuffle=True), par_set={"k": [1, 3]})
    assert_array_equal(*(cw.resample(shuffled, TASK, FOLDS).tuned_pars for _ in range(2)))
    with pytest.raises(cw.InputError, match="block in both"), pytest.warns(UserWarning, match="groups"):
        cw.train(shuffled, cw.makeRegrTask(data=DATA, target="y", blocking=np.arange(N) // 5))


EDITS = {
    "a Series that adds": "shift = pd.Series([EDIT])\ndef value(): return shift.add(1)[0]",
    "a cached function": "@functools.cache\ndef value(): return EDIT",
    "a private attribute": "class Own:\n    _size = EDIT\ndef value(): return Own._size",
    "a cached property": "class Own:\n    @functools.cached_property\n    def size(self): return EDIT\n"
    "def value(): return Own().size",
    "an import in the function": "def value():\n    from edited.sizes import size\n    return size()",
    "a module in a package": "import edited.sizes\ndef value(): return edited.sizes.size()",
}


@pytest.mark.parametrize("code", EDITS.values(), ids=EDITS)
def test_a_checkpoint_notices_an_edit(code, tmp_path, monkeypatch):
    (package := tmp_path / "edited").mkdir()
    (package / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for edit in 1, 2:
        (package / "sizes.py").write_text(f"def size(): return {edit}")
        importlib.invalidate_caches()
        script = {"__name__": "__main__", "functools": functools, "pd": pd, "np": np}
        exec(code.replace("EDIT", str(edit)), script)
        exec("def predict(fit, newx, s): return np.full((len(newx), len(s)), value())", script)
        cv = cw.kfoldcv(X, Y, ridges, script["predict"], foldid=FOLDS, checkpoint=tmp_path / "kept")
        assert_allclose(cv.cvm, np.mean((Y - script["value"]()) ** 2))
        for name in "edited", "edited.sizes":
            sys.modules.pop(name, None)


def test_rmse_is_the_root_of_the_mean_square_however_small_the_folds():
    for folds in FOLDS, np.arange(N):
        root = cw.kfoldcv(X, Y, Ridge(), type_measure="rmse", foldid=folds)
        squares = (cross_val_predict(Ridge(), X, Y, cv=PredefinedSplit(folds)) - Y) ** 2
        by_fold = pd.Series(squares).groupby(folds).mean()
        assert_allclose([root.cvm[0], root.cvsd[0]], [by_fold.mean() ** 0.5, by_fold.sem() / 2 / by_fold.mean() ** 0.5])


@pytest.mark.parametrize("learner", ["regr.glmnet", cw.makeLearner(cw.glmnet)], ids=["mlr's", "made"])
def test_glmnet_fits_the_family_that_it_is_scored_by(learner):
    given = {"family": "poisson", "lambda_": [0.5, 0.1], "foldid": FOLDS}
    assert_allclose(cw.kfoldcv(X, Y, learner, **given).cvm, cw.cv_glmnet(X, Y, **given).cvm)


def test_coefficients_are_named_for_the_columns_that_they_belong_to():
    def labels(estimator, task=TASK):
        return cw.train(estimator, task).coef().axes

    search = GridSearchCV(make_pipeline(PCA(), Ridge()), {"ridge__alpha": [1, 2]}, cv=2)
    assert list(labels(search)[0]) == ["(Intercept)", "pca0", "pca1", "pca2"]
    assert list(labels(RFE(Ridge(), n_features_to_select=1))[0]) == ["(Intercept)", "a"]
    assert list(labels(make_pipeline(FunctionTransformer(np.fliplr), Ridge()))[0]) == ["(Intercept)", "V1", "V2", "V3"]
    three = cw.makeClassifTask(data=X.assign(y=list("uvw") * 20), target="y")
    assert list(labels(SVC(kernel="linear"), three)[1]) == ["u vs v", "u vs w", "v vs w"]


def test_an_estimator_that_works_in_place_gets_a_copy_of_y():
    class Centring(Ridge):
        def fit(self, x, y):
            y -= y.mean()
            return super().fit(x, y)

    y = Y.copy()
    cw.estimator_path(Centring(), "alpha", simpler="larger")(X, y, [1, 2])
    assert_array_equal(y, Y)


def test_fits_in_batches_have_the_same_bits_and_checkpoint_on_any_workers(tmp_path):
    model, splits = cw.glm("y ~ .", cw.Gamma("log"), DATA), cw.makeResampleInstance("Bootstrap", TASK, iters=21)
    alone = cw.resample(model, TASK, splits, parallel=False, checkpoint=tmp_path).scores
    files = set(tmp_path.rglob("*"))
    assert_array_equal(cw.resample(model, TASK, splits, parallel=2).scores, alone)
    cw.resample(model, TASK, splits, parallel=3, checkpoint=tmp_path)
    assert set(tmp_path.rglob("*")) == files


def test_one_of_mlr_s_other_schemes_is_not_taken_for_a_slip():
    with pytest.raises(cw.InputError, match="SpRepCV is not built in"):
        cw.makeResampleDesc("SpRepCV")
