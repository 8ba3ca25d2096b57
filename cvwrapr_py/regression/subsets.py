"""leaps's `regsubsets`: from its arguments to the columns that a search draws on, and from the search to its fits."""

from __future__ import annotations

import string
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import checks_names, choice, flag, nearest, whole_number
from cvwrapr_py.base.arrays import Bools, Floats, Ints
from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.data.diagnosis import listed
from cvwrapr_py.data.marks import marks_of
from cvwrapr_py.data.numeric import as_floats, as_grid, as_matrix, as_vector, as_weights
from cvwrapr_py.data.screening import check_row_numbers
from cvwrapr_py.data.tables import as_table, check_same_order
from cvwrapr_py.errors import FitWarning, InputError, InputTypeError, warn
from cvwrapr_py.families.distributions import gaussian
from cvwrapr_py.formula.row_arguments import row_argument
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import formula_text
from cvwrapr_py.regression.kinds import LM
from cvwrapr_py.regression.least_squares import column_norms, compress, drop_aliased, householder, own_threads
from cvwrapr_py.regression.problem import Problem
from cvwrapr_py.regression.recipe import Recipe
from cvwrapr_py.regression.subset_results import Subsets
from cvwrapr_py.regression.subset_searches import SEARCHES, Candidates, Subset

Columns = str | int | Iterable[str] | Iterable[int] | Iterable[bool] | None
_DEPENDENT = 1e-9  # a column depends on others if its residual is below this share of its norm
_MOST_COLUMNS, _MOST_BEST = 50, 40  # leaps's limits without really.big


class _Data(NamedTuple):
    """`xt` is (columns, rows), without the intercept. `terms` has the columns of a formula's terms."""

    xt: Floats
    y: Floats
    weights: Floats | None
    names: tuple[str, ...]
    terms: Mapping[str, range]
    x_names: tuple[str, ...] | None = None
    recipe: Recipe | None = None
    problem: Problem | None = None
    marks: str | None = None


def _from_formula(formula: Any, data: Any, subset: Any, weights: Any) -> _Data:
    text, table = formula_text(formula), Table(data, copy=True)
    by_row = row_argument(subset, "subset", table), row_argument(weights, "weights", table)
    recipe = Recipe(LM, text, gaussian(), table, *by_row)
    problem = Problem.of(recipe)
    design, response, first = problem.design, problem.response, int(problem.terms.intercept)
    if not response.count:
        raise InputError("weights are all zero in the rows that the fit uses.")
    labels = [label for term, label in zip(problem.terms.terms, problem.terms.labels, strict=True) if term != (0,)]
    spans = [range(span.start - first, span.stop - first) for span in design.spans.values()]
    y, terms = response.less_offset(response.y), dict(zip(labels, spans, strict=True))
    return _Data(problem.xt[first:], y, response.weights, tuple(design.names[first:]), terms, None, recipe, problem)


def _from_matrix(x: Any, y: Any, weights: Any) -> _Data:
    x = as_table(x, "x")
    check_same_order(x=x, y=y, weights=weights)
    check_row_numbers(x)
    matrix, given = as_matrix(x)
    n, p = matrix.shape
    names = given or tuple(string.ascii_lowercase[:p] if p <= 26 else map(str, range(1, p + 1)))
    weights = None if weights is None else as_weights(weights, n)
    return _Data(as_floats(matrix, "x").T, as_vector(y, "y", n), weights, names, {}, given, marks=marks_of(x))


def _forced(wanted: Columns, name: str, data: _Data) -> Bools:
    p = len(data.names)
    mask = np.zeros(p, bool)
    if wanted is None:
        return mask
    items = list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != p:
            raise InputError(f"{name} has {len(items)} truth values, but there are {p} columns.")
        return np.array(items)
    for item in items:
        if not isinstance(item, str):
            mask[whole_number(item, f"A position in {name}, which counts from 0,", 0, p - 1)] = True
        elif item in data.names:
            mask[data.names.index(item)] = True
        elif item in data.terms:
            mask[data.terms[item]] = True
        else:
            raise InputError(f"{name} has {item!r}, which is no column or term.{nearest(item, data.names)}")
    return mask


