"""Means and covariances of [x, y], with the cross-products of blocks of rows shared between fits.

A fit adds up the blocks that it holds. Nothing is subtracted, so a row that is left out cannot affect it,
even by rounding.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints, read_only
from cvwrapr_py.base.jit import kernel
from cvwrapr_py.base.threads import single_threaded_blas, thread_map
from cvwrapr_py.elnet.rows import Strided, distinct, gather, strided
from cvwrapr_py.elnet.standardise import centre_in_place

_CHUNK = 512
_ROOM = 2**25  # for later repeats' cross-products, in numbers


class _Part(NamedTuple):
    """Chunks of rows: their scatter about their own means, and each one's weight and mean."""

    scatter: Floats
    weights: Floats
    origins: Floats
    rests: Floats


class _Partition(NamedTuple):
    """Each row's block, and the blocks' sizes and parts. Rows in no block have a number past the last."""

    block: Ints
    sizes: Ints
    parts: list[_Part]


@kernel
def _centred_chunk(
    x: Strided, y: Strided, rows: Ints, every: Ints, p: int, w: Floats, root: Floats, out: Floats, mean: Floats
) -> None:
    gather(x, rows, every[:p], out[:p])
    gather(y, rows, every[: len(out) - p], out[p:])
    for j in range(len(out)):
        values = out[j]
        mean[0, j], mean[1, j] = centre_in_place(values, w)
        for i in range(len(values)):
            values[i] *= root[i]


def _label(rows: Ints) -> tuple[int, int]:
    """Tells which round a fit's rows come from. A wrong guess costs only time."""
    return len(rows), int(rows.sum())


class Moments:
    """`y` has a column for each response. Rows of zero weight are never asked for."""

    def __init__(self, x: Floats, y: Floats, weights: Floats) -> None:
        self._x, self._y, self._p, self._weights = strided(x), strided(y), x.shape[1], weights / weights.max()
        self._every = read_only(np.arange(x.shape[1] + y.shape[1]))
        self._partitions: list[_Partition] = []
        self._partition_for: dict[tuple[int, int], int] = {}

    @single_threaded_blas()
    def share(self, rounds: Sequence[Sequence[Ints]], threads: int) -> None:
        """Each round is a list of disjoint groups of rows. Compute their cross-products once, if that pays."""
        n, q = len(self._weights), len(self._every)
        for groups in rounds:
            count = min(len(groups), 32, max(n // q, 2**22 // q**2))
            if count < 3 or n * q * q < 2**20 or n < 32 * count:
                continue
            if len(self._partitions) * (count * q * q + n) > _ROOM:
                return
            used = [rows[self._weights[rows] > 0] for rows in groups]
            if _label(used[0]) in self._partition_for:  # another alpha has been here
                continue
            block = np.full(n, count)
            for position, rows in enumerate(used):
                block[rows] = position % count
            blocks = [np.flatnonzero(block == b) for b in range(count)]
            parts = list(thread_map(self._part, blocks, threads))
            everything = _label(np.flatnonzero(self._weights))
            for size, total in map(_label, used):
                for label in ((size, total), (everything[0] - size, everything[1] - total)):
                    self._partition_for[label] = len(self._partitions)
            self._partitions.append(_Partition(block, np.array([len(rows) for rows in blocks]), parts))

    @np.errstate(over="ignore", invalid="ignore")  # the solver reports a column that overflows
    def _part(self, rows: Ints) -> _Part:
        x, y, p, q = self._x, self._y, self._p, len(self._every)
        rows, counts = distinct(rows)
        size = max(_CHUNK, q)
        chunks = [slice(top, top + size) for top in range(0, len(rows), size)]
        weights = self._weights[rows] * counts
        scatter, totals, means = np.zeros((q, q)), np.empty(len(chunks)), np.empty((len(chunks), 2, q))
        for c, chunk in enumerate(chunks):
            w = weights[chunk]
            out = np.empty((q, len(w)))
            totals[c] = w.sum()
            _centred_chunk(x, y, read_only(rows[chunk]), self._every, p, w / totals[c], np.sqrt(w), out, means[c])
            scatter += out @ out.T
        return _Part(scatter, totals, means[:, 0], means[:, 1])

    def _parts_of(self, rows: Ints) -> list[_Part]:
        if not self._partitions or not (rows[1:] > rows[:-1]).all():
            return [self._part(rows)]
        blocks, sizes, parts = self._partitions[self._partition_for.get(_label(rows), 0)]
        block = blocks[rows]
        whole = np.append(np.bincount(block, minlength=len(sizes) + 1)[:-1] == sizes, False)
        return [self._part(rows[~whole[block]]), *(parts[b] for b in np.flatnonzero(whole))]

    def beats_predicting(self, count: int) -> bool:
        return bool(self._partitions) and count >= 2 * len(self._every)

    def squared_errors(self, rows: Ints, columns: Ints, coefs: Floats) -> Floats | None:
        """The rows' mean squared error, summed over responses, for coefs of (1 + columns, responses, lambdas).

        None where a close fit would lose digits by cancellation.
        """
        (mean, covariance), p = self.of(rows), self._p
        inner, total = covariance[np.ix_(columns, columns)], np.zeros(coefs.shape[2])
        for k in range(coefs.shape[1]):
            beta, variance = coefs[1:, k], covariance[p + k, p + k]
            left = variance + ((inner @ beta - 2 * covariance[columns, p + k, None]) * beta).sum(axis=0)
            if not (left > 1e-4 * (variance + inner.diagonal() @ beta**2)).all():
                return None
            total += left + (mean[p + k] - coefs[0, k] - mean[columns] @ beta) ** 2
        return total

    def of(self, rows: Ints) -> tuple[Floats, Floats]:
        first, *others = self._parts_of(rows)
        scatter, weights, origins, rests = first
        if len(weights) == 1 and not others:
            return origins[0] + rests[0], scatter / weights[0]
        for part in others:
            scatter += part.scatter
        weights, origins, rests = (np.concatenate(field) for field in [*zip(first, *others, strict=True)][1:])
        means = origins - origins[0] + rests
        rest = weights @ means / weights.sum()
        between = (means - rest) * np.sqrt(weights)[:, None]
        scatter += between.T @ between
        return origins[0] + rest, scatter / weights.sum()
