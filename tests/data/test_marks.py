"""New rows that were encoded apart from the fit's get the right value, or an error that names the term."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import cvwrapr_py as cw
from cvwrapr_py.estimators import GlmnetRegressor

RANDOM, N = np.random.default_rng(2), 80
DATA = pd.DataFrame({"x": RANDOM.gamma(2, size=N), "z": RANDOM.normal(size=N), "g": np.resize(["EU", "JP", "US"], N)})
DATA["y"] = DATA["x"] ** 2 + RANDOM.normal(size=N)
TRAIN, NEW = DATA.iloc[:50], DATA.iloc[50:]


def design(formula, data):
    return cw.model_matrix(formula, data).drop(columns="(Intercept)")


def trained(x, y):
    model = cw.train("regr.lm", cw.makeRegrTask(data=x.assign(y=y), target="y"))
    return lambda new: model.predict(newdata=new).response


def stored(x, y, path):
    cw.write_rds(cw.glmnet(x, y, nlambda=3), path / "fit.rds")
    return cw.read_rds(path / "fit.rds").predict


FITS = {
    "glmnet": lambda x, y, _: cw.glmnet(x, y, nlambda=3).predict,
    "cv_glmnet": lambda x, y, _: cw.cv_glmnet(x, y, nfolds=3).predict,
    "assess": lambda x, y, _: lambda new: cw.assess_glmnet(cw.glmnet(x, y, lambda_=1), new, NEW["y"])["mse"],
    "estimator": lambda x, y, _: GlmnetRegressor(cv=3, random_state=1).fit(x, y).predict,
    "lm": lambda x, y, _: cw.lm("y ~ .", x.assign(y=y)).predict,
    "task": lambda x, y, _: trained(x, y),
    "kfoldcv": lambda x, y, _: (
        cw.kfoldcv(x, y, cw.estimator_path(Ridge(), "alpha", simpler="larger"), lambda_=[2, 1]).predict
    ),
    "regsubsets": lambda x, y, _: lambda new: cw.predict(cw.regsubsets(x, y), new, 2),
    "stored": stored,
}
LEARNING = ["poly(x, 2)", "scale(x)", "ns(x, 3)", "bs(log(x))", "I(x - mean(x))", "I(x > quantile(x, 0.3))"]


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_a_term_learnt_from_the_new_rows_is_refused(fit, tmp_path):
    for term in LEARNING:
        predict = fit(design(f"~ z + {term}", TRAIN), TRAIN["y"], tmp_path)
        with pytest.raises(cw.InputError, match=re.escape(f"columns for {term} were learnt from other rows")):
            predict(design(f"~ z + {term}", NEW))


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
@pytest.mark.parametrize(("old", "level"), [("US", "us"), ("EU", "AU")], ids=["further", "new baseline"])
def test_an_unseen_level_is_not_the_baseline(fit, old, level, tmp_path):
    predict = fit(design("~ x + g", TRAIN), TRAIN["y"], tmp_path)
    new = NEW.assign(g=NEW["g"].mask(NEW["g"].eq(old) & ((NEW.index > 60) | (old == "EU")), level))
    with pytest.raises(cw.InputError, match=f"the level '{level}' of g, which the fit lacks"):
        predict(design("~ x + g", new))


def test_terms_that_mean_the_same_pass():
    formula = "~ g + poly(x, 2, raw = TRUE) + ns(z, knots = 0, Boundary.knots = c(-2, 2)) + scale(x, 1, 2):g + log(x)"
    fit = cw.glmnet(design(formula, TRAIN), TRAIN["y"], nlambda=3)
    assert_allclose(fit.predict(design(formula, NEW)), fit.predict(design(formula, DATA).iloc[50:]))
    whole = design("~ g + poly(x, 3) + scale(z)", DATA)
    fit = cw.glmnet(whole.iloc[:50], TRAIN["y"], nlambda=3)
    backwards = design("~ g + poly(x, 3) + scale(z)", DATA[::-1])
    assert_allclose(fit.predict(backwards)[::-1], fit.predict(whole))
    assert cw.glmnet(whole[["gJP", "gUS"]], DATA["y"]).predict(design("~ g + scale(z)", NEW)).size


def test_contrasts_for_other_levels_are_refused():
    fit = cw.glmnet(design("~ x + ordered(g)", TRAIN).iloc[:, :2], TRAIN["y"])
    with pytest.raises(cw.InputError, match=r"columns for ordered\(g\) were learnt from other rows"):
        fit.predict(design("~ x + ordered(g)", NEW[NEW["g"] != "JP"]))


ENCODINGS = {
    "gus": lambda data: pl.from_pandas(design("~ x + g", data)) if len(data) < 50 else design("~ x + g", data),
    "g_us": lambda data: pd.get_dummies(data[["x", "g"]], drop_first=True),
}


@pytest.mark.parametrize("column", ENCODINGS)
def test_an_unseen_level_shows_as_a_further_indicator(column):
    encode = ENCODINGS[column]
    fit = cw.glmnet(encode(TRAIN), TRAIN["y"], nlambda=3)
    with pytest.raises(cw.InputError, match=f"the indicator '{column}', which the fit lacks"):
        fit.predict(encode(NEW.assign(g=NEW["g"].mask(NEW.index == 53, "us"))))
    unrelated = pl.DataFrame(encode(NEW)).with_columns(g_score=NEW["z"].to_numpy(), g_flag=NEW["z"].gt(0).to_numpy())
    assert_allclose(fit.predict(unrelated), fit.predict(encode(NEW)))
