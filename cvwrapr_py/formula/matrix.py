"""R's `model.matrix`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pandas as pd

from cvwrapr_py.base.arguments import checks_names
from cvwrapr_py.data.marks import Mark, attach_marks, marks_text
from cvwrapr_py.formula.contrast_matrices import ContrastsArgument, as_contrasts
from cvwrapr_py.formula.design import Design, position_of
from cvwrapr_py.formula.evaluate import Learnt
from cvwrapr_py.formula.frame import model_frame
from cvwrapr_py.formula.syntax import Call, nodes_in
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import formula_text, parse_terms
from cvwrapr_py.formula.values import Numbers


@checks_names
def model_matrix(formula: str, data: Any, contrasts_arg: ContrastsArgument | None = None) -> pd.DataFrame:
    """The design matrix of a formula, with R's values, column names and order.

    Parameters
    ----------
    formula : str
        An R formula such as ``"log(y) ~ . + poly(x, 2)"``. It is never run as Python.
    data : pandas or polars frame, or dict of columns
        Text, categorical and boolean columns are encoded as R encodes them.
    contrasts_arg : dict, optional
        The coding of some factors, by variable: a name such as ``"contr.sum"``, or a matrix with a row for each level.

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
    contrasts = as_contrasts(contrasts_arg, "contrasts_arg", text, table)
    learnt: Learnt = {}
    frame = model_frame(terms, table, learnt)
    design = Design.learn(terms, frame, contrasts)
    matrix = pd.DataFrame(design.apply(frame), index=frame.index(table), columns=design.index, copy=False)
    attach_marks(matrix, marks_text(_marks(design, learnt)))
    return matrix


def _marks(design: Design, learnt: Learnt) -> Iterator[Mark]:
    """For each variable whose columns depend on the rows at hand."""
    columns: dict[int, list[str]] = {}
    for term, span in design.spans.items():
        for key in term:
            columns.setdefault(position_of(key), []).extend(design.names[span.start : span.stop])
    codings = dict(design.codings)
    codings.update(pair for pair in design.codings if pair[1].contrasts is not None)
    for position, coding in codings.items():
        calls = [str(node) for node in nodes_in(design.terms.variables[position]) if isinstance(node, Call)]
        facts = [fact for call in calls if call in learnt for fact in _facts(learnt[call])]
        if coding.contrasts is not None:
            facts += [*(coding.levels or ()), *coding.contrasts[:3].ravel().tolist()]
        if facts or coding.levels:
            yield Mark(design.terms.names[position], columns[position], coding.levels or (), facts)


def _facts(learnt: Any) -> list[float | str]:
    """Of levels, a summary or a basis."""
    if isinstance(learnt, tuple):
        return list(learnt)
    return learnt.array.tolist() if isinstance(learnt, Numbers) else learnt.learnt
