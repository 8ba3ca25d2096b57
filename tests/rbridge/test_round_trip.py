"""Results go to R and come back, through files and through rpy2, and each side uses the other's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import cvwrapr_py as cw
from cvwrapr_py.rbridge import from_r, to_r
from cvwrapr_py.rbridge.session import interface
from tests.harness.calls import in_r
from tests.harness.results import MODELS, arguments, assert_identical, kfoldcv_arguments
from tests.harness.session import CURRENT, PREVIOUS
from tests.rds.test_round_trip import FRAME, TIMES

pytestmark = pytest.mark.live
# The older R has neither MASS nor statmod.
EVERY = [(m, CURRENT) for m in MODELS] + [(m, PREVIOUS) for m in MODELS if m not in ("negative binomial", "tweedie")]
USE = """
pdf(NULL); plot(cv); plot(cv$glmnet.fit); dev.off()
list(response = drop(predict(cv, a$x, type = "response", newoffset = a$offset)),
     coef = drop(layers(coef(cv, s = 0.03))),
     printed = paste(capture.output(print(cv)), collapse = " "),
     path = paste(capture.output(cv$glmnet.fit), collapse = " "))
"""


def assert_used_alike(cv, given, theirs):
    assert_allclose(cv.predict(given["x"], type="response", newoffset=given.get("offset")), theirs["response"], 1e-10)
    assert_allclose(cv.coef(0.03), theirs["coef"], 1e-10, 1e-14)
    # The calls differ in a family object, which R must have spelled out.
    for result, printed, start in ((cv, "printed", "Measure:"), (cv.glmnet_fit, "path", "Df")):
        assert repr(result).partition(start)[2].split() == theirs[printed][0].partition(start)[2].split()


@pytest.mark.parametrize(("model", "environment"), EVERY)
def test_r_uses_our_file(model, environment, open_r, table, foldid, tmp_path):
    given, path = arguments(table, model), str(tmp_path / "a.rds")
    cw.write_rds(cv := cw.cv_glmnet(**given, foldid=foldid, keep=True), path)
    code = "cv <- readRDS(path); saveRDS(cv, path)" + USE
    assert_used_alike(cv, given, in_r(open_r(environment), code, given, path=path))
    assert_identical(cv, cw.read_rds(path))


@pytest.mark.parametrize(("model", "environment"), EVERY)
def test_we_use_rs_file(model, environment, open_r, table, foldid, tmp_path):
    given, path = arguments(table, model) | {"foldid": foldid, "keep": True}, str(tmp_path / "a.rds")
    code = "cv <- do.call(cv.glmnet, a); saveRDS(cv, path)" + USE
    theirs = in_r(open_r(environment), code, given, path=path)
    assert_used_alike(cv := cw.read_rds(path), given, theirs)
    assert cv.glmnet_fit.family == given["family"]
    assert cv.plot().get_ylabel() == cv.name


@pytest.mark.parametrize("model", ["gaussian", "multinomial", "cox", "Gamma"])
def test_cvwrapr_uses_our_file_and_we_use_its(model, open_r, table, foldid, tmp_path):
    given, path = arguments(table, model), str(tmp_path / "a.rds")
    cw.write_rds(cv := cw.kfoldcv(**kfoldcv_arguments(given), foldid=foldid, keep=True), path)
    code = """
    cv <- readRDS(path); pdf(NULL); plot(cv); dev.off()
    w <- if (is.null(a$weights)) rep(1, 120) else a$weights
    saveRDS(computeError(cv$fit.preval, a$y, cv$lambda, cv$foldid, "deviance", a$family, w), path)
    capture.output(print(cv))
    """
    printed = in_r(open_r(cvwrapr=True), code, given, path=path)
    assert " ".join(printed).split() == repr(cv).split()
    assert cw.compare(cv, path, 1e-11).ok


def test_a_curve_opens_whatever_r_fitted(open_r, x, table, tmp_path):
    code = """
    train <- function(x, y) structure(list(lambda = 2:1, model = lm(y ~ x)), class = "mine")
    saveRDS(cv <- kfoldcv(x, y, train, function(object, newx, s) newx[, 1:2]), path); cv$cvm
    """
    cvm = open_r(cvwrapr=True)(code, x=x, y=table["real"], path=str(tmp_path / "a.rds"))
    cv = cw.read_rds(tmp_path / "a.rds")
    assert (cv.cvm.tolist(), cv.overallfit.classes) == (cvm.tolist(), ("mine",))


def test_r_refits_our_fit_exactly(r, x, table, tmp_path):
    y = table["binary"].to_numpy()
    for family in ("binomial", cw.binomial("probit")):
        fit = cw.glmnet(x, y, family, alpha=0.4, nlambda=5)
        cw.write_rds(fit, tmp_path / "a.rds")
        code = "drop(as.matrix(coef(readRDS(path), s = 0.02, exact = TRUE, x = x, y = y)))"
        assert_allclose(r(code, path=str(tmp_path / "a.rds"), x=x, y=y), fit.coef(0.02, True, x=x, y=y), atol=1e-4)


def test_a_frame_that_r_changed_does_not_get_our_old_labels_or_types(r, tmp_path):
    path = str(tmp_path / "a.rds")
    cw.write_rds(pd.DataFrame({"n": np.int8([1, 2, 3])}, index=[5, 5, -1]), path)
    r("f <- readRDS(path); f <- f[3:1, , drop = FALSE]; f$n <- f$n / 2; saveRDS(f, path)", path=path)
    assert cw.read_rds(path)["n"].to_dict() == {"-1": 1.5, "5.2": 1, "5": 0.5}


def in_session(code, *values):
    return from_r(interface().evalr(code)(*map(to_r, values)))


@pytest.mark.live(inside=CURRENT)
def test_to_r_gives_rs_own_types():
    classes = in_session("function(f) sapply(f, function(v) class(v)[1])", FRAME)
    wanted = "numeric integer logical character ordered factor Date POSIXct difftime"
    assert (
        classes[["real", "nullable", "maybe", "text", "level", "code", "day", "zoned", "gap"]].tolist()
        == wanted.split()
    )
    assert in_session("function(f) colSums(is.na(f))", FRAME).tolist() == FRAME.isna().sum().tolist()
    assert in_session("function(f) c(format(f$zoned[1]), f$text[1])", FRAME).tolist() == ["2024-07-01 12:00:00", "é中"]
    assert in_session("function(y) identical(y, Surv(0:2 + 0, 3:5 + 0, c(1, 0, 1)))", TIMES) is True
    assert in_session("function(m) validObject(m) && m[1, 2] == 5", sparse.csr_array([[0, 5], [0, 0]])) is True
    fitted = "function(f) identical(coef(glm(am ~ wt, f, mtcars)), coef(glm(am ~ wt, binomial('probit'), mtcars)))"
    assert in_session(fitted, cw.binomial("probit")) is True


@pytest.mark.live(inside=CURRENT)
def test_from_r_undoes_to_r(table, foldid):
    results = [cw.cv_glmnet(**arguments(table, model), foldid=foldid, keep=True) for model in MODELS]
    for value in (FRAME, TIMES, np.eye(3), cw.negative_binomial(1 / 3), "'); stop('ran", *results):
        assert_identical(value, from_r(to_r(value)))
    assert list(in_session("function() lm(mpg ~ wt, mtcars)").coefficients.index) == ["(Intercept)", "wt"]
    assert "link 'mu^0.333' is R code" in in_session("function() poisson(power(1 / 3))").reason
    with pytest.raises(cw.InputTypeError, match="rpy2 object"):
        from_r([1])
