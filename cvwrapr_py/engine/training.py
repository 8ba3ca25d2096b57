"""The rows that one fit may see."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.split import Split
from cvwrapr_py.tasks.task import Task

if TYPE_CHECKING:
    from cvwrapr_py.tasks.features import Encoder, Style

T = TypeVar("T")


class Memo:
    """Python 3.11's `cached_property` holds one lock for all instances, which would make threads take turns."""

    def __init__(self) -> None:
        self._done: dict[Any, Any] = {}

    def once(self, key: Any, make: Callable[[], T]) -> T:
        if key not in self._done:
            self._done[key] = make()
        return self._done[key]


class Training(Memo):
    """The training rows of a split, which may repeat. Fits to the same rows share their work through `once`.

    `position` is the split's place among those that the learner was bound to. `rng` is a stream to continue, or a seed.
    """

    def __init__(self, task: Task, split: Split, position: int | None = None, rng: RNG | int | None = None) -> None:
        super().__init__()
        self.task, self.split, self.position, self._rng = task, split, position, rng

    @classmethod
    def of(cls, task: Task, rows: Ints, rng: RNG | int | None = None) -> Training:
        """For a single fit, outside any resampling."""
        return cls(task, Split(None, task.size, given_train=rows), rng=rng)

    @property
    def rows(self) -> Ints:
        return self.once("rows", lambda: self.split.train)

    @property
    def weights(self) -> Floats | None:
        return None if self.task.weights is None else self.task.weights[self.rows]

    @property
    def classes(self) -> Ints:
        """The positions, among the task's classes, of those that these rows have."""
        if not self.task.class_levels:
            return np.zeros(0, np.int64)
        return self.once("classes", lambda: np.bincount(self.task.y[self.rows]).nonzero()[0])

    @property
    def labels(self) -> list[Any]:
        return [self.task.class_levels[k] for k in self.classes]

    @property
    def y(self) -> Any:
        """Numbers, a Surv, or codes that count only `classes`."""

        def own() -> Any:
            y = self.task.y[self.rows]
            return y if len(self.classes) == len(self.task.class_levels) else np.searchsorted(self.classes, y)

        return self.once("y", own)

    def stream(self) -> RNG:
        """The caller's stream, or else a new one that depends on nothing but the seed, or the rows and their order."""
        if isinstance(self._rng, RNG):
            return self._rng
        return RNG(zlib.crc32(self.rows.astype("<i8").tobytes()) >> 1 if self._rng is None else self._rng)

    def seed(self) -> int:
        return int(self.stream().runif(1)[0] * (2**31 - 1))

    @property
    def groups(self) -> Ints | None:
        """What a learner's own folds must keep together: blocks, or else copies of a row."""
        if self.task.blocking is not None:
            return self.task.blocking[self.rows]
        return self.rows if np.bincount(self.rows).max() > 1 else None

    def design(self, style: Style) -> tuple[Encoder, Floats]:
        """The coding that these rows give, and their matrix, which must not be changed."""
        encoder = self.once(style, lambda: self.task.features.encoder(style, self.rows))
        return encoder, self.once((style, "x"), lambda: encoder.matrix(self.task.features, self.rows))
