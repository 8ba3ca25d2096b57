"""The solves of one `glm` of moderate size, from cross-products of columns that are centred only once."""

from __future__ import annotations

from typing import cast

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.regression.least_squares import Solution

_SIZES = range(2_000, 2**18)  # reflections are quick on fewer numbers, and more should be read in blocks
# Cross-products lose as many digits as the largest variance inflation factor has.
_MOST_INFLATION = 1e3


class NormalEquations:
    """Each solve takes a few calls of BLAS, and only the last is factorised."""

    def __init__(self, xt: Floats) -> None:
        self._shift = np.zeros(len(xt))
        if (xt[0] == 1).all():
            self._shift[1:] = xt[1:].mean(axis=1)
        self._columns = xt - self._shift[:, None]
        # A column that varies by less than this might be aliased with the intercept.
        self._least_variance = np.square(1e-4 * self._shift) + 1e-100

    @classmethod
    def if_faster(cls, xt: Floats) -> NormalEquations | None:
        return cls(xt) if xt.size in _SIZES and xt.shape[1] > 5 * len(xt) else None

    def coefficients(self, y: Floats, weights: Floats) -> Floats | None:
        """None where they would be less accurate than by reflections."""
        weighted = self._columns * weights
        self._products = weighted @ self._columns.T
        try:
            inverse = np.linalg.inv(self._products)
        except np.linalg.LinAlgError:
            return None
        squares = self._products.diagonal()
        inflation = np.abs(squares * inverse.diagonal())
        if not ((inflation < _MOST_INFLATION) & (squares > self._least_variance * weights.sum())).all():
            return None
        coefficients = inverse @ (weighted @ y)
        coefficients[0] -= self._shift @ coefficients
        return coefficients

    def solution(self, coefficients: Floats) -> Solution:
        """With the triangle of the last solve."""
        triangle = cast(Floats, np.linalg.cholesky(self._products).T)
        triangle[0] += triangle[0, 0] * self._shift
        return Solution(coefficients, np.arange(len(triangle)), triangle, triangle @ coefficients)
