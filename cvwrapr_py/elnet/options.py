"""What the solver is asked to do, after checking."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from cvwrapr_py.base.arrays import Bools, Floats


class Control(NamedTuple):
    """R's `glmnet.control`, with its defaults."""

    thresh: float = 1e-7
    maxit: int = 100_000
    dfmax: int | None = None
    pmax: int | None = None
    fdev: float = 1e-5
    devmax: float = 0.999
    eps: float = 1e-6
    big: float = 9.9e35
    mnlam: int = 5
    pmin: float = 1e-9
    exmx: float = 250.0
    prec: float = 1e-10
    mxit: int = 100
    epsnr: float = 1e-6
    mxitnr: int = 25

    def most_columns(self, p: int) -> int:
        """How many of p columns may enter a path."""
        return min(self.pmax if self.pmax is not None else p if self.dfmax is None else 2 * self.dfmax + 20, p)


@dataclass(frozen=True, eq=False)
class Options:
    """Arrays have an entry for each column, or are None for the default. `lambdas` is sorted downwards."""

    alpha: float
    nlambda: int
    lambda_min_ratio: float | None
    lambdas: Floats | None
    standardize: bool
    intercept: bool
    excluded: Bools | None
    penalty: Floats | None
    lower: Floats | None
    upper: Floats | None
    covariance: bool
    modified_newton: bool
    standardize_response: bool
    grouped: bool
    efron: bool
    control: Control
    cox_solver: str | None = None
    maxp: int | None = None  # the most columns in a relaxed refit
    relax_by_path: bool = False
    scalar_lambda: bool = False  # the grid was one number, so predictions have no axis for it

    @property
    def centred(self) -> bool:
        return self.intercept and self.cox_solver is None
