"""The splits that mlr3 and mlr3inferr draw for an interval, in their order. They split units 0 to n - 1."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.rng.stream import RNG

Sides = tuple[Ints, Ints]  # the training units and the test units


def repeated_folds(n: int, folds: int, repeats: int, rng: RNG) -> Ints:
    """(repeats, n) fold numbers from 0."""
    return np.array([rng.sample(range(n)) % folds for _ in range(repeats)])


def subsamples(units: Ints, train_size: int, repeats: int, rng: RNG) -> Iterator[Sides]:
    for _ in range(repeats):
        places = rng.sample(range(len(units)), train_size)
        yield units[places], np.delete(units, places)


def paired_subsamples(n: int, train_size: int, inner: int, outer: int, rng: RNG) -> Iterator[Sides]:
    """`inner` subsamples of all units, and then as many within each half of `outer` halvings.

    Every test set has the same size, so the halves' training sets are the smaller.
    """
    half = n // 2
    yield from subsamples(np.arange(n), train_size, inner, rng)
    for _ in range(outer):
        for units in rng.sample(range(n), 2 * half).reshape(2, half):
            yield from subsamples(units, half - (n - train_size), inner, rng)
