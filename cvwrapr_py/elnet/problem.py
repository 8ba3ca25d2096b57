"""Some rows of a Dataset, made ready for the solver: a design, and a way to start each path."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.elnet import standardise
from cvwrapr_py.elnet.cox import cox_likelihood
from cvwrapr_py.elnet.cox5 import cox5_likelihood
from cvwrapr_py.elnet.glm import Glm
from cvwrapr_py.elnet.glm_start import glm_start
from cvwrapr_py.elnet.likelihoods import Binomial, LeastSquares, Poisson
from cvwrapr_py.elnet.moments import Moments
from cvwrapr_py.elnet.multinomial import Multinomial
from cvwrapr_py.elnet.options import Options
from cvwrapr_py.elnet.rows import distinct
from cvwrapr_py.elnet.sparse import Sparse
from cvwrapr_py.elnet.standardise import Standardised
from cvwrapr_py.elnet.state import RESPONSE
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import Family, y_log_ratio
from cvwrapr_py.tasks.dataset import Dataset

LEAST_SQUARES = ("gaussian", "mgaussian")
_LEAST_SORTED = 2000


class Problem(NamedTuple):
    """`start(unpenalised columns)` gives a new likelihood at the null model.

    Least squares also fix `pull` and `weights`.
    """

    family: str | Family
    x: Standardised
    responses: Any
    start: Callable[[Ints], Any]
    total_weight: float
    refine_start: bool = False
    pull: Floats | None = None
    weights: Floats | None = None


def _adjusted_y(data: Dataset) -> Floats:
    y = data.y if data.offset is None else data.y - data.offset
    return y.reshape(len(y), -1)


def moments_for(data: Dataset, options: Options) -> Moments | None:
    """Cross-products, for least squares where they are the faster way to the same iterates."""
    if data.family not in LEAST_SQUARES or not isinstance(data.x, np.ndarray):
        return None
    n, p = data.x.shape
    # Their cost grows with p^2, and with many columns only a whole path repays it.
    whole_path = options.nlambda >= 20 and options.control.dfmax is None and options.control.pmax is None
    pays = p < 500 or (whole_path and p <= n and p <= max(2500, n // 10))
    pays &= (data.width or 1) <= max(500, min(n, 2500))  # they include the products of responses with one another
    return Moments(data.x, _adjusted_y(data), data.weights) if pays else None


def _arranged(data: Dataset, rows: Ints) -> tuple[Ints, Ints | int]:
    """The rows as the solver is fastest with them, and how often each counts."""
    if isinstance(data.family, Family):  # the fit that starts its path tells a weight from a repeat
        return rows, 1
    if data.family != "cox":
        return distinct(rows)
    if len(rows) < _LEAST_SORTED or not data.weights[rows].all():
        return rows, 1
    # In order of time, the sums over risk sets read memory in sequence.
    rows = rows[np.argsort(data.y.time[rows])]
    return rows if data.y.strata is None else rows[np.argsort(data.y.strata[rows], kind="stable")], 1


def prepare(data: Dataset, rows: Ints, options: Options, moments: Moments | None, x_by_column: Any) -> Problem:
    """`rows` have positive weight. For glmnet 5.0's Cox solver, those of zero weight follow them.

    `x_by_column` is a sparse x in CSC form, which the folds share.
    """
    total_weight = data.weights[rows].sum()
    if moments is not None:
        mean, covariance = moments.of(rows)
        p = data.x.shape[1]
        x, products = standardise.from_moments(mean, covariance, p, options)
        responses, null = _scale_responses(data.family, mean[p:], covariance.diagonal()[p:], options)
        pull = products / responses["scale"][:, None]
        return Problem(data.family, x, responses, lambda _: null, total_weight, False, pull, np.ones(p))
    rows, counts = _arranged(data, rows)
    w = data.weights[rows] * counts / total_weight
    if isinstance(data.x, np.ndarray):
        x = standardise.from_dense(data.x, rows, w, options)
    else:
        x = standardise.from_sparse(x_by_column, rows, w, options)
    part = data.take(rows)
    if data.family in LEAST_SQUARES:
        return _least_squares(part, x, w, total_weight, options)
    responses = np.zeros(part.width or 1, RESPONSE)
    responses["scale"] = 1
    if isinstance(data.family, Family):
        _check_varies(part, options)
        start_glm = functools.partial(_glm, data, rows, x, total_weight, options)
        return Problem(data.family, x, responses, start_glm, total_weight)
    offset = np.broadcast_to(0.0, len(w)) if part.offset is None else np.ascontiguousarray(part.offset.T)
    if data.family == "cox":
        return Problem(data.family, x, responses, _cox(part, x, w, offset, options), total_weight)
    responses["a0"], start = _BUILDERS[data.family](part, w, offset, options)
    refine = part.offset is not None and options.intercept and data.family != "poisson"
    return Problem(data.family, x, responses, start, total_weight, refine)


def _scale_responses(family: Any, mean: Floats, variance: Floats, options: Options) -> tuple[Any, LeastSquares]:
    squares = variance if options.intercept else variance + mean**2
    if not (variance.all() if options.standardize_response else np.count_nonzero(squares)):
        raise InputError("y is constant, so there is nothing to fit.")
    if not math.isfinite(total := float(squares.sum())):
        raise InputError("y has values too large to square. Rescale it.")
    responses = np.zeros(len(mean), RESPONSE)
    responses["mean"] = mean if options.intercept else 0
    scale = np.sqrt(squares if family == "gaussian" else variance if options.standardize_response else 1.0)
    responses["scale"], responses["weight_total"] = scale, 1
    return responses, LeastSquares(float((squares / scale**2).sum()), total, len(mean) if len(mean) > 1 else None)


def _least_squares(part: Dataset, x: Standardised, w: Floats, total_weight: float, options: Options) -> Problem:
    y = _adjusted_y(part)
    rest = w @ (y - y[0])
    centred = y - y[0] - rest
    responses, null = _scale_responses(part.family, y[0] + rest, w @ centred**2, options)
    pull = np.ascontiguousarray(((centred if options.intercept else y) / responses["scale"]).T * w)
    weights = w
    if len(x.columns) < 500 and isinstance(x.design, Sparse):
        x, products = standardise.sparse_gram(x, w, pull)
        pull, weights = np.ascontiguousarray(products), np.ones(products.shape[1])
    elif isinstance(x.design, Sparse):
        x = x._replace(design=x.design._replace(equal=not np.ptp(w)))
    return Problem(part.family, x, responses, lambda _: null, total_weight, False, pull, weights)


Start = tuple[Any, Callable[[Ints], Any]]


def _entropy(y: Floats, w: Floats) -> float:
    """The saturated log likelihood of class proportions."""
    return 0.0 if np.count_nonzero(y) == len(y) else float(w @ y_log_ratio(y, np.ones(1)).sum(axis=1))


def _binomial(part: Dataset, w: Floats, offset: Floats, options: Options) -> Start:
    y, (failures, successes) = part.y[:, 1].copy(), w @ part.y
    a0 = np.log(successes / failures) - w @ offset if options.intercept else 0.0
    saturated = _entropy(part.y, w)
    return a0, lambda _: Binomial(y, w, offset + a0, np.empty(len(w)), saturated)


def _multinomial(part: Dataset, w: Floats, offset: Floats, options: Options) -> Start:
    y = np.ascontiguousarray(part.y.T)
    a0 = np.log(y @ w) - offset @ w if options.intercept else np.zeros(len(y))

    def start(_: Ints) -> Multinomial:
        eta = offset + a0[:, None]
        eta -= eta.max(axis=0)
        odds = np.exp(np.maximum(eta, -700))
        buffers = odds, odds.sum(axis=0), np.empty(len(y))
        return Multinomial(
            y, w, eta, *buffers, _entropy(part.y, w), len(y) if options.grouped else None, options.intercept
        )

    return a0, start


def _check_varies(part: Dataset, options: Options) -> None:
    if not part.y.any() or (options.intercept and part.offset is None and (part.y == part.y[0]).all()):
        raise InputError("y is constant, so there is nothing to fit.")


def _poisson(part: Dataset, w: Floats, offset: Floats, options: Options) -> Start:
    _check_varies(part, options)
    top = offset.max()
    a0 = np.log(w @ part.y / (w @ np.exp(offset - top))) - top if options.intercept else 0.0
    y = part.y
    saturated = float(w @ (y_log_ratio(y, np.ones(1)) - y))
    return a0, lambda _: Poisson(y, w, offset + a0, saturated)


def _cox(part: Dataset, x: Standardised, w: Floats, offset: Floats, options: Options) -> Callable[[Ints], Any]:
    y = part.y
    if not w[y.event].any():
        raise InputError("y has no events, so there is nothing to fit.")
    if options.cox_solver == "5.0":
        return lambda _: cox5_likelihood(y, w, offset, options.efron, not isinstance(x.design, Sparse))
    return lambda _: cox_likelihood(y, w, offset - w @ offset, options.efron)


def _glm(data: Dataset, rows: Ints, x: Standardised, total_weight: float, options: Options, unpenalised: Ints) -> Glm:
    part, family, control = data.take(rows), data.family, options.control
    assert isinstance(family, Family)
    if isinstance(data.x, np.ndarray):
        free = data.x[np.ix_(rows, unpenalised)]
    else:
        check_fits(4.0 * len(rows) * len(unpenalised), f"A dense copy of {len(unpenalised):,} unpenalised columns")
        free = data.x[:, unpenalised][rows].toarray()
    free = (free - x.columns["mean"][unpenalised]) / x.columns["scale"][unpenalised]
    w = part.weights / total_weight
    start = glm_start(family, part.y, w, total_weight, part.offset, options.intercept, free)
    offset = np.zeros(len(w)) if part.offset is None else part.offset
    return Glm(family, part.y, w, offset, start, control.epsnr, control.mxitnr)


_BUILDERS = {"binomial": _binomial, "multinomial": _multinomial, "poisson": _poisson}
