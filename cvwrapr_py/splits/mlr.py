"""mlr's resampling schemes, drawn as mlr draws them.

One side of each split is drawn. Then one shuffle of all rows gives every split's other side its order.
"""

from __future__ import annotations

import numpy as np

from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.schemes import scheme
from cvwrapr_py.splits.split import Split, members


def from_tests(tests: list[Ints], n: int, rng: RNG) -> list[Split]:
    order = rng.sample(range(n))
    return [Split(None, n, given_test=rows, order=order) for rows in tests]


def from_trainings(trainings: list[Ints], n: int, rng: RNG) -> list[Split]:
    order = rng.sample(range(n))
    return [Split(None, n, given_train=rows, order=order) for rows in trainings]


@scheme("CV", "cross-validation with {iters} iterations", iters=10)
def cross_validation(n: int, rng: RNG, iters: int) -> list[Split]:
    even = n - n % iters
    labels = np.concatenate([rng.sample(range(even)) % iters, rng.sample(range(iters), n - even)])
    return from_tests(members(labels), n, rng)


@scheme("RepCV", "repeated cross-validation with {iters} iterations: {folds} folds and {reps} reps", folds=10, reps=10)
def repeated_cross_validation(n: int, rng: RNG, folds: int, reps: int) -> list[Split]:
    return [split for _ in range(reps) for split in cross_validation(n, rng, folds)]


@scheme("LOO", "LOO", "its training sets are almost the same, so the spread of its scores says nothing about them")
def leave_one_out(n: int, rng: RNG) -> list[Split]:
    return from_tests(list(np.arange(n)[:, None]), n, rng)


@scheme("Subsample", "subsampling with {iters} iterations and {split:.2f} split rate", iters=30, split=2 / 3)
def subsample(n: int, rng: RNG, iters: int, split: float) -> list[Split]:
    return from_trainings([rng.sample(range(n), int(n * split)) for _ in range(iters)], n, rng)


@scheme("Holdout", "holdout with {split:.2f} split rate", "a single split has no spread", split=2 / 3)
def holdout(n: int, rng: RNG, split: float) -> list[Split]:
    return subsample(n, rng, 1, split)


@scheme(
    "Bootstrap",
    "OOB bootstrapping with {iters} iterations",
    "its training sets repeat rows and its test sets vary in size",
    iters=30,
)
def bootstrap(n: int, rng: RNG, iters: int) -> list[Split]:
    return from_trainings([rng.sample(range(n), n, True) for _ in range(iters)], n, rng)
