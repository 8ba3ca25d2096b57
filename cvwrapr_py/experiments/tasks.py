"""`makeClassifTask`, `makeRegrTask` and `makeSurvTask`: a table, checked once, as a task."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, nearest
from cvwrapr_py.data.labels import as_classes, as_factor, match_labels
from cvwrapr_py.data.numeric import as_weights
from cvwrapr_py.data.tables import check_rows, check_same_order
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.formula.table import Table
from cvwrapr_py.tasks.features import Features
from cvwrapr_py.tasks.task import Target, Task, TaskType


def _classes(table: Table, name: str, positive: Any) -> Target:
    levels = as_classes(table.column(name), f"data's target {name!r}").drop_unused().levels
    if len(levels) < 2:
        raise InputError(f"data's target {name!r} has only one class, {levels[0]!r}.")
    if len(levels) > 2 and any(isinstance(level, float) and level % 1 for level in levels):
        raise InputError(f"data's target {name!r} has fractions. Use makeRegrTask, or turn them into labels.")
    if 12 < len(levels) == table.n:
        raise InputError(f"data's target {name!r} has a class for each row. Is it an identifier, or for makeRegrTask?")
    if positive is None:
        return Target("classif", (name,), levels, 0 if len(levels) == 2 else None, True)
    if len(levels) > 2:
        raise InputError(f"positive is for two classes, but {name!r} has {len(levels)}.")
    if not np.isscalar(positive) or (position := match_labels([positive], levels)[0]) is None:
        raise InputError(f"positive must be {levels[0]!r} or {levels[1]!r}, not {positive!r}.")
    return Target("classif", (name,), levels, position)


def _make(kind: TaskType, id: Any, data: Any, target: Any, weights: Any, blocking: Any, positive: Any = None) -> Task:
    if not isinstance(id, str | None) or data is None or target is None:
        raise InputTypeError("A task needs data= and target=, by name: as in mlr, its first argument is the id.")
    table = Table(data)
    if not (n := len(table.index)):
        raise InputError("data has no rows.")
    listed = isinstance(target, Sequence | np.ndarray | pd.Index) and not isinstance(target, str)
    names = tuple(map(str, target if listed else [target]))
    counts = (2, 3) if kind == "surv" else (1,)
    if len(names) != len(set(names)) or len(names) not in counts or isinstance(target, pd.Series):
        wanted = "the names of two columns, the time and the event" if kind == "surv" else "the name of one column"
        raise InputError(f"target must be {wanted}." + " A start time may come first." * (kind == "surv"))
    by_row = {"weights": weights, "blocking": blocking}
    roles = dict.fromkeys(names, "target") | {v: k for k, v in by_row.items() if isinstance(v, str)}
    for name, role in roles.items():
        if name not in table:
            raise InputError(f"{role} is {name!r}, but data has no such column.{nearest(name, table.names)}")
        table.missing(name)  # refuses a name that stands twice
    weights, blocking = (table.column(v) if isinstance(v, str) else v for v in by_row.values())
    check_same_order(data=pd.DataFrame(index=table.index), weights=weights, blocking=blocking)
    if blocking is not None:
        check_rows(blocking, "blocking", n, "data")
        blocking = as_factor(blocking, "blocking").drop_unused().codes
    described = _classes(table, names[0], positive) if kind == "classif" else Target(kind, names)
    features = Features.read(table, (name for name in table.names if name not in roles))
    weights = None if weights is None else as_weights(weights, n, "data").copy()
    truth = described.truth(described.read(table, "data"))
    return Task(id or names[0], described, truth, features, weights, blocking, table.index.copy())


@checks_names
def makeClassifTask(
    id: str | None = None,
    data: Any = None,
    target: Any = None,
    weights: Any = None,
    blocking: Any = None,
    *,
    positive: Any = None,
) -> Task:
    """A classification task.

    Parameters
    ----------
    id : str, optional
        The task's name in results. By default it is the target's.
    data : table
        A pandas, polars or Arrow table, or a dict of columns. Every column that has no other role is a feature.
    target : str
        The column of classes.
    weights : vector or str, optional
        Weights for fitting, not for scoring, or the name of their column.
    blocking : vector or str, optional
        Labels, or the name of their column. Rows with the same label stay on one side of every split.
    positive : label, optional
        The positive one of two classes. By default it is the first, as in mlr.

    Returns
    -------
    Task

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.makeClassifTask(data={"dose": [1, 2, 3], "cured": ["no", "yes", "yes"]}, target="cured").positive
    'no'
    """
    return _make("classif", id, data, target, weights, blocking, positive)


@checks_names
def makeRegrTask(
    id: str | None = None, data: Any = None, target: Any = None, weights: Any = None, blocking: Any = None
) -> Task:
    """A regression task.

    Parameters
    ----------
    id : str, optional
        The task's name in results. By default it is the target's.
    data : table
        A pandas, polars or Arrow table, or a dict of columns. Every column that has no other role is a feature.
    target : str
        The column of numbers to predict.
    weights : vector or str, optional
        Weights for fitting, not for scoring, or the name of their column.
    blocking : vector or str, optional
        Labels, or the name of their column. Rows with the same label stay on one side of every split.

    Returns
    -------
    Task

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.makeRegrTask(data={"dose": [1, 2, 3], "effect": [0.5, 0.9, 1.7]}, target="effect").size
    3
    """
    return _make("regr", id, data, target, weights, blocking)


@checks_names
def makeSurvTask(
    id: str | None = None, data: Any = None, target: Any = None, weights: Any = None, blocking: Any = None
) -> Task:
    """A survival task.

    Parameters
    ----------
    id : str, optional
        The task's name in results. By default it is the target's.
    data : table
        A pandas, polars or Arrow table, or a dict of columns. Every column that has no other role is a feature.
    target : list of str
        The columns of the time and of the event, or of the start, the stop and the event.
    weights : vector or str, optional
        Weights for fitting, not for scoring, or the name of their column.
    blocking : vector or str, optional
        Labels, or the name of their column. Rows with the same label stay on one side of every split.

    Returns
    -------
    Task

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.makeSurvTask(data={"age": [61, 70], "days": [90, 12], "died": [0, 1]}, target=["days", "died"]).y
    Surv[90+, 12]
    """
    return _make("surv", id, data, target, weights, blocking)
