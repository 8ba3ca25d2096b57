"""The registry of resampling schemes, which `makeResampleDesc` knows by name."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from cvwrapr_py.base.arguments import choice
from cvwrapr_py.base.discovery import import_all
from cvwrapr_py.errors import InputError
from cvwrapr_py.splits.split import Split

Draw = TypeVar("Draw", bound=Callable[..., list[Split]])


class Scheme(NamedTuple):
    """`draw(n, rng, **sizes)` gives the splits of n rows, and `sizes` has the defaults of its arguments.

    `title` is formatted with them. `no_interval` says why the spread of its scores gives no corrected interval.
    """

    draw: Callable[..., list[Split]]
    title: str
    sizes: Mapping[str, Any]
    no_interval: str | None


_SCHEMES: dict[str, Scheme] = {}
_IN_ORDER_OF_TIME = "scikit-learn's TimeSeriesSplit, or caret.createTimeSlices"
_BY_PLACE = "a fold label for each row, or make the task with its regions as blocking"
# mlr's other schemes, and what to pass for each. The nearest of our names would be another scheme.
_LACKING = {
    "GrowingWindowCV": _IN_ORDER_OF_TIME,
    "FixedWindowCV": _IN_ORDER_OF_TIME,
    "SpCV": _BY_PLACE,
    "SpRepCV": _BY_PLACE,
}


def scheme(name: str, title: str, no_interval: str | None = None, **sizes: Any) -> Callable[[Draw], Draw]:
    """Register a function in this folder as a scheme. Its sizes are any of `iters`, `folds`, `reps` and `split`."""

    def register(draw: Draw) -> Draw:
        _SCHEMES[name] = Scheme(draw, title, sizes, no_interval)
        return draw

    return register


def find_scheme(name: Any) -> Scheme:
    import_all("splits")
    if isinstance(name, str) and name in _LACKING and name not in _SCHEMES:
        raise InputError(f"mlr's {name} is not built in. As the resampling, pass {_LACKING[name]}.")
    return _SCHEMES[choice(name, "method", _SCHEMES)]
