"""What a result hands to `roc` from its method `held_out_scores`."""

from __future__ import annotations

from typing import Any, NamedTuple

from cvwrapr_py.base.arrays import Floats, Ints


class HeldOutScores(NamedTuple):
    """`scores` rise with the chance of the second of two `classes`. `rows`, of `size` in all, may repeat.

    `codes` has each entry's true class, if the result knows it. `positive` is the class that the user made positive.
    """

    name: str
    scores: Floats
    rows: Ints
    size: int
    classes: tuple[Any, ...]
    codes: Ints | None = None
    positive: int | None = None
