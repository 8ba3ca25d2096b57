"""The splits of each resampling method, drawn as mlr draws them.

One side of each split is drawn. Then one shuffle of all rows gives every split's other side its order.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from cvwrapr_py.base.arrays import Bools, Ints
from cvwrapr_py.rng.stream import RNG


class Pair(Protocol):
    """A split. A side may be made only when asked for, since leave-one-out would hold n^2 positions."""

    @property
    def train(self) -> Ints: ...

    @property
    def test(self) -> Ints: ...


class Given(NamedTuple):
    train: Ints
    test: Ints


def _mask(rows: Ints, n: int) -> Bools:
    mask = np.zeros(n, bool)
    mask[rows] = True
    return mask


def _rest(order: Ints, rows: Ints) -> Ints:
    return order[~_mask(rows, len(order))[order]]


class _ByTest(NamedTuple):
    test: Ints
    order: Ints

    @property
    def train(self) -> Ints:
        return _rest(self.order, self.test)


class _ByTrain(NamedTuple):
    train: Ints
    order: Ints

    @property
    def test(self) -> Ints:
        return _rest(self.order, self.train)


class _Blocked(NamedTuple):
    """A split of the blocks. The stream's state stands for the shuffle of the training rows, and is smaller."""

    of_blocks: Pair
    blocks: Ints
    state: Ints
    order: Ints

    @property
    def train(self) -> Ints:
        rng = RNG(0)
        rng.state = self.state
        return rng.sample(_rows_in(self.of_blocks.train, self.blocks))

    @property
    def test(self) -> Ints:
        return _rest(self.order, _rows_in(self.of_blocks.train, self.blocks))


class Within(NamedTuple):
    """A split of some distinct rows, each of which stands for `copies` of itself."""

    inner: Pair
    rows: Ints
    copies: Ints

    @property
    def train(self) -> Ints:
        return self._expand(self.inner.train)

    @property
    def test(self) -> Ints:
        return self._expand(self.inner.test)

    def _expand(self, positions: Ints) -> Ints:
        return self.rows[positions].repeat(self.copies[positions])


def _rows_in(chosen: Ints, blocks: Ints) -> Ints:
    return _mask(chosen, len(blocks))[blocks].nonzero()[0]


def _members(labels: Ints) -> list[Ints]:
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def _completed(kind: type, sides: list[Ints], n: int, rng: RNG) -> list[Pair]:
    order = rng.sample(range(n))
    return [kind(side, order) for side in sides]


def _fold_labels(n: int, folds: int, rng: RNG) -> Ints:
    even = n - n % folds
    return np.concatenate([rng.sample(range(even)) % folds, rng.sample(range(folds), n - even)])


@dataclass(frozen=True)
class Scheme:
    """`iters` counts all splits, and is None for leave-one-out."""

    method: str
    iters: int | None
    folds: int | None = None
    reps: int | None = None
    split: float | None = None

    def plain(self, n: int, rng: RNG) -> list[Pair]:
        if self.iters is None:
            return _completed(_ByTest, list(np.arange(n)[:, None]), n, rng)
        if self.folds is not None:
            repeats = range(self.reps or 1)
            return [p for _ in repeats for p in _completed(_ByTest, _members(_fold_labels(n, self.folds, rng)), n, rng)]
        size = n if self.split is None else int(n * self.split)
        return _completed(_ByTrain, [rng.sample(range(n), size, self.split is None) for _ in range(self.iters)], n, rng)

    def stratified(self, strata: Ints, rng: RNG) -> list[Pair]:
        groups = [rows for rows in _members(strata) if len(rows)]
        drawn = [self.plain(len(rows), rng) for rows in groups]
        self.plain(len(strata), rng)  # mlr draws this too and discards it, which moves the stream

        def joined(pairs: tuple[Pair, ...], side: str) -> Ints:
            return np.concatenate([rows[getattr(pair, side)] for rows, pair in zip(groups, pairs, strict=True)])

        return [Given(joined(pairs, "train"), joined(pairs, "test")) for pairs in zip(*drawn, strict=True)]


def by_block(of_blocks: list[Pair], blocks: Ints, rng: RNG) -> list[Pair]:
    """From splits of the blocks to splits of their rows. A block that was drawn twice counts once, as in mlr."""
    states = []
    for pair in of_blocks:
        states.append(rng.state.astype(np.int64))
        rng.sample(range(len(_rows_in(pair.train, blocks))))
    order = rng.sample(range(len(blocks)))
    return [_Blocked(pair, blocks, state, order) for pair, state in zip(of_blocks, states, strict=True)]


def each_block(blocks: Ints, rng: RNG) -> list[Pair]:
    """Each block is a test set once, in a random order."""
    members = _members(blocks)
    turns = Scheme("CV", len(members), len(members)).plain(len(members), rng)
    return _completed(_ByTest, [members[turn.test[0]] for turn in turns], len(blocks), rng)
