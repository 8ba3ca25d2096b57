"""What is refused or warned about, and in which words."""

import re

import numpy as np
import pandas as pd
import pytest

import cvwrapr_py as cw

DATA = {
    "y": [1.0, 2.0, 4.0, 3.0],
    "price": [1.0, 5.0, 2.0, 3.0],
    "gap": [1.0, None, 2.0, 4.0],
    "group": ["north", "south", "north", "east"],
    "same": ["a"] * 4,
    "empty": [None] * 4,
    "mixed": ["a", 1, "b", 2],
    "day": pd.date_range("2020-01-01", periods=4),
}


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y + price", "formula must have a '~'"),
        ("y ~", "formula ends after 'y ~', where a variable should be."),
        ("y ~ log(price", "formula ends after 'y ~ log(price', where an operator, ',' or ')' should be."),
        ("y ~ unit price", "has 'price' after 'y ~ unit', where an operator should be. Put a column name in"),
        ("y ~ price ~ gap", "formula has '~' after 'y ~ price'"),
        ("y ~ I(1 < price < 4)", "formula chains a comparison onto 1 < price. Join the two with &."),
        ("y ~ d$price", "formula has '$' after 'y ~ d'"),
        ("y ~ `price", "formula has '`' after 'y ~'"),
        ("y ~ 2 * price", "the constant 2 as a term. For a column of that name write `2`"),
        ("y ~ price^0.5", "formula has the power 0.5, where ^ needs an order of interaction"),
        ("y ~ " + "(" * 2000 + "price" + ")" * 2000, "formula is nested too deeply."),
        ("y ~ prise", "data has no column 'prise'. Did you mean 'price'?"),
        ("Y ~ price", "data has no column 'Y'. Did you mean 'y'?"),
        ("y ~ price - gaps", "data has no column 'gaps'. Did you mean 'gap'?"),
        ("y ~ polly(price)", "calls 'polly', which is not a function that it can use. Did you mean 'poly'?"),
        ("y ~ np.log(price)", "Did you mean 'log'?"),
        ("y ~ print('ran')", "formula calls 'print', which is not a function"),
        ("y ~ log(group)", "Cannot compute log(group): it needs numbers, but got text."),
        ("y ~ I(price * c(1, 2))", "Cannot compute price * c(1, 2): it mixes vectors of 2 and 4 entries."),
        ("y ~ mean(price)", "mean(price) has length 1, but data has 4 rows."),
        ("y ~ I(factor(group) > 'a')", "the levels of a factor have no order"),
        ("y ~ same", "same has only the level 'a' in the complete rows, and a factor needs at least 2."),
        ("y ~ empty", "data has no complete row: empty is missing in every row."),
        ("y ~ relevel(group, 'North')", "there is no level 'North'. Did you mean 'north'?"),
        ("y ~ factor(group, labels = c('a', 'b'))", "there are 2 labels for 3 levels."),
        ("y ~ cut(price, c(1, 1, 2))", "breaks must be distinct."),
        ("y ~ poly(gap, 2)", "Cannot compute poly(gap, 2): missing and infinite values are not allowed."),
        ("y ~ poly(price, 4)", "degree must be less than the number of distinct values, which is 4."),
        ("y ~ poly(price, y, 2)", "with several variables, the degree must be named"),
        ("y ~ ns(price, knots = 9)", "knots must lie strictly between the boundary knots, 1 and 5."),
        ("y ~ cut(price, 1e7)", "a number of intervals must be between 2 and 10,000, not 10000000.0."),
        ("y ~ cut(price, seq(0, 9, 1e-4))", "breaks must make 1 to 10,000 intervals, not 90,000."),
        ("y ~ cut(price, seq(0, 9, 1e-9))", "the sequence is longer than the limit of 10,000,000."),
        ("y ~ cut(price, seq(0, 9, -1))", "the sequence goes the wrong way."),
        ("y ~ ns(price, df = 20000)", "df must be between 0 and 1,000, not 20000.0."),
        ("y ~ bs(price, knots = seq(2, 4, 1e-3))", "it has 2,001 knots, and the limit is 1,000."),
        ("y ~ cut(price, quantile(gap))", "Cannot compute quantile(gap): it has missing values. Pass na.rm = TRUE."),
        ("y ~ I(price > quantile(price, 50))", "probs must be between 0 and 1."),
        ("y ~ C(group, contr.sun)", "not 'contr.sun'."),
        ("y ~ C(group, c(1, -1))", "the contrasts have 2 rows, but there are 3 levels."),
        ("y ~ C(group, c(1, 1, 1))", "the contrasts are not independent"),
        ("y ~ C(group, sum, base = 2)", "base is for contr.treatment, not contr.sum."),
        (r"y ~ I(group == '\q')", "with an escape that stands for no character"),
        (r"y ~ I(group == '\xe9')", "with an escape that stands for no character"),
        ("y ~ I(day > 'spring')", "'spring' is not a date as in '2020-12-31'."),
        ("y ~ s(price)", "Penalised smooths are not available. For a spline of fixed size, use ns(x, df)."),
        ("y ~ logit(price)", "Write log(p / (1 - p))."),
        ("y ~ price + (1 | group)", "formula has the random effect (1 | group), and mixed models are not available."),
        ("y ~ ns(pmax(price, 3), 2)", "so many values equal 3 that all the knots do."),
    ],
    ids=lambda text: text[:30],
)
def test_refused_values(formula, message):
    with pytest.raises(cw.InputError, match=re.escape(message)):
        cw.model_matrix(formula, DATA)


