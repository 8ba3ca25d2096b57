"""The columns of a model matrix: learnt from a model frame, and then filled from one."""

from __future__ import annotations

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.base.threads import core_count, thread_map
from cvwrapr_py.data.attributes import Contrasts
from cvwrapr_py.errors import FitWarning, warn
from cvwrapr_py.formula.contrasts import Coding, is_categorical
from cvwrapr_py.formula.frame import ModelFrame
from cvwrapr_py.formula.survival import refuse_groupings
from cvwrapr_py.formula.syntax import names_in
from cvwrapr_py.formula.terms import Term, Terms
from cvwrapr_py.formula.values import Value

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


def position_of(key: int) -> int:
    """The variable that an entry of a coded term stands for."""
    return key if key >= 0 else ~key


def factors_in(frame: ModelFrame) -> set[int]:
    return {position for position, value in frame.values.items() if is_categorical(value)}


@functools.lru_cache(maxsize=8)
def _index_of(names: tuple[str, ...]) -> pd.Index:
    """pandas is slow to make one of text, and a bootstrap asks for the same names from every fit."""
    return pd.Index(names)


@dataclass(frozen=True)
class Design:
    """`codings` has a position and a coding for each distinct entry of the `coded` terms, in turn."""

    terms: Terms
    coded: tuple[tuple[int, ...], ...]
    codings: tuple[tuple[int, Coding], ...]

    @classmethod
    def learn(cls, terms: Terms, frame: ModelFrame, contrasts: Mapping[str, Contrasts] | None = None) -> Design:
        refuse_groupings(terms, "a model matrix")
        return cls.of(terms, list(coded_terms(terms, factors_in(frame))), frame, contrasts)

    @classmethod
    def of(
        cls,
        terms: Terms,
        coded: list[tuple[int, ...]],
        frame: ModelFrame,
        contrasts: Mapping[str, Contrasts] | None = None,
    ) -> Design:
        codings = []
        for key in dict.fromkeys(itertools.chain.from_iterable(coded)):
            position = position_of(key)
            label = terms.names[position]
            codings.append(
                (position, Coding.learn(frame.values[position], label, key < 0, (contrasts or {}).get(label)))
            )
        return cls(terms, tuple(coded), tuple(codings))

    @functools.cached_property
    def parts(self) -> dict[int, range]:
        """The codings' columns are the parts, numbered in turn. These are those of each entry of a coded term."""
        keys = dict.fromkeys(itertools.chain.from_iterable(self.coded))
        ends = itertools.accumulate((len(coding.suffixes) for _, coding in self.codings), initial=0)
        return dict(zip(keys, itertools.starmap(range, itertools.pairwise(ends)), strict=True))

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
        positions = (*(position for position, _ in self.codings), *self.terms.offsets)
        return list(dict.fromkeys(name for i in positions for name in names_in(self.terms.variables[i])))

    @property
    def index(self) -> pd.Index:
        """The names, for a result of its own."""
        return _index_of(tuple(self.names)).copy()

    def apply(self, frame: ModelFrame) -> Floats:
        check_fits(frame.n * self.width, f"A model matrix of {frame.n:,} rows and {self.width:,} columns")
        has_factors = any(coding.levels for _, coding in self.codings)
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
                if has_factors:
                    row += 0.0  # or a negative number times an indicator would print as -0.0

        if frame.n > _MANY_ROWS:
            threads = core_count()
            list(thread_map(fill, [range(first, len(out), threads) for first in range(threads)], threads))
        else:
            fill(range(len(out)))
        return out.T

    def apply_sparse(self, frame: ModelFrame) -> Any:
        """The same as a CSR array, so that a factor may have thousands of levels."""
        from scipy import sparse

        pairs = zip(self.parts, self.codings, strict=True)
        blocks = {key: _sparse_block(coding, frame.values[position]) for key, (position, coding) in pairs}
        terms = [functools.reduce(_row_products, map(blocks.__getitem__, term)) for term in self.coded]
        intercept = sparse.csr_array(np.ones((frame.n, int(self.terms.intercept))))
        return sparse.hstack([intercept, *terms], format="csr")


def _sparse_block(coding: Coding, value: Value) -> Any:
    from scipy import sparse

    if coding.levels is None or coding.contrasts is not None:
        return sparse.csr_array(np.asarray(coding.apply(value)).T)
    return sparse.eye_array(len(coding.levels), format="csr")[:, -len(coding.suffixes) :][coding.codes(value)]


def _row_products(left: Any, right: Any) -> Any:
    """Each column of `left` times each of `right`, with the former varying fastest."""
    from scipy import sparse

    entries = right.tocoo()
    paired = left[entries.row].tocoo()  # a row of left for each entry of right
    columns = entries.col[paired.row].astype(np.int64) * left.shape[1] + paired.col
    shape = (left.shape[0], left.shape[1] * right.shape[1])
    return sparse.csr_array((entries.data[paired.row] * paired.data, (entries.row[paired.row], columns)), shape)
