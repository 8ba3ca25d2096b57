"""The global stream, which `set_seed` starts and everything continues by default."""

from __future__ import annotations

import os
import sys
from typing import Any

from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import checks_names
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.errors import InputTypeError
from cvwrapr_py.rng.stream import RNG, SampleKind

_GLOBAL = RNG()


def _after_fork() -> None:
    """With no seed, each child must draw its own numbers. With one, it goes on from its parent's state."""
    if not _GLOBAL.seeded:
        vars(_GLOBAL).update(vars(RNG(None, _GLOBAL.sample_kind)))  # with a new lock too


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)


def stream(rng: RNG | None = None) -> RNG:
    """The given stream, or else the global one."""
    if rng is not None and not isinstance(rng, RNG):
        raise InputTypeError(f"rng must be a cvwrapr_py.RNG, such as RNG(1), not {type(rng).__name__}.")
    return rng or _GLOBAL


@checks_names
def set_seed(seed: int | None, sample_kind: SampleKind = "Rejection") -> None:
    """Start the global stream as R's `set.seed` does.

    Parameters
    ----------
    seed : int or None
        The seed. With None, the system picks one.
    sample_kind : {"Rejection", "Rounding"}, default "Rejection"
        How `sample` draws. "Rounding" is the sampler of R before 3.6.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.set_seed(1)
    >>> cw.runif(2)
    array([0.26550866, 0.3721239 ])
    """
    stream().set_seed(seed, sample_kind)


@checks_names
def sample(
    x: Any, size: int | None = None, replace: bool = False, prob: ArrayLike | None = None, *, rng: RNG | None = None
) -> Any:
    """Draw elements at random, as R's `sample` does.

    Parameters
    ----------
    x : int, range, sequence, array or data frame
        What to draw from. A number n stands for 1 to n, and `range(n)` gives the same draw, 0-based.
        A matrix or a frame gives its rows.
    size : int, optional
        The number of draws. The default is the length of x, which shuffles it.
    replace : bool, default False
        Whether an element can be drawn again.
    prob : array-like, optional
        A weight for each element. The weights need not sum to 1.
    rng : RNG, optional
        The stream to draw from. The default is the global one, which `set_seed` starts.

    Returns
    -------
    array or data frame
        The elements, in the order drawn.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.sample(range(10), 3, rng=cw.RNG(1))
    array([8, 3, 6])
    """
    return stream(rng).sample(x, size, replace, prob)


@checks_names
def runif(n: int, min: ArrayLike = 0, max: ArrayLike = 1, *, rng: RNG | None = None) -> Floats:
    """Draw uniform numbers, as R's `runif` does.

    Parameters
    ----------
    n : int
        The number of draws.
    min, max : float or array-like, default 0 and 1
        The ends of the interval. A vector is recycled along the draws.
    rng : RNG, optional
        The stream to draw from. The default is the global one, which `set_seed` starts.

    Returns
    -------
    numpy.ndarray
        The n draws.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.runif(2, max=10, rng=cw.RNG(1))
    array([2.65508663, 3.721239  ])
    """
    return stream(rng).runif(n, min, max)


@checks_names
def rnorm(n: int, mean: ArrayLike = 0, sd: ArrayLike = 1, *, rng: RNG | None = None) -> Floats:
    """Draw normal numbers, as R's `rnorm` does. R fills a matrix by column, so reshape with `order="F"`.

    Parameters
    ----------
    n : int
        The number of draws.
    mean, sd : float or array-like, default 0 and 1
        The mean and the standard deviation. A vector is recycled along the draws.
    rng : RNG, optional
        The stream to draw from. The default is the global one, which `set_seed` starts.

    Returns
    -------
    numpy.ndarray
        The n draws.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.rnorm(2, rng=cw.RNG(1))
    array([-0.62645381,  0.18364332])
    """
    return stream(rng).rnorm(n, mean, sd)


@checks_names
def rexp(n: int, rate: ArrayLike = 1, *, rng: RNG | None = None) -> Floats:
    """Draw exponential numbers, as R's `rexp` does.

    Parameters
    ----------
    n : int
        The number of draws.
    rate : float or array-like, default 1
        One over the mean. A vector is recycled along the draws.
    rng : RNG, optional
        The stream to draw from. The default is the global one, which `set_seed` starts.

    Returns
    -------
    numpy.ndarray
        The n draws.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.rexp(2, rng=cw.RNG(1))
    array([0.75518183, 1.18164278])
    """
    return stream(rng).rexp(n, rate)


@checks_names
def rbinom(n: int, size: ArrayLike, prob: ArrayLike, *, rng: RNG | None = None) -> Ints:
    """Draw binomial counts, as R's `rbinom` does.

    Parameters
    ----------
    n : int
        The number of draws.
    size : int or array-like
        The number of trials, below 2**31 - 1. A vector is recycled along the draws.
    prob : float or array-like
        The probability of success in a trial, recycled likewise.
    rng : RNG, optional
        The stream to draw from. The default is the global one, which `set_seed` starts.

    Returns
    -------
    numpy.ndarray
        The n draws, as integers.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.rbinom(5, 1, 0.5, rng=cw.RNG(1))
    array([0, 0, 1, 1, 0])
    """
    return stream(rng).rbinom(n, size, prob)


@checks_names
def rpois(n: int, lambda_: ArrayLike, *, rng: RNG | None = None) -> Ints:
    """Draw Poisson counts, as R's `rpois` does.

    Parameters
    ----------
    n : int
        The number of draws.
    lambda_ : float or array-like
        The mean, up to 1e15. A vector is recycled along the draws.
    rng : RNG, optional
        The stream to draw from. The default is the global one, which `set_seed` starts.

    Returns
    -------
    numpy.ndarray
        The n draws, as integers.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.rpois(5, 3, rng=cw.RNG(1))
    array([2, 2, 3, 5, 2])
    """
    return stream(rng).rpois(n, lambda_)
