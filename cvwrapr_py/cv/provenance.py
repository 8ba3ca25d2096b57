"""What a result remembers of its inputs, so that `compare` can tell why R's differs."""

from __future__ import annotations

from typing import Any, NamedTuple

from cvwrapr_py.cv.scoring import by_row, is_scored
from cvwrapr_py.families.distributions import family_kind
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.measures.scores import Score
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.folds import Folds
from cvwrapr_py.tasks.dataset import Dataset


class Provenance(NamedTuple):
    """`state` is the random state that the folds were drawn from, if they were.

    `unscored` counts the folds with no score, and `events` is the weight of events per row.
    """

    family: str
    rows: int
    folds: int
    state: Any
    grouped: bool
    cox_scale: str
    unscored: int
    events: float
    traits: tuple[str, ...]


def state_before_folds(foldid: Any, groups: Any, repeats: int, rng: RNG | None) -> Any:
    """In floats, since R's integers lack one 32-bit value."""
    return stream(rng).state.astype(float) if foldid is None and groups is None and repeats == 1 else None


def provenance(measure: Measure, data: Dataset, folds: Folds, scores: list[Score], state: Any = None) -> Provenance:
    cox, binomial = data.family == "cox", getattr(data.family, "is_binomial", False)
    traits = {
        "zero counts": data.family == "poisson" and not data.y.all(),
        "offset": data.offset is not None,
        "strata": cox and len(data.y.strata_levels) > 1,
        "labels or counts": binomial and (data.weights is not data.given_weights or data.labels not in (None, (0, 1))),
    }
    unscored = 0 if by_row(measure) else sum(not (score.weight and is_scored(score)) for score in scores)
    return Provenance(
        family_kind(data.family),
        len(data),
        len(folds.splits),
        state,
        measure.grouped,
        measure.cox_scale,
        unscored,
        float(data.weights @ data.y.event / len(data)) if cox else 0.0,
        tuple(name for name, present in traits.items() if present),
    )
