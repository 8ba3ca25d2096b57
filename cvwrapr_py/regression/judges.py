"""The scores of a round's moves, all from one factorisation of the current model."""

from __future__ import annotations

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.regression.batches import Basis, fit_batch
from cvwrapr_py.regression.fitting import Fit, fit, pearson_dispersion
from cvwrapr_py.regression.least_squares import drop_aliased, householder, lapack
from cvwrapr_py.regression.pool import Pool
from cvwrapr_py.regression.search import Moves, State

_NONE = Moves(np.zeros(0, np.int64), np.zeros(0), np.zeros(0))
_BATCH_SIZE = 2**18


def _along(rows: Floats, vectors: Floats) -> Floats:
    """The vectors' coordinates in an orthonormal basis of the rows."""
    if not len(rows):
        return vectors[:, :0]
    return householder(np.vstack([rows, vectors]))[: len(rows), len(rows) :].T.copy()


class PoolJudge:
    """What the judges of all kinds of model share."""

    def __init__(self, pool: Pool, k: float) -> None:
        self.pool, self.k, self.visits = pool, k, 0

    def _enter(self, current: Ints) -> Ints:
        if self.visits:
            self.pool.check_rows(current)
        self.visits += 1
        self.current, self.spans = current, self.pool.spans(current)
        return self.pool.positions(self.spans)

    def _offered(self, terms: Ints) -> tuple[list[range], list[range]]:
        """As in R, the model's terms and the new ones are coded as they would be all together.

        That can take columns from an interaction that lacks a main effect. Gains count from what is left.
        """
        spans = self.pool.spans(np.concatenate([self.current, terms]))
        return spans[: len(self.current)], spans[len(self.current) :]


class LinearJudge(PoolJudge):
    def visit(self, current: Ints) -> State:
        self.columns = self._enter(current)
        self.factored = self._factor(self.columns)
        rank, rest = len(self.factored[0]), self.factored[2]
        deviance = float(rest[-1] @ rest[-1])
        aic = self.pool.recipe.kind.criterion(self.pool.response, rank, deviance, self.k)[1]
        self.state = State(rank, deviance, aic)
        return self.state

    def _factor(self, columns: Ints) -> tuple[Ints, Floats, Floats]:
        """The kept columns, and every column of the pool split into its share in them and its residual."""
        pool = self.pool
        rotated = pool.columns
        if len(columns):
            packed, tau = lapack().dgeqrf(pool.columns[columns].T, overwrite_a=True)[:2]
            if len(tau) < len(columns) or (np.abs(packed.diagonal()) <= pool.limits[columns]).any():
                kept = pool.kept(columns)
                if len(kept) < len(columns):
                    return self._factor(kept)
            rotated = lapack().dormqr("L", "T", packed, tau, pool.columns.T, 64 * len(pool.columns))[0].T
        return columns, rotated[:, : len(columns)], rotated[:, len(columns) :]

    def _within(self, vectors: Floats, columns: Ints) -> tuple[int, float]:
        """The rank of the vectors that stand for `columns`, and the sum of squares that they leave of the last, y's."""
        if not vectors.size:
            return 0, 0.0
        rotated, kept = drop_aliased(householder(vectors), self.pool.limits[columns])
        left = rotated[len(kept) :, -1]
        return len(kept), float(left @ left)

    def _drops_with_aliases(self, terms: Ints, inverse: Floats) -> Moves:
        """An aliased column may take the place of a dropped one, so it is fitted to what the drop loses."""
        kept, shares, _ = self.factored
        aliased, spans = np.setdiff1d(self.columns, kept), dict(zip(self.current.tolist(), self.spans, strict=True))
        ranks, losses = np.empty(len(terms), np.int64), np.empty(len(terms))
        for i, span in enumerate(map(spans.__getitem__, terms.tolist())):
            lost = inverse[(kept >= span.start) & (kept < span.stop)]
            spare = aliased[(aliased < span.start) | (aliased >= span.stop)]
            regained, losses[i] = self._within(_along(lost, shares[np.append(spare, -1)]), spare)
            ranks[i] = self.state.rank - len(lost) + regained
        return self._moves(ranks, self.state.deviance + losses)

    def _moves(self, ranks: Ints, deviances: Floats, base: float | None = None) -> Moves:
        """Changes count from the deviance `base`, or else from the current model's."""
        state, n = self.state, len(self.pool.response.y)
        changes = n * np.log(deviances / (state.deviance if base is None else base))
        return Moves(ranks, deviances, state.aic + changes + self.k * (ranks - state.rank))

    def drops(self, terms: Ints) -> Moves:
        """Dropping a block of coefficients b adds b' V^-1 b to the residual sum of squares."""
        self.can_drop = len(terms) > 0
        if not len(terms):
            return _NONE
        kept, shares, _ = self.factored
        inverse = lapack().dtrtri(np.triu(shares[kept].T))[0] if len(kept) else np.zeros((0, 0))
        if len(kept) < len(self.columns):
            return self._drops_with_aliases(terms, inverse)
        effects = shares[-1]
        widths = np.fromiter(map(len, self.spans), np.int64)
        starts = self.pool.union.intercept + np.cumsum(widths) - widths
        place = np.empty(self.current.max() + 1, np.int64)
        place[self.current] = np.arange(len(widths))
        widths, starts = widths[place[terms]], starts[place[terms]]
        rows = inverse[starts]
        gains = np.square(rows @ effects) / np.vecdot(rows, rows)
        for i in np.flatnonzero(widths > 1):
            block = _along(inverse[starts[i] : starts[i] + widths[i]], effects[None])[0]
            gains[i] = block @ block
        return self._moves(self.state.rank - widths, self.state.deviance + gains)

    def additions(self, terms: Ints) -> Moves:
        """Each term's residual columns are fitted to the residual of y."""
        if not len(terms):
            return _NONE
        before = self.pool.columns
        own, offered = self._offered(terms)
        same = own == self.spans and before is self.pool.columns
        kept, _, rest = self.factored if same else self._factor(self.pool.positions(own))
        firsts, limits = np.array([span.start for span in offered]), self.pool.limits
        columns, residual = rest[firsts], rest[-1]
        squares = np.vecdot(columns, columns)
        gained = (np.sqrt(squares) > limits[firsts]).astype(np.int64)
        left = residual - (gained * (columns @ residual) / np.where(gained, squares, 1))[:, None] * columns
        deviances = np.vecdot(left, left)
        for i, span in enumerate(offered):
            if len(span) > 1:
                gained[i], deviances[i] = self._within(rest[[*span, -1]], np.array(span))
        # For an lm with a term to drop, R compares with the current model, however the columns were coded.
        is_current = same or (self.can_drop and self.pool.recipe.kind.least_squares)
        moves = self._moves(self.state.rank + gained, deviances, None if is_current else float(residual @ residual))
        selection = self.pool.recipe.selection
        if is_current and selection and selection.function == "step":  # which pays only for the columns that are left
            return moves._replace(aics=moves.aics + self.k * (len(kept) - self.state.rank))
        return moves


