"""Tasks: data, a target, and optional weights and blocks, checked once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, nearest
from cvwrapr_py.base.arrays import Floats, Frozen, Ints
from cvwrapr_py.base.printing import Printout
from cvwrapr_py.data.labels import as_factor, label_array, label_text, match_labels
from cvwrapr_py.data.numeric import as_vector, as_weights
from cvwrapr_py.data.tables import check_rows, check_same_order, is_pandas
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.formula.table import Table
from cvwrapr_py.survival.surv import Surv
from cvwrapr_py.tasks.features import Features


class Target(NamedTuple):
    """What is predicted. `positive` is a position in `levels`, and `guessed` says that nobody chose it."""

    type: str
    names: tuple[str, ...]
    levels: tuple[Any, ...] = ()
    positive: int | None = None
    guessed: bool = False

    def labels(self, values: Any) -> Any:
        """Class codes as the user's labels. Other values are left as they are."""
        return label_array(self.levels)[values] if self.levels else values

    def positive_lines(self) -> list[str]:
        return [] if self.positive is None else [f"Positive class: {label_text(self.levels[self.positive])}"]

    def read(self, data: Any, owner: str) -> Any:
        """Class codes, numbers or a Surv."""
        columns = [(column_of(data, name), f"{owner}'s target {name!r}") for name in self.names]
        if self.type == "surv":
            return Surv(*(as_vector(*column) for column in columns))
        if self.type == "regr":
            return as_vector(*columns[0])
        return as_factor(*columns[0]).recode(self.levels, columns[0][1]).codes


def column_of(data: Any, name: str) -> Any:
    keys = data.keys() if hasattr(data, "keys") else ()
    return data[next((key for key in keys if str(key) == name), name)]


@dataclass(frozen=True, eq=False, repr=False)
class Task(Frozen):
    """`y` is class codes, numbers or a Surv. `blocking` numbers the blocks in the order of their labels."""

    id: str
    target: Target
    features: Features
    y: Any
    weights: Floats | None
    blocking: Ints | None
    index: pd.Index
    cache: dict[Any, Any] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache": {}}

    @property
    def type(self) -> str:
        return self.target.type

    @property
    def size(self) -> int:
        return self.features.n

    @property
    def class_levels(self) -> tuple[Any, ...]:
        return self.target.levels

    @property
    def positive(self) -> Any:
        return None if self.target.positive is None else self.target.levels[self.target.positive]

    def check_order(self, **by_row: Any) -> None:
        if any(map(is_pandas, by_row.values())):
            check_same_order(data=pd.DataFrame(index=self.index), **by_row)

    def weighted(self, weights: Any) -> Task:
        self.check_order(weights=weights)
        return self if weights is None else replace(self, weights=as_weights(weights, self.size, "the task"))

    def to_frame(self) -> pd.DataFrame:
        """The features and the target."""
        columns = [self.y.time, self.y.event] if self.type == "surv" else [self.y]
        if self.type == "classif":
            columns = [pd.Categorical.from_codes(self.y, list(self.class_levels))]
        target = pd.DataFrame(dict(zip(self.target.names, columns, strict=True)))
        return pd.concat([self.features.frame, target], axis=1).set_axis(self.index.copy())

    def __repr__(self) -> str:
        kinds = [value.kind for value in self.features.factors.values()]
        counts = {"numerics": len(self.features.values) - len(kinds), "factors": len(kinds) - kinds.count("ordered")}
        lines = [f"Supervised task: {self.id}", f"Type: {self.type}", f"Target: {','.join(self.target.names)}"]
        lines += [f"Events: {self.y.event.sum()}"] if self.type == "surv" else []
        lines += [f"Observations: {self.size}", "Features:", _counts(counts | {"ordered": kinds.count("ordered")})]
        has = {"Missings": self.features.incomplete or None, "Has weights": self.weights, "Has blocking": self.blocking}
        lines += [f"{name}: {label_text(value is not None)}" for name, value in has.items()]
        if levels := self.class_levels:
            sizes = dict(zip(map(label_text, levels), np.bincount(self.y).tolist(), strict=True))
            lines += [f"Classes: {len(levels)}", _counts(sizes), *self.target.positive_lines()]
        return "\n".join(lines)


def _counts(counts: dict[str, int]) -> str:
    return Printout([], [""], [(name, [str(count)]) for name, count in counts.items()]).text()


def as_task(task: Any, name: str = "task") -> Task:
    if not isinstance(task, Task):
        raise InputTypeError(
            f"{name} must come from makeClassifTask, makeRegrTask or makeSurvTask, but is a {type(task).__name__}."
        )
    return task


