"""A user's function as a measure, whose arguments are told by their names."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.data.labels import label_array
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.experiments.portable import Portable
from cvwrapr_py.experiments.prediction import Prediction
from cvwrapr_py.tasks.task import Task

OFFERED = ("task", "model", "pred", "feats", "extra_args", "truth", "response", "prob")
_SCORES = ("y_score", "y_prob", "y_proba")  # scikit-learn's names for probabilities


@dataclass(frozen=True, eq=False)
class OwnFunction(Portable):
    """A user's function, and what each of its positional arguments gets."""

    function: Callable[..., Any]
    arguments: tuple[str, ...]
    extra_args: Mapping[str, Any]

    @classmethod
    def of(cls, function: Callable[..., Any], extra_args: Mapping[str, Any]) -> OwnFunction:
        parameters = inspect.signature(function).parameters.values()
        positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        names = tuple(p.name for p in positional if p.default is p.empty or p.name in (*OFFERED, *_SCORES))
        if len(names) == 2 and names[1] in ("truth", "y_true") and names[0] not in ("task", "model", "feats"):
            names = ("prob" if names[0] == "prob" else "response", "truth")
        elif len(names) == 2 and not {*names} & {"task", "model", "feats"} and not {*names} <= {*OFFERED} - {"pred"}:
            names = ("truth", "sorted prob" if names[1] in _SCORES else "prob" if names[1] == "prob" else "response")
        elif not names or not {*names} <= {*OFFERED}:
            names = {0: ("truth", "response"), 1: ("pred",), 5: OFFERED[:5]}.get(len(names), ())
        if not names:
            raise InputTypeError(f"A measure's function takes (truth, response), or arguments named from {OFFERED}.")
        return cls(function, names, extra_args)

    def __call__(self, pred: Prediction, task: Task | None, model: Callable[[], Any]) -> Any:
        def sorted_prob() -> Floats:
            columns = pred.prob.to_numpy()[:, np.argsort(label_array(pred.target.levels))]
            return columns[:, 1] if columns.shape[1] == 2 else columns

        offered = {
            "task": lambda: task,
            "model": model,
            "pred": lambda: pred,
            "feats": lambda: task and task.features.frame.take(pred.id),
            "extra_args": lambda: dict(self.extra_args),
            "sorted prob": sorted_prob,
        }
        value = self.function(*(offered[name]() if name in offered else getattr(pred, name) for name in self.arguments))
        if np.ndim(value) or np.asarray(value).dtype.kind not in "fiub":
            raise InputError(f"A measure's function must return one number, not a {type(value).__name__}.")
        return value

    @property
    def needs(self) -> tuple[str, ...]:
        return ("prob",) if {"prob", "sorted prob"} & {*self.arguments} else ()
