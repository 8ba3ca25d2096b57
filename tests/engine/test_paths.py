"""A path comes from one fit, and a result predicts at its chosen point."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import ensemble, linear_model
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cvwrapr_py as cw
from cvwrapr_py.estimators import GlmnetRegressor
from cvwrapr_py.penalised.fitter import Fitter

ROUNDS = [1, 3, 8]


def booster(library, name, **options):
    return lambda: getattr(pytest.importorskip(library), name)(n_jobs=1, **options)


BOOSTERS = {
    "sklearn": (lambda: ensemble.GradientBoostingRegressor(subsample=0.7), "n_estimators", "real", 1),
    "histogram": (ensemble.HistGradientBoostingClassifier, "max_iter", "label", 1),
    "adaboost": (ensemble.AdaBoostClassifier, "n_estimators", "binary", 1),
    "lightgbm": (booster("lightgbm", "LGBMClassifier", verbose=-1), "n_estimators", "label", 1),
    "xgboost": (booster("xgboost", "XGBClassifier", subsample=0.7), "n_estimators", "label", 1),
    "dropout": (booster("xgboost", "XGBRegressor", booster="dart", rate_drop=0.5), "n_estimators", "real", 3),
    "alias": (booster("lightgbm", "LGBMRegressor", boost="dart", skip_drop=0, verbose=-1), "n_estimators", "real", 3),
}


def counted(monkeypatch, kind, method):
    calls, original = [], getattr(kind, method)
    monkeypatch.setattr(kind, method, lambda *args, **more: calls.append(1) or original(*args, **more))
    return calls


@pytest.mark.filterwarnings("ignore:X does not have valid feature names", "ignore:.*WARNING.*dart")
@pytest.mark.parametrize("name", BOOSTERS)
def test_rounds_of_boosting_come_from_one_fit(name, table, monkeypatch):
    make, parameter, target, fits = BOOSTERS[name]
    pipeline, frame = make_pipeline(StandardScaler(), make()), table[["x0", "x1", target]]
    parameter, split = f"{pipeline.steps[1][0]}__{parameter}", [(np.arange(90), np.arange(90, 120))]
    measure, task = ("mse", cw.makeRegrTask) if target == "real" else ("logloss", cw.makeClassifTask)
    pipeline[-1].set_params(random_state=0)
    task = task(data=frame, target=target)
    apart = [cw.resample(pipeline, task, split, measure, **{parameter: k}).aggr.iloc[0] for k in ROUNDS]
    calls = counted(monkeypatch, StandardScaler, "fit")
    assert_allclose(cw.tuneParams(pipeline, task, split, measure, {parameter: ROUNDS}).scores[:, 0], apart, rtol=1e-6)
    path = cw.estimator_path(pipeline, parameter, simpler="smaller")
    cv = cw.kfoldcv(frame.iloc[:, :2], frame[target], path, type_measure=measure, lambda_=ROUNDS, foldid=split)
    assert_allclose(cv.cvm, apart, rtol=1e-6)
    assert len(calls) == 3 * fits
    assert cv.overallfit.estimators[1].get_params()[parameter] == 3
    assert cw.plot(cv).get_xlabel() == parameter


@pytest.mark.parametrize("name", ["s", "lambda"])
def test_a_search_fits_one_path_for_each_alpha(name, table, x, foldid, monkeypatch):
    task, grid = cw.makeRegrTask(data=pd.DataFrame(x).assign(y=table["real"]), target="y"), [0.5, 0.1, 0.01]
    calls = counted(monkeypatch, Fitter, "__call__")
    found = cw.tuneParams("regr.glmnet", task, foldid, par_set={name: grid, "alpha": [0.5, 1]})
    assert len(calls) == 2 * 4
    for alpha, scores in zip([0.5, 1], found.scores.reshape(2, 3), strict=True):
        errors = []
        for held in (foldid == k for k in range(1, 5)):
            fit = cw.glmnet(x[~held], table["real"][~held], alpha=alpha, lambda_=None if name == "s" else grid)
            errors.append(((cw.predict(fit, x[held], s=grid) - table[["real"]][held].to_numpy()) ** 2).mean(axis=0))
        assert_allclose(scores, np.mean(errors, axis=0))
    ax = cw.plot(found)
    assert (ax.get_xlabel(), ax.get_ylabel(), len(ax.get_legend().get_texts())) == (name, "mse", 2)


def test_results_predict_and_give_coefficients_at_their_point(table, foldid):
    x, y = table[["x0", "x1", "x2"]], table["real"]
    cv = cw.kfoldcv(x, y, cw.glmnet, foldid=foldid)
    assert_allclose(cw.predict(cv, x), cw.predict(cw.glmnet(x, y), x, s=cv.lambda_1se))
    assert_allclose(cw.coef(cv, s="lambda.min"), cw.coef(cw.glmnet(x, y), s=cv.lambda_min))
    path = cw.estimator_path(linear_model.Ridge(), "alpha", simpler="larger")
    cv = cw.kfoldcv(x, y, path, lambda_=[1, 10, 1000], foldid=foldid)
    best = linear_model.Ridge(cv.lambda_1se).fit(x, y)
    assert cw.coef(cv).to_dict() == pytest.approx(
        {"(Intercept)": best.intercept_, **dict(zip(x, best.coef_, strict=True))}
    )
    task = cw.makeRegrTask(data=x.assign(y=y), target="y")
    tuned = cw.train(cw.makeTuneWrapper("regr.glmnet", "CV", par_set={"s": [0.3, 0.2]}), task)
    assert_allclose(cw.coef(tuned), cw.coef(cw.glmnet(x, y), s=tuned.tune_result.x["s"]))
    assert_allclose(cw.coef(cw.train("regr.lm", task)), cw.coef(cw.lm("y ~ .", x.assign(y=y))))
    with pytest.raises(cw.InputTypeError, match="no coefficients"):
        cw.coef(cw.train("regr.kknn", task))


def test_a_predict_fun_that_ignores_s_is_read_by_position_or_refused(x, table, foldid):
    def train(x, y, lambda_):
        return {"lambda_": lambda_, "means": np.mean(y) * lambda_}

    def run(predict):
        return cw.kfoldcv(x, table["real"], train, predict, lambda_=[0, 0.5, 1], foldid=foldid)

    cv = run(lambda fit, newx, s: np.tile(fit["means"], (len(newx), 1)))
    assert_allclose(cw.predict(cv, x[:2], s=0.5), table["real"].mean() / 2)
    for width in 1, 7:
        with pytest.raises(cw.InputError, match=f"has {width} columns"):
            run(lambda fit, newx, s, width=width: np.zeros((len(newx), width)))


@pytest.mark.parametrize(
    ("estimator", "family"),
    [
        (linear_model.PoissonRegressor(), "poisson"),
        (make_pipeline(StandardScaler(), linear_model.GammaRegressor()), cw.Gamma("log")),
        (linear_model.TweedieRegressor(power=1.5), cw.tweedie(1.5)),
        (ensemble.HistGradientBoostingRegressor(loss="gamma", max_iter=3), cw.Gamma("log")),
    ],
)
def test_a_regressor_is_scored_by_its_own_deviance(estimator, family, x, table, foldid):
    parameter = next(name for name in estimator.get_params() if name.endswith("tol"))
    path = cw.estimator_path(clone(estimator), parameter, simpler="larger")
    cv = cw.kfoldcv(x, table["positive"], path, lambda_=[0.1, 0.01], foldid=foldid, keep=True)
    assert_allclose(
        cv.cvm, cw.computeError(cv.fit_preval, table["positive"], cv.lambda_, foldid, "deviance", family).cvm
    )


@pytest.mark.parametrize("inner", ["estimator", "cv_glmnet", "function"])
def test_groups_reach_inner_folds(inner):
    random = np.random.default_rng(0)
    groups = random.permutation(120) % 20
    x, y = random.normal(size=(20, 30))[groups] + 0.01 * random.normal(size=(120, 30)), random.normal(size=20)[groups]
    train = {
        "estimator": cw.estimator_path(
            make_pipeline(GlmnetRegressor(cv=3)), "glmnetregressor__alpha", simpler="larger"
        ),
        "cv_glmnet": cw.cv_glmnet,
        "function": lambda x, y, lambda_, groups=None: cw.cv_glmnet(x, y, lambda_=lambda_, groups=groups),
    }[inner]
    fit = cw.kfoldcv(x, y, train, lambda_=[0.5, 0.01], groups=groups, nfolds=3).overallfit
    assert (fit.estimators[0][-1].cv_ if inner == "estimator" else fit).cvm.min() > 0.2  # 0.001 if a group is parted


def test_a_searched_model_of_survival_times_keeps_its_direction():
    from sksurv.ensemble import GradientBoostingSurvivalAnalysis

    a = np.random.default_rng(0).normal(size=60)
    task = cw.makeSurvTask(data={"a": a, "time": np.exp(5 + a), "event": a < 2}, target=["time", "event"])
    search = GridSearchCV(GradientBoostingSurvivalAnalysis(loss="ipcwls", n_estimators=5), {"max_depth": [2]}, cv=2)
    assert cw.resample(search, task, np.arange(60) % 2).aggr["cindex"] > 0.8


def test_the_inner_and_the_outer_score_are_by_one_measure(table, foldid):
    task = cw.makeRegrTask(data=table[["x0", "real"]], target="real")
    tuned = cw.makeTuneWrapper("regr.kknn", "Holdout", "mae", {"k": [3, 9]})
    pars = cw.resample(tuned, task, foldid, "mse").tuned_pars
    assert_allclose(pars["test_perf"], cw.resample(tuned, task, foldid, "mae").scores[:, 0])
    assert "by mae" in str(pars)


@pytest.mark.parametrize("columns", [3, 8])
def test_tied_neighbours_are_the_earliest_rows_in_any_batch(columns):
    random = np.random.default_rng(1)
    x, y = random.integers(0, 2, (600, columns)), random.normal(size=600)
    task = cw.makeRegrTask(data=pd.DataFrame(x).assign(y=y), target="y")
    model = cw.train(cw.makeLearner("regr.kknn", k=5, kernel="rectangular", scale=False), task, np.arange(512))
    whole = model.predict(task, subset=np.arange(512, 600)).response
    assert_allclose(whole, [model.predict(task, subset=[row]).response[0] for row in range(512, 600)])
    apart = ((x[512:, None] - x[:512]) ** 2).sum(axis=2)
    assert_allclose(whole, y[np.argsort(apart, axis=1, kind="stable")[:, :5]].mean(axis=1))


@pytest.mark.parametrize(
    ("use", "advice"),
    [
        (lambda: cw.makeLearner("classif.rpart"), "DecisionTreeClassifier"),
        (lambda: cw.makeLearner("regr.ranger"), "RandomForestRegressor"),
        (lambda: cw.makeLearner("classif.rda"), "not built in"),
        (lambda: cw.setAggregation("bac", "test.sd"), "balanced_accuracy_score"),
        (lambda: cw.setAggregation("sse", "test.sd"), "makeMeasure"),
    ],
)
def test_a_real_name_that_we_lack_is_not_corrected_to_another(use, advice):
    with pytest.raises(cw.InputError, match=advice) as caught:
        use()
    assert "Did you mean" not in str(caught.value)
