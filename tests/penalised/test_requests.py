"""Requests that could mean something else than they seem to, and messages that must name the cause."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import cvwrapr_py as cw
from tests.harness.calls import response


@pytest.mark.parametrize(
    ("family", "y", "shape"), [("gaussian", "real", ()), ("cox", "surv", ()), ("multinomial", "label", (3,))]
)
def test_a_scalar_lambda_drops_the_axis_and_survives_a_file(family, y, shape, x, table, tmp_path):
    one, listed = (cw.glmnet(x, response(table, y), family, lambda_=grid, relax=True) for grid in (0.05, [0.05]))
    cw.write_rds([one, listed], tmp_path / "fits.rds")
    for scalar, vector in (one, listed), cw.read_rds(tmp_path / "fits.rds"):
        assert scalar.predict(x).shape == scalar.relaxed.predict(x).shape == (120, *shape)
        assert_array_equal(scalar.predict(x)[..., None], vector.predict(x))
        assert scalar.predict(x, s=[0.05]).shape == (120, *shape, 1)
        assert scalar.coef().shape[1:] == shape


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_a_glm_is_assessed_by_its_probabilities(link, table):
    rows = table.assign(y=np.where(table["binary"], "yes", "no"))
    train, new = rows[:80], rows[80:]
    model = cw.glm("y ~ x0 + x1", cw.binomial(link), train)
    p, y = cw.predict(model, new, type="response"), new["binary"].to_numpy()
    found = cw.assess_glmnet(model, new, new["y"])
    assert_allclose(found["deviance"], -2 * np.mean(np.log(np.where(y, p, 1 - p))))
    assert_allclose(found["class"], np.mean((p > 0.5) != y))
    assert_allclose(found["auc"], np.mean(p[y == 1, None] > p[y == 0]))
    assert cw.confusion_glmnet(model, new, new["y"]).loc["yes", "no"] == np.sum((p > 0.5) & (y == 0))
    pd.testing.assert_frame_equal(cw.roc_glmnet(model, new, new["y"]), cw.roc_glmnet(p, newy=y))


def test_other_formula_models_are_assessed_by_their_own_family(table):
    counts = cw.glm("count ~ x0 + offset(offset)", "poisson", table)
    assert_allclose(cw.assess_glmnet(counts, table, table["count"])["deviance"], counts.deviance / 120)
    linear = cw.lm("real ~ x0", table)
    assert_allclose(cw.assess_glmnet(linear, table, table["real"])["mse"], linear.deviance / 120)
    with pytest.raises(cw.InputError, match="s is used only with a glmnet fit"):
        cw.assess_glmnet(linear, table, table["real"], s=0.1)


@pytest.mark.parametrize("function", [cw.assess_glmnet, cw.confusion_glmnet])
def test_probabilities_are_not_read_as_log_odds(function):
    with pytest.raises(cw.InputError, match="as probabilities do"):
        function([0.2, 0.9, 0.4, 0.7], newy=[0, 1, 0, 1], family="binomial")


@pytest.mark.parametrize("family", ["binomial", "multinomial", cw.binomial("probit")], ids=str)
@pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])
def test_separation_by_unpenalised_columns_is_named(family, container, x):
    with pytest.warns(cw.FitWarning, match=r"unpenalised columns \('V2'\) separate the classes"):
        cw.glmnet(container(x), x[:, 1] > 0.1, family, penalty_factor=[1, 0, 1, 1, 1, 1])


def test_separation_is_blamed_for_running_out_of_passes_only_if_it_is_there(x, table):
    free = {"penalty_factor": [1, 0, 1, 1, 1, 1], "maxit": 2}
    with pytest.raises(cw.InputError, match="separate the classes"):
        cw.glmnet(x, x[:, 1] > 0.1, "binomial", **free)
    with pytest.raises(cw.InputError, match="maxit=2"):
        cw.glmnet(x, table["binary"], "binomial", **free)


def test_trace_it_counts_the_lambdas(x, table, capsys):
    fit = cw.glmnet(x, table["real"], trace_it=1)
    assert f"{len(fit.lambda_)}/{len(fit.lambda_)}" in capsys.readouterr().err
    assert_array_equal(fit.beta, cw.glmnet(x, table["real"]).beta)
    assert not capsys.readouterr().err


def test_options_that_do_nothing_are_reported(x, table):
    for family, option in [(cw.Gamma(), {"dfmax": 2}), ("gaussian", {"maxp": 2}), ("gaussian", {"cox_solver": "5.0"})]:
        with pytest.warns(cw.FitWarning, match=next(iter(option))):
            cw.glmnet(x, table["positive"], family, **option)
    with pytest.raises(cw.InputError, match=r"the text '5\.0'"):
        cw.glmnet(x, response(table, "surv"), "cox", cox_solver=5.0)


def test_a_limit_of_zero_does_not_end_a_family_objects_path_before_it_begins(x):
    y = np.exp(0.05 * x[:, 0] - x[:, 1] / x[:, 1].std() + x[:, 2] / x[:, 2].std() / 2)  # the steepest may not move
    fit, named = (cw.glmnet(x, y, family, lower_limits=0) for family in (cw.quasipoisson(), "poisson"))
    assert not fit.df[:6].any()
    assert fit.df[-1] == named.df[-1] > 0


def test_relax_glmnet_needs_the_data_of_the_fit(x, table):
    fit = cw.glmnet(x, table["real"], weights=table["weights"])
    with pytest.raises(cw.InputError, match="weights="):
        cw.relax_glmnet(fit, x, table["real"])
    with pytest.raises(cw.InputError, match="120 rows"):
        cw.relax_glmnet(fit, x[:50], table["real"][:50], weights=table["weights"][:50])


def test_make_x_gives_glmnet_a_sparse_matrix_with_names(table):
    table["label"] = table["label"].astype("category")
    dense, thin = (cw.makeX(table[["x0", "label"]], sparse=is_sparse) for is_sparse in (False, True))
    assert thin.sparse.density < 0.5
    pd.testing.assert_frame_equal(
        cw.glmnet(thin, table["real"], alpha=0.5).coef(), cw.glmnet(dense, table["real"], alpha=0.5).coef()
    )


def test_new_rows_that_make_x_encoded_alone_cannot_hide_an_unseen_level(table):
    table["label"] = table["label"].replace("A", "d")
    fit = cw.glmnet(cw.makeX(table[["x0", "label"]]), table["real"])
    new = cw.makeX({"x0": [0.0] * 4, "label": ["a", "d", "b", "c"]})
    with pytest.raises(cw.InputError, match="level 'c' of label"):
        fit.predict(new)


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        ({"a": [1, 2]}, {"a": ["u", "v"]}, "only numbers or only labels"),
        ({"a": [1, 2]}, {"b": [1, 2]}, "'a'"),
        ({"a": ["b", "c"], "ab": [1, 2]}, None, "called 'ab'"),
        ({"a": [np.nan, np.nan]}, None, "no mean"),
        ({"a": ["1.5", "2.5", "?"]}, None, "numbers as text"),
        (np.eye(2), None, "named columns"),
    ],
)
def test_make_x_refuses(train, test, message):
    with pytest.raises((cw.InputError, cw.InputTypeError), match=message):
        cw.makeX(train, test, na_impute=True)


def test_a_family_object_that_stops_short_in_small_units_says_how_to_mend_it(x, table):
    y = table["real"] * 1e-4
    with pytest.warns(cw.FitWarning, match="'thresh': 1e-16, 'epsnr': 1e-14"):
        cw.glmnet(x, y, cw.gaussian(), lambda_=0)
    mended = cw.glmnet(x, y, cw.gaussian(), lambda_=0, control={"thresh": 1e-16, "epsnr": 1e-14})
    best = np.linalg.lstsq(np.column_stack([np.ones(120), x]), y)[0]
    assert_allclose(mended.coef(), best, atol=1e-3 * np.abs(best[1:]).max())


def test_a_stored_cox_fit_refits_with_its_own_solver(x, table, tmp_path):
    given = {"x": x + 20, "y": response(table, "surv")}
    cw.write_rds(cw.glmnet(**given, family="cox", lambda_=[0.1, 0.01], cox_solver="5.0"), tmp_path / "fit.rds")
    again = cw.read_rds(tmp_path / "fit.rds").coef(0.05, exact=True, **given)
    assert_allclose(again, cw.glmnet(**given, family="cox", lambda_=[0.1, 0.05], cox_solver="5.0").coef(0.05))


def test_a_cox_path_of_glmnet_5_ends_before_a_step_that_diverges():
    random = np.random.default_rng(0)
    x = random.normal(size=(30, 4))
    with pytest.warns(cw.FitWarning, match="diverged"):
        fit = cw.glmnet(x, cw.Surv(np.exp(-x[:, 0])), "cox", lambda_=[0.1, 1e-3, 1e-5, 1e-7], cox_solver="5.0")
    assert (fit.dev_ratio <= 1).all()


def test_unpenalised_columns_start_a_family_object_alike_for_sparse_x(x, table):
    model = {"y": table["binary"], "family": cw.binomial("probit"), "penalty_factor": [0, 1, 1, 1, 1, 1], "nlambda": 5}
    assert_allclose(cw.glmnet(sparse.csc_array(x), **model).lambda_, cw.glmnet(x, **model).lambda_, rtol=1e-12)


@pytest.mark.filterwarnings("ignore:Some lambdas did not converge")
def test_a_step_that_left_the_familys_range_is_never_the_one_reported():
    random = np.random.default_rng(0)
    x = random.normal(size=(60, 3))
    y = random.poisson(np.exp(0.7 * x[:, 0]))  # a straight line through these would go below 0
    fit = cw.glmnet(x, y, cw.poisson("identity"), nlambda=20)
    assert 0 < fit.predict(x).min() < 1e-6
    with pytest.warns(cw.FitWarning, match="maxit=500"):
        cw.glmnet(x, y, cw.poisson("identity"), nlambda=20, maxit=500)
