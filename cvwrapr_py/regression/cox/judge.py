"""The scores of a round's moves for a Cox model."""

from __future__ import annotations

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.errors import holding_warnings, warn
from cvwrapr_py.regression.cox.fitting import alias_limit, factorised, fit, standardised
from cvwrapr_py.regression.cox.response import CoxResponse
from cvwrapr_py.regression.judges import PoolJudge
from cvwrapr_py.regression.pool import Pool
from cvwrapr_py.regression.search import Moves, State

_BATCH_SIZE = 2**17
_MOST_ITERATIONS = 14
_SETTLED = 1e-13  # the share of the log likelihood that may be left to gain


class CoxJudge(PoolJudge):
    """A move's optimum is near the current one, so all moves climb from there together, with its Hessian.

    R's own fits end within rounding of their optimum. Where there is none, a move is fitted by R's iterates.
    """

    def __init__(self, pool: Pool, response: CoxResponse, k: float) -> None:
        super().__init__(pool, k)
        self.response = response
        self.columns, self.scales = standardised(pool.xt)

    def visit(self, current: Ints) -> State:
        pool, self.own = self.pool, self._enter(current)
        names = [pool.names[j] for j in self.own]
        with holding_warnings() as self.troubles:
            self.found = fit(pool.xt[self.own], self.response, pool.recipe.control, names=names)
        for trouble in self.troubles:
            warn(trouble)
        return State(self.found.rank, self.found.deviance, self.found.deviance + self.k * self.found.rank)

    def drops(self, terms: Ints) -> Moves:
        return self._moves([self.current[self.current != term] for term in terms])

    def additions(self, terms: Ints) -> Moves:
        return self._moves([np.append(self.current, term) for term in terms])

    def _moves(self, term_sets: list[Ints]) -> Moves:
        pool, control = self.pool, self.pool.recipe.control
        models = [pool.positions(pool.spans(terms)) for terms in term_sets]
        ranks, deviances = np.zeros(len(models), np.int64), np.full(len(models), np.nan)
        if models and not self.troubles and control.epsilon <= 1e-9:
            self._climb_together(models, ranks, deviances)
        for i in np.flatnonzero(np.isnan(deviances)):
            found = fit(pool.xt[models[i]], self.response, control, names=[pool.names[j] for j in models[i]])
            ranks[i], deviances[i] = found.rank, found.deviance
        return Moves(ranks, deviances, deviances + self.k * ranks)

    def _climb_together(self, models: list[Ints], ranks: Ints, deviances: Floats) -> None:
        """Fills in the ranks, and the deviances of the models that settle."""
        if len(self.columns) < len(self.pool.xt):
            self.columns, self.scales = standardised(self.pool.xt)
        used = np.unique(np.concatenate([self.own, *models]))
        likelihood, columns, coefficients = self.response.likelihood, self.columns[used], np.zeros(len(used))
        coefficients[used.searchsorted(self.own)] = self.found.solution.coefficients * self.scales[self.own]
        point = likelihood.at(self.found.eta[None])
        information = likelihood.information(columns, point)
        # The quadratic approximation's gradient at 0, from which each model's first coefficients follow.
        gradient = likelihood.scores(columns, point)[0] + information @ coefficients
        limit = alias_limit(information, self.response)
        width = max(map(len, models))
        size = max(_BATCH_SIZE // max(columns.shape[1], width**2), 1)
        for first in range(0, len(models), size):
            some = models[first : first + size]
            places, inverses = np.zeros((len(some), width), np.int64), np.zeros((len(some), width, width))
            for i, model in enumerate(some):
                own = used.searchsorted(model)
                own = own[factorised(information[np.ix_(own, own)], limit)[0]]
                ranks[first + i] = rank = len(own)
                places[i, :rank], inverses[i, :rank, :rank] = own, np.linalg.inv(information[np.ix_(own, own)])
            starts = (inverses @ gradient[places][..., None])[..., 0]
            deviances[first : first + size] = -2 * self._maxima(columns, places, starts, inverses)

    def _maxima(self, columns: Floats, places: Ints, coefficients: Floats, inverses: Floats) -> Floats:
        """BFGS for several models. Each has a row of `places` among the columns, and of `coefficients` for them.

        A smaller model is padded with places whose coefficients and inverse Hessian are 0.
        """
        likelihood, live = self.response.likelihood, np.arange(len(coefficients))
        maxima = np.full(len(live), np.nan)
        steps = before = np.zeros_like(coefficients)
        for iteration in range(_MOST_ITERATIONS):
            spread, entries = np.zeros((len(live), len(columns))), (np.arange(len(live))[:, None], places[live])
            np.add.at(spread, entries, coefficients)
            point = likelihood.at(self.response.plus_offset(spread @ columns))
            scores = likelihood.scores(columns, point)[entries]
            if iteration:
                _update(inverses, steps, before - scores)
            steps = (inverses @ scores[..., None])[..., 0]
            gains = np.vecdot(steps, scores) / 2
            done = np.abs(gains) < _SETTLED * -point.log_likelihoods
            maxima[live[done]] = (point.log_likelihoods + gains)[done]
            going = ~done & np.isfinite(gains)
            if not going.any():
                break
            live, inverses, steps, before = live[going], inverses[going], steps[going], scores[going]
            coefficients = coefficients[going] + steps
        return np.where(np.isfinite(maxima), maxima, np.nan)


def _update(inverses: Floats, steps: Floats, falls: Floats) -> None:
    """BFGS's change of each inverse Hessian, after a step over which the gradient fell by `falls`."""
    curvatures, images = np.vecdot(steps, falls)[:, None], (inverses @ falls[..., None])[..., 0]
    halves = (steps * (1 + np.vecdot(images, falls)[:, None] / curvatures) / 2 - images) / curvatures
    products = steps[:, :, None] * halves[:, None, :]
    inverses += products + products.swapaxes(1, 2)
