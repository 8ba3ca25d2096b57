"""Many small fits at once, each by the same iterates as a fit of its own."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Bools, Floats
from cvwrapr_py.regression.fitting import has_converged
from cvwrapr_py.regression.likelihood import Response
from cvwrapr_py.regression.recipe import Control

_PRODUCTS_SIZE = 2**24
# A fit that takes longer is close to separation, where cross-products lose R's digits.
MOST_ITERATIONS = 19


class Basis:
    """Columns that are close to orthonormal, so that their cross-products lose no digits.

    `columns` is (columns, rows) if the fits share them, else (fits, columns, rows), padded with zeros.
    """

    def __init__(self, columns: Floats) -> None:
        self.columns, self.shared = columns, columns.ndim == 2
        p, n = columns.shape[-2:]
        self._products = None
        if self.shared and n * p * p < 2 * _PRODUCTS_SIZE:
            # With each pair's products at hand, one matrix product gives every fit's cross-products.
            first, second = np.triu_indices(p)
            self._products, self._pairs = columns[first] * columns[second], np.empty((p, p), np.int64)
            self._pairs[first, second] = self._pairs[second, first] = np.arange(len(first))

    def keep(self, fits: Bools) -> Basis:
        return self if self.shared else Basis(self.columns[fits])

    def cross_products(self, weights: Floats) -> Floats:
        """Those of the columns under each fit's weights: (fits, columns, columns)."""
        if self._products is not None:
            return (weights @ self._products.T).take(self._pairs, axis=1)
        return (self.columns * weights[:, None]) @ self.columns.swapaxes(-1, -2)

    def step(self, weights: Floats, scores: Floats) -> Floats:
        """The change in each fit's linear predictor."""
        columns, hessians = self.columns, self.cross_products(weights)
        if self.shared:
            return np.linalg.solve(hessians, (scores @ columns.T)[..., None])[..., 0] @ columns
        diagonals = np.einsum("fii->fi", hessians)
        diagonals += diagonals == 0
        return (np.linalg.solve(hessians, columns @ scores[..., None]).swapaxes(1, 2) @ columns)[:, 0]


class Batch(NamedTuple):
    """A row for each fit. The deviance is NaN for one that must be made on its own."""

    means: Floats
    deviances: Floats


def fit_batch(basis: Basis, response: Response, priors: Floats, control: Control) -> Batch:
    """`priors` has each fit's weights, which are 0 in the rows that it leaves out."""
    link, live = response.family.link, np.arange(len(priors))
    batch = Batch(np.empty(priors.shape), np.full(len(priors), np.nan))
    with np.errstate(all="ignore"):
        eta = response.start()
        mu = link.linkinv(eta)
        deviance = priors @ response.unit_deviances(mu)
        for iteration in range(min(control.maxit, MOST_ITERATIONS)):
            weights, scores = response.scoring(eta, mu)
            if not iteration:  # the start is no combination of the columns
                scores += weights * response.less_offset(eta)
                eta = response.plus_offset(np.zeros(len(eta)))
            try:
                eta = eta + basis.step(weights * priors, scores * priors)
            except np.linalg.LinAlgError:
                break
            mu = link.linkinv(eta)
            before, deviance = deviance, np.vecdot(response.unit_deviances(mu), priors)
            sound = np.isfinite(deviance) & response.valid(eta, mu)
            done = sound & has_converged(deviance, before, control)
            if done.any():
                batch.means[live[done]], batch.deviances[live[done]] = mu[done], deviance[done]
                if response.extremes(mu):
                    response.warn_if_extreme(mu[done[:, None] & (priors > 0)])
            if not (going := sound & ~done).all():
                if not going.any():
                    break
                live, priors, eta, mu, deviance = (v[going] for v in (live, priors, eta, mu, deviance))
                basis = basis.keep(going)
    return batch
