"""A stepwise search of a logistic or Poisson model that fits only the drops which could win.

For a canonical link, any means m that have y's totals along the remaining columns bound the smaller model's deviance
from below, by convex duality. Let d be the change in the linear predictor by which a Wald test drops the term, V the
variance and W the Wald statistic. Then m = mu - t V d are such means, and the deviance rises by at least
2 t W - deviance(m, mu).
"""

from __future__ import annotations

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.regression.fitting import Fit
from cvwrapr_py.regression.judges import GeneralisedJudge
from cvwrapr_py.regression.likelihood import Response
from cvwrapr_py.regression.pool import Pool
from cvwrapr_py.regression.search import Moves

# The bound takes the current fit to be exact, so it is given room: a share of itself, and a little deviance.
_SHARE, _ROOM = 0.99, 0.01


def least_rises(xt: Floats, response: Response, found: Fit, blocks: list[range]) -> Floats:
    """For each block of columns of a fit of full rank, a floor under the deviance that dropping it adds."""
    assert found.weights is not None
    inverse, effects = found.solution.inverse(), found.solution.effects
    rows = inverse[[block.start for block in blocks]]
    lost = rows * (rows @ effects / np.vecdot(rows, rows))[:, None]
    for i, block in enumerate(blocks):
        if len(block) > 1:
            basis = np.linalg.qr(inverse[block].T)[0]
            lost[i] = basis @ (effects @ basis)
    changes = lost @ inverse.T @ xt
    shares = np.minimum(1, 0.9 / np.abs(changes).max(axis=1))  # which keeps the means in their range
    variances = np.divide(found.weights, response.prior, out=np.zeros(len(found.mu)), where=response.prior > 0)
    means = found.mu - shares[:, None] * changes * variances
    return 2 * shares * np.vecdot(lost, lost) - response.family.unit_deviance(means, found.mu) @ response.prior


class ScreeningJudge(GeneralisedJudge):
    """A drop that cannot be the best move has NaN for its AIC, so this serves only a search that prints no tables."""

    def __init__(self, pool: Pool, k: float) -> None:
        super().__init__(pool, k)
        self._made: dict[bytes, Fit] = {}

    def _fit(self, columns: Ints) -> Fit:
        """The winning drop is visited next, and need not be fitted again."""
        if (key := columns.tobytes()) not in self._made:
            self._made[key] = super()._fit(columns)
        return self._made[key]

    def drops(self, terms: Ints) -> Moves:
        pool, state, columns = self.pool, self.state, self.pool.positions(self.spans)
        found, self._made = self._fit(columns), {}
        sound = found.converged and found.rank == len(columns) and not pool.response.extremes(found.mu)
        if len(terms) < 2 or not sound or not all(self.spans):
            return super().drops(terms)
        ends = pool.union.intercept + np.cumsum([len(span) for span in self.spans])
        by_term = {
            term: range(end - len(span), end) for term, span, end in zip(self.current, self.spans, ends, strict=True)
        }
        blocks = [by_term[term] for term in terms]
        widths = np.array([len(block) for block in blocks])
        rises = _SHARE * least_rises(pool.xt[columns], pool.response, found, blocks) - _ROOM
        floors = np.nan_to_num(rises, nan=-np.inf) - self.k * widths
        deviances, best = np.full(len(terms), np.nan), 0.0
        for i in np.argsort(floors):
            if floors[i] > best:
                break
            deviances[i] = self._fit(np.delete(columns, blocks[i])).deviance
            best = min(best, deviances[i] - state.deviance - self.k * widths[i])
        return Moves(state.rank - widths, deviances, state.aic + deviances - state.deviance - self.k * widths)


def suits(pool: Pool) -> bool:
    """Logistic and Poisson models that iterate to R's usual tolerance, or further."""
    response = pool.response
    return pool.recipe.kind.has_deviance and response.is_canonical and pool.recipe.control.epsilon <= 1e-8
