"""The columns of a model matrix: learnt from a model frame, and then filled from one."""

from __future__ import annotations

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cvwrapr_py.arrays import Floats
from cvwrapr_py.errors import FitWarning, warn
from cvwrapr_py.formula.contrasts import Coding, is_categorical
from cvwrapr_py.formula.frame import ModelFrame
from cvwrapr_py.formula.terms import Term, Terms
from cvwrapr_py.formula.values import ONE
from cvwrapr_py.inputs.memory import check_fits
from cvwrapr_py.threads import core_count, thread_map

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
    """The codings' columns are the parts, numbered in turn. Each of `columns` is a product of parts.

    `spans` has the columns of each coded term.
    """

    codings: tuple[tuple[int, Coding], ...]
    columns: list[tuple[int, ...]]
    names: list[str]
    spans: dict[tuple[int, ...], range]

    @classmethod
    def learn(cls, terms: Terms, frame: ModelFrame) -> Design:
        return cls.of(terms, list(coded_terms(terms, factors_in(frame))), frame)

    @classmethod
    def of(cls, terms: Terms, coded: list[tuple[int, ...]], frame: ModelFrame) -> Design:
        if all(value.array.ndim == 1 and not is_categorical(value) for value in frame.values.values()):
            design = _plain_design(terms, tuple(coded))
            _check_size(frame.n, len(design.columns))
            return design
        return cls._from_values(terms, coded, frame)

    @classmethod
    def _from_values(cls, terms: Terms, coded: Sequence[tuple[int, ...]], frame: ModelFrame) -> Design:
        codings, parts = [], {}
        part_names: list[str] = []
        for key in dict.fromkeys(itertools.chain.from_iterable(coded)):
            position = max(key, ~key)
            label = terms.names[position]
            coding = Coding.learn(frame.values[position], label, all_levels=key < 0)
            codings.append((position, coding))
            parts[key] = range(len(part_names), len(part_names) + len(coding.suffixes))
            part_names += [label + suffix for suffix in coding.suffixes]

        wide = {key for key, numbers in parts.items() if len(numbers) > 1}
        widths = (1 if wide.isdisjoint(t) else math.prod(len(parts[key]) for key in t) for t in coded)
        _check_size(frame.n, terms.intercept + sum(widths))

        columns: list[tuple[int, ...]] = [()] * terms.intercept
        first_part = {key: numbers[0] for key, numbers in parts.items()}.__getitem__
        spans = {}
        for term in coded:
            start = len(columns)
            if wide.isdisjoint(term):
                columns.append(tuple(map(first_part, term)))
            else:
                # The first variable's parts vary fastest.
                columns += [c[::-1] for c in itertools.product(*map(parts.__getitem__, reversed(term)))]
            spans[term] = range(start, len(columns))
        names = [":".join(map(part_names.__getitem__, column)) or "(Intercept)" for column in columns]
        return cls(tuple(codings), columns, names, spans)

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
        has_factors = any(coding.levels for _, coding in self.codings)

        def fill(numbers: range) -> None:
            for j in numbers:
                if len(column := self.columns[j]) < 2:
                    out[j] = parts[column[0]] if column else 1
                    continue
                with np.errstate(all="ignore"):
                    row = np.multiply(parts[column[0]], parts[column[1]], out[j])
                    for part in column[2:]:
                        row *= parts[part]
                if has_factors:
                    row += 0.0  # or a negative number times an indicator would print as -0.0

        threads = core_count() if frame.n > _MANY_ROWS else 1
        list(thread_map(fill, [range(first, len(out), threads) for first in range(threads)], threads))
        return out.T


def _check_size(rows: int, columns: int) -> None:
    check_fits(rows * columns, f"A model matrix of {rows:,} rows and {columns:,} columns")


@functools.lru_cache(maxsize=64)
def _plain_design(terms: Terms, coded: tuple[tuple[int, ...], ...]) -> Design:
    """With only vectors of numbers, the design is the same for any rows."""
    return Design._from_values(terms, coded, ModelFrame(dict.fromkeys(terms.used, ONE), None, 1))
