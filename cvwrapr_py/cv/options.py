"""The arguments that `cv_glmnet` and `cva_glmnet` pass on, spelled out for editors, type checkers and `help`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypedDict, TypeVar

from numpy.typing import ArrayLike

from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.cv.scoring import CoxScale, TypeMeasure
from cvwrapr_py.engine.runner import Folder, Parallel
from cvwrapr_py.families.distributions import FamilyLike
from cvwrapr_py.penalised.choices import (
    ByColumn,
    CoxSolver,
    CoxTies,
    Exclude,
    TypeGaussian,
    TypeLogistic,
    TypeMultinomial,
)
from cvwrapr_py.rng.stream import RNG

F = TypeVar("F", bound=Callable[..., Any])


class _PathOptions(TypedDict, total=False):
    family: FamilyLike
    nlambda: int
    lambda_min_ratio: float | None
    standardize: bool
    intercept: bool
    thresh: float
    dfmax: int | None
    pmax: int | None
    exclude: Exclude | None
    penalty_factor: ByColumn | None
    lower_limits: ByColumn
    upper_limits: ByColumn
    maxit: int
    type_gaussian: TypeGaussian | None
    type_logistic: TypeLogistic
    standardize_response: bool
    type_multinomial: TypeMultinomial
    cox_ties: CoxTies
    control: Mapping[str, float] | None
    cox_solver: CoxSolver | None
    trace_it: int
    maxp: int | None
    path: bool
    formula: str | None
    data: TableLike | None
    subset: ArrayLike | str | None
    use_model_frame: bool
    sparse: bool


class GlmnetOptions(_PathOptions, total=False):
    alpha: float


class CVOptions(_PathOptions, total=False):
    weights: ArrayLike | str | None
    offset: ArrayLike | str | None
    lambda_: ArrayLike | None
    type_measure: TypeMeasure
    foldid: Any
    alignment: Literal["lambda", "fraction"]
    grouped: bool
    keep: bool
    parallel: Parallel
    gamma: ArrayLike
    relax: bool
    repeats: int
    cox_scale: CoxScale
    groups: ArrayLike | None
    rng: RNG | None
    progress: bool | None
    checkpoint: Folder


def with_options(source: Callable[..., Any]) -> Callable[[F], F]:
    """Show the parameters of `source`, with their defaults, in place of a function's `**options`.

    They stay keywords underneath, since R's printout of a call has them in the order that the user wrote.
    """

    def expand(function: F) -> F:
        signature = inspect.signature(function)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        others = [p for p in inspect.signature(source).parameters.values() if p.name not in signature.parameters]
        shown = signature.replace(parameters=[*own, *(p.replace(kind=p.KEYWORD_ONLY) for p in others)])
        function.__signature__ = shown  # type: ignore[attr-defined]
        return function

    return expand
