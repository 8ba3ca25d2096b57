"""A stream of random numbers that matches R's, draw for draw."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cvwrapr_py.base.arguments import checks_names, choice, flag, number, whole_number
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.jit import when_worth_compiling
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.numeric import as_vector, refuse
from cvwrapr_py.data.tables import check_same_order, row_count, take_rows
from cvwrapr_py.errors import InputError
from cvwrapr_py.rng import poisson, sampling, variates

SampleKind = Literal["Rejection", "Rounding"]

# The first entry of .Random.seed, for Mersenne-Twister and normals by inversion.
_KIND_CODES = {"Rejection": 10403, "Rounding": 403}
_INT_MAX = 2**31 - 1


class SharedStream(BaseException):
    """A worker's task reached for a stream that it did not make. A user's `except Exception` lets it pass."""


_task: ContextVar[object] = ContextVar("task", default=None)


@contextmanager
def own_streams_only() -> Iterator[None]:
    """Raise SharedStream, before any change, at the use of a stream that was made outside this block."""
    token = _task.set(object())
    try:
        yield
    finally:
        _task.reset(token)


def _count(value: Any, name: str, copies: int = 1) -> int:
    """R drops a count's fraction, which scripts rely on: `sample(n, n / 2)`."""
    count = int(number(value, name, 0))
    check_fits(copies * count, f"{name}={count:,}")
    return count


def _parameter(value: Any, name: str) -> Floats:
    if isinstance(value, int | float):
        return np.array([number(value, name)])
    values = as_vector(value, name)
    if not len(values):
        raise InputError(f"{name} is empty.")
    return values