def _classes(data: Any, name: str, positive: Any) -> Target:
    levels = as_factor(column_of(data, name), f"data's target {name!r}").drop_unused().levels
    if len(levels) < 2:
        raise InputError(f"data's target {name!r} has only one class, {levels[0]!r}.")
    if len(levels) > 2 and any(isinstance(level, float) and level % 1 for level in levels):
        raise InputError(f"data's target {name!r} has fractions. Use makeRegrTask, or turn them into labels.")
    if 12 < len(levels) == len(column_of(data, name)):
        raise InputError(f"data's target {name!r} has a class for each row. Is it an identifier, or for makeRegrTask?")
    if positive is None:
        return Target("classif", (name,), levels, 0 if len(levels) == 2 else None, True)
    if len(levels) > 2:
        raise InputError(f"positive is for two classes, but {name!r} has {len(levels)}.")
    if not np.isscalar(positive) or (position := match_labels([positive], levels)[0]) is None:
        raise InputError(f"positive must be {levels[0]!r} or {levels[1]!r}, not {positive!r}.")
    return Target("classif", (name,), levels, position)


def _make(kind: str, id: Any, data: Any, target: Any, weights: Any, blocking: Any, positive: Any = None) -> Task:
    if not isinstance(id, str | None) or data is None or target is None:
        raise InputTypeError("A task needs data= and target=, by name: as in mlr, its first argument is the id.")
    table = Table(data)
    if not (n := len(table.index)):
        raise InputError("data has no rows.")
    listed = isinstance(target, Sequence | np.ndarray | pd.Index) and not isinstance(target, str)
    names = tuple(map(str, target if listed else [target]))
    if len(names) != len(set(names)) or len(names) != 1 + (kind == "surv") or isinstance(target, pd.Series):
        wanted = "the names of two columns, the time and the event" if kind == "surv" else "the name of one column"
        raise InputError(f"target must be {wanted}.")
    by_row = {"weights": weights, "blocking": blocking}
    roles = dict.fromkeys(names, "target") | {v: k for k, v in by_row.items() if isinstance(v, str)}
    for name, role in roles.items():
        if name not in table:
            raise InputError(f"{role} is {name!r}, but data has no such column.{nearest(name, table.names)}")
        table.missing(name)  # refuses a name that stands twice
    weights, blocking = (column_of(data, v) if isinstance(v, str) else v for v in by_row.values())
    check_same_order(data=column_of(data, names[0]), weights=weights, blocking=blocking)
    if blocking is not None:
        check_rows(blocking, "blocking", n, "data")
        blocking = as_factor(blocking, "blocking").drop_unused().codes
    described = _classes(data, names[0], positive) if kind == "classif" else Target(kind, names)
    features = Features.read(table, (name for name in table.names if name not in roles))
    weights = None if weights is None else as_weights(weights, n, "data")
    return Task(
        id or names[0], described, features, described.read(data, "data"), weights, blocking, table.index.copy()
    )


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
    """A classification task. Every column but `target` is a feature, and text columns are factors.

    `weights` are used in fitting, not in scoring. Rows with the same `blocking` label stay on one side of
    every split. Each is a vector, or the name of a column, which then is no feature. `positive` defaults
    to the first of two classes.

    >>> import cvwrapr_py as cw
    >>> cw.makeClassifTask(data={"dose": [1, 2, 3], "cured": ["no", "yes", "yes"]}, target="cured").positive
    'no'
    """
    return _make("classif", id, data, target, weights, blocking, positive)


@checks_names
def makeRegrTask(
    id: str | None = None, data: Any = None, target: Any = None, weights: Any = None, blocking: Any = None
) -> Task:
    """A regression task. See `makeClassifTask`.

    >>> import cvwrapr_py as cw
    >>> cw.makeRegrTask(data={"dose": [1, 2, 3], "effect": [0.5, 0.9, 1.7]}, target="effect").size
    3
    """
    return _make("regr", id, data, target, weights, blocking)


@checks_names
def makeSurvTask(
    id: str | None = None, data: Any = None, target: Any = None, weights: Any = None, blocking: Any = None
) -> Task:
    """A survival task, whose `target` names the time and the event. See `makeClassifTask`.

    >>> import cvwrapr_py as cw
    >>> cw.makeSurvTask(data={"age": [61, 70], "days": [90, 12], "died": [0, 1]}, target=["days", "died"]).y
    Surv[90+, 12]
    """
    return _make("surv", id, data, target, weights, blocking)
