"""The analyses of chapters 5 and 6 of James, Witten, Hastie and Tibshirani (2021), in R and ported.

The data are those of the ISLR2 package. Each test keeps the book's seeds, so its figures are also the book's.
"""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cvwrapr_py as cw
from tests.harness.case import assert_same
from tests.harness.real_data import real_data

pytestmark = pytest.mark.live
HITTERS = """
players <- na.omit(ISLR2::Hitters); n <- nrow(players)
x <- model.matrix(Salary ~ ., players)[, -1]; y <- players$Salary
set.seed(1); half <- sample(n, n / 2)
"""


@pytest.fixture
def cars(r):
    return real_data(r, "ISLR2::Auto")


@pytest.fixture
def players(r):
    return real_data(r, "ISLR2::Hitters").dropna()


@pytest.fixture
def halves(players):
    """x, y, and the rows of the training half and of the other."""
    x, n = cw.model_matrix("Salary ~ .", players).iloc[:, 1:], len(players)
    cw.set_seed(1)
    half = cw.sample(range(n), n / 2)
    return x, players["Salary"], half, np.delete(np.arange(n), half)


def test_a_validation_set(r, cars):
    theirs = r("""
    cars <- ISLR2::Auto; errors <- c()
    for (seed in 1:2) {
      set.seed(seed); rows <- sample(392, 196)
      for (d in 1:3) {
        model <- lm(mpg ~ poly(horsepower, d), cars, subset = rows)
        errors <- c(errors, mean((cars$mpg - predict(model, cars))[-rows]^2))
      }
    }
    list(errors = errors)
    """)
    errors = []
    for seed in 1, 2:
        cw.set_seed(seed)
        rows = cw.sample(range(392), 196)
        for d in 1, 2, 3:
            model = cw.lm(f"mpg ~ poly(horsepower, {d})", cars, subset=rows)
            errors.append(np.mean(np.delete(cars["mpg"] - cw.predict(model, cars), rows) ** 2))
    assert_same({"errors": errors}, theirs, 1e-9)


def test_leaving_one_out_and_ten_folds(r, cars):
    theirs = r("""
    cars <- ISLR2::Auto
    fit <- function(d) eval(bquote(glm(mpg ~ poly(horsepower, .(d)), data = cars)))
    error <- function(d, ...) boot::cv.glm(cars, fit(d), ...)$delta
    one <- sapply(c(1, 10), error)
    set.seed(17)
    list(one = t(one), ten = t(sapply(1:10, error, K = 10)))
    """)

    def error(d, **folds):
        return cw.cv_glm(cars, cw.glm(f"mpg ~ poly(horsepower, {d})", data=cars), **folds).delta

    one = [error(d) for d in (1, 10)]
    cw.set_seed(17)
    assert_same({"one": one, "ten": [error(d, K=10) for d in range(1, 11)]}, theirs, 1e-9)


def test_the_bootstrap(r, cars):
    theirs = r("""
    share <- function(d, i) { v <- cov(d[i, ]); (v[2, 2] - v[1, 2]) / (v[1, 1] + v[2, 2] - 2 * v[1, 2]) }
    set.seed(7)
    once <- share(ISLR2::Portfolio, sample(100, 100, replace = TRUE))
    shares <- boot::boot(ISLR2::Portfolio, share, R = 1000)$t
    curve <- function(d, i) coef(lm(mpg ~ horsepower + I(horsepower^2), d, subset = i))
    set.seed(1)
    list(once = once, shares = shares, curves = boot::boot(ISLR2::Auto, curve, 1000)$t,
         table = coef(summary(lm(mpg ~ horsepower + I(horsepower^2), ISLR2::Auto))))
    """)

    def share(d, i):
        v = np.cov(d.iloc[i], rowvar=False)
        return (v[1, 1] - v[0, 1]) / (v[0, 0] + v[1, 1] - 2 * v[0, 1])

    portfolio, formula = real_data(r, "ISLR2::Portfolio"), "mpg ~ horsepower + I(horsepower^2)"
    cw.set_seed(7)
    ours = {"once": share(portfolio, cw.sample(range(100), 100, replace=True))}
    ours["shares"] = cw.boot(portfolio, share, R=1000).t
    cw.set_seed(1)
    ours["curves"] = cw.boot(cars, lambda d, i: cw.coef(cw.lm(formula, d, subset=i)), 1000).t
    assert_same(ours | {"table": cw.coef(cw.summary(cw.lm(formula, cars)))}, theirs, 1e-9)


