"""How a model was made: enough to repeat the call, here or in R."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import nearest
from cvwrapr_py.base.arrays import Floats, Frozen, Ints
from cvwrapr_py.data.numeric import as_floats, refuse
from cvwrapr_py.data.tables import check_rows, check_same_order, foreign, is_pandas, list_as_array, row_count
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.formula.frame import variable
from cvwrapr_py.formula.parser import parse_expression
from cvwrapr_py.formula.rewriting import without_dot
from cvwrapr_py.formula.syntax import Name, names_in
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import Terms, parse_terms
from cvwrapr_py.formula.values import Labels, Numbers
from cvwrapr_py.regression.kind import Kind

ROW_ARGUMENTS = ("subset", "weights", "offset")


class Selection(NamedTuple):
    """A call of `stepAIC`. Its formulas are written out, with no dot. `upper` is None if nothing may enter.

    `earlier` is the selection that made the starting model, if one did. Then the start differs from fold to fold,
    and so does a dot in the scope: `given` has `lower` and `upper` with their dots. `by_hand` says what the user
    did with a search's result that no fold can do again, if anything.
    """

    start: str
    lower: str | None
    upper: str | None
    direction: str
    k: float
    steps: int
    earlier: Selection | None = None
    given: tuple[str | None, str | None] = (None, None)
    by_hand: str | None = None

    def chain(self) -> list[Selection]:
        """This selection and those before it, from the last to the first."""
        return [self, *(self.earlier.chain() if self.earlier else ())]

    @property
    def columns(self) -> set[str]:
        """The names that it and the earlier selections read."""
        formulas = (text for selection in self.chain() for text in (selection.start, selection.upper) if text)
        return {name for text in formulas for name in parse_terms(text).columns}


class Control(NamedTuple):
    """R's `glm.control`."""

    epsilon: float = 1e-8
    maxit: int = 25


@dataclass(frozen=True, eq=False)
class Recipe(Frozen):
    """`subset`, `weights` and `offset` are None, an R expression in the columns of `data`, or an array.

    An array `subset` holds 0-based rows. `family` is gaussian for `lm`. `formula` is the one that was
    fitted, so after `stepAIC` the chosen one, and `selection` tells how it was chosen.
    """

    kind: Kind
    formula: str
    family: Family
    table: Table = field(repr=False)
    subset: str | Ints | None = None
    weights: str | Floats | None = None
    offset: str | Floats | None = None
    selection: Selection | None = None
    control: Control = Control()  # noqa: RUF009
    start: Floats | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(name := vars(self)["kind"], str):
            from cvwrapr_py.regression.kinds import GLM, LM

            vars(self)["kind"] = {"lm": LM, "glm": GLM}[name]

    @property
    def function(self) -> str:
        return self.kind.name

    @property
    def data(self) -> Any:
        """A copy of the data as it was at the fit, in the caller's kind of container."""
        return Table(self.table.data, copy=True).data

    @property
    def terms(self) -> Terms:
        return parse_terms(self.formula, self.table.names, self.table.n)

    @property
    def written(self) -> str:
        """The formula with no dot."""
        return without_dot(self.formula, self.terms, self.table.names)

    @property
    def arrays(self) -> list[str]:
        """The arguments that were given row by row, and so cannot follow other data."""
        return [name for name in ROW_ARGUMENTS if isinstance(getattr(self, name), np.ndarray)]

    @property
    def columns(self) -> list[str]:
        """Those of the table's columns that repeating the recipe would read."""
        names = set(self.terms.columns)
        for text in (value for name in ROW_ARGUMENTS if isinstance(value := getattr(self, name), str)):
            names.update(names_in(parse_expression(text)))
        if self.selection:
            names.update(self.selection.columns)
        return [name for name in self.table.names if name in names]

    def check_repeatable(self) -> None:
        """Resampling calls this first. Terms that saw all the rows would give too low an error."""
        if self.selection is None:
            return
        causes = [selection.by_hand for selection in self.selection.chain() if selection.by_hand]
        if causes:
            raise InputError(
                f"The model's terms came from a stepwise search, but {causes[0]}, so the search cannot be repeated in "
                "each sample. Make the change before the search. Or pass update(model, reselect=False), which takes "
                "the terms as given, and so reports too low an error if they were chosen on these rows."
            )

    def numbers(self, name: str) -> Floats | None:
        """`weights` or `offset` for each row of the table, with NaN where missing."""
        value = getattr(self, name)
        return computed(value, name, self.table, {}).array if isinstance(value, str) else value

    def rows(self) -> Ints | None:
        if not isinstance(self.subset, str):
            return self.subset
        if re.fullmatch(r"-?(\(?\d+:\d+\)?|c\([-\d:, ]+\))", self.subset):
            raise InputError(f"subset is R's positions {self.subset}. Pass a mask, or a range or list counted from 0.")
        mask = computed(self.subset, "subset", self.table, {})
        if mask.kind != "logical":
            raise InputError(f"subset must be true or false in each row, but {self.subset} is numeric. Compare it.")
        return np.flatnonzero(mask.array == 1)

    def take(self, rows: Ints) -> Recipe:
        """The recipe on some rows of its table, which may repeat."""
        changes: dict[str, Any] = {name: getattr(self, name)[rows] for name in self.arrays if name != "subset"}
        if isinstance(self.subset, np.ndarray):
            changes["subset"] = np.repeat(np.arange(len(rows)), np.bincount(self.subset, minlength=self.table.n)[rows])
        return replace(self, table=self.table.take(rows), **changes)


