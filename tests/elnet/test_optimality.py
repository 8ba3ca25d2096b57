"""Converged fits meet the optimality conditions, with gradients from the definitions."""

import numpy as np
import pytest
from scipy import sparse

import cvwrapr_py as cw
from tests.harness.draws import draw_arguments

MODELS = [
    ("gaussian", "real"),
    ("binomial", "pairs"),
    ("poisson", "count"),
    ("multinomial", "shares"),
    ("mgaussian", "matrix"),
    ("cox", "surv tied"),
    ("cox", "surv tied start strata"),
    (cw.binomial("probit"), "binary"),
    (cw.Gamma("log"), "positive"),
    (cw.negative_binomial(2), "count"),
]
models = pytest.mark.parametrize(("family", "y"), MODELS, ids=[f"{getattr(f, 'family', f)} {y}" for f, y in MODELS])
TIGHT = {"thresh": 1e-18, "maxit": 10**7, "control": {"epsnr": 1e-15, "mxitnr": 500}}


def cox_residuals(y, w, eta, efron):
    risk, residuals = w * np.exp(eta), w * y.event
    strata = np.zeros(len(y)) if y.strata is None else y.strata
    for stratum, t in set(zip(strata[y.event], y.time[y.event], strict=True)):
        present = (strata == stratum) & (y.time >= t) & (True if y.start is None else y.start < t)
        dying = present & y.event & (y.time == t)
        for gone in np.arange(dying.sum()) / dying.sum():
            facing = risk * (present - efron * gone * dying)
            residuals = residuals - w[dying].mean() * facing / facing.sum()
    return residuals[:, None]


def residuals(a, w, eta):
    """Minus the derivative of half the deviance in each row's linear predictors."""
    family, y = a["family"], a["y"]
    if family == "cox":
        return cox_residuals(y, w, eta[:, 0], a.get("cox_ties") == "efron")
    if isinstance(family, cw.Family):
        step = 1e-5
        up, down = (family.unit_deviance(y[:, None], family.link.linkinv(eta + h)) for h in (step, -step))
        return w[:, None] * (down - up) / (4 * step)
    if family in ("binomial", "multinomial"):
        odds = np.exp(np.column_stack([0 * eta, eta]) if family == "binomial" else eta)
        difference = y / y.sum(axis=1, keepdims=True) - odds / odds.sum(axis=1, keepdims=True)
        return w[:, None] * difference[:, -eta.shape[1] :]
    return w[:, None] * (y.reshape(eta.shape) - (np.exp(eta) if family == "poisson" else eta))


def response_scales(a, w):
    y = (a["y"] - a.get("offset", 0)).reshape(len(w), -1)
    about_mean = a.get("intercept", True) or a["family"] == "mgaussian"
    return np.sqrt(w @ (y - about_mean * (w @ y)) ** 2)


@models
@pytest.mark.parametrize("seed", range(12))
def test_no_feasible_step_lowers_the_objective(family, y, seed):
    a = draw_arguments(seed, family, y, [(80, 6), (60, 12)], ("thresh", "dfmax"), lambda_=[0.1, 0.03], **TIGHT)
    fit, lam, alpha = cw.glmnet(**a), 0.03, a.get("alpha", 1)
    x = a["x"].toarray() if sparse.issparse(a["x"]) else a["x"]
    n, p = x.shape
    w = a.get("weights", np.ones(n)) * (a["y"].sum(axis=1) if y in ("pairs", "shares") else 1)
    w = w / w.sum()
    eta = cw.predict(fit, x, lam, newoffset=a.get("offset")).reshape(n, -1)
    pull = residuals(a, w, eta)
    if a.get("intercept", True):
        assert np.abs(pull.sum(axis=0)).max() < 1e-6

    sd = np.sqrt(w @ (x - w @ x) ** 2)[:, None] if a.get("standardize", True) else np.ones((p, 1))
    unit = response_scales(a, w) if a.get("standardize_response") else 1
    ridge_unit = response_scales(a, w) if family == "gaussian" else 1
    usable = ~np.isin(np.arange(p), a.get("exclude", []))
    factors = np.where(usable, a.get("penalty_factor", 1.0), 1)
    l1 = (lam * factors * p / factors.sum())[:, None]
    beta = fit.beta[..., -1].reshape(p, -1) * sd / unit
    gradient = x.T @ pull / sd / unit - l1 * (1 - alpha) * beta / ridge_unit
    low, high = (
        np.resize(a.get(k, v), (p, 1)) * sd / unit for k, v in (("lower_limits", -np.inf), ("upper_limits", np.inf))
    )
    assert (beta >= low - 1e-12).all()
    assert (beta <= high + 1e-12).all()
    assert not beta[~usable].any()

    # Take off what the limits and then the penalty can balance. Nothing may be left.
    block = family == "mgaussian" or a.get("type_multinomial") == "grouped"

    def size(values):
        return np.linalg.norm(values, axis=1, keepdims=True) if block else np.abs(values)

    left = gradient - l1 * alpha * beta / np.maximum(size(beta), 1e-300)
    left[((left > 0) & (beta >= high - 1e-9)) | ((left < 0) & (beta <= low + 1e-9))] = 0
    assert (size(left) - l1 * alpha * (size(beta) == 0))[usable].max() < 2e-6


@models
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.filterwarnings("ignore:The fit stops short")
def test_sparse_and_dense_agree(family, y, seed):
    a = draw_arguments(seed, family, y, [(80, 6), (50, 510)], ("is_sparse", "dfmax"))
    dense, other = cw.glmnet(**a), cw.glmnet(**a | {"x": sparse.coo_matrix(a["x"])})
    np.testing.assert_allclose(other.lambda_, dense.lambda_, rtol=1e-10)
    np.testing.assert_allclose(cw.coef(other), cw.coef(dense), atol=1e-9)


@models
@pytest.mark.parametrize("seed", range(5))
def test_integer_weights_equal_repeated_rows(family, y, seed):
    a = draw_arguments(seed, family, y, [(80, 6)], ("weights", "cox_ties", "is_sparse", "thresh"))
    if family == "cox":  # the Hessian's diagonal differs, so only the optimum is shared
        a |= TIGHT | {"thresh": 1e-22}
    if getattr(family, "is_binomial", False):  # the glm that starts its path depends on each row's weight
        a = {name: value for name, value in a.items() if name not in ("offset", "penalty_factor")}
    counts = np.random.default_rng(seed).integers(0, 4, 80)
    rows = np.repeat(np.arange(80), counts)
    repeated = cw.glmnet(**a | {name: a[name][rows] for name in ("x", "y", "offset") if name in a})
    weighted = cw.glmnet(**a, weights=counts)
    np.testing.assert_allclose(weighted.lambda_, repeated.lambda_, rtol=1e-10)
    np.testing.assert_allclose(cw.coef(weighted), cw.coef(repeated), atol=1e-9)


@pytest.mark.parametrize("family", [cw.Gamma(), cw.inverse_gaussian(), cw.poisson("identity"), cw.poisson("sqrt")])
def test_links_with_a_restricted_range_reach_the_optimum(family, x, table):
    a = {"family": family, "y": table["positive"].to_numpy()}
    fit = cw.glmnet(x, **a, lambda_=[0], **TIGHT)
    pull = residuals(a, np.full(120, 1 / 120), cw.predict(fit, x))
    assert np.abs(x.T @ pull).max() < 1e-5