def test_subsets_chosen_by_criteria_by_a_validation_set_and_by_folds(r, players):
    code = """
    search <- function(rows = 1:n, ...) leaps::regsubsets(Salary ~ ., players[rows, ], nvmax = 19, ...)
    errors <- function(held) {
      fit <- search(!held)
      sapply(1:19, \\(size) { b <- coef(fit, size); mean((y - cbind("(Intercept)" = 1, x)[, names(b)] %*% b)[held]^2) })
    }
    s <- summary(search())
    set.seed(1); once <- errors(!sample(c(TRUE, FALSE), n, replace = TRUE))
    set.seed(1); folds <- sample(rep(1:10, length = n))
    list(best = c(which.max(s$adjr2), which.min(s$cp), which.min(s$bic)), rsq = s$rsq, six = coef(search(), 6),
         forward = coef(search(method = "forward"), 7), backward = coef(search(method = "backward"), 7),
         once = once, folds = rowMeans(sapply(1:10, \\(j) errors(folds == j))))
    """
    n = len(players)

    def search(rows=slice(None), **options):
        return cw.regsubsets("Salary ~ .", players[rows], nvmax=19, **options)

    def errors(held):
        fit, new = search(~held), players[held]
        return [np.mean((new["Salary"] - cw.predict(fit, new, id=size)) ** 2) for size in range(1, 20)]

    s = cw.summary(search())
    ours = {"best": np.add([s.adjr2.argmax(), s.cp.argmin(), s.bic.argmin()], 1), "rsq": s.rsq}
    ours["six"] = cw.coef(search(), 6)
    ours |= {method: cw.coef(search(method=method), 7) for method in ("forward", "backward")}
    cw.set_seed(1)
    ours["once"] = errors(~cw.sample([True, False], n, replace=True))
    cw.set_seed(1)
    folds = cw.sample(np.resize(np.arange(1, 11), n))
    ours["folds"] = np.mean([errors(folds == j) for j in range(1, 11)], axis=0)
    assert_same(ours, r(HITTERS + code), 1e-9)


@pytest.mark.parametrize("alpha", [0, 1])
def test_ridge_and_the_lasso(r, halves, alpha):
    code = """
    grid <- 10^seq(10, -2, length = 100)
    whole <- glmnet(x, y, alpha = alpha, lambda = grid)
    part <- glmnet(x[half, ], y[half], alpha = alpha, lambda = grid, thresh = 1e-12)
    error <- function(...) mean((predict(part, x[-half, ], ...) - y[-half])^2)
    set.seed(1); cv <- cv.glmnet(x[half, ], y[half], alpha = alpha)
    list(path = coef(whole), fifty = predict(whole, s = 50, type = "coefficients")[, 1], best = cv$lambda.min,
         errors = c(error(s = 4), error(s = 1e10), error(s = cv$lambda.min)),
         exact = error(s = 0, exact = TRUE, x = x[half, ], y = y[half], alpha = alpha),
         final = predict(glmnet(x, y, alpha = alpha), type = "coefficients", s = cv$lambda.min)[, 1])
    """
    x, y, half, rest = halves
    grid, training = 10 ** np.linspace(10, -2, 100), {"x": x.iloc[half], "y": y.iloc[half]}
    whole = cw.glmnet(x, y, alpha=alpha, lambda_=grid)
    part = cw.glmnet(**training, alpha=alpha, lambda_=grid, thresh=1e-12)

    def error(**point):
        return np.mean((cw.predict(part, x.iloc[rest], **point) - y.iloc[rest]) ** 2)

    cw.set_seed(1)
    cv = cw.cv_glmnet(**training, alpha=alpha)
    ours = {
        "path": cw.coef(whole),
        "fifty": cw.predict(whole, s=50, type="coefficients"),
        "best": cv.lambda_min,
        "errors": [error(s=4), error(s=1e10), error(s=cv.lambda_min)],
        "exact": error(s=0, exact=True, **training),
        "final": cw.predict(cw.glmnet(x, y, alpha=alpha), type="coefficients", s=cv.lambda_min),
    }
    assert_same(ours, r(HITTERS + code, alpha=alpha), 1e-8)


@pytest.mark.parametrize(
    ("function", "model", "parameter", "size"),
    [
        ("pcr", make_pipeline(StandardScaler(), PCA(svd_solver="full"), LinearRegression()), "pca__n_components", 5),
        ("plsr", PLSRegression(), "n_components", 1),
    ],
)
def test_components(r, halves, function, model, parameter, size):
    code = """
    library(pls); set.seed(1)
    fit <- do.call(name, list(Salary ~ ., data = players, subset = half, scale = TRUE, validation = "CV"))
    list(cv = c(MSEP(fit, "CV", intercept = FALSE)$val), test = mean((predict(fit, x[-half, ], size) - y[-half])^2))
    """
    x, y, half, rest = halves
    cw.set_seed(1)
    folds = np.argsort(cw.sample(len(half))) % 10  # pls deals the shuffled rows out in turn
    path = cw.estimator_path(model, parameter, simpler="smaller")
    cv = cw.kfoldcv(x.iloc[half], y.iloc[half], path, lambda_=range(1, 20), foldid=folds)
    chosen = clone(model).set_params(**{parameter: size}).fit(x.iloc[half], y.iloc[half])
    ours = {"cv": cv.cvm, "test": np.mean((chosen.predict(x.iloc[rest]) - y.iloc[rest]) ** 2)}
    assert_same(ours, r(HITTERS + code, name=function, size=size), 1e-8)