def computed(expression: str, name: str, table: Table, learnt: dict[str, Any]) -> Numbers:
    try:
        value = variable(parse_expression(expression), table, learnt)[0]
    except InputError as error:
        raise InputError(f"In {name}: {error}") from None
    if isinstance(value, Labels) or value.array.size != table.n:
        raise InputError(f"{name} must be one number or truth value for each row, which {expression} is not.")
    return Numbers(value.array.reshape(-1), value.kind)


def row_argument(value: Any, name: str, table: Table) -> Any:
    """A user's `subset`, `weights` or `offset`, as a recipe holds it."""
    if value is None:
        return None
    if isinstance(value, str):
        return _expression(value, name, table)
    if name == "subset" and isinstance(value, slice):
        return np.arange(table.n)[value]
    row_count(value, name)
    if is_pandas(value) and not value.index.equals(table.index):
        check_same_order(**{table.argument: pd.Series(index=table.index, dtype=float), name: value})
    value = value.values if isinstance(value, pd.Series) and value.dtype in (float, bool) else value
    array = as_floats(value, name)
    if array.shape[1:] not in ((), (1,)):
        raise InputError(f"{name} must be a vector, but has shape {array.shape}.")
    array = array.flatten()
    if name == "subset" and not _is_mask(value):
        return _positions(array, value, table)
    check_rows(array, name, table.n, table.argument)
    return np.flatnonzero(array == 1) if name == "subset" else array


def _expression(text: str, name: str, table: Table) -> str:
    if text in table:
        return str(Name(text))
    try:
        return str(parse_expression(text))
    except (InputError, RecursionError):
        hint = nearest(text, table.names)
        raise InputError(f"{name} is {text!r}, which is neither a column nor an R expression.{hint}") from None


def _is_mask(value: Any) -> bool:
    array = list_as_array(value) if (wrapped := foreign(value)) is None else wrapped.to_numpy()
    return array.dtype == bool or pd.api.types.infer_dtype(array.ravel()) == "boolean"


def _positions(array: Floats, given: Any, table: Table) -> Ints:
    if isinstance(given, pd.Index) and not table.index.equals(pd.RangeIndex(table.n)):
        raise InputTypeError("subset is an Index, which may hold labels or positions. Pass data.index.isin(subset).")
    if len(array) == table.n > 2 and np.isin(array, (0, 1)).all():
        raise InputError("subset has a 0 or 1 for each row, which may be a mask or positions. Pass subset == 1.")
    outside = ~((array >= 0) & (array < table.n) & (array == np.floor(array)))
    advice = " Positions count from 0. To leave rows out, pass a mask."
    refuse(outside, "subset", f"values that are no position in {table.n} rows", advice=advice)
    return array.astype(np.int64)
