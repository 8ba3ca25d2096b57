import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import cvwrapr_py as cw

NAMES = list("abcdef")


@pytest.fixture
def frame(x):
    return pd.DataFrame(x, columns=NAMES)


def test_a_scalar_s_drops_the_lambda_axis(frame, table):
    single, several = cw.glmnet(frame, table["real"]), cw.glmnet(frame, table["label"], "multinomial")
    assert cw.predict(single, frame, 0.1).shape == (120,)
    assert cw.predict(single, frame, [0.1]).shape == (120, 1)
    assert cw.predict(several, frame, 0.1).shape == (120, 3)
    assert cw.predict(several, frame, [0.1, 0.2], "class").shape == (120, 2)
    assert list(cw.coef(single, 0.1).index) == ["(Intercept)", *NAMES]
    assert list(cw.coef(several, 0.1)) == list(several.classnames) == ["a", "A", "b"]
    assert_array_equal(cw.coef(several)["A"].iloc[1:], several.beta[:, 1])


def test_nonzero(frame, table):
    fit = cw.glmnet(frame, table["real"])
    assert [list(j) for j in cw.predict(fit, type="nonzero")] == [list(np.flatnonzero(b)) for b in fit.beta.T]
    classes = cw.glmnet(frame, table["label"], "multinomial")
    assert_array_equal(
        cw.predict(classes, s=0.05, type="nonzero")["b"], np.flatnonzero(cw.coef(classes, 0.05)["b"][1:])
    )


def test_new_columns_are_matched_by_name(frame, table):
    fit = cw.glmnet(frame, table["real"])
    shuffled = frame[NAMES[::-1]].assign(note="text")
    for newx in (shuffled, pl.from_pandas(shuffled), sparse.csc_matrix(frame.to_numpy())):
        assert_allclose(cw.predict(fit, newx), cw.predict(fit, frame))
    assert_allclose(cw.predict(fit, frame.to_numpy()[0]), cw.predict(fit, frame)[:1])
    with pytest.raises(cw.InputError, match=r"newx lacks the columns \['c'\]"):
        cw.predict(fit, frame.drop(columns="c"))


@pytest.mark.parametrize(
    "exclude", [["b", "e"], [1, 4], np.isin(NAMES, ["b", "e"]).astype(object), lambda x: ["e", "b"]]
)
def test_spellings_of_exclude(exclude, frame, table):
    fit = cw.glmnet(frame, table["real"], exclude=exclude)
    assert_allclose(np.delete(fit.beta, [1, 4], axis=0), cw.glmnet(frame.drop(columns=["b", "e"]), table["real"]).beta)


def test_a_path_that_runs_out_of_passes_keeps_what_converged(x, table):
    whole = cw.glmnet(x, table["real"])
    with pytest.warns(cw.FitWarning, match="maxit=20") as caught:
        part = cw.glmnet(x, table["real"], maxit=20)
    count = len(part.lambda_)
    assert f"lambda {count + 1} ({whole.lambda_[count]:.4g})" in str(caught[0].message)
    assert caught[0].filename == __file__
    assert_array_equal(part.beta, whole.beta[:, :count])


@pytest.mark.parametrize("option", [{"cox_ties": "efron"}, {"standardize_response": True}, {"gamma": [0.5]}])
def test_an_option_that_does_not_apply_is_reported(option, x, table):
    with pytest.warns(UserWarning, match=next(iter(option))):
        cw.cv_glmnet(x, table["real"], **option)


def test_offsets_and_exact_ask_for_their_data(x, table):
    fit = cw.glmnet(x, table["real"], weights=table["weights"], offset=table["offset"])
    with pytest.raises(cw.InputError, match="newoffset is needed"):
        cw.predict(fit, x)
    with pytest.raises(cw.InputError, match="pass weights=, offset="):
        cw.coef(fit, 0.123, exact=True, x=x, y=table["real"])


def test_the_relaxed_fit_is_least_squares_on_the_chosen_columns(x, table):
    fit = cw.glmnet(x, table["real"], relax=True, thresh=1e-20)
    chosen = np.flatnonzero(fit.beta[:, 15])
    expected = np.linalg.lstsq(np.column_stack([np.ones(120), x[:, chosen]]), table["real"])[0]
    assert_allclose([fit.relaxed.a0[15], *fit.relaxed.beta[chosen, 15]], expected)


def test_a_family_of_ones_own(x, table):
    link = cw.Link("own log", np.log, np.exp, np.exp)
    family = cw.Family("own", link, lambda mu: mu, lambda y, mu: 2 * (y * np.log(y / mu) - y + mu), (0, np.inf))
    own, named = (cw.glmnet(x, table["positive"], f, lambda_=0.02, thresh=1e-16) for f in (family, "poisson"))
    assert_allclose(own.beta, named.beta, atol=1e-7)


def test_sparse_x_is_never_made_dense():
    random = np.random.default_rng(0)
    x = sparse.csc_array((random.normal(size=4000), random.integers(200_000, size=(2, 4000))), shape=(200_000,) * 2)
    cv = cw.cv_glmnet(x, x @ np.ones(200_000), nlambda=3, lambda_min_ratio=0.8, nfolds=3)  # dense, it would be 320 GB
    assert 0 < cv.nzero[-1] < 100


def test_a_diverging_cox_path_ends_with_a_warning():
    random = np.random.default_rng(99)
    x = random.normal(size=(40, 5))
    y = cw.stratifySurv(cw.Surv(random.exponential(np.exp(-x[:, 0])), random.random(40) < 0.5), np.arange(40) // 2)
    with pytest.warns(cw.FitWarning, match="The path ends before"):
        fit = cw.glmnet(x, y, "cox")
    assert fit.dev_ratio.max() < 1


@pytest.mark.parametrize("coding", [lambda y: y + 1, lambda y: pd.Categorical(y, [1, 0])])
def test_new_labels_are_read_as_the_fit_read_its_own(coding, x, table):
    y = table["binary"].to_numpy()
    rows, plain, recoded = y == 0, cw.glmnet(x, y, cw.binomial()), cw.glmnet(x, coding(y), cw.binomial())
    expected = -2 * np.log(1 - cw.predict(plain, x[rows], 0.02, "response")).mean()
    assert cw.assess_glmnet(recoded, x[rows], np.asarray(coding(y))[rows], s=0.02)["deviance"] == pytest.approx(
        expected
    )


def test_labelled_rows_offsets_and_counts_are_matched_by_label(frame, table):
    counts = table[["misses", "hits", "count"]]
    offset = pd.DataFrame(np.outer(table["offset"], [0, 1, 2]), columns=counts.columns)
    fit = cw.glmnet(frame, counts, "multinomial", offset=offset)
    assert_array_equal(cw.glmnet(frame, counts, "multinomial", offset=offset.iloc[:, ::-1]).beta, fit.beta)
    again = [cw.coef(fit, 0.01, exact=True, x=frame, y=y, offset=offset) for y in (counts, counts.iloc[:, ::-1])]
    assert_allclose(*again)
    single = cw.glmnet(frame, table["real"])
    assert_array_equal(cw.predict(single, frame.iloc[0].iloc[::-1]), cw.predict(single, frame[:1]))