class RNG:
    """A private stream: `RNG(s)` draws what R draws after `set.seed(s)`.

    Pass it as `rng=` to any function that draws. Its methods take the arguments of the functions
    of the same names, such as `sample` and `rnorm`, which draw from the global stream.

    Parameters
    ----------
    seed : int, optional
        The seed. With none, the system picks one.
    sample_kind : {"Rejection", "Rounding"}, default "Rejection"
        How `sample` draws. "Rounding" is the sampler of R before 3.6.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.RNG(1).sample(10)
    array([ 9,  4,  7,  1,  2,  5,  3, 10,  6,  8])
    """

    @checks_names
    def __init__(self, seed: int | None = None, sample_kind: SampleKind = "Rejection") -> None:
        self._bits, self._made_in = np.random.MT19937(0), _task.get()
        self.set_seed(seed, sample_kind)

    @checks_names
    def set_seed(self, seed: int | None, sample_kind: SampleKind = "Rejection") -> None:
        """Start again, as `set.seed` does."""
        kind = choice(sample_kind, "sample_kind", _KIND_CODES)
        start = secrets.randbits(31) if seed is None else int(number(seed, "seed", -_INT_MAX, _INT_MAX))
        # Step k of s -> a s + 1 is a^k s + (1 + a + ... + a^(k-1)), and uint32 wraps as it must.
        powers = np.cumprod(np.full(675, 69069), dtype=np.uint32)
        steps = powers * np.uint32(start % 2**32) + np.cumsum(powers, dtype=np.uint32) - powers + np.uint32(1)
        self._load(steps[51:], 624, kind)
        self.seeded = seed is not None

    def _claim(self) -> Any:
        if _task.get() not in (None, self._made_in):
            raise SharedStream
        return self._bits.lock

    def _load(self, key: NDArray[np.uint32], position: int, sample_kind: Any) -> None:
        with self._claim():
            self._bits.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": position}}
            self.sample_kind: SampleKind = sample_kind

    @property
    def state(self) -> NDArray[np.int32]:
        """The 626 integers of R's `.Random.seed`. Assign to it to go on where R stopped."""
        inner = self._bits.state["state"]
        head = np.array([_KIND_CODES[self.sample_kind], inner["pos"]], dtype=np.int32)
        return np.concatenate([head, inner["key"].view(np.int32)])

    @state.setter
    def state(self, value: Any) -> None:
        seed = as_vector(value, "state")
        kinds = [kind for kind, code in _KIND_CODES.items() if len(seed) == 626 and seed[0] == code]
        if not kinds or not 0 <= seed[1] <= 624 or not seed[3:].any():
            raise InputError("state must be the 626 integers of .Random.seed under R's default generators.")
        refuse((seed % 1 != 0) | (np.abs(seed) > 2**31), "state", "values that are not 32-bit integers")
        self._load(seed[2:].astype(np.int64).astype(np.uint32), int(seed[1]), kinds[0])
        self.seeded = True

    def __reduce__(self) -> tuple[Any, ...]:
        return RNG, (0,), (None, {"state": self.state})

    def __repr__(self) -> str:
        return f"RNG(sample_kind={self.sample_kind!r})"

    def _fill(self, kernel: Callable[..., None], out: NDArray[Any], *parameters: Any, steps: int = 0) -> NDArray[Any]:
        """`steps` is the kernel's work beyond one step for each draw."""
        interface, fill = self._bits.ctypes, when_worth_compiling(kernel, len(out) + steps)
        with self._claim(), np.errstate(all="ignore"):
            fill(interface.next_uint32, interface.state_address, out, *parameters)
        return out

    @checks_names
    def runif(self, n: int, min: ArrayLike = 0, max: ArrayLike = 1) -> Floats:
        """Uniform draws. As in R, vectors of parameters are recycled."""
        low, high = _parameter(min, "min"), _parameter(max, "max")
        out = np.empty(_count(n, "n"))
        if low.max() > high.min():
            refuse(np.resize(low, len(out)) > np.resize(high, len(out)), "min", "values above max")
        return self._fill(variates.fill_uniform, out, low, high)

    @checks_names
    def rnorm(self, n: int, mean: ArrayLike = 0, sd: ArrayLike = 1) -> Floats:
        """Normal draws."""
        sds = _parameter(sd, "sd")
        refuse(sds < 0, "sd", "negative values")
        return self._fill(variates.fill_normal, np.empty(_count(n, "n")), _parameter(mean, "mean"), sds)

    @checks_names
    def rexp(self, n: int, rate: ArrayLike = 1) -> Floats:
        """Exponential draws."""
        rates = _parameter(rate, "rate")
        refuse(rates <= 0, "rate", "values that are not positive")
        return self._fill(variates.fill_exponential, np.empty(_count(n, "n")), 1 / rates)

    @checks_names
    def rbinom(self, n: int, size: ArrayLike, prob: ArrayLike) -> Ints:
        """Binomial draws, for sizes below 2**31 - 1."""
        sizes, probs = _parameter(size, "size"), _parameter(prob, "prob")
        bad = (sizes < 0) | (sizes >= _INT_MAX) | (sizes != np.floor(sizes))
        refuse(bad, "size", f"values that are not whole numbers from 0 to {_INT_MAX - 1:,}")
        refuse((probs < 0) | (probs > 1), "prob", "values outside [0, 1]")
        return self._fill(variates.fill_binomial, np.empty(_count(n, "n"), np.int64), sizes, probs)

    @checks_names
    def rpois(self, n: int, lambda_: ArrayLike) -> Ints:
        """Poisson draws, for means up to 1e15."""
        means = _parameter(lambda_, "lambda_")
        refuse((means < 0) | (means > 1e15), "lambda_", "values outside [0, 1e15]")
        return self._fill(
            poisson.fill_poisson, np.empty(_count(n, "n"), np.int64), means, np.exp(-np.minimum(means, 10))
        )

    @checks_names
    def sample(self, x: Any, size: int | None = None, replace: bool = False, prob: ArrayLike | None = None) -> Any:
        """Elements of x, or of 1..x for a number. `sample(range(n))` is the same draw, 0-based."""
        if prob is not None:
            check_same_order(x=x, prob=prob)
        if isinstance(x, range) and max(abs(x.start), abs(x.stop)) > 2**61:
            raise InputError("x is a range of numbers beyond 2**61.")
        if isinstance(x, int | Real):
            x = range(1, whole_number(x, "x", 0, 4.5e15) + 1)
        n = len(x) if isinstance(x, range) else row_count(x, "x")
        replace = flag(replace, "replace")
        size = _count(n if size is None else size, "size", 2 if replace else 4)  # with the pool or a hash table
        if size > n and not (replace and n):
            raise InputError(f"size is {size}, but x has {n} elements and replace is {replace}.")
        positions = self._equal(n, size, replace) if prob is None else self._weighted(n, size, replace, prob)
        if not isinstance(x, range):
            return take_rows(x, positions)
        return x.start + (positions if x.step == 1 else x.step * positions)

    def _equal(self, n: int, size: int, replace: bool) -> Ints:
        out, rounding = np.empty(size, np.int64), self.sample_kind == "Rounding"
        if not replace and n > 1e7 and size <= n / 2:
            return self._fill(sampling.fill_unseen, out, n, np.full(2 << size.bit_length(), -1), rounding)
        self._fill(sampling.fill_indices, out, n, 0 if replace else 1, rounding)
        if not replace:
            when_worth_compiling(sampling.take_from_pool, size)(out, np.arange(n))
        return out

    def _weighted(self, n: int, size: int, replace: bool, prob: Any) -> Ints:
        p = as_vector(prob, "prob", n)
        refuse(p < 0, "prob", "negative values")
        if (positive := np.count_nonzero(p)) < (1 if replace else max(size, 1)):
            raise InputError(f"prob has {positive} positive values, too few for {size} draws.")
        if p.max() > 1e300 / n:
            raise InputError("prob has values too large to add up. Rescale them.")
        p /= np.cumsum(p)[-1]
        out, order = np.empty(size, np.int64), np.arange(n)
        if replace and np.count_nonzero(n * p > 0.1) > 200:
            share = n * p
            queue = np.concatenate([order[share < 1], order[share >= 1][::-1]])
            rounding = self.sample_kind == "Rounding"
            return self._fill(sampling.fill_by_alias, out, share, queue, order, rounding, steps=n)
        when_worth_compiling(sampling.sort_downwards, n * n.bit_length())(p, order)
        if replace:
            return self._fill(sampling.fill_weighted, out, np.cumsum(p), order)
        return self._fill(sampling.fill_weighted_distinct, out, p, order, steps=n * size)
