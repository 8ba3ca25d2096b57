"""A column means the same, and is refused for the same reasons, through every entry point."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import cvwrapr_py as cw
from cvwrapr_py.data.attributes import NA_LEVEL, Contrasts, MatrixColumn, mark_matrices, with_contrasts

RANDOM, N = np.random.default_rng(3), 60
DATA = pd.DataFrame({"x": RANDOM.normal(size=N).round(2), "g": np.resize(["north", "east", "south"], N)})
DATA["y"] = DATA["x"] + RANDOM.normal(size=N)
STATE = pd.Categorical(np.where(DATA["y"] > 0, "ill", "well"), ["well", "ill"])
ROW_7 = np.arange(N) == 7

TABLES = {
    "arrow": pa.table,
    "record batch": pa.RecordBatch.from_pandas,
    "chunks": lambda frame: pa.concat_tables([pa.table(frame).slice(0, 9), pa.table(frame).slice(9)]),
    "arrow-backed": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "dict of arrow arrays": lambda frame: {name: pa.array(column) for name, column in frame.items()},
    "dict of categoricals": lambda frame: {name: column.array for name, column in frame.items()},
    "polars": lambda frame: pl.from_pandas(frame).cast({"state": pl.String}).cast({"state": pl.Enum(["well", "ill"])}),
}


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_declared_classes_keep_their_order(make, tmp_path):
    table = make(DATA[["x"]].assign(state=STATE))
    for family in ("binomial", cw.binomial()):
        assert cw.glmnet(DATA[["x"]], table["state"], family, nlambda=3).classnames == ("well", "ill")
    assert cw.makeClassifTask(data=table, target="state").positive == "well"
    assert list(cw.model_matrix("~ state", table)) == ["(Intercept)", "stateill"]
    assert cw.glm("state ~ x", "binomial", table).coefficients["x"] > 0
    assert cw.glum_path(table, DATA["y"], [0.1]).names == ("x", "stateill")
    if not isinstance(table, dict):
        cw.write_rds(table, tmp_path / "table.rds")
        assert list(cw.read_rds(tmp_path / "table.rds")["state"].cat.categories) == ["well", "ill"]


def test_a_record_batch_keeps_its_names():
    fit = cw.glmnet(pa.RecordBatch.from_pandas(DATA[["x", "y"]]), DATA["y"], nlambda=3)
    assert fit.names == ("x", "y")
    assert_allclose(fit.predict(pa.RecordBatch.from_pandas(DATA[["y", "x"]])), fit.predict(DATA))


WHOLE_TABLE = {
    "model_matrix": lambda data: cw.model_matrix("y ~ .", data),
    "lm": lambda data: cw.lm("y ~ .", data),
    "stepAIC": lambda data: cw.stepAIC(cw.lm("y ~ 1", data), cw.lm("y ~ .", data)),
    "regsubsets": lambda data: cw.regsubsets("y ~ .", data),
    "task": lambda data: cw.train("regr.lm", cw.makeRegrTask(data=data, target="y")),
    "glum_path": lambda data: cw.glum_path({k: data[k] for k in data.columns if k != "y"}, data["y"], [0.1]),
}
MISREAD = {
    r"numbers as text.*but also '\?'": DATA["x"].astype(str).mask(ROW_7, "?"),
    "numbers as text.*but also 'n/a'": np.where(ROW_7, "n/a", np.resize(["4", "6", "8"], N)),
    "numbers as text, such as '0,5'": np.resize(["0,5", "1,5", "2"], N),
    "numbers as text, such as '1.00'": [str(1000 + 100 * (k % 12)) for k in range(N)],
    "'east' and 'east ' differ only": DATA["g"].mask(ROW_7, "east "),
    "two Unicode forms": np.resize(["s\u00ed", "si\u0301", "no"], N),
}


@pytest.mark.parametrize("use", WHOLE_TABLE.values(), ids=WHOLE_TABLE)
def test_misread_text_is_refused_unless_it_is_declared(use):
    for message, column in MISREAD.items():
        with pytest.raises(cw.InputError, match=message):
            use(DATA.assign(z=column))
    use(DATA.assign(z=pd.Categorical(np.resize(["0,5", "1,5", "?", "2"], N))))
    use(DATA.assign(z=np.resize(["2", "3", "4", "5more"], N)))
    with pytest.warns(cw.FitWarning, match="'east' and 'East' differ only in case"):
        use(DATA.assign(g=DATA["g"].mask(np.arange(N) % 6 == 1, "East")))


@pytest.mark.parametrize(("label", "message"), [(" east", "case or spaces"), ("East", "case or"), ("", "is blank")])
def test_classes_that_may_be_slips_are_refused(label, message):
    y = DATA["g"].mask(np.arange(N) % 6 == 1, label)
    with pytest.raises(cw.InputError, match=message):
        cw.glmnet(DATA[["x"]], y, "multinomial")
    with pytest.raises(cw.InputError, match=message):
        cw.makeClassifTask(data=DATA.assign(g=y), target="g")
    assert len(cw.glmnet(DATA[["x"]], y.astype("category"), "multinomial", nlambda=3).classnames) == 4


def test_a_stray_space_does_not_split_a_group():
    with pytest.raises(cw.InputError, match=r"groups has labels.*'east' and 'east '"):
        cw.make_foldid(N, 3, groups=DATA["g"].mask(ROW_7, "east "))


SAVED = {
    "Unnamed: 0": pd.read_csv(io.StringIO(DATA.to_csv())),
    "Unnamed: 0.1": pd.read_csv(io.StringIO(DATA.to_csv())).rename(columns={"Unnamed: 0": "Unnamed: 0.1"}),
    "": pl.read_csv(io.StringIO(DATA.to_csv())),
    "rownames": DATA.assign(rownames=[f"car {k}" for k in range(N)]),
}


@pytest.mark.parametrize("use", WHOLE_TABLE.values(), ids=WHOLE_TABLE)
def test_saved_row_numbers_are_no_predictor(use):
    for name, data in SAVED.items():
        with pytest.raises(cw.InputError, match=f"column '{name}' looks like the row numbers.*index_col=0"):
            use(data)
    use(DATA.rename(columns={"x": "Unnamed: 0"}))  # a measurement with no header


def test_saved_row_numbers_are_no_column_of_x():
    x = SAVED["Unnamed: 0"][["Unnamed: 0", "x"]]
    for use in (cw.cv_glmnet, cw.regsubsets, lambda x, y: cw.kfoldcv(x, y, lambda x, y: cw.glmnet(x.to_numpy(), y))):
        with pytest.raises(cw.InputError, match="looks like the row numbers"):
            use(x, DATA["y"])


def test_row_numbers_can_be_named_or_left_out():
    data = SAVED["Unnamed: 0"]
    assert "`Unnamed: 0`" in cw.model_matrix("y ~ . + `Unnamed: 0`", data)
    assert cw.lm("y ~ . - `Unnamed: 0`", data).rank == 4
    assert cw.makeRegrTask(data=data, target="y", blocking="Unnamed: 0").size == N


@pytest.mark.parametrize("use", [use for name, use in WHOLE_TABLE.items() if name != "glum_path"])
@pytest.mark.parametrize("options", [{"sep": ";"}, {"sep": ";", "decimal": ","}, {"sep": "\t"}])
def test_a_file_read_as_one_column(use, options):
    with pytest.raises(cw.InputError, match="looks like several: read the file with sep="):
        use(pd.read_csv(io.StringIO(DATA.to_csv(index=False, **options))))


SHARING = {
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "record batch": pa.record_batch,
    "pandas": lambda columns: pd.DataFrame(columns, copy=False),
    "arrow-backed": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "dict": dict,
    "dict of polars": lambda columns: pl.DataFrame(columns).to_dict(),
    "dict of arrow": lambda columns: {name: pa.array(column) for name, column in columns.items()},
    "dict of series": lambda columns: {name: pd.Series(column, copy=False) for name, column in columns.items()},
}


@pytest.mark.parametrize("n", [20, 200_000])
@pytest.mark.parametrize("make", SHARING.values(), ids=SHARING)
def test_a_model_keeps_its_own_copy(make, n):
    a, b = np.random.default_rng(0).normal(size=(2, n))
    model = cw.lm("y ~ a", make({"y": a + 2 * b, "a": a, "b": b}))
    a += 1
    b *= 100
    assert_allclose(cw.update(model, ". ~ . + b").coefficients, [0, 1, 2], atol=1e-10)


MODELS = {
    "lm": lambda: cw.lm("y ~ x + g", DATA).predict,
    "regsubsets": lambda: lambda rows: cw.predict(cw.regsubsets("y ~ x + g", DATA), rows, 3),
    "task": lambda: (
        lambda rows: cw.train("regr.lm", cw.makeRegrTask(data=DATA, target="y")).predict(newdata=rows).response
    ),
    "glum_path": lambda: cw.glum_path(DATA[["x", "g"]], DATA["y"], [0.1]).predict,
}


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_new_rows_in_any_form(model):
    predict, rows = model(), DATA[["x", "g"]].head(2)
    want = np.ravel(predict(rows))
    records = rows.to_dict("records")
    for given in (records, tuple(records), pl.DataFrame(records), pa.RecordBatch.from_pylist(records)):
        assert_allclose(np.ravel(predict(given)), want)
    assert_allclose(np.ravel(predict(records[1])), want[1:])
    assert_allclose(np.ravel(predict({"x": [rows["x"][0]] * 2, "g": "north"})), want[[0, 0]])


def test_a_factor_keeps_r_s_contrasts_and_na_level():
    data = DATA.assign(
        g=with_contrasts(pd.Categorical(DATA["g"]), Contrasts("contr.sum")),
        h=pd.Categorical(np.resize(["u", NA_LEVEL], N), ["u", NA_LEVEL]),
    )
    model = cw.lm("y ~ g + h", data.sample(frac=1, random_state=0))
    assert list(model.coefficients.index) == ["(Intercept)", "g1", "g2", "hNA"]
    assert_allclose(model.coefficients, cw.lm("y ~ C(g, sum) + I(h != 'u')", data).coefficients)
    assert_allclose(model.predict({"g": "east", "h": None}), model.predict(data.iloc[[1]]))
    with pytest.warns(cw.FitWarning, match="contrasts of g are dropped"):
        cw.lm("y ~ g", data[data["g"] != "east"])


def test_a_matrix_from_r_is_one_variable():
    data = pd.DataFrame({"y": DATA["y"], "m.a": DATA["x"], "m.b": DATA["x"] ** 2})
    mark_matrices(data, {"m": MatrixColumn(["m.a", "m.b"], ["a", "b"])})
    model = pickle.loads(pickle.dumps(cw.lm("y ~ .", data.iloc[5:])))
    assert (model.terms, list(model.coefficients.index)) == (("m",), ["(Intercept)", "ma", "mb"])
    assert_allclose(model.predict(data), cw.lm("y ~ m.a + m.b", data.iloc[5:]).predict(data))
    assert list(cw.makeRegrTask(data=data, target="y").to_frame()) == ["m.a", "m.b", "y"]


@pytest.mark.parametrize("formula", ["y ~ I(z > 9)", "y ~ ifelse(-1 <= z, x, 0)", "I(z < 9) ~ x"])
def test_numbers_read_as_text_are_not_compared_as_text(formula):
    data = DATA.assign(z=np.resize(["8", "10", "?"], N))
    with pytest.raises(cw.InputError, match=r"z holds numbers as text.*but also '\?'"):
        cw.lm(formula, data)
    assert cw.model_matrix("~ I(z > '5')", data).iloc[:2, 1].tolist() == [1, 0]
