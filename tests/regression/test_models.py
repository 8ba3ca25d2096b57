"""What users hand to lm, glm, update and predict, and what they get back."""

import dataclasses
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cvwrapr_py as cw

FORMULA = "binary ~ x + a + flag + count + gap"
FORMS = {
    "nullable": lambda d: d.convert_dtypes(),
    "arrow": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda d: d.assign(a=pd.Categorical(d["a"], ["never", "a", "A", "b"])),
    "duplicated index": lambda d: d.set_axis([7] * len(d)),
    "polars": pl.from_pandas,
    "lists": lambda d: d.to_dict("list"),
    "arrays": lambda d: {name: column.to_numpy() for name, column in d.items()},
    "text response": lambda d: d.assign(binary=np.where(d["binary"], "yes", "no")),
    "bool response": lambda d: d.astype({"binary": bool, "count": "float32"}),
    "arrow table": lambda d: pa.Table.from_pandas(d),
    "shuffled index": lambda d: d.set_axis(np.random.default_rng(0).permutation(len(d))),
    "objects": lambda d: d.astype(object),
    "spare dates and integer names": lambda d: d.assign(day=pd.Timestamp(0), spare=1).rename(columns={"spare": 0}),
    "many columns": lambda d: d.assign(**{f"v{j}": j for j in range(20)}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_container_gives_the_same_results(data, form):
    def results(rows):
        model = cw.stepAIC(cw.glm(FORMULA, "binomial", rows, weights="count + 1"), {"lower": "~ gap + a"})
        delta = cw.cv_glm(rows, model, K=4, reselect=False, rng=cw.RNG(1)).delta
        return np.concatenate([model.coefficients, cw.predict(model, rows), delta])

    clean = data[["binary", "x", "a", "flag", "count", "gap"]]
    assert_allclose(results(FORMS[form](clean)), results(clean), rtol=1e-12)


def test_row_arguments_in_every_form(data):
    mask = data["x"] > 2
    expected = cw.lm("y ~ x + offset(w)", data[mask], weights="z").coefficients
    named = data.assign(**{"keep me": mask})
    for subset in (mask, mask.to_numpy(), list(mask), mask.astype("boolean"), np.flatnonzero(mask), "x > 2", "keep me"):
        for weights, offset in (("z", "w"), (data["z"], data[["w"]]), (list(data["z"]), pl.Series(data["w"]))):
            assert_allclose(cw.lm("y ~ x", named, subset, weights, offset=offset).coefficients, expected)


def test_a_subset_may_repeat_rows_and_missing_weights_drop_them(data):
    rows = np.random.default_rng(1).integers(0, 120, 120)
    assert_allclose(cw.lm("y ~ x", data, rows).coefficients, cw.lm("y ~ x", data.iloc[rows]).coefficients)
    model = cw.lm("y ~ x", data, weights="abs(gap)")
    assert (model.nobs, model.n_dropped) == (96, 24)
    assert model.fitted_values.index.equals(data.dropna().index)


def test_update_follows_columns_to_new_rows(data):
    model, rows = cw.glm("count ~ x + offset(w)", "poisson", data, "z", "x0 < 2", offset="x1 / 9"), data.iloc[::-2]
    expected = cw.glm("count ~ x + offset(w)", "poisson", rows, "z", "x0 < 2", offset="x1 / 9")
    assert_array_equal(cw.update(model, data=rows).coefficients, expected.coefficients)
    assert cw.update(model, subset=None).nobs == 120


def test_update_keeps_an_array_only_for_the_same_rows(data):
    model = cw.lm("y ~ x", data, weights=data["z"])
    wider = cw.update(model, ". ~ . + new", data.assign(new=data["x0"]))
    assert_allclose(wider.coefficients, cw.lm("y ~ x + x0", data, weights="z").coefficients)
    with pytest.raises(cw.InputError, match="weights came as an array for its own 120 rows, but data has 50 rows"):
        cw.update(model, data=data.head(50))
    with pytest.raises(cw.InputError, match="another order"):
        cw.update(model, data=data.iloc[::-1].reset_index(drop=True))


@pytest.mark.parametrize(
    ("old", "change", "new"),
    [
        ("y ~ x * a", ". ~ . - x:a", "y ~ x + a"),
        ("y ~ x + offset(w) - 1", "~ z:. + 1", "y ~ z:x + offset(w)"),
        ("y ~ x + `my var`", "sqrt(.) ~ .^2 + (z > 1)", "sqrt(y) ~ x + `my var` + (z > 1) + x:`my var`"),
        ("y ~ x", "z ~ 1", "z ~ 1"),
    ],
)
def test_update_rewrites_the_formula(data, old, change, new):
    assert cw.update(cw.lm(old, data), change).formula == new


@pytest.mark.parametrize(
    "term",
    [
        "poly(x, 2)",
        "I(x - mean(x))",
        "cut(x, 3)",
        "as.numeric(size)",
        "as.numeric(factor(a))",
        "factor(a, labels = 'g')",
    ],
)
def test_a_row_is_predicted_the_same_whatever_rows_come_with_it(data, term):
    model = cw.lm(f"y ~ {term}", data)
    singly = [cw.predict(model, data.iloc[i])[0] for i in range(5)]
    assert_allclose(singly, model.fitted_values[:5])


def test_predict_keeps_incomplete_rows_in_place_and_needs_no_response(data):
    model = cw.lm("y ~ gap + a + flag", data)
    predicted = cw.predict(model, data[["flag", "a", "gap"]], interval="confidence")
    assert predicted.isna().all(axis=1).equals(data["gap"].isna())
    assert_allclose(predicted["fit"].dropna(), model.fitted_values)
    assert np.isnan(cw.predict(model, {"gap": [1, 2], "a": None, "flag": 1})).all()


def test_an_array_offset_must_be_given_for_new_rows(data):
    model = cw.lm("y ~ x", data, offset=data["w"])
    assert_allclose(cw.predict(model, data, offset="w"), model.fitted_values)
    with pytest.raises(cw.InputError, match="Pass offset= to predict"):
        cw.predict(model, data)


def test_a_rank_deficient_fit_warns_only_of_rows_that_it_cannot_predict(data):
    model = cw.lm("y ~ x + copy", data.assign(copy=2 * data["x"]))
    assert np.isnan(model.coefficients["copy"])
    assert np.isfinite(cw.predict(model, {"x": 4, "copy": 8}))
    with pytest.warns(cw.FitWarning, match="the effect of copy is unknown"):
        cw.predict(model, {"x": 4, "copy": 9})


def test_a_model_is_its_own(data):
    data, weights = data.copy(), data["z"].to_numpy().copy()
    model = cw.stepAIC(cw.lm("y ~ x + poly(x0, 2) + a", data, weights=weights))
    before = f"{cw.summary(model)}{model.anova}{cw.update(model, '~ . + x1')}"
    data.iloc[:, :2], weights[:] = 0.0, 1
    coefficients, given = model.coefficients, model.recipe.data
    coefficients.iloc[0], coefficients.index.name, given["x1"] = 9, "changed", 0
    for copy in (model, pickle.loads(pickle.dumps(model))):
        assert f"{cw.summary(copy)}{copy.anova}{cw.update(copy, '~ . + x1')}" == before
        assert copy.coefficients.index.name is None
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.recipe.formula = "y ~ 1"


@pytest.mark.parametrize("rows", [50, 300_000])
def test_writing_to_the_array_behind_a_frame_changes_no_model(rows):
    values = np.random.default_rng(0).normal(size=(rows, 3))
    data = pd.DataFrame(values, columns=["x", "z", "y"], copy=False)
    model, wider = cw.lm("y ~ x", data), cw.lm("y ~ x + z", data)
    values[:, [0, 2]] = 0
    data.iloc[:, 1] = 0.0
    assert_array_equal(cw.update(model, "~ . + z").coefficients, wider.coefficients)


def test_names_stay_text(data):
    model = cw.lm("y ~ .", data[["y", "x"]].rename(columns={"x": "<b>__import__('os')"}))
    for result in (model, cw.summary(model), cw.anova(model), cw.stepAIC(model).anova):
        assert "&lt;b&gt;" in result._repr_html_()
        assert "<b>" not in result._repr_html_()
        assert type(pickle.loads(pickle.dumps(result)).to_frame()) is pd.DataFrame


def test_a_formula_of_thousands_of_terms():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 1500))).add_prefix("v")
    model = cw.update(cw.lm("v0 ~ .", wide), "~ . - v1")
    assert (model.rank, len(model.terms)) == (8, 1498)
    assert "v1499" in str(model)


