"""The public `glmnet`."""

from __future__ import annotations

import inspect
import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import check_names, checks_names, flag, whole_number
from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.base.inputs import ResponseLike, TableLike
from cvwrapr_py.data.categories import Coding
from cvwrapr_py.data.marks import marks_of
from cvwrapr_py.data.screening import check_row_numbers
from cvwrapr_py.data.tables import as_table, check_same_order, row_count, take_rows
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families.distributions import FamilyLike, as_family
from cvwrapr_py.penalised.arguments import describe_call, read_options
from cvwrapr_py.penalised.choices import (
    ByColumn,
    CoxSolver,
    CoxTies,
    Exclude,
    TypeGaussian,
    TypeLogistic,
    TypeMultinomial,
)
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.penalised.fitter import Fitter
from cvwrapr_py.penalised.tracing import lambda_bar
from cvwrapr_py.tasks.dataset import Dataset, as_response

if TYPE_CHECKING:
    from cvwrapr_py.penalised.formulas import FormulaData, FormulaDesign


@checks_names
def glmnet(
    x: TableLike | str | None = None,
    y: ResponseLike | TableLike | None = None,
    family: FamilyLike = "gaussian",
    weights: ArrayLike | str | None = None,
    offset: ArrayLike | str | None = None,
    alpha: float = 1,
    nlambda: int = 100,
    lambda_min_ratio: float | None = None,
    lambda_: ArrayLike | None = None,
    standardize: bool = True,
    intercept: bool = True,
    thresh: float = 1e-7,
    dfmax: int | None = None,
    pmax: int | None = None,
    exclude: Exclude | None = None,
    penalty_factor: ByColumn | None = None,
    lower_limits: ByColumn = -math.inf,
    upper_limits: ByColumn = math.inf,
    maxit: int = 100_000,
    type_gaussian: TypeGaussian | None = None,
    type_logistic: TypeLogistic = "Newton",
    standardize_response: bool = False,
    type_multinomial: TypeMultinomial = "ungrouped",
    relax: bool = False,
    cox_ties: CoxTies = "breslow",
    control: Mapping[str, float] | None = None,
    *,
    cox_solver: CoxSolver | None = None,
    trace_it: int = 0,
    maxp: int | None = None,
    path: bool = False,
    formula: str | None = None,
    data: TableLike | None = None,
    subset: ArrayLike | str | None = None,
    use_model_frame: bool = False,
    sparse: bool = False,
) -> GlmnetFit:
    """Fit a lasso or elastic-net path, with the arguments and the digits of R's `glmnet`.

    At each lambda it minimises the mean deviance / 2 + lambda sum_j pf_j [alpha |b_j| + (1 - alpha) b_j^2 / 2].

    Parameters
    ----------
    x : array, frame or sparse matrix
        The predictors, with a row for each observation. Or `formula`.
    y : array-like
        The response: numbers, labels, counts by class, several responses, or a `Surv`, as the family asks. After a
        formula it is `data`.
    family : str or Family, default "gaussian"
        "gaussian", "binomial", "poisson", "multinomial", "cox", "mgaussian", or an object such as `Gamma("log")`.
    weights : array-like, optional
        A weight for each row.
    offset : array-like, optional
        A known part of the linear predictor, with a column for each class or response if there are several.
    alpha : float, default 1
        The mix of penalties: 1 is the lasso, and 0 is ridge.
    nlambda : int, default 100
        The length of the generated grid, which ends early once the fit stops improving.
    lambda_min_ratio : float, optional
        The smallest lambda over the largest. The default is 0.01 with more columns than rows, and else 1e-4.
    lambda_ : float or array-like, optional
        Your own grid. With one number, `predict` gives a vector and `coef` a Series.
    standardize : bool, default True
        Penalise the coefficients of standardised columns. They are always reported on the scale of x.
    intercept : bool, default True
        Fit an unpenalised intercept.
    thresh : float, default 1e-7
        The convergence tolerance of the sweeps.
    dfmax, pmax : int, optional
        End the path once more columns are non-zero, or have ever been. As in R, family objects take neither.
    exclude : positions, names, mask or function, optional
        Columns to leave out. Positions count from 0. A function gets x, and `y` and `weights` if it names
        them, and is called again inside each fold.
    penalty_factor : array-like or dict, optional
        The pf_j above, by position or name. 0 leaves a column unpenalised, and infinity excludes it.
    lower_limits, upper_limits : float, array-like or dict
        Limits on the coefficients, which must allow 0.
    maxit : int, default 100000
        The most sweeps for the whole path.
    type_gaussian : {"covariance", "naive"}, optional
        Which of R's two orders of sweeps to take. The default is "covariance" below 500 columns.
    type_logistic : {"Newton", "modified.Newton"}, default "Newton"
        Use the exact curvature, or a bound on it.
    standardize_response : bool, default False
        For "mgaussian", standardise the responses too.
    type_multinomial : {"ungrouped", "grouped"}, default "ungrouped"
        With "grouped", a column is in or out for all classes together.
    relax : bool, default False
        Also refit each set of non-zero columns with no penalty.
    cox_ties : {"breslow", "efron"}, default "breslow"
        The rule for events at the same time.
    control : dict, optional
        The numerical settings of R's `glmnet.control`, such as `fdev`, `epsnr` and `mxitnr`.
    cox_solver : {None, "5.0"}, default None
        "5.0" gives the digits of glmnet 5.0, which stops short of the optimum when columns are not centred.
    trace_it : int, default 0
        1 or 2 shows a progress bar over the lambdas.
    maxp : int, optional
        With `relax`, sets with more columns are not refitted. The default is 3 fewer than the rows.
    path : bool, default False
        With `relax`, reach each refit along the lambdas, which is slower and more stable.
    formula : str, optional
        An R formula, in place of x and y. The fit keeps its design, and predicts from raw rows. `weights` and
        `offset` can then name a column, or be an R expression in the columns.
    data : frame or dict of columns, optional
        The formula's data. Rows with missing values are dropped.
    subset : array-like or str, optional
        The rows of `data` to use: a mask, positions from 0, or an R expression.
    use_model_frame : bool, default False
        Take the columns of `model_matrix`. By default, as in glmnetUtils, a factor gets one for every level.
    sparse : bool, default False
        Hold the formula's columns as a sparse matrix, which suits factors with many levels.

    Returns
    -------
    GlmnetFit
        The path, with R's fields and the methods `predict`, `coef` and `plot`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.set_seed(1)
    >>> x = cw.rnorm(300).reshape(100, 3, order="F")
    >>> fit = cw.glmnet(x, 2 * x[:, 0] + cw.rnorm(100))
    >>> cw.predict(fit, s=0.5, type="nonzero")
    array([0])
    """
    given = dict(locals())
    found = read_formula(given)
    arguments = {name: given[name] for name in DEFAULTS} | (found.arguments if found else {})
    call = ("glmnet", given, DEFAULTS | FORMULA_DEFAULTS)
    fitter: Fitter = make_fitter(arguments, call=call, design=found.design if found else None)
    if whole_number(trace_it, "trace_it", 0, 2):
        fitter.watch = lambda_bar
    return fitter.whole()


