"""Means and covariances of [x, y], with the cross-products of blocks of rows shared between fits.

A fit adds up the blocks that it holds. Nothing is subtracted, so a row that is left out cannot affect it,
even by rounding.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints, read_only
from cvwrapr_py.base.jit import kernel
from cvwrapr_py.base.threads import single_threaded_blas, thread_map
from cvwrapr_py.elnet.rows import Strided, gather, strided
from cvwrapr_py.elnet.standardise import centre_in_place

_CHUNK = 512


class _Part(NamedTuple):
    """Chunks of rows: their scatter about their own means, and each one's weight and mean."""

    scatter: Floats
    weights: Floats
    origins: Floats
    rests: Floats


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


class Moments:
    """`y` has a column for each response. Rows of zero weight are never asked for."""

    def __init__(self, x: Floats, y: Floats, weights: Floats) -> None:
        self._x, self._y, self._p, self._weights = strided(x), strided(y), x.shape[1], weights / weights.max()
        self._every = read_only(np.arange(x.shape[1] + y.shape[1]))
        self._block: Ints | None = None

    @single_threaded_blas()
    def share(self, groups: list[Ints], threads: int) -> None:
        """Compute the cross-products of these disjoint groups of rows once, if that pays."""
        n, q = len(self._weights), len(self._every)
        count = min(len(groups), 32, max(n // q, 2**22 // q**2))
        if count < 3 or n * q * q < 2**20 or n < 32 * count:
            return
        self._block = np.full(n, count)
        for position, rows in enumerate(groups):
            self._block[rows] = position % count
        self._block[self._weights == 0] = count
        self._sizes = np.bincount(self._block, minlength=count + 1)[:count]
        blocks = [np.flatnonzero(self._block == b) for b in range(count)]
        self._parts = list(thread_map(self._part, blocks, threads))

    @np.errstate(over="ignore", invalid="ignore")  # the solver reports a column that overflows
    def _part(self, rows: Ints) -> _Part:
        x, y, p, q = self._x, self._y, self._p, len(self._every)
        size = max(_CHUNK, q)
        chunks = [rows[top : top + size] for top in range(0, len(rows), size)]
        scatter, totals, means = np.zeros((q, q)), np.empty(len(chunks)), np.empty((len(chunks), 2, q))
        for c, chunk in enumerate(chunks):
            w, out = self._weights[chunk], np.empty((q, len(chunk)))
            totals[c] = w.sum()
            _centred_chunk(x, y, read_only(chunk), self._every, p, w / totals[c], np.sqrt(w), out, means[c])
            scatter += out @ out.T
        return _Part(scatter, totals, means[:, 0], means[:, 1])

    def _parts_of(self, rows: Ints) -> list[_Part]:
        if self._block is None or not (rows[1:] > rows[:-1]).all():
            return [self._part(rows)]
        block = self._block[rows]
        whole = np.append(np.bincount(block, minlength=len(self._sizes) + 1)[:-1] == self._sizes, False)
        return [self._part(rows[~whole[block]]), *(self._parts[b] for b in np.flatnonzero(whole))]

    def beats_predicting(self, count: int) -> bool:
        return self._block is not None and count >= 2 * len(self._every)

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
