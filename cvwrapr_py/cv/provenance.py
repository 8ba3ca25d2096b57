"""What a result remembers of its inputs, so that `compare` can tell why R's differs."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.cv.scoring import Scorer
from cvwrapr_py.families.distributions import family_kind
from cvwrapr_py.measures.scores import Score
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.folds import Folds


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


def state_before_folds(foldid: Any, groups: Any, rng: RNG | None) -> Any:
    """In floats, since R's integers lack one 32-bit value."""
    return stream(rng).state.astype(float) if foldid is None and groups is None else None


def provenance(scorer: Scorer, folds: Folds, scores: list[Score], state: Any = None) -> Provenance:
    data = scorer.data
    cox, binomial = data.family == "cox", getattr(data.family, "is_binomial", False)
    traits = {
        "zero counts": data.family == "poisson" and not data.y.all(),
        "offset": data.offset is not None,
        "strata": cox and len(data.y.strata_levels) > 1,
        "labels or counts": binomial and (data.weights is not data.given_weights or data.labels not in (None, (0, 1))),
    }
    unscored = 0 if scorer.by_row else sum(bool(not score.weight or np.isnan(score.total[0])) for score in scores)
    return Provenance(
        family_kind(data.family),
        len(data),
        len(folds.splits),
        state,
        scorer.grouped,
        scorer.cox_scale,
        unscored,
        float(data.weights @ data.y.event / len(data)) if cox else 0.0,
        tuple(name for name, present in traits.items() if present),
    )
