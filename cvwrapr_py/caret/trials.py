"""The engine's outcomes for all candidates and splits, as caret's tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.caret.control import TrainControl
from cvwrapr_py.caret.fit import Failure
from cvwrapr_py.caret.grids import Point, grid_frame
from cvwrapr_py.caret.scoring import HeldOut, Kept, Scoring, mean_and_sd
from cvwrapr_py.engine.evaluate import Scores
from cvwrapr_py.errors import InputError
from cvwrapr_py.splits.split import Split

_IN_THE_BAG = 1 - np.exp(-1)


class Trials:
    """With `apparent`, the first split trains and tests on all rows, as the .632 rule needs."""

    def __init__(self, scoring: Scoring, splits: Sequence[Split], points: Sequence[Point], apparent: bool) -> None:
        self.scoring, self.splits, self.points, self._first = scoring, splits, points, int(apparent)
        self.failures: list[Failure] = []
        self._scores: dict[str, Floats] = {}
        self._fits: list[tuple[int, list[int], Kept]] = []

    def add(self, scores: Scores, places: Sequence[int]) -> None:
        """`places` are the positions, among all points, of those that were evaluated."""
        for k, outcomes in enumerate(scores.outcomes):
            for candidate, outcome in zip(scores.candidates, outcomes, strict=True):
                points = [places[place] for place in candidate.places]
                if outcome.error is not None:
                    self.failures.append(Failure(self.splits[k].label, tuple(points), outcome.error))
                    continue
                self._fits.append((k, points, outcome.kept))
                for name, values in (outcome.kept.scores or {}).items():
                    if name not in self._scores:
                        self._scores[name] = np.full((len(self.splits), len(self.points)), np.nan)
                    self._scores[name][k, points] = values

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._scores)

    def _held_out(self, point: int) -> list[tuple[int, HeldOut]]:
        """On each split that has predictions at this point."""
        return [
            (k, kept.held_out.at(points.index(point)))
            for k, points, kept in self._fits
            if k >= self._first and kept.held_out is not None and point in points
        ]

    def _pool(self, sound: Sequence[int]) -> None:
        """One score for all held-out rows together, in place of one for each split."""
        for point in sound:
            pooled = HeldOut.joined([held_out for _, held_out in self._held_out(point)])
            for name, values in self.scoring.score(pooled).items():
                self._scores.setdefault(name, np.full((1, len(self.points)), np.nan))[0, point] = values[0]

    def results(self) -> pd.DataFrame:
        """A candidate that failed on a split has no score, since the other splits may be the easy ones."""
        failed = sorted({point for failure in self.failures for point in failure.candidates})
        if self.scoring.pooled:
            self._pool(np.setdiff1d(np.arange(len(self.points)), failed).tolist())
        if not self._scores:
            raise InputError(f"{self.scoring.method} could not be scored. {self.failures[0]}")
        grid, means, others = grid_frame(self.points), {}, {}
        if taken := {*grid, "Resample"} & set(self._scores):
            raise InputError(f"summaryFunction returns {taken.pop()!r}, which is the name of another column.")
        for name, scores in self._scores.items():
            means[name], spread = mean_and_sd(scores[self._first :])
            if not self.scoring.pooled:
                others[f"{name}SD"] = spread
        if self._first:
            for name, scores in self._scores.items():
                means[name] = _IN_THE_BAG * means[name] + (1 - _IN_THE_BAG) * scores[0]
                others[f"{name}Apparent"] = scores[0].copy()
        for column in (*means.values(), *others.values()):
            column[failed] = np.nan
        return pd.DataFrame(dict(grid.items()) | means | others)

    def _predictions(self, points: Sequence[int]) -> pd.DataFrame:
        parts = [(k, point, held_out) for point in points for k, held_out in self._held_out(point)]
        parts.sort(key=lambda part: part[0])
        sizes = [len(held_out.rows) for _, _, held_out in parts]
        frame = self.scoring.frame(HeldOut.joined([held_out for _, _, held_out in parts]))
        grid = grid_frame(self.points).take(np.repeat([point for _, point, _ in parts], sizes))
        frame = pd.concat([frame, grid.reset_index(drop=True)], axis=1)
        if self.scoring.pooled:
            return frame
        return frame.assign(Resample=np.repeat([self.splits[k].label for k, _, _ in parts], sizes))

    def tables(self, results: pd.DataFrame, order: list[int], chosen: int, control: TrainControl) -> dict[str, Any]:
        """The fields of a train result, with the candidates in `order`."""
        place = {point: k for k, point in enumerate(order)}
        counts = [
            kept.counts[points.index(chosen)]
            for k, points, kept in self._fits
            if k >= self._first and kept.counts is not None and chosen in points
        ]
        saved = [chosen] if control.savePredictions == "final" else order
        return {
            "results": results.take(order).reset_index(drop=True),
            "chosen": place[chosen],
            "tuned": self.points[chosen],
            "perfNames": self.names,
            "scores": np.stack(list(self._scores.values()), axis=-1)[self._first :, order],
            "pred": self._predictions(saved) if self.scoring.saving else None,
            "counts": np.sum(counts, axis=0) if counts else None,
            "failures": tuple(
                f._replace(candidates=tuple(map(place.__getitem__, f.candidates))) for f in self.failures
            ),
        }