def test_threads_give_the_same_models(data):
    def select(seed):
        return cw.stepAIC(cw.lm("y ~ x + x0 + x1 + a + z", data.sample(90, random_state=seed))).aic

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(select, range(12))) == [select(seed) for seed in range(12)]


def test_threads_may_share_one_model(data):
    model = cw.glm("count ~ poly(x, 2) + a + relevel(b, 2) + z", "poisson", data)

    def work(seed):
        chosen = cw.stepAIC(model, k=seed % 3)
        delta = cw.cv_glm(data, chosen, K=4, reselect=False, rng=cw.RNG(seed)).delta
        return [*delta, *cw.predict(model, data[seed:]), str(cw.summary(chosen))]

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(work, range(8)))
    assert together == list(map(work, range(8)))


def test_separation_and_no_convergence_warn():
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = cw.glm("y ~ x", "binomial", {"x": range(20), "y": [0] * 10 + [1] * 10})
    assert ["did not converge" in str(caught[0].message), "numerically 0 or 1" in str(caught[1].message)] == [True] * 2
    assert (model.converged, model.iter, caught[0].filename) == (False, 25, __file__)


REFUSED = {
    "data has no column 'cuont'. Did you mean 'count'": lambda d: cw.lm("y ~ cuont", d),
    "newdata has no column 'x'": lambda d: cw.predict(cw.lm("y ~ x", d), d[["z"]]),
    "In weights: data has no column 'cont'. Did you mean": lambda d: cw.lm("y ~ x", d, weights="cont"),
    "a has the level 'new', which the training rows lack": lambda d: cw.predict(cw.lm("y ~ a", d), {"a": ["a", "new"]}),
    "flag has the level '2'": lambda d: cw.predict(cw.lm("y ~ flag", d), {"flag": [2]}),
    "x was numeric in the fit": lambda d: cw.predict(cw.lm("y ~ x", d), {"x": ["one"]}),
    "x holds numbers as text.*but also '\\?'": lambda d: cw.lm("y ~ x", d.assign(x=["?", *map(str, d["x"][1:])])),
    "The response a holds text": lambda d: cw.lm("a ~ x", d),
    "The response a has 3 labels": lambda d: cw.glm("a ~ x", "binomial", d),
    "count has values outside the range of the binomial": lambda d: cw.glm("count ~ x", "binomial", d),
    "log\\(count\\) has infinite values": lambda d: cw.lm("y ~ log(count)", d),
    "weights has negative or infinite values": lambda d: cw.lm("y ~ x", d, weights="w"),
    "weights are all zero": lambda d: cw.lm("y ~ x", d, weights="0 * z"),
    "weights has 3 rows, but data has 120": lambda d: cw.lm("y ~ x", d, weights=[1, 2, 3]),
    "weights has the index labels of data in another order": lambda d: cw.lm("y ~ x", d, weights=d["z"][::-1]),
    "subset has values that are no position": lambda d: cw.lm("y ~ x", d, [-1, 4]),
    "may be a mask or positions": lambda d: cw.lm("y ~ x", d, d["binary"]),
    "subset is an Index": lambda d: cw.lm("y ~ x", d[::2], d.index[:20:2]),
    "no rows to fit within subset": lambda d: cw.lm("y ~ x", d, "z < 0"),
    "formula must have a response": lambda d: cw.lm("~ x", d),
    "second argument is family": lambda d: cw.glm("y ~ x", d),
    "Did you mean 'binomial'": lambda d: cw.glm("y ~ x", "binomal", d),
    "no argument 'weight'. Did you mean 'weights'": lambda d: cw.lm("y ~ x", d, weight="z"),
    "Give them as start": lambda d: cw.glm("count ~ x", cw.gaussian("log"), d),
    "start has 1 values": lambda d: cw.glm("count ~ x", "poisson", d, start=[0]),
    "model 2 was fitted on 96 rows": lambda d: cw.anova(cw.lm("y ~ x", d), cw.lm("y ~ x + gap", d)),
    "model 2 has another response": lambda d: cw.anova(cw.lm("y ~ x", d), cw.lm("z ~ x", d)),
    "AIC is not defined": lambda d: cw.stepAIC(cw.glm("count ~ x", "quasipoisson", d)),
    "AIC is infinite": lambda d: cw.stepAIC(cw.lm("y ~ x + z", d.head(3))),
    "gap, which is missing in 24 of the rows in use": lambda d: cw.stepAIC(cw.lm("y ~ x", d), "~ . + gap"),
    "would change the number of rows in use": lambda d: cw.stepAIC(cw.lm("y ~ x + gap", d), k=1000),
    "lower model has the term z": lambda d: cw.stepAIC(cw.lm("y ~ x", d), {"lower": "~ z"}),
    "upper model lacks the term x": lambda d: cw.stepAIC(cw.lm("y ~ x", d), "~ z"),
    "scope has no argument 'uper'": lambda d: cw.stepAIC(cw.lm("y ~ x", d), {"uper": "~ z"}),
    "newdata lacks the columns \\['x', 'z'\\]": lambda d: cw.predict(cw.lm("y ~ x + w + log(z)", d), d[["w"]]),
    "z was numeric in the fit": lambda d: cw.predict(cw.lm("y ~ I(z > 2)", d), {"z": ["high"]}),
    "size has the level 'new'": lambda d: cw.predict(cw.lm("y ~ I(size > size)", d), {"size": ["new"]}),
    "no column 'x'. It is in the index": lambda d: cw.lm("y ~ x", d.set_index("x")),
    "z holds numbers as text, such as '.*e-09'": lambda d: cw.lm("y ~ z", d.assign(z=(d["z"] / 1e9).map(str))),
    "z holds numbers as text, such as '.*%'": lambda d: cw.lm("y ~ z", d.assign(z=d["z"].map("{:.2%}".format))),
    "datetime values in column 'x'.*days from 1970": lambda d: cw.lm("y ~ x", d.assign(x=pd.Timestamp(0))),
    "subset is R's positions 1:20": lambda d: cw.lm("y ~ x", d, "1:20"),
    "It fits every row exactly": lambda d: cw.stepAIC(cw.lm("y ~ x + z + w", d.head(3))),
    "negative_binomial needs its parameter": lambda d: cw.glm("count ~ x", cw.negative_binomial, d),
    "binomial has no argument 'lnk'. Did you mean 'link'": lambda d: cw.binomial(lnk="probit"),
    "linkinv must be a function": lambda d: cw.Link("mine", np.log, "exp", np.exp),
    "must be a model from lm, glm, coxph or stepAIC": cw.vcov,
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused(data, message):
    with pytest.raises((cw.InputError, cw.InputTypeError), match=message):
        REFUSED[message](data)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda columns: {name: pl.Series(values) for name, values in columns.items()},
        lambda columns: {name: pa.array(values) for name, values in columns.items()},
    ],
    ids=["polars series", "arrow arrays"],
)
def test_writing_to_the_array_behind_a_column_changes_no_model(wrap):
    x, y = np.random.default_rng(0).normal(size=(2, 20))
    model, expected = cw.lm("y ~ 1", wrap({"x": x, "y": y})), cw.lm("y ~ x", {"x": x, "y": y}).coefficients
    x[:], y[:] = 0, 0
    assert_array_equal(cw.update(model, "~ x").coefficients, expected)


