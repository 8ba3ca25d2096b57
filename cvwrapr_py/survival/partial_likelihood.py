"""Cox's partial likelihood under Efron's or Breslow's rule for ties, with its derivatives and residuals.

With r = weight x exp(eta), event k faces D_k, the total of r over the rows at risk. Under Efron's rule the j-th of d
tied events finds the share j / d of each of them gone. All else follows from two sums, each the other's transpose:
over the rows that an event faces, and over the events that a row faces.

Matrices are held transposed, so `xt` is (columns, rows).
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.jit import exact, exact_kernel, uncompiled, when_worth_compiling
from cvwrapr_py.base.threads import core_count, thread_map
from cvwrapr_py.survival.risk_sets import RiskSets, risk_sets, slot_buffer, sum_over_rows, sum_over_slots
from cvwrapr_py.survival.surv import Surv

T = TypeVar("T")
_LARGE = 2**19
# A small fit runs as plain Python, and exact arithmetic gives it the same digits either way.
_sum_over_rows, _sum_over_slots = exact(uncompiled(sum_over_rows)), exact(uncompiled(sum_over_slots))


class Events(NamedTuple):
    """In the order of their slots. `gone` is Efron's share, and `weights` the mean weight of the tied events."""

    rows: Ints
    slots: Ints
    gone: Floats
    weights: Floats


@exact_kernel
def _faced_by_events(
    sets: RiskSets, events: Events, values: Floats, factors: Floats, row: Floats, buffer: Floats, out: Floats
) -> None:
    by_slot, count = buffer[len(sets.opening) :], len(events.rows)
    for column in range(len(values)):
        for i in range(len(row)):
            row[i] = values[column, i] * factors[i]
        _sum_over_rows(sets, row, buffer)
        for k in range(count):
            out[column, k] = by_slot[np.uint64(events.slots[k])]
        k = 1
        while k < count:
            first, tied = k - 1, 0.0
            while k < count and events.gone[k] > 0:
                tied += row[events.rows[k]]
                k += 1
            for later in range(first + 1, k):
                out[column, later] -= events.gone[later] * (tied + row[events.rows[first]])
            k += 1


@exact_kernel
def _faced_by_rows(sets: RiskSets, events: Events, values: Floats, buffer: Floats, out: Floats) -> None:
    by_slot = buffer[len(sets.opening) :]
    for column in range(len(values)):
        for t in range(len(by_slot)):
            by_slot[t] = 0.0
        for k in range(len(events.rows)):
            by_slot[np.uint64(events.slots[k])] += values[column, k]
        _sum_over_slots(sets, buffer, out[column])
        k, count = 1, len(events.rows)
        while k < count:
            first, missed = k - 1, 0.0
            while k < count and events.gone[k] > 0:
                missed += events.gone[k] * values[column, k]
                k += 1
            for tied in range(first, k if k > first + 1 else first):
                out[column, events.rows[tied]] -= missed
            k += 1


class Point(NamedTuple):
    """The likelihood at several linear predictors, with a row for each. `risks` have an arbitrary common factor."""

    log_likelihoods: Floats  # (predictors,)
    risks: Floats  # (predictors, rows)
    totals: Floats  # (predictors, events): D_k
    expected: Floats  # (predictors, rows): each row's expected number of events


