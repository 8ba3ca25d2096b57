"""The columns of a model matrix: learnt from a model frame, and then filled from one."""

from __future__ import annotations

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.base.threads import core_count, thread_map
from cvwrapr_py.errors import FitWarning, warn
from cvwrapr_py.formula.contrasts import Coding, is_categorical, shape_of
from cvwrapr_py.formula.frame import ModelFrame
from cvwrapr_py.formula.syntax import Name, names_in
from cvwrapr_py.formula.terms import Term, Terms

_MANY_ROWS = 100_000


def coded_terms(terms: Terms, factors: set[int], chosen: Iterable[Term] | None = None) -> Iterator[tuple[int, ...]]:
    """Each term's variables, with ~position for a factor that gets all its levels.

    A factor gets contrasts if the rest of its term is empty or lies within an earlier term.
    With no intercept, the first factor other than the response gets all its levels.
    """
    earlier: defaultdict[int, list[Term]] = defaultdict(list)
    spanned = terms.intercept
    response = 0 if terms.has_response else None
    for term in terms.terms if chosen is None else chosen:
        if term == (response,):
            warn(FitWarning(f"The response {terms.variables[0]} is also a term, which is dropped."))
        elif factors.isdisjoint(term):
            yield term
        else:
            full = set()
            for position in filter(factors.__contains__, term):
                rest = set(term) - {position}
                if rest and not any(map(rest.issubset, earlier[min(rest)])):
                    full.add(position)
                if not spanned and position != response:
                    full.add(position)
                    spanned = True
            yield tuple(~position if position in full else position for position in term)
        for position in term if factors else ():
            earlier[position].append(term)


def factors_in(frame: ModelFrame) -> set[int]:
    return {position for position, value in frame.values.items() if is_categorical(value)}


@dataclass(frozen=True)
class Design:
    """The codings' columns are the parts, numbered in turn. `parts` has those of each variable of the `coded` terms."""

    terms: Terms
    coded: tuple[tuple[int, ...], ...]
    codings: tuple[tuple[int, Coding], ...]
    parts: dict[int, range]

    @classmethod
    def learn(cls, terms: Terms, frame: ModelFrame) -> Design:
        return cls.of(terms, list(coded_terms(terms, factors_in(frame))), frame)

    @classmethod
    def of(cls, terms: Terms, coded: list[tuple[int, ...]], frame: ModelFrame) -> Design:
        design = _design(terms, tuple(coded), tuple(frame.values), tuple(map(shape_of, frame.values.values())))
        check_fits(frame.n * design.width, f"A model matrix of {frame.n:,} rows and {design.width:,} columns")
        return design

    @functools.cached_property
    def spans(self) -> dict[tuple[int, ...], range]:
        """The columns of each coded term."""
        widths = (math.prod(len(self.parts[key]) for key in term) for term in self.coded)
        ends = itertools.pairwise(itertools.accumulate(widths, initial=int(self.terms.intercept)))
        return dict(zip(self.coded, itertools.starmap(range, ends), strict=True))

    @functools.cached_property
    def width(self) -> int:
        return self.spans[self.coded[-1]].stop if self.coded else int(self.terms.intercept)

    @functools.cached_property
    def columns(self) -> list[tuple[int, ...]]:
        """Each is a product of parts, of which the first variable's vary fastest."""
        products = (itertools.product(*map(self.parts.__getitem__, reversed(term))) for term in self.coded)
        return [()] * self.terms.intercept + [column[::-1] for column in itertools.chain.from_iterable(products)]

    @functools.cached_property
    def names(self) -> list[str]:
        parts = [self.terms.names[position] + end for position, coding in self.codings for end in coding.suffixes]
        return [":".join(map(parts.__getitem__, column)) or "(Intercept)" for column in self.columns]

    @functools.cached_property
    def reads(self) -> list[str]:
        """The names that the columns and the offsets are computed from."""
        return self._names_in(position for position, _ in self.codings)

    @functools.cached_property
    def reads_by_type(self) -> list[str]:
        """Those whose type matters, which is all but plain numbers."""
        nodes = self.terms.variables
        return self._names_in(i for i, coding in self.codings if coding.levels or not isinstance(nodes[i], Name))

    def _names_in(self, positions: Iterable[int]) -> list[str]:
        nodes = (self.terms.variables[position] for position in (*positions, *self.terms.offsets))
        return list(dict.fromkeys(itertools.chain.from_iterable(map(names_in, nodes))))

    @functools.cached_property
    def _has_factors(self) -> bool:
        return any(coding.levels for _, coding in self.codings)

    @functools.cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.names)

    @property
    def index(self) -> pd.Index:
        """The names, for a result of its own."""
        return self._index.view()

    def apply(self, frame: ModelFrame) -> Floats:
        parts = [part for position, coding in self.codings for part in coding.apply(frame.values[position])]
        out = np.empty((len(self.columns), frame.n))

        def fill(numbers: range) -> None:
            for j in numbers:
                if len(column := self.columns[j]) < 2:
                    out[j] = parts[column[0]] if column else 1
                    continue
                with np.errstate(all="ignore"):
                    row = np.multiply(parts[column[0]], parts[column[1]], out[j])
                    for part in column[2:]:
                        row *= parts[part]
                if self._has_factors:
                    row += 0.0  # or a negative number times an indicator would print as -0.0

        if frame.n > _MANY_ROWS:
            threads = core_count()
            list(thread_map(fill, [range(first, len(out), threads) for first in range(threads)], threads))
        else:
            fill(range(len(out)))
        return out.T


@functools.lru_cache(maxsize=32)  # a loop over folds meets the same variables again and again
def _design(terms: Terms, coded: tuple[tuple[int, ...], ...], positions: tuple[int, ...], shapes: Any) -> Design:
    shape_at, codings, parts, count = dict(zip(positions, shapes, strict=True)), [], {}, 0
    for key in dict.fromkeys(itertools.chain.from_iterable(coded)):
        position = max(key, ~key)
        kind, names = shape_at[position]
        coding = Coding.of(kind, names, terms.names[position], all_levels=key < 0)
        codings.append((position, coding))
        parts[key] = range(count, count := count + len(coding.suffixes))
    return Design(terms, coded, tuple(codings), parts)