def _candidates(triangle: Floats, forced: int, free: Ints, limits: Floats, rank: int, largest: int) -> Candidates:
    columns = triangle[forced:, [*free, -1]]
    norms = column_norms(columns)
    norms[norms == 0] = 1
    return Candidates((columns / norms).T.copy(), limits[free] / norms[:-1], rank, largest)


def _fits(triangle: Floats, models: list[Subset]) -> tuple[Bools, Floats, Floats]:
    """The columns, coefficients and RSS of each model. One that begins a larger one shares its factorisation."""
    shape = len(models), triangle.shape[1] - 1
    which, coefficients, rss = np.zeros(shape, bool), np.zeros(shape), np.empty(len(models))
    factored: Subset = ()
    for i in reversed(range(len(models))):
        columns, size = list(models[i]), len(models[i])
        if factored[:size] != models[i]:
            factored, rotated = models[i], householder(triangle.T[[*columns, -1]])
            inverse, effects = np.linalg.inv(rotated[:size, :size]), rotated[:, -1]
        which[i, columns] = True
        coefficients[i, columns] = inverse[:size, :size] @ effects[:size]
        rss[i] = effects[size:] @ effects[size:]
    return which, coefficients, rss


def _search(
    data: _Data, inside: Bools, outside: Bools, intercept: bool, method: str, nvmax: int, nbest: int, nested: bool
) -> Subsets:
    # As in R, the forced columns come first and the barred ones last.
    order = np.argsort(outside.astype(int) - inside, kind="stable")
    names = ("(Intercept)",) * intercept + tuple(data.names[j] for j in order)
    forced, searched = intercept + int(inside.sum()), len(names) - int(outside.sum())
    xt = np.ones((len(names), len(data.y)))
    np.take(data.xt, order, axis=0, out=xt[int(intercept) :], mode="clip")
    triangle = compress(xt, data.y, data.weights)
    norms = column_norms(triangle)
    limits = _DEPENDENT * norms[:-1]
    null_norm = column_norms(triangle[int(intercept) :, -1:])[0]
    if null_norm <= 1e-14 * norms[-1]:
        raise InputError("The response is constant, so no subset is better than another.")

    rotated, kept = drop_aliased(triangle, limits)
    dependent = np.setdiff1d(np.arange(searched), kept)
    if len(dependent) and dependent[0] < forced:
        raise InputError(f"force_in has {names[dependent[0]]}, which is constant or depends on other forced columns.")
    independent = kept[(kept >= forced) & (kept < searched)]
    if not len(independent):
        raise InputError("No column is left to choose from: each is forced in, forced out, constant or dependent.")
    largest = min(nvmax + intercept - forced, len(independent))
    if len(dependent):
        largest_size = largest + forced - intercept
        reduced = f" nvmax is reduced to {largest_size}." if largest_size < nvmax else ""
        columns = listed([names[j] for j in dependent], 5)
        warn(FitWarning(f"regsubsets: {len(dependent)} linear dependencies found, in {columns}.{reduced}"))

    free = np.concatenate([independent, dependent])
    found = SEARCHES[method](_candidates(triangle, forced, free, limits, len(independent), largest), nbest, nested)
    which, coefficients, rss = _fits(triangle, [(*range(forced), *free[list(subset)].tolist()) for subset in found])
    return Subsets(
        names=names,
        which=which,
        coefficients=coefficients,
        rss=rss,
        method=method,
        nbest=nbest,
        intercept=intercept,
        n_forced=forced,
        n_searched=searched,
        nobs=len(data.y),
        null_rss=float(null_norm**2),
        full_rss=float(np.square(rotated[len(kept) :, -1]).sum()),
        triangle=triangle,
        order=order,
        x_names=data.x_names,
        recipe=data.recipe,
        problem=data.problem,
        marks=data.marks,
    )


