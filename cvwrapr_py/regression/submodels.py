"""Fits of some of a model's columns, for the tables that test its terms."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.formula.design import position_of
from cvwrapr_py.formula.terms import Terms
from cvwrapr_py.regression.least_squares import column_norms, compress, drop_aliased, householder
from cvwrapr_py.regression.problem import Problem
from cvwrapr_py.regression.recipe import Recipe

Variables = frozenset[str]  # a term, however its variables are ordered


class Block(NamedTuple):
    label: str
    columns: range


class Outcome(NamedTuple):
    rank: int
    deviance: float


Fitter = Callable[[Ints], Outcome]


def labelled(terms: Terms) -> dict[Variables, str]:
    return {frozenset(terms.names[i] for i in term): terms.label(term) for term in terms.terms}


def blocks_of(problem: Problem) -> dict[Variables, Block]:
    """The terms that have columns, in the model's order. A Cox model's strata have none."""
    terms, blocks = problem.terms, {}
    for coded, columns in problem.design.spans.items():
        term = list(map(position_of, coded))
        blocks[frozenset(terms.names[i] for i in term)] = Block(terms.label(term), columns)
    return blocks


def containing(term: Variables, terms: Iterable[Variables]) -> list[Variables]:
    """The interactions of which a term is a margin."""
    return [other for other in terms if term < other]


def columns_without(count: int, blocks: Collection[Block]) -> Ints:
    kept = np.ones(count, bool)
    kept[list(itertools.chain.from_iterable(block.columns for block in blocks))] = False
    return np.flatnonzero(kept)


def least_squares_fitter(triangle: Floats, tolerance: float) -> Fitter:
    """The last column of `triangle` is y."""
    limits = tolerance * column_norms(triangle)

    def fitted(columns: Ints) -> Outcome:
        rotated, kept = drop_aliased(householder(triangle.T[np.append(columns, -1)]), limits[columns])
        return Outcome(len(kept), float(np.square(rotated[len(kept) :, -1]).sum()))

    return fitted


def fitter(recipe: Recipe, problem: Problem) -> Fitter:
    """A linear model's rows are reduced once, for all its fits."""
    response, kind = problem.response, recipe.kind
    if response.is_linear:
        triangle = compress(problem.xt, response.less_offset(response.y), response.weights)
        return least_squares_fitter(triangle, kind.tolerance(recipe.control))

    def fitted(columns: Ints) -> Outcome:
        found = kind.fit(problem.xt[columns], response, recipe)
        return Outcome(found.rank, found.deviance)

    return fitted
