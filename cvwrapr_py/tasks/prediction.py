"""Predictions beside the truth, for one model or for all splits of a resampling."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.result import Result
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.errors import InputError
from cvwrapr_py.tasks.held_out import HeldOutScores
from cvwrapr_py.tasks.task import Target

if TYPE_CHECKING:
    import pandas as pd

_SUM = "-SUM-"


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Result):
    """`truth` and `response` are labels or numbers, `prob` has a column for each class, and `data` has all.

    `y` and `predicted` hold classes as codes. `id` is each row's 0-based position, and `iter` its split, from 1.
    """

    target: Target
    predict_type: str
    id: Ints
    y: Any
    predicted: Any
    probabilities: Floats | None = None
    iter: Ints | None = None

    @classmethod
    def joined(cls, parts: Sequence[Prediction], labels: Sequence[int], y: Any) -> Prediction:
        rows = np.concatenate([part.id for part in parts])
        known = [part.probabilities for part in parts if part.probabilities is not None]
        return cls(
            parts[0].target,
            parts[0].predict_type,
            rows,
            y[rows],
            np.concatenate([part.predicted for part in parts]),
            np.concatenate(known) if len(known) == len(parts) else None,
            np.repeat(labels, [len(part) for part in parts]),
        )

    def by_split(self) -> list[Prediction]:
        if self.iter is None:
            return [self]
        every, parts = np.arange(len(self)), []
        for rows in np.split(every, np.flatnonzero(np.diff(self.iter)) + 1):
            prob = None if self.probabilities is None else self.probabilities[rows]
            parts.append(
                Prediction(self.target, self.predict_type, self.id[rows], self.y[rows], self.predicted[rows], prob)
            )
        return parts

    def __len__(self) -> int:
        return len(self.id)

    @property
    def truth(self) -> Any:
        """None for new data that has no target."""
        return None if self.y is None else self.target.labels(self.y)

    @property
    def response(self) -> Any:
        """Classes, means, or for survival the log relative risk."""
        return self.target.labels(self.predicted)

    @property
    def prob(self) -> pd.DataFrame:
        import pandas as pd

        if self.probabilities is None:
            raise InputError(
                "There are no probabilities. Make a classifier with makeLearner(..., predict_type='prob')."
            )
        return pd.DataFrame(self.probabilities, columns=list(self.target.levels), copy=True)

    def held_out_scores(self) -> HeldOutScores:
        """What `roc` takes from it."""
        target = self.target
        if len(target.levels) != 2:
            raise InputError("An ROC curve needs a task with two classes.")
        scores, positive = self.prob.to_numpy()[:, 1], None if target.guessed else target.positive
        return HeldOutScores("predictions", scores, self.id, int(self.id.max()) + 1, target.levels, self.y, positive)

    def to_frame(self) -> pd.DataFrame:
        """mlr's columns: `id`, `truth`, `prob.<class>` if asked for, `response`, and `iter` after resampling."""
        import pandas as pd

        levels = list(self.target.levels)

        def shown(values: Any) -> Any:
            return pd.Categorical.from_codes(values, levels) if levels else values

        columns: dict[str, Any] = {"id": self.id}
        if self.y is not None and self.target.type == "surv":
            columns |= {"truth.time": self.y.time, "truth.event": self.y.event}
        elif self.y is not None:
            columns["truth"] = shown(self.y)
        if self.predict_type == "prob" and self.probabilities is not None:
            columns |= {f"prob.{label_text(level)}": self.probabilities[:, k] for k, level in enumerate(levels)}
        columns["response"] = shown(self.predicted)
        return pd.DataFrame(columns if self.iter is None else columns | {"iter": self.iter}, copy=True)

    @property
    def data(self) -> pd.DataFrame:
        return self.to_frame()

    def __getitem__(self, column: Any) -> Any:
        return self.to_frame()[column]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.response, dtype)

    def counts(self) -> Ints:
        """Rows by true class and predicted class."""
        if not (k := len(self.target.levels)) or self.y is None:
            raise InputError("A confusion matrix needs a classification task, and the true classes.")
        return np.bincount(self.y * k + self.predicted, minlength=k * k).reshape(k, k)

    @property
    def conf_mat(self) -> pd.DataFrame:
        """Truth is in the rows. The last row and column sum the errors."""
        import pandas as pd

        counts = self.counts()
        errors = counts - np.diag(counts.diagonal())
        table = np.block([[counts, errors.sum(axis=1)[:, None]], [errors.sum(axis=0), errors.sum()]])
        labels = [*self.target.levels, _SUM]
        return pd.DataFrame(table, pd.Index(labels, name="true"), pd.Index(labels, name="predicted"))

    def plot(self, *, ax: Any = None, **titles: Any) -> Any:
        """The confusion matrix. It takes `xlab`, `ylab` and `main`."""
        from cvwrapr_py.plotting.scores import plot_confusion

        return plot_confusion(self.counts(), [label_text(level) for level in self.target.levels], ax, titles)

    def _printout(self, digits: int) -> list[str]:
        lines = [f"Prediction: {len(self)} observations", f"predict.type: {self.predict_type}"]
        lines += [*self.target.positive_lines(), self.to_frame().head(6).to_string(index=False)]
        return [*lines, f"... ({len(self)} rows)"] if len(self) > 6 else lines