class GeneralisedJudge(PoolJudge):
    """Each move needs iterations of its own, so a round's moves are fitted in batches."""

    def _fit(self, columns: Ints) -> Fit:
        return fit(self.pool.xt[columns], self.pool.response, self.pool.recipe)

    def visit(self, current: Ints) -> State:
        found, pool = self._fit(self._enter(current)), self.pool
        self.dispersion = pearson_dispersion(pool.response, found)
        aic = pool.recipe.kind.criterion(pool.response, found.rank, found.deviance, self.k, found.mu)[1]
        self.state = State(found.rank, found.deviance, aic)
        return self.state

    def _without(self, terms: Ints) -> list[Ints]:
        pairs = list(zip(self.current.tolist(), self.spans, strict=True))
        return [self.pool.positions([span for i, span in pairs if i != term]) for term in terms.tolist()]

    def _fits(self, models: list[Ints]) -> tuple[Ints, Floats]:
        """Their ranks and deviances."""
        pool, response = self.pool, self.pool.response
        n, deviances = len(response.y), np.full(len(models), np.nan)
        kept = [pool.kept(columns) for columns in models]
        ranks = np.array([len(columns) for columns in kept])
        size = _BATCH_SIZE // (n * max(ranks.max(), 1))
        for first in range(0, len(models), size) if size else ():
            some = kept[first : first + size]
            stack = np.zeros((len(some), max(1, *map(len, some)), n))
            for basis, columns in zip(stack, some, strict=True):
                if len(columns):
                    basis[: len(columns)] = lapack().dtrtri(householder(pool.columns[columns]))[0].T @ pool.xt[columns]
            priors = np.broadcast_to(response.prior, (len(some), n))
            deviances[first : first + size] = fit_batch(Basis(stack), response, priors, pool.recipe.control).deviances
        for i in np.flatnonzero(np.isnan(deviances)):
            found = fit(pool.xt[models[i]], response, pool.recipe)
            ranks[i], deviances[i] = found.rank, found.deviance
        return ranks, deviances

    def _moves(self, models: list[Ints], base: Ints | None = None) -> Moves:
        """Changes count from the columns `base`, or else from the current model."""
        state, response = self.state, self.pool.response
        rank, deviance = state.rank, state.deviance
        if base is not None:
            (rank,), (deviance,) = self._fits([base])
        ranks, deviances = self._fits(models)
        if response.family.family == "gaussian":
            changes = len(response.y) * np.log(deviances / deviance)
        else:
            changes = (deviances - deviance) / self.dispersion
        return Moves(state.rank + ranks - rank, deviances, state.aic + changes + self.k * (ranks - rank))

    def drops(self, terms: Ints) -> Moves:
        return self._moves(self._without(terms)) if len(terms) else _NONE

    def additions(self, terms: Ints) -> Moves:
        if not len(terms):
            return _NONE
        own, offered = self._offered(terms)
        base = None if own == self.spans else self.pool.positions(own)
        return self._moves([self.pool.positions([*own, span]) for span in offered], base)
