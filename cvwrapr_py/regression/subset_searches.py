"""The searches of `regsubsets`. The three quick ones keep the best subsets among those that leaps would meet."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.regression.branch_and_bound import best_subsets
from cvwrapr_py.regression.least_squares import householder

Subset = tuple[int, ...]
_TIE = 1e-11  # columns that would give the same model tie, whatever rounding makes of them


class Candidates(NamedTuple):
    """The free columns and y, with the forced ones projected out, and each scaled to norm 1.

    `columns` is (p + 1, rows), with y last. The first `rank` columns are independent. A column whose residual is no
    longer than its limit cannot enter. `largest` is the size at which a search ends, and is at most `rank`.
    """

    columns: Floats
    limits: Floats
    rank: int
    largest: int


class _Record:
    """The subsets that a search has met. As in leaps, it starts with the first column, the first two, and so on."""

    def __init__(self, candidates: Candidates, nbest: int) -> None:
        self._candidates, self._nbest = candidates, nbest
        self._met: list[dict[Subset, float]] = [{} for _ in range(candidates.largest)]
        self.add_leading(range(candidates.largest))

    def _add(self, subset: Sequence[int], rss: float) -> None:
        self._met[len(subset) - 1].setdefault(tuple(sorted(subset)), rss)

    def add_leading(self, order: Sequence[int]) -> None:
        leading = list(order[: self._candidates.largest])
        effects = householder(self._candidates.columns[[*leading, -1]])[:, -1]
        for size in range(1, len(leading) + 1):
            self._add(leading[:size], float(effects[size:] @ effects[size:]))

    def add_best(self, members: list[int], rss: float, gains: Floats) -> None:
        """The best models that have one more column than `members`, given what each column would gain."""
        for column in np.argsort(-gains, kind="stable")[: self._nbest].tolist():
            if gains[column] >= 0:
                self._add([*members, column], rss - gains[column])

    def best(self) -> list[Subset]:
        return [subset for met in self._met for subset in sorted(met, key=met.__getitem__)[: self._nbest]]


def _gains(products: Floats, squares: Floats, limits: Floats) -> Floats:
    """How far each residual column would lower the RSS, or -1 if it has no residual."""
    is_open = squares > limits**2
    return np.where(is_open, products**2 / np.where(is_open, squares, 1), -1)


def _first_largest(gains: Floats) -> int:
    largest = gains.max()
    return int(np.argmax(gains >= largest - _TIE * abs(largest)))


def _project_out(vectors: Floats, j: int) -> None:
    unit = vectors[j] / np.sqrt(vectors[j] @ vectors[j])
    vectors -= np.dot((vectors @ unit)[:, None], unit[None])  # faster than broadcasting


def _nested(order: list[int], largest: int) -> list[Subset]:
    return [tuple(order[:size]) for size in range(1, min(largest, len(order)) + 1)]


def exhaustive(candidates: Candidates, nbest: int, nested: bool) -> list[Subset]:
    triangle = householder(candidates.columns.copy())
    square = np.pad(triangle, ((0, triangle.shape[1] - len(triangle)), (0, 0)))
    return best_subsets(square, candidates.limits, candidates.largest, nbest)


def forward(candidates: Candidates, nbest: int, nested: bool) -> list[Subset]:
    residuals, limits = candidates.columns.copy(), candidates.limits.copy()
    record = None if nested else _Record(candidates, nbest)
    columns, y, order = residuals[:-1], residuals[-1], list[int]()
    while len(order) < candidates.largest:
        gains = _gains(columns @ y, np.vecdot(columns, columns), limits)
        if gains.max() < 0:
            break
        if record:
            record.add_best(order, y @ y, gains)
        order.append(_first_largest(gains))
        limits[order[-1]] = np.inf
        _project_out(residuals, order[-1])
    return record.best() if record else _nested(order, candidates.largest)


def backward(candidates: Candidates, nbest: int, nested: bool) -> list[Subset]:
    """A row of the triangle's inverse is the direction that its column alone adds, and so what its loss costs."""
    rank = candidates.rank
    triangle = householder(candidates.columns[[*range(rank), -1]])[:rank]
    directions, effects = np.linalg.inv(triangle[:, :-1]).astype(float), triangle[:, -1]
    record = None if nested else _Record(candidates, nbest)
    left, dropped = list(range(rank)), list[int]()
    while left:
        place = int(np.argmin((directions @ effects) ** 2 / np.vecdot(directions, directions)))
        _project_out(directions, place)
        directions = np.delete(directions, place, axis=0)
        dropped.append(left.pop(place))
        if record and place < candidates.largest:
            record.add_leading(left)
    return record.best() if record else _nested(dropped[::-1], candidates.largest)


