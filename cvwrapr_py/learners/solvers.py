"""Our functions that fit glmnet's kind of path."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from cvwrapr_py.families.distributions import Family, as_family
from cvwrapr_py.penalised.coxnet_path import coxnet_fitter, coxnet_path
from cvwrapr_py.penalised.fitter import Fitter
from cvwrapr_py.penalised.glmnet import glmnet, make_fitter
from cvwrapr_py.penalised.glum_path import glum_family, glum_fitter, glum_path


class Solver(NamedTuple):
    """`fitter` takes the function's arguments by name."""

    function: Callable[..., Any]
    fitter: Callable[[Mapping[str, Any]], Fitter]
    read_family: Callable[[Any], str | Family] = as_family


SOLVERS = {
    "glmnet": Solver(glmnet, make_fitter),
    "glum_path": Solver(glum_path, glum_fitter, glum_family),
    "coxnet_path": Solver(coxnet_path, coxnet_fitter),
}


def solver_name(function: Any) -> str | None:
    """They are known by identity, since `functools.wraps` copies attributes."""
    return next((name for name, solver in SOLVERS.items() if solver.function is function), None)
