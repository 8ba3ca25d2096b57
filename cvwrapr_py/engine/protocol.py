"""The one protocol between the engine and a learner: `Learner.bind`, `Trainer.fit` and `Model.predict`."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.result import Result
from cvwrapr_py.data.labels import label_text, match_labels
from cvwrapr_py.engine.training import Training
from cvwrapr_py.errors import FitWarning, InputError, InputTypeError, warn
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.measures.choice import needs_prob
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.splits.split import Split
from cvwrapr_py.tasks.dataset import Dataset
from cvwrapr_py.tasks.task import Target, Task

if TYPE_CHECKING:
    from cvwrapr_py.tasks.features import Features


class Model:
    """One fit. It writes `predict`, and also `grid` and `predict_path` if it holds a whole path.

    `data` is the task's features or new ones, and is None for a learner that holds its own x.
    """

    @property
    def fit(self) -> Any:
        """The underlying model, which users are given."""
        return self

    @property
    def link_family(self) -> str | Family | None:
        """The family on whose link scale it predicts, or None for the response scale."""
        return None

    @property
    def votes(self) -> bool:
        """Whether what `predict` gives only chooses the class, so that `probabilities` must be asked."""
        return False

    def predict(self, data: Features, rows: Ints) -> Floats:
        """A number for each row, or (rows, the training set's classes) probabilities."""
        raise NotImplementedError

    def probabilities(self, data: Features, rows: Ints) -> Floats:
        return self.predict(data, rows)

    @property
    def grid(self) -> Floats | None:
        """The values of its path, from the simplest model to the most complex."""
        return None

    def predict_path(self, data: Any, rows: Ints, grid: Floats | None, prob: bool) -> Floats:
        """Predictions with a last axis for `grid`. With None, that axis has the one point at which it predicts."""
        return (self.probabilities if prob else self.predict)(data, rows)[..., None]

    def coef(self, **at: Any) -> Any:
        """Its coefficients by name, at the point at which it predicts."""
        if not hasattr(self.fit, "coef") or self.fit is self:
            raise InputTypeError(f"A {type(self.fit).__name__} has no coefficients.")
        return self.fit.coef(**at)

    @property
    def search(self) -> Any:
        """The TuneResult that chose its parameters, if there is one."""
        return None

    def detached(self) -> Model:
        """The model for a user to keep: it predicts new rows, and holds none of what the splits shared."""
        return self

    # The rest are fast routes, which only change time and memory.

    def row_pieces(self, rows: Ints, grid: Floats | None) -> Iterator[tuple[Ints, Floats]] | None:
        """Some of the task's rows at a time with their predictions, which then stay in the cache."""
        return None

    def grid_pieces(self, rows: Ints, grid: Floats | None) -> Iterator[Floats] | None:
        """Predictions for some points at a time, so that scoring all rows takes little room."""
        return None

    def squared_errors(self, truth: Dataset, rows: Ints, grid: Floats | None) -> Floats | None:
        """The mean squared error of rows of positive weight, if it is known with no predictions."""
        return None


class Trainer:
    """Fits any rows of one task."""

    @property
    def batch_size(self) -> int:
        """How many training sets it would like to see at once in `prepare`."""
        return 1

    def prepare(self, trainings: Sequence[Training]) -> None:
        """Fit several training sets together, and leave the results in their `once` for `fit` to find."""

    def fit(self, training: Training) -> Model:
        raise NotImplementedError


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Learner(Trainer, Result):
    """A method with its parameters, before it meets a task. `makeLearner` and `makeTuneWrapper` make one.

    `type` is the type of task that it suits, or None for any.
    """

    id: str
    type: str | None = None
    predict_type: str = "response"
    predict_threshold: Any = None
    settings: tuple[tuple[str, Any], ...] = ()
    longer_id: str | None = None  # tells two learners apart whose ids the user did not choose

    @property
    def par_vals(self) -> dict[str, Any]:
        return dict(self.settings)

    def with_parameters(self, values: Mapping[str, Any]) -> Self:
        return replace(self, settings=tuple((self.par_vals | self._checked(values)).items())) if values else self

    def _checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        raise InputTypeError(f"{self.id} has no parameters, so not {next(iter(values))!r}.")

    @property
    def properties(self) -> frozenset[str]:
        """Of "multiclass", "prob", "weights" and "missings", those that it can handle."""
        return frozenset({"multiclass", "prob", "weights", "missings"})

    @property
    def path_parameters(self) -> tuple[str, ...]:
        """The parameters for which one fit predicts at many values, through `Model.predict_path`."""
        return ()

    def along(self, name: str, values: Floats) -> Learner:
        """The learner whose one fit covers all these values of one of `path_parameters`."""
        return self

    def bind(self, task: Task, splits: Sequence[Split], threads: int) -> Trainer:
        """Do the work that these splits share."""
        return self

    def threads(self, task: Task) -> int | None:
        """The threads that its splits are worth, or None for users' code, which may not be safe on threads."""
        return None

    def has_room(self, threads: int, splits: int) -> bool:
        """Whether its fit to all rows may run beside those to the splits."""
        return False

    @property
    def reads(self) -> Collection[str] | None:
        """The columns that its fits use, or None for all the features."""
        return None

    def target_names(self) -> tuple[str, ...] | None:
        """The columns that it predicts, if it names them itself."""
        return None

    def scored_family(self, task: Task) -> str | Family:
        """The family whose deviance measures it."""
        return task.truth.family

    def tuning_measure(self, task: Task) -> Measure | None:
        """What it tunes itself by, if it does."""
        return None

    def check(self, task: Task, measures: Sequence[Measure] = (), rows: Ints | slice = slice(None)) -> None:
        """Refuse at once what would fail on every split."""
        if self.type not in (None, task.type):
            raise InputError(f"{self.id} is a {self.type} learner, but the task is {task.type}.")
        if len(task.class_levels) > 2 and "multiclass" not in self.properties:
            raise InputError(f"{self.id} needs two classes, but the task has {len(task.class_levels)}.")
        prob_for = needs_prob(measures) or ("predict_type" if self.predict_type == "prob" else None)
        if prob_for and task.type != "classif":
            raise InputError(f"{prob_for} needs probabilities of classes, but the task is {task.type}.")
        if prob_for and "prob" not in self.properties:
            raise InputError(
                f"{prob_for} needs probabilities, and {self.id} has no predict_proba. "
                "Wrap it in scikit-learn's CalibratedClassifierCV."
            )
        if "missings" not in self.properties:
            task.features.check_complete(rows, self.id)
        if task.weights is not None and "weights" not in self.properties:
            warn(FitWarning(f"The task has weights, but {self.id} cannot use them."))
        if self.predict_threshold is not None:
            self.thresholds(task.target)

    def thresholds(self, target: Target) -> Floats:
        """The class whose probability is largest relative to its threshold is predicted."""
        given, levels = self.predict_threshold, target.levels
        if isinstance(given, float) and len(levels) == 2:
            return np.where(np.arange(2) == target.positive, given, 1 - given)
        if isinstance(given, float) or None in (positions := match_labels(levels, list(given))):
            raise InputError(f"predict_threshold must be a dict with a number for each of {list(levels)}.")
        return np.array(list(given.values()))[np.array(positions)]

    def to_frame(self) -> Any:
        """One row: its id and its parameters."""
        import pandas as pd

        return pd.DataFrame([{"learner": self.id} | self.par_vals])

    def _printout(self, digits: int) -> list[str]:
        return [
            f"Learner {self.id}",
            f"Type: {self.type or 'any'}",
            f"Properties: {','.join(sorted(self.properties))}",
            f"Predict-Type: {self.predict_type}",
            f"Hyperparameters: {listing(self.par_vals)}",
        ]


def listing(values: Mapping[str, Any], separator: str = ",") -> str:
    texts = {name: f"{v:.3g}" if isinstance(v, float) else label_text(v) for name, v in values.items()}
    return separator.join(f"{name}={text}" for name, text in texts.items())


@dataclass(frozen=True, eq=False)
class ConstantModel(Model):
    """The same prediction for every row, at every point."""

    value: Any

    def predict(self, data: Features, rows: Ints) -> Floats:
        return np.repeat(np.array([self.value], float), len(rows), axis=0)

    def predict_path(self, data: Any, rows: Ints, grid: Floats | None, prob: bool) -> Floats:
        return super().predict_path(data, rows, None, prob).repeat(1 if grid is None else len(grid), axis=-1)
