"""How a model was made: enough to repeat the call, here or in R."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import argument_dict, check_names, number, whole_number
from cvwrapr_py.base.arrays import Floats, Frozen, Ints
from cvwrapr_py.data.attributes import Contrasts
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.formula.parser import parse_expression
from cvwrapr_py.formula.rewriting import without_dot
from cvwrapr_py.formula.row_arguments import row_argument, row_numbers, subset_rows
from cvwrapr_py.formula.syntax import Name, names_in
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import Terms, parse_terms
from cvwrapr_py.regression.kind import Kind

ROW_ARGUMENTS = ("subset", "weights", "offset")
RowValues: TypeAlias = "ArrayLike | str"  # a value for each row, a column's name, or an R expression in the columns


class Selection(NamedTuple):
    """A call of `stepAIC` or `step`. Its formulas are written out, with no dot. `upper` is None if nothing may enter.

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
    function: str = "stepAIC"
    scale: float = 0.0  # the dispersion, if it is taken as known

    def chain(self) -> list[Selection]:
        """This selection and those before it, from the last to the first."""
        return [self, *(self.earlier.chain() if self.earlier else ())]

    @property
    def columns(self) -> set[str]:
        """The names that it and the earlier selections read."""
        formulas = (text for selection in self.chain() for text in (selection.start, selection.upper) if text)
        return {name for text in formulas for name in parse_terms(text).columns}


class Control(NamedTuple):
    """R's `glm.control`, whose defaults these are, or `coxph.control`."""

    epsilon: float = 1e-8
    maxit: int = 25

    def changed(self, settings: Mapping[str, Any], names: tuple[str, str], least: int) -> Control:
        """`names` are the user's for the two fields. Each may be in `settings`, or in the dict `control` there."""
        options = argument_dict(settings.get("control"), "control")
        check_names(options, names, "control")
        for name in names:
            if settings.get(name) is not None:
                if name in options:
                    raise InputError(f"{name} is given both as an argument and in control.")
                options[name] = settings[name]
        epsilon, maxit = (options.get(name, value) for name, value in zip(names, self, strict=True))
        return Control(number(epsilon, names[0], 1e-300), whole_number(maxit, names[1], least))


@dataclass(frozen=True, eq=False)
class Recipe(Frozen):
    """`subset`, `weights` and `offset` are None, an R expression in the columns of `data`, or an array.

    An array `subset` holds 0-based rows. `family` is gaussian for `lm`, and poisson for `coxph`, whose events are
    counts. `formula` is the one that was fitted, so after `stepAIC` the chosen one, and `selection` tells how.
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
    contrasts: dict[str, Contrasts] | None = None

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

    def _stored(self) -> dict[str, Any]:
        """A column that is left out with a minus still drops the rows that lack it, so only that is kept of it."""
        used, variables = set(self.columns), self.terms.variables
        used.update(name for node in variables if not isinstance(node, Name) for name in names_in(node))
        mentioned = [node.text for node in variables if isinstance(node, Name) and node.text in self.table]
        table = self.table.select([name for name in used if name in self.table], only_missing=mentioned)
        return {part.name: getattr(self, part.name) for part in fields(self)} | {"table": table}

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
        return row_numbers(getattr(self, name), name, self.table, {})

    def rows(self) -> Ints | None:
        return subset_rows(self.subset, self.table)

    def take(self, rows: Ints) -> Recipe:
        """The recipe on some rows of its table, which may repeat."""
        changes: dict[str, Any] = {name: getattr(self, name)[rows] for name in self.arrays if name != "subset"}
        if isinstance(self.subset, np.ndarray):
            changes["subset"] = np.repeat(np.arange(len(rows)), np.bincount(self.subset, minlength=self.table.n)[rows])
        return replace(self, table=self.table.take(rows), **changes)


def row_arguments(table: Table, *values: object) -> dict[str, Any]:
    """The user's `subset`, `weights` and `offset`, as a recipe holds them."""
    return {name: row_argument(value, name, table) for name, value in zip(ROW_ARGUMENTS, values, strict=True)}