@pytest.mark.parametrize("wrap", [pl.DataFrame, pa.table, lambda d: pa.table(d).to_pandas(types_mapper=pd.ArrowDtype)])
def test_a_column_that_arrow_borrowed_becomes_the_models_own(wrap):
    y = np.arange(5.0)
    model = cw.lm("y ~ 1", wrap({"y": y}))
    y[:] = 0
    assert_array_equal(model.y, np.arange(5))


@pytest.mark.parametrize("right", [".", ". + .:x", ".^2 - z", "x + . - gap", "0 + . + offset(w)"])
def test_a_selection_starts_from_the_model_that_it_was_given(data, right):
    model = cw.lm(f"y ~ {right}", data[["y", "x", "z", "w", "a", "gap"]])
    pd.testing.assert_series_equal(cw.stepAIC(model, steps=0).coefficients, model.coefficients)


def test_hatvalues_are_the_diagonal_of_the_weighted_projection(data):
    model = cw.glm("count ~ x + a + I(2 * x)", "poisson", data, "z", control={"epsilon": 1e-10})
    x = cw.model_matrix("~ x + a", data).to_numpy() * np.sqrt(data["z"] * model.fitted_values).to_numpy()[:, None]
    assert_allclose(model.hatvalues(), np.diag(x @ np.linalg.pinv(x)), rtol=1e-5)


def test_a_saturated_lm_leaves_nothing(data):
    model = cw.lm("y ~ x + z", data.head(3))
    assert (model.deviance, model.aic) == (0, -np.inf)


def test_the_null_model_of_a_fit_that_needed_a_start(data):
    model = cw.glm("count ~ x", cw.gaussian("log"), data, offset="w / 9", start=[0, 0])
    unit = np.exp(data["w"] / 9)
    assert_allclose(model.null_deviance, cw.lm("count ~ 0 + unit", data.assign(unit=unit)).deviance)