def defaults_of(function: Callable[..., Any]) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in inspect.signature(function).parameters.items()}


FORMULA_DEFAULTS = {"formula": None, "data": None, "subset": None, "use_model_frame": False, "sparse": False}
DEFAULTS = {name: value for name, value in defaults_of(glmnet).items() if name not in FORMULA_DEFAULTS}


def read_formula(given: Mapping[str, Any]) -> FormulaData | None:
    """From the arguments of `glmnet` or of a function that cross-validates it. None if they are x and y."""
    arguments = FORMULA_DEFAULTS | dict(given)
    formulas = [value for value in (arguments["x"], arguments["formula"]) if value is not None]
    tables = [value for value in (arguments["y"], arguments["data"]) if value is not None]
    if arguments["formula"] is None and not (isinstance(arguments["x"], str) and "~" in arguments["x"]):
        for name, default in FORMULA_DEFAULTS.items():
            if arguments[name] is not default:
                raise InputError(f"{name} is used only with a formula, such as 'y ~ .', as the first argument.")
        return None
    if len(formulas) != 1 or len(tables) != 1:
        raise InputTypeError("Pass either x and y, or a formula and its data.")
    from cvwrapr_py.penalised.formulas import from_formula  # which loads pandas

    return from_formula(formulas[0], tables[0], arguments)


def make_fitter(
    given: Mapping[str, Any],
    kind: type[Fitter] = Fitter,
    call: tuple[str, Mapping[str, Any], Mapping[str, Any]] | None = None,
    coding: Coding | None = None,
    design: FormulaDesign | None = None,
) -> Any:
    """From glmnet's arguments by name. `call` is another function's name, arguments and defaults, to print.

    `coding` is to be applied to x, and `design` has made it.
    """
    check_names(given, DEFAULTS, "glmnet")
    arguments = {**DEFAULTS, **given}
    x, y, exclude = as_table(arguments["x"], "x"), as_response(arguments["y"]), arguments["exclude"]
    row_count(x, "x")
    by_row = {"weights": arguments["weights"], "offset": arguments["offset"]}
    marks, table = marks_of(x), x
    if coding is not None:
        check_same_order(x=x, y=y, **by_row)
        x = coding.apply(x, "x")
    data = Dataset.of(as_family(arguments["family"]), y, **by_row, x=x)
    if encoder := coding or design:
        data = replace(data, x_names=encoder.names)
    options = read_options(arguments, data)
    excluded = () if options.excluded is None else itertools.compress(data.x_names or (), options.excluded)
    check_row_numbers(table, unused=set(excluded))
    return kind(
        data,
        options,
        flag(arguments["relax"], "relax"),
        describe_call(*call or ("glmnet", given, DEFAULTS)),
        _filter_on_rows(exclude, x, y=y, weights=data.given_weights) if callable(exclude) else None,
        coding,
        design,
        marks,
    )


def _filter_on_rows(function: Callable[..., Any], x: Any, **offered: Any) -> Callable[[Ints], Any]:
    parameters = inspect.signature(function).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        offered = {name: value for name, value in offered.items() if name in parameters}
    return lambda rows: function(take_rows(x, rows), **{k: take_rows(v, rows) for k, v in offered.items()})
