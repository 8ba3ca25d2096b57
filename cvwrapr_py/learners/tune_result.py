"""What a search found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cvwrapr_py.base.arguments import choice
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.printing import figure
from cvwrapr_py.base.result import Result
from cvwrapr_py.engine.protocol import Learner, listing
from cvwrapr_py.measures.measure import Measure


@dataclass(frozen=True, eq=False, repr=False)
class TuneResult(Result):
    """`x` is the best point, `y` its scores by measure, and `learner` has it set. `opt_path` has every point."""

    learner: Learner
    points: tuple[dict[str, Any], ...]
    measures: tuple[Measure, ...]
    scores: Floats
    errors: tuple[str | None, ...]
    index: int
    notes: tuple[str, ...]

    _dispensable = ("learner", "points")

    @property
    def x(self) -> dict[str, Any]:
        return dict(self.points[self.index])

    @property
    def y(self) -> pd.Series:
        return pd.Series(self.scores[self.index], [measure.id for measure in self.measures], copy=True)

    @property
    def best(self) -> float:
        return float(self.scores[self.index, 0])

    def to_frame(self) -> pd.DataFrame:
        """A row for each point, with its scores and any error."""
        scores = pd.DataFrame(self.scores, columns=[measure.id for measure in self.measures])
        return pd.concat([pd.DataFrame(self.points), scores], axis=1).assign(error=self.errors)

    @property
    def opt_path(self) -> pd.DataFrame:
        return self.to_frame()

    def plot(self, x: str | None = None, measure: str | None = None, *, ax: Any = None, **titles: str | None) -> Any:
        """Plot the score against one parameter, with a line for each setting of the others and the best point marked.

        Parameters
        ----------
        x : str, optional
            The parameter on the horizontal axis, by default the one with the most values.
        measure : str, optional
            The measure's id, by default the first.
        ax : Axes, optional
            Where to draw.
        **titles
            `xlab`, `ylab` and `main`.

        Returns
        -------
        Axes
        """
        from cvwrapr_py.plotting.searches import plot_search

        names = list(self.points[0])
        if x is None:
            x = max(names, key=lambda name: len({repr(point[name]) for point in self.points}))
        along, id = choice(x, "x", names), measure_id(measure, self.measures)
        others = [listing({name: v for name, v in point.items() if name != along}, ", ") for point in self.points]
        scores = self.scores[:, [known.id for known in self.measures].index(id)]
        return plot_search([point[along] for point in self.points], scores, others, self.index, (along, id), ax, titles)

    def _printout(self, digits: int) -> list[str]:
        scores = score_line(self.measures, self.scores[self.index])
        return ["Tune result:", f"Op. pars: {listing(self.x, '; ')}", scores, *self.notes]


def score_line(measures: Sequence[Measure], scores: Floats) -> str:
    texts = (f"{score:.7f}" if abs(score) >= 1e-4 or not score else figure(score) for score in scores)
    return ",".join(f"{measure.label}={text}" for measure, text in zip(measures, texts, strict=True))


def measure_id(measure: Any, measures: Sequence[Measure]) -> str:
    ids = [known.id for known in measures]
    return ids[0] if measure is None else choice(getattr(measure, "id", measure), "measure", ids)
