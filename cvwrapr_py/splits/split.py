"""The one type of split."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Bools, Ints

SPLIT_SIZE = 200  # a split's own objects and its results take about the memory of this many numbers


class Split(NamedTuple):
    """Training rows and test rows out of n, as 0-based positions that may repeat. `label` names it in messages.

    A side that is not given is the rest of the rows, in the sequence that `order` has them, or else ascending.
    It is made when asked for, since leave-one-out would hold n^2 positions.
    """

    label: Any
    n: int
    given_train: Ints | None = None
    given_test: Ints | None = None
    order: Ints | None = None

    @property
    def train(self) -> Ints:
        return self._rest(self.test) if self.given_train is None else self.given_train

    @property
    def test(self) -> Ints:
        return self._rest(self.train) if self.given_test is None else self.given_test

    def _rest(self, rows: Ints) -> Ints:
        left = ~mask_of(rows, self.n)
        return left.nonzero()[0] if self.order is None else self.order[left[self.order]]


def mask_of(rows: Ints, n: int) -> Bools:
    mask = np.zeros(n, bool)
    mask[rows] = True
    return mask


def members(codes: Ints) -> list[Ints]:
    """The rows that have each code, ascending."""
    sizes = np.bincount(codes)
    # A small integer type makes the stable sort a radix sort.
    order = np.argsort(codes.astype(np.min_scalar_type(len(sizes))), kind="stable")
    ends = np.cumsum(sizes).tolist()
    return [order[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def numbered(splits: Sequence[Split]) -> list[Split]:
    """The same splits, labelled from 1."""
    return [split._replace(label=label) for label, split in enumerate(splits, 1)]


def rounds(splits: Sequence[Split]) -> list[range]:
    """The positions of the splits, in runs that test no row twice. Each repeat of a cross-validation is one."""
    starts, tested = [0], np.zeros(splits[0].n, bool)
    for position, split in enumerate(splits):
        test = split.test
        if tested[test].any():
            starts.append(position)
            tested[:] = False
        tested[test] = True
    return [range(start, end) for start, end in zip(starts, [*starts[1:], len(splits)], strict=True)]


def within(splits: Sequence[Split], rows: Ints, n: int, copies: Ints | None = None) -> list[Split]:
    """Splits of the positions in `rows`, as splits of all n rows. Each of `rows` stands for `copies` of itself."""
    orders: dict[int, Ints] = {}

    def expanded(positions: Ints) -> Ints:
        return rows[positions] if copies is None else rows[positions].repeat(copies[positions])

    def outer(split: Split) -> Split:
        if (key := id(split.order)) not in orders:  # the splits of one draw share their order, and still should
            orders[key] = expanded(np.arange(len(rows)) if split.order is None else split.order)
        train, test = (None if side is None else expanded(side) for side in (split.given_train, split.given_test))
        return Split(split.label, n, train, test, orders[key])

    return [outer(split) for split in splits]