@pytest.mark.parametrize(
    ("formula", "data", "message"),
    [
        (None, DATA, "formula must be text such as 'y ~ x', not a NoneType."),
        ("~ .", np.eye(2), "data must be a pandas or polars frame, or a dict of columns, not a ndarray."),
        ("~ x", {"x": {1}}, "data['x'] must have one entry for each row"),
        ("~ x", {"x": [[1], [2, 3]]}, "data has unhashable values in column 'x'"),
        ("y ~ mixed", DATA, "data has mixed values in column 'mixed'"),
        ("y ~ day", DATA, "data has datetime values in column 'day'"),
        ("y ~ poly(price, degre3 = 2)", DATA, "in poly(price, degre3 = 2). Did you mean 'degree'?"),
        ("y ~ log()", DATA, "Cannot compute log(): missing a required argument: 'x'."),
        ("y ~ exp(price, 2)", DATA, "Cannot compute exp(price, 2): too many positional arguments."),
    ],
)
def test_refused_types(formula, data, message):
    with pytest.raises(cw.InputTypeError, match=re.escape(message)):
        cw.model_matrix(formula, data)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": [1, 2], "z": [1]}, "data['z'] has 1 rows, but data['x'] has 2."),
        ({"x": pd.Series([1, 2]), "z": pd.Series([1, 2], [1, 0])}, "in another order"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "data has 2 columns named 'x'."),
        ({"x": pd.Categorical(range(96), ordered=True)}, "x is ordered and has 96 levels"),
    ],
)
def test_refused_data(data, message):
    with pytest.raises(cw.InputError, match=re.escape(message)):
        cw.model_matrix("~ .", data)


def test_unknown_argument():
    with pytest.raises(cw.InputTypeError, match="Did you mean 'data'"):
        cw.model_matrix("~ y", dat=DATA)


def test_a_matrix_too_large_for_memory_is_refused_with_its_size():
    ids = np.arange(20_000)
    with pytest.raises(cw.InputError, match="20,000 rows and 400,000,000 columns needs 59,605 GiB"):
        cw.model_matrix("~ factor(a) * factor(b)", {"a": ids, "b": ids})
    with pytest.raises(cw.InputError, match="2 rows and at least 1,099,511,627,775 columns needs"):
        cw.model_matrix("~ .^40", pd.DataFrame(np.ones((2, 40))))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ sqrt(gap - 2)", "sqrt(gap - 2) is undefined in 1 of the 4 rows, which are dropped."),
        ("y ~ y + price", "The response y is also a term, which is dropped."),
        ("y ~ bs(price, df = 2)", "df = 2 is too small for this spline, so 3 was used."),
        ("y ~ ns(pmax(price, 2), 3)", "Knots of a spline fell on its boundary at 2, and were moved inside."),
    ],
)
def test_warnings(formula, message):
    with pytest.warns(cw.FitWarning, match=re.escape(message)):
        cw.model_matrix(formula, DATA)
