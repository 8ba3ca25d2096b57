"""cross_check and r_learner, inside R's process."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy import sparse
from sklearn.model_selection import KFold

import cvwrapr_py as cw
from cvwrapr_py.rbridge import RError, RUnavailable, RWarning, cross_check, r_learner
from cvwrapr_py.rbridge.session import interface, versions
from tests.harness.calls import response
from tests.harness.results import GRID, MODELS, arguments, assert_identical, kfoldcv_arguments
from tests.harness.session import CURRENT, PREVIOUS, ROOT

in_r = pytest.mark.live(inside=CURRENT)
with_cvwrapr = pytest.mark.live(inside=CURRENT, cvwrapr=True)
# Ridge regression on a bootstrap sample, so that it draws.
TRAIN = """function(x, y, lambda, row.share) {
  rows <- sample(nrow(x), row.share * nrow(x), TRUE); x <- x[rows, ]
  ridge <- function(l) solve(crossprod(x) + diag(l, ncol(x)), crossprod(x, y[rows]))
  list(lambda = lambda, beta = sapply(lambda, ridge))
}"""
PREDICT = "function(fit, newx, s) newx %*% fit$beta"
RIDGE = {"lambda_": [100, 10, 1], "train_params": {"row_share": 0.9}, "nfolds": 4}


def train(x, y, lambda_, row_share):
    rows = cw.sample(range(len(x)), row_share * len(x), True)
    gram, pull = x[rows].T @ x[rows], x[rows].T @ y[rows]
    return {"lambda_": lambda_, "beta": np.column_stack([np.linalg.solve(gram + v * np.eye(6), pull) for v in lambda_])}


def predict(fit, newx, s):
    return newx @ fit["beta"]


def agrees(function, *args, **kwargs):
    report = cross_check(function, *args, **kwargs)
    assert report.ok, report
    return report


def as_glmnet_5(given):
    return given | {"cox_solver": "5.0"} if given["family"] == "cox" else given


@in_r
@pytest.mark.parametrize("model", MODELS)
def test_glmnet_and_cv_glmnet(model, table):
    given = as_glmnet_5(arguments(table, model))
    assert "beta" in agrees(cw.glmnet, **given).to_frame().index
    assert {"cvm", "foldid"} <= set(agrees(cw.cv_glmnet, **given, nfolds=4, rng=cw.RNG(1)).to_frame().index)


@with_cvwrapr
@pytest.mark.parametrize("model", ["gaussian", "binomial", "multinomial", "mgaussian", "cox", "Gamma"])
def test_cvwrapr(model, table):
    given = as_glmnet_5(arguments(table, model))
    call = kfoldcv_arguments(given) | {"nfolds": 4, "keep": True, "save_cvfits": True, "rng": cw.RNG(1)}
    cv = agrees(cw.kfoldcv, **call).ours
    shared = {"y": given["y"], "lambda_": cv.lambda_, "foldid": cv.foldid, "family": given["family"]}
    agrees(cw.computeError, cv.fit_preval, **shared, type_measure="deviance", weights=given.get("weights"))
    params = {"newx": given["x"]} | ({"newoffset": given["offset"]} if "offset" in given else {})
    agrees(
        cw.buildPredMat, cv.cvfitlist, **shared, predict_fun=cw.predict, predict_params=params, type_measure="deviance"
    )


@pytest.mark.live(inside=PREVIOUS)
def test_glmnet_4(table):
    report = agrees(cw.cv_glmnet, **arguments(table, "cox"), thresh=1e-9, rng=cw.RNG(1), rtol=1e-4)
    assert report.versions["R"]["glmnet"] == "4.1-10"
    with pytest.raises(cw.InputTypeError, match=r"cox_ties='efron' has no counterpart in glmnet 4\.1"):
        cross_check(cw.glmnet, **arguments(table, "cox strata"))


@in_r
def test_streams(x, table):
    r_seed = interface().evalr("function() .Random.seed")
    interface().evalr("set.seed(5)")
    before = list(r_seed())
    for kind in ("Rejection", "Rounding"):
        cw.set_seed(1, kind)
        plain = cw.cv_glmnet(x, table["real"], **GRID), cw.runif(1)
        cw.set_seed(1, kind)
        assert_identical(plain, (agrees(cw.cv_glmnet, x, table["real"], **GRID).ours, cw.runif(1)))
    cw.set_seed(1)
    agrees(cw.cv_glmnet, x, table["real"], **GRID, rng=(rng := cw.RNG(1, "Rounding")))
    assert (rng.runif(1), cw.runif(1)) == (plain[1], cw.RNG(1).runif(1))
    assert list(r_seed()) == before


@in_r
def test_arguments_as_users_bring_them(x, table):
    frame = pd.DataFrame(x, columns=["é", "a b", "`); stop('ran')", "<b>", "x", "y"], index=np.arange(120)[::-1])
    factors = pd.Series([0.0, 1, 2, 1, 1, 3], frame.columns)[::-1]
    y, folds = table["label"].to_numpy(), np.array(list("wxyz"))[table["foldid"] - 1]
    report = agrees(cw.cv_glmnet, frame, y, None, None, [0.1, 0.02], "class", foldid=folds, family="multinomial")
    assert "In R: R 4.5" in repr(report)
    assert "glmnet 5.0" in report._repr_html_()
    agrees(cw.glmnet, frame, y == "a", "binomial", exclude=["a b"], penalty_factor=factors, dfmax=4)
    agrees(cw.cv_glmnet, sparse.csr_array(x), table[["real"]], foldid=KFold(3).split(x), parallel=2, **GRID)
    assert "no groups" in agrees(cw.cv_glmnet, x, table["real"], groups=np.arange(120) // 3, **GRID).notes[0]
    screen = {"exclude": "function(x, ...) which(colMeans(x) > 0)"}
    agrees(cw.glmnet, x, table["real"], exclude=lambda x: x.mean(axis=0) > 0, r_functions=screen)


@with_cvwrapr
def test_r_gets_the_call_that_means_the_same_and_the_report_says_so(x, table):
    params = {"family": "binomial", "lambda": [0.1, 0.01], "weights": table["weights"], "offset": table["offset"]}
    notes = " ".join(agrees(cw.kfoldcv, sparse.csc_array(x), table["binary"], cw.glmnet, train_params=params).notes)
    for said in ("discards one in", "as gaussian", "link scale", "weights and offset was added", "newoffset", "dense"):
        assert said in notes
    predmat = {label: np.full((120, 1), share) for label, share in zip("bAa", [0.1, 0.7, 0.2], strict=True)}
    report = agrees(cw.computeError, predmat, table["label"], [1], table["foldid"], "deviance", "multinomial")
    assert "by position" in report.notes[0]
    report = agrees(
        cw.computeError, np.full(120, 0.3), response(table, "pairs"), [1], table["foldid"], "mse", cw.binomial
    )
    assert "misreads" in " ".join(report.notes)


@with_cvwrapr
def test_a_python_function_is_checked_against_its_r_original(x, table):
    y, originals = table["real"].to_numpy(), {"train_fun": TRAIN, "predict_fun": PREDICT}
    assert not agrees(cw.kfoldcv, x, y, train, predict, **RIDGE, r_functions=originals).notes
    planted = cross_check(
        cw.kfoldcv, x, y, train, lambda f, **a: predict(f, **a) * (1 + 1e-6), **RIDGE, r_functions=originals
    )
    assert not planted.ok
    with pytest.raises(cw.InputTypeError, match=r"train_fun is Python code.*r_functions="):
        cross_check(cw.kfoldcv, x, y, train, predict, **RIDGE)
    agrees(cw.kfoldcv, x, y, r_learner(TRAIN, PREDICT), **RIDGE, rng=cw.RNG(2))


@in_r
def test_r_learner_draws_from_our_stream(x, table):
    y, learner = table["real"].to_numpy(), r_learner(TRAIN, PREDICT)
    cw.set_seed(3)
    ported, after = cw.kfoldcv(x, y, train, predict, **RIDGE), cw.runif(1)
    cw.set_seed(3)
    assert cw.compare(ported, cw.kfoldcv(x, y, learner, **RIDGE)).ok
    assert cw.runif(1) == after
    assert cw.compare(ported, cw.kfoldcv(x, y, learner, **RIDGE, rng=cw.RNG(3))).ok
    with pytest.raises(cw.InputError, match="parallel cannot be used with r_learner"):
        cw.kfoldcv(x, y, learner, **RIDGE, parallel=True)
    with pytest.raises(RuntimeError, match="main thread"), ThreadPoolExecutor(1) as pool:
        pool.submit(cw.kfoldcv, x, y, learner, **RIDGE).result()
    with pytest.raises(cw.InputTypeError, match=r"a RFit.*without_fits"):
        cw.rbridge.to_r(cw.kfoldcv(x, y, learner, **RIDGE))


@in_r
def test_r_learner_survives_pickling_and_workers(x, table, foldid):
    y, learner = table["real"].to_numpy(), r_learner("glmnet::glmnet")
    cv = cw.kfoldcv(x, y, learner, foldid=foldid)
    assert_identical(pickle.loads(pickle.dumps(cv)).overallfit.predict(x, 0.1), cv.overallfit.predict(x, 0.1))
    with pytest.warns(cw.CVWarning, match="ran in sequence"), parallel_config("threading"):
        assert_identical(cw.kfoldcv(x, y, lambda x, y: learner(x, y), foldid=foldid, parallel=2).cvm, cv.cvm)


@pytest.mark.parametrize("r_version", [pytest.param(r, marks=pytest.mark.live(inside=r)) for r in (CURRENT, PREVIOUS)])
def test_family_objects_agree_with_both_versions_at_any_tolerance(r_version, x, table):
    call = {"x": x, "y": table["binary"], "family": cw.binomial("probit"), "foldid": table["foldid"], **GRID}
    agrees(cw.cv_glmnet, **call)
    agrees(cw.cv_glmnet, **call, control={"thresh": 1e-12, "epsnr": 1e-10, "mxitnr": 200})
    assert list(interface().evalr("glmnet::glmnet.control()$mxitnr")) == [25]


@in_r
def test_an_intercept_of_centred_data_is_only_rounding(x, table):
    for unit in (1, 1e9):
        agrees(cw.cv_glmnet, x - x.mean(axis=0), unit * (table["real"] - table["real"].mean()), **GRID)


@in_r
def test_r_learner_with_frames_classes_and_surv(x, table, foldid):
    params = {"family": "multinomial", "nlambda": 5, "lambda.min.ratio": 0.1}
    shared = {"x": x, "y": pd.Categorical(table["label"], ["b", "a", "A"]), "foldid": foldid, "train_params": params}
    theirs = cw.kfoldcv(**shared, train_fun=r_learner("glmnet::glmnet"), predict_params={"type": "response"})
    assert cw.compare(cw.kfoldcv(**shared, train_fun=cw.glmnet), theirs).ok
    cox = r_learner(
        "function(x, y) list(lambda = 0, fit = coxph(y ~ ., x))", "function(m, newx, s) predict(m$fit, newx, 'risk')"
    )
    frame, y = table[["x0", "label"]], response(table, "surv")
    design = cw.model_matrix("~ .", frame).iloc[:, 1:]
    ours = cw.kfoldcv(design, y, cw.glmnet, family="cox", lambda_=[1, 0], foldid=foldid, train_params={"thresh": 1e-14})
    assert cw.kfoldcv(frame, y, cox, family="cox", foldid=foldid).cvm[0] == pytest.approx(ours.cvm[1], 1e-6)


@in_r
def test_errors_and_warnings(x, table):
    y = table["real"]
    with pytest.raises(RError, match="In R's train: no luck"):
        cw.kfoldcv(x, y, r_learner("function(x, y) stop('no luck')"))
    with pytest.warns(RWarning, match="In R: careful"), pytest.raises(cw.InputError, match="numeric `lambda`"):
        cw.kfoldcv(x, y, r_learner("function(x, y) warning('careful')"))
    with pytest.raises(cw.InputTypeError, match="train must be an R function"):
        r_learner("1 + 1")
    with pytest.warns(cw.FitWarning), pytest.warns(RWarning, match="fewer than 8"):
        agrees(cw.glmnet, x, np.arange(120) < 5, "binomial", **GRID)
    with pytest.raises(cw.InputTypeError, match="Did you mean 'alpha'"):
        cross_check(cw.glmnet, x, y, alpah=1)
    with pytest.raises(cw.InputTypeError, match="function must be one of"):
        cross_check(cw.glum_path, x, y)
    with pytest.raises(RUnavailable, match=r'install.packages\(c\("absent"\)\)'):
        versions(["stats", "absent"], "cross_check")


def test_without_rpy2_the_package_imports_and_the_error_says_what_to_install():
    code = """
import sys
sys.modules["rpy2"] = None
import cvwrapr_py as cw
b = cw.rbridge
for call in (lambda: b.to_r(1), lambda: b.from_r(1), lambda: b.r_learner("f"), lambda: b.cross_check(cw.glmnet, 1, 1)):
    try:
        call()
    except b.RUnavailable as error:
        print(error)
"""
    lines = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    assert ["cran.r-project.org" in line and "[r]" in line for line in lines] == [True] * 4


@in_r
def test_r_finds_rcs_without_rms_attached(table):
    agrees(cw.lm, "real ~ rcs(x0, 4) + x1", table)
