"""The learners that have mlr's names, with the parameters that each takes."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arguments import argument_dict, check_names, choice, flag, number, whole_number
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.threads import core_count
from cvwrapr_py.data.numeric import as_vector
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.experiments.learners import formulas, gaussian, neighbours, penalised, svm
from cvwrapr_py.experiments.learners.base import Constant, Learner, Predictor, Training
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.tasks.features import Features
from cvwrapr_py.tasks.task import Task

Check = Callable[[Any, str], Any]


def _positive(value: Any, name: str) -> float:
    if number(value, name) <= 0:
        raise InputError(f"{name} must be above 0, not {value}.")
    return float(value)


def _prior(value: Any, name: str) -> Floats:
    prior = as_vector(value, name)
    if (prior < 0).any() or abs(prior.sum() - 1) > 1e-5:
        raise InputError(f"{name} must be a probability for each class, in their order, that sum to 1.")
    return prior


def _by_class(value: Any, name: str) -> dict[Any, float]:
    if not isinstance(value, Mapping):
        raise InputTypeError(f"{name} must be a dict by class, not a {type(value).__name__}.")
    return {label: _positive(weight, name) for label, weight in value.items()}


def _lambda_or_rule(value: Any, name: str) -> Any:
    return (
        choice(value.replace("_", "."), name, ("lambda.1se", "lambda.min"))
        if isinstance(value, str)
        else _at_least_0(value, name)
    )


def _one_of(*options: str) -> Check:
    return functools.partial(choice, options=options)


def _passed_on(names: tuple[str, ...], but: str = "") -> dict[str, Check]:
    """glmnet checks these itself."""
    return {name: lambda value, _: copy.deepcopy(value) for name in names if name != but} | {"alpha": _share}


_at_least_0: Check = functools.partial(number, low=0)
_share: Check = functools.partial(number, low=0, high=1)
_count: Check = functools.partial(whole_number, low=1)


@dataclass(frozen=True, eq=False)
class _Sampler(Constant):
    votes = True
    seed: int

    def predict(self, data: Features, rows: Ints) -> Floats:
        chosen = RNG(self.seed).sample(range(len(self.value)), len(rows), True, self.value)
        return np.eye(len(self.value))[chosen]

    def probabilities(self, data: Features, rows: Ints) -> Floats:
        return super().predict(data, rows)


def _featureless(training: Training, method: str = "") -> Predictor:
    if training.task.type == "regr":
        return Constant(np.median(training.y) if method == "median" else training.y.mean())
    shares = np.bincount(training.y) / len(training.y)
    return _Sampler(shares, training.seed()) if method == "sample-prior" else Constant(shares)


class Method(NamedTuple):
    """A fit is worth threads from about `heavy` numbers in the task. Below that, Python's share dominates."""

    fit: Callable[..., Predictor]
    parameters: dict[str, Check]
    properties: tuple[str, ...]
    heavy: float = 50_000


_MANY = ("multiclass", "prob")
_KSVM: dict[str, Check] = dict.fromkeys(("C", "sigma", "scale", "tol"), _positive)
_KSVM |= {"kernel": _one_of(*svm.KERNELS), "degree": _count, "offset": number, "class_weights": _by_class}
_KSVM |= {"scaled": flag, "shrinking": flag}
_KKNN: dict[str, Check] = {"k": _count, "distance": _positive, "kernel": _one_of(*neighbours.KERNELS), "scale": flag}

METHODS: dict[str, Method] = {
    "classif.lda": Method(gaussian.lda, {"prior": _prior, "tol": _positive}, _MANY),
    "classif.qda": Method(gaussian.qda, {"prior": _prior}, _MANY),
    "classif.naiveBayes": Method(gaussian.naive_bayes, {"laplace": _at_least_0}, (*_MANY, "missings"), np.inf),
    "classif.ksvm": Method(svm.ksvm, _KSVM, _MANY, 2_000),
    "classif.kknn": Method(neighbours.kknn, _KKNN, _MANY, 10_000),
    "regr.kknn": Method(neighbours.kknn, _KKNN, (), 10_000),
    "classif.logreg": Method(formulas.linear, {}, ("prob", "weights"), 100_000),
    "regr.lm": Method(formulas.linear, {}, ("weights",), 100_000),
    "classif.featureless": Method(
        _featureless, {"method": _one_of("majority", "sample-prior")}, (*_MANY, "missings"), np.inf
    ),
    "regr.featureless": Method(_featureless, {"method": _one_of("mean", "median")}, ("missings",), np.inf),
}
for _type in ("classif", "regr", "surv"):
    _can, _fixed = ("weights", *_MANY * (_type == "classif")), "" if _type == "regr" else "family"
    _path = _passed_on(penalised.PATH_PARAMETERS, _fixed) | {"s": _at_least_0}
    _validated = _passed_on(penalised.CV_PARAMETERS, _fixed) | {"s": _lambda_or_rule}
    METHODS[f"{_type}.glmnet"] = Method(penalised.path, _path, _can, 10_000)
    METHODS[f"{_type}.cvglmnet"] = Method(penalised.validated_path, _validated, _can, 10_000)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NamedLearner(Learner):
    name: str

    @property
    def properties(self) -> frozenset[str]:
        return frozenset(METHODS[self.name].properties)

    def _checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        checks, values = METHODS[self.name].parameters, argument_dict(values, "par_vals")
        check_names(values, checks, self.name)
        return {name: checks[name](value, name) for name, value in values.items()}

    def check(self, task: Task, prob_for: str | None = None, rows: Ints | slice = slice(None)) -> None:
        super().check(task, prob_for, rows)
        if not self.name.endswith("featureless"):
            task.features.check_text()

    def threads(self, task: Task) -> int | None:
        if callable(self.par_vals.get("exclude")):
            return None
        return core_count() if task.size * len(task.features.values) >= METHODS[self.name].heavy else 1

    def fit(self, training: Training) -> Predictor:
        return METHODS[self.name].fit(training, **self.par_vals)
