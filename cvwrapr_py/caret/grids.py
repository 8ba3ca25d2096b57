"""Candidates for tuning: from a user's `tuneGrid`, and their orders."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import python_name
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.tables import column_names, named_columns
from cvwrapr_py.errors import InputError, InputTypeError

Point = dict[str, Any]


def _values(column: Any) -> list[Any]:
    """Python's own numbers, which learners and printouts tell apart by type."""
    if isinstance(column, str) or not isinstance(column, Iterable):
        column = [column]
    listed = column.to_list() if hasattr(column, "to_list") else column
    return [value.item() if isinstance(value, np.generic) else value for value in listed]


def paired(columns: Mapping[str, Any]) -> list[Point]:
    """The rows of a table."""
    return [dict(zip(columns, row, strict=True)) for row in zip(*map(_values, columns.values()), strict=True)]


def crossed(columns: Mapping[str, Any]) -> list[Point]:
    """Every combination, with the first parameter varying fastest, as in R's `expand.grid`."""
    values = [_values(column) for column in columns.values()]
    check_fits(100 * np.prod([float(len(column)) for column in values]), "A grid of that many candidates")
    return [dict(zip(columns, row[::-1], strict=True)) for row in itertools.product(*reversed(values))]


def distinct(points: Sequence[Point]) -> list[Point]:
    def key(point: Point) -> tuple[Any, ...]:
        return tuple((type(v), v) if isinstance(v, str | int | float | None) else id(v) for v in point.values())

    return list({key(point): point for point in points}.values())


def read_grid(grid: Any, parameters: Iterable[str]) -> list[Point]:
    """With the names spelt and ordered as in `parameters`, unless there are none."""
    if isinstance(grid, Mapping):
        points = crossed(grid)
    elif isinstance(grid, list) and all(isinstance(point, Mapping) and set(point) == set(grid[0]) for point in grid):
        points = paired({name: [point[name] for point in grid] for name in grid[0]}) if grid else []
    elif isinstance(grid, pd.Series):  # such as an earlier bestTune
        points = paired({name: [value] for name, value in grid.items()})
    elif column_names(grid) is not None:
        points = paired(dict(named_columns(grid)))
    else:
        raise InputTypeError(f"tuneGrid must be a table, or a dict of lists to cross, not a {type(grid).__name__}.")
    if not points or not points[0]:
        raise InputError("tuneGrid has no candidate.")
    if not (wanted := list(parameters)):
        return points
    given = {python_name(str(name).lstrip(".")): name for name in points[0]}
    if set(given) != set(map(python_name, wanted)) or len(given) < len(points[0]):
        raise InputError(f"tuneGrid must have the columns {wanted}, but has {list(points[0])}.")
    return [{name: point[given[python_name(name)]] for name in wanted} for point in points]


def ordered(points: Sequence[Point], signs: Mapping[str, int]) -> list[int]:
    """The positions of the points, sorted by each parameter in turn. Ties keep their order."""
    return sorted(range(len(points)), key=lambda k: [sign * points[k][name] for name, sign in signs.items()])


def grid_frame(points: Sequence[Point]) -> pd.DataFrame:
    """Values that are not all of one plain type stay as they are, so that None does not become NaN."""

    def column(values: list[Any]) -> Any:
        plain = set(map(type, values)) in ({int}, {float}, {int, float}, {bool}, {str})
        return values if plain else pd.Series(values, dtype=object)

    return pd.DataFrame({name: column([point[name] for point in points]) for name in points[0]})
