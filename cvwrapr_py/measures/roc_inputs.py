"""What an ROC curve is made from: two columns, a formula, or a result's held-out predictions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Bools, Floats, Ints
from cvwrapr_py.data.diagnosis import listed
from cvwrapr_py.data.labels import as_factor, label_text, match_labels
from cvwrapr_py.data.numeric import refuse
from cvwrapr_py.data.tables import check_rows, check_same_order, has_columns, row_count
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.formula.frame import variable
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import parse_terms
from cvwrapr_py.formula.values import Labels, Value, level_text
from cvwrapr_py.tasks.held_out import HeldOutScores


class Scored(NamedTuple):
    """A score for each entry. `rows` are their positions among the data's `size` rows, and repeat under resampling.

    `levels` are the labels of the controls and of the cases, and `names` those of the response and the predictor.
    """

    is_case: Bools
    scores: Floats
    rows: Ints
    size: int
    levels: tuple[str, str]
    names: tuple[str, str]
    dropped: int = 0

    def within(self, wanted: Bools) -> Scored:
        """The entries of some of the data's rows."""
        kept = wanted[self.rows]
        return self._replace(is_case=self.is_case[kept], scores=self.scores[kept], rows=self.rows[kept])


def from_columns(response: Any, predictor: Any, levels: Sequence[Any] | None) -> Scored:
    if predictor is None:
        raise InputTypeError("predictor is missing. Give a score for each row of response.")
    check_rows(predictor, "predictor", row_count(response, "response"), "response")
    check_same_order(response=response, predictor=predictor)
    if has_columns(predictor):
        raise InputError("predictor has several columns. Pass the one that holds the cases' score.")
    table = Table({"response": _flat(response), "predictor": _flat(predictor)})
    names = _name(response, "response"), _name(predictor, "predictor")
    return _scored(table.value("response"), table.value("predictor"), levels, names)


def from_formula(formula: str, data: Any, levels: Sequence[Any] | None) -> Scored:
    table = Table(data)
    terms = parse_terms(formula, table.names, table.n)
    if not terms.has_response or len(terms.variables) != 2:
        raise InputError(f"The formula must have a response and one predictor, as in 'y ~ x', not {formula!r}.")
    response, predictor = (variable(node, table, {})[0] for node in terms.variables)
    return _scored(response, predictor, levels, (terms.names[0], terms.names[1]))


def from_held_out(held_out: HeldOutScores, response: Any, levels: Sequence[Any] | None) -> Scored:
    """The scores are turned so that, whichever class the cases are, high ones predict them."""
    found, codes, name = tuple(map(label_text, held_out.classes)), held_out.codes, "response"
    if codes is not None and response is not None:
        raise InputTypeError("This result holds its response, so pass it alone: roc(result).")
    if codes is None:
        if response is None:
            raise InputTypeError("This result does not hold the true classes, so pass them first: roc(y, result).")
        check_rows(response, "response", held_out.size, "the result")
        codes = as_factor(response, "response").recode(held_out.classes, "response").codes[held_out.rows]
        name = _name(response, name)
    control, case = (1, 0) if levels is None and held_out.positive == 0 else _two_levels(found, levels)
    scores = held_out.scores
    if case == 0:
        scores = 1 - scores if ((scores >= 0) & (scores <= 1)).all() else -scores
    labels = found[control], found[case]
    return Scored(codes == case, np.array(scores), held_out.rows, held_out.size, labels, (name, held_out.name))


def _flat(column: Any) -> Any:
    """A matrix of one column, as `predict` gives for one lambda, is that column."""
    if getattr(column, "shape", ())[1:] == (1,):
        return column.iloc[:, 0] if hasattr(column, "iloc") else column[:, 0]
    return column


def _name(column: Any, default: str) -> str:
    name = getattr(column, "name", None)
    return name if isinstance(name, str) and name else default


def _scored(response: Value, predictor: Value, levels: Sequence[Any] | None, names: tuple[str, str]) -> Scored:
    scores = _scores(predictor)
    codes, found = _classes(response)
    control, case = _two_levels(found, levels)
    is_used = ((codes == control) | (codes == case)) & ~np.isnan(scores)
    rows = np.flatnonzero(is_used)
    dropped = np.count_nonzero((codes < 0) | np.isnan(scores))
    labels = found[control], found[case]
    return Scored(codes[rows] == case, scores[rows], rows, len(codes), labels, names, int(dropped))


def _scores(predictor: Value) -> Floats:
    if isinstance(predictor, Labels):
        if predictor.kind != "ordered":
            raise InputError(
                f"predictor must hold numbers or ordered categories, but it has {listed(predictor.levels)}. "
                "Pass the predicted probabilities, not the predicted classes."
            )
        return np.where(predictor.missing(), np.nan, predictor.array + 1.0)
    if predictor.array.ndim != 1:
        raise InputError("predictor has several columns. Pass the one that holds the cases' score.")
    refuse(np.isinf(predictor.array), "predictor", "infinite values")
    return predictor.array


def _classes(response: Value) -> tuple[Ints, tuple[str, ...]]:
    """Each row's position among the labels that occur, or -1 where it is missing."""
    if isinstance(response, Labels):
        used = response.drop_unused()
        return used.array, used.levels
    if response.array.ndim != 1:
        raise InputError("response has several columns, but it must have one class in each row.")
    missing = response.missing()
    values = np.unique(response.array[~missing])
    codes = np.where(missing, -1, np.searchsorted(values, response.array))
    return codes, tuple(level_text(bool(value) if response.kind == "logical" else value) for value in values)


def _two_levels(found: tuple[str, ...], levels: Sequence[Any] | None) -> tuple[int, int]:
    if levels is None:
        if len(found) > 2:
            raise InputError(
                f"response has {len(found)} values: {listed(found)}. It comes before predictor, and must have two, "
                "unless levels names the controls and the cases."
            )
        if len(found) < 2:
            raise InputError(f"response must have controls and cases, but it has only {listed(found) or 'NaN'}.")
        return 0, 1
    if isinstance(levels, str) or np.size(levels) != 2:
        raise InputError(f"levels must be two labels, the controls' and then the cases', not {levels!r}.")
    control, case = match_labels(list(levels), found)
    if control is None or case is None or control == case:
        raise InputError(f"levels must be two of the response's labels, {listed(found)}, not {list(levels)!r}.")
    return control, case
