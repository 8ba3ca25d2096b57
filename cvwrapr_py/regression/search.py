"""Stepwise search: which moves are open, and which is taken."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.survival import grouping
from cvwrapr_py.formula.terms import Term, Terms, parse_terms
from cvwrapr_py.regression.recipe import Selection

_TIE = 1e-13


class Scope:
    """Every term that the search may meet, numbered. `union` has them all, over the variables of all formulas."""

    def __init__(self, start: Terms, lower: str | None, upper: str | None) -> None:
        nodes = dict(zip(start.names, start.variables, strict=True))
        self.typed = range(len(nodes))
        bounds = [parse_terms(text) if text else None for text in (lower, upper)]
        for bound in filter(None, bounds):
            nodes |= {bound.names[i]: bound.variables[i] for i in sorted(bound.used)}
        position = {name: i for i, name in enumerate(nodes)}
        numbers: dict[Term, int] = {}

        def numbered(terms: Terms | None) -> dict[int, tuple[int, ...]]:
            """Each term's number, and its variables in the order of its label."""
            spelled = [tuple(position[terms.names[i]] for i in term) for term in terms.terms] if terms else []
            return {numbers.setdefault(Term(sorted(term)), len(numbers)): term for term in spelled if term != (0,)}

        self.start, kept, self.upper = numbered(start), numbered(bounds[0]), numbered(bounds[1])
        self.union = Terms(tuple(nodes.values()), tuple(numbers), start.intercept, True)
        if lacking := [self.union.label(term) for i, term in kept.items() if i not in self.start]:
            raise InputError(f"scope's lower model has the term {lacking[0]}, which the model lacks.")
        if upper and (extra := [self.union.label(term) for i, term in self.start.items() if i not in self.upper]):
            raise InputError(f"scope's upper model lacks the term {extra[0]}, which the model has.")
        self._free, self._offered = np.ones(len(numbers), bool), np.array(list(self.upper), np.int64)
        self._free[list(kept)] = False
        # Likelihoods under other strata cannot be compared.
        groups = [i for term, i in numbers.items() if all(grouping(self.union.variables[v]) for v in term)]
        self._free[groups] = False
        self._offered = self._offered[~np.isin(self._offered, groups)]
        holding: dict[int, set[int]] = {}
        for term, i in numbers.items():
            for variable in term:
                holding.setdefault(variable, set()).add(i)
        pairs = [(i, j) for term, i in numbers.items() for j in set.intersection(*map(holding.__getitem__, term)) - {i}]
        self._inner, self._outer = np.array(pairs, np.int64).reshape(-1, 2).T

    def moves(self, current: Ints, direction: str) -> tuple[Ints, Ints]:
        """The terms that may leave, in the model's order, and those that may enter, in the scope's."""
        inside = np.zeros(len(self._free), bool)
        inside[current] = True
        leaving, entering = self._free & (direction != "forward"), ~inside & (direction != "backward")
        # As in R, an interaction of the lower model does not hold its margins in.
        leaving[self._inner[(inside & self._free)[self._outer]]] = False
        entering[self._outer[~inside[self._inner]]] = False
        return current[leaving[current]], self._offered[entering[self._offered]]


scope_of = functools.lru_cache(maxsize=16)(Scope)


class State(NamedTuple):
    """A model on the path. `aic` is as `extractAIC` gives it."""

    rank: int
    deviance: float
    aic: float


class Moves(NamedTuple):
    """For each move, the rank and the deviance after it, and the AIC by which it is ranked."""

    ranks: Ints
    deviances: Floats
    aics: Floats


class Step(NamedTuple):
    label: str
    state: State


class Spelling:
    """R writes the formula out after each move, and names an interaction by its variables' first appearance."""

    def __init__(self, scope: Scope) -> None:
        self.union, self.written = scope.union, dict(scope.start)
        self._typed = scope.typed  # until the first move, the formula is as the user typed it

    def _respell(self) -> dict[int, tuple[int, ...]]:
        order = {v: i for i, v in enumerate(dict.fromkeys(itertools.chain(self._typed, *self.written.values())))}
        return {i: t if len(t) == 1 else tuple(sorted(t, key=order.__getitem__)) for i, t in self.written.items()}

    def label(self, number: int) -> str:
        term = self.written[number]
        return self.union.label(term if len(term) == 1 else self._respell()[number])

    def move(self, number: int, entering: tuple[int, ...] | None) -> None:
        if entering:
            self.written[number] = entering
        if len(entering or ()) > 1 or any(len(term) > 1 for term in self.written.values()):
            self.written = dict(sorted(self._respell().items(), key=lambda item: len(item[1])))
        if not entering:
            del self.written[number]
        self._typed = range(0)

    def formula(self) -> str:
        return self.union.text(self.written.values())


class Judge(Protocol):
    """Fits the models that the search visits, and scores the moves from the last of them."""

    def visit(self, current: Ints) -> State: ...

    def drops(self, terms: Ints) -> Moves: ...

    def additions(self, terms: Ints) -> Moves: ...


class Trace(Protocol):
    def model(self, formula: str, aic: float, first: bool) -> None: ...

    def table(self, labels: Sequence[str], state: State, moves: Moves) -> None: ...


def search(scope: Scope, judge: Judge, selection: Selection, trace: Trace | None) -> tuple[str | None, list[Step]]:
    """The chosen formula, or None if no move was made, and the path to it."""
    spelling, current = Spelling(scope), np.array(list(scope.start), np.int64)
    path, has_moved = [Step("", judge.visit(current))], False

    def label(term: int, leaves: bool) -> str:
        return f"- {spelling.label(term)}" if leaves else f"+ {scope.union.label(scope.upper[term])}"

    if not np.isfinite(aic := path[0].state.aic):
        cause = "is not defined for this family" if np.isnan(aic) else "is infinite for this model"
        advice = " It fits every row exactly. Start from fewer terms, and offer the rest in scope." * bool(aic < 0)
        raise InputError(f"AIC {cause}, so {selection.function} cannot proceed.{advice}")
    if trace:
        trace.model(selection.start, aic, True)
    for _ in range(selection.steps):
        state = path[-1].state
        leaving, entering = scope.moves(current, selection.direction)
        moves, terms = judge.drops(leaving), leaving
        if len(idle := np.flatnonzero(moves.ranks == state.rank)):
            best = idle[-1]
        elif len(terms := np.concatenate([leaving, entering])):
            moves = Moves._make(map(np.concatenate, zip(moves, judge.additions(entering), strict=True)))
            if trace:
                trace.table([label(term, i < len(leaving)) for i, term in enumerate(terms)], state, moves)
            aics = np.where((moves.ranks == state.rank) | np.isnan(moves.aics), np.inf, moves.aics)
            # Moves to the same model tie, whatever rounding makes of them, and the first wins.
            lowest = aics.min()
            best = np.argmax(aics <= lowest + (_TIE * (abs(lowest) + 1) if np.isfinite(lowest) else 0))
            if not lowest < state.aic:
                break
        else:
            break
        term, leaves = int(terms[best]), best < len(leaving)
        name, has_moved = label(term, leaves), True
        spelling.move(term, None if leaves else scope.upper[term])
        current = np.array(list(spelling.written), np.int64)
        reached = judge.visit(current)
        if trace:
            trace.model(spelling.formula(), reached.aic, False)
        if reached.aic >= state.aic + 1e-7:
            break
        path.append(Step(name, reached))
    return spelling.formula() if has_moved else None, path
