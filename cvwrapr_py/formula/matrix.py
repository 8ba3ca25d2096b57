"""R's `model.matrix`."""

from __future__ import annotations

from typing import Any

import pandas as pd

from cvwrapr_py.base.arguments import checks_names
from cvwrapr_py.formula.design import Design
from cvwrapr_py.formula.frame import model_frame
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import formula_text, parse_terms


@checks_names
def model_matrix(formula: str, data: Any) -> pd.DataFrame:
    """The design matrix of a formula, with R's values, column names and order.

    Parameters
    ----------
    formula : str
        An R formula such as ``"log(y) ~ . + poly(x, 2)"``. It is never run as Python.
    data : pandas or polars frame, or dict of columns
        Text, categorical and boolean columns are encoded as R encodes them.

    Returns
    -------
    pandas.DataFrame
        Floats, with ``"(Intercept)"`` first. A row is dropped if a variable of the formula, the
        response included, is missing in it. The index tells which rows of `data` remain.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.model_matrix("~ dose + arm", {"dose": [1, 2, None, 4], "arm": ["a", "b", "a", "b"]})
       (Intercept)  dose  armb
    0          1.0   1.0   0.0
    1          1.0   2.0   1.0
    3          1.0   4.0   1.0
    """
    text, table = formula_text(formula), Table(data)
    terms = parse_terms(text, table.names, table.n)
    frame = model_frame(terms, table, learnt={})
    design = Design.learn(terms, frame)
    return pd.DataFrame(design.apply(frame), index=frame.index(table), columns=design.index, copy=False)