@checks_names
def regsubsets(
    x: str | TableLike | None = None,
    y: TableLike | None = None,
    nvmax: int | None = 8,
    nbest: int = 1,
    method: Literal["exhaustive", "backward", "forward", "seqrep"] = "exhaustive",
    force_in: Columns = None,
    force_out: Columns = None,
    *,
    formula: str | None = None,
    data: TableLike | None = None,
    weights: ArrayLike | str | None = None,
    subset: ArrayLike | str | None = None,
    intercept: bool = True,
    really_big: bool = False,
    nested: bool | None = None,
    lambda_: ArrayLike | None = None,
) -> Subsets:
    """leaps's `regsubsets`: the linear models of each size with the least residual sum of squares.

    Parameters
    ----------
    x, y
        A formula and its data, or a numeric matrix and a response.
    nvmax : int or None, default 8
        The most columns in a model, with the forced ones and without the intercept. None means all.
    nbest : int, default 1
        How many models of each size to keep.
    method : {"exhaustive", "backward", "forward", "seqrep"}
        Only the first is sure to find the best models. The last is sequential replacement.
    force_in, force_out : names, 0-based positions or a mask, optional
        The columns that every model has, and those that none has. A term's name stands for all its columns.
    formula, data
        Other names for `x` and `y`, for a formula.
    weights : array, optional
        A weight for each row. With a formula, it may be a column's name or an R expression.
    subset : array or str, optional
        The rows to use with a formula, as in `lm`.
    intercept : bool, default True
        Whether every model has an intercept.
    really_big : bool, default False
        Allow an exhaustive search of 50 columns or more, or for an `nbest` above 40. Ctrl-C stops it.
    nested : bool, optional
        Whether a forward or backward search reports only its own path, which is the default if `nbest` is 1.
        Otherwise it reports the best models that it met on the way.
    lambda_ : sequence of int, optional
        The sizes to keep, in place of `nvmax`. It is how `kfoldcv` passes a grid.

    Returns
    -------
    Subsets
        The models, for `summary`, `coef`, `vcov`, `predict` and `plot`. As the `train_fun` of `kfoldcv`, the
        search is made again in each fold, and `lambda_` is the sizes.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> data = {"x": [1, 2, 3, 4, 5, 6], "z": [1, 0, 0, 1, 1, 0], "y": [2, 4, 5, 9, 9, 13]}
    >>> cw.coef(cw.regsubsets("y ~ .", data), 1).round(3).to_dict()
    {'(Intercept)': -0.4, 'x': 2.114}
    """
    choice(method, "method", SEARCHES)
    intercept, nbest = flag(intercept, "intercept"), whole_number(nbest, "nbest", 1)
    is_nested = nbest == 1 if nested is None else flag(nested, "nested")
    if is_nested and method in ("forward", "backward"):
        nbest = 1
    if (x is not None and formula is not None) or (y is not None and data is not None):
        raise InputTypeError("regsubsets takes a formula and data, or x and y, but not both.")
    if isinstance(x, str) or formula is not None:
        given = _from_formula(formula or x, y if data is None else data, subset, weights)
        intercept = intercept and given.problem is not None and given.problem.terms.intercept
    elif data is not None or subset is not None:
        raise InputTypeError("data and subset go with a formula, and x is not one.")
    else:
        given = _from_matrix(x, y, weights)

    inside, outside = _forced(force_in, "force_in", given), _forced(force_out, "force_out", given)
    if (both := inside & outside).any():
        raise InputError(f"force_in and force_out both have {given.names[both.argmax()]}.")
    p, sizes = len(given.names), None
    if lambda_ is not None:
        grid = as_grid(lambda_, "lambda_").tolist()
        sizes = [whole_number(size, "lambda_, which holds sizes,", int(inside.sum()) + 1, p) for size in grid]
        nvmax = max(sizes)
    largest = p if nvmax is None else min(whole_number(nvmax, "nvmax", 1), p)
    if largest <= inside.sum() < p:
        raise InputError(f"nvmax counts the {inside.sum()} forced columns too, so it must be more than that.")
    free = int(np.count_nonzero(~inside & ~outside))
    is_large = free + intercept > _MOST_COLUMNS or nbest > _MOST_BEST
    if not flag(really_big, "really_big") and method == "exhaustive" and is_large:
        raise InputError(
            f"An exhaustive search of {free:,} columns, with nbest={nbest:,}, may not finish. Pass really_big=True to "
            "try it, or use method='forward', 'backward' or 'seqrep'."
        )
    with own_threads(given.xt):
        fit = _search(given, inside, outside, intercept, method, largest, nbest, is_nested)
    if sizes is None:
        return fit
    kept = np.isin(fit.sizes, np.minimum(sizes, fit.sizes[-1]))
    return replace(fit, which=fit.which[kept], coefficients=fit.coefficients[kept], rss=fit.rss[kept])
