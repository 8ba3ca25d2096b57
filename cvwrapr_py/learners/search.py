"""The parameters to tune, and the points that a grid or a random search tries."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import checks_names, number, whole_number
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.base.portable import Portable
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.rng.stream import RNG

_POINT_SIZE, _SCORE_SIZE = 100, 30  # a point, and its result on a split, take the memory of about so many numbers


@dataclass(frozen=True)
class Choices:
    values: tuple[Any, ...]

    def size(self, resolution: int) -> int:
        return len(self.values)

    def grid(self, resolution: int) -> Sequence[Any]:
        return self.values

    def draw(self, rng: RNG) -> Any:
        return self.values[rng.sample(range(len(self.values)), 1)[0]]


@dataclass(frozen=True)
class Interval(Portable):
    _dispensable = ("trafo",)

    lower: float
    upper: float
    whole: bool
    trafo: Callable[[Any], Any] | None

    def size(self, resolution: int) -> int:
        return min(resolution, int(self.upper - self.lower) + 1) if self.whole else resolution

    def _value(self, x: float) -> Any:
        value = round(x) if self.whole else x
        return value if self.trafo is None else _plain(self.trafo(value))

    def grid(self, resolution: int) -> Sequence[Any]:
        return list(dict.fromkeys(map(self._value, np.linspace(self.lower, self.upper, resolution).tolist())))

    def draw(self, rng: RNG) -> Any:
        return self._value(rng.runif(1, self.lower - self.whole / 2, self.upper + self.whole / 2).item())


@dataclass(frozen=True)
class Distribution:
    """One of scipy.stats, drawn from by inversion so that the numbers come from our stream."""

    _dispensable = ("source",)

    source: Any

    def size(self, resolution: int) -> int:
        return resolution

    def _value(self, share: float) -> Any:
        value = float(self.source.ppf(share))
        return int(value) if hasattr(self.source, "pmf") else value

    def grid(self, resolution: int) -> Sequence[Any]:
        return list(dict.fromkeys(self._value((k + 0.5) / resolution) for k in range(resolution)))

    def draw(self, rng: RNG) -> Any:
        return self._value(rng.runif(1).item())


Range = Choices | Interval | Distribution


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def as_ranges(par_set: Any) -> dict[str, Range]:
    if not isinstance(par_set, Mapping) or not par_set or not all(isinstance(name, str) for name in par_set):
        raise InputTypeError("par_set must be a dict of the values to try by parameter, such as {'C': [0.5, 1, 2]}.")
    ranges: dict[str, Range] = {}
    for name, values in par_set.items():
        if isinstance(values, Range):
            ranges[name] = values
        elif hasattr(values, "ppf"):
            ranges[name] = Distribution(values)
        elif isinstance(values, str | Mapping | set) or not hasattr(values, "__len__") or not len(values):
            raise InputError(f"par_set's {name!r} must be a list of values or a distribution, not {values!r}.")
        else:
            check_fits(len(values) * _POINT_SIZE, f"par_set's {name!r}, with {len(values):,} values,")
            ranges[name] = Choices(tuple(map(_plain, values)))
    return ranges


@dataclass(frozen=True)
class TuneControl:
    """A grid with `resolution` points for each interval, or else `maxit` random points."""

    resolution: int | None = None
    maxit: int | None = None

    def count(self, ranges: Mapping[str, Range], splits: int = 1) -> int:
        """At most how many points there are, found without making them."""
        count = self.maxit or math.prod(values.size(self.resolution or 1) for values in ranges.values())
        on = f" on {splits:,} splits" * (splits > 1)
        check_fits(count * (_POINT_SIZE + _SCORE_SIZE * splits), f"A search of {count:,} points{on}")
        return count

    def points(self, ranges: Mapping[str, Range], rng: RNG) -> list[dict[str, Any]]:
        """On a grid, the first parameter varies fastest."""
        if self.resolution is None:
            return [{name: values.draw(rng) for name, values in ranges.items()} for _ in range(self.count(ranges))]
        axes = [values.grid(self.resolution) for values in reversed(list(ranges.values()))]
        return [dict(zip(ranges, reversed(point), strict=True)) for point in itertools.product(*axes)]


def _same_instance(value: Any) -> None:
    if value is not True:
        raise InputError("same_resampling_instance must be True: all points share the splits. Name other arguments.")


@checks_names
def makeTuneControlGrid(same_resampling_instance: bool = True, *, resolution: int = 10) -> TuneControl:
    """Search a grid: every combination of the parameters' values.

    Parameters
    ----------
    same_resampling_instance : bool, default True
        All points share their splits, so it must be True.
    resolution : int, default 10
        How many evenly spaced values an interval or a distribution gives.

    Returns
    -------
    TuneControl

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.makeTuneControlGrid(resolution=5).resolution
    5
    """
    _same_instance(same_resampling_instance)
    return TuneControl(resolution=whole_number(resolution, "resolution", 1, 10**6))


@checks_names
def makeTuneControlRandom(
    same_resampling_instance: bool = True, maxit: int | None = None, *, budget: int | None = None
) -> TuneControl:
    """Search points drawn at random.

    Parameters
    ----------
    same_resampling_instance : bool, default True
        All points share their splits, so it must be True.
    maxit, budget : int, optional
        Two names for the number of points, which is 100 by default.

    Returns
    -------
    TuneControl

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.makeTuneControlRandom(maxit=20).maxit
    20
    """
    _same_instance(same_resampling_instance)
    if None not in (maxit, budget) and maxit != budget:
        raise InputError(f"maxit is {maxit} and budget is {budget}. They mean the same, so give one.")
    return TuneControl(maxit=whole_number(next(n for n in (maxit, budget, 100) if n is not None), "maxit", 1))


def makeParamSet(*params: Mapping[str, Any]) -> dict[str, Any]:
    """Join parameters into a `par_set`.

    Parameters
    ----------
    *params : dict
        Results of `makeDiscreteParam`, `makeNumericParam` and `makeIntegerParam`, or dicts of values by name.

    Returns
    -------
    dict

    Examples
    --------
    >>> from cvwrapr_py import makeDiscreteParam, makeParamSet
    >>> makeParamSet(makeDiscreteParam("C", [1, 2]), {"sigma": [0.5]})
    {'C': [1, 2], 'sigma': [0.5]}
    """
    names = [name for param in params for name in as_ranges(param)]
    if len(set(names)) < len(names):
        raise InputError(f"A parameter stands twice in {names}.")
    return {name: values for param in params for name, values in param.items()}


@checks_names
def makeDiscreteParam(id: str, values: Any) -> dict[str, Any]:
    """A parameter that takes each of some values.

    Parameters
    ----------
    id : str
        The learner's name for it.
    values : list
        The values to try.

    Returns
    -------
    dict
        A `par_set` of this one parameter.

    Examples
    --------
    >>> from cvwrapr_py import makeDiscreteParam
    >>> makeDiscreteParam("k", [1, 3])
    {'k': [1, 3]}
    """
    as_ranges({id: values})
    return {id: values}


@checks_names
def makeNumericParam(
    id: str, lower: float, upper: float, *, trafo: Callable[[Any], Any] | None = None
) -> dict[str, Any]:
    """A parameter that takes numbers between two bounds.

    Parameters
    ----------
    id : str
        The learner's name for it.
    lower, upper : float
        The bounds, which are included.
    trafo : function, optional
        The learner gets `trafo(value)`, as for a search on the log scale.

    Returns
    -------
    dict
        A `par_set` of this one parameter.

    Examples
    --------
    >>> from cvwrapr_py import makeNumericParam
    >>> makeNumericParam("C", -1, 1, trafo=lambda x: 2**x)["C"].grid(3)
    [0.5, 1.0, 2.0]
    """
    return {id: Interval(number(lower, "lower"), number(upper, "upper", lower), False, trafo)}


@checks_names
def makeIntegerParam(id: str, lower: int, upper: int, *, trafo: Callable[[Any], Any] | None = None) -> dict[str, Any]:
    """A parameter that takes whole numbers between two bounds.

    Parameters
    ----------
    id : str
        The learner's name for it.
    lower, upper : int
        The bounds, which are included.
    trafo : function, optional
        The learner gets `trafo(value)`, as for a search on the log scale.

    Returns
    -------
    dict
        A `par_set` of this one parameter.

    Examples
    --------
    >>> from cvwrapr_py import makeIntegerParam
    >>> makeIntegerParam("k", 1, 3)["k"].grid(10)
    [1, 2, 3]
    """
    return {id: Interval(whole_number(lower, "lower", -math.inf), whole_number(upper, "upper", lower), True, trafo)}
