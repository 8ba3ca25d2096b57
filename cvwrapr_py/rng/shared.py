"""The global stream, which `set_seed` starts and everything continues by default."""

from __future__ import annotations

from typing import Any

from cvwrapr_py.base.arguments import checks_names
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.errors import InputTypeError
from cvwrapr_py.rng.stream import RNG

_GLOBAL = RNG()


def stream(rng: RNG | None = None) -> RNG:
    """The given stream, or else the global one."""
    if rng is not None and not isinstance(rng, RNG):
        raise InputTypeError(f"rng must be a cvwrapr_py.RNG, such as RNG(1), not {type(rng).__name__}.")
    return rng or _GLOBAL


@checks_names
def set_seed(seed: int | None, sample_kind: str = "Rejection") -> None:
    """Start the global stream as R's `set.seed` does. "Rounding" is the sampler of R before 3.6.

    >>> import cvwrapr_py as cw
    >>> cw.set_seed(1)
    >>> cw.runif(2)
    array([0.26550866, 0.3721239 ])
    """
    stream().set_seed(seed, sample_kind)


@checks_names
def sample(x: Any, size: int | None = None, replace: bool = False, prob: Any = None, *, rng: RNG | None = None) -> Any:
    """R's `sample`. A number n draws from 1..n, and `range(n)` gives the same draw, 0-based.

    >>> import cvwrapr_py as cw
    >>> cw.sample(range(10), 3, rng=cw.RNG(1))
    array([8, 3, 6])
    """
    return stream(rng).sample(x, size, replace, prob)


@checks_names
def runif(n: int, min: Any = 0, max: Any = 1, *, rng: RNG | None = None) -> Floats:
    """R's `runif`.

    >>> import cvwrapr_py as cw
    >>> cw.runif(2, max=10, rng=cw.RNG(1))
    array([2.65508663, 3.721239  ])
    """
    return stream(rng).runif(n, min, max)


@checks_names
def rnorm(n: int, mean: Any = 0, sd: Any = 1, *, rng: RNG | None = None) -> Floats:
    """R's `rnorm`. R fills a matrix by column, so reshape with `order="F"`.

    >>> import cvwrapr_py as cw
    >>> cw.rnorm(2, rng=cw.RNG(1))
    array([-0.62645381,  0.18364332])
    """
    return stream(rng).rnorm(n, mean, sd)


@checks_names
def rexp(n: int, rate: Any = 1, *, rng: RNG | None = None) -> Floats:
    """R's `rexp`.

    >>> import cvwrapr_py as cw
    >>> cw.rexp(2, rng=cw.RNG(1))
    array([0.75518183, 1.18164278])
    """
    return stream(rng).rexp(n, rate)


@checks_names
def rbinom(n: int, size: Any, prob: Any, *, rng: RNG | None = None) -> Ints:
    """R's `rbinom`.

    >>> import cvwrapr_py as cw
    >>> cw.rbinom(5, 1, 0.5, rng=cw.RNG(1))
    array([0, 0, 1, 1, 0])
    """
    return stream(rng).rbinom(n, size, prob)


@checks_names
def rpois(n: int, lambda_: Any, *, rng: RNG | None = None) -> Ints:
    """R's `rpois`.

    >>> import cvwrapr_py as cw
    >>> cw.rpois(5, 3, rng=cw.RNG(1))
    array([2, 2, 3, 5, 2])
    """
    return stream(rng).rpois(n, lambda_)
