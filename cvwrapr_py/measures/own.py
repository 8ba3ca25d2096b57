"""A user's function as a measure, whose arguments are told by their names."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.portable import Portable
from cvwrapr_py.data.labels import label_array
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.tasks.prediction import Prediction
from cvwrapr_py.tasks.task import Task

OFFERED = ("task", "model", "pred", "feats", "extra_args", "truth", "response", "prob")
# scikit-learn's names for probabilities. Before version 1.8, its log losses called them y_pred.
_SCORES, _LOG_LOSSES = ("y_score", "y_prob", "y_proba"), ("log_loss", "d2_log_loss_score")


def _roles(function: Callable[..., Any], names: tuple[str, ...]) -> tuple[str, ...]:
    """What each positional argument gets."""
    if not names:  # it takes *args
        return ("truth", "response")
    if getattr(getattr(function, "func", function), "__name__", None) in _LOG_LOSSES:
        return ("truth", "sorted prob")
    if set(names) <= set(OFFERED) and set(names) != {"truth", "pred"}:
        return names
    if len(names) == 5:  # mlr's, under other names
        return OFFERED[:5]
    if len(names) != 2:
        raise InputTypeError(f"A measure's function takes (truth, response), or arguments named from {OFFERED}.")
    swapped = names[1] in ("truth", "y_true")
    other = names[0] if swapped else names[1]
    role = "sorted prob" if other in _SCORES else "prob" if other == "prob" else "response"
    return (role, "truth") if swapped else ("truth", role)


@dataclass(frozen=True, eq=False)
class OwnFunction(Portable):
    """`weight_argument` is the name under which it takes the rows' weights, if it does.

    Equal weights are passed only if it `needs_weights`, so that a default stands.
    """

    function: Callable[..., Any]
    arguments: tuple[str, ...]
    extra_args: Mapping[str, Any]
    weight_argument: str | None = None
    needs_weights: bool = False

    @classmethod
    def of(cls, function: Callable[..., Any], extra_args: Mapping[str, Any]) -> OwnFunction:
        parameters = dict(inspect.signature(function).parameters)
        weights = next((name for name in ("sample_weight", "weights") if name in parameters), None)
        required = weights is not None and parameters[weights].default is inspect.Parameter.empty
        names = tuple(
            name
            for name, p in parameters.items()
            if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
            and name != weights
            and (p.default is p.empty or name in (*OFFERED, *_SCORES))
        )
        return cls(function, _roles(function, names), extra_args, weights, required)

    def __call__(self, pred: Prediction, weights: Floats, task: Task | None, model: Callable[[], Any]) -> float:
        def sorted_prob() -> Floats:
            columns = pred.prob.to_numpy()[:, np.argsort(label_array(pred.target.levels))]
            return columns[:, 1] if columns.shape[1] == 2 else columns

        offered = {
            "task": lambda: task,
            "model": model,
            "pred": lambda: pred,
            "feats": lambda: task and task.predictors and task.features.frame.take(pred.id),
            "extra_args": lambda: dict(self.extra_args),
            "sorted prob": sorted_prob,
        }
        arguments = [offered[name]() if name in offered else getattr(pred, name) for name in self.arguments]
        named = (
            {self.weight_argument: weights.copy()}
            if self.weight_argument and (self.needs_weights or np.ptp(weights))
            else {}
        )
        value = self.function(*arguments, **named)
        if np.ndim(value) or np.asarray(value).dtype.kind not in "fiub":
            raise InputError(f"A measure's function must return one number, not a {type(value).__name__}.")
        return float(value)

    @property
    def needs(self) -> tuple[str, ...]:
        return ("prob",) if "prob" in self.arguments or "sorted prob" in self.arguments else ()
