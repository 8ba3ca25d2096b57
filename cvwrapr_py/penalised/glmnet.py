"""The public `glmnet`."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from cvwrapr_py.base.arguments import check_names, checks_names, flag
from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.data.categories import Coding
from cvwrapr_py.data.diagnosis import check_row_numbers
from cvwrapr_py.data.tables import as_table, check_same_order, row_count, take_rows
from cvwrapr_py.families.distributions import Family, as_family
from cvwrapr_py.penalised.arguments import describe_call, read_options
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.penalised.fitter import Fitter
from cvwrapr_py.tasks.dataset import Dataset, as_response


@checks_names
def glmnet(
    x: Any,
    y: Any,
    family: str | Family = "gaussian",
    weights: Any = None,
    offset: Any = None,
    alpha: float = 1,
    nlambda: int = 100,
    lambda_min_ratio: float | None = None,
    lambda_: Any = None,
    standardize: bool = True,
    intercept: bool = True,
    thresh: float = 1e-7,
    dfmax: int | None = None,
    pmax: int | None = None,
    exclude: Any = None,
    penalty_factor: Any = None,
    lower_limits: Any = -math.inf,
    upper_limits: Any = math.inf,
    maxit: int = 100_000,
    type_gaussian: str | None = None,
    type_logistic: str = "Newton",
    standardize_response: bool = False,
    type_multinomial: str = "ungrouped",
    relax: bool = False,
    cox_ties: str = "breslow",
    control: Mapping[str, Any] | None = None,
    *,
    cox_solver: str | None = None,
    trace_it: int = 0,
    maxp: int | None = None,
    path: bool = False,
) -> GlmnetFit:
    """Fit a lasso or elastic-net path, with the arguments and the digits of R's `glmnet`.

    At each lambda it minimises the mean deviance / 2 + lambda sum_j pf_j [alpha |b_j| + (1 - alpha) b_j^2 / 2].
    x is an array, a frame or a sparse matrix. `exclude` is 0-based positions, names, a mask, or a function
    of x (and of `y` and `weights`, if it takes them) that returns one of those. `control` takes the
    numerical settings of R's `glmnet.control`.

    >>> import cvwrapr_py as cw
    >>> cw.set_seed(1)
    >>> x = cw.rnorm(300).reshape(100, 3, order="F")
    >>> fit = cw.glmnet(x, 2 * x[:, 0] + cw.rnorm(100))
    >>> cw.predict(fit, s=0.5, type="nonzero")
    array([0])
    """
    return make_fitter(locals()).whole()


def defaults_of(function: Callable[..., Any]) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in inspect.signature(function).parameters.items()}


DEFAULTS = defaults_of(glmnet)


def make_fitter(
    given: Mapping[str, Any],
    kind: type[Fitter] = Fitter,
    call: tuple[str, Mapping[str, Any], Mapping[str, Any]] | None = None,
    coding: Coding | None = None,
) -> Any:
    """From glmnet's arguments by name. `call` is another function's name, arguments and defaults, to print."""
    check_names(given, DEFAULTS, "glmnet")
    arguments = {**DEFAULTS, **given}
    x, y, exclude = as_table(arguments["x"], "x"), as_response(arguments["y"]), arguments["exclude"]
    row_count(x, "x")
    by_row = {"weights": arguments["weights"], "offset": arguments["offset"]}
    if coding is not None:
        check_same_order(x=x, y=y, **by_row)
        x = coding.apply(x, "x")
    data = Dataset.of(as_family(arguments["family"]), y, **by_row, x=x)
    if coding is not None:
        data = replace(data, x_names=coding.names)
    if exclude is None:
        check_row_numbers(data.x, data.x_names)
    return kind(
        data,
        read_options(arguments, data),
        flag(arguments["relax"], "relax"),
        describe_call(*call or ("glmnet", given, DEFAULTS)),
        _filter_on_rows(exclude, x, y=y, weights=data.given_weights) if callable(exclude) else None,
        coding,
    )


def _filter_on_rows(function: Callable[..., Any], x: Any, **offered: Any) -> Callable[[Ints], Any]:
    parameters = inspect.signature(function).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        offered = {name: value for name, value in offered.items() if name in parameters}
    return lambda rows: function(take_rows(x, rows), **{k: take_rows(v, rows) for k, v in offered.items()})