class _Swaps(NamedTuple):
    """For each member, the RSS without it, and what each column would gain in its place: (members, p)."""

    rss: Floats
    gains: Floats


def _split(candidates: Candidates, members: list[int]) -> tuple[Floats, Floats]:
    """Every column's coordinates in a basis of the members, and its residual."""
    basis = np.linalg.qr(candidates.columns[members].T)[0]
    shares = candidates.columns @ basis
    return shares, candidates.columns - shares @ basis.T


def _swaps(candidates: Candidates, members: list[int]) -> _Swaps:
    shares, residuals = _split(candidates, members)
    directions = np.linalg.inv(shares[members].T)
    regained = directions @ shares.T / np.sqrt(np.vecdot(directions, directions))[:, None]
    products = residuals @ residuals[-1] + regained * regained[:, -1:]
    squares = np.vecdot(residuals, residuals) + regained**2
    return _Swaps(squares[:, -1], _gains(products[:, :-1], squares[:, :-1], candidates.limits))


def _replace(candidates: Candidates, members: list[int], waiting: list[int], record: _Record) -> list[int]:
    """Swap members for better columns until none is better. Returns the members, and updates `waiting`.

    These are leaps's rules. Of the swaps that lower the RSS, it makes the one whose newcomer gains most, and does not
    question that newcomer in the next round. A subset is recorded only while a swap is being weighed.
    """
    settled = 0
    while waiting and settled < len(members):
        swaps = _swaps(candidates, members)
        rivals: Ints = np.array(waiting)[swaps.gains[:, waiting].argmax(axis=1)]
        offers: list[tuple[float, int, int]] = []
        for i in range(settled, len(members)):
            gains = swaps.gains[i]
            if gains[rivals[i]] > gains[members[i]] * (1 + _TIE) + _TIE * swaps.rss[i] + 1e-26:
                record.add_best(members[:i] + members[i + 1 :], swaps.rss[i], gains)
                offers.append((gains[rivals[i]], i, int(rivals[i])))
        if not offers:
            break
        _, place, newcomer = max(offers)
        leaver = members[place]
        rotated = members[:settled] + members[settled + 1 :] + [members[settled]]
        members = [newcomer, *(column for column in rotated if column != leaver)]
        waiting.remove(newcomer)
        waiting.insert(0, leaver)
        settled = 1
    return members


def sequential_replacement(candidates: Candidates, nbest: int, nested: bool) -> list[Subset]:
    """Each size starts from the subset of the size before, and the first column in the queue."""
    record = _Record(candidates, nbest)
    members, waiting = list[int](), list(range(len(candidates.limits)))
    while len(members) < candidates.largest:
        first = 0
        if candidates.rank < len(candidates.limits) and members:
            residuals = _split(candidates, members)[1][waiting]
            first = int(np.argmax(np.vecdot(residuals, residuals) > candidates.limits[waiting] ** 2))
        members = _replace(candidates, [*members, waiting.pop(first)], waiting, record)
    return record.best()


SEARCHES = {"exhaustive": exhaustive, "backward": backward, "forward": forward, "seqrep": sequential_replacement}
