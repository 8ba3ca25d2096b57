"""What kfoldcv and cv_glmnet ask of the engine: a path fitted to all rows, and each fold scored on its grid."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, read_only
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.cv.predmat import GroupedDeviances, PredMat
from cvwrapr_py.engine.evaluate import Outcome, Point, evaluate
from cvwrapr_py.engine.fitted import Predictions
from cvwrapr_py.engine.protocol import Learner
from cvwrapr_py.engine.runner import Run
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.measures.scores import Score
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.splits.folds import Folds
from cvwrapr_py.tasks.dataset import Dataset
from cvwrapr_py.tasks.task import Task


def users_fit(said: Predictions) -> Any:
    """What `train_fun` returned, or for a learner on a table its trained model."""
    return said.fitted.model.fit if said.data is None else said.trained()


@dataclass(frozen=True)
class Keep:
    """Keeps a fold's predictions on a `scale` ("response" or "link") if there is one, and its fit if asked."""

    scale: str | None = None
    fits: bool = False

    def __call__(self, said: Predictions) -> tuple[Floats | None, Any]:
        fit = users_fit(said) if self.fits else None
        if self.scale is None:
            return None, fit
        return said.own if self.scale == "link" else said.compact, fit


def check_room(truth: Dataset, folds: Folds, points: int, keep: Keep) -> None:
    """For the folds' scores at so many points, and for their predictions if those are kept."""
    check_fits(4.0 * len(folds.splits) * points, f"Scoring {len(folds.splits):,} folds at {points:,} points")
    if keep.scale:
        request = f"Keeping the predictions (keep=True) of {len(truth):,} rows at {points:,} points"
        check_fits(2.0 * len(truth) * len(folds.rounds) * points * (truth.width or 1), request)


class Validated(NamedTuple):
    """The fit to all rows, its grid, and each fold's outcome on that grid."""

    fit: Any
    grid: Floats
    outcomes: list[Outcome]

    @property
    def scores(self) -> list[Score]:
        return [outcome.scores[0] for outcome in self.outcomes]


def cross_validate(
    learner: Learner,
    task: Task,
    folds: Folds,
    measure: Measure,
    keep: Keep,
    run: Run,
    planned: int,
    points: Sequence[Point] = ({},),
) -> Validated:
    """`planned` is the most points that are known to be asked for before anything is fitted."""

    def check_fit(whole: Predictions) -> None:
        check_room(task.truth, folds, 1 if whole.grid is None else len(whole.grid), keep)
        fit = whole.fitted.model.fit
        if keep.fits and isinstance(path := getattr(fit, "glmnet_fit", fit), GlmnetFit):
            size = (path.path.coefs.size + 4 * path.path.a0.size) * (2 if path.relaxed else 1)
            check_fits(len(folds.splits) * size, f"save_cvfits=True, with {len(folds.splits):,} folds,")

    check_room(task.truth, folds, planned, keep)
    scores = evaluate(learner, task, folds.splits, [measure], run, points=points, keep=keep, whole=check_fit)
    assert scores.whole is not None
    grid = np.zeros(1) if scores.whole.grid is None else scores.whole.grid
    return Validated(users_fit(scores.whole), grid, [outcome for (outcome,) in scores.outcomes])


def held_out(
    outcomes: Sequence[Outcome],
    folds: Folds,
    truth: Dataset,
    measure: Measure | None,
    scale: str = "response",
    columns: slice = slice(None),
) -> Any:
    """The kept predictions in the order of the rows, with NaN for an untested row. Several rounds give a tuple."""

    def one_round(positions: range) -> PredMat:
        blocks = [outcomes[k].kept[0][..., columns] for k in positions]
        values = np.full((folds.n, *blocks[0].shape[1:]), np.nan)
        for k, block in zip(positions, blocks, strict=True):
            values[folds.splits[k].test] = block
        scores, cvraw, grouped = [score for k in positions for score in outcomes[k].scores], None, None
        if measure is not None and measure.kind == "training":
            cvraw = np.array([score.total[columns] for score in scores])
        if cvraw is not None and scores[0].deviances is not None and folds.is_repeated:
            deviances = np.array([score.deviances for score in scores])[..., columns]
            grouped = GroupedDeviances(deviances, truth.y, truth.weights, folds.codes_of(positions))
        return PredMat(read_only(values), truth.labels, scale=scale, cvraw=cvraw, grouped_deviances=grouped)

    matrices = tuple(map(one_round, folds.rounds))
    return matrices if len(matrices) > 1 else matrices[0]
