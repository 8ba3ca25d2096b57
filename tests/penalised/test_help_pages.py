"""Lines from the examples on glmnet's help pages, with the figures that R 4.5 and glmnet 5.0 print for them."""

import numpy as np
from numpy.testing import assert_allclose

import cvwrapr_py as cw


def matrix(n, p):
    return cw.rnorm(n * p).reshape(n, p, order="F")


def test_poisson_cv_goes_on_from_simulated_counts():
    cw.set_seed(1010)
    x = matrix(1000, 100)
    mean = np.exp(x[:, :10] @ cw.rnorm(10) / 10)
    cw.set_seed(1011)
    cv = cw.cv_glmnet(x, cw.rpois(1000, mean), family="poisson")
    assert_allclose(cv.cvm[9:12], [1.1540943, 1.1521349, 1.1506022], rtol=1e-7)


def test_deviance_and_coefficients_of_a_path():
    cw.set_seed(5)
    fit = cw.glmnet(matrix(100, 20), cw.rnorm(100))
    assert_allclose(cw.deviance(fit)[3:6], [106.36382, 104.55648, 103.05599], rtol=1e-7)
    assert_allclose(cw.predict(fit, type="coef").iloc[0, 3:6], [0.0118276783, 0.0083852860, 0.0052487058], rtol=1e-7)
