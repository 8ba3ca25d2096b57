"""Learners that are known by one of mlr's names. Each registers itself here, from its own file."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from cvwrapr_py.base.arguments import argument_dict, check_names, choice, number, whole_number
from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.base.discovery import import_all
from cvwrapr_py.base.threads import core_count
from cvwrapr_py.engine.protocol import Learner, Model
from cvwrapr_py.engine.training import Training
from cvwrapr_py.errors import InputError
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.tasks.task import Task

Check = Callable[[Any, str], Any]
CLASSIFIER = ("multiclass", "prob")

at_least_0: Check = functools.partial(number, low=0)
at_least_1: Check = functools.partial(whole_number, low=1)


def positive(value: Any, name: str) -> float:
    if number(value, name) <= 0:
        raise InputError(f"{name} must be above 0, not {value}.")
    return float(value)


def one_of(*options: str) -> Check:
    return functools.partial(choice, options=options)


class _Method(NamedTuple):
    fit: Callable[..., Model]
    parameters: Mapping[str, Check]
    properties: Sequence[str]
    heavy: float


_METHODS: dict[str, _Method] = {}
_LEARNERS: dict[str, Learner] = {}


def register_learner(learner: Learner) -> None:
    """Make a learner known by its id."""
    _LEARNERS[learner.id] = learner


def register(
    name: str,
    fit: Callable[..., Model],
    parameters: Mapping[str, Check],
    properties: Sequence[str] = (),
    heavy: float = 50_000,
) -> None:
    """Make `fit(training, **parameters)` a learner. `name` begins with the type of task, as in "classif.lda".

    `parameters` has a check for each one. Threads pay from about `heavy` numbers in the task.
    """
    _METHODS[name] = _Method(fit, parameters, properties, heavy)
    register_learner(NamedLearner(id=name, type=name.partition(".")[0], name=name))


def named_learners() -> dict[str, Learner]:
    import_all("learners")
    import_all("cv")  # for cvglmnet, which is built on that front
    return _LEARNERS


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NamedLearner(Learner):
    name: str

    @property
    def _method(self) -> _Method:
        named_learners()  # on a worker, or after a file was read
        return _METHODS[self.name]

    @property
    def properties(self) -> frozenset[str]:
        return frozenset(self._method.properties)

    def _checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        checks, values = self._method.parameters, argument_dict(values, "par_vals")
        check_names(values, checks, self.name)
        return {name: checks[name](value, name) for name, value in values.items()}

    def check(self, task: Task, measures: Sequence[Measure] = (), rows: Ints | slice = slice(None)) -> None:
        super().check(task, measures, rows)
        if "featureless" not in self.properties:
            task.features.check_text()

    def threads(self, task: Task) -> int | None:
        return threads_for(task, self._method.heavy)

    def fit(self, training: Training) -> Model:
        return self._method.fit(training, **self.par_vals)


def threads_for(task: Task, heavy: float) -> int:
    """Below `heavy` numbers, a fit spends its time in Python, where threads only wait for each other."""
    return core_count() if task.size * len(task.features.values) >= heavy else 1
