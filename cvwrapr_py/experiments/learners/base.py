"""A learner before it meets a task, the rows that it may see, and its fit."""

from __future__ import annotations

import functools
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.data.labels import label_text, match_labels
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.experiments.prediction import Prediction
from cvwrapr_py.measures.cvwrapr import predicted_class
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.tasks.features import Encoder, Features, Style
from cvwrapr_py.tasks.task import Target, Task

T = TypeVar("T")


class Training:
    """The rows that one fit may see, which may repeat. Fits to the same rows share their work through `once`.

    `y` numbers only the `classes` that these rows have.
    """

    def __init__(self, task: Task, rows: Ints, rng: RNG | None = None) -> None:
        self.task, self.rows, self._rng, self.y = task, rows, rng, task.y[rows]
        self.weights = None if task.weights is None else task.weights[rows]
        self._done: dict[Any, Any] = {}
        present = np.bincount(self.y) > 0 if task.class_levels else np.zeros(0, bool)
        self.classes = present.nonzero()[0]
        if not present.all():
            self.y = (np.cumsum(present) - 1)[self.y]

    @property
    def labels(self) -> list[Any]:
        return [self.task.class_levels[k] for k in self.classes]

    def stream(self) -> RNG:
        """The caller's stream, or else a new one that depends on nothing but the rows and their order."""
        return self._rng or RNG(zlib.crc32(self.rows.astype("<i8").tobytes()) >> 1)

    def seed(self) -> int:
        return int(self.stream().runif(1)[0] * (2**31 - 1))

    @functools.cached_property
    def groups(self) -> Ints | None:
        """What a learner's own folds must keep together: blocks, or else copies of a row."""
        if self.task.blocking is not None:
            return self.task.blocking[self.rows]
        return self.rows if np.bincount(self.rows).max() > 1 else None

    def once(self, key: Any, make: Callable[[], T]) -> T:
        if key not in self._done:
            self._done[key] = make()
        return self._done[key]

    def design(self, style: Style) -> tuple[Encoder, Floats]:
        """The coding that these rows give, and their matrix, which must not be changed."""
        encoder = self.once(style, lambda: self.task.features.encoder(style, self.rows))
        return encoder, self.once((style, "x"), lambda: encoder.matrix(self.task.features, self.rows))


class Predictor:
    """A fit. With `votes`, what `predict` gives only chooses the class, and `probabilities` costs more."""

    votes = False

    @property
    def fit(self) -> Any:
        """The underlying model, which users are given."""
        return self

    def predict(self, data: Features, rows: Ints) -> Floats:
        """Means, log relative risks, or (rows, the training set's classes) probabilities."""
        raise NotImplementedError

    def probabilities(self, data: Features, rows: Ints) -> Floats:
        return self.predict(data, rows)


@dataclass(frozen=True, eq=False)
class Constant(Predictor):
    value: Any

    def predict(self, data: Features, rows: Ints) -> Floats:
        return np.repeat(np.array([self.value], float), len(rows), axis=0)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Learner:
    """A method with its parameters. `makeLearner` and `makeTuneWrapper` make one."""

    id: str
    type: str
    predict_type: str = "response"
    predict_threshold: Any = None
    settings: tuple[tuple[str, Any], ...] = ()
    longer_id: str | None = None  # tells two learners apart whose ids the user did not choose

    @property
    def par_vals(self) -> dict[str, Any]:
        return dict(self.settings)

    def with_parameters(self, values: Mapping[str, Any]) -> Self:
        return replace(self, settings=tuple((self.par_vals | self._checked(values)).items()))

    def _checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def fit(self, training: Training) -> Predictor:
        raise NotImplementedError

    def threads(self, task: Task) -> int | None:
        """The threads that its splits are worth, or None for users' code."""
        return None

    @property
    def properties(self) -> frozenset[str]:
        """Of "multiclass", "prob", "weights" and "missings", those that it can handle."""
        raise NotImplementedError

    def check(self, task: Task, prob_for: str | None = None, rows: Ints | slice = slice(None)) -> None:
        """Refuse at once what would fail on every split. `prob_for` is what needs probabilities."""
        if self.type != task.type:
            raise InputError(f"{self.id} is a {self.type} learner, but the task is {task.type}.")
        if len(task.class_levels) > 2 and "multiclass" not in self.properties:
            raise InputError(f"{self.id} needs two classes, but the task has {len(task.class_levels)}.")
        if (prob_for or self.predict_type == "prob") and "prob" not in self.properties:
            raise InputError(
                f"{prob_for or 'predict_type'} needs probabilities, and {self.id} has no predict_proba. "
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

    def __repr__(self) -> str:
        lines = [f"Learner {self.id}", f"Type: {self.type}", f"Properties: {','.join(sorted(self.properties))}"]
        return "\n".join([*lines, f"Predict-Type: {self.predict_type}", f"Hyperparameters: {listing(self.par_vals)}"])


def listing(values: Mapping[str, Any], separator: str = ",") -> str:
    texts = {name: f"{v:.3g}" if isinstance(v, float) else label_text(v) for name, v in values.items()}
    return separator.join(f"{name}={text}" for name, text in texts.items())


class Fitted(NamedTuple):
    """A learner's fit, which predicts all of the task's classes: one that it never saw has probability 0."""

    learner: Learner
    target: Target
    classes: Ints
    predictor: Predictor

    @classmethod
    def of(cls, learner: Learner, training: Training) -> Fitted:
        predictor = Constant([1.0]) if len(training.classes) == 1 else learner.fit(training)
        return cls(learner, training.task.target, training.classes, predictor)

    def values(self, data: Features, rows: Ints, prob: bool = False) -> Floats:
        count = len(self.target.levels)
        if not len(rows):
            return np.empty((0, count) if count else 0)
        if "missings" not in self.learner.properties:
            data.check_complete(rows, self.learner.id)
        values = (self.predictor.probabilities if prob else self.predictor.predict)(data, rows)
        if (undefined := np.isnan(values)).any():
            row = rows[undefined.nonzero()[0][0]]
            raise InputError(f"{self.learner.id} predicts NaN for row {row}. Is a value missing in that row?")
        if len(self.classes) == count:
            return values
        spread = np.zeros((len(rows), count))
        spread[:, self.classes] = values
        return spread

    def prediction(self, data: Features, rows: Ints, y: Any, prob: bool = False) -> Prediction:
        """`prob` asks for probabilities too, and leaves the predicted classes as they would be without."""
        learner, asked = self.learner, self.learner.predict_type == "prob"
        values, y = self.values(data, rows, asked), None if y is None else y[rows]
        if not self.target.levels:
            return Prediction(self.target, "response", rows, y, values)
        probabilities = values if asked or not self.predictor.votes else self.values(data, rows, True) if prob else None
        if learner.predict_threshold is not None:
            values = values / np.maximum(learner.thresholds(self.target), 1e-300)
        chosen = predicted_class(values[:, :, None])[:, 0]
        return Prediction(self.target, "prob" if prob or asked else "response", rows, y, chosen, probabilities)


def spread_of(x: Floats) -> tuple[Floats, Floats]:
    """Each column's mean, and its variance over n - 1, which is exactly 0 if it is constant."""
    shifted = x - x[0]
    rest = np.einsum("ij->j", shifted) / len(x)
    shifted -= rest
    return x[0] + rest, np.einsum("ij,ij->j", shifted, shifted) / max(len(x) - 1, 1)
