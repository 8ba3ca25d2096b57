"""What a term learns is applied to new rows, and what cannot be is refused by name."""

import copy
import pickle
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import cvwrapr_py as cw

RANDOM, N = np.random.default_rng(5), 40
DATA = pd.DataFrame({"x": RANDOM.normal(size=N), "y": RANDOM.normal(size=N), "g": np.resize(list("abcd"), N)})
DATA["day"] = pd.Timestamp("2021-03-01") + pd.to_timedelta(RANDOM.integers(0, 90, N), "D")
DATA["gap"] = DATA["g"].mask(np.arange(N) % 7 == 0)


@pytest.mark.parametrize(
    "term",
    [
        "C(g, sum)",
        "C(g, helmert, 2)",
        "C(g, base = 3)",
        "C(g, c(1, 2, 0, -3), 1)",
        "addNA(gap)",
        "factor(gap, exclude = NULL)",
        "cut(x, quantile(x), include.lowest = TRUE)",
        "ns(x, knots = quantile(x, seq(0.25, 0.75, 0.25)))",
        "as.numeric(day - min(day))",
        "I(day > '2021-04-01')",
    ],
)
def test_each_row_alone_is_predicted_as_it_was_fitted(term):
    model = cw.lm(f"y ~ {term}", DATA)
    assert_allclose([model.predict(row)[0] for row in DATA.head(8).to_dict("records")], cw.fitted(model)[:8])


def test_contrasts_change_the_coefficients_and_survive_update_and_search():
    means = DATA.groupby("g")["y"].mean()
    for fit in (cw.lm, lambda formula, data, **more: cw.glm(formula, data=data, **more)):
        model = fit("y ~ 1", DATA, contrasts={"g": "contr.sum"})
        for grown in (cw.update(model, ". ~ g"), cw.stepAIC(model, "~ g", k=0)):
            assert_allclose(grown.coefficients, [means.mean(), *(means - means.mean())[:3]])
    by_name = pd.DataFrame({"d": [1, 0, 0, 0]}, index=list("dcba"))
    assert_allclose(cw.lm("y ~ g", DATA, contrasts={"g": by_name}).coefficients["gd"], means["d"] - means[:3].mean())


@pytest.mark.parametrize(
    ("contrasts", "message"),
    [
        ({"gg": "contr.sum"}, "contrasts_arg has 'gg', which is no variable of the formula"),
        ({"g": "sum"}, r"contrasts_arg\['g'\] must be one of 'contr.treatment'"),
        ({"x": "contr.sum"}, r"contrasts are for factors, and x is numeric. Write factor\(x\)"),
        ({"g": np.eye(3)}, "The contrasts of g have 3 rows, but it has 4 levels"),
        ({"g": pd.DataFrame(np.eye(4), list("abce"))}, "no row for its level 'd'"),
    ],
)
def test_refused_contrasts(contrasts, message):
    with pytest.raises(cw.InputError, match=message):
        cw.model_matrix("~ x + g", DATA, contrasts)


def test_dates_count_days_and_times_seconds_in_every_container():
    days = [date(1970, 1, 11), None, date(2000, 1, 1)]
    for column in (days, pd.to_datetime(days), pl.Series(days), pa.array(days), np.array(days, "M8[D]")):
        assert cw.model_matrix("~ as.numeric(d) - 1", {"d": column}).iloc[:, 0].tolist() == [10, 10957]
    zoned = pd.DataFrame({"d": pd.to_datetime(["1970-01-02"], utc=True)})
    for table in (zoned, pl.from_pandas(zoned), pa.table(zoned)):
        assert cw.model_matrix("~ as.numeric(d) - 1", table).iloc[0, 0] == 86400


def test_new_dates_keep_the_unit_of_the_fit():
    timed = DATA.assign(day=DATA["day"] + pd.Timedelta(hours=6))
    model = cw.lm("y ~ as.numeric(day)", timed)
    want = model.coefficients @ [1, pd.Timestamp("2021-04-01").timestamp()]
    for day in (pd.Timestamp("2021-04-01"), "2021-04-01", [date(2021, 4, 1)]):
        assert_allclose(model.predict({"day": day}), [want])
    with pytest.raises(cw.InputError, match="R picks the unit of a difference of times"):
        cw.lm("y ~ as.numeric(day - min(day))", timed)


def test_a_flat_sum_of_many_columns(tmp_path):
    data = pd.DataFrame(RANDOM.normal(size=(12, 1500))).add_prefix("v")
    total = data.iloc[:, 1:].sum(axis=1) - 2 * data["v1"]
    model = cw.lm("v0 ~ I(" + " + ".join(data.columns[2:]) + " - v1)", data)
    plain = cw.lm("v0 ~ total", data.assign(total=total))
    cw.write_rds(model, tmp_path / "sum.rds")
    copies = pickle.loads(pickle.dumps(model)), copy.deepcopy(model), cw.read_rds(tmp_path / "sum.rds")
    for same in (cw.update(model, ". ~ ."), *copies):
        assert_allclose(same.predict(data), plain.predict(data.assign(total=total)))
    assert_allclose(cw.cv_glm(data, model).delta, cw.cv_glm(data.assign(total=total), plain).delta)


def test_a_value_outside_the_breaks_names_the_term():
    model = cw.lm("y ~ cut(x, 3)", DATA)
    with pytest.raises(cw.InputError, match=r"cut\(x, 3\) is undefined in \d of the held-out rows.*c\(-Inf,"):
        cw.cv_glm(DATA, model, K=4, rng=cw.RNG(1))
    with pytest.warns(cw.FitWarning, match=r"cut\(x, 3\) is undefined in 1 of the 2 rows, which have no prediction"):
        assert np.isnan(model.predict({"x": [0, 99]})).tolist() == [False, True]