class PartialLikelihood:
    """A row of zero weight is absent, so its event ties with no other."""

    def __init__(self, y: Surv, weights: Floats, efron: bool) -> None:
        self.died = y.event & (weights > 0)
        self.sets, self.weights = risk_sets(y, self.died), np.array(weights)
        self.event_weights = weights * self.died
        rows = np.flatnonzero(self.died)
        slots, rows = np.divmod(np.sort(self.sets.last[rows] * len(y) + rows), len(y))  # a stable sort, but faster
        counts = np.bincount(slots)
        tied, earlier = counts[slots], (np.cumsum(counts) - counts)[slots]
        gone = (np.arange(len(rows)) - earlier) / tied if efron else np.zeros(len(rows))
        self.events = Events(rows, slots, gone, np.bincount(slots, weights[rows])[slots] / tied)

    def faced_by_events(self, values: Floats, factors: Floats) -> Floats:
        """(columns, rows) to (columns, events): the total of values x factors over the rows that an event faces."""
        return _event_sums(self.sets, self.events, values, factors)

    def faced_by_rows(self, values: Floats) -> Floats:
        """(columns, events) to (columns, rows): the total over the events that a row faces."""
        out = np.empty((len(values), len(self.weights)))
        faced = when_worth_compiling(_faced_by_rows, _steps(self.sets, len(values)))
        with np.errstate(all="ignore"):
            faced(self.sets, self.events, np.ascontiguousarray(values), slot_buffer(self.sets), out)
        return out

    @np.errstate(all="ignore")
    def at(self, eta: Floats) -> Point:
        """`eta` is (predictors, rows). Where risks leave the range of floats, the likelihood is not finite."""
        eta = eta - (eta.max(axis=1, keepdims=True) + eta.min(axis=1, keepdims=True)) / 2
        logs, risks = eta @ self.event_weights, np.exp(eta, out=eta)
        totals = self.faced_by_events(risks, self.weights)
        expected = self.faced_by_rows(self.events.weights / totals)
        expected *= risks
        return Point(logs - np.log(totals) @ self.events.weights, risks, totals, expected)

    def scores(self, xt: Floats, point: Point) -> Floats:
        """The gradient, as (predictors, columns)."""
        return (self.event_weights - self.weights * point.expected) @ xt.T

    def means(self, xt: Floats, point: Point) -> Floats:
        """(columns, events): the mean of the rows that an event faces, weighted by their risks at the first point."""
        return self._sums(xt, point) / point.totals[0]

    def _sums(self, xt: Floats, point: Point) -> Floats:
        """With late entries it is much faster to sum all who leave later, and take away those yet to enter.

        That cancels, so it is done only if those are not many times the rows at risk.
        """
        sets, events, risks = self.sets, self.events, self.weights * point.risks[0]
        if sets.late_entry and len(xt) > 2:
            leaving = sets._replace(late_entry=False)
            waiting = leaving._replace(last=sets.first - 1), events._replace(gone=np.zeros(len(events.rows)))
            if np.mean(_event_sums(*waiting, point.risks[:1], self.weights) / point.totals[0]) < 100:
                sums = _event_sums(leaving, events, xt, risks)
                sums -= _event_sums(*waiting, xt, risks)
                return sums
        return self.faced_by_events(xt, risks)

    def information(self, xt: Floats, point: Point) -> Floats:
        """Minus the Hessian at the first point. It is a difference, so the columns should be centred."""
        second_moments = _cross_products(xt, self.weights * point.expected[0])
        return second_moments - _cross_products(self._sums(xt, point), self.events.weights, point.totals[0])

    def score_residuals(self, xt: Floats, point: Point) -> Floats:
        """(columns, rows): what each row adds to the gradient at the first point, for each unit of its weight."""
        means, events = self.means(xt, point), self.events
        residuals = point.risks[0] * self.faced_by_rows(means * (events.weights / point.totals[0]))
        residuals -= xt * point.expected[0]
        residuals[:, events.rows] += self.schoenfeld_residuals(xt, means)
        return residuals

    def schoenfeld_residuals(self, xt: Floats, means: Floats) -> Floats:
        """(columns, events): each event's row, less the average of `means` over the events that tie with it."""
        _, starts, counts = np.unique(self.events.slots, return_index=True, return_counts=True)
        return xt[:, self.events.rows] - np.repeat(np.add.reduceat(means, starts, axis=1) / counts, counts, axis=1)


def _steps(sets: RiskSets, columns: int) -> int:
    return columns * len(sets.last) * (len(sets.opening).bit_length() if sets.late_entry else 1)


def _in_parts(function: Callable[[slice], T], count: int, size: int) -> list[T]:
    """The parts of large work go to threads. They are the same parts on any machine, and so are their sums."""
    if size < _LARGE:
        return [function(slice(0, count))]
    ends = np.linspace(0, count, 5).astype(int).tolist()
    return list(thread_map(function, list(itertools.starmap(slice, itertools.pairwise(ends))), core_count()))


def _event_sums(sets: RiskSets, events: Events, values: Floats, factors: Floats) -> Floats:
    out = np.empty((len(values), len(events.rows)))
    values = np.require(values, float, ["C", "W"])  # so that the kernel has one signature
    faced = when_worth_compiling(_faced_by_events, _steps(sets, len(values)))

    def fill(columns: slice) -> None:
        with np.errstate(all="ignore"):
            faced(sets, events, values[columns], factors, np.empty(len(factors)), slot_buffer(sets), out[columns])

    _in_parts(fill, len(values), values.size)
    return out


def _cross_products(xt: Floats, weights: Floats, divisors: Floats | float = 1.0) -> Floats:
    """Of xt / divisors, in blocks that stay in the cache."""
    roots, size = np.sqrt(np.maximum(weights, 0)) / divisors, max(2**15 // max(len(xt), 1), 256)

    def part(rows: slice) -> Floats:
        total = np.zeros((len(xt), len(xt)))
        for start in range(rows.start, rows.stop, size):
            some = slice(start, min(start + size, rows.stop))
            block = xt[:, some] * roots[some]
            total += block @ block.T
        return total

    return functools.reduce(np.add, _in_parts(part, len(roots), xt.size))
