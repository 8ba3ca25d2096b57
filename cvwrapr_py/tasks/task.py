"""A task: what is predicted and from what, with any weights and blocks. Every front hands one to the engine."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints, read_only
from cvwrapr_py.base.printing import Printout
from cvwrapr_py.base.result import Result
from cvwrapr_py.data.labels import as_factor, label_array, label_text
from cvwrapr_py.data.numeric import as_vector, as_weights
from cvwrapr_py.data.tables import check_same_order, is_pandas
from cvwrapr_py.errors import InputTypeError
from cvwrapr_py.survival.surv import Surv
from cvwrapr_py.tasks.dataset import Dataset

if TYPE_CHECKING:
    import pandas as pd

    from cvwrapr_py.formula.table import Table
    from cvwrapr_py.tasks.features import Features

TaskType = Literal["classif", "regr", "surv"]


class Target(NamedTuple):
    """What the response is called. `positive` is a position in `levels`, and `guessed` says that nobody chose it."""

    type: TaskType
    names: tuple[str, ...]
    levels: tuple[Any, ...] = ()
    positive: int | None = None
    guessed: bool = False

    @classmethod
    def of(cls, truth: Dataset) -> Target:
        """For a response that came without a table. As in glmnet, the second of two classes is the positive one."""
        if truth.family == "cox":
            return cls("surv", ("time", "event") if truth.y.start is None else ("start", "time", "event"))
        if truth.family not in ("binomial", "multinomial"):
            return cls("regr", ("y",))
        levels = truth.labels or tuple(range(truth.y.shape[1]))
        return cls("classif", ("y",), levels, 1 if len(levels) == 2 else None)

    @property
    def family(self) -> str:
        if self.type == "classif":
            return "binomial" if len(self.levels) == 2 else "multinomial"
        return "cox" if self.type == "surv" else "gaussian"

    def truth(self, y: Any) -> Dataset:
        """Class codes, numbers or a Surv, as measures read them."""
        values = np.eye(len(self.levels))[y] if self.levels else y
        ones = np.ones(len(y))
        return Dataset(self.family, values, self.levels or None, ones, ones)

    def labels(self, values: Any) -> Any:
        """Class codes as the user's labels. Other values are left as they are."""
        return label_array(self.levels)[values] if self.levels else values

    def positive_lines(self) -> list[str]:
        return [] if self.positive is None else [f"Positive class: {label_text(self.levels[self.positive])}"]

    def read(self, table: Table, owner: str) -> Any:
        """Class codes, numbers or a Surv, from a table's columns."""
        columns = [(table.column(name), f"{owner}'s target {name!r}") for name in self.names]
        if self.type == "surv":
            return Surv(*(as_vector(*column) for column in columns))
        if self.type == "regr":
            return as_vector(*columns[0]).copy()
        return as_factor(*columns[0]).recode(self.levels, columns[0][1]).codes


@dataclass(frozen=True, eq=False, repr=False)
class Task(Result):
    """What `makeClassifTask`, `makeRegrTask` and `makeSurvTask` return.

    `truth` is what predictions are scored against, and `weights` are for fitting. `blocking` numbers the blocks in
    the order of their labels. `predictors` is None where the learner holds x itself, as in `cv_glmnet`.
    """

    id: str
    target: Target
    truth: Dataset
    predictors: Features | None = None
    weights: Floats | None = None
    blocking: Ints | None = None
    index: pd.Index | None = field(default=None, hash=False)

    @classmethod
    def of(cls, truth: Dataset, blocking: Ints | None = None) -> Task:
        """For a learner that holds x itself."""
        return cls("y", Target.of(truth), truth, blocking=blocking)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "cache"}

    @functools.cached_property
    def cache(self) -> dict[Any, Any]:
        """What learners keep of this task from one run to the next."""
        return {}

    @functools.cached_property
    def y(self) -> Any:
        """Class codes, numbers or a Surv."""
        if self.type == "surv":
            return self.truth.y
        return read_only(self.truth.y.argmax(axis=1) if self.type == "classif" else self.truth.y)

    @property
    def features(self) -> Features:
        assert self.predictors is not None, "only a learner that holds its own x is given a task with no table"
        return self.predictors

    @property
    def type(self) -> TaskType:
        return self.target.type

    @property
    def size(self) -> int:
        return len(self.truth)

    @property
    def class_levels(self) -> tuple[Any, ...]:
        return self.target.levels

    @property
    def positive(self) -> Any:
        return None if self.target.positive is None else self.target.levels[self.target.positive]

    def check_order(self, **by_row: Any) -> None:
        if any(map(is_pandas, by_row.values())):
            import pandas as pd

            check_same_order(data=pd.DataFrame(index=self.index), **by_row)

    def weighted(self, weights: Any) -> Task:
        self.check_order(weights=weights)
        return self if weights is None else replace(self, weights=as_weights(weights, self.size, "the task").copy())

    def to_frame(self) -> pd.DataFrame:
        """The features and the target."""
        import pandas as pd

        columns = [self.y.time, self.y.event] if self.type == "surv" else [self.y]
        if len(self.target.names) == 3:
            columns.insert(0, self.y.start)
        if self.type == "classif":
            columns = [pd.Categorical.from_codes(self.y, list(self.class_levels))]
        target = pd.DataFrame(dict(zip(self.target.names, columns, strict=True)))
        frame = pd.concat([self.features.frame, target], axis=1)
        return frame if self.index is None else frame.set_axis(self.index.copy())

    def varying_frame(self) -> pd.DataFrame:
        """`to_frame` without the factors of one level, which a formula could not code."""
        single = [name for name, value in self.features.factors.items() if len(value.levels) < 2]
        return self.to_frame().drop(columns=single)

    def _printout(self, digits: int) -> list[str]:
        kinds = [value.kind for value in self.features.factors.values()]
        ordered = kinds.count("ordered")
        counts = {"numerics": len(self.features.values) - len(kinds), "factors": len(kinds) - ordered}
        lines = [f"Supervised task: {self.id}", f"Type: {self.type}", f"Target: {','.join(self.target.names)}"]
        if self.type == "surv":
            lines.append(f"Events: {self.y.event.sum()}")
        lines += [f"Observations: {self.size}", "Features:", _counts(counts | {"ordered": ordered})]
        has = {"Missings": self.features.incomplete or None, "Has weights": self.weights, "Has blocking": self.blocking}
        lines += [f"{name}: {label_text(value is not None)}" for name, value in has.items()]
        if levels := self.class_levels:
            sizes = dict(zip(map(label_text, levels), np.bincount(self.y).tolist(), strict=True))
            lines += [f"Classes: {len(levels)}", _counts(sizes), *self.target.positive_lines()]
        return lines


def _counts(counts: dict[str, int]) -> str:
    return Printout([], [""], [(name, [str(count)]) for name, count in counts.items()]).text()


def as_task(task: Any, name: str = "task") -> Task:
    if not isinstance(task, Task):
        raise InputTypeError(
            f"{name} must come from makeClassifTask, makeRegrTask or makeSurvTask, but is a {type(task).__name__}."
        )
    return task
